// Each of tarn_verify's checks of a world's structures can fire. The faults are made in an open world, so
// its checkpoint gives them valid checksums.
#include "durability/tests/findings.h"
#include "ecs/src/entity_map.h"

enum { PORTS = 5000, SHIPS = 70, HOLE = 5 };

static site s;
static tarn_accessor *accessor;
static tarn_arch *ships, *ports;
static tarn_slot *wallet, *heat;
static tarn_id survivor; // a Port whose entry is in the tree

// The cache is large and nothing else runs, so the page stays where it is.
static void *page_of(tarn_column *column, uint64_t page) {
    void *data;
    tarn_epoch_enter(&accessor->epoch);
    OK(tarn_page_get(column, page, TARN_FOR_WRITE, &accessor->epoch, &data));
    tarn_epoch_leave(&accessor->epoch);
    return data;
}

#define WORDS(column) ((uint64_t *)page_of((column), 0))
#define ENTRIES(arch) ((uint32_t *)page_of((arch)->map, 0))

static void put_in_tree(uint64_t route, uint64_t key, uint32_t entry) {
    uint64_t stored = __builtin_bswap64(route << 48 | key);
    for (uint64_t page = 0; page < 2; page++) page_of(s.f.world->trees[true].column, page);
    tarn_epoch_enter(&accessor->epoch);
    REQUIRE(tarn_btree_put(&s.f.world->trees[true], &accessor->reach, &stored, &entry));
    tarn_epoch_leave(&accessor->epoch);
}

static void write_column(uint64_t id) {
    tarn_column *column;
    OK(tarn_column_open(s.f.world->store, id, true, &column));
    WORDS(column)[0] = 1;
}

// Ship N is in row N - 1, and the one in row HOLE is dead. The first has Heat.
static void build(void) {
    static tarn_id ids[PORTS];
    site_init(&s, "native", (tarn_open_options){0});
    site_open(&s);
    spawn_many(s.f.direct, A(Port), PORTS, 100, ids);
    for (size_t i = 1; i < PORTS; i++) OK(tarn_destroy(s.f.direct, ids[i]));
    survivor = ids[0];
    spawn_many(s.f.direct, A(Ship), SHIPS, 9000, ids);
    OK(tarn_add(s.f.direct, ids[0], VALUE(Heat, 40)));
    OK(tarn_fence(s.f.world));
    OK(tarn_trim(s.f.world));
    OK(tarn_destroy(s.f.direct, ids[HOLE]));
    OK(try_close(&s));
}

static tarn_slot *slot_of(const tarn_arch *arch, const tarn_component *component) {
    tarn_comp *comp;
    OK(tarn_resolve_component(accessor, component, &comp));
    return tarn_slot_find(arch, comp);
}

static void reopen(const tarn_image *sound) {
    OK(tarn_image_restore(sound));
    site_open(&s);
    accessor = tarn_accessor_of(s.f.direct);
    OK(tarn_resolve_archetype(accessor, A(Ship), &ships));
    OK(tarn_resolve_archetype(accessor, A(Port), &ports));
    wallet = slot_of(ships, C(Wallet));
    heat = slot_of(ships, C(Heat));
    REQUIRE_EQ(ports->in_tree, 1);
}

static void expect_faults(uint64_t count, const char *words) {
    test_note("expecting: %s", words);
    const findings *found = verify_site(&s);
    const finding *fault = finding_with(found, words);
    CHECK_EQ(found->status, TARN_CORRUPT);
    CHECK_EQ(found->report.faults, count);
    REQUIRE(fault);
    CHECK_STR(fault->file, "pages");
    CHECK(fault->position && fault->position % TARN_PAGE_SIZE == 0);
}

// The statement leads to `count` faults, one of which has the words.
#define FAULTS(count, words, ...) \
    (reopen(&sound), (__VA_ARGS__), OK(try_close(&s)), expect_faults(count, words))

TEST(each_disagreement_between_a_worlds_structures_is_a_fault) {
    build();
    tarn_image sound = image_of(&s);
    CHECK_EQ(verify_site(&s)->count, 0);

    FAULTS(1, "row 1 holds Ship #2, which the map lacks", ENTRIES(ships)[2] = 0);
    FAULTS(2, "row 1 holds Ship #2, which the map puts elsewhere", ENTRIES(ships)[2] = 3);
    FAULTS(1, "puts Ship #6 in row 5, which is empty", ENTRIES(ships)[HOLE + 1] = HOLE + 1);
    FAULTS(2, "puts Ship #2 in row 1, which holds another id", WORDS(ships->ids)[1] = WORDS(ships->ids)[2]);
    FAULTS(1, "row 1 of Ship holds an id of route", WORDS(ships->ids)[1] ^= 1);
    FAULTS(1, "Ship #70, which was never issued", ships->next_key--);
    FAULTS(2, "Ship #0, which was never issued", ENTRIES(ships)[0] = 1);
    FAULTS(1, "row 69 of Ship is occupied, and is past the last", ships->rows--);

    FAULTS(1, "gives Ship 70 entities, and there are 69", ships->live++);
    FAULTS(1, "gives Ship 2 entities with Heat, and there are 1", heat->present++);
    FAULTS(1, "gives Ship 68 entities with an enabled Wallet, and there are 69", wallet->enabled--);
    FAULTS(1, "gives Port 2 entries in the map's tree, and there are 1", ports->in_tree++);
    FAULTS(1, "gives Port 1 dead entries", ports->tombstones++);
    FAULTS(1, "gives Ship 6 entities at home, and there are 5", ships->map->directory.at_home++);
    FAULTS(1, "in the catalog", ships->live = ships->rows + 1);

    FAULTS(2, "in row 3 of Ship, Wallet is enabled, and absent", WORDS(ships->masks)[wallet->mask_word] ^= 8);
    FAULTS(1, "in row 5 of Ship, Heat is left from a dead entity", WORDS(heat->masks)[0] |= 1 << HOLE);
    FAULTS(3, "Wallet is absent, though the archetype is closed", memset(WORDS(ports->masks) + 1, 0, 16));
    FAULTS(1, "in row 0 of Ship, Heat has no value", OK(tarn_column_prepare_drop(heat->values, 0, 1)),
           tarn_column_drop(heat->values, 0, 1));

    FAULTS(1, "both the map and its tree hold Port #1", ENTRIES(ports)[tarn_id_key(survivor)] = 1);
    FAULTS(2, "puts Port #1 in row 8, which is empty", put_in_tree(ports->route, tarn_id_key(survivor), 9));
    FAULTS(1, "holds route 900, which is not stored", put_in_tree(900, 1, 1));
    FAULTS(1, "miscounts the entries", WORDS(s.f.world->trees[true].column)[0]++);

    FAULTS(1, "belongs to nothing", write_column(tarn_space_of(900, TARN_IDS_COLUMN, 0)));
    FAULTS(1, "belongs to nothing",
           write_column(tarn_space_of(ports->route, TARN_VALUES_COLUMN, heat->comp->number)));
    FAULTS(1, "belongs to nothing", write_column(slot_of(ships, C(Glow))->space));
    FAULTS(1, "belongs to nothing", write_column((uint64_t)1 << 40));
    tarn_image_free(&sound);
}

// The fault is in memory alone, and reaches the disk in a record that a sound checkpoint is followed by.
TEST(a_fault_that_only_the_log_holds_is_found_by_the_replay) {
    build();
    site_open(&s);
    accessor = tarn_accessor_of(s.f.direct);
    OK(tarn_resolve_archetype(accessor, A(Ship), &ships));
    ships->next_key = 2;
    launch(&s.f, TARN_IMMEDIATE, A(Ship), 10);
    site_abandon(&s);
    const findings *found = verify_site(&s);
    CHECK_EQ(found->status, TARN_CORRUPT);
    CHECK(finding_with(found, "once the log is replayed") || finding_with(found, "/log-2-1 at byte"));
}
