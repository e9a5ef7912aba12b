// Finding one entity, and one of its components, as an accessor sees them.
#ifndef TARN_ECS_LOOKUP_H
#define TARN_ECS_LOOKUP_H

#include "ecs/src/entity_map.h"
#include "ecs/src/permit.h"

typedef struct tarn_found {
    tarn_arch *arch;
    tarn_slot *slot;
    uint32_t row; // unless it is born in the accessor's batch
    bool alive;
    tarn_state state;
    uint32_t latest; // the batch's latest change to the entity
    tarn_staged staged;
} tarn_found;

__attribute__((cold)) tarn_status tarn_fail_not_found(const tarn_world *world, tarn_id id);
__attribute__((cold)) tarn_status tarn_fail_absent(const tarn_world *world, tarn_id id,
                                                   const tarn_comp *comp);

// For what only a false file can cause. The stored structures are checksummed one by one, so they may
// disagree.
__attribute__((cold)) tarn_status tarn_fail_misplaced(const tarn_world *world, const tarn_arch *arch,
                                                      tarn_id id);

// What a snapshot that is older than the archetype's structure sees. `*entry` starts as the newest.
tarn_status tarn_find_old_row(tarn_accessor *accessor, const tarn_arch *arch, tarn_id id, uint64_t commit,
                              uint32_t *entry);
tarn_status tarn_read_state(tarn_accessor *accessor, uint64_t commit, tarn_id id, tarn_found *found);

// A handle's row holds while the archetype's structure has not changed.
ALWAYS_INLINE tarn_status tarn_find_row(tarn_accessor *accessor, uint64_t commit, tarn_id id,
                                        tarn_handle *handle, tarn_found *found) {
    if (handle && handle->stamp == tarn_structure_stamp(found->arch) && handle->stamp <= commit) {
        found->row = (uint32_t)handle->row;
        found->alive = true;
        return TARN_OK;
    }
    uint32_t entry = (uint32_t)tarn_id_key(id);
    if (!tarn_is_at_home(found->arch, id)) TRY(tarn_entity_map_read(accessor, found->arch, id, &entry));
    uint64_t rows = LOAD_RELAXED(found->arch->rows), stamp = tarn_structure_stamp(found->arch);
    if (UNLIKELY(stamp > commit)) {
        TRY(tarn_find_old_row(accessor, found->arch, id, commit, &entry));
    } else if (UNLIKELY(entry > rows)) {
        tarn_fail_misplaced(accessor->world, found->arch, id);
        return TARN_CORRUPT;
    }
    found->row = entry - 1;
    found->alive = entry != 0;
    if (handle)
        *handle =
            (tarn_handle){handle->access, id, found->row, entry && stamp <= commit ? stamp : TARN_NO_COMMIT};
    return TARN_OK;
}

// Between tarn_read_begin, which gave `commit`, and tarn_read_end. `comp` and `handle` may be NULL. A dead
// entity and an absent component are not failures here.
ALWAYS_INLINE tarn_status tarn_look_up(tarn_accessor *accessor, uint64_t commit, tarn_id id,
                                       const tarn_comp *comp, tarn_handle *handle, tarn_found *found) {
    *found = (tarn_found){.arch = tarn_arch_of(accessor->world, id)};
    if (UNLIKELY(!found->arch)) return TARN_OK;
    const tarn_slot *slot = found->slot = comp ? tarn_slot_find(found->arch, comp) : NULL;
    if (tarn_sees_batch(accessor) && (found->latest = tarn_batch_latest(&accessor->batch, id)))
        found->staged = tarn_batch_view(&accessor->batch, found->latest, id, slot);
    found->alive = found->staged.born && !found->staged.dead;
    if (!found->staged.born && !found->staged.dead) TRY(tarn_find_row(accessor, commit, id, handle, found));
    if (!found->alive || !slot) return TARN_OK;
    found->state = found->staged.state;
    if (found->staged.has_state) return TARN_OK;
    found->state = TARN_STATE_ENABLED;
    if (LIKELY(LOAD_RELAXED(slot->enabled) == LOAD_RELAXED(found->arch->live) &&
               tarn_structure_stamp(found->arch) <= commit))
        return TARN_OK;
    return tarn_read_state(accessor, commit, id, found);
}

// The entity must be alive, and have `comp` unless that is NULL.
ALWAYS_INLINE tarn_status tarn_require(const tarn_accessor *accessor, tarn_id id, const tarn_comp *comp,
                                       const tarn_found *found) {
    if (UNLIKELY(!found->alive)) {
        tarn_fail_not_found(accessor->world, id);
        return TARN_NOT_FOUND;
    }
    if (LIKELY(!comp || found->state != TARN_STATE_ABSENT)) return TARN_OK;
    tarn_fail_absent(accessor->world, id, comp);
    return TARN_ABSENT;
}

ALWAYS_INLINE tarn_status tarn_observe(tarn_accessor *accessor, tarn_id id, const tarn_comp *comp,
                                       bool value) {
    return UNLIKELY(accessor->observed) ? accessor->observer->read(accessor, id, comp, value) : TARN_OK;
}

// A whole observed look-up, outside the epoch.
tarn_status tarn_probe(tarn_accessor *accessor, tarn_id id, const tarn_comp *comp, tarn_handle *handle,
                       tarn_found *found);

// read.c: the committed value at `commit`, which the accessor's snapshot is no newer than.
tarn_status tarn_read_at(tarn_accessor *accessor, uint64_t commit, tarn_id id, const tarn_comp *comp,
                         void *value);

// The value as the accessor sees it, unobserved. A dead entity and an absent component are not failures here.
tarn_status tarn_read_if_present(tarn_accessor *accessor, tarn_id id, const tarn_comp *comp, void *value,
                                 bool *present);

// loop_copies.c. While a loop's step is writing to a copy, these keep calls by id in step with it.

// Before a read: stages what has been written there for the entity, or with a null id for all.
tarn_status tarn_copies_flush(tarn_accessor *accessor, tarn_id id, const tarn_comp *comp);
// After a write: puts the value there too.
void tarn_copies_refresh(tarn_accessor *accessor, tarn_id id, const tarn_comp *comp, const void *value);

ALWAYS_INLINE tarn_status tarn_before_read(tarn_accessor *accessor, tarn_id id, const tarn_comp *comp) {
    return UNLIKELY(accessor->open_copies) ? tarn_copies_flush(accessor, id, comp) : TARN_OK;
}

#endif
