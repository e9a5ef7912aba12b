// Mutual exclusion and wake-ups, built on the seam's wait and wake. Zero is the initial state of each.
#ifndef TARN_FOUNDATION_LATCH_H
#define TARN_FOUNDATION_LATCH_H

#include "foundation/src/deadline.h"

// Spins briefly, then sleeps. It is not recursive.
typedef struct tarn_latch {
    uint32_t state; // 0 free, 1 held, 2 held and perhaps awaited
} tarn_latch;

// False if the deadline passed first. A null deadline is for latches that are never held across a wait.
bool tarn_latch_await(const tarn_env *env, tarn_latch *latch, tarn_deadline *deadline);

static inline bool tarn_latch_try(tarn_latch *latch) {
    uint32_t free_state = 0;
    return COMPARE_EXCHANGE(latch->state, &free_state, 1);
}

static inline void tarn_latch_lock(const tarn_env *env, tarn_latch *latch) {
    if (UNLIKELY(!tarn_latch_try(latch))) tarn_latch_await(env, latch, NULL);
}

static inline bool tarn_latch_lock_until(const tarn_env *env, tarn_latch *latch, tarn_deadline *deadline) {
    return tarn_latch_try(latch) || tarn_latch_await(env, latch, deadline);
}

static inline void tarn_latch_unlock(const tarn_env *env, tarn_latch *latch) {
    if (UNLIKELY(EXCHANGE(latch->state, 0) == 2))
        env->threads->wake(env->threads->context, &latch->state, false);
}

// "Something changed". A waiter reads the signal, checks its condition, and then waits on what it read.
typedef struct tarn_signal {
    uint32_t count, waiters;
} tarn_signal;

static inline uint32_t tarn_signal_read(const tarn_signal *signal) {
    return LOAD_ORDERED(signal->count);
}

// Returns after a raise that followed the read, at the time `until`, or early.
void tarn_signal_sleep(const tarn_env *env, tarn_signal *signal, uint32_t seen, uint64_t until);
// The same, but false at once if the deadline has passed.
bool tarn_signal_wait(const tarn_env *env, tarn_signal *signal, uint32_t seen, tarn_deadline *deadline);
void tarn_signal_raise(const tarn_env *env, tarn_signal *signal);

// One round of polling for something that raises no signal: a spin at first, then a yield, then a nap.
void tarn_pause(const tarn_env *env, unsigned round);

// A non-zero number that no other running thread has.
static inline uintptr_t tarn_thread_id(void) {
    return (uintptr_t)__builtin_thread_pointer();
}

#endif
