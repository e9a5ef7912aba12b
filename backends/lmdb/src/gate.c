#include "backends/lmdb/src/gate.h"

// Larger than any count of readers, so a shut gate looks full.
#define SHUT ((uint32_t)1 << 31)

bool tarn_gate_enter(const tarn_env *env, tarn_gate *gate) {
    tarn_deadline deadline = tarn_deadline_in(TARN_DEFAULT_TIMEOUT_MS);
    for (;;) {
        uint32_t seen = tarn_signal_read(&gate->changed), state = LOAD_ORDERED(gate->state);
        if (state >= TARN_GATE_READERS) {
            if (!tarn_signal_wait(env, &gate->changed, seen, &deadline)) return false;
        } else if (COMPARE_EXCHANGE(gate->state, &state, state + 1)) {
            return true;
        }
    }
}

void tarn_gate_leave(const tarn_env *env, tarn_gate *gate) {
    uint32_t before = FETCH_ADD(gate->state, UINT32_MAX);
    if (before == TARN_GATE_READERS || before == SHUT + 1) tarn_signal_raise(env, &gate->changed);
}

bool tarn_gate_shut(const tarn_env *env, tarn_gate *gate) {
    tarn_deadline deadline = tarn_deadline_in(TARN_DEFAULT_TIMEOUT_MS);
    FETCH_ADD(gate->state, SHUT);
    for (;;) {
        uint32_t seen = tarn_signal_read(&gate->changed);
        if (LOAD_ORDERED(gate->state) == SHUT) return true;
        if (!tarn_signal_wait(env, &gate->changed, seen, &deadline)) return false;
    }
}

void tarn_gate_reopen(const tarn_env *env, tarn_gate *gate) {
    FETCH_ADD(gate->state, -SHUT);
    tarn_signal_raise(env, &gate->changed);
}
