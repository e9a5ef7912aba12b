// Beginning and finishing: options, units, retries, budgets and memory.
#include "txn/tests/fixture.h"

WORLD_TEST(a_commit_returns_its_number_or_its_snapshots_if_nothing_was_staged) {
    tarn_id id = spawn(f->direct, A(Ship), 10);
    uint64_t start = tarn_last_commit(f->world);
    tarn_access idle = begin_with(f, NULL), first = BEGIN(f, .tag = 7), second = BEGIN(f);
    OK(PUT(idle, id, Fuel, 20));
    OK(PUT(first, id, Wallet, 30));
    spawn(second, A(Port), 40);
    CHECK_EQ(must_commit(second), start + 1);
    CHECK_EQ(tarn_access_commit_number(first), start);
    CHECK_EQ(must_commit(first), start + 2);
    CHECK_EQ(must_commit(idle), start);
    CHECK_EQ(tarn_last_commit(f->world), start + 2);
}

WORLD_TEST(a_read_only_transaction_refuses_every_write) {
    tarn_id id = spawn(f->direct, A(Ship), 10);
    tarn_access txn = BEGIN(f, .read_only = true);
    tarn_query *query = QUERY(f, .with = TARN_TYPES(Fuel));
    CHECK_REFUSED(f, PUT(txn, id, Wallet, 1), TARN_REFUSED, "read-only");
    CHECK_REFUSED(f, PUT(txn, id, Fuel, 1), TARN_REFUSED, "read-only");
    CHECK_REFUSED(f, PUT(txn, id, Glow, 1), TARN_REFUSED, "read-only");
    CHECK_REFUSED(f, tarn_spawn(txn, Ship, NULL, VALUE(Fuel, 1)), TARN_REFUSED, "read-only");
    CHECK_REFUSED(f, tarn_add(txn, id, VALUE(Heat, 1)), TARN_REFUSED, "read-only");
    CHECK_REFUSED(f, tarn_remove(txn, id, Fuel), TARN_REFUSED, "read-only");
    CHECK_REFUSED(f, tarn_disable(txn, id, Fuel), TARN_REFUSED, "read-only");
    CHECK_REFUSED(f, tarn_destroy(txn, id), TARN_REFUSED, "read-only");
    CHECK_REFUSED(f, tarn_destroy_matching(txn, query, NULL), TARN_REFUSED, "read-only");
    CHECK_REFUSED(f, tarn_borrow_value_mut(txn, id, C(Fuel), &(void *){0}), TARN_REFUSED, "read-only");
    CHECK_REFUSED(f, tarn_entity_open_mut(txn, id, &(tarn_entity_mut){0}), TARN_REFUSED, "read-only");
    tarn_iter it = tarn_iterate(txn, query);
    REQUIRE(tarn_next(&it));
    CHECK_FAILS((tarn_column_mut(&it, Fuel), it.status), TARN_REFUSED, "read-only");
    OK(PUT(f->direct, id, Wallet, 20));
    CHECK_EQ(NUMBER(txn, id, Wallet), 10);
    CHECK_EQ(must_commit(txn), tarn_last_commit(f->world) - 1);
}

WORLD_TEST(a_finished_transaction_is_refused_however_it_ended) {
    tarn_id id = spawn(f->direct, A(Ship), 10);
    for (int ending = 0; ending < 4; ending++) {
        tarn_access txn = BEGIN(f);
        OK(PUT(txn, id, Wallet, 20 + ending));
        if (ending == 0) must_commit(txn);
        if (ending == 1) OK(tarn_rollback(txn));
        if (ending == 2) tarn_access_close(txn);
        if (ending == 3) OK(PUT(f->direct, id, Wallet, 20));
        if (ending == 3) CHECK_EQ(tarn_commit(txn, NULL), TARN_CONFLICT);
        CHECK_EQ(stats_of(f).open_accessors, 1);

        tarn_access successor = BEGIN(f);
        OK(tarn_add(successor, id, VALUE(Cargo, ending)));
        CHECK_FAILS(tarn_get(txn, id, Wallet, &(Wallet){0}), TARN_INVALID, "finished");
        CHECK_FAILS(PUT(txn, id, Wallet, 99), TARN_INVALID, "finished");
        CHECK_REFUSED(f, tarn_commit(txn, NULL), TARN_INVALID, "finished");
        CHECK_FAILS(tarn_rollback(txn), TARN_INVALID, "finished");
        must_commit(successor);
        CHECK_EQ(NUMBER(f->direct, id, Wallet), 20);
        CHECK_EQ(NUMBER(f->direct, id, Cargo), ending);
    }
}

WORLD_TEST(bad_options_and_the_wrong_kind_of_accessor_are_refused) {
    tarn_access txn = f->direct;
    CHECK_FAILS(tarn_begin(NULL, NULL, &txn), TARN_INVALID, "null");
    CHECK(!txn.head);
    CHECK_FAILS(tarn_begin(f->world, NULL, NULL), TARN_INVALID, "null");
    CHECK_FAILS(tarn_begin(f->world, &(tarn_txn_options){.isolation = 2}, &txn), TARN_INVALID, "isolation");
    CHECK_FAILS(tarn_begin(f->world, &(tarn_txn_options){.durability = 4}, &txn), TARN_INVALID, "durability");
    CHECK_FAILS(tarn_begin(f->world, &(tarn_txn_options){.reserved = {0, 1}}, &txn), TARN_UNSUPPORTED,
                "member");
    CHECK_FAILS(tarn_transact(f->world, NULL, NULL, NULL, NULL), TARN_INVALID, "null");
    CHECK_FAILS(tarn_commit(f->direct, NULL), TARN_INVALID, "transaction");
    CHECK_FAILS(tarn_rollback(f->direct), TARN_INVALID, "transaction");
    CHECK_EQ(stats_of(f).open_accessors, 1);
    txn = BEGIN(f);
    CHECK_FAILS(tarn_playback(txn, NULL), TARN_INVALID, "command buffer");
    CHECK_FAILS(tarn_snapshot_renew(txn), TARN_INVALID, "snapshot");
}

WORLD_TEST(a_worker_follows_a_transactions_snapshot_without_its_changes) {
    tarn_id id = spawn(f->direct, A(Ship), 10);
    tarn_access txn = BEGIN(f);
    OK(PUT(txn, id, Wallet, 20));
    OK(PUT(f->direct, id, Wallet, 30));
    tarn_access worker = open_snapshot(f);
    OK(tarn_snapshot_follow(worker, txn));
    CHECK_EQ(NUMBER(worker, id, Wallet), 10);
}

WORLD_TEST(a_unit_counts_its_commits_until_it_ends) {
    transfer t = {spawn(f->direct, A(Ship), 100), spawn(f->direct, A(Port), 200), 5};
    tarn_unit unit;
    tarn_access txn;
    uint64_t last = 0;
    CHECK_FAILS(tarn_unit_begin(f->world, 4, &unit), TARN_INVALID, "durability");
    OK(tarn_unit_begin(f->world, TARN_DEFERRED, &unit));
    tarn_txn_options options = {.unit = &unit};
    for (int i = 0; i < 3; i++) OK(tarn_transact(f->world, &options, make_transfer, &t, &last));
    txn = begin_with(f, &options);
    OK(make_transfer(&t, txn));
    OK(tarn_rollback(txn));
    CHECK(unit.commits == 3 && unit.last_commit == last);
    CHECK_EQ(NUMBER(f->direct, t.to, Wallet), 215);
    CHECK_FAILS(tarn_begin(f->world, &(tarn_txn_options){.unit = &unit, .durability = TARN_IMMEDIATE}, &txn),
                TARN_INVALID, "unit");

    tarn_world *other;
    OK(tarn_create(NULL, &other));
    CHECK_FAILS(tarn_begin(other, &options, &txn), TARN_INVALID, "unit");
    OK(tarn_close(other));
    OK(tarn_unit_end(&unit));
    CHECK_FAILS(tarn_begin(f->world, &options, &txn), TARN_INVALID, "unit");
    CHECK_FAILS(tarn_unit_end(&unit), TARN_INVALID, "unit");
    CHECK_FAILS(tarn_unit_end(NULL), TARN_INVALID, "unit");
    CHECK_FAILS(tarn_unit_begin(NULL, TARN_GROUP, &unit), TARN_INVALID, "null");
}

// A body that burns a litre of Fuel and pays a coin. Its first `troubles` runs are disturbed.
typedef struct attempt {
    fixture *f;
    tarn_id id;
    int runs, troubles, rival_commits;
    tarn_status failure;
} attempt;

static tarn_status burn_and_pay(void *context, tarn_access txn) {
    attempt *a = context;
    bool troubled = a->runs++ < a->troubles;
    OK(PUT(txn, a->id, Fuel, NUMBER(txn, a->id, Fuel) - 1));
    for (int i = 0; troubled && i < a->rival_commits; i++) OK(PUT(a->f->direct, a->id, Wallet, 500));
    if (troubled && a->failure) return tarn_fail(a->failure, "the body gave up");
    Wallet wallet;
    tarn_status status = tarn_get(txn, a->id, Wallet, &wallet);
    return status ? status : PUT(txn, a->id, Wallet, wallet.gold - 1);
}

WORLD_TEST(the_helper_retries_conflicts_and_old_snapshots_and_applies_one_run, .revision_bytes = 1 << 20) {
    const attempt attempts[] = {{.troubles = 3, .rival_commits = 1},
                                {.troubles = 2, .rival_commits = 1, .failure = TARN_CONFLICT},
                                {.troubles = 1, .rival_commits = 40000}};
    for (size_t i = 0; i < LENGTH(attempts); i++) {
        attempt a = attempts[i];
        a.f = f;
        a.id = spawn(f->direct, A(Ship), 100);
        uint64_t commit = 0;
        OK(tarn_transact(f->world, NULL, burn_and_pay, &a, &commit));
        CHECK_EQ(a.runs, a.troubles + 1);
        CHECK_EQ(commit, tarn_last_commit(f->world));
        CHECK_EQ(NUMBER(f->direct, a.id, Wallet), 499);
        CHECK_EQ(NUMBER(f->direct, a.id, Fuel), 100);
    }
}

WORLD_TEST(the_helper_returns_any_other_failure_and_stops_at_its_deadline) {
    attempt a = {f, spawn(f->direct, A(Ship), 100), .troubles = INT32_MAX, .failure = TARN_ABSENT};
    uint64_t commit = 9;
    CHECK_REFUSED(f, tarn_transact(f->world, NULL, burn_and_pay, &a, &commit), TARN_ABSENT,
                  "the body gave up");
    CHECK(a.runs == 1 && commit == 0);
    a.failure = TARN_OK;
    a.rival_commits = 1;
    CHECK_FAILS(tarn_transact(f->world, &(tarn_txn_options){.timeout_ms = 5}, burn_and_pay, &a, NULL),
                TARN_CONFLICT, "Wallet");
    CHECK_EQ(NUMBER(f->direct, a.id, Fuel), 101);
    CHECK_EQ(stats_of(f).open_accessors, 1);
}

static tarn_status commit_inside(void *context, tarn_access txn) {
    OK(PUT(txn, *(tarn_id *)context, Wallet, 7));
    return tarn_commit(txn, NULL);
}

WORLD_TEST(the_helpers_body_cannot_commit) {
    tarn_id id = spawn(f->direct, A(Ship), 100);
    CHECK_REFUSED(f, tarn_transact(f->world, NULL, commit_inside, &id, NULL), TARN_INVALID,
                  "cannot call tarn_commit");
    CHECK_EQ(NUMBER(f->direct, id, Wallet), 100);
    OK(commit_inside(&id, BEGIN(f)));
}

static tarn_status refuse_curtly(void *miss_first, tarn_access txn) {
    if (miss_first) CHECK_EQ(tarn_get(txn, 0, Wallet, &(Wallet){0}), TARN_NOT_FOUND);
    return TARN_REFUSED;
}

WORLD_TEST(a_bare_status_of_the_helpers_body_gets_a_message) {
    tarn_fail(TARN_REFUSED, "stale");
    CHECK_EQ(tarn_transact(f->world, NULL, refuse_curtly, NULL, NULL), TARN_REFUSED);
    CHECK_STR(tarn_message(), "the body of tarn_transact returned TARN_REFUSED");
    CHECK_FAILS(tarn_transact(f->world, NULL, refuse_curtly, f, NULL), TARN_REFUSED,
                "returned TARN_REFUSED, after this: ");
}

WORLD_TEST(a_set_of_an_absent_component_names_the_cure) {
    tarn_id id = spawn(f->direct, A(Ship), 100);
    OK(tarn_remove(f->direct, id, Wallet));
    CHECK_FAILS(PUT(f->direct, id, Wallet, 1), TARN_ABSENT,
                "has no Wallet to set: give it one with tarn_add");
    CHECK_FAILS(PUT(BEGIN(f), id, Wallet, 1), TARN_ABSENT, "tarn_add");
}

WORLD_TEST(a_transaction_too_large_for_its_budget_is_refused_whole, .batch_bytes = 1 << 16) {
    enum { FLEET = 10000 };
    static tarn_id ids[FLEET];
    static Cargo loads[FLEET];
    for (size_t i = 0; i < FLEET; i += 500) spawn_many(f->direct, A(Ship), 500, 1, ids + i);
    for (int by_loop = 0; by_loop < 2; by_loop++) {
        tarn_access txn = BEGIN(f);
        tarn_status status = TARN_OK;
        for (size_t i = 0; !by_loop && !status && i < FLEET; i++) status = PUT(txn, ids[i], Wallet, -5);
        tarn_iter it = tarn_iterate(txn, QUERY(f, .with = TARN_TYPES(Wallet)));
        while (by_loop && tarn_next(&it)) {
            Wallet *wallets = tarn_column_mut(&it, Wallet);
            for (size_t i = 0; i < it.count; i++) wallets[i].gold = -5;
        }
        CHECK_EQ(by_loop ? it.status : status, TARN_LIMIT);
        CHECK_REFUSED(f, tarn_commit(txn, NULL), TARN_LIMIT, "batch_bytes");
    }
    for (int way = 0; way < 2; way++) {
        tarn_access txn = BEGIN(f);
        OK(PUT(txn, ids[0], Wallet, -5));
        CHECK_EQ(way ? tarn_destroy_matching(txn, QUERY(f, 0), NULL)
                     : tarn_spawn_batch(txn, Ship, FLEET, NULL, VALUE(Wallet, 1), TARN_EACH(Cargo, loads)),
                 TARN_LIMIT);
        CHECK_REFUSED(f, tarn_commit(txn, NULL), TARN_LIMIT, "batch_bytes");
    }
    OK(tarn_transact(f->world, NULL, make_transfer, &(transfer){ids[0], ids[1], 1}, NULL));
}

WORLD_TEST(a_transaction_whose_snapshot_is_too_old_cannot_commit, .revision_bytes = 1 << 20) {
    tarn_id id = spawn(f->direct, A(Ship), 10), busy = spawn(f->direct, A(Port), 20);
    tarn_access txn = BEGIN(f);
    OK(PUT(txn, id, Wallet, 11));
    OK(PUT(f->direct, id, Wallet, 12));
    for (int i = 0; i < 40000; i++) OK(PUT(f->direct, busy, Wallet, i));
    CHECK_REFUSED(f, tarn_commit(txn, NULL), TARN_SNAPSHOT_TOO_OLD, "revision_bytes");
}

WORLD_TEST(a_steady_transaction_allocates_nothing) {
    tarn_id ids[500];
    spawn_many(f->direct, A(Ship), 250, 100, ids);
    spawn_many(f->direct, A(Port), 250, 100, ids + 250);
    tarn_query *wisps = QUERY(f, .archetype = A(Wisp), .with = TARN_TYPES(Wallet));
    uint64_t warm = 0, random = 3;
    for (int i = 0; i < 30000; i++) {
        if (i == 15000) warm = f->meter.requests;
        transfer t = {ids[test_random(&random) % 500], ids[test_random(&random) % 500], 1};
        OK(tarn_transact(f->world, &(tarn_txn_options){.isolation = i % 2}, make_transfer, &t, NULL));
        tarn_access txn = BEGIN(f, .isolation = i % 2);
        OK(tarn_destroy_matching(txn, wisps, NULL));
        spawn(txn, A(Wisp), i);
        CHECK_EQ(sum_of(txn, wisps, C(Wallet)), i);
        OK(i % 10 ? tarn_commit(txn, NULL) : tarn_rollback(txn));
        if (i % 100 == 0) OK(tarn_fence(f->world));
    }
    CHECK_EQ(f->meter.requests, warm);
}

typedef struct trade {
    tarn_id ships[100];
    tarn_query *wallets;
} trade;

static tarn_status trade_widely(void *context, tarn_access txn) {
    trade *t = context;
    tarn_id fresh;
    tarn_status status = tarn_spawn(txn, Tanker, &fresh, VALUE(Wallet, 5), VALUE(Glow, 6));
    for (size_t i = 0; !status && i < 40; i++)
        status = make_transfer(&(transfer){t->ships[i], fresh, 1}, txn);
    if (!status) status = tarn_add(txn, t->ships[50], VALUE(Heat, 7), TARN_DEFAULT(Cursed));
    if (!status) status = PUT(txn, t->ships[51], Fuel, 8);
    if (!status) status = tarn_destroy(txn, t->ships[52]);
    if (status) return status;
    tarn_iter it = tarn_iterate(txn, t->wallets);
    while (tarn_next(&it)) {
        Wallet *wallets = tarn_column_mut(&it, Wallet);
        for (size_t i = 0; i < it.count; i++) wallets[i].gold *= 2;
    }
    return it.status;
}

static tarn_status trade_step(fixture *f, int step, void *context) {
    trade *t = context;
    if (step == 0) return tarn_spawn_batch(f->direct, Ship, 100, t->ships, VALUE(Wallet, 3));
    if (step == 1) return tarn_query_create(f->world, &(tarn_filter){.with = {C(Wallet)}}, &t->wallets);
    if (step == 2) return tarn_snapshot_open(f->world, &(tarn_access){0});
    return tarn_transact(f->world, &(tarn_txn_options){.isolation = TARN_SERIALIZABLE}, trade_widely, t,
                         NULL);
}

TEST_VARIANTS(any_failed_allocation_leaves_a_transaction_whole_or_absent, "threaded", "single") {
    static trade t;
    fail_each_allocation(variant, (workload){4, trade_step, &t});
}

WORLD_TEST(a_serializable_transaction_whose_reads_pass_the_budget_cannot_commit, .batch_bytes = 4096) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    tarn_access txn = begin_with(f, &(tarn_txn_options){.isolation = TARN_SERIALIZABLE});
    OK(PUT(txn, ship, Wallet, 20));
    for (uint64_t key = 2; key < 1000; key++) CHECK(!tarn_alive(txn, tarn_id_make(tarn_id_route(ship), key)));
    CHECK_FAILS(tarn_commit(txn, NULL), TARN_LIMIT, "reads pass batch_bytes");
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), 10);
}
