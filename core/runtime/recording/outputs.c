#include "core/runtime/recording/outputs.h"

#include "core/base/file.h"
#include "core/base/hash.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Identifies the file behind a path such as /dev/fd/N; else 0. Standard streams give 0 too, since a
 * program may redirect them on purpose. */
static uint64_t open_file_at(const char *path) {
    int descriptor = file_descriptor_of(path);
    struct stat file;
    return descriptor > STDERR_FILENO && fstat(descriptor, &file) == 0
               ? hash_word(hash_word(1, file.st_dev), file.st_ino)
               : 0;
}

Status outputs_save(const Output *output, Producer produce, const void *document) {
    if (output->open_file && output->open_file != open_file_at(output->path))
        return EBADF;
    return file_save(output->path, produce, document);
}

Status outputs_add(Outputs *outputs, const char *path, Format format) {
    Output output = {.open_file = open_file_at(path), .format = format};
    output.path = file_absolute(path);
    Status status = output.path ? file_check(output.path) : errno;
    if (!status && !VEC_PUSH(outputs, output))
        status = ENOMEM;
    if (status)
        free(output.path);
    return status;
}

void outputs_free(Outputs *outputs) {
    for (size_t i = 0; i < outputs->count; i++)
        free(outputs->items[i].path);
    VEC_FREE(outputs);
}

void outputs_complain(const char *path, Status status) {
    (void)fprintf(stderr, "lprof: cannot write %s: %s\n", path, status_message(status));
}
