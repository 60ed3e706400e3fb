#include "core/os/target_files.h"

#include <ctype.h>
#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 1 << 18, OVERLAP = 64, MOST_SEARCHED = 1 << 30 };

/* The text that follows `marker` and starts with a digit, or NULL. */
static const char *find_number_after(Span text, const char *marker) {
    const char *end = text.bytes + text.size;
    for (const char *at = text.bytes;
         (at = memmem(at, (size_t)(end - at), marker, strlen(marker)));) {
        at += strlen(marker);
        if (isdigit((unsigned char)*at))
            return at;
    }
    return NULL;
}

/* Every Lua has this message. The linker may drop its version, which nothing refers to. */
static void note_message(Span text, LuaSignature *lua) {
    static const char MESSAGE[] = "error in error handling";
    lua->found = memmem(text.bytes, text.size, MESSAGE, strlen(MESSAGE));
}

static void note_version(Span text, LuaSignature *lua) {
    const char *minor = find_number_after(text, "$LuaVersion: Lua 5.");
    minor = minor ? minor : find_number_after(text, "$Lua: Lua 5.");
    lua->is_luajit |= find_number_after(text, "LuaJIT ") != NULL;
    lua->found = minor;
    if (!minor)
        return;
    lua->version = 500 + (*minor - '0');
    lua->release = minor[1] == '.' && isdigit((unsigned char)minor[2])
                       ? (int)(strtol(minor + 2, NULL, 10) % 100)
                       : -1;
}

static void search_file(int file, void (*note)(Span text, LuaSignature *lua), LuaSignature *lua) {
    static char text[CHUNK + OVERLAP + 1];
    lua->found = false;
    ssize_t got;
    for (off_t at = 0;
         !lua->found && at < MOST_SEARCHED && (got = pread(file, text, CHUNK + OVERLAP, at)) > 0;
         at += CHUNK) {
        text[got] = '\0';
        note((Span){text, (size_t)got}, lua);
    }
}

/* The processes of one command mostly map the same few files, so the answers are kept. */
static LuaSignature signature_of(int file) {
    static Map known_files;
    static VEC(LuaSignature) known;
    struct stat facts = {0};
    fstat(file, &facts);
    uint64_t key = hash_word(hash_word(facts.st_dev, facts.st_ino), (uint64_t)facts.st_mtime);
    uint32_t id = map_get(&known_files, key);
    if (id != NO_ID)
        return known.items[id];
    LuaSignature lua = {.release = -1};
    char magic[SELFMAG];
    if (pread(file, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0)
        search_file(file, note_message, &lua);
    if (lua.found) {
        search_file(file, note_version, &lua);
        lua.is_luajit &= !lua.version;
        lua.found = true;
    }
    if (VEC_PUSH(&known, lua))
        map_put(&known_files, key, (uint32_t)known.count - 1);
    return lua;
}

static Span file_name_of(const Target *target, const Mapping *mapping) {
    return span_after_last(pool_get(&target->paths, mapping->path), "/");
}

/* lprof's own library is skipped, since it contains the texts that are being looked for. */
static LuaSignature signature_at(const Target *target, const Mapping *mapping) {
    bool has_code = mapping->executable && mapping->path != NO_ID &&
                    !span_starts_with(file_name_of(target, mapping), span_of("lprof."));
    int file = has_code ? target_open_file(target, mapping) : -1;
    if (file < 0)
        return (LuaSignature){.release = -1};
    LuaSignature lua = signature_of(file);
    close(file);
    return lua;
}

/* Libraries named after Lua go first, which spares a large program's other files. */
LuaSignature target_find_lua(const Target *target, int version) {
    LuaSignature best = {.release = -1};
    for (int by_name = 1; by_name >= 0; by_name--) {
        for (size_t i = 0; i < target->mappings.count; i++) {
            const Mapping *mapping = &target->mappings.items[i];
            Span name = mapping->path == NO_ID ? span_of("") : file_name_of(target, mapping);
            if (span_starts_with(name, span_of("liblua")) != by_name)
                continue;
            LuaSignature lua = signature_at(target, mapping);
            if (version && lua.version == version)
                return lua;
            if (!version && lua.found && (!best.found || lua.version > best.version))
                best = lua;
        }
    }
    return best;
}

/* Gives zeros for what the file lacks. */
static bool read_item(int file, void *item, size_t size, uint64_t first, uint64_t index) {
    memset(item, 0, size);
    return pread(file, item, size, (off_t)(first + index * size)) == (ssize_t)size;
}

/* The address that the file's own tables give to a place in it. */
static uint64_t linked_address(int file, const Elf64_Ehdr *header, uint64_t offset) {
    Elf64_Phdr segment;
    for (size_t i = 0;
         i < header->e_phnum && read_item(file, &segment, sizeof segment, header->e_phoff, i);
         i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
            return segment.p_vaddr + (offset - segment.p_offset);
    }
    return 0;
}

/* Where the function's name lies in the table's strings, or 0. */
static uint32_t find_function(int file, const Elf64_Shdr *table, uint64_t address) {
    enum { BATCH = 512 };
    Elf64_Sym symbols[BATCH];
    for (uint64_t at = 0; at < table->sh_size; at += sizeof symbols) {
        size_t size = table->sh_size - at < sizeof symbols ? table->sh_size - at : sizeof symbols;
        if (!read_item(file, symbols, size, table->sh_offset + at, 0))
            break;
        for (size_t i = 0; i < size / sizeof *symbols; i++) {
            if (symbols[i].st_value == address && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC)
                return symbols[i].st_name;
        }
    }
    return 0;
}

static void find_name(int file, uint64_t offset, char *name, size_t size) {
    enum { MOST_TABLES = 2 };
    Elf64_Ehdr header;
    read_item(file, &header, sizeof header, 0, 0);
    uint64_t address = linked_address(file, &header, offset);
    for (size_t i = 0, tables = 0; address && !*name && i < header.e_shnum && tables < MOST_TABLES;
         i++) {
        Elf64_Shdr table;
        Elf64_Shdr strings;
        read_item(file, &table, sizeof table, header.e_shoff, i);
        if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM)
            continue;
        tables++;
        uint32_t start = find_function(file, &table, address);
        if (start && read_item(file, &strings, sizeof strings, header.e_shoff, table.sh_link))
            read_item(file, name, size - 1, strings.sh_offset + start, 0);
    }
}

Symbol target_symbol_at(void *context, uintptr_t address) {
    const Target *target = context;
    const Mapping *mapping = target_mapping_at(target, address);
    if (!mapping || mapping->path == NO_ID)
        return symbol_by_offset(span_of("?"), address);
    char name[4096] = {0};
    int file = target_open_file(target, mapping);
    if (file >= 0) {
        find_name(file, mapping->file_offset + (address - mapping->start), name, sizeof name);
        close(file);
    }
    const Mapping *first = target->mappings.items;
    while (first->path != mapping->path)
        first++;
    return *name ? symbol_named(name)
                 : symbol_by_offset(file_name_of(target, mapping), address - first->start);
}
