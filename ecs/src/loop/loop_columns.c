// What a step hands out: the page itself where that is safe, and otherwise a copy.
#include "ecs/src/commit/stage.h"
#include "ecs/src/fresh.h"
#include "ecs/src/gate.h"
#include "ecs/src/loop/loop.h"

// Consecutive pages of ids are consecutive in memory, since a run never crosses an extent.
tarn_status tarn_loop_find_ids(tarn_loop *loop) {
    if (loop->ids) return TARN_OK;
    if (loop->spawn) {
        for (uint64_t i = 0; i < loop->count; i++)
            loop->spawned_ids[i] = tarn_loop_spawned_id(loop, loop->first + i);
        loop->ids = loop->spawned_ids;
        return TARN_OK;
    }
    const tarn_epoch *epoch = &loop->accessor->epoch;
    uint64_t first = loop->first / TARN_IDS_PER_PAGE,
             last = (loop->first + loop->count - 1) / TARN_IDS_PER_PAGE;
    tarn_status status = TARN_OK;
    tarn_epoch_enter(epoch);
    for (uint64_t page = first; page <= last && !status; page++) {
        void *data;
        if ((status = tarn_page_get(loop->arch->ids, page, loop->intent, epoch, &data))) break;
        STORE(loop->held[TARN_MAX_TERMS + page - first], data);
        if (page == first) loop->ids = (const tarn_id *)data + loop->first % TARN_IDS_PER_PAGE;
    }
    tarn_epoch_leave(epoch);
    return status;
}

ALWAYS_INLINE tarn_loop *loop_in_step(tarn_iter *it) {
    tarn_loop *loop = tarn_loop_of(it);
    if (LIKELY(!loop || loop->count)) return loop;
    return tarn_loop_stop(
        it, WORLD_FAIL(loop->accessor->world, TARN_INVALID, "the loop has no run yet: call tarn_next first"));
}

const tarn_id *tarn_ids(tarn_iter *it) {
    tarn_loop *loop = loop_in_step(it);
    tarn_status status = loop ? tarn_loop_find_ids(loop) : TARN_OK;
    return status ? tarn_loop_stop(it, status) : loop ? loop->ids : NULL;
}

static NOINLINE tarn_status find_term_slowly(tarn_loop *loop, const tarn_component *component,
                                             uint32_t *term) {
    tarn_comp *comp;
    TRY(tarn_resolve_component(loop->accessor, component, &comp));
    for (*term = 0; *term < loop->query->readable_count; ++*term)
        if (loop->query->terms[*term].comp == comp) return TARN_OK;
    return WORLD_FAIL(loop->accessor->world, TARN_INVALID,
                      "the query does not read %s: put it in the filter's with, any_of, optional or disabled",
                      comp->name);
}

// NULL, with `it` failed, unless the loop is in a step and its query reads the component.
ALWAYS_INLINE tarn_loop *find_term(tarn_iter *it, const tarn_component *component, uint32_t *term) {
    tarn_loop *loop = loop_in_step(it);
    if (UNLIKELY(!loop)) return NULL;
    for (*term = 0; *term < loop->query->readable_count; ++*term)
        if (loop->query->terms[*term].declared == component) return loop;
    tarn_status status = find_term_slowly(loop, component, term);
    return status ? tarn_loop_stop(it, status) : loop;
}

static NOINLINE tarn_status mark_fresh(const tarn_loop *loop, tarn_slot *slot, tarn_column_use use) {
    uint64_t first = loop->first;
    // With no rows, it makes sure that tarn_iter_mark cannot fail.
    if (use == TARN_TO_WRITE_MARKED) {
        TRY(tarn_fresh_mark(loop->accessor, slot, first, 0, false));
        return tarn_fresh_mark(loop->accessor, slot, first + loop->count - 1, 0, false);
    }
    bool tracked = !loop->options.untracked;
    return loop->options.clusters
               ? tarn_fresh_mark(loop->accessor, slot, first, loop->step_matches << first % 64, tracked)
               : tarn_fresh_mark_run(loop->accessor, slot, first, loop->count, tracked);
}

static NOINLINE tarn_status fault(const tarn_loop *loop, const tarn_slot *slot, uint64_t page,
                                  tarn_column_use use, void **data) {
    tarn_intent writing = loop->intent == TARN_FOR_SCAN ? TARN_FOR_SWEEP : TARN_FOR_WRITE;
    return tarn_page_get(slot->values, page, use == TARN_TO_READ ? loop->intent : writing,
                         &loop->accessor->epoch, data);
}

ALWAYS_INLINE tarn_status open_page(tarn_loop *loop, uint32_t term, tarn_column_use use) {
    tarn_accessor *accessor = loop->accessor;
    tarn_loop_term *cursor = &loop->cursors[term];
    tarn_slot *slot = cursor->slot;
    if (use != TARN_TO_READ) {
        TRY(tarn_gate_enter(accessor));
        accessor->writers -= loop->writing;
        loop->writing = true;
        // The component may have got a unique index while this waited at the gate.
        if (UNLIKELY(LOAD_RELAXED(slot->comp->staged))) return tarn_refuse_write(accessor, slot->comp);
    }
    uint64_t page = tarn_page_of(&slot->geometry, loop->first);
    tarn_epoch_enter(&accessor->epoch);
    void *data = use == TARN_TO_READ ? tarn_page_peek(slot->values, page)
                                     : tarn_page_peek_writable(slot->values, page);
    tarn_status status = LIKELY(data) ? TARN_OK : fault(loop, slot, page, use, &data);
    STORE(loop->held[term], status ? NULL : data);
    if (use != TARN_TO_READ && slot->dirty && !status)
        status = tarn_dirty_open(accessor, slot, loop->first, &cursor->marks);
    if (use != TARN_TO_READ && UNLIKELY(slot->fresh) && !status) status = mark_fresh(loop, slot, use);
    tarn_epoch_leave(&accessor->epoch);
    TRY(status);
    cursor->data = (char *)data + tarn_offset_of(&slot->geometry, loop->first, page);
    if (loop->cruising) tarn_lane_open(loop, term, use != TARN_TO_READ);
    if (use != TARN_TO_WRITE_ALL || !slot->dirty) return TARN_OK;
    if (loop->options.clusters)
        tarn_dirty_mark(cursor->marks, loop->first, loop->step_matches << loop->first % 64);
    else
        tarn_dirty_mark_run(cursor->marks, accessor, loop->first, loop->count);
    return TARN_OK;
}

void *tarn_loop_column(tarn_iter *it, const tarn_component *component, tarn_column_use use) {
    uint32_t term;
    tarn_loop *loop = find_term(it, component, &term);
    if (UNLIKELY(!loop)) return NULL;
    tarn_accessor *accessor = loop->accessor;
    const tarn_term *asked = &loop->query->terms[term];
    if (UNLIKELY(!((use == TARN_TO_READ ? loop->readable : loop->writable) >> term & 1)))
        return tarn_loop_stop(it, tarn_permit_refuse_column(accessor, asked->comp, use != TARN_TO_READ));
    bool staging = use != TARN_TO_READ && tarn_stages(accessor, asked->comp);
    if (use != TARN_TO_READ &&
        UNLIKELY(!(accessor->settings & (staging ? TARN_STAGES | TARN_RECORDS : TARN_IN_PLACE))))
        return tarn_loop_stop(it, tarn_refuse_write(accessor, asked->comp));
    if (UNLIKELY(!asked->comp->size))
        return tarn_loop_stop(it, WORLD_FAIL(accessor->world, TARN_INVALID, "%s is a tag, and has no column",
                                             asked->comp->name));
    // The loop may be in another source file than its query, as a system is, and so have another description.
    loop->lanes[term].declared = component;
    uint32_t bit = 1u << term;
    if (UNLIKELY(!(loop->step_enabled & bit)) && asked->role != TARN_DISABLED) return NULL;
    const tarn_loop_term *cursor = &loop->cursors[term];
    if (use == TARN_TO_READ && loop->used & bit) return cursor->data;

    // A column that is being written in place stays in place for the rest of the step.
    bool in_place = loop->written & ~loop->copied & bit;
    bool copying = !in_place && (staging || asked->comp->mode == TARN_VERSIONED || loop->copied & bit);
    tarn_status status = TARN_OK;
    if (!in_place && !copying && UNLIKELY(tarn_loop_may_hold(loop, cursor->slot)))
        status = tarn_loop_holds_values(loop, term, &copying);
    loop->used |= bit;
    if (LIKELY(!status))
        status =
            UNLIKELY(copying) ? tarn_loop_copy(loop, term, use != TARN_TO_READ) : open_page(loop, term, use);
    if (UNLIKELY(status)) return tarn_loop_stop(it, status);
    if (use != TARN_TO_READ) loop->written |= bit;
    if (use == TARN_TO_WRITE_ALL) loop->marked |= bit;
    return cursor->data;
}

void tarn_iter_mark(tarn_iter *it, const tarn_component *component, size_t index) {
    uint32_t term;
    tarn_loop *loop = find_term(it, component, &term);
    if (UNLIKELY(!loop)) return;
    if (UNLIKELY(!(loop->written >> term & 1) || index >= loop->count)) {
        tarn_loop_stop(it, WORLD_FAIL(loop->accessor->world, TARN_INVALID, "cannot mark row %zu of %s: %s",
                                      index, loop->query->terms[term].comp->name,
                                      index < loop->count ? "the column is not open for writing"
                                                          : "the run is shorter"));
        return;
    }
    const tarn_loop_term *cursor = &loop->cursors[term];
    uint64_t row = loop->first + index;
    if (loop->copied >> term & 1) {
        tarn_copy_marks(cursor)[index / 64] |= bit_of(index);
        return;
    }
    if (cursor->slot->dirty) tarn_dirty_mark(cursor->marks, row, bit_of(row));
    if (LIKELY(!cursor->slot->fresh)) return;
    tarn_epoch_enter(&loop->accessor->epoch);
    tarn_fresh_mark(loop->accessor, cursor->slot, row, bit_of(row), !loop->options.untracked);
    tarn_epoch_leave(&loop->accessor->epoch);
}

uint64_t tarn_iter_enabled(tarn_iter *it, const tarn_component *component) {
    uint32_t term;
    const tarn_loop *loop = find_term(it, component, &term);
    if (!loop) return 0;
    return loop->options.clusters ? loop->cursors[term].enabled >> loop->first % 64 & bit_span(0, loop->count)
                                  : loop->step_enabled >> term & 1;
}
