#include "core/os/usage.h"

#include "core/os/process.h"

Usage usage_since(const Usage *earlier) {
    Usage now = usage_so_far();
    return (Usage){now.thread_cpu - earlier->thread_cpu, now.process_cpu - earlier->process_cpu,
                   now.children_cpu - earlier->children_cpu, now.waits - earlier->waits,
                   now.preemptions - earlier->preemptions};
}

static Residence inherited;

Residence usage_residence(void) {
    return inherited.process ? inherited
                             : (Residence){(uint32_t)process_id(), usage_resident_bytes()};
}

void usage_inherit_residence(Residence parents) {
    inherited = parents;
}
