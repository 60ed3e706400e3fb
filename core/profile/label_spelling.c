#include "core/profile/label_spelling.h"

#include "core/format/escape.h"
#include "core/profile/label_query.h"

typedef struct {
    Span typed;
    Span meant;
    bool is_literal;
} Search;

static void consider(Search *search, Span text) {
    search->is_literal |= span_equal(text, search->typed);
    if (search->is_literal)
        search->meant = search->typed;
    else if (escape_plain_gives(label_text_shown(text), search->typed))
        search->meant = text;
}

Span label_key_meant(const Profile *profile, Span typed) {
    Search search = {typed, typed};
    for (LabelsId id = 1; id <= pool_count(&profile->label_sets); id++) {
        Labels labels = profile_labels(profile, id);
        for (size_t i = 0; i < labels.count; i++)
            consider(&search, profile_string(profile, labels.items[i].key));
    }
    return search.meant;
}

LabelText label_meant(const Profile *profile, LabelText typed) {
    Span key = label_key_meant(profile, typed.key);
    StringId key_id = pool_find(&profile->strings, key);
    Search search = {typed.value, typed.value};
    for (LabelsId id = 1; id <= pool_count(&profile->label_sets); id++) {
        StringId value = profile_label_value(profile, id, key_id);
        if (value != NO_ID)
            consider(&search, profile_string(profile, value));
    }
    return (LabelText){key, search.meant};
}

Span zone_meant(const Profile *profile, Span typed) {
    StringId key = pool_find(&profile->strings, span_of(ZONE_KEY));
    Search search = {typed, typed};
    for (LabelsId id = 1; id <= pool_count(&profile->label_sets); id++) {
        Span names = profile_zone_names(profile, id, key);
        for (Span name; zone_names_next(&names, &name);)
            consider(&search, name);
    }
    return search.meant;
}
