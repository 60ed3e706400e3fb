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

/* Lists the files that the other profile lacks, by each ending of their paths. */
static bool list_endings(const Profile *profile, const Profile *other, Map *endings) {
    bool done = true;
    for (StringId id = 0; done && id < pool_count(&profile->strings); id++) {
        Span path = profile_string(profile, id);
        if (!has_text(profile, id) || pool_find(&other->strings, path) != NO_ID)
            continue;
        do {
            uint64_t key = hash_span(0, path);
            done = map_put(endings, key, map_get(endings, key) == NO_ID ? id : AMBIGUOUS);
        } while (done && shorten(&path));
    }
    return done;
}

/* The same path, else the one that ends most like it. */
static StringId find_file(const Profile *profile, const Map *endings, Span path) {
    StringId found = pool_find(&profile->strings, path);
    for (bool goes_on = true; found == NO_ID && goes_on; goes_on = shorten(&path))
        found = map_get(endings, hash_span(0, path));
    return found;
}

static size_t count_code(Span digests) {
    size_t count = 0;
    for (uint32_t line = 1; line <= digests_line_count(digests); line++)
        count += digest_of_line(digests, line) != BLANK_LINE;
    return count;
}

/* Returns how many lines that is. */
static size_t mark_unchanged(Edit *edit, Span older, Span newer) {
    size_t count = 0;
    edit->is_unchanged.items[0] = true;
    for (uint32_t line = 1; line < edit->lines.count; line++) {
        uint32_t moved = edit->lines.items[line];
        if (moved && digest_of_line(older, line) == digest_of_line(newer, moved))
            count += edit->is_unchanged.items[moved] = true;
    }
    return count;
}

/* Many files share a name such as init.lua, so one with another path must share three quarters of
 * its lines. */
static Status add_edit(const Profile *older, StringId older_source, const Profile *newer,
                       StringId newer_source, Edits *edits) {
    Span before = profile_digests(older, older_source);
    Span after = profile_digests(newer, newer_source);
    uint32_t id = (uint32_t)edits->files.count;
    Edit *edit = VEC_EXTEND(&edits->files, 1);
    if (!edit || lines_match(before, after, &edit->lines) ||
        !VEC_EXTEND(&edit->is_unchanged, digests_line_count(after) + 1))
        return ENOMEM;
    edit->source = newer_source;
    bool is_alike =
        8 * mark_unchanged(edit, before, after) >= 3 * (count_code(before) + count_code(after));
    if (!is_alike &&
        !span_equal(profile_string(older, older_source), profile_string(newer, newer_source)))
        return STATUS_OK;
    return map_put(&edits->by_older_source, older_source, id) &&
                   map_put(&edits->by_newer_source, newer_source, id)
               ? STATUS_OK
               : ENOMEM;
}

/* Two files are one only if each finds the other. */
Status edits_find(const Profile *older, const Profile *newer, Edits *edits) {
    Map older_endings = {0};
    Map newer_endings = {0};
    Status status =
        list_endings(older, newer, &older_endings) && list_endings(newer, older, &newer_endings)
            ? STATUS_OK
            : ENOMEM;
    for (StringId id = 0; !status && id < pool_count(&older->strings); id++) {
        StringId found = has_text(older, id)
                             ? find_file(newer, &newer_endings, profile_string(older, id))
                             : NO_ID;
        if (has_text(newer, found) &&
            find_file(older, &older_endings, profile_string(newer, found)) == id)
            status = add_edit(older, id, newer, found, edits);
    }
    map_free(&older_endings);
    map_free(&newer_endings);
    return status;
}

void edits_free(Edits *edits) {
    for (size_t i = 0; i < edits->files.count; i++) {
        VEC_FREE(&edits->files.items[i].lines);
        VEC_FREE(&edits->files.items[i].is_unchanged);
    }
    VEC_FREE(&edits->files);
    map_free(&edits->by_older_source);
    map_free(&edits->by_newer_source);
}
