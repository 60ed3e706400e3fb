#include "core/vm/lua54/shared_checks.h"

bool check_version(lua_State *L) {
    return check_generations(L) && check_vararg_flag(L);
}
