/* The terminal and the signals of a command that watches a target. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* From now on Ctrl-C, SIGTERM or SIGHUP only makes console_is_interrupted true. */
void console_catch_interrupts(void);
bool console_is_interrupted(void);

/* Makes keys arrive one at a time and unseen, until the process exits. */
void console_take_keys(void);

/* The next key, or 0 if none has been pressed. */
char console_next_key(void);

/* 0 if standard output is no terminal. */
size_t console_rows(void);
