#include "storage/tests/rig.h"

void rig_init(rig *r, const char *backend) {
    *r = (rig){.backend = *backend_named(backend), .cache_pages = CACHE_PAGES};
    if (strcmp(backend, "memory")) r->path = test_dir();
    tarn_meter_init(&r->meter);
    REQUIRE_OK(tarn_env_resolve(&(tarn_env){.memory = &r->meter.table}, &r->env));
}

void rig_close(rig *r) {
    tarn_store_stop(r->store);
    r->store = NULL;
    tarn_folder_close(&r->folder);
    CHECK_EQ(r->meter.live, 0);
}

tarn_status rig_open(rig *r) {
    rig_close(r);
    tarn_store_setup setup = {.env = &r->env, .cache_bytes = r->cache_pages * TARN_PAGE_SIZE};
    if (r->path) {
        tarn_folder_request request = {r->path, TARN_HOLDS_STORE, &r->backend, r->read_only, false};
        TRY(tarn_folder_open(&r->env, &request, &r->folder));
        setup.folder = &r->folder;
        setup.backend = &r->backend;
    }
    TRY(tarn_store_start(&setup, &r->store));
    visitor_join(&r->self, r->store);
    if (r->folder.fresh) TRY(rig_checkpoint(r));
    return tarn_folder_ready(&r->folder);
}

void rig_start(rig *r, const char *backend) {
    rig_init(r, backend);
    REQUIRE_OK(rig_open(r));
}

tarn_status rig_checkpoint(rig *r) {
    TRY(tarn_store_cut(r->store, NULL, 0));
    return tarn_store_finish(r->store);
}

tarn_store_stats rig_stats(const rig *r) {
    tarn_store_stats stats;
    tarn_store_measure(r->store, &stats);
    return stats;
}

tarn_column *rig_column(const rig *r, uint64_t id) {
    tarn_column *column;
    REQUIRE_OK(tarn_column_open(r->store, id, true, &column));
    return column;
}

void visitor_join(visitor *v, tarn_store *store) {
    *v = (visitor){.store = store};
    tarn_epochs_join(tarn_store_epochs(store), &v->epoch, &v->count);
}

void fill_page(void *data, uint64_t column, uint64_t page, uint64_t version) {
    tarn_pattern(data, TARN_PAGE_SIZE, column << 40 | page, version);
}

bool page_matches(const void *data, uint64_t column, uint64_t page, uint64_t version) {
    uint64_t expected[TARN_PAGE_SIZE / 8];
    fill_page(expected, column, page, version);
    return !memcmp(data, expected, sizeof expected);
}

static tarn_status visit_pages(visitor *v, uint64_t id, uint64_t first, uint64_t end, uint64_t version,
                               bool write) {
    tarn_column *column;
    TRY(tarn_column_open(v->store, id, true, &column));
    tarn_status status = TARN_OK;
    for (uint64_t page = first; page < end && !status; page++) {
        bool more = page + 1 < end;
        tarn_intent intent =
            write ? (more ? TARN_FOR_SWEEP : TARN_FOR_WRITE) : (more ? TARN_FOR_SCAN : TARN_FOR_READ);
        void *data;
        tarn_epoch_enter(&v->epoch);
        status = tarn_page_get(column, page, intent, &v->epoch, &data);
        if (!status && write) fill_page(data, id, page, version);
        if (!status && !write && !page_matches(data, id, page, version))
            status = FAIL(TARN_INVALID, "page %" PRIu64 " of column %" PRIu64 " is not at version %" PRIu64,
                          page, id, version);
        tarn_epoch_leave(&v->epoch);
    }
    return status;
}

tarn_status put_pages(visitor *v, uint64_t column, uint64_t first, uint64_t end, uint64_t version) {
    return visit_pages(v, column, first, end, version, true);
}

tarn_status expect_pages(visitor *v, uint64_t column, uint64_t first, uint64_t end, uint64_t version) {
    return visit_pages(v, column, first, end, version, false);
}

tarn_status drop_pages(visitor *v, uint64_t id, uint64_t first, uint64_t end, bool *all) {
    tarn_column *column;
    TRY(tarn_column_open(v->store, id, true, &column));
    TRY(tarn_column_prepare_drop(column, first, end));
    *all = tarn_column_drop(column, first, end);
    return TARN_OK;
}
