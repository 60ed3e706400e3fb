#include "core/base/status.h"

#include "core/base/memory.h"

#include <errno.h>
#include <string.h>

/* Linux's EMEDIUMTYPE, which the Lua API gives on every system. */
enum { WRONG_MEDIUM = 124 };

static const struct {
    int nearest_errno;
    const char *message;
} OWN[] = {
    [-STATUS_FILE_EMPTY] = {EINVAL, "the file is empty"},
    [-STATUS_FILE_FOREIGN] = {EINVAL, "not an lprof file (only the native .lprof format loads)"},
    [-STATUS_FILE_TRUNCATED] = {EINVAL, "the file is truncated"},
    [-STATUS_FILE_DAMAGED] = {EINVAL, "the file is damaged"},
    [-STATUS_FILE_NEWER] = {ENOTSUP, "the file was written by a newer lprof; upgrade to read it"},
    [-STATUS_NOT_A_PROFILE] = {WRONG_MEDIUM, "the file holds a heap snapshot, not a profile"},
    [-STATUS_TOO_LARGE] = {EOVERFLOW, "the data is beyond lprof's size limits"},
    [-STATUS_SIGNAL_BLOCKED] = {EPERM, "SIGURG is blocked in this thread; unblock it to profile"},
    [-STATUS_TOO_MANY_TIMERS] = {EAGAIN, "too many profiling timers on this thread"},
    [-STATUS_STATE_CLOSING] = {ECANCELED, "the Lua state is closing"},
    [-STATUS_TOO_MANY_ALLOCATOR_LINKS] = {EAGAIN, "too many allocator hooks in this process"},
    [-STATUS_NOT_A_SNAPSHOT] = {WRONG_MEDIUM, "the file holds a profile, not a heap snapshot"},
    [-STATUS_CANCELLED] = {ECANCELED, "cancelled"},
    [-STATUS_CHILD_DIED] = {ECHILD, "the child process was killed before it finished"},
    [-STATUS_NO_UNWINDER] = {ENOTSUP,
                             "native frames need libunwind 8, and musl or glibc 2.35 or later"},
    [-STATUS_UNKNOWN_LUA] = {ENOTSUP, "lprof cannot read this Lua; lprof_last_error says why"},
    [-STATUS_BAD_OPTION] = {EINVAL, "an option is out of range, or unknown to this version"},
    [-STATUS_BAD_FORMAT] = {EINVAL, "the format is unknown, or cannot hold this data"},
    [-STATUS_WRITER_FAILED] = {EIO, "the writer failed"},
    [-STATUS_NOT_A_CORE] = {EINVAL, "not the core file of a 64-bit program"},
    [-STATUS_HEAP_UNREADABLE] = {EIO, "the Lua heap is damaged, or parts of it are missing"},
    [-STATUS_ALREADY_TRACED] = {EBUSY, "the process cannot be paused"},
    [-STATUS_TOO_MANY_LABELS] = {E2BIG, "a coroutine can have at most 12 labels"},
    [-STATUS_NOT_ON_THIS_SYSTEM] = {ENOTSUP, "not available on this system"},
    [-STATUS_NO_NATIVE_FRAMES] = {ENOTSUP, "native frames are not available on this system"},
    [-STATUS_NO_FORK] = {ENOTSUP, "there is no fork on this system; leave that option out"},
    [-STATUS_NO_SIGNALS] = {ENOTSUP, "there are no signals on this system; use a trigger file"},
    [-STATUS_NO_WATCHED_SIZE] = {ENOTSUP, "the option above is not available on this system"},
};

const char *status_message(Status status) {
    return status < 0 && status > -(int)COUNT_OF(OWN) ? OWN[-status].message : strerror(status);
}

int status_errno(Status status) {
    return status < 0 ? OWN[-status].nearest_errno : status;
}
