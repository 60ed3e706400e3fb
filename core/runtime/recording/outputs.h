/* The files that a result is written to when its recording ends. */
#pragma once

#include "core/base/sink.h"
#include "core/base/vec.h"
#include "core/format/format.h"

typedef struct {
    char *path; /* absolute, since the program may change directory */
    Format format;
    uint64_t open_file; /* for /dev/fd/N, a hash of the file that it was at the start; else 0 */
} Output;

typedef VEC(Output) Outputs;

/* Fails now if the file could not be written later. */
Status outputs_add(Outputs *outputs, const char *path, Format format);

/* Refuses a descriptor that the program has since closed and used for something else. */
Status outputs_save(const Output *output, Producer produce, const void *document);

void outputs_free(Outputs *outputs);

/* For failures that have no caller to return to. */
void outputs_complain(const char *path, Status status);
