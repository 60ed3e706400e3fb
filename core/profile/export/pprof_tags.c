#include "core/profile/export/pprof_tags.h"

#include "core/base/sink.h"
#include "core/profile/label_query.h"

/* Our key keeps its parentheses only if the program has a label of the plain name. */
static Span own_key(const Profile *profile, const char *in_parentheses) {
    Span plain = {in_parentheses + 1, strlen(in_parentheses) - 2};
    return profile_has_label_key(profile, plain) ? span_of(in_parentheses) : plain;
}

Tagger tagger_new(const Profile *profile) {
    return (Tagger){profile, own_key(profile, "(type)"), own_key(profile, "(owner)"),
                    own_key(profile, ZONE_KEY)};
}

void tagger_free(Tagger *tagger) {
    VEC_FREE(&tagger->zone_path);
}

/* Nested zones make one value, such as "frame > AI". */
static Status spell_zones(Span names, Bytes *path) {
    Status status = STATUS_OK;
    path->count = 0;
    for (Span name; !status && zone_names_next(&names, &name);) {
        status = path->count ? sink_to_vec(&path->any, span_of(" > ")) : STATUS_OK;
        status = status ? status : sink_to_vec(&path->any, label_text_shown(name));
    }
    return status;
}

static void add_tag(Tags *tags, Span key, Span value) {
    tags->items[tags->count++] = (LabelText){label_text_shown(key), label_text_shown(value)};
}

Status tagger_tag(Tagger *tagger, const Cell *cell, StringId owner, Tags *tags) {
    const Profile *profile = tagger->profile;
    Labels labels = profile_labels(profile, cell->labels);
    Status status = STATUS_OK;
    tags->count = 0;
    if (profile->facts.kind == PROFILE_ALLOC)
        add_tag(tags, tagger->type_key, span_of(BLOCK_TYPE_NAMES[cell->type]));
    if (owner != NO_ID)
        add_tag(tags, tagger->owner_key, profile_string(profile, owner));
    for (size_t i = 0; i < labels.count && !status; i++) {
        Span key = profile_string(profile, labels.items[i].key);
        Span value = profile_string(profile, labels.items[i].value);
        if (span_is(key, ZONE_KEY)) {
            status = spell_zones(value, &tagger->zone_path);
            add_tag(tags, tagger->zone_key, bytes_span(&tagger->zone_path));
        } else {
            add_tag(tags, key, value);
        }
    }
    return status;
}
