/* Stands in front of the functions that end a program without its exit handlers. They must work in
 * a signal handler, and in a child of vfork. */
#include "agent/preload/agents.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef int (*Exec)(const char *file, char *const *words, char *const *variables);

/* A child of vfork may not call dlsym, so these are looked up at load. */
static struct {
    void (*exit)(int);
    Exec execve;
    Exec execvpe;
    int (*fexecve)(int file, char *const *words, char *const *variables);
} next;

__attribute__((constructor)) static void find_next_functions(void) {
    next.exit = dlsym(RTLD_NEXT, "_exit");
    next.execve = dlsym(RTLD_NEXT, "execve");
    next.execvpe = dlsym(RTLD_NEXT, "execvpe");
    next.fexecve = dlsym(RTLD_NEXT, "fexecve");
}

INTERPOSED void _exit(int status) {
    agents_before_leaving();
    if (next.exit)
        next.exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

INTERPOSED void _Exit(int status) {
    _exit(status);
}

/* Another library's constructor may get here before ours has run. */
static void prepare_to_leave(void) {
    if (!next.execve)
        find_next_functions();
    agents_before_leaving();
}

static int stay(int result) {
    int saved_errno = errno;
    agents_after_failing_to_leave();
    errno = saved_errno;
    return result;
}

INTERPOSED int execve(const char *path, char *const argv[], char *const envp[]) {
    prepare_to_leave();
    return stay(next.execve(path, argv, envp));
}

INTERPOSED int execvpe(const char *file, char *const argv[], char *const envp[]) {
    prepare_to_leave();
    return stay(next.execvpe(file, argv, envp));
}

INTERPOSED int fexecve(int fd, char *const argv[], char *const envp[]) {
    prepare_to_leave();
    return stay(next.fexecve(fd, argv, envp));
}

INTERPOSED int execv(const char *path, char *const argv[]) {
    return execve(path, argv, environ);
}

INTERPOSED int execvp(const char *file, char *const argv[]) {
    return execvpe(file, argv, environ);
}

/* The words end with NULL, after which execle has the environment. */
static int exec_list(Exec exec, const char *file, const char *first, va_list rest,
                     bool has_variables) {
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char *words[count];
    words[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        words[i] = va_arg(rest, char *);
    return exec(file, words, has_variables ? va_arg(rest, char **) : environ);
}

INTERPOSED int execl(const char *path, const char *arg, ...) {
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execve, path, arg, rest, false);
    va_end(rest);
    return result;
}

INTERPOSED int execle(const char *path, const char *arg, ...) {
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execve, path, arg, rest, true);
    va_end(rest);
    return result;
}

INTERPOSED int execlp(const char *file, const char *arg, ...) {
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execvpe, file, arg, rest, false);
    va_end(rest);
    return result;
}
