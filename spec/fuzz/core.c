/* A libFuzzer target for the reader of core files: their headers, segments and notes. memory.c
 * damages what the segments hold. */
#include "core/os/target_files.h"
#include "spec/fuzz/image.h"

static void examine(Subject *subject) {
    target_find_lua(&subject->target, 0);
    sample_running(subject);
    subject_search(subject, SIZE_MAX);
    list_stacks(subject);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    examine_image((Span){(const char *)bytes, size}, examine);
    return 0;
}

/* A byte that is put in or taken out would move all that follows, so fields change in place. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed) {
    enum { FIELD = sizeof(uint64_t), MOST_CHANGES = 3, RARELY = 32 };
    uint64_t random = hash_word(0, seed);
    if (size < HEADING_BYTES)
        return LLVMFuzzerMutate(bytes, size, most);
    if (random % RARELY == 0)
        return (random >> 8) % (random & RARELY ? size : HEADING_BYTES);
    size_t fields = HEADING_BYTES / FIELD;
    while (fields > 1 && !bytes[(fields - 1) * FIELD])
        fields--;
    for (uint64_t changes = (random >> 8) % MOST_CHANGES + 1; changes; changes--) {
        random = hash_word(0, random);
        uint8_t *field = bytes + (random >> 8) % fields * FIELD;
        if (random % 4)
            LLVMFuzzerMutate(field, FIELD, FIELD);
        else
            memmove(field, bytes + (random >> 36) % fields * FIELD, FIELD);
    }
    return size;
}
