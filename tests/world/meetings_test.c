// Threads that meet at chosen moments: one acts while another is in the middle of a call to the disk.
#include <unistd.h>

#include "durability/tests/site.h"

typedef struct guest {
    fixture *f;
    tarn_id id;
    int64_t gold;
    tarn_durability mode;
    pthread_t thread;
} guest;

static void *commit_both(void *argument) {
    const guest *g = argument;
    tarn_access txn = begin_as(g->f, g->mode);
    OK(PUT(txn, g->id, Wallet, g->gold));
    OK(PUT(txn, g->id, Fuel, g->gold));
    OK(tarn_commit(txn, NULL));
    return NULL;
}

static void commit_on_another_thread(void *argument) {
    join_thread(start_thread(commit_both, argument));
}

static void await_commit_number(const fixture *f, uint64_t commit) {
    while (tarn_last_commit(f->world) < commit) usleep(100);
}

static void reopen_with_threads(site *s) {
    s->options.manual_background = false;
    restart(s);
}

// Two ticks that wait for the disk, the second of which cuts a checkpoint, and then that checkpoint.
static void tick_and_checkpoint(fixture *f, tarn_id other) {
    for (int64_t tick = 1; tick <= 2; tick++) {
        OK(PUT(f->direct, other, Fuel, tick));
        if (tick == 2) OK(tarn_checkpoint(f->world));
        OK(tarn_fence(f->world));
    }
    run_background(f);
}

STORED_TEST(a_commit_at_any_step_of_a_fence_or_a_checkpoint_is_not_lost_or_overwritten,
            .pending_ticks = TARN_NO_PENDING_TICKS) {
    guest g = {f, spawn(f->direct, A(Ship), 10), 0, TARN_DEFERRED, 0};
    tarn_id other = spawn(f->direct, A(Ship), 20);
    site_use_disk(s);
    restart(s);
    for (uint64_t step = 1;; step++) {
        test_note("step %" PRIu64, step);
        g.gold = 1000 + (int64_t)step;
        OK(PUT(f->direct, g.id, Wallet, 1));
        OK(PUT(f->direct, g.id, Fuel, 2));
        DISK_PLAN(.kinds = DISK_CHANGE, .step = step, .act = commit_on_another_thread, .argument = &g);
        tick_and_checkpoint(f, other);
        CHECK_EQ(stats_of(f).checkpoints, 1);
        if (!disk_heal()) {
            CHECK(step > 7);
            return;
        }
        OK(tarn_flush(f->world));
        crash(s);
        CHECK_EQ(NUMBER(f->direct, g.id, Wallet), g.gold);
        CHECK_EQ(NUMBER(f->direct, g.id, Fuel), g.gold);
        CHECK_EQ(NUMBER(f->direct, other, Fuel), 2);
    }
}

static void *run_ticks(void *argument) {
    const guest *g = argument;
    tarn_access direct = open_direct(g->f);
    for (int64_t tick = 2; tick <= 6; tick++) {
        OK(PUT(direct, g->id, Fuel, 100 + tick));
        OK(tarn_fence(g->f->world));
    }
    OK(tarn_wait_tick(g->f->world, 6, 0));
    CHECK(stats_of(g->f).checkpoint_running);
    return NULL;
}

static void tick_on_another_thread(void *argument) {
    join_thread(start_thread(run_ticks, argument));
}

STORED_TEST(ticks_go_on_and_become_durable_while_a_checkpoint_is_stuck) {
    guest g = {.f = f, .id = spawn(f->direct, A(Ship), 10)};
    site_use_disk(s);
    restart(s);
    OK(PUT(f->direct, g.id, Fuel, 101));
    OK(tarn_checkpoint(f->world));
    OK(tarn_fence(f->world));
    OK(tarn_wait_tick(f->world, 1, 0));
    DISK_PLAN(.kinds = DISK_WRITE, .step = 1, .act = tick_on_another_thread, .argument = &g);
    run_background(f);
    CHECK(disk_heal());
    crash(s);
    CHECK_EQ(s->report.tick, 6);
    CHECK_EQ(NUMBER(f->direct, g.id, Fuel), 106);
}

enum { GUESTS = 6 };

static void let_the_others_commit(void *argument) {
    guest *guests = argument;
    fixture *f = guests[0].f;
    uint64_t first = tarn_last_commit(f->world);
    tarn_access snapshot = open_snapshot(f);
    CHECK_EQ(NUMBER(snapshot, guests[0].id, Wallet), guests[0].gold);
    tarn_access_close(snapshot);
    for (int i = 1; i < GUESTS; i++) guests[i].thread = start_thread(commit_both, &guests[i]);
    await_commit_number(f, first + GUESTS - 1);
    // A commit's number shows before its record is in the log, and this waits for the latch that covers both.
    CHECK_EQ(stats_of(f).durable_commit, first - 1);
}

STORED_TEST(a_commit_is_visible_before_its_sync_and_those_that_come_meanwhile_share_the_next) {
    guest guests[GUESTS];
    for (int i = 0; i < GUESTS; i++)
        guests[i] = (guest){f, spawn(f->direct, A(Port), 10), 100 + i, TARN_IMMEDIATE, 0};
    site_use_disk(s);
    restart(s);
    DISK_PLAN(.kinds = DISK_SYNC, .step = 1, .act = let_the_others_commit, .argument = guests);
    commit_both(&guests[0]);
    for (int i = 1; i < GUESTS; i++) join_thread(guests[i].thread);
    disk_heal();
    CHECK_EQ(stats_of(f).log_syncs, 2);
    crash(s);
    for (int i = 0; i < GUESTS; i++) CHECK_EQ(NUMBER(f->direct, guests[i].id, Wallet), 100 + i);
}

// Nothing here waits in the engine, where a waiter would do the work itself.
STORED_TEST(background_threads_make_group_commits_ticks_and_checkpoints_durable_unasked,
            .single_threaded = true) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    reopen_with_threads(s);
    bool worked;
    CHECK_FAILS(tarn_background_step(f->world, &worked), TARN_INVALID, "manual_background");
    for (int64_t round = 1; round <= 20; round++) {
        uint64_t commit = pay(f, TARN_GROUP, ship, 100 + round);
        while (tarn_durable_commit(f->world) < commit) usleep(100);
        usleep((unsigned)round * 500);
    }
    OK(PUT(f->direct, ship, Fuel, 30));
    OK(tarn_checkpoint(f->world));
    OK(tarn_fence(f->world));
    while (!tarn_durable_tick(f->world) || !stats_of(f).checkpoints) usleep(100);
    crash(s);
    CHECK_EQ(s->report.commits_replayed, 0);
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), 120);
    CHECK_EQ(NUMBER(f->direct, ship, Fuel), 30);
}

STORED_TEST(an_immediate_commit_in_a_tick_aligned_world_returns_after_the_next_fence, .tick_aligned = true) {
    guest g = {f, spawn(f->direct, A(Ship), 10), 77, TARN_IMMEDIATE, 0};
    reopen_with_threads(s);
    uint64_t before = tarn_last_commit(f->world);
    g.thread = start_thread(commit_both, &g);
    await_commit_number(f, before + 1);
    spawn(f->direct, A(Port), 20);
    CHECK_EQ(tarn_durable_commit(f->world), before);
    OK(tarn_fence(f->world));
    join_thread(g.thread);
    crash(s);
    CHECK(s->report.tick == 2 && !s->report.mid_tick);
    CHECK_EQ(NUMBER(f->direct, g.id, Wallet), 77);
    CHECK_EQ(stats_of(f).entities, 2);
}

static void *fence_once(void *argument) {
    OK(tarn_fence(((fixture *)argument)->world));
    return NULL;
}

STORED_TEST(a_fence_waits_for_another_threads_writable_run_and_stores_all_of_it) {
    tarn_id ships[2];
    spawn_many(f->direct, A(Ship), LENGTH(ships), 10, ships);
    reopen_with_threads(s);
    tarn_iter it = tarn_iterate(f->direct, QUERY(f, .with = TARN_TYPES(Fuel)));
    REQUIRE(tarn_next(&it));
    Fuel *fuel = tarn_column_mut(&it, Fuel);
    fuel[0].litres = 30;
    pthread_t fencer = start_thread(fence_once, f);
    usleep(20000);
    CHECK_EQ(tarn_tick(f->world), 0);
    fuel[1].litres = 31;
    OK(tarn_iter_end(&it));
    join_thread(fencer);
    OK(tarn_wait_tick(f->world, 1, 0));
    crash(s);
    CHECK_EQ(NUMBER(f->direct, ships[0], Fuel), 30);
    CHECK_EQ(NUMBER(f->direct, ships[1], Fuel), 31);
}
