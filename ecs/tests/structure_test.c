// Adding, removing, enabling and disabling, in every storage mode.
#include "ecs/tests/fixture.h"

static const tarn_component *const every_mode[] = {C(Wallet), C(Fuel), C(Glow), C(Cargo), C(Heat)};

static tarn_status add_number(tarn_access access, tarn_id id, const tarn_component *component,
                              int64_t value) {
    return tarn_add_values(access, id, TARN_VALUES({component, &value, false}));
}

WORLD_TEST(any_component_goes_through_its_three_states_without_moving_its_entity) {
    tarn_id ids[3];
    spawn_many(f->direct, A(Ship), 3, 10, ids);
    tarn_id id = ids[1];
    for (size_t i = 0; i < LENGTH(every_mode); i++) {
        const tarn_component *component = every_mode[i];
        test_note("%s", component->name);
        tarn_query *with = QUERY(f, .with = {component});
        OK(add_number(f->direct, id, component, 70));
        CHECK_EQ(state_of(f->direct, id, component), TARN_STATE_ENABLED);
        uint64_t holders = count_of(f->direct, with);

        OK(tarn_set_enabled(f->direct, id, component, false));
        CHECK_EQ(number(f->direct, id, component), 70);
        CHECK_EQ(count_of(f->direct, with), holders - 1);
        OK(tarn_set_value(f->direct, id, component, &(int64_t){71}));
        CHECK_EQ(state_of(f->direct, id, component), TARN_STATE_DISABLED);
        OK(tarn_set_enabled(f->direct, id, component, true));
        CHECK_EQ(number(f->direct, id, component), 71);
        CHECK_EQ(count_of(f->direct, with), holders);

        OK(tarn_remove_component(f->direct, id, component));
        CHECK_EQ(state_of(f->direct, id, component), TARN_STATE_ABSENT);
        CHECK_EQ(number(f->direct, id, component), ABSENT);
        CHECK_EQ(count_of(f->direct, with), holders - 1);
        CHECK_EQ(row_of(f, id), 1);
    }
    CHECK_EQ(NUMBER(f->direct, ids[0], Wallet), 10);
    CHECK_EQ(NUMBER(f->direct, ids[2], Fuel), 13);
}

WORLD_TEST(an_absent_component_takes_no_change_but_an_add) {
    tarn_id id = spawn(f->direct, A(Ship), 10);
    for (size_t i = 0; i < LENGTH(every_mode); i++) {
        const tarn_component *absent = every_mode[i];
        OK(add_number(f->direct, id, absent, 70));
        OK(tarn_remove_component(f->direct, id, absent));
        CHECK_REFUSED(f, tarn_set_enabled(f->direct, id, absent, true), TARN_ABSENT, absent->name);
        CHECK_REFUSED(f, tarn_set_enabled(f->direct, id, absent, false), TARN_ABSENT, named(f, id));
        CHECK_REFUSED(f, tarn_set_value(f->direct, id, absent, &(int64_t){1}), TARN_ABSENT, absent->name);
        CHECK_REFUSED(f, tarn_remove_component(f->direct, id, absent), TARN_ABSENT, absent->name);
    }
}

WORLD_TEST(an_add_replaces_and_enables_a_component_that_is_there) {
    tarn_id id = spawn(f->direct, A(Ship), 10);
    OK(tarn_disable(f->direct, id, Wallet));
    OK(tarn_add(f->direct, id, VALUE(Wallet, 20), TARN_DEFAULT(Fuel), VALUE(Glow, 30)));
    CHECK_MATCHES(f->direct, QUERY(f, .with = TARN_TYPES(Wallet, Fuel, Glow)), id);
    CHECK_EQ(NUMBER(f->direct, id, Wallet), 20);
    CHECK_EQ(NUMBER(f->direct, id, Fuel), 50);
    CHECK_EQ(NUMBER(f->direct, id, Glow), 30);
}

WORLD_TEST(a_bundle_is_added_or_removed_in_one_commit_or_not_at_all) {
    tarn_id id = spawn(f->direct, A(Ship), 10);
    uint64_t commit = tarn_last_commit(f->world);
    CHECK_REFUSED(f, tarn_add(f->direct, id, VALUE(Heat, 1), VALUE(Route, .home = id)), TARN_INVALID, "home");
    OK(tarn_add(f->direct, id, VALUE(Heat, 1), VALUE(Cargo, 2), TARN_DEFAULT(Cursed)));
    CHECK_EQ(tarn_last_commit(f->world), commit + 1);

    const tarn_component *bundle[] = {C(Heat), C(Wallet), C(Cursed), C(Route)};
    CHECK_REFUSED(f, tarn_remove_components(f->direct, id, bundle, 4), TARN_ABSENT, "Route");
    OK(tarn_remove_components(f->direct, id, bundle, 3));
    CHECK_EQ(tarn_last_commit(f->world), commit + 2);
    CHECK_MATCHES(f->direct, QUERY(f, .with = TARN_TYPES(Cargo), .without = TARN_TYPES(Heat, Wallet, Cursed)),
                  id);
}

WORLD_TEST(a_closed_archetype_has_all_its_components_and_no_others) {
    tarn_id port;
    OK(tarn_spawn_values(f->direct, A(Port), 1, &port, (tarn_values){0}));
    CHECK_MATCHES(f->direct, QUERY(f, .with = TARN_TYPES(Wallet, Fuel)), port);
    CHECK_EQ(NUMBER(f->direct, port, Wallet), 5);
    CHECK_EQ(NUMBER(f->direct, port, Fuel), 50);
    tarn_access writers[] = {f->direct, open_commands(f)};
    for (size_t i = 0; i < LENGTH(writers); i++) {
        CHECK_REFUSED(f, tarn_add(writers[i], port, VALUE(Heat, 1)), TARN_REFUSED, "Port");
        CHECK_REFUSED(f, tarn_add(writers[i], port, VALUE(Wallet, 1)), TARN_REFUSED, "Port");
        CHECK_REFUSED(f, tarn_remove(writers[i], port, Fuel), TARN_REFUSED, "Port");
        CHECK_REFUSED(f, tarn_spawn(writers[i], Port, NULL, VALUE(Heat, 1)), TARN_REFUSED, "Port");
    }
    CHECK_EQ(play(writers[1]).commit, 0);
    OK(tarn_disable(f->direct, port, Wallet));
    CHECK_EQ(STATE(f->direct, port, Wallet), TARN_STATE_DISABLED);
}

WORLD_TEST(a_versioned_write_is_a_commit_and_an_in_place_write_is_seen_at_once) {
    tarn_id id;
    OK(tarn_spawn(f->direct, Ship, &id, VALUE(Wallet, 10), VALUE(Fuel, 20), VALUE(Glow, 30)));
    tarn_access snapshot = open_snapshot(f);
    uint64_t commit = tarn_last_commit(f->world);
    OK(PUT(f->direct, id, Fuel, 21));
    OK(PUT(f->direct, id, Glow, 31));
    CHECK_EQ(tarn_last_commit(f->world), commit);
    OK(PUT(f->direct, id, Wallet, 11));
    CHECK_EQ(tarn_last_commit(f->world), commit + 1);
    CHECK_EQ(NUMBER(snapshot, id, Wallet), 10);
    CHECK_EQ(NUMBER(snapshot, id, Fuel), 21);
    CHECK_EQ(NUMBER(snapshot, id, Glow), 31);

    OK(PUT(snapshot, id, Fuel, 22));
    OK(PUT(snapshot, id, Glow, 32));
    OK(tarn_fence(f->world));
    CHECK_EQ(NUMBER(f->direct, id, Fuel), 22);
    CHECK_EQ(NUMBER(f->direct, id, Glow), 32);
    CHECK_EQ(NUMBER(open_snapshot(f), id, Wallet), 11);
}

WORLD_TEST(structure_is_versioned_in_every_mode) {
    for (size_t i = 0; i < LENGTH(every_mode); i++) {
        const tarn_component *component = every_mode[i];
        test_note("%s", component->name);
        tarn_id id = spawn(f->direct, A(Wisp), 10);
        OK(add_number(f->direct, id, component, 70));
        tarn_access enabled = open_snapshot(f);
        OK(tarn_set_enabled(f->direct, id, component, false));
        tarn_access disabled = open_snapshot(f);
        OK(tarn_remove_component(f->direct, id, component));
        tarn_access absent = open_snapshot(f);
        OK(add_number(f->direct, id, component, 80));
        OK(tarn_destroy(f->direct, id));
        CHECK_EQ(state_of(enabled, id, component), TARN_STATE_ENABLED);
        CHECK_EQ(state_of(disabled, id, component), TARN_STATE_DISABLED);
        CHECK_EQ(number(absent, id, component), ABSENT);
        CHECK_EQ(number(enabled, id, component), component->mode == TARN_VERSIONED ? 70 : 80);
        CHECK_MATCHES(enabled, QUERY(f, .with = {component}), id);
        CHECK_MATCHES(disabled, QUERY(f, .disabled = {component}), id);
        CHECK_MATCHES(absent, QUERY(f, .without = {component}), id);
    }
}

WORLD_TEST(a_rare_component_costs_pages_only_where_someone_has_it) {
    enum { COUNT = 60000 };
    static tarn_id ids[COUNT];
    spawn_many(f->direct, A(Ship), COUNT, 1, ids);
    uint64_t before = stats_of(f).memory_bytes;
    OK(tarn_add(f->direct, ids[COUNT - 1], VALUE(Cargo, 3)));
    CHECK(stats_of(f).memory_bytes - before <= 4 * TARN_PAGE_SIZE);
    CHECK_MATCHES(f->direct, QUERY(f, .with = TARN_TYPES(Cargo)), ids[COUNT - 1]);
}
