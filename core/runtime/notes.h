/* What the program has said about its own objects. Notes live in weak tables in the registry, so
 * they keep nothing alive. */
#pragma once

#include "core/base/status.h"
#include "core/vm/objects.h"

typedef enum {
    NOTE_CLASS_NAME, /* of a metatable: a string */
    NOTE_OWNER,      /* of an environment: a string */
    NOTE_EXTERNAL,   /* an integer */
    NOTE_KIND_COUNT,
} NoteKind;

/* Takes two absolute stack indices; a nil note removes the old one. May raise. */
void notes_set(lua_State *L, NoteKind kind, int object, int note);

/* Calls `visit` for each note until it fails. Calls no Lua. */
Status notes_each(const lua_State *L, NoteKind kind,
                  Status (*visit)(void *context, const void *object, Value note), void *context);
