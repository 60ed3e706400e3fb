/* Cuts text between its UTF-8 characters. A name that is too long becomes `start...end#1a2b3c4d`,
 * whose digits are a digest of the name, so that two names stay two. Allocates nothing. */
#pragma once

#include "core/base/hash.h"

/* A digest covers a text's size, and this much of each of its ends. */
enum { DIGESTED_OF_AN_END = 4096 };

/* The most that an abbreviation takes besides the start and the end that are asked for. */
enum { ABBREVIATION_OVERHEAD = 15 };

/* Snapshots abbreviate longer names than LONGEST_NAME, all in the same way. */
enum { START_OF_A_NAME = 64, END_OF_A_NAME = 17 };
enum { LONGEST_NAME = START_OF_A_NAME + END_OF_A_NAME + ABBREVIATION_OVERHEAD };

/* Leaves out a last character that is incomplete. */
Span text_whole_characters(Span text);

/* The text itself if it fits, else as many whole characters as do. */
static inline Span text_start(Span text, size_t most) {
    return text.size <= most ? text : text_whole_characters((Span){text.bytes, most});
}

/* A text of which only the ends need be at hand. They overlap if it is short. */
typedef struct {
    Span start;
    Span end;
    size_t size;
} TextEnds;

/* Writes what follows an abbreviation's start, and returns its size. */
size_t abbreviation_finish(TextEnds text, size_t end_size, char *into);

/* Writes the text, or its abbreviation if that is shorter, and returns the size. `into` needs room
 * for both sizes and the overhead. */
size_t abbreviate(Span text, size_t start_size, size_t end_size, char *into);

/* The same for a path, whose digest goes in the middle so that it still ends with its file. */
enum { PATH_OVERHEAD = ABBREVIATION_OVERHEAD + 3 };
size_t abbreviate_path(Span path, size_t start_size, size_t end_size, char *into);

/* Whether the text ends as an abbreviated name does. */
bool name_is_abbreviated(Span name);

/* What an abbreviation keeps of a name's start. Takes the name or an abbreviation of it. */
Span name_start(Span name);

/* The name itself, or its abbreviation in `scratch`. The result is the same for the whole name and
 * for any abbreviation of it with a longer start. */
Span name_abbreviate(Span name, char scratch[LONGEST_NAME]);

/* A hash of what name_abbreviate gives. */
static inline uint64_t name_hash(uint64_t seed, Span name) {
    char scratch[LONGEST_NAME];
    return hash_span(seed, name.size <= LONGEST_NAME ? name : name_abbreviate(name, scratch));
}
