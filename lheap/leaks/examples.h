/* Gives each row one of its objects, for the reader to open. */
#pragma once

#include "lheap/leaks/verdict.h"

/* Comes after the rows' sites. */
void examples_find(Verdict *verdict);
