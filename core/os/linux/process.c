#include "core/os/process.h"

#include "core/base/memory.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGABRT};
static struct sigaction hosts_fault_actions[COUNT_OF(FAULTS)];
static THREAD_LOCAL sigjmp_buf *escape;

void process_pin_library(void) {
    struct link_map *module;
    if (dladdr1(FAULTS, &(Dl_info){0}, (void **)&module, RTLD_DL_LINKMAP) && *module->l_name)
        (void)dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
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

uint64_t process_pid_namespace(pid_t process) {
    char path[64] = "/proc/self/ns/pid";
    if (process)
        (void)snprintf(path, sizeof path, "/proc/%d/ns/pid", process);
    struct stat facts;
    return stat(path, &facts) == 0 ? facts.st_ino : 0;
}
