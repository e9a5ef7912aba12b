#include "foundation/src/latch.h"

enum { SPIN_ROUNDS = 12, YIELD_ROUNDS = 24, NAP_NANOSECONDS = 50000 };

// Backing off lets the holder run several times on warm cache lines, instead of trading them each time.
static void spin(unsigned round) {
    for (unsigned i = 0; i < 1u << (round < 6 ? round : 6); i++) {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ volatile("isb");
#endif
    }
}

bool tarn_latch_await(const tarn_env *env, tarn_latch *latch, tarn_deadline *deadline) {
    for (unsigned round = 0; round < SPIN_ROUNDS; round++) {
        spin(round);
        if (!LOAD_RELAXED(latch->state) && tarn_latch_try(latch)) return true;
    }
    while (EXCHANGE(latch->state, 2)) {
        if (deadline && tarn_deadline_passed(env, deadline)) return false;
        env->threads->wait(env->threads->context, &latch->state, 2, deadline ? deadline->at : UINT64_MAX);
    }
    return true;
}

void tarn_signal_sleep(const tarn_env *env, tarn_signal *signal, uint32_t seen, uint64_t until) {
    FETCH_ADD(signal->waiters, 1);
    if (tarn_signal_read(signal) == seen)
        env->threads->wait(env->threads->context, &signal->count, seen, until);
    FETCH_ADD(signal->waiters, UINT32_MAX);
}

bool tarn_signal_wait(const tarn_env *env, tarn_signal *signal, uint32_t seen, tarn_deadline *deadline) {
    if (tarn_deadline_passed(env, deadline)) return false;
    tarn_signal_sleep(env, signal, seen, deadline->at);
    return true;
}

void tarn_signal_raise(const tarn_env *env, tarn_signal *signal) {
    FETCH_ADD(signal->count, 1);
    if (LOAD_ORDERED(signal->waiters)) env->threads->wake(env->threads->context, &signal->count, true);
}

void tarn_pause(const tarn_env *env, unsigned round) {
    uint32_t never_woken = 0;
    if (round < SPIN_ROUNDS)
        spin(round);
    else if (round < YIELD_ROUNDS)
        env->threads->yield(env->threads->context);
    else
        env->threads->wait(env->threads->context, &never_woken, 0, tarn_now(env) + NAP_NANOSECONDS);
}
