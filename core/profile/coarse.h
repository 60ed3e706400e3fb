/* A view of a profile in which cells that differ only in some detail are one. It serves the formats
 * that list cells and have no place for that detail. */
#pragma once

#include "core/profile/profile.h"

typedef enum {
    WITHOUT_CALLERS = 1,
    WITHOUT_LABELS = 2,
    WITHOUT_CALLERS_OR_LABELS = WITHOUT_CALLERS | WITHOUT_LABELS,
} Coarseness;

typedef struct {
    Profile profile; /* borrows from the original, so it must not be retained or released */
    Ids places;      /* by the original's cell; empty if there was nothing to leave out */
} Coarse;

/* The caller frees the view whether or not this succeeds. Cells keep their order. It has no tracks.
 */
Status coarse_make(const Profile *profile, Coarseness coarseness, Coarse *view);
void coarse_free(Coarse *view);

/* The view's cell for one of the original's, or NO_ID for NO_ID. */
static inline CellId coarse_place(const Coarse *view, CellId cell) {
    return cell == NO_ID || !view->places.count ? cell : view->places.items[cell];
}

bool profile_has_callers(const Profile *profile);
