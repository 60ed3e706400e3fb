#include "attach/binding/command.h"

#include "agent/exec/spool.h"
#include "agent/mode.h"
#include "core/binding/handle.h"
#include "core/binding/results.h"
#include "core/os/address_space.h"
#include "core/os/process.h"
#include "core/os/target.h"
#include "core/os/target_command.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Valid while the list is. */
static const char *const *check_words(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    size_t count = lua_rawlen(L, index);
    const char **words = lua_newuserdatauv(L, (count + 1) * sizeof *words, 0);
    for (size_t i = 0; i < count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, index, (lua_Integer)i + 1) == LUA_TSTRING, index,
                      "strings expected");
        words[i] = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    words[count] = NULL;
    return words;
}

/* start(words, variables, outputs) gives the process's id. */
static int start(lua_State *L) {
    const char *const *words = check_words(L, 1);
    pid_t process;
    Status status = command_start(words, check_words(L, 2), &process);
    address_space_raise_limits(); /* they are meant for the command, which has them now */
    command_release_descriptors(check_words(L, 3));
    lua_pushinteger(L, status ? 0 : process);
    return status ? push_failure(L, words[0], status) : 1;
}

/* Gives the exit status and the signal, once the command has ended. */
static int poll_command(lua_State *L) {
    CommandEnd end = command_poll();
    lua_pushinteger(L, end.exit_status);
    lua_pushinteger(L, end.signal);
    return end.ended ? 2 : 0;
}

static int end_alike(lua_State *L) {
    command_end_alike(
        (CommandEnd){true, (int)luaL_checkinteger(L, 1), (int)luaL_checkinteger(L, 2)});
    return 0;
}

static int processes(lua_State *L) {
    Ids *ids = (Ids *)push_scratch(L);
    command_list_processes(ids);
    lua_newtable(L);
    for (size_t i = 0; i < ids->count; i++) {
        lua_pushinteger(L, (lua_Integer)ids->items[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return free_scratches(L, 1);
}

/* pid_namespace(process) gives its number, or 0. */
static int pid_namespace(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)process_pid_namespace((pid_t)luaL_checkinteger(L, 1)));
    return 1;
}

/* make_spool(parent) gives a new directory's path. Any user may write there, since a server may
 * drop its rights, but only those who are told its name can find it. */
static int make_spool(lua_State *L) {
    char path[PATH_MAX];
    const char *parent = luaL_checkstring(L, 1);
    uint64_t secret[2];
    if (!realpath(parent, path) || getentropy(secret, sizeof secret) != 0)
        return push_failure(L, parent, errno);
    (void)snprintf(path + strlen(path), sizeof path - strlen(path), "/lprof-XXXXXX");
    if (!mkdtemp(path) || chmod(path, S_IRWXU | S_IXGRP | S_IXOTH) != 0)
        return push_failure(L, parent, errno);
    (void)snprintf(path + strlen(path), sizeof path - strlen(path), "/%016llx%016llx",
                   (unsigned long long)secret[0], (unsigned long long)secret[1]);
    if (mkdir(path, 0) != 0 || chmod(path, S_IRWXU | S_IWGRP | S_IXGRP | S_IWOTH | S_IXOTH) != 0)
        return push_failure(L, parent, errno);
    lua_pushstring(L, path);
    return 1;
}

static int list_directory(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    Bytes *names = (Bytes *)push_scratch(L);
    DIR *entries = opendir(path);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (*entry->d_name != '.')
            sink_to_vec(&names->any, (Span){entry->d_name, strlen(entry->d_name) + 1});
    }
    if (entries)
        closedir(entries);
    lua_newtable(L);
    for (size_t at = 0; at < names->count; at += strlen(names->items + at) + 1) {
        lua_pushstring(L, names->items + at);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
    return free_scratches(L, 1);
}

/* link(path, name) makes a symbolic link to the file, and gives the file's own absolute path.
 * Without a name it only does the second. */
static int link_file(lua_State *L) {
    char real[PATH_MAX];
    const char *name = luaL_optstring(L, 2, NULL);
    if (!realpath(luaL_checkstring(L, 1), real) || (name && symlink(real, name) != 0))
        return push_failure(L, lua_tostring(L, 1), errno);
    lua_pushstring(L, real);
    return 1;
}

/* agent_variable(options, mode, spool) gives the assignment that tells the agent what to record. */
static int agent_variable(lua_State *L) {
    Purpose purpose = check_mode(L, 2);
    const char *directory = luaL_checkstring(L, 3);
    Settings settings =
        settings_read(settings_open(L, 1, purpose, (const char *[]){NULL}), purpose);
    return push_rendered(L, spool_put_assignment, &(Spool){settings, directory});
}

const luaL_Reg COMMAND_FUNCTIONS[] = {{"start", start},
                                      {"poll", poll_command},
                                      {"end_alike", end_alike},
                                      {"processes", processes},
                                      {"pid_namespace", pid_namespace},
                                      {"make_spool", make_spool},
                                      {"list_directory", list_directory},
                                      {"link", link_file},
                                      {"agent_variable", agent_variable},
                                      {NULL, NULL}};
