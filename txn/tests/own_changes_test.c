// What a transaction sees of its own changes, and what others do not.
#include "txn/tests/fixture.h"

enum { FLEET = 3000 };

static tarn_id ids[FLEET];

WORLD_TEST(lookups_see_staged_values_and_structure_that_nobody_else_does) {
    spawn_many(f->direct, A(Ship), 4, 10, ids);
    uint64_t before = fingerprint(f);
    tarn_access txn = BEGIN(f);
    tarn_bound bound;
    tarn_entity_mut entity;
    Wallet wallet, wallets[2];
    OK(tarn_bind(txn, Ship, Wallet, &bound));
    OK(tarn_entity_open_mut(txn, ids[0], &entity));
    CHECK_EQ(NUMBER(txn, ids[0], Wallet), 10);
    OK(tarn_write(&entity, Wallet, &(Wallet){20}));
    OK(tarn_add(txn, ids[1], VALUE(Heat, 30), VALUE(Fuel, 31), VALUE(Glow, 32)));
    OK(tarn_disable(txn, ids[1], Wallet));
    OK(tarn_remove(txn, ids[2], Fuel));
    OK(tarn_destroy(txn, ids[3]));
    tarn_id fresh = spawn(txn, A(Tanker), 40);
    CHECK_EQ(fingerprint(f), before);

    OK(tarn_bound_get(&bound, ids[0], Wallet, &wallet));
    OK(tarn_get_many(txn, ids, 2, Wallet, wallets, NULL));
    CHECK(wallet.gold == 20 && wallets[0].gold == 20 && wallets[1].gold == 11);
    CHECK_EQ(NUMBER(txn, ids[1], Fuel), 31);
    CHECK_EQ(NUMBER(txn, ids[1], Glow), 32);
    CHECK_EQ(STATE(txn, ids[1], Wallet), TARN_STATE_DISABLED);
    CHECK_EQ(NUMBER(txn, ids[2], Fuel), ABSENT);
    CHECK_EQ(NUMBER(txn, ids[3], Wallet), DEAD);
    CHECK(!tarn_alive(txn, ids[3]) && tarn_alive(txn, fresh));
    CHECK_EQ(NUMBER(txn, fresh, Fuel), 41);
    CHECK_EQ(NUMBER(txn, fresh, Cargo), ABSENT);
    CHECK_EQ(STATE(txn, fresh, Glow), TARN_STATE_DISABLED);
    CHECK_FAILS(PUT(txn, ids[2], Fuel, 1), TARN_ABSENT, "Fuel");
    CHECK_FAILS(tarn_destroy(txn, ids[3]), TARN_NOT_FOUND, named(f, ids[3]));

    uint64_t seen = digest_of(txn), last = tarn_last_commit(f->world);
    CHECK_EQ(must_commit(txn), last + 1);
    CHECK_EQ(digest_of(f->direct), seen);
}

WORLD_TEST(counts_and_loops_see_staged_structure_and_values) {
    spawn_many(f->direct, A(Ship), 130, 1000, ids);
    OK(tarn_add(f->direct, ids[0], VALUE(Cargo, 1)));
    OK(tarn_add(f->direct, ids[64], VALUE(Cargo, 2)));
    OK(tarn_add(f->direct, ids[65], VALUE(Cargo, 4)));
    OK(tarn_add(f->direct, ids[129], VALUE(Cargo, 8)));
    tarn_query *cargo = QUERY(f, .with = TARN_TYPES(Cargo)), *hot = QUERY(f, .with = TARN_TYPES(Heat));
    tarn_access txn = BEGIN(f);
    tarn_id tankers[3], wisp = spawn(txn, A(Wisp), 1);
    OK(tarn_spawn_batch(txn, Tanker, 3, tankers, VALUE(Cargo, 16)));
    OK(tarn_destroy(txn, tankers[1]));
    OK(PUT(txn, tankers[2], Cargo, 32));
    OK(tarn_add(txn, wisp, VALUE(Cargo, 64), VALUE(Heat, 5)));
    OK(tarn_destroy(txn, ids[0]));
    OK(tarn_remove(txn, ids[64], Cargo));
    OK(tarn_disable(txn, ids[65], Cargo));
    OK(PUT(txn, ids[129], Cargo, 128));
    OK(tarn_add(txn, ids[70], VALUE(Cargo, 256), VALUE(Heat, 6)));
    OK(tarn_spawn(f->direct, Port, NULL, VALUE(Wallet, 9)));
    CHECK_MATCHES(f->direct, cargo, ids[0], ids[64], ids[65], ids[129]);
    CHECK_MATCHES(f->direct, hot);
    CHECK_EQ(count_of(txn, QUERY(f, .without = TARN_TYPES(Cargo))), 127);

    for (int committed = 0; committed < 2; committed++) {
        if (committed) must_commit(txn);
        tarn_access reader = committed ? f->direct : txn;
        CHECK_MATCHES(reader, cargo, tankers[0], tankers[2], wisp, ids[129], ids[70]);
        CHECK_EQ(sum_of(reader, cargo, C(Cargo)), 16 + 32 + 64 + 128 + 256);
        CHECK_EQ(sum_of(reader, hot, C(Heat)), 11);
        CHECK_MATCHES(reader, QUERY(f, .disabled = TARN_TYPES(Cargo)), ids[65]);
    }
}

static void scale_column(tarn_access txn, tarn_query *query, const tarn_component *component, bool clusters) {
    tarn_iter it = tarn_iterate_with(txn, query, &(tarn_loop_options){.clusters = clusters});
    while (tarn_next(&it)) {
        int64_t *column = tarn_iter_column_mut(&it, component);
        for (size_t i = 0; i < it.count; i++)
            if (slot_matches(&it, clusters, i)) column[i] *= 3;
    }
    OK(it.status);
}

WORLD_TEST(a_versioned_column_is_written_through_runs_and_clusters) {
    spawn_many(f->direct, A(Ship), FLEET - 100, 1, ids);
    tarn_query *query = QUERY(f, .with = TARN_TYPES(Wallet));
    tarn_access txn = BEGIN(f);
    spawn_many(txn, A(Tanker), 100, FLEET - 99, ids + FLEET - 100);
    OK(tarn_disable(txn, ids[7], Wallet));
    uint64_t before = fingerprint(f);
    scale_column(txn, query, C(Wallet), false);
    CHECK_EQ(NUMBER(txn, ids[FLEET - 1], Wallet), 3 * FLEET);
    scale_column(txn, query, C(Wallet), true);
    CHECK_EQ(fingerprint(f), before);
    must_commit(txn);
    for (int i = 0; i < FLEET; i++) CHECK_EQ(NUMBER(f->direct, ids[i], Wallet), i == 7 ? 8 : 9 * (i + 1));
}

WORLD_TEST(an_in_place_column_lands_at_once_except_where_its_value_is_staged) {
    spawn_many(f->direct, A(Ship), 3, 10, ids);
    OK(tarn_remove(f->direct, ids[1], Fuel));
    tarn_access txn = BEGIN(f);
    OK(tarn_add(txn, ids[1], VALUE(Fuel, 20)));
    tarn_id fresh = spawn(txn, A(Ship), 29);
    scale_column(txn, QUERY(f, .with = TARN_TYPES(Fuel)), C(Fuel), false);
    CHECK_EQ(NUMBER(f->direct, ids[0], Fuel), 33);
    CHECK_EQ(NUMBER(f->direct, ids[1], Fuel), ABSENT);
    CHECK_EQ(NUMBER(f->direct, ids[2], Fuel), 39);
    OK(PUT(f->direct, ids[2], Fuel, 40));
    must_commit(txn);
    CHECK_EQ(NUMBER(f->direct, ids[1], Fuel), 60);
    CHECK_EQ(NUMBER(f->direct, ids[2], Fuel), 40);
    CHECK_EQ(NUMBER(f->direct, fresh, Fuel), 90);
}

WORLD_TEST(only_marked_rows_are_staged_and_can_conflict) {
    spawn_many(f->direct, A(Ship), 100, 0, ids);
    tarn_access txn = BEGIN(f);
    tarn_iter it = tarn_iterate(txn, QUERY(f, .with = TARN_TYPES(Wallet)));
    while (tarn_next(&it)) {
        Wallet *wallets = tarn_column_edit(&it, Wallet);
        for (size_t i = 0; i < it.count; i++) {
            if (wallets[i].gold != 70) continue;
            wallets[i].gold = 700;
            tarn_mark(&it, Wallet, i);
        }
    }
    OK(it.status);
    OK(PUT(f->direct, ids[71], Wallet, 710));
    must_commit(txn);
    CHECK_EQ(NUMBER(f->direct, ids[70], Wallet), 700);
    CHECK_EQ(NUMBER(f->direct, ids[71], Wallet), 710);
}

WORLD_TEST(a_marked_row_is_written_though_it_keeps_the_value_that_was_read) {
    spawn_many(f->direct, A(Ship), 100, 0, ids);
    for (int recorded = 0; recorded < 2; recorded++) {
        tarn_access access = recorded ? open_commands(f) : BEGIN(f, .commit_discipline = true);
        tarn_iter it = tarn_iterate(access, QUERY(f, .with = TARN_TYPES(Fuel)));
        REQUIRE(tarn_next(&it) && it.count == 100);
        tarn_column_edit(&it, Fuel)[70].litres = 71;
        tarn_mark(&it, Fuel, 70);
        OK(tarn_iter_end(&it));
        OK(PUT(f->direct, ids[70], Fuel, 700));
        OK(PUT(f->direct, ids[6], Fuel, 60 + recorded));
        OK(recorded ? tarn_playback(access, NULL) : tarn_commit(access, NULL));
        CHECK_EQ(NUMBER(f->direct, ids[70], Fuel), 71);
        CHECK_EQ(NUMBER(f->direct, ids[6], Fuel), 60 + recorded);
    }
}

WORLD_TEST(a_column_is_taken_in_when_its_loop_is_ended_or_left_open_at_the_commit) {
    tarn_id id = spawn(f->direct, A(Ship), 10);
    for (int ended = 0; ended < 2; ended++) {
        tarn_access txn = BEGIN(f);
        tarn_iter it = tarn_iterate(txn, QUERY(f, .with = TARN_TYPES(Wallet)));
        REQUIRE(tarn_next(&it));
        tarn_column_mut(&it, Wallet)[0].gold += 5;
        if (ended) OK(tarn_iter_end(&it));
        must_commit(txn);
        CHECK_EQ(NUMBER(f->direct, id, Wallet), 15 + 5 * ended);
    }
}

WORLD_TEST(a_written_column_does_not_undo_what_the_loops_body_did_by_id) {
    spawn_many(f->direct, A(Ship), 4, 10, ids);
    tarn_access txn = BEGIN(f);
    tarn_iter it = tarn_iterate(txn, QUERY(f, .with = TARN_TYPES(Wallet)));
    REQUIRE(tarn_next(&it) && it.count == 4);
    Wallet *wallets = tarn_column_mut(&it, Wallet);
    for (size_t i = 0; i < 3; i++) wallets[i].gold += 100;
    OK(tarn_destroy(txn, ids[0]));
    OK(tarn_remove(txn, ids[1], Wallet));
    OK(PUT(txn, ids[3], Wallet, 500));
    CHECK(!tarn_next(&it) && it.status == TARN_OK);
    must_commit(txn);
    const int64_t expected[] = {DEAD, ABSENT, 112, 500};
    for (size_t i = 0; i < 4; i++) CHECK_EQ(NUMBER(f->direct, ids[i], Wallet), expected[i]);
}

WORLD_TEST(a_loop_visits_earlier_staged_spawns_but_not_its_own_nor_those_it_destroys) {
    spawn_many(f->direct, A(Ship), 200, 0, ids);
    tarn_access txn = BEGIN(f);
    spawn_many(txn, A(Tanker), 200, 200, ids + 200);
    bool gone[400] = {false}, visited[400] = {false};
    tarn_iter it = tarn_iterate(txn, QUERY(f, .with = TARN_TYPES(Wallet)));
    for (size_t victim = 399; tarn_next(&it);) {
        const Wallet *wallets = tarn_column(&it, Wallet);
        for (size_t i = 0; i < it.count; i++) {
            REQUIRE(wallets[i].gold < 400);
            CHECK(!gone[wallets[i].gold] && !visited[wallets[i].gold]);
            visited[wallets[i].gold] = true;
        }
        if (!gone[victim]) OK(tarn_destroy(txn, ids[victim]));
        gone[victim] = true;
        victim = (victim + 263) % 400;
        spawn(txn, A(Tanker), 999);
    }
    OK(it.status);
    for (size_t i = 0; i < 400; i++) CHECK(visited[i] || gone[i]);
}

WORLD_TEST(destroying_a_querys_matches_covers_staged_ones_and_not_later_commits) {
    tarn_id old = spawn(f->direct, A(Ship), 10), spared = spawn(f->direct, A(Ship), 20);
    tarn_access txn = BEGIN(f);
    tarn_id later = spawn(f->direct, A(Ship), 30);
    spawn(txn, A(Tanker), 40);
    OK(tarn_remove(txn, spared, Wallet));
    uint64_t count = 0;
    OK(tarn_destroy_matching(txn, QUERY(f, .with = TARN_TYPES(Wallet)), &count));
    CHECK_EQ(count, 2);
    CHECK(tarn_alive(f->direct, old));
    must_commit(txn);
    CHECK_MATCHES(f->direct, QUERY(f, 0), spared, later);
}

WORLD_TEST(changes_that_cancel_out_commit_cleanly) {
    tarn_id id = spawn(f->direct, A(Ship), 10);
    uint64_t digest = digest_of(f->direct);
    tarn_access txn = BEGIN(f), before = open_snapshot(f);
    OK(tarn_remove(txn, id, Wallet));
    OK(tarn_add(txn, id, VALUE(Wallet, 99), VALUE(Heat, 98)));
    OK(PUT(txn, id, Wallet, 10));
    OK(tarn_remove(txn, id, Heat));
    OK(tarn_destroy(txn, spawn(txn, A(Tanker), 20)));
    must_commit(txn);
    CHECK_EQ(digest_of(f->direct), digest);
    CHECK_EQ(digest_of(before), digest);
    CHECK_EQ(stats_of(f).entities, 1);
}

WORLD_TEST(a_rollback_undoes_what_was_staged_but_no_in_place_write) {
    tarn_id id;
    OK(tarn_spawn(f->direct, Ship, &id, VALUE(Wallet, 10), VALUE(Fuel, 20), VALUE(Glow, 30)));
    for (int disciplined = 0; disciplined < 2; disciplined++) {
        tarn_access txn = BEGIN(f, .commit_discipline = disciplined);
        OK(PUT(txn, id, Wallet, 11));
        OK(PUT(txn, id, Fuel, 21 + disciplined));
        OK(PUT(txn, id, Glow, 31 + disciplined));
        OK(tarn_add(txn, id, VALUE(Heat, 40)));
        tarn_id lost = spawn(txn, A(Ship), 50);
        CHECK_EQ(NUMBER(txn, id, Fuel), 21 + disciplined);
        OK(tarn_rollback(txn));
        CHECK_EQ(NUMBER(f->direct, id, Wallet), 10);
        CHECK_EQ(NUMBER(f->direct, id, Fuel), 21);
        CHECK_EQ(NUMBER(f->direct, id, Glow), 31 + disciplined);
        CHECK_EQ(NUMBER(f->direct, id, Heat), ABSENT);
        CHECK(spawn(f->direct, A(Ship), 60) > lost && !tarn_alive(f->direct, lost));
    }
}

WORLD_TEST(the_commit_discipline_stages_single_version_writes_and_the_last_commit_wins) {
    tarn_id id = spawn(f->direct, A(Ship), 10), other = spawn(f->direct, A(Port), 20);
    tarn_query *fuelled = QUERY(f, .with = TARN_TYPES(Fuel));
    tarn_access first = BEGIN(f, .commit_discipline = true), second = BEGIN(f, .commit_discipline = true);
    tarn_access older = open_snapshot(f);
    OK(PUT(second, id, Fuel, 100));
    scale_column(first, fuelled, C(Fuel), false);
    CHECK_EQ(sum_of(first, fuelled, C(Fuel)), 33 + 63);
    CHECK_EQ(sum_of(second, fuelled, C(Fuel)), 100 + 21);
    CHECK_EQ(sum_of(older, fuelled, C(Fuel)), 11 + 21);
    OK(tarn_fence(f->world));
    must_commit(first);
    CHECK_EQ(NUMBER(older, id, Fuel), 33);
    CHECK_EQ(NUMBER(second, other, Fuel), 63);
    must_commit(second);
    CHECK_EQ(NUMBER(older, id, Fuel), 100);
}

WORLD_TEST(a_borrow_never_gets_round_staging) {
    tarn_id id = spawn(f->direct, A(Ship), 10);
    tarn_access txn = BEGIN(f, .commit_discipline = true);
    Fuel *fuel;
    const Fuel *seen;
    OK(tarn_borrow_mut(txn, id, Fuel, &fuel));
    fuel->litres += 9;
    CHECK_EQ(NUMBER(f->direct, id, Fuel), 11);
    OK(tarn_borrow(txn, id, Fuel, &seen));
    CHECK_EQ(seen->litres, 20);

    txn = BEGIN(f);
    tarn_id fresh = spawn(txn, A(Ship), 30);
    OK(tarn_borrow_mut(txn, id, Fuel, &fuel));
    fuel->litres = 40;
    OK(tarn_borrow_mut(txn, fresh, Fuel, &fuel));
    fuel->litres += 10;
    CHECK_EQ(NUMBER(f->direct, id, Fuel), 40);
    must_commit(txn);
    CHECK_EQ(NUMBER(f->direct, fresh, Fuel), 41);
}

WORLD_TEST(a_transaction_commits_to_rows_that_moved_after_it_staged) {
    spawn_many(f->direct, A(Ship), FLEET, 0, ids);
    for (int i = 0; i < FLEET - 3; i++) OK(tarn_destroy(f->direct, ids[i]));
    tarn_access txn = BEGIN(f, .isolation = TARN_SERIALIZABLE);
    tarn_query *query = QUERY(f, .with = TARN_TYPES(Wallet));
    OK(PUT(txn, ids[FLEET - 1], Wallet, 5));
    OK(tarn_destroy(txn, ids[FLEET - 2]));
    CHECK_EQ(sum_of(txn, query, C(Wallet)), 5 + FLEET - 3);
    for (int i = 0; i < 3; i++) OK(tarn_fence(f->world));
    CHECK(stats_of(f).rows_moved > 0);
    CHECK_EQ(sum_of(txn, query, C(Wallet)), 5 + FLEET - 3);
    must_commit(txn);
    CHECK_EQ(sum_of(f->direct, query, C(Wallet)), 5 + FLEET - 3);
}

WORLD_TEST(a_loop_that_a_fence_let_out_and_that_only_stages_holds_up_no_later_fence, .timeout_ms = 200) {
    for (int i = 0; i < 4; i++) spawn_many(f->direct, A(Port), FLEET, 0, ids);
    tarn_iter it = tarn_iterate(BEGIN(f), QUERY(f, .with = TARN_TYPES(Fuel, Wallet)));
    REQUIRE(tarn_next(&it));
    tarn_column_mut(&it, Fuel)->litres = 99;
    uint64_t fences = 0;
    for (; tarn_next(&it); fences++) {
        OK(tarn_fence(f->world));
        tarn_column_mut(&it, Wallet)->gold++;
    }
    OK(it.status);
    CHECK(fences >= 2);
    CHECK_EQ(tarn_tick(f->world), fences);
}
