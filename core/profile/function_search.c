#include "core/profile/function_search.h"

#include "core/profile/query.h"

typedef bool (*FunctionTest)(const Profile *profile, Function function, Span text);

/* The place may leave out directories. */
static bool is_at(const Profile *profile, Function function, Span place) {
    Span line = span_after_last(place, ":");
    if (line.size + 1 >= place.size)
        return false;
    Span file = {place.bytes, place.size - line.size - 1};
    Span source = profile_string(profile, function.source);
    if (!span_ends_with(source, file) ||
        (source.size > file.size && source.bytes[source.size - file.size - 1] != '/'))
        return false;
    ShortString number = units_decimal(function.line, 0);
    return span_equal(line, short_string_span(&number));
}

static bool contains(const Profile *profile, Function function, Span text) {
    return span_contains(profile_string(profile, function.name), text) ||
           span_contains(profile_string(profile, function.source), text) ||
           is_at(profile, function, text);
}

static bool is_named(const Profile *profile, Function function, Span name) {
    return span_equal(profile_string(profile, function.name), name) ||
           is_at(profile, function, name);
}

static bool is_named_in_short(const Profile *profile, Function function, Span name) {
    Span whole = profile_string(profile, function.name);
    if (whole.size <= name.size || !span_ends_with(whole, name))
        return false;
    char separator = whole.bytes[whole.size - name.size - 1];
    return separator == '.' || separator == ':' || separator == '/';
}

static bool *mark(const Profile *profile, FunctionTest passes, Span text) {
    bool *chosen = calloc(pool_count(&profile->functions) + 1, sizeof *chosen);
    for (FunctionId id = 0; chosen && id < pool_count(&profile->functions); id++)
        chosen[id] = passes(profile, profile_function(profile, id), text);
    return chosen;
}

/* By the last part of the name, or by any line that has a cost. */
static bool *mark_loosely(const Profile *profile, Span place) {
    const CallTree *tree = &profile->tree;
    NodeId *owners = query_line_owners(profile);
    bool *chosen = owners ? mark(profile, is_named_in_short, place) : NULL;
    for (size_t at = 0; chosen && at < tree->cells.count; at++) {
        const Cell *cell = &tree->cells.items[at];
        FunctionId id = tree->nodes.items[owners[cell->node]].function;
        if (id == NO_ID)
            continue;
        Function function = profile_function(profile, id);
        function.line = cell->line;
        chosen[id] = chosen[id] || is_at(profile, function, place);
    }
    free(owners);
    return chosen;
}

bool *functions_containing(const Profile *profile, Span text) {
    return mark(profile, contains, text);
}

bool *functions_named(const Profile *profile, Span name, const Profile *whole) {
    for (FunctionId id = 0; id < pool_count(&whole->functions); id++) {
        if (is_named(whole, profile_function(whole, id), name))
            return mark(profile, is_named, name);
    }
    return mark_loosely(profile, name);
}

bool *function_with_key(const Profile *profile, uint64_t key) {
    bool *chosen = calloc(pool_count(&profile->functions) + 1, sizeof *chosen);
    for (FunctionId id = 0; chosen && id < pool_count(&profile->functions); id++)
        chosen[id] = profile_function_key(profile, id) == key;
    return chosen;
}
