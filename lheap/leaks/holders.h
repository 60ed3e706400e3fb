/* Finds what would keep each row's objects alive if its own path let go of them. */
#pragma once

#include "lheap/leaks/verdict.h"

/* It needs row_classes_choose to have run. */
bool holders_find(Verdict *verdict);
