#include "core/runtime/names/owners.h"

#include "core/os/paths.h"

#include <errno.h>

/* So that "mods/a/" matches whether it was loaded as a file, by `require`, or from a string. */
static Span bare(Span source) {
    return span_without_start(span_without_start(source, "[string \""), "./");
}

Status owners_add(Owners *owners, Span name, Span prefix) {
    StringId id = pool_intern(&owners->names, name);
    if (id == NO_ID || !vec_has_room(&owners->name_of_prefix.any, sizeof id))
        return ENOMEM;
    ShortString scratch;
    prefix = path_with_slashes(prefix, &scratch);
    StringId known = pool_intern(&owners->prefixes,
                                 bare(span_without_start(span_without_start(prefix, "@"), "=")));
    if (known == NO_ID)
        return ENOMEM;
    owners->name_of_prefix.items[known] = id;
    owners->name_of_prefix.count = pool_count(&owners->prefixes);
    return STATUS_OK;
}

Span owners_find(const Owners *owners, Span source) {
    Span name = span_of("");
    size_t longest = 0;
    for (StringId id = 0; id < pool_count(&owners->prefixes); id++) {
        Span prefix = pool_get(&owners->prefixes, id);
        if (prefix.size >= longest && span_starts_with(bare(source), prefix)) {
            longest = prefix.size;
            name = pool_get(&owners->names, owners->name_of_prefix.items[id]);
        }
    }
    return name;
}

void owners_free(Owners *owners) {
    pool_free(&owners->names);
    pool_free(&owners->prefixes);
    VEC_FREE(&owners->name_of_prefix);
}
