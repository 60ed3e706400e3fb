/* Writes lprof.auto's results, each to the next file of a series. */
#pragma once

#include "agent/file_series.h"
#include "agent/heap_watch.h"
#include "agent/trigger_file.h"
#include "core/format/format.h"
#include "core/os/child.h"

typedef struct {
    HeapWatch watch;
    Recording *recording; /* NULL for snapshots, and while dormant */
    Series series;
    Format format;
    TriggerFile trigger;
    bool complained;

    Child child;
    char *childs_path; /* NULL unless a child is writing */
    bool child_answers_trigger;
} AutoOutput;

/* For the watch of an AutoOutput. */
extern const HeapKeeper AUTO_OUTPUT_KEEPER;

/* Call it once the series is open. Reports a path that cannot be written. */
void auto_output_prepare(AutoOutput *output);

/* Writes a result if one is due, or if the trigger file is there. While a child is still writing
 * the last snapshot, a new one is skipped. The trigger file is then left in place, so it is
 * answered later. */
void auto_output_write(AutoOutput *output, lua_State *running, bool is_due);

/* Writes the recording's profile, and leaves the trigger file alone. */
void auto_output_write_profile(AutoOutput *output, lua_State *running);

/* Returns once it is written. `main` is NULL if the state is gone. */
void auto_output_write_last(AutoOutput *output, lua_State *main);
