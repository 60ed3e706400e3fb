#include "core/profile/export/writers.h"

FormatSet profile_formats(const ProfileFacts *facts) {
    FormatSet signed_values = FORMAT_BIT(FORMAT_LPROF_FILE) | FORMAT_BIT(FORMAT_TEXT) |
                              FORMAT_BIT(FORMAT_JSON) | FORMAT_BIT(FORMAT_HTML) |
                              FORMAT_BIT(FORMAT_PPROF);
    if (facts->is_diff)
        return signed_values;
    return signed_values | FORMAT_BIT(FORMAT_FOLDED) |
           FORMAT_BIT(facts->kind == PROFILE_ALLOC ? FORMAT_HEAPPROFILE : FORMAT_CPUPROFILE);
}

void profile_write(const void *report, Sink *sink) {
    static void (*const WRITERS[FORMAT_COUNT])(const Report *, Sink *) = {
        [FORMAT_LPROF_FILE] = write_lprof_file,
        [FORMAT_TEXT] = write_text,
        [FORMAT_JSON] = write_json,
        [FORMAT_HTML] = write_html,
        [FORMAT_PPROF] = write_pprof,
        [FORMAT_FOLDED] = write_folded,
        [FORMAT_CPUPROFILE] = write_cpuprofile,
        [FORMAT_HEAPPROFILE] = write_heapprofile,
    };
    WRITERS[((const Report *)report)->format](report, sink);
}
