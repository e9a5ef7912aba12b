// Fences on disk: pending ticks, tick-aligned worlds, ticks that outgrow the log, and storing every Nth.
#include "durability/tests/site.h"

// A tick that writes `value` to a Versioned value and to an in-place one.
static void run_tick(fixture *f, tarn_id ship, int64_t value) {
    OK(PUT(f->direct, ship, Wallet, value));
    OK(PUT(f->direct, ship, Fuel, value));
    OK(tarn_fence(f->world));
}

static void check_ship(fixture *f, tarn_id ship, int64_t value) {
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), value);
    CHECK_EQ(NUMBER(f->direct, ship, Fuel), value);
}

STORED_TEST(a_fence_waits_for_the_disk_only_when_too_many_earlier_ticks_are_pending) {
    static const uint32_t options[] = {TARN_NO_PENDING_TICKS, 0, 1, 4}, allowed[] = {0, 1, 1, 4};
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    for (size_t i = 0; i < LENGTH(options); i++) {
        s->options.pending_ticks = options[i];
        restart(s);
        uint64_t start = tarn_tick(f->world);
        for (uint64_t done = 1; done <= 12; done++) {
            test_note("%u allowed, fence %" PRIu64, allowed[i], done);
            run_tick(f, ship, (int64_t)(start + done));
            if (done <= allowed[i] + 1) CHECK_EQ(tarn_durable_tick(f->world), start);
            CHECK(start + done - 1 - tarn_durable_tick(f->world) <= allowed[i]);
        }
    }
}

STORED_TEST(a_program_can_wait_for_a_tick_and_open_reports_it) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    for (int64_t tick = 1; tick <= 3; tick++) run_tick(f, ship, 100 + tick);
    OK(tarn_wait_tick(f->world, 3, 0));
    CHECK_EQ(tarn_durable_tick(f->world), 3);
    CHECK_EQ(stats_of(f).durable_tick, 3);
    CHECK_FAILS(tarn_wait_tick(f->world, 4, 5), TARN_NOT_DURABLE, "tick 4");
    crash(s);
    CHECK(s->report.tick == 3 && !s->report.mid_tick);
    CHECK(tarn_tick(f->world) == 3 && tarn_durable_tick(f->world) == 3);
    check_ship(f, ship, 103);

    pay(f, TARN_IMMEDIATE, ship, 200);
    for (int again = 0; again < 2; again++) {
        crash(s);
        CHECK(s->report.tick == 3 && s->report.mid_tick);
    }
}

enum { BY_FLUSH, BY_EMPTY_COMMIT, BY_UNIT, WAYS_TO_FLUSH };

static void flush_by(fixture *f, int way) {
    tarn_unit unit;
    tarn_access txn;
    if (way == BY_FLUSH) {
        OK(tarn_flush(f->world));
    } else if (way == BY_EMPTY_COMMIT) {
        OK(tarn_commit(begin_as(f, TARN_IMMEDIATE), NULL));
    } else {
        OK(tarn_unit_begin(f->world, TARN_DEFERRED, &unit));
        OK(tarn_begin(f->world, &(tarn_txn_options){.unit = &unit}, &txn));
        OK(tarn_commit(txn, NULL));
        OK(tarn_unit_end(&unit));
    }
}

STORED_TEST(a_flush_waits_for_a_fence_that_no_commit_follows) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    for (int round = 0; round < 2 * WAYS_TO_FLUSH; round++) {
        test_note("round %d", round);
        s->options.tick_aligned = round % 2;
        restart(s);
        OK(PUT(f->direct, ship, Fuel, 20 + round));
        OK(tarn_fence(f->world));
        flush_by(f, round / 2);
        CHECK_EQ(tarn_durable_tick(f->world), tarn_tick(f->world));
        crash(s);
        CHECK_EQ(NUMBER(f->direct, ship, Fuel), 20 + round);
    }
}

STORED_TEST(a_flush_waits_for_a_declaration_that_no_commit_follows) {
    spawn(f->direct, A(Ship), 10);
    for (int way = 0; way < WAYS_TO_FLUSH; way++) {
        restart(s);
        OK(tarn_set_program_version(f->world, (uint32_t)way + 1));
        flush_by(f, way);
        crash(s);
        CHECK_EQ(tarn_program_version(f->world), way + 1);
    }
}

STORED_TEST(a_commit_that_stages_nothing_keeps_its_own_timeout, .tick_aligned = true) {
    tarn_access txn;
    spawn(f->direct, A(Ship), 10);
    OK(tarn_begin(f->world, &(tarn_txn_options){.durability = TARN_IMMEDIATE, .timeout_ms = 7}, &txn));
    CHECK_FAILS(tarn_commit(txn, NULL), TARN_NOT_DURABLE, "waited 7 ms");
}

STORED_TEST(a_fence_is_refused_while_its_caller_holds_a_writable_run) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    tarn_iter it = tarn_iterate(f->direct, QUERY(f, .with = TARN_TYPES(Fuel)));
    REQUIRE(tarn_next(&it));
    tarn_column_mut(&it, Fuel)->litres = 20;
    CHECK_FAILS(tarn_fence(f->world), TARN_BUSY, "writable run");
    CHECK_EQ(tarn_tick(f->world), 0);
    restart(s);
    CHECK_EQ(NUMBER(f->direct, ship, Fuel), 20);
}

STORED_TEST(only_fences_are_recovery_points_in_a_tick_aligned_world, .tick_aligned = true) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    run_tick(f, ship, 101);
    pay(f, TARN_DURABILITY_DEFAULT, ship, 20);
    pay(f, TARN_GROUP, ship, 30);

    tarn_access txn;
    uint64_t commit = 0;
    OK(tarn_begin(f->world, &(tarn_txn_options){.durability = TARN_IMMEDIATE, .timeout_ms = 10}, &txn));
    OK(PUT(txn, ship, Wallet, 40));
    CHECK_FAILS(tarn_commit(txn, &commit), TARN_NOT_DURABLE, "committed, not yet durable");
    CHECK_EQ(commit, tarn_last_commit(f->world));
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), 40);
    spawn(f->direct, A(Port), 50);
    OK(tarn_checkpoint(f->world));
    OK(tarn_trim(f->world));
    run_background(f);
    crash(s);
    CHECK(s->report.tick == 1 && !s->report.mid_tick);
    check_ship(f, ship, 101);
    CHECK_EQ(stats_of(f).entities, 1);
}

// Time passes only when a thread sleeps, so a wait for the disk never runs out.
static uint64_t slept;

static uint64_t read_slept(void *context) {
    (void)context;
    return slept;
}

static void sleep_until(void *context, const uint32_t *word, uint32_t expected, uint64_t deadline) {
    (void)context, (void)word, (void)expected;
    slept = deadline;
}

STORED_TEST(a_flush_of_a_tick_aligned_world_waits_for_the_next_fence, .tick_aligned = true) {
    static tarn_clock clock;
    static tarn_threads threads;
    clock = *tarn_system_clock();
    threads = *tarn_system_threads();
    clock.now = read_slept;
    threads.wait = sleep_until;
    f->meter.env.clock = &clock;
    f->meter.env.threads = &threads;
    slept = 1;
    restart(s);
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    CHECK_FAILS(tarn_flush(f->world), TARN_NOT_DURABLE, "next stored fence");
    run_tick(f, ship, 101);
    OK(tarn_flush(f->world));
    CHECK_EQ(tarn_durable_commit(f->world), tarn_last_commit(f->world));
}

STORED_TEST(closing_a_tick_aligned_world_ends_the_tick_that_its_commits_began, .tick_aligned = true) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    for (int again = 0; again < 2; again++) {
        restart(s);
        CHECK(s->report.tick == 1 && !s->report.mid_tick);
        CHECK_EQ(NUMBER(f->direct, ship, Wallet), 10);
    }
}

enum { LINERS = 200 };

// Writes more than a tiny log holds to the Liners: in place, or in commits.
static void run_oversized_tick(fixture *f, const tarn_id *liners, const tarn_component *component) {
    uint64_t before = stats_of(f).oversized_ticks;
    for (size_t i = 0; i < LINERS; i++) OK(mark(f->direct, liners[i], component, 7000));
    CHECK(stats_of(f).log_bytes <= 256 * KIB);
    OK(tarn_fence(f->world));
    CHECK_EQ(stats_of(f).oversized_ticks, before + 1);
    CHECK_EQ(stats_of(f).self_captures, 0);
}

// The tick after the oversized one is synced, with a reservation of keys, while the checkpoint is unwritten.
static void crash_around_oversized_tick(site *s, fixture *f, const tarn_component *component) {
    tarn_id liners[LINERS], ship = spawn(f->direct, A(Ship), 10);
    launch_liners(f, LINERS, liners);
    run_tick(f, ship, 101);
    restart(s);
    for (int finished = 0; finished < 2; finished++) {
        test_note("the checkpoint finished: %d", finished);
        run_oversized_tick(f, liners, component);
        run_tick(f, ship, 103);
        uint64_t syncs = stats_of(f).log_syncs;
        tarn_id unseen = spawn(f->direct, A(Port), 20);
        use_up_keys(f, A(Wisp));
        CHECK(stats_of(f).log_syncs > syncs);
        REQUIRE(stats_of(f).checkpoint_running);
        CHECK_EQ(tarn_durable_tick(f->world), 1);
        if (finished) run_background(f);
        CHECK_EQ(tarn_durable_tick(f->world), finished ? 3 : 1);
        crash(s);
        CHECK(s->report.tick == (finished ? 3 : 1) && !s->report.mid_tick);
        check_ship(f, ship, finished ? 103 : 101);
        for (size_t i = 0; i < LINERS; i++)
            CHECK_EQ(marked(f->direct, liners[i], component), finished ? 7000 : i + 1);
        CHECK(!tarn_alive(f->direct, unseen));
    }
}

STORED_TEST(a_capture_too_large_for_the_log_is_made_durable_by_a_checkpoint, TINY_LOG, .tick_aligned = true) {
    crash_around_oversized_tick(s, f, C(Wake));
}

STORED_TEST(a_tick_whose_commits_outgrow_the_log_is_made_durable_by_a_checkpoint, TINY_LOG,
            .tick_aligned = true) {
    crash_around_oversized_tick(s, f, C(Chart));
}

STORED_TEST(an_immediate_commit_after_an_oversized_tick_waits_for_that_checkpoint, TINY_LOG) {
    tarn_id liners[LINERS];
    launch_liners(f, LINERS, liners);
    restart(s);
    run_oversized_tick(f, liners, C(Wake));
    pay(f, TARN_IMMEDIATE, liners[3], 500);
    crash(s);
    CHECK_EQ(NUMBER(f->direct, liners[3], Wallet), 500);
    CHECK_EQ(marked(f->direct, liners[LINERS - 1], C(Wake)), 7000);
}

STORED_TEST(a_world_may_store_only_every_nth_fence, .tick_aligned = true, .fence_interval = 4) {
    tarn_id ship = spawn(f->direct, A(Ship), 10), port = spawn(f->direct, A(Port), 20);
    OK(PUT(f->direct, port, Fuel, 77));
    uint64_t syncs = stats_of(f).log_syncs;
    for (int64_t tick = 1; tick <= 11; tick++) {
        run_tick(f, ship, 100 + tick);
        run_background(f);
        CHECK_EQ(tarn_durable_tick(f->world), tick / 4 * 4);
    }
    CHECK_EQ(stats_of(f).log_syncs, syncs + 2);
    CHECK_FAILS(tarn_wait_tick(f->world, 11, 5), TARN_NOT_DURABLE, "a stored fence");
    crash(s);
    CHECK(s->report.tick == 8 && !s->report.mid_tick);
    check_ship(f, ship, 108);
    CHECK_EQ(NUMBER(f->direct, port, Fuel), 77);

    run_tick(f, ship, 109);
    restart(s);
    CHECK(s->report.tick == 9 && !s->report.mid_tick);
    check_ship(f, ship, 109);
}

STORED_TEST(a_commit_between_stored_fences_comes_back_with_the_last_stored_one, .fence_interval = 4) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    for (int64_t tick = 1; tick <= 6; tick++) run_tick(f, ship, 100 + tick);
    pay(f, TARN_IMMEDIATE, ship, 200);
    crash(s);
    CHECK(s->report.tick == 4 && s->report.mid_tick);
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), 200);
    CHECK_EQ(NUMBER(f->direct, ship, Fuel), 104);
}

STORED_TEST(a_full_log_with_no_fence_in_sight_is_captured_by_the_engine, TINY_LOG) {
    tarn_id liner, ship = spawn(f->direct, A(Ship), 10);
    launch_liners(f, 1, &liner);
    OK(PUT(f->direct, ship, Fuel, 77));
    int64_t commits = 0;
    while (!stats_of(f).self_captures) {
        REQUIRE(++commits < 200);
        OK(mark(f->direct, liner, C(Chart), commits));
    }
    OK(PUT(f->direct, ship, Fuel, 88));
    run_background(f);
    CHECK_EQ(tarn_tick(f->world), 0);
    CHECK_EQ(tarn_durable_commit(f->world), tarn_last_commit(f->world) - 1);
    crash(s);
    CHECK(s->report.tick == 0 && s->report.mid_tick);
    CHECK_EQ(NUMBER(f->direct, ship, Fuel), 77);
    CHECK_EQ(marked(f->direct, liner, C(Chart)), commits - 1);
}

STORED_TEST(writes_to_scattered_rows_are_stored_on_every_page_of_marks) {
    enum { SHIPS = 140000, EVERY = 997 };
    static tarn_id ids[SHIPS];
    spawn_many(f->direct, A(Ship), SHIPS, 0, ids);
    for (int i = 0; i < SHIPS; i += EVERY) OK(tarn_add(f->direct, ids[i], TARN_DEFAULT(Cursed)));
    OK(tarn_fence(f->world));
    for (int scattered = 0; scattered < 2; scattered++) {
        tarn_iter it = tarn_iterate(f->direct, scattered ? QUERY(f, .with = TARN_TYPES(Fuel, Cursed))
                                                         : QUERY(f, .with = TARN_TYPES(Fuel)));
        while (tarn_next(&it)) {
            Fuel *fuel = tarn_column_mut(&it, Fuel);
            for (size_t i = 0; i < it.count; i++) fuel[i].litres *= 2;
        }
        OK(it.status);
        OK(tarn_fence(f->world));
    }
    OK(tarn_wait_tick(f->world, 3, 0));
    crash(s);
    for (int i = 0; i < SHIPS; i++)
        REQUIRE_EQ(NUMBER(f->direct, ids[i], Fuel), (i + 1) * (i % EVERY ? 2 : 4));
}
