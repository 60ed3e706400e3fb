#include "core/vm/outside/find_builtins.h"

#include "core/vm/builtins.h"

/* A program may add to the libraries, so only these names count. */
static const struct {
    const char *module;
    const char *functions;
} LIBRARIES[] = {
    {LUA_GNAME,
     " assert collectgarbage dofile error getmetatable ipairs load loadfile next pairs pcall "
     "print rawequal rawget rawlen rawset require select setmetatable tonumber tostring type "
     "warn xpcall "},
    {"coroutine", " close create isyieldable resume running status wrap yield "},
    {"debug",
     " debug gethook getinfo getlocal getmetatable getregistry getupvalue getuservalue "
     "setcstacklimit sethook setlocal setmetatable setupvalue setuservalue traceback upvalueid "
     "upvaluejoin "},
    {"io", " close flush input lines open output popen read tmpfile type write "},
    {"math",
     " abs acos asin atan ceil cos cosh deg exp floor fmod frexp ldexp log log10 max min modf pow "
     "rad random randomseed sin sinh sqrt tan tanh tointeger type ult "},
    {"os", " clock date difftime execute exit getenv remove rename setlocale time tmpname "},
    {"package", " loadlib searchpath "},
    {"string",
     " byte char dump find format gmatch gsub len lower match pack packsize rep reverse sub "
     "unpack upper "},
    {"table", " concat create insert move pack remove sort unpack "},
    {"utf8", " char codepoint codes len offset "},
};

static const char FILE_METHODS[] =
    " __close __gc __tostring close flush lines read seek setvbuf write ";
static const char STRING_METAMETHODS[] = " __add __div __idiv __mod __mul __pow __sub __unm ";

/* Such a function lies near its maker in the machine code, and has these two upvalues or arguments.
 */
enum { ANY_TYPE = -1, NEAR = 16384 };
static const struct {
    const char *module;
    const char *maker;
    const char *name;
    bool is_closure;
    int operands[2];
} MADE[VM_FUNCTION_MAKERS] = {
    {"coroutine", "wrap", "(coroutine.wrap)", true, {LUA_TTHREAD, LUA_TNIL}},
    {"string", "gmatch", "(string.gmatch iterator)", true, {LUA_TSTRING, LUA_TSTRING}},
    {"io", "lines", "(io.lines iterator)", true, {LUA_TUSERDATA, LUA_TNUMBER}},
    {"utf8", "codes", "(utf8.codes iterator)", false, {LUA_TSTRING, LUA_TNUMBER}},
    {LUA_GNAME, "ipairs", "(ipairs iterator)", false, {ANY_TYPE, LUA_TNUMBER}},
};

static const void *c_function_of(Value value) {
    return vm_type(value) == LUA_TFUNCTION && !vm_is_lua_closure(value) ? vm_function_code(value)
                                                                        : NULL;
}

static bool is_listed(const char *list, Span word) {
    ShortString spaced = {1, " "};
    short_string_add(&spaced, word);
    short_string_add(&spaced, span_of(" "));
    return !memchr(word.bytes, ' ', word.size) &&
           span_contains(span_of(list), (Span){spaced.bytes, spaced.size});
}

static void add_fields(Value table, const char *owner, const char *separator,
                       const char *functions) {
    enum { MOST_NODES = 1 << 14 };
    size_t count = vm_type(table) == LUA_TTABLE ? vm_node_count(table.pointer) : 0;
    for (size_t i = 0; i < count && i < MOST_NODES; i++) {
        const void *function = c_function_of(vm_node_value(table.pointer, i));
        Span key = vm_text(function ? vm_node_key(table.pointer, i) : (Value){0});
        if (!is_listed(functions, key))
            continue;
        ShortString name = {0};
        short_string_add(&name, span_without_start(span_of(owner), LUA_GNAME));
        short_string_add_member(&name, separator, key);
        builtins_add(function, short_string_span(&name),
                     strcmp(owner, "coroutine") == 0 &&
                         (span_is(key, "resume") || span_is(key, "close")));
    }
}

static bool is_near(uintptr_t known, const void *function) {
    return known && (uintptr_t)function - known + NEAR < 2 * (uintptr_t)NEAR;
}

/* A program may put its own searchers among these. */
static void add_searchers(Value package) {
    static const char *const NAMES[] = {"(preload searcher)", "(Lua module searcher)",
                                        "(C module searcher)", "(all-in-one searcher)"};
    Value searchers = vm_field(package, "searchers");
    uintptr_t neighbour = (uintptr_t)c_function_of(vm_field(package, "searchpath"));
    size_t count = vm_type(searchers) == LUA_TTABLE ? vm_array_size(searchers.pointer) : 0;
    const void *found[COUNT_OF(NAMES)] = {0};
    size_t found_count = 0;
    for (size_t i = 0; i < count && i < 4 * COUNT_OF(NAMES) && found_count < COUNT_OF(NAMES); i++) {
        found[found_count] = c_function_of(vm_array_value(searchers.pointer, i));
        found_count += is_near(neighbour, found[found_count]);
    }
    for (size_t i = 0; found_count == COUNT_OF(NAMES) && i < found_count; i++)
        builtins_add(found[i], span_of(NAMES[i]), false);
}

void vm_find_builtins(const lua_State *main, FunctionMakers *makers) {
    Value loaded = vm_field(vm_registry(main), LUA_LOADED_TABLE);
    for (size_t i = 0; i < COUNT_OF(LIBRARIES); i++)
        add_fields(vm_field(loaded, LIBRARIES[i].module), LIBRARIES[i].module, ".",
                   LIBRARIES[i].functions);
    Value files = vm_field(vm_registry(main), "FILE*");
    add_fields(files, "file", ":", FILE_METHODS);
    add_fields(vm_field(files, "__index"), "file", ":", FILE_METHODS);
    add_fields(vm_table_value(read_pointer(global_of(main),
                                           GLOBAL_TYPE_METATABLES + LUA_TSTRING * sizeof(void *))),
               "string", ".", STRING_METAMETHODS);
    add_searchers(vm_field(loaded, "package"));
    for (size_t i = 0; i < COUNT_OF(MADE); i++) {
        const void *maker =
            c_function_of(vm_field(vm_field(loaded, MADE[i].module), MADE[i].maker));
        makers->addresses[i] = maker ? (uintptr_t)maker : makers->addresses[i];
    }
}

static bool is_iterating(const void *call) {
    if (flags_say_c(call_flags(call)))
        return false;
    uint32_t word = (uint32_t)read_int(read_pointer(call, CALL_SAVED_PC), -sizeof word);
    return vm_operations[opcode_of(word)] == OP_ITERATE;
}

static bool has_operands(const void *slot, const int types[2]) {
    Value function = vm_value_at(slot);
    for (size_t i = 0; i < 2; i++) {
        Value operand = function.tag == TAG_LIGHT_FUNCTION
                            ? vm_value_at(field_at(slot, (i + 1) * VALUE_SIZE))
                        : i < vm_upvalue_count(function) ? vm_upvalue(function, i)
                                                         : (Value){0};
        if (types[i] != ANY_TYPE && vm_type(operand) != types[i])
            return false;
    }
    return true;
}

void vm_meet_c_function(const FunctionMakers *makers, const void *slot, const void *caller) {
    const void *function = c_function_of(vm_value_at(slot));
    bool is_closure = vm_value_at(slot).tag != TAG_LIGHT_FUNCTION;
    for (size_t i = 0; i < COUNT_OF(MADE) && !is_builtin(function); i++) {
        if (is_near(makers->addresses[i], function) && MADE[i].is_closure == is_closure &&
            has_operands(slot, MADE[i].operands) && (is_closure || is_iterating(caller)))
            builtins_add(function, span_of(MADE[i].name), MADE[i].operands[0] == LUA_TTHREAD);
    }
}
