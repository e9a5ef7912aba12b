// The inline part of a read by id. A call would keep the cache misses of successive reads from overlapping.
//
// Programs use none of this by name. Compiled programs depend on these layouts, so they never change; the
// library can always send a read down the ordinary path instead.
#ifndef TARN_FAST_H
#define TARN_FAST_H

#include <tarn/access.h>
#include <tarn/directory.h>
#include <tarn/optimistic.h>

#define TARN_SHORTCUTS 64
#define TARN_KEYS_PER_PAGE (TARN_PAGE_SIZE / 4)
#define TARN_FAST_MAX_SIZE 64

// One component of one archetype. A directory's stamp is the last commit that could make a plain read of it
// wrong, and is stored before that commit changes anything. The keys from 1 to the map's `at_home` are alive,
// each in the row before it.
typedef struct tarn_shortcut {
    const tarn_component *component;
    uint64_t route;
    const tarn_directory *map; // row + 1 for each key, as 32 bits
    const tarn_directory *values;
} tarn_shortcut;

// The start of every accessor.
struct tarn_access_head {
    uint64_t epoch;         // odd while it is reading pages
    uint64_t fast_serial;   // its serial while reads may be inline
    const uint64_t *commit; // the commit that it reads
    uint64_t reserved;
    tarn_shortcut shortcuts[TARN_SHORTCUTS];
};

TARN_INLINE size_t tarn_shortcut_index(const tarn_component *component, tarn_id id) {
    return (((uintptr_t)component >> 5) * 7 + id) % TARN_SHORTCUTS;
}

// The ordinary path is given a copy to fill, so that the caller's own variable can stay in registers.
typedef struct tarn_fast_value {
    uint64_t words[TARN_FAST_MAX_SIZE / 8];
} tarn_fast_value;

TARN_INLINE tarn_status tarn_fast_deliver(tarn_status status, void *value, const tarn_fast_value *copy,
                                          size_t size) {
    if (!status) memcpy(value, copy, size);
    return status;
}

TARN_INLINE bool tarn_fast_allowed(tarn_access access) {
    return access.head && __atomic_load_n(&access.head->fast_serial, __ATOMIC_RELAXED) == access.serial;
}

// Where a row's value is, if its page is resident.
TARN_INLINE bool tarn_fast_cell(const tarn_directory *values, uint32_t row, size_t size, const char **cell) {
    const char *page = (const char *)tarn_directory_page(values, row / tarn_rows_per_page(size));
    if (__builtin_expect(!page, 0)) return false;
    *cell = page + row % tarn_rows_per_page(size) * size;
    return true;
}

// The same for a key, if it is alive and its page of the map is resident.
TARN_INLINE bool tarn_fast_find(const tarn_directory *map, const tarn_directory *values, uint64_t key,
                                size_t size, const char **cell) {
    bool guessed = tarn_fast_cell(values, (uint32_t)(key - 1), size, cell);
    if (key - 1 < __atomic_load_n(&map->at_home, __ATOMIC_ACQUIRE)) return guessed;
    // Until rows are reused they follow the keys, and then this cache miss need not wait for the map's.
    if (guessed) __builtin_prefetch(*cell);
    const uint32_t *rows = (const uint32_t *)tarn_directory_page(map, key / TARN_KEYS_PER_PAGE);
    if (__builtin_expect(!rows, 0)) return false;
    uint32_t row = __atomic_load_n(&rows[key % TARN_KEYS_PER_PAGE], __ATOMIC_ACQUIRE);
    return __builtin_expect(row != 0, 1) && tarn_fast_cell(values, row - 1, size, cell);
}

TARN_INLINE bool tarn_fast_copy(const tarn_shortcut *shortcut, uint64_t commit, uint64_t key, void *copy,
                                size_t size) {
    const tarn_directory *map = shortcut->map, *values = shortcut->values;
    const char *cell = NULL;
    if (__builtin_expect(!tarn_fast_find(map, values, key, size, &cell), 0)) return false;
    tarn_load_value(copy, cell, size);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    // A destroy raises the map's stamp, and may then lower that of the values.
    return __builtin_expect(__atomic_load_n(&values->stamp, __ATOMIC_ACQUIRE) <= commit &&
                                __atomic_load_n(&map->stamp, __ATOMIC_RELAXED) <= commit,
                            1);
}

// False if the ordinary path must decide.
TARN_INLINE bool tarn_fast_read(struct tarn_access_head *head, const tarn_shortcut *shortcut, tarn_id id,
                                const tarn_component *component, void *value, size_t size) {
    if (__builtin_expect(shortcut->component != component || shortcut->route != tarn_id_route(id), 0))
        return false;
    uint64_t copy[TARN_FAST_MAX_SIZE / 8], epoch = __atomic_load_n(&head->epoch, __ATOMIC_RELAXED);
    __atomic_store_n(&head->epoch, epoch + 1, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    bool valid = tarn_fast_copy(shortcut, __atomic_load_n(head->commit, __ATOMIC_ACQUIRE), tarn_id_key(id),
                                copy, size);
    __atomic_store_n(&head->epoch, epoch + 2, __ATOMIC_RELEASE);
    if (valid) memcpy(value, copy, size);
    return valid;
}

#endif
