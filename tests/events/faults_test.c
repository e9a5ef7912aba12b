// The market under lost power, kills and failed allocations.
#include <signal.h>

#include "tests/child.h"
#include "tests/events/market.h"
#include "tests/simulator/disk.h"

#define TICKS 8

// An immediate commit between a tick's trade and its fence is a recovery point in the middle of it.
static uint64_t trade_until_failure(const tarn_open_options *options) {
    tarn_world *world;
    tarn_access txn;
    market m = {0};
    if (tarn_open(options, &world)) return 0;
    for (tarn_status status = TARN_OK; !status && tarn_tick(world) < TICKS;) {
        OK(market_trade(&m, world));
        if (!options->tick_aligned && !tarn_begin(world, NULL, &txn) && !tarn_spawn(txn, Ship, NULL))
            (void)!tarn_commit(txn, NULL);
        status = tarn_tick(world) == 4 ? tarn_checkpoint(world) : TARN_OK;
        if (!status) status = market_tick(&m, world);
        for (bool worked = true; worked && !status;) status = tarn_background_step(world, &worked);
    }
    uint64_t durable = tarn_durable_tick(world);
    tarn_abandon(world);
    return durable;
}

static void check_and_go_on(const tarn_open_options *options, uint64_t durable) {
    tarn_world *world;
    market m = {0};
    OK(tarn_open(options, &world));
    uint64_t tick = tarn_tick(world);
    CHECK(tick >= durable);
    check_market_at(world, tick);
    for (int i = 0; i < 3; i++) OK(market_tick(&m, world));
    OK(tarn_close(world));
    OK(tarn_open(options, &world));
    check_market_at(world, tick + 3);
    tarn_abandon(world);
}

TEST_VARIANTS(power_lost_at_any_step_leaves_the_market_of_one_fence, "aligned", "unaligned") {
    static sim_disk disk;
    tarn_env env = {.files = &disk.files, .aio = &disk.aio};
    tarn_open_options options = {"world",
                                 tarn_native(),
                                 FIXTURE_SCHEMA,
                                 .tick_aligned = variant[0] == 'a',
                                 .manual_background = true,
                                 .env = &env,
                                 TINY_LOG};
    uint64_t durable = 0;
    bool struck = true;
    for (uint64_t step = 1; struck; step++) {
        test_note("step %" PRIu64, step);
        sim_disk_init(&disk, step);
        sim_disk_plan(&disk, (sim_plan){SIM_POWER_LOSS, SIM_CHANGE, .step = step});
        durable = trade_until_failure(&options);
        struck = disk.struck;
        sim_disk_restart(&disk, SIM_ANY_FATE);
        check_and_go_on(&options, durable);
        sim_disk_free(&disk);
    }
    CHECK_EQ(durable, TICKS);
}

typedef struct victim {
    tarn_open_options options;
    uint64_t last_tick;
} victim;

static void trade_until_killed(const void *argument) {
    const victim *run = argument;
    tarn_world *world;
    market m = {0};
    OK(tarn_open(&run->options, &world));
    while (tarn_tick(world) < run->last_tick) OK(market_tick(&m, world));
    OK(market_trade(&m, world));
    raise(SIGKILL);
}

ON_EACH_BACKEND(a_killed_market_resumes_from_a_fence) {
    victim run = {{test_dir(), backend_named(variant), FIXTURE_SCHEMA, .tick_aligned = true}, 0};
    for (run.last_tick = 3; run.last_tick < 25; run.last_tick += 7) {
        tarn_world *world;
        CHECK_EQ(child_status(start_child(trade_until_killed, &run)), SIGKILL);
        OK(tarn_open(&run.options, &world));
        CHECK(tarn_tick(world) + 2 >= run.last_tick);
        check_market_at(world, tarn_tick(world));
        tarn_abandon(world);
    }
}

// Fills the log, so that the engine captures by itself whatever a failed fence has written.
static void force_capture(tarn_world *world) {
    static Chart chart;
    tarn_access direct;
    tarn_stats stats = {0};
    tarn_id liner;
    OK(tarn_direct_open(world, &direct));
    OK(tarn_spawn(direct, Liner, &liner, TARN_DEFAULT(Chart)));
    while (!stats.self_captures) {
        OK(tarn_set(direct, liner, Chart, &chart));
        OK(tarn_get_stats(world, &stats));
    }
    OK(tarn_flush(world));
}

// Afterwards it crashes, or tries again and goes on. False if there was no such request.
static bool fail_allocation(const tarn_open_options *options, meter *memory, uint64_t request, bool crash) {
    tarn_world *world;
    market m = {0};
    tarn_time time;
    OK(tarn_open(options, &world));
    memory->failing = memory->requests + request;
    tarn_status status = TARN_OK;
    while (!status && tarn_tick(world) < TICKS) status = market_tick(&m, world);
    bool met = memory->requests >= memory->failing;
    memory->failing = 0;
    CHECK(!status || (met && status == TARN_NO_MEMORY));
    uint64_t tick = tarn_tick(world);
    if (crash) force_capture(world);
    while (!crash && tarn_tick(world) < TICKS) OK(market_tick(&m, world));
    crash ? tarn_abandon(world) : OK(tarn_close(world));

    OK(tarn_open(options, &world));
    OK(tarn_resource_get(world, tarn_time, &time));
    CHECK(crash ? time.tick - tick <= 1 : time.tick == TICKS);
    check_market_at(world, time.tick);
    tarn_abandon(world);
    meter_check_empty(memory);
    return met;
}

// The resource is saved first, so its failure comes between the swap and the saving of the events.
TEST(a_close_saves_the_events_that_a_failed_fence_swapped) {
    static sim_disk disk;
    static meter memory;
    meter_init(&memory);
    memory.env.files = &disk.files;
    memory.env.aio = &disk.aio;
    tarn_open_options options = {"world", tarn_native(), .manual_background = true, .env = &memory.env,
                                 TINY_LOG};
    tarn_status status = TARN_NO_MEMORY;
    for (uint64_t request = 1; status; request++) {
        fixture f;
        sim_disk_init(&disk, 1);
        OK(tarn_open(&options, &f.world));
        ledger_of(f.world);
        SEND(&f, Order, 7);
        memory.failing = memory.requests + request;
        status = tarn_fence(f.world);
        memory.failing = 0;
        CHECK(status || request > 1);
        OK(tarn_close(f.world));
        OK(tarn_open(&options, &f.world));
        CHECK_HEARS(reader_of(&f, E(Order), "clerk", false), Order, 7);
        tarn_abandon(f.world);
        meter_check_empty(&memory);
        sim_disk_free(&disk);
    }
}

TEST_VARIANTS(a_failed_allocation_loses_nothing_and_tears_nothing, "retry", "crash") {
    static sim_disk disk, start;
    static meter memory;
    tarn_world *world;
    market m = {0};
    meter_init(&memory);
    sim_disk_init(&disk, 1);
    sim_disk_init(&start, 1);
    memory.env.files = &disk.files;
    memory.env.aio = &disk.aio;
    tarn_open_options options = {
        "world", tarn_native(), SITE_SCHEMA, .manual_background = true, .env = &memory.env, TINY_LOG};
    OK(tarn_open(&options, &world));
    while (variant[0] == 'r' && tarn_tick(world) < 2) OK(market_tick(&m, world));
    OK(tarn_close(world));
    sim_disk_assign(&start, &disk);
    uint64_t request = 0;
    do {
        test_note("request %" PRIu64, ++request);
        sim_disk_assign(&disk, &start);
    } while (fail_allocation(&options, &memory, request, variant[0] == 'c'));
    CHECK(request > 20);
    sim_disk_free(&disk);
    sim_disk_free(&start);
}
