#include "core/runtime/outputs.h"

#include "core/base/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

Status outputs_add(Outputs *outputs, const char *path, Format format) {
    Output output = {file_absolute(path), format};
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
