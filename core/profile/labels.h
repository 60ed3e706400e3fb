/* Labels say whose a sample is: pairs of a key and a value, both text. A cell has one set of them.
 */
#pragma once

#include "core/profile/profile.h"

enum { MOST_LABELS_IN_A_SET = 16 };

/* The zones that a sample was in are a label too. Its value is their names, outermost first, each
 * once, with a zero byte between them. */
#define ZONE_KEY "(zone)"

/* Stands for the values, and the names of zones, that came after a limit was reached. */
#define OTHER_NAME "(other)"

typedef struct {
    StringId key;
    StringId value;
} Label;

/* In the order of their keys' ids, and with no key twice. */
typedef struct {
    size_t count;
    Label items[MOST_LABELS_IN_A_SET];
} Labels;

typedef struct {
    Span key;
    Span value;
} LabelText;

Labels profile_labels(const Profile *profile, LabelsId id);

/* NO_ID if the set lacks the key. */
StringId profile_label_value(const Profile *profile, LabelsId id, StringId key);

/* The names of the zones in a set, for zone_names_next. `key` is the id of ZONE_KEY. */
Span profile_zone_names(const Profile *profile, LabelsId id, StringId key);

/* Takes the outermost name off a value of ZONE_KEY. Returns false when none is left. */
bool zone_names_next(Span *names, Span *name);

/* Replaces the value of a key that is there. Returns false if the set is full. */
bool labels_put(Labels *labels, Label label);

/* The rest is for building. */
LabelsId profile_add_labels(Profile *profile, const Labels *labels);

/* Adds one of the other profile's sets, with `more` put into it. */
LabelsId profile_copy_label_set(Profile *profile, const Profile *other, LabelsId id,
                                const LabelText *more, size_t count);

/* Adds the other profile's sets that the cells of `tree` use, with `more` put into each. Gives the
 * new ids by the old, for the caller to free; NULL for lack of memory. */
LabelsId *profile_copy_labels(Profile *profile, const Profile *other, const CallTree *tree,
                              const LabelText *more, size_t count);
