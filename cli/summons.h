/* Brings one state of the process to a safe point: every so often, on a signal, and after a fork.
 */
#pragma once

#include "core/runtime/runtime.h"

typedef enum { SUMMONS_DUE = 1, SUMMONS_FORKED = 2, SUMMONS_AGAIN = 4 } Summons;

/* Gets the Summons bits that are new. */
typedef void (*SummonsListener)(lua_State *running, unsigned reasons);

/* `period` and `signal` may be 0. A handler that the program has for it still runs. */
Status summons_open(Runtime *runtime, int64_t period, int signal, SummonsListener listener);

/* Whether the program has since put its own handler in place of ours. */
bool summons_lost_signal(void);

/* For a forked child, whose timers are gone. */
Status summons_reopen(void);

/* Asks for another call, once the program has run a little. */
void summons_again(void);

void summons_close(void);
