// Preparing whole batches, spawns of many entities, and moves.
#include "ecs/src/commit/prepare.h"

#include "ecs/src/dirty.h"

static void reach_rows(tarn_reach *reach, tarn_column *column, const tarn_geometry *geometry, uint64_t first,
                       uint64_t last) {
    for (uint64_t page = tarn_page_of(geometry, first); page <= tarn_page_of(geometry, last); page++)
        tarn_reach_write(reach, column, page);
}

static void reach_run(tarn_reach *reach, const tarn_change *spawn, const tarn_init *inits,
                      const tarn_run *run) {
    const tarn_arch *arch = spawn->arch;
    uint64_t first = run->row, last = first + run->count - 1, key = tarn_id_key(spawn->id) + run->offset;
    reach_rows(reach, arch->masks, &arch->mask_geometry, first / 64, last / 64);
    reach_rows(reach, arch->ids, &tarn_id_geometry, first, last);
    for (uint64_t page = key / TARN_KEYS_PER_PAGE; page <= (key + run->count - 1) / TARN_KEYS_PER_PAGE;
         page++)
        tarn_reach_write(reach, arch->map, page);
    for (uint32_t i = 0; i < spawn->init_count; i++) {
        const tarn_slot *slot = inits[i].slot;
        if (slot->added) reach_rows(reach, slot->masks, &slot->mask_geometry, first / 64, last / 64);
        if (slot->values) reach_rows(reach, slot->values, &slot->geometry, first, last);
    }
}

static void measure_run(tarn_attempt *attempt, const tarn_change *spawn, const tarn_init *inits,
                        const tarn_run *run) {
    // A birth for each cluster, and another wherever a page of the entity map ends inside one.
    uint64_t clusters = ((uint64_t)run->row + run->count - 1) / 64 - run->row / 64 + 1;
    attempt->birth_bytes +=
        (clusters + ((uint64_t)run->count + TARN_KEYS_PER_PAGE - 2) / TARN_KEYS_PER_PAGE) *
        tarn_revision_size(8);
    if (!spawn->arch->stored) return;
    attempt->log_bytes += TARN_CHANGE_BYTES + TARN_COUNT_BYTES + spawn->init_count * TARN_INIT_BYTES;
    for (const tarn_init *init = inits; init != inits + spawn->init_count; init++)
        if (init->slot->logged && init->value)
            attempt->log_bytes += (size_t)init->slot->geometry.size * (init->each ? run->count : 1);
}

static NOINLINE tarn_status prepare_spawn(tarn_attempt *attempt, tarn_change *spawn) {
    tarn_accessor *accessor = attempt->accessor;
    tarn_init *inits = accessor->batch.inits.items + spawn->first_init;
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
        spawn->count == 1 ? tarn_prepare_row(&accessor->reach, spawn, inits, run->row)
                          : reach_run(&accessor->reach, spawn, inits, run);
        measure_run(attempt, spawn, inits, run);
    }
    spawn->run_count = (uint32_t)accessor->runs.count - spawn->row;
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

// Compaction takes ids from the rows, and the map must lead back to them. Its moves go down, from the highest
// row first, which keeps them apart and makes it end.
static bool move_is_sound(tarn_attempt *attempt, const tarn_change *change) {
    tarn_reach *reach = &attempt->accessor->reach;
    if (change->skipped) return reach->missed;
    const tarn_id *id = tarn_reach_row(reach, change->arch->ids, &tarn_id_geometry, change->row, false);
    bool first = change == attempt->accessor->batch.changes.items;
    return reach->missed || (*id == change->id && tarn_id_route(*id) == change->arch->route &&
                             change->count < change->row && (first || change->row < change[-1].row));
}

// A move is alone with other moves in its batch, so what it finds here still holds when it is applied.
static NOINLINE tarn_status prepare_move(tarn_attempt *attempt, tarn_change *change) {
    tarn_reach *reach = &attempt->accessor->reach;
    const tarn_arch *arch = change->arch;
    uint32_t from = change->row, to = change->count;
    size_t change_bytes = attempt->change_bytes;
    TRY(tarn_prepare_vacating(attempt, change));
    attempt->change_bytes = change_bytes;
    tarn_reach_row(reach, arch->masks, &arch->mask_geometry, to / 64, true);
    tarn_reach_row(reach, arch->ids, &tarn_id_geometry, to, true);
    for (uint32_t i = 0; i < change->slot_count; i++) {
        const tarn_slot *slot = tarn_slot_at(arch, i);
        const uint64_t *masks = tarn_reach_masks(reach, slot, from, false);
        if (!masks || !(masks[0] & bit_of(from))) continue;
        tarn_reach_masks(reach, slot, to, true);
        if (!slot->values) continue;
        tarn_reach_row(reach, slot->values, &slot->geometry, from, false);
        tarn_reach_row(reach, slot->values, &slot->geometry, to, true);
        if (slot->dirty && LOAD(slot->dirty_listed)) {
            tarn_reach_read(reach, slot->dirty, from / TARN_DIRTY_PAGE_ROWS);
            tarn_reach_write(reach, slot->dirty, to / TARN_DIRTY_PAGE_ROWS);
        }
    }
    if (arch->stored) attempt->log_bytes += TARN_COUNT_BYTES;
    return TARN_OK;
}

ALWAYS_INLINE tarn_status prepare_change(tarn_attempt *attempt, tarn_change *change) {
    tarn_accessor *accessor = attempt->accessor;
    tarn_arch *arch = change->arch;
    change->skipped = change->in_tree = false;
    if (!change->slot && UNLIKELY(!arch->free.known)) attempt->unsurveyed = arch;
    if (UNLIKELY(attempt->unsurveyed)) return TARN_OK;
    if (change->op == TARN_OP_SPAWN) return prepare_spawn(attempt, change);

    if (UNLIKELY(change->spawn)) {
        change->entry = tarn_entity_map_page_entry(&accessor->reach, arch, change->id, true);
        change->row = row_to_be(accessor, change);
    } else {
        TRY(tarn_prepare_target(attempt, change));
        if (UNLIKELY(change->op == TARN_OP_MOVE) && !move_is_sound(attempt, change))
            return tarn_fail_misplaced(attempt->world, arch, change->id);
        if (UNLIKELY(change->skipped)) return TARN_OK;
    }
    if (arch->stored) attempt->log_bytes += TARN_CHANGE_BYTES;
    if (change->slot) return tarn_prepare_component(attempt, change);
    return change->op == TARN_OP_DESTROY ? tarn_prepare_vacating(attempt, change)
                                         : prepare_move(attempt, change);
}

static NOINLINE tarn_status prepare_from(tarn_attempt *attempt, size_t first) {
    tarn_batch *batch = &attempt->accessor->batch;
    attempt->accessor->runs.count = 0;
    for (size_t i = first; i < batch->changes.count; i++)
        TRY(prepare_change(attempt, &batch->changes.items[i]));
    return TARN_OK;
}

tarn_status tarn_prepare_batch(tarn_attempt *attempt) {
    tarn_batch *batch = &attempt->accessor->batch;
    for (size_t i = 0; i < batch->changes.count; i++)
        if (batch->structural || !tarn_prepare_set_at_home(attempt, &batch->changes.items[i]))
            return prepare_from(attempt, i);
    return TARN_OK;
}
