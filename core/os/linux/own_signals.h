/* Signals that a process sends to itself on its way to dying. All is safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* With a `period`, of less than a second, it goes on being sent. */
void signal_send_later(int number, int64_t delay, int64_t period);

/* For the calling thread. */
void signal_unblock(int number);

/* Dies of the signal, as if it had no handler. */
void signal_die(int number);

/* Whether the signal has interrupted a blocking system call. */
bool signal_found_a_wait(const void *signal_context);
