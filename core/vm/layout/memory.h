/* How the walkers read Lua's memory. They read it in no other way, so a file that defines
 * VM_LOCATE and compiles them again decides where each address leads. */
#pragma once

#include "core/base/span.h"
#include "core/vm/layout/facts.h"

#ifdef VM_OUTSIDE
#include "core/vm/layout/foreign_memory.h"
#define VM_LOCATE foreign_locate
#define VM_LOCATE_SPAN foreign_span
enum { VM_IS_OUTSIDE = true };
#else
#define VM_LOCATE_SPAN(address, size) ((Span){VM_LOCATE(address, size), size})
enum { VM_IS_OUTSIDE = false };
#endif

#ifndef VM_LOCATE
#define VM_LOCATE(address, size) (address)
#endif

/* Adds as integers, since a pointer from another process may be null, or wrap around. */
static inline void *field_at(const void *base, size_t offset) {
    return (void *)((uintptr_t)base + offset);
}

/* memcpy keeps these free of aliasing trouble, and compiles to one load. */
#define DEFINE_READER(name, Type)                                                                  \
    static inline Type name(const void *base, size_t offset) {                                     \
        Type value;                                                                                \
        memcpy(&value, VM_LOCATE(field_at(base, offset), sizeof value), sizeof value);             \
        return value;                                                                              \
    }
DEFINE_READER(read_pointer, void *)
DEFINE_READER(read_word, uintptr_t)
DEFINE_READER(read_int, int32_t)
DEFINE_READER(read_short, uint16_t)
DEFINE_READER(read_byte, uint8_t)

/* From outside the result may be shorter than `size`, and need not be followed by a NUL. */
static inline Span read_span(const void *bytes, size_t size) {
    return VM_LOCATE_SPAN(bytes, size);
}

/* These two are for memory that is mapped, but may have been freed. */
__attribute__((no_sanitize("address", "thread"))) static inline uintptr_t
read_doubtful(const void *base, size_t offset) {
    if (VM_IS_OUTSIDE)
        return read_word(base, offset);
    return *(const volatile uintptr_t *)VM_LOCATE(field_at(base, offset), sizeof(uintptr_t));
}

__attribute__((no_sanitize("address", "thread"))) static inline uint8_t
read_doubtful_byte(const void *base, size_t offset) {
    return *(const volatile uint8_t *)VM_LOCATE(field_at(base, offset), 1);
}
