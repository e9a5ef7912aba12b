// Lanes: the columns that a cruising loop has been given in place, and may be given again with no checks but
// those of the page.
//
// A lane for writing lasts while the loop stays through the gate. Until it leaves, no fence takes its marks,
// no checkpoint freezes its page, and its component cannot come to be watched or staged.
#include "ecs/src/gate.h"
#include "ecs/src/loop/loop.h"

void tarn_lanes_aim(tarn_loop *loop) {
    for (uint32_t i = 0; i < loop->lane_count; i++) {
        tarn_lane *lane = &loop->lanes[i];
        const tarn_slot *slot = loop->cursors[i].slot;
        lane->geometry = tarn_term_geometry(loop, i);
        lane->rows[false] = lane->rows[true] = 0;
        lane->extent_pages = 0;
        lane->marks = NULL;
        lane->marks_page = TARN_NO_PAGE;
        lane->readable &= loop->step_enabled >> i & 1;
        lane->writable = lane->writable && lane->readable && !slot->fresh;
    }
}

void tarn_lane_open(tarn_loop *loop, uint32_t term, bool write) {
    tarn_lane *lane = &loop->lanes[term];
    lane->rows[false] = lane->rows[true] = 0;
    lane->readable = true;
    if (!write) return;
    lane->writable = !loop->cursors[term].slot->fresh;
    lane->passage = loop->accessor->passages;
    lane->marks_page = TARN_NO_PAGE;
}

ALWAYS_INLINE bool is_still_through(const tarn_loop *loop, const tarn_lane *lane) {
    return tarn_gate_is_callers(loop->accessor) && lane->passage == loop->accessor->passages;
}

// Returns `data`, so that its callers need no frame.
static NOINLINE void *mark_many(const tarn_loop *loop, const tarn_lane *lane, void *data) {
    tarn_dirty_mark_run(lane->marks, loop->accessor, loop->first, loop->count);
    return data;
}

ALWAYS_INLINE void *hand_out(tarn_loop *loop, const tarn_lane *lane, tarn_column_use use) {
    if (use != TARN_TO_READ) {
        STORE_RELAXED(loop->accessor->writer, tarn_gate_caller());
        loop->written |= lane->bit;
    }
    void *data = lane->data + (loop->first - lane->first_row) * lane->geometry.size;
    if (use != TARN_TO_WRITE_ALL || !lane->marks) return data;
    if (loop->count > 1) return mark_many(loop, lane, data);
    tarn_dirty_mark(lane->marks, loop->first, bit_of(loop->first));
    return data;
}

// The page holds rows that the loop has claimed, so once it exists its extent stays.
static bool find_extent(tarn_lane *lane, const tarn_slot *slot, uint64_t page) {
    lane->extent = tarn_extent_at(slot->values, page / TARN_EXTENT_PAGES);
    lane->extent_pages = 0;
    if (!LOAD(lane->extent->published[page % TARN_EXTENT_PAGES])) return false;
    lane->base = lane->extent->base;
    lane->first_page = page - page % TARN_EXTENT_PAGES;
    lane->extent_pages = TARN_EXTENT_PAGES;
    return true;
}

static bool find_marks(tarn_loop *loop, tarn_lane *lane, tarn_loop_term *cursor) {
    uint64_t page = loop->first / TARN_DIRTY_PAGE_ROWS;
    if (cursor->slot->dirty) {
        if (!(lane->marks = cursor->marks = tarn_page_peek(cursor->slot->dirty, page))) return false;
        tarn_dirty_note(loop->world, cursor->slot);
    }
    lane->marks_page = page;
    return true;
}

// Holds the page of the step's rows, if that needs no fault.
ALWAYS_INLINE bool turn_page(tarn_loop *loop, tarn_lane *lane, bool write) {
    size_t term = (size_t)(lane - loop->lanes);
    uint64_t page = tarn_page_of(&lane->geometry, loop->first), index = page % TARN_EXTENT_PAGES;
    tarn_epoch epoch = {.count = &loop->accessor->head.epoch};
    tarn_epoch_enter(&epoch);
    bool ready =
        (page - lane->first_page < lane->extent_pages || find_extent(lane, loop->cursors[term].slot, page)) &&
        LOAD(lane->extent->published[index]) &&
        (!write ||
         (LOAD(lane->extent->dirty[index]) && (lane->marks_page == loop->first / TARN_DIRTY_PAGE_ROWS ||
                                               find_marks(loop, lane, &loop->cursors[term]))));
    if (ready) STORE(loop->held[term], lane->data = lane->base + index * TARN_PAGE_SIZE);
    tarn_epoch_leave(&epoch);
    if (!ready) return false;
    lane->first_row = page * lane->geometry.per_page;
    lane->rows[false] = lane->geometry.per_page;
    // A page of values may span two of marks.
    uint64_t marked_end = (loop->first | (TARN_DIRTY_PAGE_ROWS - 1)) + 1;
    lane->rows[true] = write ? (uint32_t)min_u64(lane->geometry.per_page, marked_end - lane->first_row) : 0;
    return true;
}

static NOINLINE void *read_next_page(tarn_iter *it, const tarn_component *component, tarn_lane *lane) {
    return lane->readable && turn_page(it->loop, lane, false) ? hand_out(it->loop, lane, TARN_TO_READ)
                                                              : tarn_loop_column(it, component, TARN_TO_READ);
}

static NOINLINE void *write_next_page(tarn_iter *it, const tarn_component *component, tarn_lane *lane,
                                      tarn_column_use use) {
    return lane->writable && is_still_through(it->loop, lane) && turn_page(it->loop, lane, true)
               ? hand_out(it->loop, lane, use)
               : tarn_loop_column(it, component, use);
}

ALWAYS_INLINE void *column(tarn_iter *it, const tarn_component *component, tarn_column_use use) {
    if (UNLIKELY(!tarn_loop_cruises(it))) return tarn_loop_column(it, component, use);
    tarn_loop *loop = it->loop;
    tarn_lane *lane = loop->lanes;
    while (lane->declared != component)
        if (UNLIKELY(!lane++->more)) return tarn_loop_column(it, component, use);
    bool write = use != TARN_TO_READ;
    if (loop->first - lane->first_row < lane->rows[write] && (!write || is_still_through(loop, lane)))
        return hand_out(loop, lane, use);
    return write ? write_next_page(it, component, lane, use) : read_next_page(it, component, lane);
}

const void *tarn_iter_column(tarn_iter *it, const tarn_component *component) {
    return column(it, component, TARN_TO_READ);
}

void *tarn_iter_column_mut(tarn_iter *it, const tarn_component *component) {
    return column(it, component, TARN_TO_WRITE_ALL);
}

void *tarn_iter_column_edit(tarn_iter *it, const tarn_component *component) {
    return column(it, component, TARN_TO_WRITE_MARKED);
}
