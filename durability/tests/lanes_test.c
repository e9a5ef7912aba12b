// What a loop writes on its short way is stored, wherever fences and checkpoints fall between its steps.
#include <stdio.h>

#include "durability/tests/site.h"

enum { KINDS = 40, MOST = 80000 };

static tarn_id ids[MOST];
static int64_t fuel[MOST], heat[MOST];

static const tarn_archetype *kind(fixture *f, size_t number) {
    static char names[KINDS][16];
    static tarn_archetype kinds[KINDS];
    snprintf(names[number], sizeof names[number], "Kind%zu", number);
    kinds[number] = (tarn_archetype){.name = names[number], .parent = A(Ship)};
    OK(tarn_declare(f->world, (tarn_schema){&(tarn_schema_item){.archetype = &kinds[number]}, 1}));
    return &kinds[number];
}

// Empty, small and large archetypes. In each, none, all or some have Heat. Wallets hold places in `ids`.
static size_t launch_kinds(fixture *f, uint64_t *random) {
    size_t count = 0;
    for (size_t number = 0; number < KINDS; number++) {
        size_t size = number == 20 ? 70000 : number % 7 == 3 ? 0 : 1 + test_random(random) % 200;
        const tarn_archetype *archetype = kind(f, number);
        if (size) spawn_many(f->direct, archetype, size, (int64_t)count, ids + count);
        for (size_t end = count + size; count < end; count++) {
            fuel[count] = (int64_t)count + 1;
            heat[count] = number % 4 == 1 || (number % 10 == 0 && test_random(random) % 50 == 0) ? 0 : ABSENT;
            if (!heat[count]) OK(tarn_add(f->direct, ids[count], VALUE(Heat, 0)));
        }
    }
    return count;
}

static void write_some(fixture *f, tarn_query *query, uint64_t *random) {
    tarn_iter it = tarn_iterate(f->direct, query);
    while (tarn_next(&it)) {
        uint64_t event = test_random(random) % 100;
        if (event < 4) OK(tarn_fence(f->world));
        if (event < 2) OK(tarn_checkpoint(f->world));
        if (event == 3) OK(PUT(f->direct, ids[0], Fuel, fuel[0] = 7));
        const tarn_id *run = tarn_ids(&it);
        REQUIRE_EQ(tarn_id_route(*run), it.route);
        Fuel *fuels = event % 8 == 7 ? NULL : tarn_column_mut(&it, Fuel);
        Heat *heats = event % 2 ? tarn_column_edit(&it, Heat) : tarn_column_mut(&it, Heat);
        for (size_t i = 0; i < it.count; i++) {
            int64_t at = NUMBER(f->direct, run[i], Wallet);
            if (fuels) REQUIRE_EQ(fuels[i].litres++, fuel[at]++);
            REQUIRE_EQ(heats ? heats[i].degrees++ : ABSENT, heats ? heat[at]++ : heat[at]);
            if (heats && event % 2) tarn_mark(&it, Heat, i);
        }
    }
    OK(it.status);
}

SITE_TEST(writes_through_many_archetypes_survive_a_crash, (), "native") {
    uint64_t random = test_seed(5);
    size_t count = launch_kinds(f, &random);
    for (int round = 0; round < 4; round++) {
        write_some(f, QUERY(f, .with = TARN_TYPES(Fuel), .optional = TARN_TYPES(Heat)), &random);
        write_some(f, QUERY(f, .with = TARN_TYPES(Fuel, Heat)), &random);
        OK(tarn_fence(f->world));
        run_background(f);
        crash(s);
        for (size_t i = 0; i < count; i++) {
            REQUIRE_EQ(NUMBER(f->direct, ids[i], Fuel), fuel[i]);
            REQUIRE_EQ(NUMBER(f->direct, ids[i], Heat), heat[i]);
        }
    }
}
