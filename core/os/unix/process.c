#include "core/os/process.h"

#include "core/base/memory.h"
#include "core/os/system.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGABRT};
static struct sigaction hosts_fault_actions[COUNT_OF(FAULTS)];
static THREAD_LOCAL sigjmp_buf *escape;

ProcessId process_id(void) {
    return getpid();
}

ProcessId process_parent(void) {
    return getppid();
}

void process_host_name(char *name, size_t size) {
    gethostname(name, size - 1);
}

char *process_variable(const char *name) {
    const char *value = getenv(name);
    return value ? strdup(value) : NULL;
}

char *process_exact_word(size_t from_end, const char *as_given) {
    (void)from_end, (void)as_given;
    return NULL;
}

Status process_replace(const char *const *words) {
    execvp(words[0], (char *const *)words);
    return errno;
}

void process_at_exit(void (*handler)(void)) {
    (void)atexit(handler);
}

void process_die_of_interrupts(void) {
    (void)signal(SIGINT, SIG_DFL);
}

void process_claim_output(void) {
    (void)signal(SIGPIPE, SIG_IGN);
}

static void restore_fault_actions(void) {
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++)
        sigaction(FAULTS[i], &hosts_fault_actions[i], NULL);
}

/* Another thread's fault happens again on return, and then reaches the host's handler. */
static void on_fault(int number) {
    (void)number;
    if (escape)
        siglongjmp(*escape, 1);
    restore_fault_actions();
}

bool process_try(void (*job)(void *context), void *context) {
    sigjmp_buf here;
    sigjmp_buf *outer = escape;
    for (size_t i = 0; !outer && i < COUNT_OF(FAULTS); i++)
        sigaction(FAULTS[i], &(struct sigaction){.sa_handler = on_fault}, &hosts_fault_actions[i]);
    volatile bool finished = false;
    if (sigsetjmp(here, true) == 0) {
        escape = &here;
        job(context);
        finished = true;
    }
    escape = outer;
    if (!outer)
        restore_fault_actions();
    return finished;
}
