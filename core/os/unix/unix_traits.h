/* The part of system_traits.h that Linux and the other Unixes share. */
#pragma once

#include <stdint.h> /* for __GLIBC__ */

enum { SYSTEM_CAN_FORK = 1, SYSTEM_SEPARATOR = '/' };

/* glibc's default model may call malloc on first use, which is unsafe in a signal handler or an
 * allocator. musl's never does, and musl refuses the other in a library that is loaded late. */
#ifdef __GLIBC__
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local
#else
#define THREAD_LOCAL _Thread_local
#endif

#define SYSTEM_HAS_WEAK_SYMBOLS 1

#define EXPORTED __attribute__((visibility("default")))
#define PRINTF_LIKE(format_at, first) __attribute__((format(printf, format_at, first)))

#ifdef __APPLE__
#define CONSTANT_DATA(name, text)                                                                  \
    ".pushsection __TEXT,__const\n.private_extern _" name "\n_" name ":\n" text ".popsection"
#else
#define CONSTANT_DATA(name, text)                                                                  \
    ".pushsection .rodata\n.globl " name "\n.hidden " name "\n" name ":\n" text ".popsection"
#endif
