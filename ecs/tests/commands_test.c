// Command buffers.
#include "ecs/tests/fixture.h"

WORLD_TEST(commands_wait_for_playback_which_is_one_commit) {
    tarn_id ship = spawn(f->direct, A(Ship), 10), doomed = spawn(f->direct, A(Port), 20);
    tarn_access commands = open_commands(f);
    uint64_t before = fingerprint(f), commit = tarn_last_commit(f->world);
    OK(PUT(commands, ship, Wallet, 30));
    OK(PUT(commands, ship, Fuel, 40));
    OK(tarn_add(commands, ship, VALUE(Glow, 50)));
    OK(tarn_destroy(commands, doomed));
    tarn_id fresh = spawn(commands, A(Tanker), 60);
    CHECK_EQ(fingerprint(f), before);
    CHECK_EQ(digest_of(commands), digest_of(f->direct));

    tarn_playback_result result = play(commands);
    CHECK(result.commit == commit + 1 && result.skipped == 0);
    CHECK_EQ(tarn_last_commit(f->world), commit + 1);
    CHECK_EQ(NUMBER(commands, ship, Wallet), 30);
    CHECK_EQ(NUMBER(f->direct, ship, Fuel), 40);
    CHECK_EQ(NUMBER(f->direct, ship, Glow), 50);
    CHECK_MATCHES(f->direct, QUERY(f, 0), ship, fresh);
    CHECK_EQ(play(commands).commit, 0);
    CHECK_EQ(tarn_last_commit(f->world), commit + 1);
}

WORLD_TEST(a_recorded_id_is_final_and_usable_in_links_and_later_commands) {
    tarn_access commands = open_commands(f);
    tarn_id port = spawn(commands, A(Port), 10), ships[3];
    OK(tarn_spawn_batch(commands, Ship, 3, ships, VALUE(Route, .home = port), VALUE(Wallet, 20)));
    tarn_id overtaker = spawn(f->direct, A(Ship), 30);
    OK(PUT(commands, ships[0], Wallet, 21));
    OK(tarn_disable(commands, ships[0], Route));
    OK(tarn_destroy(commands, ships[1]));
    OK(tarn_remove(commands, ships[2], Wallet));
    CHECK_EQ(play(commands).skipped, 0);
    Route route;
    OK(tarn_get(f->direct, ships[0], Route, &route));
    CHECK_EQ(NUMBER(f->direct, route.home, Wallet), 10);
    CHECK_EQ(NUMBER(f->direct, ships[0], Wallet), 21);
    CHECK_EQ(STATE(f->direct, ships[0], Route), TARN_STATE_DISABLED);
    CHECK_EQ(NUMBER(f->direct, ships[2], Wallet), ABSENT);
    CHECK_MATCHES(f->direct, QUERY(f, 0), port, ships[0], ships[2], overtaker);
}

WORLD_TEST(destroy_and_add_leave_the_entity_dead_in_either_order) {
    tarn_id first = spawn(f->direct, A(Ship), 10), second = spawn(f->direct, A(Ship), 20);
    tarn_access commands = open_commands(f);
    OK(tarn_add(commands, first, VALUE(Heat, 1)));
    OK(tarn_destroy(commands, first));
    CHECK_EQ(play(commands).skipped, 0);
    OK(tarn_destroy(commands, second));
    OK(tarn_add(commands, second, VALUE(Heat, 2)));
    CHECK_EQ(play(commands).skipped, 1);
    CHECK_EQ(stats_of(f).entities, 0);
    OK(tarn_fence(f->world));
    CHECK_EQ(NUMBER(f->direct, spawn(f->direct, A(Ship), 30), Heat), ABSENT);
}

WORLD_TEST(commands_on_the_dead_or_the_absent_are_skipped_and_counted) {
    tarn_id ship = spawn(f->direct, A(Ship), 10), doomed = spawn(f->direct, A(Ship), 20);
    tarn_access commands = open_commands(f);
    OK(PUT(commands, doomed, Wallet, 1));
    OK(PUT(commands, doomed, Fuel, 1));
    OK(tarn_add(commands, doomed, VALUE(Heat, 1)));
    OK(tarn_destroy(commands, doomed));
    OK(PUT(commands, ship, Heat, 2));
    OK(tarn_enable(commands, ship, Cargo));
    OK(tarn_remove(commands, ship, Cargo));
    OK(tarn_add(commands, ship, VALUE(Heat, 3)));
    OK(PUT(commands, ship, Heat, 4));
    OK(tarn_destroy(f->direct, doomed));
    OK(tarn_fence(f->world));
    tarn_id heir = spawn(f->direct, A(Ship), 30);
    CHECK_EQ(play(commands).skipped, 7);
    CHECK_EQ(NUMBER(f->direct, ship, Heat), 4);
    CHECK_EQ(NUMBER(f->direct, ship, Fuel), 11);
    CHECK_EQ(NUMBER(f->direct, heir, Wallet), 30);
    CHECK_EQ(NUMBER(f->direct, heir, Fuel), 31);
}

WORLD_TEST(a_recorded_bundle_is_one_command_that_happens_whole_or_not_at_all) {
    const tarn_component *held[] = {C(Fuel), C(Wallet)}, *partly_held[] = {C(Fuel), C(Cargo), C(Wallet)};
    tarn_access commands = open_commands(f);
    for (int with_query = 0; with_query < 2; with_query++) {
        tarn_id ids[3];
        spawn_many(f->direct, A(Ship), 3, 10, ids);
        if (with_query) OK(tarn_destroy_matching(commands, QUERY(f, .archetype = A(Wisp)), NULL));
        OK(tarn_remove_components(commands, ids[0], partly_held, 3));
        OK(tarn_remove_components(commands, ids[1], held, 2));
        OK(tarn_add(commands, ids[1], VALUE(Heat, 1), VALUE(Cargo, 2)));
        OK(tarn_add(commands, ids[2], VALUE(Heat, 3), VALUE(Cargo, 4)));
        OK(PUT(commands, ids[0], Wallet, 20));
        OK(tarn_destroy(f->direct, ids[2]));
        CHECK_EQ(play(commands).skipped, 2);
        CHECK_EQ(NUMBER(f->direct, ids[0], Fuel), 11);
        CHECK_EQ(NUMBER(f->direct, ids[0], Wallet), 20);
        CHECK_EQ(NUMBER(f->direct, ids[1], Fuel), ABSENT);
        CHECK_EQ(NUMBER(f->direct, ids[1], Wallet), ABSENT);
        CHECK_EQ(NUMBER(f->direct, ids[1], Cargo), 2);
    }
}

WORLD_TEST(a_recorded_query_is_evaluated_at_playback_after_the_earlier_commands) {
    tarn_id ids[4];
    spawn_many(f->direct, A(Ship), 4, 10, ids);
    OK(tarn_add(f->direct, ids[0], TARN_DEFAULT(Cursed)));
    tarn_access commands = open_commands(f);
    tarn_query *cursed = QUERY(f, .with = TARN_TYPES(Cursed));
    OK(tarn_remove(commands, ids[0], Cursed));
    OK(tarn_add(commands, ids[1], TARN_DEFAULT(Cursed)));
    OK(tarn_spawn(commands, Tanker, NULL, TARN_DEFAULT(Cursed)));
    uint64_t count = 9;
    OK(tarn_destroy_matching(commands, cursed, &count));
    CHECK_EQ(count, 0);
    tarn_query_free(cursed);
    OK(tarn_add(commands, ids[2], TARN_DEFAULT(Cursed)));
    OK(PUT(commands, ids[3], Wallet, 1));
    OK(tarn_add(f->direct, ids[3], TARN_DEFAULT(Cursed)));
    CHECK_EQ(play(commands).skipped, 1);
    CHECK_MATCHES(f->direct, QUERY(f, 0), ids[0], ids[2]);
}

WORLD_TEST(a_fence_plays_back_buffers_in_the_order_they_were_handed_in) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    tarn_access first = open_commands(f), second = open_commands(f);
    OK(PUT(second, ship, Wallet, 30));
    OK(PUT(first, ship, Wallet, 20));
    tarn_id fresh = spawn(first, A(Tanker), 40);
    OK(PUT(second, fresh, Wallet, 41));
    OK(tarn_commands_submit(first));
    OK(tarn_commands_submit(second));
    tarn_access_close(second);
    OK(PUT(first, ship, Fuel, 50));
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), 10);
    OK(tarn_fence(f->world));
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), 30);
    CHECK_EQ(NUMBER(f->direct, fresh, Wallet), 41);
    CHECK_EQ(NUMBER(f->direct, ship, Fuel), 11);

    OK(PUT(f->direct, ship, Wallet, 60));
    OK(tarn_fence(f->world));
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), 60);
    OK(tarn_commands_submit(first));
}

WORLD_TEST(cleared_commands_never_happen) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    tarn_access commands = open_commands(f);
    uint64_t before = fingerprint(f);
    OK(tarn_destroy(commands, ship));
    OK(tarn_commands_clear(commands));
    OK(tarn_playback(commands, NULL));
    OK(tarn_destroy(commands, ship));
    tarn_access_close(commands);
    OK(tarn_playback(open_commands(f), NULL));
    CHECK_EQ(fingerprint(f), before);
}

WORLD_TEST(columns_written_through_a_command_buffer_are_recorded) {
    tarn_id ids[100];
    spawn_many(f->direct, A(Ship), 100, 1000, ids);
    tarn_access commands = open_commands(f);
    uint64_t before = fingerprint(f);
    tarn_iter it = tarn_iterate(commands, QUERY(f, .with = TARN_TYPES(Wallet, Fuel)));
    while (tarn_next(&it)) {
        Wallet *wallets = tarn_column_mut(&it, Wallet);
        Fuel *fuel = tarn_column_mut(&it, Fuel);
        for (size_t i = 0; i < it.count; i++) wallets[i].gold *= 2, fuel[i].litres *= 3;
    }
    OK(it.status);
    CHECK_EQ(fingerprint(f), before);
    OK(tarn_destroy(f->direct, ids[0]));
    CHECK_EQ(play(commands).skipped, 2);
    for (int i = 1; i < 100; i++) {
        CHECK_EQ(NUMBER(f->direct, ids[i], Wallet), (1000 + i) * 2);
        CHECK_EQ(NUMBER(f->direct, ids[i], Fuel), (1001 + i) * 3);
    }
}

WORLD_TEST(a_full_buffer_refuses_the_next_command_and_keeps_the_others, .batch_bytes = 1 << 16) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    tarn_access commands = open_commands(f);
    int64_t gold = 0;
    while (gold < 100000 && PUT(commands, ship, Wallet, gold + 1) == TARN_OK) gold++;
    CHECK(gold > 500);
    CHECK_FAILS(PUT(commands, ship, Wallet, -7), TARN_LIMIT, "batch_bytes");
    play(commands);
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), gold);
}

WORLD_TEST(a_buffer_that_lost_part_of_a_written_column_must_be_cleared, .batch_bytes = 1 << 16) {
    spawn_many(f->direct, A(Ship), 3000, 1, NULL);
    tarn_access commands = open_commands(f);
    tarn_iter it = tarn_iterate(commands, QUERY(f, .with = TARN_TYPES(Wallet)));
    while (tarn_next(&it)) {
        Wallet *wallets = tarn_column_mut(&it, Wallet);
        for (size_t i = 0; i < it.count; i++) wallets[i].gold = -5;
    }
    CHECK_EQ(it.status, TARN_LIMIT);
    CHECK_REFUSED(f, tarn_playback(commands, NULL), TARN_LIMIT, "batch_bytes");
    CHECK_FAILS(tarn_commands_submit(commands), TARN_LIMIT, "batch_bytes");
    OK(tarn_commands_clear(commands));
    CHECK_EQ(play(commands).commit, 0);
}

WORLD_TEST(commands_that_pass_a_limit_at_playback_are_kept_but_a_fence_drops_them, .batch_bytes = 1 << 20) {
    enum { COUNT = 40000 };
    static tarn_id ids[COUNT];
    for (size_t i = 0; i < COUNT; i += 1000) spawn_many(f->direct, A(Port), 1000, 1, ids + i);
    tarn_access large = open_commands(f), small = open_commands(f);
    OK(PUT(large, ids[0], Wallet, 7777));
    OK(tarn_destroy_matching(large, QUERY(f, .archetype = A(Port)), NULL));
    for (int i = 0; i < 2; i++) CHECK_FAILS(tarn_playback(large, NULL), TARN_LIMIT, "batch_bytes");
    OK(tarn_commands_submit(large));
    OK(PUT(small, ids[1], Wallet, 99));
    OK(tarn_commands_submit(small));
    CHECK_FAILS(tarn_fence(f->world), TARN_LIMIT, "batch_bytes");
    CHECK_EQ(tarn_tick(f->world), 0);
    OK(tarn_fence(f->world));
    CHECK_EQ(NUMBER(f->direct, ids[0], Wallet), 1);
    CHECK_EQ(NUMBER(f->direct, ids[1], Wallet), 99);
}

WORLD_TEST(buffers_that_wait_for_a_fence_share_one_budget_and_take_no_accessors, .batch_bytes = 1 << 16) {
    tarn_id id = spawn(f->direct, A(Port), 1);
    tarn_access commands = open_commands(f);
    int64_t submitted = 0;
    do OK(PUT(commands, id, Wallet, submitted + 1));
    while (!tarn_commands_submit(commands) && ++submitted < 100000);
    CHECK_FAILS(tarn_commands_submit(commands), TARN_LIMIT, "batch_bytes");
    CHECK(submitted > 100);
    CHECK_EQ(stats_of(f).open_accessors, 2);
    OK(tarn_fence(f->world));
    CHECK_EQ(NUMBER(f->direct, id, Wallet), submitted);
    OK(tarn_commands_submit(commands));
    OK(tarn_fence(f->world));
    CHECK_EQ(NUMBER(f->direct, id, Wallet), submitted + 1);
}
