/* The part of file.h that writes nothing. */
#include "core/base/hash.h"
#include "core/os/file.h"
#include "core/os/system.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static FileFacts facts_by(int (*ask)(const char *, struct stat *), const char *path) {
    struct stat file;
    if (ask(path, &file) != 0)
        return (FileFacts){FILE_MISSING};
    uint64_t stamp = hash_word(file.st_ino, (uint64_t)file.st_ctim.tv_sec);
    return (FileFacts){S_ISREG(file.st_mode)   ? FILE_REGULAR
                       : S_ISDIR(file.st_mode) ? FILE_DIRECTORY
                                               : FILE_SPECIAL,
                       file.st_size, hash_word(stamp, (uint64_t)file.st_ctim.tv_nsec) | 1};
}

FileFacts file_facts(const char *path) {
    return facts_by(stat, path);
}

FileFacts file_facts_of_link(const char *path) {
    return facts_by(lstat, path);
}

bool file_is_stream(const char *path) {
    return file_descriptor_of(path) >= 0 || file_facts(path).kind > FILE_REGULAR;
}

uint64_t file_behind_descriptor(const char *path) {
    int descriptor = file_descriptor_of(path);
    struct stat file;
    return descriptor > STDERR_FILENO && fstat(descriptor, &file) == 0
               ? hash_word(hash_word(1, (uint64_t)file.st_dev), file.st_ino)
               : 0;
}

bool file_is_absolute(const char *path) {
    return *path == '/';
}

char *file_absolute(const char *path) {
    if (file_is_absolute(path) || !*path)
        return strdup(path);
    char *directory = getcwd(NULL, 0);
    char *absolute = NULL;
    if (directory && asprintf(&absolute, "%s/%s", directory, path) < 0)
        absolute = NULL;
    free(directory);
    return absolute;
}

FILE *file_open_to_read(const char *path) {
    return fopen(path, "rbe");
}
