/* Heckel's method, which also finds blocks that have moved: a line that occurs once in each text is
 * the same line, and so are the equal lines on either side of it. */
#include "core/profile/line_matching.h"

#include <errno.h>

enum { OLDER, NEWER };

/* Each text has a line 0 and a line after its last, which are paired from the start. */
typedef struct {
    Span digests[2];
    Ids partners[2]; /* by line; NO_ID while it has none */
    Ids places[2];   /* by digest: scratch space */
} Versions;

/* The lines between two, in each text. */
typedef struct {
    uint32_t before[2];
    uint32_t after[2];
} Gap;

static bool is_free(const Versions *versions, int side, uint32_t line) {
    return versions->partners[side].items[line] == NO_ID;
}

static uint16_t digest(const Versions *versions, int side, uint32_t line) {
    return digest_of_line(versions->digests[side], line);
}

static void pair(Versions *versions, uint32_t older, uint32_t newer) {
    versions->partners[OLDER].items[older] = newer;
    versions->partners[NEWER].items[newer] = older;
}

/* Pairs the equal lines that follow a pair, or with a `step` of -1 precede it. Blank lines are
 * passed over, and are never paired. */
static void extend(Versions *versions, uint32_t older, uint32_t newer, int step) {
    for (uint32_t lines[] = {older, newer};;) {
        for (int side = OLDER; side <= NEWER; side++) {
            do
                lines[side] += (uint32_t)step;
            while (is_free(versions, side, lines[side]) &&
                   digest(versions, side, lines[side]) == BLANK_LINE);
            if (!is_free(versions, side, lines[side]))
                return;
        }
        if (digest(versions, OLDER, lines[OLDER]) != digest(versions, NEWER, lines[NEWER]))
            return;
        pair(versions, lines[OLDER], lines[NEWER]);
    }
}

/* Leaves in `places` the line of each digest that occurs once, and NO_ID for the others. */
static void find_unique(Versions *versions, Gap gap, int side) {
    uint32_t *places = versions->places[side].items;
    for (uint32_t line = gap.before[side] + 1; line < gap.after[side]; line++)
        places[digest(versions, side, line)] = places[digest(versions, side, line)] ? NO_ID : line;
}

static void pair_equal(Versions *versions, Gap gap) {
    find_unique(versions, gap, OLDER);
    find_unique(versions, gap, NEWER);
    for (uint32_t line = gap.before[OLDER] + 1; line < gap.after[OLDER]; line++) {
        uint16_t text = digest(versions, OLDER, line);
        uint32_t other = versions->places[NEWER].items[text];
        if (text != BLANK_LINE && versions->places[OLDER].items[text] == line && other &&
            other != NO_ID)
            pair(versions, line, other);
    }
    for (int side = OLDER; side <= NEWER; side++) {
        for (uint32_t line = gap.before[side] + 1; line < gap.after[side]; line++)
            versions->places[side].items[digest(versions, side, line)] = 0;
    }
    /* Upwards first, so that a function's first line goes with its body even if others read alike.
     */
    for (uint32_t line = gap.after[OLDER]; line > gap.before[OLDER]; line--) {
        if (!is_free(versions, OLDER, line))
            extend(versions, line, versions->partners[OLDER].items[line], -1);
    }
    for (uint32_t line = gap.before[OLDER]; line < gap.after[OLDER]; line++) {
        if (!is_free(versions, OLDER, line))
            extend(versions, line, versions->partners[OLDER].items[line], 1);
    }
}

/* The next line of the gap that is not blank, or its end. */
static uint32_t next_code(const Versions *versions, Gap gap, int side, uint32_t line) {
    do
        line++;
    while (line < gap.after[side] && digest(versions, side, line) == BLANK_LINE);
    return line;
}

static uint32_t count_code(const Versions *versions, Gap gap, int side) {
    uint32_t count = 0;
    for (uint32_t line = gap.before[side];
         (line = next_code(versions, gap, side, line)) < gap.after[side];)
        count++;
    return count;
}

/* If a gap has as many lines in both texts, they are taken for the same lines, edited. */
static void pair_changed(Versions *versions, Gap gap) {
    uint32_t count = count_code(versions, gap, OLDER);
    if (count != count_code(versions, gap, NEWER))
        return;
    for (uint32_t older = gap.before[OLDER], newer = gap.before[NEWER]; count--;) {
        older = next_code(versions, gap, OLDER, older);
        newer = next_code(versions, gap, NEWER, newer);
        pair(versions, older, newer);
    }
}

/* Visits the free lines that follow each pair, in both texts. */
static void visit_gaps(Versions *versions, void (*visit)(Versions *, Gap)) {
    uint32_t end = digests_line_count(versions->digests[OLDER]) + 1;
    for (uint32_t line = 0; line < end;) {
        Gap gap = {{line, versions->partners[OLDER].items[line]}};
        for (int side = OLDER; side <= NEWER; side++) {
            for (gap.after[side] = gap.before[side] + 1; is_free(versions, side, gap.after[side]);)
                gap.after[side]++;
        }
        line = gap.after[OLDER];
        visit(versions, gap);
    }
}

Status lines_match(Span older, Span newer, Ids *partners) {
    Versions versions = {{older, newer}};
    bool ready = true;
    for (int side = OLDER; side <= NEWER && ready; side++) {
        size_t count = digests_line_count(versions.digests[side]) + 2;
        ready = VEC_EXTEND(&versions.partners[side], count) &&
                VEC_EXTEND(&versions.places[side], UINT16_MAX + 1);
        if (ready)
            memset(versions.partners[side].items, UINT8_MAX, count * sizeof(uint32_t));
    }
    if (ready) {
        pair(&versions, 0, 0);
        pair(&versions, digests_line_count(older) + 1, digests_line_count(newer) + 1);
        visit_gaps(&versions, pair_equal);
        /* A line that is common in the file may occur once in its gap. */
        visit_gaps(&versions, pair_equal);
        visit_gaps(&versions, pair_changed);
        versions.partners[OLDER].count--;
        for (uint32_t line = 1; line < versions.partners[OLDER].count; line++)
            versions.partners[OLDER].items[line] *= !is_free(&versions, OLDER, line);
    }
    *partners = versions.partners[OLDER];
    VEC_FREE(&versions.partners[NEWER]);
    VEC_FREE(&versions.places[OLDER]);
    VEC_FREE(&versions.places[NEWER]);
    return ready ? STATUS_OK : ENOMEM;
}
