/* The outputs and the summary of `lprof run --mode heap`. A child writes them, perhaps more than
 * once. The files are then replaced, and only the last summary is printed. */
#pragma once

#include "core/runtime/recording/outputs.h"
#include "lheap/export/report.h"

typedef struct ChildReport ChildReport;

typedef struct {
    Outputs outputs;
    HeapReport summary;
    bool quiet;
    ChildReport *child_report; /* in memory that is shared with the children */
} Delivery;

/* The caller has set the other fields. */
Status delivery_open(Delivery *delivery);

/* False if an output is a stream. */
bool delivery_can_be_repeated(const Delivery *delivery);

/* For a child. `note` is a line to print with the summary, or empty. Unless `is_final`, both wait
 * for delivery_conclude. */
void delivery_write(Delivery *delivery, Snapshot *snapshot, const char *note, bool is_final);

/* Prints what is waiting. Returns false if an output has failed. */
bool delivery_conclude(Delivery *delivery);
