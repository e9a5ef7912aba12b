// Epochs let readers follow shared pointers with no latch. A reader brackets each use with enter and
// leave. A writer unpublishes a pointer, calls tarn_epochs_settle, and may then reuse what it pointed to.
//
// Code inside an epoch never waits for the disk or for a thread that may be settling, so settling is quick.
// Entering is a plain store: the settling side pays for the memory barrier, on every thread at once.
#ifndef TARN_FOUNDATION_EPOCH_H
#define TARN_FOUNDATION_EPOCH_H

#include "foundation/src/latch.h"

// One reader. Epochs do not nest.
typedef struct tarn_epoch {
    uint64_t *count; // odd inside an epoch; it lives with the owner, for inline code
    bool fenced;     // the system has no barrier for all threads, so entering needs its own
    struct tarn_epoch *next;
} tarn_epoch;

typedef struct tarn_epochs {
    const tarn_env *env;
    bool solitary; // one call at a time: there is nobody to wait for
    bool fenced;
    tarn_epoch *readers;
} tarn_epochs;

void tarn_epochs_init(tarn_epochs *epochs, const tarn_env *env, bool solitary);

// From any thread. `epoch` and `count`, which is zero, must last as long as `epochs`.
void tarn_epochs_join(tarn_epochs *epochs, tarn_epoch *epoch, uint64_t *count);

// Returns once every epoch that was open has ended, other than `own`, which may be NULL.
void tarn_epochs_settle(tarn_epochs *epochs, const tarn_epoch *own);

static inline void tarn_epoch_enter(const tarn_epoch *epoch) {
    STORE(*epoch->count, LOAD_RELAXED(*epoch->count) + 1);
    if (UNLIKELY(epoch->fenced)) __atomic_thread_fence(__ATOMIC_SEQ_CST);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void tarn_epoch_leave(const tarn_epoch *epoch) {
    STORE(*epoch->count, LOAD_RELAXED(*epoch->count) + 1);
}

#endif
