// Entities that are found without the map are the ones that the map would give.
#include "durability/tests/site.h"
#include "ecs/src/state.h"

static uint64_t at_home(fixture *f, tarn_id id) {
    return tarn_arch_of(f->world, id)->map->directory.at_home;
}

// The second read is inline.
static int64_t gold_of(tarn_access access, tarn_id id) {
    Wallet wallet;
    int64_t gold = NUMBER(access, id, Wallet);
    CHECK_EQ(tarn_get(access, id, Wallet, &wallet) ? DEAD : wallet.gold, gold);
    return gold;
}

STORED_TEST(a_destroy_sends_later_entities_to_the_map_and_the_count_is_stored) {
    tarn_id ids[10];
    spawn_many(f->direct, A(Ship), 9, 0, ids);
    ids[9] = launch(f, TARN_IMMEDIATE, A(Ship), 9);
    CHECK_EQ(at_home(f, ids[0]), 10);
    CHECK_EQ(gold_of(f->direct, ids[9] + (1 << 16)), DEAD);
    CHECK_EQ(gold_of(f->direct, tarn_id_route(ids[0])), DEAD);

    tarn_access before = open_snapshot(f), txn = begin_as(f, TARN_IMMEDIATE);
    OK(PUT(txn, ids[4], Wallet, 40));
    OK(tarn_destroy(f->direct, ids[4]));
    CHECK_EQ(gold_of(before, ids[4]), 4);
    CHECK_EQ(tarn_commit(txn, NULL), TARN_CONFLICT);
    tarn_access_close(before);
    tarn_id heir = launch(f, TARN_IMMEDIATE, A(Ship), 99);
    REQUIRE_EQ(row_of(f, heir), 4);

    for (int round = 0; round < 3; round++) {
        CHECK_EQ(at_home(f, heir), 4);
        CHECK_EQ(gold_of(f->direct, heir), 99);
        for (int i = 0; i < 10; i++) CHECK_EQ(gold_of(f->direct, ids[i]), i == 4 ? DEAD : i);
        txn = begin_as(f, TARN_IMMEDIATE);
        CHECK_EQ(PUT(txn, ids[4], Wallet, 1), TARN_NOT_FOUND);
        tarn_access_close(txn);
        round ? restart(s) : crash(s);
    }
}

STORED_TEST(entities_that_commit_out_of_the_order_of_their_keys_are_not_at_home) {
    tarn_id first = launch(f, TARN_IMMEDIATE, A(Ship), 1);
    tarn_access slow = begin_as(f, TARN_IMMEDIATE);
    tarn_id second = spawn(slow, A(Ship), 2), third = launch(f, TARN_IMMEDIATE, A(Ship), 3);
    CHECK_EQ(gold_of(f->direct, second), DEAD);
    OK(tarn_commit(slow, NULL));
    tarn_id fourth = launch(f, TARN_IMMEDIATE, A(Ship), 4);
    pay(f, TARN_IMMEDIATE, second, 20);
    crash(s);
    CHECK_EQ(at_home(f, first), 1);
    CHECK_EQ(gold_of(f->direct, second), 20);
    CHECK_EQ(gold_of(f->direct, third), 3);
    CHECK_EQ(gold_of(f->direct, fourth), 4);
}
