#include "core/vm/definition.h"

#include "core/vm/bytecode.h"

/* These bound the time and the C stack that a signal handler spends here. */
enum { MOST_QUALIFIERS = 3, DEEPEST_NESTING = 16, LONGEST_LOOK_BACK = 512 };

/* The instruction before `pc` that filled `reg`, or -1 if a branch decides which one did. */
static int find_writer(const Proto *proto, int reg, int pc) {
    for (int at = pc - 1; at >= 0 && pc - at < LONGEST_LOOK_BACK; at--) {
        Instruction instruction = instruction_at(proto, at);
        if (instruction.a != reg || !writes_register_a(instruction.op))
            continue;
        Instruction before = instruction_at(proto, at ? at - 1 : 0);
        int target = at + before.jump;
        return before.op == OP_JMP && target > at && target <= pc ? -1 : at;
    }
    return -1;
}

static Span constant_text(const Proto *proto, int index) {
    return vm_text(index < read_int(proto, PROTO_CONSTANT_COUNT)
                       ? vm_proto_constant(proto, (size_t)index)
                       : (Value){0});
}

/* A key is loaded into a register when it is long, or the function has over 255 constants. */
static Span register_text(const Proto *proto, int reg, int pc) {
    int at = vm_local_name(proto, reg, pc).size ? -1 : find_writer(proto, reg, pc);
    if (at < 0 || instruction_at(proto, at).op != OP_LOADK)
        return span_of("");
    return constant_text(proto, instruction_at(proto, at).bx);
}

static void name_register(const Proto *proto, int reg, int pc, int qualifiers, Label *name);

/* Names the place that a GET or SET instruction addresses by its operands `table` and `key`. */
/* NOLINTNEXTLINE(misc-no-recursion): `qualifiers` bounds it */
static void name_field(const Proto *proto, int pc, int table, int key, const char *separator,
                       int qualifiers, Label *name) {
    Opcode op = instruction_at(proto, pc).op;
    bool key_in_register = op == OP_GETTABLE || op == OP_SETTABLE;
    Span field = key_in_register ? register_text(proto, key, pc) : constant_text(proto, key);
    if (!field.size)
        return;
    size_t start = name->size;
    if (qualifiers && (op == OP_GETTABUP || op == OP_SETTABUP))
        label_add(name, vm_upvalue_name(proto, (size_t)table));
    else if (qualifiers)
        name_register(proto, table, pc, qualifiers - 1, name);
    Span holder = {name->bytes + start, name->size - start};
    if (span_is(holder, "_ENV") || span_is(holder, "_G"))
        name->size = start;
    if (name->size > start)
        label_add(name, span_of(separator));
    label_add(name, field);
}

/* NOLINTNEXTLINE(misc-no-recursion): `qualifiers` bounds it */
static void name_register(const Proto *proto, int reg, int pc, int qualifiers, Label *name) {
    Span local = vm_local_name(proto, reg, pc);
    int at = local.size ? -1 : find_writer(proto, reg, pc);
    label_add(name, local);
    if (at < 0)
        return;
    Instruction writer = instruction_at(proto, at);
    switch (writer.op) {
    case OP_MOVE:
        label_add(name, vm_local_name(proto, writer.b, at));
        break;
    case OP_GETUPVAL:
        label_add(name, vm_upvalue_name(proto, (size_t)writer.b));
        break;
    case OP_GETTABUP:
    case OP_GETTABLE:
    case OP_GETFIELD:
        name_field(proto, at, writer.b, writer.c, ".", qualifiers, name);
        break;
    case OP_SELF: /* the receiver is some instance, which does not name the class */
        label_add(name,
                  writer.k ? constant_text(proto, writer.c) : register_text(proto, writer.c, at));
        break;
    default:
        break;
    }
}

/* `pc` follows the instruction that made the closure in `reg`. */
static void name_destination(const Proto *parent, int reg, int pc, bool method, Label *name) {
    Span local = vm_local_name(parent, reg, pc);
    Instruction store = instruction_at(parent, pc);
    bool stores_field =
        store.op == OP_SETTABUP || store.op == OP_SETTABLE || store.op == OP_SETFIELD;
    if (local.size)
        label_add(name, local);
    else if (stores_field && !store.k && store.c == reg)
        name_field(parent, pc, store.a, store.b, method ? ":" : ".", MOST_QUALIFIERS, name);
    else if (store.op == OP_MOVE && store.b == reg)
        label_add(name, vm_local_name(parent, store.a, pc));
    else if (store.op == OP_SETUPVAL && store.a == reg)
        label_add(name, vm_upvalue_name(parent, (size_t)store.b));
}

void vm_definition_name(const Proto *parent, size_t child, Label *name) {
    for (int pc = 0; pc + 1 < code_size(parent); pc++) {
        Instruction instruction = instruction_at(parent, pc);
        if (instruction.op == OP_CLOSURE && (size_t)instruction.bx == child) {
            bool method = vm_proto_is_method(vm_proto_child(parent, child));
            name_destination(parent, instruction.a, pc + 1, method, name);
            return;
        }
    }
}

/* A prototype that is being loaded, or failed to load, has junk at the end of its code. Every
 * operand that naming follows is therefore checked against the prototype's arrays. */
void vm_each_definition(const Proto *parent,
                        void (*visit)(void *context, const Proto *child, Span name),
                        void *context) {
    size_t children = vm_proto_child_count(parent);
    for (int pc = 0, next = 0; (size_t)next < children && pc + 1 < code_size(parent); pc++) {
        Instruction instruction = instruction_at(parent, pc);
        if (instruction.op != OP_CLOSURE || instruction.bx != next)
            continue;
        const Proto *child = vm_proto_child(parent, (size_t)next++);
        Label name = {0};
        if (child)
            name_destination(parent, instruction.a, pc + 1, vm_proto_is_method(child), &name);
        if (name.size)
            visit(context, child, label_span(&name));
    }
}

static bool may_contain(const Proto *outer, const Proto *inner) {
    return vm_proto_first_line(outer) == 0 ||
           (vm_proto_first_line(outer) <= vm_proto_first_line(inner) &&
            read_int(outer, PROTO_LAST_LINE) >= read_int(inner, PROTO_LAST_LINE));
}

/* NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it */
static bool search(const Proto *outer, const Proto *proto, int levels, Label *name) {
    if (!levels || !may_contain(outer, proto))
        return false;
    for (size_t i = 0; i < vm_proto_child_count(outer); i++) {
        if (vm_proto_child(outer, i) == proto) {
            vm_definition_name(outer, i, name);
            return true;
        }
        if (search(vm_proto_child(outer, i), proto, levels - 1, name))
            return true;
    }
    return false;
}

bool vm_nested_definition_name(const Proto *ancestor, const Proto *proto, Label *name) {
    return read_pointer(ancestor, PROTO_SOURCE) == read_pointer(proto, PROTO_SOURCE) &&
           search(ancestor, proto, DEEPEST_NESTING, name);
}

void vm_call_name(const Proto *caller, int pc, Label *name) {
    Instruction call = instruction_at(caller, pc);
    if (call.op == OP_CALL || call.op == OP_TAILCALL)
        name_register(caller, call.a, pc, 1, name);
    else if (call.op == OP_TFORCALL)
        label_add(name, span_of("(for iterator)"));
    else if (call.op >= OP_GETTABUP && call.op <= OP_GETFIELD)
        label_add(name, span_of("__index"));
    else if (call.op >= OP_SETTABUP && call.op <= OP_SETFIELD)
        label_add(name, span_of("__newindex"));
}
