#include "core/vm/deep_stack.h"

bool vm_outermost_frames(const Chain *chain, size_t count, ChainPlace stop, ChainPlace *place) {
    *place = (ChainPlace){0, base_call(chain->threads[0])};
    /* The list can end early if another OS thread is running the chain. */
    while (place->call && place->call != stop.call) {
        if (!count)
            return true;
        if (place->call != top_call(chain->threads[place->thread])) {
            place->call = read_pointer(place->call, CALL_NEXT);
            count--;
        } else if (++place->thread < chain->count) {
            place->call = base_call(chain->threads[place->thread]);
        } else {
            break;
        }
    }
    return false;
}
