#include "core/vm/stack_digest.h"

#include "core/vm/builtins.h"

uintptr_t digest_identity(const void *call) {
    Value function = vm_value_at(read_pointer(call, CALL_FUNCTION));
    uintptr_t interrupted = (uintptr_t)(call_flags(call) & CALL_IN_FINALIZER) << 39;
    if (!vm_is_object(function))
        return (uintptr_t)function.pointer ^ interrupted;
    const void *code = read_pointer(function.pointer, CLOSURE_CODE);
    bool is_distinct =
        vm_is_marked(function.pointer) || (!vm_is_lua_closure(function) && !is_builtin(code));
    return (uintptr_t)(is_distinct ? function.pointer : code) ^ interrupted;
}

uint64_t digest_add_outermost(uint64_t hash, const Chain *chain, ChainPlace stop, size_t count) {
    const unsigned in_finalizer = CALL_IN_FINALIZER;
    ChainPlace place;
    if (!vm_outermost_frames(chain, count, stop, &place))
        place = stop;
    for (const void *call = place.call;; call = top_call(chain->threads[--place.thread])) {
        for (const void *base = base_call(chain->threads[place.thread]); call != base && count;
             call = read_pointer(call, CALL_PREVIOUS), count--)
            hash = digest_add(hash, digest_quick_identity(call, in_finalizer));
        if (!place.thread || !count)
            return hash;
    }
}
