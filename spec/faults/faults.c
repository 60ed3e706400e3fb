#include "spec/faults/faults.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static Fault own_faults[FAULT_KINDS];
Fault *faults = own_faults;
_Atomic long mapped_pages;

bool fault_strikes(int kind, int cause) {
    Fault *fault = &faults[kind];
    if (!fault->countdown || --fault->countdown > 0)
        return false;
    fault->countdown = fault->period;
    fault->failures++;
    errno = cause;
    return true;
}

static size_t mapped(size_t size, long sign) {
    mapped_pages += sign * (long)((size + 4095) / 4096);
    return size;
}

/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*, *-macro-parentheses) */
#define WRAP(Result, name, parameters, arguments, fails, failure)                                  \
    Result __real_##name parameters;                                                               \
    Result __wrap_##name parameters;                                                               \
    Result __wrap_##name parameters {                                                              \
        return (fails) ? (failure) : __real_##name arguments;                                      \
    }
#define NO_MEMORY fault_strikes(FAULT_OWN, ENOMEM)
WRAP(void *, malloc, (size_t size), (size), NO_MEMORY, NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NO_MEMORY, NULL)
WRAP(void *, realloc, (void *block, size_t size), (block, size), NO_MEMORY, NULL)
WRAP(char *, strdup, (const char *text), (text), NO_MEMORY, NULL)
WRAP(char *, strndup, (const char *text, size_t size), (text, size), NO_MEMORY, NULL)
WRAP(int, vasprintf, (char **text, const char *format, va_list values), (text, format, values),
     NO_MEMORY, -1)
WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, mapped(size, 1), access, flags, file, offset), NO_MEMORY, MAP_FAILED)
WRAP(void *, mremap, (void *at, size_t size, size_t new_size, int flags, void *to),
     (at, mapped(size, -1), new_size, flags, to), NO_MEMORY, MAP_FAILED)
WRAP(int, munmap, (void *at, size_t size), (at, mapped(size, -1)), false, -1)
WRAP(pid_t, fork, (void), (), NO_MEMORY, -1)
WRAP(ssize_t, write, (int file, const void *bytes, size_t size), (file, bytes, size),
     fault_strikes(FAULT_WRITE, ENOSPC), -1)

int __wrap_asprintf(char **text, const char *format, ...);
int __wrap_asprintf(char **text, const char *format, ...) {
    va_list values;
    va_start(values, format);
    int size = __wrap_vasprintf(text, format, values);
    va_end(values);
    return size;
}
/* NOLINTEND(*-reserved-identifier, cert-dcl*, *-macro-parentheses)
 */

__attribute__((constructor)) static void share_faults(void) {
    const char *path = getenv("FAULTS");
    if (!path)
        return;
    int file = open(path, O_RDWR);
    faults = __real_mmap(NULL, sizeof own_faults, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (faults == MAP_FAILED)
        abort();
    close(file);
}
