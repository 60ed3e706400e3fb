#include "core/vm/lua54/generational_checks.h"

bool check_version(lua_State *L) {
    return check_generations(L);
}
