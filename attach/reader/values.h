/* Writes a Lua value as a short line of text. No metamethod runs. */
#pragma once

#include "core/vm/proto.h"

void value_describe(Value value, ShortString *text);
