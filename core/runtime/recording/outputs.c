#include "core/runtime/recording/outputs.h"

#include "core/os/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

Status outputs_save(const Output *output, Producer produce, const void *document) {
    if (output->open_file && output->open_file != file_behind_descriptor(output->path))
        return EBADF;
    return file_save(output->path, produce, document);
}

Status outputs_add(Outputs *outputs, const char *path, Format format) {
    Output output = {.open_file = file_behind_descriptor(path), .format = format};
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
