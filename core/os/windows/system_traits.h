/* See core/os/system.h. */
#pragma once

#ifndef __x86_64__
#error "On Windows, lprof needs x86-64"
#endif

enum {
    SYSTEM_CAN_FORK = 0,
    SYSTEM_FORKS_QUIETLY = 0,
    SYSTEM_DELAYS_SIGTERM = 0,
    SYSTEM_READS_OTHERS = 0,
    SYSTEM_HAS_CPU_TIMERS = 0,
    SYSTEM_SEPARATOR = '\\',
};

#define SYSTEM_HAS_WEAK_SYMBOLS 0

/* Its first use on a thread may call malloc, so nothing that a tick reaches may have one. */
#define THREAD_LOCAL _Thread_local

/* In a static library, it would make the host export our functions, and none of its own. */
#ifdef LPROF_SHARED
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED
#endif

#ifdef __clang__
#define PRINTF_LIKE(format_at, first) __attribute__((format(printf, format_at, first)))
#else
#define PRINTF_LIKE(format_at, first) __attribute__((format(gnu_printf, format_at, first)))
#endif

#define CONSTANT_DATA(name, text)                                                                  \
    ".section .rdata,\"dr\"\n.globl " name "\n" name ":\n" text ".text"
