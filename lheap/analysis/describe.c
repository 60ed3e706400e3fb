#include "lheap/analysis/describe.h"

#include "core/base/identifier.h"
#include "core/base/units.h"
#include "lheap/analysis/long_keys.h"

#include <inttypes.h>
#include <stdio.h>

static void add(ShortString *words, const char *text) {
    short_string_add(words, span_of(text));
}

static void add_short(ShortString *words, ShortString more) {
    short_string_add(words, short_string_span(&more));
}

Span describe_object(const Snapshot *snapshot, ObjectIndex object, ShortString *scratch) {
    const Graph *graph = &snapshot->graph;
    ObjectIndex proto = object_proto(graph, object);
    if (object_type(graph, object) == TYPE_STRING)
        return object_text(graph, object);
    if (proto == NO_ID)
        return class_name(&snapshot->classes, object);
    Span name = proto_name(graph, &snapshot->classes, proto);
    short_string_add(scratch, name.size ? name : span_of("function"));
    add(scratch, " <");
    proto_place(graph, proto, scratch);
    add(scratch, ">");
    return short_string_span(scratch);
}

ShortString describe_value(const Snapshot *snapshot, ObjectIndex object) {
    const Graph *graph = &snapshot->graph;
    ShortString scratch = {0};
    ShortString words = {0};
    if (object_type(graph, object) != TYPE_STRING) {
        short_string_add(&words, object == STATE ? span_of("(roots)")
                                                 : describe_object(snapshot, object, &scratch));
        return words;
    }
    Span text = object_text(graph, object);
    short_string_add_quoted(&words, text_start(text, LONGEST_NAME));
    add(&words, text.size > LONGEST_NAME || object_text_lacks_its_end(graph, object) ? "..." : "");
    return words;
}

ShortString describe_id(const Graph *graph, ObjectIndex object) {
    return units_decimal((int64_t)(object_id(graph, object) & INT64_MAX), 0);
}

ShortString describe_site(const Graph *graph, Site site) {
    Function function = profile_function(graph->allocations, site.function);
    Span source = profile_string(graph->allocations, site.line ? function.source : function.name);
    ShortString words = {0};
    short_string_add_source(&words, source);
    if (site.line) {
        add(&words, ":");
        add_short(&words, units_decimal(site.line, 0));
    }
    return words;
}

ShortString describe_frame(const Snapshot *snapshot, EdgeIndex edge) {
    const Graph *graph = &snapshot->graph;
    ShortString words = {0};
    ObjectIndex proto = edge_frame(graph, edge);
    if (proto != NO_ID)
        short_string_add(&words, proto_name(graph, &snapshot->classes, proto));
    if (proto != NO_ID && !words.size)
        describe_object(snapshot, proto, &words);
    return words;
}

static ShortString describe_literal(EdgeKind kind, uint64_t bits) {
    ShortString words = {0};
    double number;
    memcpy(&number, &bits, sizeof number);
    if (kind == EDGE_FLOAT)
        (void)snprintf(words.bytes, sizeof words.bytes, "%.14g", number);
    else
        (void)snprintf(words.bytes, sizeof words.bytes,
                       kind == EDGE_INTEGER ? "%" PRId64 : "0x%" PRIx64, bits);
    words.size = strlen(words.bytes);
    return words;
}

ShortString describe_edge_name(const Snapshot *snapshot, EdgeIndex edge) {
    static const char *const LUA_TYPES[] = {"nil",      "boolean",  "light userdata",
                                            "number",   "string",   "table",
                                            "function", "userdata", "thread"};
    const Graph *graph = &snapshot->graph;
    EdgeKind kind = edge_kind(graph, edge);
    uint32_t name = edge_name(graph, edge);
    ShortString words = {0};
    if (kind == EDGE_BOOLEAN)
        add(&words, name ? "true" : "false");
    else if (kind == EDGE_TYPE_METATABLE)
        add(&words, LUA_TYPES[name % COUNT_OF(LUA_TYPES)]);
    else if (EDGE_NAMINGS[kind] == NAMED_BY_NUMBER)
        words = units_decimal(name, 0);
    else if (EDGE_NAMINGS[kind] == NAMED_BY_LITERAL)
        words = describe_literal(kind, graph->literals.items[name]);
    else if (EDGE_NAMINGS[kind] == NAMED_BY_OBJECT)
        short_string_add(&words, class_name(&snapshot->classes, name));
    else
        short_string_add_name(&words, edge_variable(graph, edge));
    return words;
}

static bool is_any_key(const Snapshot *snapshot, ObjectIndex source, EdgeIndex edge) {
    EdgeKind kind = edge_kind(&snapshot->graph, edge);
    if (kind == EDGE_FIELD)
        return !key_is_fixed(&snapshot->classes, source, edge_name(&snapshot->graph, edge));
    return kind <= EDGE_REF && kind != EDGE_BOOLEAN;
}

static void add_key(const Snapshot *snapshot, EdgeIndex edge, ShortString *words) {
    const Graph *graph = &snapshot->graph;
    EdgeKind kind = edge_kind(graph, edge);
    Span text = edge_variable(graph, edge);
    if (kind == EDGE_FIELD && is_identifier(text) && text.size <= LONGEST_NAME &&
        !object_text_is_cut(graph, edge_name(graph, edge))) {
        add(words, ".");
        short_string_add(words, text);
    } else if (kind == EDGE_FIELD) {
        add(words, "[");
        key_add_quoted(graph, &snapshot->classes, edge_name(graph, edge), words);
        add(words, "]");
    } else {
        add(words, kind == EDGE_ENTRY ? "[<" : "[");
        add_short(words, describe_edge_name(snapshot, edge));
        add(words, kind == EDGE_ENTRY ? ">]" : "]");
    }
}

ShortString describe_edge(const Snapshot *snapshot, ObjectIndex source, EdgeIndex edge,
                          bool general) {
    EdgeKind kind = edge_kind(&snapshot->graph, edge);
    ShortString words = {0};
    if (general && is_any_key(snapshot, source, edge)) {
        add(&words, "[*]");
    } else if (kind <= EDGE_REF) {
        add_key(snapshot, edge, &words);
    } else if (kind == EDGE_TYPE_METATABLE) {
        words = describe_edge_name(snapshot, edge);
        add(&words, " metatable");
    } else {
        words = describe_frame(snapshot, edge);
        short_string_add_member(&words, " -> ",
                                span_of(kind == EDGE_GLOBALS ? "_G" : EDGE_KIND_NAMES[kind]));
        ShortString name = describe_edge_name(snapshot, edge);
        if (name.size && kind != EDGE_EPHEMERON && kind != EDGE_CONSTANT)
            short_string_add_member(&words, " ", short_string_span(&name));
    }
    return words;
}

ObjectIndex ephemeron_table(const Graph *graph, EdgeIndex edge) {
    if (edge_is_conditional(graph, edge))
        return edge_source(graph, edge);
    return edge_kind(graph, edge) == EDGE_EPHEMERON ? edge_name(graph, edge) : NO_ID;
}

ObjectIndex edge_waiting_body(const Graph *graph, EdgeIndex edge) {
    bool is_under_all_calls =
        edge_kind(graph, edge) == EDGE_TEMPORARY && edge_frame(graph, edge) == NO_ID;
    return is_under_all_calls ? object_proto(graph, edge_target(graph, edge)) : NO_ID;
}

/* A coroutine holds its function in the same way before and after it has started. */
static uint64_t plain_signature(const Snapshot *snapshot, ObjectIndex source, EdgeIndex edge) {
    const Graph *graph = &snapshot->graph;
    EdgeKind kind = edge_kind(graph, edge);
    if (is_any_key(snapshot, source, edge))
        return ANY_KEY;
    ObjectIndex body = edge_waiting_body(graph, edge);
    kind = body == NO_ID ? kind : EDGE_CALL;
    uint64_t signature = name_hash(kind, edge_variable(graph, edge));
    if (EDGE_NAMINGS[kind] == NAMED_BY_NUMBER && kind != EDGE_CONSTANT)
        return hash_word(signature, edge_name(graph, edge));
    ObjectIndex proto = body == NO_ID ? edge_frame(graph, edge) : body;
    if (proto == NO_ID)
        return signature;
    const Extra *extra = object_extra(graph, proto);
    return hash_span(hash_word(signature, extra->line), pool_get(&graph->captions, extra->source));
}

uint64_t edge_signature(const Snapshot *snapshot, ObjectIndex source, EdgeIndex edge) {
    ObjectIndex table = ephemeron_table(&snapshot->graph, edge);
    if (table == NO_ID)
        return plain_signature(snapshot, source, edge);
    if (table == STATE || !is_live(&snapshot->shortest_paths, table))
        return EDGE_EPHEMERON;
    Step step = snapshot_last_step(snapshot, table);
    return hash_word(EDGE_EPHEMERON, plain_signature(snapshot, step.from, step.edge));
}
