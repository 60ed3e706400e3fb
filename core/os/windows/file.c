/* The part of file.h that writes. */
#include "core/os/file.h"

#include "core/os/windows/win32.h"

#include <errno.h>
#include <io.h>
#include <stdlib.h>

typedef struct {
    Producer produce;
    const void *document;
} Content;

static Status to_handle(void *file, Span bytes) {
    enum { MOST_AT_ONCE = 1 << 30 };
    while (bytes.size) {
        DWORD written;
        if (!WriteFile(file, bytes.bytes,
                       bytes.size < MOST_AT_ONCE ? (DWORD)bytes.size : MOST_AT_ONCE, &written,
                       NULL))
            return last_error();
        bytes = (Span){bytes.bytes + written, bytes.size - written};
    }
    return STATUS_OK;
}

Status file_write(int descriptor, Producer produce, const void *document) {
    return sink_run(produce, document, to_handle, (void *)_get_osfhandle(descriptor));
}

static Status open_to_write(const char *path, DWORD disposition, HANDLE *file) {
    wchar_t *wide = wide_path(path);
    if (!wide)
        return ENOMEM;
    *file = CreateFileW(wide, GENERIC_WRITE, SHARE_ALL, NULL, disposition, 0, NULL);
    Status status = *file == INVALID_HANDLE_VALUE ? last_error() : STATUS_OK;
    free(wide);
    return status;
}

static Status write_in_place(const char *path, Content content, DWORD disposition) {
    HANDLE file;
    Status status = open_to_write(path, disposition, &file);
    if (status)
        return status;
    status = sink_run(content.produce, content.document, to_handle, file);
    CloseHandle(file);
    return status;
}

/* Creates a new file beside `path`, under a free name that is for the caller to free. */
static Status open_draft(const char *path, char **name, HANDLE *file) {
    Status status = EEXIST;
    for (unsigned attempt = 0; status == EEXIST; attempt++) {
        if (asprintf(name, "%s.lprof-%d-%u", path, process_id(), attempt) < 0)
            return ENOMEM;
        status = open_to_write(*name, CREATE_NEW, file);
        if (status)
            free(*name);
    }
    return status;
}

static bool move_over(const char *from, const char *to) {
    wchar_t *wide_from = wide_path(from);
    wchar_t *wide_to = wide_path(to);
    bool moved = wide_from && wide_to && MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING);
    free(wide_from);
    free(wide_to);
    return moved;
}

/* Clears `replaced` if only writing in place can work, as when a viewer has the file open. */
static Status replace(const char *path, Content content, bool *replaced) {
    char *name;
    HANDLE draft;
    Status status = open_draft(path, &name, &draft);
    *replaced = status == ENOMEM || status == ENOSPC;
    if (status)
        return status;
    status = sink_run(content.produce, content.document, to_handle, draft);
    if (!status && !FlushFileBuffers(draft))
        status = last_error();
    CloseHandle(draft);
    *replaced = status || move_over(name, path);
    if (status || !*replaced)
        file_remove(name);
    free(name);
    return status;
}

/* Fails if the file cannot be written. Other hard links would keep the old content. */
static Status check_file(const char *path, bool *can_be_replaced) {
    HANDLE file;
    Status status = open_to_write(path, OPEN_EXISTING, &file);
    if (status)
        return status;
    BY_HANDLE_FILE_INFORMATION facts;
    *can_be_replaced = GetFileInformationByHandle(file, &facts) && facts.nNumberOfLinks == 1 &&
                       file_facts_of_link(path).kind == FILE_REGULAR;
    CloseHandle(file);
    return STATUS_OK;
}

static Status check_destination(const char *path, FileFacts facts, bool *can_be_replaced) {
    *can_be_replaced = facts.kind == FILE_MISSING;
    if (facts.kind == FILE_DIRECTORY || !*path)
        return *path ? EISDIR : ENOENT;
    return facts.kind == FILE_REGULAR ? check_file(path, can_be_replaced) : STATUS_OK;
}

Status file_save(const char *path, Producer produce, const void *document) {
    Content content = {produce, document};
    int descriptor = file_descriptor_of(path);
    if (descriptor >= 0) {
        (void)fflush(stdout); /* what the program has printed so far comes first */
        return file_write(descriptor, produce, document);
    }
    FileFacts facts = file_facts(path);
    bool replaced;
    Status status = check_destination(path, facts, &replaced);
    if (status)
        return status;
    if (replaced)
        status = replace(path, content, &replaced);
    DWORD disposition = facts.kind == FILE_SPECIAL ? OPEN_EXISTING : CREATE_ALWAYS;
    return replaced ? status : write_in_place(path, content, disposition);
}

Status file_check(const char *path) {
    FileFacts facts = file_facts(path);
    Status status = check_destination(path, facts, &(bool){false});
    if (status || facts.kind != FILE_MISSING)
        return status;
    char *name;
    HANDLE draft;
    status = open_draft(path, &name, &draft);
    if (!status) {
        CloseHandle(draft);
        file_remove(name);
        free(name);
    }
    return status;
}

/* Windows has no forked children, so none can have left a draft behind. */
void file_discard(const char *path, ProcessId process) {
    (void)path, (void)process;
}

Status file_remove(const char *path) {
    wchar_t *wide = wide_path(path);
    Status status = !wide ? ENOMEM : DeleteFileW(wide) ? STATUS_OK : last_error();
    free(wide);
    return status;
}
