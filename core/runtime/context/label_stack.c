#include "core/runtime/context/label_stack.h"

#include "core/base/abbreviation.h"
#include "core/base/units.h"

#include <errno.h>

Span label_text_shorten(Span text, char scratch[LONGEST_LABEL_TEXT]) {
    enum { END = 64, START = LONGEST_LABEL_TEXT - END - ABBREVIATION_OVERHEAD };
    return text.size <= LONGEST_LABEL_TEXT ? text
                                           : (Span){scratch, abbreviate(text, START, END, scratch)};
}

bool label_stack_shows(const LabelStack *stack, size_t index) {
    const LabelSlot *slots = stack->slots.items;
    bool shows = slots[index].kind == SLOT_SET;
    for (size_t later = index + 1; shows && later < stack->count; later++)
        shows = !span_equal(slot_key(&slots[later]), slot_key(&slots[index]));
    return shows;
}

/* How many keys have a value, besides this one. */
static size_t count_other_keys(const LabelStack *stack, Span key) {
    size_t count = 0;
    for (size_t i = 0; i < stack->count; i++)
        count += label_stack_shows(stack, i) && !span_equal(slot_key(&stack->slots.items[i]), key);
    return count;
}

static bool is_set(const LabelStack *stack, Span key) {
    for (size_t i = stack->count; i-- > 0;) {
        if (span_equal(slot_key(&stack->slots.items[i]), key))
            return stack->slots.items[i].kind == SLOT_SET;
    }
    return false;
}

static LabelSlot *spare_slot(LabelStack *stack) {
    bool has_one = stack->count < stack->slots.count || VEC_EXTEND(&stack->slots, 1);
    return has_one ? &stack->slots.items[stack->count] : NULL;
}

/* A cleared slot of the innermost scope that hides nothing. Taking it for another key keeps keys
 * that come and go from using ever more slots. */
static LabelSlot *idle_slot(const LabelStack *stack) {
    for (size_t i = stack->count; i-- > 0 && stack->slots.items[i].kind != SLOT_SCOPE;) {
        LabelSlot *slot = &stack->slots.items[i];
        LabelStack below = {stack->slots, i};
        if (slot->kind == SLOT_CLEARED && !is_set(&below, slot_key(slot)))
            return slot;
    }
    return NULL;
}

/* The capacity leaves no room for a value that is too long, so label_stack_replace refuses it. */
static bool write_slot(LabelSlot *slot, Span key, Span value) {
    size_t size = key.size + value.size;
    size_t most = key.size + LONGEST_LABEL_TEXT;
    if (size > slot->capacity || slot->capacity > most) {
        size_t capacity = (size_t)smaller((int64_t)(size + size / 2 + 8), (int64_t)most);
        char *text = realloc(slot->text, capacity);
        if (!text)
            return false;
        slot->text = text;
        slot->capacity = (uint16_t)capacity;
    }
    short_bytes_copy(slot->text, key.bytes, key.size);
    short_bytes_copy(slot->text + key.size, value.bytes, value.size);
    slot->key_size = (uint16_t)key.size;
    slot->value_size = (uint16_t)value.size;
    slot->kind = value.bytes ? SLOT_SET : SLOT_CLEARED;
    return true;
}

Status label_stack_set(LabelStack *stack, Span key, Span value) {
    char scratch[2][LONGEST_LABEL_TEXT];
    key = label_text_shorten(key, scratch[0]);
    value = label_text_shorten(value, scratch[1]);
    if (!value.bytes && !is_set(stack, key))
        return STATUS_OK;
    if (stack->count >= MOST_LABEL_KEYS && !is_set(stack, key) &&
        count_other_keys(stack, key) >= MOST_LABEL_KEYS)
        return STATUS_TOO_MANY_LABELS;
    LabelSlot *slot = label_stack_find(stack, key);
    slot = slot ? slot : idle_slot(stack);
    bool is_new = !slot;
    slot = slot ? slot : spare_slot(stack);
    if (!slot || !write_slot(slot, key, value))
        return ENOMEM;
    stack->count += is_new;
    return STATUS_OK;
}

bool label_stack_enter_scope(LabelStack *stack) {
    LabelSlot *marker = spare_slot(stack);
    if (!marker)
        return false;
    marker->kind = SLOT_SCOPE;
    marker->key_size = 0;
    stack->count++;
    return true;
}

void label_stack_leave_scope(LabelStack *stack) {
    while (stack->count && stack->slots.items[--stack->count].kind != SLOT_SCOPE)
        continue;
}

void label_stack_free(LabelStack *stack) {
    for (size_t i = 0; i < stack->slots.count; i++)
        free(stack->slots.items[i].text);
    VEC_FREE(&stack->slots);
    stack->count = 0;
}
