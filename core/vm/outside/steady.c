#include "core/vm/outside/steady.h"

#include "core/vm/builtins.h"
#include "core/vm/bytecode.h"
#include "core/vm/definition.h"
#include "core/vm/outside/marks.h"
#include "core/vm/outside/recognize.h"

enum { LINKS = 1 << 12, CLOSURES = 1 << 16, CODE_GRANULE = 16, MOST_GRANULES = 1024, REREADS = 24 };

/* Hints from earlier looks, by address. A wrong one does no harm, so all states share them. */
static struct {
    const void *call;
    const void *previous;
} links[LINKS];
static const void *closures_by_code[CLOSURES];

static size_t link_of(const void *call) {
    return hash_word(0, (uintptr_t)call) % LINKS;
}

static const void **closure_at(uintptr_t counter) {
    return &closures_by_code[hash_word(0, counter / CODE_GRANULE) % CLOSURES];
}

static void want_stack(uintptr_t stack, uintptr_t top, size_t below) {
    enum { ABOVE = 256 };
    size_t size = top - stack < below ? top - stack : below;
    mirror_want(foreign_mirror, top - size, size + ABOVE);
}

/* What changes soonest goes first. */
void vm_fetch_frames(const lua_State *thread, size_t count) {
    enum { NEAR_THE_TOP = 768, FAR_FROM_THE_TOP = 8192 };
    uintptr_t stack = read_word(thread, THREAD_STACK);
    uintptr_t top = read_word(thread, THREAD_TOP);
    const void *call = top_call(thread);
    mirror_want(foreign_mirror, (uintptr_t)call, CALL_SIZE);
    want_stack(stack, top, NEAR_THE_TOP);
    for (; count && links[link_of(call)].call == call; count--) {
        call = links[link_of(call)].previous;
        mirror_want(foreign_mirror, (uintptr_t)call, CALL_SIZE);
    }
    want_stack(stack, top, FAR_FROM_THE_TOP);
    mirror_flush(foreign_mirror);
}

static bool runs_code_at(const void *closure, uintptr_t counter) {
    if (!vm_could_be_address((uintptr_t)closure) ||
        read_byte(closure, OBJECT_TAG) != TAG_LUA_CLOSURE)
        return false;
    const Proto *proto = vm_closure_proto(closure);
    return read_byte(proto, OBJECT_TAG) == TAG_PROTO && instruction_before(proto, counter) >= 0;
}

static void remember(const void *closure, uintptr_t counter) {
    if (*closure_at(counter) == closure)
        return;
    const Proto *proto = vm_closure_proto(closure);
    size_t granules = (size_t)code_size(proto) * sizeof(uint32_t) / CODE_GRANULE + 1;
    for (size_t i = 0; i < granules && i < MOST_GRANULES; i++)
        *closure_at(read_word(proto, PROTO_CODE) + i * CODE_GRANULE) = closure;
    *closure_at(counter) = closure;
}

static void overwrite(const void *slot, Value value) {
    char *copy = mirror_at(foreign_mirror, (uintptr_t)slot, VALUE_SIZE);
    if (copy) {
        memcpy(copy, &value.pointer, sizeof value.pointer);
        copy[VALUE_TAG] = (char)value.tag;
    }
}

/* The frame's program counter says which function it runs, even after that has returned. */
static const void *closure_of(const void *call, const void *slot) {
    uintptr_t counter = read_word(call, CALL_SAVED_PC);
    Value function = vm_value_at(slot);
    if (vm_is_lua_closure(function) && runs_code_at(function.pointer, counter)) {
        remember(function.pointer, counter);
        return function.pointer;
    }
    return runs_code_at(*closure_at(counter), counter) ? *closure_at(counter) : NULL;
}

static bool has_lua_function(const void *call, const void *slot) {
    const void *closure = closure_of(call, slot);
    if (closure)
        overwrite(slot, (Value){closure, TAG_LUA_CLOSURE | TAG_COLLECTABLE});
    return closure;
}

static bool has_c_function(const void *slot) {
    Value function = vm_value_at(slot);
    bool is_closure = function.tag == (TAG_C_CLOSURE | TAG_COLLECTABLE) &&
                      read_byte(function.pointer, OBJECT_TAG) == TAG_C_CLOSURE;
    if (!is_closure && function.tag != TAG_LIGHT_FUNCTION)
        return false;
    const Mapping *code =
        target_mapping_at(foreign_mirror->target, (uintptr_t)vm_function_code(function));
    return code && code->executable;
}

/* A frame whose function does not turn up gets nil, and the walkers then skip it. */
static void steady_frame(const void *call, const void *slot, size_t rereads,
                         const FunctionMakers *makers) {
    bool is_c = flags_say_c(call_flags(call));
    while (!(is_c ? has_c_function(slot) : has_lua_function(call, slot))) {
        if (!rereads--) {
            overwrite(slot, (Value){0});
            return;
        }
        mirror_reload(foreign_mirror, (uintptr_t)slot, VALUE_SIZE);
    }
    if (is_c)
        vm_meet_c_function(makers, slot, read_pointer(call, CALL_PREVIOUS));
}

/* Whether the frame is a Lua function that is calling what lies in that slot. */
static bool is_calling(const lua_State *thread, const void *call, const void *callees_slot) {
    enum { REGISTERS_OF_A_FOR_LOOP = 4 };
    const char *slot = call_function(thread, call);
    const void *closure = flags_say_c(call_flags(call)) ? NULL : closure_of(call, slot);
    if (!closure)
        return false;
    const Proto *proto = vm_closure_proto(closure);
    Instruction running =
        instruction_at(proto, instruction_before(proto, read_word(call, CALL_SAVED_PC)));
    uintptr_t above_a =
        ((uintptr_t)callees_slot - (uintptr_t)call_slots(call, proto, slot).registers) /
            VALUE_SIZE -
        (uintptr_t)running.a;
    return running.op == OP_CALL ? above_a == 0
                                 : running.op == OP_ITERATE && above_a <= REGISTERS_OF_A_FOR_LOOP;
}

/* What has not changed after so many reads belongs to a long call, and is right. */
enum { READS_OF_A_STILL_ONE = 2, MOST_READS = 16 };

typedef bool (*FitTest)(const lua_State *thread, const void *caller, const void *slot);

/* In a loop, what fits soon comes back. Otherwise the first copy stays. Returns false if that
 * neither fits nor stands still. */
static bool reread_until(FitTest fits, const lua_State *thread, const void *caller,
                         const void *slot, Span part) {
    char *copy = mirror_at(foreign_mirror, (uintptr_t)part.bytes, part.size);
    char first[CALL_SIZE];
    if (!copy || fits(thread, caller, slot))
        return true;
    memcpy(first, copy, part.size);
    bool has_changed = false;
    for (int reads = 0; reads < (has_changed ? MOST_READS : READS_OF_A_STILL_ONE); reads++) {
        mirror_reload(foreign_mirror, (uintptr_t)part.bytes, part.size);
        has_changed |= memcmp(first, copy, part.size) != 0;
        if (has_changed && fits(thread, caller, slot))
            return true;
    }
    memcpy(copy, first, part.size);
    return !has_changed;
}

/* Several calls use one slot in turn, and a C function's frame does not say whose it is. */
static bool is_named_by_caller(const lua_State *thread, const void *caller, const void *slot) {
    const Proto *proto = vm_closure_proto(closure_of(caller, call_function(thread, caller)));
    Value function = vm_value_at(slot);
    ShortString name = {0};
    vm_call_name(proto, instruction_before(proto, read_word(caller, CALL_SAVED_PC)), &name);
    return function.tag == TAG_LIGHT_FUNCTION && name.size &&
           span_equal(span_after_last(short_string_span(&name), ".:"),
                      span_after_last(builtin_name(function.pointer), ".:"));
}

/* By the time that it was read, the caller may have gone on to its next call. */
static void steady_caller(const lua_State *thread, const void *call, const void *slot) {
    const void *caller = read_pointer(call, CALL_PREVIOUS);
    if (caller == base_call(thread))
        return;
    Value function = vm_value_at(slot);
    char *flags = mirror_at(foreign_mirror, (uintptr_t)call + CALL_FLAGS, CALL_FLAGS_SIZE);
    /* This keeps a wrong caller from naming the function, since no name is taken from a tail call.
     */
    if (!reread_until(is_calling, thread, caller, slot, (Span){caller, CALL_SIZE}) && flags)
        memcpy(flags, &(unsigned){call_flags(call) | CALL_IS_TAIL}, CALL_FLAGS_SIZE);
    else if (function.tag == TAG_LIGHT_FUNCTION && is_builtin(function.pointer) &&
             is_calling(thread, caller, slot))
        reread_until(is_named_by_caller, thread, caller, slot, (Span){slot, VALUE_SIZE});
}

bool vm_steady_frames(const lua_State *thread, size_t count, const FunctionMakers *makers) {
    enum { FRAMES_WORTH_REREADING = 4 };
    uintptr_t stack = read_word(thread, THREAD_STACK);
    uintptr_t size =
        read_word(thread, THREAD_STACK_END) - stack + (size_t)STACK_SPARE_SLOTS * VALUE_SIZE;
    const void *call = top_call(thread);
    for (size_t level = 0; level < count && call != base_call(thread); level++) {
        const void *slot = call_function(thread, call);
        if ((uintptr_t)slot - stack >= size)
            return false;
        steady_frame(call, slot, level < FRAMES_WORTH_REREADING ? REREADS : 0, makers);
        if (level + 1 < count && level < FRAMES_WORTH_REREADING)
            steady_caller(thread, call, slot);
        links[link_of(call)].call = call;
        call = links[link_of(call)].previous = read_pointer(call, CALL_PREVIOUS);
    }
    return true;
}

const lua_State *vm_resumed_thread(const lua_State *thread) {
    if (!vm_has_frames(thread) || vm_runs_bytecode(thread) || vm_runs_plain_builtin(thread, NULL))
        return NULL;
    Value function = vm_value_at(call_function(thread, top_call(thread)));
    bool is_resume = vm_type(function) == LUA_TFUNCTION && is_builtin(vm_function_code(function));
    Value held[2];
    vm_top_operands(thread, NULL, held);
    /* What coroutine.wrap returns may be called with another thread, so its upvalue comes first. */
    for (size_t i = 2; i-- > 0;) {
        const lua_State *other = held[i].pointer;
        if (vm_type(held[i]) == LUA_TTHREAD && vm_global_if_thread(other) == global_of(thread) &&
            (vm_jump_buffer(other) || (is_resume && vm_thread_status(other) == LUA_YIELD)))
            return other;
    }
    return NULL;
}

bool vm_has_just_yielded(const lua_State *thread) {
    return vm_thread_status(thread) == LUA_YIELD && flags_say_c(call_flags(top_call(thread)));
}

bool vm_innermost_code_survives(const lua_State *thread) {
    FrameWalk walk = vm_walk_thread(thread);
    Frame frame = {0};
    while (!frame.proto) {
        if (!vm_next_frame(&walk, &frame))
            return true;
    }
    bool was_marked = vm_is_marked(frame.proto);
    mirror_reload(foreign_mirror, (uintptr_t)frame.proto, PROTO_SIZE);
    if (vm_is_marked(frame.proto) == was_marked)
        return true;
    map_clear(vm_marks);
    return false;
}
