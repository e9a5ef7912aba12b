// The fence against writable runs and borrows.
#include <sched.h>

#include "ecs/tests/fixture.h"

enum { RUN, EDITED_RUN, BORROW, HOLDS };

typedef struct holder {
    fixture *f;
    tarn_id id;
    tarn_query *query;
    tarn_access access;
    int kind;
    tarn_iter it;
    Fuel *fuel;
    atomic_int stage;
} holder;

static holder prepare(fixture *f, int kind) {
    test_note("hold %d", kind);
    return (holder){f, spawn(f->direct, A(Ship), 10), QUERY(f, .with = TARN_TYPES(Fuel)), open_direct(f),
                    .kind = kind};
}

static void *hold(void *argument) {
    holder *h = argument;
    if (h->kind == BORROW) {
        OK(tarn_borrow_mut(h->access, h->id, Fuel, &h->fuel));
        return NULL;
    }
    h->it = tarn_iterate(h->access, h->query);
    REQUIRE(tarn_next(&h->it));
    h->fuel = h->kind == RUN ? tarn_column_mut(&h->it, Fuel) : tarn_column_edit(&h->it, Fuel);
    REQUIRE(h->fuel);
    return NULL;
}

static void let_go(holder *h) {
    if (h->kind == BORROW)
        tarn_borrow_end(h->access);
    else
        OK(tarn_iter_end(&h->it));
}

WORLD_TEST(a_fence_is_refused_while_its_caller_holds_a_writable_run) {
    for (int kind = RUN; kind <= EDITED_RUN; kind++) {
        holder h = prepare(f, kind);
        hold(&h);
        CHECK_REFUSED(f, tarn_fence(f->world), TARN_BUSY, "tarn_iter_end");

        let_go(&h);
        OK(tarn_fence(f->world));
    }
    CHECK_EQ(tarn_tick(f->world), 2);
}

WORLD_TEST(a_fence_ends_its_callers_borrow_and_passes_a_loop_that_only_reads) {
    holder h = prepare(f, BORROW);
    spawn(f->direct, A(Tanker), 20);
    tarn_iter it = tarn_iterate(f->direct, h.query);
    REQUIRE(tarn_next(&it) && tarn_next(&it));
    const Fuel *fuel = tarn_column(&it, Fuel);
    hold(&h);
    h.fuel->litres = 99;
    OK(tarn_fence(f->world));
    CHECK_EQ(fuel[0].litres, 21);
    CHECK_EQ(NUMBER(h.access, h.id, Fuel), 99);
}

WORLD_TEST(ending_a_loop_ends_a_borrow_made_inside_it) {
    holder h = prepare(f, RUN);
    hold(&h);
    OK(tarn_borrow_mut(h.access, h.id, Fuel, &h.fuel));
    let_go(&h);
    OK(tarn_fence(f->world));
}

static holder prepare_two_runs(fixture *f) {
    holder h = prepare(f, RUN);
    spawn(f->direct, A(Tanker), 20);
    return h;
}

WORLD_TEST(a_write_between_two_writable_runs_does_not_count_as_a_run) {
    holder h = prepare_two_runs(f);
    hold(&h);
    OK(PUT(h.access, h.id, Fuel, 1));
    CHECK_FAILS(tarn_fence(f->world), TARN_BUSY, "writable run");
    REQUIRE(tarn_next(&h.it));
    for (int let_out = 0; let_out < 2; let_out++) {
        OK(PUT(h.access, h.id, Fuel, 2));
        OK(tarn_fence(f->world));
    }
    OK(tarn_borrow_mut(h.access, h.id, Fuel, &h.fuel));
    OK(tarn_fence(f->world));
    holder inner = h;
    hold(&inner);
    CHECK_FAILS(tarn_fence(f->world), TARN_BUSY, "writable run");
    let_go(&inner);
    OK(tarn_fence(f->world));
    REQUIRE(tarn_column_mut(&h.it, Fuel));
    CHECK_FAILS(tarn_fence(f->world), TARN_BUSY, "writable run");
    let_go(&h);
}

THREADS_TEST(a_loop_belongs_to_the_thread_that_last_stepped_it, .timeout_ms = 200) {
    holder h = prepare_two_runs(f);
    join_thread(start_thread(hold, &h));
    REQUIRE(tarn_next(&h.it));
    OK(tarn_fence(f->world));
    let_go(&h);
}

static void *hold_until_told(void *argument) {
    holder *h = argument;
    hold(h);
    h->stage = 1;
    await_count(&h->stage, 2);
    let_go(h);
    return NULL;
}

THREADS_TEST(a_fence_gives_up_on_another_threads_hold_and_says_what_it_is, .timeout_ms = 20) {
    for (int kind = 0; kind < HOLDS; kind++) {
        holder h = prepare(f, kind);
        pthread_t thread = start_thread(hold_until_told, &h);
        await_count(&h.stage, 1);
        CHECK_FAILS(tarn_fence(f->world), TARN_TIMEOUT, kind == BORROW ? "borrow" : "loop");
        CHECK_EQ(tarn_tick(f->world), kind);
        OK(PUT(f->direct, h.id, Wallet, 5));
        h.stage = 2;
        join_thread(thread);
        OK(tarn_fence(f->world));
    }
}

// While it holds the fence up it commits, as a loop's body may.
static void *hold_through_a_fence(void *argument) {
    holder *h = argument;
    tarn_access other = open_direct(h->f);
    hold(h);
    uint64_t tick = tarn_tick(h->f->world);
    h->stage = 1;
    await_count(&h->stage, 2);
    for (int i = 0; i < 200; i++) {
        sched_yield();
        OK(PUT(other, h->id, Wallet, i));
        OK(PUT(other, h->id, Glow, i));
        h->fuel->litres = i;
    }
    CHECK_EQ(tarn_tick(h->f->world), tick);
    let_go(h);
    return NULL;
}

THREADS_TEST(a_fence_waits_for_another_threads_hold) {
    for (int kind = 0; kind < HOLDS; kind++) {
        holder h = prepare(f, kind);
        pthread_t thread = start_thread(hold_through_a_fence, &h);
        await_count(&h.stage, 1);
        h.stage = 2;
        OK(tarn_fence(f->world));
        CHECK_EQ(NUMBER(f->direct, h.id, Fuel), 199);
        join_thread(thread);
        OK(tarn_destroy(f->direct, h.id));
    }
}

THREADS_TEST(any_next_call_on_its_accessor_ends_a_borrow, .timeout_ms = 1000) {
    holder h = prepare(f, BORROW);
    CHECK_EQ(NUMBER(h.access, h.id, Fuel), 11);
    for (int next = 0; next < 5; next++) {
        test_note("next call %d", next);
        join_thread(start_thread(hold, &h));
        if (next == 0) CHECK_EQ(NUMBER(h.access, h.id, Fuel), 11);
        if (next == 1) CHECK(tarn_alive(h.access, h.id));
        if (next == 2) OK(PUT(h.access, h.id, Wallet, 3));
        if (next == 3) CHECK_EQ(count_of(h.access, h.query), 1);
        if (next == 4) tarn_access_close(h.access);
        OK(tarn_fence(f->world));
    }
}

static void *fence_often(void *world) {
    for (int i = 0; i < 300; i++) OK(tarn_fence(world));
    return NULL;
}

THREADS_TEST(fences_from_several_threads_take_turns) {
    pthread_t thread = start_thread(fence_often, f->world);
    fence_often(f->world);
    join_thread(thread);
    CHECK_EQ(tarn_tick(f->world), 600);
}
