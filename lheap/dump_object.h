/* The handle of an lheap.dump that runs in a child process. */
#pragma once

#include "lheap/dump.h"

void dump_object_register(lua_State *L);

/* Pushes the handle, or a failure. Returns how many values that is. */
int dump_object_start(const DumpRequest *request);
