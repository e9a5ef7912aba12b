// <tarn/store.h>: a store in a folder of its own, with no layer above it.
#include "storage/src/state.h"

typedef struct bare_store {
    tarn_env env;
    tarn_folder folder;
    tarn_epoch epoch;
    uint64_t epoch_count;
} bare_store;

static bare_store *owner_of(const tarn_store *store) {
    return CONTAINER_OF(store->folder, bare_store, folder);
}

static void free_owner(bare_store *owner) {
    tarn_env env = owner->env;
    tarn_folder_close(&owner->folder);
    tarn_free(&env, owner);
}

static tarn_status start(bare_store *owner, const tarn_store_options *options, tarn_store **store) {
    tarn_folder_request request = {options->path, TARN_HOLDS_STORE, options->backend, options->read_only,
                                   false};
    TRY(tarn_folder_open(&owner->env, &request, &owner->folder));
    tarn_store_setup setup = {.env = &owner->env,
                              .solitary = true,
                              .folder = &owner->folder,
                              .backend = options->backend,
                              .cache_bytes = options->cache_bytes};
    TRY(tarn_store_start(&setup, store));
    tarn_epochs_join(&(*store)->epochs, &owner->epoch, &owner->epoch_count);
    if (!owner->folder.fresh) return TARN_OK;
    TRY(tarn_store_checkpoint(*store));
    return tarn_folder_ready(&owner->folder);
}

tarn_status tarn_store_open(const tarn_store_options *options, tarn_store **store) {
    if (store) *store = NULL;
    if (!options || !store)
        return FAIL(TARN_INVALID, "tarn_store_open needs options, and a place for the store");
    if (!all_zero(options->reserved, sizeof options->reserved))
        return FAIL(TARN_UNSUPPORTED, "the options use a member that this library does not know");
    if (options->cache_bytes && options->cache_bytes < MIB)
        return FAIL(TARN_INVALID, "the cache must be at least 1 MiB");
    tarn_env env;
    TRY(tarn_env_resolve(options->env, &env));
    bare_store *owner = tarn_allocate(&env, sizeof *owner);
    if (!owner) return TARN_NO_MEMORY;
    owner->env = env;
    tarn_status status = start(owner, options, store);
    if (!status) return TARN_OK;
    tarn_store_stop(*store);
    *store = NULL;
    free_owner(owner);
    return status;
}

void tarn_store_close(tarn_store *store) {
    if (!store) return;
    bare_store *owner = owner_of(store);
    tarn_store_stop(store);
    free_owner(owner);
}

static tarn_status check_running(const tarn_store *store) {
    if (!tarn_failure_raise(&store->failure)) return TARN_OK;
    return FAIL(TARN_STOPPED, "the store must be reopened, because a write failed: %s", tarn_message());
}

static tarn_status transfer(tarn_store *store, uint64_t id, uint64_t offset, char *bytes, size_t size,
                            bool write) {
    if (!store || (size && !bytes)) return FAIL(TARN_INVALID, "the store or the data is null");
    if (write && store->folder->read_only)
        return FAIL(TARN_REFUSED, "the store in %s is read-only", store->folder->path);
    if (id == UINT64_MAX || size > TARN_MAX_COLUMN_BYTES || offset > TARN_MAX_COLUMN_BYTES - size)
        return FAIL(TARN_LIMIT, "columns are numbered below 2^64 - 1, and are at most 2^50 bytes long");
    if (write) TRY(check_running(store));
    tarn_column *column;
    TRY(tarn_column_open(store, id, true, &column));
    const tarn_epoch *epoch = &owner_of(store)->epoch;
    tarn_status status = TARN_OK;
    tarn_epoch_enter(epoch);
    for (size_t done = 0, part; done < size && !status; done += part) {
        size_t within = (offset + done) % TARN_PAGE_SIZE;
        part = min_u64(size - done, TARN_PAGE_SIZE - within);
        tarn_intent intent = write ? TARN_FOR_WRITE : done + part < size ? TARN_FOR_SCAN : TARN_FOR_READ;
        void *page;
        status = tarn_page_get(column, (offset + done) / TARN_PAGE_SIZE, intent, epoch, &page);
        if (!status)
            write ? memcpy((char *)page + within, bytes + done, part)
                  : memcpy(bytes + done, (char *)page + within, part);
        if (write && done) tarn_failure_keep(&store->failure, status);
    }
    tarn_epoch_leave(epoch);
    return status;
}

tarn_status tarn_store_read(tarn_store *store, uint64_t column, uint64_t offset, void *data, size_t size) {
    return transfer(store, column, offset, data, size, false);
}

tarn_status tarn_store_write(tarn_store *store, uint64_t column, uint64_t offset, const void *data,
                             size_t size) {
    return transfer(store, column, offset, (char *)data, size, true);
}

tarn_status tarn_store_checkpoint(tarn_store *store) {
    if (!store) return FAIL(TARN_INVALID, "the store is null");
    TRY(check_running(store));
    TRY(tarn_store_cut(store, NULL, 0));
    return tarn_store_finish(store);
}
