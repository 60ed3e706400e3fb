#include "core/profile/labels.h"

#include <errno.h>

Labels profile_labels(const Profile *profile, LabelsId id) {
    Labels labels = {0};
    if (id) {
        Span bytes = pool_get(&profile->label_sets, id - 1);
        labels.count = bytes.size / sizeof(Label);
        memcpy(labels.items, bytes.bytes, bytes.size);
    }
    return labels;
}

StringId profile_label_value(const Profile *profile, LabelsId id, StringId key) {
    Labels labels = profile_labels(profile, id);
    for (size_t i = 0; i < labels.count; i++) {
        if (labels.items[i].key == key)
            return labels.items[i].value;
    }
    return NO_ID;
}

Span profile_zone_names(const Profile *profile, LabelsId id, StringId key) {
    StringId value = profile_label_value(profile, id, key);
    return value == NO_ID ? (Span){0} : profile_string(profile, value);
}

bool zone_names_next(Span *names, Span *name) {
    if (!names->bytes)
        return false;
    const char *end = memchr(names->bytes, 0, names->size);
    *name = (Span){names->bytes, end ? (size_t)(end - names->bytes) : names->size};
    *names = end ? (Span){end + 1, names->size - name->size - 1} : (Span){0};
    return true;
}

bool labels_put(Labels *labels, Label label) {
    size_t at = 0;
    while (at < labels->count && labels->items[at].key < label.key)
        at++;
    if (at == labels->count || labels->items[at].key != label.key) {
        if (labels->count == MOST_LABELS_IN_A_SET)
            return false;
        memmove(labels->items + at + 1, labels->items + at, (labels->count++ - at) * sizeof label);
    }
    labels->items[at] = label;
    return true;
}

LabelsId profile_add_labels(Profile *profile, const Labels *labels) {
    if (!labels->count)
        return 0;
    StringId id = pool_intern(&profile->label_sets,
                              (Span){(const char *)labels->items, labels->count * sizeof(Label)});
    profile_fail(profile, id == NO_ID ? ENOMEM : STATUS_OK);
    return id + 1;
}

static void put_text(Profile *profile, Labels *labels, LabelText text) {
    Label label = {.key = profile_add_string(profile, text.key)};
    label.value = profile_add_string(profile, text.value);
    profile_fail(profile, labels_put(labels, label) ? STATUS_OK : STATUS_TOO_LARGE);
}

LabelsId profile_copy_label_set(Profile *profile, const Profile *other, LabelsId id,
                                const LabelText *more, size_t count) {
    Labels old = profile_labels(other, id);
    Labels copy = {0};
    for (size_t i = 0; i < old.count; i++)
        put_text(profile, &copy,
                 (LabelText){profile_string(other, old.items[i].key),
                             profile_string(other, old.items[i].value)});
    for (size_t i = 0; i < count; i++)
        put_text(profile, &copy, more[i]);
    return profile_add_labels(profile, &copy);
}

LabelsId *profile_copy_labels(Profile *profile, const Profile *other, const CallTree *tree,
                              const LabelText *more, size_t count) {
    size_t sets = pool_count(&other->label_sets) + 1;
    LabelsId *ids = calloc(sets, sizeof *ids);
    for (size_t i = 0; ids && i < tree->cells.count; i++)
        ids[tree->cells.items[i].labels] |= !cell_is_empty(&tree->cells.items[i]);
    for (LabelsId id = 0; ids && id < sets; id++)
        ids[id] = ids[id] ? profile_copy_label_set(profile, other, id, more, count) : 0;
    return ids;
}
