/* lheap.dump in a child process, and its handle. */
#pragma once

#include "core/format/format.h"
#include "lheap/capture/capture.h"

void dump_object_register(lua_State *L);

/* Captures and saves, in this process. */
Status dump_now(lua_State *L, const CaptureOptions *options, const char *path, Format format);

/* The return values of lheap.dump with `fork`. */
int dump_object_start(lua_State *L, const CaptureOptions *options, const char *path, Format format);
