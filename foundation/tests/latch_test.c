// Deadlines, latches and signals.
#include "foundation/src/latch.h"
#include "foundation/tests/fixture.h"

enum { MILLISECOND = 1000000, THREADS = 4, ROUNDS = 20000 };

static uint64_t simulated_now(void *context) {
    fixture *f = context;
    f->calls++;
    return *(uint64_t *)f->extra;
}

// Returns early, as any wait may, after at most a millisecond.
static void simulated_wait(void *context, const uint32_t *word, uint32_t expected, uint64_t deadline) {
    uint64_t *now = ((fixture *)context)->extra;
    if (*word == expected) *now = min_u64(deadline, *now + MILLISECOND);
}

static void simulate_time(fixture *f, uint64_t *now) {
    fixture_init(f);
    f->extra = now;
    f->clock.now = simulated_now;
    f->threads.wait = simulated_wait;
}

TEST(a_deadline_runs_from_its_first_use) {
    fixture f;
    uint64_t now = 0;
    simulate_time(&f, &now);
    tarn_deadline deadline = tarn_deadline_in(5);
    now = 900 * MILLISECOND;
    CHECK(!tarn_deadline_passed(&f.env, &deadline));
    now += 5 * MILLISECOND - 1;
    CHECK(!tarn_deadline_passed(&f.env, &deadline));
    now++;
    CHECK(tarn_deadline_passed(&f.env, &deadline));

    tarn_deadline shortest = tarn_deadline_in(0), longest = tarn_deadline_in(UINT32_MAX);
    CHECK(tarn_deadline_passed(&f.env, &shortest));
    CHECK_EQ(tarn_deadline_at(&f.env, &longest), now + (uint64_t)UINT32_MAX * MILLISECOND);
}

TEST(a_free_latch_is_taken_without_reading_the_clock) {
    fixture f;
    uint64_t now = 3;
    simulate_time(&f, &now);
    tarn_latch latch = {0};
    tarn_deadline deadline = tarn_deadline_in(0);
    CHECK(tarn_latch_lock_until(&f.env, &latch, &deadline));
    CHECK_EQ(f.calls, 0);
    CHECK(!tarn_latch_try(&latch));
}

TEST(a_held_latch_is_given_up_at_the_deadline_and_stays_usable) {
    fixture f;
    uint64_t now = 3;
    simulate_time(&f, &now);
    tarn_latch latch = {0};
    tarn_latch_lock(&f.env, &latch);
    tarn_deadline deadline = tarn_deadline_in(40);
    CHECK(!tarn_latch_lock_until(&f.env, &latch, &deadline));
    CHECK_EQ(now, 3 + 40 * MILLISECOND);
    CHECK(!tarn_latch_try(&latch));
    tarn_latch_unlock(&f.env, &latch);
    CHECK(tarn_latch_try(&latch));
}

TEST(a_signal_wait_sleeps_only_if_nothing_was_raised_since_the_read) {
    fixture f;
    uint64_t now = 3;
    simulate_time(&f, &now);
    tarn_signal signal = {0};
    tarn_deadline deadline = tarn_deadline_in(2);
    uint32_t seen = tarn_signal_read(&signal);
    tarn_signal_raise(&f.env, &signal);
    CHECK(tarn_signal_wait(&f.env, &signal, seen, &deadline));
    CHECK_EQ(now, 3);

    seen = tarn_signal_read(&signal);
    CHECK(tarn_signal_wait(&f.env, &signal, seen, &deadline));
    CHECK(tarn_signal_wait(&f.env, &signal, seen, &deadline));
    CHECK(!tarn_signal_wait(&f.env, &signal, seen, &deadline));
    CHECK_EQ(now, 3 + 2 * MILLISECOND);
    CHECK_EQ(signal.waiters, 0);
}

typedef struct crowd {
    fixture f;
    tarn_latch latch;
    tarn_signal signal;
    uint64_t arrivals, total;
    uintptr_t ids[THREADS];
} crowd;

static void run_crowd(crowd *c, void (*run)(void *argument)) {
    *c = (crowd){0};
    fixture_init(&c->f);
    void *threads[THREADS];
    for (int i = 0; i < THREADS; i++) threads[i] = fixture_start(&c->f, run, c);
    for (int i = 0; i < THREADS; i++) fixture_join(&c->f, threads[i]);
}

static void count_under_latch(void *argument) {
    crowd *c = argument;
    for (unsigned i = 0; i < ROUNDS; i++) {
        tarn_latch_lock(&c->f.env, &c->latch);
        uint64_t total = c->total;
        // Now and then the holder naps, so that the others stop spinning and sleep.
        tarn_pause(&c->f.env, i % 500 ? 0 : 100);
        c->total = total + 1;
        tarn_latch_unlock(&c->f.env, &c->latch);
    }
}

TEST(a_latch_admits_one_thread_at_a_time) {
    crowd c;
    run_crowd(&c, count_under_latch);
    CHECK_EQ(c.total, THREADS * ROUNDS);
    CHECK(tarn_latch_try(&c.latch));
}

// The sleeps have no deadline, so one lost wake-up hangs the test.
static void take_turns(void *argument) {
    crowd *c = argument;
    uint64_t place = FETCH_ADD(c->arrivals, 1);
    c->ids[place] = tarn_thread_id();
    for (uint64_t turn = place; turn < ROUNDS / 10;) {
        uint32_t seen = tarn_signal_read(&c->signal);
        if (LOAD(c->total) != turn) {
            tarn_signal_sleep(&c->f.env, &c->signal, seen, UINT64_MAX);
            continue;
        }
        STORE(c->total, turn + 1);
        tarn_signal_raise(&c->f.env, &c->signal);
        turn += THREADS;
    }
}

TEST(a_signal_wakes_every_waiter) {
    crowd c;
    run_crowd(&c, take_turns);
    CHECK_EQ(c.total, ROUNDS / 10);
}

TEST(threads_that_run_together_have_different_ids) {
    crowd c;
    run_crowd(&c, take_turns);
    for (int i = 0; i < THREADS; i++) {
        CHECK(c.ids[i] && c.ids[i] != tarn_thread_id());
        for (int j = 0; j < i; j++) CHECK(c.ids[i] != c.ids[j]);
    }
}
