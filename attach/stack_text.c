/* Writes a stack dump for people, with like coroutines counted together. The layout may change. */
#include "attach/stack_dump.h"
#include "core/base/units.h"
#include "core/format/escape.h"
#include "core/os/target_threads.h"

#include <errno.h>

enum { STATES_NAMED = 8 };

typedef struct {
    const Coroutine *example;
    int64_t count;
    pid_t os_thread;  /* that an active one is on, or 0 */
    bool has_resumed; /* it is active, but waits for a coroutine further down the stack */
    size_t states[STATES_NAMED + 1]; /* the numbers of the first few that have such coroutines */
    size_t state_count;
} Group;

typedef struct {
    const StackDump *dump;
    Sink *sink;
    VEC(Group) groups;
    int64_t coroutines;
    int64_t finished;
} Page;

static bool is_main(const Coroutine *coroutine) {
    return coroutine->address == coroutine->state->main;
}

static pid_t os_thread_of(const Target *target, const Coroutine *coroutine) {
    const TargetThread *thread = coroutine_os_thread(target, coroutine);
    return thread ? thread->id : 0;
}

/* Each active coroutine is a group of its own. */
static uint64_t likeness(const Stacks *stacks, const Coroutine *coroutine) {
    uint64_t hash = hash_word(2 * coroutine->status + is_main(coroutine),
                              coroutine->status == COROUTINE_ACTIVE ? coroutine->address : 0);
    for (size_t i = 0; i < coroutine->frame_count; i++) {
        const StackFrame *frame = &stacks->frames.items[coroutine->first_frame + i];
        hash = hash_span(hash, (Span){(const char *)frame, sizeof *frame});
    }
    return hash;
}

/* On an OS thread the innermost comes first. A main thread with no buffer is the outermost. */
static int compare_groups(const void *left, const void *right) {
    const Group *a = left;
    const Group *b = right;
    bool active = a->example->status == COROUTINE_ACTIVE;
    if (active != (b->example->status == COROUTINE_ACTIVE))
        return active ? -1 : 1;
    if (a->os_thread != b->os_thread)
        return descending(b->os_thread, a->os_thread);
    uintptr_t depths[] = {a->example->jump_buffer - 1, b->example->jump_buffer - 1};
    if (active && depths[0] != depths[1])
        return depths[0] < depths[1] ? -1 : 1;
    return a->count != b->count ? descending(a->count, b->count)
                                : descending(b->example - a->example, 0);
}

/* The coroutines of a state come together. */
static void join_group(Group *group, const Coroutine *coroutine) {
    size_t number = coroutine->state->number;
    group->count++;
    if (group->state_count <= STATES_NAMED &&
        (!group->state_count || group->states[group->state_count - 1] != number))
        group->states[group->state_count++] = number;
}

static bool make_groups(Page *page) {
    const Stacks *stacks = &page->dump->stacks;
    Map ids = {0};
    bool done = true;
    for (size_t i = 0; done && i < stacks->coroutines.count; i++) {
        const Coroutine *each = &stacks->coroutines.items[i];
        page->coroutines += !is_main(each);
        if (each->status == COROUTINE_IDLE && !is_main(each)) {
            page->finished++;
            continue;
        }
        uint64_t key = likeness(stacks, each);
        uint32_t id = map_get(&ids, key);
        if (id == NO_ID) {
            id = (uint32_t)page->groups.count;
            done = map_put(&ids, key, id) &&
                   VEC_PUSH(&page->groups,
                            ((Group){each, 0, os_thread_of(&page->dump->subject->target, each)}));
        }
        if (done)
            join_group(&page->groups.items[id], each);
    }
    map_free(&ids);
    VEC_SORT(&page->groups, compare_groups);
    for (size_t i = 1; i < page->groups.count; i++) {
        Group *group = &page->groups.items[i];
        group->has_resumed = group->os_thread && group->os_thread == group[-1].os_thread;
    }
    return done;
}

static void put_count(Sink *sink, const char *before, int64_t count, const char *noun) {
    sink_between(sink, before, units_count(count), noun);
    sink_text(sink, count == 1 ? "" : "s");
}

static void put_activity(const Page *page, const Group *group) {
    const StackDump *dump = page->dump;
    if (group->has_resumed) {
        sink_text(page->sink, "waiting for the one above");
        return;
    }
    static const char *const ACTIVITIES[] = {
        [THREAD_RUNNING] = "computing", [THREAD_WAITING] = "blocked", [THREAD_STOPPED] = "stopped"};
    uint32_t activity = map_get(&dump->thread_states, (uint64_t)group->os_thread);
    sink_text(page->sink, activity == NO_ID ? "active" : ACTIVITIES[activity]);
    if (group->os_thread)
        sink_between(page->sink, " on OS thread ", units_decimal(group->os_thread, 0), "");
}

static void put_group_heading(const Page *page, const Group *group) {
    static const char *const STATUSES[] = {[COROUTINE_SUSPENDED] = "suspended",
                                           [COROUTINE_NOT_STARTED] = "not started",
                                           [COROUTINE_FAILED] = "ended by an error",
                                           [COROUTINE_IDLE] = "idle, with no call from the host"};
    const Coroutine *example = group->example;
    Sink *sink = page->sink;
    sink_text(sink, sink->style.colour ? "\n\033[1m" : "\n");
    if (is_main(example) && group->count == 1)
        sink_text(sink, "Main thread");
    else
        put_count(sink, "", group->count, is_main(example) ? " main thread" : " coroutine");
    for (size_t i = 0; page->dump->state_count > 1 && i < group->state_count && i < STATES_NAMED;
         i++)
        sink_between(sink,
                     i                        ? ", "
                     : group->state_count > 1 ? " (states "
                                              : " (state ",
                     units_decimal((int64_t)group->states[i], 0), "");
    if (page->dump->state_count > 1)
        sink_text(sink, group->state_count > STATES_NAMED ? ", ...)" : ")");
    sink_text(sink, ", ");
    if (example->status == COROUTINE_ACTIVE)
        put_activity(page, group);
    else
        sink_text(sink, STATUSES[example->status]);
    if (page->dump->with_locals && group->count > 1 && example->status != COROUTINE_NOT_STARTED &&
        example->frame_count)
        sink_text(sink, " (the values are those of one)");
    sink_text(sink, sink->style.colour ? "\033[0m\n" : "\n");
}

/* The index of the frame's first variable, or of a later frame's. */
static size_t first_variable(const Stacks *stacks, size_t frame) {
    size_t low = 0;
    for (size_t high = stacks->variables.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (stacks->variables.items[middle].frame < frame)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void put_variables(const Stacks *stacks, size_t frame, Sink *sink) {
    for (size_t i = first_variable(stacks, frame);
         i < stacks->variables.count && stacks->variables.items[i].frame == frame; i++) {
        sink_text(sink, "      ");
        escape_plain(sink, pool_get(&stacks->texts, stacks->variables.items[i].name), "");
        sink_text(sink, " = ");
        escape_plain(sink, pool_get(&stacks->texts, stacks->variables.items[i].value), "");
        sink_char(sink, '\n');
    }
}

static Span name_of(const Stacks *stacks, const StackFrame *frame) {
    return frame->function == NO_ID
               ? span_of("")
               : profile_string(stacks->functions,
                                profile_function(stacks->functions, frame->function).name);
}

static void put_frame(const Stacks *stacks, const StackFrame *frame, size_t width, Sink *sink) {
    if (frame->function == NO_ID) {
        if (frame->repeats)
            sink_between(sink, "  ... ", units_count(frame->repeats), " more frames\n");
        return;
    }
    sink_text(sink, "  ");
    escape_plain(sink, name_of(stacks, frame), "");
    for (size_t column = escape_plain_width(name_of(stacks, frame)); column < width; column++)
        sink_char(sink, ' ');
    sink_text(sink, "  ");
    escape_plain(sink,
                 profile_string(stacks->functions,
                                profile_function(stacks->functions, frame->function).source),
                 "");
    if (frame->line)
        sink_between(sink, ":", units_decimal(frame->line, 0), "");
    if (frame->repeats > 1)
        sink_between(sink, "  (", units_count(frame->repeats), " times)");
    sink_char(sink, '\n');
}

static void put_group(const Page *page, const Group *group) {
    enum { WIDEST_COLUMN = 40 };
    const Stacks *stacks = &page->dump->stacks;
    size_t first = group->example->first_frame;
    size_t end = first + group->example->frame_count;
    size_t width = 0;
    for (size_t i = first; i < end; i++) {
        size_t own = escape_plain_width(name_of(stacks, &stacks->frames.items[i]));
        width = own > width && own <= WIDEST_COLUMN ? own : width;
    }
    put_group_heading(page, group);
    for (size_t i = first; i < end; i++) {
        put_frame(stacks, &stacks->frames.items[i], width, page->sink);
        put_variables(stacks, i, page->sink);
    }
}

static void put_heading(const Page *page) {
    const StackDump *dump = page->dump;
    const Target *target = &dump->subject->target;
    Sink *sink = page->sink;
    escape_plain(sink, span_of(*target->name ? target->name : "core"), "");
    if (target->process)
        sink_between(sink, " (", units_decimal(target->process, 0), ")");
    sink_between(sink, ": ", units_bytes((int64_t)dump->heap_bytes), " of Lua");
    if (dump->state_count > 1)
        put_count(sink, " in ", (int64_t)dump->state_count, " state");
    put_count(sink, ", ", page->coroutines, " coroutine");
    if (page->finished)
        sink_between(sink, " (", units_count(page->finished), " finished)");
    sink_char(sink, '\n');
    if (dump->is_partial)
        sink_text(sink, "Warning: part of the heap could not be read, so coroutines or frames may "
                        "be missing.\n");
}

void stack_dump_write(const void *dump, Sink *sink) {
    Page page = {dump, sink};
    sink_fail(sink, make_groups(&page) ? STATUS_OK : ENOMEM);
    put_heading(&page);
    bool is_doubtful = false;
    for (size_t i = 0; i < page.groups.count && i < page.dump->limit; i++) {
        put_group(&page, &page.groups.items[i]);
        is_doubtful |= page.groups.items[i].example->has_doubtful_line;
    }
    if (page.groups.count > page.dump->limit)
        sink_between(sink, "\n... and ",
                     units_count((int64_t)(page.groups.count - page.dump->limit)),
                     " more; --limit shows them\n");
    if (is_doubtful)
        sink_text(
            sink,
            "\nA running function's line is the last that Lua saved, and may be an earlier one.\n");
    VEC_FREE(&page.groups);
}
