#include "core/os/target_console.h"

#include "core/base/memory.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static volatile sig_atomic_t interrupted;
static bool has_keys;
static struct termios before;

static void note_interrupt(int number) {
    (void)number;
    interrupted = true;
}

void console_catch_interrupts(void) {
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        struct sigaction action;
        sigaction(SIGNALS[i], NULL, &action);
        if (action.sa_handler != SIG_IGN)
            sigaction(SIGNALS[i],
                      &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESTART},
                      NULL);
    }
}

bool console_is_interrupted(void) {
    return interrupted;
}

static void give_keys_back(void) {
    tcsetattr(STDIN_FILENO, TCSANOW, &before);
}

/* Ctrl-Z and Ctrl-\ are disabled, since they would leave the terminal without echo. */
void console_take_keys(void) {
    if (tcgetpgrp(STDIN_FILENO) != getpgrp() || tcgetattr(STDIN_FILENO, &before) != 0)
        return;
    struct termios keys = before;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VSUSP] = keys.c_cc[VQUIT] = _POSIX_VDISABLE;
    has_keys = atexit(give_keys_back) == 0 && tcsetattr(STDIN_FILENO, TCSANOW, &keys) == 0;
}

char console_next_key(void) {
    char key = 0;
    if (has_keys && poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0)
        has_keys = read(STDIN_FILENO, &key, 1) == 1;
    return key;
}

size_t console_rows(void) {
    enum { USUAL_ROWS = 24 };
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return !isatty(STDOUT_FILENO) ? 0 : size.ws_row ? size.ws_row : USUAL_ROWS;
}
