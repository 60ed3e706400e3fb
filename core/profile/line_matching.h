/* Finds the lines of one text of a file in another, from their digests. */
#pragma once

#include "core/profile/line_digests.h"

/* Fills an empty vector, by the older text's line, with its line in the newer one, or 0 if it was
 * removed. A line that was changed in place is still that line. Time is linear. */
Status lines_match(Span older, Span newer, Ids *partners);
