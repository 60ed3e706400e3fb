#include "embed/errors.h"

#include "core/base/memory.h"
#include "core/vm/layout/lua_api.h"
#include "embed/lprof.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_key_t message_key;
static THREAD_LOCAL Status last_status;

static void make_key(void) {
    pthread_key_create(&message_key, free);
}

static char *own_message(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    return pthread_getspecific(message_key);
}

static Status note(Status status, const char *subject, const char *cause) {
    if (!status)
        return status;
    char *message;
    if (asprintf(&message, "%s%s%s", subject ? subject : "", subject ? ": " : "", cause) < 0)
        message = NULL;
    free(own_message());
    if (pthread_setspecific(message_key, message) != 0)
        free(message);
    last_status = status;
    return status;
}

Status error_note(Status status, const char *subject) {
    return status ? note(status, subject, status_message(status)) : status;
}

Status error_note_detail(Status status, const char *detail) {
    return detail ? note(status, NULL, detail) : error_note(status, NULL);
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
