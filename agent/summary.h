/* What `lprof run` prints at the end. */
#pragma once

#include "core/os/terminal.h"
#include "core/runtime/recording/outputs.h"

#include <stdio.h>

/* The text is styled for standard error. `written` is NULL if an output failed. */
static inline Status summary_put(Producer produce, const void *report, const Outputs *written,
                                 SinkTarget target, void *context) {
    target(context, span_of("\n"));
    Status status = sink_run(
        sink_styled, &(Styled){produce, report, terminal_style(STANDARD_ERROR)}, target, context);
    for (size_t i = 0; written && i < written->count; i++) {
        target(context, span_of(i ? "Wrote " : "\nWrote "));
        target(context, span_of(written->items[i].path));
        target(context, span_of("\n"));
    }
    return status;
}

static inline void summary_print(Producer produce, const void *report, const Outputs *written) {
    (void)fflush(stdout);
    summary_put(produce, report, written, sink_to_stream, stderr);
}
