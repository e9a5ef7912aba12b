#include "ecs/src/dirty.h"

void tarn_dirty_enlist(tarn_world *world, tarn_slot *slot) {
    if (EXCHANGE(slot->dirty_listed, 1)) return;
    slot->next_dirty = LOAD(world->dirty);
    while (!COMPARE_EXCHANGE(world->dirty, &slot->next_dirty, slot)) continue;
}

static void mark_words(tarn_dirty_page *page, uint64_t first, uint64_t end) {
    if (first % 64) {
        uint64_t part = min_u64(end - first, 64 - first % 64);
        tarn_dirty_mark(page, first, bit_span(first % 64, part));
        first += part;
    }
    if (first == end) return;
    if (end % 64) tarn_dirty_mark(page, end, bit_span(0, end % 64));
    for (uint64_t at = first / 64; at < end / 64; at++) STORE_RELAXED(page->words[at], UINT64_MAX);
    for (uint64_t at = first / TARN_GROUP_ROWS; at <= (end - 1) / TARN_GROUP_ROWS; at++)
        STORE_RELAXED(page->groups[at], 1);
}

void tarn_dirty_mark_run(tarn_dirty_page *page, const tarn_accessor *accessor, uint64_t row, uint64_t count) {
    uint64_t first = row % TARN_DIRTY_PAGE_ROWS, end = first + count;
    const tarn_accessor *sweeper = LOAD_RELAXED(page->sweeper);
    if (!sweeper && !first && COMPARE_EXCHANGE(page->sweeper, &sweeper, accessor)) sweeper = accessor;
    if (sweeper == accessor && first <= LOAD_RELAXED(page->swept))
        STORE_RELAXED(page->swept, max_u64(end, LOAD_RELAXED(page->swept)));
    else
        mark_words(page, first, end);
}

tarn_dirty_page *tarn_dirty_page_at(const tarn_slot *slot, uint64_t index) {
    tarn_dirty_page *page = tarn_page_again(slot->dirty, index);
    if (!page || !page->sweeper) return page;
    mark_words(page, 0, page->swept);
    page->sweeper = NULL;
    page->swept = 0;
    return page;
}
