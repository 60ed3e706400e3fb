/* The loader lets the dependencies of one library see each other's symbols. So this writes an empty
 * library that depends on both, and loads that. */
#include "agent/preload/joint_load.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    Elf64_Ehdr header;
    Elf64_Phdr segments[3];
    Elf64_Dyn dynamic[8];
    Elf64_Sym no_symbols[1];
    Elf64_Word empty_hash_table[4];
    char strings[2 * PATH_MAX];
} EmptyLibrary;

/* The linker's name for this library's own header, which has the right processor. */
extern const Elf64_Ehdr __ehdr_start; /* NOLINT */

static void describe(EmptyLibrary *library, size_t second_name) {
    enum { ALIGNMENT = 1 << 16 };
    library->header = (Elf64_Ehdr){.e_type = ET_DYN,
                                   .e_machine = __ehdr_start.e_machine,
                                   .e_version = EV_CURRENT,
                                   .e_phoff = offsetof(EmptyLibrary, segments),
                                   .e_ehsize = sizeof library->header,
                                   .e_phentsize = sizeof *library->segments,
                                   .e_phnum = 3};
    memcpy(library->header.e_ident, __ehdr_start.e_ident, EI_NIDENT);
    size_t dynamic = offsetof(EmptyLibrary, dynamic);
    const Elf64_Phdr segments[] = {
        {PT_LOAD, PF_R | PF_W, 0, 0, 0, sizeof *library, sizeof *library, ALIGNMENT},
        {PT_DYNAMIC, PF_R | PF_W, dynamic, dynamic, dynamic, sizeof library->dynamic,
         sizeof library->dynamic, 8},
        {PT_GNU_STACK, PF_R | PF_W}};
    const Elf64_Dyn entries[] = {{DT_NEEDED, {1}},
                                 {DT_NEEDED, {second_name}},
                                 {DT_STRTAB, {offsetof(EmptyLibrary, strings)}},
                                 {DT_STRSZ, {sizeof library->strings}},
                                 {DT_SYMTAB, {offsetof(EmptyLibrary, no_symbols)}},
                                 {DT_SYMENT, {sizeof *library->no_symbols}},
                                 {DT_HASH, {offsetof(EmptyLibrary, empty_hash_table)}}};
    memcpy(library->segments, segments, sizeof segments);
    memcpy(library->dynamic, entries, sizeof entries);
    library->empty_hash_table[0] = library->empty_hash_table[1] = 1;
}

/* The loader knows a library by its path, and descriptors are used again. So the path has more
 * slashes each time. */
static void *load_from_memory(const EmptyLibrary *library) {
    static _Atomic unsigned loads;
    static const char SLASHES[] = "////////////////";
    char path[64];
    int file = memfd_create("lprof", MFD_CLOEXEC);
    if (file < 0)
        return NULL;
    (void)snprintf(path, sizeof path, "/proc/self/fd/%.*s%d", (int)(1 + loads++ % strlen(SLASHES)),
                   SLASHES, file);
    void *handle =
        write(file, library, sizeof *library) == sizeof *library ? dlopen(path, RTLD_NOW) : NULL;
    close(file);
    return handle;
}

void *load_jointly(const char *provider, const char *path) {
    /* A global Lua comes before any other, so it has to be the provider. */
    void *global = dlsym(RTLD_NEXT, "lua_gettop");
    Dl_info found;
    if (global && dladdr(global, &found) && strcmp(found.dli_fname, provider) == 0)
        return dlopen(path, RTLD_NOW);
    if (global || strlen(provider) >= PATH_MAX - 1 || strlen(path) >= PATH_MAX)
        return NULL;
    EmptyLibrary library = {0};
    size_t second_name = (size_t)(stpcpy(library.strings + 1, provider) - library.strings) + 1;
    stpcpy(library.strings + second_name, path);
    describe(&library, second_name);
    return load_from_memory(&library);
}
