/* Writes a profile in each format. */
#pragma once

#include "core/format/container.h"
#include "core/format/data.h"
#include "core/format/format.h"
#include "core/profile/query.h"
#include "core/profile/selection.h"

typedef enum {
    VIEW_SUMMARY,
    VIEW_FUNCTIONS,
    VIEW_LINES,
    VIEW_TREE,
    VIEW_INVERTED,
    VIEW_TYPES,
    VIEW_FRAMES,
    VIEW_OWNERS,
    VIEW_LABELS,
    VIEW_ZONES,
    VIEW_CALLERS,
} View;

typedef enum { BY_FUNCTION, BY_FILE } Grouping;

/* Each ends with NULL. */
extern const char *const VIEW_NAMES[];
extern const char *const ROW_ORDER_NAMES[];
extern const char *const GROUPING_NAMES[];

/* Zeros are the defaults. */
typedef struct {
    const Profile *profile;
    Format format;
    size_t metric;  /* one that the profile has; html opens with it */
    View view;      /* for text; html opens with it */
    size_t limit;   /* rows of text */
    Span key;       /* for VIEW_LABELS */
    Span name;      /* of the function, for VIEW_CALLERS */
    RowOrder order; /* of tables of functions */
    Grouping grouping;
    Selection selection;
    const Profile *unfiltered; /* set by profile_write */
} Report;

/* The formats that can hold such a profile. */
FormatSet profile_formats(const ProfileFacts *facts);

/* A Producer whose document is a Report in one of those formats. */
void profile_write(const void *report, Sink *sink);

Status profile_load(const char *path, Profile **profile);

/* Write and read a profile's part of a .lprof file; a snapshot's file may embed one. `empty` is
 * fresh from profile_new. The body has no labels or calling lines (see lprof_parts.h), so its cells
 * have ids of their own. `references`, unless NULL, are cells of the profile or NO_ID, and are
 * written after it by those ids, each as a `cell?`. */
void profile_put_body(const Profile *profile, const Ids *references, Sink *sink);
void profile_get_content(Reader *reader, Profile *empty);

/* DevTools' description of a function, or with NO_ID of the root. */
void put_call_frame(Data *data, const Profile *profile, FunctionId id, uint32_t line);

void write_lprof_file(const Report *report, Sink *sink);
void write_text(const Report *report, Sink *sink);
void write_json(const Report *report, Sink *sink);
void write_html(const Report *report, Sink *sink);
void write_pprof(const Report *report, Sink *sink);
void write_folded(const Report *report, Sink *sink);
void write_cpuprofile(const Report *report, Sink *sink);
void write_heapprofile(const Report *report, Sink *sink);
void write_trace(const Report *report, Sink *sink);
