/* The laps of an HTML page: the bars of the chart, and the stacks of the slowest. */
#include "core/profile/html.h"

#include <errno.h>

enum { MOST_BARS = 4096, MOST_OPENABLE = 500, FOLDED_LINE = -1 };

static void put_lap(HtmlPage *page, const Lap *lap) {
    data_integer(&page->data, "index", lap->index);
    data_integer(&page->data, "duration", lap->duration);
    data_integer(&page->data, "gc", lap->gc_time);
    data_integer(&page->data, "allocated", lap->allocated);
}

static void put_series(HtmlPage *page, const char *key, const int64_t *values, size_t count) {
    data_open(&page->data, key, '[');
    page_numbers(page, values, count);
    data_close(&page->data, ']');
}

static void put_percentiles(const ProfilePage *writer) {
    HtmlPage *page = writer->page;
    Percentiles found;
    page_fail(page, query_percentiles(writer->profile, &found));
    data_open(&page->data, "percentiles", '{');
    data_integer(&page->data, "frames", found.laps);
    put_series(page, "duration", found.duration, PERCENTILE_COUNT);
    put_series(page, "gc", found.gc_time, PERCENTILE_COUNT);
    put_series(page, "allocated", found.allocated, PERCENTILE_COUNT);
    data_close(&page->data, '}');
}

/* Of each run of laps that would share a bar, the slowest. */
static void put_bars(const ProfilePage *writer) {
    HtmlPage *page = writer->page;
    const Lap *laps = writer->profile->laps.items;
    size_t count = writer->profile->laps.count;
    size_t run = (count + MOST_BARS - 1) / MOST_BARS;
    data_open(&page->data, "bars", '[');
    for (size_t first = 0; first < count; first += run) {
        const Lap *slowest = &laps[first];
        for (size_t i = first; i < first + run && i < count; i++)
            slowest = laps[i].duration > slowest->duration ? &laps[i] : slowest;
        data_open(&page->data, NULL, '{');
        put_lap(page, slowest);
        data_close(&page->data, '}');
    }
    data_close(&page->data, ']');
}

static void put_shares(const ProfilePage *writer, const Lap *lap, size_t allowance) {
    HtmlPage *page = writer->page;
    const Profile *profile = writer->profile;
    Weights ranking = {0};
    page_fail(page, VEC_EXTEND(&ranking, lap->share_count) ? STATUS_OK : ENOMEM);
    for (uint32_t i = 0; i < ranking.count; i++)
        ranking.items[i] =
            (Weighed){(double)profile->shares.items[lap->first_share + i].values[0], i};
    page_rank(&ranking);
    size_t end = page_open_list(page, "shares", allowance);
    size_t shown = 0;
    for (; shown < ranking.count && page_room(page, end); shown++) {
        const Share *share = &profile->shares.items[lap->first_share + ranking.items[shown].id];
        const Cell *cell = &profile->tree.cells.items[share->cell];
        int64_t line = writer->folded.items[cell->node] ? FOLDED_LINE : (int64_t)cell->line;
        page_numbers(page, (int64_t[]){writer->node_rows.items[cell->node], line, cell->type}, 3);
        page_numbers(page, share->values, LAP_METRICS);
    }
    page_close_list(page, ranking.count - shown);
    VEC_FREE(&ranking);
}

static void put_slowest(const ProfilePage *writer) {
    HtmlPage *page = writer->page;
    LapList laps = {0};
    page_fail(page, query_laps(writer->profile, &laps));
    size_t count = 0;
    for (size_t i = 0; i < laps.count && count < MOST_OPENABLE; i++) {
        if (laps.items[i].kept)
            laps.items[count++] = laps.items[i];
    }
    size_t end = page_allow(page, ROOM_FOR_SHARES);
    data_open(&page->data, "slowest", '[');
    for (size_t i = 0; i < count; i++) {
        data_open(&page->data, NULL, '{');
        put_lap(page, &laps.items[i]);
        put_series(page, "totals", laps.items[i].totals, LAP_METRICS);
        /* The slower the lap, the more room it gets: up to three times an even part. */
        put_shares(writer, &laps.items[i], 3 * page_room(page, end) / (count - i + 2));
        data_close(&page->data, '}');
    }
    data_close(&page->data, ']');
    VEC_FREE(&laps);
}

void html_put_laps(ProfilePage *writer) {
    put_percentiles(writer);
    put_bars(writer);
    put_slowest(writer);
}
