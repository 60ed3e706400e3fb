/* Runs in the signal handler: no locks, malloc, stdio or Lua API.
 *
 * A C function that Lua has called is on both the Lua and the native stack, which aligns ("pins")
 * the two. The native frames that it calls are kept, as far as one that enters the interpreter.
 * From there to the next such C function, the Lua frames are used instead. */
#include "lprof/merge_stacks.h"

#include "core/runtime/code/native_entry.h"
#include "core/vm/landmarks.h"

typedef struct {
    Code *code;
    const Backtrace *native;
    const Stack *lua;
    Stack *merged;
    size_t next_native;
    size_t next_lua;
    size_t lua_end; /* where the stack was cut, or its size */
    bool out_of_memory;
} Merger;

static const CodeEntry *lua_entry(const Merger *merger, size_t index) {
    return &merger->code->entries.items[merger->lua->functions.items[index]];
}

static void push(Merger *merger, FunctionId id) {
    if (id == NO_ID ||
        !(merger->code->entries.items[id].hidden || VEC_PUSH(&merger->merged->functions, id)))
        merger->out_of_memory = true;
}

static void take_lua_frames(Merger *merger, size_t end) {
    while (merger->next_lua < end)
        push(merger, merger->lua->functions.items[merger->next_lua++]);
}

static void take_native_frames(Merger *merger, size_t end) {
    size_t start = merger->merged->functions.count;
    for (; merger->next_native < end; merger->next_native++) {
        FunctionId id = code_enter_native(
            merger->code, merger->native->frames.items[merger->next_native].function);
        if (id != NO_ID && merger->code->entries.items[id].in_interpreter)
            merger->merged->functions.count = start;
        else
            push(merger, id);
    }
}

/* The next C frame on Lua's stack that runs `function`, or with 0 any; else `lua_end`. */
static size_t find_c_frame(const Merger *merger, uintptr_t function) {
    size_t at = merger->next_lua;
    while (at < merger->lua_end && (lua_entry(merger, at)->kind != FUNCTION_C ||
                                    (function && lua_entry(merger, at)->shape != function)))
        at++;
    return at;
}

/* The native frames before `native_end` are inside the Lua frame at `c_frame`. */
static void pin(Merger *merger, size_t c_frame, size_t native_end) {
    take_lua_frames(merger, c_frame);
    if (!lua_entry(merger, c_frame)->hidden)
        take_native_frames(merger, native_end);
    merger->next_native = native_end;
    take_lua_frames(merger, c_frame + 1);
}

static void pin_if_called_by_lua(Merger *merger, size_t index) {
    const NativeFrame *frame = &merger->native->frames.items[index];
    size_t none = merger->lua_end;
    size_t c_frame = code_knows_c_function(merger->code, (const void *)frame->function)
                         ? find_c_frame(merger, frame->function)
                         : none;
    if (c_frame != none) {
        pin(merger, c_frame, index);
        merger->next_native++;
        return;
    }
    /* Lua called this native frame, but knows it by another address: it is a continuation, or the
     * C function has made a tail call to it. */
    if (index + 1 < merger->native->frames.count && returns_from_c_function(frame[1].address) &&
        find_c_frame(merger, 0) != none)
        pin(merger, find_c_frame(merger, 0), index + 1);
}

bool merge_stacks(Code *code, const Backtrace *native, const Stack *lua, Stack *merged) {
    Merger merger = {code, native, lua, merged};
    size_t lua_count = lua->functions.count;
    while (merger.lua_end < lua_count && lua->functions.items[merger.lua_end] != CODE_TRUNCATED)
        merger.lua_end++;
    merged->functions.any.source = MEMORY_PAGES;
    merged->functions.count = 0;
    merged->line = lua->line;
    merged->in_collector = lua->in_collector;
    for (size_t i = 0; i < native->frames.count && merger.next_lua < merger.lua_end; i++)
        pin_if_called_by_lua(&merger, i);
    if (!native->complete && find_c_frame(&merger, 0) < merger.lua_end)
        pin(&merger, find_c_frame(&merger, 0), native->frames.count);
    take_lua_frames(&merger, lua_count);
    if (!lua_count || native->complete)
        take_native_frames(&merger, native->frames.count);
    if (!lua_count)
        push(&merger, CODE_PROGRAM);
    return !merger.out_of_memory;
}
