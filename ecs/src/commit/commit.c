#include "ecs/src/commit/commit.h"

#include "ecs/src/commit/apply.h"
#include "ecs/src/commit/prepare.h"
#include "ecs/src/commit/watch.h"
#include "ecs/src/journal.h"

// What an attempt must wait for before it can succeed.
typedef enum obstacle { NO_OBSTACLE, NEEDS_PAGES, NEEDS_SURVEY, NEEDS_LOG_SPACE, NEEDS_INDEX } obstacle;

static tarn_status resolve_and_validate(tarn_attempt *attempt) {
    const tarn_commit_request *request = attempt->request;
    const tarn_reach *reach = &attempt->accessor->reach;
    if (UNLIKELY(request->plan)) TRY(request->plan(attempt));
    if (UNLIKELY(reach->missed)) return TARN_OK;
    TRY(tarn_prepare_batch(attempt));
    if (request->validate && !reach->missed && !attempt->unsurveyed) TRY(request->validate(attempt));
    return UNLIKELY(attempt->world->watchers) ? tarn_watchers_prepare(attempt) : TARN_OK;
}

// Readers never make a commit fail: if it is too large to keep their snapshots, they lose them.
static tarn_status reserve_revisions(tarn_attempt *attempt) {
    tarn_history *history = &attempt->world->history;
    const tarn_epoch *own = &attempt->accessor->epoch;
    size_t births = attempt->keep_births ? attempt->birth_bytes : 0;
    tarn_status status =
        tarn_history_reserve(history, attempt->keep_changes ? attempt->change_bytes : 0, births, own);
    if (LIKELY(status != TARN_LIMIT)) return status;
    status = tarn_history_reserve(history, 0, births, own);
    if (status == TARN_NO_MEMORY) return status;
    attempt->keep_changes = false;
    attempt->keep_births = !status;
    tarn_history_forgo(history, !attempt->keep_births, own);
    return TARN_OK;
}

static tarn_status try_commit(tarn_attempt *attempt, tarn_journal_commit *commit, obstacle *waiting) {
    tarn_world *world = attempt->world;
    tarn_accessor *accessor = attempt->accessor;
    tarn_journal *journal = world->journal;
    tarn_status status = resolve_and_validate(attempt);
    *waiting = accessor->reach.missed ? NEEDS_PAGES : attempt->unsurveyed ? NEEDS_SURVEY : NO_OBSTACLE;
    if (UNLIKELY(attempt->held_up) && !*waiting) *waiting = NEEDS_INDEX;
    if (UNLIKELY(*waiting)) return TARN_OK;
    if (UNLIKELY(status || !accessor->batch.changes.count)) return status;

    void *place = NULL;
    if (journal && UNLIKELY(status = journal->admit(journal, attempt->log_bytes, commit->physical, &place))) {
        if (status != TARN_BUSY) return status;
        *waiting = NEEDS_LOG_SPACE;
        return TARN_OK;
    }
    TRY(reserve_revisions(attempt));
    UNLIKELY(world->watchers) ? tarn_watchers_apply(attempt) : tarn_apply_batch(attempt);
    commit->number = tarn_history_publish(&world->history);
    // Moving rows leaves a world that was on a tick boundary on it.
    if (UNLIKELY(commit->physical) && world->fence_commit + 1 == commit->number) world->fence_commit++;
    if (place) journal->append(journal, tarn_batch_encode(accessor, place), commit);
    return TARN_OK;
}

// Whoever builds an index has closed the gate.
static tarn_status wait_for_index(tarn_world *world, tarn_deadline *deadline) {
    if (!tarn_latch_lock_until(&world->env, &world->fence_latch, deadline))
        return WORLD_FAIL(world, TARN_TIMEOUT, "a commit waited %" PRIu64 " ms for an index to be built",
                          deadline->milliseconds);
    tarn_latch_unlock(&world->env, &world->fence_latch);
    return TARN_OK;
}

static NOINLINE tarn_status wait_for(const tarn_attempt *attempt, obstacle waiting, tarn_deadline *deadline) {
    tarn_journal *journal = attempt->world->journal;
    if (waiting == NEEDS_PAGES) return tarn_reach_fetch(&attempt->accessor->reach);
    if (waiting == NEEDS_INDEX) return wait_for_index(attempt->world, deadline);
    if (waiting == NEEDS_SURVEY) return tarn_rows_survey(attempt->accessor, attempt->unsurveyed);
    return journal->make_room(journal, attempt->log_bytes, attempt->request->physical, deadline);
}

// A spawn that failed leaves the pages that it reached, past the last row and in the entity map. To the sweep
// of the map, its keys are those of entities that died.
static NOINLINE void leave_pages_to_the_fence(tarn_world *world, const tarn_batch *batch) {
    tarn_lock(world, &world->commit_latch);
    for (size_t i = 0; i < batch->changes.count; i++) {
        const tarn_change *change = &batch->changes.items[i];
        if (change->op != TARN_OP_SPAWN) continue;
        change->arch->free.has_pages_to_drop = true;
        change->arch->unswept_deaths += change->count;
        tarn_mark_untidy(world, change->arch);
    }
    tarn_unlock(world, &world->commit_latch);
}

tarn_status tarn_commit_batch(tarn_accessor *accessor, const tarn_commit_request *request,
                              tarn_commit_result *result) {
    tarn_world *world = accessor->world;
    tarn_deadline deadline = tarn_world_deadline(world, request->timeout_ms);
    tarn_journal_commit commit = {0, request->tag, request->durability, request->physical};
    tarn_attempt attempt;
    tarn_status status;
    obstacle waiting;
    do {
        tarn_lock(world, &world->commit_latch);
        tarn_epoch_enter(&accessor->epoch);
        world->attempts++;
        attempt = (tarn_attempt){
            .world = world,
            .accessor = accessor,
            .request = request,
            .number = world->history.commit + 1,
            .strict = request->strict,
            .replaying = world->replaying,
            .keep_changes = tarn_history_keeps_changes(&world->history) && !world->replaying,
            .keep_births = tarn_history_keeps_births(&world->history) && !world->replaying,
        };
        attempt.watched = attempt.keep_births;
        status = try_commit(&attempt, &commit, &waiting);
        if (UNLIKELY(!commit.number) && world->watchers) tarn_watchers_abandon(&attempt);
        tarn_epoch_leave(&accessor->epoch);
        tarn_unlock(world, &world->commit_latch);
    } while (UNLIKELY(waiting) && !(status = wait_for(&attempt, waiting, &deadline)));
    tarn_reach_release(&accessor->reach);
    *result = (tarn_commit_result){commit.number, attempt.skipped};
    if (UNLIKELY(status == TARN_LIMIT)) leave_pages_to_the_fence(world, &accessor->batch);
    // A stopped world may fail to bring in a commit's pages, before the journal has had its say.
    if (UNLIKELY(status) && waiting && world->journal) TRY(world->journal->check(world->journal));
    if (UNLIKELY(!commit.number)) return status;

    // A sweep that fails is simply left for later.
    if (UNLIKELY(attempt.unswept)) tarn_entity_map_sweep(accessor, attempt.unswept, false);
    if (!world->journal || commit.durability == TARN_DEFERRED) return TARN_OK;
    return world->journal->settle(world->journal, &commit, &deadline);
}

tarn_status tarn_commit_now(tarn_accessor *accessor) {
    static const tarn_commit_request request = {.durability = TARN_DEFERRED, .strict = true};
    tarn_commit_result result;
    tarn_status status = tarn_commit_batch(accessor, &request, &result);
    tarn_batch_clear(&accessor->batch);
    return status;
}
