/* What a descriptor's reader can show. */
#pragma once

#include "core/base/sink.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Zeros unless it is a terminal. */
static inline TextStyle terminal_style(int descriptor) {
    enum { USUAL_WIDTH = 80 };
    struct winsize size = {0};
    if (!isatty(descriptor))
        return (TextStyle){0};
    ioctl(descriptor, TIOCGWINSZ, &size);
    const char *no_colour = getenv("NO_COLOR");
    const char *kind = getenv("TERM");
    return (TextStyle){size.ws_col ? size.ws_col : USUAL_WIDTH,
                       !(no_colour && *no_colour) && !(kind && strcmp(kind, "dumb") == 0)};
}
