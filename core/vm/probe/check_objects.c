/* Checks threads, values, strings, tables and userdata. */
#include "core/vm/probe/checks.h"

#include "core/vm/heap.h"
#include "core/vm/scan_table.h"

static void do_nothing(lua_State *L, lua_Debug *event) {
    (void)L, (void)event;
}

static void measure_threads(const lua_State *main, const lua_State *thread) {
    Span own = scratch_block(thread);
    Span shared = scratch_block(main);
    vm_measured.thread_block = own.size;
    vm_measured.thread_offset = (size_t)((const char *)thread - own.bytes);
    vm_measured.state_block = shared.size;
    vm_measured.main_offset = (size_t)((const char *)main - shared.bytes);
    vm_measured.main_from_global = (intptr_t)main - (intptr_t)global_of(thread);
    vm_measured.first_stack = scratch_extent(read_pointer(thread, THREAD_STACK));
}

static bool has_fresh_stack(const lua_State *thread) {
    const void *stack = read_pointer(thread, THREAD_STACK);
    size_t usable = read_word(thread, THREAD_STACK_END) - (uintptr_t)stack;
    return stack == scratch_block(stack).bytes &&
           scratch_extent(stack) == usable + (size_t)STACK_SPARE_SLOTS * VALUE_SIZE &&
           read_pointer(thread, THREAD_TOP) == field_at(stack, VALUE_SIZE) &&
           top_call(thread) == base_call(thread) &&
           read_pointer(top_call(thread), CALL_FUNCTION) == stack;
}

static bool shows_hook(lua_State *thread) {
    enum { MASK = LUA_MASKRET | LUA_MASKLINE };
    lua_sethook(thread, do_nothing, MASK, 0);
    return read_word(thread, THREAD_HOOK) == (uintptr_t)do_nothing &&
           read_int(thread, THREAD_HOOK_MASK) == MASK;
}

/* The main thread is in a protected call, whose jump buffer lies on the C stack. */
bool check_threads(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    measure_threads(L, thread);
    const void *jump_buffer = read_pointer(L, THREAD_ERROR_JUMP);
    return scratch_block(global_of(thread)).bytes == scratch_block(L).bytes &&
           global_of(L) == global_of(thread) && read_byte(thread, OBJECT_TAG) == TAG_THREAD &&
           has_fresh_stack(thread) && shows_hook(thread) &&
           !read_pointer(thread, THREAD_ERROR_JUMP) &&
           vm_could_be_address((uintptr_t)jump_buffer) && !scratch_extent(jump_buffer) &&
           read_pointer(global_of(L), GLOBAL_OBJECTS) == thread &&
           vm_registry(L).pointer == lua_topointer(L, LUA_REGISTRYINDEX);
}

/* `tag` is an object's, or negative for a value that is none. */
static bool top_is(lua_State *L, int tag) {
    Value value = top_value(L);
    if (vm_type(value) != lua_type(L, -1))
        return false;
    return tag < 0 ? !(value.tag & TAG_COLLECTABLE)
                   : value.tag == (tag | TAG_COLLECTABLE) &&
                         read_byte(value.pointer, OBJECT_TAG) == tag;
}

static bool check_plain_values(lua_State *L) {
    const double number = 0.5;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    lua_pushnil(L);
    bool holds = top_is(L, -1);
    for (int truth = 0; truth < 2; truth++) {
        lua_pushboolean(L, truth);
        holds = holds && top_is(L, -1) && vm_is_true(top_value(L)) == truth;
    }
    lua_pushinteger(L, -42);
    holds = holds && top_is(L, -1) && top_value(L).tag == TAG_INTEGER &&
            vm_integer(top_value(L)) == -42;
    lua_pushnumber(L, (lua_Number)number);
    holds = holds && top_is(L, -1) && vm_number_bits(top_value(L)) == bits;
    lua_pushlightuserdata(L, L);
    return holds && top_is(L, -1) && top_value(L).pointer == L;
}

bool check_values(lua_State *L) {
    bool holds = check_plain_values(L);
    lua_pushthread(L);
    holds = holds && top_is(L, TAG_THREAD);
    lua_pushcfunction(L, lua_gettop);
    holds = holds && top_is(L, -1) && top_value(L).tag == TAG_LIGHT_FUNCTION &&
            vm_function_code(top_value(L)) == (const void *)lua_gettop;
    lua_pushcclosure(L, lua_error, 1);
    Value closure = top_value(L);
    return holds && top_is(L, TAG_C_CLOSURE) &&
           vm_function_code(closure) == (const void *)lua_error && vm_upvalue_count(closure) == 1 &&
           vm_upvalue(closure, 0).pointer == (const void *)lua_gettop &&
           luaL_loadstring(L, "") == LUA_OK && top_is(L, TAG_LUA_CLOSURE);
}

static bool check_string(lua_State *L, size_t length) {
    static const char TEXT[300] = "any text";
    const char *bytes = lua_pushlstring(L, TEXT, length);
    const void *string = top_value(L).pointer;
    return vm_is_string(string) && vm_string(string).bytes == bytes &&
           vm_string(string).size == length &&
           string_size(string).counted == scratch_extent(string);
}

bool check_strings(lua_State *L) {
    return check_string(L, 5) && top_is(L, TAG_SHORT_STRING) && check_string(L, 300) &&
           span_is(vm_string(read_pointer(global_of(L), GLOBAL_GC_KEY)), "__gc") &&
           span_is(vm_string(read_pointer(global_of(L), GLOBAL_MODE_KEY)), "__mode") &&
           !span_starts_with(vm_string(read_pointer(global_of(L), GLOBAL_MEMORY_MESSAGE)),
                             span_of("__")) &&
           read_pointer(global_of(L), GLOBAL_MEMORY_MESSAGE);
}

/* Taking the length of a part-filled array may leave a hint in place of its size. */
static bool check_table(lua_State *L, int slots, int nodes) {
    size_t before = scratch_total_bytes();
    lua_createtable(L, slots, nodes);
    size_t bytes = scratch_total_bytes() - before;
    const void *table = lua_topointer(L, -1);
    for (int index = 1; index < slots; index++) {
        lua_pushinteger(L, index);
        lua_rawseti(L, -2, index);
    }
    bool holds = lua_rawlen(L, -1) == (slots ? (size_t)slots - 1 : 0) && top_is(L, TAG_TABLE) &&
                 vm_array_size(table) == (size_t)slots && vm_node_count(table) == (size_t)nodes &&
                 bytes == TABLE_SIZE + array_bytes((size_t)slots) + hash_bytes((size_t)nodes);
    for (int index = 1; index < slots; index++) {
        Value value = vm_array_value(table, (size_t)index - 1);
        holds = holds && value.tag == TAG_INTEGER && vm_integer(value) == index;
    }
    return holds;
}

/* In a full table, each node must lie on the chain that its key's hash leads to. */
static bool check_nodes(lua_State *L) {
    enum { NODES = 64 };
    lua_createtable(L, 0, NODES);
    const void *table = lua_topointer(L, -1);
    for (int i = 0; i < NODES; i++) {
        lua_pushfstring(L, "key %d", i);
        lua_pushvalue(L, -1);
        lua_rawset(L, -3);
    }
    for (size_t i = 0; i < NODES; i++) {
        Value key = vm_node_key(table, i);
        if (key.tag != vm_node_value(table, i).tag ||
            short_string_field(table, key.pointer).pointer != key.pointer)
            return false;
    }
    return true;
}

bool check_tables(lua_State *L) {
    lua_newtable(L);
    vm_measured.no_nodes = read_pointer(lua_topointer(L, -1), TABLE_NODES);
    bool holds = check_table(L, 0, 0) && check_table(L, 3, 1) && check_table(L, 8, 4) &&
                 check_table(L, 0, 8) && check_table(L, 0, 16) && check_nodes(L);
    lua_pushvalue(L, -1);
    lua_setmetatable(L, -2);
    return holds && vm_metatable(lua_topointer(L, -1)) == lua_topointer(L, -1);
}

static bool check_one_userdata(lua_State *L, size_t length, int values) {
    (void)values; /* 5.3 always has one */
    const void *payload = lua_newuserdatauv(L, length, values);
    const void *userdata = top_value(L).pointer;
    lua_newtable(L);
    const void *metatable = lua_topointer(L, -1);
    lua_setmetatable(L, -2);
    return top_is(L, TAG_USERDATA) && vm_metatable(userdata) == metatable &&
           read_word(userdata, USERDATA_LENGTH) == length &&
           field_at(userdata, userdata_header_size(userdata)) == payload;
}

bool check_userdata(lua_State *L) {
    const char *payload = lua_newuserdatauv(L, 1, 1);
    vm_measured.userdata_with_a_value = (size_t)(payload - scratch_block(payload).bytes);
    return check_one_userdata(L, 3, 0) && check_one_userdata(L, 5, 1) &&
           check_one_userdata(L, 7, 2);
}
