// The queue of things that wait for older readers.
#include "revision/src/deferred.h"
#include "revision/tests/support.h"

static void add(meter *m, tarn_deferred *deferred, uint64_t commit, uint64_t item) {
    OK(tarn_deferred_reserve(&m->env, deferred, 1));
    tarn_deferred_add(deferred, commit, item);
}

TEST(items_come_out_in_order_once_the_horizon_reaches_them) {
    meter m;
    meter_init(&m);
    tarn_deferred deferred = {0};
    uint64_t item = 0;
    CHECK(!tarn_deferred_take(&deferred, UINT64_MAX, &item));
    add(&m, &deferred, 4, 41);
    add(&m, &deferred, 4, 42);
    add(&m, &deferred, 6, 61);
    CHECK(!tarn_deferred_take(&deferred, 3, &item));
    CHECK(tarn_deferred_take(&deferred, 4, &item) && item == 41);
    CHECK(tarn_deferred_take(&deferred, 5, &item) && item == 42);
    CHECK(!tarn_deferred_take(&deferred, 5, &item));

    m.failing = m.requests + 1;
    CHECK_FAILS(tarn_deferred_reserve(&m.env, &deferred, 1000), TARN_NO_MEMORY, "out of memory");
    CHECK_EQ(tarn_deferred_count(&deferred), 1);
    CHECK(tarn_deferred_take(&deferred, 6, &item) && item == 61);
    VECTOR_FREE(&m.env, deferred.queue);
    meter_check_empty(&m);
}

TEST(a_queue_that_never_empties_stops_growing) {
    enum { LAG = 100 };
    meter m;
    meter_init(&m);
    tarn_deferred deferred = {0};
    uint64_t warm = 0, item = 0;
    for (uint64_t commit = 1; commit <= 20000; commit++) {
        if (commit == 10 * LAG) warm = m.requests;
        add(&m, &deferred, commit, commit * 3);
        if (commit <= LAG) continue;
        CHECK(tarn_deferred_take(&deferred, commit - LAG, &item));
        CHECK_EQ(item, (commit - LAG) * 3);
    }
    CHECK_EQ(tarn_deferred_count(&deferred), LAG);
    CHECK_EQ(m.requests, warm);
    VECTOR_FREE(&m.env, deferred.queue);
    meter_check_empty(&m);
}
