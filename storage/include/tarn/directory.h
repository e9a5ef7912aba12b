// How inline code finds a resident page. Programs have no need to use any of this by name.
#ifndef TARN_DIRECTORY_H
#define TARN_DIRECTORY_H

#include <tarn/backend.h>

#define TARN_EXTENT_PAGES 128

// The start of every column. Each extent begins with the addresses of its pages, NULL where not resident.
typedef struct tarn_directory {
    void ***extents;
    uint64_t extent_count;
    uint64_t stamp, at_home; // for the column's owner
} tarn_directory;

// Good until the caller's epoch ends.
static inline void *tarn_directory_page(const tarn_directory *directory, uint64_t page) {
    uint64_t index = page / TARN_EXTENT_PAGES;
    if (__builtin_expect(index >= __atomic_load_n(&directory->extent_count, __ATOMIC_ACQUIRE), 0))
        return NULL;
    void ***extents = __atomic_load_n(&directory->extents, __ATOMIC_ACQUIRE);
    void **extent = __atomic_load_n(&extents[index], __ATOMIC_ACQUIRE);
    return __atomic_load_n(&extent[page % TARN_EXTENT_PAGES], __ATOMIC_ACQUIRE);
}

// A page holds a multiple of 64 rows, or a power of two for rows over 256 bytes. `size` is not zero.
static inline uint32_t tarn_rows_per_page(size_t size) {
    uint32_t fit = (uint32_t)(TARN_PAGE_SIZE / size);
    return fit >= 64 ? fit / 64 * 64 : 1u << (31 - __builtin_clz(fit));
}

#endif
