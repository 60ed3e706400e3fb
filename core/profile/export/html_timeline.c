/* The timeline of an HTML page, in slices of one round width. A slice has the samples that ended
 * after its start and no later than its end, added up by cell.
 *
 * Slices are made wider until all fits. If few would be left, the lightest sums are dropped
 * instead, and each slice's own total stays exact. */
#include "core/base/units.h"
#include "core/profile/export/html.h"

#include <errno.h>

enum { MOST_SLICES = 20000, FEWEST_SLICES = 100, WIDEST_AT_FIRST = 1000000000 };

/* Upper bounds of what is written, in bytes. */
enum { MOST_FOR_A_SLICE = 60, MOST_FOR_A_SAMPLE = 150 };

typedef struct {
    int64_t slice;
    int64_t time;
    int64_t samples;
    CellId cell;
    bool is_kept;
} Sum;

typedef struct {
    const ProfilePage *writer;
    int64_t width;
    size_t slice_count; /* of those with samples */
    VEC(Sum) sums;      /* by slice */
    Weights ranking;
    Ids marks; /* by cell; each step has its own use for it, in which 0 is none */
} Slicing;

size_t html_timeline_wish(const Profile *profile) {
    size_t most = profile->timeline.count * (MOST_FOR_A_SLICE + MOST_FOR_A_SAMPLE);
    return most < ROOM_FOR_TIMELINE ? most : ROOM_FOR_TIMELINE;
}

/* The next of 1, 2, 5, 10, 20 and so on. */
static int64_t wider(int64_t width) {
    int64_t digit = width;
    while (digit >= 10)
        digit /= 10;
    return digit == 2 ? width / 2 * 5 : width * 2;
}

static int64_t slice_of(const Moment *moment, int64_t width) {
    return larger(moment->end - 1, 0) / width;
}

static int64_t slices_spanned(const MomentSeries *timeline, int64_t width) {
    return slice_of(&timeline->items[timeline->count - 1], width) -
           slice_of(timeline->items, width) + 1;
}

static void clear_marks(Slicing *slicing) {
    memset(slicing->marks.items, 0, slicing->marks.count * sizeof *slicing->marks.items);
}

/* A cell's mark is the number of its latest sum, from 1. */
static bool add_up(Slicing *slicing) {
    const MomentSeries *timeline = &slicing->writer->profile->timeline;
    size_t first = 0;
    clear_marks(slicing);
    slicing->sums.count = slicing->slice_count = 0;
    for (size_t i = 0; i < timeline->count; i++) {
        const Moment *moment = &timeline->items[i];
        int64_t slice = slice_of(moment, slicing->width);
        if (!i || slice != slicing->sums.items[first].slice) {
            first = slicing->sums.count;
            slicing->slice_count++;
        }
        uint32_t *mark = &slicing->marks.items[moment->cell];
        if (*mark <= first) {
            if (!VEC_PUSH(&slicing->sums, ((Sum){.slice = slice, .cell = moment->cell})))
                return false;
            *mark = (uint32_t)slicing->sums.count;
        }
        slicing->sums.items[*mark - 1].time += moment->weight;
        slicing->sums.items[*mark - 1].samples++;
    }
    return true;
}

/* The bytes that keeping a sum adds. A cell's mark says that its place has been counted. */
static size_t keep_sum(Slicing *slicing, Sum *sum) {
    const ProfilePage *writer = slicing->writer;
    const CallTree *tree = &writer->profile->tree;
    size_t size =
        page_numbers_size((int64_t[]){(int64_t)tree->cells.count, sum->time, sum->samples}, 3);
    if (!slicing->marks.items[sum->cell])
        size += page_numbers_size(html_place(writer, &tree->cells.items[sum->cell]).numbers,
                                  PLACE_SIZE) +
                strlen("[]");
    slicing->marks.items[sum->cell] = 1;
    sum->is_kept = true;
    return size;
}

/* Keeps sums while there is room, in the order of the ranking if there is one. Returns how many. */
static size_t keep_sums(Slicing *slicing, size_t room) {
    size_t size = slicing->slice_count * MOST_FOR_A_SLICE;
    size_t kept = 0;
    clear_marks(slicing);
    for (size_t i = 0; i < slicing->sums.count; i++) {
        Sum *sum = &slicing->sums.items[slicing->ranking.count ? slicing->ranking.items[i].id : i];
        sum->is_kept = false;
        if (size < room) {
            size += keep_sum(slicing, sum);
            kept++;
        }
    }
    return kept;
}

static Status make_slices(Slicing *slicing, size_t room) {
    const Profile *profile = slicing->writer->profile;
    if (!VEC_EXTEND(&slicing->marks, profile->tree.cells.count))
        return ENOMEM;
    while (slicing->width < smaller(profile->facts.interval, WIDEST_AT_FIRST) ||
           slices_spanned(&profile->timeline, slicing->width) > MOST_SLICES)
        slicing->width = wider(slicing->width);
    for (;; slicing->width = wider(slicing->width)) {
        if (!add_up(slicing))
            return ENOMEM;
        if (keep_sums(slicing, room) == slicing->sums.count)
            return STATUS_OK;
        if (slices_spanned(&profile->timeline, wider(slicing->width)) < FEWEST_SLICES)
            break;
    }
    if (!VEC_EXTEND(&slicing->ranking, slicing->sums.count))
        return ENOMEM;
    for (uint32_t id = 0; id < slicing->sums.count; id++)
        slicing->ranking.items[id] = (Weighed){(double)slicing->sums.items[id].time, id};
    page_rank(&slicing->ranking);
    keep_sums(slicing, room);
    return STATUS_OK;
}

/* A place is spelled once, and after that given by number. A cell's mark is that number, from 1. */
static void put_sum(Slicing *slicing, const Sum *sum, uint32_t *places) {
    HtmlPage *page = slicing->writer->page;
    uint32_t *mark = &slicing->marks.items[sum->cell];
    if (*mark) {
        data_integer(&page->data, NULL, *mark - 1);
    } else {
        *mark = ++*places;
        data_open(&page->data, NULL, '[');
        html_put_place(slicing->writer, &slicing->writer->profile->tree.cells.items[sum->cell]);
        data_close(&page->data, ']');
    }
    page_numbers(page, (int64_t[]){sum->time, sum->samples}, 2);
}

static void put_slices(Slicing *slicing) {
    HtmlPage *page = slicing->writer->page;
    const Sum *sums = slicing->sums.items;
    uint32_t places = 0;
    clear_marks(slicing);
    data_open(&page->data, "slices", '[');
    for (size_t first = 0, end = 0; first < slicing->sums.count; first = end) {
        Sum dropped = {sums[first].slice};
        for (; end < slicing->sums.count && sums[end].slice == dropped.slice; end++) {
            dropped.time += sums[end].is_kept ? 0 : sums[end].time;
            dropped.samples += sums[end].is_kept ? 0 : sums[end].samples;
        }
        data_open(&page->data, NULL, '[');
        page_numbers(page, (int64_t[]){dropped.slice, dropped.time, dropped.samples}, 3);
        for (size_t i = first; i < end; i++) {
            if (sums[i].is_kept)
                put_sum(slicing, &sums[i], &places);
        }
        data_close(&page->data, ']');
    }
    data_close(&page->data, ']');
}

void html_put_timeline(ProfilePage *writer) {
    HtmlPage *page = writer->page;
    const Profile *profile = writer->profile;
    if (!profile->timeline.count)
        return;
    Slicing slicing = {writer, .width = 1};
    size_t room = html_take_room(writer, html_timeline_wish(profile));
    if (page_fail(page, make_slices(&slicing, room))) {
        data_open(&page->data, "timeline", '{');
        data_integer(&page->data, "width", slicing.width);
        data_integer(&page->data, "samples", (int64_t)profile->timeline.count);
        put_slices(&slicing);
        data_close(&page->data, '}');
    }
    VEC_FREE(&slicing.sums);
    VEC_FREE(&slicing.ranking);
    VEC_FREE(&slicing.marks);
}
