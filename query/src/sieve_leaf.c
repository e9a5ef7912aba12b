// One leaf over a stretch, as the accessor sees it. The zone map settles what it can, and the pages the rest;
// then the revisions since the snapshot correct that, and the accessor's batch has the last word.
#include "query/src/sieve_stretch.h"

// After reading so many clusters with none skipped, a scan has the cache load the pages that follow.
#define STREAK_TO_READ_AHEAD 64

static const tarn_slot *slot_of(const tarn_stretch *stretch, const tarn_clause *leaf) {
    return stretch->loop->cursors[leaf->term].slot;
}

static bool is_required(const tarn_stretch *stretch, const tarn_clause *leaf) {
    return stretch->loop->query->terms[leaf->term].role <= TARN_DISABLED;
}

static tarn_zone_map *map_of(const tarn_stretch *stretch, const tarn_clause *leaf) {
    if (!stretch->sieve->zones || !tarn_clause_is_numeric(leaf) || !slot_of(stretch, leaf)) return NULL;
    return tarn_zone_map_find(stretch->sieve->zones, slot_of(stretch, leaf), &leaf->place);
}

static void put_bit(uint64_t *mask, uint64_t bit, bool on) {
    *mask = on ? *mask | bit : *mask & ~bit;
}

tarn_verdict tarn_leaf_judge_block(const tarn_stretch *stretch, const tarn_clause *leaf) {
    const tarn_zone_map *map = map_of(stretch, leaf);
    tarn_zone_chunk *chunk = map ? tarn_zone_chunk_at(map, stretch->first) : NULL;
    tarn_ordinals bounds;
    if (!chunk || tarn_zone_fresh_clusters(map, stretch->first) ||
        !tarn_zone_read(tarn_block_zone(chunk, stretch->first), stretch->commit, &bounds))
        return TARN_SOME_PASS;
    tarn_verdict verdict = tarn_leaf_judge(leaf, bounds);
    return verdict == TARN_ALL_PASS && !is_required(stretch, leaf) ? TARN_SOME_PASS : verdict;
}

// Here and below, a set of clusters has a bit for each one of the stretch. This takes those that it settles
// out of `open`, and returns those that would be worth measuring.
static uint64_t consult_zones(const tarn_stretch *stretch, const tarn_clause *leaf, const tarn_zone_map *map,
                              uint64_t *masks, uint64_t *open) {
    tarn_zone_chunk *chunk = tarn_zone_chunk_at(map, stretch->first);
    if (!chunk) return 0;
    const tarn_zone *zones = tarn_cluster_zone(chunk, stretch->first);
    uint64_t fresh = tarn_zone_fresh_clusters(map, stretch->first) >> stretch->first % TARN_BLOCK_CLUSTERS;
    uint64_t unknown = 0, settled = 0, commit = stretch->commit;
    for (uint64_t rest = *open & ~fresh; rest; rest &= rest - 1) {
        unsigned at = lowest_bit(rest);
        tarn_ordinals bounds;
        if (!tarn_zone_read(&zones[at], commit, &bounds)) {
            unknown |= bit_of(at);
            continue;
        }
        tarn_verdict verdict = tarn_leaf_judge(leaf, bounds);
        if (verdict == TARN_SOME_PASS) continue;
        if (verdict == TARN_NONE_PASS) masks[at] = 0;
        settled |= bit_of(at);
    }
    *open &= ~settled;
    if (settled) tarn_stretch_skipped(stretch);
    return unknown;
}

static tarn_status get_cells(const tarn_stretch *stretch, const tarn_slot *slot, uint64_t row, void **cells) {
    tarn_loop *loop = stretch->loop;
    tarn_intent intent =
        stretch->sieve->streak >= STREAK_TO_READ_AHEAD && !loop->plan.picker ? TARN_FOR_SCAN : TARN_FOR_READ;
    return tarn_get_row(loop->accessor, slot->values, &slot->geometry, row, loop->intent = intent, cells);
}

// For a component so large that a cluster takes several pages.
static tarn_status read_pieces(const tarn_stretch *stretch, const tarn_clause *leaf, uint64_t cluster,
                               uint64_t *mask) {
    const tarn_slot *slot = slot_of(stretch, leaf);
    for (uint64_t at = 0, piece = slot->geometry.per_page; at < 64; at += piece) {
        uint64_t wanted = *mask >> at & bit_span(0, piece), passed = wanted;
        void *cells;
        if (!wanted) continue;
        TRY(get_cells(stretch, slot, cluster * 64 + at, &cells));
        tarn_leaf_narrow_cells(stretch->sieve->kernels, leaf, cells, slot->geometry.size, piece, &passed);
        *mask ^= (wanted ^ passed) << at;
    }
    return TARN_OK;
}

static tarn_status read_pages(const tarn_stretch *stretch, const tarn_clause *leaf, uint64_t open,
                              uint64_t *masks) {
    const tarn_slot *slot = slot_of(stretch, leaf);
    while (open) {
        uint64_t at = lowest_bit(open), row = (stretch->first + at) * 64, count = 1;
        if (slot->geometry.per_page < 64) {
            TRY(read_pieces(stretch, leaf, row / 64, &masks[at]));
        } else {
            void *cells;
            count = min_u64(bit_run(open, (unsigned)at), (tarn_page_end(&slot->geometry, row) - row) / 64);
            TRY(get_cells(stretch, slot, row, &cells));
            tarn_leaf_narrow_cells(stretch->sieve->kernels, leaf, cells, slot->geometry.size, count * 64,
                                   &masks[at]);
        }
        stretch->sieve->streak += count;
        open &= ~bit_span(at, count);
    }
    return TARN_OK;
}

// A walk goes from the newest back, so it ends with what the snapshot saw.
static tarn_status undo_later_values(const tarn_stretch *stretch, const tarn_clause *leaf, uint64_t read,
                                     const uint64_t *wanted, uint64_t *masks) {
    const tarn_slot *slot = slot_of(stretch, leaf);
    TRY(tarn_check_age(stretch->loop->accessor, stretch->commit));
    ACQUIRE_FENCE();
    if (slot->mode != TARN_VERSIONED || LOAD_RELAXED(slot->value_commit) <= stretch->commit) return TARN_OK;
    for (; read; read &= read - 1) {
        unsigned at = lowest_bit(read);
        tarn_walk walk = tarn_walk_begin(&stretch->loop->world->history.changes, slot->space,
                                         stretch->first + at, stretch->commit);
        for (const tarn_revision *revision; (revision = tarn_walk_next(&walk));)
            if (wanted[at] & bit_of(revision->cell))
                put_bit(&masks[at], bit_of(revision->cell), tarn_leaf_holds(leaf, revision->data));
    }
    return TARN_OK;
}

static tarn_status narrow_committed(const tarn_stretch *stretch, const tarn_clause *leaf,
                                    const uint64_t *wanted, uint64_t *masks) {
    uint64_t open = 0;
    for (uint64_t i = stretch->count; i--;) open = open << 1 | (masks[i] != 0);
    tarn_zone_map *map = map_of(stretch, leaf);
    uint64_t unknown = map ? consult_zones(stretch, leaf, map, masks, &open) : 0;
    TRY(read_pages(stretch, leaf, open, masks));
    TRY(undo_later_values(stretch, leaf, open, wanted, masks));
    // A loop that comes back to a cluster is still the same visit.
    if (!unknown || stretch->first < stretch->sieve->unvisited) return TARN_OK;
    return tarn_zone_visit(map, stretch->loop->accessor, stretch->commit, stretch->first,
                           unknown << stretch->first % TARN_BLOCK_CLUSTERS);
}

static tarn_status see_staged(const tarn_stretch *stretch, const tarn_clause *leaf, uint64_t cluster,
                              uint64_t wanted, uint64_t *mask) {
    const tarn_loop *loop = stretch->loop;
    const tarn_batch *batch = &loop->accessor->batch;
    void *ids = NULL;
    if (!loop->spawn)
        TRY(tarn_get_row(loop->accessor, loop->arch->ids, &tarn_id_geometry, cluster * 64, TARN_FOR_READ,
                         &ids));
    for (; wanted; wanted &= wanted - 1) {
        unsigned at = lowest_bit(wanted);
        tarn_id id = ids ? ((const tarn_id *)ids)[at] : tarn_loop_spawned_id(loop, cluster * 64 + at);
        uint32_t latest = tarn_batch_latest(batch, id);
        if (!latest) continue;
        tarn_staged staged = tarn_batch_view(batch, latest, id, slot_of(stretch, leaf));
        if (staged.has_value || loop->spawn)
            put_bit(mask, bit_of(at), tarn_leaf_holds(leaf, staged.value ? staged.value : tarn_zeros));
    }
    return TARN_OK;
}

tarn_status tarn_leaf_narrow(const tarn_stretch *stretch, const tarn_clause *leaf, uint64_t *masks) {
    tarn_loop *loop = stretch->loop;
    if (!is_required(stretch, leaf)) {
        if (stretch->evaluated)
            masks[0] &= loop->cursors[leaf->term].enabled;
        else
            TRY(tarn_loop_keep_enabled(loop, leaf->term, stretch->first, stretch->count, masks));
    }
    if (!slot_of(stretch, leaf)) return TARN_OK;
    uint64_t wanted[TARN_BLOCK_CLUSTERS];
    memcpy(wanted, masks, stretch->count * sizeof *masks);
    if (!loop->spawn) TRY(narrow_committed(stretch, leaf, wanted, masks));
    if (LIKELY(!stretch->staged) || !tarn_loop_may_hold(loop, slot_of(stretch, leaf))) return TARN_OK;
    for (uint64_t i = 0; i < stretch->count; i++)
        if (stretch->staged & bit_of(i) && wanted[i])
            TRY(see_staged(stretch, leaf, stretch->first + i, wanted[i], &masks[i]));
    return TARN_OK;
}
