#include "core/vm/deep_stack.h"

#include "core/vm/builtins.h"

static const void *base_call(const lua_State *thread) {
    return field_at(thread, vm_layout.thread_base_call);
}

bool vm_outermost_frames(const Chain *chain, size_t count, ChainPlace stop, ChainPlace *place) {
    *place = (ChainPlace){0, base_call(chain->threads[0])};
    while (place->call != stop.call) {
        if (!count)
            return true;
        if (place->call != read_pointer(chain->threads[place->thread], THREAD_CALL)) {
            place->call = read_pointer(place->call, CALL_NEXT);
            count--;
        } else if (++place->thread < chain->count) {
            place->call = base_call(chain->threads[place->thread]);
        } else {
            break;
        }
    }
    return false;
}

/* Closures count by their code, unless they may have entries of their own. */
static inline uintptr_t identity_of(Value function, unsigned flags) {
    if (!(function.tag & TAG_COLLECTABLE))
        return (uintptr_t)function.pointer;
    const void *code = read_pointer(function.pointer, CLOSURE_CODE);
    bool is_distinct = vm_is_marked(function.pointer) || (flags & CALL_IS_C && !is_builtin(code));
    return (uintptr_t)(is_distinct ? function.pointer : code);
}

typedef struct {
    uint64_t hash;
    uintptr_t counter; /* of the innermost Lua frame */
} Digest;

/* Moves `place` outward by up to `count` frames. Returns whether any are left. */
__attribute__((always_inline)) static inline bool add_frames(Digest *digest, const Chain *chain,
                                                             ChainPlace *place, size_t count) {
    for (;; place->call = read_pointer(chain->threads[--place->thread], THREAD_CALL)) {
        for (const void *base = base_call(chain->threads[place->thread]); place->call != base;
             place->call = read_pointer(place->call, CALL_PREVIOUS)) {
            if (!count--)
                return true;
            unsigned flags = read_short(place->call, CALL_FLAGS);
            if (!digest->counter && !(flags & CALL_IS_C))
                digest->counter = read_word(place->call, CALL_SAVED_PC);
            uintptr_t code =
                identity_of(vm_value_at(read_pointer(place->call, CALL_FUNCTION)), flags);
            digest->hash = (digest->hash << 23 | digest->hash >> 41) * 0x9E3779B97F4A7C15U +
                           (code ^ (uint64_t)(flags & vm_layout.call_in_finalizer) << 56);
        }
        if (!place->thread)
            return false;
    }
}

__attribute__((noinline)) static Digest add_outermost(Digest digest, const Chain *chain,
                                                      ChainPlace stop, size_t count) {
    ChainPlace place;
    if (!vm_outermost_frames(chain, count, stop, &place))
        place = stop;
    add_frames(&digest, chain, &place, count);
    return digest;
}

uint64_t vm_stack_digest(const Chain *chain, size_t inner, size_t outer, bool by_line) {
    Digest digest = {1, by_line ? 0 : 1};
    if (chain->count) {
        size_t last = chain->count - 1;
        ChainPlace place = {last, read_pointer(chain->threads[last], THREAD_CALL)};
        if (add_frames(&digest, chain, &place, inner))
            digest = add_outermost(digest, chain, place, outer);
    }
    return hash_word(hash_word(0, digest.hash), digest.counter);
}
