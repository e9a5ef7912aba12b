// What opening does with each kind of folder.
#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "foundation/src/checksum.h"
#include "storage/tests/rig.h"

enum { VERSION_AT = 8, FEATURES_AT = 16, FEATURE_NAME_AT = 32, CHECKSUM_AT = 96 };

static tarn_store_options made_by(const char *backend) {
    tarn_store_options options = {.path = test_dir(), .backend = backend_named(backend)};
    tarn_store *store;
    REQUIRE_OK(tarn_store_open(&options, &store));
    REQUIRE_OK(tarn_store_write(store, 1, 0, "kept", 5));
    REQUIRE_OK(tarn_store_checkpoint(store));
    tarn_store_close(store);
    return options;
}

static void expect_refusal(const tarn_store_options *options, tarn_status status, const char *reason) {
    tarn_image image;
    tarn_store *store;
    REQUIRE_OK(tarn_image_take(options->path, &image));
    CHECK_FAILS(tarn_store_open(options, &store), status, reason);
    CHECK_CONTAINS(tarn_message(), options->path);
    REQUIRE_OK(tarn_image_compare(&image));
    tarn_image_free(&image);
}

static void change_format(const char *folder, size_t offset, unsigned char byte) {
    unsigned char bytes[CHECKSUM_AT];
    write_bytes(folder, "format", offset, &byte, 1);
    read_bytes(folder, "format", 0, bytes, sizeof bytes);
    uint64_t checksum = tarn_checksum(bytes, sizeof bytes, 0);
    write_bytes(folder, "format", CHECKSUM_AT, &checksum, sizeof checksum);
}

static void make_file(const char *path) {
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs("milk, eggs\n", file) >= 0 && fclose(file) == 0);
}

ON_EACH_BACKEND(a_store_in_use_is_refused_to_this_process_and_to_others) {
    tarn_store_options options = made_by(variant);
    tarn_store *store, *second;
    REQUIRE_OK(tarn_store_open(&options, &store));
    CHECK_FAILS(tarn_store_open(&options, &second), TARN_BUSY, "is in use");
    options.read_only = true;
    pid_t child = fork();
    if (child == 0) _exit(tarn_store_open(&options, &second));
    int outcome = 0;
    REQUIRE_EQ(waitpid(child, &outcome, 0), child);
    CHECK(WIFEXITED(outcome) && WEXITSTATUS(outcome) == TARN_BUSY);
    tarn_store_close(store);
    REQUIRE_OK(tarn_store_open(&options, &store));
    tarn_store_close(store);
}

ON_EACH_BACKEND(the_wrong_backend_is_told_which_is_needed) {
    tarn_store_options options = made_by(variant);
    options.backend = backend_named(strcmp(variant, "lmdb") ? "lmdb" : "native");
    expect_refusal(&options, TARN_UNSUPPORTED, words("needs the %s backend", variant));
}

TEST_VARIANTS(a_folder_that_holds_something_else_is_refused_untouched, "shopping.txt", "format") {
    tarn_store_options options = {.path = test_dir(), .backend = backend_named("native")};
    make_file(words("%s/%s", options.path, variant));
    expect_refusal(&options, strcmp(variant, "format") ? TARN_INVALID : TARN_CORRUPT, variant);
}

TEST(a_store_that_has_lost_its_format_file_is_not_overwritten) {
    tarn_store_options options = made_by("native");
    REQUIRE_EQ(remove(words("%s/format", options.path)), 0);
    expect_refusal(&options, TARN_INVALID, "no file named format");
}

ON_EACH_BACKEND(a_store_that_has_lost_its_pages_is_corrupt_and_not_made_afresh) {
    tarn_store_options options = made_by(variant);
    REQUIRE_EQ(remove(words("%s/%s", options.path, strcmp(variant, "lmdb") ? "pages" : "pages.mdb")), 0);
    expect_refusal(&options, TARN_CORRUPT, "is missing");
}

TEST(a_store_is_not_taken_for_a_world) {
    tarn_store_options options = made_by("native");
    tarn_env env;
    tarn_folder folder;
    REQUIRE_OK(tarn_env_resolve(NULL, &env));
    tarn_folder_request request = {
        .path = options.path, .contents = TARN_HOLDS_WORLD, .backend = options.backend};
    CHECK_FAILS(tarn_folder_open(&env, &request, &folder), TARN_INVALID, "holds a page store, not a world");
}

TEST(a_newer_format_is_refused_untouched) {
    tarn_store_options options = made_by("native");
    change_format(options.path, VERSION_AT, TARN_FORMAT_VERSION + 1);
    expect_refusal(&options, TARN_UNSUPPORTED, words("format version %d", TARN_FORMAT_VERSION + 1));
}

TEST(an_unknown_feature_is_refused_untouched) {
    tarn_store_options options = made_by("native");
    write_bytes(options.path, "format", FEATURE_NAME_AT, "a name that fills all its places", 32);
    change_format(options.path, FEATURES_AT + 5, 2);
    expect_refusal(&options, TARN_UNSUPPORTED, "feature \"a name that fills all its places\",");
}

TEST(a_flipped_bit_anywhere_in_the_format_file_is_damage) {
    tarn_store_options options = made_by("native");
    for (uint64_t offset = 0; offset < CHECKSUM_AT + 8; offset++) {
        test_note("byte %" PRIu64, offset);
        flip_bits(options.path, "format", offset, 1);
        expect_refusal(&options, TARN_CORRUPT, "/format is damaged");
        flip_bits(options.path, "format", offset, 1);
    }
}

TEST(a_path_that_cannot_be_a_folder_is_refused) {
    const char *folder = test_dir();
    tarn_store_options options = {.backend = backend_named("native")};
    tarn_store *store;
    make_file(options.path = words("%s/file", folder));
    CHECK_FAILS(tarn_store_open(&options, &store), TARN_INVALID, "/file is not a folder");
    options.path = words("%s/no/parent", folder);
    CHECK_FAILS(tarn_store_open(&options, &store), TARN_NOT_FOUND, "cannot create the folder");
}

TEST(only_a_writable_open_creates_a_store) {
    tarn_store_options options = {.path = test_dir(), .backend = backend_named("native"), .read_only = true};
    tarn_store *store;
    expect_refusal(&options, TARN_NOT_FOUND, "there is no page store");
    options.path = words("%s/new", options.path);
    CHECK_EQ(tarn_store_open(&options, &store), TARN_NOT_FOUND);
    CHECK(access(options.path, F_OK) != 0);
    options.read_only = false;
    REQUIRE_OK(tarn_store_open(&options, &store));
    tarn_store_close(store);
}

static uint64_t changes_left;

static bool may_change(void) {
    return changes_left && changes_left--;
}

static int64_t dying_write(void *context, tarn_fd fd, const void *data, size_t size, uint64_t offset) {
    return may_change() ? tarn_system_files()->write(context, fd, data, size, offset) : -EIO;
}

static int dying_sync(void *context, tarn_fd fd) {
    return may_change() ? tarn_system_files()->sync(context, fd) : -EIO;
}

static int dying_rename(void *context, const char *from, const char *to) {
    return may_change() ? tarn_system_files()->rename(context, from, to) : -EIO;
}

ON_EACH_BACKEND(a_creation_cut_short_at_any_step_is_begun_again) {
    tarn_files files = *tarn_system_files();
    files.write = dying_write;
    files.sync = dying_sync;
    files.rename = dying_rename;
    for (uint64_t steps = 0;; steps++) {
        test_note("after %" PRIu64 " steps", steps);
        tarn_store_options options = {
            .path = test_dir(), .backend = backend_named(variant), .env = &(tarn_env){.files = &files}};
        tarn_store *store;
        changes_left = steps;
        if (!tarn_store_open(&options, &store)) {
            tarn_store_close(store);
            CHECK(steps > 5);
            return;
        }
        options.env = NULL;
        options.read_only = true;
        expect_refusal(&options, TARN_NOT_FOUND, "there is no page store");
        options.read_only = false;
        for (int opening = 0; opening < 2; opening++) {
            REQUIRE_OK(tarn_store_open(&options, &store));
            tarn_store_close(store);
        }
    }
}

static tarn_image earliest;

static int copying_sync_folder(void *context, const char *path) {
    if (!tarn_image_find(&earliest, "format")) {
        tarn_image_free(&earliest);
        REQUIRE_OK(tarn_image_take(earliest.folder, &earliest));
    }
    return tarn_system_files()->sync_folder(context, path);
}

TEST(the_earliest_copy_of_the_format_file_does_not_have_a_store_made_afresh) {
    tarn_files files = *tarn_system_files();
    files.sync_folder = copying_sync_folder;
    tarn_store_options options = {
        .path = test_dir(), .backend = backend_named("native"), .env = &(tarn_env){.files = &files}};
    tarn_store *store;
    char text[5];
    REQUIRE_OK(tarn_image_take(options.path, &earliest));
    REQUIRE_OK(tarn_store_open(&options, &store));
    REQUIRE_OK(tarn_store_write(store, 1, 0, "kept", sizeof text));
    REQUIRE_OK(tarn_store_checkpoint(store));
    tarn_store_close(store);
    const tarn_image_file *format = tarn_image_find(&earliest, "format");
    REQUIRE(format);
    write_bytes(options.path, "format", 0, format->bytes, format->size);
    REQUIRE_OK(tarn_store_open(&options, &store));
    REQUIRE_OK(tarn_store_read(store, 1, 0, text, sizeof text));
    CHECK_STR(text, "kept");
    tarn_store_close(store);
    tarn_image_free(&earliest);
}
