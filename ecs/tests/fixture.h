// A world in memory with every storage mode and kind of archetype, and shorthand for looking at it.
#ifndef TARN_ECS_TESTS_FIXTURE_H
#define TARN_ECS_TESTS_FIXTURE_H

#include <tarn/ecs.h>

#include "revision/tests/support.h"

// A component that is one int64_t, for number() and put().
#define NUMBER_COMPONENT(Type, mode, field, ...) \
    typedef struct {                             \
        int64_t field;                           \
    } Type;                                      \
    TARN_COMPONENT(Type, mode, field, ##__VA_ARGS__)

NUMBER_COMPONENT(Wallet, TARN_VERSIONED, gold, TARN_DEFAULTS(.gold = 5));
NUMBER_COMPONENT(Fuel, TARN_SINGLE_VERSION, litres, TARN_DEFAULTS(.litres = 50));
NUMBER_COMPONENT(Glow, TARN_TRANSIENT, level);
NUMBER_COMPONENT(Cargo, TARN_VERSIONED, tons, TARN_DEFAULTS(.tons = 7));
NUMBER_COMPONENT(Heat, TARN_SINGLE_VERSION, degrees); // in no archetype
NUMBER_COMPONENT(Stranger, TARN_VERSIONED, secret);   // not in the world's schema
TARN_TAG(Cursed);

typedef struct {
    float x, y, z;
} Position;
TARN_COMPONENT(Position, TARN_SINGLE_VERSION, x, y, z);

typedef struct {
    tarn_id home, escorts[2], seen;
} Route;
TARN_COMPONENT(Route, TARN_VERSIONED, TARN_LINK(home, Port), TARN_LINK(escorts, Ship), TARN_ANY_LINK(seen));

TARN_ARCHETYPE(Port, Wallet, Fuel, TARN_CLOSED);
TARN_ARCHETYPE(Ship, Position, Wallet, Fuel, Glow, Route);
TARN_ARCHETYPE(Tanker, TARN_PARENT(Ship), Cargo);
TARN_ARCHETYPE(Wisp, Glow, Wallet, TARN_NOT_STORED);
TARN_ARCHETYPE(Raft, Stranger, Wallet); // not in the world's schema

#define FIXTURE_SCHEMA TARN_SCHEMA(Port, Ship, Tanker, Wisp, TARN_EXTRA(Heat), TARN_EXTRA(Cursed))

#define C(Type) TARN_COMPONENT_OF(Type)
#define A(Name) TARN_ARCHETYPE_OF(Name)
#define VALUE(Type, ...) TARN_VALUE(Type, &(Type){__VA_ARGS__})

// The world is named "harbor". It must not move.
typedef struct fixture {
    meter meter;
    tarn_world *world;
    tarn_access direct;
} fixture;

// `variant` is "threaded" or "single". Closing checks that nothing has leaked.
void fixture_open(fixture *f, const char *variant, tarn_world_options options);
void fixture_close(fixture *f);

// A test with a fixture `f`. Any further arguments set the world's options.
#define WORLD_TEST(name, ...) FIXTURE_TEST(name, (__VA_ARGS__), "threaded", "single")
#define THREADS_TEST(name, ...) FIXTURE_TEST(name, (__VA_ARGS__), "threaded")
#define FIXTURE_UNWRAP(...) __VA_ARGS__
#define FIXTURE_TEST(name, options, ...)                                                      \
    static void name(fixture *f);                                                             \
    TEST_VARIANTS(name, __VA_ARGS__) {                                                        \
        static fixture f;                                                                     \
        fixture_open(&f, variant, (tarn_world_options){.env = NULL, FIXTURE_UNWRAP options}); \
        name(&f);                                                                             \
        fixture_close(&f);                                                                    \
    }                                                                                         \
    static void name(fixture *f)

tarn_access open_direct(fixture *f);
tarn_access open_snapshot(fixture *f);
tarn_access open_commands(fixture *f);
tarn_playback_result play(tarn_access commands);
tarn_stats stats_of(fixture *f);
tarn_archetype_info info_of(fixture *f, const tarn_archetype *archetype);
uint64_t row_of(fixture *f, tarn_id id);

#define QUERY(f, ...) make_query((f), &(tarn_filter){__VA_ARGS__})
tarn_query *make_query(fixture *f, const tarn_filter *filter);

// Spawns with a Wallet of `gold`, and a Fuel of `gold + 1`.
tarn_id spawn(tarn_access access, const tarn_archetype *archetype, int64_t gold);
// The same, with `gold` going up by one from each entity to the next.
void spawn_many(tarn_access access, const tarn_archetype *archetype, size_t count, int64_t gold,
                tarn_id *ids);

// A NUMBER_COMPONENT's value, or one of these.
enum { ABSENT = -1, DEAD = -2 };
#define NUMBER(access, id, Type) number((access), (id), C(Type))
int64_t number(tarn_access access, tarn_id id, const tarn_component *component);
#define PUT(access, id, Type, value) tarn_set((access), (id), Type, &(Type){value})

#define STATE(access, id, Type) state_of((access), (id), C(Type))
tarn_state state_of(tarn_access access, tarn_id id, const tarn_component *component);

uint64_t count_of(tarn_access access, tarn_query *query);

// Whether slot `i` of the step holds a match, in a loop of clusters or of runs.
static inline bool slot_matches(const tarn_iter *it, bool clusters, size_t i) {
    return !clusters || it->matches >> i & 1;
}

// Stores the ids that a loop visits, in order, and returns how many there are. `options` may be NULL.
size_t visit(tarn_access access, tarn_query *query, const tarn_loop_options *options, tarn_id *ids,
             size_t capacity);

// The sum of a NUMBER_COMPONENT's column, which runs and clusters must agree on.
int64_t sum_of(tarn_access access, tarn_query *query, const tarn_component *component);

void sort_ids(tarn_id *ids, size_t count);

// The count, runs, clusters and split loops all give exactly these ids, in any order.
#define CHECK_MATCHES(access, query, ...)                                    \
    (test_note("matches at line %d", __LINE__),                              \
     check_matches((access), (query), (const tarn_id[]){0, __VA_ARGS__} + 1, \
                   sizeof((const tarn_id[]){0, __VA_ARGS__}) / sizeof(tarn_id) - 1))
void check_matches(tarn_access access, tarn_query *query, const tarn_id *expected, size_t count);

// How messages name an entity. The text lasts until this thread's next call.
const char *named(fixture *f, tarn_id id);

// Covers every entity's id, states and values as the accessor sees them, but not their order.
uint64_t digest_of(tarn_access access);

// The newest state's digest, with the world's counters.
uint64_t fingerprint(fixture *f);

// As CHECK_FAILS, and the world is unchanged.
#define CHECK_REFUSED(f, call, status, words)     \
    do {                                          \
        uint64_t before_refusal = fingerprint(f); \
        CHECK_FAILS(call, status, words);         \
        CHECK_EQ(fingerprint(f), before_refusal); \
    } while (0)

// Runs `step(f, 0, context)`, `step(f, 1, context)`... in a new world for each allocation that they make, and
// refuses that one. The step that meets it must fail with TARN_NO_MEMORY and change nothing, or get by
// without. It is then run again, and the world must end with the numbers of an undisturbed one.
typedef struct workload {
    int steps;
    tarn_status (*step)(fixture *f, int step, void *context);
    void *context;
} workload;
void fail_each_allocation(const char *variant, workload work);

#endif
