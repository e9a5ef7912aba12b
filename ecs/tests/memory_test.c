// What allocates, and what happens when an allocation fails.
#include "ecs/tests/fixture.h"

enum { FLEET = 3000, TURNOVER = 8 };

typedef struct simulation {
    fixture *f;
    tarn_access snapshot, commands;
    tarn_query *moving;
    tarn_id ids[FLEET];
    size_t next;
} simulation;

static void tick(simulation *s) {
    OK(tarn_snapshot_renew(s->snapshot));
    tarn_iter it = tarn_iterate(s->snapshot, s->moving);
    while (tarn_next(&it)) {
        const Wallet *wallets = tarn_column(&it, Wallet);
        Fuel *fuel = tarn_column_mut(&it, Fuel);
        for (size_t i = 0; i < it.count; i++) fuel[i].litres += wallets[i].gold;
    }
    OK(it.status);
    tarn_access direct = open_direct(s->f);
    for (int i = 0; i < TURNOVER; i++) {
        tarn_id *id = &s->ids[s->next++ % FLEET];
        OK(PUT(direct, *id, Wallet, 3));
        OK(tarn_add(direct, *id, VALUE(Heat, 4)));
        OK(tarn_destroy(s->commands, *id));
        *id = spawn(s->commands, A(Ship), 5);
        if (i == TURNOVER / 2) play(s->commands);
    }
    tarn_access_close(direct);
    OK(tarn_commands_submit(s->commands));
    OK(tarn_fence(s->f->world));
}

WORLD_TEST(a_steady_tick_allocates_nothing) {
    static simulation s;
    s = (simulation){f, open_snapshot(f), open_commands(f),
                     .moving = QUERY(f, .with = TARN_TYPES(Wallet, Fuel))};
    spawn_many(f->direct, A(Ship), FLEET, 1, s.ids);
    spawn_many(f->direct, A(Port), 10, 1, NULL);
    for (int i = 0; i < 1500; i++) tick(&s);
    uint64_t warm = f->meter.requests;
    for (int i = 0; i < 1500; i++) tick(&s);
    CHECK_EQ(f->meter.requests, warm);
    CHECK_EQ(count_of(f->direct, s.moving), FLEET + 10);
}

WORLD_TEST(an_empty_world_is_small) {
    CHECK_EQ(stats_of(f).memory_bytes, 0);
    CHECK(f->meter.heap_bytes + f->meter.space_bytes < 8 << 20);
}

TEST(a_world_that_cannot_be_made_leaks_nothing) {
    tarn_status status = TARN_NO_MEMORY;
    uint64_t refused = 0;
    while (status == TARN_NO_MEMORY) {
        meter m;
        meter_init(&m);
        m.failing = ++refused;
        tarn_world *world;
        status = tarn_create(&(tarn_world_options){.schema = FIXTURE_SCHEMA, .env = &m.env}, &world);
        CHECK_EQ(status, m.requests >= refused ? TARN_NO_MEMORY : TARN_OK);
        CHECK_EQ(world == NULL, status != TARN_OK);
        tarn_abandon(world);
        meter_check_empty(&m);
    }
    CHECK(refused > 5);
}

typedef struct voyage {
    tarn_id ships[70], port, raft;
    tarn_access snapshot, commands;
    tarn_query *wallets, *cold;
} voyage;

// A loop that failed may have recorded some of its runs, so each try starts afresh.
static tarn_status double_wallets(voyage *v) {
    OK(tarn_commands_clear(v->commands));

    tarn_iter it = tarn_iterate(v->commands, v->wallets);
    while (tarn_next(&it)) {
        Wallet *wallets = tarn_column_mut(&it, Wallet);
        for (size_t i = 0; i < it.count; i++) wallets[i].gold *= 2;
    }
    return it.status;
}

static tarn_status spawn_unnamed(fixture *f, bool spawning) {
    tarn_components set = {0};
    OK(tarn_components_add(f->world, &set, C(Cargo)));
    return spawning ? tarn_spawn_from(f->direct, &set, NULL)
                    : tarn_archetype_for(f->world, &set, &(const tarn_archetype *){0});
}

static tarn_status voyage_step(fixture *f, int step, void *context) {
    voyage *v = context;
    switch (step) {
    case 0: return tarn_spawn(f->direct, Port, &v->port, VALUE(Wallet, 9));
    case 1: return tarn_spawn_batch(f->direct, Ship, 70, v->ships, VALUE(Wallet, 3), VALUE(Cargo, 4));
    case 2: return tarn_snapshot_open(f->world, &v->snapshot);
    case 3: return tarn_commands_open(f->world, &v->commands);
    case 4: return tarn_query_create(f->world, &(tarn_filter){.with = {C(Wallet)}}, &v->wallets);
    case 5: return tarn_query_create(f->world, &(tarn_filter){A(Ship), .without = {C(Heat)}}, &v->cold);
    case 6: return PUT(f->direct, v->port, Wallet, 10);
    case 7: return PUT(f->direct, v->ships[5], Glow, 11);
    case 8: return tarn_add(f->direct, v->ships[69], VALUE(Heat, 12), TARN_DEFAULT(Cursed));
    case 9: return tarn_declare(f->world, TARN_SCHEMA(Raft));
    case 10: return spawn_unnamed(f, false);
    case 11: return spawn_unnamed(f, true);
    case 12: return double_wallets(v);
    case 13: return tarn_spawn(v->commands, Raft, &v->raft, VALUE(Stranger, 13), VALUE(Fuel, 14));
    case 14: return tarn_add(v->commands, v->raft, VALUE(Position, 1, 2, 3));
    case 15: return tarn_remove(v->commands, v->ships[69], Cargo);
    case 16: return tarn_playback(v->commands, NULL);
    case 17: return tarn_count(v->snapshot, v->wallets, &(uint64_t){0});
    case 18: return tarn_destroy_matching(v->commands, v->cold, NULL);
    case 19: return tarn_commands_submit(v->commands);
    case 20: return tarn_fence(f->world);
    case 21: return tarn_snapshot_renew(v->snapshot);
    case 22: return tarn_fence(f->world);
    case 23: return tarn_destroy(f->direct, v->port);
    default: return tarn_trim(f->world);
    }
}

TEST_VARIANTS(any_failed_allocation_leaves_nothing_half_applied_and_leaks_nothing, "threaded", "single") {
    static voyage v;
    fail_each_allocation(variant, (workload){25, voyage_step, &v});
}
