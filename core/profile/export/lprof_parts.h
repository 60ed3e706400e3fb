/* The sections of a .lprof file that split a profile's cells into parts, by labels and by calling
 * line. A reader that skips them still has the right totals. docs/formats.md has the grammar. */
#pragma once

#include "core/format/container.h"
#include "core/profile/profile.h"

/* Reads a time or another amount that must be below FACT_LIMIT. */
static inline int64_t profile_get_fact(Reader *reader) {
    return (int64_t)reader_uint(reader, FACT_LIMIT);
}

/* Reads a cell's values, and adds it to the profile, where it must get the given id. */
void profile_get_cell(Reader *reader, Profile *profile, Cell cell, CellId id);
void profile_put_cell_values(const Profile *profile, const Cell *cell, Sink *sink);

/* Items must get consecutive ids. A duplicate gets an earlier id, so the file is damaged. */
void profile_expect_id(Reader *reader, const Profile *profile, uint32_t id, uint32_t expected);

/* SECTION_ADDENDUM, for a profile without calling lines. */
void profile_put_labels(const void *profile, Sink *sink);
void profile_get_labels(Reader *reader, void *profile);

/* SECTION_CALLERS. */
void profile_put_callers(const void *profile, Sink *sink);

/* The same in a snapshot's file, which has no use for the profile's labels and leaves them out.
 * `references` are those that profile_put_body has written. */
void profile_put_callers_of(const Profile *profile, const Ids *references, Sink *sink);

/* Turns `references`, unless NULL, into ids of the new cells. The profile may be a finished one
 * that is not yet shared; NULL means that the file is damaged. */
void profile_get_callers(Reader *reader, Profile *profile, Ids *references);
