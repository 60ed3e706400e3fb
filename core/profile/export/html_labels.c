/* The labels and the zones of an HTML page. The page filters by them, so it gets the sets of labels
 * and the cells too. A set has its own totals, which keeps a filter's total exact even where its
 * small cells do not fit. */
#include "core/profile/export/html.h"

#include <errno.h>

/* The row of every set that is not on the page. */
enum { UNKNOWN_SET = 0 };

/* Deeper than any recording nests, so that only a forged file meets it. */
enum { MOST_ZONES_IN_A_SET = 1000 };

static double weigh_charges(const ProfilePage *writer, const Charges *charges) {
    return html_weigh(writer, charges->running, false) +
           html_weigh(writer, charges->suspended, true);
}

static void put_charges(const ProfilePage *writer, const Charges *charges) {
    data_open(&writer->page->data, NULL, '[');
    page_numbers(writer->page, charges->running, writer->metrics);
    page_numbers(writer->page, charges->suspended, writer->has_suspended ? writer->metrics : 0);
    data_close(&writer->page->data, ']');
}

static void add_weight(HtmlPage *page, Weights *ranking, double weight, size_t id) {
    if (weight > 0 && !VEC_PUSH(ranking, ((Weighed){weight, (uint32_t)id})))
        page_fail(page, ENOMEM);
}

static uint64_t label_key(Label label) {
    return (uint64_t)label.key << 32 | label.value;
}

/* `label_rows` gets the rows of those that fit. */
static void put_labels(const ProfilePage *writer, Map *label_rows) {
    HtmlPage *page = writer->page;
    LabelRows rows = {0};
    Weights ranking = {0};
    Map key_numbers = {0};
    page_fail(page, query_labels(writer->profile, ANY_METRIC, NULL, &rows));
    for (size_t i = 0; i < rows.count; i++)
        add_weight(page, &ranking, weigh_charges(writer, &rows.items[i].charges), i);
    page_rank(&ranking);
    size_t end = page_open_list(page, "labels", ROOM_FOR_LABELS);
    uint32_t shown = 0;
    for (; shown < ranking.count && page_room(page, end); shown++) {
        const LabelRow *row = &rows.items[ranking.items[shown].id];
        data_open(&page->data, NULL, '[');
        html_put_common(writer, &key_numbers, row->label.key);
        if (row->label.value == NO_ID)
            data_boolean(&page->data, NULL, false);
        else
            page_text(page, NULL, row->name);
        put_charges(writer, &row->charges);
        data_close(&page->data, ']');
        page_fail(page, map_put(label_rows, label_key(row->label), shown) ? STATUS_OK : ENOMEM);
    }
    page_close_list(page, ranking.count - shown);
    map_free(&key_numbers);
    VEC_FREE(&ranking);
    VEC_FREE(&rows);
}

void html_put_zone_tally(HtmlPage *page, ZoneTally tally) {
    page_numbers(page, (int64_t[]){tally.count, tally.total, tally.longest}, 3);
}

static void put_zones(ProfilePage *writer) {
    HtmlPage *page = writer->page;
    ZoneRows rows = {0};
    page_fail(page, query_zones(writer->profile, &rows));
    zone_rows_sort_by_size(&rows);
    size_t end = page_open_list(page, "zones", ROOM_FOR_ZONES);
    size_t shown = 0;
    for (; shown < rows.count && page_room(page, end); shown++) {
        const ZoneRow *row = &rows.items[shown];
        data_open(&page->data, NULL, '[');
        page_text(page, NULL, row->name);
        put_charges(writer, &row->charges);
        if (row->is_counted)
            html_put_zone_tally(page, row->tally);
        data_close(&page->data, ']');
        page_fail(page, pool_intern(&writer->zone_names, row->name) == NO_ID ? ENOMEM : STATUS_OK);
    }
    page_close_list(page, rows.count - shown);
    VEC_FREE(&rows);
}

/* The rows of a set's labels, and its zones. */
typedef struct {
    int64_t labels[MOST_LABELS_IN_A_SET];
    size_t label_count;
    Span zones;
} SetParts;

/* Returns false if one of its labels is not on the page, since the set would seem to lack that. */
static bool find_parts(const Profile *profile, LabelsId id, const Map *label_rows,
                       SetParts *parts) {
    Labels labels = profile_labels(profile, id);
    for (size_t i = 0; i < labels.count; i++) {
        Span value = profile_string(profile, labels.items[i].value);
        uint32_t row = map_get(label_rows, label_key(labels.items[i]));
        if (span_is(profile_string(profile, labels.items[i].key), ZONE_KEY))
            parts->zones = value;
        else if (row != NO_ID)
            parts->labels[parts->label_count++] = row;
        else if (!span_is(value, NO_LABEL_NAME))
            return false;
    }
    return true;
}

static void put_set(const ProfilePage *writer, SetParts parts, const Charges *charges) {
    Data *data = &writer->page->data;
    data_open(data, NULL, '[');
    page_number_list(writer->page, NULL, parts.labels, parts.label_count);
    data_open(data, NULL, '[');
    Span name;
    for (size_t i = 0; i < MOST_ZONES_IN_A_SET && zone_names_next(&parts.zones, &name); i++) {
        StringId row = pool_find(&writer->zone_names, name);
        if (row != NO_ID)
            data_integer(data, NULL, row);
    }
    data_close(data, ']');
    put_charges(writer, charges);
    data_close(data, ']');
}

/* Returns how many are on the page. */
static uint32_t put_sets(ProfilePage *writer, const Charges *sets, const Map *label_rows) {
    HtmlPage *page = writer->page;
    Weights ranking = {0};
    for (LabelsId id = 0; id < writer->set_rows.count && writer->has_labels; id++)
        add_weight(page, &ranking, weigh_charges(writer, &sets[id]), id);
    page_rank(&ranking);
    size_t end = page_open_list(page, "labelSets", ROOM_FOR_LABEL_SETS);
    uint32_t shown = 0;
    for (size_t i = 0; i < ranking.count && page_room(page, end); i++) {
        LabelsId id = ranking.items[i].id;
        SetParts parts = {0};
        if (!find_parts(writer->profile, id, label_rows, &parts))
            continue;
        put_set(writer, parts, &sets[id]);
        writer->set_rows.items[id] = ++shown;
    }
    page_close_list(page, ranking.count - shown);
    VEC_FREE(&ranking);
    return shown;
}

CellPlace html_place(const ProfilePage *writer, const Cell *cell) {
    enum { FOLDED_LINE = -1 };
    int64_t line = writer->folded.items[cell->node] ? FOLDED_LINE : (int64_t)cell->line;
    return (CellPlace){{writer->node_rows.items[cell->node], line, cell->type,
                        writer->set_rows.items[cell->labels]}};
}

void html_put_place(const ProfilePage *writer, const Cell *cell) {
    page_numbers(writer->page, html_place(writer, cell).numbers, PLACE_SIZE);
}

/* A cell counts by its share of its own set too, so that a light set keeps its main stacks. */
static void put_cells(ProfilePage *writer, const Charges *sets, uint32_t set_count) {
    HtmlPage *page = writer->page;
    const CallTree *tree = &writer->profile->tree;
    Weights ranking = {0};
    for (size_t i = 0; i < tree->cells.count; i++) {
        const Cell *cell = &tree->cells.items[i];
        if (writer->set_rows.items[cell->labels] == UNKNOWN_SET)
            continue;
        double weight = html_weigh(writer, cell->values, writer->suspended_nodes[cell->node]);
        double of_set = weigh_charges(writer, &sets[cell->labels]);
        add_weight(page, &ranking, weight + weight / of_set / set_count, i);
    }
    page_rank(&ranking);
    size_t room = html_take_room(writer, writer->has_labels ? ROOM_FOR_CELLS : 0);
    size_t end = page_open_list(page, "cells", room);
    size_t shown = 0;
    for (; shown < ranking.count && page_room(page, end); shown++) {
        const Cell *cell = &tree->cells.items[ranking.items[shown].id];
        html_put_place(writer, cell);
        page_numbers(page, cell->values, writer->metrics);
    }
    page_close_list(page, ranking.count - shown);
    VEC_FREE(&ranking);
}

void html_put_labels(ProfilePage *writer) {
    Map label_rows = {0};
    Charges *sets = query_label_sets(writer->profile);
    if (sets && VEC_EXTEND(&writer->set_rows, pool_count(&writer->profile->label_sets) + 1)) {
        put_labels(writer, &label_rows);
        put_zones(writer);
        uint32_t set_count = put_sets(writer, sets, &label_rows);
        writer->reserved = 0; /* the sets were the last part with a fixed allowance */
        put_cells(writer, sets, set_count);
    } else {
        page_fail(writer->page, ENOMEM);
    }
    map_free(&label_rows);
    free(sets);
}
