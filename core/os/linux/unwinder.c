#include "core/os/linux/unwinder.h"

#include "core/base/memory.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

static Libunwind functions;
static atomic_bool loaded;

static void *find(void *library, const char *name, bool *complete) {
    void *symbol = dlsym(library, name);
    *complete = *complete && symbol;
    return symbol;
}

/* libunwind opens a pipe as it sets itself up. Descriptors 0 to 2 are kept occupied meanwhile, so
 * that the pipe does not take the number of a standard stream that the program has closed. */
static void set_up_library(void) {
    int plugs[STDERR_FILENO + 2];
    size_t count = 0;
    do {
        plugs[count] = open("/", O_PATH | O_CLOEXEC);
    } while ((unsigned)plugs[count++] < STDERR_FILENO && count < COUNT_OF(plugs));
    functions.get_accessors(*functions.own_process);
    while (count)
        close(plugs[--count]);
}

/* RTLD_NOW, since resolving a symbol inside the signal handler would take the loader's lock. */
static void load(void) {
    void *library = dlopen("libunwind-x86_64.so.8", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    bool complete = true;
    functions.create_addr_space = find(library, "_Ux86_64_create_addr_space", &complete);
    functions.set_caching_policy = find(library, "_Ux86_64_set_caching_policy", &complete);
    functions.init_remote = find(library, "_Ux86_64_init_remote", &complete);
    functions.step = find(library, "_Ux86_64_step", &complete);
    functions.get_reg = find(library, "_Ux86_64_get_reg", &complete);
    functions.get_accessors = find(library, "_Ux86_64_get_accessors", &complete);
    functions.search_unwind_table = find(library, "_Ux86_64_dwarf_search_unwind_table", &complete);
    functions.own_process = find(library, "_Ux86_64_local_addr_space", &complete);
    if (complete)
        set_up_library();
    loaded = complete;
}

const Libunwind *libunwind_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return libunwind_if_loaded();
}

const Libunwind *libunwind_if_loaded(void) {
    return loaded ? &functions : NULL;
}
