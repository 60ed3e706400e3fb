#include "core/runtime/names/names.h"

#include "core/runtime/code/origins.h"
#include "core/runtime/names/source_names.h"

/* A candidate name for a closure. */
typedef struct {
    ShortString text;
    NameRank rank;
    Span owner;
} Offer;

/* A key may be data, such as a user's name. It is code if the program spells it out, or if it is
 * part of an interface: one that a host has registered, or a module's or a class's. */
static bool is_code(NameSearch *search, Span key, bool in_interface) {
    return is_identifier(key) && (in_interface || name_search_code_uses(search, key));
}

/* Penlight copies a class's methods into its subclasses. */
static bool is_inherited(const Holder *table, const Sighting *sighting) {
    Value inherited = vm_field_named(vm_field(table->value, "_base"), sighting->key);
    return vm_type(inherited) == LUA_TFUNCTION && inherited.pointer == sighting->function.pointer;
}

static NameRank rank_of_field(const Code *code, const CodeEntry *entry, Span module) {
    if (!module.size || span_is(module, LUA_GNAME))
        return module.size ? NAME_GLOBAL : NAME_FIELD;
    Span source = code_text(code, entry->source);
    Span stem = name_last_part(module);
    return span_contains(source, stem) ? NAME_OWN_EXPORT : NAME_EXPORT;
}

static Span variable_of(NameSearch *search, const Holder *table, bool is_c) {
    bool trusted = !table->variable_is_key ||
                   is_code(search, table->variable,
                           table->is_class || (is_c && looks_like_a_class(table->variable)));
    return trusted && !span_is(table->variable, "_ENV") ? table->variable : span_of("");
}

/* The table whose names apply to this one. */
static const Holder *whole_of(const NameSearch *search, const Holder *table) {
    enum { MOST_STEPS = 4 };
    for (int step = 0; step < MOST_STEPS && !table->module.size && !table->class_name.size &&
                       !looks_like_a_class(table->variable);
         step++)
        table = &search->holders.items[table->part_of];
    return table;
}

static Offer offer_of_field(NameSearch *search, const Sighting *sighting) {
    const CodeEntry *entry = &search->code->entries.items[sighting->id];
    const Holder *own = &search->holders.items[sighting->table];
    bool is_c = entry->kind == FUNCTION_C;
    const Holder *table = whole_of(search, own);
    bool in_interface =
        table->module.size || table->class_name.size || table->is_class || own->has_definitions;
    bool definition_is_lost = !entry->parent_known && !entry->computed_key;
    if (!is_code(search, sighting->key, is_c || (in_interface && definition_is_lost)) ||
        (own->is_class && is_inherited(own, sighting)))
        return (Offer){0};
    Span variable = variable_of(search, table, is_c);
    Span class_name =
        table->class_name.size || !looks_like_a_class(variable) ? table->class_name : variable;
    bool by_class = class_name.size && !(is_c && table->module.size);
    bool method = is_c ? by_class && table->class_name.size && !own->role
                       : vm_proto_is_method(vm_closure_proto(sighting->function.pointer));
    Offer offer = {.owner = table->module.size ? table->module : variable};
    offer.owner = by_class ? class_name : offer.owner;
    offer.owner = span_is(table->module, LUA_GNAME) ? span_of("") : offer.owner;
    short_string_add(&offer.text, offer.owner);
    short_string_add_member(&offer.text, method ? ":" : ".", sighting->key);
    short_string_add(&offer.text, span_of(own->role ? own->role : ""));
    offer.rank = offer.owner.size || table->module.size
                     ? rank_of_field(search->code, entry, table->module)
                     : NAME_VARIABLE;
    return offer;
}

static Offer offer_of(NameSearch *search, const Sighting *sighting) {
    if (sighting->table != NO_ID)
        return offer_of_field(search, sighting);
    Offer offer = {.rank = sighting->key.size ? NAME_VARIABLE : NAME_NONE};
    short_string_add(&offer.text, sighting->key);
    return offer;
}

static Span last_part(const Offer *offer) {
    return name_last_part(short_string_span(&offer->text));
}

/* A module may turn `M.decode` into `json.decode`, but not give it another name. */
static bool fits_definition(const Code *code, const CodeEntry *entry, const Offer *offer) {
    Span defined = code_text(code, entry->defined_as);
    return !defined.size || span_equal(name_last_part(defined), last_part(offer));
}

/* Leaves only the key, for a function that several tables hold under the same key. */
static void drop_owner(Offer *offer) {
    Offer bare = {.rank = offer->rank};
    short_string_add(&bare.text, last_part(offer));
    *offer = bare;
}

/* Of two names of equal rank, prefers the one that the function was defined or called by. Otherwise
 * the text decides, so that the order of a hash table does not matter. */
static bool wins_tie(Span known, const Offer *offer, const Offer *rival) {
    bool is_known = span_equal(last_part(offer), known);
    return is_known != span_equal(last_part(rival), known)
               ? is_known
               : is_tidier(short_string_span(&offer->text), short_string_span(&rival->text));
}

/* The best of `count` sightings of one closure. */
static Offer choose_for_closure(NameSearch *search, const Sighting *sightings, size_t count) {
    const CodeEntry *entry = &search->code->entries.items[sightings->id];
    Offer best = {0};
    Span known = name_last_part(code_name(search->code, sightings->id));
    bool has_several_owners = false;
    for (size_t i = 0; i < count; i++) {
        Offer offer = offer_of(search, &sightings[i]);
        if (!offer.rank || offer.rank < best.rank || !fits_definition(search->code, entry, &offer))
            continue;
        has_several_owners =
            offer.rank == best.rank && (has_several_owners || !span_equal(offer.owner, best.owner));
        if (offer.rank > best.rank || wins_tie(known, &offer, &best))
            best = offer;
    }
    /* A binding library gives all its classes the same metamethods. */
    if (has_several_owners && entry->kind == FUNCTION_C &&
        span_starts_with(last_part(&best), span_of("__")))
        drop_owner(&best);
    return best;
}

/* What all the closures of an entry that were sighted have in common. */
typedef struct {
    Offer offer;
    size_t named_closures;
    bool disagree;
    bool has_the_one_that_ran;
} Consensus;

static Consensus find_consensus(NameSearch *search, const Sighting *sightings, size_t count) {
    Consensus consensus = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        const void *closure = sightings[first].function.pointer;
        while (end < count && sightings[end].function.pointer == closure)
            end++;
        Offer offer = choose_for_closure(search, sightings + first, end - first);
        if (!offer.rank)
            continue;
        consensus.has_the_one_that_ran |=
            closure == search->code->entries.items[sightings->id].closure;
        if (!consensus.named_closures++)
            consensus.offer = offer;
        consensus.disagree |= !span_equal(last_part(&offer), last_part(&consensus.offer));
        if (!span_equal(short_string_span(&offer.text), short_string_span(&consensus.offer.text)))
            drop_owner(&consensus.offer);
        consensus.offer.rank =
            offer.rank < consensus.offer.rank ? offer.rank : consensus.offer.rank;
    }
    return consensus;
}

static bool is_true_of_entry(const Code *code, const CodeEntry *entry, const Consensus *consensus) {
    if (entry->defined_as != NO_TEXT)
        return !looks_like_a_class(code_text(code, entry->defined_as));
    bool confirmed =
        consensus->named_closures > 1 ||
        span_equal(last_part(&consensus->offer), name_last_part(code_text(code, entry->name)));
    return !entry->many_names &&
           (confirmed || (consensus->has_the_one_that_ran && !entry->many_closures));
}

static void name_entry(NameSearch *search, const Sighting *sightings, size_t count) {
    Code *code = search->code;
    CodeEntry *entry = &code->entries.items[sightings->id];
    Consensus consensus = find_consensus(search, sightings, count);
    if (consensus.disagree && entry->rank == NAME_CALL_SITE)
        code_drop_closure_name(entry);
    entry->many_names |= consensus.disagree;
    if (consensus.offer.rank > entry->rank && is_true_of_entry(code, entry, &consensus))
        code_rename(code, sightings->id, short_string_span(&consensus.offer.text),
                    consensus.offer.rank);
    /* Look-alike entries are normally merged, as reloads of one function. This one is still alive,
     * so it is kept apart, unless its name already tells it apart. */
    if (entry->may_have_twin &&
        (entry->rank < NAME_SPELLED_OUT || span_is(code_text(code, entry->source), "?")))
        entry->twin = entry->identity;
}

static int compare_sightings(const void *left, const void *right) {
    const Sighting *a = left;
    const Sighting *b = right;
    return a->id != b->id
               ? descending(b->id, a->id)
               : descending((intptr_t)a->function.pointer, (intptr_t)b->function.pointer);
}

static void tell_from_namesakes(Code *code, FunctionId id) {
    const CodeEntry *entry = &code->entries.items[id];
    if (entry->table_key == NO_TEXT || entry->name != entry->defined_as ||
        !origins_have_namesakes(code, code_text(code, entry->source), code_name(code, id)))
        return;
    ShortString name = {0};
    short_string_add(&name, code_text(code, entry->table_key));
    short_string_add_member(&name, ".", code_name(code, id));
    code_rename(code, id, short_string_span(&name), entry->rank);
}

/* `Player.health (get)`, for the key `health` and the metamethod `Player:__index`. */
static void name_property(Code *code, FunctionId id) {
    const CodeEntry *entry = &code->entries.items[id];
    Span metamethod = code_name(code, entry->property_of);
    size_t owner_size = metamethod.size - name_last_part(metamethod).size;
    ShortString name = {0};
    if (owner_size && span_starts_with(name_last_part(metamethod), span_of("__")))
        short_string_add(&name, (Span){metamethod.bytes, owner_size - 1});
    short_string_add_member(&name, ".", code_name(code, id));
    short_string_add(&name, span_of(entry->writes ? " (set)" : " (get)"));
    code_rename(code, id, short_string_span(&name), NAME_FIXED);
}

/* sol2 makes a method's closure anew for each call, so only the call can give its class. */
static void name_by_receiver(NameSearch *search, FunctionId id) {
    const CodeEntry *entry = &search->code->entries.items[id];
    uint32_t holder = entry->settled || entry->rank != NAME_CALL_SITE || !entry->receivers_class
                          ? NO_ID
                          : map_get(&search->holder_ids, (uintptr_t)entry->receivers_class);
    if (holder == NO_ID || !search->holders.items[holder].class_name.size)
        return;
    ShortString name = {0};
    short_string_add(&name, search->holders.items[holder].class_name);
    short_string_add_member(&name, ":", code_name(search->code, id));
    code_rename(search->code, id, short_string_span(&name), NAME_SPELLED_OUT);
}

static void read_sources(NameSearch *search) {
    SourceRequests requests = {0};
    for (size_t i = 0; i < search->protos.count; i++) {
        FunctionId id = code_find_proto(search->code, search->protos.items[i]);
        if (id != NO_ID && !search->code->entries.items[id].from_file)
            source_names_request(search->code, id, vm_proto_chunk_name(search->protos.items[i]),
                                 &requests);
    }
    for (FunctionId id = 0; id < search->code->entries.count; id++) {
        if (search->code->entries.items[id].from_file)
            source_names_request(search->code, id, span_of(""), &requests);
    }
    source_names_read(search->code, &requests);
    VEC_FREE(&requests);
}

void names_improve(NameSearch *search) {
    read_sources(search);
    for (FunctionId id = 0; id < search->code->entries.count; id++)
        name_by_receiver(search, id);
    VEC_SORT(&search->sightings, compare_sightings);
    const Sighting *sightings = search->sightings.items;
    for (size_t first = 0, end = 0; first < search->sightings.count; first = end) {
        while (end < search->sightings.count && sightings[end].id == sightings[first].id)
            end++;
        name_entry(search, sightings + first, end - first);
    }
}

void names_settle(Code *code, const lua_State *running) {
    NameSearch search = {.code = code};
    if (running)
        name_search_run(&search, running);
    names_improve(&search);
    name_search_free(&search);
    for (FunctionId id = 0; id < code->entries.count; id++) {
        if (!code->entries.items[id].settled)
            (code->entries.items[id].property_of ? name_property : tell_from_namesakes)(code, id);
        code->entries.items[id].settled = true;
    }
}
