/* Scans a thread's stack, slot by slot up to its top, as the collector sees it. */
#pragma once

#include "core/vm/scanner.h"

void scan_thread(Scanner *scanner, const lua_State *thread, Measure *measure);
