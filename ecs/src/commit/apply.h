// The half of a commit that cannot fail. Changes take effect in order, each on the state that the last left.
//
// Readers run meanwhile with no latch. So every change first stamps what it is about to touch, then saves
// the revision that undoes it, and only then writes, with atomic stores.
//
// What concerns a single entity is inline, so that direct.h can fold away all that does not apply.
#ifndef TARN_ECS_APPLY_H
#define TARN_ECS_APPLY_H

#include "ecs/src/commit/commit.h"
#include "ecs/src/entity_map.h"
#include "ecs/src/rows.h"

void tarn_apply_batch(tarn_attempt *attempt);

#define ADD_TO(counter, amount) STORE_RELAXED(counter, (counter) + (uint64_t)(amount))

ALWAYS_INLINE void tarn_stamp_structure(const tarn_attempt *attempt, const tarn_arch *arch) {
    STORE_RELAXED(arch->map->directory.stamp, attempt->number);
    RELEASE_FENCE();
}

ALWAYS_INLINE void tarn_put_bits(uint64_t *word, uint64_t bits, bool on) {
    STORE(*word, on ? *word | bits : *word & ~bits);
}

// Sets or clears the row's bit with a revision, and returns how the number of set bits changed.
ALWAYS_INLINE int tarn_change_bit(const tarn_attempt *attempt, const tarn_change *change, uint64_t *word,
                                  uint32_t cell, bool on) {
    uint64_t bit = bit_of(change->row);
    if (!!(*word & bit) == on) return 0;
    tarn_history *history = &attempt->world->history;
    if (attempt->keep_changes)
        tarn_revision_save(history, &history->changes, tarn_mask_space(change->arch), change->row / 64, cell,
                           (uint64_t[]){*word, bit}, 16);
    STORE(*word, *word ^ bit);
    return on ? 1 : -1;
}

ALWAYS_INLINE void tarn_change_masks(const tarn_attempt *attempt, const tarn_change *change, tarn_slot *slot,
                                     uint64_t *masks, bool present, bool enabled) {
    ADD_TO(slot->present, tarn_change_bit(attempt, change, &masks[0], tarn_present_cell(slot), present));
    ADD_TO(slot->enabled, tarn_change_bit(attempt, change, &masks[1], tarn_present_cell(slot) + 1, enabled));
}

// A SingleVersion value gets an empty revision, so that a destroy can find that it conflicts with the write.
ALWAYS_INLINE void tarn_apply_value(const tarn_attempt *attempt, const tarn_change *change) {
    tarn_slot *slot = change->slot;
    tarn_history *history = &attempt->world->history;
    if (!slot->values) return;
    STORE_RELAXED(slot->value_commit, attempt->number);
    tarn_slot_restamp(slot);
    RELEASE_FENCE();
    if (attempt->keep_changes && slot->mode != TARN_TRANSIENT)
        tarn_revision_save(history, &history->changes, slot->space, change->row / 64, change->row % 64,
                           change->cell, slot->mode == TARN_VERSIONED ? slot->geometry.size : 0);
    tarn_store_value(change->cell, change->value, slot->geometry.size);
}

// A spawn's rows in one cluster.
typedef struct tarn_newborn {
    uint64_t *record;
    uint64_t cluster, bits, count;
} tarn_newborn;

// Older snapshots are kept from these rows by their births, so the masks need no other revision.
ALWAYS_INLINE void tarn_begin_birth(const tarn_attempt *attempt, const tarn_change *spawn,
                                    tarn_newborn rows) {
    tarn_history *history = &attempt->world->history;
    if (attempt->keep_births)
        tarn_revision_save(history, &history->births, tarn_mask_space(spawn->arch), rows.cluster, 0,
                           (uint64_t[]){rows.bits}, 8);
    for (uint32_t word = 1; !spawn->complete && word <= 2 * spawn->arch->listed; word++)
        tarn_put_bits(&rows.record[word], rows.bits, false);
}

ALWAYS_INLINE void tarn_give_at_birth(const tarn_init *init, tarn_newborn rows) {
    tarn_slot *slot = init->slot;
    uint64_t *masks = UNLIKELY(slot->added) ? tarn_row_again(slot->masks, &slot->mask_geometry, rows.cluster)
                                            : rows.record + slot->mask_word;
    tarn_put_bits(&masks[0], rows.bits, true);
    ADD_TO(slot->present, rows.count);
    if (UNLIKELY(!init->enabled)) return;
    tarn_put_bits(&masks[1], rows.bits, true);
    ADD_TO(slot->enabled, rows.count);
}

ALWAYS_INLINE void tarn_end_birth(const tarn_attempt *attempt, const tarn_change *spawn, tarn_newborn rows) {
    tarn_arch *arch = spawn->arch;
    tarn_put_bits(&rows.record[0], rows.bits, true);
    ADD_TO(arch->live, rows.count);
    for (uint32_t i = 0; !spawn->complete && i < arch->listed; i++) tarn_slot_restamp(tarn_slot_at(arch, i));
    arch->population_commit = attempt->number;
}

// A spawn of one entity.
ALWAYS_INLINE void tarn_apply_row(const tarn_attempt *attempt, const tarn_change *spawn,
                                  const tarn_init *inits, uint32_t row) {
    tarn_newborn born = {spawn->masks, row / 64, bit_of(row), 1};
    *(tarn_id *)spawn->cell = spawn->id;
    tarn_begin_birth(attempt, spawn, born);
    for (const tarn_init *init = inits, *end = inits + spawn->init_count; init != end; init++) {
        if (init->slot->values) tarn_store_value(init->cell, init->value, init->slot->geometry.size);
        tarn_give_at_birth(init, born);
    }
    tarn_end_birth(attempt, spawn, born);
    STORE(*spawn->entry, row + 1);
    tarn_come_home(spawn->arch, spawn->id, row, 1);
    tarn_rows_occupy(spawn->arch, row, 1, attempt->replaying);
}

// The masks of a slot in the row's cluster, if the row has that component.
static inline uint64_t *tarn_masks_if_present(const tarn_slot *slot, uint32_t row) {
    uint64_t *record = tarn_row_again(slot->masks, &slot->mask_geometry, row / 64);
    return record && record[slot->mask_word] & bit_of(row) ? record + slot->mask_word : NULL;
}

ALWAYS_INLINE void tarn_apply_destroy(tarn_attempt *attempt, const tarn_change *change) {
    tarn_arch *arch = change->arch;
    tarn_history *history = &attempt->world->history;
    uint64_t key = tarn_id_key(change->id);
    if (attempt->keep_changes)
        tarn_revision_save(history, &history->changes, tarn_entity_map_space(arch), key / 64, key % 64,
                           change->entry, 4);
    tarn_leave_home(arch, change->row);
    STORE(*change->entry, 0);
    tarn_change_bit(attempt, change, &change->masks[0], TARN_OCCUPANCY_CELL, false);
    ADD_TO(arch->live, -1);
    for (uint32_t i = 0; i < arch->listed; i++) {
        tarn_slot *slot = tarn_slot_at(arch, i);
        uint64_t present = change->masks[slot->mask_word] >> change->row % 64 & 1;
        ADD_TO(slot->present, -present);
        ADD_TO(slot->enabled, -(change->masks[slot->mask_word + 1] >> change->row % 64 & 1));
        if (!present) tarn_slot_restamp(slot);
    }
    for (uint32_t i = arch->listed; i < change->slot_count; i++) {
        uint64_t *masks = tarn_masks_if_present(tarn_slot_at(arch, i), change->row);
        if (masks) tarn_change_masks(attempt, change, tarn_slot_at(arch, i), masks, false, false);
    }
    arch->population_commit = attempt->number;
    arch->tombstones += change->in_tree;
    if (++arch->unswept_deaths % TARN_DEATHS_PER_SWEEP == 0 && !attempt->replaying) attempt->unswept = arch;
    if (!attempt->replaying) tarn_rows_vacate(attempt->world, arch, change->row, attempt->watched);
}

// An add, remove, enable or disable.
ALWAYS_INLINE void tarn_apply_state(const tarn_attempt *attempt, const tarn_change *change) {
    tarn_op op = change->op;
    if (op == TARN_OP_ADD) tarn_apply_value(attempt, change);
    tarn_change_masks(attempt, change, change->slot, change->masks, op != TARN_OP_REMOVE,
                      op == TARN_OP_ADD || op == TARN_OP_ENABLE);
    change->slot->state_commit = attempt->number;
    tarn_slot_restamp(change->slot);
}

#endif
