/* Reads the options that select a part of a profile. */
#pragma once

#include "core/binding/options.h"
#include "core/profile/selection.h"

#define SELECTION_OPTIONS "focus", "ignore", "name", "owner", "label", "zone", "suspended"

/* The selection's text is left on the stack, which keeps it valid. */
Selection option_selection(Options options);
