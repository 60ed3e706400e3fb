#include "agent/snapshot_delivery.h"

#include "agent/heap_look.h"
#include "agent/summary.h"
#include "core/base/file.h"

#include <errno.h>
#include <sys/mman.h>

enum { SHELF_SIZE = 128 << 10 };

struct Shelf {
    bool has_failed;
    size_t size;
    char text[SHELF_SIZE];
};

Status delivery_open(Delivery *delivery) {
    delivery->shelf =
        mmap(NULL, sizeof(Shelf), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return delivery->shelf == MAP_FAILED ? errno : STATUS_OK;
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

/* A summary that is too long for the shelf is printed at once. */
void delivery_write(Delivery *delivery, Snapshot *snapshot, const char *note, bool is_final) {
    Shelf *shelf = delivery->shelf;
    shelf->has_failed = !write_outputs(delivery, snapshot);
    shelf->size = 0;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = delivery->quiet ? NULL : open_memstream(&text, &size);
    if (!stream)
        return;
    delivery->summary.snapshot = snapshot;
    (void)fputs(note, stream);
    const Outputs *written = shelf->has_failed ? NULL : &delivery->outputs;
    if (summary_print_to(stream, heap_write, &delivery->summary, written) == ENOMEM)
        (void)fputs("lprof: too little memory is left for a summary; use lprof report on a .lprof "
                    "file saved with -o\n",
                    stream);
    (void)fclose(stream);
    if (is_final || size > SHELF_SIZE) {
        (void)fwrite(text, 1, size, stderr);
    } else {
        memcpy(shelf->text, text, size);
        shelf->size = size;
    }
    free(text);
}

bool delivery_conclude(Delivery *delivery) {
    (void)fwrite(delivery->shelf->text, 1, delivery->shelf->size, stderr);
    delivery->shelf->size = 0;
    return !delivery->shelf->has_failed;
}
