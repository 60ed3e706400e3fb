/* Does some last work when SIGINT, SIGTERM, SIGHUP or SIGPIPE is about to end the process. A
 * program that handles, ignores or blocks one of them is left to do so. */
#pragma once

#include <signal.h>
#include <stdint.h>

/* `last_work` runs in the handler, on any thread, and may fork. NULL puts the defaults back,
 * and dies of a signal that was waiting for a good moment. `code_of_lua` is any address in Lua's
 * module. */
void fatal_signals_catch(void (*last_work)(void), uintptr_t code_of_lua);

/* Blocks them in this thread, and gives the mask to put back. */
sigset_t fatal_signals_block(void);
