#include "agent/snapshot_delivery.h"

#include "agent/heap_look.h"
#include "agent/summary.h"
#include "core/os/child.h"
#include "core/os/file.h"

#include <errno.h>

enum { LONGEST_SHARED_SUMMARY = 128 << 10 };

struct ChildReport {
    bool has_failed;
    size_t size;
    char text[LONGEST_SHARED_SUMMARY];
};

Status delivery_open(Delivery *delivery) {
    delivery->child_report = child_share(sizeof(ChildReport));
    return delivery->child_report ? STATUS_OK : errno;
}

bool delivery_can_be_repeated(const Delivery *delivery) {
    for (size_t i = 0; i < delivery->outputs.count; i++) {
        if (file_is_stream(delivery->outputs.items[i].path))
            return false;
    }
    return true;
}

static bool write_outputs(const Delivery *delivery, Snapshot *snapshot) {
    bool written = true;
    for (size_t i = 0; i < delivery->outputs.count; i++) {
        const Output *output = &delivery->outputs.items[i];
        const char *path = heap_look_touch(output->path);
        Status failure =
            outputs_save(output, heap_write, &(HeapReport){snapshot, .format = output->format});
        if (failure)
            outputs_complain(path, failure);
        written = written && !failure;
    }
    return written;
}

/* A summary that is too long for the shared memory is printed at once. */
void delivery_write(Delivery *delivery, Snapshot *snapshot, const char *note, bool is_final) {
    ChildReport *report = delivery->child_report;
    report->has_failed = !write_outputs(delivery, snapshot);
    report->size = 0;
    if (delivery->quiet)
        return;
    delivery->summary.snapshot = snapshot;
    Bytes text = {0};
    sink_to_vec(&text, span_of(note));
    const Outputs *written = report->has_failed ? NULL : &delivery->outputs;
    if (summary_put(heap_write, &delivery->summary, written, sink_to_vec, &text) == ENOMEM)
        sink_to_vec(&text, span_of("lprof: too little memory is left for a summary; use lprof "
                                   "report on a .lprof file saved with -o\n"));
    if (is_final || text.count > LONGEST_SHARED_SUMMARY) {
        (void)fwrite(text.items, 1, text.count, stderr);
    } else if (text.count) {
        memcpy(report->text, text.items, text.count);
        report->size = text.count;
    }
    VEC_FREE(&text);
}

bool delivery_conclude(Delivery *delivery) {
    (void)fwrite(delivery->child_report->text, 1, delivery->child_report->size, stderr);
    delivery->child_report->size = 0;
    return !delivery->child_report->has_failed;
}
