/* What `lprof run` prints at the end. */
#pragma once

#include "core/os/terminal.h"
#include "core/runtime/recording/outputs.h"

#include <stdio.h>

/* The text is styled for standard error. `written` is NULL if an output failed. */
static inline Status summary_print_to(FILE *stream, Producer produce, const void *report,
                                      const Outputs *written) {
    (void)fputc('\n', stream);
    Status status = sink_run(sink_styled, &(Styled){produce, report, terminal_style(STDERR_FILENO)},
                             sink_to_stream, stream);
    for (size_t i = 0; written && i < written->count; i++)
        (void)fprintf(stream, "%sWrote %s\n", i ? "" : "\n", written->items[i].path);
    return status;
}

static inline void summary_print(Producer produce, const void *report, const Outputs *written) {
    (void)fflush(stdout);
    summary_print_to(stderr, produce, report, written);
}
