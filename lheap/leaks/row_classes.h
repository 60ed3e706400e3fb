/* Chooses the class and the count that describe most of each row's bytes, and notes where as much
 * has vanished. */
#pragma once

#include "lheap/leaks/verdict.h"

bool row_classes_choose(Verdict *verdict);
