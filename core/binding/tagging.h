/* Gives an object one of the tags of object_tags.h. */
#pragma once

#include "core/runtime/names/object_tags.h"

/* Takes two absolute stack indices; a nil tag removes the old one. May raise. */
void object_tags_set(lua_State *L, TagKind kind, int object, int tag);
