/* Runs in the signal handler: no locks, malloc, stdio or Lua API.
 *
 * A C function that Lua has called is on both stacks, which pins them together. The native frames
 * just inside it are its helpers, down to where one enters the interpreter; all that lies beyond is
 * the work of the Lua frames up to the next such function. */
#include "lprof/weave.h"

#include "core/vm/calibrate.h"

typedef struct {
    Code *code;
    const Backtrace *native;
    const Stack *lua;
    Stack *woven;
    size_t next_native;
    size_t next_lua;
    size_t lua_end; /* where the stack was cut, or its size */
    bool out_of_memory;
} Loom;

static const CodeEntry *lua_entry(const Loom *loom, size_t index) {
    return &loom->code->entries.items[loom->lua->functions.items[index]];
}

static void push(Loom *loom, FunctionId id) {
    if (id == NO_ID ||
        !(loom->code->entries.items[id].hidden || VEC_PUSH(&loom->woven->functions, id)))
        loom->out_of_memory = true;
}

static void take_lua_frames(Loom *loom, size_t end) {
    while (loom->next_lua < end)
        push(loom, loom->lua->functions.items[loom->next_lua++]);
}

static void take_native_frames(Loom *loom, size_t end) {
    size_t start = loom->woven->functions.count;
    for (; loom->next_native < end; loom->next_native++) {
        FunctionId id =
            code_enter_native(loom->code, loom->native->frames.items[loom->next_native].function);
        if (id != NO_ID && loom->code->entries.items[id].in_interpreter)
            loom->woven->functions.count = start;
        else
            push(loom, id);
    }
}

/* The next C frame on Lua's stack that runs `function`, or with 0 any; else `lua_end`. */
static size_t find_c_frame(const Loom *loom, uintptr_t function) {
    size_t at = loom->next_lua;
    while (at < loom->lua_end && (lua_entry(loom, at)->kind != FUNCTION_C ||
                                  (function && lua_entry(loom, at)->shape != function)))
        at++;
    return at;
}

/* The native frames before `native_end` are inside the Lua frame at `c_frame`. */
static void pin(Loom *loom, size_t c_frame, size_t native_end) {
    take_lua_frames(loom, c_frame);
    if (!lua_entry(loom, c_frame)->hidden)
        take_native_frames(loom, native_end);
    loom->next_native = native_end;
    take_lua_frames(loom, c_frame + 1);
}

static void pin_if_called_by_lua(Loom *loom, size_t index) {
    const NativeFrame *frame = &loom->native->frames.items[index];
    size_t none = loom->lua_end;
    size_t c_frame = code_knows_c_function(loom->code, (const void *)frame->function)
                         ? find_c_frame(loom, frame->function)
                         : none;
    if (c_frame != none) {
        pin(loom, c_frame, index);
        loom->next_native++;
        return;
    }
    /* A continuation, or a function that the real one has jumped to. */
    if (index + 1 < loom->native->frames.count && returns_from_c_function(frame[1].address) &&
        find_c_frame(loom, 0) != none)
        pin(loom, find_c_frame(loom, 0), index + 1);
}

bool weave(Code *code, const Backtrace *native, const Stack *lua, Stack *woven) {
    Loom loom = {code, native, lua, woven};
    size_t lua_count = lua->functions.count;
    while (loom.lua_end < lua_count && lua->functions.items[loom.lua_end] != CODE_TRUNCATED)
        loom.lua_end++;
    woven->functions.any.source = MEMORY_PAGES;
    woven->functions.count = 0;
    woven->line = lua->line;
    woven->in_collector = lua->in_collector;
    for (size_t i = 0; i < native->frames.count && loom.next_lua < loom.lua_end; i++)
        pin_if_called_by_lua(&loom, i);
    if (!native->complete && find_c_frame(&loom, 0) < loom.lua_end)
        pin(&loom, find_c_frame(&loom, 0), native->frames.count);
    take_lua_frames(&loom, lua_count);
    if (!lua_count || native->complete)
        take_native_frames(&loom, native->frames.count);
    if (!lua_count)
        push(&loom, CODE_PROGRAM);
    return !loom.out_of_memory;
}
