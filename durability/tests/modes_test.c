// When a commit is durable, and what is a recovery point.
#include "durability/tests/site.h"

STORED_TEST(a_new_world_says_that_it_was_created_and_a_closed_one_that_it_needed_no_recovery) {
    CHECK(s->report.created && !s->report.recovered);
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    OK(tarn_fence(f->world));
    restart(s);
    CHECK(!s->report.created && !s->report.recovered && !s->report.mid_tick && !s->report.torn_tail);
    CHECK_EQ(s->report.tick, 1);
    CHECK_EQ(s->report.commit, 1);
    CHECK_EQ(s->report.commits_replayed, 0);
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), 10);
}

STORED_TEST(a_commit_is_immediate_by_default_and_durable_on_return) {
    tarn_id port = launch(f, TARN_DURABILITY_DEFAULT, A(Port), 10);
    uint64_t commit = pay(f, TARN_DURABILITY_DEFAULT, port, 20);
    CHECK_EQ(tarn_durable_commit(f->world), commit);
    crash(s);
    CHECK(s->report.recovered && s->report.mid_tick && !s->report.torn_tail);
    CHECK_EQ(s->report.commits_replayed, 2);
    CHECK_EQ(tarn_last_commit(f->world), commit);
    CHECK_EQ(tarn_durable_commit(f->world), commit);
    CHECK_EQ(NUMBER(f->direct, port, Wallet), 20);
}

STORED_TEST(group_commits_return_at_once_and_share_one_sync_in_the_background) {
    tarn_id port = launch(f, TARN_IMMEDIATE, A(Port), 10);
    tarn_stats before = stats_of(f);
    for (int64_t gold = 21; gold <= 25; gold++) pay(f, TARN_GROUP, port, gold);
    CHECK_EQ(tarn_durable_commit(f->world), before.commit);
    run_background(f);
    CHECK_EQ(tarn_durable_commit(f->world), before.commit + 5);
    CHECK_EQ(stats_of(f).log_syncs, before.log_syncs + 1);
    crash(s);
    CHECK_EQ(NUMBER(f->direct, port, Wallet), 25);
}

STORED_TEST(a_deferred_commit_waits_for_a_recovery_point) {
    tarn_id port = launch(f, TARN_IMMEDIATE, A(Port), 10);
    uint64_t commit = pay(f, TARN_DEFERRED, port, 20);
    run_background(f);
    CHECK_FAILS(tarn_wait_commit(f->world, commit, 5), TARN_NOT_DURABLE, "committed, not yet durable");
    CHECK_FAILS(tarn_wait_commit(f->world, commit + 1, 5), TARN_INVALID, "no commit 3");
    CHECK_EQ(tarn_durable_commit(f->world), commit - 1);
    crash(s);
    CHECK_EQ(NUMBER(f->direct, port, Wallet), 10);
}

STORED_TEST(a_flush_a_fence_another_mode_a_checkpoint_or_a_close_makes_a_deferred_commit_durable) {
    tarn_id port = launch(f, TARN_IMMEDIATE, A(Port), 10), ship = launch(f, TARN_IMMEDIATE, A(Ship), 30);
    for (int way = 0; way < 6; way++) {
        test_note("way %d", way);
        uint64_t commit = pay(f, TARN_DEFERRED, port, 100 + way);
        if (way == 0) OK(tarn_flush(f->world));
        if (way == 1) OK(tarn_fence(f->world));
        if (way == 2) pay(f, TARN_GROUP, ship, 31);
        if (way == 3) pay(f, TARN_IMMEDIATE, ship, 32);
        if (way == 4) OK(tarn_checkpoint(f->world));
        if (way == 5) restart(s);
        if (way == 1 || way == 2) OK(tarn_wait_commit(f->world, commit, 0));
        CHECK(tarn_durable_commit(f->world) >= commit);
        crash(s);
        CHECK_EQ(NUMBER(f->direct, port, Wallet), 100 + way);
    }
}

static void pay_in_unit(tarn_unit *unit, tarn_id id, int64_t gold) {
    tarn_access txn;
    OK(tarn_begin(unit->world, &(tarn_txn_options){.unit = unit}, &txn));
    OK(PUT(txn, id, Wallet, gold));
    OK(tarn_commit(txn, NULL));
}

STORED_TEST(a_unit_of_work_gives_its_mode_to_its_transactions_and_ends_durable) {
    tarn_id port = launch(f, TARN_IMMEDIATE, A(Port), 10), ship = launch(f, TARN_IMMEDIATE, A(Ship), 30);
    for (tarn_durability mode = TARN_DURABILITY_DEFAULT; mode <= TARN_DEFERRED; mode++) {
        test_note("mode %d", mode);
        tarn_unit unit;
        OK(tarn_unit_begin(f->world, mode, &unit));
        pay_in_unit(&unit, port, 100 + mode);
        CHECK_EQ(tarn_durable_commit(f->world) == unit.last_commit, mode <= TARN_IMMEDIATE);
        run_background(f);
        CHECK_EQ(tarn_durable_commit(f->world) == unit.last_commit, mode != TARN_DEFERRED);
        pay_in_unit(&unit, ship, 200 + mode);
        OK(tarn_unit_end(&unit));
        CHECK_EQ(tarn_durable_commit(f->world), unit.last_commit);
        crash(s);
        CHECK_EQ(NUMBER(f->direct, port, Wallet), 100 + mode);
        CHECK_EQ(NUMBER(f->direct, ship, Wallet), 200 + mode);
    }
}

STORED_TEST(a_sync_that_the_engine_makes_for_itself_is_no_recovery_point) {
    static tarn_id liners[1000];
    tarn_id port = launch(f, TARN_IMMEDIATE, A(Port), 10);
    uint64_t commit = pay(f, TARN_DEFERRED, port, 20), written = stats_of(f).log_bytes_written;
    uint64_t syncs = stats_of(f).log_syncs;
    use_up_keys(f, A(Ship));
    CHECK(stats_of(f).log_syncs > syncs);
    // A backlog is written out too.
    launch_liners(f, LENGTH(liners), liners);
    run_background(f);
    CHECK(stats_of(f).log_bytes_written > written + MIB);
    CHECK_EQ(tarn_durable_commit(f->world), commit - 1);
    crash(s);
    CHECK_EQ(NUMBER(f->direct, port, Wallet), 10);
    CHECK_EQ(stats_of(f).entities, 1);

    // Nor does a later recovery point bring back what lay past this one.
    pay(f, TARN_IMMEDIATE, port, 30);
    crash(s);
    CHECK_EQ(NUMBER(f->direct, port, Wallet), 30);
    CHECK_EQ(stats_of(f).entities, 1);
}

STORED_TEST(a_single_version_value_is_that_of_the_last_fence_unless_a_staged_write_replaced_it) {
    tarn_id ships[3];
    spawn_many(f->direct, A(Tanker), LENGTH(ships), 10, ships);
    for (size_t i = 0; i < LENGTH(ships); i++) OK(PUT(f->direct, ships[i], Fuel, 100 + (int64_t)i));
    OK(tarn_fence(f->world));
    for (size_t i = 0; i < LENGTH(ships); i++) OK(PUT(f->direct, ships[i], Fuel, 200 + (int64_t)i));
    tarn_access txn = begin_as(f, TARN_IMMEDIATE);
    OK(PUT(txn, ships[1], Fuel, 301));
    OK(PUT(txn, ships[2], Fuel, 302));
    OK(tarn_commit(txn, NULL));
    OK(PUT(f->direct, ships[2], Fuel, 402));
    tarn_id late = spawn(f->direct, A(Port), 50);
    OK(PUT(f->direct, late, Fuel, 403));
    OK(tarn_flush(f->world));
    OK(tarn_checkpoint(f->world));
    run_background(f);
    crash(s);
    CHECK(s->report.tick == 1 && s->report.mid_tick);
    CHECK_EQ(NUMBER(f->direct, ships[0], Fuel), 100);
    CHECK_EQ(NUMBER(f->direct, ships[1], Fuel), 301);
    CHECK_EQ(NUMBER(f->direct, ships[2], Fuel), 302);
    CHECK_EQ(NUMBER(f->direct, late, Fuel), 51);
}

STORED_TEST(every_way_of_writing_in_place_is_captured) {
    tarn_id ships[4];
    spawn_many(f->direct, A(Ship), LENGTH(ships), 10, ships);
    Fuel *borrowed;
    OK(tarn_borrow_mut(f->direct, ships[0], Fuel, &borrowed));
    borrowed->litres = 100;
    tarn_entity_mut handle;
    OK(tarn_entity_open_mut(f->direct, ships[1], &handle));
    OK(tarn_write(&handle, Fuel, &(Fuel){101}));
    tarn_access snapshot = open_snapshot(f), txn;
    for (tarn_iter it = tarn_iterate(snapshot, QUERY(f, .with = TARN_TYPES(Fuel))); tarn_next(&it);) {
        tarn_column_edit(&it, Fuel)[2].litres = 102;
        tarn_mark(&it, Fuel, 2);
    }
    OK(tarn_begin(f->world, NULL, &txn));
    OK(PUT(txn, ships[3], Fuel, 103));
    OK(tarn_rollback(txn));
    OK(tarn_fence(f->world));
    OK(tarn_wait_tick(f->world, 1, 0));
    crash(s);
    for (size_t i = 0; i < LENGTH(ships); i++) CHECK_EQ(NUMBER(f->direct, ships[i], Fuel), 100 + i);
}

STORED_TEST(transient_values_are_zero_and_transient_archetypes_empty_at_open) {
    for (int closing = 0; closing < 2; closing++) {
        tarn_id ship, wisp;
        OK(tarn_spawn(f->direct, Ship, &ship, VALUE(Glow, 7), VALUE(Wallet, 8)));
        OK(tarn_spawn(f->direct, Wisp, &wisp, VALUE(Glow, 9), VALUE(Wallet, 10)));
        OK(PUT(f->direct, ship, Glow, 11));
        OK(tarn_fence(f->world));
        OK(tarn_flush(f->world));
        closing ? restart(s) : crash(s);
        CHECK_EQ(NUMBER(f->direct, ship, Glow), 0);
        CHECK_EQ(STATE(f->direct, ship, Glow), TARN_STATE_ENABLED);
        CHECK_EQ(NUMBER(f->direct, ship, Wallet), 8);
        CHECK_EQ(count_of(f->direct, QUERY(f, .archetype = A(Wisp))), 0);
        CHECK(tarn_id_key(spawn(f->direct, A(Wisp), 12)) > tarn_id_key(wisp));
        CHECK(!tarn_alive(f->direct, wisp));
    }
}

STORED_TEST(closing_runs_a_fence_if_changes_wait_for_one_and_abandoning_does_not) {
    tarn_id ship = launch(f, TARN_IMMEDIATE, A(Ship), 10);
    restart(s);
    CHECK_EQ(s->report.tick, 0);
    for (int closing = 0; closing < 2; closing++) {
        OK(PUT(f->direct, ship, Fuel, 20));
        tarn_access commands = open_commands(f), unfinished = begin_as(f, TARN_IMMEDIATE);
        OK(PUT(commands, ship, Wallet, 30));
        OK(tarn_commands_submit(commands));
        spawn(unfinished, A(Port), 40);
        closing ? restart(s) : crash(s);
        CHECK_EQ(s->report.tick, closing);
        CHECK_EQ(NUMBER(f->direct, ship, Fuel), closing ? 20 : 11);
        CHECK_EQ(NUMBER(f->direct, ship, Wallet), closing ? 30 : 10);
        CHECK_EQ(stats_of(f).entities, 1);
    }
}

STORED_TEST(abandoning_writes_nothing) {
    OK(PUT(f->direct, launch(f, TARN_GROUP, A(Ship), 10), Fuel, 20));
    OK(tarn_fence(f->world));
    tarn_image image = image_of(s);
    site_abandon(s);
    tarn_image after = image_of(s);
    for (const tarn_image_file *file = after.files.items; file < after.files.items + after.files.count;
         file++) {
        const tarn_image_file *before = tarn_image_find(&image, file->name);
        if (CHECK(before && before->size == file->size)) CHECK_MEM(before->bytes, file->bytes, file->size);
    }
    tarn_image_free(&image);
    tarn_image_free(&after);
}

STORED_TEST(a_commit_too_large_for_the_log_is_refused_whole, TINY_LOG) {
    static Chart charts[40];
    tarn_access txn = begin_as(f, TARN_IMMEDIATE);
    OK(tarn_spawn_batch(txn, Liner, LENGTH(charts), NULL, TARN_EACH(Chart, charts)));
    CHECK_REFUSED(f, tarn_commit(txn, NULL), TARN_LIMIT, "log_bytes");
    tarn_id port = launch(f, TARN_IMMEDIATE, A(Port), 10);
    crash(s);
    CHECK_MATCHES(f->direct, QUERY(f, .exact = false), port);
}

TEST(a_world_in_memory_has_nothing_to_wait_for) {
    static fixture f;
    bool worked = true;
    fixture_open(&f, "threaded", (tarn_world_options){0});
    OK(tarn_wait_commit(f.world, pay(&f, TARN_DEFERRED, launch(&f, TARN_IMMEDIATE, A(Port), 10), 20), 0));
    OK(tarn_wait_tick(f.world, 5, 0));
    OK(tarn_flush(f.world));
    OK(tarn_checkpoint(f.world));
    OK(tarn_background_step(f.world, &worked));
    CHECK(!worked && !tarn_opened(f.world).created);
    fixture_close(&f);
}
