/* The services that only Linux has. core/os/system.h says so, and callers that need one refuse. */
#include "core/os/address_space.h"
#include "core/os/child.h"
#include "core/os/clock.h"
#include "core/os/last_words.h"

void address_space_reserve(void) {
}

void address_space_release(void) {
}

void address_space_page_heap_out(void) {
}

void address_space_settle(void) {
}

Status child_run_quietly_keeping(Status (*job)(void *context), void *context, int kept) {
    (void)job, (void)context, (void)kept;
    return STATUS_NOT_ON_THIS_SYSTEM;
}

void child_expect_no_work(bool expect) {
    (void)expect;
}

/* On these systems the kernel's tick fires none of ours, so its time is not needed. */
int64_t clock_of_last_kernel_tick(void) {
    return 0;
}

void last_words_watch(const LastWords *words) {
    (void)words;
}

void last_words_unwatch(void) {
}

void last_words_say(void) {
}

void last_words_at_second_interrupt(void) {
}
