/* How the walkers read Lua's memory. They read it in no other way, so a file that defines
 * VM_BEFORE_READ and compiles them again sees every address that they touch. */
#pragma once

#include "core/base/span.h"
#include "core/vm/layout/facts.h"

#ifndef VM_BEFORE_READ
#define VM_BEFORE_READ(address, size)
#endif

static inline void *field_at(const void *base, size_t offset) {
    return (void *)((uintptr_t)base + offset);
}

/* memcpy keeps these free of aliasing trouble, and compiles to one load. */
#define DEFINE_READER(name, Type)                                                                  \
    static inline Type name(const void *base, size_t offset) {                                     \
        Type value;                                                                                \
        VM_BEFORE_READ(field_at(base, offset), sizeof value);                                      \
        memcpy(&value, field_at(base, offset), sizeof value);                                      \
        return value;                                                                              \
    }
DEFINE_READER(read_pointer, void *)
DEFINE_READER(read_word, uintptr_t)
DEFINE_READER(read_int, int32_t)
DEFINE_READER(read_short, uint16_t)
DEFINE_READER(read_byte, uint8_t)

static inline Span read_span(const void *bytes, size_t size) {
    VM_BEFORE_READ(bytes, size);
    return (Span){bytes, size};
}

/* These two are for memory that is mapped, but may have been freed. */
__attribute__((no_sanitize("address", "thread"))) static inline uintptr_t
read_doubtful(const void *base, size_t offset) {
    VM_BEFORE_READ(field_at(base, offset), sizeof(uintptr_t));
    return *(const volatile uintptr_t *)field_at(base, offset);
}

__attribute__((no_sanitize("address", "thread"))) static inline uint8_t
read_doubtful_byte(const void *base, size_t offset) {
    VM_BEFORE_READ(field_at(base, offset), 1);
    return *(const volatile uint8_t *)field_at(base, offset);
}
