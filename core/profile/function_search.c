#include "core/profile/function_search.h"

#include "core/base/units.h"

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

/* Returns whether any passed. */
static bool mark(const Profile *profile, FunctionTest passes, Span text, bool *chosen) {
    bool is_any = false;
    for (FunctionId id = 0; chosen && id < pool_count(&profile->functions); id++)
        is_any |= chosen[id] = passes(profile, profile_function(profile, id), text);
    return is_any;
}

bool *functions_containing(const Profile *profile, Span text) {
    bool *chosen = calloc(pool_count(&profile->functions) + 1, sizeof *chosen);
    mark(profile, contains, text, chosen);
    return chosen;
}

bool *functions_named(const Profile *profile, Span name) {
    bool *chosen = calloc(pool_count(&profile->functions) + 1, sizeof *chosen);
    if (!mark(profile, is_named, name, chosen))
        mark(profile, is_named_in_short, name, chosen);
    return chosen;
}

bool *function_with_key(const Profile *profile, uint64_t key) {
    bool *chosen = calloc(pool_count(&profile->functions) + 1, sizeof *chosen);
    for (FunctionId id = 0; chosen && id < pool_count(&profile->functions); id++)
        chosen[id] = profile_function_key(profile, id) == key;
    return chosen;
}
