#include "core/profile/edits.h"

#include "core/profile/line_matching.h"

#include <errno.h>

#define AMBIGUOUS (NO_ID - 1)

/* Drops the first directory. Returns false if there is none. */
static bool shorten(Span *path) {
    const char *slash = path->size ? memchr(path->bytes, '/', path->size) : NULL;
    if (slash)
        *path = (Span){slash + 1, path->size - (size_t)(slash + 1 - path->bytes)};
    return slash != NULL;
}

static bool has_text(const Profile *profile, StringId source) {
    return source < AMBIGUOUS && profile_digests(profile, source).size;
}

/* Lists the files that only the newer profile has, by each ending of their paths. */
static bool list_endings(const Profile *older, const Profile *newer, Map *endings) {
    bool done = true;
    for (StringId id = 0; done && id < pool_count(&newer->strings); id++) {
        Span path = profile_string(newer, id);
        if (!has_text(newer, id) || pool_find(&older->strings, path) != NO_ID)
            continue;
        do {
            uint64_t key = hash_span(0, path);
            done = map_put(endings, key, map_get(endings, key) == NO_ID ? id : AMBIGUOUS);
        } while (done && shorten(&path));
    }
    return done;
}

/* The same path, else the one that ends most like it. */
static StringId find_file(const Profile *newer, const Map *endings, Span path) {
    StringId found = pool_find(&newer->strings, path);
    for (bool goes_on = true; found == NO_ID && goes_on; goes_on = shorten(&path))
        found = map_get(endings, hash_span(0, path));
    return found;
}

static Status add_edit(Edits *edits, StringId older_source, Span older, StringId newer_source,
                       Span newer) {
    uint32_t id = (uint32_t)edits->files.count;
    Edit *edit = VEC_EXTEND(&edits->files, 1);
    if (!edit || lines_match(older, newer, &edit->lines) ||
        !VEC_EXTEND(&edit->is_old, digests_line_count(newer) + 1) ||
        !map_put(&edits->by_older_source, older_source, id) ||
        !map_put(&edits->by_newer_source, newer_source, id))
        return ENOMEM;
    edit->source = newer_source;
    for (size_t line = 0; line < edit->lines.count; line++)
        edit->is_old.items[edit->lines.items[line]] = true;
    return STATUS_OK;
}

Status edits_find(const Profile *older, const Profile *newer, Edits *edits) {
    Map endings = {0};
    Status status = list_endings(older, newer, &endings) ? STATUS_OK : ENOMEM;
    for (StringId id = 0; !status && id < pool_count(&older->strings); id++) {
        StringId found =
            has_text(older, id) ? find_file(newer, &endings, profile_string(older, id)) : NO_ID;
        if (has_text(newer, found) && map_get(&edits->by_newer_source, found) == NO_ID)
            status = add_edit(edits, id, profile_digests(older, id), found,
                              profile_digests(newer, found));
    }
    map_free(&endings);
    return status;
}

void edits_free(Edits *edits) {
    for (size_t i = 0; i < edits->files.count; i++) {
        VEC_FREE(&edits->files.items[i].lines);
        VEC_FREE(&edits->files.items[i].is_old);
    }
    VEC_FREE(&edits->files);
    map_free(&edits->by_older_source);
    map_free(&edits->by_newer_source);
}
