/* Gathers growth into rows, so that one leak is one row: the new objects, all that came along with
 * them, and the room that their container made. */
#pragma once

#include "lheap/leaks/books.h"

bool gather_rows(Books *books);
