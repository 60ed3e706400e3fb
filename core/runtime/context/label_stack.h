/* One coroutine's labels, as copies of their text. Setting one is only a copy: texts are interned
 * when a sample needs them, which is far rarer.
 *
 * A scope, as of lprof.with, is the slots above a marker. They hide the slots below that have the
 * same key, so leaving a scope only drops them. */
#pragma once

#include "core/base/short_bytes.h"
#include "core/base/status.h"
#include "core/base/vec.h"

/* A longer key or value is abbreviated. */
enum { MOST_LABEL_KEYS = 12, LONGEST_LABEL_TEXT = 512 };

typedef enum { SLOT_SET, SLOT_CLEARED, SLOT_SCOPE } SlotKind;

typedef struct {
    char *text; /* the key, then the value */
    uint16_t capacity;
    uint16_t key_size; /* 0 for a scope's marker */
    uint16_t value_size;
    uint8_t kind; /* a SlotKind */
} LabelSlot;

/* A zeroed one is empty. */
typedef struct {
    VEC(LabelSlot) slots; /* those past `count` keep their memory for the next use */
    size_t count;
} LabelStack;

static inline Span slot_key(const LabelSlot *slot) {
    return (Span){slot->text, slot->key_size};
}

static inline Span slot_value(const LabelSlot *slot) {
    return (Span){slot->text + slot->key_size, slot->value_size};
}

/* The key's slot in the innermost scope, or NULL. */
static inline LabelSlot *label_stack_find(const LabelStack *stack, Span key) {
    for (size_t i = stack->count; i-- > 0 && stack->slots.items[i].kind != SLOT_SCOPE;) {
        LabelSlot *slot = &stack->slots.items[i];
        if (slot->key_size == key.size && short_bytes_equal(slot->text, key.bytes, key.size))
            return slot;
    }
    return NULL;
}

/* label_stack_set for the usual case, a key that has a slot with room. False for any other. */
static inline bool label_stack_replace(LabelStack *stack, Span key, Span value) {
    LabelSlot *slot = label_stack_find(stack, key);
    if (!slot || key.size + value.size > slot->capacity)
        return false;
    short_bytes_copy(slot->text + key.size, value.bytes, value.size);
    slot->value_size = (uint16_t)value.size;
    slot->kind = value.bytes ? SLOT_SET : SLOT_CLEARED;
    return true;
}

/* A value without bytes clears the key, which must not be empty. Fails with ENOMEM or
 * STATUS_TOO_MANY_LABELS, and then changes nothing. */
Status label_stack_set(LabelStack *stack, Span key, Span value);

/* Whether the slot gives its key's value: it is set, and no later one hides it. */
bool label_stack_shows(const LabelStack *stack, size_t index);

/* The first fails for lack of memory. */
bool label_stack_enter_scope(LabelStack *stack);
void label_stack_leave_scope(LabelStack *stack);

void label_stack_free(LabelStack *stack);

/* The text itself, or its abbreviation in `scratch`. */
Span label_text_shorten(Span text, char scratch[LONGEST_LABEL_TEXT]);
