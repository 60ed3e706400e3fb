#include "embed/structs.h"

#include "embed/errors.h"

#include <errno.h>
#include <string.h>

/* No struct will grow to this, so a larger size was never set. */
enum { LARGEST_STRUCT = 4096 };

static Status read_size(const void *callers, size_t first_size, size_t *size) {
    *size = *(const size_t *)callers ? *(const size_t *)callers : first_size;
    if (*size < sizeof *size || *size > LARGEST_STRUCT)
        return error_note_format(STATUS_BAD_OPTION,
                                 "the field 'size' is %zu, not its struct's size", *size);
    return STATUS_OK;
}

Status struct_read(const void *given, void *whole, size_t size, size_t first_size) {
    memset(whole, 0, size);
    if (!given)
        return STATUS_OK;
    size_t given_size;
    if (read_size(given, first_size, &given_size))
        return STATUS_BAD_OPTION;
    for (size_t at = size; at < given_size; at++) {
        if (((const char *)given)[at])
            return error_note_detail(
                STATUS_BAD_OPTION,
                "the options set a field that this version of lprof does not have");
    }
    memcpy(whole, given, given_size < size ? given_size : size);
    return STATUS_OK;
}

Status struct_write(void *wanted, const void *whole, size_t size, size_t first_size) {
    if (!wanted)
        return error_note_detail(EINVAL, "the struct to fill is NULL");
    size_t wanted_size;
    if (read_size(wanted, first_size, &wanted_size))
        return STATUS_BAD_OPTION;
    size_t start = sizeof(size_t);
    memset((char *)wanted + start, 0, wanted_size - start);
    memcpy((char *)wanted + start, (const char *)whole + start,
           (wanted_size < size ? wanted_size : size) - start);
    return STATUS_OK;
}
