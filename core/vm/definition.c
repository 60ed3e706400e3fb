/* A prototype that is being loaded, or failed to load, has junk at the end of its code. Every
 * operand that naming follows is therefore checked against the prototype's arrays. */
#include "core/vm/definition.h"

#include "core/base/memory.h"
#include "core/vm/bytecode.h"

/* These bound the time and the C stack that a signal handler spends here. */
enum { MOST_QUALIFIERS = 3, LONGEST_LOOK_BACK = 512, MOST_REGISTERS = 255 };

/* The local variables at one place in the code. Moving it forward costs only the variables passed.
 */
typedef struct {
    const Proto *proto;
    int passed;
    int count;
    uint16_t variables[MOST_REGISTERS]; /* by register */
} Scope;

/* The pc at which the nth variable not yet passed comes into scope. */
static int next_start(const Scope *scope, int nth) {
    return scope->passed + nth < proto_local_count(scope->proto)
               ? proto_local(scope->proto, scope->passed + nth).first_pc
               : INT32_MAX;
}

static void advance(Scope *scope, int pc) {
    while (scope->count &&
           proto_local(scope->proto, scope->variables[scope->count - 1]).end_pc <= pc)
        scope->count--;
    for (; next_start(scope, 0) <= pc; scope->passed++) {
        if (proto_local(scope->proto, scope->passed).end_pc > pc && scope->count < MOST_REGISTERS)
            scope->variables[scope->count++] = (uint16_t)scope->passed;
    }
}

/* `pc` is in the statement that the scope has reached. */
static Span local_name(const Scope *scope, int reg, int pc) {
    Local local =
        reg < scope->count ? proto_local(scope->proto, scope->variables[reg]) : (Local){0};
    return vm_string(local.first_pc <= pc ? local.name : NULL);
}

/* The instruction before `pc` that filled `reg`, or -1 if a branch decides which one did. */
static int find_writer(const Proto *proto, int reg, int pc) {
    for (int at = pc - 1; at >= 0 && pc - at < LONGEST_LOOK_BACK; at--) {
        Instruction instruction = instruction_at(proto, at);
        if (instruction.a != reg || !writes_register_a(instruction.op))
            continue;
        Instruction before = instruction_at(proto, at ? at - 1 : 0);
        int target = at + before.jump;
        return before.op == OP_JUMP && target > at && target <= pc ? -1 : at;
    }
    return -1;
}

static Span constant_text(const Proto *proto, int index) {
    return vm_text(index < read_int(proto, PROTO_CONSTANT_COUNT)
                       ? vm_proto_constant(proto, (size_t)index)
                       : (Value){0});
}

/* The key of a store or a fetch. It is loaded into a register when it is long, or the function has
 * over 255 constants. */
static Span key_text(const Scope *scope, int pc) {
    Instruction access = instruction_at(scope->proto, pc);
    int key = is_store(access.op) ? access.b : access.c;
    if (!access.key_in_register)
        return constant_text(scope->proto, key);
    int at = local_name(scope, key, pc).size ? -1 : find_writer(scope->proto, key, pc);
    if (at < 0 || instruction_at(scope->proto, at).op != OP_LOAD_CONSTANT)
        return span_of("");
    return constant_text(scope->proto, instruction_at(scope->proto, at).bx);
}

static void name_register(const Scope *scope, int reg, int pc, int qualifiers, ShortString *name);

/* Names the place that a store or a fetch addresses. */
/* NOLINTNEXTLINE(misc-no-recursion): `qualifiers` bounds it */
static void name_field(const Scope *scope, int pc, const char *separator, int qualifiers,
                       ShortString *name) {
    Instruction access = instruction_at(scope->proto, pc);
    int table = is_store(access.op) ? access.a : access.b;
    Span field = key_text(scope, pc);
    if (!field.size)
        return;
    size_t start = name->size;
    if (qualifiers && (access.op == OP_GET_UPVALUE_FIELD || access.op == OP_SET_UPVALUE_FIELD))
        short_string_add(name, vm_upvalue_name(scope->proto, (size_t)table));
    else if (qualifiers)
        name_register(scope, table, pc, qualifiers - 1, name);
    Span holder = {name->bytes + start, name->size - start};
    if (span_is(holder, "_ENV") || span_is(holder, "_G"))
        name->size = start;
    if (name->size > start)
        short_string_add(name, span_of(separator));
    short_string_add(name, field);
}

/* NOLINTNEXTLINE(misc-no-recursion): `qualifiers` bounds it */
static void name_register(const Scope *scope, int reg, int pc, int qualifiers, ShortString *name) {
    Span local = local_name(scope, reg, pc);
    int at = local.size ? -1 : find_writer(scope->proto, reg, pc);
    short_string_add(name, local);
    if (at < 0)
        return;
    Instruction writer = instruction_at(scope->proto, at);
    if (writer.op == OP_MOVE)
        short_string_add(name, local_name(scope, writer.b, at));
    else if (writer.op == OP_GET_UPVALUE)
        short_string_add(name, vm_upvalue_name(scope->proto, (size_t)writer.b));
    else if (writer.op == OP_GET_METHOD) /* the receiver does not name the class */
        short_string_add(name, key_text(scope, at));
    else if (is_fetch(writer.op))
        name_field(scope, at, ".", qualifiers, name);
}

static bool stores_register(Instruction instruction, int reg) {
    return is_store(instruction.op) && !instruction.value_is_constant && instruction.c == reg;
}

/* `pc` follows the instruction that made the closure in `reg`. */
static void name_destination(const Scope *scope, int reg, int pc, bool method, ShortString *name) {
    Span local = local_name(scope, reg, pc);
    /* Lua 5.5 fetches a global that is being declared, to check that it is still nil. */
    if (pc + 2 < code_size(scope->proto) &&
        instruction_at(scope->proto, pc + 1).op == OP_CHECK_UNDEFINED)
        pc += 2;
    Instruction store = instruction_at(scope->proto, pc);
    if (local.size)
        short_string_add(name, local);
    else if (stores_register(store, reg))
        name_field(scope, pc, method ? ":" : ".", MOST_QUALIFIERS, name);
    else if (store.op == OP_MOVE && store.b == reg)
        short_string_add(name, local_name(scope, store.a, pc));
    else if (store.op == OP_SET_UPVALUE && store.a == reg)
        short_string_add(name, vm_upvalue_name(scope->proto, (size_t)store.b));
}

/* A table that is being built in a register, and the key or variable that it will be stored in. */
typedef struct {
    int reg;
    int end;
    Span key;
} Constructor;

static Constructor follow_constructor(const Scope *scope, int reg, int pc) {
    for (; pc < code_size(scope->proto) && pc < next_start(scope, 0); pc++) {
        Instruction next = instruction_at(scope->proto, pc);
        if (stores_register(next, reg))
            return (Constructor){reg, pc, key_text(scope, pc)};
        if (writes_register_a(next.op)
                ? next.a <= reg
                : next.a < reg && next.op >= OP_SET_FIELD && next.op <= OP_SET_LIST)
            return (Constructor){reg, pc, span_of("")};
    }
    bool is_local = next_start(scope, reg - scope->count) == pc;
    const void *name =
        is_local ? proto_local(scope->proto, scope->passed + reg - scope->count).name : NULL;
    return (Constructor){reg, pc, vm_string(name)};
}

void vm_each_definition(const Proto *parent, void (*visit)(void *context, const Definition *found),
                        void *context) {
    Scope scope = {parent};
    Constructor open[8] = {0}; /* by register, so that each is followed once */
    Definition found = {0};
    size_t children = vm_proto_child_count(parent);
    for (int pc = 1, next = 0; (size_t)next < children && pc < code_size(parent); pc++) {
        Instruction made = instruction_at(parent, pc - 1);
        const Proto *child = made.op == OP_CLOSURE && made.bx == next
                                 ? vm_proto_child(parent, (size_t)next++)
                                 : NULL;
        if (!child)
            continue;
        ShortString name = {0};
        advance(&scope, pc);
        name_destination(&scope, made.a, pc, vm_proto_is_method(child), &name);
        bool shares_line =
            found.child && vm_proto_first_line(found.child) == vm_proto_first_line(child);
        found = (Definition){child, short_string_span(&name), span_of(""),
                             shares_line ? found.ordinal + 1 : 0};
        Instruction store = instruction_at(parent, pc);
        if (stores_register(store, made.a) && store.op != OP_SET_UPVALUE_FIELD &&
            store.a >= scope.count && name.size && span_equal(found.name, key_text(&scope, pc))) {
            Constructor *table = &open[(size_t)store.a % COUNT_OF(open)];
            if (table->reg != store.a || table->end <= pc)
                *table = follow_constructor(&scope, store.a, pc);
            found.table_key = table->key;
        }
        visit(context, &found);
    }
}

bool vm_proto_may_contain(const Proto *outer, const Proto *inner) {
    return outer != inner && vm_proto_child_count(outer) &&
           read_pointer(outer, PROTO_SOURCE) == read_pointer(inner, PROTO_SOURCE) &&
           (vm_proto_first_line(outer) == 0 ||
            (vm_proto_first_line(outer) <= vm_proto_first_line(inner) &&
             vm_proto_last_line(outer) >= vm_proto_last_line(inner)));
}

bool vm_call_name(const Proto *caller, int pc, ShortString *name) {
    Instruction call = instruction_at(caller, pc);
    if (call.op == OP_CALL) {
        Scope scope = {caller};
        advance(&scope, pc);
        name_register(&scope, call.a, pc, 1, name);
        int writer = find_writer(caller, call.a, pc);
        return writer >= 0 && instruction_at(caller, writer).op == OP_GET_METHOD;
    }
    if (call.op == OP_ITERATE) {
        short_string_add(name, span_of(ITERATOR_NAME));
    } else if (reads_table(call.op)) {
        short_string_add(name, span_of("__index"));
    } else if (writes_table(call.op)) {
        short_string_add(name, span_of("__newindex"));
    }
    return false;
}

bool vm_call_starts_local(const Proto *caller, int pc) {
    Instruction call = instruction_at(caller, pc);
    return call.op == OP_CALL && vm_local_name(caller, call.a, pc + 1).size;
}

/* Without the scope, a key in a register is known only if the instruction before has loaded it. */
Span vm_accessed_field(const Proto *proto, int pc, bool *writes) {
    Instruction access = instruction_at(proto, pc);
    *writes = is_store(access.op);
    if (!*writes && !is_fetch(access.op))
        return span_of("");
    int key = *writes ? access.b : access.c;
    if (!access.key_in_register)
        return constant_text(proto, key);
    Instruction before = instruction_at(proto, pc ? pc - 1 : 0);
    bool loaded =
        before.op == OP_LOAD_CONSTANT && before.a == key && !vm_local_name(proto, key, pc).size;
    return loaded ? constant_text(proto, before.bx) : span_of("");
}

size_t vm_each_field_name(const Proto *proto, void (*visit)(void *context, Span key),
                          void *context) {
    Scope scope = {proto};
    for (int pc = 0; pc < code_size(proto); pc++) {
        Instruction access = instruction_at(proto, pc);
        if (!is_store(access.op) && !is_fetch(access.op))
            continue;
        advance(&scope, pc);
        Span key = key_text(&scope, pc);
        if (key.size)
            visit(context, key);
    }
    return (size_t)code_size(proto);
}
