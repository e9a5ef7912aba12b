// What the program supplies: upgrades, steps and its version. And what it is told: previews and progress.
#include <stdio.h>
#include <tarn/resources.h>

#include "tests/migrate/yard.h"

LAYOUT(Wallet1, (int32_t cents, debt;), TARN_VERSIONED, cents, debt, TARN_NAMED("Wallet"), TARN_REVISION(1),
       TARN_DEFAULTS(.debt = 4));
LAYOUT(Purse2, (int64_t pence, debt;), TARN_VERSIONED, TARN_RENAMED(pence, cents), debt, TARN_NAMED("Purse"),
       TARN_WAS("Wallet"), TARN_REVISION(2));
LAYOUT(Bank3, (char balance[16]; tarn_id owner;), TARN_VERSIONED, balance, TARN_ANY_LINK(owner),
       TARN_NAMED("Bank"), TARN_WAS("Purse"), TARN_REVISION(3));
LAYOUT(Bank, (int64_t fee; char balance[24]; tarn_id owner;), TARN_VERSIONED, fee, balance,
       TARN_ANY_LINK(owner), TARN_REVISION(5), TARN_DEFAULTS(.fee = 2));

static tarn_status to_cents(void *context, tarn_id id, const void *from, void *to) {
    (void)id;
    int64_t gold = ((const Wallet *)from)->gold;
    if (context) ++*(int *)context;
    if (gold > INT32_MAX / 100) return tarn_fail(TARN_LIMIT, "too rich");
    ((Wallet1 *)to)->cents = (int32_t)gold * 100;
    return TARN_OK;
}

static tarn_status to_text(void *context, tarn_id id, const void *from, void *to) {
    (void)context;
    const Purse2 *purse = from;
    Bank3 *bank = to;
    snprintf(bank->balance, sizeof bank->balance, "%d", (int)(purse->pence - purse->debt));
    bank->owner = id;
    return TARN_OK;
}

static const tarn_upgrade upgrades[] = {{C(Purse2), C(Bank3), .convert = to_text},
                                        {C(Wallet), C(Wallet1), .convert = to_cents}};

STORED_TEST(upgrades_chain_through_automatic_changes_and_renames) {
    int calls = 0;
    tarn_id ship = spawn(f->direct, A(Ship), 10), port = spawn(f->direct, A(Port), 20),
            poor = spawn(f->direct, A(Ship), 1);
    OK(tarn_remove(f->direct, poor, Wallet));
    OK(tarn_disable(f->direct, ship, Wallet));
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Bank)), WITH(TARN_UPGRADES(upgrades), .context = &calls));
    Bank bank = GET(f, port, Bank);
    CHECK_STR(bank.balance, "1996");
    CHECK(bank.owner == port && bank.fee == 2 && calls == 2);
    CHECK(GET(f, ship, Bank).owner == ship && !tarn_has(f->direct, ship, Bank) &&
          !STATE(f->direct, poor, Bank));
}

STORED_TEST(a_world_takes_only_the_upgrades_between_its_revision_and_the_programs) {
    int calls = 0;
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Wallet1)), WITH(TARN_UPGRADES(upgrades), .context = &calls));
    OK(tarn_set(f->direct, ship, Wallet1, &(Wallet1){GET(f, ship, Wallet1).cents + 1, 500}));
    REFUSED(s, TARN_SCHEMA(TARN_EXTRA(Wallet)), WITH(.version = 9), TARN_SCHEMA_MISMATCH,
            "the world has revision 1, and the program declares revision 0");
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Bank)), WITH(TARN_UPGRADES(upgrades), .context = &calls));
    Bank bank = GET(f, ship, Bank);
    CHECK(!strcmp(bank.balance, "501") && calls == 1);
}

STORED_TEST(an_upgrade_that_fails_names_its_entity_and_changes_nothing) {
    spawn(f->direct, A(Port), 10);
    spawn(f->direct, A(Tanker), INT32_MAX);
    REFUSED(s, TARN_SCHEMA(TARN_EXTRA(Wallet1)), WITH(TARN_UPGRADES(upgrades)), TARN_LIMIT,
            "upgrading Wallet of Tanker #1: too rich");
    const tarn_upgrade automatic[] = {{.from = C(Wallet), .to = C(Wallet1)}};
    REFUSED(s, TARN_SCHEMA(TARN_EXTRA(Wallet1)), WITH(TARN_UPGRADES(automatic)), TARN_SCHEMA_MISMATCH,
            "field gold");
}

LAYOUT(Cents, (int64_t gold;), TARN_VERSIONED, gold, TARN_NAMED("Wallet"), TARN_REVISION(1));
LAYOUT(Mills, (int64_t gold;), TARN_VERSIONED, gold, TARN_NAMED("Wallet"), TARN_REVISION(2));

STORED_TEST(a_revision_that_rises_by_itself_needs_an_upgrade) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    const tarn_upgrade first[] = {{.from = C(Wallet), .to = C(Cents)}},
                       second[] = {{.from = C(Cents), .to = C(Mills)}};
    REFUSED(s, TARN_SCHEMA(TARN_EXTRA(Cents)), NULL, TARN_SCHEMA_MISMATCH, ".convert = NULL");
    REFUSED(s, TARN_SCHEMA(TARN_EXTRA(Mills)), WITH(TARN_UPGRADES(first)), TARN_SCHEMA_MISMATCH,
            "from 1 to 2");
    REFUSED(s, TARN_SCHEMA(TARN_EXTRA(Mills)), WITH(TARN_UPGRADES(second)), TARN_SCHEMA_MISMATCH,
            "from 0 to 1");
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Cents)), WITH(TARN_UPGRADES(first)));
    CHECK_EQ(GET(f, ship, Cents).gold, 10);
}

LAYOUT(Pouch, (int64_t gold;), TARN_VERSIONED, gold);
LAYOUT(Mended, (int64_t gold;), TARN_VERSIONED, gold, TARN_NAMED("Pouch"), TARN_WAS("Wallet"));
TARN_ARCHETYPE(Haven, Wallet);
TARN_ARCHETYPE(MendedHaven, Wallet, TARN_NAMED("Haven"), TARN_WAS("Port"));

STORED_TEST(a_components_previous_name_that_comes_late_is_refused_with_its_cure) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    OK(try_migrate(s, TARN_SCHEMA(TARN_EXTRA(Pouch)), NULL));
    OK(try_migrate(s, TARN_SCHEMA(TARN_EXTRA(Mended), TARN_EXTRA(Wallet)), NULL));
    REFUSED(s, TARN_SCHEMA(TARN_EXTRA(Mended)), NULL, TARN_SCHEMA_MISMATCH,
            "{.component = \"Pouch\", .version = 1}");
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Mended)),
            WITH(.version = 1, DROPPING({.component = "Pouch", .version = 1})));
    CHECK_EQ(GET(f, ship, Mended).gold, 10);
}

STORED_TEST(an_archetypes_previous_name_that_comes_late_is_refused_with_its_cure) {
    tarn_id port = spawn(f->direct, A(Port), 10);
    OK(try_migrate(s, TARN_SCHEMA(Haven), NULL));
    REFUSED(s, TARN_SCHEMA(MendedHaven), NULL, TARN_SCHEMA_MISMATCH,
            "{.archetype = \"Haven\", .version = 1}");
    migrate(s, TARN_SCHEMA(MendedHaven), WITH(.version = 1, DROPPING({.archetype = "Haven", .version = 1})));
    CHECK(tarn_id_is(f->world, port, A(MendedHaven)));
}

// Version 1 moves a Tanker's Cargo into a Crate, which is an entity; version 2 moves Position.z into Height.
LAYOUT(Stowed, (int64_t tons; tarn_id in;), TARN_VERSIONED, tons, TARN_LINK(in, Ship, TARN_CASCADE));
TARN_ARCHETYPE(Crate, Stowed);
LAYOUT(Height, (float z;), TARN_SINGLE_VERSION, z);
LAYOUT(Flat, (float x, y;), TARN_SINGLE_VERSION, x, y, TARN_NAMED("Position"));
TARN_INDEX(ByHeight, Height, z);

// It leaves its query open.
static tarn_status crate_the_cargo(void *context, tarn_access access) {
    tarn_query *laden;
    ++*(int *)context;
    TRY(tarn_query_create(tarn_access_world(access), &(tarn_filter){.with = TARN_TYPES(Cargo)}, &laden));
    tarn_iter it = tarn_iterate(access, laden);
    while (tarn_next(&it))
        for (size_t i = 0; i < it.count; i++)
            TRY(tarn_spawn(access, Crate, NULL,
                           VALUE(Stowed, tarn_column(&it, Cargo)[i].tons, tarn_ids(&it)[i])));
    return it.status;
}

// It adds through a command buffer that waits for a fence, writes in place, and leaves a transaction open.
static tarn_status lift_the_height(void *context, tarn_access access) {
    tarn_world *world = tarn_access_world(access);
    tarn_access commands, txn;
    tarn_query *placed;
    *(int *)context += 10;
    TRY(tarn_commands_open(world, &commands));
    TRY(tarn_begin(world, NULL, &txn));
    TRY(tarn_spawn(txn, Crate, NULL));
    TRY(tarn_query_create(world, &(tarn_filter){.with = TARN_TYPES(Position)}, &placed));
    tarn_iter it = tarn_iterate(access, placed);
    while (tarn_next(&it)) {
        Position *at = tarn_column_mut(&it, Position);
        for (size_t i = 0; i < it.count; i++) {
            TRY(tarn_add(commands, tarn_ids(&it)[i], VALUE(Height, at[i].z)));
            at[i].x += 0.5f;
        }
    }
    return tarn_commands_submit(commands);
}

static tarn_status try_version(site *s, uint32_t version, int *calls) {
    tarn_step steps[] = {
        {1, crate_the_cargo, .schema = TARN_SCHEMA(Crate)},
        {2, lift_the_height, .schema = TARN_SCHEMA(TARN_EXTRA(Position), TARN_WITH_INDEX(ByHeight))}};
    tarn_drop drops[] = {{.component = "Cargo", .version = 1},
                         {.component = "Position", .field = "z", .version = 2}};
    tarn_migration migration = {version,         drops, version, .steps = steps, .step_count = version,
                                .context = calls};
    return try_migrate(s,
                       version == 1 ? TARN_SCHEMA(Crate)
                                    : TARN_SCHEMA(Crate, TARN_EXTRA(Flat), TARN_WITH_INDEX(ByHeight)),
                       &migration);
}

STORED_TEST(steps_run_once_in_order_and_see_what_their_version_drops) {
    for (int at_once = 0; at_once < 2; at_once++) {
        int calls = 0;
        tarn_id tanker = spawn(f->direct, A(Tanker), 10), found;
        OK(tarn_add(f->direct, tanker, VALUE(Cargo, 80), VALUE(Position, 1, 2, 3)));
        if (!at_once) OK(try_version(s, 1, &calls));
        OK(try_version(s, 2, &calls));
        CHECK(s->report.migrated && tarn_program_version(f->world) == 2);
        tarn_id spawned = spawn(f->direct, A(Crate), 1);
        site_abandon(s);
        check_sound(s);
        OK(try_version(s, 2, &calls));
        CHECK(!s->report.migrated && calls == 11 && spawn(f->direct, A(Crate), 1) > spawned);

        OK(tarn_lookup(f->direct, ByHeight, &found, 3));
        CHECK(found == tanker && GET(f, tanker, Flat).x == 1.5f);
        CHECK_EQ(GET(f, tarn_id_make(tarn_id_route(spawned), 1), Stowed).tons, 80);
        CHECK_FAILS(tarn_get(f->direct, tanker, Cargo, &(Cargo){0}), TARN_INVALID, "not declared");
        OK(tarn_destroy(f->direct, tanker));
        CHECK_EQ(count_of(f->direct, QUERY(f, .with = TARN_TYPES(Stowed))), 0);
        CHECK_FAILS(try_version(s, 1, &calls), TARN_SCHEMA_MISMATCH,
                    "it has version 2, and the program has version 1");
        s->options.path = test_dir();
        site_open(s);
    }
}

static tarn_status tell_apart(void *context, tarn_access access) {
    const tarn_id *ids = context;
    TRY(tarn_add(access, ids[0], VALUE(Wallet, NUMBER(access, ids[0], Heat))));
    return ids[1] ? TARN_OK : tarn_fail(TARN_CONFLICT, "second thoughts");
}

STORED_TEST(a_step_with_no_schema_runs_before_drops_and_new_unique_indexes_and_its_failure_changes_nothing) {
    TARN_UNIQUE_INDEX(ByGold, Wallet, gold);
    tarn_id ids[] = {spawn(f->direct, A(Ship), 10), 0}, twin = spawn(f->direct, A(Port), 10), found;
    OK(tarn_add(f->direct, ids[0], VALUE(Heat, 44)));
    const tarn_step steps[] = {{3, .run = tell_apart}};
    const tarn_migration *migration =
        WITH(.version = 3, TARN_STEPS(steps), DROPPING({.component = "Heat"}), .context = ids);
    REFUSED(s, TARN_SCHEMA(TARN_WITH_INDEX(ByGold)), migration, TARN_CONFLICT,
            "the step to version 3 failed: second thoughts");
    ids[1] = twin;
    migrate(s, TARN_SCHEMA(TARN_WITH_INDEX(ByGold)), migration);
    OK(tarn_lookup(f->direct, ByGold, &found, 44));
    CHECK_EQ(found, ids[0]);
    CHECK_REFUSED(f, PUT(f->direct, twin, Wallet, 44), TARN_CONSTRAINT, "ByGold");
}

static tarn_status do_nothing(void *context, tarn_access access) {
    (void)context;
    tarn_access_close(access);
    return TARN_OK;
}

STORED_TEST(a_field_is_dropped_even_if_a_later_steps_schema_leaves_its_component_out) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    tarn_step steps[] = {{2, do_nothing, .schema = TARN_SCHEMA(TARN_EXTRA(Cargo))}};
    migrate(s, TARN_SCHEMA(Ship),
            WITH(.version = 2, TARN_STEPS(steps),
                 DROPPING({.component = "Wallet", .field = "gold", .version = 1})));
    CHECK_EQ(NUMBER(f->direct, ship, Wallet), 5);
}

static tarn_status replace_the_fleet(void *context, tarn_access access) {
    tarn_query *ships;
    (void)context;
    TRY(tarn_spawn_batch(access, Liner, 1500, NULL, TARN_DEFAULT(Chart), VALUE(Wallet, 3)));
    TRY(tarn_query_create(tarn_access_world(access), &(tarn_filter){.archetype = A(Ship)}, &ships));
    return tarn_destroy_matching(access, ships, NULL);
}

STORED_TEST(a_bulk_step_has_no_limit_on_one_call, TINY_CACHE, .batch_bytes = 64 * KIB) {
    for (int i = 0; i < 2000; i++) spawn(f->direct, A(Ship), i);
    tarn_step steps[] = {{1, .run = replace_the_fleet}};
    CHECK_FAILS(try_migrate(s, SITE_SCHEMA, WITH(.version = 1, TARN_STEPS(steps))), TARN_LIMIT,
                "the step to version 1 failed");
    steps[0].bulk = true;
    migrate(s, SITE_SCHEMA, WITH(.version = 1, TARN_STEPS(steps)));
    CHECK(stats_of(f).entities == 1500 &&
          sum_of(f->direct, QUERY(f, .with = TARN_TYPES(Wallet)), C(Wallet)) == 4500);
}

typedef struct {
    int32_t points;
} Score;
TARN_STORED_RESOURCE(Score, points);
typedef struct {
    int64_t level, points;
} Tally;
TARN_STORED_RESOURCE(Tally, level, points, TARN_WAS("Score"), TARN_DEFAULTS(.level = 6));

static tarn_status double_the_points(void *context, tarn_access access) {
    Tally *tally;
    (void)context;
    TRY(tarn_resource_mut(tarn_access_world(access), Tally, &tally));
    tally->points *= 2;
    return TARN_OK;
}

STORED_TEST(a_stored_resource_migrates_and_a_step_can_change_it) {
    Tally tally;
    OK(tarn_resource_set(f->world, Score, &(Score){21}));
    const tarn_step steps[] = {{1, .run = double_the_points}};
    migrate(s, TARN_SCHEMA(Tally), WITH(.version = 1, TARN_STEPS(steps)));
    OK(tarn_resource_get(f->world, Tally, &tally));
    CHECK(tally.points == 42 && tally.level == 6);
}

STORED_TEST(a_new_world_takes_the_version_with_no_step_and_the_version_is_stored_when_it_is_set) {
    int calls = 0;
    OK(try_close(s));
    s->options.path = test_dir();
    const tarn_step steps[] = {{1, .run = crate_the_cargo}};
    OK(try_migrate(s, SITE_SCHEMA, WITH(.version = 4, TARN_STEPS(steps), .context = &calls)));
    CHECK(!calls && !s->report.migrated && tarn_program_version(f->world) == 4);
    CHECK_FAILS(tarn_set_program_version(f->world, 3), TARN_INVALID, "never falls");
    OK(tarn_set_program_version(f->world, 7));
    launch(f, TARN_IMMEDIATE, A(Ship), 1);
    crash(s);
    CHECK_EQ(tarn_program_version(f->world), 7);
    REFUSED(s, SITE_SCHEMA, WITH(.version = 6), TARN_SCHEMA_MISMATCH, "older than the world");
    REFUSED(s, TARN_SCHEMA(TARN_EXTRA(Wallet1)), WITH(TARN_UPGRADES(upgrades)), TARN_SCHEMA_MISMATCH,
            "a program that gives no version would change it");
}

STORED_TEST(an_older_program_with_no_numbers_is_known_by_its_definitions) {
    LAYOUT(Turned, (float z, y, x;), TARN_SINGLE_VERSION, x, y, z, TARN_NAMED("Position"));
    TARN_ARCHETYPE(LongLiner, Wallet, Fuel, Chart, Wake, Cargo, TARN_NAMED("Liner"));
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    OK(tarn_add(f->direct, ship, VALUE(Position, 1, 2, 3)));
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Turned), LongLiner), NULL);
    CHECK(GET(f, ship, Turned).x == 1 && GET(f, ship, Turned).z == 3);
    REFUSED(s, TARN_SCHEMA(Ship), NULL, TARN_SCHEMA_MISMATCH,
            "component Position is declared as it was before");
    REFUSED(s, TARN_SCHEMA(Liner), NULL, TARN_SCHEMA_MISMATCH,
            "archetype Liner is declared as it was before");
    migrate(s, SITE_SCHEMA, WITH(.version = 1));
    CHECK(GET(f, ship, Position).x == 1 && GET(f, ship, Position).z == 3);
}

SITE_TEST(a_malformed_migration_is_refused_before_a_world_is_made, (), "native") {
    const tarn_upgrade level[] = {{.from = C(Wallet), .to = C(Wallet)}},
                       astray[] = {{.from = C(Fuel), .to = C(Wallet1)}};
    const tarn_upgrade twice[] = {upgrades[1], upgrades[1]}, hollow[] = {{.from = C(Wallet)}};
    const tarn_step idle[] = {{.version = 1}}, unordered[] = {{2, .run = tell_apart}, {2, .run = tell_apart}};
    const struct {
        const tarn_migration *migration;
        const char *words;
    } mistakes[] = {
        {WITH(.drop_count = 1), "null"},
        {WITH(DROPPING({.field = "gold"})), "drop 0 must name"},
        {WITH(DROPPING({.version = 0})), "drop 0 must name"},
        {WITH(DROPPING({"Ship", "Fuel", .contents = true})), "drop 0 must name"},
        {WITH(DROPPING({"Raft", .version = 1})), "the program has only 0"},
        {WITH(DROPPING({.archetype = "Ship"})), "Ship is both dropped and declared"},
        {WITH(DROPPING({"Tanker", .component = "Fuel"})), "Fuel is both"},
        {WITH(TARN_UPGRADES(level)), "must rise"},
        {WITH(TARN_UPGRADES(astray)), "from Fuel to Wallet"},
        {WITH(TARN_UPGRADES(twice)), "overlap"},
        {WITH(TARN_UPGRADES(hollow)), "upgrade 0"},
        {WITH(.version = 1, TARN_STEPS(idle)), "no function and no schema"},
        {WITH(.version = 2, TARN_STEPS(unordered)), "step 1 has version 2"},
        {WITH(.version = 1, TARN_STEPS(unordered)), "step 0 has version 2"},
    };
    OK(try_close(s));
    s->options.path = test_dir();
    for (size_t i = 0; i < LENGTH(mistakes); i++)
        CHECK_FAILS(try_migrate(s, SITE_SCHEMA, mistakes[i].migration), TARN_INVALID, mistakes[i].words);
    CHECK_FAILS(try_migrate(s, SITE_SCHEMA, &(tarn_migration){.reserved = {1}}), TARN_UNSUPPORTED, "member");
    CHECK_FAILS(preview(s, SITE_SCHEMA, NULL, NULL), TARN_NOT_FOUND, "");
    CHECK_FAILS(tarn_preview(NULL, NULL), TARN_INVALID, "options");
    CHECK_EQ(bytes_in(s, "", NULL), 0);
}

STORED_TEST(a_read_only_open_that_needs_a_migration_says_so) {
    tarn_id ship = spawn(f->direct, A(Ship), 10);
    OK(try_close(s));
    s->options.read_only = true;
    CHECK_FAILS(try_migrate(s, TARN_SCHEMA(TARN_EXTRA(Wallet1)), WITH(TARN_UPGRADES(upgrades))),
                TARN_SCHEMA_MISMATCH,
                "it needs a migration (component Wallet: upgraded from revision 0 to 1), and a read-only "
                "open makes none");
    OK(try_migrate(s, TARN_SCHEMA(Raft), WITH(.version = 2, DROPPING({.archetype = "Gone"}))));
    CHECK(NUMBER(f->direct, ship, Wallet) == 10 && !tarn_program_version(f->world));
    CHECK_FAILS(tarn_set_program_version(f->world, 2), TARN_REFUSED, "read-only");
}

static void list_change(void *context, const char *change) {
    char *text = context;
    snprintf(text + strlen(text), 2000 - strlen(text), "%s\n", change);
}

STORED_TEST(a_preview_of_a_crashed_world_lists_what_the_open_then_does) {
    LAYOUT(Plane, (double x; float y, w;), TARN_VERSIONED, x, y, w, TARN_NAMED("Position"));
    TARN_ARCHETYPE(Barge, Wallet, Fuel, Chart, Stranger, TARN_WAS("Liner"));
    char told[2][2000] = {""};
    tarn_id ships[3];
    spawn_many(f->direct, A(Ship), 3, 1, ships);
    launch(f, TARN_IMMEDIATE, A(Tanker), 5);
    site_abandon(s);
    tarn_preview_report report;
    tarn_migration migration = {DROPPING({.component = "Position", .field = "z"}, {.archetype = "Tanker"}),
                                .on_change = list_change, .context = told[0]};
    OK(preview(s, TARN_SCHEMA(TARN_EXTRA(Plane), Barge), &migration, &report));
    CHECK_STR(told[0], "component Stranger: added\n"
                       "component Position: changed from SingleVersion to Versioned\n"
                       "component Position, field z: dropped\n"
                       "component Position, field x: changed from f32 to f64\n"
                       "component Position, field w: added as f32\n"
                       "archetype Tanker: dropped, with 1 entities\n"
                       "archetype Liner: renamed to Barge\n"
                       "archetype Barge: no longer lists Wake\n"
                       "archetype Barge: now lists Stranger\n");
    CHECK(report.needed && report.changes == 9 && report.values_rewritten == 3 &&
          report.entities_dropped == 1);
    migration.context = told[1];
    migrate(s, TARN_SCHEMA(TARN_EXTRA(Plane), Barge), &migration);
    CHECK_STR(told[1], told[0]);
    OK(preview(s, TARN_SCHEMA(Barge, Raft), NULL, &report));
    CHECK(!report.needed && report.changes == 1);
}
