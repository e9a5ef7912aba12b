// What happens to readers when revision_bytes runs out, and to a map that trim is asked to shrink.
#include "ecs/tests/fixture.h"

WORLD_TEST(a_loop_that_is_too_old_does_not_expose_a_newer_one, .revision_bytes = 1 << 20) {
    spawn(f->direct, A(Port), 1);
    tarn_iter forgotten = tarn_iterate(f->direct, QUERY(f, .archetype = A(Port)));
    REQUIRE(tarn_next(&forgotten));
    for (int i = 0; i < 40000; i++) spawn(f->direct, A(Port), 2);
    for (int i = 0; i < 10; i++) spawn(f->direct, A(Ship), 3);
    tarn_iter it = tarn_iterate(f->direct, QUERY(f, .archetype = A(Ship)));
    for (int i = 0; i < 10; i++) spawn(f->direct, A(Ship), 4);
    for (int i = 0; i < 10000; i++) spawn(f->direct, A(Port), 5);
    OK(tarn_trim(f->world));
    size_t visited = 0;
    while (tarn_next(&it)) visited += it.count;
    CHECK_EQ(it.status, TARN_OK);
    CHECK_EQ(visited, 10);
}

WORLD_TEST(a_commit_too_large_for_the_budget_costs_readers_their_snapshots_and_succeeds,
           .revision_bytes = 1 << 20) {
    enum { COUNT = 30000 };
    static tarn_id ids[COUNT];
    spawn_many(f->direct, A(Ship), COUNT, 1, ids);
    tarn_id port = spawn(f->direct, A(Port), 9);
    tarn_access snapshot = open_snapshot(f);
    tarn_iter it = tarn_iterate(f->direct, QUERY(f, .archetype = A(Port)));
    uint64_t destroyed;
    OK(tarn_destroy_matching(f->direct, QUERY(f, .archetype = A(Ship)), &destroyed));
    CHECK_EQ(destroyed, COUNT);
    CHECK_FAILS(tarn_get(snapshot, ids[7], Wallet, &(Wallet){0}), TARN_SNAPSHOT_TOO_OLD, "revision_bytes");
    // A loop over the newest state needs no old values.
    REQUIRE(tarn_next(&it));
    CHECK_EQ(tarn_ids(&it)[0], port);
    OK(tarn_iter_end(&it));
    OK(tarn_snapshot_renew(snapshot));
    CHECK_EQ(NUMBER(snapshot, ids[7], Wallet), DEAD);
    CHECK_EQ(NUMBER(snapshot, port, Wallet), 9);
}

WORLD_TEST(a_large_commit_that_finds_no_memory_costs_no_reader_its_snapshot, .revision_bytes = 1 << 20) {
    enum { COUNT = 30000 };
    static tarn_id ids[COUNT];
    spawn_many(f->direct, A(Ship), COUNT, 1, ids);
    tarn_access commands = open_commands(f), snapshot = open_snapshot(f);
    for (size_t i = 0; i < COUNT; i++) OK(PUT(commands, ids[i], Wallet, -5));
    spawn(commands, A(Port), 9);
    int failures = 0;
    for (uint64_t nth = 1;; nth++, failures++) {
        OK(tarn_trim(f->world));
        // Pages that a failed try has made are kept, so the first few requests are new ones each time.
        f->meter.failing = f->meter.requests + (nth < 64 ? 1 + nth % 2 : nth);
        tarn_status status = tarn_playback(commands, NULL);
        f->meter.failing = 0;
        if (!status) break;
        REQUIRE_EQ(status, TARN_NO_MEMORY);
        REQUIRE_EQ(tarn_component_state(snapshot, ids[7], C(Wallet), &(tarn_state){0}), TARN_OK);
        REQUIRE_EQ(tarn_get_value(snapshot, ids[7], C(Wallet), &(Wallet){0}), TARN_OK);
    }
    CHECK(failures > 0);
    CHECK_EQ(NUMBER(f->direct, ids[7], Wallet), -5);
}

WORLD_TEST(trim_sweeps_the_whole_entity_map_however_few_have_died) {
    enum { KEPT = 100000, PASSING = 20000 };
    static tarn_id ids[KEPT];
    spawn_many(f->direct, A(Port), KEPT, 1, ids);
    OK(tarn_trim(f->world));
    uint64_t before = stats_of(f).memory_bytes;
    for (int round = 0; round < 3; round++) {
        spawn_many(f->direct, A(Port), PASSING, 1, ids);
        for (size_t i = 0; i < PASSING; i++) OK(tarn_destroy(f->direct, ids[i]));
        OK(tarn_trim(f->world));
        // The page that new keys are going to stays.
        CHECK(stats_of(f).memory_bytes <= before + TARN_PAGE_SIZE);
    }
}
