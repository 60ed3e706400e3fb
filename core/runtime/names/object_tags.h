/* What the program has said about its own objects. Tags live in weak tables in the registry, so
 * they keep nothing alive. */
#pragma once

#include "core/base/status.h"
#include "core/vm/objects.h"

typedef enum {
    TAGGED_CLASS_NAME, /* of a metatable: a string */
    TAGGED_OWNER,      /* of an environment: a string */
    TAGGED_EXTERNAL,   /* an integer */
    TAGGED_KIND_COUNT,
} TagKind;

/* Takes two absolute stack indices; a nil tag removes the old one. May raise. */
void object_tags_set(lua_State *L, TagKind kind, int object, int tag);

/* Calls `visit` for each tag until it fails. Calls no Lua. */
Status object_tags_each(const lua_State *L, TagKind kind,
                        Status (*visit)(void *context, const void *object, Value tag),
                        void *context);
