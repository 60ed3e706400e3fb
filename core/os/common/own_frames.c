#include "core/os/own_frames.h"

#include "core/os/cpu.h"

#include <unwind.h>

typedef struct {
    bool (*visit)(void *context, OwnFrame frame);
    void *context;
} Visit;

/* The first frame is own_frames_visit's, which holds the Visit. */
static _Unwind_Reason_Code on_frame(struct _Unwind_Context *unwound, void *context) {
    const Visit *visit = context;
    OwnFrame frame = {code_address(_Unwind_GetIP(unwound)), _Unwind_GetCFA(unwound)};
    return frame.bottom <= (uintptr_t)visit || visit->visit(visit->context, frame)
               ? _URC_NO_REASON
               : _URC_END_OF_STACK;
}

__attribute__((noinline)) void own_frames_visit(bool (*visit)(void *context, OwnFrame frame),
                                                void *context) {
    _Unwind_Backtrace(on_frame, &(Visit){visit, context});
}

uintptr_t own_function_around(uintptr_t return_address) {
    return (uintptr_t)_Unwind_FindEnclosingFunction((void *)return_address);
}
