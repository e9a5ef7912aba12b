// Memory and disk: what a world takes, and what it gives back.
#include <stdio.h>
#include <stdlib.h>

#include "durability/tests/site.h"
#include "tests/child.h"

// A sanitizer's own memory would swamp Tarn's.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define CHECK_GROWTH(since, most) ((void)(since))
#else
#define CHECK_GROWTH(since, most) check_growth(since, most)
#endif

static int64_t resident_bytes(void) {
    char text[100] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fgets(text, sizeof text, file));
    fclose(file);
    return strtoll(text + strcspn(text, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static inline void check_growth(int64_t since, uint64_t most) {
    int64_t growth = resident_bytes() - since;
    test_note("resident memory grew by %" PRId64 " KiB", growth / 1024);
    CHECK(growth < (int64_t)most);
}

static void measure_empty_world(const void *argument) {
    site *s = (site *)argument;
    int64_t before = resident_bytes();
    for (int again = 0; again < 2; again++) {
        site_open(s);
        CHECK_GROWTH(before, 8 * MIB);
        CHECK(bytes_in(s, "", NULL) < 2 * MIB);
        CHECK(stats_of(&s->f).disk_bytes < 2 * MIB);
        site_abandon(s);
    }
}

ON_EACH_BACKEND(an_open_empty_world_takes_under_8_mib_of_memory_and_2_mib_of_disk) {
    static site s;
    site_init(&s, variant, (tarn_open_options){0});
    s.options.manual_background = false;
    in_child(measure_empty_world, &s);
}

static void check_within_cache(fixture *f) {
    tarn_stats stats = stats_of(f);
    CHECK(stats.cache_bytes <= stats.cache_budget && stats.cache_budget == 2 * MIB);
    CHECK(f->meter.heap_bytes < (int64_t)MIB);
}

static void live_beyond_the_cache(const void *argument) {
    static tarn_id liners[12000];
    site *s = (site *)argument;
    fixture *f = &s->f;
    int64_t before = resident_bytes();
    site_open(s);
    launch_liners(f, LENGTH(liners), liners);
    CHECK(stats_of(f).stored_bytes > 12 * stats_of(f).cache_budget);
    tarn_query *wakes = QUERY(f, .with = TARN_TYPES(Wake));
    for (int64_t tick = 1; tick <= 2; tick++) {
        OK(sweep(f->direct, wakes, C(Wake), 50000 + tick));
        check_within_cache(f);
        OK(tarn_fence(f->world));
    }
    OK(tarn_wait_tick(f->world, 2, 0));
    // LMDB maps its file, and the kernel's cache of that counts as resident.
    if (s->options.backend == tarn_native()) CHECK_GROWTH(before, 10 * MIB);
    crash(s);
    for (size_t i = 0; i < LENGTH(liners); i += 5) {
        CHECK_EQ(marked(f->direct, liners[i], C(Chart)), i + 1);
        CHECK_EQ(marked(f->direct, liners[i], C(Wake)), 50002);
        check_within_cache(f);
    }
    site_abandon(s);
}

ON_EACH_BACKEND(a_world_many_times_its_cache_stays_within_its_budgets) {
    static site s;
    site_init(&s, variant, (tarn_open_options){.cache_bytes = 2 * MIB, .log_bytes = 4 * MIB});
    in_child(live_beyond_the_cache, &s);
}

STORED_TEST(a_trim_gives_back_the_memory_and_the_disk_of_what_was_destroyed, .log_bytes = 8 * MIB) {
    static tarn_id liners[3000];
    launch_liners(f, LENGTH(liners), liners);
    OK(tarn_checkpoint(f->world));
    tarn_stats full = stats_of(f);
    uint64_t full_files = bytes_in(s, "", NULL);
    for (size_t i = 0; i < LENGTH(liners); i++)
        if (i % 50 != 49) OK(tarn_destroy(f->direct, liners[i]));
    uint64_t digest = digest_of(f->direct);
    OK(tarn_trim(f->world));
    tarn_stats trimmed = stats_of(f);
    test_note("files went from %" PRIu64 " to %" PRIu64 " bytes", full_files, bytes_in(s, "", NULL));
    CHECK(trimmed.stored_bytes < full.stored_bytes / 10 && trimmed.cache_bytes < full.cache_bytes / 10);
    CHECK(bytes_in(s, "log-", NULL) < s->options.log_bytes / 3);
    // LMDB reuses the space, but its file never shrinks.
    if (s->options.backend == tarn_native()) CHECK(bytes_in(s, "pages", NULL) < full.stored_bytes / 5);
    CHECK(trimmed.disk_bytes < full.disk_bytes);
    crash(s);
    CHECK_EQ(digest_of(f->direct), digest);
}

// The moves of one commit touch more pages than the cache has.
STORED_TEST(an_archetype_is_compacted_though_the_cache_is_tiny, TINY_CACHE, TINY_LOG) {
    static tarn_id liners[2000];
    launch_liners(f, LENGTH(liners), liners);
    for (size_t i = 0; i < LENGTH(liners); i++)
        if (i % 4 != 3) OK(tarn_destroy(f->direct, liners[i]));
    OK(tarn_trim(f->world));
    CHECK_EQ(info_of(f, A(Liner)).rows, LENGTH(liners) / 4);
    CHECK(stats_of(f).cache_bytes <= MIB);
    crash(s);
    for (size_t i = 3; i < LENGTH(liners); i += 4) CHECK_EQ(marked(f->direct, liners[i], C(Chart)), i + 1);
}

enum { SHIPS = 3000 };

typedef struct routine {
    tarn_id ships[SHIPS];
    tarn_access snapshot, commands;
    tarn_query *fuelled;
    int64_t round;
} routine;

static void steady_tick(fixture *f, routine *r) {
    OK(tarn_snapshot_renew(r->snapshot));
    OK(sweep(r->snapshot, r->fuelled, C(Fuel), r->round));
    OK(PUT(r->commands, r->ships[r->round % SHIPS], Wallet, r->round));
    OK(tarn_commands_submit(r->commands));
    pay(f, TARN_DEFERRED, r->ships[7], r->round);
    OK(tarn_fence(f->world));
}

static void steady_transactions(fixture *f, routine *r) {
    OK(tarn_snapshot_renew(r->snapshot));
    for (tarn_durability mode = TARN_IMMEDIATE; mode <= TARN_DEFERRED; mode++)
        pay(f, mode, r->ships[(r->round * 997 + mode) % SHIPS], r->round);
}

// Background work, which has its own threads in a real program, lags by a round and is not counted. Both the
// warming up and the count take in several checkpoints.
static void check_allocates_nothing(fixture *f, void (*round)(fixture *f, routine *r)) {
    static routine r;
    r = (routine){.snapshot = open_snapshot(f),
                  .commands = open_commands(f),
                  .fuelled = QUERY(f, .with = TARN_TYPES(Fuel))};
    spawn_many(f->direct, A(Ship), SHIPS / 2, 10, r.ships);
    spawn_many(f->direct, A(Tanker), SHIPS / 2, 5000, r.ships + SHIPS / 2);
    uint64_t requests = 0;
    for (uint64_t checkpoints; (checkpoints = stats_of(f).checkpoints) < 12; r.round++) {
        uint64_t before = f->meter.requests;
        round(f, &r);
        if (checkpoints >= 6) requests += f->meter.requests - before;
        if (r.round % 2) run_background(f);
    }
    CHECK_EQ(requests, 0);
}

STORED_TEST(a_steady_tick_allocates_nothing, .log_bytes = MIB, .tick_aligned = true) {
    check_allocates_nothing(f, steady_tick);
}

STORED_TEST(a_steady_transaction_allocates_nothing, TINY_LOG) {
    check_allocates_nothing(f, steady_transactions);
}
