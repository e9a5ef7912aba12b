// Compaction, and memory that follows the live entities.
#include "ecs/tests/fixture.h"

enum { FLEET = 20000, STRIDE = 10, SURVIVORS = FLEET / STRIDE, ENOUGH_FENCES = 100 };

static tarn_id ids[FLEET];

static tarn_id survivor(size_t i) {
    return ids[i * STRIDE + STRIDE - 1];
}

// The survivors differ in their values and states, so a move must carry every column and mask.
static void launch(fixture *f) {
    spawn_many(f->direct, A(Ship), FLEET, 0, ids);
    spawn_many(f->direct, A(Port), 10, 1, NULL);
    for (size_t i = 0; i < SURVIVORS; i++) {
        if (i % 2) OK(tarn_add(f->direct, survivor(i), VALUE(Glow, i), VALUE(Heat, i + 1)));
        if (i % 3) OK(tarn_add(f->direct, survivor(i), VALUE(Cargo, i + 2), TARN_DEFAULT(Cursed)));
        if (i % 5 == 0) OK(tarn_disable(f->direct, survivor(i), Fuel));
        if (i % 7 == 0) OK(tarn_remove(f->direct, survivor(i), Position));
    }
}

static void thin_out(fixture *f) {
    for (size_t i = 0; i < FLEET; i++)
        if (i % STRIDE != STRIDE - 1) OK(tarn_destroy(f->direct, ids[i]));
}

static void fence_enough(fixture *f) {
    for (int i = 0; i < ENOUGH_FENCES; i++) OK(tarn_fence(f->world));
}

WORLD_TEST(fences_make_a_sparse_archetype_dense_and_change_nothing_else) {
    launch(f);
    thin_out(f);
    uint64_t digest = digest_of(f->direct);
    tarn_stats before = stats_of(f);
    CHECK_EQ(info_of(f, A(Ship)).rows, FLEET);
    fence_enough(f);
    tarn_stats after = stats_of(f);
    CHECK(info_of(f, A(Ship)).rows <= 2 * SURVIVORS);
    CHECK(after.rows_moved > 0 && after.rows_moved <= SURVIVORS);
    CHECK(after.memory_bytes < before.memory_bytes / 2);
    CHECK_EQ(digest_of(f->direct), digest);
    CHECK(after.structural_version == before.structural_version && after.revision_bytes == 0);

    // The rows that were left behind hold nothing for their next entities.
    static tarn_id heirs[FLEET];
    OK(tarn_spawn_batch(f->direct, Ship, FLEET, heirs, VALUE(Wallet, 1)));
    for (size_t i = 0; i < FLEET; i++) OK(tarn_enable(f->direct, heirs[i], Glow));
    CHECK_EQ(count_of(f->direct, QUERY(f, .with = TARN_TYPES(Heat))), SURVIVORS / 2);
    CHECK_EQ(sum_of(f->direct, QUERY(f, .with = TARN_TYPES(Glow), .without = TARN_TYPES(Heat)), C(Glow)), 0);
}

WORLD_TEST(a_handle_follows_its_entity_through_a_move_and_misses_once_it_is_destroyed) {
    launch(f);
    tarn_id id = ids[FLEET - 1], heir;
    tarn_entity_mut entity;
    tarn_bound bound;
    Fuel fuel;
    OK(tarn_entity_open_mut(f->direct, id, &entity));
    OK(tarn_bind(f->direct, Ship, Fuel, &bound));
    thin_out(f);
    OK(tarn_read(&entity, Fuel, &fuel));
    fence_enough(f);
    uint64_t row = row_of(f, id);
    CHECK(row < FLEET - 1);
    spawn_many(f->direct, A(Ship), FLEET, 100000, NULL);
    OK(tarn_read(&entity, Fuel, &fuel));
    CHECK_EQ(fuel.litres, FLEET);
    OK(tarn_write(&entity, Fuel, &(Fuel){42}));
    OK(tarn_bound_get(&bound, id, Fuel, &fuel));
    CHECK_EQ(fuel.litres, 42);

    OK(tarn_destroy(f->direct, id));
    OK(tarn_fence(f->world));
    REQUIRE_EQ(row_of(f, heir = spawn(f->direct, A(Ship), 7)), row);
    CHECK_FAILS(tarn_read(&entity, Fuel, &fuel), TARN_NOT_FOUND, named(f, id));
    CHECK_FAILS(tarn_write(&entity, Fuel, &(Fuel){43}), TARN_NOT_FOUND, named(f, id));
    CHECK_EQ(NUMBER(f->direct, heir, Fuel), 8);
}

WORLD_TEST(a_snapshot_from_before_the_deaths_sees_everything_through_any_fences) {
    launch(f);
    tarn_access snapshot = open_snapshot(f);
    uint64_t digest = digest_of(snapshot);
    thin_out(f);
    fence_enough(f);
    CHECK_EQ(digest_of(snapshot), digest);
    for (int i = 0; i < ENOUGH_FENCES; i++) {
        OK(tarn_snapshot_renew(snapshot));
        OK(tarn_fence(f->world));
    }
    CHECK(info_of(f, A(Ship)).rows <= 2 * SURVIVORS);
}

WORLD_TEST(a_snapshot_is_right_while_rows_move_and_others_change) {
    launch(f);
    thin_out(f);
    tarn_access snapshot = open_snapshot(f);
    tarn_entity entity;
    OK(tarn_entity_open(snapshot, ids[FLEET - 1], &entity));
    uint64_t digest = digest_of(snapshot);
    for (size_t round = 0; round < 8; round++) {
        size_t i = SURVIVORS - 300 - round * 100;
        OK(PUT(f->direct, survivor(i), Wallet, -5));
        OK(tarn_remove(f->direct, survivor(i - 1), Wallet));
        OK(tarn_destroy(f->direct, survivor(i - 2)));
        OK(PUT(f->direct, survivor(SURVIVORS - 20 - round * 30), Wallet, -6));
        spawn(f->direct, A(Ship), -7);
        OK(tarn_fence(f->world));
        CHECK_EQ(digest_of(snapshot), digest);
    }
    CHECK(stats_of(f).rows_moved > 0);
    Wallet wallet;
    OK(tarn_read(&entity, Wallet, &wallet));
    CHECK_EQ(wallet.gold, FLEET - 1);
}

WORLD_TEST(no_row_moves_while_a_loop_is_open_on_its_archetype) {
    launch(f);
    thin_out(f);
    size_t visited = 0;
    tarn_iter it = tarn_iterate(f->direct, QUERY(f, .archetype = A(Ship)));
    for (; tarn_next(&it); visited += it.count) {
        if (visited % 100 == 0) OK(tarn_fence(f->world));
        CHECK_EQ(tarn_ids(&it)[0], survivor(visited));
        CHECK_EQ(stats_of(f).rows_moved, 0);
    }
    CHECK(it.status == TARN_OK && visited == SURVIVORS);
    OK(tarn_fence(f->world));
    CHECK(stats_of(f).rows_moved > 0);
}

WORLD_TEST(recorded_commands_find_an_entity_that_has_moved) {
    launch(f);
    thin_out(f);
    tarn_access commands = open_commands(f);
    OK(PUT(commands, ids[FLEET - 1], Wallet, 71));
    OK(PUT(commands, ids[FLEET - 1], Fuel, 72));
    fence_enough(f);
    CHECK(row_of(f, ids[FLEET - 1]) < FLEET - 1);
    CHECK_EQ(play(commands).skipped, 0);
    CHECK_EQ(NUMBER(f->direct, ids[FLEET - 1], Wallet), 71);
    CHECK_EQ(NUMBER(f->direct, ids[FLEET - 1], Fuel), 72);
}

static int64_t memory_of(fixture *f) {
    return (int64_t)stats_of(f).memory_bytes + f->meter.heap_bytes;
}

WORLD_TEST(memory_follows_live_entities_and_not_the_keys_ever_issued) {
    enum { WAVES = 400, WAVE = 2500, SETTLED = 40 };
    static tarn_id wave[WAVE], kept[WAVES];
    tarn_query *doomed = QUERY(f, .archetype = A(Wisp), .without = TARN_TYPES(Cursed));
    uint64_t random = 1;
    int64_t settled = 0;
    for (int i = 0; i < WAVES; i++) {
        OK(tarn_spawn_batch(f->direct, Wisp, WAVE, wave, VALUE(Wallet, 1000 + i)));
        kept[i] = wave[test_random(&random) % WAVE];
        OK(tarn_add(f->direct, kept[i], TARN_DEFAULT(Cursed)));
        OK(tarn_destroy_matching(f->direct, doomed, NULL));
        OK(tarn_fence(f->world));
        if (i == SETTLED) settled = memory_of(f);
    }
    // Four bytes for each key issued would be ten times this.
    CHECK(memory_of(f) - settled < (WAVES - SETTLED) * WAVE * 4 / 10);

    tarn_access before = open_snapshot(f);
    for (int i = 0; i < WAVES; i += 2) OK(tarn_destroy(f->direct, kept[i]));
    OK(tarn_fence(f->world));
    for (int i = 0; i < WAVES; i++) {
        CHECK_EQ(NUMBER(before, kept[i], Wallet), 1000 + i);
        CHECK_EQ(NUMBER(f->direct, kept[i], Wallet), i % 2 ? 1000 + i : DEAD);
        CHECK_EQ(NUMBER(f->direct, kept[i] + tarn_id_make(0, WAVE * WAVES), Wallet), DEAD);
    }
}

WORLD_TEST(a_recorded_spawn_lands_after_its_neighbouring_keys_have_come_and_gone) {
    tarn_access commands = open_commands(f);
    tarn_id first = spawn(f->direct, A(Wisp), 10), late = spawn(commands, A(Wisp), 20);
    for (int i = 0; i < 10; i++) {
        OK(tarn_spawn_batch(f->direct, Wisp, 3000, NULL, TARN_DEFAULT(Cursed)));
        OK(tarn_destroy_matching(f->direct, QUERY(f, .with = TARN_TYPES(Cursed)), NULL));
        OK(tarn_fence(f->world));
    }
    play(commands);
    for (int i = 0; i < 3; i++) {
        CHECK_EQ(NUMBER(f->direct, first, Wallet), 10);
        CHECK_EQ(NUMBER(f->direct, late, Wallet), 20);
        OK(tarn_fence(f->world));
    }
    OK(tarn_destroy(f->direct, first));
    CHECK_MATCHES(f->direct, QUERY(f, 0), late);
    CHECK_EQ(NUMBER(f->direct, first, Wallet), DEAD);
}

WORLD_TEST(trimming_gives_back_what_a_burst_needed) {
    tarn_id keeper = spawn(f->direct, A(Port), 10);
    int64_t before = memory_of(f);
    tarn_access commands = open_commands(f), snapshot = open_snapshot(f);
    for (int i = 0; i < 5; i++) spawn_many(commands, A(Ship), FLEET, 0, NULL);
    play(commands);
    OK(tarn_destroy_matching(commands, QUERY(f, .archetype = A(Ship)), NULL));
    play(commands);
    int64_t peak = memory_of(f);
    tarn_access_close(commands);
    tarn_access_close(snapshot);
    fence_enough(f);
    OK(tarn_trim(f->world));
    CHECK(memory_of(f) - before < (peak - before) / 10);
    CHECK_EQ(NUMBER(f->direct, keeper, Wallet), 10);
}
