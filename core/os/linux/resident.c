#include "core/os/linux/resident.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

uint64_t resident_bytes(int directory, const char *path) {
    char text[128] = "";
    int file = openat(directory, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const char *second = read(file, text, sizeof text - 1) > 0 ? strchr(text, ' ') : NULL;
    close(file);
    return second ? strtoul(second, NULL, 10) * (size_t)getpagesize() : 0;
}
