/* The members of a list or a tree each have a path of their own, so paths are compared in two
 * steps. A "region" is a cluster's members at one general path, with all that lie in a recursive
 * structure below them. The heaviest region wins, and within it the path that has a majority. */
#include "lheap/analysis/cluster_origins.h"

#include <errno.h>

enum { ANCESTORS_TRIED = 8 };

typedef struct {
    uint32_t parent;
    uint32_t cluster;
    uint64_t path; /* a hash of the general path to its first member */
    uint32_t twin; /* the first region of this cluster and path, which has the sums of them all */
    ObjectIndex first;
    int64_t own;      /* the bytes of all members */
    int64_t retained; /* by the outermost members */
} Region;

typedef struct {
    uint32_t region;
    uint32_t path; /* a hash of the object's own general path */
} Place;

/* Boyer and Moore's vote for a majority, with weights. */
typedef struct {
    uint32_t region;
    uint32_t path;
    int64_t lead;
    int64_t support;
    ObjectIndex first;
} Election;

typedef struct {
    const Snapshot *snapshot;
    const uint32_t *cluster_of;
    VEC(Region) regions;
    Map children;
    Map twins;
    VEC(Place) places;       /* by object */
    VEC(uint8_t) is_nested;  /* by object: its path passes through another of its cluster */
    VEC(Election) elections; /* by cluster */
} Survey;

static int64_t own_bytes(const Snapshot *snapshot, ObjectIndex object) {
    return object_bytes(&snapshot->graph, object) + object_external(&snapshot->graph, object);
}

/* What a member retains. A nested one gives 0, since the member above it retains it. */
static int64_t outer_weight(const Survey *survey, ObjectIndex object) {
    const Snapshot *snapshot = survey->snapshot;
    if (survey->is_nested.items[object])
        return 0;
    return retained_bytes(&snapshot->graph, &snapshot->dominators, object) +
           retained_external(&snapshot->graph, &snapshot->dominators, object);
}

/* Saturates. A member far below another of its cluster is not seen to be nested, and counts twice,
 * so the sum can exceed the heap. */
static void add_weight(int64_t *sum, int64_t weight) {
    *sum = *sum > INT64_MAX - weight ? INT64_MAX : *sum + weight;
}

static uint32_t enclosing_region(const Survey *survey, uint32_t region, uint32_t cluster) {
    for (int i = 0; i < ANCESTORS_TRIED && region != NO_ID; i++) {
        if (survey->regions.items[region].cluster == cluster)
            return region;
        region = survey->regions.items[region].parent;
    }
    return NO_ID;
}

/* NO_ID for lack of memory. */
static uint32_t region_below(Survey *survey, uint32_t parent, uint64_t step, ObjectIndex object) {
    uint32_t cluster = survey->cluster_of[object];
    uint64_t key = hash_word(step, (uint64_t)parent << 32 | cluster);
    uint32_t id = map_get(&survey->children, key);
    if (id != NO_ID)
        return id;
    id = (uint32_t)survey->regions.count;
    uint64_t path = hash_word(hash_word(0, step), survey->regions.items[parent].path);
    uint64_t twin_key = hash_word(path, cluster);
    uint32_t twin = map_get(&survey->twins, twin_key);
    Region region = {parent, cluster, path, twin == NO_ID ? id : twin, object};
    bool stored = VEC_PUSH(&survey->regions, region) && map_put(&survey->children, key, id) &&
                  map_put(&survey->twins, twin_key, region.twin);
    return stored ? id : NO_ID;
}

static bool place_object(Survey *survey, ObjectIndex object) {
    const Snapshot *snapshot = survey->snapshot;
    Step step = snapshot_last_step(snapshot, object);
    Place holder = survey->places.items[step.from];
    uint64_t signature = edge_signature(snapshot, step.from, step.edge);
    uint32_t id = enclosing_region(survey, holder.region, survey->cluster_of[object]);
    survey->is_nested.items[object] = id != NO_ID;
    id = id != NO_ID ? id : region_below(survey, holder.region, signature, object);
    if (id == NO_ID)
        return false;
    survey->places.items[object] =
        (Place){id, (uint32_t)hash_word(hash_word(0, signature), holder.path)};
    Region *sums = &survey->regions.items[survey->regions.items[id].twin];
    sums->own += own_bytes(snapshot, object);
    add_weight(&sums->retained, outer_weight(survey, object));
    return true;
}

/* The outermost members usually retain the rest. If something else refers to those too, the
 * members' own bytes are the larger sum. */
static int64_t region_weight(const Region *region) {
    return region->own > region->retained ? region->own : region->retained;
}

/* Of equals the first wins, which is nearest the roots. */
static void choose_regions(Survey *survey) {
    const Region *regions = survey->regions.items;
    for (size_t cluster = 0; cluster < survey->elections.count; cluster++)
        survey->elections.items[cluster] = (Election){.region = NO_ID, .first = NO_ID};
    for (uint32_t id = 0; id < survey->regions.count; id++) {
        uint32_t *best = &survey->elections.items[regions[id].cluster].region;
        if (*best == NO_ID || region_weight(&regions[id]) > region_weight(&regions[*best]))
            *best = id;
    }
}

static void vote(Election *election, uint32_t path, int64_t weight) {
    if (path == election->path) {
        add_weight(&election->lead, weight);
    } else if (weight <= election->lead) {
        election->lead -= weight;
    } else {
        election->path = path;
        election->lead = weight - election->lead;
    }
}

/* The first round finds the only path that may have a majority, and the second weighs it. */
static void hold_round(Survey *survey, bool is_first) {
    const Ids *order = &survey->snapshot->shortest_paths.order;
    for (size_t i = 1; i < order->count; i++) {
        ObjectIndex object = order->items[i];
        Place place = survey->places.items[object];
        Election *election = &survey->elections.items[survey->cluster_of[object]];
        if (survey->regions.items[place.region].twin != election->region)
            continue;
        if (is_first) {
            vote(election, place.path, outer_weight(survey, object));
        } else if (place.path == election->path) {
            add_weight(&election->support, outer_weight(survey, object));
            election->first = election->first == NO_ID ? object : election->first;
        }
    }
}

static void choose_examples(Survey *survey, Ids *examples) {
    choose_regions(survey);
    hold_round(survey, true);
    hold_round(survey, false);
    for (size_t cluster = 0; cluster < survey->elections.count; cluster++) {
        const Election *election = &survey->elections.items[cluster];
        if (election->region == NO_ID)
            continue;
        const Region *region = &survey->regions.items[election->region];
        examples->items[cluster] =
            election->support > region->retained / 2 ? election->first : region->first;
    }
}

/* A sampled recording knows the sites of only some members. */
static bool choose_sites(const Survey *survey, ClusterSites *sites) {
    const Graph *graph = &survey->snapshot->graph;
    Map ids = {0};
    VEC(int64_t) sums = {0}; /* first each cluster's largest, then one for each of its sites */
    bool done = VEC_EXTEND(&sums, sites->count);
    for (size_t cluster = 0; cluster < sites->count; cluster++)
        sites->items[cluster] = (Site){NO_ID, 0};
    for (ObjectIndex object = 0; done && object < graph->sites.count; object++) {
        Site site = object_site(graph, object);
        if (site.function == NO_ID)
            continue;
        uint32_t cluster = survey->cluster_of[object];
        uint64_t key = hash_word(hash_word(0, cluster), (uint64_t)site.function << 32 | site.line);
        uint32_t id = map_get(&ids, key);
        if (id == NO_ID) {
            id = (uint32_t)sums.count;
            done = VEC_PUSH(&sums, 0) && map_put(&ids, key, id);
        }
        if (done && (sums.items[id] += own_bytes(survey->snapshot, object)) > sums.items[cluster]) {
            sums.items[cluster] = sums.items[id];
            sites->items[cluster] = site;
        }
    }
    map_free(&ids);
    VEC_FREE(&sums);
    return done;
}

Status cluster_origins_find(const Snapshot *snapshot, const uint32_t *cluster_of, Ids *examples,
                            ClusterSites *sites) {
    const Ids *order = &snapshot->shortest_paths.order;
    size_t count = snapshot->graph.objects.count;
    Survey survey = {snapshot, cluster_of};
    bool done = VEC_LARGE(&survey.places, count) && VEC_LARGE(&survey.is_nested, count) &&
                VEC_EXTEND(&survey.elections, examples->count) &&
                VEC_EXTEND(sites, examples->count) &&
                VEC_PUSH(&survey.regions, ((Region){NO_ID, cluster_of[STATE], .first = STATE}));
    for (size_t i = 1; done && i < order->count; i++)
        done = place_object(&survey, order->items[i]);
    if (done)
        choose_examples(&survey, examples);
    done = done && choose_sites(&survey, sites);
    VEC_FREE(&survey.regions);
    map_free(&survey.children);
    map_free(&survey.twins);
    VEC_FREE(&survey.places);
    VEC_FREE(&survey.is_nested);
    VEC_FREE(&survey.elections);
    return done ? STATUS_OK : ENOMEM;
}
