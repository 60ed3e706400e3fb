/* Scenes of the last frame, and of the callback for a slow one. */
#include "scenes.h"

#include <stdatomic.h>

/* The spec links with --wrap for these. */
static atomic_long allocations;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size);

void *__wrap_malloc(size_t size) {
    allocations++;
    return __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    allocations++;
    return __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size) {
    allocations++;
    return __real_realloc(block, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static int heap_bytes(lua_State *L) {
    return lua_gc(L, LUA_GCCOUNT, 0) * 1024 + lua_gc(L, LUA_GCCOUNTB, 0);
}

static void call(lua_State *L, const char *function, int argument) {
    lua_getglobal(L, function);
    lua_pushinteger(L, argument);
    lua_call(L, 1, 0);
}

static void last_frame(void) {
    lua_State *L = new_state();
    run(L, "local function leaf() local _ = {} end\n"
           "local function nest(depth) leaf() if depth > 1 then nest(depth - 1) end end\n"
           "function update(count) nest(3) make(count) end");
    lprof_Recording *recording;
    SUCCEEDS(lprof_start_alloc(L, &(lprof_AllocOptions){.slow_frames = 1000}, &recording));
    EXPECT(allocations > 0);
    lprof_Frame frame = {sizeof frame, .index = 9};
    EXPECT(!lprof_last_frame(recording, &frame) && frame.index == 0 && frame.functions.count == 0);
    double before_start = now();
    lprof_frame(L);
    for (int index = 2; index < 20; index++) {
        double after_start = now();
        int before = heap_bytes(L);
        call(L, "update", 10 * index);
        int bytes = heap_bytes(L) - before;
        double before_end = now();
        lprof_frame(L);
        double after_end = now();
        call(L, "make", 0);
        long allocations_before = allocations;
        SUCCEEDS(lprof_last_frame(recording, &frame));
        EXPECT(allocations == allocations_before && heap_bytes(L) == before + bytes);
        EXPECT(frame.index == index && frame.allocated == bytes && frame.total == bytes);
        EXPECT(frame.duration > before_end - after_start &&
               frame.duration < after_end - before_start);
        int table = bytes / (10 * index + 3);
        const lprof_Row *top = frame.functions.items[0];
        EXPECT(top->self == 10 * index * table && top->line == 2 && !strcmp(top->source, "script"));
        const lprof_Row *nest = find_row(&frame.functions, "nest");
        EXPECT(frame.functions.count == 4 && nest->self == 0 && nest->total == 3 * table);
        before_start = before_end;
    }
    call(L, "update", 1);
    lprof_frame(L);
    lprof_Result *profile;
    EXPECT(!lprof_rotate(recording, &profile) && tables_in(profile) == 0);
    EXPECT(!lprof_last_frame(recording, &frame) && frame.index == 20 &&
           find_row(&frame.functions, "leaf"));
    lprof_frame(L);
    EXPECT(!lprof_last_frame(recording, &frame) && frame.index == 1 && frame.functions.count == 0);
    int before = heap_bytes(L);
    lua_newtable(L);
    lprof_frame(L);
    EXPECT(!lprof_last_frame(recording, &frame) &&
           find_row(&frame.functions, "(program)")->self == heap_bytes(L) - before);
    lua_close(L);
    EXPECT(!lprof_last_frame(recording, &frame) && frame.index == 0);
    SUCCEEDS(lprof_stop(recording, NULL));
}

typedef struct {
    lua_State *L;
    lprof_Recording *other;
    int calls;
    int64_t index;
    double duration;
    double tables;
} Witness;

static void note(void *ud, lprof_Recording *recording, const lprof_Frame *frame) {
    (void)recording;
    Witness *witness = ud;
    witness->calls++;
    witness->index = frame->index;
    witness->duration = frame->duration;
}

static void examine(void *ud, lprof_Recording *recording, const lprof_Frame *frame) {
    note(ud, recording, frame);
    lprof_Result *whole;
    lprof_Result *part;
    SUCCEEDS(lprof_peek(recording, &whole) || lprof_save(whole, "slow.lprof"));
    SUCCEEDS(lprof_filter(whole, &(lprof_Filter){.frame = frame->index}, &part));
    ((Witness *)ud)->tables = tables_in(part);
    lprof_free(whole);
}

/* A busy machine may make any frame slow, so the fast ones are judged by the host's own clock. */
static void slow_frames(void) {
    const double threshold = 0.005;
    Witness witness = {new_state()};
    lprof_Recording *recording;
    double start = now();
    SUCCEEDS(
        lprof_start_alloc(witness.L, &(lprof_AllocOptions){.slow_frames = threshold}, &recording));
    SUCCEEDS(lprof_on_slow_frame(recording, 0, examine, &witness));
    for (int index = 1; index <= 20; index++) {
        bool slow = index % 5 == 0;
        pass_time(slow ? 1.1 * threshold : 0);
        call(witness.L, "make", index);
        witness.calls = 0;
        double next_start = now();
        if (index % 2)
            lprof_frame(witness.L);
        else
            run(witness.L, "coroutine.wrap(lprof.frame)()");
        if (slow)
            EXPECT(witness.calls == 1 && witness.index == index && witness.tables == index &&
                   witness.duration > threshold);
        else
            EXPECT(witness.calls == 0 || now() - start > threshold);
        start = next_start;
    }
    witness.calls = 0;
    SUCCEEDS(lprof_on_slow_frame(recording, 1e300, note, &witness));
    pass_time(1.1 * threshold);
    lprof_frame(witness.L);
    SUCCEEDS(lprof_on_slow_frame(recording, 0, NULL, NULL));
    pass_time(1.1 * threshold);
    lprof_frame(witness.L);
    EXPECT(witness.calls == 0 && !lprof_stop(recording, NULL));
    lua_close(witness.L);
}

static void dawdle(void *ud, lprof_Recording *recording, const lprof_Frame *frame) {
    pass_time(0.03);
    note(ud, recording, frame);
    ((Witness *)ud)->duration = now();
}

static void slow_callback(void) {
    Witness witness = {new_state()};
    lprof_Recording *recording = record_blocks(witness.L);
    SUCCEEDS(lprof_on_slow_frame(recording, 0.02, dawdle, &witness));
    pass_time(0.03);
    lprof_frame(witness.L);
    double returned = witness.duration;
    lprof_frame(witness.L);
    EXPECT(witness.calls == 1 || (witness.calls == 2 && witness.duration - 0.03 - returned > 0.02));
    lprof_Frame frame = {sizeof frame};
    EXPECT(!lprof_last_frame(recording, &frame) && frame.index == 2 && frame.duration > 0.03);
    lua_close(witness.L);
    SUCCEEDS(lprof_stop(recording, NULL));
}

static void end_another_frame(void *ud, lprof_Recording *recording, const lprof_Frame *frame) {
    note(ud, recording, frame);
    lprof_frame(((Witness *)ud)->L);
}

static void rotate(void *ud, lprof_Recording *recording, const lprof_Frame *frame) {
    note(ud, recording, frame);
    lprof_Result *profile;
    EXPECT(!lprof_rotate(recording, &profile) && tables_in(profile) == 5);
    EXPECT(frame->functions.items[0]->line == 2);
}

static void stop_both(void *ud, lprof_Recording *recording, const lprof_Frame *frame) {
    SUCCEEDS(lprof_stop(((Witness *)ud)->other, NULL) || lprof_stop(recording, NULL));
    FAILS(lprof_stop(recording, NULL), "the recording is stopped");
    EXPECT(strcmp(find_row(&frame->functions, "make")->source, "script") == 0);
    end_another_frame(ud, recording, frame);
}

static void close_state(void *ud, lprof_Recording *recording, const lprof_Frame *frame) {
    note(ud, recording, frame);
    lua_close(((Witness *)ud)->L);
}

/* Of two recordings, the newer one is called back first. */
static void reenter(void) {
    lua_State *L = new_state();
    Witness older = {L};
    Witness newer = {L, record_blocks(L)};
    lprof_Recording *recording = record_blocks(L);
    SUCCEEDS(lprof_on_slow_frame(recording, 0, rotate, &newer));
    for (int i = 1; i <= 2; i++) {
        call(L, "make", 5);
        lprof_frame(L);
        EXPECT(newer.calls == i && newer.index == 1);
    }

    SUCCEEDS(lprof_on_slow_frame(newer.other, 0, end_another_frame, &older));
    SUCCEEDS(lprof_on_slow_frame(recording, 0, end_another_frame, &newer));
    lprof_frame(L);
    EXPECT(newer.calls == 3 && older.calls == 2);

    SUCCEEDS(lprof_on_slow_frame(recording, 0, stop_both, &newer));
    run(L, "make(5) lprof.frame() lprof.frame()");
    EXPECT(newer.calls == 4 && older.calls == 2);

    newer.other = record_blocks(L);
    recording = record_blocks(L);
    SUCCEEDS(lprof_on_slow_frame(newer.other, 0, note, &older));
    SUCCEEDS(lprof_on_slow_frame(recording, 0, close_state, &newer));
    lprof_frame(L);
    EXPECT(newer.calls == 5 && older.calls == 2);
    SUCCEEDS(lprof_stop(recording, NULL) || lprof_stop(newer.other, NULL));
}

const Scene FRAME_SCENES[] = {{"last_frame", last_frame},
                              {"slow_frames", slow_frames},
                              {"slow_callback", slow_callback},
                              {"reenter", reenter},
                              {NULL, NULL}};
