/* Lets a thread do some last work when SIGTERM comes. The process then dies of that signal, without
 * flushing the program's own buffers, as it would have. A program that handles, ignores or blocks
 * the signal is left to do so. Without SYSTEM_DELAYS_SIGTERM, none of this does anything. */
#pragma once

#include <stdbool.h>

/* Each runs on the watched thread, and mostly in a signal handler. */
typedef struct {
    bool (*may_begin)(void);
    void (*ask_for_safe_point)(const void *stop_context); /* which is to call last_words_say */
    void (*work)(void *unused);
} LastWords;

/* For the calling thread. A forked child that has work of its own calls it again. */
void last_words_watch(const LastWords *words);

/* Dies if the signal has come meanwhile. */
void last_words_unwatch(void);

/* Does the work, and dies. */
void last_words_say(void);

/* For a program whose handler takes one Ctrl-C, and leaves the second to kill it: has the work done
 * at that second one. */
void last_words_at_second_interrupt(void);
