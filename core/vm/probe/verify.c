#include "core/vm/probe/verify.h"

#include "core/base/vec.h"
#include "core/vm/definition.h"
#include "core/vm/frames.h"
#include "core/vm/heap.h"

#include <stdlib.h>

typedef struct {
    char *start;
    size_t size;
} Block;

typedef struct {
    VEC(Block) blocks;
    const char *mismatch;
} Check;

/* Calls `check` from a tail-called method whose every detail is known. */
static const char SCRIPT[] = "local check, t = ...\n"
                             "function t:method(x)\n"
                             "  check(x, 'constant')\n"
                             "end\n"
                             "return t:method(1)";

static Block *block_holding(const Check *check, const void *address) {
    for (size_t i = 0; i < check->blocks.count; i++) {
        Block *block = &check->blocks.items[i];
        if ((uintptr_t)address - (uintptr_t)block->start < block->size)
            return block;
    }
    return NULL;
}

static void *allocate(void *context, void *old, size_t old_size, size_t size) {
    (void)old_size;
    Check *check = context;
    if (!old && !size)
        return NULL;
    Block *block = old ? block_holding(check, old) : VEC_EXTEND(&check->blocks, 1);
    if (!size) {
        free(old);
        *block = check->blocks.items[--check->blocks.count];
        return NULL;
    }
    char *start = block ? realloc(old, size) : NULL;
    if (start)
        *block = (Block){start, size};
    return start;
}

/* The bytes from `address` to the end of its block; 0 outside every block. */
static size_t extent(const Check *check, const void *address) {
    const Block *block = block_holding(check, address);
    return block ? (size_t)(block->start + block->size - (const char *)address) : 0;
}

static Check *check_of(lua_State *L) {
    void *check;
    lua_getallocf(L, &check);
    return check;
}

static void expect(lua_State *L, bool holds, const char *what) {
    if (!holds) {
        check_of(L)->mismatch = what;
        luaL_error(L, "%s", what);
    }
}

static bool is_object(lua_State *L, const void *object, size_t size, unsigned tag) {
    return size > OBJECT_TAG && extent(check_of(L), object) == size &&
           read_byte(object, OBJECT_TAG) == tag && !(read_byte(object, OBJECT_MARKS) & MARKS_SPARE);
}

static void do_nothing(lua_State *L, lua_Debug *event) {
    (void)L;
    (void)event;
}

static void check_threads(lua_State *L) {
    const Layout *layout = &vm_layout;
    lua_State *thread = lua_newthread(L);
    expect(L, is_object(L, thread, layout->thread_size, TAG_THREAD), "size of a thread");
    vm_layout.thread_block = block_holding(check_of(L), thread)->size;
    vm_layout.thread_offset = vm_layout.thread_block - layout->thread_size;
    const void *global = read_pointer(thread, THREAD_GLOBAL);
    expect(L, extent(check_of(L), global) == layout->global_size, "size of the global state");
    expect(L,
           read_pointer(global, layout->global_main_thread) == L && vm_state_of(thread) == L &&
               read_pointer(global, GLOBAL_OBJECTS) == thread &&
               read_pointer(global, GLOBAL_REGISTRY) == lua_topointer(L, LUA_REGISTRYINDEX),
           "fields of the global state");
    lua_sethook(thread, do_nothing, LUA_MASKRET | LUA_MASKLINE, 0);
    lua_pushinteger(thread, 42);
    const char *stack = read_pointer(thread, layout->thread_stack);
    vm_layout.first_stack = extent(check_of(L), stack);
    expect(L,
           read_pointer(thread, THREAD_CALL) == field_at(thread, layout->thread_base_call) &&
               read_word(thread, layout->thread_hook) == (uintptr_t)do_nothing &&
               read_int(thread, layout->thread_hook_mask) == (LUA_MASKRET | LUA_MASKLINE) &&
               read_byte(thread, THREAD_HOOKS_ALLOWED) == 1 &&
               !read_pointer(thread, layout->thread_error_jump) &&
               read_pointer(L, layout->thread_error_jump) &&
               block_holding(check_of(L), stack) ==
                   block_holding(check_of(L), read_pointer(thread, layout->thread_stack_end)),
           "fields of a thread");
    expect(L,
           extent(check_of(L), stack) > (size_t)2 * VALUE_SIZE &&
               read_pointer(thread, THREAD_TOP) == field_at(stack, (size_t)2 * VALUE_SIZE) &&
               read_word(stack, VALUE_SIZE) == 42,
           "size of a value");
}

static void check_collector(lua_State *L) {
    const void *global = read_pointer(L, THREAD_GLOBAL);
    lua_gc(L, LUA_GCGEN, 0, 0);
    expect(L,
           read_byte(global, GLOBAL_GENERATIONAL) == 1 &&
               read_byte(global, GLOBAL_PHASE) == PHASE_MARK &&
               read_pointer(global, GLOBAL_SURVIVORS) == read_pointer(global, GLOBAL_OBJECTS),
           "state of the generational collector");
    lua_gc(L, LUA_GCINC, 0, 0, 0);
    expect(L,
           !read_byte(global, GLOBAL_GENERATIONAL) &&
               read_byte(global, GLOBAL_PHASE) == PHASE_PAUSE,
           "state of the incremental collector");
    lua_gc(L, LUA_GCSTOP);
}

static void check_string(lua_State *L, const char *text, unsigned tag) {
    const char *bytes = lua_pushstring(L, text);
    const void *string = lua_topointer(L, -1);
    expect(L,
           is_object(L, string, STRING_BYTES + strlen(text) + 1, tag) &&
               vm_string(string).bytes == bytes && vm_string(string).size == strlen(text),
           "layout of a string");
}

static void check_table(lua_State *L) {
    lua_createtable(L, 3, 1);
    const void *table = lua_topointer(L, -1);
    lua_pushvalue(L, -1);
    lua_setmetatable(L, -2);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "key");
    expect(L,
           is_object(L, table, TABLE_SIZE, TAG_TABLE) && vm_metatable(table) == table &&
               vm_array_size(table) == 3 && vm_node_count(table) == 1 &&
               extent(check_of(L), read_pointer(table, TABLE_ARRAY)) == (size_t)3 * VALUE_SIZE &&
               extent(check_of(L), read_pointer(table, TABLE_NODES)) == NODE_SIZE &&
               vm_node_key(table, 0).pointer == (lua_pushliteral(L, "key"), lua_topointer(L, -1)) &&
               vm_node_value(table, 0).pointer == table,
           "layout of a table");
    const char *bytes = lua_newuserdatauv(L, 1, 0);
    lua_pushvalue(L, -3);
    lua_setmetatable(L, -2);
    const void *userdata = block_holding(check_of(L), bytes)->start;
    expect(L,
           bytes - (const char *)userdata > USERDATA_METATABLE && vm_metatable(userdata) == table,
           "layout of a userdata");
}

/* Taking the length of a part-filled array leaves a hint in place of its size. */
static void check_array_hint(lua_State *L) {
    lua_createtable(L, 8, 0);
    for (int index = 1; index <= 7; index++) {
        lua_pushboolean(L, true);
        lua_rawseti(L, -2, index);
    }
    expect(L, lua_rawlen(L, -1) == 7 && vm_array_size(lua_topointer(L, -1)) == 8,
           "size of an array");
}

static void check_proto(lua_State *L, const void *proto) {
    static const struct {
        size_t items, count, item_size;
    } ARRAYS[] = {
        {PROTO_CONSTANTS, PROTO_CONSTANT_COUNT, VALUE_SIZE},
        {PROTO_CODE, PROTO_CODE_COUNT, sizeof(uint32_t)},
        {PROTO_CHILDREN, PROTO_CHILD_COUNT, sizeof(void *)},
        {PROTO_UPVALUES, PROTO_UPVALUE_COUNT, VARIABLE_SIZE},
        {PROTO_LINE_DELTAS, PROTO_LINE_DELTA_COUNT, 1},
        {PROTO_LINE_ANCHORS, PROTO_LINE_ANCHOR_COUNT, LINE_ANCHOR_SIZE},
        {PROTO_LOCALS, PROTO_LOCAL_COUNT, VARIABLE_SIZE},
    };
    expect(L, is_object(L, proto, PROTO_SIZE, TAG_PROTO), "size of a prototype");
    for (size_t i = 0; i < COUNT_OF(ARRAYS); i++) {
        size_t size = (size_t)read_int(proto, ARRAYS[i].count) * ARRAYS[i].item_size;
        expect(L, extent(check_of(L), read_pointer(proto, ARRAYS[i].items)) == size,
               "fields of a prototype");
    }
    expect(L, extent(check_of(L), read_pointer(proto, PROTO_SOURCE)) > STRING_BYTES,
           "source of a prototype");
}

static void check_target(Scanner *scanner, unsigned kind, const void *target, uintptr_t name) {
    (void)kind;
    (void)name;
    lua_State *L = (lua_State *)scanner->running;
    expect(L, extent(check_of(L), target) > OBJECT_MARKS, "references between objects");
}

/* Every block must be part of exactly one object's size. */
static void check_heap(lua_State *L) {
    Scanner scanner = {.reference = check_target, .running = L};
    Measure measure;
    vm_scan_roots(&scanner, &measure);
    uint64_t walked = measure.bytes;
    const void *heads[VM_OBJECT_LISTS];
    vm_object_lists(L, heads);
    for (size_t list = 0; list < VM_OBJECT_LISTS; list++) {
        for (const void *object = heads[list]; object; object = vm_next_object(object)) {
            check_target(&scanner, 0, object, 0);
            vm_scan_object(&scanner, object, &measure);
            walked += measure.bytes;
        }
    }
    const void *global = read_pointer(L, THREAD_GLOBAL);
    expect(L,
           extent(check_of(L), read_pointer(global, GLOBAL_STRINGS)) ==
               (size_t)read_int(global, GLOBAL_STRING_SLOTS) * sizeof(void *),
           "the string table");
    uint64_t allocated = 0;
    for (size_t i = 0; i < check_of(L)->blocks.count; i++)
        allocated += check_of(L)->blocks.items[i].size;
    expect(L, walked == allocated && vm_heap_bytes(L) == allocated, "sizes of objects");
}

static void add_name(void *words, const Definition *found) {
    short_string_add(words, found->name);
}

/* Called by SCRIPT, with the main chunk's closure as its upvalue. */
static int check_frames(lua_State *L) {
    const void *call = read_pointer(L, THREAD_CALL);
    for (int level = 0; level < 3; level++, call = read_pointer(call, CALL_PREVIOUS))
        expect(L, extent(check_of(L), call) == CALL_SIZE, "size of a call frame");
    const Proto *chunk = vm_closure_proto(lua_topointer(L, lua_upvalueindex(1)));
    const Proto *method = vm_proto_child(chunk, 0);
    FrameWalk walk = vm_walk_thread(L);
    Frame top;
    Frame caller = {0};
    expect(L,
           vm_next_frame(&walk, &top) && top.c_function == (const void *)check_frames &&
               vm_next_frame(&walk, &caller) && caller.proto == method && caller.tail_called &&
               !caller.in_finalizer && vm_proto_line(method, caller.pc) == 3,
           "fields of a call frame");
    ShortString name = {0};
    vm_each_definition(chunk, add_name, &name);
    vm_call_name(method, caller.pc, &name);
    expect(L, span_is(short_string_span(&name), "t:methodcheck"), "instruction set");
    lua_newuserdatauv(L, 3, 2);
    check_heap(L);
    return 0;
}

static int check_everything(lua_State *L) {
    check_collector(L);
    check_threads(L);
    check_string(L, "short", TAG_SHORT_STRING);
    check_string(L, SCRIPT, TAG_LONG_STRING);
    check_table(L);
    check_array_hint(L);
    if (luaL_loadstring(L, SCRIPT) != LUA_OK)
        return lua_error(L);
    const void *closure = lua_topointer(L, -1);
    expect(L, is_object(L, closure, CLOSURE_UPVALUES + sizeof(void *), TAG_LUA_CLOSURE),
           "size of a closure");
    check_proto(L, vm_closure_proto(closure));
    check_proto(L, vm_proto_child(vm_closure_proto(closure), 0));
    lua_pushvalue(L, -1);
    lua_pushcclosure(L, check_frames, 1);
    lua_newtable(L);
    lua_call(L, 2, 0);
    return 0;
}

const char *verify_layout(void) {
    Check check = {.mismatch = "not enough memory to check"};
    lua_State *L = lua_newstate(allocate, &check);
    if (L) {
        lua_pushcfunction(L, check_everything);
        if (lua_pcall(L, 0, 0, 0) == LUA_OK)
            check.mismatch = NULL;
        lua_close(L);
    }
    VEC_FREE(&check.blocks);
    return check.mismatch;
}
