// Admits readers to LMDB's map: no more than it has slots for, and none while the map is being moved.
#ifndef TARN_LMDB_GATE_H
#define TARN_LMDB_GATE_H

#include "foundation/src/latch.h"

#define TARN_GATE_READERS 126

// Zero is open and empty.
typedef struct tarn_gate {
    uint32_t state; // the readers inside, and a bit for being shut
    tarn_signal changed;
} tarn_gate;

// False if the default timeout passed first.
bool tarn_gate_enter(const tarn_env *env, tarn_gate *gate);
void tarn_gate_leave(const tarn_env *env, tarn_gate *gate);

// Keeps new readers out and waits for the others. One thread shuts it at a time, and reopens it afterwards
// even if the wait timed out.
bool tarn_gate_shut(const tarn_env *env, tarn_gate *gate);
void tarn_gate_reopen(const tarn_env *env, tarn_gate *gate);

#endif
