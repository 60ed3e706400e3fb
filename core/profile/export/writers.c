#include "core/profile/export/writers.h"

#include "core/profile/coarse.h"
#include "core/profile/stack_filters.h"

const char *const VIEW_NAMES[] = {"summary", "functions", "lines",  "tree",  "inverted", "types",
                                  "frames",  "owners",    "labels", "zones", "callers",  NULL};
const char *const ROW_ORDER_NAMES[] = {"self", "total", NULL};
const char *const GROUPING_NAMES[] = {"function", "file", NULL};

FormatSet profile_formats(const ProfileFacts *facts) {
    FormatSet signed_values = FORMAT_BIT(FORMAT_LPROF_FILE) | FORMAT_BIT(FORMAT_TEXT) |
                              FORMAT_BIT(FORMAT_JSON) | FORMAT_BIT(FORMAT_HTML) |
                              FORMAT_BIT(FORMAT_PPROF);
    if (facts->is_diff)
        return signed_values;
    return signed_values | FORMAT_BIT(FORMAT_FOLDED) | FORMAT_BIT(FORMAT_TRACE) |
           FORMAT_BIT(facts->kind == PROFILE_ALLOC ? FORMAT_HEAPPROFILE : FORMAT_CPUPROFILE);
}

static void write_format(Report report, Sink *sink) {
    static void (*const WRITERS[FORMAT_COUNT])(const Report *, Sink *) = {
        [FORMAT_LPROF_FILE] = write_lprof_file,
        [FORMAT_TEXT] = write_text,
        [FORMAT_JSON] = write_json,
        [FORMAT_HTML] = write_html,
        [FORMAT_PPROF] = write_pprof,
        [FORMAT_FOLDED] = write_folded,
        [FORMAT_CPUPROFILE] = write_cpuprofile,
        [FORMAT_HEAPPROFILE] = write_heapprofile,
        [FORMAT_TRACE] = write_trace,
    };
    /* Only the native format has a place for calling lines. A trace lists no cells, but needs the
     * tracks. */
    Coarse view = {0};
    if (report.format != FORMAT_LPROF_FILE && report.format != FORMAT_TRACE) {
        Coarseness coarseness =
            report.format == FORMAT_CPUPROFILE ? WITHOUT_CALLERS_OR_LABELS : WITHOUT_CALLERS;
        sink_fail(sink, coarse_make(report.profile, coarseness, &view));
        report.profile = &view.profile;
    }
    if (!sink->status)
        WRITERS[report.format](&report, sink);
    coarse_free(&view);
}

/* Where a format has no views, the callers of a function are the stacks that have it. */
static Selection selection_for_view(const Report *report) {
    bool has_views = report->format == FORMAT_TEXT || report->format == FORMAT_JSON ||
                     report->format == FORMAT_HTML;
    return (Selection){.function =
                           report->view == VIEW_CALLERS && !has_views ? report->name : (Span){0}};
}

void profile_write(const void *document, Sink *sink) {
    Report report = *(const Report *)document;
    Selection for_view = selection_for_view(&report);
    Profile *selected = NULL;
    Profile *grouped = NULL;
    Profile *viewed = NULL;
    report.unfiltered = report.profile;
    sink_fail(sink, profile_select(report.profile, &report.selection, &selected));
    report.profile = selected ? selected : report.profile;
    if (report.grouping == BY_FILE)
        sink_fail(sink,
                  profile_by_file(report.profile,
                                  report.view == VIEW_CALLERS ? report.name : (Span){0}, &grouped));
    report.profile = grouped ? grouped : report.profile;
    sink_fail(sink, profile_select(report.profile, &for_view, &viewed));
    report.profile = viewed ? viewed : report.profile;
    if (!sink->status)
        write_format(report, sink);
    profile_release(selected);
    profile_release(grouped);
    profile_release(viewed);
}
