#include "core/runtime/names.h"

#include "core/vm/definition.h"

#include <ctype.h>

enum {
    MOST_OBJECTS = 50000,
    MOST_SLOTS = 2000000,
    MOST_MODULE_FIELDS = 65536,
    MOST_FIELDS = 1024,
    MOST_ELEMENTS = 32,
    MOST_FRAMES = 200,
    MOST_REGISTERS = 255,
};

/* A table, function, userdata or prototype that the search has reached, and what it goes by. */
typedef struct {
    Value value;
    const Proto *proto;
    uint32_t part_of; /* for `__index` and the like, the table whose names apply */
    Span module;
    Span class_name;
    Span variable;
} Holder;

/* A function in a table's field. It is named last, when all of the table's names are known. */
typedef struct {
    FunctionId id;
    Value function;
    uint32_t table;
    Span key;
} Sighting;

typedef struct {
    Code *code;
    VEC(Holder) holders;
    Map holder_ids;
    VEC(Sighting) sightings;
    size_t slots_read;
} Search;

static bool is_tidier(Span a, Span b) {
    return !b.size || a.size < b.size || (a.size == b.size && span_compare(a, b) < 0);
}

/* Player, but not M, _M or player. */
static bool looks_like_a_class(Span name) {
    return name.size > 2 && isupper((unsigned char)name.bytes[0]) && name.bytes[1] != '.' &&
           name.bytes[1] != ':';
}

static bool is_standard_module(Span name) {
    static const char *const MODULES[] = {"_G", "coroutine", "debug",  "io",    "math",
                                          "os", "package",   "string", "table", "utf8"};
    for (size_t i = 0; i < COUNT_OF(MODULES); i++) {
        if (span_is(name, MODULES[i]))
            return true;
    }
    return false;
}

/* Ties are broken by the text, so that the order of a hash table does not matter. */
static void offer(Code *code, FunctionId id, Span name, NameRank rank) {
    const CodeEntry *entry = &code->entries.items[id];
    Span current = code_name(code, id);
    if (entry->settled || rank < entry->rank || (rank == entry->rank && !is_tidier(name, current)))
        return;
    /* A module may turn `M.decode` into `json.decode`, but not give it another name. */
    if (entry->rank >= NAME_DEFINITION && entry->kind == FUNCTION_LUA &&
        (looks_like_a_class(current) || !span_equal(name_last_part(current), name_last_part(name))))
        return;
    code_rename(code, id, name, rank);
}

static FunctionId entry_of(const Search *search, Value function) {
    const void *code = vm_function_code(function);
    FunctionId id = vm_is_lua_closure(function) ? code_find(search->code, code, NULL)
                                                : code_find(search->code, NULL, code);
    return id != NO_ID && search->code->entries.items[id].settled ? NO_ID : id;
}

/* Valid until the next call. NULL once the search is full. */
static Holder *enqueue(Search *search, const void *address, Holder holder) {
    uint32_t id = map_get(&search->holder_ids, (uintptr_t)address);
    if (id != NO_ID)
        return &search->holders.items[id];
    id = (uint32_t)search->holders.count;
    holder.part_of = id;
    if (id == MOST_OBJECTS || !VEC_PUSH(&search->holders, holder) ||
        !map_put(&search->holder_ids, (uintptr_t)address, id))
        return NULL;
    return &search->holders.items[id];
}

/* Notes that a variable or field called `name`, which may be empty, holds `value`. */
static Holder *reach(Search *search, Value value, Span name) {
    int type = vm_type(value);
    if (type != LUA_TTABLE && type != LUA_TFUNCTION && type != LUA_TUSERDATA && type != LUA_TTHREAD)
        return NULL;
    Holder *holder = enqueue(search, value.pointer, (Holder){.value = value});
    if (holder && looks_like_a_class(name) && !holder->class_name.size)
        holder->class_name = name;
    if (holder && !holder->variable.size)
        holder->variable = name;
    return holder;
}

static void reach_variable(Search *search, Value value, Span name) {
    bool internal = name.size && name.bytes[0] == '(';
    FunctionId id = vm_type(value) == LUA_TFUNCTION ? entry_of(search, value) : NO_ID;
    if (id != NO_ID && name.size && !internal)
        offer(search->code, id, name, NAME_VARIABLE);
    reach(search, value, internal ? span_of("") : name);
}

static void reach_field(Search *search, uint32_t table, Span key, Value value) {
    FunctionId id = vm_type(value) == LUA_TFUNCTION ? entry_of(search, value) : NO_ID;
    if (id != NO_ID && key.size)
        (void)VEC_PUSH(&search->sightings, ((Sighting){id, value, table, key}));
    if ((span_is(key, "__name") || span_is(key, "_name")) && vm_text(value).size)
        search->holders.items[table].class_name = vm_text(value);
    size_t known = search->holders.count;
    bool internal = key.size > 2 && key.bytes[0] == '_' && key.bytes[1] == '_';
    Holder *holder = reach(search, value, internal ? span_of("") : key);
    if (holder && internal && search->holders.count > known)
        holder->part_of = search->holders.items[table].part_of;
}

static void visit_table(Search *search, uint32_t id) {
    const void *table = search->holders.items[id].value.pointer;
    size_t limit = search->holders.items[id].module.size ? MOST_MODULE_FIELDS : MOST_FIELDS;
    for (size_t i = 0; i < vm_node_count(table) && i < limit; i++, search->slots_read++) {
        Value value = vm_node_value(table, i);
        if (vm_type(value) != LUA_TNIL)
            reach_field(search, id, vm_text(vm_node_key(table, i)), value);
    }
    for (size_t i = 0; i < vm_array_size(table) && i < MOST_ELEMENTS; i++)
        reach(search, vm_array_value(table, i), span_of(""));
}

static void visit_function(Search *search, Value function) {
    const Proto *proto = vm_is_lua_closure(function) ? vm_closure_proto(function.pointer) : NULL;
    for (size_t i = 0; i < vm_upvalue_count(function); i++, search->slots_read++) {
        Span name = proto ? vm_upvalue_name(proto, i) : span_of("");
        reach_variable(search, vm_upvalue(function, i), name);
    }
    if (proto && vm_proto_child_count(proto))
        enqueue(search, proto, (Holder){.proto = proto});
}

static void visit_proto(Search *search, const Proto *proto) {
    for (size_t i = 0; i < vm_proto_child_count(proto); i++) {
        const Proto *child = vm_proto_child(proto, i);
        FunctionId id = code_find(search->code, child, NULL);
        if (id != NO_ID && !search->code->entries.items[id].settled) {
            Label name = {0};
            vm_definition_name(proto, i, &name);
            offer(search->code, id, label_span(&name), NAME_DEFINITION);
        }
        if (vm_proto_child_count(child))
            enqueue(search, child, (Holder){.proto = child});
    }
}

static void visit_thread(Search *search, const lua_State *thread) {
    FrameWalk walk = vm_walk_thread(thread);
    Frame frame;
    for (int level = 0; level < MOST_FRAMES && vm_next_frame(&walk, &frame); level++) {
        reach(search, vm_frame_function(&frame), span_of(""));
        for (int reg = 0; frame.proto && reg < MOST_REGISTERS; reg++, search->slots_read++) {
            Span name = vm_local_name(frame.proto, reg, frame.pc);
            if (!name.size)
                break;
            reach_variable(search, vm_frame_register(&frame, reg), name);
        }
    }
}

static void visit(Search *search, uint32_t id) {
    Holder holder = search->holders.items[id];
    int type = vm_type(holder.value);
    if (holder.proto)
        visit_proto(search, holder.proto);
    else if (type == LUA_TFUNCTION)
        visit_function(search, holder.value);
    else if (type == LUA_TTHREAD)
        visit_thread(search, holder.value.pointer);
    else if (type == LUA_TTABLE)
        visit_table(search, id);
    if (type == LUA_TTABLE || type == LUA_TUSERDATA)
        reach(search, vm_metatable_value(holder.value.pointer), span_of(""));
}

static void reach_modules(Search *search, Value loaded) {
    size_t count = vm_type(loaded) == LUA_TTABLE ? vm_node_count(loaded.pointer) : 0;
    /* Known but never visited, so that a module is not taken for a field of `loaded`. */
    if (count)
        enqueue(search, loaded.pointer, (Holder){0});
    for (size_t i = 0; i < count; i++) {
        Value module = vm_node_value(loaded.pointer, i);
        Holder *holder = reach(search, module, span_of(""));
        if (!holder)
            continue;
        Span name = vm_text(vm_node_key(loaded.pointer, i));
        if (is_standard_module(name) ||
            (name.size && !is_standard_module(holder->module) && is_tidier(name, holder->module)))
            holder->module = name;
        reach_variable(search, module, vm_type(module) == LUA_TFUNCTION ? name : span_of(""));
    }
}

/* Penlight copies a class's methods into its subclasses. */
static bool is_inherited(const Holder *table, const Sighting *sighting) {
    Value inherited = vm_field(vm_field(table->value, "_base"), sighting->key.bytes);
    return vm_type(inherited) == LUA_TFUNCTION && inherited.pointer == sighting->function.pointer;
}

static NameRank rank_of_field(const Code *code, const CodeEntry *entry, Span module) {
    if (entry->kind == FUNCTION_C && is_standard_module(module))
        return span_is(module, "_G") ? NAME_OWN_EXPORT : NAME_FIXED;
    if (!module.size || span_is(module, "_G"))
        return module.size ? NAME_GLOBAL : NAME_FIELD;
    Span source = pool_get(&code->strings, entry->source);
    Span stem = name_last_part(module);
    return memmem(source.bytes, source.size, stem.bytes, stem.size) ? NAME_OWN_EXPORT : NAME_EXPORT;
}

static void name_sighting(Search *search, const Sighting *sighting) {
    const Holder *table = &search->holders.items[sighting->table];
    if (is_inherited(table, sighting))
        return;
    if (!table->module.size && !table->class_name.size)
        table = &search->holders.items[table->part_of];
    const CodeEntry *entry = &search->code->entries.items[sighting->id];
    bool is_c = entry->kind == FUNCTION_C;
    bool by_class = table->class_name.size && !(is_c && table->module.size);
    bool method =
        is_c ? by_class : vm_proto_is_method(vm_closure_proto(sighting->function.pointer));
    Span owner = table->module.size ? table->module : table->variable;
    if (by_class)
        owner = span_is(table->class_name, LUA_FILEHANDLE) ? span_of("file") : table->class_name;
    Label name = {0};
    if (!span_is(table->module, "_G") && !span_is(owner, "_ENV"))
        label_add(&name, owner);
    label_add_member(&name, method ? ":" : ".", sighting->key);
    NameRank rank = rank_of_field(search->code, entry, table->module);
    offer(search->code, sighting->id, label_span(&name),
          name.size > sighting->key.size || table->module.size ? rank : NAME_VARIABLE);
}

void names_settle(Code *code, const lua_State *running) {
    Search search = {.code = code};
    Value registry = vm_registry(running);
    reach_modules(&search, vm_field(registry, LUA_LOADED_TABLE));
    visit_thread(&search, running);
    reach(&search, registry, span_of(""));
    for (uint32_t id = 0; id < search.holders.count && search.slots_read < MOST_SLOTS; id++)
        visit(&search, id);
    for (size_t i = 0; i < search.sightings.count; i++)
        name_sighting(&search, &search.sightings.items[i]);
    for (size_t i = 0; i < code->entries.count; i++)
        code->entries.items[i].settled = true;
    VEC_FREE(&search.holders);
    VEC_FREE(&search.sightings);
    map_free(&search.holder_ids);
}
