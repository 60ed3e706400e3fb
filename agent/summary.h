/* What `lprof run` prints at the end. */
#pragma once

#include "core/os/terminal.h"
#include "core/runtime/recording/outputs.h"

#include <stdio.h>

/* `written` is NULL if an output failed. */
static inline void summary_print(Producer produce, const void *report, const Outputs *written) {
    (void)fflush(stdout);
    (void)fputc('\n', stderr);
    sink_run(sink_styled, &(Styled){produce, report, terminal_style(STDERR_FILENO)}, sink_to_stream,
             stderr);
    for (size_t i = 0; written && i < written->count; i++)
        (void)fprintf(stderr, "%sWrote %s\n", i ? "" : "\n", written->items[i].path);
}
