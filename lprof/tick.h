/* What a sampler does at each tick. */
#pragma once

#include "core/os/machine.h"
#include "core/os/ticker.h"
#include "core/runtime/recording.h"
#include "core/runtime/stack.h"
#include "core/vm/hook.h"

/* The runtime's guard covers all of this. */
typedef struct Sampler Sampler;
struct Sampler {
    Sampler *next;
    Runtime *runtime;
    ProfileKind kind;
    int64_t interval;
    pthread_t thread;
    StackBounds bounds;
    Ticker *ticker;
    Recording *recordings;
    size_t depth; /* the greatest that a recording has asked for */

    Chain chain;
    Stack stack; /* the latest */
    bool stack_is_whole;
    int64_t owed; /* time of ticks that took no sample */
    bool owed_to_hook;
};

/* The samplers of one state. */
typedef struct {
    Sampler *first;
    OneShot hook;
    int64_t quiet_until; /* monotonic */
} Samplers;

/* A TickHandler whose context is a Sampler. */
void tick_handle(void *sampler, const Tick *tick);

/* The hook that ticks arm. */
void tick_hook(lua_State *L, lua_Debug *event);
