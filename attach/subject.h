/* A "subject" is a target together with the Lua states that have been found in it. */
#pragma once

#include "attach/reader.h"

/* Starts as its opened target, with the rest zeroed. It must not move. */
typedef struct {
    Target target;
    Mirror mirror;
    VEC(ForeignState *) states;
    Map by_global;
} Subject;

/* The state that an address is a thread of, which may be a new one; else NULL. */
ForeignState *subject_state_of(Subject *subject, uintptr_t thread);

/* Goes through the target's memory for states, until it has `enough` open ones. */
void subject_search(Subject *subject, size_t enough);

/* Looks afresh at each state, and returns how many are open. */
size_t subject_count_open(Subject *subject);

void subject_close(Subject *subject);
