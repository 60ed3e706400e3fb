#include "core/os/process.h"
#include "core/os/system.h"

#include <stdio.h>
#include <stdlib.h>

static int (*decide)(void);

#ifdef HAS_ON_EXIT
/* glibc lets an exit handler call exit again, and still runs the remaining handlers. */
static void on_exiting(int status, void *unused) {
    (void)unused;
    int decided = decide();
    if (decided && (status & 0xFF) == 0)
        exit(decided);
}

void process_decide_exit_status(int (*handler)(void)) {
    decide = handler;
    on_exit(on_exiting, NULL);
}
#else
static void on_exiting(void) {
    int decided = decide();
    if (decided) {
        (void)fflush(NULL);
        _Exit(decided);
    }
}

void process_decide_exit_status(int (*handler)(void)) {
    decide = handler;
    process_at_exit(on_exiting);
}
#endif
