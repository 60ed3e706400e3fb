#include "core/runtime/recording/zone_book.h"

#include <errno.h>

bool zone_book_prepare(ZoneBook *book, StringId name) {
    bool ready = (name < book->accounts.count ||
                  VEC_EXTEND(&book->accounts, name + 1 - book->accounts.count)) &&
                 VEC_PUSH(&book->in_frame, name);
    book->doubts |= doubt_if(!ready || zone_name_is_overflow(name), DOUBT_TOO_MANY_ZONES);
    return ready;
}

static ZonePass pass_of(const ZoneBook *book, const Context *context, const OpenZone *zone,
                        int64_t end) {
    int64_t start = larger(zone->start - book->since, 0);
    return (ZonePass){start, larger(end - book->since, start), zone->name, context->number};
}

void zone_book_keep_pass(ZoneBook *book, const Context *context, const OpenZone *zone,
                         int64_t end) {
    ZonePass pass = pass_of(book, context, zone, end);
    ring_add(&book->passes, &pass, sizeof pass, MOST_ZONE_PASSES);
}

void zone_book_end_frame(ZoneBook *book) {
    book->last_frame.count = 0;
    for (size_t i = 0; i < book->in_frame.count; i++) {
        StringId name = book->in_frame.items[i];
        ZoneTally *tally = &book->accounts.items[name].in_frame;
        bool kept = VEC_PUSH(&book->last_frame, ((FrameZone){name, *tally}));
        book->doubts |= doubt_if(!kept, DOUBT_TOO_MANY_ZONES);
        *tally = (ZoneTally){0};
    }
    book->in_frame.count = 0;
}

static void put_pass(Profile *profile, const Pool *names, ZonePass pass) {
    pass.name = profile_add_string(profile, pool_get(names, pass.name));
    pass.end = smaller(pass.end, profile->facts.duration);
    pass.start = smaller(pass.start, pass.end);
    profile_fail(profile, VEC_PUSH(&profile->zone_passes, pass) ? STATUS_OK : ENOMEM);
}

static void add_open_zones(const ZoneBook *book, const Contexts *contexts, ZoneTally *tallies,
                           Profile *profile) {
    for (size_t i = 0; i < contexts->all.count; i++) {
        const Context *context = contexts->all.items[i];
        for (size_t depth = context->zones.count; depth-- > 0;) {
            const OpenZone *zone = &context->zones.items[depth];
            ZonePass pass = pass_of(book, context, zone, book->since + profile->facts.duration);
            zone_tally_add(&tallies[zone->name], zone_book_counts(book, zone), zone,
                           pass.end - pass.start);
            if (book->keeps_passes)
                put_pass(profile, &contexts->zone_names, pass);
        }
    }
}

void zone_book_copy(const ZoneBook *book, const Contexts *contexts, Profile *profile) {
    const Pool *names = &contexts->zone_names;
    ZoneTally *tallies = calloc(pool_count(names) + 1, sizeof *tallies);
    if (!tallies) {
        profile_fail(profile, ENOMEM);
        return;
    }
    for (size_t name = 0; name < book->accounts.count; name++)
        tallies[name] = book->accounts.items[name].whole;
    for (size_t i = book->passes.first; i < book->passes.end; i++)
        put_pass(profile, names,
                 *(const ZonePass *)ring_at(&book->passes, sizeof(ZonePass), MOST_ZONE_PASSES, i));
    add_open_zones(book, contexts, tallies, profile);
    for (StringId name = 0; name < pool_count(names); name++) {
        if (!tallies[name].count && !tallies[name].total)
            continue;
        Zone zone = {profile_add_string(profile, pool_get(names, name)), 0, tallies[name]};
        profile_fail(profile, VEC_PUSH(&profile->zones, zone) ? STATUS_OK : ENOMEM);
    }
    free(tallies);
}

void zone_book_restart(ZoneBook *book) {
    book->accounts.count = 0;
    book->in_frame.count = 0;
    ring_free(&book->passes);
    book->doubts = 0;
    book->rotated = true;
}

void zone_book_free(ZoneBook *book) {
    VEC_FREE(&book->accounts);
    VEC_FREE(&book->in_frame);
    VEC_FREE(&book->last_frame);
    ring_free(&book->passes);
}
