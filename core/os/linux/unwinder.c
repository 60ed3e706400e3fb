#include "core/os/linux/unwinder.h"

#include "core/base/memory.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#if HAS_LIBUNWIND

#define QUOTED(name) #name
#define EXPANDED(name) QUOTED(name)
#define NAME_OF(function) EXPANDED(UNW_OBJ(function))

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
    void *library = dlopen(UNWIND_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    bool complete = true;
    functions.create_addr_space = find(library, NAME_OF(create_addr_space), &complete);
    functions.set_caching_policy = find(library, NAME_OF(set_caching_policy), &complete);
    functions.init_remote = find(library, NAME_OF(init_remote), &complete);
    functions.step = find(library, NAME_OF(step), &complete);
    functions.get_reg = find(library, NAME_OF(get_reg), &complete);
    functions.get_accessors = find(library, NAME_OF(get_accessors), &complete);
    functions.search_unwind_table = find(library, NAME_OF(dwarf_search_unwind_table), &complete);
    functions.own_process = find(library, NAME_OF(local_addr_space), &complete);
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

#endif
