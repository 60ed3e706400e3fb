#include "core/os/linux/loader.h"
#include "core/os/process.h"

#include <link.h>
#include <stddef.h>

#ifdef __GLIBC__

#if __GLIBC_PREREQ(2, 35)
#pragma weak _dl_find_object
#define CAN_FIND_MODULES (_dl_find_object != NULL)

bool native_module_at(uintptr_t address, NativeModule *module) {
    struct dl_find_object found;
    if (!CAN_FIND_MODULES || _dl_find_object((void *)address, &found) != 0)
        return false;
    *module = (NativeModule){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end,
                             found.dlfo_eh_frame, found.dlfo_link_map->l_name};
    return true;
}
#else
#define CAN_FIND_MODULES false

bool native_module_at(uintptr_t address, NativeModule *module) {
    return (void)address, (void)module, false;
}
#endif

bool loader_finds_modules(void) {
    return CAN_FIND_MODULES;
}

const char *loader_locate(uintptr_t address, Dl_info *found) {
    struct link_map *module;
    return dladdr1((const void *)address, found, (void **)&module, RTLD_DL_LINKMAP) ? module->l_name
                                                                                    : NULL;
}

void process_pin_library(void) {
    static const char IN_THIS_MODULE;
    const char *path = loader_locate((uintptr_t)&IN_THIS_MODULE, &(Dl_info){0});
    if (path && *path)
        (void)dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

#endif
