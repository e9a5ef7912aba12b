// Putting an accessor's writes in its batch, or in place.
#ifndef TARN_ECS_STAGE_H
#define TARN_ECS_STAGE_H

#include "ecs/src/lookup.h"

// write.c

// tarn_set_value, once entered and resolved.
tarn_status tarn_write_value(tarn_accessor *accessor, tarn_id id, const tarn_comp *comp, const void *value,
                             tarn_handle *handle);

// Whether a write of the component waits for a commit, rather than landing in place.
static inline bool tarn_stages(const tarn_accessor *accessor, const tarn_comp *comp) {
    return comp->mode == TARN_VERSIONED || LOAD_RELAXED(comp->staged) ||
           accessor->settings & (comp->mode == TARN_SINGLE_VERSION ? TARN_DISCIPLINE : TARN_STAGE_ALL);
}

tarn_status tarn_check_each_link(const tarn_world *world, const tarn_comp *comp, const void *values,
                                 size_t count);

static inline tarn_status tarn_check_links(const tarn_world *world, const tarn_comp *comp, const void *values,
                                           size_t count) {
    return UNLIKELY(comp->link_count) ? tarn_check_each_link(world, comp, values, count) : TARN_OK;
}

// structure.c

// tarn_stage for a batch that waits. `previous` is its latest change to the entity.
ALWAYS_INLINE tarn_change *tarn_stage_after(tarn_accessor *accessor, uint32_t previous, tarn_op op,
                                            tarn_id id, tarn_arch *arch, tarn_slot *slot, const void *value) {
    tarn_batch *batch = &accessor->batch;
    tarn_change *change =
        tarn_batch_push(batch, op, id, arch, slot,
                        value && slot->values ? tarn_batch_keep(batch, slot->comp, value, 1) : NULL);
    if (op != TARN_OP_SPAWN) tarn_batch_link(batch, change, previous);
    if (UNLIKELY(accessor->open_copies) && change->value)
        tarn_copies_refresh(accessor, id, slot->comp, change->value);
    if (accessor->settings & TARN_STAGES) STORE_RELAXED(accessor->head.fast_serial, UINT64_MAX);
    return change;
}

// Adds one change to the batch, for which room is reserved, and a copy of its value unless it commits at
// once.
ALWAYS_INLINE tarn_change *tarn_stage(tarn_accessor *accessor, tarn_op op, tarn_id id, tarn_arch *arch,
                                      tarn_slot *slot, const void *value) {
    tarn_batch *batch = &accessor->batch;
    if (accessor->settings & TARN_COMMITS) return tarn_batch_push(batch, op, id, arch, slot, value);
    return tarn_stage_after(accessor, op == TARN_OP_SPAWN ? 0 : tarn_batch_latest(batch, id), op, id, arch,
                            slot, value);
}

// Passes on the result of a check against batch_bytes. A transaction that fails one is refused whole.
ALWAYS_INLINE tarn_status tarn_within_budget(tarn_accessor *accessor, tarn_status status) {
    if (UNLIKELY(status == TARN_LIMIT) && accessor->settings & TARN_TRANSACTION)
        tarn_failure_keep(&accessor->doom, status);
    return status;
}

// Room for `changes` changes to one entity, with values of `bytes` bytes in all, alignment included.
ALWAYS_INLINE tarn_status tarn_stage_reserve(tarn_accessor *accessor, uint64_t changes, uint64_t entities,
                                             uint64_t bytes) {
    if (accessor->settings & TARN_COMMITS)
        return VECTOR_RESERVE(&accessor->world->env, accessor->batch.changes, changes);
    return tarn_within_budget(accessor, tarn_batch_reserve(accessor->world, &accessor->batch,
                                                           (tarn_batch_need){changes, entities, bytes}));
}

// The slot that a change to the component names, which is added if need be.
tarn_status tarn_slot_for(tarn_accessor *accessor, tarn_arch *arch, const tarn_comp *comp, tarn_slot **slot);

// Checks, stages and perhaps commits one change other than a spawn, once entered and resolved.
tarn_status tarn_restructure(tarn_accessor *accessor, tarn_op op, tarn_id id, const tarn_comp *comp,
                             const void *value);

// spawn.c: stages a copy of another batch's spawn, with the same ids.
tarn_status tarn_restage_spawn(tarn_accessor *accessor, const tarn_batch *from, const tarn_change *change);

#endif
