/* Lua says only what a new object's type is. Other blocks are known by their size, and by what lies
 * on top of the stack. */
#include "core/vm/blocks.h"

#include "core/vm/bytecode.h"
#include "core/vm/frames.h"

enum { PATH_TABLE, PATH_HASH, PATH_ARRAY };

/* The top frame, when it runs bytecode. */
typedef struct {
    const Proto *proto;
    int top;   /* the register below the thread's top */
    int saved; /* the instruction after the last that saved the counter */
} Running;

static bool is_power_of_two_of(size_t size, size_t unit) {
    return size % unit == 0 && !(size / unit & (size / unit - 1));
}

static const void *top_call(const lua_State *thread) {
    return read_pointer(thread, THREAD_CALL);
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
    return saved < (size_t)code_size(running->proto);
}

static bool asks_for_slots(const Proto *proto, int pc, size_t size) {
    enum { LARGEST_OPERAND = 256 };
    Instruction made = instruction_at(proto, pc);
    size_t extra = made.k ? (size_t)instruction_at(proto, pc + 1).ax * LARGEST_OPERAND : 0;
    return (made.b && made.b < 32 && size == (size_t)NODE_SIZE << (made.b - 1)) ||
           size == ((size_t)made.c + extra) * VALUE_SIZE;
}

/* `size` is 0 for the table itself. */
static bool is_constructor(const Running *running, size_t pc, size_t size) {
    if (pc >= (size_t)code_size(running->proto) - 1)
        return false;
    Instruction made = instruction_at(running->proto, (int)pc);
    return made.op == OP_NEWTABLE && made.a == running->top &&
           (!size || asks_for_slots(running->proto, (int)pc, size));
}

/* A constructor is two instructions long, and the counter may have passed one or both. */
static int constructor_before(const Running *running, uintptr_t counter, size_t size) {
    uintptr_t offset = counter - read_word(running->proto, PROTO_CODE);
    size_t next = offset / sizeof(uint32_t);
    if (offset % sizeof(uint32_t) || next >= (size_t)code_size(running->proto))
        return -1;
    if (is_constructor(running, next - 2, size))
        return (int)next - 2;
    return is_constructor(running, next - 1, size) ? (int)next - 1 : -1;
}

static uint64_t words_that_fit(const Allocation *allocation, const Running *running, size_t size,
                               uint64_t words) {
    uint64_t fitting = 0;
    for (; words; words &= words - 1) {
        if (constructor_before(
                running, read_doubtful(allocation->c_stack + __builtin_ctzll(words), 0), size) >= 0)
            fitting |= words & -words;
    }
    return fitting;
}

/* A constructor does not save the program counter, but some function on the way here has pushed it.
 * Stale copies lie about too. They do not fit every time, so they drop out of the hints; until
 * then, the one that differs from the latest answer is the newer. */
static int find_constructor(const Allocation *allocation, const Running *running, size_t path,
                            CounterHints *hints) {
    size_t size = path == PATH_TABLE ? 0 : allocation->size;
    uint64_t words = words_that_fit(allocation, running, size, hints->plausible[path]);
    if (!words)
        words = words_that_fit(allocation, running, size, UINT64_MAX);
    if (!words)
        return -1;
    hints->plausible[path] = words;
    int pc = -1;
    uintptr_t place = hints->latest;
    for (; words && place == hints->latest; words &= words - 1) {
        pc = constructor_before(
            running, read_doubtful(allocation->c_stack + __builtin_ctzll(words), 0), size);
        place = (uintptr_t)running->proto + (uintptr_t)pc;
    }
    hints->latest = place;
    return pc;
}

/* For when a host's wrappers have put the counter out of reach. */
static int guess_constructor(const Running *running) {
    enum { FARTHEST = 1000 };
    for (int step = 0; step < 2 * FARTHEST; step++) {
        int pc = running->saved + (step < FARTHEST ? step : FARTHEST - 1 - step);
        if (is_constructor(running, (size_t)pc, 0))
            return pc;
    }
    return -1;
}

static bool has_new_table_on_top(const lua_State *thread) {
    const void *newest = read_pointer(read_pointer(thread, THREAD_GLOBAL), GLOBAL_OBJECTS);
    Value top = below_top(thread, 1);
    return top.pointer == newest && vm_type(top) == LUA_TTABLE &&
           !read_pointer(newest, TABLE_ARRAY) && !vm_node_count(newest);
}

/* `{...}` and `{f()}` get their room once the values are known. */
static bool completes_list(const Running *running, size_t size) {
    Instruction next = instruction_at(running->proto, running->saved);
    return next.op == OP_SETLIST && !next.b &&
           (next.k || size == (size_t)(next.c + running->top - next.a) * VALUE_SIZE);
}

static bool is_storing(const Running *running) {
    Opcode op = instruction_at(running->proto, running->saved ? running->saved - 1 : 0).op;
    return op >= OP_SETTABUP && op <= OP_SETFIELD;
}

/* A luaL_Buffer that has outgrown the C stack keeps its block's address and size in a userdata. */
static bool grows_buffer(const Allocation *allocation) {
    for (size_t depth = 1; depth <= 2; depth++) {
        Value box = below_top(allocation->thread, depth);
        if (vm_type(box) == LUA_TUSERDATA && !read_short(box.pointer, USERDATA_VALUE_COUNT) &&
            read_word(box.pointer, USERDATA_LENGTH) == 2 * sizeof(void *) &&
            read_pointer(box.pointer, USERDATA_PLAIN_SIZE) == allocation->block &&
            read_word(box.pointer, USERDATA_PLAIN_SIZE + sizeof(void *)) == allocation->old_size)
            return true;
    }
    return false;
}

/* The closure of a chunk gets its upvalues only once it is loaded. */
static bool is_loading(const lua_State *thread) {
    for (size_t depth = 1; depth <= 3; depth++) {
        Value value = below_top(thread, depth);
        if (vm_is_lua_closure(value) && vm_upvalue_count(value) &&
            !read_pointer(value.pointer, CLOSURE_UPVALUES))
            return true;
    }
    return false;
}

static BlockType type_by_size(const Allocation *allocation, bool storing) {
    size_t size = allocation->size;
    if (!allocation->block && size == CALL_SIZE && !storing &&
        !read_pointer(top_call(allocation->thread), CALL_NEXT))
        return BLOCK_STACK;
    if (!allocation->block && is_power_of_two_of(size, NODE_SIZE))
        return BLOCK_HASH_GROWTH;
    if (is_power_of_two_of(size, VALUE_SIZE))
        return BLOCK_ARRAY_GROWTH;
    return size >= VM_SMALLEST_STACK && size % VALUE_SIZE == 0 ? BLOCK_STACK : BLOCK_OTHER;
}

static BlockOrigin origin_in_bytecode(const Allocation *allocation, const Running *running,
                                      CounterHints *hints) {
    if (!allocation->block && has_new_table_on_top(allocation->thread)) {
        int pc = find_constructor(
            allocation, running,
            is_power_of_two_of(allocation->size, NODE_SIZE) ? PATH_HASH : PATH_ARRAY, hints);
        if (pc >= 0)
            return (BlockOrigin){BLOCK_TABLE_SLOTS, pc};
    }
    if (completes_list(running, allocation->size))
        return (BlockOrigin){BLOCK_TABLE_SLOTS, -1};
    return (BlockOrigin){type_by_size(allocation, is_storing(running)), -1};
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
        if (allocation->block ==
            read_pointer(allocation->chain->threads[i], vm_layout.thread_stack))
            return true;
    }
    return allocation->block == read_pointer(allocation->thread, vm_layout.thread_stack);
}

BlockOrigin vm_block_origin(const Allocation *allocation, CounterHints *hints) {
    static const BlockType BY_TAG[] = {
        [LUA_TSTRING] = BLOCK_STRING,     [LUA_TTABLE] = BLOCK_TABLE,
        [LUA_TFUNCTION] = BLOCK_FUNCTION, [LUA_TUSERDATA] = BLOCK_USERDATA,
        [LUA_TTHREAD] = BLOCK_THREAD,     [TAG_UPVALUE] = BLOCK_UPVALUE,
        [TAG_PROTO] = BLOCK_PROTO};
    const lua_State *thread = allocation->thread;
    BlockType type = !allocation->block && allocation->old_size <= TAG_PROTO
                         ? BY_TAG[allocation->old_size]
                         : BLOCK_OTHER;
    if (type != BLOCK_OTHER && type != BLOCK_TABLE)
        return (BlockOrigin){type, -1};
    if (allocation->block && is_stack_in_use(allocation))
        return (BlockOrigin){BLOCK_STACK, -1};
    if (allocation->block == read_pointer(read_pointer(thread, THREAD_GLOBAL), GLOBAL_STRINGS))
        return (BlockOrigin){BLOCK_STRING_TABLE, -1};
    Running running;
    if (!find_running(thread, &running))
        return (BlockOrigin){type == BLOCK_TABLE ? type : type_in_c(allocation), -1};
    if (type != BLOCK_TABLE)
        return origin_in_bytecode(allocation, &running, hints);
    int pc = find_constructor(allocation, &running, PATH_TABLE, hints);
    return (BlockOrigin){type, pc >= 0 ? pc : guess_constructor(&running)};
}
