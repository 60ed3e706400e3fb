/* Lua's names, which unlike those of <ctype.h> do not depend on the host's locale. */
#pragma once

#include "core/base/span.h"

static inline bool is_name_letter(char character) {
    return character == '_' || ((character | 0x20) >= 'a' && (character | 0x20) <= 'z');
}

static inline bool is_name_character(char character) {
    return is_name_letter(character) || (character >= '0' && character <= '9');
}

static inline bool is_identifier(Span text) {
    for (size_t i = 0; i < text.size; i++) {
        if (!is_name_character(text.bytes[i]))
            return false;
    }
    return text.size && is_name_letter(text.bytes[0]);
}
