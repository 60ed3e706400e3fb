/* Pairs the items of an older and a newer list where nothing better is known: within each group, in
 * the order of their lines, and by likeness of cost. */
#pragma once

#include "core/profile/profile.h"

typedef struct {
    uint64_t group;
    FunctionId function;
    int64_t line;
    int64_t weight;
    uint32_t partner; /* an index among the newer items, or NO_ID */
} Item;

typedef VEC(Item) Items;

/* Sorts both lists, and gives the older items their partners. */
Status align_groups(Items *older, Items *newer);
