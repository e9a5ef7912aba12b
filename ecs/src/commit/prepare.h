// The half of a commit that can fail: finding each change's row, and reaching every page that it will write.
// After a miss it goes on as far as it can, so that one fetch brings in many pages.
//
// What concerns a single entity is inline, so that direct.h can fold away all that does not apply.
#ifndef TARN_ECS_PREPARE_H
#define TARN_ECS_PREPARE_H

#include "ecs/src/commit/commit.h"
#include "ecs/src/lookup.h"
#include "ecs/src/rows.h"

#define TARN_MASK_REVISION_BYTES tarn_revision_size(16)

tarn_status tarn_prepare_batch(tarn_attempt *attempt);

ALWAYS_INLINE uint64_t *tarn_reach_masks(tarn_reach *reach, const tarn_slot *slot, uint32_t row, bool write) {
    uint64_t *record = tarn_reach_row(reach, slot->masks, &slot->mask_geometry, row / 64, write);
    return LIKELY(record) ? record + slot->mask_word : NULL;
}

// The pages of a spawn of one entity.
ALWAYS_INLINE void tarn_prepare_row(tarn_reach *reach, tarn_change *spawn, tarn_init *inits, uint32_t row) {
    const tarn_arch *arch = spawn->arch;
    spawn->masks = tarn_reach_row(reach, arch->masks, &arch->mask_geometry, row / 64, true);
    tarn_id *ids = tarn_reach_write(reach, arch->ids, row / TARN_IDS_PER_PAGE);
    spawn->cell = LIKELY(ids) ? ids + row % TARN_IDS_PER_PAGE : NULL;
    spawn->entry = tarn_entity_map_page_entry(reach, arch, spawn->id, true);
    for (tarn_init *init = inits; init != inits + spawn->init_count; init++) {
        const tarn_slot *slot = init->slot;
        if (UNLIKELY(slot->added)) tarn_reach_masks(reach, slot, row, true);
        if (slot->values) init->cell = tarn_reach_row(reach, slot->values, &slot->geometry, row, true);
    }
}

// Listed components' masks are left behind, hidden by the occupancy mask. Added ones must be cleared.
ALWAYS_INLINE tarn_status tarn_prepare_vacating(tarn_attempt *attempt, tarn_change *change) {
    tarn_reach *reach = &attempt->accessor->reach;
    tarn_arch *arch = change->arch;
    change->slot_count = (uint32_t)LOAD(arch->slot_count);
    change->masks = tarn_reach_row(reach, arch->masks, &arch->mask_geometry, change->row / 64, true);
    if (UNLIKELY(change->masks && !(change->masks[0] & bit_of(change->row)) && !change->spawn))
        return tarn_fail_misplaced(attempt->world, arch, change->id);
    for (uint32_t i = arch->listed; i < change->slot_count; i++) {
        const tarn_slot *slot = tarn_slot_at(arch, i);
        const uint64_t *masks = tarn_reach_masks(reach, slot, change->row, false);
        bool present = masks && masks[0] & bit_of(change->row);
        if (present) tarn_reach_masks(reach, slot, change->row, true);
        if (present || change->spawn) attempt->change_bytes += 2 * TARN_MASK_REVISION_BYTES;
    }
    attempt->change_bytes += tarn_revision_size(4) + TARN_MASK_REVISION_BYTES;
    return attempt->replaying ? TARN_OK : tarn_rows_reserve_free(attempt->world, arch, attempt->watched);
}

ALWAYS_INLINE void tarn_prepare_value(tarn_attempt *attempt, tarn_change *change) {
    const tarn_slot *slot = change->slot;
    if (!slot->values) return;
    change->cell =
        tarn_reach_row(&attempt->accessor->reach, slot->values, &slot->geometry, change->row, true);
    attempt->change_bytes += tarn_revision_size(slot->mode == TARN_VERSIONED ? slot->geometry.size : 0);
    if (slot->logged) attempt->log_bytes += slot->geometry.size;
}

// A set in a batch of sets alone, if it needs neither the map nor the masks. False if it does.
ALWAYS_INLINE bool tarn_prepare_set_at_home(tarn_attempt *attempt, tarn_change *set) {
    if (!tarn_is_at_home(set->arch, set->id) || set->slot->present != set->arch->live) return false;
    set->row = (uint32_t)tarn_id_key(set->id) - 1;
    set->skipped = false;
    set->masks = NULL;
    if (set->arch->stored) attempt->log_bytes += TARN_CHANGE_BYTES;
    tarn_prepare_value(attempt, set);
    return true;
}

// A set, add, remove, enable or disable.
ALWAYS_INLINE tarn_status tarn_prepare_component(tarn_attempt *attempt, tarn_change *change) {
    tarn_reach *reach = &attempt->accessor->reach;
    const tarn_slot *slot = change->slot;
    bool is_set = change->op == TARN_OP_SET;
    change->masks = NULL;
    if (!is_set || slot->present != change->arch->live || attempt->accessor->batch.structural) {
        change->masks = tarn_reach_masks(reach, slot, change->row, !is_set);
        if (attempt->strict && change->op != TARN_OP_ADD && change->masks &&
            !(change->masks[0] & bit_of(change->row))) {
            tarn_fail_absent(attempt->world, change->id, slot->comp);
            return TARN_ABSENT;
        }
        // An add may also have to be undone by a later destroy in this batch.
        if (!is_set) attempt->change_bytes += (change->op == TARN_OP_ADD ? 4 : 2) * TARN_MASK_REVISION_BYTES;
    }
    if (is_set || change->op == TARN_OP_ADD) tarn_prepare_value(attempt, change);
    return TARN_OK;
}

// Finds the row of an entity that was alive before the batch, or else marks the change as skipped.
ALWAYS_INLINE tarn_status tarn_prepare_target(tarn_attempt *attempt, tarn_change *change) {
    tarn_reach *reach = &attempt->accessor->reach;
    bool vacates = change->op == TARN_OP_DESTROY || change->op == TARN_OP_MOVE;
    change->entry =
        tarn_entity_map_reach(attempt->world, reach, change->arch, change->id, vacates, &change->in_tree);
    change->skipped = !change->entry || UNLIKELY(*change->entry > change->arch->rows);
    if (LIKELY(!change->skipped)) change->row = *change->entry - 1;
    if (LIKELY(!change->skipped) || reach->missed) return TARN_OK;
    if (change->entry) return tarn_fail_misplaced(attempt->world, change->arch, change->id);
    if (!attempt->strict) return TARN_OK;
    tarn_fail_not_found(attempt->world, change->id);
    return TARN_NOT_FOUND;
}

#endif
