/* Bit tricks, from the folder of the processor that the build has picked. */
#pragma once

#include "cpu_bits.h"
