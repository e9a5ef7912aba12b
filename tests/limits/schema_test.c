// The largest schemas that a world can store, and the smallest that it refuses.
#include <stdio.h>

#include "tests/limits/crowd.h"

STORED_TEST(a_world_stores_4096_components_and_one_entity_can_have_them_all) {
    crowd *all = crowd_of(0);
    size_t room = TARN_MAX_COMPONENTS - stats_of(f).components;
    CHECK_REFUSED(f, declare_components(f, 0, room + 1), TARN_LIMIT, "at most 4096 components");
    OK(declare_components(f, 0, room));

    static tarn_value values[TARN_MAX_COMPONENTS + 1];
    for (uint32_t i = 0; i < LENGTH(values); i++)
        values[i] = (tarn_value){tarn_component_at(f->world, i % TARN_MAX_COMPONENTS), NULL, false};
    tarn_values every = {values, TARN_MAX_COMPONENTS}, too_many = {values, LENGTH(values)};
    tarn_id born, given = spawn(f->direct, A(Ship), 10);
    CHECK_REFUSED(f, tarn_add_values(f->direct, given, too_many), TARN_INVALID, "4096");
    CHECK_REFUSED(f, tarn_spawn_values(f->direct, A(Ship), 1, NULL, too_many), TARN_INVALID, "4096");
    OK(tarn_add_values(f->direct, given, every));
    OK(tarn_spawn_values(f->direct, A(Ship), 1, &born, every));
    OK(tarn_remove_components(f->direct, given, all->list, room));

    s->options.read_only = true;
    OK(tarn_flush(f->world));
    crash(s);
    CHECK_MATCHES(f->direct, QUERY(f, .with = {all->list[0], all->list[room - 1], C(Cursed)}), born);
    CHECK_MATCHES(f->direct, QUERY(f, .with = {C(Cursed)}, .without = {all->list[room - 1]}), given);
    s->options.read_only = false;
    crash(s);
    CHECK_REFUSED(f, declare_components(f, room, room + 1), TARN_LIMIT, "at most 4096 components");
}

STORED_TEST(a_world_stores_65535_archetypes) {
    crowd *all = crowd_of(8);
    size_t room = TARN_MAX_ARCHETYPES - stats_of(f).archetypes;
    all->archetypes[room - 1].parent = A(Tanker);
    OK(declare_archetypes(f, 0, room));
    CHECK_EQ(stats_of(f).stored_bytes, 0);
    tarn_id first = spawn(f->direct, &all->archetypes[0], 10);
    tarn_id last = spawn(f->direct, &all->archetypes[room - 1], 20);
    CHECK_EQ(tarn_id_route(last), 65535);
    check_it_lasts(s);
    CHECK_REFUSED(f, declare_archetypes(f, room, room + 1), TARN_LIMIT, "at most 65535");
    CHECK_MATCHES(f->direct, QUERY(f, .with = TARN_TYPES(Wallet, Fuel)), first, last);
    CHECK_MATCHES(f->direct, QUERY(f, .archetype = A(Ship)), last);
    CHECK_EQ(NUMBER(f->direct, last, Fuel), 21);
}

// One entity is four times the cache, and a cluster's masks fill a quarter of a page.
STORED_TEST(an_archetype_stores_256_components_of_16_kib, TINY_CACHE) {
    crowd *all = crowd_of(TARN_MAX_COMPONENT_SIZE);
    all->archetypes[0] = (tarn_archetype){"Full", NULL, all->list, .component_count = TARN_MAX_LISTED};
    all->archetypes[1] = (tarn_archetype){"Over", NULL, all->list, .component_count = TARN_MAX_LISTED + 1};
    CHECK_REFUSED(f, declare_archetypes(f, 0, 2), TARN_LIMIT, "Over has 257 components");
    OK(declare_archetypes(f, 0, 1));
    tarn_id id;
    OK(tarn_spawn_values(f->direct, all->archetypes, 1, &id, crowd_values(TARN_MAX_LISTED, 100)));
    tarn_values newer = crowd_values(TARN_MAX_LISTED, 500);
    for (size_t i = 0; i < newer.count; i++)
        OK(tarn_set_value(f->direct, id, all->list[i], newer.items[i].data));
    check_it_lasts(s);
    check_crowd_values(f->direct, id, TARN_MAX_LISTED, 500);
}

STORED_TEST(the_last_of_256_listed_components_has_masks_of_its_own_in_every_cluster) {
    crowd *all = crowd_of(0);
    const tarn_component *last = all->list[TARN_MAX_LISTED - 1];
    all->archetypes[0] = (tarn_archetype){"Full", NULL, all->list, .component_count = TARN_MAX_LISTED};
    OK(declare_archetypes(f, 0, 1));
    tarn_id ids[200];
    OK(tarn_spawn_values(f->direct, all->archetypes, LENGTH(ids), ids, crowd_values(TARN_MAX_LISTED, 0)));
    for (size_t i = 63; i < LENGTH(ids); i += 64) OK(tarn_set_enabled(f->direct, ids[i], last, false));
    check_it_lasts(s);
    CHECK_MATCHES(f->direct, QUERY(f, .disabled = {last}), ids[63], ids[127], ids[191]);
    CHECK_EQ(count_of(f->direct, QUERY(f, .with = {all->list[0], all->list[254]})), LENGTH(ids));
}

WORLD_TEST(a_component_that_is_given_twice_is_noticed_in_any_slot) {
    crowd *all = crowd_of(8);
    all->archetypes[0] = (tarn_archetype){"Full", NULL, all->list, .component_count = TARN_MAX_LISTED};
    OK(declare_archetypes(f, 0, 1));
    OK(declare_components(f, 0, 300));
    tarn_id id;
    OK(tarn_spawn_values(f->direct, all->archetypes, 1, &id, crowd_values(300, 7)));
    check_crowd_values(f->direct, id, 300, 7);
    static const size_t slots[] = {0, 63, 64, 255, 256, 299};
    for (size_t i = 0; i < LENGTH(slots); i++) {
        tarn_value twice = {all->list[slots[i]], NULL, false}, other = {all->list[1], NULL, false};
        for (size_t count = 1; count <= 2; count++)
            CHECK_REFUSED(f,
                          tarn_spawn_values(f->direct, all->archetypes, count, NULL,
                                            (tarn_values){(tarn_value[]){twice, other, twice}, 3}),
                          TARN_INVALID, "is given twice");
    }
    // A SingleVersion component that is left out is disabled, though slots 64 and 256 further on are given.
    tarn_id pair[2];
    OK(tarn_spawn_values(f->direct, all->archetypes, LENGTH(pair), pair,
                         TARN_VALUES({all->list[65], NULL, false}, {all->list[257], NULL, false})));
    id = pair[1];
    CHECK_EQ(state_of(f->direct, id, all->list[1]), TARN_STATE_DISABLED);
    CHECK_EQ(state_of(f->direct, id, all->list[65]), TARN_STATE_ENABLED);
}

STORED_TEST(an_archetype_has_63_ancestors_and_no_more) {
    crowd *all = crowd_of(8);
    for (size_t i = 0; i <= 64; i++) {
        all->archetypes[i].parent = i ? &all->archetypes[i - 1] : NULL;
        all->archetypes[i].components = &all->list[i];
        all->archetypes[i].component_count = 1;
    }
    CHECK_REFUSED(f, declare_archetypes(f, 64, 65), TARN_LIMIT, "more than 63");
    OK(declare_archetypes(f, 63, 64));
    tarn_id id;
    OK(tarn_spawn_values(f->direct, &all->archetypes[63], 1, &id, crowd_values(64, 100)));
    check_it_lasts(s);
    CHECK_REFUSED(f, declare_archetypes(f, 64, 65), TARN_LIMIT, "more than 63");
    CHECK_MATCHES(f->direct, QUERY(f, .archetype = &all->archetypes[0]), id);
    check_crowd_values(f->direct, id, 64, 100);
}

static const char *name_of(char *name, size_t length, unsigned number) {
    snprintf(name, length + 1, "%0*u", (int)length, number);
    return name;
}

STORED_TEST(every_kind_of_name_has_127_bytes_and_no_more) {
    static char names[6][TARN_MAX_NAME + 2];
    static const tarn_field link = {names[0], TARN_KIND_LINK, .size = 8, .target = names[1], .was = names[2]};
    crowd *all = crowd_of(8);
    all->components[0] = (tarn_component){names[3], 8, 8, .fields = &link, .field_count = 1, .was = names[4]};
    all->archetypes[0] = (tarn_archetype){names[1], NULL, all->list, .component_count = 1, .was = names[5]};
    for (unsigned i = 0; i < LENGTH(names); i++) name_of(names[i], TARN_MAX_NAME, i);
    for (unsigned i = 0; i < LENGTH(names); i++) {
        test_note("name %u", i);
        name_of(names[i], TARN_MAX_NAME + 1, i);
        CHECK_REFUSED(f, declare_archetypes(f, 0, 1), TARN_LIMIT, "longer than 127 bytes");
        name_of(names[i], TARN_MAX_NAME, i);
    }
    OK(declare_archetypes(f, 0, 1));
    OK(tarn_spawn_values(f->direct, all->archetypes, 1, NULL, TARN_VALUES({all->list[0], NULL, false})));
    check_it_lasts(s);
    const tarn_archetype *found;
    OK(tarn_find_archetype(f->world, names[1], &found));
    CHECK_STR(found->components[0]->name, names[3]);
    CHECK_STR(found->components[0]->fields[0].name, names[0]);
    CHECK_STR(found->components[0]->fields[0].target, names[1]);
}

enum { LEAVES = TARN_MAX_FIELDS - TARN_MAX_NESTING };

// `depth` structs, one inside the other, around `leaves` fields with the longest names.
static tarn_component nest(uint32_t depth, uint32_t leaves) {
    static char names[LEAVES + 1][TARN_MAX_NAME + 1];
    static tarn_field fields[LEAVES + 1], structs[TARN_MAX_NESTING + 1];
    for (uint32_t i = 0; i < leaves; i++)
        fields[i] = (tarn_field){name_of(names[i], TARN_MAX_NAME, i), TARN_KIND_I64, i * 8, .size = 8};
    // The last field fills the component.
    fields[leaves - 1].count = TARN_MAX_COMPONENT_SIZE / 8 - (leaves - 1);
    for (uint32_t i = 0; i < depth; i++)
        structs[i] = (tarn_field){"inner", TARN_KIND_STRUCT, .size = TARN_MAX_COMPONENT_SIZE,
                                  .fields = i + 1 < depth ? &structs[i + 1] : fields,
                                  .field_count = i + 1 < depth ? 1 : leaves};
    return (tarn_component){
        "Utmost",          TARN_MAX_COMPONENT_SIZE, TARN_MAX_COMPONENT_ALIGN, TARN_SINGLE_VERSION,
        .fields = structs, .field_count = 1};
}

STORED_TEST(a_component_is_stored_at_its_limits_of_size_alignment_fields_and_nesting_together) {
    tarn_component *utmost = crowd_of(TARN_MAX_COMPONENT_SIZE)->components;
    *utmost = nest(TARN_MAX_NESTING + 1, LEAVES - 1);
    CHECK_REFUSED(f, declare_components(f, 0, 1), TARN_LIMIT, "nested more than 8 deep");
    *utmost = nest(TARN_MAX_NESTING, LEAVES + 1);
    CHECK_REFUSED(f, declare_components(f, 0, 1), TARN_LIMIT, "more than 1024 fields");
    *utmost = nest(TARN_MAX_NESTING, LEAVES);
    utmost->size++;
    CHECK_REFUSED(f, declare_components(f, 0, 1), TARN_LIMIT, "over the limit of 16384");
    utmost->size--;
    utmost->align *= 2;
    CHECK_REFUSED(f, declare_components(f, 0, 1), TARN_LIMIT, "over the limit of 64");
    utmost->align /= 2;
    OK(declare_components(f, 0, 1));

    tarn_id ship = spawn(f->direct, A(Ship), 10);
    OK(tarn_add_values(f->direct, ship, crowd_values(1, 77)));
    check_it_lasts(s);
    OK(declare_components(f, 0, 1));
    check_crowd_values(f->direct, ship, 1, 77);
    const void *value;
    OK(tarn_borrow_value(f->direct, ship, utmost, &value));
    CHECK_EQ((uintptr_t)value % TARN_MAX_COMPONENT_ALIGN, 0);
}
