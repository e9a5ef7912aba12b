// The gate keeps in-place writers away while a fence captures their writes, moves rows or cuts a checkpoint.
//
// A writer announces itself and then looks at the gate; the closer shuts the gate and then looks for writers.
// An accessor's `writer` word is its thread's id doubled, plus one if its own thread's fence may let it out.
#ifndef TARN_ECS_GATE_H
#define TARN_ECS_GATE_H

#include "ecs/src/accessor.h"

tarn_status tarn_gate_await(tarn_accessor *accessor);

static inline uint64_t tarn_gate_caller(void) {
    return (uint64_t)tarn_thread_id() << 1;
}

// False if a fence has let it out, or if it came through on another thread.
static inline bool tarn_gate_is_callers(const tarn_accessor *accessor) {
    return (LOAD_RELAXED(accessor->writer) ^ tarn_gate_caller()) <= 1;
}

// Changes the word of one that has entered. False if a fence has let it out, and then it stays out.
static inline bool tarn_gate_stay(tarn_accessor *accessor, bool lingering) {
    if (LIKELY(tarn_gate_is_callers(accessor))) {
        STORE_RELAXED(accessor->writer, tarn_gate_caller() | lingering);
        return true;
    }
    // The thread that handed it over may be letting it out just now.
    uint64_t writer = LOAD_RELAXED(accessor->writer);
    return writer && COMPARE_EXCHANGE(accessor->writer, &writer, tarn_gate_caller() | lingering);
}

// Outside its epoch. Calls nest.
static inline tarn_status tarn_gate_enter(tarn_accessor *accessor) {
    if (accessor->writers++ && tarn_gate_stay(accessor, false)) return TARN_OK;
    uint64_t writer = tarn_gate_caller();
    accessor->passages++;
    if (accessor->world->solitary) {
        STORE_RELAXED(accessor->writer, writer);
        return TARN_OK;
    }
    STORE_ORDERED(accessor->writer, writer);
    return LIKELY(!LOAD_ORDERED(accessor->world->gate_closed)) ? TARN_OK : tarn_gate_await(accessor);
}

// Lets its own thread's fence let it out, unless one of its loops holds a writable run.
void tarn_gate_relax(tarn_accessor *accessor);

static inline void tarn_gate_leave(tarn_accessor *accessor) {
    if (--accessor->writers == 0)
        STORE(accessor->writer, 0);
    else
        tarn_gate_relax(accessor);
}

// tarn_gate_relax for a loop between two runs, if nothing else keeps its accessor in.
static inline void tarn_gate_linger(tarn_accessor *accessor) {
    if (accessor->writers == 1) tarn_gate_stay(accessor, true);
}

// Whether this thread is through the gate, on an accessor other than the one given.
bool tarn_gate_holds_caller(const tarn_world *world, const tarn_accessor *other_than);

// TARN_BUSY if this thread is through the gate. With `end_borrows`, its borrowed pointers are given up first.
tarn_status tarn_gate_check_caller(tarn_world *world, bool end_borrows);

// Returns with the gate closed and nobody through it. One caller at a time gets that far.
tarn_status tarn_gate_close(tarn_world *world, tarn_deadline *deadline);

// The same with no waiting. It sets no message.
bool tarn_gate_try_close(tarn_world *world);

void tarn_gate_open(tarn_world *world);

#endif
