/* musl's dl_iterate_phdr takes a lock, but its list of modules only grows, and none is unloaded. So
 * a signal handler may follow that list. A dlopen that fails takes its own modules off again, which
 * is why each is probed. */
#include "core/os/linux/loader.h"
#include "core/os/machine.h"
#include "core/os/process.h"

#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>

#ifndef __GLIBC__

enum { MOST_MODULES = 1024 };

static const struct link_map *_Atomic first_link;

/* The modules that addresses have been found in. Each is filled in before its flag is set. */
static struct {
    NativeModule module;
    atomic_bool is_ready;
} known[MOST_MODULES];
static atomic_size_t known_count;

static bool is_readable(const void *address, size_t size) {
    return machine_probe(address, 0) != PROBE_UNREADABLE &&
           machine_probe((const char *)address + size - sizeof(uint32_t), 0) != PROBE_UNREADABLE;
}

static NativeModule describe(const struct link_map *link, const Elf64_Phdr *segments,
                             size_t count) {
    NativeModule module = {UINTPTR_MAX, .path = link == first_link ? "" : link->l_name};
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = link->l_addr + segments[i].p_vaddr;
        if (segments[i].p_type == PT_GNU_EH_FRAME)
            module.unwind_index = (const uint8_t *)start;
        if (segments[i].p_type != PT_LOAD)
            continue;
        module.start = start < module.start ? start : module.start;
        module.end = start + segments[i].p_memsz;
    }
    return module;
}

/* A library's header is at its base. The executable may have no base. */
static NativeModule module_of(const struct link_map *link) {
    if (link == first_link)
        return describe(link, (const Elf64_Phdr *)getauxval(AT_PHDR), getauxval(AT_PHNUM));
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)link->l_addr;
    if (!is_readable(header, sizeof *header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return (NativeModule){0};
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(link->l_addr + header->e_phoff);
    return describe(link, segments, header->e_phnum);
}

static bool holds(const NativeModule *module, uintptr_t address) {
    return address >= module->start && address < module->end;
}

static void remember(const NativeModule *module) {
    size_t index = known_count < MOST_MODULES ? known_count++ : MOST_MODULES;
    if (index < MOST_MODULES) {
        known[index].module = *module;
        known[index].is_ready = true;
    }
}

bool native_module_at(uintptr_t address, NativeModule *module) {
    for (size_t i = 0; i < known_count && i < MOST_MODULES; i++) {
        if (known[i].is_ready && holds(&known[i].module, address)) {
            *module = known[i].module;
            return true;
        }
    }
    const struct link_map *link = first_link;
    for (size_t i = 0; i < MOST_MODULES && link && is_readable(link, sizeof *link); i++) {
        NativeModule found = module_of(link);
        if (holds(&found, address)) {
            remember(&found);
            *module = found;
            return true;
        }
        link = link->l_next;
    }
    return false;
}

/* A static executable has no list. */
bool loader_finds_modules(void) {
    struct link_map *link = NULL;
    void *program = first_link ? NULL : dlopen(NULL, RTLD_LAZY);
    if (program && dlinfo(program, RTLD_DI_LINKMAP, &link) == 0)
        first_link = link;
    return first_link;
}

const char *loader_locate(uintptr_t address, Dl_info *found) {
    NativeModule module;
    return loader_finds_modules() && native_module_at(address, &module) &&
                   dladdr((const void *)address, found)
               ? module.path
               : NULL;
}

/* Nothing needs pinning, but this is the moment to find the list, before any signal comes. */
void process_pin_library(void) {
    loader_finds_modules();
}

#endif
