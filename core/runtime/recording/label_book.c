/* Runs in a signal handler, but for the last two functions: no locks, malloc, stdio or Lua API. */
#include "core/runtime/recording/label_book.h"

#include "core/profile/labels.h"

/* Outermost first. */
typedef struct {
    const Context *items[VM_MAX_CHAIN + 1];
    size_t count;
    uint64_t digest;
} ContextChain;

static void pool_use_pages(Pool *pool) {
    pool->bytes.any.source = pool->ends.any.source = MEMORY_PAGES;
    map_use_pages(&pool->by_hash);
}

static void use_pages(LabelBook *book) {
    pool_use_pages(&book->texts);
    pool_use_pages(&book->sets);
    map_use_pages(&book->value_counts);
    map_use_pages(&book->pairs);
    book->zone_path.any.source = MEMORY_PAGES;
}

static void note_doubt(LabelBook *book, Doubt doubt) {
    book->doubts |= doubt_if(true, doubt);
}

/* NO_ID if it is one key too many. */
static StringId admit_key(LabelBook *book, Span text) {
    StringId key = pool_find(&book->texts, text);
    if (map_get(&book->value_counts, key) != NO_ID)
        return key;
    if (book->value_counts.count >= MOST_RECORDED_KEYS && !span_is(text, ZONE_KEY))
        return NO_ID;
    key = pool_intern(&book->texts, text);
    return key != NO_ID && map_put(&book->value_counts, key, 0) ? key : NO_ID;
}

static StringId other_value(LabelBook *book) {
    note_doubt(book, DOUBT_TOO_MANY_VALUES);
    return pool_intern(&book->texts, span_of(OTHER_NAME));
}

static StringId admit_value(LabelBook *book, StringId key, Span text, uint32_t limit) {
    StringId value = pool_find(&book->texts, text);
    if (map_get(&book->pairs, (uint64_t)key << 32 | value) != NO_ID)
        return value;
    uint32_t count = map_get(&book->value_counts, key);
    if (count >= limit)
        return other_value(book);
    value = pool_intern(&book->texts, text);
    if (value == NO_ID || !map_put(&book->pairs, (uint64_t)key << 32 | value, 0))
        return NO_ID;
    map_replace(&book->value_counts, key, count + 1);
    return value;
}

static bool has_key(const Labels *labels, StringId key) {
    for (size_t i = 0; i < labels->count; i++) {
        if (labels->items[i].key == key)
            return true;
    }
    return false;
}

/* If the set has the key already, its value stays. */
static void put_label(LabelBook *book, Labels *labels, LabelText text, uint32_t limit,
                      size_t room) {
    Label label = {admit_key(book, text.key), NO_ID};
    if (has_key(labels, label.key))
        return;
    if (label.key != NO_ID && labels->count < room)
        label.value = admit_value(book, label.key, text.value, limit);
    if (label.value == NO_ID || !labels_put(labels, label))
        note_doubt(book, DOUBT_TOO_MANY_KEYS);
}

static void put_labels(LabelBook *book, const LabelStack *stack, Labels *labels) {
    for (size_t i = stack->count; i-- > 0;) {
        const LabelSlot *slot = &stack->slots.items[i];
        if (label_stack_shows(stack, i))
            put_label(book, labels, (LabelText){slot_key(slot), slot_value(slot)},
                      MOST_VALUES_OF_A_KEY, MOST_LABEL_KEYS);
    }
}

static void extend_path(Bytes *path, Span name) {
    char *added = VEC_EXTEND(path, name.size + 1);
    if (added)
        memcpy(added, name.bytes, name.size);
}

static void put_zones(LabelBook *book, const Pool *names, const ContextChain *chain,
                      Labels *labels) {
    uint64_t seen[MOST_ZONE_NAMES / 64 + 1] = {0};
    Bytes *path = &book->zone_path;
    path->count = 0;
    for (size_t i = 0; i < chain->count; i++) {
        const Context *context = chain->items[i];
        for (size_t depth = 0; depth < context->zones.count; depth++) {
            StringId name = context->zones.items[depth].name;
            if (!(seen[name / 64] >> name % 64 & 1))
                extend_path(path, pool_get(names, name));
            seen[name / 64] |= (uint64_t)1 << name % 64;
        }
    }
    if (path->count)
        put_label(book, labels, (LabelText){span_of(ZONE_KEY), {path->items, path->count - 1}},
                  MOST_ZONE_PATHS, MOST_LABELS_IN_A_SET);
}

static LabelsId admit_set(LabelBook *book, Labels *labels) {
    Span bytes = {(const char *)labels->items, labels->count * sizeof(Label)};
    if (pool_count(&book->sets) >= MOST_LABEL_SETS && pool_find(&book->sets, bytes) == NO_ID) {
        StringId other = other_value(book);
        if (other == NO_ID)
            return 0;
        for (size_t i = 0; i < labels->count; i++)
            labels->items[i].value = other;
    }
    return labels->count ? pool_intern(&book->sets, bytes) + 1 : 0;
}

__attribute__((noinline)) static LabelsId make_set(LabelBook *book, const Contexts *contexts,
                                                   const ContextChain *chain) {
    Labels labels = {0};
    use_pages(book);
    for (size_t i = chain->count; i-- > 0;)
        put_labels(book, &chain->items[i]->labels, &labels);
    put_zones(book, &contexts->zone_names, chain, &labels);
    return admit_set(book, &labels);
}

static LabelsId find_set(LabelBook *book, const Contexts *contexts, const ContextChain *chain) {
    if (!chain->count)
        return 0;
    RecentLabels *recent = &book->recent[chain->digest % COUNT_OF(book->recent)];
    if (recent->digest != chain->digest)
        *recent = (RecentLabels){chain->digest, make_set(book, contexts, chain)};
    return recent->labels;
}

static void add_context(ContextChain *chain, const Context *context) {
    if (context && (context->labels.count || context->zones.count)) {
        chain->items[chain->count++] = context;
        chain->digest = hash_word(chain->digest, context->stamp);
    }
}

LabelsId label_book_of_chain(LabelBook *book, const Contexts *contexts, const Chain *chain) {
    ContextChain found;
    found.count = found.digest = 0;
    add_context(&found, contexts->main);
    for (size_t i = 0; i < chain->count; i++) {
        if (!contexts->main || chain->threads[i] != contexts->main->thread)
            add_context(&found, contexts_find(contexts, chain->threads[i]));
    }
    return find_set(book, contexts, &found);
}

LabelsId label_book_of_suspended(LabelBook *book, const Contexts *contexts,
                                 const lua_State *thread) {
    ContextChain found;
    found.count = found.digest = 0;
    add_context(&found, contexts_find(contexts, thread));
    return find_set(book, contexts, &found);
}

static LabelsId copy_set(const LabelBook *book, LabelsId id, Profile *profile) {
    Span bytes = pool_get(&book->sets, id - 1);
    Labels copy = {0};
    for (size_t at = 0; at < bytes.size; at += sizeof(Label)) {
        Label label;
        memcpy(&label, bytes.bytes + at, sizeof label);
        label.key = profile_add_string(profile, pool_get(&book->texts, label.key));
        label.value = profile_add_string(profile, pool_get(&book->texts, label.value));
        labels_put(&copy, label);
    }
    return profile_add_labels(profile, &copy);
}

LabelsId *label_book_copy(const LabelBook *book, const CallTree *tree, Profile *profile) {
    LabelsId *ids = calloc(pool_count(&book->sets) + 1, sizeof *ids);
    for (size_t i = 0; ids && i < tree->cells.count; i++) {
        const Cell *cell = &tree->cells.items[i];
        if (cell->labels && !ids[cell->labels] && !cell_is_empty(cell))
            ids[cell->labels] = copy_set(book, cell->labels, profile);
    }
    return ids;
}

void label_book_free(LabelBook *book) {
    pool_free(&book->texts);
    pool_free(&book->sets);
    map_free(&book->value_counts);
    map_free(&book->pairs);
    VEC_FREE(&book->zone_path);
    *book = (LabelBook){0};
}
