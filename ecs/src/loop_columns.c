// What a step hands out: the page itself where that is safe, and otherwise a patched copy.
//
// A Versioned column is copied because a commit may land while the caller looks. Any column is copied when
// the accessor's batch holds some of its values, or must receive what is written.
#include "ecs/src/gate.h"
#include "ecs/src/lookup.h"
#include "ecs/src/loop.h"

typedef enum purpose { TO_READ, TO_WRITE_ALL, TO_WRITE_MARKED } purpose;

#define MARKS_BYTES (TARN_MAX_RUN / 8)

static uint64_t *marks_of_copy(const tarn_cursor *cursor) {
    return (uint64_t *)(void *)(cursor->buffer + 2 * (size_t)TARN_PAGE_SIZE);
}

static bool row_matches(const tarn_loop *loop, uint64_t index) {
    return !loop->options.clusters || loop->step_matches >> index & 1;
}

// In a cluster, the rows that match may still differ in their optional components.
static bool row_has(const tarn_loop *loop, uint32_t term, uint64_t index) {
    if (!loop->options.clusters) return true;
    return row_matches(loop, index) && (loop->query->terms[term].role == TARN_DISABLED ||
                                        loop->cursors[term].enabled & bit_of(loop->first + index));
}

// Consecutive pages of ids are consecutive in memory, since a run never crosses an extent.
static tarn_status find_ids(tarn_loop *loop) {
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
        if ((status = tarn_page_get(loop->arch->ids, page, TARN_FOR_SCAN, epoch, &data))) break;
        STORE(loop->held[TARN_MAX_TERMS + page - first], data);
        if (page == first) loop->ids = (const tarn_id *)data + loop->first % TARN_IDS_PER_PAGE;
    }
    tarn_epoch_leave(epoch);
    return status;
}

static tarn_loop *loop_in_step(tarn_iter *it) {
    tarn_loop *loop = tarn_loop_of(it);
    if (LIKELY(!loop || loop->count)) return loop;
    return tarn_loop_stop(
        it, WORLD_FAIL(loop->accessor->world, TARN_INVALID, "the loop has no run yet: call tarn_next first"));
}

const tarn_id *tarn_ids(tarn_iter *it) {
    tarn_loop *loop = loop_in_step(it);
    tarn_status status = loop ? find_ids(loop) : TARN_OK;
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

static void undo_later_values(const tarn_loop *loop, const tarn_slot *slot, uint64_t commit, char *copy) {
    const tarn_history *history = &loop->accessor->world->history;
    for (uint64_t cluster = loop->first / 64; cluster * 64 < loop->first + loop->count; cluster++) {
        tarn_walk walk = tarn_walk_begin(&history->changes, slot->space, cluster, commit);
        for (const tarn_revision *revision; (revision = tarn_walk_next(&walk));) {
            uint64_t index = cluster * 64 + revision->cell - loop->first;
            if (index < loop->count) memcpy(copy + index * revision->size, revision->data, revision->size);
        }
    }
}

static tarn_status copy_committed(const tarn_loop *loop, uint32_t term, uint64_t commit, char *copy) {
    const tarn_slot *slot = loop->cursors[term].slot;
    size_t size = slot->geometry.size;
    void *cells;
    TRY(tarn_get_row(loop->accessor, slot->values, &slot->geometry, loop->first, TARN_FOR_SCAN, &cells));
    TRY(tarn_check_age(loop->accessor, commit));
    if (loop->options.clusters) {
        for (uint64_t i = 0; i < loop->count; i++)
            if (row_has(loop, term, i))
                tarn_load_value(copy + i * size, (const char *)cells + i * size, size);
    } else {
        tarn_load_values(copy, cells, size, loop->count);
    }
    ACQUIRE_FENCE();
    if (slot->mode == TARN_VERSIONED && LOAD_RELAXED(slot->value_commit) > commit)
        undo_later_values(loop, slot, commit, copy);
    return TARN_OK;
}

static bool batch_may_hold(const tarn_loop *loop, const tarn_slot *slot) {
    // A spawn may leave zeros, which are not kept as values.
    return loop->spawn ||
           (loop->accessor->batch.valued & bit_of(slot->comp->number) && tarn_loop_sees_values(loop));
}

static tarn_staged staged_at(const tarn_loop *loop, const tarn_slot *slot, uint64_t index) {
    const tarn_batch *batch = &loop->accessor->batch;
    uint32_t latest = tarn_batch_latest(batch, loop->ids[index]);
    return latest ? tarn_batch_view(batch, latest, loop->ids[index], slot) : (tarn_staged){0};
}

static tarn_status copy_run(tarn_loop *loop, uint32_t term) {
    tarn_accessor *accessor = loop->accessor;
    tarn_cursor *cursor = &loop->cursors[term];
    size_t size = cursor->slot->geometry.size;
    if (!cursor->buffer && !(cursor->buffer = tarn_allocate_aligned(
                                 &accessor->world->env, 2 * (size_t)TARN_PAGE_SIZE + MARKS_BYTES, 64)))
        return TARN_NO_MEMORY;
    if (loop->spawn || loop->options.clusters) memset(cursor->buffer, 0, loop->count * size);
    tarn_status status = TARN_OK;
    for (bool again = !loop->spawn; again; again = tarn_read_again(accessor, status)) {
        status = copy_committed(loop, term, tarn_read_begin(accessor), cursor->buffer);
        tarn_read_end(accessor);
    }
    TRY(status);
    if (batch_may_hold(loop, cursor->slot)) {
        TRY(find_ids(loop));
        for (uint64_t i = 0; i < loop->count; i++) {
            tarn_staged staged = row_has(loop, term, i) ? staged_at(loop, cursor->slot, i) : (tarn_staged){0};
            if (staged.value) memcpy(cursor->buffer + i * size, staged.value, size);
        }
    }
    cursor->data = cursor->buffer;
    loop->copied |= 1u << term;
    return TARN_OK;
}

static NOINLINE tarn_status open_copy(tarn_loop *loop, uint32_t term, purpose why) {
    tarn_cursor *cursor = &loop->cursors[term];
    if (!(loop->copied >> term & 1)) TRY(copy_run(loop, term));
    if (why == TO_READ || loop->written >> term & 1) return TARN_OK;
    memcpy(cursor->buffer + TARN_PAGE_SIZE, cursor->buffer, loop->count * cursor->slot->geometry.size);
    memset(marks_of_copy(cursor), 0, MARKS_BYTES);
    return find_ids(loop);
}

ALWAYS_INLINE tarn_status open_page(tarn_loop *loop, uint32_t term, purpose why) {
    tarn_accessor *accessor = loop->accessor;
    tarn_cursor *cursor = &loop->cursors[term];
    tarn_slot *slot = cursor->slot;
    if (why != TO_READ && !loop->writing) {
        TRY(tarn_gate_enter(accessor));
        loop->writing = true;
    }
    uint64_t page = tarn_page_of(&slot->geometry, loop->first);
    void *data;
    tarn_epoch_enter(&accessor->epoch);
    tarn_status status = tarn_page_get(slot->values, page, why == TO_READ ? TARN_FOR_SCAN : TARN_FOR_SWEEP,
                                       &accessor->epoch, &data);
    STORE(loop->held[term], status ? NULL : data);
    if (why != TO_READ && slot->dirty && !status)
        status = tarn_dirty_open(accessor, slot, loop->first, &cursor->marks);
    tarn_epoch_leave(&accessor->epoch);
    TRY(status);
    cursor->data = (char *)data + tarn_offset_of(&slot->geometry, loop->first, page);
    if (why != TO_WRITE_ALL || !slot->dirty) return TARN_OK;
    if (loop->options.clusters)
        tarn_dirty_mark(cursor->marks, loop->first, loop->step_matches << loop->first % 64);
    else
        tarn_dirty_mark_run(cursor->marks, loop->first, loop->count);
    return TARN_OK;
}

ALWAYS_INLINE void *open_column(tarn_iter *it, const tarn_component *component, purpose why) {
    uint32_t term;
    tarn_loop *loop = find_term(it, component, &term);
    if (UNLIKELY(!loop)) return NULL;
    const tarn_accessor *accessor = loop->accessor;
    const tarn_term *asked = &loop->query->terms[term];
    bool staging = why != TO_READ && tarn_stages(accessor, asked->comp);
    if (why != TO_READ &&
        UNLIKELY(!(accessor->settings & (staging ? TARN_STAGES | TARN_RECORDS : TARN_IN_PLACE))))
        return tarn_loop_stop(it, tarn_refuse_write(accessor, asked->comp));
    if (UNLIKELY(!asked->comp->size))
        return tarn_loop_stop(it, WORLD_FAIL(accessor->world, TARN_INVALID, "%s is a tag, and has no column",
                                             asked->comp->name));
    uint32_t bit = 1u << term;
    if (UNLIKELY(!(loop->step_enabled & bit)) && asked->role != TARN_DISABLED) return NULL;
    const tarn_cursor *cursor = &loop->cursors[term];
    if (why == TO_READ && loop->used & bit) return cursor->data;

    // A column that is being written in place stays in place for the rest of the step.
    bool in_place = loop->written & ~loop->copied & bit;
    bool copying = !in_place && (staging || asked->comp->mode == TARN_VERSIONED || loop->copied & bit ||
                                 batch_may_hold(loop, cursor->slot));
    loop->used |= bit;
    tarn_status status = UNLIKELY(copying) ? open_copy(loop, term, why) : open_page(loop, term, why);
    if (UNLIKELY(status)) return tarn_loop_stop(it, status);
    if (why != TO_READ) loop->written |= bit;
    if (why == TO_WRITE_ALL) loop->marked |= bit;
    return cursor->data;
}

const void *tarn_iter_column(tarn_iter *it, const tarn_component *component) {
    return open_column(it, component, TO_READ);
}

void *tarn_iter_column_mut(tarn_iter *it, const tarn_component *component) {
    return open_column(it, component, TO_WRITE_ALL);
}

void *tarn_iter_column_edit(tarn_iter *it, const tarn_component *component) {
    return open_column(it, component, TO_WRITE_MARKED);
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
    const tarn_cursor *cursor = &loop->cursors[term];
    if (loop->copied >> term & 1)
        marks_of_copy(cursor)[index / 64] |= bit_of(index);
    else if (cursor->slot->dirty)
        tarn_dirty_mark(cursor->marks, loop->first + index, bit_of(loop->first + index));
}

uint64_t tarn_iter_enabled(tarn_iter *it, const tarn_component *component) {
    uint32_t term;
    const tarn_loop *loop = find_term(it, component, &term);
    if (!loop) return 0;
    return loop->options.clusters ? loop->cursors[term].enabled >> loop->first % 64 & bit_span(0, loop->count)
                                  : loop->step_enabled >> term & 1;
}

// A row that is unchanged in the copy must not undo what the loop's body has set by id meanwhile. It still
// counts as written if it is marked, or in a transaction if the whole run does.
static tarn_status write_back_column(tarn_loop *loop, uint32_t term) {
    tarn_accessor *accessor = loop->accessor;
    const tarn_cursor *cursor = &loop->cursors[term];
    const tarn_comp *comp = cursor->slot->comp;
    bool staging = tarn_stages(accessor, comp), sees_batch = accessor->settings & TARN_STAGES;
    bool all_count = loop->marked >> term & 1 && sees_batch;
    for (uint64_t i = 0; i < loop->count; i++) {
        const char *value = cursor->buffer + i * comp->size;
        if (!row_has(loop, term, i)) continue;
        bool counts = staging && (all_count || marks_of_copy(cursor)[i / 64] & bit_of(i));
        if (!memcmp(value, value + TARN_PAGE_SIZE, comp->size) &&
            (!counts || (sees_batch && staged_at(loop, cursor->slot, i).has_value)))
            continue;
        tarn_status status = tarn_write_value(accessor, loop->ids[i], comp, value, NULL);
        if (status != TARN_NOT_FOUND && status != TARN_ABSENT) TRY(status);
    }
    return TARN_OK;
}

tarn_status tarn_loop_write_back(tarn_loop *loop) {
    for (uint32_t terms = loop->copied & loop->written; terms; terms &= terms - 1)
        TRY(tarn_failure_keep(&loop->accessor->doom, write_back_column(loop, lowest_bit(terms))));
    return TARN_OK;
}

void tarn_loop_free_buffers(tarn_loop *loop) {
    for (size_t i = 0; i < TARN_MAX_TERMS; i++) {
        tarn_free(&loop->accessor->world->env, loop->cursors[i].buffer);
        loop->cursors[i].buffer = NULL;
    }
}
