#include "storage/conformance/src/trial.h"

#include "foundation/src/checksum.h"

void tarn_pattern(void *data, size_t size, uint64_t name, uint64_t version) {
    uint64_t start = version ? tarn_checksum(&name, sizeof name, version) | 1 : 0, *words = data;
    for (size_t i = 0; i < size / 8; i++) words[i] = start * (2 * i + 1);
}

void tarn_trial_init(tarn_trial *trial, const tarn_backend *backend, const char *folder) {
    *trial = (tarn_trial){.backend = backend, .folder = folder};
    tarn_meter_init(&trial->meter);
    tarn_env_resolve(&(tarn_env){.memory = &trial->meter.table}, &trial->env);
}

void tarn_trial_close(tarn_trial *trial) {
    if (trial->open) trial->backend->close(trial->instance);
    trial->open = false;
}

tarn_status tarn_trial_open(tarn_trial *trial, tarn_opening opening) {
    const tarn_backend *backend = trial->backend;
    tarn_backend_options options = {
        .env = &trial->env, .folder = trial->folder, .read_only = opening == TARN_READ_ONLY};
    tarn_trial_close(trial);
    TRY((opening == TARN_CREATING ? backend->create : backend->open)(backend->context, &options,
                                                                     &trial->instance));
    trial->open = true;
    return TARN_OK;
}

// One more page than there are blocks is given, to see that nothing is stored beyond them.
static tarn_status transfer_in(tarn_trial *trial, tarn_series series, uint64_t version, bool write,
                               char *pages, tarn_block *blocks) {
    for (uint64_t i = 0; i < series.count; i++) {
        blocks[i] = (tarn_block){series.first + i * (uint64_t)series.step, pages + i * TARN_PAGE_SIZE};
        tarn_pattern(blocks[i].data, TARN_PAGE_SIZE, blocks[i].number, write ? version : ~version);
    }
    TRY((write ? trial->backend->write : trial->backend->read)(trial->instance, blocks, series.count));
    char *spare = pages + series.count * TARN_PAGE_SIZE;
    if (!all_zero(spare, TARN_PAGE_SIZE))
        return FAIL(TARN_INVALID, "memory after the last block was overwritten");
    for (uint64_t i = 0; i < series.count; i++) {
        tarn_pattern(spare, TARN_PAGE_SIZE, blocks[i].number, version);
        if (memcmp(spare, blocks[i].data, TARN_PAGE_SIZE))
            return FAIL(TARN_INVALID, "block %" PRIu64 " %s", blocks[i].number,
                        write ? "was changed in memory by its write" : "was read back with other bytes");
    }
    return TARN_OK;
}

// Its memory is not the meter's, which counts the backend's alone.
static tarn_status transfer(tarn_trial *trial, tarn_series series, uint64_t version, bool write) {
    tarn_env env = {.memory = tarn_system_memory()};
    size_t pages_size = (series.count + 1) * TARN_PAGE_SIZE,
           size = pages_size + series.count * sizeof(tarn_block);
    char *pages = tarn_allocate_aligned(&env, size, TARN_DIRECT_ALIGN);
    if (!pages) return TARN_NO_MEMORY;
    memset(pages + pages_size - TARN_PAGE_SIZE, 0, TARN_PAGE_SIZE);
    tarn_status status =
        transfer_in(trial, series, version, write, pages, (tarn_block *)(pages + pages_size));
    tarn_free(&env, pages);
    return status;
}

tarn_status tarn_trial_write(tarn_trial *trial, tarn_series series, uint64_t version) {
    return transfer(trial, series, version, true);
}

tarn_status tarn_trial_read(tarn_trial *trial, tarn_series series, uint64_t version) {
    return transfer(trial, series, version, false);
}

tarn_status tarn_trial_switch(tarn_trial *trial, uint64_t version) {
    uint64_t root[TARN_ROOT_SIZE / 8];
    tarn_pattern(root, sizeof root, 0, version);
    return trial->backend->switch_root(trial->instance, root);
}

tarn_status tarn_trial_has_root(tarn_trial *trial, uint64_t version) {
    uint64_t root[TARN_ROOT_SIZE / 8], expected[TARN_ROOT_SIZE / 8];
    tarn_pattern(root, sizeof root, 0, ~version);
    tarn_pattern(expected, sizeof expected, 0, version);
    TRY(trial->backend->load_root(trial->instance, root));
    if (!memcmp(root, expected, sizeof root)) return TARN_OK;
    return FAIL(TARN_INVALID, "the root is not %s", version ? "that of the last switch" : "all zeros");
}

tarn_backend_info tarn_trial_info(const tarn_trial *trial) {
    tarn_backend_info info = {0};
    trial->backend->info(trial->instance, &info);
    return info;
}

tarn_status tarn_trial_commit(tarn_trial *trial, tarn_series series, uint64_t version) {
    TRY(tarn_trial_write(trial, series, version));
    return tarn_trial_switch(trial, version);
}

tarn_status tarn_trial_recover(tarn_trial *trial, tarn_opening opening, tarn_series series,
                               uint64_t version) {
    TRY(tarn_trial_open(trial, opening));
    TRY(tarn_trial_has_root(trial, version));
    return tarn_trial_read(trial, series, version);
}
