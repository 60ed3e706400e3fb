/* Return values for functions of the Lua API. Each returns how many it has pushed. */
#pragma once

#include "core/format/data.h"
#include "core/vm/layout/lua_api.h"

/* nil, "subject: cause" and an errno. `subject` may be NULL. */
int push_failure(lua_State *L, const char *subject, Status status);

/* true, or a failure. */
int push_outcome(lua_State *L, const char *subject, Status status);

/* A string, or a failure. */
int push_rendered(lua_State *L, Producer produce, const void *document);

/* A table, or a failure. */
int push_record(lua_State *L, RecordWriter write_record, const void *subject);
