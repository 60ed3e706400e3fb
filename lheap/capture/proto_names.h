/* Gives a graph's prototypes their names, sources and lines. */
#pragma once

#include "lheap/capture/walk.h"

Status proto_names_add(Walk *walk);
