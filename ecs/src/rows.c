#include "ecs/src/rows.h"

// Nothing spawns or destroys in the archetype until this is done, so its occupancy holds still.
static tarn_status find_holes(tarn_accessor *accessor, tarn_arch *arch, tarn_free_rows *found) {
    TRY(tarn_bitset_reserve(&accessor->world->env, &found->set, arch->rows));
    for (uint64_t cluster = 0; cluster * 64 < arch->rows; cluster++) {
        void *record;
        TRY(tarn_get_row(accessor, arch->masks, &arch->mask_geometry, cluster, TARN_FOR_SCAN, &record));
        uint64_t holes = ~LOAD(*(uint64_t *)record) & bit_span(0, min_u64(64, arch->rows - cluster * 64));
        tarn_bitset_put_word(&found->set, cluster, holes);
        found->count += count_bits(holes);
    }
    if (found->count == arch->rows - arch->live) return TARN_OK;
    return WORLD_FAIL(accessor->world, TARN_CORRUPT, "the rows of %s do not agree with its count of entities",
                      arch->name);
}

tarn_status tarn_rows_survey(tarn_accessor *accessor, tarn_arch *arch) {
    tarn_world *world = accessor->world;
    TRY(tarn_lock_patiently(world, &world->schema_latch, "a search for free rows"));
    tarn_status status = TARN_OK;
    if (!arch->free.known) {
        tarn_free_rows found = {0};
        tarn_epoch_enter(&accessor->epoch);
        status = find_holes(accessor, arch, &found);
        tarn_epoch_leave(&accessor->epoch);
        tarn_lock(world, &world->commit_latch);
        if (status) tarn_bitset_free(&world->env, &found.set);
        arch->free.set = found.set;
        arch->free.count = status ? 0 : found.count;
        STORE(arch->free.known, !status);
        tarn_unlock(world, &world->commit_latch);
    }
    tarn_unlock(world, &world->schema_latch);
    return status;
}

void tarn_rows_release(tarn_world *world, tarn_arch *arch) {
    uint64_t horizon = tarn_history_horizon(&world->history).rows, row;
    while (tarn_deferred_take(&arch->free.waiting, horizon, &row)) tarn_rows_add_free(&arch->free, row);
}

bool tarn_rows_shrink(tarn_arch *arch) {
    uint64_t rows = arch->rows;
    for (; rows && tarn_bitset_has(&arch->free.set, rows - 1); rows--)
        tarn_bitset_remove(&arch->free.set, rows - 1);
    uint64_t fewer = arch->rows - rows;
    arch->free.count -= fewer;
    arch->most_rows = max_u64(arch->most_rows, arch->rows);
    STORE_RELAXED(arch->rows, rows);
    return fewer;
}

void tarn_rows_claim_hole(tarn_arch *arch, uint32_t most, tarn_run *run) {
    tarn_free_rows *rows = &arch->free;
    uint64_t first = tarn_bitset_next(&rows->set, rows->next_hole);
    if (rows->next_hole == rows->lowest) rows->lowest = first;
    rows->next_hole = first;
    if (first == TARN_NO_BIT) return;
    do rows->next_hole++;
    while (rows->next_hole - first < most && tarn_bitset_has(&rows->set, rows->next_hole));
    *run = (tarn_run){(uint32_t)first, (uint32_t)(rows->next_hole - first), 0};
}
