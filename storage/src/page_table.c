// The page table says which block holds each page, and with what checksum. One of its pages, a leaf, is
// 1024 entries of a block number and a checksum, 8 bytes each: a run of 128 for each of 8 extents. The
// summary says which extent has which run.
#include "storage/src/state.h"

static tarn_entry *new_entries(const tarn_store *store) {
    return tarn_allocate_aligned(store->env, TARN_PAGE_SIZE, 4096);
}

// It takes a run in a leaf that needs no loading, because it may not wait for the disk.
tarn_status tarn_leaf_claim(tarn_store *store, tarn_extent *extent) {
    size_t at = store->first_open_leaf;
    for (; at < store->leaves.count; at++) {
        const tarn_leaf *leaf = &store->leaves.items[at];
        if (!leaf->used || (leaf->entries && leaf->used != UINT8_MAX)) break;
    }
    store->first_open_leaf = at;
    if (at == store->leaves.count) {
        TRY(VECTOR_RESERVE(store->env, store->leaves, 1));
        store->leaves.items[store->leaves.count++] = (tarn_leaf){0};
    }
    tarn_leaf *leaf = &store->leaves.items[at];
    if (!leaf->entries) {
        if (!(leaf->entries = new_entries(store))) return TARN_NO_MEMORY;
        memset(leaf->entries, 0, TARN_PAGE_SIZE);
    }
    unsigned run = lowest_bit(~(uint64_t)leaf->used);
    leaf->used |= (uint8_t)(1u << run);
    leaf->dirty = true;
    extent->place = (uint32_t)(at * LEAF_EXTENTS + run);
    return TARN_OK;
}

void tarn_leaf_unclaim(tarn_store *store, const tarn_extent *extent) {
    tarn_leaf *leaf = leaf_of(store, extent);
    leaf->used &= (uint8_t) ~(1u << extent->place % LEAF_EXTENTS);
    store->first_open_leaf = min_u64(store->first_open_leaf, extent->place / LEAF_EXTENTS);
    if (leaf->used) return;
    tarn_space_release(&store->space, leaf->where.block);
    leaf->where = (tarn_entry){0};
    leaf->dirty = false;
}

static bool names_only_live_blocks(const tarn_store *store, const tarn_entry *entries) {
    for (size_t i = 0; i < LEAF_EXTENTS * TARN_EXTENT_PAGES; i++)
        if (entries[i].block &&
            !(tarn_space_word_of(&store->space, entries[i].block).live & bit_of(entries[i].block)))
            return false;
    return true;
}

tarn_status tarn_leaf_load(tarn_store *store, size_t at) {
    if (store->leaves.items[at].entries) return TARN_OK;
    tarn_entry where = store->leaves.items[at].where;
    cache_unlock(store);
    tarn_entry *entries = new_entries(store);
    tarn_status status = TARN_NO_MEMORY;
    if (entries)
        status = tarn_blocks_read(store, &(tarn_block){where.block, entries}, &where.checksum, 1,
                                  "the page table");
    cache_lock(store);

    // Another thread may have loaded it meanwhile, and even moved it, which would fail this read.
    tarn_leaf *leaf = &store->leaves.items[at];
    if (leaf->entries) {
        status = TARN_OK;
    } else if (!status && !names_only_live_blocks(store, entries)) {
        status = tarn_blocks_damaged(store, where.block, "the page table names a free block");
    } else if (!status) {
        leaf->entries = entries;
        store->first_open_leaf = min_u64(store->first_open_leaf, at);
        return TARN_OK;
    }
    tarn_free(store->env, entries);
    return status;
}

tarn_entry *tarn_entry_renew(tarn_store *store, const tarn_extent *extent, uint64_t page) {
    tarn_entry *entry = entry_of(store, extent, page);
    tarn_space_release(&store->space, entry->block);
    *entry = (tarn_entry){.block = tarn_space_take(&store->space)};
    leaf_of(store, extent)->dirty = true;
    return entry;
}
