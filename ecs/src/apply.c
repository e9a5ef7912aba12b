// The half of a commit that cannot fail. Changes take effect in order, each on the state that the last left.
//
// Readers run meanwhile with no latch. So every change first stamps what it is about to touch, then saves
// the revision that undoes it, and only then writes, with atomic stores.
#include "ecs/src/commit.h"
#include "ecs/src/dirty.h"
#include "ecs/src/entity_map.h"
#include "ecs/src/rows.h"

#define ADD_TO(counter, amount) STORE_RELAXED(counter, (counter) + (uint64_t)(amount))

ALWAYS_INLINE void stamp_structure(const tarn_attempt *attempt, const tarn_arch *arch) {
    STORE_RELAXED(arch->map->directory.stamp, attempt->number);
    RELEASE_FENCE();
}

ALWAYS_INLINE void put_bits(uint64_t *word, uint64_t bits, bool on) {
    STORE(*word, on ? *word | bits : *word & ~bits);
}

// Sets or clears the row's bit with a revision, and returns how the number of set bits changed.
ALWAYS_INLINE int change_bit(const tarn_attempt *attempt, const tarn_change *change, uint64_t *word,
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

ALWAYS_INLINE void change_state(const tarn_attempt *attempt, const tarn_change *change, tarn_slot *slot,
                                uint64_t *masks, bool present, bool enabled) {
    ADD_TO(slot->present, change_bit(attempt, change, &masks[0], tarn_present_cell(slot), present));
    ADD_TO(slot->enabled, change_bit(attempt, change, &masks[1], tarn_present_cell(slot) + 1, enabled));
}

// A SingleVersion value gets an empty revision, so that a destroy can find that it conflicts with the write.
ALWAYS_INLINE void write_value(const tarn_attempt *attempt, const tarn_change *change) {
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

// No reader can be looking at rows that were never used, so those are filled at the speed of plain memory.
static void fill_rows(char *cells, const char *value, size_t size, size_t count, bool each, bool unused) {
    if (!unused) {
        for (size_t i = 0; i < count; i++)
            tarn_store_value(cells + i * size, value && each ? value + i * size : value, size);
    } else if (!value || each) {
        value ? memcpy(cells, value, count * size) : memset(cells, 0, count * size);
    } else {
        memcpy(cells, value, size);
        for (size_t done = 1; done < count; done *= 2)
            memcpy(cells + done * size, cells, min_u64(done, count - done) * size);
    }
}

ALWAYS_INLINE void spawn_values(const tarn_init *init, const tarn_run *run) {
    const tarn_slot *slot = init->slot;
    size_t size = slot->geometry.size;
    const char *value = init->each ? (const char *)init->value + run->offset * size : init->value;
    if (run->count == 1) {
        tarn_store_value(tarn_row_again(slot->values, &slot->geometry, run->row), value, size);
        return;
    }
    for (uint64_t row = run->row, end = row + run->count, count; row < end; row += count) {
        count = min_u64(end, (tarn_page_of(&slot->geometry, row) + 1) * slot->geometry.per_page) - row;
        fill_rows(tarn_row_again(slot->values, &slot->geometry, row), value, size, count, init->each,
                  row >= slot->arch->rows);
        if (init->each) value += count * size;
    }
}

// Older snapshots are kept from these rows by their births, so the masks need no other revision.
ALWAYS_INLINE void spawn_masks(const tarn_attempt *attempt, const tarn_change *spawn, const tarn_init *inits,
                               uint64_t cluster, uint64_t bits) {
    const tarn_arch *arch = spawn->arch;
    tarn_history *history = &attempt->world->history;
    if (attempt->keep_births)
        tarn_revision_save(history, &history->births, tarn_mask_space(arch), cluster, 0, &bits, 8);
    uint64_t *record = tarn_row_again(arch->masks, &arch->mask_geometry, cluster);
    for (uint32_t word = 1; word <= 2 * arch->listed; word++)
        if (UNLIKELY(record[word] & bits)) put_bits(&record[word], bits, false);
    for (uint32_t i = 0; i < spawn->init_count; i++) {
        const tarn_slot *slot = inits[i].slot;
        uint64_t *masks = UNLIKELY(slot->added) ? tarn_row_again(slot->masks, &slot->mask_geometry, cluster)
                                                : record + slot->mask_word;
        put_bits(&masks[0], bits, true);
        if (inits[i].enabled) put_bits(&masks[1], bits, true);
    }
    put_bits(&record[0], bits, true);
}

static void spawn_run(const tarn_attempt *attempt, const tarn_change *spawn, const tarn_init *inits,
                      const tarn_run *run) {
    tarn_arch *arch = spawn->arch;
    for (uint32_t i = 0; i < spawn->init_count; i++)
        if (inits[i].slot->values) spawn_values(&inits[i], run);
    tarn_id id = spawn->id + ((uint64_t)run->offset << 16);
    for (uint64_t row = run->row, end = row + run->count, count; row < end; row += count, id += count << 16) {
        uint64_t within = tarn_id_key(id) % TARN_KEYS_PER_PAGE;
        count = min_u64(min_u64(end - row, 64 - row % 64), TARN_KEYS_PER_PAGE - within);
        tarn_id *ids = tarn_row_again(arch->ids, &tarn_id_geometry, row);
        for (uint64_t i = 0; i < count; i++) ids[i] = id + (i << 16);
        spawn_masks(attempt, spawn, inits, row / 64, bit_span(row % 64, count));
        uint32_t *entries =
            (uint32_t *)tarn_page_again(arch->map, tarn_id_key(id) / TARN_KEYS_PER_PAGE) + within;
        for (uint64_t i = 0; i < count; i++) STORE(entries[i], (uint32_t)(row + i + 1));
    }
    tarn_rows_occupy(attempt->world, arch, run->row, run->count);
}

static void apply_spawn(const tarn_attempt *attempt, const tarn_change *spawn) {
    tarn_arch *arch = spawn->arch;
    const tarn_accessor *accessor = attempt->accessor;
    const tarn_init *inits = accessor->batch.inits.items + spawn->first_init;
    for (uint32_t i = 0; i < spawn->run_count; i++)
        spawn_run(attempt, spawn, inits, &accessor->runs.items[spawn->row + i]);
    for (uint32_t i = 0; i < spawn->init_count; i++) {
        ADD_TO(inits[i].slot->present, spawn->count);
        if (inits[i].enabled) ADD_TO(inits[i].slot->enabled, spawn->count);
    }
    ADD_TO(arch->live, spawn->count);
    for (uint32_t i = 0; i < arch->listed; i++) tarn_slot_restamp(tarn_slot_at(arch, i));
    arch->population_commit = attempt->number;
}

// The masks of a slot in the row's cluster, if the row has that component.
static uint64_t *masks_if_present(const tarn_slot *slot, uint32_t row) {
    uint64_t *record = tarn_row_again(slot->masks, &slot->mask_geometry, row / 64);
    return record && record[slot->mask_word] & bit_of(row) ? record + slot->mask_word : NULL;
}

static void apply_destroy(tarn_attempt *attempt, const tarn_change *change) {
    tarn_arch *arch = change->arch;
    tarn_history *history = &attempt->world->history;
    uint64_t key = tarn_id_key(change->id);
    if (attempt->keep_changes)
        tarn_revision_save(history, &history->changes, tarn_entity_map_space(arch), key / 64, key % 64,
                           change->entry, 4);
    STORE(*change->entry, 0);
    change_bit(attempt, change, &change->masks[0], TARN_OCCUPANCY_CELL, false);
    ADD_TO(arch->live, -1);
    for (uint32_t i = 0; i < arch->listed; i++) {
        tarn_slot *slot = tarn_slot_at(arch, i);
        ADD_TO(slot->present, -(change->masks[slot->mask_word] >> change->row % 64 & 1));
        ADD_TO(slot->enabled, -(change->masks[slot->mask_word + 1] >> change->row % 64 & 1));
        tarn_slot_restamp(slot);
    }
    for (uint32_t i = arch->listed; i < change->slot_count; i++) {
        uint64_t *masks = masks_if_present(tarn_slot_at(arch, i), change->row);
        if (masks) change_state(attempt, change, tarn_slot_at(arch, i), masks, false, false);
    }
    arch->population_commit = attempt->number;
    arch->tombstones += change->in_tree;
    if (++arch->unswept_deaths % TARN_DEATHS_PER_SWEEP == 0 && !attempt->world->replaying)
        attempt->unswept = arch;
    tarn_rows_vacate(attempt->world, arch, change->row, attempt->watched);
}

static void move_component(const tarn_slot *slot, uint32_t from, uint32_t to) {
    const uint64_t *old_masks = masks_if_present(slot, from);
    if (!old_masks && slot->added) return;
    uint64_t *masks =
        (uint64_t *)tarn_row_again(slot->masks, &slot->mask_geometry, to / 64) + slot->mask_word;
    put_bits(&masks[0], bit_of(to), old_masks);
    put_bits(&masks[1], bit_of(to), old_masks && old_masks[1] & bit_of(from));
    if (!old_masks || !slot->values) return;
    tarn_store_value(tarn_row_again(slot->values, &slot->geometry, to),
                     tarn_row_again(slot->values, &slot->geometry, from), slot->geometry.size);
    if (slot->dirty && LOAD(slot->dirty_listed)) tarn_dirty_follow(slot, from, to);
}

// A reader that still has the old row finds the same values there. The map changes before anything is
// cleared.
static void apply_move(const tarn_attempt *attempt, const tarn_change *change) {
    tarn_arch *arch = change->arch;
    uint32_t from = change->row, to = change->count;
    for (uint32_t i = 0; i < change->slot_count; i++) move_component(tarn_slot_at(arch, i), from, to);
    *(tarn_id *)tarn_row_again(arch->ids, &tarn_id_geometry, to) = change->id;
    put_bits(tarn_row_again(arch->masks, &arch->mask_geometry, to / 64), bit_of(to), true);
    STORE(*change->entry, to + 1);
    put_bits(&change->masks[0], bit_of(from), false);
    for (uint32_t i = arch->listed; i < change->slot_count; i++) {
        uint64_t *masks = masks_if_present(tarn_slot_at(arch, i), from);
        for (int word = 0; masks && word < 2; word++) put_bits(&masks[word], bit_of(from), false);
    }
    tarn_rows_occupy(attempt->world, arch, to, 1);
    tarn_rows_vacate(attempt->world, arch, from, attempt->watched);
    attempt->world->rows_moved++;
}

ALWAYS_INLINE bool must_skip(const tarn_change *change) {
    if (change->op != TARN_OP_SPAWN && UNLIKELY(change->skipped || !*change->entry)) return true;
    bool needs_component = change->slot && change->op != TARN_OP_ADD;
    return needs_component && change->masks && UNLIKELY(!(change->masks[0] & bit_of(change->row)));
}

// Marks the whole bundle as skipped if any of it must be, and returns whether it did.
static NOINLINE bool skip_bundle(tarn_change *first) {
    bool skipping = false;
    for (uint32_t i = 0; i <= tarn_bundle_rest(first); i++) skipping |= must_skip(&first[i]);
    for (uint32_t i = 0; i <= tarn_bundle_rest(first); i++) first[i].skipped = skipping;
    return skipping;
}

// False if the change must be skipped.
ALWAYS_INLINE bool apply_change(tarn_attempt *attempt, const tarn_change *change) {
    tarn_op op = change->op;
    if (must_skip(change)) return false;
    if (op == TARN_OP_SET) {
        write_value(attempt, change);
        return true;
    }

    stamp_structure(attempt, change->arch);
    if (op == TARN_OP_SPAWN) {
        apply_spawn(attempt, change);
    } else if (op == TARN_OP_DESTROY) {
        apply_destroy(attempt, change);
    } else if (op == TARN_OP_MOVE) {
        apply_move(attempt, change);
    } else {
        if (op == TARN_OP_ADD) write_value(attempt, change);
        change_state(attempt, change, change->slot, change->masks, op != TARN_OP_REMOVE,
                     op == TARN_OP_ADD || op == TARN_OP_ENABLE);
        change->slot->state_commit = attempt->number;
        tarn_slot_restamp(change->slot);
    }
    attempt->world->structural_version += op != TARN_OP_MOVE;
    return true;
}

void tarn_apply_batch(tarn_attempt *attempt) {
    const tarn_batch *batch = &attempt->accessor->batch;
    for (size_t i = 0; i < batch->changes.count; i++) {
        tarn_change *change = &batch->changes.items[i];
        if (UNLIKELY(tarn_bundle_rest(change)) && skip_bundle(change)) i += tarn_bundle_rest(change);
        change->skipped = !apply_change(attempt, change);
        attempt->skipped += change->skipped;
    }
}
