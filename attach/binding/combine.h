/* Makes one result of those of a run's states. */
#pragma once

#include "core/vm/layout/lua_api.h"

/* combine(parts, title, warnings, is_heap): each part is { result, process, state }, with the last
 * two as its labels. A single part's result is itself changed, and keeps its timeline. */
int combine_results(lua_State *L);

/* check_outputs({ output = paths }, mode): fails now if they could not be written later. */
int check_outputs(lua_State *L);
