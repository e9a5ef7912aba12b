// Cruising: steps that are like the last, in an archetype whose structure has not changed since the loop
// began.
//
// In a dense archetype the next run starts where the last one ended, or at the start of the next archetype.
// In any other, the masks of many clusters are read at once, and each step starts the cache misses of a
// later one.
#include "ecs/src/gate.h"
#include "ecs/src/loop/loop.h"

#define PREFETCHED_EDGES 16               // two for each run
#define FARTHEST_LOOK (16 * TARN_MAX_RUN) // in rows past the first that matches

static void settle_in(tarn_loop *loop) {
    loop->scattered = !loop->dense;
    loop->structure_stamp = &loop->arch->map->directory.stamp;
    loop->settled_until = loop->dense && loop->accessor->settings & TARN_FROZEN ? UINT64_MAX : loop->start;
    tarn_lanes_aim(loop);
}

// A loop with only one run is not worth it.
void tarn_loop_start_cruising(tarn_loop *loop) {
    if (loop->options.clusters || loop->options.parts > 1 || loop->planned ||
        !(loop->dense || (loop->siftable && tarn_structure_stamp(loop->arch) <= loop->start)) ||
        (loop->next_row >= (loop->to ? loop->entered_rows : loop->rows) && !tarn_loop_next_route(loop)))
        return;
    loop->cruising = true;
    loop->lane_count = loop->query->readable_count;
    // A query that reads nothing has one lane all the same, which never opens.
    for (uint32_t i = 0; i < max_u64(loop->lane_count, 1); i++) {
        tarn_lane *lane = &loop->lanes[i];
        lane->declared = loop->query->terms[i].declared;
        lane->bit = 1u << i;
        lane->more = i + 1 < loop->lane_count;
        lane->readable = lane->writable = false;
        lane->rows[false] = lane->rows[true] = 0;
    }
    settle_in(loop);
}

ALWAYS_INLINE bool may_go_on(const tarn_loop *loop) {
    return LOAD(*loop->structure_stamp) <= loop->settled_until &&
           !(loop->writing && (!loop->written || LOAD_RELAXED(loop->world->gate_closed)));
}

ALWAYS_INLINE bool yield(tarn_iter *it, tarn_loop *loop, uint64_t first, uint64_t end) {
    if (loop->writing) tarn_gate_linger(loop->accessor);
    loop->used = loop->copied = loop->written = loop->marked = 0;
    loop->ids = NULL;
    tarn_loop_set_step(loop, first, end);
    it->count = end - first;
    return true;
}

// Where a run from `first` must stop: see run_limit.
ALWAYS_INLINE uint64_t within_pages(const tarn_loop *loop, uint64_t first, uint64_t end) {
    end = min_u64(min_u64(end, first + TARN_MAX_RUN), (first | (TARN_DIRTY_PAGE_ROWS - 1)) + 1);
    for (uint32_t i = 0; i < loop->lane_count; i++)
        end = min_u64(end, tarn_page_end(&loop->lanes[i].geometry, first));
    return end;
}

// The addresses are right within each lane's extent, and elsewhere harmless.
ALWAYS_INLINE void prefetch_row(const tarn_loop *loop, uint64_t row) {
    const tarn_lane *lane = loop->lanes;
    do {
        if (!lane->extent_pages) continue;
        uint64_t page = tarn_page_of(&lane->geometry, row);
        __builtin_prefetch(lane->base + page % TARN_EXTENT_PAGES * TARN_PAGE_SIZE +
                           tarn_offset_of(&lane->geometry, row, page));
    } while (lane++->more);
}

// Lists where runs start and end from `next_row` on. If it fails, so will the ordinary step.
static bool look_ahead(tarn_loop *loop) {
    enum { STRETCH = TARN_SHARE_ROWS / 64, ROOM = TARN_AHEAD_EDGES - 64 };
    uint64_t masks[STRETCH], row = loop->next_row, clusters = (loop->rows + 63) / 64, inside = 0;
    uint32_t *edge = loop->edges;
    loop->next_edge = loop->last_edge = edge;
    while (row < loop->rows && edge < loop->edges + ROOM / 2 &&
           (edge == loop->edges || row < (uint64_t)loop->edges[0] + FARTHEST_LOOK)) {
        uint64_t first = row / 64, count = min_u64(STRETCH, clusters - first);
        tarn_epoch_enter(&loop->accessor->epoch);
        tarn_status status = tarn_loop_filter_settled(loop, first, count, masks);
        tarn_epoch_leave(&loop->accessor->epoch);
        if (status || tarn_structure_stamp(loop->arch) > loop->start) return false;
        masks[0] &= -bit_of(row);
        row = first * 64;
        for (const uint64_t *mask = masks; mask < masks + count; mask++, row += 64) {
            uint64_t flips = *mask ^ (*mask << 1 | inside);
            if (!flips) continue;
            if (edge >= loop->edges + ROOM) break;
            inside = *mask >> 63;
            for (; flips; flips &= flips - 1) *edge++ = (uint32_t)row + lowest_bit(flips);
        }
    }
    if (inside) *edge++ = (uint32_t)row;
    loop->last_edge = edge;
    loop->ahead_end = min_u64(row, loop->rows);
    if (edge == loop->edges) loop->next_row = loop->rows;
    for (size_t i = 0; i < PREFETCHED_EDGES && loop->edges + i < edge; i += 2)
        prefetch_row(loop, loop->edges[i]);
    return edge != loop->edges;
}

// For a run that is long, has been cut, or was passed by ordinary steps; and at the end of the list.
static NOINLINE bool next_awkward(tarn_iter *it, tarn_loop *loop) {
    for (;;) {
        while (loop->next_edge < loop->last_edge && loop->next_edge[1] <= loop->next_row)
            loop->next_edge += 2;
        if (loop->next_edge < loop->last_edge) {
            uint64_t first = loop->next_row = max_u64(loop->next_edge[0], loop->next_row);
            uint64_t end = within_pages(loop, first, loop->next_edge[1]);
            if (end == loop->next_edge[1] && loop->next_edge + 2 < loop->last_edge) loop->next_edge += 2;
            // The run may go on past the list, and where it ends must not depend on how it was found.
            if (end < loop->ahead_end || end == loop->rows) return yield(it, loop, first, end);
        } else {
            loop->next_row = max_u64(loop->next_row, loop->ahead_end);
        }
        if (!look_ahead(loop)) return tarn_loop_step(it);
    }
}

ALWAYS_INLINE bool next_scattered(tarn_iter *it, tarn_loop *loop) {
    const uint32_t *edge = loop->next_edge;
    if (LIKELY(loop->last_edge - edge > PREFETCHED_EDGES))
        prefetch_row(loop, edge[PREFETCHED_EDGES]);
    else if (loop->last_edge - edge <= 2)
        return next_awkward(it, loop);
    uint64_t first = edge[0];
    if (edge[1] != first + 1 || first < loop->next_row) return next_awkward(it, loop);
    loop->next_edge = edge + 2;
    return yield(it, loop, first, first + 1);
}

// Goes on to the next archetype with any rows, and keeps the lanes if that is dense too.
static NOINLINE bool hop(tarn_iter *it, tarn_loop *loop) {
    if (loop->writing) tarn_gate_linger(loop->accessor);
    while (loop->next_row >= loop->rows) {
        uint32_t route = tarn_loop_next_route(loop);
        if (!route) return tarn_loop_step(it);
        tarn_epoch_enter(&loop->accessor->epoch);
        tarn_status status = tarn_loop_enter(loop, loop->world->archs[loop->last_route = route]);
        tarn_epoch_leave(&loop->accessor->epoch);
        if (status) return tarn_loop_stop(it, status);
    }
    if (!loop->dense) return tarn_loop_step(it);
    settle_in(loop);
    it->route = (uint16_t)loop->last_route;
    return yield(it, loop, loop->next_row, within_pages(loop, loop->next_row, loop->rows));
}

static NOINLINE bool next_dense(tarn_iter *it, tarn_loop *loop) {
    uint64_t first = loop->next_row;
    return first < loop->rows ? yield(it, loop, first, within_pages(loop, first, loop->rows)) : hop(it, loop);
}

bool tarn_next(tarn_iter *it) {
    if (UNLIKELY(!tarn_loop_cruises(it) || !may_go_on(it->loop))) return tarn_loop_step(it);
    return it->loop->scattered ? next_scattered(it, it->loop) : next_dense(it, it->loop);
}
