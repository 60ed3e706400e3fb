/* Reads the options of a profile's `filter`. */
#pragma once

#include "core/binding/options.h"
#include "core/profile/selection.h"

/* Reads `owner`, `label`, `zone` and `suspended`. The text is left on the stack, which keeps it
 * valid. */
Selection option_selection(Options options);
