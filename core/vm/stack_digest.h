/* A hash of the functions on a chain's stacks, which tells one place of allocation from another.
 * Runs at every allocation, so the usual frames need no call. No stack in the chain may be in the
 * middle of a reallocation. */
#pragma once

#include "core/base/hints.h"
#include "core/vm/deep_stack.h"

/* A closure is identified by its code, or by its own address if it may have its own code entry. A
 * frame that a finalizer has interrupted differs from the same frame calling it. */
uintptr_t digest_identity(const void *call);

/* Adds the `count` outermost frames, or those from `stop` outward if they are fewer. */
uint64_t digest_add_outermost(uint64_t hash, const Chain *chain, ChainPlace stop, size_t count);

static inline uint64_t digest_add(uint64_t hash, uintptr_t word) {
    hash = (hash + word) * 0x9E3779B97F4A7C15U;
    return hash << 23 | hash >> 41;
}

ALWAYS_INLINE uintptr_t digest_quick_identity(const void *call, unsigned in_finalizer) {
    Value function = vm_value_at(read_pointer(call, CALL_FUNCTION));
    if (UNLIKELY(call_flags(call) & in_finalizer))
        return digest_identity(call);
    if (UNLIKELY(!vm_is_lua_closure(function)))
        return function.tag == TAG_LIGHT_FUNCTION ? (uintptr_t)function.pointer
                                                  : digest_identity(call);
    return UNLIKELY(vm_is_marked(function.pointer)) ? (uintptr_t)function.pointer
                                                    : read_word(function.pointer, CLOSURE_CODE);
}

/* Takes a Lua frame from the list that vm_stack_digest has made. */
static inline uintptr_t vm_saved_counter(const void *call) {
    return read_word(call, CALL_SAVED_PC);
}

/* Adds the position of the innermost Lua function among the calls. */
static inline uint64_t digest_add_line(uint64_t hash, const void **calls, const void **end) {
    while (calls < end && flags_say_c(call_flags(*calls)))
        calls++;
    return digest_add(hash, calls < end ? vm_saved_counter(*calls) : 0);
}

/* Covers the `inner` innermost and `outer` outermost functions and, with `by_line`, the innermost
 * Lua function's position. `calls` has room for `inner`, and gets the innermost frames. */
ALWAYS_INLINE uint64_t vm_stack_digest(const Chain *chain, size_t inner, size_t outer, bool by_line,
                                       const void **calls) {
    const unsigned in_finalizer = CALL_IN_FINALIZER;
    const void **next = calls;
    uint64_t hash = 1;
    for (size_t thread = chain->count; thread-- > 0;) {
        const void *base = base_call(chain->threads[thread]);
        const void *call = top_call(chain->threads[thread]);
        for (; call != base && next != calls + inner; call = read_pointer(call, CALL_PREVIOUS)) {
            *next++ = call;
            hash = digest_add(hash, digest_quick_identity(call, in_finalizer));
        }
        if (UNLIKELY(call != base)) {
            hash = digest_add_outermost(hash, chain, (ChainPlace){thread, call}, outer);
            break;
        }
    }
    return by_line ? digest_add_line(hash, calls, next) : hash;
}
