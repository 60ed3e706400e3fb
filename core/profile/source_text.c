#include "core/profile/source_text.h"

#include "core/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SCRIPT = 4 << 20 };

static int root_directory = -1;
static int working_directory = -1;

void source_text_use_directories(int root, int working) {
    root_directory = root;
    working_directory = working;
}

static bool contains(Span text, const char *word) {
    return span_contains(text, span_of(word));
}

static bool is_small_file(const struct stat *facts) {
    return S_ISREG(facts->st_mode) && facts->st_size > 0 && facts->st_size <= LARGEST_SCRIPT;
}

/* Opening a device can have side effects, so check the file's type first. Check again once it is
 * open, in case the path was swapped in between. */
static Status read_file(int directory, const char *path, SourceText *script) {
    Bytes *text = &script->text;
    struct stat facts;
    if (fstatat(directory, path, &facts, 0) || !is_small_file(&facts))
        return STATUS_OK;
    int file = openat(directory, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0)
        return STATUS_OK;
    size_t size = !fstat(file, &facts) && is_small_file(&facts) ? (size_t)facts.st_size : 0;
    Status status = vec_reserve(&text->any, size + 1) ? STATUS_OK : ENOMEM;
    while (!status && text->count < size) {
        ssize_t got = read(file, text->items + text->count, size - text->count);
        if (got > 0)
            text->count += (size_t)got;
        else if (!got || errno != EINTR)
            break;
    }
    bool is_dated = !fstat(file, &facts) && llabs(facts.st_mtim.tv_sec) < INT64_MAX / NS_PER_SECOND;
    script->modified =
        is_dated ? facts.st_mtim.tv_sec * NS_PER_SECOND + facts.st_mtim.tv_nsec : INT64_MAX;
    close(file);
    return status;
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
    char given[PATH_MAX] = {0};
    char real[PATH_MAX];
    if (!path.size || path.size >= sizeof given || memchr(path.bytes, '\0', path.size))
        return STATUS_OK;
    memcpy(given, path.bytes, path.size);
    /* Resolve links, so that looks_like_lua checks the extension of the real file. Another
     * process's links may not lead to the same place for us, so there a link to a file is refused.
     */
    int directory = *given == '/' ? root_directory : working_directory;
    if (directory >= 0)
        memcpy(real, given + strspn(given, "/"), sizeof given - strspn(given, "/"));
    else if (!realpath(given, real))
        return STATUS_OK;
    Status status = read_file(directory >= 0 ? directory : AT_FDCWD, real, script);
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

bool script_defines_function(const SourceText *script, uint32_t line) {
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

uint32_t script_function_end(const SourceText *script, uint32_t line, uint32_t limit) {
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
