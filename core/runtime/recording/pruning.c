#include "core/runtime/recording/pruning.h"

#include "core/os/machine.h"
#include "core/runtime/code/origins.h"
#include "core/runtime/recording/recording.h"
#include "core/vm/blocks.h"

enum { SMALLEST_TO_PRUNE = 4096 };

static size_t size_of(const Code *code) {
    return code->entries.count + code->by_address.count + code->origins.count +
           pool_count(&code->strings);
}

/* A chunk that is loaded again and again keeps its entry, but comes at ever new addresses. A bare C
 * function is its own address, and is never freed. */
static void forget_freed_code(Code *code) {
    for (size_t i = 0; i < code->by_address.slots.count; i++) {
        MapSlot slot = code->by_address.slots.items[i];
        FunctionId id = slot.id_plus_one - 1;
        if (id < STALE_ID && code->entries.items[id].shape != slot.key &&
            vm_known_code_is_gone(slot.key, machine_probe))
            map_replace(&code->by_address, slot.key, STALE_ID);
    }
}

/* A name from lprof.name cannot be found again, so its entry is kept while an address maps to
 * it. */
static void mark_entries_in_use(const Runtime *runtime, FunctionId *used) {
    const Code *code = &runtime->code;
    for (const Recording *each = runtime->recordings; each; each = each->next) {
        for (NodeId id = 1; id < each->tree.nodes.count; id++)
            used[each->tree.nodes.items[id].function] = true;
    }
    for (size_t i = 0; i < code->by_address.slots.count; i++) {
        FunctionId id = code->by_address.slots.items[i].id_plus_one - 1;
        if (id < code->entries.count && code->entries.items[id].rank == NAME_GIVEN)
            used[id] = true;
    }
    for (FunctionId id = 0; id < code->entries.count; id++)
        used[code->entries.items[id].property_of] |= used[id];
}

static bool copy_entry(const Code *from, FunctionId id, const FunctionId *new_ids, Code *to) {
    CodeEntry entry = from->entries.items[id];
    StringId *texts[] = {&entry.name, &entry.source, &entry.defined_as, &entry.table_key};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *texts[i] = pool_intern(&to->strings, code_text(from, *texts[i]));
        if (*texts[i] == NO_ID)
            return false;
    }
    entry.property_of = new_ids[entry.property_of];
    return VEC_PUSH(&to->entries, entry);
}

static bool copy_map(const Map *from, const FunctionId *new_ids, Map *to) {
    for (size_t i = 0; i < from->slots.count; i++) {
        MapSlot slot = from->slots.items[i];
        FunctionId id = slot.id_plus_one - 1;
        if (id < STALE_ID && new_ids[id] != NO_ID && !map_put(to, slot.key, new_ids[id]))
            return false;
    }
    return true;
}

/* `ids` comes with a mark for each entry to keep, and gets their new numbers. The order stays. */
static bool copy_code(const Code *from, FunctionId *ids, Code *to) {
    for (FunctionId id = 0; id < from->entries.count; id++) {
        bool keep = id >= FIXED_CODE_ENTRIES && ids[id];
        ids[id] = id < FIXED_CODE_ENTRIES ? id : NO_ID;
        if (keep && !copy_entry(from, id, ids, to))
            return false;
        ids[id] = keep ? (FunctionId)to->entries.count - 1 : ids[id];
    }
    return copy_map(&from->by_address, ids, &to->by_address) &&
           copy_map(&from->by_identity, ids, &to->by_identity);
}

void pruning_drop_unused_code(Runtime *runtime) {
    Code *code = &runtime->code;
    if (size_of(code) < SMALLEST_TO_PRUNE + code->size_after_pruning * 3 / 2)
        return;
    Code pruned = {0};
    Ids ids = {0};
    bool done = VEC_LARGE(&ids, code->entries.count) && !code_init(&pruned, code->mark_log);
    if (done) {
        forget_freed_code(code);
        mark_entries_in_use(runtime, ids.items);
        done = copy_code(code, ids.items, &pruned);
    }
    for (Recording *each = runtime->recordings; done && each; each = each->next)
        tree_renumber(&each->tree, ids.items);
    pruned.marks_seen = code->marks_seen;
    pruned.generation = code->generation;
    pruned.size_after_pruning = size_of(&pruned);
    code_free(done ? code : &pruned);
    if (done)
        *code = pruned;
    VEC_FREE(&ids);
}
