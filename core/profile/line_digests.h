/* A profile remembers the text that it was made from, as two bytes for each line of each source
 * file. That tells a diff which lines an edit has moved, and a page whether a file has changed.
 * Two bytes are too few to give the text away. */
#pragma once

#include "core/profile/profile.h"
#include "core/profile/source_text.h"

enum { DIGEST_SIZE = 2, BLANK_LINE = 0 };

/* No `bytes` if the profile does not know the file's text. Empty if the profile mixes several
 * versions of the file. */
Span profile_digests(const Profile *profile, StringId source);

static inline uint32_t digests_line_count(Span digests) {
    return (uint32_t)(digests.size / DIGEST_SIZE);
}

/* Lines count from 1. A comment is a BLANK_LINE too, and indentation makes no difference. */
static inline uint16_t digest_of_line(Span digests, uint32_t line) {
    const uint8_t *bytes = (const uint8_t *)digests.bytes + (size_t)DIGEST_SIZE * (line - 1);
    return (uint16_t)(bytes[0] | bytes[1] << 8);
}

/* Whether the digests are of that text. */
bool digests_fit(Span digests, const SourceText *script);

/* The rest is for building. If a source is given two different texts, its digests become empty for
 * good. */
void profile_add_digests(Profile *profile, StringId source, Span digests);

/* Reads the files of a profile that has just been recorded, and is not yet shared. It leaves out
 * those that have evidently changed since they were loaded, and any for which memory is lacking. */
void profile_read_digests(Profile *profile);
