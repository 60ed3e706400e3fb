#include "core/vm/vm.h"

#include "core/base/memory.h"
#include "core/vm/layout.h"
#include "core/vm/probe/calibrate.h"
#include "core/vm/probe/verify.h"

#include <pthread.h>
#include <stdio.h>

enum { NEWEST_RELEASE = 8 };

Layout vm_layout;
int vm_release;

/* 5.4.0, 5.4.1, 5.4.2, and the rest. Columns follow the fields of Layout. */
static const Layout LAYOUTS[] = {
    {200, 48, 56, 88, 96, 160, 192, 1416, 256, 9, 4, 16, 64},
    {192, 40, 48, 80, 88, 152, 188, 1424, 264, 10, 4, 16, 64},
    {192, 40, 48, 80, 88, 152, 184, 1416, 264, 10, 8, 32, 128},
    {200, 40, 48, 88, 96, 160, 192, 1416, 264, 10, 8, 32, 128},
};

static char release_name[16];
static const char *mismatch;

/* The running release may differ from the headers', so ask the interpreter. */
static void identify(void) {
    const char *volatile identity = lua_ident; /* weak, so possibly NULL */
    const char *name = identity ? strstr(identity, "Lua 5.") : NULL;
    vm_release = -1;
    if (!name)
        return;
    int size = (int)(strlen("Lua ") + strspn(name + strlen("Lua "), "0123456789."));
    (void)snprintf(release_name, sizeof release_name, "%.*s", size, name);
    char supported[] = "Lua 5.4.?";
    for (int release = 0; release <= NEWEST_RELEASE; release++) {
        supported[sizeof supported - 2] = (char)('0' + release);
        if (strcmp(release_name, supported) == 0)
            vm_release = release;
    }
}

static void examine(void) {
    int last = (int)COUNT_OF(LAYOUTS) - 1;
    vm_layout = LAYOUTS[vm_release < last ? vm_release : last];
    mismatch = verify_layout();
    if (!mismatch && !calibrate())
        mismatch = "not enough memory to check";
}

bool vm_is_supported(void) {
    static pthread_once_t identified = PTHREAD_ONCE_INIT;
    pthread_once(&identified, identify);
    return vm_release >= 0;
}

const char *vm_release_name(void) {
    return *release_name ? release_name : "an interpreter that does not export lua_ident";
}

void vm_open(lua_State *L) {
    static pthread_once_t examined = PTHREAD_ONCE_INIT;
    if (!vm_is_supported()) {
        luaL_error(L, "lprof needs Lua 5.4.0 to 5.4.%d, but this is %s", NEWEST_RELEASE,
                   vm_release_name());
    }
    luaL_checkversion(L);
    pthread_once(&examined, examine);
    if (mismatch) {
        luaL_error(L, "lprof cannot read this build of %s, which differs from the stock one (%s)",
                   release_name, mismatch);
    }
}
