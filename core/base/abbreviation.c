#include "core/base/abbreviation.h"

#define ELLIPSIS "..."
enum { ELLIPSIS_SIZE = 3, DIGITS = 8, MOST_CONTINUATIONS = 3 };
static const char HEX[] = "0123456789abcdef";

static bool is_continuation(char byte) {
    return (byte & 0xC0) == 0x80;
}

Span text_whole_characters(Span text) {
    for (size_t kept = 1; kept <= MOST_CONTINUATIONS && kept <= text.size; kept++) {
        unsigned char byte = (unsigned char)text.bytes[text.size - kept];
        if (is_continuation((char)byte))
            continue;
        size_t needed = 1 + (size_t)(byte >= 0xC2) + (byte >= 0xE0) + (byte >= 0xF0);
        return (Span){text.bytes, needed > kept ? text.size - kept : text.size};
    }
    return text;
}

/* At least `size` bytes if there are so many, from the start of a character. */
static Span text_end(Span text, size_t size) {
    size_t at = text.size > size ? text.size - size : 0;
    for (int back = 0; back < MOST_CONTINUATIONS && at && is_continuation(text.bytes[at]); back++)
        at--;
    return (Span){text.bytes + at, text.size - at};
}

static TextEnds text_ends(Span text) {
    size_t size = text.size < DIGESTED_OF_AN_END ? text.size : DIGESTED_OF_AN_END;
    return (TextEnds){{text.bytes, size}, {text.bytes + text.size - size, size}, text.size};
}

static size_t put(char *into, Span text) {
    if (text.size)
        memcpy(into, text.bytes, text.size);
    return text.size;
}

static size_t put_digest(char *into, TextEnds text) {
    uint64_t digest = hash_span(text.size, text.start);
    if (text.size > text.start.size)
        digest = hash_span(digest, text.end);
    into[0] = '#';
    for (size_t i = 1; i <= DIGITS; i++, digest >>= 4)
        into[i] = HEX[digest & 0xF];
    return 1 + DIGITS;
}

size_t abbreviation_finish(TextEnds text, size_t end_size, char *into) {
    size_t size = put(into, span_of(ELLIPSIS));
    size += put(into + size, text_end(text.end, end_size));
    return size + put_digest(into + size, text);
}

size_t abbreviate(Span text, size_t start_size, size_t end_size, char *into) {
    if (text.size <= start_size + end_size + ABBREVIATION_OVERHEAD)
        return put(into, text);
    size_t size = put(into, text_start(text, start_size));
    return size + abbreviation_finish(text_ends(text), end_size, into + size);
}

size_t abbreviate_path(Span path, size_t start_size, size_t end_size, char *into) {
    if (path.size <= start_size + end_size + PATH_OVERHEAD)
        return put(into, path);
    size_t size = put(into, text_start(path, start_size));
    size += put(into + size, span_of(ELLIPSIS));
    size += put_digest(into + size, text_ends(path));
    size += put(into + size, span_of(ELLIPSIS));
    return size + put(into + size, text_end(path, end_size));
}

/* What abbreviation_finish wrote at the end of a name; empty if nothing. */
static Span ending_of(Span name) {
    if (name.size < END_OF_A_NAME + ABBREVIATION_OVERHEAD ||
        name.bytes[name.size - DIGITS - 1] != '#')
        return span_of("");
    Span end = text_end((Span){name.bytes, name.size - DIGITS - 1}, END_OF_A_NAME);
    Span ending = {end.bytes - ELLIPSIS_SIZE, ELLIPSIS_SIZE + end.size + 1 + DIGITS};
    return span_starts_with(ending, span_of(ELLIPSIS)) ? ending : span_of("");
}

bool name_is_abbreviated(Span name) {
    return ending_of(name).size;
}

Span name_start(Span name) {
    return text_start((Span){name.bytes, name.size - ending_of(name).size}, START_OF_A_NAME);
}

Span name_abbreviate(Span name, char scratch[LONGEST_NAME]) {
    Span ending = ending_of(name);
    if (ending.size) {
        size_t size = put(scratch, name_start(name));
        return (Span){scratch, size + put(scratch + size, ending)};
    }
    return name.size <= LONGEST_NAME
               ? name
               : (Span){scratch, abbreviate(name, START_OF_A_NAME, END_OF_A_NAME, scratch)};
}
