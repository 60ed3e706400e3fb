/* The text that a graph needs for naming things, beyond its string values. */
#pragma once

#include "lheap/capture/walk.h"

/* Describes the prototypes, and keeps the strings that serve as names. The walk has scanned all. */
Status captions_add(Walk *walk);
