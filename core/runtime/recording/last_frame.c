#include "core/runtime/recording/last_frame.h"

#include "core/base/sort.h"

static bool add_text(LastFrame *last, Span bytes, FrameText *text) {
    *text = (FrameText){last->texts.count, bytes.size};
    char *room = VEC_EXTEND(&last->texts, bytes.size + 1);
    if (room && bytes.size)
        memcpy(room, bytes.bytes, bytes.size);
    return room;
}

/* A native function's name is too slow to look up, so it counts as its caller. */
static bool is_shown(const CodeEntry *entry) {
    return entry->kind != FUNCTION_NATIVE && !code_is_hosts_entry(entry);
}

/* NULL for lack of memory. */
static FunctionSum *sum_of(LastFrame *last, FunctionId function) {
    uint32_t *id = &last->sum_ids.items[function];
    if (*id >= last->sums.count || last->sums.items[*id].function != function) {
        *id = (uint32_t)last->sums.count;
        if (!VEC_PUSH(&last->sums, (FunctionSum){function}))
            return NULL;
    }
    return &last->sums.items[*id];
}

static bool add_to_sum(LastFrame *last, FunctionId function, const Share *share, size_t number,
                       bool is_innermost) {
    FunctionSum *sum = sum_of(last, function);
    if (!sum)
        return false;
    sum->self += is_innermost ? share->values[0] : 0;
    sum->total += sum->last_share == number ? 0 : share->values[0];
    sum->last_share = number;
    return true;
}

/* A stack with nothing to show is the host's own. */
static bool add_share(LastFrame *last, const Recording *recording, const Share *share,
                      size_t number) {
    const CallTree *tree = &recording->tree;
    bool is_innermost = true;
    for (NodeId node = tree->cells.items[share->cell].node; node != ROOT;
         node = tree->nodes.items[node].parent) {
        FunctionId function = tree->nodes.items[node].function;
        if (!is_shown(&recording->runtime->code.entries.items[function]))
            continue;
        if (!add_to_sum(last, function, share, number, is_innermost))
            return false;
        is_innermost = false;
    }
    return !is_innermost || add_to_sum(last, CODE_PROGRAM, share, number, true);
}

static bool is_heavier(const FunctionSum *a, const FunctionSum *b) {
    return a->self != b->self ? a->self > b->self : a->total > b->total;
}

/* Swaps the heaviest of the sums from `first` on into that place. */
static const FunctionSum *select_sum(LastFrame *last, size_t first) {
    FunctionSum *sums = last->sums.items;
    size_t best = first;
    for (size_t i = first + 1; i < last->sums.count; i++)
        best = is_heavier(&sums[i], &sums[best]) ? i : best;
    FunctionSum displaced = sums[first];
    sums[first] = sums[best];
    sums[best] = displaced;
    return &sums[first];
}

static bool add_function(LastFrame *last, const Code *code, const FunctionSum *sum) {
    const CodeEntry *entry = &code->entries.items[sum->function];
    Span name = entry->rank ? code_name(code, sum->function) : span_of("(anonymous)");
    FrameRow row = {
        .line = entry->line, .kind = entry->kind, .self = sum->self, .total = sum->total};
    return add_text(last, name, &row.name) &&
           add_text(last, code_text(code, entry->source), &row.source) &&
           VEC_PUSH(&last->functions, row);
}

static bool add_functions(LastFrame *last, const Recording *recording) {
    const Shares *shares = &recording->host_frames.last.shares;
    size_t entries = recording->runtime->code.entries.count;
    bool done =
        last->sum_ids.count >= entries || VEC_EXTEND(&last->sum_ids, entries - last->sum_ids.count);
    for (size_t i = 0; done && i < shares->count; i++)
        done = add_share(last, recording, &shares->items[i], i + 1);
    for (size_t i = 0; done && i < last->sums.count && i < HEAVIEST_FUNCTIONS; i++)
        done = add_function(last, &recording->runtime->code, select_sum(last, i));
    return done;
}

/* Shell's sort, since qsort may call malloc. */
static void sort_zones(LastFrame *last) {
    FrameRow *rows = last->zones.items;
    for (size_t gap = last->zones.count / 2; gap; gap /= 2) {
        for (size_t i = gap; i < last->zones.count; i++) {
            FrameRow row = rows[i];
            size_t at = i;
            for (; at >= gap && rows[at - gap].tally.total < row.tally.total; at -= gap)
                rows[at] = rows[at - gap];
            rows[at] = row;
        }
    }
}

static bool add_zones(LastFrame *last, const Recording *recording) {
    const FrameZones *zones = &recording->host_frames.last.zones;
    for (size_t i = 0; i < zones->count; i++) {
        FrameRow row = {.tally = zones->items[i].tally};
        Span name = pool_get(recording->host_frames.zone_names, zones->items[i].name);
        if (!add_text(last, name, &row.name) || !VEC_PUSH(&last->zones, row))
            return false;
    }
    sort_zones(last);
    return true;
}

/* The vectors take their memory from the kernel, so that a host that watches malloc sees no call of
 * ours. */
static void clear(Vec *vec) {
    vec->source = MEMORY_PAGES;
    vec->count = 0;
}

bool last_frame_update(LastFrame *last, Recording *recording) {
    const HostFrame *frame = &recording->host_frames.last.frame;
    int64_t ended = recording->started + frame->start + frame->duration;
    if (!frame->index || (ended == last->ended && frame->index == last->frame.index))
        return last->frame.kept || !last->frame.index;
    clear(&last->zones.any);
    clear(&last->functions.any);
    clear(&last->texts.any);
    clear(&last->sums.any);
    last->sum_ids.any.source = MEMORY_PAGES;
    last->kind = recording->facts.kind;
    last->frame = *frame;
    last->ended = ended;
    runtime_enter(recording->runtime);
    last->frame.kept = frame->kept && add_zones(last, recording) && add_functions(last, recording);
    runtime_leave(recording->runtime);
    return last->frame.kept;
}

void last_frame_free(LastFrame *last) {
    VEC_FREE(&last->zones);
    VEC_FREE(&last->functions);
    VEC_FREE(&last->texts);
    VEC_FREE(&last->sums);
    VEC_FREE(&last->sum_ids);
}
