// Logging commits, flushes, key reservations and definitions.
#include "durability/src/fences.h"
#include "ecs/src/bulk.h"
#include "ecs/src/gate.h"

#define BACKLOG_BYTES MIB

// The last quarter is kept for a fence. Commits may have it once a capture has started a checkpoint, or
// while their own thread's writable run rules a capture out.
static bool log_is_full(const tarn_keeper *keeper, size_t size) {
    uint64_t used = tarn_log_used(&keeper->log) + size;
    if (LIKELY(used <= keeper->log_limit - keeper->largest_record)) return false;
    if (used > keeper->log_limit || keeper->tick_aligned) return true;
    return !tarn_checkpoint_running(keeper) && !tarn_gate_holds_caller(keeper->world, NULL);
}

void tarn_append_barrier(tarn_keeper *keeper) {
    STORE(keeper->cap.commit, keeper->point.commit);
    STORE(keeper->cap.tick, keeper->point.tick);
    tarn_log_append(&keeper->log, TARN_RECORD_BARRIER, tarn_archive_bar(keeper), sizeof(tarn_record));
}

// Moves are let past the log's limit. They are few, and which rows move must not depend on the disk's speed.
static tarn_status admit(tarn_journal *journal, size_t size, bool physical, void **place) {
    tarn_keeper *keeper = tarn_keeper_of(journal);
    TRY(tarn_check_running(keeper));
    if (UNLIKELY(tarn_in_bulk(keeper->world))) return TARN_OK;
    size += TARN_STAMPED_BYTES;
    if (UNLIKELY(size > keeper->largest_record))
        return WORLD_FAIL(keeper->world, TARN_LIMIT,
                          "one commit needs %zu bytes of log, and may have a quarter of log_bytes (%" PRIu64
                          ")",
                          size, keeper->largest_record);
    if (UNLIKELY(keeper->overflowing)) return TARN_OK;
    if (UNLIKELY(log_is_full(keeper, size)) && !physical) {
        if (!keeper->tick_aligned || tarn_checkpoint_running(keeper) ||
            !tarn_log_place(&keeper->log, sizeof(tarn_record)))
            return TARN_BUSY;
        tarn_append_barrier(keeper);
        keeper->overflowing = true;
        return TARN_OK;
    }
    if (UNLIKELY(!(keeper->placed = tarn_log_place(&keeper->log, size)))) return TARN_BUSY;
    *place = keeper->placed + TARN_STAMPED_BYTES;
    return TARN_OK;
}

static tarn_status make_room(tarn_journal *journal, size_t size, bool physical, tarn_deadline *deadline) {
    tarn_keeper *keeper = tarn_keeper_of(journal);
    if (tarn_deadline_passed(keeper->env, deadline))
        return WORLD_FAIL(keeper->world, TARN_TIMEOUT, "the log had no room for a commit in %" PRIu64 " ms",
                          deadline->milliseconds);
    TRY(tarn_await_sync(keeper, LOAD(keeper->log.appended), deadline));
    if (physical || !log_is_full(keeper, size + TARN_STAMPED_BYTES)) return TARN_OK;
    if (tarn_checkpoint_running(keeper)) return tarn_await_checkpoint(keeper, deadline);
    return keeper->tick_aligned ? TARN_OK : tarn_capture_by_itself(keeper, deadline);
}

static void append(tarn_journal *journal, size_t size, const tarn_journal_commit *commit) {
    tarn_keeper *keeper = tarn_keeper_of(journal);
    tarn_log *log = &keeper->log;
    bool point = !keeper->tick_aligned && commit->durability != TARN_DEFERRED;
    tarn_stamp(keeper, keeper->placed, commit->number, commit->tag);
    tarn_log_append(log, TARN_RECORD_COMMIT,
                    (uint16_t)(point * TARN_RECORD_POINT | commit->physical * TARN_RECORD_PHYSICAL),
                    TARN_STAMPED_BYTES + size);
    if (point) tarn_mark_point(keeper, keeper->point.tick);
    if (LIKELY(log->appended < keeper->next_nudge)) return;
    keeper->next_nudge = log->appended + min_u64(BACKLOG_BYTES, log->capacity / 2);
    if (log->appended - LOAD(log->consumed) < min_u64(BACKLOG_BYTES, log->capacity / 2) / 2) return;
    STORE(keeper->wanted, log->appended);
    tarn_nudge(keeper);
}

// `failed_as` is the status after a failed write.
static tarn_status await_commit(tarn_keeper *keeper, uint64_t commit, tarn_deadline *deadline,
                                tarn_status failed_as) {
    tarn_status status = tarn_await(keeper, &keeper->durable.commit, commit, deadline, "");
    if (status == TARN_STOPPED) return tarn_explain_stop(keeper, failed_as);
    if (!status) return TARN_OK;
    const char *why = commit <= LOAD(keeper->point.commit) ? "the disk"
                      : keeper->tick_aligned               ? "the next stored fence"
                                                           : "a flush";
    return WORLD_FAIL(keeper->world, TARN_NOT_DURABLE,
                      "commit %" PRIu64 " is committed, not yet durable: it waited %" PRIu64 " ms for %s",
                      commit, deadline->milliseconds, why);
}

static tarn_status await_tick(tarn_keeper *keeper, uint64_t tick, tarn_deadline *deadline) {
    tarn_status status = tarn_await(keeper, &keeper->durable.tick, tick, deadline, "");
    if (status != TARN_TIMEOUT) return status;
    return WORLD_FAIL(keeper->world, TARN_NOT_DURABLE,
                      "tick %" PRIu64 " is not yet durable: it waited %" PRIu64 " ms for %s", tick,
                      deadline->milliseconds,
                      tick <= LOAD(keeper->point.tick) ? "the disk" : "a stored fence");
}

static tarn_status await_definitions(tarn_keeper *keeper, uint64_t offset, tarn_deadline *deadline) {
    tarn_status status = tarn_await_sync(keeper, offset, deadline);
    if (status != TARN_TIMEOUT) return status;
    return WORLD_FAIL(keeper->world, TARN_NOT_DURABLE,
                      "a declaration is not yet durable: it waited %" PRIu64 " ms for the disk",
                      deadline->milliseconds);
}

static tarn_status settle(tarn_journal *journal, const tarn_journal_commit *commit, tarn_deadline *deadline) {
    tarn_keeper *keeper = tarn_keeper_of(journal);
    tarn_durability mode = tarn_journal_mode(journal, commit->durability);
    if (UNLIKELY(tarn_checkpoint_is_due(keeper))) tarn_cut_if_easy(keeper);
    if (mode == TARN_IMMEDIATE) return await_commit(keeper, commit->number, deadline, TARN_OUTCOME_UNKNOWN);
    if (UNLIKELY(!LOAD_RELAXED(keeper->polling)) && !keeper->tick_aligned &&
        !EXCHANGE(keeper->polling, !keeper->manual))
        tarn_nudge(keeper);
    return TARN_OK;
}

tarn_status tarn_lock_with_room(tarn_keeper *keeper, size_t size, tarn_deadline *deadline, void **place) {
    tarn_world *world = keeper->world;
    for (;;) {
        TRY(tarn_check_running(keeper));
        tarn_lock(world, &world->commit_latch);
        if ((*place = tarn_log_place(&keeper->log, size))) return TARN_OK;
        tarn_unlock(world, &world->commit_latch);
        TRY(tarn_await_sync(keeper, LOAD(keeper->log.appended), deadline));
    }
}

void tarn_append_flush(tarn_keeper *keeper) {
    const tarn_world *world = keeper->world;
    if (keeper->tick_aligned || keeper->point.commit == world->history.commit || tarn_in_bulk(world)) return;
    tarn_log_append(&keeper->log, TARN_RECORD_FLUSH, TARN_RECORD_POINT, sizeof(tarn_record));
    tarn_mark_point(keeper, keeper->point.tick);
}

static tarn_status flush(tarn_journal *journal, uint64_t commit, uint32_t timeout_ms) {
    tarn_keeper *keeper = tarn_keeper_of(journal);
    tarn_world *world = keeper->world;
    tarn_deadline deadline = tarn_world_deadline(world, timeout_ms);
    // These take no commit number, so the commit may be durable while they are not.
    uint64_t tick = LOAD(keeper->point.tick), defined = LOAD(keeper->defined);
    if (commit > LOAD(keeper->point.commit)) {
        void *place;
        TRY(tarn_lock_with_room(keeper, sizeof(tarn_record), &deadline, &place));
        tarn_append_flush(keeper);
        // Rows that a trim has moved since the last stored fence are not worth waiting for the next.
        if (world->tick == keeper->point.tick && commit <= world->fence_commit)
            commit = min_u64(commit, keeper->point.commit);
        tarn_unlock(world, &world->commit_latch);
        if (tarn_checkpoint_is_due(keeper)) tarn_cut_if_easy(keeper);
    }
    TRY(await_commit(keeper, commit, &deadline, TARN_STOPPED));
    TRY(await_tick(keeper, tick, &deadline));
    return await_definitions(keeper, defined, &deadline);
}

// As tarn_lock_with_room, for a record that recovery honours even behind a barrier. Such a record may name
// what a bulk declared, so it waits for that bulk's checkpoint.
static tarn_status lock_for_lasting_record(tarn_keeper *keeper, size_t size, tarn_deadline *deadline,
                                           void **place) {
    tarn_world *world = keeper->world;
    for (;;) {
        TRY(tarn_lock_with_room(keeper, size, deadline, place));
        const tarn_bulk *bulk = LOAD(world->bulk);
        if (!bulk || LOAD(keeper->checkpoints) >= bulk->checkpoint) return TARN_OK;
        tarn_unlock(world, &world->commit_latch);
        TRY(tarn_await_checkpoint(keeper, deadline));
    }
}

// Recovery will not know an archetype that was declared in a bulk.
static uint64_t route_to_log(const tarn_world *world, const tarn_arch *arch) {
    return arch->route |
           (tarn_in_bulk(world) && arch->route > world->bulk->old_routes ? TARN_UNLOGGED_ROUTE : 0);
}

// Under the commit latch, with room for a record. It asks for more keys when half of the reserve is used.
static void promise_keys(tarn_keeper *keeper, tarn_arch *arch, uint64_t end, char *place) {
    tarn_log *log = &keeper->log;
    if (LOAD(log->synced) >= arch->promised_at) arch->reserved_keys = arch->promised_keys;
    if (arch->promised_keys < min_u64(end + TARN_KEY_RESERVE / 2, TARN_KEY_LIMIT)) {
        uint64_t body[] = {route_to_log(keeper->world, arch),
                           arch->promised_keys = min_u64(end + TARN_KEY_RESERVE, TARN_KEY_LIMIT)};
        memcpy(place + sizeof(tarn_record), body, sizeof body);
        tarn_log_append(log, TARN_RECORD_KEYS, 0, sizeof(tarn_record) + sizeof body);
        STORE(keeper->wanted, arch->promised_at = log->appended);
        if (end <= arch->reserved_keys) tarn_nudge(keeper);
    }
    STORE(arch->key_gate, min_u64(arch->reserved_keys, arch->promised_keys - TARN_KEY_RESERVE / 2));
}

static tarn_status reserve_keys(tarn_journal *journal, tarn_arch *arch, uint64_t end) {
    tarn_keeper *keeper = tarn_keeper_of(journal);
    tarn_deadline deadline = tarn_deadline_in(keeper->world->timeout_ms);
    for (;;) {
        void *place;
        TRY(lock_for_lasting_record(keeper, sizeof(tarn_record) + 16, &deadline, &place));
        promise_keys(keeper, arch, end, place);
        uint64_t reserved = arch->reserved_keys, offset = arch->promised_at;
        tarn_unlock(keeper->world, &keeper->world->commit_latch);
        if (end <= reserved) return TARN_OK;
        TRY(tarn_await_sync(keeper, offset, &deadline));
    }
}

// False, having done nothing, unless a bulk is open.
static bool define_in_bulk(tarn_world *world, void (*publish)(void *argument), void *argument) {
    tarn_lock(world, &world->commit_latch);
    bool open = tarn_bulk_state_of(world) == TARN_BULK_OPEN;
    if (open) {
        world->bulk->changed = true;
        publish(argument);
    }
    tarn_unlock(world, &world->commit_latch);
    return open;
}

// Nothing waits for the disk here. The first spawn of a new archetype reserves keys, and so syncs this too.
static tarn_status define(tarn_journal *journal, const void *bytes, size_t size,
                          void (*publish)(void *argument), void *argument) {
    tarn_keeper *keeper = tarn_keeper_of(journal);
    tarn_deadline deadline = tarn_deadline_in(keeper->world->timeout_ms);
    if (define_in_bulk(keeper->world, publish, argument)) return TARN_OK;
    TRY(tarn_bulk_check(keeper->world));
    if (sizeof(tarn_record) + size > keeper->largest_record)
        return WORLD_FAIL(
            keeper->world, TARN_LIMIT,
            "one declaration needs %zu bytes of log, and may have a quarter of log_bytes (%" PRIu64 ")", size,
            keeper->largest_record);
    void *place;
    TRY(lock_for_lasting_record(keeper, sizeof(tarn_record) + size, &deadline, &place));
    memcpy((char *)place + sizeof(tarn_record), bytes, size);
    // Another thread may have begun one meanwhile.
    if (tarn_in_bulk(keeper->world)) {
        keeper->world->bulk->changed = true;
    } else {
        tarn_log_append(&keeper->log, TARN_RECORD_DEFINITIONS, 0, sizeof(tarn_record) + size);
        STORE(keeper->defined, keeper->log.appended);
    }
    publish(argument);
    tarn_unlock(keeper->world, &keeper->world->commit_latch);
    return TARN_OK;
}

static tarn_status check(tarn_journal *journal) {
    return tarn_check_running(tarn_keeper_of(journal));
}

void tarn_install_logging(tarn_journal *journal) {
    journal->check = check;
    journal->admit = admit;
    journal->make_room = make_room;
    journal->append = append;
    journal->settle = settle;
    journal->flush = flush;
    journal->reserve_keys = reserve_keys;
    journal->define = define;
    journal->begin_bulk = tarn_keeper_begin_bulk;
    journal->commit_bulk = tarn_keeper_commit_bulk;
}

tarn_status tarn_flush(tarn_world *world) {
    if (!world) return FAIL(TARN_INVALID, "the world is null");
    uint64_t commit = LOAD(world->history.commit);
    TRY(tarn_bulk_check(world));
    return world->journal ? flush(world->journal, commit, 0) : TARN_OK;
}

uint64_t tarn_durable_commit(const tarn_world *world) {
    return world && world->journal ? LOAD(tarn_keeper_of(world->journal)->durable.commit) : 0;
}

uint64_t tarn_durable_tick(const tarn_world *world) {
    return world && world->journal ? LOAD(tarn_keeper_of(world->journal)->durable.tick) : 0;
}

tarn_status tarn_wait_commit(tarn_world *world, uint64_t commit, uint32_t timeout_ms) {
    if (!world) return FAIL(TARN_INVALID, "the world is null");
    if (commit > LOAD(world->history.commit))
        return WORLD_FAIL(world, TARN_INVALID, "there has been no commit %" PRIu64 " yet", commit);
    tarn_deadline deadline = tarn_world_deadline(world, timeout_ms);
    return world->journal ? await_commit(tarn_keeper_of(world->journal), commit, &deadline, TARN_STOPPED)
                          : TARN_OK;
}

tarn_status tarn_wait_tick(tarn_world *world, uint64_t tick, uint32_t timeout_ms) {
    if (!world) return FAIL(TARN_INVALID, "the world is null");
    if (!world->journal) return TARN_OK;
    tarn_deadline deadline = tarn_world_deadline(world, timeout_ms);
    return await_tick(tarn_keeper_of(world->journal), tick, &deadline);
}
