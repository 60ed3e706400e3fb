/* Lua says only what a new object's type is. Other blocks are known by their size, and by what lies
 * on top of the stack. */
#include "core/vm/blocks.h"

#include "core/base/hints.h"
#include "core/vm/buffer_box.h"
#include "core/vm/bytecode.h"
#include "core/vm/frames.h"

static bool is_power_of_two(size_t number) {
    return number && !(number & (number - 1));
}

static bool is_size_of_hash(size_t size) {
    return is_power_of_two(size / NODE_SIZE) && size == hash_bytes(size / NODE_SIZE);
}

static bool is_size_of_grown_array(size_t size) {
    return is_power_of_two(size / ARRAY_SLOT_SIZE) && size == array_bytes(size / ARRAY_SLOT_SIZE);
}

/* nil past the bottom of the frame. */
static Value below_top(const lua_State *thread, size_t depth) {
    uintptr_t slot = read_word(thread, THREAD_TOP) - depth * VALUE_SIZE;
    return slot > read_word(top_call(thread), CALL_FUNCTION) ? vm_value_at((const void *)slot)
                                                             : (Value){0};
}

ALWAYS_INLINE bool find_running(const lua_State *thread, Running *running) {
    const char *slot = read_pointer(top_call(thread), CALL_FUNCTION);
    if (!vm_runs_bytecode(thread) || !vm_is_lua_closure(vm_value_at(slot)))
        return false;
    running->proto = vm_closure_proto(vm_value_at(slot).pointer);
    running->top = (int)(((const char *)read_pointer(thread, THREAD_TOP) - slot) / VALUE_SIZE) - 2;
    size_t saved =
        (read_word(top_call(thread), CALL_SAVED_PC) - read_word(running->proto, PROTO_CODE)) /
        sizeof(uint32_t);
    running->saved = (int)saved;
    running->may_pack_varargs = saved == 1 && has_vararg_table(running->proto);
    return saved < (size_t)code_size(running->proto);
}

static bool has_new_table_on_top(const lua_State *thread) {
    const void *newest = read_pointer(global_of(thread), GLOBAL_OBJECTS);
    Value top = below_top(thread, 1);
    return top.pointer == newest && vm_type(top) == LUA_TTABLE && !table_has_nodes(newest) &&
           (!vm_array_size(newest) || vm_type(vm_array_value(newest, 0)) == LUA_TNIL);
}

/* `{...}` and `{f()}` get their room once the values are known. */
static bool completes_list(const Running *running, size_t size) {
    Instruction next = instruction_at(running->proto, running->saved);
    return next.op == OP_SET_LIST && !next.b &&
           size == array_bytes(table_operand(running->proto, running->saved) +
                               (size_t)(running->top - next.a));
}

static Operation last_saved_operation(const Running *running) {
    return instruction_at(running->proto, running->saved ? running->saved - 1 : 0).op;
}

/* The closure of a chunk gets its upvalues only once it is loaded. */
static bool is_unfinished_closure(Value value) {
    return vm_is_lua_closure(value) && vm_upvalue_count(value) &&
           !read_pointer(value.pointer, CLOSURE_UPVALUES);
}

/* Above its closure, the loader keeps a table for each open function at most, and one temporary. */
static bool is_loading(const lua_State *thread) {
    enum { DEEPEST = 200 };
    size_t depth = 2;
    while (depth < DEEPEST && vm_type(below_top(thread, depth)) == LUA_TTABLE)
        depth++;
    Value top = below_top(thread, 1);
    return is_unfinished_closure(top) || is_unfinished_closure(below_top(thread, depth)) ||
           (vm_type(top) == LUA_TTABLE && is_loaders_table(below_top(thread, depth - 1)));
}

/* An array grows by realloc, unless it is the first or the version copies it. */
static BlockType type_by_size(const Allocation *allocation, bool storing) {
    size_t size = allocation->size;
    if (!allocation->block && size == CALL_SIZE && !(storing && is_size_of_grown_array(size)))
        return BLOCK_STACK;
    if (!allocation->block && is_size_of_hash(size))
        return BLOCK_HASH_GROWTH;
    if (is_size_of_grown_array(size))
        return BLOCK_ARRAY_GROWTH;
    return size >= VM_SMALLEST_STACK && size % VALUE_SIZE == 0 ? BLOCK_STACK : BLOCK_OTHER;
}

/* For a Lua version that always saves the program counter, so the allocating instruction is
 * known. */
static BlockOrigin origin_by_instruction(const Allocation *allocation, const Running *running) {
    Operation op = last_saved_operation(running);
    bool is_part = !allocation->block && allocation->size != CALL_SIZE;
    if (op == OP_NEW_TABLE && is_part)
        return (BlockOrigin){BLOCK_TABLE_SLOTS, running->saved - 1};
    if (op == OP_CLOSURE && is_part)
        return (BlockOrigin){BLOCK_UPVALUE, -1};
    return (BlockOrigin){
        op == OP_SET_LIST ? BLOCK_TABLE_SLOTS : type_by_size(allocation, writes_table(op)), -1};
}

static BlockOrigin origin_by_search(const Allocation *allocation, const Running *running,
                                    CounterHints *hints) {
    bool is_list = completes_list(running, allocation->size);
    if (!allocation->block && has_new_table_on_top(allocation->thread)) {
        TablePart part = {is_size_of_hash(allocation->size) ? PART_OF_HASH : PART_OF_ARRAY,
                          allocation->size, .is_unlikely = is_list};
        int pc = find_constructor(running, part, allocation->c_stack, hints);
        if (pc >= 0 || running->may_pack_varargs)
            return (BlockOrigin){BLOCK_TABLE_SLOTS, pc};
    }
    if (is_list)
        return (BlockOrigin){BLOCK_TABLE_SLOTS, -1};
    return (BlockOrigin){type_by_size(allocation, writes_table(last_saved_operation(running))), -1};
}

static BlockType type_in_c(const Allocation *allocation) {
    if (vm_is_buffer_request(allocation->thread, allocation->block, allocation->old_size))
        return BLOCK_BUFFER;
    if (is_loading(allocation->thread))
        return BLOCK_PROTO;
    return !allocation->block && has_new_table_on_top(allocation->thread)
               ? BLOCK_TABLE_SLOTS
               : type_by_size(allocation, false);
}

/* A resumer's stack moves too, if the running thread pushes values on it. */
static bool is_stack_in_use(const Allocation *allocation) {
    for (size_t i = 0; i < allocation->chain->count; i++) {
        if (allocation->block == read_pointer(allocation->chain->threads[i], THREAD_STACK))
            return true;
    }
    return allocation->block == read_pointer(allocation->thread, THREAD_STACK);
}

BlockOrigin vm_origin_of_part(const Allocation *allocation, CounterHints *hints) {
    const lua_State *thread = allocation->thread;
    if (allocation->block && is_stack_in_use(allocation))
        return (BlockOrigin){BLOCK_STACK, -1};
    if (allocation->block == read_pointer(global_of(thread), GLOBAL_STRINGS))
        return (BlockOrigin){BLOCK_STRING_TABLE, -1};
    Running running;
    if (!find_running(thread, &running))
        return (BlockOrigin){type_in_c(allocation), -1};
    return COUNTER_IS_ALWAYS_SAVED ? origin_by_instruction(allocation, &running)
                                   : origin_by_search(allocation, &running, hints);
}

BlockOrigin vm_origin_of_table(const Allocation *allocation, CounterHints *hints,
                               ExpectedParts *expected) {
    Running running;
    if (!find_running(allocation->thread, &running))
        return (BlockOrigin){BLOCK_TABLE, -1};
    int pc = -1;
    if (!COUNTER_IS_ALWAYS_SAVED)
        pc = find_constructor(&running, (TablePart){PART_OF_TABLE}, allocation->c_stack, hints);
    else if (last_saved_operation(&running) == OP_NEW_TABLE)
        pc = running.saved - 1;
    if (pc >= 0) {
        TableShape shape = table_shape(running.proto, pc);
        *expected = (ExpectedParts){array_bytes(shape.array), hash_bytes(shape.hash),
                                    top_call(allocation->thread)};
    }
    return (BlockOrigin){BLOCK_TABLE, pc};
}

bool vm_known_code_is_gone(uintptr_t key, Probe (*probe)(const void *, uint32_t)) {
    const void *object = (const void *)key;
    bool is_shared = key % sizeof object;
    return !is_shared && (probe(field_at(object, OBJECT_TAG), 0) == PROBE_UNREADABLE ||
                          !vm_is_marked_doubtful(object) ||
                          !vm_is_tag_of_code(read_doubtful_byte(object, OBJECT_TAG)));
}
