#include "core/base/escape.h"

/* The length of the well-formed character at `at`, or 0. libc's decoders follow the host's locale.
 */
static size_t character_size(Span text, size_t at) {
    const unsigned char *bytes = (const unsigned char *)text.bytes + at;
    if (bytes[0] < 0x80)
        return 1;
    size_t size = 2 + (size_t)(bytes[0] >= 0xE0) + (size_t)(bytes[0] >= 0xF0);
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4 || size > text.size - at)
        return 0;
    uint32_t point = bytes[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3FU);
    }
    static const uint32_t SMALLEST[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point >= SMALLEST[size] && point <= 0x10FFFF && !surrogate ? size : 0;
}

/* The same, but 0 for a control character too. */
static size_t printable_size(Span text, size_t at) {
    size_t size = character_size(text, at);
    unsigned char first = (unsigned char)text.bytes[at];
    bool upper_control = size == 2 && first == 0xC2 && (unsigned char)text.bytes[at + 1] < 0xA0;
    return first < ' ' || first == 0x7F || upper_control ? 0 : size;
}

static void write_hex(Sink *sink, const char *prefix, char byte) {
    static const char DIGITS[] = "0123456789abcdef";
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

size_t escape_plain_width(Span text) {
    size_t width = 0;
    for (size_t at = 0; at < text.size;) {
        size_t size = printable_size(text, at);
        width += size ? 1 : strlen("\\xNN");
        at += size ? size : 1;
    }
    return width;
}
