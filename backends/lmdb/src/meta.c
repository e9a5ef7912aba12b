#include "backends/lmdb/src/meta.h"

#define META_MAGIC 0xBEEFC0DE
#define NO_PAGE UINT64_MAX

enum { DATA_VERSION = 1, META_PAGES = 2, LEAST_PAGE_SIZE = 4096, MOST_PAGE_SIZE = 65536 };
enum { BRANCH_PAGE = 1, LEAF_PAGE = 2, INTEGER_KEYS = 8, TREE_FLAGS = 0x7E };

typedef struct meta_tree {
    uint32_t page_size; // in the free tree alone
    uint16_t flags, depth;
    uint64_t counts[4], root;
} meta_tree;

typedef struct meta_page {
    tarn_lmdb_page page;
    uint32_t magic, version;
    uint64_t address, map_size;
    meta_tree free, main;
    uint64_t last_page, transaction;
} meta_page;

static tarn_status damaged(const tarn_file *file, uint64_t offset) {
    return FAIL(TARN_CORRUPT, "%s is damaged: LMDB's meta page at byte %" PRIu64 " is not valid", file->path,
                offset);
}

static tarn_status read_meta(const tarn_file *file, uint64_t offset, uint64_t length, meta_page *meta) {
    TRY(tarn_file_read(file, meta, sizeof *meta, offset));
    uint32_t size = meta->free.page_size;
    if (meta->magic != META_MAGIC || meta->version != DATA_VERSION || meta->address ||
        size < LEAST_PAGE_SIZE || size > MOST_PAGE_SIZE || (size & (size - 1)) ||
        (offset && offset != size) || (meta->free.flags & TREE_FLAGS) != INTEGER_KEYS || meta->main.flags ||
        meta->last_page >= meta->map_size / size || meta->transaction % META_PAGES != offset / size)
        return damaged(file, offset);
    if (length < meta->map_size)
        return FAIL(TARN_CORRUPT, "%s is damaged: it ends at byte %" PRIu64 ", and should reach %" PRIu64,
                    file->path, length, meta->map_size);
    return TARN_OK;
}

static tarn_status check_root(const tarn_file *file, const meta_page *meta, const meta_tree *tree) {
    uint64_t size = meta->free.page_size, offset = meta->transaction % META_PAGES * size;
    if (tree->root == NO_PAGE && !tree->depth) return TARN_OK;
    if (tree->root < META_PAGES || tree->root > meta->last_page) return damaged(file, offset);
    tarn_lmdb_page page;
    TRY(tarn_file_read(file, &page, sizeof page, tree->root * size));
    bool matches = page.number == tree->root && page.flags == (tree->depth > 1 ? BRANCH_PAGE : LEAF_PAGE);
    return matches ? TARN_OK : damaged(file, offset);
}

tarn_status tarn_lmdb_check_metas(const tarn_file *file) {
    uint64_t length;
    meta_page metas[META_PAGES];
    TRY(tarn_file_length(file, &length));
    TRY(read_meta(file, 0, length, &metas[0]));
    TRY(read_meta(file, metas[0].free.page_size, length, &metas[1]));
    size_t newest = metas[1].transaction > metas[0].transaction;
    const meta_page *newer = &metas[newest], *older = &metas[!newest];
    if (newer->transaction != older->transaction + 1 || newer->last_page < older->last_page)
        return FAIL(TARN_CORRUPT, "%s is damaged: LMDB's meta pages, at byte 0 and at byte %u, disagree",
                    file->path, newer->free.page_size);
    TRY(check_root(file, newer, &newer->free));
    return check_root(file, newer, &newer->main);
}
