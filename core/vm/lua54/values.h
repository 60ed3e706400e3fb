/* Booleans and userdata in Lua 5.4 and 5.5. */
#pragma once

#include "core/vm/layout/common.h"

static inline bool vm_is_true(Value value) {
    return value.tag == TAG_TRUE;
}

static inline size_t user_value_count(const void *userdata) {
    return read_short(userdata, USERDATA_VALUE_COUNT);
}

/* The user values end where the payload begins. */
static inline size_t user_value_offset(size_t index) {
    return vm_measured.userdata_with_a_value + (index - 1) * USERDATA_VALUE_SIZE;
}

static inline Value user_value(const void *userdata, size_t index) {
    return vm_value_at(field_at(userdata, user_value_offset(index)));
}

static inline size_t userdata_header_size(const void *userdata) {
    size_t count = user_value_count(userdata);
    return count ? user_value_offset(count) : USERDATA_PLAIN_SIZE;
}
