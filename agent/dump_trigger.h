/* Brings one state of the process to a safe point: every so often, on a signal, while a file is
 * there, and after a fork. */
#pragma once

#include "agent/trigger_file.h"
#include "core/os/user_signal.h"
#include "core/runtime/state/runtime.h"

typedef enum {
    TRIGGER_DUE = 1,
    TRIGGER_FORKED = 2,
    TRIGGER_AGAIN = 4,
    TRIGGER_FILE = 8,
    TRIGGER_SIGNAL = 16,
    TRIGGER_EXPIRED = 32,
} TriggerReason;

/* Gets the TriggerReason bits that are new, and how many times the signal has come. */
typedef void (*TriggerListener)(lua_State *running, unsigned reasons, unsigned signals);

/* Each may be zero. */
typedef struct {
    int64_t period;   /* of TRIGGER_DUE */
    int64_t duration; /* until TRIGGER_EXPIRED */
    UserSignal signal;
    const TriggerFile *file;
} Triggers;

Status dump_trigger_open(Runtime *runtime, Triggers triggers, TriggerListener listener);

/* These start and stop the timers of the period and the duration. */
Status dump_trigger_start_clocks(void);
void dump_trigger_stop_clocks(void);

/* For a forked child, whose timers are gone. Its clocks are stopped. */
Status dump_trigger_reopen(void);

/* Asks for another call, once the program has run a little. */
void dump_trigger_again(void);

void dump_trigger_close(void);
