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

static bool *mark(const Profile *profile, FunctionTest passes, Span text) {
    bool *chosen = calloc(pool_count(&profile->functions) + 1, sizeof *chosen);
    for (FunctionId id = 0; chosen && id < pool_count(&profile->functions); id++)
        chosen[id] = passes(profile, profile_function(profile, id), text);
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
    return mark(profile, is_named_in_short, name);
}

bool *function_with_key(const Profile *profile, uint64_t key) {
    bool *chosen = calloc(pool_count(&profile->functions) + 1, sizeof *chosen);
    for (FunctionId id = 0; chosen && id < pool_count(&profile->functions); id++)
        chosen[id] = profile_function_key(profile, id) == key;
    return chosen;
}
