// info, get and verify.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/cli/tests/harbor.h"

ON_EACH_BACKEND(info_shows_the_schema_and_the_counts) {
    const char *text = tarn_says("info", harbor_closed(variant));
    CHECK_CONTAINS(text, variant);
    CHECK_CONTAINS(text, "state:           closed\ntick:            3\n");
    CHECK_CONTAINS(text, "entities:        4\n");
    CHECK_CONTAINS(
        text,
        "archetypes:\n  Port: 1 entity, closed; has Port\n  Ship: 2 entities; has Hull, Position, Wallet\n"
        "  Tanker: 1 entity, parent Ship\n\nresources and events:\n  Score: 1 entity\n");
    CHECK_CONTAINS(text, "    name: string(12)\n    berths[2]: struct\n      x: f32\n");
    CHECK_CONTAINS(text, "    home: link to Port, clear\n");
    CHECK_CONTAINS(text, "  Wallet: Versioned, 8 bytes, revision 2\n");
    CHECK_CONTAINS(text, "indexes:\n  ByGold: Wallet(gold), sparse\n");

    text = tarn_says("info", "--json", harbor_crashed(variant));
    CHECK_CONTAINS(json_at(text, "backend"), variant);
    CHECK_STR(json_at(text, "format_version"), "1");
    CHECK_STR(json_at(text, "closed"), "false");
    CHECK_STR(json_at(text, "tick"), "3");
    CHECK_STR(json_at(text, "archetypes/1/entities"), "2");
    CHECK_STR(json_at(text, "archetypes/2/parent"), "\"Ship\"");
    CHECK_STR(json_at(text, "archetypes/3/hidden"), "true");
    CHECK_STR(json_at(text, "components/0/fields/1/fields/1/offset"), "4");
    CHECK_STR(json_at(text, "indexes/0/fields"), "[\"gold\"]");
    CHECK_STR(json_at(text, "indexes/1"), NULL);
}

ON_EACH_BACKEND(get_shows_every_state_of_a_component) {
    const char *world = harbor_crashed(variant);
    CHECK_STR(tarn_says("get", world, "0x10002"),
              "entity:    65538 (route 2, key 1)\n"
              "archetype: Ship\n"
              "location:  cluster 0, slot 0\n\n"
              "Hull: enabled\n  name = \"Ann\"\n  home = 65537\n  serial = 7\n"
              "Position: disabled\n  x = 1.5\n  y = 2\n"
              "Wallet: enabled\n  gold = 30\n"
              "Cursed: enabled, added\n");
    const char *text = tarn_says("get", world, BOB);
    CHECK_CONTAINS(text, "slot 1\n");
    CHECK_CONTAINS(text, "name = \"=\\u001b[2J\\\"b\\\"\"\n  home = 0\n  serial = 18446744073709551615\n");
    CHECK_CONTAINS(text, "Wallet: absent\n");
    CHECK_STR(json_at(tarn_says("get", world, DOVER, "--json"), "components/Port/value"),
              "{\"name\":\"Dover\",\"berths\":[{\"x\":1,\"y\":2},{\"x\":0.1,\"y\":-4}],\"seal\":\"be01\","
              "\"depth\":\"NaN\"}");
    CHECK_STR(json_at(tarn_says("get", world, ANN, "--json"), "components/Position/state"), "\"disabled\"");
    CHECK_FAILS(run_tarn("get", world, "6553602"), 3, "Ship #100 is not alive");
    CHECK_FAILS(run_tarn("get", world, "0"), 3, "null");
}

TEST(get_takes_an_entity_as_messages_name_it) {
    const char *world = harbor_closed("native");
    CHECK_CONTAINS(tarn_says("get", world, "Ship#2"), "entity:    " BOB);
    CHECK_CONTAINS(tarn_says("get", world, "Tanker #1"), "entity:    " CY);
    CHECK_FAILS(run_tarn("get", world, "Ship#100"), 3, "Ship #100 is not alive");
    CHECK_FAILS(run_tarn("get", world, "Shp#1"), 3, "did you mean 'Ship'");
    CHECK_FAILS(run_tarn("get", world, "Ship#"), 2, "the key");
    CHECK_FAILS(run_tarn("get", world, "Ship#0x1000000000001"), 2, "too large");
    CHECK_FAILS(run_tarn("get", world, "#1"), 2, "ID");
}

TEST(info_tells_a_missing_world_and_a_closed_one_with_commits_since_its_tick) {
    const char *path = harbor_closed("native");
    CHECK_FAILS(run_tarn("info", path_in(path, "nope")), 3, "there is no world at");
    tarn_world *world;
    tarn_access access;
    MUST(tarn_open(&(tarn_open_options){.path = path, .backend = tarn_native()}, &world));
    MUST(tarn_direct_open(world, &access));
    MUST(tarn_destroy(access, strtoull(BOB, NULL, 10)));
    MUST(tarn_close(world));
    CHECK_CONTAINS(tarn_says("info", path), "closed, with commits after its last tick\n");
}

// Changes every copy of the text in the file.
static void spoil(const char *path, const char *text) {
    int fd = open(path, O_RDWR | O_CLOEXEC);
    REQUIRE(fd >= 0);
    size_t length = (size_t)lseek(fd, 0, SEEK_END);
    char *bytes = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(bytes != MAP_FAILED && memmem(bytes, length, text, strlen(text)));
    for (char *at; (at = memmem(bytes, length, text, strlen(text)));) *at ^= 1;
    munmap(bytes, length);
    close(fd);
}

ON_EACH_BACKEND(damage_is_reported_with_its_place_and_never_served) {
    const char *world = harbor_closed(variant), *file = strcmp(variant, "lmdb") ? "pages" : "pages.mdb";
    CHECK_CONTAINS(tarn_says("verify", world), "is sound at tick 3");
    CHECK_STR(json_at(tarn_says("verify", world, "--json"), "findings"), "[]");
    spoil(path_in(world, file), "Dover");

    outcome run = run_tarn("verify", world);
    CHECK_FAILS(run, 5, "restore a backup");
    CHECK_CONTAINS(run.out, "fault in ");
    CHECK_CONTAINS(run.out, file);
    run = run_tarn("verify", world, "--json");
    CHECK_EQ(run.code, 5);
    CHECK_STR(json_at(run.out, "sound"), "false");
    CHECK_CONTAINS(json_at(run.out, "findings/0/file"), file);
    if (!strcmp(variant, "native"))
        CHECK(strtoull(json_at(run.out, "findings/0/position"), NULL, 10) >= TARN_PAGE_SIZE);

    CHECK_FAILS(run_tarn("get", world, DOVER), 5, file);
    CHECK_FAILS(run_tarn("sql", world, "SELECT name FROM Port"), 5, file);
    CHECK_FAILS(run_tarn("sql", world, "SELECT name FROM Port WHERE entity = 65537"), 5, file);
    CHECK_FAILS(run_tarn("sql", world, "SELECT count(*) FROM Port WHERE name > 'A'"), 5, file);
    CHECK_FAILS(run_tarn("backup", world, path_in(test_dir(), "backup")), 5, file);
    CHECK_STR(tarn_says("sql", world, "--csv", "SELECT count(Hull_name) n FROM Ship"), "n\n3\n");

    spoil(path_in(world, "format"), variant);
    run = run_tarn("verify", world);
    CHECK_EQ(run.code, 5);
    CHECK_CONTAINS(run.out, "fault in format");
}
