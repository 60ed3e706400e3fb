/* What the garbage collector is doing. Safe in a signal handler. */
#pragma once

#include "core/base/interrupt.h"
#include "core/vm/lua_api.h"

#include <stdbool.h>

/* Whether it is marking or sweeping right now. Running a finalizer is neither. */
bool vm_collecting(const lua_State *thread);

/* Whether some state's collector was stopped between two of its steps, which no flag shows. */
bool vm_between_collector_steps(const Interrupt *interrupt);

/* Whether the OS thread seems to be inside some state's collector, going by its C stack. */
bool vm_collector_on_stack(const Interrupt *interrupt);

/* Whether lua_close has begun. Always false before 5.4.4. */
bool vm_closing(const lua_State *thread);
