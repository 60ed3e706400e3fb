#include "lprof/subscriptions.h"

#include "core/os/machine.h"
#include "core/os/process.h"
#include "core/os/process_locks.h"

#include <errno.h>

/* LOCK_SAMPLERS covers the list and each sampler's demands, and is held while tickers open and
 * close. */
static Sampler *samplers;

static void free_sampler(Sampler *sampler) {
    VEC_FREE(&sampler->demands);
    VEC_FREE(&sampler->surveys.states);
    VEC_FREE(&sampler->stack.functions);
    VEC_FREE(&sampler->merged.functions);
    backtrace_free(&sampler->backtrace);
    free(sampler);
}

static Status open_sampler(TickerSettings settings, Sampler **opened) {
    Sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return ENOMEM;
    sampler->settings = settings;
    sampler->process = process_id();
    sampler->thread = thread_self();
    sampler->bounds = machine_stack();
    Status status = ticker_open(settings, tick_handle, sampler, &sampler->ticker);
    if (status) {
        free_sampler(sampler);
        return status;
    }
    sampler->next = samplers;
    *opened = samplers = sampler;
    return STATUS_OK;
}

static void close_sampler(Sampler *sampler) {
    Sampler **link = &samplers;
    while (*link != sampler)
        link = &(*link)->next;
    *link = sampler->next;
    ticker_close(sampler->ticker);
    free_sampler(sampler);
}

static void meet_demands(Sampler *sampler) {
    if (!sampler->demands.count) {
        close_sampler(sampler);
        return;
    }
    int64_t interval = INT64_MAX;
    for (size_t i = 0; i < sampler->demands.count; i++)
        interval = smaller(interval, sampler->demands.items[i].interval);
    ticker_lock(sampler->ticker);
    sampler->settings.interval = interval;
    ticker_set_interval(sampler->ticker, interval);
    ticker_unlock(sampler->ticker);
}

static Demand *find_demand(const Sampler *sampler, int64_t interval) {
    for (size_t i = 0; i < sampler->demands.count; i++) {
        if (sampler->demands.items[i].interval == interval)
            return &sampler->demands.items[i];
    }
    return NULL;
}

static Status add_demand(Sampler *sampler, int64_t interval) {
    Demand *demand = find_demand(sampler, interval);
    if (demand) {
        demand->recordings++;
        return STATUS_OK;
    }
    bool added = VEC_PUSH(&sampler->demands, ((Demand){interval, 1}));
    meet_demands(sampler);
    return added ? STATUS_OK : ENOMEM;
}

static void drop_demand(Sampler *sampler, int64_t interval) {
    Demand *demand = find_demand(sampler, interval);
    if (--demand->recordings)
        return;
    *demand = sampler->demands.items[--sampler->demands.count];
    meet_demands(sampler);
}

/* The first sampler stays, since ticks compare its address. */
static void drop_orphans(Feed *feed) {
    for (size_t i = feed->samplers.count; i-- > 1;) {
        Sampler *sampler = feed->samplers.items[i];
        if (ticker_is_orphan(sampler->ticker)) {
            feed->samplers.items[i] = feed->samplers.items[--feed->samplers.count];
            drop_demand(sampler, feed->settings.interval);
        }
    }
}

Sampler *subscription_here(const Feed *feed) {
    for (size_t i = 0; i < feed->samplers.count; i++) {
        if (ticker_is_here(feed->samplers.items[i]->ticker))
            return feed->samplers.items[i];
    }
    return NULL;
}

Status subscribe_here(Feed *feed, Sampler **sampler) {
    if (!vec_has_room(&feed->samplers.any, VEC_ITEM_SIZE(&feed->samplers)))
        return ENOMEM;
    process_lock(LOCK_SAMPLERS);
    drop_orphans(feed);
    Sampler *found = samplers;
    while (found && !(ticker_is_here(found->ticker) && same_clock(found->settings, feed->settings)))
        found = found->next;
    Status status = found ? STATUS_OK : open_sampler(feed->settings, &found);
    if (!status)
        status = add_demand(found, feed->settings.interval);
    process_unlock(LOCK_SAMPLERS);
    if (!status)
        feed->samplers.items[feed->samplers.count++] = *sampler = found;
    return status;
}

void unsubscribe_all(Feed *feed) {
    process_lock(LOCK_SAMPLERS);
    for (size_t i = 0; i < feed->samplers.count; i++)
        drop_demand(feed->samplers.items[i], feed->settings.interval);
    process_unlock(LOCK_SAMPLERS);
    VEC_FREE(&feed->samplers);
}
