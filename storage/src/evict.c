// Making room in the cache.
//
// Readers leave no trace, so recency is sampled: the oldest pages are unpublished and wait in the cooling
// list. One that is asked for there goes back to the hot list with no I/O, and the others are evicted.
#include "storage/src/state.h"

static uint64_t cooling_target(const tarn_store *store) {
    return max_u64(store->budget / 8, min_u64((uint64_t)2 * IO_BATCH, store->budget / 4));
}

static void cool_oldest(tarn_store *store) {
    uint64_t target = cooling_target(store);
    cache_lock(store);
    bool cooled = store->cooling.count < target && store->hot.count;
    while (store->cooling.count < target && store->hot.count) tarn_frame_cool(store->hot.head.next);
    cache_unlock(store);
    // Only the holder of `writing` cools pages, so after this no epoch can reach any that is cooling.
    if (cooled) tarn_epochs_settle(&store->epochs, NULL);
}

// A dirty page goes to a fresh block, which no root reaches. The copy lets its owner warm and write it.
static tarn_block stage(tarn_store *store, tarn_frame *frame, void *buffer) {
    tarn_entry *entry = tarn_entry_renew(store, frame->extent, frame->page);
    entry->checksum = tarn_page_checksum(store, memcpy(buffer, frame_data(frame), TARN_PAGE_SIZE));
    STORE(frame->extent->dirty[index_in_extent(frame->page)], false);
    frame->writing = true;
    return (tarn_block){entry->block, buffer};
}

static void evict(tarn_store *store, tarn_frame *frame) {
    tarn_frame_remove(frame);
    store->evictions++;
}

// Looks at the oldest cooling pages, and adds the number that it could not evict to `passed`. It leaves
// the younger half alone, or in a small cache no page would have time to be asked for.
static tarn_status evict_some(tarn_store *store, uint64_t *passed) {
    tarn_frame *staged[IO_BATCH];
    tarn_block blocks[IO_BATCH];
    size_t count = 0, most = min_u64(IO_BATCH, cooling_target(store) / 2);
    cache_lock(store);
    bool can_write = !tarn_failed(&store->failure);
    tarn_status status = tarn_space_reserve(store->env, &store->space, IO_BATCH);
    tarn_frame *frame = store->cooling.head.next;
    if (frame == &store->cooling.head) ++*passed;
    for (unsigned seen = 0; !status && seen < most && frame != &store->cooling.head; seen++) {
        tarn_frame *next = frame->next;
        if (frame->job || frame->writing || (frame->unsaved && !can_write) ||
            tarn_page_is_held(store, frame_data(frame))) {
            tarn_frame_warm(frame);
            ++*passed;
        } else if (frame->unsaved) {
            blocks[count] = stage(store, frame, store->staging + count * TARN_PAGE_SIZE);
            staged[count++] = frame;
        } else {
            evict(store, frame);
        }
        frame = next;
    }
    cache_unlock(store);
    // A failed write is kept by the store. Its pages stay resident, and clean ones are evicted instead.
    if (!count || tarn_blocks_write(store, blocks, count)) return status;

    cache_lock(store);
    for (size_t i = 0; i < count; i++) {
        staged[i]->writing = false;
        tarn_frame_recount(staged[i]);
        if (staged[i]->cooling && !staged[i]->unsaved) evict(store, staged[i]);
    }
    cache_unlock(store);
    return TARN_OK;
}

static tarn_status make_room(tarn_store *store, uint64_t pages, bool for_write) {
    for (uint64_t passed = 0;;) {
        cache_lock(store);
        if (!cache_has_room(store, pages, false)) tarn_spares_free(store);
        bool done = cache_has_room(store, pages, for_write),
             stuck = passed > store->hot.count + store->cooling.count;
        bool too_dirty = store->unsaved >= store->budget - store->budget / 8;
        cache_unlock(store);
        if (done) return TARN_OK;
        if (for_write && too_dirty && tarn_failed(&store->failure))
            return tarn_failure_raise(&store->failure);
        if (stuck) return TARN_OK;

        // Frozen pages and their copies are freed only by writing them.
        bool wrote = false;
        if (!tarn_failed(&store->failure)) tarn_checkpoint_write_some(store, &wrote);
        if (wrote) continue;
        cool_oldest(store);
        TRY(evict_some(store, &passed));
    }
}

tarn_status tarn_cache_make_room(tarn_store *store, uint64_t pages, bool for_write) {
    TRY(tarn_writing_lock(store));
    tarn_status status = make_room(store, pages, for_write);
    tarn_latch_unlock(store->env, &store->writing);
    return status;
}
