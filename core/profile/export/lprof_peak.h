/* SECTION_PEAK of a .lprof file: each cell's bytes at the peak, and the heap's sizes. It comes
 * after the sections that split cells. docs/formats.md has the grammar. */
#pragma once

#include "core/format/container.h"

/* The document and the result are a Profile. */
void profile_put_peak(const void *document, Sink *sink);
void profile_get_peak(Reader *reader, void *result);
