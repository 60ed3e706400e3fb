#include "core/format/html_page.h"

#include <errno.h>

/* clang-format off */
EMBED(VIEWER_PAGE, FILE_OF("page.html"));

EMBED(COMMON_STYLE,
      FILE_OF("style/theme.css")
      FILE_OF("style/layout.css")
      FILE_OF("style/tables.css")
      FILE_OF("style/icicle.css")
      FILE_OF("common/widgets.css"));

EMBED(COMMON_SCRIPT,
      FILE_OF("common/record.js")
      FILE_OF("common/address.js")
      FILE_OF("common/dom.js")
      FILE_OF("common/redraw.js")
      FILE_OF("common/units.js")
      FILE_OF("common/tooltip.js")
      FILE_OF("common/row_order.js")
      FILE_OF("common/table_columns.js")
      FILE_OF("common/table.js")
      FILE_OF("common/box_search.js")
      FILE_OF("common/box_rows.js")
      FILE_OF("common/icicle.js")
      FILE_OF("common/shell.js"));
/* clang-format on */

enum { LONGEST_TEXT = 600 };

/* Leaves out imports and blank lines. */
static void join(const char *files, Sink *sink) {
    bool in_import = false;
    for (const char *at = files; *at;) {
        Span line = {at, strcspn(at, "\r\n")};
        in_import |= span_starts_with(line, span_of("import "));
        if (in_import) {
            in_import = !memchr(line.bytes, ';', line.size);
        } else if (line.size) {
            sink_span(sink, line);
            sink_char(sink, '\n');
        }
        at += line.size + (at[line.size] != '\0');
    }
}

static void join_both(const char *common, const char *own, Sink *sink) {
    join(common, sink);
    join(own, sink);
}

static Status drain(void *context, Span bytes) {
    HtmlPage *page = context;
    page->drained += bytes.size;
    sink_span(page->file, bytes);
    return page->file->status;
}

static void put_record(PageFiller fill, const void *report, Sink *file) {
    HtmlPage page = {.file = file};
    page.data.sink = sink_new(drain, &page);
    if (!page.data.sink) {
        sink_fail(file, ENOMEM);
        return;
    }
    data_open(&page.data, NULL, '{');
    fill(report, &page);
    data_close(&page.data, '}');
    sink_flush(page.data.sink);
    sink_fail(file, page.data.sink->status);
    free(page.data.sink);
}

/* Fills in the page's placeholders, which are names between dollar signs. */
void page_write(const Viewer *viewer, PageFiller fill, const void *report, Sink *sink) {
    bool is_blank = false;
    for (const char *at = EMBEDDED(VIEWER_PAGE); *at && !sink->status; is_blank = !is_blank) {
        Span piece = {at, strcspn(at, "$")};
        if (!is_blank)
            sink_span(sink, piece);
        else if (span_is(piece, "data"))
            put_record(fill, report, sink);
        else if (span_is(piece, "style"))
            join_both(EMBEDDED(COMMON_STYLE), viewer->style, sink);
        else
            join_both(EMBEDDED(COMMON_SCRIPT), viewer->script, sink);
        at += piece.size + (at[piece.size] != '\0');
    }
}

static size_t character_start(Span text, size_t at) {
    for (int back = 0; back < 3 && (text.bytes[at] & 0xC0) == 0x80; back++)
        at--;
    return at;
}

void page_text(HtmlPage *page, const char *key, Span text) {
    static const char ELLIPSIS[] = "\xE2\x80\xA6";
    char cut[LONGEST_TEXT + 2 * sizeof ELLIPSIS];
    if (text.size > LONGEST_TEXT) {
        size_t head = character_start(text, LONGEST_TEXT / 2);
        size_t tail = character_start(text, text.size - LONGEST_TEXT / 2);
        char *end = span_copy_to(cut, (Span){text.bytes, head});
        end = span_copy_to(end, span_of(ELLIPSIS));
        end = span_copy_to(end, (Span){text.bytes + tail, text.size - tail});
        text = (Span){cut, (size_t)(end - cut)};
    }
    data_string(&page->data, key, text);
}

void page_warnings(HtmlPage *page, const Warnings *warnings) {
    enum { ROOM = 20 * KILOBYTE };
    size_t end = page_allow(page, ROOM);
    data_open(&page->data, "warnings", '[');
    for (StringId id = 0; id < pool_count(warnings) && page_room(page, end); id++)
        page_text(page, NULL, pool_get(warnings, id));
    data_close(&page->data, ']');
}

void page_numbers(HtmlPage *page, const int64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        data_integer(&page->data, NULL, numbers[i]);
}

void page_number_list(HtmlPage *page, const char *key, const int64_t *numbers, size_t count) {
    data_open(&page->data, key, '[');
    page_numbers(page, numbers, count);
    data_close(&page->data, ']');
}

size_t page_numbers_size(const int64_t *numbers, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += numbers[i] < 0 ? strlen("-0,") : strlen("0,");
        for (int64_t rest = numbers[i] / 10; rest; rest /= 10)
            size++;
    }
    return size;
}

size_t page_open_list(HtmlPage *page, const char *key, size_t allowance) {
    data_open(&page->data, key, '{');
    data_open(&page->data, "rows", '[');
    return page_allow(page, allowance);
}

void page_close_list(HtmlPage *page, size_t omitted) {
    data_close(&page->data, ']');
    data_integer(&page->data, "omitted", (int64_t)omitted);
    data_close(&page->data, '}');
}

static int compare_weighed(const void *left, const void *right) {
    const Weighed *a = left;
    const Weighed *b = right;
    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    return descending(b->id, a->id);
}

void page_rank(Weights *weights) {
    VEC_SORT(weights, compare_weighed);
}
