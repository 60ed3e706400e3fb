/* A signal that a user sends to ask for something. The process catches one at a time. */
#pragma once

#include "core/base/status.h"

#include <stdbool.h>

typedef enum { USER_SIGNAL_NONE, USER_SIGNAL_USR1, USER_SIGNAL_USR2, USER_SIGNAL_HUP } UserSignal;

/* `handler` runs in a signal handler, on any thread. One that the host has still runs after it. */
Status user_signal_catch(UserSignal which, void (*handler)(const void *stop_context));

/* Whether the host has since put its own handler in place of ours. */
bool user_signal_is_lost(void);
