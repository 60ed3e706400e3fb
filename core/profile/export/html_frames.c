/* The host frames of an HTML page: the bars of the chart, and the stacks of the slowest. */
#include "core/profile/export/html.h"

#include <errno.h>

enum { FEWEST_BARS = 1000, MOST_OPENABLE = 500 };

static void put_host_frame(HtmlPage *page, const HostFrame *frame) {
    data_integer(&page->data, "index", frame->index);
    data_integer(&page->data, "start", frame->start);
    data_integer(&page->data, "duration", frame->duration);
    data_integer(&page->data, "gc", frame->gc_time);
    data_integer(&page->data, "allocated", frame->allocated);
}

static void put_percentiles(const ProfilePage *writer) {
    HtmlPage *page = writer->page;
    Percentiles found;
    page_fail(page, query_percentiles(writer->profile, &found));
    data_open(&page->data, "percentiles", '{');
    data_integer(&page->data, "frames", found.host_frames);
    page_number_list(page, "duration", found.duration, PERCENTILE_COUNT);
    page_number_list(page, "gc", found.gc_time, PERCENTILE_COUNT);
    page_number_list(page, "allocated", found.allocated, PERCENTILE_COUNT);
    data_text(&page->data, "caveat", found.caveat);
    data_close(&page->data, '}');
}

/* Writes a bar for the slowest of each `run` host frames, or without a page only measures them.
 * Returns their size. A bar's index and start count from the bar before it, which keeps them short.
 */
static size_t put_bars_of(const HostFrameSeries *frames, size_t run, HtmlPage *page) {
    HostFrame last = {0};
    size_t size = 0;
    for (size_t first = 0; first < frames->count; first += run) {
        const HostFrame *slowest = &frames->items[first];
        for (size_t i = first; i < first + run && i < frames->count; i++)
            slowest = frames->items[i].duration > slowest->duration ? &frames->items[i] : slowest;
        int64_t bar[] = {slowest->index - last.index, slowest->start - host_frame_end(&last),
                         slowest->duration, slowest->gc_time, slowest->allocated};
        size += page_numbers_size(bar, COUNT_OF(bar));
        if (page)
            page_numbers(page, bar, COUNT_OF(bar));
        last = *slowest;
    }
    return size;
}

size_t html_bars_wish(const Profile *profile) {
    size_t size = put_bars_of(&profile->host_frames, 1, NULL);
    return size < ROOM_FOR_BARS ? size : ROOM_FOR_BARS;
}

static void put_bars(ProfilePage *writer) {
    HtmlPage *page = writer->page;
    const HostFrameSeries *frames = &writer->profile->host_frames;
    size_t room = html_take_room(writer, html_bars_wish(writer->profile));
    size_t run = 1;
    while (run * FEWEST_BARS < frames->count && put_bars_of(frames, run, NULL) > room)
        run += 1 + run / 8;
    data_integer(&page->data, "framesABar", (int64_t)run);
    data_open(&page->data, "bars", '[');
    put_bars_of(frames, run, page);
    data_close(&page->data, ']');
}

static void put_shares(const ProfilePage *writer, const HostFrame *frame, size_t allowance) {
    HtmlPage *page = writer->page;
    const Profile *profile = writer->profile;
    Weights ranking = {0};
    page_fail(page, VEC_EXTEND(&ranking, frame->share_count) ? STATUS_OK : ENOMEM);
    for (uint32_t i = 0; i < ranking.count; i++)
        ranking.items[i] =
            (Weighed){(double)profile->shares.items[frame->first_share + i].values[0], i};
    page_rank(&ranking);
    size_t end = page_open_list(page, "shares", allowance);
    size_t shown = 0;
    for (; shown < ranking.count && page_room(page, end); shown++) {
        const Share *share = &profile->shares.items[frame->first_share + ranking.items[shown].id];
        html_put_place(writer, &profile->tree.cells.items[share->cell]);
        page_numbers(page, share->values, HOST_FRAME_METRICS);
    }
    page_close_list(page, ranking.count - shown);
    VEC_FREE(&ranking);
}

/* The place of the first zone of that host frame or of a later one. */
static size_t first_zone(const Profile *profile, int64_t index) {
    size_t low = 0;
    for (size_t high = profile->zones.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (profile->zones.items[middle].host_frame < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void put_zones(const ProfilePage *writer, const HostFrame *frame, size_t allowance) {
    HtmlPage *page = writer->page;
    const Profile *profile = writer->profile;
    Weights ranking = {0};
    for (size_t i = first_zone(profile, frame->index);
         i < profile->zones.count && profile->zones.items[i].host_frame == frame->index; i++) {
        Weighed zone = {(double)profile->zones.items[i].tally.total, (uint32_t)i};
        page_fail(page, VEC_PUSH(&ranking, zone) ? STATUS_OK : ENOMEM);
    }
    page_rank(&ranking);
    size_t end = page_open_list(page, "zones", allowance);
    size_t shown = 0;
    for (size_t i = 0; i < ranking.count && page_room(page, end); i++) {
        const Zone *zone = &profile->zones.items[ranking.items[i].id];
        StringId row = pool_find(&writer->zone_names, profile_string(profile, zone->name));
        if (row == NO_ID)
            continue;
        data_integer(&page->data, NULL, row);
        html_put_zone_tally(page, zone->tally);
        shown++;
    }
    page_close_list(page, ranking.count - shown);
    VEC_FREE(&ranking);
}

static void put_slowest(ProfilePage *writer) {
    HtmlPage *page = writer->page;
    HostFrameSeries host_frames = {0};
    page_fail(page, query_host_frames(writer->profile, &host_frames));
    size_t count = 0;
    for (size_t i = 0; i < host_frames.count && count < MOST_OPENABLE; i++) {
        if (host_frames.items[i].kept)
            host_frames.items[count++] = host_frames.items[i];
    }
    size_t wish = writer->profile->host_frames.count ? ROOM_FOR_SHARES : 0;
    size_t end = page_allow(page, html_take_room(writer, wish));
    data_open(&page->data, "slowest", '[');
    for (size_t i = 0; i < count; i++) {
        data_open(&page->data, NULL, '{');
        put_host_frame(page, &host_frames.items[i]);
        page_number_list(page, "totals", host_frames.items[i].totals, HOST_FRAME_METRICS);
        /* The slower the host frame, the more room it gets: up to three times an even part. */
        size_t own_end = page_allow(page, 3 * page_room(page, end) / (count - i + 2));
        put_zones(writer, &host_frames.items[i], page_room(page, own_end) / 3);
        put_shares(writer, &host_frames.items[i], page_room(page, own_end));
        data_close(&page->data, '}');
    }
    data_close(&page->data, ']');
    VEC_FREE(&host_frames);
}

void html_put_host_frames(ProfilePage *writer) {
    put_percentiles(writer);
    put_bars(writer);
    put_slowest(writer);
}
