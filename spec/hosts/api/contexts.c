/* Scenes of labels and zones. */
#include "scenes.h"

#include <pthread.h>

/* lprof reads a faster clock than the host's, which it keeps this close. */
#define CLOCK_SLACK 0.00002

/* Bounds for the time of some passes, from readings inside and outside their calls. */
typedef struct {
    int count;
    double least;
    double most;
} Stopwatch;

static void begin(lua_State *L, const char *name, Stopwatch *watch) {
    watch->most -= now();
    lprof_zone_begin(L, name);
    watch->least -= now();
}

static void end(lua_State *L, Stopwatch *watch) {
    watch->least += now();
    lprof_zone_end(L);
    watch->most += now();
    watch->count++;
}

static bool agrees(const lprof_Rows *zones, const char *name, Stopwatch watch) {
    const lprof_Row *zone = find_row(zones, name);
    double slack = CLOCK_SLACK * watch.count;
    return zone && zone->count == watch.count && zone->total > watch.least - slack &&
           zone->total < watch.most + slack && zone->longest <= zone->total &&
           zone->longest >= zone->total / watch.count - 1e-9;
}

static lprof_Rows *zones_of(const lprof_Result *profile) {
    lprof_Rows *zones;
    SUCCEEDS(lprof_rows(profile, "zones", NULL, &zones));
    return zones;
}

static double tables_where(const lprof_Result *profile, lprof_Filter filter) {
    lprof_Result *part;
    SUCCEEDS(lprof_filter(profile, &filter, &part));
    return tables_in(part);
}

#define IN_ZONE(profile, name) tables_where(profile, (lprof_Filter){.zone = (name)})
#define LABELLED(profile, name, text)                                                              \
    tables_where(profile, (lprof_Filter){.key = (name), .value = (text)})

static lprof_Result *finish(lua_State *L, lprof_Recording *recording) {
    lprof_Result *profile;
    SUCCEEDS(lprof_stop(recording, &profile));
    lua_close(L);
    return profile;
}

static void zones_by_the_clock(void) {
    enum { FRAMES = 3 };
    lua_State *L = luaL_newstate();
    lprof_Recording *recording;
    SUCCEEDS(lprof_start_cpu(L, NULL, &recording));
    Stopwatch updates = {0};
    Stopwatch physics[FRAMES] = {0};
    for (int i = 0; i < FRAMES; i++) {
        begin(L, "update", &updates);
        for (int pass = 0; pass <= i; pass++) {
            begin(L, "physics", &physics[i]);
            pass_time(0.003);
            end(L, &physics[i]);
            pass_time(0.002);
        }
        end(L, &updates);
        lprof_frame(L);
        lprof_Frame frame = {sizeof frame};
        SUCCEEDS(lprof_last_frame(recording, &frame));
        EXPECT(frame.zones.count == 2 && strcmp(frame.zones.items[0]->name, "update") == 0);
        EXPECT(agrees(&frame.zones, "physics", physics[i]));
    }
    lprof_Result *profile = finish(L, recording);
    lprof_Rows *zones = zones_of(profile);
    EXPECT(zones->count == 2 && agrees(zones, "update", updates));
    lprof_free_rows(zones);
    SUCCEEDS(lprof_save(profile, "zones.lprof"));
    lprof_free(profile);
    SUCCEEDS(lprof_load("zones.lprof", &profile));
    for (int i = 0; i < FRAMES; i++) {
        lprof_Result *frame;
        SUCCEEDS(lprof_filter(profile, &(lprof_Filter){.frame = i + 1}, &frame));
        zones = zones_of(frame);
        EXPECT(agrees(zones, "physics", physics[i]));
        lprof_free_rows(zones);
        lprof_free(frame);
    }
    lprof_free(profile);
}

static int load_level(lua_State *L) {
    lprof_zone_begin(L, "load");
    lua_call(L, 0, 0);
    lprof_zone_end(L);
    return 0;
}

static void error_in_a_zone(void) {
    lua_State *L = new_state();
    lua_register(L, "load_level", load_level);
    lprof_Recording *recording = record_blocks(L);
    Stopwatch turns = {0};
    for (int i = 0; i < 300; i++) {
        begin(L, "turn", &turns);
        run(L, "assert(not pcall(load_level, function() make(2) error('no level') end))");
        end(L, &turns);
        run(L, "make(1)");
    }
    lprof_Result *profile = finish(L, recording);
    lprof_Rows *zones = zones_of(profile);
    EXPECT(agrees(zones, "turn", turns) && find_row(zones, "load")->count == 300);
    EXPECT(IN_ZONE(profile, "turn") == 600 && IN_ZONE(profile, "load") == 600);
    lprof_free_rows(zones);
    EXPECT(tables_in(profile) == 900);
}

static void refuse_labels(lua_State *L) {
    FAILS(lprof_set_label(NULL, "key", "value"), "the state is NULL");
    FAILS(lprof_set_label(L, NULL, "value"), "key is NULL");
    FAILS(lprof_set_label(L, "", "value"), "must not be empty");
    FAILS(lprof_set_label(L, "(zone)", "value"), "start with '('");
    int status = 0;
    for (char key[] = "a"; key[0] <= 'z' && !status; key[0]++)
        status = lprof_set_label(L, key, "value");
    FAILS(status, "cannot set the label '");
}

static void mismatches(void) {
    lprof_zone_begin(NULL, "nowhere");
    lprof_zone_end(NULL);
    lua_State *L = luaL_newstate();
    lprof_zone_end(L);
    /* This is the first that lprof hears of the state. */
    lprof_zone_begin(L, "early");
    EXPECT(lua_gettop(L) == 0);
    prepare_state(L);
    lprof_Recording *recording = record_blocks(L);
    lprof_zone_begin(L, NULL);
    run(L, "make(1)");
    lprof_zone_end(L);
    run(L, "make(20)");
    lprof_zone_end(L);
    run(L, "make(300) scripts = lprof.zone('script')");
    lprof_zone_end(L);
    lprof_zone_end(lua_newthread(L));
    run(L, "make(4000) scripts:close() make(50000)");
    refuse_labels(L);
    lprof_Result *profile = finish(L, recording);
    EXPECT(IN_ZONE(profile, "(unnamed)") == 1 && IN_ZONE(profile, "early") == 21);
    EXPECT(IN_ZONE(profile, "script") == 4000);
    lprof_free(profile);
}

static lua_State *new_request(lua_State *L) {
    lua_State *request = lua_newthread(L);
    run(L, "function serve(count) while true do make(count) coroutine.yield() end end");
    lua_getglobal(request, "serve");
    return request;
}

/* The first turn says how many tables each will make. */
static void give_turn(lua_State *L, lua_State *request, int tables) {
    lua_pushinteger(request, tables);
    EXPECT(lua_resume(request, L, 1, &(int){0}) == LUA_YIELD);
}

static void scheduler(void) {
    lua_State *L = new_state();
    lua_State *search = new_request(L);
    lua_State *login = new_request(L);
    char route[] = "/search";
    SUCCEEDS(lprof_set_label(search, "route", route));
    route[1] = 'X';
    give_turn(L, search, 100);
    give_turn(L, login, 1);
    lprof_Recording *recording = record_blocks(L);
    SUCCEEDS(lprof_set_label(login, "route", "/login") || lprof_set_label(L, "route", "idle"));
    Stopwatch request = {0};
    Stopwatch turns = {0};
    begin(search, "request", &request);
    for (int i = 0; i < 3; i++) {
        give_turn(L, search, 0);
        begin(L, "turn", &turns);
        give_turn(L, login, 0);
        end(L, &turns);
        pass_time(0.002);
    }
    end(search, &request);
    SUCCEEDS(lprof_set_label(login, "route", NULL));
    give_turn(L, login, 0);
    give_turn(L, search, 0);
    lprof_Result *profile = finish(L, recording);
    EXPECT(LABELLED(profile, "route", "/search") == 400 &&
           LABELLED(profile, "route", "/login") == 3);
    EXPECT(LABELLED(profile, "route", "idle") == 1 &&
           blocks_of(profile, "labels", "/search") == 400);
    EXPECT(IN_ZONE(profile, "request") == 300 && IN_ZONE(profile, "turn") == 3);
    lprof_Rows *zones = zones_of(profile);
    EXPECT(agrees(zones, "request", request) && agrees(zones, "turn", turns));
    lprof_free_rows(zones);
    lprof_free(profile);
}

static double time_where(const lprof_Result *profile, int suspended) {
    lprof_Result *part;
    lprof_Info info = {sizeof info};
    SUCCEEDS(lprof_filter(profile, &(lprof_Filter){.suspended = suspended}, &part));
    SUCCEEDS(lprof_info(part, &info));
    lprof_free(part);
    return info.time;
}

static void suspended(void) {
    lua_State *L = new_state();
    lua_State *request = new_request(L);
    SUCCEEDS(lprof_set_label(request, "route", "/slow"));
    give_turn(L, request, 0);
    lprof_CpuOptions options = {sizeof options, .suspended = 1};
    lprof_Recording *recording;
    FAILS(lprof_start_cpu(L, &options, &recording), "option 'suspended' needs clock = \"wall\"");
    options.clock = "wall";
    SUCCEEDS(lprof_start_cpu(L, &options, &recording));
    lprof_Result *profile = NULL;
    lprof_Info info = {sizeof info};
    for (double deadline = now() + 60; info.suspended < 0.01;) {
        EXPECT(now() < deadline);
        lprof_free(profile);
        run(L, "for _ = 1, 500000 do end");
        SUCCEEDS(lprof_peek(recording, &profile));
        SUCCEEDS(lprof_info(profile, &info));
    }
    lprof_Rows *routes;
    SUCCEEDS(lprof_rows(profile, "labels", &(lprof_RowOptions){.key = "route"}, &routes));
    EXPECT(find_row(routes, "/slow")->suspended == info.suspended);
    EXPECT(time_where(profile, 1) == info.suspended);
    double rest = info.time - info.suspended - time_where(profile, LPROF_OFF);
    EXPECT(rest > -1e-9 && rest < 1e-9);
    lprof_free_rows(routes);
    lprof_free(profile);
    lprof_free(finish(L, recording));
}

typedef struct {
    lua_State *L;
    lua_State *request;
    pthread_barrier_t handover;
} Job;

/* A thread's exit would end the recording, so it stays until the state has moved on. */
static void *work(void *argument) {
    Job *job = argument;
    SUCCEEDS(lprof_attach_thread(job->L));
    give_turn(job->L, job->request, 0);
    SUCCEEDS(lprof_set_label(job->request, "user", "second"));
    lprof_zone_end(job->request);
    pthread_barrier_wait(&job->handover);
    pthread_barrier_wait(&job->handover);
    return NULL;
}

static void moving_state(void) {
    Job job = {new_state()};
    job.request = new_request(job.L);
    give_turn(job.L, job.request, 10);
    lprof_Recording *recording = record_blocks(job.L);
    SUCCEEDS(lprof_set_label(job.request, "user", "first"));
    lprof_zone_begin(job.request, "request");
    give_turn(job.L, job.request, 0);
    pthread_t worker;
    SUCCEEDS(pthread_barrier_init(&job.handover, NULL, 2));
    SUCCEEDS(pthread_create(&worker, NULL, work, &job));
    pthread_barrier_wait(&job.handover);
    SUCCEEDS(lprof_attach_thread(job.L));
    pthread_barrier_wait(&job.handover);
    pthread_join(worker, NULL);
    give_turn(job.L, job.request, 0);
    lprof_Result *profile = finish(job.L, recording);
    EXPECT(LABELLED(profile, "user", "first") == 20 && LABELLED(profile, "user", "second") == 10);
    EXPECT(IN_ZONE(profile, "request") == 20);
    lprof_free(profile);
}

typedef struct {
    char *bytes;
    size_t used;
} Arena;

static void *from_arena(void *ud, void *block, size_t old_size, size_t size) {
    Arena *arena = ud;
    if (!size)
        return NULL;
    void *fresh = arena->bytes + arena->used;
    arena->used += (size + 15) / 16 * 16;
    return block ? memcpy(fresh, block, old_size < size ? old_size : size) : fresh;
}

/* The host closes some states and only drops others. Some meet lprof first through a label. */
static void states_at_one_address(void) {
    static _Alignas(16) char bytes[1 << 20];
    for (int i = 0; i < 8; i++) {
        static Arena arena;
        arena = (Arena){bytes};
        lua_State *L = lua_newstate(from_arena, &arena);
        if (i & 1)
            SUCCEEDS(lprof_openlibs(L));
        SUCCEEDS(lprof_set_label(L, "state", "new"));
        lprof_Recording *recording = record_blocks(prepare_state(L));
        run(L, "make(7)");
        SUCCEEDS(lprof_set_label(L, "state", "old"));
        lprof_Result *profile;
        SUCCEEDS(lprof_stop(recording, &profile));
        EXPECT(LABELLED(profile, "state", "new") == 7);
        lprof_free(profile);
        if (i >= 4)
            lua_close(L);
    }
}

const Scene CONTEXT_SCENES[] = {{"states_at_one_address", states_at_one_address},
                                {"zones_by_the_clock", zones_by_the_clock},
                                {"error_in_a_zone", error_in_a_zone},
                                {"mismatches", mismatches},
                                {"scheduler", scheduler},
                                {"suspended", suspended},
                                {"moving_state", moving_state},
                                {NULL, NULL}};
