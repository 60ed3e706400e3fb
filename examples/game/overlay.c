#include "overlay.h"

#include <stdio.h>

enum { FRAMES_BETWEEN_PRINTS = 2500 };

static void print_frame(const char *heading, const lprof_Frame *frame) {
    printf("%s %lld: %.3f ms, collector %.3f ms, %lld B allocated\n", heading,
           (long long)frame->index, frame->duration * 1e3, frame->gc_time * 1e3,
           (long long)frame->allocated);
    for (size_t i = 0; i < frame->zones.count; i++) {
        const lprof_Row *zone = frame->zones.items[i];
        printf("  %-16s %8.3f ms  %2lld %s\n", zone->name, zone->total * 1e3,
               (long long)zone->count, zone->count == 1 ? "pass" : "passes");
    }
}

/* It asks in every frame, as a real overlay would, but prints only a few. */
int overlay_draw(lprof_Recording *recording) {
    lprof_Frame frame = {.size = sizeof frame};
    int code = lprof_last_frame(recording, &frame);
    if (!code && frame.index > 0 && frame.index % FRAMES_BETWEEN_PRINTS == 0)
        print_frame("frame", &frame);
    return code;
}

void overlay_report_slow_frame(void *unused, lprof_Recording *recording, const lprof_Frame *frame) {
    (void)unused;
    (void)recording;
    print_frame("slow frame", frame);
    if (frame->functions.count) {
        const lprof_Row *top = frame->functions.items[0];
        printf("  most in %s, %.0f%%, at %s:%lld\n", top->name, 100 * top->self / frame->total,
               top->source, (long long)top->line);
    }
}
