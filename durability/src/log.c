#include "durability/src/log.h"

#define LARGEST_PAYLOAD (TARN_LARGEST_FRAME - sizeof(tarn_log_frame))

tarn_status tarn_log_init(tarn_log *log, const tarn_env *env, uint64_t largest_record) {
    // With room for two, a large record need not wait for the ring to be empty.
    log->capacity = round_up(2 * largest_record, TARN_LOG_BLOCK);
    log->ring = tarn_map(env, log->capacity, TARN_LOG_BLOCK);
    log->frame = log->ring ? tarn_map(env, TARN_LARGEST_FRAME, TARN_LOG_BLOCK) : NULL;
    return log->frame ? TARN_OK : TARN_NO_MEMORY;
}

void tarn_log_free(tarn_log *log, const tarn_env *env) {
    tarn_segments_close(&log->segments);
    tarn_unmap(env, log->ring, log->capacity);
    tarn_unmap(env, log->frame, TARN_LARGEST_FRAME);
}

// The flusher is in the current lap, so it never misses one.
void *tarn_log_start_lap(tarn_log *log, size_t size) {
    uint64_t consumed = LOAD(log->consumed);
    if (consumed != log->appended && consumed - log->lap < size) return NULL;
    log->previous_lap = log->lap;
    STORE(log->lap, log->appended);
    return log->ring;
}

static void take_payload(tarn_log *log, size_t size, char *payload) {
    uint64_t offset = log->consumed, end = offset + size, lap = LOAD(log->lap);
    while (offset < end) {
        if (offset == lap) log->flusher_lap = lap;
        size_t part = (offset < lap ? min_u64(end, lap) : end) - offset;
        memcpy(payload, log->ring + (offset - log->flusher_lap), part);
        payload += part;
        offset += part;
    }
}

static tarn_status write_frame(tarn_log *log, uint64_t end) {
    tarn_segments *segments = &log->segments;
    char *payload = log->frame + sizeof(tarn_log_frame);
    size_t size = min_u64(end - log->consumed, LARGEST_PAYLOAD), bytes = tarn_frame_bytes(size);
    bool fatal;
    TRY(tarn_segments_extend(segments, log->position + bytes, &fatal));
    take_payload(log, size, payload);
    tarn_log_frame frame = {
        segments->generation, log->position, log->consumed, log->synced_position, size, 0, 0};
    STORE(log->position, frame.position + bytes);
    STORE(log->consumed, frame.offset + size);
    frame.payload_checksum = tarn_checksum(payload, size, segments->folder->id);
    frame.checksum = tarn_frame_checksum(segments, &frame);
    memcpy(log->frame, &frame, sizeof frame);
    memset(payload + size, 0, bytes - sizeof frame - size);

    return tarn_segments_write(segments, log->frame, bytes, frame.position);
}

tarn_status tarn_log_flush(tarn_log *log) {
    uint64_t end = LOAD(log->appended);
    if (end == log->synced) return TARN_OK;
    while (log->consumed < end) TRY(write_frame(log, end));
    TRY(tarn_segments_sync(&log->segments, log->synced_position, log->position));
    STORE(log->synced_position, log->position);
    STORE(log->synced, end);
    STORE_RELAXED(log->syncs, log->syncs + 1);
    return TARN_OK;
}

void tarn_log_trim(tarn_log *log, const tarn_env *env) {
    if (log->consumed != log->appended) return;
    tarn_advise(env, log->ring, log->capacity, TARN_ADVISE_DISCARD);
    tarn_advise(env, log->frame, TARN_LARGEST_FRAME, TARN_ADVISE_DISCARD);
}
