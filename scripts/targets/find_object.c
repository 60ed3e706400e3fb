/* Debian's libgcc is built for glibc, so its unwinder finds unwind tables with _dl_find_object,
 * which musl lacks. This supplies it to musl-gcc. A compiler made for musl needs no such thing. */

#include <link.h>
#include <stdint.h>

/* The start of glibc's struct dl_find_object on x86-64. libgcc reads only the last member. */
typedef struct {
    unsigned long long flags;
    void *map_start, *map_end, *link_map, *eh_frame;
} FoundObject;

typedef struct {
    uintptr_t address;
    FoundObject *found;
} Search;

static int visit_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    Search *search = context;
    int holds_address = 0;
    *search->found = (FoundObject){0};
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz)
            holds_address = 1;
        if (segment->p_type == PT_GNU_EH_FRAME)
            search->found->eh_frame = (void *)start;
    }
    return holds_address;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__attribute__((visibility("hidden"))) int _dl_find_object(void *address, FoundObject *found);

int _dl_find_object(void *address, FoundObject *found) {
    return dl_iterate_phdr(visit_object, &(Search){(uintptr_t)address, found}) ? 0 : -1;
}
/* NOLINTEND(bugprone-reserved-identifier) */
