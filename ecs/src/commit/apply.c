// Applying whole batches, spawns of many entities, and moves.
#include "ecs/src/commit/apply.h"

#include "ecs/src/dirty.h"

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

static void spawn_values(const tarn_init *init, const tarn_run *run) {
    const tarn_slot *slot = init->slot;
    size_t size = slot->geometry.size;
    const char *value = init->each ? (const char *)init->value + run->offset * size : init->value;
    for (uint64_t row = run->row, end = row + run->count, count; row < end; row += count) {
        count = min_u64(end, tarn_page_end(&slot->geometry, row)) - row;
        fill_rows(tarn_row_again(slot->values, &slot->geometry, row), value, size, count, init->each,
                  row >= slot->arch->rows);
        if (init->each) value += count * size;
    }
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
        tarn_newborn born = {tarn_row_again(arch->masks, &arch->mask_geometry, row / 64), row / 64,
                             bit_span(row % 64, count), count};
        tarn_begin_birth(attempt, spawn, born);
        for (uint32_t i = 0; i < spawn->init_count; i++) tarn_give_at_birth(&inits[i], born);
        tarn_end_birth(attempt, spawn, born);
        uint32_t *entries =
            (uint32_t *)tarn_page_again(arch->map, tarn_id_key(id) / TARN_KEYS_PER_PAGE) + within;
        for (uint64_t i = 0; i < count; i++) STORE(entries[i], (uint32_t)(row + i + 1));
    }
    tarn_come_home(arch, spawn->id + ((uint64_t)run->offset << 16), run->row, run->count);
    tarn_rows_occupy(arch, run->row, run->count, attempt->replaying);
}

static NOINLINE void apply_spawn(const tarn_attempt *attempt, const tarn_change *spawn) {
    const tarn_init *inits = attempt->accessor->batch.inits.items + spawn->first_init;
    const tarn_run *runs = &attempt->accessor->runs.items[spawn->row];
    if (spawn->count == 1) {
        tarn_apply_row(attempt, spawn, inits, runs->row);
        return;
    }
    for (uint32_t i = 0; i < spawn->run_count; i++) spawn_run(attempt, spawn, inits, &runs[i]);
}

static void move_component(const tarn_slot *slot, uint32_t from, uint32_t to) {
    const uint64_t *old_masks = tarn_masks_if_present(slot, from);
    if (!old_masks && slot->added) return;
    uint64_t *masks =
        (uint64_t *)tarn_row_again(slot->masks, &slot->mask_geometry, to / 64) + slot->mask_word;
    tarn_put_bits(&masks[0], bit_of(to), old_masks);
    tarn_put_bits(&masks[1], bit_of(to), old_masks && old_masks[1] & bit_of(from));
    if (!old_masks || !slot->values) return;
    tarn_store_value(tarn_row_again(slot->values, &slot->geometry, to),
                     tarn_row_again(slot->values, &slot->geometry, from), slot->geometry.size);
    if (slot->dirty && LOAD(slot->dirty_listed)) tarn_dirty_follow(slot, from, to);
}

// A reader that still has the old row finds the same values there. The map changes before anything is
// cleared.
static NOINLINE void apply_move(const tarn_attempt *attempt, const tarn_change *change) {
    tarn_arch *arch = change->arch;
    uint32_t from = change->row, to = change->count;
    for (uint32_t i = 0; i < change->slot_count; i++) move_component(tarn_slot_at(arch, i), from, to);
    *(tarn_id *)tarn_row_again(arch->ids, &tarn_id_geometry, to) = change->id;
    tarn_put_bits(tarn_row_again(arch->masks, &arch->mask_geometry, to / 64), bit_of(to), true);
    STORE(*change->entry, to + 1);
    tarn_put_bits(&change->masks[0], bit_of(from), false);
    for (uint32_t i = arch->listed; i < change->slot_count; i++) {
        uint64_t *masks = tarn_masks_if_present(tarn_slot_at(arch, i), from);
        for (int word = 0; masks && word < 2; word++) tarn_put_bits(&masks[word], bit_of(from), false);
    }
    tarn_rows_occupy(arch, to, 1, attempt->replaying);
    if (!attempt->replaying) tarn_rows_vacate(attempt->world, arch, from, attempt->watched);
    attempt->world->rows_moved++;
}

ALWAYS_INLINE bool lacks_component(const tarn_change *change) {
    return change->masks && UNLIKELY(!(change->masks[0] & bit_of(change->row)));
}

ALWAYS_INLINE bool must_skip(const tarn_change *change) {
    if (change->op != TARN_OP_SPAWN && UNLIKELY(change->skipped || !*change->entry)) return true;
    return change->slot && change->op != TARN_OP_ADD && lacks_component(change);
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
        tarn_apply_value(attempt, change);
        return true;
    }

    tarn_stamp_structure(attempt, change->arch);
    if (op == TARN_OP_SPAWN) {
        apply_spawn(attempt, change);
    } else if (op == TARN_OP_DESTROY) {
        tarn_apply_destroy(attempt, change);
    } else if (op == TARN_OP_MOVE) {
        apply_move(attempt, change);
    } else {
        tarn_apply_state(attempt, change);
    }
    attempt->world->structural_version += op != TARN_OP_MOVE;
    return true;
}

static NOINLINE void apply_changes(tarn_attempt *attempt, const tarn_batch *batch) {
    for (size_t i = 0; i < batch->changes.count; i++) {
        tarn_change *change = &batch->changes.items[i];
        if (UNLIKELY(tarn_bundle_rest(change)) && skip_bundle(change)) i += tarn_bundle_rest(change);
        change->skipped = !apply_change(attempt, change);
        attempt->skipped += change->skipped;
    }
}

void tarn_apply_batch(tarn_attempt *attempt) {
    const tarn_batch *batch = &attempt->accessor->batch;
    if (batch->structural) {
        apply_changes(attempt, batch);
        return;
    }
    for (tarn_change *set = batch->changes.items; set != batch->changes.items + batch->changes.count; set++) {
        if (UNLIKELY(set->skipped = set->skipped || lacks_component(set)))
            attempt->skipped++;
        else
            tarn_apply_value(attempt, set);
    }
}
