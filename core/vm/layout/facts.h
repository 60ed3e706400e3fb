/* Every offset, size, tag and flag of Lua's private memory. Only core/vm may use these numbers.
 *
 * The version's folder lists them in version_facts.def. A row has our name, the number in stock
 * Lua, and the expression that gives it in Lua's own headers:
 *
 *   FACT(name, stock, expression)
 *   BY_RELEASE(name, expression, stock...)    a variable, with a column for each run of releases
 *   OPCODE(Lua's name, stock, operation)
 *   TRAIT(name, value)                        how the version works, which no header says
 *
 * Given a host's own sources, the build works the expressions out and writes host_facts.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef LPROF_HOST_FACTS
#include "host_facts.h"
#define FACT_VALUE(host, stock) (host)
#else
#define FACT_VALUE(host, stock) (stock)
#endif

/* What an instruction does, as far as we care, in any version. */
typedef enum {
    OP_COMPUTE, /* anything else that writes register A */
    OP_MOVE,
    OP_LOAD_VALUE,
    OP_LOAD_CONSTANT,
    OP_GET_UPVALUE,
    OP_GET_UPVALUE_FIELD,
    OP_GET_FIELD,
    OP_GET_BY_REGISTER,
    OP_GET_METHOD,
    OP_GET_ELEMENT,
    OP_NEW_TABLE,
    OP_ARITHMETIC, /* where an OP_ARITHMETIC_EVENT follows */
    OP_CALL,
    OP_ITERATE,
    OP_CLOSURE,

    /* The rest leave register A alone. */
    OP_SET_UPVALUE,
    OP_SET_UPVALUE_FIELD,
    OP_SET_FIELD,
    OP_SET_BY_REGISTER,
    OP_SET_ELEMENT,
    OP_SET_LIST,
    OP_ARITHMETIC_EVENT,
    OP_COMPARE,
    OP_TEST,
    OP_JUMP,
    OP_CLOSE,
    OP_CHECK_UNDEFINED,
    OP_EXTRA,
} Operation;

/* What the check at load measures, because hosts change it or no header has it. */
typedef struct {
    size_t thread_block;  /* the size of a thread's allocation, with LUA_EXTRASPACE */
    size_t thread_offset; /* where the thread lies in that */
    size_t state_block;   /* the same two for the main thread, which shares with the global state */
    size_t main_offset;
    ptrdiff_t main_from_global;
    size_t first_stack;
    size_t userdata_with_a_value; /* the size of its header, which LUAI_MAXALIGN pads */
    const void *no_nodes;         /* the hash part of every table that has none */
    bool frees_stack_early;       /* frames still point into a stack that realloc has freed */
    bool collects_in_finalizers;  /* lua_gc does not refuse to */
} Measured;

enum { MOST_OPCODES = 256 };

#pragma GCC visibility push(hidden)
extern Measured vm_measured;
extern uint8_t vm_operations[MOST_OPCODES];

/* A spec makes variables of the facts, to show that the check at load notices each wrong one. */
#ifdef LPROF_VARIABLE_FACTS
#define FACT(name, stock, expression) extern int(name);
#else
#define FACT(name, stock, expression) enum { name = FACT_VALUE(HOST_##name, stock) };
#endif
#define BY_RELEASE(name, expression, ...)                                                          \
    extern unsigned name; /* NOLINT(bugprone-macro-parentheses) */
#define OPCODE(name, stock, operation)
#define TRAIT(name, value) enum { name = (value) }; /* NOLINT(bugprone-macro-parentheses) */
#include "version_facts.def"
#undef FACT
#undef BY_RELEASE
#undef OPCODE
#undef TRAIT
#pragma GCC visibility pop

/* Sets the variables and vm_operations to the nth layout that is worth a try: the host's own, and
 * then each column. Returns false if there are no more. */
bool facts_choose(size_t nth);
