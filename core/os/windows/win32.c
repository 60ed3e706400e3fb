#include "core/os/windows/win32.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <wchar.h>

Status last_error(void) {
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_WRITE_PROTECT:
        return EACCES;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return ENOMEM;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
        return EPIPE;
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_INVALID_NAME:
        return EINVAL;
    default:
        return EIO;
    }
}

wchar_t *wide_text(const char *text) {
    UINT code_page =
        MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0) ? CP_UTF8 : CP_ACP;
    int count = MultiByteToWideChar(code_page, 0, text, -1, NULL, 0);
    wchar_t *wide = calloc((size_t)count + 1, sizeof *wide);
    if (wide)
        MultiByteToWideChar(code_page, 0, text, -1, wide, count);
    return wide;
}

char *narrow_text(const wchar_t *text, UINT code_page) {
    int size = WideCharToMultiByte(code_page, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = calloc((size_t)size + 1, 1);
    if (narrow)
        WideCharToMultiByte(code_page, 0, text, -1, narrow, size, NULL, NULL);
    return narrow;
}

/* A prefix lifts the limit from a full path. The margin is for the name of a draft beside it. */
wchar_t *wide_path(const char *path) {
    enum { MARGIN = 32, ROOM_FOR_PREFIX = 8 };
    wchar_t *given = wide_text(path);
    DWORD count = given ? GetFullPathNameW(given, 0, NULL, NULL) : 0;
    if (count < MAX_PATH - MARGIN)
        return given;
    wchar_t *prefixed = calloc(count + ROOM_FOR_PREFIX, sizeof *prefixed);
    if (prefixed) {
        wchar_t *full = prefixed + ROOM_FOR_PREFIX;
        GetFullPathNameW(given, count, full, NULL);
        bool is_shared = full[0] == L'\\';
        const wchar_t *prefix = !is_shared ? L"\\\\?\\" : full[2] == L'?' ? L"\\" : L"\\\\?\\UNC";
        wmemmove(prefixed + wcslen(prefix), full + is_shared, count - is_shared);
        wmemcpy(prefixed, prefix, wcslen(prefix));
    }
    free(given);
    return prefixed;
}
