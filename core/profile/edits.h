/* How the source files were edited between two profiles, for the files whose text both know. */
#pragma once

#include "core/profile/profile.h"

typedef struct {
    StringId source;        /* in the newer profile */
    Ids lines;              /* by the older line: the newer one, or 0 if it was removed */
    VEC(bool) is_unchanged; /* by the newer line: whether it is an older one, with its text */
} Edit;

typedef struct {
    VEC(Edit) files;
    Map by_older_source;
    Map by_newer_source;
} Edits;

/* `edits` must be zeroed, and the caller frees it whether or not this succeeds. A file may have
 * moved to another directory. */
Status edits_find(const Profile *older, const Profile *newer, Edits *edits);
void edits_free(Edits *edits);

/* `by_source` is one of the two maps. NULL if nothing is known. */
static inline const Edit *edit_of(const Edits *edits, const Map *by_source, Function function) {
    uint32_t id = function.kind == FUNCTION_LUA ? map_get(by_source, function.source) : NO_ID;
    return id == NO_ID ? NULL : &edits->files.items[id];
}

/* Never NO_ID, which a file cannot hold. */
static inline uint32_t line_as_removed(uint32_t line) {
    return line % INT32_MAX | REMOVED_LINE;
}

/* The newer number of an older line, or that line with REMOVED_LINE. 0 stays 0. */
static inline uint32_t edit_move_line(const Edit *edit, uint32_t line) {
    uint32_t moved = line < edit->lines.count ? edit->lines.items[line] : 0;
    return moved || !line ? moved : line_as_removed(line);
}
