/* An ELF core file as a target. Every size and offset in it is checked before use. */
#include "core/os/linux/registers.h"
#include "core/os/linux/target_sources.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_NOTES = 256 << 20 };

typedef struct {
    Target *target;
    uint64_t size;
    Status status;
} CoreFile;

static void fail(CoreFile *core, Status status) {
    core->status = core->status ? core->status : status;
}

static bool read_fully(int file, void *into, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, (char *)into + done, size - done, (off_t)(offset + done));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

static bool holds(CoreFile *core, uint64_t offset, uint64_t size) {
    if (size && (offset > core->size || size > core->size - offset))
        fail(core, STATUS_FILE_TRUNCATED);
    return !core->status;
}

static bool read_part(CoreFile *core, void *into, size_t size, uint64_t offset) {
    if (holds(core, offset, size) && !read_fully(core->target->core, into, size, offset))
        fail(core, EIO);
    return !core->status;
}

static void add_segment(CoreFile *core, const Elf64_Phdr *segment) {
    if (segment->p_vaddr + segment->p_memsz < segment->p_vaddr ||
        segment->p_filesz > segment->p_memsz)
        fail(core, STATUS_FILE_DAMAGED);
    Mapping mapping = {segment->p_vaddr,
                       segment->p_vaddr + segment->p_memsz,
                       segment->p_flags & PF_W,
                       segment->p_flags & PF_X,
                       .path = NO_ID,
                       .core_offset = segment->p_offset,
                       .stored = segment->p_filesz};
    if (holds(core, segment->p_offset, segment->p_filesz) && segment->p_memsz &&
        !VEC_PUSH(&core->target->mappings, mapping))
        fail(core, ENOMEM);
}

static int compare_mappings(const void *left, const void *right) {
    const Mapping *a = left;
    const Mapping *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* No two segments share an address, or bytes of the file. So no walk sees more than the file has.
 */
static void check_segments(CoreFile *core) {
    Target *target = core->target;
    VEC_SORT(&target->mappings, compare_mappings);
    uint64_t stored = 0;
    for (size_t i = 0; i < target->mappings.count; i++) {
        const Mapping *mapping = &target->mappings.items[i];
        stored += mapping->stored;
        if (stored > core->size || (i && mapping[-1].end > mapping->start))
            fail(core, STATUS_FILE_DAMAGED);
    }
}

static uint64_t word_at(Span note, size_t index) {
    uint64_t word = 0;
    if (index < note.size / sizeof word)
        memcpy(&word, note.bytes + index * sizeof word, sizeof word);
    return word;
}

/* A count and a page size; a start, an end and a page offset for each file; then their names. A
 * debugger leaves out the segments that a file has, so those are added. */
static void read_files(CoreFile *core, Span note) {
    enum { HEADING = 2, PER_FILE = 3 };
    Target *target = core->target;
    uint64_t count = word_at(note, 0);
    if (count > note.size / sizeof count / PER_FILE)
        return;
    VEC(Mapping) missing = {0};
    for (size_t i = 0, at = (HEADING + PER_FILE * count) * sizeof count;
         i < count && at < note.size; i++) {
        Span path = {note.bytes + at, strnlen(note.bytes + at, note.size - at)};
        at += path.size + 1;
        size_t first = HEADING + PER_FILE * i;
        Mapping file = {word_at(note, first), word_at(note, first + 1), .executable = true,
                        .path = pool_intern(&target->paths, path),
                        .file_offset = word_at(note, first + 2) * word_at(note, 1)};
        Mapping *segment = (Mapping *)target_mapping_at(target, file.start);
        if (segment) {
            segment->path = file.path;
            segment->file_offset = file.file_offset;
        } else if (file.start < file.end && !VEC_PUSH(&missing, file)) {
            fail(core, ENOMEM);
        }
    }
    for (size_t i = 0; i < missing.count; i++)
        fail(core, VEC_PUSH(&target->mappings, missing.items[i]) ? STATUS_OK : ENOMEM);
    VEC_FREE(&missing);
    check_segments(core);
}

static void read_thread(CoreFile *core, Span note) {
    struct elf_prstatus status;
    memcpy(&status, note.bytes, sizeof status);
    const Mapping *stack =
        target_mapping_at(core->target, registers_saved_stack_pointer(status.pr_reg));
    TargetThread thread = {status.pr_pid,
                           stack ? (StackBounds){stack->start, stack->end} : (StackBounds){0}};
    registers_copy_saved(status.pr_reg, thread.registers);
    fail(core, VEC_PUSH(&core->target->threads, thread) ? STATUS_OK : ENOMEM);
}

static void read_note(CoreFile *core, uint32_t type, Span note) {
    enum { MOST_THREADS = 1 << 15 };
    Target *target = core->target;
    if (type == NT_FILE && !pool_count(&target->paths))
        read_files(core, note);
    else if (type == NT_PRSTATUS && note.size >= sizeof(struct elf_prstatus) &&
             target->threads.count < MOST_THREADS)
        read_thread(core, note);
    else if (type == NT_PRPSINFO && note.size >= sizeof(struct elf_prpsinfo))
        (void)snprintf(target->name, sizeof target->name, "%.16s",
                       note.bytes + offsetof(struct elf_prpsinfo, pr_fname));
}

static size_t padded(size_t size) {
    return (size + 3) / 4 * 4;
}

static void read_notes(CoreFile *core, const Elf64_Phdr *segment) {
    size_t size = segment->p_filesz;
    if (!holds(core, segment->p_offset, size) || size > LARGEST_NOTES)
        return;
    char *notes = malloc(size + 1);
    fail(core, notes ? STATUS_OK : ENOMEM);
    bool readable = notes && read_part(core, notes, size, segment->p_offset);
    for (size_t at = 0; readable && at + sizeof(Elf64_Nhdr) <= size && !core->status;) {
        Elf64_Nhdr heading;
        memcpy(&heading, notes + at, sizeof heading);
        at += sizeof heading + padded(heading.n_namesz);
        if (at + heading.n_descsz <= size)
            read_note(core, heading.n_type, (Span){notes + at, heading.n_descsz});
        at += padded(heading.n_descsz);
    }
    free(notes);
}

static bool is_core(const Elf64_Ehdr *header) {
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_type == ET_CORE;
}

/* A count too large for the header is in the first section. */
static uint64_t count_segments(CoreFile *core, const Elf64_Ehdr *header) {
    Elf64_Shdr first = {.sh_info = header->e_phnum};
    if (header->e_phnum == PN_XNUM)
        read_part(core, &first, sizeof first, header->e_shoff);
    return holds(core, header->e_phoff, first.sh_info * sizeof(Elf64_Phdr)) ? first.sh_info : 0;
}

static void read_segments(CoreFile *core) {
    Elf64_Ehdr header = {0};
    if (pread(core->target->core, &header, sizeof header, 0) < 0)
        fail(core, errno);
    fail(core, core->size ? STATUS_OK : STATUS_FILE_EMPTY);
    fail(core, is_core(&header) ? STATUS_OK : STATUS_NOT_A_CORE);
    uint64_t count = holds(core, 0, sizeof header) ? count_segments(core, &header) : 0;
    Elf64_Phdr notes = {0};
    for (uint64_t i = 0; i < count; i++) {
        Elf64_Phdr segment;
        if (!read_part(core, &segment, sizeof segment, header.e_phoff + i * sizeof segment))
            return;
        if (segment.p_type == PT_LOAD)
            add_segment(core, &segment);
        else if (segment.p_type == PT_NOTE && !notes.p_type)
            notes = segment;
    }
    check_segments(core);
    read_notes(core, &notes);
}

Status target_open_core(const char *path, Target *target) {
    *target = closed_target();
    struct stat file;
    target->core = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (target->core < 0 || fstat(target->core, &file) != 0)
        return errno;
    CoreFile core = {target, (uint64_t)file.st_size};
    read_segments(&core);
    return core.status;
}

static bool read_from_segments(const Target *target, Transfer rest) {
    while (rest.size) {
        const Mapping *mapping = target_mapping_at(target, rest.address);
        uint64_t within = mapping ? rest.address - mapping->start : 0;
        if (!mapping || within >= mapping->stored)
            return false;
        size_t size = mapping->stored - within < rest.size ? mapping->stored - within : rest.size;
        if (!read_fully(target->core, rest.into, size, mapping->core_offset + within))
            return false;
        rest = (Transfer){rest.address + size, rest.size - size, (char *)rest.into + size};
    }
    return true;
}

size_t read_core(const Target *target, const Transfer *transfers, size_t count) {
    size_t done = 0;
    while (done < count && read_from_segments(target, transfers[done]))
        done++;
    return done;
}
