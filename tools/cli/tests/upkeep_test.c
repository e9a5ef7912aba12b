// backup, restore, log and compact.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <tarn/backup.h>
#include <unistd.h>

#include "tools/cli/tests/harbor.h"

static const char *anns_gold(const char *world) {
    return json_at(tarn_says("get", world, ANN, "--json"), "components/Wallet/value/gold");
}

// Every id and value.
static char *contents_of(const char *world) {
    return strdup(tarn_says("sql", world, "--csv",
                            "SELECT * FROM Ship ORDER BY 1; SELECT * FROM Port; SELECT * FROM Score"));
}

static void check_holds(const char *world, const char *contents) {
    CHECK_CONTAINS(tarn_says("verify", world), "is sound");
    char *found = contents_of(world);
    CHECK_STR(found, contents);
    free(found);
}

ON_EACH_BACKEND(a_backup_restores_onto_either_backend_and_overwrites_nothing) {
    const char *world = harbor_crashed(variant), *folder = test_dir(), *file = path_in(folder, "backup");
    const char *same = path_in(folder, "same"), *other = path_in(folder, "other");
    const char *backend = strcmp(variant, "lmdb") ? "lmdb" : "native";
    char *contents = contents_of(world);
    CHECK_CONTAINS(tarn_says("backup", world, file), "holds tick 3, commit ");
    CHECK_STR(json_at(tarn_says("backup", world, file, "--json", "--level", "3"), "tick"), "3");
    CHECK_CONTAINS(json_at(tarn_says("restore", file, same, "--json"), "backend"), variant);
    CHECK_CONTAINS(tarn_says("restore", file, other, "--backend", backend), "is restored to tick 3, commit ");
    CHECK_CONTAINS(json_at(tarn_says("info", other, "--json"), "backend"), backend);
    check_holds(same, contents);
    check_holds(other, contents);
    free(contents);

    CHECK_FAILS(run_tarn("restore", same, file), 2, "is a folder");
    CHECK_FAILS(run_tarn("verify", file), 1, "is a backup, not a world");
    REQUIRE(!truncate(file, 200));
    uint64_t before = folder_digest(folder);
    CHECK_FAILS(run_tarn("restore", file, path_in(folder, "new")), 5, file);
    CHECK_FAILS(run_tarn("restore", path_in(folder, "none"), path_in(folder, "new")), 3, "none");
    CHECK_FAILS(run_tarn("backup", world, path_in(same, "format")), 1, "format");
    tarn_says("backup", world, file = path_in(test_dir(), "backup"));
    CHECK_FAILS(run_tarn("restore", file, same), 1, same);
    CHECK_EQ(folder_digest(folder), before);
}

typedef struct chain {
    const char *path, *archive, *backup;
    tarn_world *world;
} chain;

// It is backed up at tick 2, and left open at tick 6.
static chain start_chain(const char *backend) {
    chain c = {test_dir(), test_dir(), path_in(test_dir(), "backup"), NULL};
    c.world = harbor_open(c.path, backend, c.archive);
    harbor_tick(c.world, 2);
    MUST(tarn_backup(c.world, &(tarn_backup_options){.path = c.backup}, NULL));
    harbor_tick(c.world, 4);
    MUST(tarn_archive_flush(c.world));
    return c;
}

static const char *gold_at(const chain *c, const char *flag, const char *target) {
    const char *copy = test_dir();
    tarn_says("restore", c->backup, copy, "--archive", c->archive, flag, target);
    return anns_gold(copy);
}

ON_EACH_BACKEND(the_log_gives_targets_that_restore_lands_on) {
    chain c = start_chain(variant);
    outcome run = run_tarn("log", c.path, "--archive", c.archive);
    CHECK_FAILS(run, 0, "is in use, so these are only the commits that it has archived");
    CHECK_CONTAINS(run.out, "Z  106\n");
    MUST(tarn_close(c.world));
    CHECK_FAILS(run_tarn("log", c.path), 0, "Earlier commits need --archive");

    char *log = strdup(tarn_says("log", c.path, "--archive", c.archive, "--entity", ANN, "--json"));
    char time[64] = "", commit[32] = "";
    CHECK(!strstr(strstr(log, "\"tag\":101"), "\"tag\":0"));
    // Ann's spawn and a change of her state come first.
    CHECK_STR(json_at(log, "6/tag"), "105");
    CHECK_STR(json_at(log, "6/tick"), "4");
    snprintf(commit, sizeof commit, "%s", json_at(log, "6/commit"));
    sscanf(json_at(log, "6/time"), "\"%63[^\"]", time);
    free(log);

    CHECK_STR(gold_at(&c, NULL, NULL), "60");
    CHECK_STR(gold_at(&c, "--to-tick", "3"), "30");
    CHECK_STR(gold_at(&c, "--to-commit", commit), "40");
    CHECK_STR(gold_at(&c, "--to-time", time), "40");
    CHECK_FAILS(run_tarn("restore", c.backup, test_dir(), "--archive", c.archive, "--to-tick", "1"), 3,
                "before");
    CHECK_FAILS(run_tarn("restore", c.backup, test_dir(), "--to-tick", "5"), 0, "needs --archive");
}

TEST(a_time_is_local_unless_it_has_a_zone) {
    const char *file = path_in(test_dir(), "backup");
    tarn_says("backup", harbor_closed("native"), file);
    const char *const same[] = {"2001-07-01 14:30", "2001-07-01T12:30:00Z", "2001-07-01T07:00:00.0-05:30"};
    for (size_t i = 0; i < 3; i++)
        CHECK_FAILS(run_tarn("restore", file, test_dir(), "--to-time", same[i]), 3, "2001-07-01T12:30:00");
    const char *const bad[] = {"yesterday", "2026-02-30T10:00Z", "2026-03-29 02:30", "1969-01-01T00:00Z",
                               "2026-01-01T10:00x"};
    for (size_t i = 0; i < 5; i++)
        CHECK_FAILS(run_tarn("restore", file, "w", "--to-time", bad[i]), 2, "takes a time such as");
    CHECK_FAILS(run_tarn("restore", file, "w", "--to-time", "2026-10-25 02:30"), 2, "happens twice");
}

TEST(a_crashed_world_s_own_log_has_its_commits) {
    const char *text = tarn_says("log", harbor_crashed("native"), "--entity", ANN);
    CHECK_CONTAINS(text, "    commit        tick  time                            tag\n");
    CHECK_CONTAINS(text, "Z  103\n");
}

static const char *sparse_world(const char *backend) {
    const char *path = test_dir();
    tarn_world *world = harbor_open(path, backend, NULL);
    harbor_tick(world, 3);
    harbor_crowd(world, 20000, 100);
    MUST(tarn_close(world));
    return path;
}

ON_EACH_BACKEND(compact_gives_disk_back_and_keeps_everything) {
    const char *world = sparse_world(variant);
    char *contents = contents_of(world);
    uint64_t tick = strtoull(json_at(tarn_says("info", world, "--json"), "tick"), NULL, 10);
    const char *text = tarn_says("compact", world, "--json");
    uint64_t before = strtoull(json_at(text, "bytes_before"), NULL, 10);
    if (!strcmp(variant, "native")) CHECK(strtoull(json_at(text, "bytes_after"), NULL, 10) < before / 2);
    check_holds(world, contents);
    CHECK_EQ(strtoull(json_at(tarn_says("info", world, "--json"), "tick"), NULL, 10), tick);
    free(contents);
}

TEST(compact_ends_a_chain_only_when_told_to) {
    chain c = start_chain("native");
    MUST(tarn_close(c.world));
    uint64_t before = folder_digest(c.path);
    CHECK_FAILS(run_tarn("compact", c.path), 1, "give it with --archive FOLDER");
    CHECK_FAILS(run_tarn("compact", c.path, "--archive", path_in(c.path, "mistyped")), 3, "mistyped");
    CHECK_EQ(folder_digest(c.path), before);
    CHECK_CONTAINS(tarn_says("info", c.path), "archive:         kept\n\n");
    tarn_says("compact", c.path, "--archive", c.archive);
    CHECK_STR(gold_at(&c, NULL, NULL), "60");
    CHECK_FAILS(run_tarn("compact", c.path, "--no-archive"), 0, "take a new backup");
    CHECK_STR(json_at(tarn_says("info", c.path, "--json"), "archive"), "false");
}

TEST(compact_takes_the_archive_of_a_world_that_crashed_before_it_wrote_any) {
    chain c = {test_dir(), test_dir(), path_in(test_dir(), "backup"), NULL};
    c.world = harbor_open(c.path, "native", c.archive);
    MUST(tarn_backup(c.world, &(tarn_backup_options){.path = c.backup}, NULL));
    harbor_tick(c.world, 2);
    tarn_abandon(c.world);
    CHECK_FAILS(run_tarn("compact", c.path, "--archive", c.path), 3, "cannot read an archive");
    CHECK_EQ(run_tarn("compact", c.path, "--archive", c.archive).code, 0);
    CHECK_STR(gold_at(&c, NULL, NULL), "20");
}

TEST(an_import_says_that_it_has_ended_the_chain) {
    chain c = start_chain("native");
    MUST(tarn_close(c.world));
    const char *table = "name,price\nrope,3\n";
    uint64_t before = folder_digest(c.path);
    CHECK_FAILS(run_tarn_with(table, 0, WORDS("import", c.path, "-", "--archetype", "Item")), 1,
                "give it with --archive FOLDER");
    CHECK_EQ(folder_digest(c.path), before);
    CHECK_FAILS(
        run_tarn_with(table, 0, WORDS("import", c.path, "-", "--archetype", "Item", "--archive", c.archive)),
        0, "take a new backup, as the archive cannot restore past this point: bulk mode");
    CHECK_STR(tarn_says("sql", c.path, "--csv", "SELECT name, price FROM Item"), table);
    CHECK_CONTAINS(tarn_says("info", c.path), "taken since goes on: bulk mode");
    CHECK_CONTAINS(json_at(tarn_says("info", c.path, "--json"), "chain_end"), "bulk mode");
}

ON_EACH_BACKEND(a_refused_import_leaves_the_world_closed) {
    const char *world = harbor_closed(variant);
    char *contents = contents_of(world);
    const char *tables[] = {"nothing\n1\n", "gold\n1\nmuch\n", "gold,home\n1,0\n2,6553601\n"};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        CHECK(run_tarn_with(tables[i], 0, WORDS("import", world, "-", "--archetype", "Ship")).code);
        CHECK_STR(json_at(tarn_says("info", world, "--json"), "closed"), "true");
        check_holds(world, contents);
    }
    free(contents);
}

TEST(a_restore_says_that_its_archive_is_empty) {
    const char *file = path_in(test_dir(), "backup");
    tarn_says("backup", harbor_closed("native"), file);
    CHECK_FAILS(run_tarn("restore", file, test_dir(), "--archive", test_dir()), 0,
                "only the backup was restored");
}

TEST(a_whole_world_is_imported_with_a_limit_on_its_lines) {
    char *lines = strdup(tarn_says("export", harbor_closed("native")));
    const char *copy = path_in(test_dir(), "copy");
    CHECK_FAILS(run_tarn_with(lines, 0, WORDS("import", copy, "-", "--max-line", "100")), 1, "100");
    CHECK_CONTAINS(output_of(run_tarn_with(lines, 0, WORDS("import", copy, "-", "--max-line", "9000"))),
                   "at tick 3");
    free(lines);
}

static terminal screen;

TEST(long_work_shows_progress_on_a_terminal_and_wipes_it) {
    const char *world = harbor_closed("native"), *file = path_in(test_dir(), "backup");
    const char *const *commands[] = {WORDS("verify", world), WORDS("compact", world),
                                     WORDS("backup", world, file), WORDS("restore", file, test_dir())};
    for (size_t i = 0; i < 4; i++) {
        terminal_start(&screen, false, commands[i]);
        CHECK_EQ(terminal_end(&screen), 0);
        CHECK(!strncmp(screen.screen, "\r\033[K", 4));
        CHECK_CONTAINS(screen.screen + 4, "\r\033[K/");
    }
    terminal_start(&screen, false, WORDS("verify", world, "-q"));
    CHECK_EQ(terminal_end(&screen), 0);
    CHECK(!strchr(screen.screen, '\033'));
}

// The program cannot get past its first word of progress, so the signal comes in the middle of its writing.
static int interrupt(const char *folder, int signal, const char *const *words) {
    uint64_t before = folder_digest(folder);
    terminal_start(&screen, true, words);
    for (int i = 0; i < 10000 && folder_digest(folder) == before; i++) usleep(1000);
    CHECK(folder_digest(folder) != before);
    kill(screen.child, signal);
    return terminal_end(&screen);
}

ON_EACH_BACKEND(a_signal_leaves_the_world_whole_and_nothing_half_made) {
    const char *world = sparse_world(variant), *folder = test_dir(), *file = path_in(folder, "backup");
    char *contents = contents_of(world);
    uint64_t before = folder_digest(folder);
    CHECK_EQ(interrupt(folder, SIGINT, WORDS("backup", world, file)), 130);
    CHECK_EQ(folder_digest(folder), before);

    tarn_says("backup", world, file);
    before = folder_digest(folder);
    CHECK_EQ(interrupt(folder, SIGTERM, WORDS("restore", file, path_in(folder, "copy"))), 143);
    CHECK_EQ(folder_digest(folder), before);

    CHECK_EQ(interrupt(world, SIGINT, WORDS("compact", world)), 130);
    check_holds(world, contents);
    free(contents);
}
