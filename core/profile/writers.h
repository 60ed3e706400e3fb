/* Writes a profile in each format. */
#pragma once

#include "core/base/format.h"
#include "core/base/sink.h"
#include "core/profile/profile.h"

typedef enum {
    VIEW_SUMMARY,
    VIEW_FUNCTIONS,
    VIEW_LINES,
    VIEW_TREE,
    VIEW_INVERTED,
} View;

/* Zeros are the defaults. */
typedef struct {
    const Profile *profile;
    Format format;
    size_t metric; /* for text, json and folded */
    View view;     /* for text */
    size_t limit;  /* rows of text */
} Report;

/* The formats that can hold such a profile. */
FormatSet profile_formats(const ProfileFacts *facts);

/* A Producer of a Report in one of those formats. */
void profile_write(const void *report, Sink *sink);

Status profile_load(const char *path, Profile **profile);

void write_native(const Report *report, Sink *sink);
void write_text(const Report *report, Sink *sink);
void write_json(const Report *report, Sink *sink);
void write_pprof(const Report *report, Sink *sink);
void write_folded(const Report *report, Sink *sink);
void write_cpuprofile(const Report *report, Sink *sink);
