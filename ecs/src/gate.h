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

// Outside its epoch. Calls nest.
static inline tarn_status tarn_gate_enter(tarn_accessor *accessor) {
    uint64_t writer = tarn_gate_caller();
    // Its own thread's fence may have let it out since it last entered.
    bool through = accessor->writers++ && LOAD_RELAXED(accessor->writer);
    accessor->passages += !through;
    if (through || accessor->world->solitary) {
        STORE_RELAXED(accessor->writer, writer);
        return TARN_OK;
    }
    STORE_ORDERED(accessor->writer, writer);
    return LIKELY(!LOAD_ORDERED(accessor->world->gate_closed)) ? TARN_OK : tarn_gate_await(accessor);
}

static inline void tarn_gate_leave(tarn_accessor *accessor) {
    if (--accessor->writers == 0) STORE(accessor->writer, 0);
}

// All that it still has is a borrowed pointer, or a loop whose run is not writable yet. One that a fence has
// let out stays out.
static inline void tarn_gate_linger(tarn_accessor *accessor) {
    uint64_t writer = LOAD_RELAXED(accessor->writer);
    if (accessor->writers == 1 && writer) STORE_RELAXED(accessor->writer, writer | 1);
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
