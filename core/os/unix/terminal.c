#include "core/os/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

bool terminal_describe(int descriptor, TextStyle *style) {
    struct winsize size = {0};
    if (!isatty(descriptor))
        return false;
    ioctl(descriptor, TIOCGWINSZ, &size);
    *style = (TextStyle){size.ws_col, true};
    return true;
}
