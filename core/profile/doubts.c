#include "core/profile/doubts.h"

#include "core/base/units.h"

#include <errno.h>

static const char *const SENTENCES[DOUBT_COUNT] = {
    [DOUBT_CUT_STACKS] =
        "Stacks deeper than the depth option were cut, and the functions in their middle count as "
        "(truncated). Raise depth (--depth) to see them.",
    [DOUBT_SIGNAL_LOST] =
        "The timer was lost: the program blocked, reset or took over its signal, SIGURG, and the "
        "time meanwhile is (unknown). Leave that signal alone, or start recording after the "
        "program has set up its signals.",
    [DOUBT_THREAD_REFUSED] =
        "The state moved to a thread that could not get a timer, so its time there is missing. "
        "Unblock the signal SIGURG in that thread, and check what lprof_attach_thread returns.",
    [DOUBT_PERF_CLOSED] =
        "The program closed the descriptor of the perf timer, so sampling went on at the kernel's "
        "lower rate. Start recording after the program has closed its descriptors.",
    [DOUBT_CALIBRATION] =
        "Calibration failed because this Lua has no unwind tables, so coroutines that C code "
        "resumes count as that code. Build Lua with -fasynchronous-unwind-tables.",
    [DOUBT_COLLECTOR_UNSEEN] =
        "This Lua does not show when its collector runs, so most of that time counts as the code "
        "that allocated. Install libunwind 8, which finds it on the C stack with glibc 2.35 or "
        "later.",
    [DOUBT_LOCKSTEP] =
        "The program is likely in lockstep with the kernel's tick, which timed these samples, so "
        "the shares may be far off. Use timer = \"monotonic\" (--timer monotonic).",
    [DOUBT_UNKNOWN] =
        "Much of this profile is (unknown), since no stack could be read for it. Use a shorter "
        "interval for short-lived threads, and keep the C frames on a fiber under 256 KiB.",
    [DOUBT_WAITS] =
        "The thread spent most of its time waiting, which the cpu clock leaves out. Use clock = "
        "\"wall\" (--mode wall) to see where.",
    [DOUBT_OTHER_THREADS] =
        "Other threads did most of the process's work, and are not in this profile. Use lprof run "
        "--follow, start a recording in each, or call lprof_attach_thread (lprof.attach_thread in "
        "Lua) when this state moves to one.",
    [DOUBT_CHILDREN] =
        "Child processes did most of the work, and are not in this profile. Use lprof run --follow "
        "or lprof exec, or profile them themselves, as with lprof.auto.",
    [DOUBT_UNCOUNTED_FRAMES] =
        "The process has too many allocator hooks, so a frame's allocated bytes are only the "
        "heap's growth. Mark frames in fewer states at once.",
    [DOUBT_TOO_MANY_VALUES] =
        "A label had over 1,024 values, or labels and zones had too many combinations, so the "
        "later ones count as (other). Label with a kind, such as a route, rather than with an id.",
    [DOUBT_TOO_MANY_KEYS] =
        "Some labels were left out, since a sample can have 12 and a recording 64 keys. Put what "
        "varies in the value, not in the key.",
    [DOUBT_TOO_MANY_ZONES] =
        "Zones had over 1,024 names, so the later ones count as (other). Name a zone for its code, "
        "and put what varies in a label.",
    [DOUBT_DEEP_ZONES] =
        "Over 256 zones were open in one coroutine, so some of the inner ones were ended early. "
        "Check that every zone is closed, after an error too.",
    [DOUBT_OVERLAPPING_ZONES] =
        "A line began a zone again before its last one was closed, so the last one was ended "
        "early. Zones must nest: give work that overlaps a coroutine each.",
    [DOUBT_LABELS_ELSEWHERE] =
        "The program gives its labels and zones to another copy of lprof, such as one that it has "
        "linked in, so they are missing here. Record with that copy, as with the C API.",
    [DOUBT_COROUTINES_UNSEEN] =
        "Some coroutines were not seen being made, so their suspended time is missing. Start "
        "recording after the program has set its allocator, and in fewer than 1,000 states.",
    [DOUBT_COROUTINES_SHARED] =
        "Another thread ran this state, so its suspended coroutines could not be read safely from "
        "then on. Call lprof_attach_thread (lprof.attach_thread in Lua) each time that it moves.",
    [DOUBT_WAITS_OVERFLOW] =
        "Suspended time reached its limit of 36 years, and the rest is missing. Rotate the "
        "recording more often.",
    [DOUBT_LINES_FROM_OUTSIDE] =
        "This was read from outside, so the top frame's line may be an earlier one, and calls "
        "under a microsecond are blurred. Both are exact under lprof run.",
    [DOUBT_CALLS_FROM_OUTSIDE] =
        "This was read from outside, so calls under a microsecond are blurred. They are exact "
        "under lprof run.",
    [DOUBT_COLLECTOR_FROM_OUTSIDE] =
        "This Lua may collect garbage unseen from outside, and that time counts as the code that "
        "allocated. It shows under lprof run.",
    [DOUBT_LATE_SAMPLES] =
        "lprof was held up, so the shares may be off, and long gaps are (unknown). Leave a "
        "processor free for it, or use a longer interval (--interval).",
    [DOUBT_THREAD_GUESSED] =
        "Lua ran on a fiber or outside any protected call, so its time went to the thread that "
        "seemed likeliest. Profile from inside, as with the C API, to be sure.",
    [DOUBT_LINES_FROM_HOOK] =
        "On this system a hook takes the samples in Lua code, so a line's time may show at the "
        "next loop, call or return. Go by functions rather than by lines.",
    [DOUBT_COLLECTOR_HIDDEN] =
        "This Lua does not show when its collector runs, so on this system that time counts as the "
        "code that allocated. Lua 5.4.3 and later do show it.",
    [DOUBT_STEPPED_CLOCK] =
        "This system's CPU clock moves in steps, so the calls in which the program waits have some "
        "of the time of the code before them. Use clock = \"wall\" (--mode wall).",
};

/* The first metric's total at and under the entry of that name. -1 for lack of memory. */
static int64_t total_under(const Profile *profile, const char *name) {
    const CallTree *tree = &profile->tree;
    StringId wanted = pool_find(&profile->strings, span_of(name));
    bool *inside = wanted == NO_ID ? NULL : calloc(tree->nodes.count, sizeof *inside);
    if (!inside)
        return wanted == NO_ID ? 0 : -1;
    for (NodeId id = 1; id < tree->nodes.count; id++) {
        Function function = profile_function(profile, tree->nodes.items[id].function);
        inside[id] = inside[tree->nodes.items[id].parent] ||
                     (function.name == wanted && function.kind == FUNCTION_VM);
    }
    int64_t total = 0;
    for (size_t i = 0; i < tree->cells.count; i++)
        total += inside[tree->cells.items[i].node] ? tree->cells.items[i].values[0] : 0;
    free(inside);
    return total;
}

/* The least (unknown) amount worth a warning. A run too short for a sample is all (unknown). */
static int64_t notable_amount(const ProfileFacts *facts) {
    return facts->kind == PROFILE_ALLOC ? 0 : 40 * NS_PER_MILLISECOND + 3 * facts->interval;
}

void doubts_put_warnings(Doubts doubts, Profile *profile) {
    int64_t cut = total_under(profile, TRUNCATED_NAME);
    int64_t unknown = total_under(profile, UNKNOWN_NAME);
    int64_t total = profile->totals[0];
    int64_t running = total - total_under(profile, SUSPENDED_NAME);
    profile_fail(profile, cut < 0 || unknown < 0 ? ENOMEM : STATUS_OK);
    bool explained = doubts & (doubt_if(true, DOUBT_SIGNAL_LOST) | doubt_if(true, DOUBT_LOCKSTEP) |
                               doubt_if(true, DOUBT_LATE_SAMPLES));
    doubts |= doubt_if(cut > total / 200, DOUBT_CUT_STACKS);
    doubts |=
        doubt_if(!explained && unknown > running / 10 && unknown > notable_amount(&profile->facts),
                 DOUBT_UNKNOWN);
    for (Doubt doubt = 0; doubt < DOUBT_COUNT; doubt++) {
        if (doubts & doubt_if(true, doubt))
            profile_fail(profile, warnings_add(&profile->warnings, SENTENCES[doubt]));
    }
}
