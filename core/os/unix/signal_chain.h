/* Sharing a signal with the host: our handler replaces the host's, and passes signals on to it. */
#pragma once

#include "core/base/status.h"

#include <signal.h>
#include <stdbool.h>

/* A process ignores it by default. So a host that resets its handlers or calls exec comes to no
 * harm from a late tick. */
#define TICK_SIGNAL SIGURG

typedef void (*SignalHandler)(int number, siginfo_t *signal, void *context);

typedef struct {
    int number;
    SignalHandler ours;
    struct sigaction hosts; /* the host's action, which ours replaced */
} SignalChain;

/* Installs our handler, which only a fault can interrupt. `flags` is called once `hosts` is set,
 * and returns the sa_flags; if it is NULL, they are SA_RESTART. */
Status signal_chain_install(SignalChain *chain, int (*flags)(void));

/* The rest is safe in a signal handler. */
typedef enum {
    SIGNAL_DEFAULT,
    SIGNAL_IGNORED,
    SIGNAL_OURS,
    SIGNAL_HOSTS,
} SignalOwner;

SignalOwner signal_chain_owner(const SignalChain *chain);

static inline bool signal_chain_displaced_a_handler(const SignalChain *chain) {
    return chain->hosts.sa_handler != SIG_DFL && chain->hosts.sa_handler != SIG_IGN;
}

/* Calls the handler that ours displaced, if there was one. */
void signal_chain_pass_on(const SignalChain *chain, siginfo_t *signal, void *context);
