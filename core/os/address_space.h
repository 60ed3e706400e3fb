/* Finds memory for a forked child whose parent has used up a limit such as `ulimit -v`, which the
 * child inherits. All of this does nothing in a process that has no such limit. */
#pragma once

/* Sets a little of the limit aside, unless that is done already. */
void address_space_reserve(void);

/* Gives it back, so that there is room to start a child. */
void address_space_release(void);

/* Raises the limits as far as this process may. */
void address_space_raise_limits(void);

/* For a child with one thread. If memory is short, moves malloc's heap to a file, which counts
 * against no limit. Its parts come back as they are touched, and only some stay. Takes SIGSEGV. */
void address_space_page_heap_out(void);

/* Drops the parts that are back, and lets all that are touched from now on stay. A system call
 * touches nothing, so what it is given must be read or written between this and the call. */
void address_space_settle(void);
