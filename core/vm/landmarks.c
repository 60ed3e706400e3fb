#include "core/vm/landmarks.h"

Landmarks vm_landmarks;

bool is_collector_code(uintptr_t address) {
    for (size_t i = 0; i < COUNT_OF(vm_landmarks.collector_loops); i++) {
        if (is_within(vm_landmarks.collector_loops[i], address))
            return true;
    }
    return false;
}
