// Moving blocks between memory and a file: in batches where that is possible, and one by one where not.
#ifndef TARN_NATIVE_MOVER_H
#define TARN_NATIVE_MOVER_H

#include <tarn/native.h>

#include "foundation/src/file.h"
#include "foundation/src/latch.h"

// Closing a queue takes tens of milliseconds, so there are few, and each is opened at its first use.
#define TARN_QUEUES 4

typedef struct tarn_queue {
    tarn_latch latch; // only ever tried: a caller that finds every queue taken goes without
    bool open;
    void *handle;
} tarn_queue;

typedef struct tarn_mover {
    const tarn_file *file;
    const tarn_aio *aio;
    uint32_t usable; // how many of the queues the system has not refused
    tarn_queue queues[TARN_QUEUES];
} tarn_mover;

// `file` is open, and outlives the mover.
void tarn_mover_start(tarn_mover *mover, const tarn_file *file);
// Accepts a zeroed mover.
void tarn_mover_stop(tarn_mover *mover);

// From any thread. Nothing is in flight when it returns, even with a failure.
tarn_status tarn_mover_move(tarn_mover *mover, const tarn_block *blocks, size_t count, bool write);

static inline bool tarn_mover_batches(const tarn_mover *mover) {
    return LOAD_RELAXED(mover->usable) > 0;
}

#endif
