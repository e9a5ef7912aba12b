// A direct accessor's commit of one change, when nobody else could be looking: the world is single-threaded
// and in memory, with no snapshot or loop open. It is the same prepare and apply as in any commit. But the
// change is known at compile time, and there is no latch, log or revision, so most of their work folds away.
#ifndef TARN_ECS_DIRECT_H
#define TARN_ECS_DIRECT_H

#include "ecs/src/commit/apply.h"
#include "ecs/src/commit/prepare.h"

ALWAYS_INLINE bool tarn_is_alone(const tarn_accessor *accessor) {
    const tarn_history *history = &accessor->world->history;
    return accessor->settings & TARN_ALONE && !(history->open_snapshots | history->open_loops);
}

// A streak goes on within the attempt that began it, which has already ended every other.
ALWAYS_INLINE tarn_attempt tarn_attempt_in_streak(tarn_accessor *accessor) {
    tarn_world *world = accessor->world;
    return (tarn_attempt){
        .world = world, .accessor = accessor, .number = world->history.commit + 1, .strict = true};
}

ALWAYS_INLINE tarn_attempt tarn_attempt_alone(tarn_accessor *accessor) {
    accessor->world->attempts++;
    return tarn_attempt_in_streak(accessor);
}

// No page is on a disk, so a miss is a failure to allocate one.
static inline tarn_status tarn_missed_alone(tarn_reach *reach) {
    tarn_status status = reach->status;
    tarn_reach_release(reach);
    return status ? status : TARN_NO_MEMORY;
}

ALWAYS_INLINE void tarn_publish_alone(const tarn_attempt *attempt) {
    attempt->world->structural_version++;
    STORE_RELAXED(attempt->world->history.commit, attempt->number);
}

// The spawn's pages have been reached, and its `row` is its entity's.
ALWAYS_INLINE void tarn_finish_spawn_alone(const tarn_attempt *attempt, const tarn_change *spawn,
                                           const tarn_init *inits) {
    tarn_stamp_structure(attempt, spawn->arch);
    tarn_apply_row(attempt, spawn, inits, spawn->row);
    tarn_publish_alone(attempt);
}

ALWAYS_INLINE tarn_status tarn_spawn_alone(tarn_accessor *accessor, tarn_change *spawn, tarn_init *inits) {
    tarn_attempt attempt = tarn_attempt_alone(accessor);
    tarn_run run;
    TRY(tarn_rows_claim(attempt.world, spawn->arch, 1, &run));
    tarn_prepare_row(&accessor->reach, spawn, inits, spawn->row = run.row);
    if (UNLIKELY(accessor->reach.missed)) return tarn_missed_alone(&accessor->reach);
    // A page that is reached for writing is null only after a miss.
    if (!spawn->masks) __builtin_unreachable();
    tarn_finish_spawn_alone(&attempt, spawn, inits);
    return TARN_OK;
}

ALWAYS_INLINE void tarn_finish_restructure_alone(tarn_attempt *attempt, const tarn_change *change) {
    tarn_accessor *accessor = attempt->accessor;
    tarn_stamp_structure(attempt, change->arch);
    change->op == TARN_OP_DESTROY ? tarn_apply_destroy(attempt, change) : tarn_apply_state(attempt, change);
    tarn_publish_alone(attempt);
    if (LIKELY(!attempt->unswept)) return;
    tarn_end_streaks(attempt->world);
    tarn_entity_map_sweep(accessor, attempt->unswept, false);
}

// A destroy, add, remove, enable or disable. `component` is how the program described the change's.
ALWAYS_INLINE tarn_status tarn_restructure_alone(tarn_accessor *accessor, tarn_change change,
                                                 const tarn_component *component) {
    tarn_attempt attempt = tarn_attempt_alone(accessor);
    bool destroying = change.op == TARN_OP_DESTROY;
    tarn_status status = tarn_prepare_target(&attempt, &change);
    if (LIKELY(!change.skipped))
        status =
            destroying ? tarn_prepare_vacating(&attempt, &change) : tarn_prepare_component(&attempt, &change);
    if (UNLIKELY(accessor->reach.missed || (change.skipped && !status)))
        return tarn_missed_alone(&accessor->reach);
    TRY(status);
    tarn_change *kept = &accessor->change_streak.change;
    bool alike = !change.in_tree && !accessor->permit &&
                 (change.op != TARN_OP_ADD ||
                  (!change.slot->comp->link_count && change.slot->geometry.per_page >= 64));
    accessor->change_streak.attempt = attempt.world->attempts;
    accessor->change_streak.component = component;
    kept->op = alike ? change.op : 0;
    kept->id = change.id, kept->row = change.row, kept->arch = change.arch, kept->slot = change.slot;
    kept->entry = change.entry, kept->masks = change.masks, kept->cell = change.cell;
    kept->slot_count = change.slot_count;
    tarn_finish_restructure_alone(&attempt, &change);
    return TARN_OK;
}

// False if the change is not like the last, or might fail.
ALWAYS_INLINE bool tarn_continue_change_streak(tarn_accessor *accessor, tarn_op op, tarn_id id,
                                               const tarn_component *component, const void *value) {
    const tarn_change_streak *streak = &accessor->change_streak;
    const tarn_change *last = &streak->change;
    const tarn_id within_page = (tarn_id)(TARN_KEYS_PER_PAGE - 1) << 16;
    if ((id ^ last->id) & ~within_page || last->op != op || streak->component != component ||
        streak->attempt != accessor->world->attempts || !tarn_is_alone(accessor))
        return false;
    tarn_change change = {
        id, last->arch, last->slot, value, op, .slot_count = last->slot_count, .masks = last->masks};
    change.entry = last->entry + (ptrdiff_t)(tarn_id_key(id) - tarn_id_key(last->id));
    change.row = *change.entry - 1;
    if (!*change.entry || change.row / 64 != last->row / 64 ||
        (op != TARN_OP_ADD && !(change.masks[0] & bit_of(change.row))))
        return false;
    if (op == TARN_OP_ADD && change.slot->values)
        change.cell = (char *)last->cell + ((ptrdiff_t)change.row - last->row) * change.slot->geometry.size;
    tarn_attempt attempt = tarn_attempt_in_streak(accessor);
    tarn_finish_restructure_alone(&attempt, &change);
    return true;
}

#endif
