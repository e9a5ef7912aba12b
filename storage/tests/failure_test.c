// Damaged bytes, failed writes and failed allocations.
#include <stdlib.h>

#include "storage/tests/rig.h"

// Passes calls on to a real backend, noting the blocks that it writes and failing the one it is told to.
static struct {
    const tarn_backend *real;
    uint64_t calls, failing;
    uint64_t blocks[8], block_count;
    void *instance;
    bool reads_fail;
} spy;

static tarn_status writer_call(void) {
    CHECK(!spy.failing || spy.calls < spy.failing);
    return ++spy.calls == spy.failing ? FAIL(TARN_IO, "the disk broke") : TARN_OK;
}

static tarn_status spy_write(void *instance, const tarn_block *blocks, size_t count) {
    TRY(writer_call());
    spy.instance = instance;
    for (size_t i = 0; i < count; i++)
        spy.blocks[spy.block_count++ % COUNT_OF(spy.blocks)] = blocks[i].number;
    return spy.real->write(instance, blocks, count);
}

static tarn_status spy_switch_root(void *instance, const void *root) {
    TRY(writer_call());
    return spy.real->switch_root(instance, root);
}

static tarn_status spy_read(void *instance, const tarn_block *blocks, size_t count) {
    return spy.reads_fail ? FAIL(TARN_IO, "the disk is away") : spy.real->read(instance, blocks, count);
}

static void start_spying(rig *r, const char *backend) {
    memset(&spy, 0, sizeof spy);
    spy.real = backend_named(backend);
    rig_init(r, backend);
    r->backend.write = spy_write;
    r->backend.switch_root = spy_switch_root;
    r->backend.read = spy_read;
    REQUIRE_OK(rig_open(r));
    spy.calls = spy.block_count = 0;
}

enum { MIDDLE_PAGE = 1, PAGE_TABLE = 3, SUMMARY = 4 };

// Stores three pages, and damages one of the five blocks that took. Returns the words that locate it.
static const char *damage(rig *r, const char *backend, size_t which) {
    static char place[512];
    start_spying(r, backend);
    REQUIRE_OK(put_pages(&r->self, 1, 0, 3, 1));
    REQUIRE_OK(rig_checkpoint(r));
    REQUIRE_EQ(spy.block_count, 5);
    spy.real->describe(spy.instance, spy.blocks[which], place, sizeof place);
    rig_close(r);
    const char *name = strcmp(backend, "lmdb") ? "pages" : "pages.mdb",
               *start = words("%s/%s at byte ", r->path, name);
    REQUIRE(!strncmp(place, start, strlen(start)));
    flip_bits(r->path, name, strtoull(place + strlen(start), NULL, 10) + 9001, 0x10);
    return place;
}

ON_EACH_BACKEND(a_damaged_page_is_named_and_its_neighbours_still_read) {
    rig r;
    const char *place = damage(&r, variant, MIDDLE_PAGE);
    REQUIRE_OK(rig_open(&r));
    for (int attempt = 0; attempt < 2; attempt++)
        CHECK_FAILS(expect_pages(&r.self, 1, 0, 3, 1), TARN_CORRUPT, words("%s: a page fails", place));
    CHECK(tarn_page_peek(rig_column(&r, 1), 0) && !tarn_page_peek(rig_column(&r, 1), 1));
    REQUIRE_OK(expect_pages(&r.self, 1, 2, 3, 1));
    CHECK_FAILS(put_pages(&r.self, 1, 1, 2, 2), TARN_CORRUPT, place);
    tarn_reach reach = {.store = r.store};
    tarn_column *column = rig_column(&r, 1);
    CHECK_FAILS(ATTEMPT(&r.self, &reach, tarn_reach_read(&reach, column, 1)), TARN_CORRUPT, place);
    tarn_reach_free(&reach);
    rig_close(&r);
}

ON_EACH_BACKEND(a_damaged_page_table_is_named) {
    rig r;
    const char *place = damage(&r, variant, PAGE_TABLE);
    REQUIRE_OK(rig_open(&r));
    CHECK_FAILS(expect_pages(&r.self, 1, 0, 1, 1), TARN_CORRUPT, words("%s: the page table fails", place));
    rig_close(&r);
}

ON_EACH_BACKEND(a_damaged_summary_is_named_at_open) {
    rig r;
    const char *place = damage(&r, variant, SUMMARY);
    CHECK_FAILS(rig_open(&r), TARN_CORRUPT, words("%s: the summary fails", place));
    rig_close(&r);
}

TEST(a_write_that_the_disk_lost_is_noticed) {
    rig r;
    char stale[TARN_PAGE_SIZE];
    start_spying(&r, "native");
    for (uint64_t version = 1; version <= 2; version++) {
        REQUIRE_OK(put_pages(&r.self, 1, 0, 1, version));
        REQUIRE_OK(rig_checkpoint(&r));
        if (version == 1) read_bytes(r.path, "pages", spy.blocks[0] * TARN_PAGE_SIZE, stale, sizeof stale);
    }
    write_bytes(r.path, "pages", spy.blocks[3] * TARN_PAGE_SIZE, stale, sizeof stale);
    REQUIRE_OK(rig_open(&r));
    CHECK_FAILS(expect_pages(&r.self, 1, 0, 1, 2), TARN_CORRUPT, "a page fails its checksum");
    rig_close(&r);
}

TEST(the_pages_of_another_store_are_refused) {
    rig r, other;
    rig_start(&r, "native");
    rig_start(&other, "native");
    rig_close(&other);
    char pages[2 * TARN_PAGE_SIZE];
    read_bytes(other.path, "pages", 0, pages, sizeof pages);
    write_bytes(r.path, "pages", 0, pages, sizeof pages);
    CHECK_FAILS(rig_open(&r), TARN_CORRUPT, "belongs to another folder");
    rig_close(&r);
}

TEST(a_failed_read_can_be_tried_again_and_stops_nothing) {
    rig r;
    start_spying(&r, "native");
    REQUIRE_OK(put_pages(&r.self, 1, 0, 100, 1));
    spy.reads_fail = true;
    CHECK_FAILS(expect_pages(&r.self, 1, 0, 100, 1), TARN_IO, "the disk is away");
    spy.reads_fail = false;
    REQUIRE_OK(expect_pages(&r.self, 1, 0, 100, 1));
    REQUIRE_OK(rig_checkpoint(&r));
    rig_close(&r);
}

// Notes in `changed` how many pages it got to write.
static tarn_status rewrite_and_checkpoint(rig *r, uint64_t *changed) {
    for (; *changed < 100; ++*changed) {
        if (*changed == 80) TRY(tarn_store_cut(r->store, NULL, 0));
        TRY(put_pages(&r->self, 1, *changed, *changed + 1, 2));
    }
    return tarn_store_finish(r->store);
}

ON_EACH_BACKEND(whichever_write_fails_writing_stops_and_reading_goes_on) {
    for (uint64_t nth = 1, done = false; !done; nth++) {
        test_note("call %" PRIu64, nth);
        rig r;
        uint64_t changed = 0;
        start_spying(&r, variant);
        REQUIRE_OK(put_pages(&r.self, 1, 0, 120, 1));
        REQUIRE_OK(rig_checkpoint(&r));
        spy.failing = spy.calls + nth;
        tarn_status status = rewrite_and_checkpoint(&r, &changed);
        done = spy.calls < spy.failing;
        if (!done) {
            CHECK_FAILS(status, TARN_IO, "the disk broke");
            CHECK(tarn_failed(tarn_store_failure(r.store)));
            CHECK_FAILS(rig_checkpoint(&r), TARN_IO, "the disk broke");
            CHECK_FAILS(tarn_store_shrink(r.store), TARN_IO, "the disk broke");
            CHECK_FAILS(put_pages(&r.self, 2, 0, CACHE_PAGES, 3), TARN_IO, "the disk broke");
        }
        REQUIRE_OK(expect_pages(&r.self, 1, 0, changed, 2));
        REQUIRE_OK(expect_pages(&r.self, 1, changed, 120, 1));
        CHECK(rig_stats(&r).cached_pages <= CACHE_PAGES);

        REQUIRE_OK(rig_open(&r));
        REQUIRE_OK(expect_pages(&r.self, 1, 0, 80, done ? 2 : 1));
        REQUIRE_OK(expect_pages(&r.self, 1, 80, 120, 1));
        CHECK(!done || nth > 4);
        rig_close(&r);
    }
}

// A step that ran out of memory has changed nothing that matters, so it works at the second try.
#define PERSIST(call)                                                           \
    do {                                                                        \
        tarn_status first_try = (call);                                         \
        if (first_try) CHECK_FAILS(first_try, TARN_NO_MEMORY, "out of memory"); \
        if (first_try) REQUIRE_OK(call);                                        \
    } while (0)

static tarn_status reach_for_a_page(rig *r) {
    tarn_column *column;
    TRY(tarn_column_open(r->store, 1, true, &column));
    tarn_reach reach = {.store = r->store};
    tarn_status status = ATTEMPT(&r->self, &reach, tarn_reach_write(&reach, column, 2));
    tarn_reach_free(&reach);
    return status;
}

static void use_everything(rig *r) {
    bool done;
    PERSIST(rig_open(r));
    PERSIST(put_pages(&r->self, 1, 0, 4, 1));
    PERSIST(put_pages(&r->self, 2, 1000, 1000 + CACHE_PAGES, 1));
    PERSIST(tarn_store_cut(r->store, "catalog", 8));
    PERSIST(put_pages(&r->self, 2, 999 + CACHE_PAGES, 1000 + CACHE_PAGES, 2));
    REQUIRE_OK(tarn_store_finish(r->store));
    PERSIST(rig_open(r));
    PERSIST(reach_for_a_page(r));
    PERSIST(drop_pages(&r->self, 2, 0, 998 + CACHE_PAGES, &done));
    PERSIST(rig_checkpoint(r));
    PERSIST(tarn_store_repack(r->store, &done));
    PERSIST(rig_checkpoint(r));
    REQUIRE_OK(tarn_store_shrink(r->store));
    PERSIST(rig_open(r));
    PERSIST(expect_pages(&r->self, 1, 0, 4, 1));
    PERSIST(expect_pages(&r->self, 2, 1000, 998 + CACHE_PAGES, 0));
    PERSIST(expect_pages(&r->self, 2, 998 + CACHE_PAGES, 1000 + CACHE_PAGES, 1));
}

static int skip_sync(void *context, tarn_fd fd) {
    (void)context, (void)fd;
    return 0;
}

static int skip_folder_sync(void *context, const char *path) {
    (void)context, (void)path;
    return 0;
}

static int open_cached(void *context, const char *path, unsigned flags, tarn_fd *fd) {
    return tarn_system_files()->open(context, path, flags & ~TARN_FILE_DIRECT, fd);
}

TEST(whichever_allocation_fails_nothing_leaks_and_nothing_is_lost) {
    // There is a run for each allocation, and none of them needs the disk itself.
    tarn_files files = *tarn_system_files();
    files.open = open_cached;
    files.sync = skip_sync;
    files.sync_folder = skip_folder_sync;
    for (uint64_t nth = 1, done = false; !done; nth++) {
        test_note("request %" PRIu64, nth);
        rig r;
        rig_init(&r, "native");
        r.env.files = &files;
        r.meter.failing = nth;
        use_everything(&r);
        rig_close(&r);
        REQUIRE_OK(tarn_image_clear(r.path));
        done = r.meter.requests < nth;
    }
}
