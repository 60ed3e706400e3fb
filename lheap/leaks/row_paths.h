/* The paths of a verdict's rows, as text. Each is the true path of one object, with its loops
 * counted instead of spelled out. */
#pragma once

#include "lheap/leaks/verdict.h"

/* Zeroed, it is empty. It may be filled many times. */
typedef struct {
    Bytes full;
    Bytes brief; /* the same, without the steps through other files that lead to the holder */
    ObjectIndex holder; /* the prototype of the last closure or call on the way, or NO_ID */
    bool names_holder;  /* `brief` says where that is */
} RowPath;

Status row_path_of_leak(Verdict *verdict, const Leak *leak, RowPath *path);

/* `index` counts the leak's other holders. */
Status row_path_of_holder(Verdict *verdict, const Leak *leak, size_t index, RowPath *path);

/* The leak must have `vanished_at`. The holder is one of the first snapshot's prototypes. */
Status row_path_of_vanished(Verdict *verdict, const Leak *leak, RowPath *path);

void row_path_free(RowPath *path);
