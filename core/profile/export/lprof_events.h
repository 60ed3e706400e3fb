/* The parts of a .lprof file that say what happened when: the timeline, host frames, passes through
 * zones, the heap's sizes and the tracks of a sum. docs/formats.md has the grammar. */
#pragma once

#include "core/format/container.h"
#include "core/profile/profile.h"

/* The timeline and the host frames. They end the body, unless they refer to cells that labels
 * split. Then they are SECTION_ORDER. Here and below, the document and the result are a Profile. */
void profile_put_order(const void *document, Sink *sink);
void profile_get_order(Reader *reader, void *result);

/* SECTION_DETAILS: when host frames began, the heap's size at samples, and passes through zones. */
bool profile_has_details(const Profile *profile);
void profile_put_details(const void *document, Sink *sink);
void profile_get_details(Reader *reader, void *result);

/* SECTION_TRACKS. */
void profile_put_tracks(const void *document, Sink *sink);
void profile_get_tracks(Reader *reader, void *result);

/* No size that is read is later than `end`. */
void heap_sizes_put(const SizeSeries *sizes, Sink *sink);
void heap_sizes_get(Reader *reader, int64_t end, SizeSeries *sizes);
