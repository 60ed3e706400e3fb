/* A streaming JSON writer that places the commas. `key` is NULL for an array's element and for the
 * outermost value. */
#pragma once

#include "core/base/sink.h"

typedef struct {
    Sink *sink;
    bool after_value;
} Json;

/* `bracket` is '{' or '[' to open, and '}' or ']' to close. */
void json_open(Json *json, const char *key, char bracket);
void json_close(Json *json, char bracket);

void json_string(Json *json, const char *key, Span value);
void json_integer(Json *json, const char *key, int64_t value);
void json_boolean(Json *json, const char *key, bool value);

/* Writes scaled / 10^decimals. */
void json_decimal(Json *json, const char *key, int64_t scaled, int decimals);
