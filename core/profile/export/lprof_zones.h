/* SECTION_ZONES of a .lprof file: the tallies of zones. docs/formats.md has the grammar. */
#pragma once

#include "core/format/container.h"

/* The document and the result are a Profile. */
void profile_put_zones(const void *document, Sink *sink);
void profile_get_zones(Reader *reader, void *result);
