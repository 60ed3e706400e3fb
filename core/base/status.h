/* The result of anything that can fail. */
#pragma once

/* Zero is success, a positive value is an errno, and a negative one is listed below. The C API
 * returns these, so their numbers must not change. */
typedef int Status;

enum {
    STATUS_OK = 0,
    STATUS_FILE_EMPTY = -1,
    STATUS_FILE_FOREIGN = -2,
    STATUS_FILE_TRUNCATED = -3,
    STATUS_FILE_DAMAGED = -4,
    STATUS_FILE_NEWER = -5,
    STATUS_NOT_A_PROFILE = -6,
    STATUS_TOO_LARGE = -7,
    STATUS_SIGNAL_BLOCKED = -8,
    STATUS_TOO_MANY_TIMERS = -9,
    STATUS_STATE_CLOSING = -10,
    STATUS_TOO_MANY_ALLOCATOR_LINKS = -11,
    STATUS_NOT_A_SNAPSHOT = -12,
    STATUS_CANCELLED = -13,
    STATUS_CHILD_DIED = -14,
    STATUS_NO_UNWINDER = -15,
    STATUS_UNKNOWN_LUA = -16,
    STATUS_BAD_OPTION = -17,
    STATUS_BAD_FORMAT = -18,
    STATUS_WRITER_FAILED = -19,
    STATUS_NOT_A_CORE = -20,
    STATUS_HEAP_UNREADABLE = -21,
    STATUS_ALREADY_TRACED = -22,
    STATUS_TOO_MANY_LABELS = -23,
    STATUS_NOT_ON_THIS_SYSTEM = -24,
    STATUS_NO_NATIVE_FRAMES = -25,
    STATUS_NO_FORK = -26,
    STATUS_NO_SIGNALS = -27,
    STATUS_NO_WATCHED_SIZE = -28,
};

const char *status_message(Status status);

/* The status itself if it is an errno, else the nearest one. */
int status_errno(Status status);
