#include "core/base/format.h"

#include "core/base/span.h"

#include <strings.h>

static const struct {
    const char *name;
    const char *extension;
} FORMATS[FORMAT_COUNT] = {
    [FORMAT_NATIVE] = {"native", ".lprof"},  [FORMAT_TEXT] = {"text", ".txt"},
    [FORMAT_JSON] = {"json", ".json"},       [FORMAT_PPROF] = {"pprof", ".pb.gz"},
    [FORMAT_FOLDED] = {"folded", ".folded"}, [FORMAT_CPUPROFILE] = {"cpuprofile", ".cpuprofile"},
};

const char *format_name(Format format) {
    return FORMATS[format].name;
}

const char *format_extension(Format format) {
    return FORMATS[format].extension;
}

bool format_from_path(const char *path, Format *format) {
    Span name = span_after_last(span_of(path), "/");
    for (*format = 0; *format < FORMAT_COUNT; ++*format) {
        Span extension = span_of(FORMATS[*format].extension);
        if (name.size >= extension.size &&
            strcasecmp(name.bytes + name.size - extension.size, extension.bytes) == 0)
            return true;
    }
    *format = FORMAT_NATIVE;
    return !strchr(name.bytes, '.');
}
