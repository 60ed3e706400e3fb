/* Finds trees whose keys look like the names of fields but are data, such as a trie of words. Their
 * growth is scattered over many paths, none of which matters alone. */
#pragma once

#include "lheap/leaks/books.h"

/* Joins each such tree into one row. Comes before any other gathering. */
bool data_trees_join(Books *books);
