// Drives one instance of a backend with blocks and roots whose contents follow from a version number.
#ifndef TARN_CONFORMANCE_TRIAL_H
#define TARN_CONFORMANCE_TRIAL_H

#include <tarn/backend.h>

#include "storage/conformance/src/image.h"
#include "storage/conformance/src/meter.h"

// It must not move. Tables in `env` may be replaced while it is closed.
typedef struct tarn_trial {
    const tarn_backend *backend;
    const char *folder;
    tarn_meter meter;
    tarn_env env;
    void *instance;
    bool open;
} tarn_trial;

typedef enum tarn_opening { TARN_CREATING, TARN_WRITABLE, TARN_READ_ONLY } tarn_opening;

// `count` blocks from `first`, `step` apart. They lie side by side in memory, in that order.
typedef struct tarn_series {
    uint64_t first, count;
    int64_t step;
} tarn_series;

void tarn_trial_init(tarn_trial *trial, const tarn_backend *backend, const char *folder);
// Closes it first if it is open.
tarn_status tarn_trial_open(tarn_trial *trial, tarn_opening opening);
void tarn_trial_close(tarn_trial *trial);

// Each makes one call of the backend. Wrong contents are TARN_INVALID. Version 0 of the root is zeros.
tarn_status tarn_trial_write(tarn_trial *trial, tarn_series series, uint64_t version);
tarn_status tarn_trial_read(tarn_trial *trial, tarn_series series, uint64_t version);
tarn_status tarn_trial_switch(tarn_trial *trial, uint64_t version);
tarn_status tarn_trial_has_root(tarn_trial *trial, uint64_t version);
tarn_backend_info tarn_trial_info(const tarn_trial *trial);

// Writes the series and switches the root, both at `version`.
tarn_status tarn_trial_commit(tarn_trial *trial, tarn_series series, uint64_t version);
// Reopens, and expects what that commit left.
tarn_status tarn_trial_recover(tarn_trial *trial, tarn_opening opening, tarn_series series, uint64_t version);

// Bytes that differ for each name and version. `size` is a multiple of 8. The root's name is 0.
void tarn_pattern(void *data, size_t size, uint64_t name, uint64_t version);

#endif
