/* Makes each fact about Lua's layout wrong in turn, and runs the check at load in a child process.
 * Prints a line for each try: the fact, its right and its tried value, and "refused", "accepted" or
 * "crashed". It is linked with a core/vm in which the facts are variables. */
#include "core/base/memory.h"
#include "core/vm/layout/facts.h"
#include "core/vm/probe/identify.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRAIT(name, value)
#define OPCODE(name, stock, operation)
#define BY_RELEASE(name, expression, ...)
#define FACT(name, stock, expression) int name = stock;
#include "version_facts.def"
#undef FACT
#undef BY_RELEASE
#undef OPCODE

static const struct {
    const char *name;
    int *value; /* NULL for an opcode */
    int opcode;
} FACTS[] = {
#define FACT(name, stock, expression) {#name, &(name)},
#define BY_RELEASE(name, expression, ...) {#name, (int *)&(name)},
#define OPCODE(name, stock, operation) {#name, NULL, stock},
#include "version_facts.def"
};

static size_t wrong;
static int change;
static int right_value;

/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*): the linker's --wrap gives these names. */
bool __real_facts_choose(size_t nth);
bool __wrap_facts_choose(size_t nth);

bool __wrap_facts_choose(size_t nth) {
    bool chosen = __real_facts_choose(nth);
    if (change && FACTS[wrong].value)
        *FACTS[wrong].value = right_value + change;
    else if (change)
        vm_operations[FACTS[wrong].opcode] = OP_COMPUTE;
    return chosen;
}
/* NOLINTEND(*-reserved-identifier, cert-dcl*) */

/* The check runs once in a process, so each try takes a child. */
static const char *try_in_child(int *accepted_value) {
    enum { SECONDS = 20, REFUSED = 77 };
    int ends[2];
    int status = -1;
    if (pipe(ends) != 0)
        return "crashed";
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS);
        if (vm_refusal())
            _exit(REFUSED);
        _exit(FACTS[wrong].value && write(ends[1], FACTS[wrong].value, sizeof(int)) < 0);
    }
    close(ends[1]);
    bool failed = read(ends[0], accepted_value, sizeof(int)) < 0 || waitpid(child, &status, 0) < 0;
    close(ends[0]);
    if (!failed && WIFEXITED(status) && WEXITSTATUS(status) == REFUSED)
        return "refused";
    return failed || status ? "crashed" : "accepted";
}

int main(void) {
    for (wrong = 0; wrong < COUNT_OF(FACTS); wrong++) {
        const char *name = FACTS[wrong].name;
        change = right_value = 0;
        const char *outcome = try_in_child(&right_value);
        printf("%s %d %d %s\n", name, right_value, right_value, outcome);
        const int changes[] = {1, -1, 4, -4, 8, -8, right_value, right_value / 2 - right_value};
        for (size_t i = 0; i < (FACTS[wrong].value ? COUNT_OF(changes) : 1); i++) {
            change = changes[i];
            if (change && right_value + change >= 0)
                printf("%s %d %d %s\n", name, right_value, right_value + change,
                       try_in_child(&(int){0}));
        }
    }
    return 0;
}
