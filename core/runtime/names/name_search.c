#include "core/runtime/names/name_search.h"

#include "core/base/class_name.h"
#include "core/runtime/code/origins.h"
#include "core/runtime/names/object_tags.h"
#include "core/vm/definition.h"

enum {
    MOST_OBJECTS = 50000,
    MOST_SLOTS = 2000000,
    MOST_MODULE_FIELDS = 65536,
    MOST_FIELDS = 8192,
    MOST_ELEMENTS = 32,
    MOST_FRAMES = 200,
    MOST_REGISTERS = 255,
};

/* The light userdata under which LuaBridge keeps a class's properties. */
enum { LUABRIDGE_GETTERS = 0x6E7, LUABRIDGE_SETTERS = 0x5E7 };

static void sight(NameSearch *search, Value value, uint32_t table, Span key) {
    FunctionId id = vm_type(value) == LUA_TFUNCTION ? code_find(search->code, value) : NO_ID;
    if (id != NO_ID && !search->code->entries.items[id].settled)
        (void)VEC_PUSH(&search->sightings, ((Sighting){id, value, table, key}));
}

/* Valid until the next call. NULL once the search is full. */
static Holder *enqueue(NameSearch *search, const void *address, Holder holder) {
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

/* Notes that a variable or a key called `name`, which may be empty, holds `value`. */
static Holder *reach(NameSearch *search, Value value, Span name, bool is_key) {
    int type = vm_type(value);
    if (type != LUA_TTABLE && type != LUA_TFUNCTION && type != LUA_TUSERDATA && type != LUA_TTHREAD)
        return NULL;
    Holder *holder = enqueue(search, value.pointer, (Holder){.value = value});
    if (holder && (!holder->variable.size ||
                   (looks_like_a_class(name) && !looks_like_a_class(holder->variable)))) {
        holder->variable = name;
        holder->variable_is_key = is_key;
    }
    return holder;
}

static void reach_variable(NameSearch *search, Value value, Span name) {
    name = span_starts_with(name, span_of("(")) ? span_of("") : name;
    sight(search, value, NO_ID, name);
    reach(search, value, name, false);
}

/* A table first reached as part of another, such as its `__index`, takes that table's names. */
static void reach_part(NameSearch *search, uint32_t whole, Value value, const char *role) {
    size_t known = search->holders.count;
    Holder *holder = reach(search, value, span_of(""), false);
    if (holder && search->holders.count > known) {
        holder->part_of = whole;
        holder->role = role;
    }
}

/* Whether a field holds the table that a class's instances have as their metatable. An instance or
 * a subclass may hold its parent under the same key. */
static bool holds_members(NameSearch *search, Value class, Span key, Value value) {
    ClassLink link = vm_type(value) == LUA_TTABLE ? class_link_of(key) : LINK_NONE;
    if ((link != LINK_TO_MEMBERS && link != LINK_TO_BASE) ||
        vm_node_count(value.pointer) > MOST_CLASS_EDGES ||
        vm_metatable(class.pointer) == value.pointer)
        return false;
    search->slots_read += vm_node_count(value.pointer);
    return link == LINK_TO_BASE ? vm_field(value, "__class").pointer == class.pointer
                                : vm_type(vm_field(value, "__index")) != LUA_TNIL;
}

/* The members may have been reached before, through an instance. */
static void reach_members(NameSearch *search, uint32_t class, Value members) {
    Holder *holder = reach(search, members, span_of(""), false);
    if (holder)
        holder->part_of = class;
}

static void reach_field(NameSearch *search, uint32_t table, Value key, Value value) {
    Span text = vm_text(key);
    sight(search, value, table, text);
    if (vm_type(key) == LUA_TLIGHTUSERDATA && search->holders.items[table].is_class) {
        const char *setters = (uintptr_t)key.pointer == LUABRIDGE_SETTERS ? " (set)" : NULL;
        reach_part(search, table, value,
                   (uintptr_t)key.pointer == LUABRIDGE_GETTERS ? " (get)" : setters);
    } else if (holds_members(search, search->holders.items[table].value, text, value)) {
        reach_members(search, table, value);
    } else if (vm_type(value) == LUA_TTABLE && span_is(text, "constructor")) {
        reach(search, value, span_of(""), false);
    } else if (text.size > 2 && span_starts_with(text, span_of("__"))) {
        reach_part(search, table, value, NULL);
    } else {
        reach(search, value, text, !span_is(search->holders.items[table].module, LUA_GNAME));
    }
}

static void read_class(NameSearch *search, Holder *table, size_t nodes) {
    ClassFields fields = {0};
    bool has_members = false;
    for (size_t i = 0; i < nodes; i++) {
        Value value = vm_node_value(table->value.pointer, i);
        Value key = vm_type(value) == LUA_TNIL ? value : vm_node_key(table->value.pointer, i);
        class_fields_add(&fields,
                         (ClassField){vm_text(key), vm_type(key) == LUA_TLIGHTUSERDATA,
                                      vm_text(value), value.pointer == table->value.pointer});
        has_members |= holds_members(search, table->value, vm_text(key), value);
    }
    table->is_class |= fields.has_index || has_members;
    if (!table->class_name.size)
        table->class_name =
            class_fields_name(&fields, has_members ? fields.plain_name : span_of(""));
}

/* Guesses whether a table's keys were written in the code: then each function in it has its own
 * prototype. A table keyed by data holds other values, or closures of one prototype. */
static bool is_table_of_definitions(const void *table, size_t nodes) {
    const void *protos[16];
    size_t count = 0;
    for (size_t i = 0; i < nodes && count < COUNT_OF(protos); i++) {
        Value value = vm_node_value(table, i);
        if (!vm_is_lua_closure(value))
            continue;
        for (size_t earlier = 0; earlier < count; earlier++) {
            if (protos[earlier] == vm_function_code(value))
                return false;
        }
        protos[count++] = vm_function_code(value);
    }
    return count > 1;
}

static void visit_table(NameSearch *search, uint32_t id) {
    const void *table = search->holders.items[id].value.pointer;
    size_t limit = search->holders.items[id].module.size ? MOST_MODULE_FIELDS : MOST_FIELDS;
    size_t nodes = vm_node_count(table) < limit ? vm_node_count(table) : limit;
    read_class(search, &search->holders.items[id], nodes);
    search->holders.items[id].has_definitions = is_table_of_definitions(table, nodes);
    for (size_t i = 0; i < nodes; i++, search->slots_read++) {
        Value value = vm_node_value(table, i);
        if (vm_type(value) != LUA_TNIL)
            reach_field(search, id, vm_node_key(table, i), value);
    }
    for (size_t i = 0; i < vm_array_size(table) && i < MOST_ELEMENTS; i++)
        reach_variable(search, vm_array_value(table, i), span_of(""));
}

static void reach_proto(NameSearch *search, const Proto *proto) {
    if (search->protos.count < MOST_OBJECTS &&
        map_get(&search->proto_ids, (uintptr_t)proto) == NO_ID &&
        map_put(&search->proto_ids, (uintptr_t)proto, 0))
        (void)VEC_PUSH(&search->protos, proto);
}

static void visit_function(NameSearch *search, Value function) {
    const Proto *proto = vm_is_lua_closure(function) ? vm_closure_proto(function.pointer) : NULL;
    for (size_t i = 0; i < vm_upvalue_count(function); i++, search->slots_read++) {
        Span name = proto ? vm_upvalue_name(proto, i) : span_of("");
        reach_variable(search, vm_upvalue(function, i), name);
    }
    if (proto)
        reach_proto(search, proto);
}

/* A chunk that is still being compiled has children that are not there yet. */
static void visit_proto(NameSearch *search, const Proto *proto) {
    bool wanted = false;
    for (size_t i = 0; i < vm_proto_child_count(proto) && vm_proto_child(proto, i); i++) {
        FunctionId id = code_find_proto(search->code, vm_proto_child(proto, i));
        wanted |= id != NO_ID && !search->code->entries.items[id].settled &&
                  !search->code->entries.items[id].parent_known;
        reach_proto(search, vm_proto_child(proto, i));
    }
    if (wanted)
        origins_read(search->code, proto);
}

static void visit_thread(NameSearch *search, const lua_State *thread) {
    FrameWalk walk = vm_walk_thread(thread);
    Frame frame;
    for (int level = 0; level < MOST_FRAMES && vm_next_frame(&walk, &frame); level++) {
        reach_variable(search, frame.function, span_of(""));
        for (int reg = 0; frame.proto && reg < MOST_REGISTERS; reg++, search->slots_read++) {
            Span name = vm_local_name(frame.proto, reg, frame.pc);
            if (!name.size)
                break;
            reach_variable(search, vm_frame_register(&frame, reg), name);
        }
    }
}

/* A process that is read from outside may have freed the object since it was reached. */
static void visit(NameSearch *search, uint32_t id) {
    Value value = search->holders.items[id].value;
    if (!vm_is_intact_object(value))
        return;
    int type = vm_type(value);
    if (type == LUA_TFUNCTION)
        visit_function(search, value);
    else if (type == LUA_TTHREAD)
        visit_thread(search, value.pointer);
    else if (type == LUA_TTABLE)
        visit_table(search, id);
    Holder *metatable = type == LUA_TTABLE || type == LUA_TUSERDATA
                            ? reach(search, vm_metatable_value(value.pointer), span_of(""), false)
                            : NULL;
    /* An empty table with a class-like name lends that name to its metatable, where LuaBridge keeps
     * the class's members. */
    if (metatable && type == LUA_TTABLE && !vm_node_count(value.pointer) &&
        !vm_array_size(value.pointer) && looks_like_a_class(search->holders.items[id].variable))
        metatable->part_of = id;
}

/* package.loaded may list the globals under other names too, such as sol2's `base`. */
static void reach_modules(NameSearch *search, Value registry) {
    Value loaded = vm_field(registry, LUA_LOADED_TABLE);
    size_t count = vm_type(loaded) == LUA_TTABLE ? vm_node_count(loaded.pointer) : 0;
    /* Known but never visited, so that a module is not taken for a field of `loaded`. */
    if (count)
        enqueue(search, loaded.pointer, (Holder){0});
    for (size_t i = 0; i < count; i++) {
        Value module = vm_node_value(loaded.pointer, i);
        Holder *holder = reach(search, module, span_of(""), false);
        if (!holder)
            continue;
        Span name = vm_text(vm_node_key(loaded.pointer, i));
        if (name.size && is_tidier(name, holder->module))
            holder->module = name;
        sight(search, module, NO_ID, name);
    }
    Holder *globals = reach(search, vm_globals(registry), span_of(""), false);
    if (globals)
        globals->module = span_of(LUA_GNAME);
}

static Status reach_named_class(void *context, const void *metatable, Value name) {
    Holder *holder = reach(context, vm_table_value(metatable), span_of(""), false);
    if (holder)
        holder->class_name = vm_text(name);
    return STATUS_OK;
}

void name_search_run(NameSearch *search, const lua_State *running) {
    Value registry = vm_registry(running);
    origins_catch_up(search->code);
    reach_modules(search, registry);
    object_tags_each(running, TAGGED_CLASS_NAME, reach_named_class, search);
    visit_thread(search, running);
    reach(search, registry, span_of(""), false);
    for (uint32_t id = 0; id < search->holders.count && search->slots_read < MOST_SLOTS; id++)
        visit(search, id);
    for (size_t i = 0; i < search->protos.count; i++)
        visit_proto(search, search->protos.items[i]);
}

static void note_field_name(void *search, Span key) {
    map_put(&((NameSearch *)search)->field_names, hash_span(0, key), 0);
}

bool name_search_code_uses(NameSearch *search, Span key) {
    size_t instructions = 0;
    for (size_t i = 0;
         !search->has_field_names && i < search->protos.count && instructions < MOST_SLOTS; i++)
        instructions += vm_each_field_name(search->protos.items[i], note_field_name, search);
    search->has_field_names = true;
    return map_get(&search->field_names, hash_span(0, key)) != NO_ID;
}

void name_search_free(NameSearch *search) {
    VEC_FREE(&search->holders);
    VEC_FREE(&search->sightings);
    VEC_FREE(&search->protos);
    map_free(&search->holder_ids);
    map_free(&search->proto_ids);
    map_free(&search->field_names);
}
