/* Gives code entries their final names, from the modules, classes and variables that hold their
 * functions, and from their source text.
 *
 * A name must be true of the whole entry, and must come from the program's code rather than from
 * its data. An entry with no such name stays anonymous. */
#pragma once

#include "core/runtime/names/name_search.h"

/* Settles every entry. `running` is at a safe point, or NULL if the state is gone. */
void names_settle(Code *code, const lua_State *running);

/* Gives entries the best names that a search has found, and leaves them open to better ones. */
void names_improve(NameSearch *search);
