// A bulk import that loses power, runs out of memory, or meets other threads.
#include "tests/bulk/cargo.h"
#include "tests/simulator/scenarios/stage.h"

// It outgrows the cache, so its pages reach the disk long before its root does.
SCENARIO(a_bulk_import_is_all_or_nothing_whichever_step_loses_power, TINY_LOG, TINY_CACHE) {
    const cargo start = prepare_cargo(f, 450);
    OK(try_close(s));
    save_disk(st);
    EACH_FATE(fate) {
        uint64_t step = 0, outcomes[2] = {0};
        for (bool struck = true; struck; restore_disk(st)) {
            test_note("step %" PRIu64, ++step);
            cargo c = start;
            site_open(s);
            sim_disk_plan(&st->disk, (sim_plan){SIM_POWER_LOSS, SIM_CHANGE, .step = step});
            tarn_status status = import_cargo(f, &c);
            CHECK(status || stats_of(f).evictions);
            if (!(struck = lose_power(st, fate))) OK(status);
            site_open(s);
            bool all = check_all_or_nothing(f, &c);
            if (status != TARN_OUTCOME_UNKNOWN) CHECK_EQ(all, !status);
            outcomes[all]++;
        }
        CHECK(outcomes[false] > 10 && outcomes[true] > 1);
    }
}

SCENARIO(a_bulk_import_is_all_or_nothing_whichever_allocation_fails, TINY_LOG, TINY_CACHE) {
    const cargo start = prepare_cargo(f, 12);
    OK(try_close(s));
    save_disk(st);
    uint64_t step = 0;
    for (bool struck = true; struck; restore_disk(st)) {
        test_note("step %" PRIu64, ++step);
        cargo c = start;
        site_open(s);
        f->meter.failing = f->meter.requests + step;
        tarn_status status = import_cargo(f, &c);
        struck = f->meter.requests >= f->meter.failing;
        f->meter.failing = 0;
        CHECK(!status || (struck && status == TARN_NO_MEMORY));
        restart(s);
        CHECK_EQ(check_all_or_nothing(f, &c), !status);
    }
    CHECK(step > 30);
}

static void stall_in_syncs(void *argument, unsigned kind) {
    if (kind == SIM_SYNC) sim_sleep(argument, 1000 * (uint64_t)SIM_MS);
}

// Recovery from the older root would meet such a declaration, and not know what it builds on.
SCENARIO(nothing_is_declared_on_top_of_a_bulk_that_is_not_yet_durable, .timeout_ms = 100) {
    s->options.manual_background = false;
    restart(s);
    tarn_access bulk = begin_bulk(f);
    OK(tarn_declare(f->world, CRATE_SCHEMA));
    OK(tarn_spawn(bulk, Crate, NULL, VALUE(Serial, 1)));
    st->disk.before = stall_in_syncs;
    st->disk.argument = &st->scheduler;
    CHECK_FAILS(tarn_bulk_commit(bulk), TARN_NOT_DURABLE, "the bulk is committed");
    CHECK_EQ(info_of(f, A(Crate)).entities, 1);
    CHECK_FAILS(tarn_declare(f->world, TARN_SCHEMA(Raft)), TARN_TIMEOUT, "a checkpoint");
    st->disk.before = NULL;
    OK(tarn_wait_commit(f->world, tarn_last_commit(f->world), 5000));
    OK(tarn_declare(f->world, TARN_SCHEMA(Raft)));
    tarn_id raft = launch(f, TARN_IMMEDIATE, A(Raft), 8);
    lose_power(st, SIM_LOSE_ALL);
    site_open(s);
    CHECK(NUMBER(f->direct, raft, Wallet) == 8 && info_of(f, A(Crate)).entities == 1);
}

SCENARIO(a_program_can_wait_for_a_bulk_that_made_no_commit, .timeout_ms = 100) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    s->options.manual_background = false;
    for (int declaring = 0; declaring < 2; declaring++) {
        restart(s);
        tarn_access bulk = begin_bulk(f);
        OK(declaring ? tarn_declare(f->world, CRATE_SCHEMA) : PUT(bulk, ship, Fuel, 7));
        st->disk.before = stall_in_syncs;
        st->disk.argument = &st->scheduler;
        CHECK_FAILS(tarn_bulk_commit(bulk), TARN_NOT_DURABLE, "the bulk is committed");
        CHECK(tarn_durable_commit(f->world) < tarn_last_commit(f->world));
        CHECK_FAILS(tarn_flush(f->world), TARN_NOT_DURABLE, "not yet durable");
        st->disk.before = NULL;
        OK(tarn_wait_commit(f->world, tarn_last_commit(f->world), 5000));
        lose_power(st, SIM_LOSE_ALL);
        site_open(s);
        CHECK_EQ(NUMBER(f->direct, ship, Fuel), 7);
    }
}

typedef struct teller {
    stage *st;
    tarn_id ship;
    int64_t paid, refused;
    bool done;
} teller;

// Gold is odd only in the middle of a bulk.
static tarn_status add_two(void *context, tarn_access txn) {
    const teller *t = context;
    int64_t gold = NUMBER(txn, t->ship, Wallet);
    CHECK(gold % 2 == 0);
    return PUT(txn, t->ship, Wallet, gold + 2);
}

static void keep_paying(void *argument) {
    teller *t = argument;
    tarn_world *world = t->st->site.f.world;
    for (uint64_t round = 0; !t->done; round++) {
        tarn_status status = round % 3 == 0   ? tarn_transact(world, NULL, add_two, t, NULL)
                             : round % 3 == 1 ? tarn_fence(world)
                                              : tarn_checkpoint(world);
        CHECK(!status || status == TARN_BUSY);
        t->paid += !status && round % 3 == 0;
        t->refused += status == TARN_BUSY;
        sim_sleep(&t->st->scheduler, round % 7 * 40 * SIM_US);
    }
}

SCENARIO(another_thread_never_sees_or_stores_half_of_a_bulk) {
    enum { BULKS = 12 };
    teller t = {st, .ship = spawn(f->direct, A(Ship), 0)};
    s->options.manual_background = false;
    restart(s);
    sim_thread *other = sim_start(&st->scheduler, keep_paying, &t);
    for (int i = 0; i <= BULKS; i++) {
        tarn_access bulk;
        tarn_status status;
        do sim_sleep(&st->scheduler, 300 * (uint64_t)SIM_US);
        while ((status = try_bulk(f, &bulk)) == TARN_BUSY);
        OK(status);
        OK(PUT(bulk, t.ship, Wallet, NUMBER(bulk, t.ship, Wallet) + 1));
        sim_sleep(&st->scheduler, SIM_MS);
        if (i == BULKS) break;
        OK(PUT(bulk, t.ship, Wallet, NUMBER(bulk, t.ship, Wallet) + 1));
        OK(tarn_bulk_commit(bulk));
    }
    t.done = true;
    sim_join(&st->scheduler, other);
    CHECK(t.paid && t.refused);
    restart(s);
    CHECK_EQ(NUMBER(f->direct, t.ship, Wallet), 2 * (t.paid + BULKS));
}
