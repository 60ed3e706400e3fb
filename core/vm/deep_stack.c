#include "core/vm/deep_stack.h"

#include "core/vm/builtins.h"

bool vm_outermost_frames(const Chain *chain, size_t count, ChainPlace stop, ChainPlace *place) {
    *place = (ChainPlace){0, base_call(chain->threads[0])};
    /* The list can end early if another OS thread is running the chain. */
    while (place->call && place->call != stop.call) {
        if (!count)
            return true;
        if (place->call != top_call(chain->threads[place->thread])) {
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

/* A closure is identified by its code, or by its own address if it may have its own code entry. */
static uintptr_t identity_of(Value function) {
    if (!(function.tag & TAG_COLLECTABLE))
        return (uintptr_t)function.pointer;
    const void *code = read_pointer(function.pointer, CLOSURE_CODE);
    bool is_distinct =
        vm_is_marked(function.pointer) || (!vm_is_lua_closure(function) && !is_builtin(code));
    return (uintptr_t)(is_distinct ? function.pointer : code);
}

/* Adds up to `count` frames from `place` outward. `place` is left after them, or with a NULL call.
 * `counters` may be NULL. */
__attribute__((always_inline)) static inline uint64_t add_frames(uint64_t hash, const Chain *chain,
                                                                 ChainPlace *place, size_t count,
                                                                 uintptr_t *counters) {
    const unsigned in_finalizer = CALL_IN_FINALIZER;
    const void *call = place->call;
    for (size_t thread = place->thread;; call = top_call(chain->threads[--thread])) {
        for (const void *base = base_call(chain->threads[thread]); call != base;
             call = read_pointer(call, CALL_PREVIOUS)) {
            if (__builtin_expect(!count--, false)) {
                *place = (ChainPlace){thread, call};
                return hash;
            }
            if (counters)
                *counters++ = read_word(call, CALL_SAVED_PC);
            Value function = vm_value_at(read_pointer(call, CALL_FUNCTION));
            bool is_usual = vm_is_lua_closure(function) && !vm_is_marked(function.pointer);
            uintptr_t code = __builtin_expect(is_usual, true)
                                 ? read_word(function.pointer, CLOSURE_CODE)
                                 : identity_of(function);
            /* Fold the flag into the address: a second hash step per frame would be slower. */
            code ^= (uint64_t)(call_flags(call) & in_finalizer) << 39;
            hash = (hash << 23 | hash >> 41) * 0x9E3779B97F4A7C15U + code;
        }
        if (!thread) {
            place->call = NULL;
            return hash;
        }
    }
}

__attribute__((noinline)) static uint64_t add_outermost(uint64_t hash, const Chain *chain,
                                                        ChainPlace stop, size_t count) {
    ChainPlace place;
    if (!vm_outermost_frames(chain, count, stop, &place))
        place = stop;
    return add_frames(hash, chain, &place, count, NULL);
}

/* The program counter of the innermost Lua frame, if it is among the first `count`. */
static uintptr_t innermost_counter(const Chain *chain, size_t count) {
    for (size_t i = chain->count; i-- > 0;) {
        for (const void *call = top_call(chain->threads[i]);
             call != base_call(chain->threads[i]) && count;
             call = read_pointer(call, CALL_PREVIOUS), count--) {
            if (!flags_say_c(call_flags(call)))
                return read_word(call, CALL_SAVED_PC);
        }
    }
    return 0;
}

__attribute__((nonnull)) uint64_t vm_stack_digest(const Chain *chain, size_t inner, size_t outer,
                                                  bool by_line, uintptr_t *counters) {
    if (!chain->count)
        return hash_word(0, 1);
    size_t last = chain->count - 1;
    ChainPlace place = {last, top_call(chain->threads[last])};
    uint64_t hash =
        add_frames(by_line ? innermost_counter(chain, inner) : 1, chain, &place, inner, counters);
    if (place.call)
        hash = add_outermost(hash, chain, place, outer);
    return hash_word(0, hash);
}

size_t vm_frames_inside(const Chain *chain, const void *call, size_t limit) {
    size_t count = 0;
    for (size_t i = chain->count; i-- > 0;) {
        for (const void *at = top_call(chain->threads[i]); at != base_call(chain->threads[i]);
             at = read_pointer(at, CALL_PREVIOUS), count++) {
            if (at == call || count == limit)
                return count;
        }
    }
    return limit;
}
