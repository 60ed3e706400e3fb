#include "core/format/format.h"

#include <strings.h>

static const struct {
    const char *name;
    const char *extension;
} FORMATS[FORMAT_COUNT] = {
    [FORMAT_LPROF_FILE] = {"native", ".lprof"},
    [FORMAT_TEXT] = {"text", ".txt"},
    [FORMAT_JSON] = {"json", ".json"},
    [FORMAT_HTML] = {"html", ".html"},
    [FORMAT_PPROF] = {"pprof", ".pb.gz"},
    [FORMAT_FOLDED] = {"folded", ".folded"},
    [FORMAT_CPUPROFILE] = {"cpuprofile", ".cpuprofile"},
    [FORMAT_HEAPPROFILE] = {"heapprofile", ".heapprofile"},
    [FORMAT_HEAPSNAPSHOT] = {"heapsnapshot", ".heapsnapshot"},
    [FORMAT_TRACE] = {"trace", ".trace"},
};

const char *format_name(Format format) {
    return FORMATS[format].name;
}

const char *format_extension(Format format) {
    return FORMATS[format].extension;
}

Format format_from_name(Span name) {
    Format format = 0;
    while (format < FORMAT_COUNT && !span_is(name, FORMATS[format].name))
        format++;
    return format;
}

static bool has_extension(Span name, const char *extension) {
    size_t size = strlen(extension);
    return name.size >= size && strcasecmp(name.bytes + name.size - size, extension) == 0;
}

bool format_from_path(const char *path, Format *format) {
    Span name = span_after_last(span_of(path), "/");
    for (*format = 0; *format < FORMAT_COUNT; ++*format) {
        if (has_extension(name, FORMATS[*format].extension))
            return true;
    }
    /* DevTools shows allocation traces only under this name. */
    *format = has_extension(name, ".heaptimeline") ? FORMAT_HEAPSNAPSHOT : FORMAT_LPROF_FILE;
    return *format != FORMAT_LPROF_FILE || !strchr(name.bytes, '.');
}
