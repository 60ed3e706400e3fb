/* Chooses the class and the count that describe most of each row's bytes, and notes where as much
 * of that class has vanished. */
#pragma once

#include "lheap/leaks/leaks.h"

bool labels_choose(Verdict *verdict);
