/* Compiled with a host's Lua sources, this leaves "@fact NAME number" in the assembly and the object
 * for each row of version_facts.def. The build turns those into host_facts.h. */
#define LUA_CORE
#include <stddef.h>
#include "lua.h"
#include "lstate.h"
#include "lfunc.h"
#include "lgc.h"
#include "lopcodes.h"
#include "lstring.h"
#include "ltable.h"

#define READING_HOST_HEADERS
#define PRINT(name, value) \
    __asm__ volatile(".asciz \"@fact " name " %c0\"\n.balign 4" : : "i"((int)(value)));
#define FACT(name, stock, expression) PRINT(#name, expression)
#define BY_RELEASE(name, expression, ...) PRINT(#name, expression)
#define OPCODE(name, stock, operation) PRINT(#name, name)
#define TRAIT(name, value)
void print_facts(void) {
#include "version_facts.def"
}
