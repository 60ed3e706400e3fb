#include "attach/still_copy.h"

#include "core/os/target_pause.h"

#include <errno.h>

enum {
    MOST_PAUSES = 12,
    LOOKS_BEFORE_A_PAUSE = 8,
    READ_AHEAD = 64 << 10,
    LARGEST_TRANSFER = 4 << 20
};

/* Walking a heap takes about as long as copying so many times its size. */
enum { WALK_TO_COPY = 10 };

static const char UNBALANCED[] =
    "The objects do not add up to Lua's own count, so some are missing or have wrong sizes. The "
    "program was in the middle of changing its heap, or its Lua is not built as usual; compare "
    "bytes with gc_bytes in info(), and take another snapshot.";

typedef struct {
    ForeignState *state;
    Snapshot *snapshot;
    AddressList threads;
    Status status;
    bool is_closed;
} Pending;

typedef struct {
    Subject *subject;
    const StillRequest *request;
    VEC(Pending) pending;
    uint64_t memory_in_use;
    uint64_t resident_bytes;
    bool walks_in_the_pause;
    bool forgiving;
} Session;

static void drop_result(Pending *pending) {
    snapshot_release(pending->snapshot);
    pending->snapshot = NULL;
    VEC_FREE(&pending->threads);
}

static void capture(const Session *session, Pending *pending) {
    ForeignState *state = pending->state;
    HeapRequest request = {session->request->kept_text, session->memory_in_use, session->forgiving,
                           session->request->with_threads ? &pending->threads : NULL};
    bool lacked_room = state->mirror->lacked_room;
    state->mirror->lacked_room = false;
    pending->is_closed = !state->reader->heap_bytes(state);
    pending->snapshot = snapshot_new();
    Graph *graph = pending->snapshot ? &pending->snapshot->graph : NULL;
    pending->status = graph ? graph_init(graph, span_of(session->subject->target.name)) : ENOMEM;
    if (!pending->status)
        pending->status = state->reader->capture(state, request, graph);
    /* A read that failed for our own lack of memory says nothing about the heap. */
    if (state->mirror->lacked_room &&
        (pending->is_closed || pending->status || graph->bytes != graph->gc_bytes))
        pending->status = ENOMEM;
    state->mirror->lacked_room |= lacked_room;
    if (!pending->status) {
        graph->rss = session->resident_bytes;
        graph->process = (uint32_t)session->subject->target.process;
    }
    if (!pending->status && graph->bytes != graph->gc_bytes)
        pending->status = warnings_add(&graph->warnings, UNBALANCED);
    if (pending->status)
        drop_result(pending);
}

static void capture_all(void *context) {
    Session *session = context;
    for (size_t i = 0; i < session->pending.count; i++)
        capture(session, &session->pending.items[i]);
}

static bool add_size(void *total, uintptr_t start, uintptr_t end) {
    *(uint64_t *)total += end - start;
    return true;
}

static bool reserve_range(void *mirror, uintptr_t start, uintptr_t end) {
    mirror_reserve(mirror, start, end - start);
    return true;
}

static bool want_range(void *mirror, uintptr_t start, uintptr_t end) {
    for (; start < end; start += LARGEST_TRANSFER)
        mirror_want(mirror, start, end - start < LARGEST_TRANSFER ? end - start : LARGEST_TRANSFER);
    return true;
}

static void copy_all(void *context) {
    Subject *subject = ((Session *)context)->subject;
    target_each_writable(&subject->target, want_range, &subject->mirror);
    mirror_flush(&subject->mirror);
}

static void read_in_pause(void *context) {
    Session *session = context;
    session->resident_bytes = target_resident_bytes(&session->subject->target);
    (session->walks_in_the_pause ? capture_all : copy_all)(session);
}

/* Where Lua has only a little of a large process, walking it is the quicker way to copy it. */
static void prepare(Session *session) {
    Subject *subject = session->subject;
    uint64_t lua_bytes = 0;
    mirror_forget(&subject->mirror);
    for (size_t i = 0; i < session->pending.count; i++)
        lua_bytes +=
            session->pending.items[i].state->reader->heap_bytes(session->pending.items[i].state);
    session->memory_in_use = 0;
    target_each_writable(&subject->target, add_size, &session->memory_in_use);
    session->walks_in_the_pause = lua_bytes < session->memory_in_use / WALK_TO_COPY;
    mirror_free(&subject->mirror);
    if (subject->target.process && !session->walks_in_the_pause)
        target_each_writable(&subject->target, reserve_range, &subject->mirror);
}

/* Leaves pending the states that are worth another try. */
static Status hand_over(Session *session) {
    const StillRequest *request = session->request;
    Status status = STATUS_OK;
    size_t left = 0;
    for (size_t i = 0; i < session->pending.count; i++) {
        Pending *pending = &session->pending.items[i];
        bool is_unreadable = pending->status == STATUS_HEAP_UNREADABLE;
        status = status || is_unreadable ? status : pending->status;
        if (!status && !pending->is_closed && (!is_unreadable || session->forgiving))
            status = request->use(request->context, pending->state, pending->snapshot,
                                  &pending->threads);
        drop_result(pending);
        if (is_unreadable && !pending->is_closed && !session->forgiving)
            session->pending.items[left++] = *pending;
    }
    session->pending.count = left;
    return status;
}

static Status capture_from_core(Session *session) {
    prepare(session);
    session->forgiving = true;
    capture_all(session);
    return hand_over(session);
}

static Status capture_from_process(Session *session) {
    Target *target = &session->subject->target;
    Status status = STATUS_OK;
    bool spares_sleepers = true;
    for (size_t pauses = 1; !status && session->pending.count; pauses++) {
        Sleepers sleepers = {0};
        status = target_refresh(target);
        if (!status && spares_sleepers)
            status = sleepers_note(target, &sleepers);
        prepare(session);
        session->forgiving |= pauses >= MOST_PAUSES;
        Pause pause = {&sleepers, pauses * LOOKS_BEFORE_A_PAUSE, read_in_pause, session};
        status = status ? status : target_pause(target, &pause);
        map_free(&sleepers);
        spares_sleepers &= !pause.disturbed;
        for (size_t i = 0; (status || pause.disturbed) && i < session->pending.count; i++)
            drop_result(&session->pending.items[i]);
        if (status || pause.disturbed)
            continue;
        if (!session->walks_in_the_pause)
            capture_all(session);
        status = hand_over(session);
        /* If every thread was asleep, another pause would find the same heap, so the next result is
         * accepted as it is. */
        session->forgiving |= !pause.stopped_any;
    }
    return status;
}

Status still_copy_capture(Subject *subject, const StillRequest *request) {
    Session session = {subject, request};
    Status status = STATUS_OK;
    for (size_t i = 0; i < subject->states.count && !status; i++) {
        if (!request->only_state || request->only_state == i + 1)
            status = VEC_PUSH(&session.pending, (Pending){subject->states.items[i]}) ? STATUS_OK
                                                                                     : ENOMEM;
    }
    subject->mirror.read_ahead = READ_AHEAD;
    if (!status)
        status = (subject->target.process ? capture_from_process : capture_from_core)(&session);
    subject->mirror.read_ahead = 0;
    mirror_free(&subject->mirror);
    VEC_FREE(&session.pending);
    return status;
}
