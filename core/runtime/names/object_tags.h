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

extern const char *const OBJECT_TAG_KEYS[TAGGED_KIND_COUNT];

/* Calls `visit` for each tag until it fails. Calls no Lua. */
Status object_tags_each(const lua_State *L, TagKind kind,
                        Status (*visit)(void *context, const void *object, Value tag),
                        void *context);
