// Stepping a loop from run to run, and closing it.
#include "ecs/src/loop/loop.h"

#include "ecs/src/gate.h"
#include "ecs/src/permit.h"

ALWAYS_INLINE tarn_status end_step(tarn_loop *loop, bool keep_writes) {
    tarn_status status = UNLIKELY(loop->shares_copies) ? tarn_loop_end_copies(loop, keep_writes) : TARN_OK;
    loop->cruising = false;
    loop->used = loop->copied = loop->written = loop->marked = 0;
    loop->ids = NULL;
    loop->count = 0;
    return status;
}

void tarn_loop_stop_writing(tarn_loop *loop) {
    if (loop->writing) tarn_gate_leave(loop->accessor);
    loop->writing = false;
}

tarn_status tarn_loop_close(tarn_loop *loop, bool keep_writes) {
    tarn_status status = end_step(loop, keep_writes);
    tarn_loop_stop_writing(loop);
    for (uint32_t i = 0; i < loop->query->readable_count; i++) STORE(loop->held[i], NULL);
    STORE(loop->held[TARN_MAX_TERMS], NULL);
    STORE(loop->held[TARN_MAX_TERMS + 1], NULL);
    STORE(loop->route, 0);
    loop->serial = 0;
    loop->accessor->open_loops--;
    tarn_accessor_claim_rows(loop->accessor);
    if (loop->planned) tarn_loop_plan_close(loop->plan, loop->accessor);
    return status;
}

void *tarn_loop_stop(tarn_iter *it, tarn_status status) {
    tarn_accessor *accessor = it->loop->accessor;
    tarn_status closing = tarn_loop_close(it->loop, true);
    *it = (tarn_iter){.status = tarn_note_loop_failure(accessor, closing ? closing : status)};
    return NULL;
}

tarn_loop *tarn_loop_lost(tarn_iter *it) {
    if (it && it->loop)
        *it =
            (tarn_iter){.status = WORLD_FAIL(it->loop->accessor->world, TARN_INVALID,
                                             "the loop has ended, or its accessor was renewed or finished")};
    return NULL;
}

tarn_status tarn_iter_end(tarn_iter *it) {
    if (!it) return FAIL(TARN_INVALID, "the iterator is null");
    if (it->loop && it->loop->serial == it->serial && tarn_loop_of(it)) tarn_loop_stop(it, TARN_OK);
    *it = (tarn_iter){.status = it->status};
    return it->status;
}

tarn_status tarn_await_compaction(tarn_accessor *accessor, const tarn_arch *arch) {
    tarn_deadline deadline = tarn_deadline_in(accessor->world->timeout_ms);
    for (unsigned round = 0; UNLIKELY(LOAD(arch->moving)); round++) {
        tarn_epoch_leave(&accessor->epoch);
        tarn_pause(&accessor->world->env, round);
        tarn_epoch_enter(&accessor->epoch);
        if (tarn_deadline_passed(&accessor->world->env, &deadline))
            return WORLD_FAIL(accessor->world, TARN_TIMEOUT, "a loop waited %u ms for the compaction of %s",
                              accessor->world->timeout_ms, arch->name);
    }
    return TARN_OK;
}

static void keep_to_range(tarn_loop *loop) {
    if (loop->arch->route == loop->from >> 32) loop->next_row = (uint32_t)loop->from;
    if (loop->arch->route == loop->to >> 32) loop->rows = min_u64(loop->rows, (uint32_t)loop->to);
}

// Compaction sets `moving`, settles the epochs, and then looks for loops. So one of the two sees the other.
ALWAYS_INLINE tarn_status enter_rows(tarn_loop *loop, tarn_arch *arch) {
    STORE(loop->route, arch->route);
    if (UNLIKELY(LOAD(arch->moving))) TRY(tarn_await_compaction(loop->accessor, arch));
    loop->arch = arch;
    tarn_loop_survey(loop);
    STORE_RELAXED(loop->entered_rows, (uint32_t)loop->rows);
    if (UNLIKELY(loop->to)) keep_to_range(loop);
    return TARN_OK;
}

static void enter_spawn(tarn_loop *loop) {
    const tarn_change *change = &loop->accessor->batch.changes.items[loop->spawn - 1];
    STORE(loop->route, 0);
    loop->arch = change->arch;
    tarn_loop_survey(loop);
    loop->rows = change->count;
}

tarn_status tarn_loop_enter(tarn_loop *loop, tarn_arch *arch) {
    if (!loop->spawn) return enter_rows(loop, arch);
    enter_spawn(loop);
    return TARN_OK;
}

// Leaves `loop->arch` NULL at the end.
static tarn_status enter_next(tarn_loop *loop) {
    const tarn_accessor *accessor = loop->accessor;
    uint32_t route = tarn_loop_next_route(loop);
    if (route) return enter_rows(loop, accessor->world->archs[loop->last_route = route]);

    STORE(loop->route, 0);
    loop->arch = NULL;
    while (!loop->arch && loop->spawn < loop->last_spawn) {
        const tarn_change *change = &accessor->batch.changes.items[loop->spawn++];
        if (change->op == TARN_OP_SPAWN && tarn_query_matches(loop->query, change->arch)) enter_spawn(loop);
    }
    return TARN_OK;
}

static void skip_other_shares(tarn_loop *loop) {
    uint64_t parts = loop->options.parts, block = loop->next_row / TARN_SHARE_ROWS;
    uint64_t ahead = (loop->options.part + parts - (block + loop->arch->route) % parts) % parts;
    if (ahead) loop->next_row = (block + ahead) * TARN_SHARE_ROWS;
}

// Where a run from `first` must stop, to stay within one page of each column and one page of marks.
ALWAYS_INLINE uint64_t run_limit(const tarn_loop *loop, uint64_t first) {
    uint64_t block = loop->spawn ? 64 : loop->options.parts > 1 ? TARN_SHARE_ROWS : TARN_DIRTY_PAGE_ROWS;
    uint64_t limit = min_u64(min_u64(loop->rows, first + TARN_MAX_RUN), (first | (block - 1)) + 1);
    for (uint32_t i = 0; i < loop->query->readable_count; i++) {
        if (!loop->cursors[i].slot && !loop->accessor->permit) continue;
        tarn_geometry geometry = tarn_term_geometry(loop, i);
        limit = min_u64(limit, tarn_page_end(&geometry, first));
    }
    return limit;
}

// The matching rows of the evaluated cluster that have the same components as the run. Those whose in-place
// values must be copied from the batch get runs of their own, so that the others stay in place.
static uint64_t rows_like_the_run(const tarn_loop *loop, bool unplaced) {
    uint64_t alike = loop->matches & (unplaced ? loop->unplaced : ~loop->unplaced);
    for (uint32_t i = 0; i < loop->query->readable_count; i++)
        alike &= loop->step_enabled >> i & 1 ? loop->cursors[i].enabled : ~loop->cursors[i].enabled;
    return alike;
}

// Only the `wanted` rows may match.
ALWAYS_INLINE tarn_status match_rows(tarn_loop *loop, uint64_t commit, uint64_t cluster, uint64_t wanted) {
    TRY(tarn_loop_evaluate(loop, commit, cluster));
    tarn_sifter *sifter = loop->plan.sifter;
    loop->matches = loop->filtered & wanted;
    return UNLIKELY(sifter) && loop->matches ? sifter->sift(sifter, loop, commit) : TARN_OK;
}

// `first` matches, and its cluster is evaluated.
ALWAYS_INLINE tarn_status gather_run(tarn_loop *loop, uint64_t commit, uint64_t first, uint64_t limit) {
    loop->step_enabled = 0;
    for (uint32_t i = 0; i < loop->query->readable_count; i++)
        loop->step_enabled |= (uint32_t)(loop->cursors[i].enabled >> first % 64 & 1) << i;
    bool unplaced = loop->unplaced & bit_of(first);
    uint64_t end = first + bit_run(rows_like_the_run(loop, unplaced), first % 64);
    for (uint64_t more = 64; more == 64 && end % 64 == 0 && end < limit; end += more) {
        TRY(match_rows(loop, commit, end / 64, UINT64_MAX));
        more = bit_run(rows_like_the_run(loop, unplaced), 0);
    }
    tarn_loop_set_step(loop, first, min_u64(end, limit));
    return TARN_OK;
}

void tarn_loop_set_matches(tarn_loop *loop, uint64_t matches) {
    loop->step_matches = matches;
    loop->step_enabled = 0;
    for (uint32_t i = 0; i < loop->query->readable_count; i++)
        loop->step_enabled |= (uint32_t) !!(loop->cursors[i].enabled >> loop->first % 64 & matches) << i;
}

static void gather_cluster(tarn_loop *loop, uint64_t first) {
    uint64_t width = min_u64(64, loop->widest);
    first -= first % width;
    tarn_loop_set_step(loop, first, first + width);
    tarn_loop_set_matches(loop, loop->matches >> first % 64 & bit_span(0, width));
}

tarn_status tarn_loop_gather(tarn_loop *loop, uint64_t commit, uint64_t first, uint64_t count) {
    if ((loop->dense = tarn_loop_still_dense(loop)) && !loop->options.clusters && !loop->plan.sifter) {
        tarn_loop_set_step(loop, first,
                           count > 1 ? min_u64(first + count, run_limit(loop, first)) : first + 1);
        return TARN_OK;
    }
    TRY(match_rows(loop, commit, first / 64, bit_span(first % 64, count)));
    if (!(loop->matches & bit_of(first))) return TARN_OK;
    loop->matches &= bit_span(first % 64, bit_run(loop->matches, first % 64));
    if (!loop->options.clusters)
        return gather_run(loop, commit, first, min_u64(first + count, run_limit(loop, first)));
    gather_cluster(loop, first);
    return TARN_OK;
}

static tarn_status skip_clusters(tarn_loop *loop, uint64_t commit) {
    tarn_sifter *sifter = loop->plan.sifter;
    uint64_t row = loop->next_row;
    TRY(tarn_loop_skip_empty(loop));
    return sifter && loop->next_row == row ? sifter->skip(sifter, loop, commit) : TARN_OK;
}

// Leaves `loop->count` zero at the end.
static tarn_status advance(tarn_loop *loop, uint64_t commit) {
    while (!loop->count) {
        if (loop->next_row >= loop->rows) {
            TRY(enter_next(loop));
            if (!loop->arch) break;
            continue;
        }
        if (loop->options.parts > 1) skip_other_shares(loop);
        uint64_t row = loop->next_row;
        if (row >= loop->rows) continue;
        if ((loop->dense = tarn_loop_still_dense(loop)) && !loop->options.clusters && !loop->plan.sifter) {
            tarn_loop_set_step(loop, row, run_limit(loop, row));
            break;
        }
        if (row % 64 == 0) TRY(skip_clusters(loop, commit));
        if (loop->next_row != row) continue;
        TRY(match_rows(loop, commit, row / 64, -bit_of(row)));
        // A row past the end that the loop started with is born since, so no match lies there.
        if (!loop->matches) {
            loop->next_row = (row | 63) + 1;
            continue;
        }
        row = row / 64 * 64 + lowest_bit(loop->matches);
        if (loop->options.clusters)
            gather_cluster(loop, row);
        else
            TRY(gather_run(loop, commit, row, run_limit(loop, row)));
    }
    return TARN_OK;
}

NOINLINE tarn_status tarn_loop_advance(tarn_loop *loop) {
    tarn_accessor *accessor = loop->accessor;
    tarn_status status;
    do {
        status = advance(loop, tarn_read_begin(accessor));
        tarn_read_end(accessor);
    } while (tarn_loop_reads_again(loop, status));
    return status;
}

bool tarn_loop_step(tarn_iter *it) {
    tarn_loop *loop = tarn_loop_of(it);
    if (UNLIKELY(!loop)) return false;
    // Staying through the gate from one writable run to the next saves a memory barrier.
    bool stays = loop->written && !LOAD_RELAXED(loop->world->gate_closed);
    tarn_status status = end_step(loop, true);
    stays && loop->writing ? tarn_gate_linger(loop->accessor) : tarn_loop_stop_writing(loop);
    if (!status) status = UNLIKELY(loop->planned) ? tarn_loop_advance_planned(loop) : tarn_loop_advance(loop);
    if (UNLIKELY(!loop->count)) return tarn_loop_stop(it, status);
    tarn_loop_start_cruising(loop);

    it->count = loop->count;
    it->route = (uint16_t)loop->arch->route;
    if (loop->options.clusters) {
        it->matches = loop->step_matches;
        it->occupied = loop->occupied >> loop->first % 64 & bit_span(0, loop->count);
    }
    return true;
}
