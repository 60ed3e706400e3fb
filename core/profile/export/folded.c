/* Folded stacks for flame graph tools: "outer;inner value". Time is in microseconds. */
#include "core/base/units.h"
#include "core/format/escape.h"
#include "core/profile/export/writers.h"
#include "core/profile/query.h"

#include <errno.h>

static void put_place(const Profile *profile, Function function, Sink *sink) {
    sink_text(sink, " (");
    escape_plain(sink, profile_string(profile, function.source), ";");
    if (function.line) {
        sink_char(sink, ':');
        sink_integer(sink, function.line);
    }
    sink_char(sink, ')');
}

static void put_frame(const Profile *profile, FunctionId id, Sink *sink) {
    Function function = profile_function(profile, id);
    escape_plain(sink, profile_string(profile, function.name), ";");
    if (function.kind == FUNCTION_LUA)
        put_place(profile, function, sink);
    if (function.variant) {
        sink_text(sink, " #");
        sink_integer(sink, (int64_t)function.variant + 1);
    }
}

void write_folded(const Report *report, Sink *sink) {
    const Profile *profile = report->profile;
    bool timed = profile_unit(profile, report->metric) == UNIT_NANOSECONDS;
    Outline outline = {0};
    VEC(FunctionId) stack = {0};
    sink_fail(sink, query_outline(profile, report->metric, &outline));
    for (size_t i = 1; i < outline.count && !sink->status; i++) {
        const Branch *branch = &outline.items[i];
        stack.count = branch->depth - 1;
        if (!VEC_PUSH(&stack, branch->function))
            sink_fail(sink, ENOMEM);
        int64_t value = units_round(branch->self, timed ? NS_PER_MICROSECOND : 1);
        if (!value)
            continue;
        for (size_t level = 0; level < stack.count; level++) {
            put_frame(profile, stack.items[level], sink);
            sink_char(sink, level + 1 < stack.count ? ';' : ' ');
        }
        sink_integer(sink, value);
        sink_char(sink, '\n');
    }
    VEC_FREE(&outline);
    VEC_FREE(&stack);
}
