#include "attach/finder.h"

/* With no more states than this, all their main threads are looked at each time. */
enum { FEW_STATES = 8 };

/* How much of a thread and of a global state is fetched in advance. This only saves system calls,
 * so neither need be the true size. */
enum { THREAD_BYTES = 128, GLOBAL_BYTES = 256 };

enum { LONGEST_SCAN = 1 << 20, FEWEST_POINTERS = 3 };

typedef struct {
    uintptr_t address;
    ForeignState *state;
    ThreadFacts facts;
} Candidate;

typedef struct {
    Finder *finder;
    Subject *subject;
    const TargetThread *thread;
    Candidate candidates[FINDER_SLOTS + FEW_STATES + 2]; /* those of the slots come first */
    size_t count;
} Look;

static bool may_be_object(const TargetThread *thread, uintptr_t word) {
    return word >= 0x10000 && word >> 56 == 0 && word % sizeof word == 0 &&
           !within_bounds(thread->stack, word);
}

static Candidate examine(Subject *subject, const TargetThread *thread, uintptr_t word) {
    Candidate candidate = {word,
                           may_be_object(thread, word) ? subject_state_of(subject, word) : NULL};
    if (candidate.state)
        candidate.facts = candidate.state->reader->examine(candidate.state, word);
    return candidate;
}

static bool runs_on(const Subject *subject, const TargetThread *thread,
                    const Candidate *candidate) {
    return candidate->state &&
           target_thread_at(&subject->target, candidate->facts.jump_buffer) == thread;
}

static void add_main(Look *look, const ForeignState *state) {
    if (state)
        look->candidates[look->count++].address = state->main;
}

/* Reads all the candidates with two system calls: one for the slots, and one for the threads. */
static void fetch_candidates(Look *look) {
    const Finder *finder = look->finder;
    Mirror *mirror = &look->subject->mirror;
    for (size_t i = 0; i < finder->slot_count; i++)
        mirror_want(mirror, finder->slots[i].address, sizeof(uintptr_t));
    mirror_flush(mirror);
    for (size_t i = 0; i < finder->slot_count; i++)
        look->candidates[look->count++].address = mirror_word(mirror, finder->slots[i].address);
    for (size_t i = 0; look->subject->states.count <= FEW_STATES && i < look->subject->states.count;
         i++)
        add_main(look, look->subject->states.items[i]);
    add_main(look, finder->last_state);
    add_main(look, finder->guessed_state);
    if (finder->last_state)
        mirror_want(mirror, finder->last_state->global, GLOBAL_BYTES);
    for (size_t i = 0; i < look->count; i++) {
        if (may_be_object(look->thread, look->candidates[i].address))
            mirror_want(mirror, look->candidates[i].address, THREAD_BYTES);
    }
    mirror_flush(mirror);
    for (size_t i = 0; i < look->count; i++)
        look->candidates[i] = examine(look->subject, look->thread, look->candidates[i].address);
}

/* A host may switch to another thread after its slot was read and before the thread is. So where a
 * useful slot holds an idle thread, the slot is read again. */
static void follow_switches(Look *look) {
    enum { MOST_SWITCHES = 3 };
    Mirror *mirror = &look->subject->mirror;
    for (size_t i = 0; i < look->finder->slot_count; i++) {
        const ThreadSlot *slot = &look->finder->slots[i];
        Candidate *held = &look->candidates[i];
        for (int tries = 0;
             slot->last_use && held->state && !held->facts.jump_buffer && tries < MOST_SWITCHES;
             tries++) {
            mirror_reload(mirror, slot->address, sizeof(uintptr_t));
            if (mirror_word(mirror, slot->address) == held->address)
                break;
            *held = examine(look->subject, look->thread, mirror_word(mirror, slot->address));
        }
    }
}

static uintptr_t distance(uintptr_t a, uintptr_t b) {
    return a < b ? b - a : a - b;
}

/* Marks the slot that is nearest to the thread's jump buffer as useful. It is the protected call's
 * own argument, so it will hold the next thread too. */
static void note_use(Look *look, const Candidate *running) {
    ThreadSlot *nearest = NULL;
    uintptr_t buffer = running->facts.jump_buffer;
    for (size_t i = 0; i < look->finder->slot_count; i++) {
        ThreadSlot *slot = &look->finder->slots[i];
        if (look->candidates[i].address == running->address &&
            (!nearest || distance(slot->address, buffer) < distance(nearest->address, buffer)))
            nearest = slot;
    }
    if (nearest)
        nearest->last_use = look->finder->looks;
}

/* The running thread with the lowest jump buffer above `floor`, or NULL. */
static const Candidate *next_outward(const Look *look, uintptr_t floor) {
    const Candidate *next = NULL;
    for (size_t i = 0; i < look->count; i++) {
        const Candidate *each = &look->candidates[i];
        if (each->facts.jump_buffer > floor && runs_on(look->subject, look->thread, each) &&
            (!next || each->facts.jump_buffer < next->facts.jump_buffer))
            next = each;
    }
    return next;
}

static void add_outer(Running *running, uintptr_t thread) {
    memmove(running->threads + 1, running->threads, running->count++ * sizeof thread);
    running->threads[0] = thread;
}

/* Where one state has called another, the inner one gets the time. */
static Running find_protected(Look *look) {
    Running running = {0};
    for (const Candidate *each = next_outward(look, 0); each && running.count < MOST_RUNNING;
         each = next_outward(look, each->facts.jump_buffer)) {
        note_use(look, each);
        running.state = running.state ? running.state : each->state;
        if (each->state == running.state)
            add_outer(&running, each->address);
    }
    if (running.state && running.threads[0] != running.state->main) {
        Candidate main = examine(look->subject, look->thread, running.state->main);
        if (main.facts.has_frames &&
            (!main.facts.jump_buffer || runs_on(look->subject, look->thread, &main)))
            add_outer(&running, main.address);
    }
    return running;
}

/* Guesses the state if no jump buffer lies on this thread's stack. A plain lua_call makes none, and
 * a fiber has its buffer on a stack of its own. */
static Running find_unprotected(const Look *look, bool is_busy) {
    const Target *target = &look->subject->target;
    const Candidate *found = NULL;
    for (size_t i = 0; i < look->count; i++) {
        const Candidate *each = &look->candidates[i];
        if (!each->state || each->address != each->state->main || !each->facts.has_frames ||
            target_thread_at(target, each->facts.jump_buffer))
            continue;
        bool is_here = target->threads.count == 1 ||
                       each->state->likely_thread == look->thread->id ||
                       (!each->state->likely_thread && is_busy);
        if (is_here && (!found || each->facts.in_bytecode > found->facts.in_bytecode))
            found = each;
    }
    return found ? (Running){found->state, {found->address}, 1, target->threads.count > 1}
                 : (Running){0};
}

Running finder_look(Finder *finder, Subject *subject, const TargetThread *thread, bool is_busy) {
    Look look = {finder, subject, thread};
    finder->looks++;
    fetch_candidates(&look);
    follow_switches(&look);
    Running running = find_protected(&look);
    running = running.state ? running : find_unprotected(&look, is_busy);
    finder->last_state = running.state ? running.state : finder->last_state;
    return running;
}

typedef struct {
    Finder *finder;
    Subject *subject;
    const TargetThread *thread;
    VEC(uintptr_t) slots; /* those that point to where an object could be */
    Map pointers;         /* by state */
    bool found_running;
} Scan;

static bool fetch_used(void *context, uintptr_t start, uintptr_t end) {
    Scan *scan = context;
    Mirror *mirror = &scan->subject->mirror;
    mirror_want(mirror, start, end - start);
    mirror_flush(mirror);
    for (uintptr_t slot = start; slot + sizeof slot <= end; slot += sizeof slot) {
        uintptr_t word = mirror_word(mirror, slot);
        const Mapping *mapping = may_be_object(scan->thread, word)
                                     ? target_mapping_at(&scan->subject->target, word)
                                     : NULL;
        if (mapping && mapping->writable && !VEC_PUSH(&scan->slots, slot))
            return false;
    }
    return true;
}

/* Drops the slots that have never held a running thread. If the rest fill half of the room, the
 * least recently used goes too. */
static void make_room(Finder *finder) {
    size_t kept = 0;
    size_t oldest = 0;
    for (size_t i = 0; i < finder->slot_count; i++) {
        if (!finder->slots[i].last_use)
            continue;
        finder->slots[kept] = finder->slots[i];
        oldest = finder->slots[kept].last_use < finder->slots[oldest].last_use ? kept : oldest;
        kept++;
    }
    if (kept >= FINDER_SLOTS / 2)
        finder->slots[oldest] = finder->slots[--kept];
    finder->slot_count = kept;
}

static void add_slot(Finder *finder, uintptr_t address, bool is_urgent) {
    for (size_t i = 0; i < finder->slot_count; i++) {
        if (finder->slots[i].address == address)
            return;
    }
    size_t at = finder->slot_count < FINDER_SLOTS ? finder->slot_count++ : FINDER_SLOTS;
    /* If the slots are full, a random one is replaced, so that the next scan tries others. */
    if (at == FINDER_SLOTS && (is_urgent || hash_word(finder->looks, address) % 2))
        at = FINDER_SLOTS - 1 - hash_word(address, finder->looks) % (FINDER_SLOTS / 2);
    if (at < FINDER_SLOTS && (at + 1 == finder->slot_count || !finder->slots[at].last_use))
        finder->slots[at] = (ThreadSlot){address};
}

static void count_pointer(Scan *scan, ForeignState *state) {
    size_t pointers = (uint32_t)(map_get(&scan->pointers, state->number) + 1);
    map_put(&scan->pointers, state->number, (uint32_t)pointers);
    if (pointers + 1 >= FEWEST_POINTERS &&
        (state->likely_thread == scan->thread->id || pointers >= state->pointers_on_that_stack)) {
        scan->found_running |= state->likely_thread != scan->thread->id;
        state->likely_thread = scan->thread->id;
        state->pointers_on_that_stack = pointers;
        scan->finder->guessed_state = state;
    }
}

static void consider(Scan *scan, uintptr_t slot, uintptr_t limit) {
    Subject *subject = scan->subject;
    Candidate held = examine(subject, scan->thread, mirror_word(&subject->mirror, slot));
    if (!held.state || (held.facts.jump_buffer >= limit && runs_on(subject, scan->thread, &held)))
        return;
    bool is_main = held.address == held.state->main;
    bool is_running = runs_on(subject, scan->thread, &held);
    if (is_main && held.facts.has_frames &&
        !target_thread_at(&subject->target, held.facts.jump_buffer))
        count_pointer(scan, held.state);
    scan->found_running |= is_running;
    if (!is_main || subject->states.count > FEW_STATES)
        add_slot(scan->finder, slot, is_running);
}

bool finder_scan(Finder *finder, Subject *subject, const TargetThread *thread, uintptr_t limit) {
    Scan scan = {finder, subject, thread};
    Mirror *mirror = &subject->mirror;
    limit = within_bounds(thread->stack, limit) ? limit : thread->stack.high;
    limit -= limit % sizeof limit;
    uintptr_t start =
        limit - thread->stack.low > LONGEST_SCAN ? limit - LONGEST_SCAN : thread->stack.low;
    target_each_used(&subject->target, start, limit, fetch_used, &scan);
    AddressList words = {0};
    for (size_t i = 0; i < scan.slots.count; i++)
        (void)VEC_PUSH(&words, mirror_word(mirror, scan.slots.items[i]));
    for (size_t i = 0; i < words.count; i++)
        mirror_want(mirror, words.items[i], THREAD_BYTES / 4);
    mirror_flush(mirror);
    make_room(finder);
    for (size_t i = scan.slots.count; i-- > 0;)
        consider(&scan, scan.slots.items[i], limit);
    VEC_FREE(&words);
    VEC_FREE(&scan.slots);
    map_free(&scan.pointers);
    return scan.found_running;
}
