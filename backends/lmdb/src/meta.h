// What Tarn knows of LMDB's own file format. LMDB trusts its file, and answers a short or damaged one with
// a signal, so the two meta pages are checked before it sees them.
#ifndef TARN_LMDB_META_H
#define TARN_LMDB_META_H

#include "foundation/src/file.h"

// The start of every page that is not the continuation of a large value.
typedef struct tarn_lmdb_page {
    uint64_t number;
    uint16_t unused, flags;
    uint32_t bounds;
} tarn_lmdb_page;

// TARN_CORRUPT unless both meta pages are plausible, and the file is as long as the map that they record.
tarn_status tarn_lmdb_check_metas(const tarn_file *file);

#endif
