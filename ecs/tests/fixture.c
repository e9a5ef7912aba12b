#include "ecs/tests/fixture.h"

#include <stdio.h>
#include <stdlib.h>

void fixture_open(fixture *f, const char *variant, tarn_world_options options) {
    meter_init(&f->meter);
    options.name = "harbor";
    options.schema = FIXTURE_SCHEMA;
    options.single_threaded = strcmp(variant, "single") == 0;
    options.env = &f->meter.env;
    OK(tarn_create(&options, &f->world));
    f->direct = open_direct(f);
}

void fixture_close(fixture *f) {
    OK(tarn_close(f->world));
    meter_check_empty(&f->meter);
}

static tarn_access open_with(fixture *f, tarn_status (*open)(tarn_world *, tarn_access *)) {
    tarn_access access;
    OK(open(f->world, &access));
    return access;
}

tarn_access open_direct(fixture *f) {
    return open_with(f, tarn_direct_open);
}

tarn_access open_snapshot(fixture *f) {
    return open_with(f, tarn_snapshot_open);
}

tarn_access open_commands(fixture *f) {
    return open_with(f, tarn_commands_open);
}

tarn_playback_result play(tarn_access commands) {
    tarn_playback_result result;
    OK(tarn_playback(commands, &result));
    return result;
}

tarn_stats stats_of(fixture *f) {
    tarn_stats stats;
    OK(tarn_get_stats(f->world, &stats));
    return stats;
}

tarn_archetype_info info_of(fixture *f, const tarn_archetype *archetype) {
    tarn_archetype_info info;
    OK(tarn_describe_archetype(f->world, archetype, &info));
    return info;
}

uint64_t row_of(fixture *f, tarn_id id) {
    tarn_location location;
    OK(tarn_locate(f->world, id, &location));
    return (uint64_t)location.cluster * 64 + location.slot;
}

tarn_query *make_query(fixture *f, const tarn_filter *filter) {
    tarn_query *query;
    OK(tarn_query_create(f->world, filter, &query));
    return query;
}

tarn_id spawn(tarn_access access, const tarn_archetype *archetype, int64_t gold) {
    tarn_id id = 0;
    OK(tarn_spawn_values(access, archetype, 1, &id, TARN_VALUES(VALUE(Wallet, gold), VALUE(Fuel, gold + 1))));
    return id;
}

// Zeroed, and never null.
static void *scratch(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    REQUIRE(memory);
    return memory;
}

void spawn_many(tarn_access access, const tarn_archetype *archetype, size_t count, int64_t gold,
                tarn_id *ids) {
    int64_t *numbers = scratch(count + 1, sizeof *numbers);
    for (size_t i = 0; i <= count; i++) numbers[i] = gold + (int64_t)i;
    tarn_status status = tarn_spawn_values(
        access, archetype, count, ids, TARN_VALUES({C(Wallet), numbers, true}, {C(Fuel), numbers + 1, true}));
    free(numbers);
    OK(status);
}

int64_t number(tarn_access access, tarn_id id, const tarn_component *component) {
    int64_t value = 0;
    tarn_status status = tarn_get_sized(access, id, component, &value, sizeof value);
    if (status == TARN_ABSENT) return ABSENT;
    if (status == TARN_NOT_FOUND) return DEAD;
    OK(status);
    return value;
}

tarn_state state_of(tarn_access access, tarn_id id, const tarn_component *component) {
    tarn_state state;
    OK(tarn_component_state(access, id, component, &state));
    CHECK_EQ(tarn_has_component(access, id, component), state == TARN_STATE_ENABLED);
    return state;
}

uint64_t count_of(tarn_access access, tarn_query *query) {
    uint64_t count;
    OK(tarn_count(access, query, &count));
    return count;
}

size_t visit(tarn_access access, tarn_query *query, const tarn_loop_options *options, tarn_id *ids,
             size_t capacity) {
    size_t count = 0;
    tarn_iter it = tarn_iterate_with(access, query, options);
    while (tarn_next(&it)) {
        const tarn_id *step = tarn_ids(&it);
        for (size_t i = 0; i < it.count; i++) {
            if (!slot_matches(&it, options && options->clusters, i)) continue;
            REQUIRE(count < capacity);
            CHECK_EQ(tarn_id_route(step[i]), it.route);
            ids[count++] = step[i];
        }
    }
    OK(it.status);
    return count;
}

int64_t sum_of(tarn_access access, tarn_query *query, const tarn_component *component) {
    int64_t sums[2] = {0, 0};
    for (int clusters = 0; clusters < 2; clusters++) {
        tarn_iter it = tarn_iterate_with(access, query, &(tarn_loop_options){.clusters = clusters});
        while (tarn_next(&it)) {
            const int64_t *column = tarn_iter_column(&it, component);
            for (size_t i = 0; i < it.count; i++)
                if (slot_matches(&it, clusters, i)) sums[clusters] += column[i];
        }
        OK(it.status);
    }
    CHECK_EQ(sums[0], sums[1]);
    return sums[0];
}

static int compare_ids(const void *a, const void *b) {
    tarn_id left = *(const tarn_id *)a, right = *(const tarn_id *)b;
    return (left > right) - (left < right);
}

void sort_ids(tarn_id *ids, size_t count) {
    qsort(ids, count, sizeof *ids, compare_ids);
}

void check_matches(tarn_access access, tarn_query *query, const tarn_id *expected, size_t count) {
    CHECK_EQ(count_of(access, query), count);
    tarn_id *sorted = scratch(2 * count, sizeof *sorted), *found = sorted + count;
    memcpy(sorted, expected, count * sizeof *sorted);
    sort_ids(sorted, count);
    for (int way = 0; way < 4; way++) {
        tarn_loop_options options = {.clusters = way & 1, .parts = way & 2 ? 3 : 1};
        test_note("clusters %d, parts %u", options.clusters, options.parts);
        size_t total = 0;
        for (; options.part < options.parts; options.part++)
            total += visit(access, query, &options, found + total, count + 1 - total);
        sort_ids(found, total);
        if (CHECK_EQ(total, count)) CHECK_MEM(found, sorted, count * sizeof *found);
    }
    free(sorted);
}

const char *named(fixture *f, tarn_id id) {
    static _Thread_local char text[TARN_MAX_NAME + 32];
    const tarn_archetype *archetype = tarn_archetype_at(f->world, tarn_id_route(id));
    if (archetype)
        snprintf(text, sizeof text, "%s #%" PRIu64, archetype->name, tarn_id_key(id));
    else
        snprintf(text, sizeof text, "%#" PRIx64, id);
    return text;
}

static uint64_t entity_digest(tarn_access access, tarn_id id, bool with_ids) {
    static _Thread_local uint64_t value[TARN_MAX_COMPONENT_SIZE / 8];
    uint64_t digest = with_ids ? id : tarn_id_route(id);
    const tarn_component *component;
    for (uint32_t i = 0; (component = tarn_component_at(tarn_access_world(access), i)); i++) {
        tarn_state state = state_of(access, id, component);
        if (state == TARN_STATE_ABSENT) continue;
        digest = test_random(&digest) + i * 4 + state;
        if (!component->size || (!with_ids && strcmp(component->name, "Route") == 0)) continue;
        OK(tarn_get_value(access, id, component, value));
        digest = tarn_value_digest(component, value, digest);
    }
    return test_random(&digest);
}

static uint64_t world_digest(tarn_access access, bool with_ids) {
    tarn_query *all;
    OK(tarn_query_create(tarn_access_world(access), &(tarn_filter){0}, &all));
    uint64_t digest = 0;
    tarn_iter it = tarn_iterate(access, all);
    while (tarn_next(&it)) {
        const tarn_id *ids = tarn_ids(&it);
        for (size_t i = 0; i < it.count; i++) digest += entity_digest(access, ids[i], with_ids);
    }
    OK(it.status);
    tarn_query_free(all);
    return digest;
}

uint64_t digest_of(tarn_access access) {
    return world_digest(access, true);
}

uint64_t fingerprint(fixture *f) {
    tarn_access direct = open_direct(f);
    uint64_t digest = digest_of(direct);
    tarn_access_close(direct);
    tarn_stats stats = stats_of(f);
    const uint64_t counters[] = {stats.entities, stats.archetypes, stats.components,
                                 stats.commit,   stats.tick,       stats.structural_version};
    for (size_t i = 0; i < LENGTH(counters); i++) digest = test_random(&digest) + counters[i];
    return digest;
}

// Refuses the request that `*countdown` reaches. The requests that looking at the world makes do not count.
static void run_step(fixture *f, workload work, int step, int64_t *countdown) {
    test_note("step %d", step);
    uint64_t before = fingerprint(f), requests = f->meter.requests;
    f->meter.failing = *countdown > 0 ? requests + (uint64_t)*countdown : 0;
    tarn_fail(TARN_OK, "%s", "");
    tarn_status status = work.step(f, step, work.context);
    bool refused = f->meter.failing && f->meter.requests >= f->meter.failing;
    *countdown -= (int64_t)(f->meter.requests - requests);
    f->meter.failing = 0;
    if (refused && status == TARN_NO_MEMORY) {
        CHECK_CONTAINS(tarn_message(), "memory");
        CHECK_EQ(fingerprint(f), before);
        status = work.step(f, step, work.context);
    }
    OK(status);
}

static uint64_t run_workload(const char *variant, workload work, int64_t *countdown) {
    static fixture f;
    fixture_open(&f, variant, (tarn_world_options){0});
    for (int step = 0; step < work.steps; step++) run_step(&f, work, step, countdown);
    uint64_t digest = world_digest(f.direct, false);
    fixture_close(&f);
    return digest;
}

void fail_each_allocation(const char *variant, workload work) {
    int64_t countdown = 0;
    uint64_t undisturbed = run_workload(variant, work, &countdown);
    int64_t requests = -countdown;
    CHECK(requests > 10);
    for (int64_t refused = 1; refused <= requests; refused++) {
        test_note("request %" PRId64 " of %" PRId64, refused, requests);
        countdown = refused;
        CHECK_EQ(run_workload(variant, work, &countdown), undisturbed);
    }
}
