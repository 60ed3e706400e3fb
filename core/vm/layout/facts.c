#include "core/vm/layout/facts.h"

Measured vm_measured;
uint8_t vm_operations[MOST_OPCODES];

#define FACT(name, stock, expression)
#define TRAIT(name, value)
#define OPCODE(name, stock, operation)
#define BY_RELEASE(name, expression, ...) unsigned name; /* NOLINT(bugprone-macro-parentheses) */
#include "version_facts.def"
#undef OPCODE
#undef BY_RELEASE

bool facts_choose(size_t nth) {
    nth += FACT_VALUE(0, 1);
    if (nth > RELEASE_COLUMNS)
        return false;
#define OPCODE(name, stock, operation) vm_operations[FACT_VALUE(HOST_##name, stock)] = operation;
#define BY_RELEASE(name, expression, ...)                                                          \
    (name) = (const unsigned[]){(unsigned)FACT_VALUE(HOST_##name, 0), __VA_ARGS__}[nth];
#include "version_facts.def"
    return true;
}
