/* The HTML report: the files of viewer/ around one JSON record, whose shape is in a data.js there.
 *
 * A page stays small because each list has an allowance of bytes. Its rows are written heaviest
 * first, for as long as there is room. */
#pragma once

#include "core/format/warnings.h"
#include "core/os/system.h"

enum { KILOBYTE = 1000 };

typedef struct {
    Data data;
    Sink *file;
    size_t drained;
} HtmlPage;

/* Writes the record's fields, and reports failure through page_fail. */
typedef void (*PageFiller)(const void *report, HtmlPage *page);

/* Defines a string of files under viewer/. The assembler reads them, so the Makefile lists the
 * sources that do this. */
#define FILE_OF(name) ".incbin \"" LPROF_ROOT "viewer/" name "\"\n"
#define EMBED(symbol, files)                                                                       \
    __asm__(CONSTANT_DATA("lprof_" #symbol, files ".byte 0\n"));                                   \
    extern const char lprof_##symbol[]
#define EMBEDDED(symbol) lprof_##symbol

/* What a kind of page adds to the common files. All scripts become one module, so their top-level
 * names must differ, and the one that starts the page must be last. */
typedef struct {
    const char *style;
    const char *script;
} Viewer;

void page_write(const Viewer *viewer, PageFiller fill, const void *report, Sink *sink);

/* The output position at which an allowance of `bytes`, starting now, ends. */
static inline size_t page_allow(const HtmlPage *page, size_t bytes) {
    return page->drained + page->data.sink->used + bytes;
}

/* The bytes left of the allowance that ends at `end`; 0 after a failure. */
static inline size_t page_room(const HtmlPage *page, size_t end) {
    size_t now = page_allow(page, 0);
    return now < end && !page->data.sink->status ? end - now : 0;
}

/* Records `status` if it is a failure. Returns whether the page has had no failure so far. */
static inline bool page_fail(HtmlPage *page, Status status) {
    sink_fail(page->data.sink, status);
    return !page->data.sink->status;
}

/* Writes a string, without its middle if it is very long. */
void page_text(HtmlPage *page, const char *key, Span text);

/* The field `warnings`. */
void page_warnings(HtmlPage *page, const Warnings *warnings);

void page_numbers(HtmlPage *page, const int64_t *numbers, size_t count);

/* The same as a list of their own. */
void page_number_list(HtmlPage *page, const char *key, const int64_t *numbers, size_t count);

/* The bytes that page_numbers would write, commas included. */
size_t page_numbers_size(const int64_t *numbers, size_t count);

/* A list is a record of `rows` and of how many were `omitted`. Returns where its allowance ends. */
size_t page_open_list(HtmlPage *page, const char *key, size_t allowance);
void page_close_list(HtmlPage *page, size_t omitted);

typedef struct {
    double weight;
    uint32_t id;
} Weighed;

typedef VEC(Weighed) Weights;

/* Heaviest first, and of equals the lowest id, so that a parent precedes its children. */
void page_rank(Weights *weights);
