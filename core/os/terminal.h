/* What the reader of a standard stream can show. */
#pragma once

#include "core/base/sink.h"

enum { STANDARD_OUTPUT = 1, STANDARD_ERROR = 2 };

/* Zeros unless it is a terminal. */
TextStyle terminal_style(int descriptor);

/* The system's part of that: what the terminal can do, with a width of 0 if it does not say. */
bool terminal_describe(int descriptor, TextStyle *style);
