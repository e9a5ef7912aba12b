// Which stored values have been written in place since a fence last captured them: a bit for each row, in a
// column that lives in memory. Writers mark while they are through the gate, and the fence reads and clears
// with the gate closed.
#ifndef TARN_ECS_DIRTY_H
#define TARN_ECS_DIRTY_H

#include "ecs/src/accessor.h"

#define TARN_DIRTY_PAGE_ROWS 65536
#define TARN_GROUP_WORDS 8
#define TARN_GROUP_ROWS (TARN_GROUP_WORDS * 64)

typedef struct tarn_dirty_page {
    // Rows below `swept` count as marked. A loop that writes from the start of the page on just moves it, and
    // touches none of the words. The first accessor to try is the only one that may.
    const tarn_accessor *sweeper;
    uint64_t swept;
    uint8_t groups[TARN_DIRTY_PAGE_ROWS / TARN_GROUP_ROWS]; // non-zero where a group has a bit set
    _Alignas(64) uint64_t words[TARN_DIRTY_PAGE_ROWS / 64]; // a group's fill one cache line
} tarn_dirty_page;

// A group that a capture has measured.
typedef struct tarn_dirty_group {
    tarn_slot *slot;
    tarn_dirty_page *page;
    uint32_t number;
    uint16_t used; // a bit for each of its words that has a mark
    uint16_t lone; // one more than the place of its marked row, if it has only one
} tarn_dirty_group;

void tarn_dirty_enlist(tarn_world *world, tarn_slot *slot);

// Has the next fence look for the slot's marks.
static inline void tarn_dirty_note(tarn_world *world, tarn_slot *slot) {
    if (UNLIKELY(!LOAD_RELAXED(slot->dirty_listed))) tarn_dirty_enlist(world, slot);
    if (UNLIKELY(!LOAD_RELAXED(world->written))) STORE_RELAXED(world->written, true);
}

// Gets ready to mark rows in the same page as `row`. In the epoch, which it does not leave.
static inline tarn_status tarn_dirty_open(const tarn_accessor *accessor, tarn_slot *slot, uint64_t row,
                                          tarn_dirty_page **page) {
    void *data;
    TRY(tarn_page_get(slot->dirty, row / TARN_DIRTY_PAGE_ROWS, TARN_FOR_WRITE, &accessor->epoch, &data));
    *page = data;
    tarn_dirty_note(accessor->world, slot);
    return TARN_OK;
}

// `bits` are of the cluster that `row` is in. Other threads may be marking its other rows.
static inline void tarn_dirty_mark(tarn_dirty_page *page, uint64_t row, uint64_t bits) {
    uint64_t at = row % TARN_DIRTY_PAGE_ROWS / 64;
    if ((LOAD_RELAXED(page->words[at]) & bits) == bits) return;
    __atomic_fetch_or(&page->words[at], bits, __ATOMIC_RELAXED);
    STORE_RELAXED(page->groups[at / TARN_GROUP_WORDS], 1);
}

// The rows are in one page.
void tarn_dirty_mark_run(tarn_dirty_page *page, const tarn_accessor *accessor, uint64_t row, uint64_t count);

// With the gate closed: the page of marks, or NULL, with what was swept now in its words.
tarn_dirty_page *tarn_dirty_page_at(const tarn_slot *slot, uint64_t index);

// A row that moves takes its mark along. Both pages have been reached.
static inline void tarn_dirty_follow(const tarn_slot *slot, uint64_t from, uint64_t to) {
    tarn_dirty_page *old_page = tarn_dirty_page_at(slot, from / TARN_DIRTY_PAGE_ROWS);
    uint64_t *word = old_page ? &old_page->words[from % TARN_DIRTY_PAGE_ROWS / 64] : NULL;
    if (!word || !(*word & bit_of(from))) return;
    *word &= ~bit_of(from);
    tarn_dirty_mark(tarn_page_again(slot->dirty, to / TARN_DIRTY_PAGE_ROWS), to, bit_of(to));
}

// capture.c. These three are called with the gate closed, under the commit latch, in the accessor's epoch.

// The bytes that a capture needs. It reaches the marked values' pages, unless there are more than
// `most_pages` of them: then it returns SIZE_MAX.
size_t tarn_capture_measure(tarn_accessor *accessor, uint64_t most_pages);

// After a measure that missed nothing: copies the marked values to `place`, and clears the marks.
void tarn_capture_encode(tarn_world *world, void *place);

// Clears the marks, when a checkpoint has taken the values instead.
void tarn_capture_discard(tarn_world *world);

// Outside the epoch, with no latch.
tarn_status tarn_capture_replay(tarn_accessor *accessor, tarn_reader *reader);

#endif
