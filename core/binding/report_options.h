/* Reads the options that shape a profile's report. */
#pragma once

#include "core/binding/options.h"
#include "core/profile/export/writers.h"

/* Raises unless the profile has it. */
size_t option_metric(Options options, const Profile *profile);

/* From the options of `render` and `save`, at `index`. Its text is left on the stack. */
Report option_report(lua_State *L, int index, const Profile *profile, Format format);

/* The same for a summary of a profile that is yet to be made. It takes filters too, and its text
 * lasts as long as the state. */
Report option_summary(lua_State *L, int index, ProfileKind kind);
