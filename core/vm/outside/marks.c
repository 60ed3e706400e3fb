#include "core/vm/outside/marks.h"

#include "core/vm/proto.h"

Map *vm_marks;

/* A chunk that is loaded where another was freed may get all the same addresses, so the start of
 * its name counts too. */
static uint64_t digest_of_proto(const Proto *proto) {
    enum { OF_THE_NAME = 96 };
    uint64_t hash = hash_word(read_word(proto, PROTO_CODE), read_word(proto, PROTO_CONSTANTS));
    hash = hash_word(hash, (uint32_t)code_size(proto));
    hash = hash_word(hash, (uint32_t)vm_proto_first_line(proto));
    Span name = vm_proto_chunk_name(proto);
    return hash_span(hash + name.size,
                     (Span){name.bytes, name.size < OF_THE_NAME ? name.size : OF_THE_NAME});
}

static uint32_t digest_of(const void *object) {
    uint8_t tag = read_byte(object, OBJECT_TAG);
    uint64_t hash = tag == TAG_PROTO ? digest_of_proto(object)
                                     : hash_word(read_word(object, CLOSURE_CODE),
                                                 read_word(object, CLOSURE_UPVALUES));
    return (uint32_t)hash_word(hash, tag) / 2;
}

bool vm_is_marked(const void *object) {
    uint32_t known = map_get(vm_marks, (uintptr_t)object);
    return known != NO_ID && known == digest_of(object);
}

/* A mark may be lost, so all are dropped once there are too many. */
void vm_mark(const void *object) {
    enum { MOST_MARKS = 1 << 20 };
    uint32_t digest = digest_of(object);
    if (vm_marks->count == MOST_MARKS)
        map_clear(vm_marks);
    map_put(vm_marks, (uintptr_t)object, digest);
}
