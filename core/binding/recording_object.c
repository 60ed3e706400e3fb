#include "core/binding/recording_object.h"

#include "core/binding/last_frame_object.h"
#include "core/binding/profile_object.h"
#include "core/vm/heap_control.h"

#include <errno.h>

static const HandleType RECORDING;

/* The handle of `run`, which must not outlive a coroutine that dies inside it. */
static const HandleType SCOPED_RECORDING;

static void release(void *recording) {
    recording_drop_handle(recording);
}

static void stop_and_release(void *object) {
    Recording *recording = object;
    recording_stop(recording, recording->runtime ? recording->runtime->main : NULL, true);
    recording_drop_handle(recording);
}

Recording *recording_object_push(lua_State *L, int index, Purpose purpose) {
    Options options = settings_open(L, index, purpose, (const char *[]){"output", NULL});
    Settings settings = settings_read(options, purpose);
    Handle *handle = handle_push(L, &RECORDING);
    int top = lua_gettop(L);
    Recording *recording = handle->object = settings_new_recording(&settings);
    Status status =
        recording ? option_outputs(options, profile_formats(&recording->facts), &recording->outputs)
                  : ENOMEM;
    if (status) {
        handle_close(handle);
        push_failure(L, recording ? lua_tostring(L, -1) : NULL, status);
        return NULL;
    }
    lua_settop(L, top);
    return recording;
}

/* On failure the handle is closed at once, since a closing state would never finalize it. */
Recording *recording_object_started(lua_State *L, const char *failure, Status status) {
    Handle *handle = lua_touserdata(L, -1);
    if (status) {
        handle_close(handle);
        push_failure(L, failure, status);
    }
    return handle->object;
}

/* Pushes the result of the recording at `index`. The handle's user value keeps it, so each call
 * gives the same object while that is open. Until the recording stops, that user value holds the
 * last frame instead. */
static int push_result(lua_State *L, int index) {
    if (lua_getiuservalue(L, index, 1) != LUA_TNIL && !last_frame_object_test(L, -1) &&
        ((Handle *)lua_touserdata(L, -1))->object)
        return 1;
    lua_pop(L, 1);
    Handle *handle = profile_object_push(L);
    Recording *recording = handle_check(L, index, &RECORDING);
    if (!recording->result)
        return push_failure(L, NULL, ENOMEM);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, index, 1);
    Profile *result = profile_retain(recording->result);
    return profile_object_fill(L, handle, STATUS_OK, &result);
}

static int method_stop(lua_State *L) {
    Recording *recording = handle_check(L, 1, &RECORDING);
    Status status = recording_stop(recording, L, false);
    return status ? push_failure(L, recording->failed_output, status) : push_result(L, 1);
}

static int take(lua_State *L, bool restart) {
    lua_settop(L, 1);
    Handle *handle = profile_object_push(L);
    Recording *recording = handle_check(L, 1, &RECORDING);
    if (!recording->runtime)
        return restart ? luaL_error(L, "attempt to rotate a stopped recording") : push_result(L, 1);
    Profile *profile;
    return profile_object_fill(L, handle, recording_peek(recording, L, restart, &profile),
                               &profile);
}

static int method_peek(lua_State *L) {
    return take(L, false);
}

/* For the recording at 1, pushes the object that holds its last frame, brought up to date. Returns
 * NULL if it has stopped or has had no frame. `whole` is cleared if rows are missing. */
static LastFrame *push_last_frame(lua_State *L, bool *whole) {
    Recording *recording = handle_check(L, 1, &RECORDING);
    if (lua_getiuservalue(L, 1, 1) == LUA_TNIL && recording->host_frames.last.frame.index) {
        *whole = last_frame_object_push(L);
        if (!*whole)
            return NULL;
        /* That may have run a finalizer, which may have stopped or closed the recording. */
        recording = handle_check(L, 1, &RECORDING);
        lua_pushvalue(L, -1);
        if (recording->runtime)
            lua_setiuservalue(L, 1, 1);
    }
    LastFrame *last = recording->runtime ? last_frame_object_test(L, -1) : NULL;
    *whole = !last || last_frame_update(last, recording);
    return last && last->frame.index ? last : NULL;
}

static int method_last_frame(lua_State *L) {
    lua_settop(L, 2);
    if (!lua_isnil(L, 2))
        luaL_checktype(L, 2, LUA_TTABLE);
    bool whole;
    if (!push_last_frame(L, &whole))
        lua_pushnil(L);
    else if (whole)
        last_frame_object_read(L, lua_gettop(L), 2);
    return whole ? 1 : push_failure(L, NULL, ENOMEM);
}

static int method_rotate(lua_State *L) {
    push_last_frame(L, &(bool){0});
    return take(L, true);
}

static int metamethod_close(lua_State *L) {
    Handle *handle = handle_at(L, 1, &RECORDING);
    if (handle->object)
        recording_stop(handle->object, L, true);
    handle_close(handle);
    return 0;
}

/* The handle is at 1, and the function's results follow it. */
static int finish_run(lua_State *L) {
    luaL_checkstack(L, LUA_MINSTACK, "too many results");
    recording_stop(handle_check(L, 1, &RECORDING), L, true);
    if (push_result(L, 1) > 1)
        return 3;
    lua_insert(L, 2);
    return lua_gettop(L) - 1;
}

int recording_object_run(lua_State *L, Starter start) {
    int function = lua_isfunction(L, 1) || lua_isnone(L, 2) ? 1 : 2;
    if (luaL_getmetafield(L, 1, "__call") != LUA_TNIL) {
        lua_pop(L, 1);
        function = 1;
    }
    check_callable(L, function);
    int top = lua_gettop(L);
    if (!start(L, function - 1))
        return 3;
    ((Handle *)lua_touserdata(L, -1))->type = &SCOPED_RECORDING;
    lua_insert(L, function);
    lua_settop(L, top + 1);
    if (function == 2)
        lua_remove(L, 1);
    /* Closing the handle stops the recording. */
    return vm_call_and_close(L, finish_run);
}

static const luaL_Reg METHODS[] = {{"stop", method_stop},
                                   {"peek", method_peek},
                                   {"rotate", method_rotate},
                                   {"last_frame", method_last_frame},
                                   {NULL, NULL}};
static const luaL_Reg METAMETHODS[] = {{"__close", metamethod_close}, {NULL, NULL}};

static const HandleType RECORDING = {"lprof.recording", METHODS, METAMETHODS, release};
static const HandleType SCOPED_RECORDING = {.release = stop_and_release};

void recording_object_register(lua_State *L) {
    handle_register(L, &RECORDING);
    last_frame_object_register(L);
    profile_object_register(L);
}
