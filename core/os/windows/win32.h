/* The Windows API, and what this folder's files share. */
#pragma once

#include "core/base/status.h"

#include <stdint.h>

#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#undef _WIN32_WINNT
#define _WIN32_WINNT 0x0602
#include <windows.h>

/* The stop context of core/os/machine.h. */
typedef struct {
    CONTEXT registers;
    DWORD thread;
    const NT_TIB *block; /* has the bounds of the running fiber's stack */
} SuspendedThread;

static inline const NT_TIB *own_thread_block(void) {
    const NT_TIB *block;
    __asm__("mov %%gs:0x30, %0" : "=r"(block)); /* NtCurrentTeb, of which GCC 12 warns */
    return block;
}

/* GetLastError, as an errno. */
Status last_error(void);

/* `text` is in UTF-8, or failing that in the code page. These three give blocks for the caller to
 * free, or NULL with errno set. */
wchar_t *wide_text(const char *text);
char *narrow_text(const wchar_t *text, UINT code_page);

/* The same for a path, in a form that may be longer than MAX_PATH. */
wchar_t *wide_path(const char *path);

int64_t cpu_clock_of(HANDLE thread);

enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* Windows counts time in units of 100 ns. */
enum { NS_PER_FILE_TIME = 100 };

static inline int64_t file_time_units(FILETIME time) {
    return (int64_t)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime);
}

static inline int64_t calendar_time_of(FILETIME time) {
    static const int64_t FROM_1601_TO_1970 = 116444736000000000;
    int64_t units = file_time_units(time) - FROM_1601_TO_1970;
    return units < 0 || units > INT64_MAX / NS_PER_FILE_TIME ? INT64_MAX : units * NS_PER_FILE_TIME;
}
