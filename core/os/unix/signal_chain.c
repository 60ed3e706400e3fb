#include "core/os/unix/signal_chain.h"

#include "core/base/hash.h"
#include "core/base/memory.h"
#include "core/os/thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

Status signal_chain_install(SignalChain *chain, int (*flags)(void)) {
    struct sigaction action;
    sigaction(chain->number, NULL, &action);
    if (action.sa_sigaction != chain->ours)
        chain->hosts = action;
    action = (struct sigaction){.sa_sigaction = chain->ours,
                                .sa_flags = SA_SIGINFO | (flags ? flags() : SA_RESTART)};
    /* Block signals, because Lua's Ctrl-C handler writes the same hook fields as our handlers do.
     * Use memset, because sigfillset leaves out the signal that pthread_cancel sends. */
    memset(&action.sa_mask, 0xFF, sizeof action.sa_mask);
    sigdelset(&action.sa_mask, SIGSEGV);
    sigdelset(&action.sa_mask, SIGBUS);
    sigdelset(&action.sa_mask, SIGSYS);
    return sigaction(chain->number, &action, NULL) == 0 ? STATUS_OK : errno;
}

SignalOwner signal_chain_owner(const SignalChain *chain) {
    struct sigaction action = {0};
    sigaction(chain->number, NULL, &action);
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
        return action.sa_handler == SIG_DFL ? SIGNAL_DEFAULT : SIGNAL_IGNORED;
    return action.sa_sigaction == chain->ours ? SIGNAL_OURS : SIGNAL_HOSTS;
}

/* The host's handler gets the mask that it would have had, since it may call exec or never return.
 */
static void call_hosts_handler(const SignalChain *chain, siginfo_t *signal, void *context) {
    sigset_t mask;
    sigset_t ours;
    if (context) {
        mask = ((const ucontext_t *)context)->uc_sigmask;
        for (int number = 1; number < NSIG; number++) {
            if (number == chain->number || sigismember(&chain->hosts.sa_mask, number) == 1)
                sigaddset(&mask, number);
        }
    }
    pthread_sigmask(SIG_SETMASK, context ? &mask : NULL, &ours);
    if (chain->hosts.sa_flags & SA_SIGINFO)
        chain->hosts.sa_sigaction(chain->number, signal, context);
    else
        chain->hosts.sa_handler(chain->number);
    pthread_sigmask(SIG_SETMASK, &ours, NULL);
}

typedef struct {
    _Atomic ThreadId thread;
    atomic_uintptr_t frame;
    _Atomic(const void *) context;
} OuterCall;

/* Not thread-local, which on some systems calls malloc in a thread that we have never met. Two
 * threads that meet at one place only notice a loop one round later. */
static OuterCall outer_calls[64];

/* A host that installed its handler over ours may pass the signal back to us. We detect that loop
 * by stack depth, since a flag would stay set if the host's handler never returned. */
void signal_chain_pass_on(const SignalChain *chain, siginfo_t *signal, void *context) {
    OuterCall *outer = &outer_calls[hash_word(0, thread_self()) % COUNT_OF(outer_calls)];
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    bool is_loop = outer->thread == thread_self() && frame < outer->frame &&
                   (context == outer->context || !context);
    if (!signal_chain_displaced_a_handler(chain) || is_loop)
        return;
    outer->frame = frame;
    outer->context = context;
    outer->thread = thread_self();
    call_hosts_handler(chain, signal, context);
    outer->thread = 0;
}
