/* What depends on the processor and its calling convention. The build picks the folder that says
 * so, in cpu_traits.h. All of it is safe in a signal handler.
 *
 *   GENERAL_REGISTERS, CALLEE_SAVED_REGISTERS
 *   SAVED_PAST_RETURN     how many words of saved registers may lie above a frame's return address
 *   SHORTEST_INSTRUCTION  in bytes; only where there are native frames
 *   count_bits(bits)
 *   count_cycles()        a counter that rises at a steady rate on nearly all machines; or 0
 *   code_address(word)    a return address on the stack, without its signature
 *   callers_anchor(slot)  given where a return address is on the stack: an address that has a fixed
 *                         place in the caller's frame
 *   SAVED_REGISTERS()     where the function that uses it has put its callee-saved registers, or a
 *                         little below. It has called __builtin_unwind_init */
#pragma once

#include "cpu_traits.h"
