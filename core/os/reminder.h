/* The process's one reminder. It stops a thread once, after that has computed for a while. */
#pragma once

#include "core/base/status.h"
#include "core/base/units.h"

#define CPU_BEFORE_REMINDER (20 * NS_PER_MILLISECOND)

/* For the calling thread. `remind` runs as a TickHandler does, and may also run unasked. */
Status reminder_open(void (*remind)(const void *stop_context));

/* These two are safe in a signal handler and on any thread, and never wait. So each does nothing if
 * another call of either is under way. Setting a reminder that is already set does not delay it. */
void reminder_set(void);
void reminder_cancel(void);

void reminder_close(void);
