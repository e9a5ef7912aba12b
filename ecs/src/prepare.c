// The half of a commit that can fail: finding each change's row, and reaching every page that it will write.
// After a miss it goes on as far as it can, so that one fetch brings in many pages.
#include "ecs/src/commit.h"
#include "ecs/src/dirty.h"
#include "ecs/src/entity_map.h"
#include "ecs/src/lookup.h"
#include "ecs/src/rows.h"

#define MASK_REVISION_BYTES tarn_revision_size(16)

ALWAYS_INLINE void reach_rows(tarn_reach *reach, tarn_column *column, const tarn_geometry *geometry,
                              uint64_t first, uint64_t last) {
    uint64_t page = tarn_page_of(geometry, first),
             last_page = first == last ? page : tarn_page_of(geometry, last);
    do tarn_reach_write(reach, column, page);
    while (page++ < last_page);
}

static void prepare_run(tarn_attempt *attempt, const tarn_change *spawn, const tarn_run *run) {
    tarn_reach *reach = &attempt->accessor->reach;
    const tarn_arch *arch = spawn->arch;
    uint64_t first = run->row, last = first + run->count - 1;
    reach_rows(reach, arch->masks, &arch->mask_geometry, first / 64, last / 64);
    reach_rows(reach, arch->ids, &tarn_id_geometry, first, last);
    // A birth for each cluster, and another wherever a page of the entity map ends inside one.
    attempt->birth_bytes +=
        (last / 64 - first / 64 + 1 + (run->count + TARN_KEYS_PER_PAGE - 2) / TARN_KEYS_PER_PAGE) *
        tarn_revision_size(8);
    size_t log_bytes = TARN_CHANGE_BYTES + TARN_COUNT_BYTES + spawn->init_count * TARN_INIT_BYTES;
    for (uint32_t i = 0; i < spawn->init_count; i++) {
        const tarn_init *init = &attempt->accessor->batch.inits.items[spawn->first_init + i];
        const tarn_slot *slot = init->slot;
        if (UNLIKELY(slot->added))
            reach_rows(reach, slot->masks, &slot->mask_geometry, first / 64, last / 64);
        if (slot->values) reach_rows(reach, slot->values, &slot->geometry, first, last);
        if (slot->logged && init->value)
            log_bytes += (size_t)slot->geometry.size * (init->each ? run->count : 1);
    }
    if (arch->stored) attempt->log_bytes += log_bytes;
}

static tarn_status prepare_spawn(tarn_attempt *attempt, tarn_change *spawn) {
    tarn_accessor *accessor = attempt->accessor;
    spawn->row = (uint32_t)accessor->runs.count;
    for (uint32_t done = 0; done < spawn->count;) {
        TRY(VECTOR_RESERVE(&attempt->world->env, accessor->runs, 1));
        tarn_run *run = &accessor->runs.items[accessor->runs.count++];
        if (UNLIKELY(attempt->request->placed))
            *run = *attempt->request->placed;
        else
            TRY(tarn_rows_claim(attempt->world, spawn->arch, spawn->count - done, run));
        run->offset = done;
        done += run->count;
        prepare_run(attempt, spawn, run);
    }
    spawn->run_count = (uint32_t)accessor->runs.count - spawn->row;
    uint64_t key = tarn_id_key(spawn->id);
    for (uint64_t page = key / TARN_KEYS_PER_PAGE; page <= (key + spawn->count - 1) / TARN_KEYS_PER_PAGE;
         page++)
        tarn_reach_write(&accessor->reach, spawn->arch->map, page);
    return TARN_OK;
}

// The row that an earlier change in this batch will spawn the entity in.
static uint32_t row_to_be(const tarn_accessor *accessor, const tarn_change *change) {
    const tarn_change *spawn = &accessor->batch.changes.items[change->spawn - 1];
    const tarn_run *runs = &accessor->runs.items[spawn->row];
    uint32_t offset = (uint32_t)(tarn_id_key(change->id) - tarn_id_key(spawn->id));
    size_t low = 0, high = spawn->run_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(runs[middle].offset <= offset ? &low : &high) = middle;
    }
    return runs[low].row + offset - runs[low].offset;
}

ALWAYS_INLINE uint64_t *reach_masks(tarn_reach *reach, const tarn_slot *slot, uint32_t row, bool write) {
    uint64_t *record = tarn_reach_row(reach, slot->masks, &slot->mask_geometry, row / 64, write);
    return record ? record + slot->mask_word : NULL;
}

// Listed components' masks are left behind, hidden by the occupancy mask. Added ones must be cleared.
static tarn_status prepare_vacating(tarn_attempt *attempt, tarn_change *change) {
    tarn_reach *reach = &attempt->accessor->reach;
    tarn_arch *arch = change->arch;
    change->masks = tarn_reach_row(reach, arch->masks, &arch->mask_geometry, change->row / 64, true);
    for (uint64_t i = arch->listed; i < change->slot_count; i++) {
        const uint64_t *masks = reach_masks(reach, tarn_slot_at(arch, i), change->row, false);
        if (masks && masks[0] & bit_of(change->row))
            reach_masks(reach, tarn_slot_at(arch, i), change->row, true);
    }
    return attempt->world->replaying ? TARN_OK : tarn_rows_reserve_free(attempt->world, arch);
}

static tarn_status prepare_destroy(tarn_attempt *attempt, tarn_change *change) {
    const tarn_arch *arch = change->arch;
    change->slot_count = (uint32_t)LOAD(arch->slot_count);
    attempt->change_bytes += tarn_revision_size(4) + MASK_REVISION_BYTES;
    for (uint32_t i = arch->listed; i < change->slot_count; i++)
        if (tarn_slot_at(arch, i)->present || change->spawn) attempt->change_bytes += 2 * MASK_REVISION_BYTES;
    return prepare_vacating(attempt, change);
}

// A move is alone with other moves in its batch, so what it finds here still holds when it is applied.
static tarn_status prepare_move(tarn_attempt *attempt, tarn_change *change) {
    tarn_reach *reach = &attempt->accessor->reach;
    const tarn_arch *arch = change->arch;
    uint32_t from = change->row, to = change->count;
    change->slot_count = (uint32_t)LOAD(arch->slot_count);
    tarn_reach_row(reach, arch->masks, &arch->mask_geometry, to / 64, true);
    tarn_reach_row(reach, arch->ids, &tarn_id_geometry, to, true);
    for (uint32_t i = 0; i < change->slot_count; i++) {
        const tarn_slot *slot = tarn_slot_at(arch, i);
        const uint64_t *masks = reach_masks(reach, slot, from, false);
        if (!masks || !(masks[0] & bit_of(from))) continue;
        reach_masks(reach, slot, to, true);
        if (!slot->values) continue;
        tarn_reach_row(reach, slot->values, &slot->geometry, from, false);
        tarn_reach_row(reach, slot->values, &slot->geometry, to, true);
        if (slot->dirty && LOAD(slot->dirty_listed)) {
            tarn_reach_read(reach, slot->dirty, from / TARN_DIRTY_PAGE_ROWS);
            tarn_reach_write(reach, slot->dirty, to / TARN_DIRTY_PAGE_ROWS);
        }
    }
    if (arch->stored) attempt->log_bytes += TARN_COUNT_BYTES;
    return prepare_vacating(attempt, change);
}

ALWAYS_INLINE tarn_status prepare_component(tarn_attempt *attempt, tarn_change *change) {
    tarn_reach *reach = &attempt->accessor->reach;
    const tarn_slot *slot = change->slot;
    bool is_set = change->op == TARN_OP_SET;
    change->masks = NULL;
    if (!is_set || slot->present != change->arch->live || attempt->accessor->batch.structural) {
        change->masks = reach_masks(reach, slot, change->row, !is_set);
        if (attempt->request->strict && change->op != TARN_OP_ADD && change->masks &&
            !(change->masks[0] & bit_of(change->row)))
            return tarn_fail_absent(attempt->world, change->id, slot->comp);
        // An add may also have to be undone by a later destroy in this batch.
        if (!is_set) attempt->change_bytes += (change->op == TARN_OP_ADD ? 4 : 2) * MASK_REVISION_BYTES;
    }
    if ((is_set || change->op == TARN_OP_ADD) && slot->values) {
        change->cell = tarn_reach_row(reach, slot->values, &slot->geometry, change->row, true);
        attempt->change_bytes += tarn_revision_size(slot->mode == TARN_VERSIONED ? slot->geometry.size : 0);
        if (slot->logged) attempt->log_bytes += slot->geometry.size;
    }
    return TARN_OK;
}

ALWAYS_INLINE tarn_status prepare_change(tarn_attempt *attempt, tarn_change *change) {
    tarn_accessor *accessor = attempt->accessor;
    tarn_arch *arch = change->arch;
    bool vacates = change->op == TARN_OP_DESTROY || change->op == TARN_OP_MOVE;
    change->skipped = change->in_tree = false;
    if (UNLIKELY(!arch->free.known) && (vacates || change->op == TARN_OP_SPAWN)) attempt->unsurveyed = arch;
    if (UNLIKELY(attempt->unsurveyed)) return TARN_OK;
    if (change->op == TARN_OP_SPAWN) return prepare_spawn(attempt, change);

    if (UNLIKELY(change->spawn)) {
        change->entry = tarn_entity_map_page_entry(&accessor->reach, arch, change->id, true);
        change->row = row_to_be(accessor, change);
    } else {
        change->entry = tarn_entity_map_reach(attempt->world, &accessor->reach, arch, change->id, vacates,
                                              &change->in_tree);
        if (UNLIKELY(!change->entry)) {
            change->skipped = true;
            return attempt->request->strict && !accessor->reach.missed
                       ? tarn_fail_not_found(attempt->world, change->id)
                       : TARN_OK;
        }
        change->row = *change->entry - 1;
    }
    if (arch->stored) attempt->log_bytes += TARN_CHANGE_BYTES;
    if (!vacates) return prepare_component(attempt, change);
    return change->op == TARN_OP_DESTROY ? prepare_destroy(attempt, change) : prepare_move(attempt, change);
}

tarn_status tarn_prepare_batch(tarn_attempt *attempt) {
    tarn_batch *batch = &attempt->accessor->batch;
    attempt->accessor->runs.count = 0;
    for (size_t i = 0; i < batch->changes.count; i++) TRY(prepare_change(attempt, &batch->changes.items[i]));
    return TARN_OK;
}
