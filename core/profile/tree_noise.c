#include "core/profile/tree_noise.h"

#include "core/profile/noise.h"

#include <errno.h>

/* By branch: the same for its stack in every run. */
typedef VEC(uint64_t) StackKeys;

static Status find_keys(const Profile *profile, const Outline *outline, StackKeys *keys) {
    if (!VEC_EXTEND(keys, outline->count))
        return ENOMEM;
    for (size_t i = 1; i < outline->count; i++) {
        const Branch *branch = &outline->items[i];
        keys->items[i] =
            hash_word(keys->items[branch->parent], profile_function_key(profile, branch->function));
    }
    return STATUS_OK;
}

typedef struct {
    TreeQuery query;
    Map keys; /* a set: the stacks that need a margin */
} Wanted;

static Status list_amounts(const Profile *run, const void *context, Noise *noise) {
    const Wanted *wanted = context;
    Outline outline = {0};
    StackKeys keys = {0};
    Status status = wanted->query.run(run, wanted->query.context, &outline);
    if (!status)
        status = find_keys(run, &outline, &keys);
    for (size_t i = 0; i < outline.count && !status; i++) {
        if (map_get(&wanted->keys, keys.items[i]) == NO_ID)
            continue;
        noise_add(noise, keys.items[i] + BY_SELF, outline.items[i].self);
        noise_add(noise, keys.items[i] + BY_TOTAL, outline.items[i].total);
    }
    VEC_FREE(&outline);
    VEC_FREE(&keys);
    return status;
}

Status tree_noise_measure(const Profile *profile, TreeQuery query, const Outline *outline,
                          TreeMargins *margins) {
    Wanted wanted = {query};
    StackKeys keys = {0};
    Noise noise = {0};
    Status status = find_keys(profile, outline, &keys);
    for (size_t i = 0; i < margins->count && !status; i++) {
        if (!map_put(&wanted.keys, keys.items[margins->items[i].branch], 0))
            status = ENOMEM;
    }
    if (!status)
        status = noise_measure(profile, list_amounts, &wanted, &noise);
    for (size_t i = 0; i < margins->count && !status; i++) {
        BranchMargins *each = &margins->items[i];
        each->self = noise_margin_of(&noise, keys.items[each->branch] + BY_SELF);
        each->total = noise_margin_of(&noise, keys.items[each->branch] + BY_TOTAL);
    }
    noise_free(&noise);
    map_free(&wanted.keys);
    VEC_FREE(&keys);
    return status;
}
