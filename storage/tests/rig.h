// A store as the layers above use one, with pages whose contents follow from a version number.
#ifndef TARN_STORAGE_TESTS_RIG_H
#define TARN_STORAGE_TESTS_RIG_H

#include "storage/src/reach.h"
#include "storage/src/store.h"
#include "storage/tests/checks.h"
#include "tests/backends.h"

// The smallest cache there is.
#define CACHE_PAGES 64

// One thread's way in. It lasts as long as the store.
typedef struct visitor {
    tarn_store *store;
    tarn_epoch epoch;
    uint64_t count;
} visitor;

// It must not move.
typedef struct rig {
    const char *path;
    tarn_meter meter;
    tarn_env env;
    tarn_backend backend; // functions may be replaced
    uint64_t cache_pages;
    bool read_only;
    tarn_folder folder;
    tarn_store *store;
    visitor self;
} rig;

// `backend` may also be "memory".
void rig_init(rig *r, const char *backend);
// Closes it first if it is open, with no checkpoint.
tarn_status rig_open(rig *r);
void rig_start(rig *r, const char *backend);
// Checks that all memory has come back.
void rig_close(rig *r);
tarn_status rig_checkpoint(rig *r);
tarn_store_stats rig_stats(const rig *r);
tarn_column *rig_column(const rig *r, uint64_t id);

void visitor_join(visitor *v, tarn_store *store);

// Version 0 is zeros.
void fill_page(void *data, uint64_t column, uint64_t page, uint64_t version);
bool page_matches(const void *data, uint64_t column, uint64_t page, uint64_t version);

// Pages from `first` to before `end`. Wrong contents are TARN_INVALID.
tarn_status put_pages(visitor *v, uint64_t column, uint64_t first, uint64_t end, uint64_t version);
tarn_status expect_pages(visitor *v, uint64_t column, uint64_t first, uint64_t end, uint64_t version);
tarn_status drop_pages(visitor *v, uint64_t id, uint64_t first, uint64_t end, bool *all);

// Runs the statement in an epoch until it misses nothing, and gives the status of the last fetch.
#define ATTEMPT(v, reach, ...)                                                      \
    ({                                                                              \
        tarn_status fetched = TARN_OK;                                              \
        do {                                                                        \
            tarn_epoch_enter(&(v)->epoch);                                          \
            __VA_ARGS__;                                                            \
            tarn_epoch_leave(&(v)->epoch);                                          \
        } while (tarn_reach_missed(reach) && !(fetched = tarn_reach_fetch(reach))); \
        tarn_reach_release(reach);                                                  \
        fetched;                                                                    \
    })

#endif
