#include "lheap/leaks.h"

#include "lheap/places.h"

#include <errno.h>

static int compare_classes(const void *left, const void *right) {
    const ClassGrowth *a = left;
    const ClassGrowth *b = right;
    return a->bytes != b->bytes ? descending(a->bytes, b->bytes) : span_compare(a->name, b->name);
}

static bool add_classes(const Snapshot *snapshot, int sign, Pool *names, ClassGrowths *rows) {
    const Classes *classes = &snapshot->classes;
    Ids row_of = {0};
    bool done = VEC_EXTEND(&row_of, pool_count(&classes->names));
    for (StringId id = 0; done && id < row_of.count; id++) {
        ClassGrowth row = {.name = pool_get(&classes->names, id)};
        row_of.items[id] = pool_intern(names, row.name);
        done = row_of.items[id] < rows->count || (row_of.items[id] != NO_ID && VEC_PUSH(rows, row));
    }
    for (ObjectIndex object = 0; done && object < snapshot->graph.objects.count; object++) {
        if (!is_live(&snapshot->routes, object))
            continue;
        ClassGrowth *row = &rows->items[row_of.items[classes->of.items[object]]];
        row->count += sign;
        row->bytes += sign * object_bytes(&snapshot->graph, object);
    }
    VEC_FREE(&row_of);
    return done;
}

Status leaks_by_class(const Snapshot *base, const Snapshot *newer, ClassGrowths *rows) {
    Pool names = {0};
    bool done = add_classes(base, -1, &names, rows) && add_classes(newer, 1, &names, rows);
    pool_free(&names);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->items[i].count || rows->items[i].bytes)
            rows->items[kept++] = rows->items[i];
    }
    rows->count = kept;
    VEC_SORT(rows, compare_classes);
    return done ? STATUS_OK : ENOMEM;
}

/* How a place's growth is reported. A leaked object brings its fields and their strings along, and
 * all of that is one row. */
typedef struct {
    int64_t subtree[2];
    int64_t growth; /* its own, and that of the places that joined it */
    bool joins_parent;
    uint32_t main_part; /* the joined child that grew most, or 0 */
    uint32_t main_leak; /* the child with a row of its own that grew most, or 0 */
    const Tally *tally; /* the class that grew most */
} Account;

static int64_t count_growth(const Place *place) {
    return place->counts[NEWER] - place->counts[BASE];
}

/* Whether a place grew only because there are more of its owners. */
static bool came_along(const Place *place, const Account *account, const Place *owner) {
    int64_t more_owners = count_growth(owner);
    if (more_owners <= 0 || (more_owners == 1 && count_growth(place) > 1))
        return false;
    if (!owner->counts[BASE] || !place->counts[BASE])
        return count_growth(place) <= 2 * more_owners || !owner->counts[BASE];
    double expected =
        (double)account->subtree[BASE] * (double)more_owners / (double)owner->counts[BASE];
    return (double)(account->subtree[NEWER] - account->subtree[BASE]) <= 2 * expected ||
           count_growth(place) == more_owners;
}

static void choose_classes(const Places *places, Account *accounts) {
    for (size_t i = 0; i < places->tallies.count; i++) {
        const Tally *tally = &places->tallies.items[i];
        Account *account = &accounts[tally->place];
        if (tally->example != NO_ID &&
            (!account->tally || tally->byte_growth > account->tally->byte_growth))
            account->tally = tally;
    }
}

/* A container grows to make room for what leaks into it, so that is one row too. */
static void give_growth_to_contents(const Place *place, Account *account, Account *accounts) {
    if (count_growth(place) <= 1 && account->growth > 0 && account->main_leak) {
        accounts[account->main_leak].growth += account->growth;
        account->growth = 0;
    }
}

static void settle_accounts(const Places *places, Account *accounts) {
    for (uint32_t id = (uint32_t)places->places.count; id-- > 0;) {
        const Place *place = &places->places.items[id];
        Account *account = &accounts[id];
        account->subtree[BASE] += place->bytes[BASE];
        account->subtree[NEWER] += place->bytes[NEWER];
        account->growth += place->bytes[NEWER] - place->bytes[BASE];
        if (!id)
            break;
        give_growth_to_contents(place, account, accounts);
        Account *owner = &accounts[place->parent];
        owner->subtree[BASE] += account->subtree[BASE];
        owner->subtree[NEWER] += account->subtree[NEWER];
        account->joins_parent = came_along(place, account, &places->places.items[place->parent]);
        owner->growth += account->joins_parent ? account->growth : 0;
        uint32_t *largest = account->joins_parent ? &owner->main_part : &owner->main_leak;
        if ((account->joins_parent || (place->step == ANY_KEY && count_growth(place) > 0)) &&
            account->growth > (*largest ? accounts[*largest].growth : 0))
            *largest = id;
    }
}

/* Named objects describe a leak best, and strings worst. */
static int interest(const Snapshot *snapshot, ObjectIndex object) {
    if (snapshot->classes.traits.items[object] & TRAIT_INSTANCE)
        return 3;
    ObjectType type = object_type(&snapshot->graph, object);
    if (type == TYPE_TABLE || type == TYPE_USERDATA)
        return 2;
    EdgeKind held_as = edge_kind(&snapshot->graph, snapshot->routes.steps.items[object].edge);
    return type != TYPE_STRING || held_as == EDGE_VALUE || held_as == EDGE_LOCAL;
}

/* Follows the bulk of a row's growth for as long as its objects go one to one with the first. */
static const Tally *describe_row(const Snapshot *newer, const Places *places,
                                 const Account *accounts, uint32_t head) {
    const Tally *best = accounts[head].tally;
    int64_t count = count_growth(&places->places.items[head]);
    for (uint32_t at = head; accounts[at].main_part;) {
        const Account *part = &accounts[accounts[at].main_part];
        const Place *place = &places->places.items[accounts[at].main_part];
        /* A closure or a coroutine is only a way to hold something. */
        bool is_a_way = interest(newer, accounts[at].tally->example) == 1;
        if (!part->tally || count_growth(place) > 2 * count || 2 * count_growth(place) < count ||
            (!is_a_way && 2 * part->growth < accounts[at].growth))
            break;
        if (interest(newer, part->tally->example) >= interest(newer, best->example))
            best = part->tally;
        at = accounts[at].main_part;
    }
    return best;
}

static int compare_leaks(const void *left, const void *right) {
    const Leak *a = left;
    const Leak *b = right;
    return a->bytes != b->bytes ? descending(a->bytes, b->bytes)
                                : descending(b->example, a->example);
}

static Status collect_rows(const Snapshot *newer, const Places *places, Leaks *rows) {
    Account *accounts = calloc(places->places.count, sizeof *accounts);
    if (!accounts)
        return ENOMEM;
    choose_classes(places, accounts);
    settle_accounts(places, accounts);
    Status status = STATUS_OK;
    /* The root is the string table, which follows the number of strings. */
    for (uint32_t id = 1; id < places->places.count && !status; id++) {
        if (accounts[id].joins_parent || accounts[id].growth <= 0 || !accounts[id].tally)
            continue;
        const Tally *tally = describe_row(newer, places, accounts, id);
        bool more =
            count_growth(&places->places.items[tally->place]) > 0 && tally->count_growth > 0;
        status =
            VEC_PUSH(rows,
                     ((Leak){tally->example, more ? tally->count_growth : 0, accounts[id].growth}))
                ? STATUS_OK
                : ENOMEM;
    }
    VEC_SORT(rows, compare_leaks);
    free(accounts);
    return status;
}

Status leaks_by_holder(const Snapshot *base, const Snapshot *newer, Leaks *rows) {
    Places places = {0};
    Status status = places_add(&places, base, BASE);
    if (!status)
        status = places_add(&places, newer, NEWER);
    if (!status)
        status = collect_rows(newer, &places, rows);
    places_free(&places);
    return status;
}
