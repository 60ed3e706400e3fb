/* Checks instructions and prototypes, on code whose every detail is known. */
#include "core/vm/probe/checks.h"

#include "core/base/memory.h"
#include "core/vm/bytecode.h"
#include "core/vm/definition.h"

#define BIT(op) ((uint32_t)1 << (op))
#define GETS (BIT(OP_GET_FIELD) | BIT(OP_GET_BY_REGISTER) | BIT(OP_GET_ELEMENT))
#define SETS (BIT(OP_SET_FIELD) | BIT(OP_SET_BY_REGISTER) | BIT(OP_SET_ELEMENT))
#define LOADS (BIT(OP_LOAD_VALUE) | BIT(OP_LOAD_CONSTANT))

/* Statements, and the operations that each may compile to. Only `up` is not a local. */
static const struct {
    const char *source;
    uint32_t operations;
} STATEMENTS[] = {
    {"a = b", BIT(OP_MOVE)},
    {"a = 1; a = 1.0; a = false; a = true; a = nil; a = 'text'", LOADS},
    {"a = up", BIT(OP_GET_UPVALUE)},
    {"up = a", BIT(OP_SET_UPVALUE)},
    {"a = up.x", BIT(OP_GET_UPVALUE_FIELD)},
    {"up.x = a", BIT(OP_SET_UPVALUE_FIELD)},
    {"a = b.x; a = b[a]; a = b[1]", GETS},
    {"b.x = a; b[a] = a; b[1] = a", SETS},
    {"b:x()", BIT(OP_GET_METHOD) | BIT(OP_CALL)},
    {"a = {b}", BIT(OP_NEW_TABLE) | BIT(OP_EXTRA) | BIT(OP_MOVE) | BIT(OP_SET_LIST)},
    {"a = function() end", BIT(OP_CLOSURE) | BIT(OP_MOVE)},
    {"if a then a = b end", BIT(OP_TEST) | BIT(OP_JUMP) | BIT(OP_MOVE)},
    {"a = a == b; a = a < b; a = a <= b; a = a == 'x'; a = a == 1;"
     "a = a < 1; a = a <= 1; a = a > 1; a = a >= 1",
     BIT(OP_COMPARE) | BIT(OP_JUMP) | LOADS},
    {"a = a + 1 + .5 - .5; a = a * .5 % .5 / .5 // .5; a = a ^ .5;"
     "a = a & 1 | 1; a = a ~ 1; a = a >> 1; a = 1 << a;"
     "a = a + b - b; a = a * b % b / b // b; a = a ^ b;"
     "a = a & b; a = a | b; a = a ~ b; a = a >> b << b",
     ARITHMETIC_OPERATIONS},
};

/* Every instruction of a statement must be of its kinds, but for the last, which returns. */
static bool check_statement(lua_State *L, const char *source, uint32_t operations) {
    if (luaL_loadstring(L, lua_pushfstring(L, "local up return function(a, b) %s end", source)) !=
        LUA_OK)
        return false;
    const Proto *proto = vm_proto_child(top_proto(L), 0);
    for (int pc = 0; pc < code_size(proto) - 1; pc++) {
        if (!(operations & BIT(instruction_at(proto, pc).op)))
            return false;
    }
    lua_pop(L, 2);
    return true;
}

int find_operation(const Proto *proto, Operation op) {
    int pc = 0;
    while (instruction_at(proto, pc).op != op)
        pc++;
    return pc;
}

static bool check_operands(lua_State *L) {
    static const char SOURCE[] =
        "local a, b, c = ... c = b.x b.y = 'z' b[c] = b if a then b = c b = a end "
        "for _ in a do end do local d a = function() return d end end return a{1, 2, 3, k = 4}";
    if (luaL_loadstring(L, SOURCE) != LUA_OK)
        return false;
    const Proto *proto = top_proto(L);
    int at = find_operation(proto, OP_GET_FIELD);
    Instruction fetch = instruction_at(proto, at);
    Instruction store = instruction_at(proto, at + 1);
    Instruction indexed = instruction_at(proto, at + 2);
    int constructor = find_operation(proto, OP_NEW_TABLE);
    bool writes;
    return fetch.a == 2 && fetch.b == 1 && span_is(vm_accessed_field(proto, at, &writes), "x") &&
           span_is(vm_accessed_field(proto, at + 1, &writes), "y") && store.value_is_constant &&
           indexed.key_in_register && !indexed.value_is_constant && indexed.c == 1 &&
           instruction_at(proto, find_operation(proto, OP_JUMP)).jump == 2 &&
           find_operation(proto, OP_ITERATE) < constructor &&
           find_operation(proto, OP_CALL) > constructor &&
           (COUNTER_IS_ALWAYS_SAVED ||
            (table_operand(proto, constructor) == 3 && instruction_at(proto, constructor).b == 1 &&
             find_operation(proto, OP_CLOSE) < constructor));
}

bool check_instructions(lua_State *L) {
    for (size_t i = 0; i < COUNT_OF(STATEMENTS); i++) {
        if (!check_statement(L, STATEMENTS[i].source, STATEMENTS[i].operations))
            return false;
    }
    return check_operands(L);
}

static void add_name(void *names, const Definition *found) {
    short_string_add_member(names, " ", found->name);
}

/* Lines that lie far apart are stored otherwise than near ones. */
static bool load_spread_out(lua_State *L, int gap) {
    lua_pushliteral(
        L, "local t, up = ...\nfunction t.first() end\nfunction t:second(x, y)\nlocal z = up");
    for (int line = 0; line < gap; line++) {
        lua_pushliteral(L, "\n");
        lua_concat(L, 2);
    }
    lua_pushliteral(L, "t(z)\nend");
    lua_concat(L, 2);
    size_t size;
    const char *source = lua_tolstring(L, -1, &size);
    return luaL_loadbuffer(L, source, size, "=chunk") == LUA_OK;
}

static int append(lua_State *L, const void *bytes, size_t size, void *context) {
    (void)L;
    Span *room = context;
    if (size > room->size)
        return 1;
    if (size)
        memcpy((char *)room->bytes, bytes, size);
    *room = (Span){room->bytes + size, room->size - size};
    return 0;
}

bool push_reloaded(lua_State *L, const char *mode) {
    enum { ROOM = 512 };
    const char *chunk = lua_newuserdatauv(L, ROOM, 0);
    Span room = {chunk, ROOM};
    lua_insert(L, -2);
    __typeof__(lua_dump) *volatile dump = lua_dump; /* weak, so possibly NULL */
    return dump && dump(L, append, &room, true) == 0 &&
           luaL_loadbufferx(L, chunk, ROOM - room.size, "", mode) == LUA_OK;
}

/* Only in stripped code does the count of lines differ from that of instructions. */
static bool check_stripped(lua_State *L) {
    int instructions = code_size(top_proto(L));
    return !push_reloaded(L, "b") ||
           (code_size(top_proto(L)) == instructions && !read_int(top_proto(L), PROTO_LINE_COUNT));
}

bool check_prototypes(lua_State *L) {
    enum { GAP = 130 };
    if (!load_spread_out(L, GAP))
        return false;
    const Proto *chunk = top_proto(L);
    const Proto *method = vm_proto_child(chunk, 1);
    int call = find_operation(method, OP_CALL);
    ShortString names = {0};
    vm_each_definition(chunk, add_name, &names);
    vm_call_name(method, call, &names);
    return read_byte(chunk, OBJECT_TAG) == TAG_PROTO &&
           span_is(vm_proto_chunk_name(method), "=chunk") &&
           span_is(short_string_span(&names), "t.first t:secondt") &&
           read_byte(method, PROTO_PARAMETERS) == 3 && vm_proto_first_line(method) == 3 &&
           vm_proto_last_line(method) == GAP + 5 && vm_proto_line(method, 0) == 4 &&
           vm_proto_line(method, call) == GAP + 4 && span_is(vm_local_name(method, 3, call), "z") &&
           !vm_local_name(method, 3, 0).size &&
           proto_local(method, 0).end_pc == code_size(method) &&
           span_is(vm_upvalue_name(method, 1), "t") && check_stripped(L);
}
