#include "core/base/short_string.h"

enum { START_KEPT = SHORT_STRING_ROOM / 2, END_KEPT = SHORT_STRING_ROOM / 4 };

void short_string_overflow(ShortString *string, Span text) {
    char joined[2 * SHORT_STRING_ROOM];
    memcpy(joined, string->bytes, string->size);
    size_t added = abbreviate(text, START_KEPT, END_KEPT, joined + string->size);
    string->size =
        abbreviate((Span){joined, string->size + added}, START_KEPT, END_KEPT, string->bytes);
}

void short_string_add_name(ShortString *string, Span name) {
    char scratch[LONGEST_NAME];
    short_string_add(string, name_abbreviate(name, scratch));
}

void short_string_add_source(ShortString *string, Span source) {
    enum { START = 24, END = 81 };
    char scratch[START + END + ABBREVIATION_OVERHEAD];
    short_string_add(string, (Span){scratch, abbreviate(source, START, END, scratch)});
}

void short_string_add_quoted(ShortString *string, Span name) {
    static const char HEX[] = "0123456789abcdef";
    char scratch[LONGEST_NAME];
    char quoted[4 * LONGEST_NAME + 2] = "\"";
    size_t size = 1;
    name = name_abbreviate(name, scratch);
    for (size_t at = 0; at < name.size; at++) {
        unsigned char byte = (unsigned char)name.bytes[at];
        bool is_control = byte < ' ' || byte == 0x7F;
        if (is_control || byte == '"' || byte == '\\')
            quoted[size++] = '\\';
        if (is_control) {
            quoted[size++] = 'x';
            quoted[size++] = HEX[byte >> 4];
        }
        quoted[size++] = (char)(is_control ? HEX[byte & 0xF] : byte);
    }
    quoted[size++] = '"';
    short_string_add(string, (Span){quoted, size});
}
