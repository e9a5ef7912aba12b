// Things that a commit has freed but an older reader may still use, waiting in commit order.
#ifndef TARN_REVISION_DEFERRED_H
#define TARN_REVISION_DEFERRED_H

#include "foundation/src/memory.h"

typedef struct tarn_deferred_item {
    uint64_t commit, item;
} tarn_deferred_item;

// Zero is empty.
typedef struct tarn_deferred {
    VECTOR(tarn_deferred_item) queue;
    size_t taken;
} tarn_deferred;

static inline size_t tarn_deferred_count(const tarn_deferred *deferred) {
    return deferred->queue.count - deferred->taken;
}

static inline tarn_status tarn_deferred_reserve(const tarn_env *env, tarn_deferred *deferred, size_t count) {
    size_t waiting = tarn_deferred_count(deferred);
    if (deferred->taken > waiting) {
        memcpy(deferred->queue.items, deferred->queue.items + deferred->taken,
               waiting * sizeof(tarn_deferred_item));
        deferred->queue.count = waiting;
        deferred->taken = 0;
    }
    return VECTOR_RESERVE(env, deferred->queue, count);
}

static inline void tarn_deferred_add(tarn_deferred *deferred, uint64_t commit, uint64_t item) {
    deferred->queue.items[deferred->queue.count++] = (tarn_deferred_item){commit, item};
}

// Takes the oldest item, if it was freed at or before `horizon`.
static inline bool tarn_deferred_take(tarn_deferred *deferred, uint64_t horizon, uint64_t *item) {
    if (!tarn_deferred_count(deferred) || deferred->queue.items[deferred->taken].commit > horizon)
        return false;
    *item = deferred->queue.items[deferred->taken++].item;
    return true;
}

#endif
