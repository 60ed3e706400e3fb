/* Names come from a module's exports, or from the COFF symbols that MinGW leaves in its file. */
#include "core/os/common/symbol_sources.h"
#include "core/os/modules.h"
#include "core/os/thread.h"
#include "core/os/windows/image.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_PATH = 32768 };

static const char *executable = "?";

/* For the caller to free, or NULL. */
static wchar_t *path_of(uintptr_t base) {
    wchar_t *path = calloc(LONGEST_PATH, sizeof *path);
    if (path)
        GetModuleFileNameW((HMODULE)base, path, LONGEST_PATH);
    return path;
}

static void name_executable(void) {
    wchar_t *wide = path_of(0);
    char *path = wide ? narrow_text(wide, CP_UTF8) : NULL;
    executable = path ? path : executable;
    free(wide);
}

Span symbol_file_name(const char *path) {
    static Once once = ONCE_INIT;
    run_once(&once, name_executable);
    return span_after_last(span_of(*path ? path : executable), "/\\");
}

ModulePlace system_module_of(uintptr_t address) {
    NativeModule module;
    return native_module_at(address, &module)
               ? (ModulePlace){symbol_file_name(module.path), module.start}
               : (ModulePlace){span_of("?")};
}

static Span exported_name(uintptr_t base, uintptr_t address) {
    const IMAGE_EXPORT_DIRECTORY *exports = image_exports(base);
    for (size_t i = 0; exports && i < exports->NumberOfNames; i++) {
        WORD index = ((const WORD *)(base + exports->AddressOfNameOrdinals))[i];
        if (base + ((const DWORD *)(base + exports->AddressOfFunctions))[index] == address)
            return span_of(
                (const char *)(base + ((const DWORD *)(base + exports->AddressOfNames))[i]));
    }
    return (Span){0};
}

static Span up_to_zero(const char *text, size_t most) {
    return (Span){text, strnlen(text, most)};
}

/* A long name is in the strings that follow the symbols. */
static Span listed_name(Span file, uintptr_t base, uintptr_t address) {
    const IMAGE_NT_HEADERS *headers = image_headers(base);
    const IMAGE_SECTION_HEADER *sections = IMAGE_FIRST_SECTION(headers);
    size_t at = headers->FileHeader.PointerToSymbolTable;
    size_t strings = at + (size_t)headers->FileHeader.NumberOfSymbols * IMAGE_SIZEOF_SYMBOL;
    for (; strings <= file.size && at < strings; at += IMAGE_SIZEOF_SYMBOL) {
        const IMAGE_SYMBOL *symbol = (const IMAGE_SYMBOL *)(file.bytes + at);
        at += (size_t)symbol->NumberOfAuxSymbols * IMAGE_SIZEOF_SYMBOL;
        size_t section = (size_t)symbol->SectionNumber - 1;
        if (!ISFCN(symbol->Type) || section >= headers->FileHeader.NumberOfSections ||
            base + sections[section].VirtualAddress + symbol->Value != address)
            continue;
        size_t name = strings + symbol->N.Name.Long;
        if (symbol->N.Name.Short)
            return up_to_zero((const char *)symbol->N.ShortName, sizeof symbol->N.ShortName);
        return name < file.size ? up_to_zero(file.bytes + name, file.size - name) : (Span){0};
    }
    return (Span){0};
}

/* Empty if the file has no symbols. Otherwise for the caller to unmap. */
static Span map_file_of(uintptr_t base) {
    wchar_t *path = image_headers(base)->FileHeader.NumberOfSymbols ? path_of(base) : NULL;
    HANDLE file = path ? CreateFileW(path, GENERIC_READ, SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL)
                       : INVALID_HANDLE_VALUE;
    free(path);
    if (file == INVALID_HANDLE_VALUE)
        return (Span){0};
    LARGE_INTEGER size = {0};
    GetFileSizeEx(file, &size);
    HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL);
    const char *bytes = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0) : NULL;
    if (mapping)
        CloseHandle(mapping);
    CloseHandle(file);
    return (Span){bytes, bytes ? (size_t)size.QuadPart : 0};
}

/* A game that reloads its code may have built the file again. */
static bool is_as_loaded(Span file, uintptr_t base) {
    const IMAGE_FILE_HEADER *header = &image_headers(base)->FileHeader;
    size_t offset = (uintptr_t)header - base;
    return file.bytes && offset + sizeof *header <= file.size &&
           memcmp(file.bytes + offset, header, sizeof *header) == 0;
}

bool system_symbol_name(uintptr_t address, char *name, size_t size) {
    NativeModule module;
    if (!native_module_at(address, &module))
        return false;
    Span found = exported_name(module.start, address);
    Span file = found.size ? (Span){0} : map_file_of(module.start);
    if (is_as_loaded(file, module.start))
        found = listed_name(file, module.start, address);
    if (found.size)
        memcpy(name, found.bytes, found.size < size ? found.size : size - 1);
    if (file.bytes)
        UnmapViewOfFile(file.bytes);
    return found.size;
}

/* A C++ host has this library loaded, unless it has linked it in. */
char *system_demangle(const char *name) {
    HMODULE library = GetModuleHandleW(L"libstdc++-6.dll");
    char *(*demangle)(const char *, char *, size_t *, int *) =
        library ? (void *)GetProcAddress(library, "__cxa_demangle") : NULL;
    return demangle ? demangle(name, NULL, NULL, &(int){0}) : NULL;
}
