// The two copies of the root, and the order in which they are written.
#include <errno.h>
#include <stdio.h>
#include <tarn/conformance.h>
#include <tarn/native.h>

#include "storage/tests/checks.h"

enum { COPY_SIZE = 4096, SECOND_COPY = 8192 };

static const tarn_series older = {1, 4, 1}, newer = {5, 4, 1};

// A letter for each call: S for a sync, T for a truncation, A and B for the copies, and b for blocks.
static char calls[64];
static size_t last_allowed;
static uint64_t unreadable;

static bool allowed(int call) {
    size_t count = strlen(calls);
    snprintf(calls + count, sizeof calls - count, "%c", call);
    return count < last_allowed;
}

// A write that is not allowed is torn.
static int64_t traced_write(void *context, tarn_fd fd, const void *data, size_t size, uint64_t offset) {
    static _Alignas(COPY_SIZE) const char torn[COPY_SIZE] = "TARNROOT torn";
    if (allowed(offset == 0 ? 'A' : offset == SECOND_COPY ? 'B' : 'b'))
        return tarn_system_files()->write(context, fd, data, size, offset);
    CHECK_EQ(tarn_system_files()->write(context, fd, torn, sizeof torn, offset), sizeof torn);
    return -EIO;
}

static int traced_sync(void *context, tarn_fd fd) {
    return allowed('S') ? tarn_system_files()->sync(context, fd) : -EIO;
}

static int traced_truncate(void *context, tarn_fd fd, uint64_t length) {
    return allowed('T') ? tarn_system_files()->truncate(context, fd, length) : -EIO;
}

static int64_t flawed_read(void *context, tarn_fd fd, void *data, size_t size, uint64_t offset) {
    return offset == unreadable ? -EIO : tarn_system_files()->read(context, fd, data, size, offset);
}

// It claims to grant direct transfers, so that the calls are the same on any file system.
static int agreeable_open(void *context, const char *path, unsigned flags, tarn_fd *fd) {
    return tarn_system_files()->open(context, path, flags & ~(unsigned)TARN_FILE_DIRECT, fd);
}

static void restart_trace(size_t allow) {
    calls[0] = 0;
    last_allowed = allow;
}

// Leaves it open, at version 1.
static void start(tarn_trial *trial) {
    static tarn_files files;
    files = *tarn_system_files();
    files.open = agreeable_open;
    files.read = flawed_read;
    files.write = traced_write;
    files.sync = traced_sync;
    files.truncate = traced_truncate;
    unreadable = UINT64_MAX;
    restart_trace(SIZE_MAX);
    tarn_trial_init(trial, tarn_native(), test_dir());
    trial->env.files = &files;
    REQUIRE_OK(tarn_trial_open(trial, TARN_CREATING));
    REQUIRE_OK(tarn_trial_commit(trial, older, 1));
    restart_trace(SIZE_MAX);
}

static bool copies_agree(const tarn_trial *trial) {
    char block[TARN_PAGE_SIZE];
    read_bytes(trial->folder, "pages", 0, block, sizeof block);
    return !memcmp(block, block + SECOND_COPY, COPY_SIZE);
}

TEST(the_native_backend_conforms) {
    REQUIRE_OK(tarn_conformance_check(tarn_native(), test_dir()));
}

TEST(a_block_lies_at_its_number_times_the_page_size) {
    tarn_trial trial;
    uint64_t found[TARN_PAGE_SIZE / 8], expected[TARN_PAGE_SIZE / 8];
    char place[512];
    start(&trial);
    read_bytes(trial.folder, "pages", 49152, found, sizeof found);
    tarn_pattern(expected, sizeof expected, 3, 1);
    CHECK_MEM(found, expected, sizeof found);
    trial.backend->describe(trial.instance, 3, place, sizeof place);
    CHECK_STR(place, words("%s/pages at byte 49152", trial.folder));
    CHECK_EQ(tarn_trial_info(&trial).disk_bytes, 5 * TARN_PAGE_SIZE);
    tarn_trial_close(&trial);
}

TEST(a_switch_syncs_before_and_after_each_copy) {
    tarn_trial trial;
    start(&trial);
    REQUIRE_OK(tarn_trial_commit(&trial, newer, 2));
    CHECK_STR(calls, "bSASBS");
    CHECK(copies_agree(&trial));
    restart_trace(SIZE_MAX);
    REQUIRE_OK(tarn_trial_open(&trial, TARN_WRITABLE));
    CHECK_STR(calls, "S");
    tarn_trial_close(&trial);
}

TEST(a_switch_cut_short_anywhere_leaves_one_whole_root_which_open_restores) {
    static const struct {
        uint64_t version;
        const char *repair;
    } outcomes[] = {{1, "S"}, {1, "SAS"}, {2, "SBS"}, {2, "SBS"}, {2, "S"}};
    for (size_t step = 0; step < COUNT_OF(outcomes); step++) {
        test_note("step %zu", step);
        tarn_trial trial;
        uint64_t version = outcomes[step].version;
        start(&trial);
        REQUIRE_OK(tarn_trial_write(&trial, newer, 2));
        restart_trace(step);
        CHECK_FAILS(tarn_trial_switch(&trial, 2), TARN_IO, "/pages");

        restart_trace(SIZE_MAX);
        REQUIRE_OK(tarn_trial_recover(&trial, TARN_READ_ONLY, version == 1 ? older : newer, version));
        CHECK_STR(calls, "");
        REQUIRE_OK(tarn_trial_recover(&trial, TARN_WRITABLE, version == 1 ? older : newer, version));
        CHECK_STR(calls, outcomes[step].repair);
        CHECK(copies_agree(&trial));
        tarn_trial_close(&trial);
    }
}

TEST_VARIANTS(a_bad_copy_is_outvoted_and_only_it_is_rewritten, "flipped", "stale") {
    for (uint64_t offset = 0; offset <= SECOND_COPY; offset += SECOND_COPY) {
        tarn_trial trial;
        char stale[COPY_SIZE];
        start(&trial);
        read_bytes(trial.folder, "pages", offset, stale, sizeof stale);
        REQUIRE_OK(tarn_trial_commit(&trial, newer, 2));
        tarn_trial_close(&trial);
        if (!strcmp(variant, "flipped")) flip_bits(trial.folder, "pages", offset + 3000, 1);
        if (!strcmp(variant, "stale")) write_bytes(trial.folder, "pages", offset, stale, sizeof stale);
        restart_trace(SIZE_MAX);
        REQUIRE_OK(tarn_trial_recover(&trial, TARN_WRITABLE, newer, 2));
        CHECK_STR(calls, offset ? "SBS" : "SAS");
        CHECK(copies_agree(&trial));
        tarn_trial_close(&trial);
    }
}

// The switch is cut short between the copies, so the one that cannot be read may be the only newer one.
TEST(a_copy_that_cannot_be_read_is_an_error_and_nothing_is_written) {
    for (uint64_t offset = 0; offset <= SECOND_COPY; offset += SECOND_COPY) {
        tarn_trial trial;
        char stale[COPY_SIZE];
        start(&trial);
        read_bytes(trial.folder, "pages", SECOND_COPY, stale, sizeof stale);
        REQUIRE_OK(tarn_trial_commit(&trial, newer, 2));
        tarn_trial_close(&trial);
        write_bytes(trial.folder, "pages", SECOND_COPY, stale, sizeof stale);
        unreadable = offset;
        restart_trace(SIZE_MAX);
        CHECK_FAILS(tarn_trial_open(&trial, TARN_READ_ONLY), TARN_IO,
                    words("/pages at byte %" PRIu64, offset));
        CHECK_FAILS(tarn_trial_open(&trial, TARN_WRITABLE), TARN_IO,
                    words("/pages at byte %" PRIu64, offset));
        CHECK_STR(calls, "");
        unreadable = UINT64_MAX;
        REQUIRE_OK(tarn_trial_recover(&trial, TARN_WRITABLE, newer, 2));
        tarn_trial_close(&trial);
    }
}

TEST(losing_both_copies_is_reported_and_nothing_is_written) {
    tarn_trial trial;
    start(&trial);
    tarn_trial_close(&trial);
    flip_bits(trial.folder, "pages", 8, 1);
    flip_bits(trial.folder, "pages", SECOND_COPY + 100, 1);
    CHECK_FAILS(tarn_trial_open(&trial, TARN_WRITABLE), TARN_CORRUPT, "/pages is damaged: neither copy");
    CHECK_STR(calls, "");
    CHECK_EQ(trial.meter.live, 0);
}

TEST(shrink_records_the_new_length_before_it_truncates) {
    tarn_trial trial;
    start(&trial);
    REQUIRE_OK(trial.backend->shrink(trial.instance, 3));
    CHECK_STR(calls, "SASBST");
    CHECK_EQ(file_length(trial.folder, "pages"), 3 * TARN_PAGE_SIZE);
    CHECK_EQ(tarn_trial_info(&trial).disk_bytes, 3 * TARN_PAGE_SIZE);
    restart_trace(SIZE_MAX);
    REQUIRE_OK(trial.backend->shrink(trial.instance, 3));
    CHECK_STR(calls, "");
    tarn_trial_close(&trial);
}
