/* The objects of a snapshot's page.
 *
 * An object is either admitted, and can be opened, or only mentioned by its class and size. The
 * state is always admitted, and every live object that is has an admitted holder nearer the state.
 * So following holders reaches the state however little room there is.
 *
 * A failure is recorded in the page, after which these do nothing. */
#pragma once

#include "lheap/export/html.h"

/* So many fields of an object are listed even if what they hold must be mentioned for it. */
enum { HEAVIEST_FIELDS = 20 };

/* Admits the state. The writer has only its page and its snapshot so far, and must be closed
 * whether or not this succeeds. */
bool heap_html_open_objects(HeapPage *writer);
void heap_html_close_objects(HeapPage *writer);

/* These return the object's index in `entries`, or -1 for NO_ID and after a failure. */
int64_t heap_html_mention(HeapPage *writer, ObjectIndex object);
int64_t heap_html_admit(HeapPage *writer, ObjectIndex object);

/* Admits an object that is sure to be opened, and its first fields as far as `end`. */
int64_t heap_html_admit_with_fields(HeapPage *writer, ObjectIndex object, size_t end);

/* Admits the objects that matter most, for as long as there is room. */
void heap_html_admit_heaviest(HeapPage *writer);

/* Fills in the holders. No object may be admitted after this. */
void heap_html_link_objects(HeapPage *writer);

/* The field `references`. It mentions more objects, and counts what it leaves out. */
void heap_html_put_references(HeapPage *writer);

/* The fields `objects` and `texts`. */
void heap_html_put_objects(HeapPage *writer);

/* The index in `texts` of an edge's words, as a path has them. */
int64_t heap_html_name_edge(HeapPage *writer, Step step);

/* An estimate, in bytes. */
static inline size_t heap_html_room_for_fields(const Graph *graph, ObjectIndex object) {
    enum { USUAL_REFERENCE = 16 };
    size_t fields = object_edge_count(graph, object);
    return (fields < HEAVIEST_FIELDS ? fields : HEAVIEST_FIELDS) * USUAL_REFERENCE;
}

/* NULL unless the object is admitted. Valid until the next one is mentioned. */
static inline PageEntry *heap_html_admitted(const HeapPage *writer, ObjectIndex object) {
    uint32_t place = writer->entry_of.items[object];
    return place && writer->entries.items[place - 1].is_admitted ? &writer->entries.items[place - 1]
                                                                 : NULL;
}
