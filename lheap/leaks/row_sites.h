/* The lines that allocated each row's growth, and the lines that called them. A line counts for
 * what it added between the first snapshot and the last, not for what it had made before. */
#pragma once

#include "lheap/leaks/verdict.h"

/* It needs row_classes_choose to have run. */
bool row_sites_find(Verdict *verdict);
