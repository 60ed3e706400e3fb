/* The sections of a .lprof file that serve diffs. docs/formats.md has the grammar. */
#pragma once

#include "core/format/container.h"

/* SECTION_DIGESTS. */
void profile_put_digests(const void *profile, Sink *sink);
void profile_get_digests(Reader *reader, void *profile);

/* SECTION_COMPARISON. */
void profile_put_comparison(const void *profile, Sink *sink);
void profile_get_comparison(Reader *reader, void *profile);
