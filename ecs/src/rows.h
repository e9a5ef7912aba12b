// Which rows a spawn gets: freed ones first, lowest first, once no reader can see their last owner.
// Everything here but the survey is under the commit latch. Recovery keeps no account: its rows are logged.
#ifndef TARN_ECS_ROWS_H
#define TARN_ECS_ROWS_H

#include "ecs/src/accessor.h"

// Finds the holes that the world was opened with. It is put off until the first spawn or destroy, so that
// opening does not depend on the world's size. Call it with no latch, outside the epoch.
tarn_status tarn_rows_survey(tarn_accessor *accessor, tarn_arch *arch);

// Frees the waiting rows that no reader can see any more.
void tarn_rows_release(tarn_world *world, tarn_arch *arch);

// Gives up the free rows at the end, and returns whether there were any.
bool tarn_rows_shrink(tarn_arch *arch);

void tarn_rows_claim_hole(tarn_arch *arch, uint32_t most, tarn_run *run);

static inline void tarn_rows_begin_attempt(const tarn_world *world, tarn_free_rows *rows) {
    if (rows->attempt == world->attempts) return;
    rows->attempt = world->attempts;
    rows->next_new = rows->frees = 0;
}

// Claims up to `most` consecutive rows for the current attempt.
ALWAYS_INLINE tarn_status tarn_rows_claim(tarn_world *world, tarn_arch *arch, uint32_t most, tarn_run *run) {
    tarn_free_rows *rows = &arch->free;
    tarn_rows_begin_attempt(world, rows);
    if (!rows->next_new) {
        if (tarn_deferred_count(&rows->waiting)) tarn_rows_release(world, arch);
        rows->next_hole = rows->count ? rows->lowest : TARN_NO_BIT;
        rows->next_new = arch->rows + 1;
    }
    if (rows->next_hole != TARN_NO_BIT) tarn_rows_claim_hole(arch, most, run);
    if (rows->next_hole != TARN_NO_BIT) return TARN_OK;
    if (UNLIKELY(rows->next_new - 1 + most > TARN_MAX_ROWS))
        return WORLD_FAIL(world, TARN_LIMIT, "the archetype %s cannot hold more than %u entities", arch->name,
                          TARN_MAX_ROWS);
    *run = (tarn_run){(uint32_t)(rows->next_new - 1), most, 0};
    rows->next_new += most;
    return TARN_OK;
}

// Makes sure that one more row can be vacated in the current attempt.
ALWAYS_INLINE tarn_status tarn_rows_reserve_free(tarn_world *world, tarn_arch *arch, bool watched) {
    tarn_free_rows *rows = &arch->free;
    tarn_rows_begin_attempt(world, rows);
    TRY(tarn_bitset_reserve(&world->env, &rows->set, max_u64(arch->rows, rows->next_new)));
    return watched ? tarn_deferred_reserve(&world->env, &rows->waiting, ++rows->frees) : TARN_OK;
}

static inline void tarn_rows_add_free(tarn_free_rows *rows, uint64_t row) {
    tarn_bitset_add(&rows->set, row);
    rows->lowest = rows->count++ ? min_u64(rows->lowest, row) : row;
}

// The rows were claimed, so they are all holes or all new.
ALWAYS_INLINE void tarn_rows_occupy(tarn_arch *arch, uint64_t row, uint64_t count, bool replaying) {
    if (row + count > arch->rows) {
        STORE_RELAXED(arch->rows, row + count);
    } else if (!replaying) {
        for (uint64_t i = 0; i < count; i++) tarn_bitset_remove(&arch->free.set, row + i);
        arch->free.count -= count;
        if (row == arch->free.lowest) arch->free.lowest = row + count;
    }
}

// Has the next fence look at the archetype.
static inline void tarn_mark_untidy(tarn_world *world, tarn_arch *arch) {
    if (arch->untidy) return;
    arch->untidy = true;
    arch->next_untidy = world->untidy;
    world->untidy = arch;
}

// For the commit that is being applied. `watched` says that some reader may be open.
ALWAYS_INLINE void tarn_rows_vacate(tarn_world *world, tarn_arch *arch, uint32_t row, bool watched) {

    if (watched)
        tarn_deferred_add(&arch->free.waiting, world->history.commit + 1, row);
    else
        tarn_rows_add_free(&arch->free, row);
    tarn_mark_untidy(world, arch);
}

#endif
