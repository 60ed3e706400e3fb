/* The source lines of an HTML page: the profiled functions, and what is around their costly lines.
 */
#include "core/profile/export/html.h"
#include "core/profile/line_digests.h"

#include <errno.h>

enum { CONTEXT = 3, LONGEST_BODY = 80, MOST_FILES = 2000, MOST_BYTES_READ = 64 << 20 };

/* A costly line or a function's first line. The page shows the source around it. */
typedef struct {
    uint32_t file; /* the row of the heaviest function in it */
    uint32_t function;
    uint32_t line;
    bool is_definition;
} Anchor;

typedef VEC(Anchor) Anchors;

static int compare_anchors(const void *left, const void *right) {
    return descending(((const Anchor *)right)->file, ((const Anchor *)left)->file);
}

static bool add_anchor(const ProfilePage *writer, Map *files, Anchor anchor, Anchors *anchors) {
    Function function = profile_function(writer->profile, writer->functions.items[anchor.function]);
    if (function.kind != FUNCTION_LUA)
        return true;
    if (map_get(files, function.source) == NO_ID &&
        !map_put(files, function.source, anchor.function))
        return false;
    anchor.file = map_get(files, function.source);
    anchor.line = anchor.is_definition ? function.line : anchor.line;
    return !anchor.line || (anchor.line | function.line) & REMOVED_LINE ||
           VEC_PUSH(anchors, anchor);
}

static Status find_anchors(const ProfilePage *writer, Anchors *anchors) {
    Map files = {0};
    bool done = true;
    for (uint32_t row = 0; row < writer->functions.count && done; row++)
        done =
            add_anchor(writer, &files, (Anchor){.function = row, .is_definition = true}, anchors);
    for (size_t i = 0; i < writer->lines.count && done; i++) {
        const LineCost *cost = &writer->lines.items[i];
        Anchor anchor = {.function = writer->function_rows.items[cost->function],
                         .line = cost->line};
        done = add_anchor(writer, &files, anchor, anchors);
    }
    VEC_SORT(anchors, compare_anchors);
    map_free(&files);
    return done ? STATUS_OK : ENOMEM;
}

/* If any anchor does not fit the text, the file is a different or edited one, and is not shown. */
static bool all_fit(const SourceText *script, const Anchor *anchors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (anchors[i].is_definition ? !source_text_defines_function(script, anchors[i].line)
                                     : anchors[i].line >= script->lines.count)
            return false;
    }
    return true;
}

static void put_bodies(HtmlPage *page, const SourceText *script, const Anchor *anchors,
                       size_t count, bool *wanted) {
    data_open(&page->data, "bodies", '[');
    for (size_t i = 0; i < count; i++) {
        uint32_t first = anchors[i].line;
        uint32_t last = first + CONTEXT;
        if (anchors[i].is_definition) {
            last = source_text_function_end(script, first, first + LONGEST_BODY);
            page_numbers(page, (int64_t[]){anchors[i].function, last}, 2);
        } else {
            first = first > CONTEXT ? first - CONTEXT : 1;
        }
        for (uint32_t line = first; line <= last && line < script->lines.count; line++)
            wanted[line] = true;
    }
    data_close(&page->data, ']');
}

static void put_file(HtmlPage *page, const SourceText *script, const Anchor *anchors, size_t count,
                     size_t end) {
    VEC(bool) wanted = {0};
    if (!VEC_EXTEND(&wanted, script->lines.count)) {
        page_fail(page, ENOMEM);
        return;
    }
    data_open(&page->data, NULL, '{');
    data_integer(&page->data, "function", anchors->file);
    put_bodies(page, script, anchors, count, wanted.items);
    data_open(&page->data, "lines", '[');
    for (size_t line = 1; line < wanted.count && page_room(page, end); line++) {
        if (!wanted.items[line])
            continue;
        if (!wanted.items[line - 1])
            data_integer(&page->data, NULL, (int64_t)line);
        page_text(page, NULL, script->lines.items[line]);
    }
    data_close(&page->data, ']');
    data_close(&page->data, '}');
    VEC_FREE(&wanted);
}

void html_put_sources(ProfilePage *writer) {
    HtmlPage *page = writer->page;
    Anchors anchors = {0};
    size_t files = 0;
    size_t bytes_read = 0;
    size_t omitted = 0;
    page_fail(page, find_anchors(writer, &anchors));
    size_t end = page_open_list(page, "sources", ROOM_FOR_SOURCES);
    for (size_t first = 0, count = 0; first < anchors.count; first += count, count = 0) {
        const Anchor *group = &anchors.items[first];
        while (first + count < anchors.count && group[count].file == group->file)
            count++;
        if (!page_room(page, end) || ++files > MOST_FILES || bytes_read > MOST_BYTES_READ) {
            omitted++;
            continue;
        }
        Function function = profile_function(writer->profile, writer->functions.items[group->file]);
        SourceText script = {0};
        Span digests = profile_digests(writer->profile, function.source);
        if (page_fail(page, source_text_read(profile_string(writer->profile, function.source),
                                             false, &script)) &&
            (!digests.bytes || digests_fit(digests, &script)) && all_fit(&script, group, count))
            put_file(page, &script, group, count, end);
        bytes_read += script.text.count;
        source_text_free(&script);
    }
    page_close_list(page, omitted);
    VEC_FREE(&anchors);
}
