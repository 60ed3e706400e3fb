/* Scenes that take results, query them and write them. */
#include "scenes.h"

#include <stdio.h>

static void peek_rotate_and_merge(void) {
    lua_State *L = new_state();
    lprof_Recording *recording = record_blocks(L);
    lprof_Result *first;
    lprof_Result *second;
    lprof_Result *result;
    run(L, "make(100)");
    EXPECT(!lprof_peek(recording, &result) && tables_in(result) == 100);
    run(L, "make(20)");
    SUCCEEDS(lprof_rotate(recording, &first));
    run(L, "make(3)");
    lua_close(L);
    EXPECT(!lprof_peek(recording, &result) && tables_in(result) == 3);
    SUCCEEDS(lprof_rotate(recording, &second));
    EXPECT(!lprof_rotate(recording, &result) && tables_in(result) == 0);
    EXPECT(!lprof_stop(recording, &result) && tables_in(result) == 0);
    EXPECT(!lprof_merge(first, second, &result) && tables_in(result) == 123);
    EXPECT(!lprof_diff(first, second, &result) && tables_in(result) == 117);
    EXPECT(tables_in(first) == 120 && tables_in(second) == 3);
}

static void print_rows(const lprof_Result *profile, const char *query) {
    lprof_Rows *rows;
    SUCCEEDS(lprof_rows(profile, query, &(lprof_RowOptions){.metric = "count", .limit = 2}, &rows));
    for (size_t i = 0; i < rows->count; i++) {
        const lprof_Row *row = rows->items[i];
        printf("%s|%s|%s|%d|%s|%.0f|%.0f\n", query, row->name, row->source, (int)row->line,
               row->kind, row->self, row->total);
    }
    lprof_free_rows(rows);
}

static void print_info(const lprof_Result *result) {
    lprof_Info info = {sizeof info};
    SUCCEEDS(lprof_info(result, &info));
    printf("%s|%s|%lld|%lld|%lld|%lld\n", info.kind, info.title, (long long)info.bytes,
           (long long)info.count, (long long)info.live_bytes, (long long)info.peak_bytes);
    for (const char *const *warning = info.warnings; *warning; warning++)
        printf("warning|%s\n", *warning);
}

/* Prints what the C API says of the file "given.lprof". */
static void describe(void) {
    lprof_Result *result;
    SUCCEEDS(lprof_load("given.lprof", &result));
    print_info(result);
    lprof_Info info = {sizeof info};
    SUCCEEDS(lprof_info(result, &info));
    const char *const queries[] = {"functions", "lines", "types", "owners", NULL};
    for (size_t i = 0; strcmp(info.kind, "heap") != 0 && queries[i]; i++)
        print_rows(result, queries[i]);
    lprof_free(result);
}

static void filter(void) {
    lua_State *L = new_state();
    SUCCEEDS(lprof_set_owner(L, "mod", "mod", 0));
    run(L, "in_mod = load('make(...) return nil', '=mod')");
    lprof_Recording *recording = record_blocks(L);
    run(L, "make(1) in_mod(20) lprof.frame() make(300) in_mod(4000) lprof.frame()");
    lprof_Result *whole;
    lprof_Result *part;
    SUCCEEDS(lprof_stop(recording, &whole));
    EXPECT(!lprof_filter(whole, &(lprof_Filter){.frame = 2}, &part) && tables_in(part) == 4300);
    EXPECT(!lprof_filter(whole, &(lprof_Filter){.owner = "mod"}, &part) && tables_in(part) == 4020);
    EXPECT(!lprof_filter(whole, &(lprof_Filter){.owner = "mod", .frame = 1}, &part) &&
           tables_in(part) == 20);
    FAILS(lprof_filter(whole, &(lprof_Filter){.frame = 3}, &part), "the profile has no frame 3");
    FAILS(lprof_filter(whole, &(lprof_Filter){.key = "route"}, &part), "both 'key' and 'value'");
    FAILS(lprof_filter(whole, NULL, &part), "option 'owner', 'frame'");
    EXPECT(!part);

    lprof_Rows *rows;
    SUCCEEDS(lprof_rows(whole, "owners", NULL, &rows));
    lprof_free(whole);
    lua_close(L);
    EXPECT(strcmp(rows->items[0]->name, "mod") == 0 && rows->items[0]->name_size == 3);
    lprof_free_rows(rows);
}

static lprof_Result *run_of(lua_State *L, const char *code) {
    lprof_Result *profile;
    lprof_Recording *recording = record_blocks(L);
    run(L, code);
    SUCCEEDS(lprof_stop(recording, &profile));
    return profile;
}

static void read_stacks(void) {
    lua_State *L = new_state();
    run(L, "function small() make(100) return 1 end function large() make(900) return 1 end");
    lprof_Result *whole = run_of(L, "small() large()");
    lprof_Result *part;
    lprof_Rows *rows;
    EXPECT(!lprof_filter(whole, &(lprof_Filter){.focus = "mal"}, &part) && tables_in(part) == 100);
    EXPECT(!lprof_filter(whole, &(lprof_Filter){.ignore = "mal"}, &part) && tables_in(part) == 900);
    EXPECT(!lprof_filter(whole, &(lprof_Filter){.name = "large"}, &part) && tables_in(part) == 900);
    SUCCEEDS(lprof_rows(whole, "callers", &(lprof_RowOptions){.name = "make"}, &rows));
    EXPECT(rows->count == 2 && strcmp(rows->items[0]->name, "large") == 0);
    lprof_free_rows(rows);
    SUCCEEDS(
        lprof_rows(whole, "functions", &(lprof_RowOptions){.by = "file", .sort = "total"}, &rows));
    EXPECT(strcmp(rows->items[0]->name, rows->items[0]->source) == 0);
    lprof_free_rows(rows);
    FAILS(lprof_rows(whole, "callees", NULL, &rows), "need the option 'name'");
    FAILS(lprof_rows(whole, "functions", &(lprof_RowOptions){.by = "line"}, &rows),
          "'function' or 'file'");
    lprof_free(whole);
    lua_close(L);
}

static void compare(void) {
    lua_State *L = new_state();
    run(L, "make(1)");
    lprof_Result *runs[] = {run_of(L, "make(1000)"), run_of(L, "make(1200)"),
                            run_of(L, "make(1900)"), run_of(L, "make(2100)")};
    const lprof_Result *const *base = (const lprof_Result *const *)runs;
    lprof_Result *difference;
    lprof_Rows *rows;
    lprof_Info info = {sizeof info};
    FAILS(lprof_compare(base, 0, base, 1, 0, &difference), "1 to 1000 runs");
    SUCCEEDS(lprof_compare(base, 2, base + 2, 2, 0, &difference));
    for (int i = 0; i < 4; i++)
        lprof_free(runs[i]);
    SUCCEEDS(lprof_rows(difference, "functions", &(lprof_RowOptions){.metric = "count"}, &rows));
    /* 4.303 times the root of 20,000. */
    EXPECT(rows->items[0]->self == 900 && rows->items[0]->self_margin == 609);
    EXPECT(!lprof_info(difference, &info) && info.base > (double)info.bytes && info.margin > 0);
    lprof_free_rows(rows);
    lprof_free(difference);
    lua_close(L);
}

static int to_stream(void *stream, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, stream) != size;
}

/* Saves two results of each kind, and reports of them. */
static void report(void) {
    lua_State *L = new_state();
    lprof_Recording *recording = record_blocks(L);
    lprof_Result *profiles[2];
    lprof_Result *heaps[2];
    for (int i = 0; i < 2; i++) {
        run(L, i ? "make(700) kept = {} for i = 1, 5000 do kept[i] = {} end" : "make(100)");
        SUCCEEDS(lprof_rotate(recording, &profiles[i]));
        SUCCEEDS(lprof_snapshot(L, NULL, &heaps[i]));
        SUCCEEDS(lprof_save(profiles[i], i ? "profile.lprof" : "base.lprof"));
        SUCCEEDS(lprof_save(heaps[i], i ? "after.lprof" : "before.lprof"));
    }
    lprof_ReportOptions options = {sizeof options, .view = "lines", .metric = "count", .limit = 1};
    SUCCEEDS(lprof_write_report(profiles[1], "text", &options, to_stream, stdout));
    options.base = profiles[0];
    SUCCEEDS(lprof_save_report(profiles[1], "diff.txt", &options));
    SUCCEEDS(lprof_save_report(heaps[1], "leaks.txt", &(lprof_ReportOptions){.base = heaps[0]}));
    lprof_ReportOptions series = {.series = (const lprof_Result *const *)heaps, .series_count = 2};
    lprof_Result *last;
    run(L, "for i = 5001, 6000 do kept[i] = {} end make(20000)");
    SUCCEEDS(lprof_snapshot(L, NULL, &last) || lprof_save(last, "last.lprof"));
    SUCCEEDS(lprof_save_report(last, "series.txt", &series));
    lprof_Info info = {sizeof info};
    EXPECT(!lprof_info(last, &info) && info.bytes_before > info.bytes + 20000L * 40);
    /* Not every system says what is resident. */
    run(L, "has_rss = require('lheap').load('last.lprof'):info().rss ~= nil");
    EXPECT(lua_getglobal(L, "has_rss") == LUA_TBOOLEAN);
    EXPECT(lua_toboolean(L, -1) ? info.rss > info.bytes_before : !info.rss);
    lprof_free(last);
    SUCCEEDS(lprof_save_report(heaps[1], "types.txt",
                               &(lprof_ReportOptions){.view = "types", .limit = 2}));
    for (int i = 0; i < 2; i++) {
        lprof_free(profiles[i]);
        lprof_free(heaps[i]);
    }
    SUCCEEDS(lprof_stop(recording, NULL));
    lua_close(L);
}

#define SAVE(result, path, ...) lprof_save_report(result, path, &(lprof_ReportOptions){__VA_ARGS__})

static void refuse_reports(const lprof_Result *cpu, const lprof_Result *alloc,
                           const lprof_Result *heap) {
    FAILS(SAVE(cpu, "a.txt", .metric = "bytes"), "option 'metric' must be 'time' or 'samples'");
    FAILS(SAVE(cpu, "a.txt", .view = "classes"), "option 'view' must be 'summary', 'functions', ");
    FAILS(SAVE(cpu, "a.txt", .view = "labels"), "needs the option 'key'");
    FAILS(SAVE(cpu, "a.txt", .class_name = "Errand"), "is for heap snapshots");
    FAILS(SAVE(cpu, "a.txt", .base = alloc), "different kinds (cpu and alloc)");
    FAILS(SAVE(cpu, "a.folded", .base = cpu), "a.folded: the format is unknown, or cannot hold");
    FAILS(SAVE(heap, "a.txt", .base = cpu), "a profile and a heap snapshot");
    FAILS(SAVE(heap, "a.txt", .metric = "bytes"), "option 'metric' is for profiles");
    FAILS(SAVE(heap, "a.txt", .view = "object", .id = 4), "no object with id 4");
    FAILS(SAVE(heap, "a.txt", .view = "find"), "needs the option 'text'");
    SUCCEEDS(SAVE(heap, "a.txt", .view = "find", .text = "make"));
    FAILS(SAVE(cpu, "a.txt", .view = "callers"), "needs the option 'name'");
    FAILS(SAVE(heap, "a.lprof", .base = heap), "a.lprof: the format");
    FAILS(SAVE(cpu, "a.txt", .series = &heap, .series_count = 1), "'series' is for heap snapshots");
    FAILS(SAVE(heap, "a.txt", .series = &cpu, .series_count = 1), "a profile and a heap snapshot");
    FAILS(SAVE(heap, "a.txt", .series = &heap, .series_count = 1, .base = heap), "not both");
    FAILS(SAVE(heap, "a.txt", .series_count = 1), "NULL");
}

static void refuse(void) {
    lua_State *L = new_state();
    lprof_Recording *recording;
    lprof_Result *cpu;
    lprof_Result *alloc;
    lprof_Result *heap;
    lprof_Result *result;
    lprof_Rows *rows;
    SUCCEEDS(lprof_start_cpu(L, NULL, &recording));
    FAILS(lprof_peek(recording, NULL), "the place for the result is NULL");
    FAILS(lprof_last_frame(recording, NULL), "the struct to fill is NULL");
    FAILS(lprof_on_slow_frame(recording, -1, NULL, NULL), "a number of seconds from 0");
    SUCCEEDS(lprof_stop(recording, &cpu));
    SUCCEEDS(lprof_stop(record_blocks(L), &alloc));
    SUCCEEDS(lprof_snapshot(L, NULL, &heap));
    lua_close(L);
    FAILS(lprof_rotate(NULL, &result), "the recording is NULL");
    FAILS(lprof_merge(cpu, alloc, &result),
          "cannot merge profiles of different kinds (cpu and alloc)");
    FAILS(lprof_merge(cpu, heap, &result), "cannot merge a profile and a heap snapshot");
    FAILS(lprof_merge(heap, heap, &result), "cannot merge heap snapshots");
    FAILS(lprof_merge(cpu, NULL, &result), "the result is NULL");
    FAILS(lprof_filter(heap, &(lprof_Filter){.frame = 1}, &result), "only by 'owner'");
    FAILS(lprof_load("missing.lprof", &result), "missing.lprof: No such file");
    FAILS(lprof_rows(heap, "functions", NULL, &rows), "a heap snapshot has no rows");
    FAILS(lprof_rows(cpu, NULL, NULL, &rows), "'functions', 'lines', ");
    FAILS(lprof_rows(cpu, "lines", &(lprof_RowOptions){.key = "route"}, &rows), "rows of labels");
    EXPECT(!result && !rows);
    refuse_reports(cpu, alloc, heap);
    lprof_free(cpu);
    lprof_free(alloc);
    lprof_free(heap);
}

/* What lies past a struct's size is neither read nor written. */
static void other_sizes(void) {
    lua_State *L = new_state();
    const size_t sizes[] = {0, offsetof(lprof_CpuOptions, timer),
                            offsetof(lprof_CpuOptions, timer) + sizeof(char *)};
    lprof_Result *profile = NULL;
    for (size_t i = 0; i < 3; i++) {
        lprof_CpuOptions options;
        memset(&options, 0xFF, sizeof options);
        memset(&options, 0, sizes[i] ? sizes[i] : sizes[1]);
        options.size = sizes[i];
        options.title = "older";
        lprof_Recording *recording;
        lprof_free(profile);
        SUCCEEDS(lprof_start_cpu(L, &options, &recording) || lprof_stop(recording, &profile));
    }
    lprof_Info older = {offsetof(lprof_Info, samples), .samples = -7};
    EXPECT(!lprof_info(profile, &older) && strcmp(older.title, "older") == 0);
    EXPECT(older.samples == -7 && older.size == offsetof(lprof_Info, samples));
    struct {
        lprof_Info known;
        int64_t future;
    } newer = {{sizeof newer}, -7};
    EXPECT(!lprof_info(profile, &newer.known) && newer.known.duration > 0 && newer.future == 0);
    FAILS(lprof_info(profile, &(lprof_Info){(size_t)-1}), "not its struct's size");
    lprof_free(profile);
    lua_close(L);
}

const Scene RESULT_SCENES[] = {{"peek_rotate_and_merge", peek_rotate_and_merge},
                               {"describe", describe},
                               {"filter", filter},
                               {"read_stacks", read_stacks},
                               {"compare", compare},
                               {"report", report},
                               {"refuse", refuse},
                               {"other_sizes", other_sizes},
                               {NULL, NULL}};
