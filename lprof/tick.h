/* What a sampler does at each tick. */
#pragma once

#include "core/os/backtrace.h"
#include "core/os/machine.h"
#include "core/os/ticker.h"
#include "core/runtime/recording.h"
#include "core/runtime/stack.h"

#include <unistd.h>

/* The runtime's guard covers all of this. */
typedef struct Sampler Sampler;
struct Sampler {
    Sampler *next;
    Runtime *runtime;
    ProfileKind kind;
    int64_t interval;
    bool native;
    pid_t process;
    pid_t thread;
    StackBounds bounds;
    Ticker *ticker;
    size_t depth; /* the greatest that a recording has asked for */

    Chain chain;
    Stack stack;     /* the latest */
    Stack lua_stack; /* the same before native frames are woven in */
    Backtrace backtrace;
    enum { STACK_LOST, STACK_WHOLE, STACK_FOREIGN } stack_state;
    int64_t owed; /* time of ticks that took no sample */
    bool owed_to_hook;
};

/* The samplers of one state. */
typedef struct {
    Sampler *first;
    pid_t thread;        /* where the state runs */
    int64_t quiet_until; /* monotonic */
} Samplers;

static inline bool sampler_feeds(const Sampler *sampler, const Recording *recording) {
    return sampler->kind == recording->facts.kind &&
           sampler->interval == recording->facts.interval && sampler->native == recording->native &&
           sampler->process == recording->process;
}

/* A TickHandler whose context is a Sampler. */
void tick_handle(void *sampler, const Tick *tick);

/* Finishes at a safe point what a tick could not. */
void tick_settle(Runtime *runtime, lua_State *running, const lua_Debug *event);
