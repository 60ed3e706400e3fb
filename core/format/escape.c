#include "core/format/escape.h"

#include "core/base/memory.h"

/* Decodes a character of two to four bytes. */
static uint32_t code_point(const unsigned char *bytes, size_t size) {
    uint32_t point = bytes[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++)
        point = point << 6 | (bytes[i] & 0x3FU);
    return point;
}

/* The length of the well-formed character at `at`, or 0. libc's decoders follow the host's locale.
 */
static size_t character_size(Span text, size_t at) {
    const unsigned char *bytes = (const unsigned char *)text.bytes + at;
    if (bytes[0] < 0x80)
        return 1;
    size_t size = 2 + (size_t)(bytes[0] >= 0xE0) + (size_t)(bytes[0] >= 0xF0);
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4 || size > text.size - at)
        return 0;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
    }
    uint32_t point = code_point(bytes, size);
    static const uint32_t SMALLEST[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point >= SMALLEST[size] && point <= 0x10FFFF && !surrogate ? size : 0;
}

/* Besides the upper controls, those that break a line or change the direction of what follows. */
static bool is_wide_control(uint32_t point) {
    return point < 0xA0 || point == 0x61C || point == 0x200E || point == 0x200F ||
           (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
}

/* As character_size, but 0 for a control character too. */
static size_t printable_size(Span text, size_t at) {
    size_t size = character_size(text, at);
    const unsigned char *bytes = (const unsigned char *)text.bytes + at;
    bool is_control =
        size > 1 ? is_wide_control(code_point(bytes, size)) : bytes[0] < ' ' || bytes[0] == 0x7F;
    return is_control ? 0 : size;
}

static const char DIGITS[] = "0123456789abcdef";

static void write_hex(Sink *sink, const char *prefix, char byte) {
    sink_text(sink, prefix);
    sink_char(sink, DIGITS[(unsigned char)byte >> 4]);
    sink_char(sink, DIGITS[byte & 0xF]);
}

static bool is_plain_in_json(char byte) {
    return byte >= ' ' && byte < 0x7F && byte != '"' && byte != '\\' && byte != '<';
}

void escape_json(Sink *sink, Span text) {
    sink_char(sink, '"');
    size_t plain = 0;
    while (plain < text.size && is_plain_in_json(text.bytes[plain]))
        plain++;
    sink_span(sink, (Span){text.bytes, plain});
    for (size_t at = plain; at < text.size;) {
        size_t size = character_size(text, at);
        char first = text.bytes[at];
        if (size == 0) {
            sink_text(sink, "\\ufffd");
        } else if (size > 1) {
            sink_span(sink, (Span){text.bytes + at, size});
        } else if (first < ' ' || first == 0x7F || first == '<') {
            write_hex(sink, "\\u00", first);
        } else {
            if (first == '"' || first == '\\')
                sink_char(sink, '\\');
            sink_char(sink, first);
        }
        at += size ? size : 1;
    }
    sink_char(sink, '"');
}

void escape_plain(Sink *sink, Span text, const char *reserved) {
    for (size_t at = 0; at < text.size;) {
        size_t size = printable_size(text, at);
        if (size && !strchr(reserved, text.bytes[at]))
            sink_span(sink, (Span){text.bytes + at, size});
        else
            write_hex(sink, "\\x", text.bytes[at]);
        at += size ? size : 1;
    }
}

bool escape_plain_gives(Span text, Span shown) {
    for (size_t at = 0; at < text.size;) {
        size_t size = printable_size(text, at);
        unsigned char byte = (unsigned char)text.bytes[at];
        char hex[] = {'\\', 'x', DIGITS[byte >> 4], DIGITS[byte & 0xF]};
        Span piece = size ? (Span){text.bytes + at, size} : (Span){hex, sizeof hex};
        if (piece.size > shown.size || !span_equal(piece, (Span){shown.bytes, piece.size}))
            return false;
        shown = (Span){shown.bytes + piece.size, shown.size - piece.size};
        at += size ? size : 1;
    }
    return !shown.size;
}

/* Terminals give two columns to East Asian characters and emoji. wcwidth follows the host's locale.
 */
static size_t columns_of(const unsigned char *bytes, size_t size) {
    static const uint32_t WIDE[][2] = {{0x1100, 0x115F},  {0x2E80, 0xA4CF}, {0xAC00, 0xD7A3},
                                       {0xF900, 0xFAFF},  {0xFF00, 0xFF60}, {0x1F300, 0x1FAFF},
                                       {0x20000, 0x3FFFD}};
    if (size < 3)
        return size ? 1 : strlen("\\xNN");
    uint32_t point = code_point(bytes, size);
    for (size_t i = 0; i < COUNT_OF(WIDE); i++) {
        if (point >= WIDE[i][0] && point <= WIDE[i][1])
            return 2;
    }
    return 1;
}

/* Stops before the width would pass `limit`. Returns the bytes measured. */
static size_t measure(Span text, size_t limit, size_t *width) {
    size_t at = 0;
    for (*width = 0; at < text.size;) {
        size_t size = printable_size(text, at);
        size_t columns = columns_of((const unsigned char *)text.bytes + at, size);
        if (*width + columns > limit)
            break;
        *width += columns;
        at += size ? size : 1;
    }
    return at;
}

size_t escape_plain_width(Span text) {
    size_t width;
    measure(text, SIZE_MAX, &width);
    return width;
}

size_t escape_plain_fit(Span text, size_t width) {
    return measure(text, width, &(size_t){0});
}
