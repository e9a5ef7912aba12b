// The public <tarn/store.h>.
#include <errno.h>

#include "storage/tests/rig.h"

enum { LARGE = 3 * MIB };

static uint64_t written[LARGE / 8], found[LARGE / 8];

static tarn_store *open_store(const tarn_store_options *options) {
    tarn_store *store;
    REQUIRE_OK(tarn_store_open(options, &store));
    return store;
}

static tarn_store_options options_for(const char *backend) {
    return (tarn_store_options){.path = test_dir(), .backend = backend_named(backend), .cache_bytes = MIB};
}

static void write_large(tarn_store *store, uint64_t column, uint64_t offset, uint64_t version) {
    tarn_pattern(written, LARGE, column, version);
    REQUIRE_OK(tarn_store_write(store, column, offset, written, LARGE));
}

static void expect_large(tarn_store *store, uint64_t column, uint64_t offset, uint64_t version) {
    tarn_pattern(written, LARGE, column, version);
    memset(found, 0x5A, LARGE);
    REQUIRE_OK(tarn_store_read(store, column, offset, found, LARGE));
    CHECK_MEM(found, written, LARGE);
}

ON_EACH_BACKEND(bytes_at_any_offset_outlast_a_reopen_and_the_rest_reads_as_zeros) {
    tarn_store_options options = options_for(variant);
    tarn_store *store = open_store(&options);
    uint64_t far = (uint64_t)5 << 30;
    write_large(store, 7, 16001, 1);
    write_large(store, UINT64_MAX - 1, far + 3, 2);
    REQUIRE_OK(tarn_store_checkpoint(store));
    tarn_store_close(store);

    store = open_store(&options);
    expect_large(store, 7, 16001, 1);
    expect_large(store, UINT64_MAX - 1, far + 3, 2);
    expect_large(store, 7, 16001 + LARGE, 0);
    expect_large(store, UINT64_MAX - 1, far + 3 - LARGE, 0);
    expect_large(store, 8, TARN_MAX_COLUMN_BYTES - LARGE, 0);
    tarn_store_close(store);
}

ON_EACH_BACKEND(closing_drops_what_no_checkpoint_covered) {
    tarn_store_options options = options_for(variant);
    tarn_store *store = open_store(&options);
    write_large(store, 1, 0, 1);
    REQUIRE_OK(tarn_store_checkpoint(store));
    write_large(store, 1, 0, 2);
    write_large(store, 2, 0, 2);
    expect_large(store, 1, 0, 2);
    tarn_store_close(store);

    store = open_store(&options);
    expect_large(store, 1, 0, 1);
    expect_large(store, 2, 0, 0);
    tarn_store_close(store);
}

ON_EACH_BACKEND(a_new_store_takes_little_disk) {
    tarn_store_options options = options_for(variant);
    tarn_store_close(open_store(&options));
    tarn_image image;
    uint64_t total = 0;
    REQUIRE_OK(tarn_image_take(options.path, &image));
    for (size_t i = 0; i < image.files.count; i++) total += image.files.items[i].size;
    CHECK(total > 0 && total <= MIB / 2);
    tarn_image_free(&image);
}

TEST(a_read_only_store_refuses_writes_and_checkpoints) {
    tarn_store_options options = options_for("native");
    tarn_store_close(open_store(&options));
    options.read_only = true;
    tarn_store *store = open_store(&options);
    CHECK_FAILS(tarn_store_write(store, 1, 0, "x", 1), TARN_REFUSED, "read-only");
    CHECK_FAILS(tarn_store_checkpoint(store), TARN_REFUSED, "not open for writing");
    tarn_store_close(store);
}

TEST(bad_options_are_refused_and_create_nothing) {
    tarn_store_options good = options_for("native"), bad[] = {good, good, good, good, good, good};
    tarn_backend partial = *good.backend;
    tarn_image empty;
    REQUIRE_OK(tarn_image_take(good.path, &empty));
    partial.shrink = NULL;
    bad[0].path = NULL;
    bad[1].path = "";
    bad[2].backend = NULL;
    bad[3].backend = &partial;
    bad[4].cache_bytes = MIB - 1;
    bad[5].reserved[2] = 1;
    static const char *const reasons[] = {"no path",    "no path", "no backend",
                                          "a function", "1 MiB",   "does not know"};
    tarn_store *store;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        CHECK_FAILS(tarn_store_open(&bad[i], &store), i == 5 ? TARN_UNSUPPORTED : TARN_INVALID, reasons[i]);
        CHECK(store == NULL);
    }
    CHECK_FAILS(tarn_store_open(NULL, &store), TARN_INVALID, "needs options");
    CHECK_FAILS(tarn_store_open(&good, NULL), TARN_INVALID, "a place for the store");
    REQUIRE_OK(tarn_image_compare(&empty));
    tarn_image_free(&empty);
}

TEST(bad_arguments_are_refused_and_leave_the_store_usable) {
    tarn_store_options options = options_for("native");
    tarn_store *store = open_store(&options);
    CHECK_FAILS(tarn_store_write(NULL, 1, 0, "x", 1), TARN_INVALID, "null");
    CHECK_FAILS(tarn_store_read(store, 1, 0, NULL, 1), TARN_INVALID, "null");
    CHECK_FAILS(tarn_store_checkpoint(NULL), TARN_INVALID, "null");
    CHECK_FAILS(tarn_store_write(store, UINT64_MAX, 0, "x", 1), TARN_LIMIT, "numbered below");
    CHECK_FAILS(tarn_store_write(store, 1, TARN_MAX_COLUMN_BYTES - 1, "xy", 2), TARN_LIMIT, "2^50");
    CHECK_FAILS(tarn_store_read(store, 1, UINT64_MAX, found, 2), TARN_LIMIT, "2^50");
    REQUIRE_OK(tarn_store_write(store, 1, 0, NULL, 0));
    REQUIRE_OK(tarn_store_checkpoint(store));
    tarn_store_close(store);
    tarn_store_close(NULL);
}

static int write_error;

static int64_t flawed_write(void *context, tarn_fd fd, const void *data, size_t size, uint64_t offset) {
    return write_error ? write_error : tarn_system_files()->write(context, fd, data, size, offset);
}

TEST_VARIANTS(after_a_full_disk_the_store_is_stopped_until_it_is_reopened, "in a write", "in a checkpoint") {
    tarn_files files = *tarn_system_files();
    files.write = flawed_write;
    tarn_store_options options = options_for("native");
    options.env = &(tarn_env){.files = &files};
    tarn_store *store = open_store(&options);
    write_large(store, 1, 0, 1);
    REQUIRE_OK(tarn_store_checkpoint(store));

    write_error = -ENOSPC;
    bool in_write = !strcmp(variant, "in a write");
    CHECK_FAILS(in_write ? tarn_store_write(store, 2, 0, written, LARGE) : tarn_store_checkpoint(store),
                TARN_DISK_FULL, "/pages at byte");
    write_error = 0;
    CHECK_FAILS(tarn_store_write(store, 3, 0, "x", 1), TARN_STOPPED, "/pages at byte");
    CHECK_FAILS(tarn_store_checkpoint(store), TARN_STOPPED, "/pages at byte");
    expect_large(store, 1, 0, 1);
    tarn_store_close(store);

    store = open_store(&options);
    expect_large(store, 2, 0, 0);
    write_large(store, 2, 0, 2);
    REQUIRE_OK(tarn_store_checkpoint(store));
    tarn_store_close(store);
}

// A write across several pages is in a checkpoint whole or not at all.
TEST(a_write_that_runs_out_of_memory_part_way_never_reaches_a_checkpoint) {
    tarn_meter meter;
    tarn_meter_init(&meter);
    size_t size = 3 * TARN_PAGE_SIZE;
    unsigned stopped = 0;
    tarn_pattern(written, size, 1, 1);
    for (uint64_t nth = 1, done = false; !done; nth++) {
        test_note("request %" PRIu64, nth);
        tarn_store_options options = options_for("native");
        options.env = &(tarn_env){.memory = &meter.table};
        tarn_store *store = open_store(&options);
        meter.failing = meter.requests + nth;
        done = !tarn_store_write(store, 1, 0, written, size);
        meter.failing = 0;
        stopped += tarn_store_checkpoint(store) == TARN_STOPPED;
        tarn_store_close(store);
        store = open_store(&options);
        REQUIRE_OK(tarn_store_read(store, 1, 0, found, size));
        CHECK(done ? !memcmp(found, written, size) : all_zero(found, size));
        tarn_store_close(store);
    }
    CHECK(stopped > 0);
    CHECK_EQ(meter.live, 0);
}

ON_EACH_BACKEND(opening_survives_each_failed_allocation) {
    tarn_meter meter;
    tarn_meter_init(&meter);
    tarn_store_options options = options_for(variant);
    options.env = &(tarn_env){.memory = &meter.table};
    tarn_store *store = NULL;
    for (uint64_t nth = 1; !store; nth++) {
        meter.failing = meter.requests + nth;
        tarn_status status = tarn_store_open(&options, &store);
        REQUIRE_EQ(status, store ? TARN_OK : TARN_NO_MEMORY);
        if (!store) CHECK_EQ(meter.live, 0);
    }
    tarn_store_close(store);
}
