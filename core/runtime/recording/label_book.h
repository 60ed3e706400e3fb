/* The sets of labels that one recording's samples have had. The limits hold for each recording, so
 * a server that rotates starts afresh.
 *
 * Finding a set is safe in a signal handler, which must hold the guard, and inside the
 * allocator. */
#pragma once

#include "core/profile/doubts.h"
#include "core/runtime/context/contexts.h"
#include "core/vm/threads.h"

enum {
    MOST_VALUES_OF_A_KEY = 1024,
    MOST_ZONE_PATHS = 4096,
    MOST_RECORDED_KEYS = 64,
    MOST_LABEL_SETS = 1 << 18,
};

typedef struct {
    uint64_t digest; /* of the contexts' stamps */
    LabelsId labels;
} RecentLabels;

/* A zeroed one is empty. */
typedef struct {
    Pool texts;
    Pool sets;        /* the bytes of some Labels each, made of `texts` */
    Map value_counts; /* by key */
    Map pairs;        /* the keys and values that have been let in */
    Bytes zone_path;
    Doubts doubts;
    RecentLabels recent[16];
} LabelBook;

/* The labels of code that runs in the chain, which is empty outside Lua. A coroutine shows its
 * resumers' values for the keys that it has not set. The host counts as the main thread. */
LabelsId label_book_of_chain(LabelBook *book, const Contexts *contexts, const Chain *chain);

/* Those of a coroutine that has no resumer. */
LabelsId label_book_of_suspended(LabelBook *book, const Contexts *contexts,
                                 const lua_State *thread);

/* Adds the sets that the tree uses. Gives the profile's ids by the book's, for the caller to free;
 * NULL for lack of memory. */
LabelsId *label_book_copy(const LabelBook *book, const CallTree *tree, Profile *profile);

void label_book_free(LabelBook *book);
