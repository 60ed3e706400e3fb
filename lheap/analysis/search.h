/* Finds the objects that have some text in or about them. Needs every analysis. */
#pragma once

#include "lheap/analysis/objects.h"

/* Where the text is. An object has the first that applies. */
typedef enum {
    MATCH_NONE,
    MATCH_STRING, /* in what the snapshot kept of it */
    MATCH_CLASS,
    MATCH_FUNCTION, /* in its name or its file's */
    MATCH_KEY,      /* in the key or the variable that holds it */
} Match;

extern const char *const MATCH_NAMES[];

typedef struct {
    Ranking found;        /* those that retain most */
    size_t count;         /* of all that match */
    size_t cut_strings;   /* those that do not match, and of which only a part was kept */
    VEC(uint8_t) matches; /* by object: a Match */
} Search;

/* `search` must be zeroed, and the caller frees it whether or not this succeeds. */
Status search_run(const Snapshot *snapshot, Span text, size_t limit, Search *search);
void search_free(Search *search);
