// What an open refuses, and read-only opens.
#include <stdio.h>
#include <sys/stat.h>
#include <tarn/backup.h>

#include "durability/tests/site.h"
#include "foundation/src/checksum.h"
#include "tests/child.h"

static void check_in_use(const void *argument) {
    tarn_open_options options = ((const site *)argument)->options;
    tarn_world *second;
    for (int read_only = 0; read_only < 2; read_only++) {
        options.read_only = read_only;
        CHECK_FAILS(tarn_open(&options, &second), TARN_BUSY, "in use");
        CHECK_CONTAINS(tarn_message(), options.path);
    }
}

STORED_TEST(a_second_open_is_refused_in_this_process_and_in_another) {
    tarn_id port = launch(f, TARN_IMMEDIATE, A(Port), 10);
    for (int read_only = 0; read_only < 2; read_only++) {
        check_in_use(s);
        in_child(check_in_use, s);
        if (!read_only) pay(f, TARN_IMMEDIATE, port, 20);
        s->options.read_only = true;
        crash(s);
        CHECK_EQ(NUMBER(f->direct, port, Wallet), 20);
    }
}

static void change_folder_while_open(const void *backend) {
    static site s;
    site_init(&s, backend, (tarn_open_options){.archive = "archive"});
    site_use_disk(&s);
    REQUIRE_EQ(chdir(s.options.path), 0);
    REQUIRE_EQ(mkdir("elsewhere", 0777), 0);
    s.options.path = "save";
    site_open(&s);
    tarn_id port = launch(&s.f, TARN_IMMEDIATE, A(Port), 10);
    OK(tarn_backup_start(s.f.world, &(tarn_backup_options){.path = "backup"}));
    REQUIRE_EQ(chdir("elsewhere"), 0);
    OK(tarn_backup_wait(s.f.world, 0, NULL));
    pay(&s.f, TARN_IMMEDIATE, port, 20);
    OK(try_close(&s));

    REQUIRE_EQ(chdir(".."), 0);
    CHECK_EQ(rmdir("elsewhere"), 0);
    OK(tarn_restore(
        &(tarn_restore_options){
            .backup = "backup", .archive = "archive", .path = "copy", .backend = s.options.backend},
        NULL));
    for (int restored = 0; restored < 2; restored++) {
        s.options.path = restored ? "copy" : "save";
        s.options.archive = NULL;
        site_open(&s);
        CHECK_EQ(NUMBER(s.f.direct, port, Wallet), 20);
        site_abandon(&s);
    }
}

ON_EACH_BACKEND(relative_paths_of_a_world_its_archive_and_a_backup_survive_a_chdir) {
    in_child(change_folder_while_open, variant);
}

static int sync_any_but_a_parent(void *context, const char *path) {
    return strcmp(path + strlen(path) - 3, "/..") ? tarn_system_files()->sync_folder(context, path) : -EACCES;
}

TEST(folders_that_were_made_for_a_world_need_no_readable_parent) {
    static site s;
    char archive[4096];
    tarn_files files = *tarn_system_files();
    files.sync_folder = sync_any_but_a_parent;
    site_init(&s, "native", (tarn_open_options){.archive = test_dir()});
    s.f.meter.env.files = &files;
    site_open(&s);
    OK(try_close(&s));
    snprintf(archive, sizeof archive, "%s/new", test_dir());
    s.options.archive = archive;
    CHECK_FAILS(try_open(&s), TARN_IO, "/new/..: Permission denied");
}

STORED_TEST(the_wrong_backend_is_told_which_one_the_world_needs) {
    launch(f, TARN_IMMEDIATE, A(Port), 10);
    site_abandon(s);
    const tarn_backend *right = s->options.backend;
    char needs[64];
    snprintf(needs, sizeof needs, "needs the %s backend", right->name);
    s->options.backend = right == tarn_native() ? tarn_lmdb() : tarn_native();
    check_open_refused(s, TARN_UNSUPPORTED, needs);
}

ON_EACH_BACKEND(a_folder_that_holds_something_else_is_refused_untouched) {
    static site s;
    char path[TARN_PATH_SIZE];
    site_init(&s, variant, (tarn_open_options){0});
    OK(tarn_path_join(path, s.options.path, "notes.txt"));
    FILE *notes = fopen(path, "w");
    REQUIRE(notes);
    fputs("not a world", notes);
    fclose(notes);
    check_open_refused(&s, TARN_INVALID, "notes.txt");
    s.options.path = path;
    CHECK_FAILS(try_open(&s), TARN_INVALID, "not a folder");
}

ON_EACH_BACKEND(only_an_open_that_may_create_makes_a_world) {
    static site s;
    char path[TARN_PATH_SIZE];
    site_init(&s, variant, (tarn_open_options){0});
    const char *empty = s.options.path;
    OK(tarn_path_join(path, empty, "missing"));
    for (int way = 0; way < 4; way++) {
        s.options.must_exist = way & 1;
        s.options.read_only = !s.options.must_exist;
        s.options.path = way & 2 ? path : empty;
        CHECK_FAILS(try_open(&s), TARN_NOT_FOUND, s.options.path);
        CHECK(access(path, F_OK) != 0);
    }
    s.options.must_exist = false;
    site_open(&s);
    CHECK(s.report.created);
    OK(try_close(&s));
}

ON_EACH_BACKEND(bad_options_are_refused_before_any_file_is_made) {
    static site s;
    site_init(&s, variant, (tarn_open_options){.cache_bytes = MIB - 1});
    check_open_refused(&s, TARN_INVALID, "cache_bytes");
    site_init(&s, variant, (tarn_open_options){.log_bytes = 256 * KIB - 1});
    check_open_refused(&s, TARN_INVALID, "log_bytes");
    site_init(&s, variant, (tarn_open_options){.revision_bytes = 1});
    check_open_refused(&s, TARN_INVALID, "revision_bytes");
    site_init(&s, variant, (tarn_open_options){.reserved = {[15] = 1}});
    check_open_refused(&s, TARN_UNSUPPORTED, "does not know");
    s.options.reserved[15] = 0;
    s.options.backend = NULL;
    check_open_refused(&s, TARN_INVALID, "backend");
    s.options.path = NULL;
    CHECK_FAILS(try_open(&s), TARN_INVALID, "path");
    CHECK_FAILS(tarn_open(NULL, &s.f.world), TARN_INVALID, "options");
    CHECK_FAILS(tarn_flush(NULL), TARN_INVALID, "null");
    CHECK_FAILS(tarn_checkpoint(NULL), TARN_INVALID, "null");
    CHECK_FAILS(tarn_wait_commit(NULL, 1, 0), TARN_INVALID, "null");
    CHECK_FAILS(tarn_wait_tick(NULL, 1, 0), TARN_INVALID, "null");
}

STORED_TEST(a_world_that_needs_a_newer_library_is_refused_by_name) {
    enum { VERSION = 8, FEATURES = 16, FEATURE_NAME = 32, CHECKSUM = 96 };
    site_abandon(s);
    tarn_image image = image_of(s);
    unsigned char *format = tarn_image_find(&image, "format")->bytes;
    memcpy(format + FEATURE_NAME, "ciphers", 8);
    for (int newer_version = 0; newer_version < 2; newer_version++) {
        format[newer_version ? VERSION : FEATURES] = 32;
        memcpy(format + CHECKSUM, &(uint64_t){tarn_checksum(format, CHECKSUM, 0)}, 8);
        OK(tarn_image_restore(&image));
        check_open_refused(s, TARN_UNSUPPORTED, newer_version ? "version 32" : "feature \"ciphers\"");
    }
    tarn_image_free(&image);
}

static void check_writes_are_refused(fixture *f, tarn_id liner) {
    tarn_access txn = begin_as(f, TARN_IMMEDIATE), commands;
    CHECK_FAILS(tarn_commands_open(f->world, &commands), TARN_REFUSED, "read-only");
    const tarn_access accessors[] = {f->direct, txn, open_snapshot(f)};
    for (size_t i = 0; i < LENGTH(accessors); i++) {
        CHECK_FAILS(PUT(accessors[i], liner, Wallet, 5), TARN_REFUSED, "read-only");
        CHECK_FAILS(mark(accessors[i], liner, C(Wake), 5), TARN_REFUSED, "read-only");
        CHECK_FAILS(tarn_spawn(accessors[i], Port, NULL), TARN_REFUSED, "read-only");
        CHECK_FAILS(tarn_destroy(accessors[i], liner), TARN_REFUSED, "read-only");
    }
    CHECK_FAILS(tarn_fence(f->world), TARN_REFUSED, "read-only");
    CHECK_FAILS(tarn_checkpoint(f->world), TARN_REFUSED, "read-only");
    OK(tarn_commit(txn, NULL));
    OK(tarn_declare(f->world, TARN_SCHEMA(Raft)));
    OK(tarn_flush(f->world));
    OK(tarn_trim(f->world));
    run_background(f);
}

STORED_TEST(a_read_only_open_changes_no_byte_even_of_a_crashed_world_larger_than_its_cache) {
    static tarn_id liners[1500];
    launch_liners(f, LENGTH(liners), liners);
    OK(sweep(f->direct, QUERY(f, .with = TARN_TYPES(Wake)), C(Wake), 77));
    OK(tarn_fence(f->world));
    OK(tarn_flush(f->world));
    uint64_t digest = digest_of(f->direct);
    s->options.cache_bytes = MIB;
    for (int crashed = 1; crashed >= 0; crashed--) {
        crashed ? site_abandon(s) : OK(try_close(s));
        tarn_image image = image_of(s);
        s->options.read_only = true;
        site_open(s);
        CHECK_EQ(s->report.recovered, crashed);
        CHECK_EQ(s->report.commits_replayed, crashed ? LENGTH(liners) : 0);
        CHECK_EQ(stats_of(f).pages_written > 0, crashed);
        check_writes_are_refused(f, liners[9]);
        CHECK_EQ(digest_of(f->direct), digest);
        CHECK(stats_of(f).cache_bytes <= MIB);
        OK(tarn_image_compare(&image));
        OK(try_close(s));
        OK(tarn_image_compare(&image));
        tarn_image_free(&image);
        s->options.read_only = false;
        site_open(s);
    }
}

STORED_TEST(an_open_that_finds_no_memory_leaks_none_and_loses_nothing) {
    tarn_id liners[10];
    launch_liners(f, LENGTH(liners), liners);
    OK(tarn_checkpoint(f->world));
    OK(tarn_add(f->direct, liners[1], VALUE(Heat, 5)));
    OK(PUT(f->direct, liners[1], Heat, 6));
    OK(tarn_fence(f->world));
    OK(tarn_flush(f->world));
    uint64_t before = fingerprint(f), refused = 0;
    site_abandon(s);
    tarn_open_options options = s->options;
    options.schema = SITE_SCHEMA;
    for (tarn_status status = TARN_NO_MEMORY; status;) {
        test_note("request %" PRIu64, ++refused);
        f->meter.failing = f->meter.requests + refused;
        status = tarn_open(&options, &f->world);
        if (status) REQUIRE_EQ(status, TARN_NO_MEMORY);
        f->meter.failing = 0;
        site_abandon(s);
    }
    CHECK(refused > 50);
    site_open(s);
    CHECK_EQ(fingerprint(f), before);
}
