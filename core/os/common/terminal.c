#include "core/os/terminal.h"

#include <stdlib.h>

TextStyle terminal_style(int descriptor) {
    enum { USUAL_WIDTH = 80 };
    TextStyle style;
    if (!terminal_describe(descriptor, &style))
        return (TextStyle){0};
    const char *no_colour = getenv("NO_COLOR");
    const char *kind = getenv("TERM");
    return (TextStyle){style.width ? style.width : USUAL_WIDTH,
                       style.colour && !(no_colour && *no_colour) &&
                           !(kind && strcmp(kind, "dumb") == 0)};
}
