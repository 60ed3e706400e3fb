/* Writes the program's names and strings, which may hold any bytes, as harmless UTF-8. */
#pragma once

#include "core/base/sink.h"

/* A quoted JSON string. Invalid UTF-8 becomes U+FFFD, and it is safe inside a script element. */
void escape_json(Sink *sink, Span text);

/* Text for one line of a terminal. Control characters (the bidirectional ones too), invalid UTF-8
 * and the characters in `reserved` become \xNN. */
void escape_plain(Sink *sink, Span text, const char *reserved);

/* Whether escape_plain writes `shown` for the text, with nothing reserved. */
bool escape_plain_gives(Span text, Span shown);

/* How many columns escape_plain writes with nothing reserved. */
size_t escape_plain_width(Span text);

/* How many bytes from the start fit in so many columns. */
size_t escape_plain_fit(Span text, size_t width);
