// Checkpoints, and the bounds that they keep on the log.
#include "durability/tests/site.h"

enum { LINERS = 20 };

// Checks the bounds at every step, over a log that is written many times its limit.
static void check_log_stays_bounded(site *s, fixture *f,
                                    void (*step)(fixture *f, tarn_id liner, int64_t number)) {
    enum { STEPS = 700 };
    tarn_id liners[LINERS];
    launch_liners(f, LINERS, liners);
    size_t most_files = 0, files;
    for (int64_t number = 1; number <= STEPS; number++) {
        step(f, liners[number % LINERS], number);
        if (number % 4 == 0) run_background(f);
        REQUIRE(stats_of(f).log_bytes <= s->options.log_bytes);
        REQUIRE(bytes_in(s, "log-", &files) <= 2 * s->options.log_bytes);
        most_files = max_u64(most_files, files);
    }
    tarn_stats stats = stats_of(f);
    CHECK(stats.log_bytes_written > 5 * s->options.log_bytes);
    CHECK(stats.checkpoints >= 5);
    CHECK_EQ(stats.self_captures + stats.oversized_ticks, 0);
    // Segments are numbered as they are made, so the first is still there only if it was reused.
    CHECK(bytes_in(s, "log-1-1", NULL) > 0);
    CHECK(most_files < 10);
    uint64_t digest = digest_of(f->direct);
    crash(s);
    CHECK(s->report.commits_replayed < s->options.log_bytes / sizeof(Chart));
    CHECK_EQ(digest_of(f->direct), digest);
}

static void group_commit(fixture *f, tarn_id liner, int64_t number) {
    tarn_access txn = begin_as(f, TARN_GROUP);
    OK(mark(txn, liner, C(Chart), number));
    OK(tarn_commit(txn, NULL));
}

static void whole_tick(fixture *f, tarn_id liner, int64_t number) {
    OK(mark(f->direct, liner, C(Chart), number));
    OK(mark(f->direct, liner, C(Wake), number));
    OK(tarn_fence(f->world));
}

STORED_TEST(checkpoints_bound_the_log_of_a_world_that_only_commits, TINY_LOG) {
    check_log_stays_bounded(s, f, group_commit);
}

STORED_TEST(checkpoints_bound_the_log_of_a_world_that_ticks, TINY_LOG, .tick_aligned = true,
            .pending_ticks = 4) {
    check_log_stays_bounded(s, f, whole_tick);
}

STORED_TEST(a_checkpoint_that_is_asked_for_leaves_nothing_to_replay) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    OK(tarn_checkpoint(f->world));
    CHECK(stats_of(f).checkpoints == 1 && !stats_of(f).checkpoint_running);
    crash(s);
    CHECK(s->report.recovered && s->report.mid_tick);
    CHECK_EQ(s->report.commits_replayed, 0);
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), 10);
}

STORED_TEST(a_checkpoint_waits_for_the_fence_that_changes_wait_for_and_holds_nothing_later) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    OK(PUT(f->direct, ship, Fuel, 20));
    OK(tarn_checkpoint(f->world));
    run_background(f);
    CHECK_EQ(stats_of(f).checkpoints, 0);
    OK(tarn_fence(f->world));
    CHECK(stats_of(f).checkpoint_running);
    OK(PUT(f->direct, ship, Fuel, 30));
    OK(PUT(f->direct, ship, Wallet, 40));
    run_background(f);
    CHECK_EQ(stats_of(f).checkpoints, 1);
    crash(s);
    CHECK(s->report.tick == 1 && !s->report.mid_tick && !s->report.commits_replayed);
    CHECK_EQ(NUMBER(f->direct, ship, Fuel), 20);
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), 10);
}

// Keeps every `stride`th Ship, each with an added component, and destroys the rest.
static void thin_out(fixture *f, const tarn_id *ships, size_t count, size_t stride) {
    tarn_access txn = begin_as(f, TARN_DEFERRED);
    for (size_t i = 0; i < count; i++)
        OK(i % stride ? tarn_destroy(txn, ships[i]) : tarn_add(txn, ships[i], VALUE(Heat, (int64_t)i + 3)));
    OK(tarn_commit(txn, NULL));
}

STORED_TEST(moved_rows_survive_a_crash_with_their_uncaptured_writes) {
    static tarn_id ships[3000];
    spawn_many(f->direct, A(Tanker), LENGTH(ships), 10, ships);
    thin_out(f, ships, LENGTH(ships), 7);
    for (size_t i = 0; i < LENGTH(ships); i += 14) OK(PUT(f->direct, ships[i], Fuel, 9000 + (int64_t)i));
    for (int fence = 0; fence < 3; fence++) OK(tarn_fence(f->world));
    OK(tarn_wait_tick(f->world, 3, 0));
    REQUIRE(stats_of(f).rows_moved > 300);
    uint64_t digest = digest_of(f->direct), row = row_of(f, ships[2996]);
    CHECK(row < 429);
    for (int closing = 0; closing < 2; closing++) {
        closing ? restart(s) : crash(s);
        CHECK(!s->report.mid_tick);
        CHECK_EQ(digest_of(f->direct), digest);
        CHECK_EQ(row_of(f, ships[2996]), row);
        CHECK_EQ(NUMBER(f->direct, ships[2996], Fuel), 9000 + 2996);
    }
    OK(tarn_fence(f->world));
    CHECK_EQ(info_of(f, A(Tanker)).rows, 429);
}

STORED_TEST(holes_are_reused_after_a_reopen) {
    tarn_id ships[50];
    for (int closing = 0; closing < 2; closing++) {
        const tarn_archetype *archetype = closing ? A(Tanker) : A(Ship);
        spawn_many(f->direct, archetype, LENGTH(ships), 10, ships);
        OK(tarn_add(f->direct, ships[20], VALUE(Heat, 5)));
        OK(tarn_destroy(f->direct, ships[20]));
        OK(tarn_flush(f->world));
        closing ? restart(s) : crash(s);
        tarn_id heir;
        OK(tarn_spawn_values(f->direct, archetype, 1, &heir, (tarn_values){0}));
        CHECK_EQ(row_of(f, heir), 20);
        CHECK_EQ(NUMBER(f->direct, heir, Wallet), ABSENT);
        CHECK_EQ(NUMBER(f->direct, heir, Heat), ABSENT);
        CHECK_EQ(NUMBER(f->direct, heir, Fuel), 0);
    }
}

// Rounds of short lives. A map that kept a page for every 4,096 keys would grow by four pages in each.
STORED_TEST(the_entity_map_follows_the_living_through_crashes_and_reopens) {
    enum { ROUNDS = 9, STRIDE = 512 };
    static tarn_id ships[ROUNDS][16384];
    uint64_t first_bytes = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        spawn_many(f->direct, A(Ship), LENGTH(ships[0]), 10, ships[round]);
        thin_out(f, ships[round], LENGTH(ships[0]), STRIDE);
        if (round) OK(tarn_destroy(f->direct, ships[round - 1][STRIDE]));
        OK(round % 3 == 1 ? tarn_trim(f->world) : tarn_flush(f->world));
        round % 3 == 2 ? restart(s) : crash(s);
        for (size_t old = 0; old <= round; old++) {
            test_note("round %zu, of the ships of round %zu", round, old);
            for (size_t i = 0; i < LENGTH(ships[0]); i += STRIDE / 2)
                CHECK_EQ(NUMBER(f->direct, ships[old][i], Heat),
                         i % STRIDE || (i == STRIDE && old < round) ? DEAD : (int64_t)i + 3);
        }
        OK(tarn_trim(f->world));
        if (!round) first_bytes = stats_of(f).stored_bytes;
    }
    CHECK(stats_of(f).stored_bytes <= first_bytes + 4 * TARN_PAGE_SIZE);
}
