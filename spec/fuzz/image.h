/* For the targets whose input is a core file, as image.lua writes it: a heading with the headers
 * and the notes, and then memory. */
#pragma once

#include "attach/finder.h"
#include "attach/stack_dump.h"
#include "spec/fuzz/fuzzer.h"

enum { HEADING_BYTES = 8192 };

static inline void examine_image(Span image, void (*examine)(Subject *subject)) {
    Scratch file = scratch_of(put_bytes, &image);
    Subject subject = {0};
    subject.mirror.target = &subject.target;
    if (!target_open_core(file.path, &subject.target))
        examine(&subject);
    subject_close(&subject);
    (void)fclose(file.stream);
}

/* Samples what each OS thread runs, as `lprof attach` does. */
static inline void sample_running(Subject *subject) {
    enum { MOST_THREADS = 4 };
    for (size_t i = 0; i < subject->target.threads.count && i < MOST_THREADS; i++) {
        const TargetThread *thread = &subject->target.threads.items[i];
        Finder finder = {0};
        mirror_forget(&subject->mirror);
        finder_scan(&finder, subject, thread, 0);
        Running running = finder_look(&finder, subject, thread, true);
        if (running.state)
            running.state->reader->sample(running.state, running.threads, running.count, 128);
    }
}

static inline void list_stacks(Subject *subject) {
    StackDump dump = {subject, .with_locals = true, .limit = SIZE_MAX};
    if (!stack_dump_take(&dump))
        sink_run(stack_dump_write, &dump, discard, NULL);
    stack_dump_free(&dump);
}
