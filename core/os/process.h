/* This process: who it is, how it starts and ends, and protection against a host that unloads this
 * library or frees memory that it reads. Text is UTF-8 where the system has a wider form. */
#pragma once

#include "core/base/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int ProcessId;

/* Both are safe in a signal handler. */
ProcessId process_id(void);
ProcessId process_parent(void); /* 0 where there is no fork */

/* Leaves `name` alone if there is none. */
void process_host_name(char *name, size_t size);

/* An environment variable, or NULL. For the caller to free. */
char *process_variable(const char *name);

/* The word that is so many from the end of the command line, where `main` gets them with letters
 * lost; else NULL. For the caller to free. */
char *process_exact_word(size_t from_end, const char *as_given);

/* Runs another program in place of this one. `words` ends with NULL. Returns only on failure. */
Status process_replace(const char *const *words);

/* Has `exit` call the handler, while our own threads still run. */
void process_at_exit(void (*handler)(void));

/* The same for one handler, whose result takes the place of an exit status of 0. Where the C
 * library does not tell the status, a result other than 0 takes the place of any. */
void process_decide_exit_status(int (*handler)(void));

/* From now on, Ctrl-C ends the process at once. */
void process_die_of_interrupts(void);

/* From now on, standard output takes any bytes as they are, and a closed pipe is only an error. */
void process_claim_output(void);

/* Keeps the module that holds this library loaded for good. A plugin that links liblprof.a could
 * otherwise be unloaded under its own signal handler. */
void process_pin_library(void);

/* Runs a job that may read memory which the host has given up. Returns false if a fault, or on Unix
 * an abort, cut it short. It replaces the host's handlers for those signals meanwhile, so it is
 * only for a process that is ending. */
bool process_try(void (*job)(void *context), void *context);
