/* Keeps enough text of the strings that name things, however little is kept of string values. */
#pragma once

#include "lheap/capture/walk.h"

Status key_names_keep(Walk *walk);
