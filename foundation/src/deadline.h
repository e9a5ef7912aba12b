// A limit on waiting. It starts at its first use, so a call that never waits never reads the clock.
#ifndef TARN_FOUNDATION_DEADLINE_H
#define TARN_FOUNDATION_DEADLINE_H

#include "foundation/src/base.h"

#define TARN_DEFAULT_TIMEOUT_MS 30000

typedef struct tarn_deadline {
    uint64_t milliseconds;
    uint64_t at; // zero until it starts
} tarn_deadline;

static inline uint64_t tarn_now(const tarn_env *env) {
    return env->clock->now(env->clock->context);
}

static inline tarn_deadline tarn_deadline_in(uint32_t milliseconds) {
    return (tarn_deadline){milliseconds, 0};
}

static inline uint64_t tarn_deadline_at(const tarn_env *env, tarn_deadline *deadline) {
    if (!deadline->at) deadline->at = tarn_now(env) + deadline->milliseconds * 1000000;
    return deadline->at;
}

static inline bool tarn_deadline_passed(const tarn_env *env, tarn_deadline *deadline) {
    uint64_t at = tarn_deadline_at(env, deadline);
    return tarn_now(env) >= at;
}

#endif
