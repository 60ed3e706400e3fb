/* Reads a thread's call frames at any moment, even from a signal that lands inside the interpreter.
 *
 * Three things can be half done then. The top frame may be linked but not filled in, and its
 * function's slot may be half overwritten by a result: such a frame is skipped, so that the sample
 * goes to its caller. And the stack may be in the middle of a reallocation ("moving"), which ends
 * the walk. */
#pragma once

#include "core/os/interrupt.h"
#include "core/vm/proto.h"

/* Whether the top frame's C function pointer can be trusted, since a result may have half
 * overwritten it. If in doubt, the caller checks that it points to code, or to a known function. */
typedef enum {
    FRAME_SURE,
    FRAME_SURE_IF_CODE, /* it matches a nil or the like, whose bits are probably just stale */
    FRAME_SURE_IF_KNOWN,
} FrameDoubt;

typedef struct {
    Value function;
    const Proto *proto;     /* NULL for a C function */
    const void *c_function; /* NULL for a Lua function */
    const void *slot;       /* where the function lies on the Lua stack */
    const void *call;
    int pc;
    FrameDoubt doubt;
    bool tail_called;
    bool in_hook;      /* what this frame calls is a debug hook */
    bool in_finalizer; /* the collector interrupted this frame to run a finalizer */
} Frame;

typedef struct {
    const lua_State *thread;
    const Interrupt *interrupt; /* may be NULL unless a signal has landed */
    const void *call;
    uintptr_t readable_pages[16]; /* a cache, so that no page is probed twice */
    bool moving;                  /* the walk ended early because the stack is being reallocated */
} FrameWalk;

/* For a thread at a safe point, as in a hook or a C function. */
static inline FrameWalk vm_walk_thread(const lua_State *thread) {
    return (FrameWalk){.thread = thread, .call = top_call(thread)};
}

static inline FrameWalk vm_walk_interrupted(const lua_State *thread, const Interrupt *interrupt) {
    FrameWalk walk = vm_walk_thread(thread);
    walk.interrupt = interrupt;
    return walk;
}

/* Innermost first. */
bool vm_next_frame(FrameWalk *walk, Frame *frame);

/* The metatable of a frame's first argument, if that is a userdata; else NULL. */
const void *vm_receivers_metatable(const Frame *frame, FrameWalk walk);

/* An argument of the running C function, counted from 1. */
static inline Value vm_argument(const lua_State *thread, size_t index) {
    const void *function = read_pointer(top_call(thread), CALL_FUNCTION);
    return vm_value_at(field_at(function, index * VALUE_SIZE));
}

static inline size_t vm_argument_count(const lua_State *thread) {
    uintptr_t function = read_word(top_call(thread), CALL_FUNCTION);
    return (read_word(thread, THREAD_TOP) - function) / VALUE_SIZE - 1;
}

/* A stack needs no write barrier, so any value that is kept alive elsewhere may be put there. */
static inline void vm_replace_argument(lua_State *thread, size_t index, Value value) {
    char *slot = field_at(read_pointer(top_call(thread), CALL_FUNCTION), index * VALUE_SIZE);
    memcpy(slot, (const void *)&value.pointer, sizeof value.pointer);
    slot[VALUE_TAG] = (char)value.tag;
}

/* The first upvalue of the running C closure. */
static inline Value vm_own_upvalue(const lua_State *thread) {
    return vm_value_at(field_at(vm_argument(thread, 0).pointer, CLOSURE_UPVALUES));
}

static inline uintptr_t saved_counter(const void *call) {
    return call && !flags_say_c(call_flags(call)) ? read_word(call, CALL_SAVED_PC) : 0;
}

/* A digest of the two nearest calls that led to the running C function, and of the stack's height
 * there. It is a multiple of 4. */
static inline uintptr_t vm_call_site(const lua_State *thread) {
    const void *call = top_call(thread);
    const void *caller = read_pointer(call, CALL_PREVIOUS);
    uintptr_t height = read_word(call, CALL_FUNCTION) - read_word(thread, THREAD_STACK);
    return (saved_counter(caller) << 32) +
           (saved_counter(read_pointer(caller, CALL_PREVIOUS)) << 12) + height;
}

/* Reads a register of a Lua frame, at a safe point. */
static inline Value vm_frame_register(const Frame *frame, int reg) {
    const char *registers = call_slots(frame->call, frame->proto, frame->slot).registers;
    return vm_value_at(field_at(registers, (size_t)reg * VALUE_SIZE));
}

static inline bool vm_has_frames(const lua_State *thread) {
    return top_call(thread) != base_call(thread);
}

/* By a yield or an error. */
static inline bool vm_has_stopped(const lua_State *thread) {
    return read_byte(thread, THREAD_STATUS) != LUA_OK;
}

/* Whether the top frame is Lua code, rather than C that could have resumed another thread. */
static inline bool vm_runs_bytecode(const lua_State *thread) {
    unsigned flags = call_flags(top_call(thread));
    return !flags_say_c(flags) && !(flags & CALL_IN_HOOK);
}

/* Whether the top frame is one of the standard library's that never runs another thread. */
bool vm_runs_plain_builtin(const lua_State *thread, const Interrupt *interrupt);

/* The top C frame's first argument and first upvalue, or nils. Either may be half written. */
void vm_top_operands(const lua_State *thread, const Interrupt *interrupt, Value operands[2]);

static inline bool vm_could_be_address(uintptr_t word) {
    return word >= 0x10000 && word >> 56 == 0 && word % sizeof(void *) == 0;
}

/* Whether up to a page of bytes at an aligned address is mapped. */
bool vm_readable(const Interrupt *interrupt, const void *address, size_t size);
