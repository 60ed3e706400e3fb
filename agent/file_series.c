#include "agent/file_series.h"

#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/file.h"
#include "core/os/process.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

Status series_open(Series *series, const char *pattern, size_t keep) {
    series->keep = keep;
    series->pattern = strdup(pattern);
    series->directory = series->pattern ? file_absolute(".") : NULL;
    if (series->directory)
        series->directory[strlen(series->directory) - 1] = '\0';
    return series->directory || (series->pattern && file_is_absolute(pattern)) ? STATUS_OK : errno;
}

bool series_uses(const Series *series, char letter) {
    for (const char *at = series->pattern; (at = strchr(at, '%')) && at[1]; at += 2) {
        if (at[1] == letter)
            return true;
    }
    return false;
}

/* To the millisecond, since a file with the name of the one before would replace it. */
static void write_time(char *text, size_t size) {
    int64_t now = clock_calendar();
    struct tm date = clock_date(now);
    size_t used = strftime(text, size, "%Y%m%dT%H%M%S", &date);
    (void)snprintf(text + used, size - used, ".%03dZ",
                   (int)(now % NS_PER_SECOND / NS_PER_MILLISECOND));
}

static void put_field(const Series *series, char letter, Sink *sink) {
    enum { LONGEST_HOST_NAME = 255 };
    char text[LONGEST_HOST_NAME + 1] = {letter};
    if (letter == 'p')
        (void)snprintf(text, sizeof text, "%d", process_id());
    else if (letter == 'n')
        (void)snprintf(text, sizeof text, "%zu", series->number + 1);
    else if (letter == 't')
        write_time(text, sizeof text);
    else if (letter == 'h')
        process_host_name(text, sizeof text);
    sink_text(sink, text);
}

static void put_path(const void *document, Sink *sink) {
    const Series *series = document;
    if (!file_is_absolute(series->pattern) && series->directory)
        sink_text(sink, series->directory);
    for (const char *at = series->pattern; *at; at++) {
        if (*at == '%' && at[1])
            put_field(series, *++at, sink);
        else
            sink_char(sink, *at);
    }
    sink_char(sink, '\0');
}

char *series_next(const Series *series) {
    Bytes path = {0};
    if (sink_run(put_path, series, sink_to_vec, &path))
        VEC_FREE(&path);
    return path.items;
}

char *series_fill_in(const Series *series, const char *pattern) {
    Series other = *series;
    other.pattern = (char *)pattern;
    return series_next(&other);
}

void series_add(Series *series, char *path) {
    size_t count = series->written.count;
    series->number++;
    if ((count && strcmp(series->written.items[count - 1], path) == 0) ||
        !VEC_PUSH(&series->written, path)) {
        free(path);
    } else if (count == series->keep) {
        file_remove(series->written.items[0]);
        free(series->written.items[0]);
        memmove(series->written.items, series->written.items + 1,
                --series->written.count * sizeof path);
    }
}

void series_restart(Series *series) {
    while (series->written.count)
        free(series->written.items[--series->written.count]);
    series->number = 0;
}

void series_free(Series *series) {
    series_restart(series);
    VEC_FREE(&series->written);
    free(series->pattern);
    free(series->directory);
    *series = (Series){0};
}
