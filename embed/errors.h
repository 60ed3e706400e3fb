/* The whole reason for the calling thread's last failure in the C API. */
#pragma once

#include "core/base/status.h"
#include "core/os/system.h"

/* Each returns the status, and does nothing for success. `subject` and `detail` may be NULL. */
Status error_note(Status status, const char *subject);
Status error_note_detail(Status status, const char *detail);

/* For a failure whose reason is made as by printf. */
Status error_note_format(Status status, const char *format, ...) PRINTF_LIKE(2, 3);
