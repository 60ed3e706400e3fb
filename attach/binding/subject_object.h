/* The Subject object of lprof.outside. */
#pragma once

#include "core/binding/handle.h"

void subject_object_register(lua_State *L);

/* open(process id or core file's path) */
int subject_object_open(lua_State *L);

/* sample(subjects, seconds): samples those that record, for so long. Gives whether it was
 * interrupted. */
int subject_objects_sample(lua_State *L);
