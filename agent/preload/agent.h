/* What the preloaded library asks of lprof.so. It is private to the two, which are built together.
 */
#pragma once

#include <stdbool.h>

struct lua_State;

typedef struct {
    /* Returns false if this Lua cannot be recorded. Then none of the others may be called. */
    bool (*open)(void);

    void (*state_made)(struct lua_State *main);
    void (*state_missed)(void); /* one of a library that has no agent */
    void (*state_entered)(struct lua_State *thread);
    void (*state_closing)(struct lua_State *thread);

    /* Around an _exit or an exec. The second follows only if that fails. */
    void (*before_leaving)(void);
    void (*after_failing_to_leave)(void);
} Agent;

#define AGENT_SYMBOL "lprof_private_agent"
