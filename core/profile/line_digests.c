#include "core/profile/line_digests.h"

#include <errno.h>

/* So that stopping a recording stays quick. */
enum { MOST_FILES = 2000, MOST_BYTES_READ = 32 << 20 };

static uint16_t digest_text(Span line) {
    while (line.size && (line.bytes[0] == ' ' || line.bytes[0] == '\t'))
        line = (Span){line.bytes + 1, line.size - 1};
    while (line.size && (line.bytes[line.size - 1] == ' ' || line.bytes[line.size - 1] == '\t'))
        line.size--;
    if (!line.size || span_starts_with(line, span_of("--")))
        return BLANK_LINE;
    return (uint16_t)(hash_span(0, line) % UINT16_MAX + 1);
}

Span profile_digests(const Profile *profile, StringId source) {
    StringId id = map_get(&profile->source_digests, source);
    if (id == NO_ID)
        return (Span){0};
    Span digests = pool_get(&profile->digests, id);
    return digests.size ? digests : span_of("");
}

bool digests_fit(Span digests, const SourceText *script) {
    uint32_t count = digests_line_count(digests);
    bool fits = count && count + 1 == script->lines.count;
    for (uint32_t line = 1; fits && line <= count; line++)
        fits = digest_of_line(digests, line) == digest_text(script->lines.items[line]);
    return fits;
}

static bool store(Profile *profile, StringId source, Span digests) {
    StringId id = pool_intern(&profile->digests, digests);
    return id != NO_ID && map_put(&profile->source_digests, source, id);
}

void profile_add_digests(Profile *profile, StringId source, Span digests) {
    Span known = profile_digests(profile, source);
    if (digests.bytes && !(known.bytes && span_equal(known, digests)) &&
        !store(profile, source, known.bytes ? span_of("") : digests))
        profile_fail(profile, ENOMEM);
}

static void store_text(Profile *profile, StringId source, const SourceText *script) {
    Bytes digests = {0};
    if (script->lines.count > 1 && VEC_EXTEND(&digests, DIGEST_SIZE * (script->lines.count - 1))) {
        for (size_t line = 1; line < script->lines.count; line++) {
            uint16_t digest = digest_text(script->lines.items[line]);
            digests.items[DIGEST_SIZE * (line - 1)] = (char)(digest & UINT8_MAX);
            digests.items[DIGEST_SIZE * (line - 1) + 1] = (char)(digest >> 8);
        }
        store(profile, source, bytes_span(&digests));
    }
    VEC_FREE(&digests);
}

static int compare_sources(const void *left, const void *right) {
    return descending(((const Function *)right)->source, ((const Function *)left)->source);
}

/* The functions are those of one file. Returns the bytes read. */
static size_t read_file(Profile *profile, const Function *functions, size_t count) {
    SourceText script = {0};
    bool is_as_loaded =
        !source_text_read(profile_string(profile, functions->source), false, &script) &&
        script.modified <= profile->facts.started;
    for (size_t i = 0; is_as_loaded && i < count; i++)
        is_as_loaded =
            !functions[i].line || source_text_defines_function(&script, functions[i].line);
    if (is_as_loaded)
        store_text(profile, functions->source, &script);
    size_t size = script.text.count;
    source_text_free(&script);
    return size;
}

void profile_read_digests(Profile *profile) {
    VEC(Function) functions = {0};
    for (FunctionId id = 0; id < pool_count(&profile->functions); id++) {
        Function function = profile_function(profile, id);
        /* Closing a file drops the host's locks on it, and a chunk may be named after a database.
         */
        bool is_script = span_ends_with(profile_string(profile, function.source), span_of(".lua"));
        if (function.kind == FUNCTION_LUA && is_script &&
            !profile_digests(profile, function.source).bytes)
            (void)VEC_PUSH(&functions, function);
    }
    VEC_SORT(&functions, compare_sources);
    size_t files = 0;
    size_t bytes = 0;
    for (size_t first = 0, end = 0;
         first < functions.count && files < MOST_FILES && bytes < MOST_BYTES_READ;
         first = end, files++) {
        while (end < functions.count &&
               functions.items[end].source == functions.items[first].source)
            end++;
        bytes += read_file(profile, functions.items + first, end - first);
    }
    VEC_FREE(&functions);
}
