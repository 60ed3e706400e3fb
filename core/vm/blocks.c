/* Lua says only what a new object's type is. Other blocks are known by their size, and by what lies
 * on top of the stack. */
#include "core/vm/blocks.h"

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

static bool find_running(const lua_State *thread, Running *running) {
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

/* A luaL_Buffer that has outgrown the C stack keeps its block's address and size in a userdata. */
static bool grows_buffer(const Allocation *allocation) {
    for (size_t depth = 1; depth <= 2; depth++) {
        Value box = below_top(allocation->thread, depth);
        if (vm_type(box) == LUA_TUSERDATA &&
            userdata_header_size(box.pointer) == USERDATA_PLAIN_SIZE &&
            read_word(box.pointer, USERDATA_LENGTH) == 2 * sizeof(void *) &&
            read_pointer(box.pointer, USERDATA_PLAIN_SIZE) == allocation->block &&
            read_word(box.pointer, USERDATA_PLAIN_SIZE + sizeof(void *)) == allocation->old_size)
            return true;
    }
    return false;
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
static BlockOrigin origin_by_instruction(const Allocation *allocation, const Running *running,
                                         BlockType type) {
    Operation op = last_saved_operation(running);
    bool is_part = !allocation->block && allocation->size != CALL_SIZE;
    if (op == OP_NEW_TABLE && is_part)
        return (BlockOrigin){type == BLOCK_TABLE ? type : BLOCK_TABLE_SLOTS, running->saved - 1};
    if (type == BLOCK_OTHER && op == OP_CLOSURE && is_part)
        type = BLOCK_UPVALUE;
    else if (type == BLOCK_OTHER)
        type = op == OP_SET_LIST ? BLOCK_TABLE_SLOTS : type_by_size(allocation, writes_table(op));
    return (BlockOrigin){type, -1};
}

static BlockOrigin origin_by_search(const Allocation *allocation, const Running *running,
                                    BlockType type, CounterHints *hints) {
    if (type == BLOCK_TABLE)
        return (BlockOrigin){type, find_constructor(running, (TablePart){PART_OF_TABLE},
                                                    allocation->c_stack, hints)};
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
    if (grows_buffer(allocation))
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

/* For a new object, Lua passes the allocator its type in place of the old size. */
static BlockType type_of_object(size_t type) {
    static const BlockType PUBLIC_TYPES[] = {[LUA_TSTRING] = BLOCK_STRING,
                                             [LUA_TTABLE] = BLOCK_TABLE,
                                             [LUA_TFUNCTION] = BLOCK_FUNCTION,
                                             [LUA_TUSERDATA] = BLOCK_USERDATA,
                                             [LUA_TTHREAD] = BLOCK_THREAD};
    if (type <= LUA_TTHREAD)
        return PUBLIC_TYPES[type];
    if (type == (size_t)TAG_UPVALUE)
        return BLOCK_UPVALUE;
    return type == (size_t)TAG_PROTO ? BLOCK_PROTO : BLOCK_OTHER;
}

BlockOrigin vm_block_origin(const Allocation *allocation, CounterHints *hints) {
    const lua_State *thread = allocation->thread;
    BlockType type = allocation->block ? BLOCK_OTHER : type_of_object(allocation->old_size);
    if (type != BLOCK_OTHER && type != BLOCK_TABLE)
        return (BlockOrigin){type, -1};
    if (allocation->block && is_stack_in_use(allocation))
        return (BlockOrigin){BLOCK_STACK, -1};
    if (allocation->block == read_pointer(global_of(thread), GLOBAL_STRINGS))
        return (BlockOrigin){BLOCK_STRING_TABLE, -1};
    Running running;
    if (!find_running(thread, &running))
        return (BlockOrigin){type == BLOCK_TABLE ? type : type_in_c(allocation), -1};
    return COUNTER_IS_ALWAYS_SAVED ? origin_by_instruction(allocation, &running, type)
                                   : origin_by_search(allocation, &running, type, hints);
}
