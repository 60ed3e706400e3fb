/* Reading the headers of a loaded executable or DLL. It takes no lock, unlike asking the loader. */
#pragma once

#include "core/os/windows/win32.h"

static inline const IMAGE_NT_HEADERS *image_headers(uintptr_t base) {
    return (const IMAGE_NT_HEADERS *)(base + (uintptr_t)((const IMAGE_DOS_HEADER *)base)->e_lfanew);
}

static inline IMAGE_DATA_DIRECTORY image_directory(uintptr_t base, size_t which) {
    const IMAGE_OPTIONAL_HEADER *header = &image_headers(base)->OptionalHeader;
    return which < header->NumberOfRvaAndSizes ? header->DataDirectory[which]
                                               : (IMAGE_DATA_DIRECTORY){0};
}

/* NULL if it exports nothing. */
static inline const IMAGE_EXPORT_DIRECTORY *image_exports(uintptr_t base) {
    IMAGE_DATA_DIRECTORY place = image_directory(base, IMAGE_DIRECTORY_ENTRY_EXPORT);
    return place.Size ? (const IMAGE_EXPORT_DIRECTORY *)(base + place.VirtualAddress) : NULL;
}
