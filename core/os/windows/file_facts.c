/* The part of file.h that writes nothing, and small_file.h. */
#include "core/base/hash.h"
#include "core/os/file.h"
#include "core/os/small_file.h"
#include "core/os/terminal.h"
#include "core/os/windows/win32.h"

#include <errno.h>
#include <stdlib.h>
#include <wchar.h>

/* Unix's names, so that one command line serves everywhere. */
int file_descriptor_of(const char *path) {
    if (strcmp(path, "/dev/stdout") == 0)
        return STANDARD_OUTPUT;
    return strcmp(path, "/dev/stderr") == 0 ? STANDARD_ERROR : -1;
}

uint64_t file_behind_descriptor(const char *path) {
    (void)path;
    return 0;
}

/* Such as NUL, or a named pipe, which even asking about it would connect to. */
static bool is_device(const wchar_t *path) {
    wchar_t full[MAX_PATH];
    DWORD count = GetFullPathNameW(path, MAX_PATH, full, NULL);
    return count && count < MAX_PATH && wcsncmp(full, L"\\\\.\\", 4) == 0;
}

static FileFacts facts_of_open_file(HANDLE file, int64_t *modified) {
    BY_HANDLE_FILE_INFORMATION facts;
    if (!GetFileInformationByHandle(file, &facts))
        return (FileFacts){FILE_SPECIAL};
    *modified = calendar_time_of(facts.ftLastWriteTime);
    return (FileFacts){facts.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT ? FILE_SPECIAL
                       : facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY   ? FILE_DIRECTORY
                                                                             : FILE_REGULAR,
                       (int64_t)((uint64_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow),
                       hash_word(facts.nFileIndexLow, (uint64_t)*modified) | 1};
}

static FileFacts facts_with(DWORD flags, const char *path, int64_t *modified) {
    wchar_t *wide = wide_path(path);
    FileFacts facts = {wide && (file_descriptor_of(path) >= 0 || is_device(wide)) ? FILE_SPECIAL
                                                                                  : FILE_MISSING};
    HANDLE file = wide && !facts.kind ? CreateFileW(wide, 0, SHARE_ALL, NULL, OPEN_EXISTING,
                                                    FILE_FLAG_BACKUP_SEMANTICS | flags, NULL)
                                      : INVALID_HANDLE_VALUE;
    if (file != INVALID_HANDLE_VALUE) {
        facts = facts_of_open_file(file, modified);
        CloseHandle(file);
    }
    free(wide);
    return facts;
}

FileFacts file_facts(const char *path) {
    return facts_with(0, path, &(int64_t){0});
}

FileFacts file_facts_of_link(const char *path) {
    return facts_with(FILE_FLAG_OPEN_REPARSE_POINT, path, &(int64_t){0});
}

bool file_is_stream(const char *path) {
    return file_facts(path).kind > FILE_REGULAR;
}

bool file_is_absolute(const char *path) {
    return *path == '/' || *path == '\\' || (*path && path[1] == ':');
}

/* The path is converted by itself, since it may be in the code page. */
char *file_absolute(const char *path) {
    wchar_t *given = wide_text(path);
    bool stays = !given || file_is_absolute(path) || !*path || is_device(given);
    wchar_t *directory = stays ? NULL : _wgetcwd(NULL, 0);
    size_t count = directory ? wcslen(directory) + wcslen(given) + 2 : 0;
    wchar_t *joined = count ? calloc(count, sizeof *joined) : NULL;
    if (joined)
        wcscat(wcscat(wcscpy(joined, directory), L"\\"), given);
    char *absolute = stays ? strdup(path) : joined ? narrow_text(joined, CP_UTF8) : NULL;
    free(joined);
    free(directory);
    free(given);
    return absolute;
}

FILE *file_open_to_read(const char *path) {
    if (file_facts(path).kind == FILE_DIRECTORY) {
        errno = EISDIR;
        return NULL;
    }
    wchar_t *wide = wide_path(path);
    FILE *file = wide ? _wfopen(wide, L"rbN") : NULL;
    free(wide);
    return file;
}

/* A profile may come from anyone. So a link is not followed, and a path on another machine is not
 * tried, which would send it the user's credentials. */
Status small_file_read(char *path, Bytes *text, int64_t *modified) {
    if (strspn(path, "/\\") > 1 || strstr(path, "??"))
        return STATUS_OK;
    FileFacts facts = facts_with(FILE_FLAG_OPEN_REPARSE_POINT, path, modified);
    bool is_small = facts.kind == FILE_REGULAR && facts.size <= LARGEST_SMALL_FILE;
    FILE *file = is_small ? file_open_to_read(path) : NULL;
    if (!file)
        return STATUS_OK;
    bool has_room = vec_reserve(&text->any, (size_t)facts.size + 1);
    text->count = has_room ? fread(text->items, 1, (size_t)facts.size, file) : 0;
    (void)fclose(file);
    return has_room ? STATUS_OK : ENOMEM;
}
