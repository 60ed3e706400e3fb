/* Lua 5.5 is called as 5.4 is. */
#pragma once

#include "core/vm/lua54/version_calls.h"
