/* The passes through zones that one recording has seen. Only the OS thread that runs the state
 * touches it; ticks do not. */
#pragma once

#include "core/base/ring.h"
#include "core/base/units.h"
#include "core/profile/doubts.h"
#include "core/runtime/context/contexts.h"

enum { MOST_ZONE_PASSES = 1 << 18 };

typedef struct {
    ZoneTally whole;
    ZoneTally in_frame; /* of the passes that have ended in the open host frame */
} ZoneAccount;

typedef struct {
    StringId name; /* in the state's Contexts.zone_names */
    ZoneTally tally;
} FrameZone;

typedef VEC(FrameZone) FrameZones;

/* A zeroed one is empty. */
typedef struct {
    int64_t since; /* monotonic: passes are cut here */
    bool rotated;  /* so a pass that began before `since` has been counted already */
    bool keeps_passes;
    VEC(ZoneAccount) accounts; /* by name */
    Ids in_frame;              /* the names that have a pass in the open host frame */
    FrameZones last_frame;     /* of the host frame that ended last, in no order */
    Ring passes;               /* of ZonePasses, by the monotonic clock */
    Doubts doubts;
} ZoneBook;

static inline void zone_tally_add(ZoneTally *tally, bool counts, const OpenZone *zone,
                                  int64_t duration) {
    tally->count += counts;
    tally->total += zone->level ? 0 : duration;
    tally->longest = larger(tally->longest, duration);
}

static inline bool zone_book_counts(const ZoneBook *book, const OpenZone *zone) {
    return zone->start >= book->since || !book->rotated;
}

/* Makes room for a name's first pass in a host frame. Fails for lack of memory. */
bool zone_book_prepare(ZoneBook *book, StringId name);

void zone_book_keep_pass(ZoneBook *book, const Context *context, const OpenZone *zone, int64_t end);

/* Notes a pass that has ended. */
static inline void zone_book_add(ZoneBook *book, const Context *context, const OpenZone *zone,
                                 int64_t end) {
    StringId name = zone->name;
    if ((name >= book->accounts.count || !book->accounts.items[name].in_frame.count) &&
        !zone_book_prepare(book, name))
        return;
    int64_t duration = larger(end - larger(zone->start, book->since), 0);
    zone_tally_add(&book->accounts.items[name].whole, zone_book_counts(book, zone), zone, duration);
    zone_tally_add(&book->accounts.items[name].in_frame, true, zone, duration);
    if (book->keeps_passes)
        zone_book_keep_pass(book, context, zone, end);
}

/* Sets `last_frame`, and begins the next host frame. */
void zone_book_end_frame(ZoneBook *book);

/* Gives a profile the zones of the whole, and their passes. Those still open are cut at its end. */
void zone_book_copy(const ZoneBook *book, const Contexts *contexts, Profile *profile);

/* Empties it, but for `last_frame`. */
void zone_book_restart(ZoneBook *book);

void zone_book_free(ZoneBook *book);
