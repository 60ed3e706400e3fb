/* The allocator's `ud` in the Lua state that lprof makes to check a layout. It tells that state
 * from the program's own, for every copy of lprof, and so must not change. */
#pragma once

#define SCRATCH_MARK ((void *)0x6C70726F66)
