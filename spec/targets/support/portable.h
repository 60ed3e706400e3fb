/* Clocks and a sleep for every target, written without lprof's own. */
#pragma once

#include <lua.h>

double thread_seconds(void);
double wall_seconds(void);

/* Sleeps through signals. */
void sleep_for(double seconds);

int luaopen_portable(lua_State *L);
