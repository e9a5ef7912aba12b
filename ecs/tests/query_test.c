// Which entities a filter matches.
#include "ecs/tests/fixture.h"

typedef struct fleet {
    tarn_id port, ship, cursed, idle, broke, tanker, wisp;
} fleet;

static fleet launch(fixture *f) {
    fleet s = {.port = spawn(f->direct, A(Port), 10),
               .ship = spawn(f->direct, A(Ship), 20),
               .cursed = spawn(f->direct, A(Ship), 30),
               .idle = spawn(f->direct, A(Ship), 40),
               .broke = spawn(f->direct, A(Ship), 50),
               .tanker = spawn(f->direct, A(Tanker), 60)};
    OK(tarn_spawn(f->direct, Wisp, &s.wisp, VALUE(Glow, 70)));
    OK(tarn_add(f->direct, s.cursed, TARN_DEFAULT(Cursed), VALUE(Cargo, 33)));
    OK(tarn_disable(f->direct, s.idle, Wallet));
    OK(tarn_remove(f->direct, s.broke, Wallet));
    OK(tarn_add(f->direct, s.tanker, VALUE(Cargo, 66)));
    return s;
}

WORLD_TEST(an_archetype_filter_takes_descendants_unless_exact_or_excluded) {
    fleet s = launch(f);
    CHECK_MATCHES(f->direct, QUERY(f, 0), s.port, s.ship, s.cursed, s.idle, s.broke, s.tanker, s.wisp);
    CHECK_MATCHES(f->direct, QUERY(f, .archetype = A(Ship)), s.ship, s.cursed, s.idle, s.broke, s.tanker);
    CHECK_MATCHES(f->direct, QUERY(f, .archetype = A(Ship), .exact = true), s.ship, s.cursed, s.idle,
                  s.broke);
    CHECK_MATCHES(f->direct, QUERY(f, .archetype = A(Tanker)), s.tanker);
    CHECK_MATCHES(f->direct, QUERY(f, .excluded = {A(Ship)}), s.port, s.wisp);
    CHECK_MATCHES(f->direct, QUERY(f, .excluded = {A(Port), A(Tanker)}, .with = TARN_TYPES(Cargo)), s.cursed);
    CHECK_MATCHES(f->direct, QUERY(f, .archetype = A(Tanker), .excluded = {A(Ship)}));
}

WORLD_TEST(component_filters_see_only_what_is_enabled) {
    fleet s = launch(f);
    CHECK_MATCHES(f->direct, QUERY(f, .with = TARN_TYPES(Wallet)), s.port, s.ship, s.cursed, s.tanker);
    CHECK_MATCHES(f->direct, QUERY(f, .with = TARN_TYPES(Wallet, Cargo)), s.cursed, s.tanker);
    CHECK_MATCHES(f->direct, QUERY(f, .without = TARN_TYPES(Wallet)), s.idle, s.broke, s.wisp);
    CHECK_MATCHES(f->direct, QUERY(f, .with = TARN_TYPES(Cargo), .without = TARN_TYPES(Cursed, Heat)),
                  s.tanker);
    CHECK_MATCHES(f->direct, QUERY(f, .any_of = TARN_TYPES(Glow, Cursed, Heat)), s.cursed, s.wisp);
    CHECK_MATCHES(f->direct, QUERY(f, .disabled = TARN_TYPES(Wallet)), s.idle);
    CHECK_MATCHES(f->direct, QUERY(f, .disabled = TARN_TYPES(Glow, Position), .with = TARN_TYPES(Cargo)),
                  s.cursed, s.tanker);
    CHECK_MATCHES(f->direct, QUERY(f, .with = TARN_TYPES(Glow), .optional = TARN_TYPES(Heat)), s.wisp);
    CHECK_MATCHES(f->direct, QUERY(f, .with = TARN_TYPES(Heat)));
    CHECK_EQ(sum_of(f->direct, QUERY(f, .disabled = TARN_TYPES(Wallet)), C(Wallet)), 40);
}

WORLD_TEST(an_optional_or_any_of_column_is_null_where_it_is_not_enabled) {
    launch(f);
    tarn_query *query =
        QUERY(f, .any_of = TARN_TYPES(Fuel, Glow), .optional = TARN_TYPES(Wallet, Cargo, Heat));
    const tarn_component *terms[] = {C(Fuel), C(Glow), C(Wallet), C(Cargo), C(Heat)};
    for (int clusters = 0; clusters < 2; clusters++) {
        size_t visited = 0;
        tarn_iter it = tarn_iterate_with(f->direct, query, &(tarn_loop_options){.clusters = clusters});
        while (tarn_next(&it))
            for (size_t i = 0; i < it.count; i++) {
                if (!slot_matches(&it, clusters, i)) continue;
                tarn_id id = tarn_ids(&it)[i];
                for (size_t term = 0; term < LENGTH(terms); term++) {
                    const int64_t *column = tarn_iter_column(&it, terms[term]);
                    uint64_t enabled = tarn_iter_enabled(&it, terms[term]);
                    bool has = tarn_has_component(f->direct, id, terms[term]);
                    CHECK_EQ(clusters ? enabled >> i & 1 : enabled != 0, has);
                    CHECK(has ? column && column[i] == number(f->direct, id, terms[term])
                              : clusters || !column);
                }
                visited++;
            }
        OK(it.status);
        CHECK_EQ(visited, 7);
    }
}

TARN_ARCHETYPE(Barge, TARN_PARENT(Tanker));

WORLD_TEST(a_query_sees_archetypes_and_columns_that_arrive_later) {
    tarn_query *ships = QUERY(f, .archetype = A(Ship)), *cargo = QUERY(f, .with = TARN_TYPES(Cargo));
    tarn_query *cold = QUERY(f, .without = TARN_TYPES(Heat)), *others = QUERY(f, .excluded = {A(Ship)});
    tarn_id wisp = spawn(f->direct, A(Wisp), 10);
    CHECK_MATCHES(f->direct, cold, wisp);
    CHECK_MATCHES(f->direct, cargo);
    CHECK_EQ(tarn_query_archetypes(ships), 2);
    CHECK_EQ(tarn_query_archetypes(cargo), 1);

    OK(tarn_declare(f->world, TARN_SCHEMA(Barge)));
    tarn_id barge, unnamed;
    OK(tarn_spawn(f->direct, Barge, &barge, VALUE(Cargo, 20)));
    OK(tarn_add(f->direct, wisp, VALUE(Cargo, 30), VALUE(Heat, 40)));
    tarn_components set = {0};
    OK(tarn_components_add(f->world, &set, C(Cargo)));
    OK(tarn_spawn_from(f->direct, &set, &unnamed));
    CHECK_MATCHES(f->direct, ships, barge);
    CHECK_MATCHES(f->direct, cargo, barge, wisp, unnamed);
    CHECK_MATCHES(f->direct, cold, barge, unnamed);
    CHECK_MATCHES(f->direct, others, wisp, unnamed);
    CHECK_EQ(tarn_query_archetypes(ships), 3);
    CHECK_EQ(tarn_query_archetypes(cargo), 4);
}

static tarn_status try_filter(fixture *f, const tarn_filter *filter) {
    tarn_query *query = (tarn_query *)f;
    tarn_status status = tarn_query_create(f->world, filter, &query);
    CHECK(status == TARN_OK || query == NULL);
    return status;
}
#define TRY_FILTER(f, ...) try_filter((f), &(tarn_filter){__VA_ARGS__})

WORLD_TEST(a_bad_filter_is_refused) {
    CHECK_FAILS(TRY_FILTER(f, .with = TARN_TYPES(Stranger)), TARN_INVALID, "Stranger");
    CHECK_FAILS(TRY_FILTER(f, .without = TARN_TYPES(Stranger)), TARN_INVALID, "Stranger");
    CHECK_FAILS(TRY_FILTER(f, .archetype = A(Raft)), TARN_INVALID, "Raft");
    CHECK_FAILS(TRY_FILTER(f, .excluded = {A(Raft)}), TARN_INVALID, "Raft");
    CHECK_FAILS(TRY_FILTER(f, .with = TARN_TYPES(Fuel), .without = TARN_TYPES(Fuel)), TARN_INVALID, "Fuel");
    CHECK_FAILS(TRY_FILTER(f, .exact = true), TARN_INVALID, "exact");
    CHECK_FAILS(TRY_FILTER(f, .reserved = {0, 1}), TARN_UNSUPPORTED, "member");
    tarn_query_free(NULL);
}

WORLD_TEST(a_filter_holds_32_components_and_no_more) {
    static char names[TARN_MAX_TERMS + 1][3];
    static tarn_component tags[TARN_MAX_TERMS + 1];
    tarn_id id = spawn(f->direct, A(Ship), 10);
    tarn_filter filter = {0};
    for (int i = 0; i <= TARN_MAX_TERMS; i++) {
        names[i][0] = (char)('A' + i / 16);
        names[i][1] = (char)('a' + i % 16);
        tags[i] = (tarn_component){.name = names[i], .align = 1};
        OK(tarn_declare(f->world, (tarn_schema){&(tarn_schema_item){.component = &tags[i]}, 1}));
        if (i < 16) OK(tarn_add_values(f->direct, id, TARN_VALUES({&tags[i], NULL, false})));
        if (i == TARN_MAX_TERMS) CHECK_MATCHES(f->direct, make_query(f, &filter), id);
        (i < 16 ? filter.with : i < 32 ? filter.without : filter.optional)[i % 16] = &tags[i];
    }
    CHECK_FAILS(try_filter(f, &filter), TARN_LIMIT, "32");
}
