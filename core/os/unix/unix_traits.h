/* The part of system_traits.h that Linux and the other Unixes share. */
#pragma once

enum { SYSTEM_CAN_FORK = 1, SYSTEM_SEPARATOR = '/' };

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
