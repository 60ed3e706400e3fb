/* Finds what would keep each row's objects alive if its own path let go of them. */
#pragma once

#include "lheap/leaks/verdict.h"

/* The rows need their labels. */
bool holders_find(Verdict *verdict);
