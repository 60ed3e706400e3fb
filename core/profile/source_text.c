#include "core/profile/source_text.h"

#include "core/os/small_file.h"

#include <errno.h>
#include <strings.h>

static bool contains(Span text, const char *word) {
    return span_contains(text, span_of(word));
}

static bool looks_like_lua(const char *path, Span text) {
    if (!text.size || memchr(text.bytes, '\0', text.size))
        return false;
    const char *extension = strrchr(path, '.');
    const char *newline = memchr(text.bytes, '\n', text.size);
    Span first = {text.bytes, newline ? (size_t)(newline - text.bytes) : 0};
    return (extension && strcasecmp(extension, ".lua") == 0) ||
           (span_starts_with(first, span_of("#!")) && contains(first, "lua"));
}

static bool is_break(char byte) {
    return byte == '\n' || byte == '\r';
}

/* To Lua, CR and LF each end a line, and so do the two together in either order. */
Status source_text_of_text(Span text, SourceText *script) {
    if (!VEC_PUSH(&script->lines, span_of("")))
        return ENOMEM;
    for (size_t at = 0; at < text.size; at++) {
        size_t start = at;
        while (at < text.size && !is_break(text.bytes[at]))
            at++;
        if (!VEC_PUSH(&script->lines, ((Span){text.bytes + start, at - start})))
            return ENOMEM;
        at += at + 1 < text.size && is_break(text.bytes[at + 1]) &&
              text.bytes[at + 1] != text.bytes[at];
    }
    return STATUS_OK;
}

Status source_text_read(Span path, bool trusted, SourceText *script) {
    char real[LONGEST_FILE_PATH] = {0};
    if (!path.size || path.size >= sizeof real || memchr(path.bytes, '\0', path.size))
        return STATUS_OK;
    memcpy(real, path.bytes, path.size);
    /* With links resolved, looks_like_lua checks the extension of the real file. */
    Status status = small_file_read(real, &script->text, &script->modified);
    Span text = bytes_span(&script->text);
    Span mark = span_of("\xEF\xBB\xBF");
    if (span_starts_with(text, mark))
        text = (Span){text.bytes + mark.size, text.size - mark.size};
    return status || !(trusted || looks_like_lua(real, text)) ? status
                                                              : source_text_of_text(text, script);
}

void source_text_free(SourceText *script) {
    VEC_FREE(&script->text);
    VEC_FREE(&script->lines);
}

bool source_text_defines_function(const SourceText *script, uint32_t line) {
    if (!line || line >= script->lines.count)
        return false;
    /* Lua gives some functions the line of their parenthesis. */
    Span before = script->lines.items[line - 1];
    Span text = script->lines.items[line];
    return contains(text, "function") ||
           (contains(text, "(") && contains(before, "function") && !contains(before, "("));
}

static size_t indentation(Span line) {
    size_t size = 0;
    while (size < line.size && (line.bytes[size] == ' ' || line.bytes[size] == '\t'))
        size++;
    return size;
}

uint32_t source_text_function_end(const SourceText *script, uint32_t line, uint32_t limit) {
    size_t outer = indentation(script->lines.items[line]);
    uint32_t last = line;
    for (uint32_t at = line + 1; at <= limit && at < script->lines.count; at++) {
        Span text = script->lines.items[at];
        size_t depth = indentation(text);
        if (depth == text.size)
            continue;
        Span code = {text.bytes + depth, text.size - depth};
        if (depth <= outer && code.bytes[0] != ')')
            return depth == outer && span_starts_with(code, span_of("end")) ? at : last;
        last = at;
    }
    return last;
}
