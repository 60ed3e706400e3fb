/* Chooses the objects that fill a page once its tables have theirs. Linear in the heap's size: a
 * histogram finds the worth that makes the cut, and only what lies above it is sorted. */
#include "core/base/units.h"
#include "lheap/analysis/objects.h"
#include "lheap/export/html_objects.h"

#include <errno.h>
#include <math.h>

/* No page has room for more. */
enum { MOST_CANDIDATES = 150000 };

/* The usual bytes of an object's row. */
enum { USUAL_ROW = 60 };

/* The members of a larger class count for less, so that a million like records leave room for the
 * rest of the program. */
enum { CROWD = 1000 };

/* A bin is a float's exponent and its three leading bits. */
enum { BIN_SHIFT = 20, BIN_COUNT = 1 << (32 - BIN_SHIFT) };

typedef struct {
    const Snapshot *snapshot;
    VEC(float) discounts; /* by class */
    VEC(float) worths;    /* by object */
} Appraiser;

/* The retained size, but an object that is nearly all that its dominator retains counts only for
 * the difference. Else the links of a list would crowd out everything. What is heavy below such an
 * object brings it along, as a step of its path. */
static int64_t weigh(const Snapshot *snapshot, ObjectIndex object) {
    const Graph *graph = &snapshot->graph;
    ObjectIndex dominator = dominator_of(&snapshot->dominators, object);
    int64_t weight = larger(weigh_retained(snapshot, object), 0);
    int64_t rest = dominator == NO_ID ? -1 : weigh_retained(snapshot, dominator) - weight;
    if (rest < 0 || rest > weight / 8)
        return weight;
    return larger(rest, object_bytes(graph, object) + object_external(graph, object));
}

/* An object's worth is its weight for each byte of the page that it takes. */
static bool appraise(Appraiser *appraiser) {
    const Snapshot *snapshot = appraiser->snapshot;
    const Graph *graph = &snapshot->graph;
    const StringId *class_of = snapshot->classes.of.items;
    if (!VEC_EXTEND(&appraiser->discounts, pool_count(&snapshot->classes.names)) ||
        !VEC_LARGE(&appraiser->worths, graph->objects.count))
        return false;
    float *discounts = appraiser->discounts.items;
    for (ObjectIndex object = 0; object < graph->objects.count; object++)
        discounts[class_of[object]]++;
    for (size_t id = 0; id < appraiser->discounts.count; id++)
        discounts[id] = sqrtf(1 + discounts[id] / (float)CROWD);
    for (ObjectIndex object = 0; object < graph->objects.count; object++) {
        float cost = (float)(USUAL_ROW + heap_html_room_for_fields(graph, object));
        appraiser->worths.items[object] =
            (float)weigh(snapshot, object) / (cost * discounts[class_of[object]]);
    }
    return true;
}

static size_t bin_of(float worth) {
    uint32_t bits;
    memcpy(&bits, &worth, sizeof bits);
    return bits >> BIN_SHIFT;
}

static bool find_candidates(const Appraiser *appraiser, Weights *candidates) {
    const float *worths = appraiser->worths.items;
    uint32_t sizes[BIN_COUNT] = {0};
    for (ObjectIndex object = 0; object < appraiser->worths.count; object++)
        sizes[bin_of(worths[object])]++;
    size_t cut = BIN_COUNT - 1;
    size_t room = MOST_CANDIDATES; /* for the objects in the bin at the cut */
    for (; cut && sizes[cut] <= room; cut--)
        room -= sizes[cut];
    for (ObjectIndex object = 0; object < appraiser->worths.count; object++) {
        size_t bin = bin_of(worths[object]);
        if (bin < cut || (bin == cut && !room))
            continue;
        room -= bin == cut;
        if (!VEC_PUSH(candidates, ((Weighed){worths[object], object})))
            return false;
    }
    page_rank(candidates);
    return true;
}

void heap_html_admit_heaviest(HeapPage *writer) {
    Appraiser appraiser = {writer->snapshot};
    Weights candidates = {0};
    bool found = appraise(&appraiser) && find_candidates(&appraiser, &candidates);
    page_fail(writer->page, found ? STATUS_OK : ENOMEM);
    VEC_FREE(&appraiser.discounts);
    VEC_FREE(&appraiser.worths);
    for (size_t i = 0; i < candidates.count; i++) {
        if (heap_html_used(writer) + writer->set_aside >= END_OF_OBJECTS)
            break;
        heap_html_admit(writer, candidates.items[i].id);
    }
    VEC_FREE(&candidates);
}
