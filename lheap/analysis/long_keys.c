#include "lheap/analysis/long_keys.h"

/* `key_starts` has this, or else an odd hash of the only key that has the start. */
enum { SEVERAL_KEYS = 0 };

static bool is_long(Span key) {
    return key.size > LONGEST_NAME || name_is_abbreviated(key);
}

bool long_keys_note(Classes *classes, Span key) {
    if (!is_long(key))
        return true;
    uint64_t start = hash_span(0, name_start(key));
    uint32_t own = (uint32_t)name_hash(0, key) >> 1 | 1;
    uint32_t known = map_get(&classes->key_starts, start);
    return map_put(&classes->key_starts, start,
                   known == NO_ID || known == own ? own : SEVERAL_KEYS);
}

void key_add_quoted(const Graph *graph, const Classes *classes, ObjectIndex key,
                    ShortString *text) {
    Span name = object_text(graph, key);
    bool by_start = is_long(name) ? map_get(&classes->key_starts, hash_span(0, name_start(name))) !=
                                        SEVERAL_KEYS
                                  : key != NO_ID && object_text_lacks_its_end(graph, key);
    ShortString cut = {0};
    if (by_start) {
        short_string_add(&cut, name_start(name));
        short_string_add(&cut, span_of("..."));
    }
    short_string_add_quoted(text, by_start ? short_string_span(&cut) : name);
}
