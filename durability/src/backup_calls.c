// Running a backup: on the caller's thread, on one of its own, or a step at a time.
#include "durability/src/keeper.h"

// Whoever moves the slot to CLAIMED has it alone. `done` says that the outcome is there.
enum { FREE, CLAIMED, STARTED };

static tarn_status claim(tarn_world *world, const tarn_backup_options *options, tarn_keeper **owner) {
    if (!world || !options) return FAIL(TARN_INVALID, "a backup needs a world and options");
    if (!world->journal) return WORLD_FAIL(world, TARN_REFUSED, "a world in memory cannot be backed up");
    tarn_keeper *keeper = *owner = tarn_keeper_of(world->journal);
    tarn_backup_slot *slot = &keeper->backup;
    uint32_t state = FREE;
    if (!COMPARE_EXCHANGE(slot->state, &state, CLAIMED))
        return WORLD_FAIL(world, TARN_BUSY, "the world has a backup already: wait for that one first");
    slot->failure = (tarn_failure){0};
    slot->has_thread = false;
    tarn_status status = tarn_backup_job_new(keeper, options, &slot->job);
    if (status)
        STORE(slot->state, FREE);
    else
        STORE(slot->done, 0);
    return status;
}

static void take_step(tarn_keeper *keeper) {
    tarn_backup_slot *slot = &keeper->backup;
    bool done = false;
    tarn_status status = LOAD(slot->cancelled) ? FAIL(TARN_CANCELLED, "the backup was cancelled")
                                               : tarn_backup_job_step(slot->job, &slot->report, &done);
    if (!tarn_failure_keep(&slot->failure, status) && !done) return;
    tarn_backup_job_free(slot->job);
    STORE(slot->done, 1);
    tarn_signal_raise(keeper->env, &slot->finished);
}

static void run(void *argument) {
    tarn_keeper *keeper = argument;
    while (!LOAD(keeper->backup.done)) take_step(keeper);
}

// The slot is claimed.
static tarn_status collect(tarn_keeper *keeper, tarn_backup_report *report) {
    tarn_backup_slot *slot = &keeper->backup;
    if (slot->has_thread) keeper->env->threads->join(keeper->env->threads->context, slot->thread);
    tarn_status status = tarn_failure_raise(&slot->failure);
    if (report && !status) *report = slot->report;
    STORE(slot->state, FREE);
    return status;
}

tarn_status tarn_backup(tarn_world *world, const tarn_backup_options *options, tarn_backup_report *report) {
    tarn_keeper *keeper;
    if (report) *report = (tarn_backup_report){0};
    TRY(claim(world, options, &keeper));
    run(keeper);
    return collect(keeper, report);
}

tarn_status tarn_backup_start(tarn_world *world, const tarn_backup_options *options) {
    tarn_keeper *keeper;
    TRY(claim(world, options, &keeper));
    tarn_backup_slot *slot = &keeper->backup;
    const tarn_threads *threads = keeper->env->threads;
    int error =
        slot->threadless ? 0 : threads->start(threads->context, "tarn-backup", run, keeper, &slot->thread);
    slot->has_thread = !slot->threadless && !error;
    if (error) {
        tarn_backup_job_free(slot->job);
        STORE(slot->done, 1);
    }
    STORE(slot->state, error ? FREE : STARTED);
    return error ? tarn_fail_system(error, "%s: cannot start a thread for the backup", world->name) : TARN_OK;
}

bool tarn_backup_step(tarn_keeper *keeper) {
    tarn_backup_slot *slot = &keeper->backup;
    if (!slot->threadless || LOAD(slot->state) != STARTED || !tarn_latch_try(&slot->stepping)) return false;
    bool waiting = LOAD(slot->state) == STARTED && !LOAD(slot->done);
    if (waiting) take_step(keeper);
    tarn_latch_unlock(keeper->env, &slot->stepping);
    tarn_signal_raise(keeper->env, &slot->finished);
    return waiting;
}

bool tarn_backup_running(const tarn_world *world) {
    const tarn_backup_slot *slot = world && world->journal ? &tarn_keeper_of(world->journal)->backup : NULL;
    return slot && LOAD(slot->state) != FREE && !LOAD(slot->done);
}

tarn_status tarn_backup_wait(tarn_world *world, uint32_t timeout_ms, tarn_backup_report *report) {
    if (report) *report = (tarn_backup_report){0};
    if (!world) return FAIL(TARN_INVALID, "the world is null");
    tarn_keeper *keeper = world->journal ? tarn_keeper_of(world->journal) : NULL;
    tarn_deadline deadline = tarn_world_deadline(world, timeout_ms);
    for (uint32_t state = STARTED; keeper && LOAD(keeper->backup.state) == STARTED; state = STARTED) {
        tarn_backup_slot *slot = &keeper->backup;
        uint32_t seen = tarn_signal_read(&slot->finished);
        if (LOAD(slot->done) && COMPARE_EXCHANGE(slot->state, &state, CLAIMED))
            return collect(keeper, report);
        if (tarn_deadline_passed(keeper->env, &deadline))
            return WORLD_FAIL(world, TARN_BUSY, "the backup is still running after %" PRIu64 " ms",
                              deadline.milliseconds);
        if (!tarn_backup_step(keeper) && !LOAD(slot->done))
            tarn_signal_wait(keeper->env, &slot->finished, seen, &deadline);
    }
    return WORLD_FAIL(world, TARN_NOT_FOUND, "no backup was started, or its outcome has been given already");
}

tarn_status tarn_backup_close(tarn_keeper *keeper, bool abandon) {
    tarn_backup_slot *slot = &keeper->backup;
    if (LOAD(slot->state) != STARTED) return TARN_OK;
    STORE(slot->cancelled, abandon);
    if (slot->threadless) run(keeper);
    tarn_status status = collect(keeper, NULL);
    return status && !abandon ? FAIL(status, "the backup that was started failed: %s", tarn_message())
                              : TARN_OK;
}
