#include "core/vm/layout/foreign_memory.h"

#include <setjmp.h>

Mirror *foreign_mirror;
static WalkLimits left;
static jmp_buf escape;

bool foreign_walk(Mirror *mirror, WalkLimits limits, void (*walk)(void *context), void *context) {
    foreign_mirror = mirror;
    left = limits;
    if (setjmp(escape) != 0)
        return false;
    walk(context);
    return true;
}

void foreign_set_limits(WalkLimits limits) {
    left = limits;
}

static void spend(size_t *allowance, size_t amount) {
    if (*allowance < amount)
        longjmp(escape, 1);
    *allowance -= amount;
}

const void *foreign_locate(const void *address, size_t size) {
    static const uintptr_t ZEROS;
    spend(&left.reads, 1);
    const void *copy = mirror_at(foreign_mirror, (uintptr_t)address, size);
    if (!copy)
        spend(&left.faults, 1);
    return copy ? copy : &ZEROS;
}

Span foreign_span(const void *address, size_t size) {
    enum { BYTES_FOR_A_READ = 512, READS_FOR_A_FAILURE = 64 };
    size = size < left.longest_span ? size : left.longest_span;
    const char *copy = size ? mirror_at(foreign_mirror, (uintptr_t)address, size) : "";
    spend(&left.reads, 1 + size / BYTES_FOR_A_READ + (copy ? 0 : READS_FOR_A_FAILURE));
    return copy ? (Span){copy, size} : span_of("");
}
