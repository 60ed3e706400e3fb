#include "core/base/short_string.h"

enum { START_KEPT = SHORT_STRING_ROOM / 2, END_KEPT = SHORT_STRING_ROOM / 4 };

/* Abbreviates the new text, and the whole if that is not enough. */
void short_string_overflow(ShortString *string, Span text) {
    char joined[SHORT_STRING_ROOM + LONGEST_NAME];
    memcpy(joined, string->bytes, string->size);
    size_t size =
        string->size + abbreviate(text, START_OF_A_NAME, END_OF_A_NAME, joined + string->size);
    if (size <= SHORT_STRING_ROOM)
        memcpy(string->bytes, joined, size);
    else
        size = abbreviate((Span){joined, size}, START_KEPT, END_KEPT, string->bytes);
    string->size = size;
}

void short_string_add_name(ShortString *string, Span name) {
    char scratch[LONGEST_NAME];
    short_string_add(string, name_abbreviate(name, scratch));
}

void short_string_add_source(ShortString *string, Span source) {
    enum { START = 24, END = 78 };
    char scratch[START + END + PATH_OVERHEAD];
    short_string_add(string, (Span){scratch, abbreviate_path(source, START, END, scratch)});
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
