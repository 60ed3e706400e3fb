#include "core/runtime/names/source_names.h"

#include "core/profile/source_text.h"

/* Longer lines are not read. They are minified code, whose many functions on a line cannot be told
 * apart. */
enum { LONGEST_LINE = 1000 };

/* A place in a text, which can be read in both directions. */
typedef struct {
    const char *start;
    const char *at;
    const char *end;
} Cursor;

static bool is_blank(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static bool is_path_character(char character) {
    return is_name_character(character) || character == '.' || character == ':';
}

static Span take(Cursor *cursor, bool (*belongs)(char)) {
    while (cursor->at < cursor->end && is_blank(*cursor->at))
        cursor->at++;
    const char *first = cursor->at;
    while (cursor->at < cursor->end && belongs(*cursor->at))
        cursor->at++;
    return (Span){first, (size_t)(cursor->at - first)};
}

static Span take_backward(Cursor *cursor, bool (*belongs)(char)) {
    while (cursor->at > cursor->start && is_blank(cursor->at[-1]))
        cursor->at--;
    const char *end = cursor->at;
    while (cursor->at > cursor->start && belongs(cursor->at[-1]))
        cursor->at--;
    return (Span){cursor->at, (size_t)(end - cursor->at)};
}

static bool skip(Cursor *cursor, char expected) {
    take(cursor, is_blank);
    bool found = cursor->at < cursor->end && *cursor->at == expected;
    cursor->at += found;
    return found;
}

static bool is_equals_sign(char character) {
    return character == '=';
}

static bool has_parameters(Cursor *cursor, bool is_method, uint32_t expected) {
    uint64_t hash = is_method ? hash_span(0, span_of("self")) : 0;
    if (!skip(cursor, '('))
        return false;
    do {
        Span parameter = take(cursor, is_path_character);
        if (span_starts_with(parameter, span_of("...")))
            take(cursor, is_name_character); /* Lua 5.5 may name them */
        else if (parameter.size)
            hash = hash_span(hash, parameter);
    } while (skip(cursor, ','));
    return skip(cursor, ')') && (uint32_t)hash == expected;
}

typedef struct {
    Span name;
    bool is_local;
    bool has_computed_key; /* as in `handlers[user] = function` */
} Heading;

/* The cursor is at the keyword `function`. Returns false if that is not the entry's. */
static bool read_heading(Cursor before, const CodeEntry *entry, Heading *heading) {
    Cursor after = before;
    if ((before.at > before.start && is_name_character(before.at[-1])) ||
        !span_is(take(&after, is_name_character), "function"))
        return false;
    Span name = take(&after, is_path_character);
    if (!has_parameters(&after, memchr(name.bytes, ':', name.size), entry->parameters))
        return false;
    if (!name.size && span_is(take_backward(&before, is_equals_sign), "="))
        name = take_backward(&before, is_path_character);
    Cursor previous = before;
    bool is_local = span_is(take_backward(&previous, is_name_character), "local");
    /* After a comma it may be one of several variables, and after a bracket only part of one. */
    bool is_whole = name.size && is_name_character(name.bytes[0]) &&
                    (previous.at == previous.start || is_local || previous.at[-1] != ',');
    bool has_computed_key = !name.size && before.at - before.start > 1 && before.at[-1] == ']' &&
                            before.at[-2] != '"' && before.at[-2] != '\'';
    *heading = (Heading){is_whole ? name : span_of(""), is_local, has_computed_key};
    return true;
}

/* Empty if there is no such line, or if it is too long. */
static Span line_at(const SourceText *source, uint32_t number) {
    bool usable = number < source->lines.count && source->lines.items[number].size <= LONGEST_LINE;
    return usable ? source->lines.items[number] : span_of("");
}

static void name_from(Code *code, FunctionId id, const SourceText *source) {
    CodeEntry *entry = &code->entries.items[id];
    Span line = line_at(source, entry->line);
    Span last_line = line_at(source, entry->last_line);
    Heading heading = {0};
    size_t matches = 0;
    for (const char *at = line.bytes; at < line.bytes + line.size; at++) {
        Span final = source->lines.items[source->lines.count - 1];
        Cursor cursor = {line.bytes, at, final.bytes + final.size};
        matches += *at == 'f' && read_heading(cursor, entry, &heading);
    }
    if (matches != 1 || !span_contains(last_line, span_of("end")))
        return;
    entry->computed_key = heading.has_computed_key;
    if (!heading.name.size)
        return;
    code_rename(code, id, heading.name, heading.is_local ? NAME_DEFINITION : NAME_SPELLED_OUT);
    entry->defined_as = entry->rank == NAME_DEFINITION ? entry->name : NO_TEXT;
}

void source_names_request(const Code *code, FunctionId id, Span text, SourceRequests *requests) {
    const CodeEntry *entry = &code->entries.items[id];
    if (!entry->settled && !entry->parent_known && entry->rank < NAME_SPELLED_OUT)
        (void)VEC_PUSH(requests,
                       ((SourceRequest){id, text.size ? text : (Span){0}, entry->source}));
}

static int compare_requests(const void *left, const void *right) {
    const SourceRequest *a = left;
    const SourceRequest *b = right;
    return a->path != b->path ? descending(a->path, b->path)
                              : descending((intptr_t)a->text.bytes, (intptr_t)b->text.bytes);
}

void source_names_read(Code *code, SourceRequests *requests) {
    SourceText source = {0};
    VEC_SORT(requests, compare_requests);
    for (size_t i = 0; i < requests->count; i++) {
        const SourceRequest *request = &requests->items[i];
        if (!i || compare_requests(request, request - 1) != 0) {
            source_text_free(&source);
            if (code->entries.items[request->id].from_file)
                source_text_read(code_text(code, request->path), true, &source);
            else
                source_text_of_text(request->text, &source);
        }
        name_from(code, request->id, &source);
    }
    source_text_free(&source);
}
