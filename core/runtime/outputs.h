/* The files that a result is owed to when its recording ends. */
#pragma once

#include "core/base/format.h"
#include "core/base/sink.h"
#include "core/base/vec.h"

typedef struct {
    char *path; /* absolute, since the program may change directory */
    Format format;
} Output;

typedef VEC(Output) Outputs;

/* Fails now if the file could not be written later. */
Status outputs_add(Outputs *outputs, const char *path, Format format);

void outputs_free(Outputs *outputs);

/* For failures that have no caller to return to. */
void outputs_complain(const char *path, Status status);
