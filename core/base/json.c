#include "core/base/json.h"

#include "core/base/escape.h"
#include "core/base/units.h"

static void start_value(Json *json, const char *key) {
    if (json->after_value)
        sink_char(json->sink, ',');
    if (key) {
        escape_json(json->sink, span_of(key));
        sink_char(json->sink, ':');
    }
    json->after_value = true;
}

void json_open(Json *json, const char *key, char bracket) {
    start_value(json, key);
    sink_char(json->sink, bracket);
    json->after_value = false;
}

void json_close(Json *json, char bracket) {
    sink_char(json->sink, bracket);
    json->after_value = true;
}

void json_string(Json *json, const char *key, Span value) {
    start_value(json, key);
    escape_json(json->sink, value);
}

void json_integer(Json *json, const char *key, int64_t value) {
    start_value(json, key);
    sink_integer(json->sink, value);
}

void json_boolean(Json *json, const char *key, bool value) {
    start_value(json, key);
    sink_text(json->sink, value ? "true" : "false");
}

void json_decimal(Json *json, const char *key, int64_t scaled, int decimals) {
    Label number = units_decimal(scaled, decimals);
    start_value(json, key);
    sink_span(json->sink, label_span(&number));
}
