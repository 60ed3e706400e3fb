#include "core/os/user_signal.h"

#include "core/os/unix/signal_chain.h"

#include <errno.h>
#include <stddef.h>

static SignalChain chain;
static void (*listener)(const void *stop_context);

static void on_signal(int number, siginfo_t *signal, void *context) {
    (void)number;
    int saved_errno = errno;
    listener(context);
    errno = saved_errno;
    signal_chain_pass_on(&chain, signal, context);
}

Status user_signal_catch(UserSignal which, void (*handler)(const void *stop_context)) {
    static const int NUMBERS[] = {
        [USER_SIGNAL_USR1] = SIGUSR1, [USER_SIGNAL_USR2] = SIGUSR2, [USER_SIGNAL_HUP] = SIGHUP};
    listener = handler;
    chain.number = NUMBERS[which];
    chain.ours = on_signal;
    return which ? signal_chain_install(&chain, NULL) : STATUS_OK;
}

bool user_signal_is_lost(void) {
    return chain.number && signal_chain_owner(&chain) != SIGNAL_OURS;
}
