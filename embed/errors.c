#include "embed/errors.h"

#include "core/os/thread.h"
#include "core/vm/layout/lua_api.h"
#include "embed/lprof.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static ThreadKey message_key;
static THREAD_LOCAL Status last_status;

static void make_key(void) {
    thread_key_make(&message_key, free);
}

static char *own_message(void) {
    static Once once = ONCE_INIT;
    run_once(&once, make_key);
    return thread_key_get(message_key);
}

Status error_note_format(Status status, const char *format, ...) {
    char *message;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) < 0)
        message = NULL;
    va_end(arguments);
    free(own_message());
    if (thread_key_set(message_key, message) != 0)
        free(message);
    last_status = status;
    return status;
}

Status error_note(Status status, const char *subject) {
    return status ? error_note_format(status, "%s%s%s", subject ? subject : "", subject ? ": " : "",
                                      status_message(status))
                  : status;
}

Status error_note_detail(Status status, const char *detail) {
    return status && detail ? error_note_format(status, "%s", detail) : error_note(status, NULL);
}

EXPORTED const char *lprof_last_error(void) {
    const char *message = own_message();
    if (message)
        return message;
    return last_status ? status_message(last_status) : "";
}

EXPORTED const char *lprof_strerror(int code) {
    return status_message(code);
}
