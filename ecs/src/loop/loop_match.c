// Which rows a loop visits: the masks as its accessor sees them, put through the query's terms.
#include "ecs/src/commit/stage.h"
#include "ecs/src/loop/loop.h"

// A cluster's masks, with each term's present mask beside its cursor's enabled one.
typedef struct masks {
    uint64_t occupied, present[TARN_MAX_TERMS];
} masks;

// The counters tell when no mask needs reading: all rows match, or none does.
void tarn_loop_survey(tarn_loop *loop) {
    const tarn_query *query = loop->query;
    const tarn_arch *arch = loop->arch;
    uint64_t rows = LOAD_RELAXED(arch->rows), live = LOAD_RELAXED(arch->live);
    bool alike = live == rows || loop->plan.picker, none = !live, any = !query->has_any_of;
    loop->widest = TARN_MAX_RUN;
    loop->step_enabled = loop->uneven = 0;
    loop->holes = live != rows;
    bool siftable = true;
    for (uint32_t i = 0; i < query->term_count; i++) {
        tarn_role role = query->terms[i].role;
        const tarn_slot *slot = loop->cursors[i].slot = tarn_slot_find(arch, query->terms[i].comp);
        uint64_t enabled = slot ? LOAD_RELAXED(slot->enabled) : 0;
        if (query->terms[i].comp->size && role != TARN_WITHOUT)
            loop->widest = min_u64(loop->widest, tarn_term_geometry(loop, i).per_page);
        loop->step_enabled |= (uint32_t)(enabled != 0) << i;
        bool even = role != TARN_DISABLED && (enabled == live || !enabled);
        alike &= even;
        siftable &= even || role == TARN_WITH || role == TARN_WITHOUT;
        loop->uneven |= (uint32_t)!even << i;
        // A destroy clears the masks of an added component.
        if (!even && role == TARN_WITH && slot->added) loop->holes = false;
        none |= role == TARN_WITH ? !enabled : role == TARN_WITHOUT && enabled == live;
        any |= role == TARN_ANY_OF && enabled;
    }
    bool settled =
        !loop->spawn && !tarn_loop_sees_structure(loop) && tarn_structure_stamp(arch) <= loop->start;
    loop->dense = settled && alike;
    loop->siftable = settled && siftable;
    loop->rows = settled && (none || !any) ? 0 : rows;
    loop->next_row = loop->ahead_end = 0;
    loop->next_edge = loop->last_edge = loop->edges;
    loop->cluster = UINT64_MAX;
}

static tarn_status read_masks(tarn_loop *loop, uint64_t cluster, masks *seen) {
    const tarn_arch *arch = loop->arch;
    void *listed, *record;
    TRY(tarn_get_row(loop->accessor, arch->masks, &arch->mask_geometry, cluster, loop->intent, &listed));
    seen->occupied &= LOAD(*(uint64_t *)listed);
    // The listed ones first, because reaching another page may lose this one.
    for (int added = 0; added < 2; added++) {
        for (uint32_t i = 0; i < loop->query->term_count; i++) {
            const tarn_slot *slot = loop->cursors[i].slot;
            if (!slot || slot->added != added) continue;
            record = listed;
            if (added)
                TRY(tarn_get_row(loop->accessor, slot->masks, &slot->mask_geometry, cluster, loop->intent,
                                 &record));
            seen->present[i] = LOAD(((uint64_t *)record)[slot->mask_word]);
            loop->cursors[i].enabled = LOAD(((uint64_t *)record)[slot->mask_word + 1]);
        }
    }
    return TARN_OK;
}

static tarn_status undo_later_commits(tarn_loop *loop, uint64_t commit, uint64_t cluster, masks *seen) {
    const tarn_world *world = loop->accessor->world;
    TRY(tarn_check_age(loop->accessor, commit));
    TRY(tarn_revisions_check(&world->history, &world->history.births, loop->start));
    tarn_walk walk = tarn_walk_begin(&world->history.changes, tarn_mask_space(loop->arch), cluster, commit);
    for (const tarn_revision *revision; (revision = tarn_walk_next(&walk));) {
        if (revision->cell == TARN_OCCUPANCY_CELL)
            seen->occupied = tarn_mask_before(seen->occupied, revision);
        for (uint32_t i = 0; i < loop->query->term_count; i++) {
            tarn_loop_term *cursor = &loop->cursors[i];
            uint32_t which = cursor->slot ? revision->cell - tarn_present_cell(cursor->slot) : UINT32_MAX;
            if (which == 0) seen->present[i] = tarn_mask_before(seen->present[i], revision);
            if (which == 1) cursor->enabled = tarn_mask_before(cursor->enabled, revision);
        }
    }
    seen->occupied &= ~tarn_born_since(world, loop->arch, cluster, loop->start);
    return TARN_OK;
}

static void see_staged(tarn_loop *loop, tarn_id id, uint64_t bit, masks *seen) {
    const tarn_batch *batch = &loop->accessor->batch;
    uint32_t latest = tarn_batch_latest(batch, id);
    if (!latest) return;
    if (batch->changes.items[latest - 1].op == TARN_OP_DESTROY) seen->occupied &= ~bit;
    for (uint32_t i = 0; i < loop->query->term_count; i++) {
        tarn_loop_term *cursor = &loop->cursors[i];
        tarn_staged staged =
            cursor->slot ? tarn_batch_view(batch, latest, id, cursor->slot) : (tarn_staged){0};
        if (staged.has_value && !tarn_stages(loop->accessor, cursor->slot->comp)) loop->unplaced |= bit;
        if (!staged.has_state) continue;
        seen->present[i] =
            staged.state == TARN_STATE_ABSENT ? seen->present[i] & ~bit : seen->present[i] | bit;
        cursor->enabled = staged.state == TARN_STATE_ENABLED ? cursor->enabled | bit : cursor->enabled & ~bit;
    }
}

static tarn_status see_batch(tarn_loop *loop, uint64_t cluster, masks *seen) {
    void *ids = NULL;
    if (!loop->spawn)
        TRY(tarn_get_row(loop->accessor, loop->arch->ids, &tarn_id_geometry, cluster * 64, loop->intent,
                         &ids));
    for (uint64_t rest = seen->occupied; rest; rest &= rest - 1) {
        unsigned at = lowest_bit(rest);
        see_staged(loop, ids ? ((const tarn_id *)ids)[at] : tarn_loop_spawned_id(loop, cluster * 64 + at),
                   bit_of(at), seen);
    }
    return TARN_OK;
}

static void apply_terms(tarn_loop *loop, const masks *seen) {
    const tarn_query *query = loop->query;
    uint64_t matches = seen->occupied, any = query->has_any_of ? 0 : UINT64_MAX;
    for (uint32_t i = 0; i < query->term_count; i++) {
        uint64_t enabled = loop->cursors[i].enabled &= seen->occupied;
        switch (query->terms[i].role) {
        case TARN_WITH: matches &= enabled; break;
        case TARN_DISABLED: matches &= seen->present[i] & ~enabled; break;
        case TARN_ANY_OF: any |= enabled; break;
        case TARN_OPTIONAL: break;
        case TARN_WITHOUT: matches &= ~enabled; break;
        }
    }
    loop->occupied = seen->occupied;
    loop->filtered = matches & any;
}

// Reads the cluster as of `commit`, and returns through `stamp` the structure that it saw.
static tarn_status read_cluster(tarn_loop *loop, uint64_t commit, uint64_t cluster, masks *seen,
                                uint64_t *stamp) {
    const tarn_query *query = loop->query;
    for (uint32_t i = 0; i < query->term_count; i++) {
        // An add may have given the archetype a new slot since the loop came to it.
        if (!loop->cursors[i].slot &&
            (loop->cursors[i].slot = tarn_slot_find(loop->arch, query->terms[i].comp)) &&
            loop->cursors[i].slot->values && i < query->readable_count)
            loop->widest = min_u64(loop->widest, loop->cursors[i].slot->geometry.per_page);
        seen->present[i] = loop->cursors[i].enabled = 0;
    }
    *stamp = 0;
    // Rows past the end are born since, or are a false file's. Neither may start a run.
    seen->occupied = bit_span(0, min_u64(64, loop->rows - cluster * 64));
    if (loop->spawn) return TARN_OK;
    TRY(read_masks(loop, cluster, seen));
    *stamp = tarn_structure_stamp(loop->arch);
    return *stamp > loop->start ? undo_later_commits(loop, commit, cluster, seen) : TARN_OK;
}

tarn_status tarn_loop_evaluate(tarn_loop *loop, uint64_t commit, uint64_t cluster) {
    const tarn_accessor *accessor = loop->accessor;
    bool frozen = accessor->settings & TARN_FROZEN;
    uint64_t changes = tarn_sees_batch(accessor) ? accessor->batch.changes.count : 0;
    if (cluster == loop->cluster && changes == loop->changes &&
        (frozen || loop->stamp == tarn_structure_stamp(loop->arch)))
        return TARN_OK;

    masks seen;
    uint64_t stamp;
    loop->cluster = UINT64_MAX;
    loop->unplaced = 0;
    TRY(read_cluster(loop, commit, cluster, &seen, &stamp));
    if (seen.occupied && tarn_loop_sees_structure(loop)) TRY(see_batch(loop, cluster, &seen));
    apply_terms(loop, &seen);
    loop->cluster = cluster;
    loop->changes = changes;
    loop->stamp = stamp <= commit ? stamp : TARN_NO_COMMIT;
    return TARN_OK;
}

// Otherwise a bit that is clear now may be set in the loop's snapshot.
static bool masks_are_current(const tarn_loop *loop) {
    return !(loop->accessor->settings & TARN_FROZEN) || tarn_structure_stamp(loop->arch) <= loop->start;
}

tarn_status tarn_loop_skip_empty(tarn_loop *loop) {
    const tarn_slot *rare = NULL;
    for (uint32_t i = 0; i < loop->query->term_count && loop->query->terms[i].role <= TARN_DISABLED; i++)
        if (loop->cursors[i].slot->added) rare = loop->cursors[i].slot;
    if (!rare || loop->spawn || tarn_loop_sees_structure(loop) || !masks_are_current(loop)) return TARN_OK;

    uint64_t cluster = loop->next_row / 64, end = (loop->rows + 63) / 64;
    for (bool found = false; !found && cluster < end;) {
        void *record;
        TRY(tarn_get_row(loop->accessor, rare->masks, &rare->mask_geometry, cluster, TARN_FOR_SCAN, &record));
        uint64_t page_end = min_u64(end, tarn_page_end(&rare->mask_geometry, cluster));
        for (const uint64_t *present = record; cluster < page_end && !(found = LOAD(*present)); present += 2)
            cluster++;
    }
    if (masks_are_current(loop)) loop->next_row = max_u64(loop->next_row, cluster * 64);
    return TARN_OK;
}
