/* What pprof gets as a sample's labels, which it calls tags: the program's labels, and our `type`,
 * `owner` and `zone`. A sample has no key twice, and no empty text, which pprof would drop. */
#pragma once

#include "core/profile/labels.h"

enum { MOST_TAGS = MOST_LABELS_IN_A_SET + 2 };

typedef struct {
    size_t count;
    LabelText items[MOST_TAGS];
} Tags;

typedef struct {
    const Profile *profile;
    Span type_key;
    Span owner_key;
    Span zone_key;
    Bytes zone_path;
} Tagger;

Tagger tagger_new(const Profile *profile);
void tagger_free(Tagger *tagger);

/* `owner` may be NO_ID. The tags are valid until the next call. */
Status tagger_tag(Tagger *tagger, const Cell *cell, StringId owner, Tags *tags);
