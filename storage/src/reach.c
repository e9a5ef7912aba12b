#include "storage/src/reach.h"

#include <stdlib.h>

#include "storage/src/state.h"

static bool same_page(const tarn_wanted *a, const tarn_wanted *b) {
    return a->column == b->column && a->page == b->page;
}

void *tarn_reach_slowly(tarn_reach *reach, tarn_column *column, uint64_t page, bool write) {
    if (reach->status) return NULL;
    void *data;
    tarn_status status = tarn_page_try(column, page, write, &data);
    if (data) return data;
    if (!status) status = VECTOR_RESERVE(reach->store->env, reach->wanted, 1);
    tarn_reach_fail(reach, status);
    if (!status) reach->wanted.items[reach->wanted.count++] = (tarn_wanted){column, page, write};
    return NULL;
}

// By column and page, writes first.
static int compare_wanted(const void *left, const void *right) {
    const tarn_wanted *a = left, *b = right;
    if (a->column != b->column) return a->column->id < b->column->id ? -1 : 1;
    if (a->page != b->page) return a->page < b->page ? -1 : 1;
    return b->write - a->write;
}

tarn_status tarn_reach_fetch(tarn_reach *reach) {
    TRY(reach->status);
    tarn_store *store = reach->store;
    tarn_wanted *wanted = reach->wanted.items;
    uint64_t most = store->budget + reach->spare_pages;
    if (reach->wanted.count) qsort(wanted, reach->wanted.count, sizeof *wanted, compare_wanted);
    for (size_t i = 0; i < reach->wanted.count; i++) {
        if (i && same_page(&wanted[i], &wanted[i - 1])) continue;
        if (reach->pinned.count >= most)
            return FAIL(TARN_LIMIT,
                        "one change needs more than %" PRIu64 " pages of %s in memory at once: split it, "
                        "or raise the cache or batch budget",
                        most, store->folder->path);
        tarn_frame *frame;
        TRY(VECTOR_RESERVE(store->env, reach->pinned, 1));
        TRY(tarn_page_pin(wanted[i].column, wanted[i].page, wanted[i].write ? TARN_FOR_WRITE : TARN_FOR_READ,
                          &frame));
        if (frame) reach->pinned.items[reach->pinned.count++] = frame;
    }
    reach->wanted.count = 0;
    reach->missed = false;
    return TARN_OK;
}

void tarn_reach_unpin(tarn_reach *reach) {
    cache_lock(reach->store);
    for (size_t i = 0; i < reach->pinned.count; i++) tarn_frame_unpin(reach->pinned.items[i]);
    cache_unlock(reach->store);
    reach->pinned.count = reach->wanted.count = 0;
    reach->missed = false;
    reach->status = TARN_OK;
}

void tarn_reach_free(tarn_reach *reach) {
    tarn_reach_release(reach);
    VECTOR_FREE(reach->store->env, reach->wanted);
    VECTOR_FREE(reach->store->env, reach->pinned);
}
