// Writing the log. Records go into a ring in memory, under the commit latch. A flush, on any thread, takes
// them from there with no latch of the world's, frames them and syncs.
//
// Offsets count the bytes of the stream. Each record is contiguous in the ring, which starts a new lap as
// soon as it can, so that a log that keeps up stays in the processor's cache.
#ifndef TARN_DURABILITY_LOG_H
#define TARN_DURABILITY_LOG_H

#include "durability/src/log_format.h"

typedef struct tarn_log {
    // The appender's. The flusher reads `lap` and `appended`.
    char *ring CACHE_ALIGNED;
    uint64_t capacity;
    uint64_t lap, previous_lap; // the offsets that the ring's start stands for
    uint64_t appended;

    // The flusher's. Others read them.
    uint64_t consumed CACHE_ALIGNED; // copied out of the ring
    uint64_t position;               // of the next frame
    uint64_t synced, synced_position;
    uint64_t start; // the position from which recovery would read
    uint64_t flusher_lap, syncs;
    char *frame;
    tarn_segments segments;
} tarn_log;

tarn_status tarn_log_init(tarn_log *log, const tarn_env *env, uint64_t largest_record);
void tarn_log_free(tarn_log *log, const tarn_env *env);

void *tarn_log_start_lap(tarn_log *log, size_t size);

// Under the commit latch: where the next record goes, or NULL until a flush has made room.
static inline void *tarn_log_place(tarn_log *log, size_t size) {
    enum { SHORTEST_LAP = 64 * 1024, BUSY_LAP = 8 * 1024 * 1024 };
    uint64_t at = log->appended - log->lap, consumed = LOAD(log->consumed);
    if (UNLIKELY(consumed < log->lap))
        return at + size <= consumed - log->previous_lap ? log->ring + at : NULL;
    bool worth_a_lap =
        consumed == log->appended ? at >= SHORTEST_LAP : consumed - log->lap >= BUSY_LAP + size;
    return LIKELY(at + size <= log->capacity && !worth_a_lap) ? log->ring + at
                                                              : tarn_log_start_lap(log, size);
}

// Under the same hold of the latch: adds the record whose body has been written there, after its header.
static inline void tarn_log_append(tarn_log *log, tarn_record_type type, uint16_t flags, size_t size) {
    tarn_record record = {(uint32_t)size, (uint16_t)type, flags};
    char *place = memcpy(log->ring + (log->appended - log->lap), &record, sizeof record);
    // Releasing the latch waits for these stores, so the lines of the next few records are fetched ahead.
    __builtin_prefetch(place + size + 256, 1);
    __builtin_prefetch(place + size + 320, 1);
    STORE(log->appended, log->appended + size);
}

// About how much recovery would read if everything were flushed.
static inline uint64_t tarn_log_used(const tarn_log *log) {
    uint64_t start = LOAD(log->start), consumed = LOAD(log->consumed);
    return LOAD(log->position) - start + LOAD(log->appended) - consumed;
}

// One thread at a time: makes everything appended so far durable. After any failure but
// TARN_NO_MEMORY, which comes before a frame is taken, it must not run again.
tarn_status tarn_log_flush(tarn_log *log);

// With no flush running, under the commit latch: gives back the buffers' memory if they are empty.
void tarn_log_trim(tarn_log *log, const tarn_env *env);

#endif
