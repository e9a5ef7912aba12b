#include <math.h>

#include "query/tests/select/market.h"

WORLD_TEST(a_predicate_spans_components_and_storage_modes) {
    tarn_id ships[6];
    spawn_many(f->direct, A(Ship), 6, 10, ships);
    tarn_id port = spawn(f->direct, A(Port), 11);
    CHECK_MATCHES(f->direct, SELECT(f, .where = {TARN_GT(Wallet, gold, 10), TARN_LE(Fuel, litres, 13)}),
                  ships[1], ships[2], port);
    CHECK_MATCHES(
        f->direct,
        SELECT(f, .filter.archetype = A(Ship),
               .where = {TARN_OR(
                   TARN_EQ(Fuel, litres, 16), TARN_NOT(TARN_BETWEEN(Wallet, gold, 11, 99)),
                   TARN_AND(TARN_ONE_OF(Wallet, gold, 13, (int8_t)12), TARN_NE(Fuel, litres, 13)))}),
        ships[0], ships[3], ships[5]);
}

#define WORTH gold
WORLD_TEST(a_path_may_be_a_macro) {
    tarn_id poor = spawn(f->direct, A(Ship), 3), rich = spawn(f->direct, A(Port), 9);
    tarn_datum sum;
    tarn_query *query = SELECT(f,
                               .where = {TARN_GT(Wallet, WORTH, 1), TARN_BETWEEN(Wallet, WORTH, 2, 9),
                                         TARN_ONE_OF(Wallet, WORTH, 3, 9)},
                               .order_by = {TARN_DESC(Wallet, WORTH)});
    CHECK_ORDER(f->direct, query, rich, poor);
    OK(tarn_sum(f->direct, query, Wallet, WORTH, &sum));
    CHECK_EQ(sum.i, 12);
}

WORLD_TEST(a_comparison_is_false_where_the_component_is_lacking_or_disabled) {
    tarn_id heavy = spawn(f->direct, A(Ship), 1), light = spawn(f->direct, A(Ship), 2),
            hidden = spawn(f->direct, A(Ship), 3), empty = spawn(f->direct, A(Ship), 4);
    OK(tarn_add(f->direct, heavy, VALUE(Cargo, 9)));
    OK(tarn_add(f->direct, light, VALUE(Cargo, 1)));
    OK(tarn_add(f->direct, hidden, VALUE(Cargo, 9)));
    OK(tarn_disable(f->direct, hidden, Cargo));
    tarn_filter optional = {.optional = TARN_TYPES(Cargo)};
    CHECK_MATCHES(f->direct, SELECT(f, .where = {TARN_NOT(TARN_EQ(Cargo, tons, 9))}), light);
    CHECK_MATCHES(f->direct, SELECT(f, optional, .where = {TARN_NE(Cargo, tons, 9)}), light);
    CHECK_MATCHES(f->direct, SELECT(f, optional, .where = {TARN_NOT(TARN_EQ(Cargo, tons, 9))}), light, hidden,
                  empty);
    CHECK_MATCHES(f->direct,
                  SELECT(f, .filter.disabled = TARN_TYPES(Cargo), .where = {TARN_EQ(Cargo, tons, 9)}),
                  hidden);
    CHECK_ORDER(f->direct, SELECT(f, optional, .order_by = {TARN_ASC(Cargo, tons)}), light, heavy, hidden,
                empty);
    CHECK_ORDER(f->direct, SELECT(f, optional, .order_by = {TARN_DESC(Cargo, tons)}), heavy, light, empty,
                hidden);
}

WORLD_TEST(strings_compare_by_byte_or_in_any_case_and_nan_comes_last) {
    tarn_id ann = hire(f, (Player){"Ann", 1, NAN}, 1), anna = hire(f, (Player){"anna", 1, -0.0}, 1),
            bob = hire(f, (Player){"Bob", 2, INFINITY}, 1);
    CHECK_MATCHES(f->direct, SELECT(f, .where = {TARN_PREFIX(Player, name, "An")}), ann);
    CHECK_MATCHES(f->direct, SELECT(f, .where = {TARN_ANY_CASE(TARN_PREFIX(Player, name, "An"))}), ann, anna);
    CHECK_MATCHES(f->direct, SELECT(f, .where = {TARN_EQ(Player, score, 0)}), anna);
    CHECK_MATCHES(f->direct, SELECT(f, .where = {TARN_GT(Player, score, INFINITY)}), ann);
    CHECK_ORDER(f->direct, SELECT(f, .order_by = {TARN_ASC(Player, name)}), ann, bob, anna);
    CHECK_ORDER(f->direct, SELECT(f, .order_by = {{C(Player), "name", .ignore_case = true}}), ann, anna, bob);
    CHECK_ORDER(f->direct, SELECT(f, .order_by = {TARN_ASC(Player, guild), TARN_ASC(Player, score)}), anna,
                ann, bob);
}

WORLD_TEST(a_wrong_field_or_type_is_refused_when_the_query_is_built) {
    CHECK_FAILS(TRY_SELECT(f, .where = {{TARN_TEST_EQ, C(Wallet), "silver", .value = tarn_int(1)}}),
                TARN_INVALID, "harbor: the path \"silver\" in Wallet");
    CHECK_FAILS(TRY_SELECT(f, .order_by = {{C(Wallet), .path = "silver"}}), TARN_INVALID, "silver");
    CHECK_FAILS(TRY_SELECT(f, .where = {TARN_EQ(Wallet, gold, "much")}), TARN_INVALID,
                "gold must be compared with an integer");
    CHECK_FAILS(TRY_SELECT(f, .where = {TARN_ONE_OF(Wallet, gold, 1, 1.5)}), TARN_INVALID, "an integer");
    CHECK_FAILS(TRY_SELECT(f, .where = {TARN_PREFIX(Wallet, gold, 1)}), TARN_INVALID, "not a text");
    CHECK_FAILS(TRY_SELECT(f, .where = {TARN_EQ(Route, escorts, 1)}), TARN_INVALID, "one element");
    CHECK_FAILS(TRY_SELECT(f, .where = {TARN_EQ(Stranger, secret, 1)}), TARN_INVALID, "Stranger");
    CHECK_FAILS(TRY_SELECT(f, .where = {{TARN_TEST_EQ, C(Cursed), "level", .value = tarn_int(1)}}),
                TARN_INVALID, "names no field");
    CHECK_FAILS(TRY_SELECT(f, .filter.without = TARN_TYPES(Wallet), .where = {TARN_EQ(Wallet, gold, 1)}),
                TARN_INVALID, "does not read Wallet");
    CHECK_FAILS(TRY_SELECT(f, .where = {TARN_EQ(Wallet, gold, TARN_PARAM(TARN_MAX_PARAMS))}), TARN_LIMIT,
                "below 16");
}

WORLD_TEST(a_malformed_selection_is_refused) {
    CHECK_FAILS(tarn_select(f->world, NULL, &(tarn_query *){NULL}), TARN_INVALID, "null");
    CHECK_FAILS(TRY_SELECT(f, .where = {{.test = TARN_TEST_OR}}), TARN_INVALID, "has no end");
    CHECK_FAILS(TRY_SELECT(f, .where = {{.test = TARN_TEST_END}}), TARN_INVALID, "out of place");
    CHECK_FAILS(TRY_SELECT(f, .where = {{.test = TARN_TEST_VALUE}}), TARN_INVALID, "out of place");
    CHECK_FAILS(TRY_SELECT(f, .where = {{.test = 99}}), TARN_INVALID, "unknown");
    CHECK_FAILS(TRY_SELECT(f, .where = {{.test = TARN_TEST_EQ}}), TARN_INVALID, "null");
    CHECK_FAILS(TRY_SELECT(f, .where = {{TARN_TEST_EQ, .component = C(Wallet)}}), TARN_INVALID, "null");
    CHECK_FAILS(TRY_SELECT(f, .where = {{TARN_TEST_EQ, C(Wallet), .path = "gold"}}), TARN_INVALID,
                "an integer");
    CHECK_FAILS(TRY_SELECT(f, .where = {{TARN_TEST_EQ, .reserved = 1}}), TARN_UNSUPPORTED, "member");
    CHECK_FAILS(TRY_SELECT(f, .order_by = {{C(Wallet), .reserved = 1}}), TARN_UNSUPPORTED, "member");
    CHECK_FAILS(TRY_SELECT(f, .reserved = {1}), TARN_UNSUPPORTED, "member");
}

WORLD_TEST(a_selection_may_reach_its_limits_but_not_pass_them) {
    tarn_id rich = spawn(f->direct, A(Ship), 7);
    spawn(f->direct, A(Ship), 8);
    tarn_selection deep = {.filter.optional = TARN_TYPES(Wallet)};
    for (int i = 0; i < TARN_MAX_CONDITIONS; i++)
        deep.where[i].test = i < TARN_MAX_CONDITIONS / 2 ? TARN_TEST_NOT : TARN_TEST_END;
    deep.where[TARN_MAX_CONDITIONS / 2] = (tarn_condition)TARN_NE(Wallet, gold, 7);
    for (int i = 0; i < TARN_MAX_SORT_KEYS; i++) deep.order_by[i] = (tarn_sort_key)TARN_ASC(Wallet, gold);
    CHECK_ORDER(f->direct, make_selection(f, &deep), rich);
    deep.order_by[TARN_MAX_SORT_KEYS] = deep.order_by[0];
    CHECK_FAILS(tarn_select(f->world, &deep, &(tarn_query *){NULL}), TARN_LIMIT, "7 keys");
    deep.where[TARN_MAX_CONDITIONS] = deep.where[0];
    CHECK_FAILS(tarn_select(f->world, &deep, &(tarn_query *){NULL}), TARN_LIMIT, "63 entries");
}

WORLD_TEST(a_parameter_must_be_bound_to_values_of_its_type) {
    tarn_id ann = hire(f, (Player){"Ann", 1, 0}, 1);
    tarn_query *query =
        SELECT(f, .where = {TARN_EQ(Player, name, TARN_PARAM(0)), TARN_ONE_OF(Player, guild, TARN_PARAM(2))});
    char name[] = "Ann";
    OK(tarn_set_param(query, 0, name));
    name[0] = 'X';
    CHECK_FAILS(tarn_iterate(f->direct, query).status, TARN_INVALID, "parameter 2 is not bound");
    CHECK_FAILS(tarn_destroy_matching(open_commands(f), query, NULL), TARN_INVALID, "not bound");
    OK(tarn_query_set_list(query, 2, (tarn_datum[]){tarn_int(5), tarn_int(1)}, 2));
    CHECK_FAILS(tarn_set_param(query, 0, 5), TARN_INVALID, "a text");
    CHECK_FAILS(tarn_set_param(query, 1, 5), TARN_INVALID, "no parameter 1");
    CHECK_FAILS(tarn_set_param(QUERY(f, 0), 0, 5), TARN_INVALID, "no parameter 0");
    CHECK_FAILS(tarn_query_set_list(query, 0, NULL, 0), TARN_INVALID, "takes one value");
    CHECK_FAILS(tarn_query_set_list(query, 2, NULL, 1), TARN_INVALID, "null");
    CHECK_MATCHES(f->direct, query, ann);
    OK(tarn_query_set_list(query, 2, NULL, 0));
    CHECK_EQ(count_of(f->direct, query), 0);
}

WORLD_TEST(an_open_loop_and_a_recorded_command_keep_their_parameters) {
    tarn_id ship = spawn(f->direct, A(Ship), 1), port = spawn(f->direct, A(Port), 1),
            other = spawn(f->direct, A(Tanker), 2);
    tarn_query *query = SELECT(f, .where = {TARN_EQ(Wallet, gold, TARN_PARAM(0))});
    tarn_access commands = open_commands(f);
    OK(tarn_set_param(query, 0, 1));
    OK(tarn_destroy_matching(commands, query, NULL));
    size_t visited = 0;
    for (tarn_iter it = tarn_iterate(f->direct, query); tarn_next(&it); visited += it.count) {
        OK(tarn_set_param(query, 0, 2));
        CHECK_EQ(tarn_column(&it, Wallet)->gold, 1);
        CHECK_MATCHES(f->direct, query, other);
    }
    CHECK_EQ(visited, 2);
    tarn_query_free(query);
    play(commands);
    CHECK(!tarn_alive(f->direct, ship) && !tarn_alive(f->direct, port) && tarn_alive(f->direct, other));
}

WORLD_TEST(a_limit_without_an_order_goes_by_id) {
    tarn_id ids[5];
    spawn_many(f->direct, A(Ship), 4, 1, ids);
    OK(tarn_destroy(f->direct, ids[0]));
    OK(tarn_fence(f->world));
    ids[4] = spawn(f->direct, A(Ship), 9);
    REQUIRE_EQ(row_of(f, ids[4]), 0);
    tarn_query *query = SELECT(f, .offset = 1, .limit = 2);
    CHECK_ORDER(f->direct, query, ids[2], ids[3]);
    CHECK_FAILS(tarn_iterate_with(f->direct, query, &(tarn_loop_options){.parts = 2}).status, TARN_INVALID,
                "cannot be split");
}

WORLD_TEST(only_the_entities_up_to_the_limit_are_kept_for_a_sort, .batch_bytes = 64 << 10) {
    enum { COUNT = 5000 };
    static tarn_id ids[COUNT];
    for (int i = 0; i < COUNT; i += 500) spawn_many(f->direct, A(Ship), 500, i, ids + i);
    CHECK_ORDER(f->direct, SELECT(f, .order_by = {TARN_DESC(Wallet, gold)}, .offset = 1, .limit = 2),
                ids[COUNT - 2], ids[COUNT - 3]);
    tarn_query *all = SELECT(f, .order_by = {TARN_DESC(Wallet, gold)});
    CHECK_FAILS(tarn_iterate(f->direct, all).status, TARN_LIMIT, "passes batch_bytes");
    CHECK_EQ(count_of(f->direct, all), COUNT);

    static tarn_datum many[COUNT];
    for (int i = 0; i < COUNT; i++) many[i] = tarn_int(i);
    CHECK_FAILS(
        tarn_query_set_list(SELECT(f, .where = {TARN_ONE_OF(Wallet, gold, TARN_PARAM(0))}), 0, many, COUNT),
        TARN_LIMIT, "batch_bytes");
}

WORLD_TEST(a_scan_allocates_nothing_once_it_has_run) {
    spawn_many(f->direct, A(Ship), 200, 1, NULL);
    tarn_query *query = SELECT(f, .where = {TARN_GT(Wallet, gold, 150)});
    count_of(f->direct, query);
    uint64_t requests = f->meter.requests;
    CHECK_EQ(count_of(f->direct, query), 50);
    CHECK_EQ(f->meter.requests, requests);
}

TARN_INDEX(ByGold, Wallet, gold);

typedef struct inquiry {
    tarn_query *query, *sorted;
    tarn_access access;
} inquiry;

static tarn_status count_and_commit(fixture *f, tarn_query *query) {
    tarn_access txn;
    uint64_t count;
    tarn_status status = tarn_begin(f->world, &(tarn_txn_options){.isolation = TARN_SERIALIZABLE}, &txn);
    if (!status) status = tarn_count(txn, query, &count);
    if (!status) CHECK_EQ(count, 3);
    if (!status) return tarn_commit(txn, NULL);
    tarn_access_close(txn);
    return status;
}

static tarn_status ask_each_way(fixture *f, int step, void *context) {
    inquiry *s = context;
    Wallet wallet = {7};
    switch (step) {
    case 0: return tarn_spawn_batch(f->direct, Ship, 100, NULL, VALUE(Wallet, 1), VALUE(Fuel, 1));
    case 1: return tarn_spawn_batch(f->direct, Ship, 3, NULL, TARN_VALUE(Wallet, &wallet), VALUE(Fuel, 2));
    case 2:
        return tarn_select(f->world, &(tarn_selection){.where = {TARN_EQ(Wallet, gold, TARN_PARAM(0))}},
                           &s->query);
    case 3:
        return tarn_select(f->world,
                           &(tarn_selection){.where = {TARN_GT(Fuel, litres, 0)},
                                             .order_by = {TARN_DESC(Wallet, gold)},
                                             .limit = 70},
                           &s->sorted);
    case 4: return tarn_set_param(s->query, 0, 7);
    case 5:
    case 8: return count_and_commit(f, s->query);
    case 6:
    case 9: return tarn_min(f->direct, s->sorted, Wallet, gold, &wallet, NULL);
    case 7: return tarn_declare(f->world, TARN_SCHEMA(TARN_WITH_INDEX(ByGold)));
    case 10: return tarn_commands_open(f->world, &s->access);
    case 11: return tarn_destroy_matching(s->access, s->query, NULL);
    default: return tarn_playback(s->access, NULL);
    }
}

TEST_VARIANTS(a_query_survives_the_failure_of_any_allocation, "threaded", "single") {
    fail_each_allocation(variant, (workload){13, ask_each_way, &(inquiry){0}});
}
