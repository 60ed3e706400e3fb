/* A sum of profiles has no timeline of its own, since its parts may have run side by side. It keeps
 * what each part knew of the order of events as a track. */
#pragma once

#include "core/profile/labels.h"

/* A sum keeps the tracks with the most events, within both limits. */
enum { MOST_TRACKS = 100, MOST_EVENTS_IN_TRACKS = 1 << 21 };

/* The profile's own events. The result borrows from it. */
Track profile_own_track(const Profile *profile);

size_t track_event_count(const Track *track);

/* The rest is for building. This adds the other's tracks, or else its own events as one with these
 * labels. `cells` gives the profile's cell for each of the other's, or NO_ID. */
void profile_add_tracks(Profile *profile, const Profile *other, const CellId *cells,
                        const LabelText *labels, size_t label_count);

/* Makes the other's events and tracks the profile's own. `cells` is as above. */
void profile_copy_events(Profile *profile, const Profile *other, const CellId *cells);
