// Checking a whole B+tree against the invariants of btree_node.h.
//
// It needs no set of the pages seen. Nodes are not empty and their ranges do not overlap, so a page that is
// in the tree twice has keys out of order; a free list that ends has no page twice; and no page has the
// level of both. Counting them then shows that none is lost.
#include "storage/src/btree_node.h"

enum { MISSES_PER_ATTEMPT = 256 };

typedef struct tally {
    uint64_t entries, pages;
} tally;

// Asking in order misses many pages an attempt, where following the free list would miss one.
static bool reach_all(const tarn_btree_walk *walk) {
    uint32_t misses = 0;
    for (uint64_t page = 1; page <= walk->state->highest && misses < MISSES_PER_ATTEMPT; page++) {
        const tarn_btree_header *header = tarn_reach_read(walk->reach, walk->tree->column, page);
        if (header && !header->level) return tarn_btree_damaged(walk, (uint32_t)page, "is blank");
        misses += !header;
    }
    return !misses;
}

// Its keys must lie from `low` to before `high`; NULL is no bound.
static bool check_node(const tarn_btree_walk *walk, uint32_t page, uint32_t level, const unsigned char *low,
                       const unsigned char *high, tally *total) {
    const tarn_btree *tree = walk->tree;
    tarn_btree_node node;
    if (!tarn_btree_load(walk, page, level, &node)) return false;
    uint32_t count = node.header->count;
    bool leaf = level == TARN_BTREE_LEAF;
    total->pages++;
    total->entries += leaf ? count : 0;
    for (uint32_t i = 0; i < count; i++) {
        const unsigned char *key = leaf || i ? tarn_btree_key(tree, &node, i) : low;
        const unsigned char *next = i + 1 < count ? tarn_btree_key(tree, &node, i + 1) : high;
        if (key && ((low && memcmp(key, low, tree->key_size) < 0) ||
                    (next && memcmp(key, next, tree->key_size) >= 0)))
            return tarn_btree_damaged(walk, page, "has keys out of order");
        if (!leaf && !check_node(walk, tarn_btree_child(&node, i), level - 1, key, next, total)) return false;
    }
    return true;
}

bool tarn_btree_check(const tarn_btree *tree, tarn_reach *reach) {
    tarn_btree_walk walk;
    if (!tarn_btree_begin(&walk, tree, reach) || !reach_all(&walk)) return false;
    const tarn_btree_state *state = walk.state;
    tally total = {0};
    if (state->depth && !check_node(&walk, state->root, state->depth, NULL, NULL, &total)) return false;
    if (total.entries != state->count) return tarn_btree_damaged(&walk, 0, "miscounts the entries");
    for (uint32_t page = state->first_free; page;) {
        tarn_btree_node node;
        if (!tarn_btree_load(&walk, page, TARN_BTREE_FREE, &node)) return false;
        if (++total.pages > state->highest)
            return tarn_btree_damaged(&walk, page, "is in the free list twice");
        page = node.header->next_free;
    }
    return total.pages == state->highest ||
           tarn_btree_damaged(&walk, 0, "counts pages that are neither used nor free");
}
