// A program that has been through many releases, and worlds that have missed some or failed on the way.
#include <tarn/events.h>

#include "tests/migrate/yard.h"

typedef struct attempts {
    tarn_id ship, raft; // the highest issued
    bool fails;
} attempts;

TARN_ARCHETYPE(Dinghy, Wallet);
TARN_ARCHETYPE(Skiff, Fuel);

static tarn_status launch_more(void *context, tarn_access access) {
    attempts *a = context;
    tarn_id ship, raft;
    TRY(tarn_spawn(access, Ship, &ship));
    const tarn_archetype *newest = tarn_archetype_at(tarn_access_world(access), 6);
    TRY(tarn_spawn_values(access, newest, 1, &raft, (tarn_values){0}));
    CHECK(ship > a->ship && raft > a->raft);
    a->ship = ship;
    a->raft = raft;
    return a->fails ? tarn_fail(TARN_CONFLICT, "second thoughts") : TARN_OK;
}

STORED_TEST(no_id_that_a_failed_step_spawned_is_issued_again) {
    attempts a = {.ship = launch(f, TARN_IMMEDIATE, A(Ship), 10), .fails = true}, rehearsal = a;
    tarn_id first = a.ship;
    tarn_step steps[] = {{1, .run = launch_more}};
    tarn_migration migration = {1, TARN_STEPS(steps), .context = &rehearsal};
    site_abandon(s);
    CHECK_FAILS(preview(s, TARN_SCHEMA(Dinghy), &migration, NULL), TARN_CONFLICT, "second thoughts");
    migration.context = &a;
    for (int i = 0; i < 2; i++, steps[0].bulk = true)
        CHECK_FAILS(try_migrate(s, TARN_SCHEMA(Dinghy), &migration), TARN_CONFLICT, "second thoughts");
    check_sound(s);

    // The old program goes on for a while, and the next one gives the route to another archetype.
    OK(try_migrate(s, SITE_SCHEMA, NULL));
    CHECK(stats_of(f).entities == 1 && NUMBER(f->direct, first, Wallet) == 10);
    tarn_id ship = spawn(f->direct, A(Ship), 11);
    CHECK(ship > a.ship);
    a.ship = ship;
    a.fails = false;
    migrate(s, TARN_SCHEMA(Skiff), &migration);
    CHECK(tarn_id_is(f->world, a.raft, A(Skiff)) && spawn(f->direct, A(Skiff), 1) > a.raft);
}

static tarn_status count_run(void *context, tarn_access access) {
    (void)access;
    ++*(int *)context;
    return TARN_OK;
}

LAYOUT(Flat, (float x, y;), TARN_SINGLE_VERSION, x, y, TARN_NAMED("Position"));

static tarn_status sell_the_height(void *context, tarn_access access) {
    Position at;
    TRY(tarn_get(access, *(tarn_id *)context, Position, &at));
    return tarn_set(access, *(tarn_id *)context, Wallet, &(Wallet){(int64_t)at.z});
}

static tarn_status rest(void *context, tarn_access access) {
    (void)context, (void)access;
    return TARN_OK;
}

STORED_TEST(an_earlier_step_cannot_take_the_field_that_a_later_one_reads) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    OK(tarn_add(f->direct, ship, VALUE(Position, 1, 2, 30)));
    tarn_step steps[] = {{1, .run = rest}, {2, sell_the_height, .schema = TARN_SCHEMA(Ship)}};
    const tarn_migration *migration = WITH(.version = 2, TARN_STEPS(steps), .context = &ship,
                                           DROPPING({.component = "Position", .field = "z", .version = 2}));
    REFUSED(s, TARN_SCHEMA(TARN_EXTRA(Flat)), migration, TARN_INVALID, "the step to version 1 has no schema");
    steps[0].schema = steps[1].schema;
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Flat)), migration);
    CHECK(NUMBER(f->direct, ship, Wallet) == 30 && GET(f, ship, Flat).y == 2);
}

NUMBER_COMPONENT(Purse, TARN_VERSIONED, gold, TARN_WAS("Wallet"));
TARN_ARCHETYPE(Harbour, Purse, Fuel, TARN_CLOSED, TARN_WAS("Port"));

STORED_TEST(a_step_with_only_a_schema_leads_through_two_renames) {
    NUMBER_COMPONENT(Vault, TARN_VERSIONED, gold, TARN_WAS("Purse"));
    TARN_ARCHETYPE(Haven, Vault, Fuel, TARN_CLOSED, TARN_WAS("Harbour"));
    int runs = 0;
    tarn_id port = spawn(f->direct, A(Port), 10);
    const tarn_step steps[] = {{1, .schema = TARN_SCHEMA(Harbour)}, {2, .run = count_run}};
    migrate(s, TARN_SCHEMA(Haven), WITH(.version = 2, TARN_STEPS(steps), .context = &runs));
    CHECK(tarn_id_is(f->world, port, A(Haven)) && NUMBER(f->direct, port, Vault) == 10 && runs == 1);
}

STORED_TEST(a_fields_old_drop_does_not_empty_it_in_a_renamed_component) {
    LAYOUT(Pouch, (int64_t gems, gold;), TARN_VERSIONED, gems, gold, TARN_NAMED("Purse"), TARN_WAS("Wallet"));
    NUMBER_COMPONENT(Tokens, TARN_VERSIONED, count, TARN_NAMED("Wallet"));
    tarn_id port = spawn(f->direct, A(Port), 10);
    const tarn_migration *migration = WITH(DROPPING({.component = "Wallet", .field = "gold"}));
    REFUSED(s, TARN_SCHEMA(TARN_EXTRA(Pouch)), migration, TARN_INVALID, "gold is both dropped and declared");

    // Here the drop is for the new Wallet, which had a field of that name in a release that was missed.
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Pouch), TARN_EXTRA(Tokens)), migration);
    CHECK_EQ(GET(f, port, Pouch).gold, 10);
}

STORED_TEST(a_drop_is_not_guessed_at_when_a_rename_passes_its_name_on) {
    tarn_id port = spawn(f->direct, A(Port), 10);
    tarn_schema schema = TARN_SCHEMA(Harbour, Port);
    tarn_drop drops[] = {{.component = "Wallet", .field = "gold", .version = 2},
                         {"Port", "Fuel", .version = 2}};
    for (size_t i = 0; i < LENGTH(drops); i++)
        REFUSED(s, schema, WITH(.version = 2, .drops = &drops[i], .drop_count = 1), TARN_SCHEMA_MISMATCH,
                "which came first cannot be told");
    const tarn_step steps[] = {{1, .schema = schema}};
    migrate(s, schema, WITH(.version = 2, TARN_DROPS(drops), TARN_STEPS(steps)));
    CHECK(NUMBER(f->direct, port, Purse) == 10 && NUMBER(f->direct, port, Fuel) == 11);
}

LAYOUT(Coins, (int64_t silver;), TARN_VERSIONED, silver, TARN_NAMED("Wallet"), TARN_DEFAULTS(.silver = 40));
LAYOUT(Minted, (int64_t gold;), TARN_VERSIONED, gold, TARN_NAMED("Wallet"), TARN_REVISION(1));

static tarn_status mint(void *context, tarn_id id, const void *from, void *to) {
    (void)context, (void)id;
    ((Minted *)to)->gold = ((const Coins *)from)->silver / 10;
    return TARN_OK;
}

// Version 1 gave up gold for silver, and version 2 made a new gold from that.
STORED_TEST(a_missed_drop_does_not_empty_what_a_later_upgrade_makes) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    const tarn_upgrade upgrades[] = {{C(Coins), C(Minted), .convert = mint}};
    const tarn_step steps[] = {{2, .schema = TARN_SCHEMA(TARN_EXTRA(Coins))}};
    tarn_migration migration = {2, DROPPING({.component = "Wallet", .field = "gold", .version = 1}),
                                TARN_UPGRADES(upgrades)};
    REFUSED(s, TARN_SCHEMA(TARN_EXTRA(Minted)), &migration, TARN_SCHEMA_MISMATCH,
            "field gold: it is dropped in version 1 and declared again, and an upgrade is due too");
    migration.steps = steps;
    migration.step_count = 1;
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Minted)), &migration);
    CHECK_EQ(GET(f, ship, Minted).gold, 4);
}

static tarn_status halve(void *context, tarn_id id, const void *from, void *to) {
    (void)context, (void)id;
    ((Minted *)to)->gold = ((const Wallet *)from)->gold / 2;
    return TARN_OK;
}

STORED_TEST(a_renamed_component_does_not_take_the_upgrade_of_its_names_new_holder) {
    NUMBER_COMPONENT(Purse1, TARN_VERSIONED, gold, TARN_NAMED("Purse"), TARN_WAS("Wallet"), TARN_REVISION(1));
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Purse), TARN_EXTRA(Wallet)), NULL);
    OK(tarn_add(f->direct, ship, VALUE(Wallet, 8)));
    const tarn_upgrade upgrades[] = {{C(Wallet), C(Minted), .convert = halve},
                                     {.from = C(Purse), .to = C(Purse1)}};
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Purse1), TARN_EXTRA(Minted)), WITH(TARN_UPGRADES(upgrades)));
    CHECK(NUMBER(f->direct, ship, Purse1) == 10 && GET(f, ship, Minted).gold == 4);
}

STORED_TEST(a_program_with_part_of_the_schema_cannot_pass_the_drop_of_anothers_field) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    const tarn_migration *shared =
        WITH(.version = 1, DROPPING({.component = "Wallet", .field = "gold", .version = 1}));
    REFUSED(s, TARN_SCHEMA(Skiff), shared, TARN_SCHEMA_MISMATCH,
            "field gold: version 1 drops it, and the schema leaves the component out");
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Coins)), shared);
    OK(try_migrate(s, TARN_SCHEMA(Skiff), shared));
    CHECK_EQ(GET(f, ship, Coins).silver, 40);
}

STORED_TEST(the_drop_that_closed_an_archetype_leaves_its_open_child_alone_afterwards) {
    TARN_ARCHETYPE(Marina, TARN_PARENT(Port), Cargo);
    const tarn_migration *migration = WITH(DROPPING({"Port", .component = "Heat"}));
    OK(try_migrate(s, TARN_SCHEMA(Marina), migration));
    tarn_id marina = spawn(f->direct, A(Marina), 10);
    OK(tarn_add(f->direct, marina, VALUE(Heat, 21)));
    migrate(s, TARN_SCHEMA(Marina, TARN_EXTRA(Flat)),
            WITH(DROPPING({"Port", .component = "Heat"}, {.component = "Position", .field = "z"})));
    CHECK_EQ(NUMBER(f->direct, marina, Heat), 21);
}

typedef struct {
    int16_t toll;
} Passage;
TARN_STORED_EVENT(Passage, toll);
typedef struct {
    int64_t tide, fee;
} Crossing;
TARN_STORED_EVENT(Crossing, tide, TARN_RENAMED(fee, toll), TARN_WAS("Passage"), TARN_DEFAULTS(.tide = 3));

static tarn_status announce(void *context, tarn_access access) {
    (void)context;
    return tarn_send(tarn_access_world(access), Crossing, &(Crossing){4, 70});
}

STORED_TEST(stored_events_and_their_cursors_migrate_and_start_empty_after_a_drop) {
    tarn_event_reader *reader;
    Crossing crossing;
    OK(tarn_event_reader_open(f->world, TARN_EVENT_OF(Passage), "clerk", NULL, &reader));
    for (int16_t toll = 50; toll <= 60; toll += 10) OK(tarn_send(f->world, Passage, &(Passage){toll}));
    OK(tarn_fence(f->world));
    OK(tarn_take_event(reader, Passage, &(Passage){0}));
    const tarn_step steps[] = {{1, .run = announce}};
    migrate(s, TARN_SCHEMA(Crossing), WITH(.version = 1, TARN_STEPS(steps)));
    OK(tarn_event_reader_open(f->world, TARN_EVENT_OF(Crossing), "clerk", NULL, &reader));
    OK(tarn_take_event(reader, Crossing, &crossing));
    CHECK(crossing.tide == 3 && crossing.fee == 60);
    OK(tarn_take_event(reader, Crossing, &crossing));
    CHECK(crossing.tide == 4 && crossing.fee == 70);

    migrate(
        s, TARN_SCHEMA(Crossing),
        WITH(.version = 2, DROPPING({"Crossing", .version = 2}, {.component = "Crossing", .version = 2})));
    OK(tarn_event_reader_open(f->world, TARN_EVENT_OF(Crossing), "newcomer", NULL, &reader));
    CHECK_EQ(tarn_take_event(reader, Crossing, &crossing), TARN_NOT_FOUND);
}
