#include "core/os/target_command.h"

#include "core/base/map.h"
#include "core/os/linux/target_proc.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const int PASSED_ON[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};

static struct {
    pid_t process;
    CommandEnd end;
    sigset_t passed_on; /* blocked in this process */

    /* A signal to the whole process group, such as Ctrl-C, has reached the command already. It
     * stays pending in this idle child too, which is how it is told from one to us alone. */
    pid_t witness;

    Map verdicts;  /* by process: whether it is one of the command's */
    Ids processes; /* those that are */
    char latest_process[64];
} command;

static void start_witness(void) {
    pid_t parent = getpid();
    command.witness = fork();
    if (command.witness)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "lprof-witness");
    syscall(SYS_close_range, 0, ~0U, 0);
    while (getppid() == parent)
        pause();
    _exit(0);
}

static void stop_witness(void) {
    if (command.witness > 0 && kill(command.witness, SIGKILL) == 0)
        waitpid(command.witness, NULL, 0);
    command.witness = 0;
}

static bool witness_has(int number) {
    char path[64];
    char text[4096];
    (void)snprintf(path, sizeof path, "/proc/%d/status", command.witness);
    const char *pending =
        proc_read(AT_FDCWD, path, text, sizeof text) ? strstr(text, "\nShdPnd:") : NULL;
    return pending && strtoull(pending + strlen("\nShdPnd:"), NULL, 16) >> (number - 1) & 1;
}

/* Runs the command in the child. A shell ignores both SIGINT and SIGQUIT for a job in the
 * background. Our interpreter has since replaced the action for SIGINT, so SIGQUIT tells what it
 * was. */
static void become(const char *const *words, const char *const *variables, int failures) {
    struct sigaction on_quit;
    if (sigaction(SIGQUIT, NULL, &on_quit) == 0 && on_quit.sa_handler == SIG_IGN)
        (void)signal(SIGINT, SIG_IGN);
    for (; *variables; variables++)
        putenv((char *)*variables);
    execvp(words[0], (char *const *)words);
    int failure = errno;
    _exit(write(failures, &failure, sizeof failure) < 0);
}

/* As a subreaper we stay the ancestor of a daemon, which some systems require for reading it. */
Status command_start(const char *const *words, const char *const *variables, pid_t *process) {
    int failures[2];
    if (pipe2(failures, O_CLOEXEC) != 0)
        return errno;
    sigset_t mask;
    sigemptyset(&command.passed_on);
    for (size_t i = 0; i < COUNT_OF(PASSED_ON); i++)
        sigaddset(&command.passed_on, PASSED_ON[i]);
    sigprocmask(SIG_BLOCK, &command.passed_on, &mask);
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    *process = command.process = fork();
    if (command.process == 0) {
        (void)signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        become(words, variables, failures[1]);
    }
    Status status = command.process < 0 ? errno : STATUS_OK;
    close(failures[1]);
    if (!status && read(failures[0], &status, sizeof status) <= 0)
        start_witness();
    close(failures[0]);
    return status;
}

static bool is_one_of(int descriptor, const char *const *paths) {
    struct stat opened;
    for (struct stat named; *paths && fstat(descriptor, &opened) == 0; paths++) {
        if (stat(*paths, &named) == 0 && named.st_dev == opened.st_dev &&
            named.st_ino == opened.st_ino)
            return true;
    }
    return false;
}

/* Each number stays taken, so that no file of ours becomes a standard stream. */
void command_release_descriptors(const char *const *needed) {
    Ids descriptors = {0};
    proc_list_numbers(AT_FDCWD, "/proc/self/fd", &descriptors);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (size_t i = 0; nothing >= 0 && i < descriptors.count; i++) {
        int descriptor = (int)descriptors.items[i];
        bool is_inherited = fcntl(descriptor, F_GETFD) == 0;
        if (is_inherited && descriptor != STDERR_FILENO && !is_one_of(descriptor, needed))
            dup2(nothing, descriptor);
    }
    if (nothing > STDERR_FILENO)
        close(nothing);
    VEC_FREE(&descriptors);
}

/* Forwards the signals that were sent to us alone. Those sent to our process group are forwarded
 * only if the command has left that group, which it could not have done without us in between. */
static void pass_signals_on(void) {
    bool witness_is_spent = false;
    siginfo_t sent;
    while (sigtimedwait(&command.passed_on, &sent, &(struct timespec){0}) > 0) {
        bool to_the_group = witness_has(sent.si_signo);
        witness_is_spent |= to_the_group;
        pid_t group = getpgid(command.process);
        if (!to_the_group && sent.si_pid != command.process)
            kill(command.process, sent.si_signo);
        else if (to_the_group && group > 0 && group != getpgrp())
            kill(group == command.process ? -group : command.process, sent.si_signo);
    }
    if (witness_is_spent) {
        stop_witness();
        start_witness();
    }
}

enum { STAT_SIZE = 1024 };

/* A field of the process's `stat` file, which is read into `text`. Empty if the process is gone. */
static const char *stat_field_of(pid_t process, int field, char text[STAT_SIZE]) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/stat", process);
    proc_read(AT_FDCWD, path, text, STAT_SIZE);
    return proc_stat_field(text, field);
}

static bool command_is_stopped(void) {
    char text[STAT_SIZE];
    return *stat_field_of(command.process, STAT_STATE, text) == 'T';
}

/* Stops this process when the command has stopped, since the shell waits for us and not for the
 * command. After a Ctrl-Z, which stops both, we may be continued first, so the command is given a
 * moment. */
static void stop_alike(void) {
    enum { MICROSECONDS_TO_GO_ON = 20000 };
    usleep(MICROSECONDS_TO_GO_ON);
    if (command_is_stopped() && raise(SIGTSTP) == 0 && command_is_stopped())
        kill(command.process, SIGCONT);
}

CommandEnd command_poll(void) {
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        command.witness = ended == command.witness && !WIFSTOPPED(status) ? 0 : command.witness;
        if (ended == command.process && WIFSTOPPED(status) && WSTOPSIG(status) == SIGTSTP)
            stop_alike();
        if (ended != command.process || WIFSTOPPED(status))
            continue;
        command.end =
            (CommandEnd){true, WEXITSTATUS(status), WIFSIGNALED(status) ? WTERMSIG(status) : 0};
        stop_witness();
        while (sigtimedwait(&command.passed_on, NULL, &(struct timespec){0}) > 0) {
        }
        (void)signal(SIGINT, SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &command.passed_on, NULL);
    }
    if (!command.end.ended)
        pass_signals_on();
    return command.end;
}

static bool descends_from_us(pid_t process) {
    enum { MOST_GENERATIONS = 256 };
    for (int generation = 0; process > 0 && generation < MOST_GENERATIONS; generation++) {
        uint32_t known = map_get(&command.verdicts, (uint64_t)process);
        if (known != NO_ID)
            return known;
        char text[STAT_SIZE];
        process = (pid_t)strtol(stat_field_of(process, STAT_PARENT, text), NULL, 10);
        if (process == getpid())
            return true;
    }
    return false;
}

/* The file ends with the id that the kernel gave out last. */
static bool has_new_processes(void) {
    char text[128];
    const char *latest =
        proc_read(AT_FDCWD, "/proc/loadavg", text, sizeof text) ? strrchr(text, ' ') : NULL;
    bool changed =
        !latest || strcmp(latest, command.latest_process) != 0 || strcmp(latest, " 0\n") == 0;
    (void)snprintf(command.latest_process, sizeof command.latest_process, "%s",
                   latest ? latest : "");
    return changed;
}

static bool judge_all_processes(void) {
    Ids all = {0};
    Map verdicts = {0};
    bool done = proc_list_numbers(AT_FDCWD, "/proc", &all);
    command.processes.count = 0;
    for (size_t i = 0; done && i < all.count; i++) {
        bool descends = (pid_t)all.items[i] != getpid() && descends_from_us((pid_t)all.items[i]);
        done = map_put(&verdicts, all.items[i], descends) &&
               (!descends || VEC_PUSH(&command.processes, all.items[i]));
    }
    map_free(&command.verdicts);
    command.verdicts = verdicts;
    VEC_FREE(&all);
    return done;
}

bool command_list_processes(Ids *processes) {
    bool done = !has_new_processes() || judge_all_processes();
    for (size_t i = 0; done && i < command.processes.count; i++) {
        pid_t process = (pid_t)command.processes.items[i];
        if (process != command.witness && (kill(process, 0) == 0 || errno != ESRCH))
            done = VEC_PUSH(processes, (uint32_t)process);
    }
    return done;
}

/* Core dumps are turned off first, since a core file of ours would replace the command's. */
void command_end_alike(CommandEnd end) {
    if (!end.signal)
        exit(end.exit_status);
    (void)fflush(NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_DUMPABLE, 0);
    (void)signal(end.signal, SIG_DFL);
    (void)raise(end.signal);
    exit(128 + end.signal);
}
