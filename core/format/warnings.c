#include "core/format/warnings.h"

#include "core/format/escape.h"

#include <errno.h>

Status warnings_add(Warnings *warnings, const char *sentence) {
    return pool_intern(warnings, span_of(sentence)) == NO_ID ? ENOMEM : STATUS_OK;
}

Status warnings_add_all(Warnings *warnings, const Warnings *others) {
    for (StringId id = 0; id < pool_count(others); id++) {
        if (pool_intern(warnings, pool_get(others, id)) == NO_ID)
            return ENOMEM;
    }
    return STATUS_OK;
}

static void put_wrapped(Span text, size_t column, Sink *sink) {
    while (text.size) {
        const char *space = memchr(text.bytes, ' ', text.size);
        Span word = {text.bytes, space ? (size_t)(space - text.bytes) : text.size};
        size_t width = 1 + escape_plain_width(word);
        if (sink->style.width && column + width > sink->style.width) {
            sink_text(sink, "\n ");
            column = 1;
        }
        sink_char(sink, ' ');
        escape_plain(sink, word, "");
        column += width;
        size_t used = word.size + (space != NULL);
        text = (Span){text.bytes + used, text.size - used};
    }
    sink_char(sink, '\n');
}

void warnings_put_text(const Warnings *warnings, const char *prefix, Sink *sink) {
    for (StringId id = 0; id < pool_count(warnings); id++) {
        sink_text(sink, prefix);
        put_wrapped(pool_get(warnings, id), strlen(prefix), sink);
    }
}

void warnings_put_data(const Warnings *warnings, Data *data) {
    data_open(data, "warnings", '[');
    for (StringId id = 0; id < pool_count(warnings); id++)
        data_string(data, NULL, pool_get(warnings, id));
    data_close(data, ']');
}
