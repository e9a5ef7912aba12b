// Changing a sample world's files and then making every checksum valid again, so that only the decoders' own
// checks stand in a lie's way. The layouts are those of docs/format.md.
#ifndef TARN_TESTS_FUZZ_FORGE_H
#define TARN_TESTS_FUZZ_FORGE_H

#include "tests/fuzz/stage.h"

#define PAGES_FILE STAGE_FOLDER "/pages"

// A stored structure, without what surrounds it. It fits in one block.
typedef struct document {
    size_t size;
    unsigned char bytes[TARN_PAGE_SIZE];
} document;

enum { LONGEST_DOCUMENT = 8192 };

// Each works on a stage that holds a true sample. A store takes any bytes, up to LONGEST_DOCUMENT of them.
typedef struct part {
    void (*load)(const stage *s, document *d);
    void (*store)(stage *s, const document *d);
} part;

// The file `format` up to its checksum, and then the start of the native backend's copy of the root.
extern const part root_part;
enum { ROOT_COPY_AT = 96, ROOT_AT = ROOT_COPY_AT + 24 };
// The summary's four lists.
extern const part summary_part;
// From the log's generation to the last archetype's counters.
extern const part catalog_part;

// The rest need a crashed world.
// The manifest, up to its checksum. Segments that it names are given headers to match.
extern const part manifest_part;
// The header of each frame.
extern const part frames_part;
// The log's stream of records.
extern const part records_part;

// Where each of the summary's lists starts, with its count.
typedef struct summary_lists {
    size_t blocks, leaves, extents, catalog;
} summary_lists;

summary_lists lists_of(const document *summary);

// The blocks of the page table's pages, or of every page that is not of a component's values.
enum { MOST_BLOCKS = 32 };
size_t leaf_blocks(const stage *s, uint64_t *blocks);
size_t structure_blocks(const stage *s, uint64_t *blocks);

// The block of a page that exists.
uint64_t block_of(const stage *s, uint64_t column, uint64_t page);

// A block of PAGES_FILE to change in place. Seal the pages afterwards.
unsigned char *block_at(const stage *s, uint64_t block);
void seal_pages(stage *s);

// What reads of the file see, to change in place.
sim_bytes file_at(const stage *s, const char *path);

// Seeded with the folder's id.
uint64_t checksum_in(const stage *s, const void *data, size_t size);

static inline uint64_t get_u64(const void *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint32_t get_u32(const void *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline void set_u64(void *at, uint64_t value) {
    memcpy(at, &value, sizeof value);
}

static inline void append(document *d, const void *data, size_t size) {
    if (size > sizeof d->bytes - d->size) fault("a sample has outgrown its document");
    memcpy(d->bytes + d->size, data, size);
    d->size += size;
}

#endif
