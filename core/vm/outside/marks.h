/* vm_mark, for objects that cannot be written to. A marked object is remembered by its address and
 * a digest of what it holds, so a new one at that address counts as unmarked. */
#pragma once

#include "core/base/map.h"

#pragma GCC visibility push(hidden)
extern Map *vm_marks; /* those of the state that is being read */
#pragma GCC visibility pop
