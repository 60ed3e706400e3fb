/* Begins, reads and ends recordings. A recording belongs to the runtime while it runs and to its
 * handle while it has one, and is freed when neither is left. */
#pragma once

#include "core/runtime/recording/recording.h"

/* Has a handle, and is not yet running. NULL for lack of memory. */
Recording *recording_new(Span title, RecordingOptions options, ProfileFacts facts);

/* Hands an attached recording to a runtime that is not closed, and starts its clock. */
void recording_begin(Recording *recording, Runtime *runtime);

/* The profile so far of a running recording. `running` is the thread that asks, or NULL if the
 * state is gone. */
Status recording_peek(Recording *recording, const lua_State *running, bool restart,
                      Profile **profile);

/* Charges the time up to now, as for a last profile. Any thread may call it. */
void recording_settle(Recording *recording);

/* The profile as of the last sample or recording_settle. Fills an empty vector with the profile's
 * id for each of the recording's cells. */
Status recording_peek_cells(Recording *recording, const lua_State *running, Ids *cells,
                            Profile **profile);

/* Sets `result` and writes the outputs. Does nothing unless running. With `complain`, failures are
 * also printed to standard error. */
Status recording_stop(Recording *recording, const lua_State *running, bool complain);

/* Ends it without a result. Does nothing unless running. */
void recording_discard(Recording *recording);

void recording_drop_handle(Recording *recording);
