// A system's accessors refuse whatever it has not declared.
#include <tarn/view.h>

#include "runtime/tests/runner/rig.h"

TARN_INDEX(ByGold, Wallet, gold);
TARN_INDEX(ByTons, Cargo, tons);

typedef struct attempt {
    int number;
    tarn_id ship, port;
    tarn_query *fuelled, *rich, *laden, *hauling;
    tarn_view *laden_view;
    tarn_changes *cargo_changes;
    tarn_components set;
    tarn_context kept;
} attempt;

static attempt prepare(fixture *f) {
    attempt at = {.port = spawn(f->direct, A(Port), 20),
                  .ship = spawn(f->direct, A(Tanker), 10),
                  .fuelled = QUERY(f, .with = TARN_TYPES(Fuel)),
                  .hauling = QUERY(f, .with = TARN_TYPES(Cargo)),
                  .rich = QUERY(f, .with = TARN_TYPES(Wallet)),
                  .laden = QUERY(f, .with = TARN_TYPES(Wallet), .without = TARN_TYPES(Cargo))};
    OK(tarn_add(f->direct, at.ship, VALUE(Glow, 2), VALUE(Heat, 30), VALUE(Cargo, 9),
                VALUE(Position, 1, 2, 3)));
    OK(tarn_declare(f->world, TARN_SCHEMA(TARN_WITH_INDEX(ByGold), TARN_WITH_INDEX(ByTons))));
    OK(tarn_view_create(f->world, at.laden, NULL, &at.laden_view));
    OK(tarn_changes_create(f->world, &(tarn_changes_options){.components = TARN_TYPES(Cargo)},
                           &at.cargo_changes));
    return at;
}

// Each attempt is a number and the words that refuse it. Most ignore the status, as a careless system would.
#define ATTEMPTS(name, list)                                            \
    static const char *const name##_refusals[] = {list(ATTEMPT_WORDS)}; \
    static void name##_attempt(tarn_context *c, attempt *at) {          \
        int64_t place[4];                                               \
        tarn_iter it = {0};                                             \
        int number = 0;                                                 \
        list(ATTEMPT_CALL)(void) it, (void)place;                       \
    }
#define ATTEMPT_WORDS(words, ...) words,
#define ATTEMPT_CALL(words, ...) \
    if (at->number == number++) (void)(__VA_ARGS__);
#define FIRST_RUN(query) (it = tarn_loop_over(c, query), tarn_next(&it), &it)
#define AS(Type) ((Type *)(void *)place)

static void check_attempts(fixture *f, const tarn_system *system, const char *const *refusals, size_t count) {
    attempt at = prepare(f);
    tarn_runner *runner = START(f, OPTIONS(.user = &at), system);
    uint64_t before = digest_of(f->direct);
    for (at.number = 0; at.number < (int)count; at.number++) {
        test_note("attempt %d", at.number);
        CHECK_FAILS(tarn_run_tick(runner, 1), TARN_REFUSED, refusals[at.number]);
        CHECK(!strncmp(tarn_message(), "harbor: the system ", 19) && strstr(tarn_message(), system->name));
        CHECK_EQ(digest_of(f->direct), before);
    }
    tick(runner, 1);
    CHECK_EQ(system_stats(runner, system->name).failures, count);
}

TARN_QUERY(burning, TARN_WRITES(Fuel), TARN_READS(Glow), TARN_REQUIRES(Heat));
TARN_QUERY(unused, TARN_READS(Wallet));

#define SNAPSHOT_ATTEMPTS(X)                                                                                \
    X("cannot read Cargo", tarn_get(c->access, at->ship, Cargo, AS(Cargo)))                                 \
    X("cannot read Cargo", tarn_get(c->commands, at->ship, Cargo, AS(Cargo)))                               \
    X("cannot read Fuel outside the loops", tarn_get(c->access, at->ship, Fuel, AS(Fuel)))                  \
    X("cannot read Cargo", tarn_get_many(c->access, &at->ship, 1, Cargo, AS(Cargo), NULL))                  \
    X("cannot read Cursed", tarn_has(c->access, at->ship, Cursed))                                          \
    X("cannot read Cargo", tarn_state_of(c->access, at->ship, Cargo, &(tarn_state){0}))                     \
    X("cannot read Glow", tarn_borrow(c->access, at->ship, Glow, &(const Glow *){0}))                       \
    X("cannot read Cargo", tarn_bind(c->access, Tanker, Cargo, &(tarn_bound){0}))                           \
    X("cannot read Cargo", tarn_read(&((tarn_entity){{c->access, at->ship, 0, 0}}), Cargo, AS(Cargo)))      \
    X("cannot read Cargo", tarn_iterate_index(c->access, TARN_INDEX_OF(ByTons), NULL, NULL))                \
    X("cannot read Route", tarn_iterate_links(c->access, at->port, NULL))                                   \
    X("cannot read Cargo", tarn_changes_read(c->access, at->cargo_changes, &(bool){0}))                     \
    X("cannot write Fuel", PUT(c->access, at->ship, Fuel, 1))                                               \
    X("cannot write Wallet", PUT(c->access, at->ship, Wallet, 1))                                           \
    X("cannot write Glow", tarn_borrow_mut(c->access, at->ship, Glow, &(Glow *){0}))                        \
    X("cannot write Glow", tarn_write(&((tarn_entity_mut){{c->access, at->ship, 0, 0}}), Glow, &(Glow){1})) \
    X("cannot write the column Glow", tarn_column_mut(FIRST_RUN(burning), Glow))                            \
    X("cannot write the column Glow", tarn_column_edit(FIRST_RUN(burning), Glow))                           \
    X("cannot read the column Heat", tarn_column(FIRST_RUN(burning), Heat))                                 \
    X("query on Fuel", tarn_iterate(c->access, at->fuelled))                                                \
    X("query on Cargo", tarn_count(c->access, at->laden, &(uint64_t){0}))                                   \
    X("query on Cargo", tarn_field_max(c->commands, at->hauling, C(Cargo), "tons", AS(Cargo), NULL))        \
    X("query on Cargo", tarn_field_sum(c->access, at->hauling, C(Cargo), "tons", &(tarn_datum){0}))         \
    X("query on Cargo", tarn_explain(c->access, at->hauling, AS(char), sizeof place))                       \
    X("query on Cargo", tarn_view_refresh(c->access, at->laden_view, NULL))                                 \
    X("the query unused", tarn_loop_over(c, unused))                                                        \
    X("cannot spawn Ship", tarn_spawn(c->commands, Ship, NULL))                                             \
    X("use its command buffer", tarn_spawn(c->access, Tanker, NULL))                                        \
    X("from a set", tarn_spawn_from(c->commands, &at->set, NULL))                                           \
    X("use its command buffer", tarn_remove(c->access, at->ship, Position))                                 \
    X("cannot destroy", tarn_destroy(c->access, at->ship))                                                  \
    X("cannot close", tarn_access_close(c->access))                                                         \
    X("cannot renew", tarn_snapshot_renew(c->access))                                                       \
    X("cannot play back", tarn_destroy(c->commands, at->ship), tarn_playback(c->commands, NULL))            \
    X("cannot play back", tarn_destroy(c->commands, at->ship), tarn_commands_submit(c->commands))           \
    X("TARN_EXCLUSIVE", tarn_context_commit(c))                                                             \
    X("cannot read the resource Wind", tarn_res(c, Wind, &(const Wind *){0}))                               \
    X("cannot write the resource Score", tarn_res_mut(c, Score, &(Score *){0}))                             \
    X("cannot send the event Hail", tarn_emit(c, Hail, &(Hail){0}))                                         \
    X("cannot receive the event Flare", tarn_receive(c, Flare, &(const Flare *){0}, &(size_t){0}))
ATTEMPTS(looker, SNAPSHOT_ATTEMPTS)

SYSTEM(looker, TARN_PHASE_UPDATE, burning, TARN_READS(Wallet), TARN_WRITES(Position), TARN_SPAWNS(Tanker),
       TARN_READS_RESOURCES(Score), TARN_RECEIVES(Hail), TARN_SENDS(Flare)) {
    attempt *at = c->user;
    const Score *score;
    tarn_id found;
    OK(tarn_res(c, Score, &score));
    OK(tarn_res(c, tarn_time, &(const tarn_time *){0}));
    OK(tarn_lookup(c->access, ByGold, &found, 20));
    OK(tarn_set(c->access, at->ship, Position, &(Position){1, 2, 3}));
    CHECK(score->points == 3 && found == at->port);
    CHECK_EQ(sum_of(c->access, at->rich, C(Wallet)), 30);
    CHECK_EQ(sum_of(c->access, c->queries[0], C(Glow)), 2);
    looker_attempt(c, at);
    return TARN_OK;
}

WORLD_TEST(a_snapshot_system_is_refused_all_that_it_has_not_declared) {
    check_attempts(f, S(looker), looker_refusals, LENGTH(looker_refusals));
}

TARN_QUERY(paying, TARN_WRITES(Wallet));

#define TRANSACTION_ATTEMPTS(X)                                                                    \
    X("cannot write Wallet outside", PUT(c->access, at->ship, Wallet, 1))                          \
    X("cannot write Wallet", tarn_disable(c->access, at->ship, Wallet))                            \
    X("cannot write Heat", tarn_remove(c->access, at->ship, Heat))                                 \
    X("cannot write Cursed", tarn_add(c->access, at->ship, TARN_DEFAULT(Cursed)))                  \
    X("cannot write Cursed", tarn_add(c->access, at->ship, VALUE(Cargo, 1), TARN_DEFAULT(Cursed))) \
    X("cannot destroy", tarn_destroy(c->access, at->ship))                                         \
    X("cannot destroy", tarn_destroy_matching(c->access, c->queries[0], NULL))                     \
    X("cannot spawn Wisp", tarn_spawn(c->access, Wisp, NULL))                                      \
    X("cannot commit", !tarn_commit(c->access, NULL))                                              \
    X("cannot commit", tarn_rollback(c->access))
ATTEMPTS(payer, TRANSACTION_ATTEMPTS)

SYSTEM(payer, TARN_PHASE_UPDATE, paying, TARN_WRITES(Cargo)) {
    attempt *at = c->user;
    OK(PUT(c->access, at->ship, Cargo, 1));
    OK(tarn_disable(c->access, at->ship, Cargo));
    payer_attempt(c, at);
    return TARN_OK;
}

WORLD_TEST(a_transaction_is_refused_all_that_it_has_not_declared) {
    check_attempts(f, S(payer), payer_refusals, LENGTH(payer_refusals));
}

#define ROWS_ATTEMPTS(X)                                                                   \
    X("writes Fuel in place", tarn_get(c->access, at->ship, Fuel, AS(Fuel)))               \
    X("writes Fuel in place", tarn_get(c->commands, at->ship, Fuel, AS(Fuel)))             \
    X("writes Position in place", tarn_set(c->access, at->ship, Position, &(Position){0})) \
    X("writes Fuel in place", tarn_column(FIRST_RUN(burning), Fuel))                       \
    X("writes Fuel in place", tarn_iterate(c->access, at->fuelled))                        \
    X("Score in its rows function", tarn_res_mut(c, Score, &(Score *){0}))
ATTEMPTS(rower, ROWS_ATTEMPTS)

// It leaves a shortcut to Fuel behind.
static tarn_status read_fuel(tarn_context *c) {
    OK(tarn_res_mut(c, Score, &(Score *){0}));
    return tarn_get(c->access, ((attempt *)c->user)->ship, Fuel, &(Fuel){0});
}

ROWS_SYSTEM(rower, TARN_PHASE_UPDATE, burning, TARN_READS(Fuel, Wallet), TARN_WRITES(Position),
            TARN_WRITES_RESOURCES(Score), TARN_ON_UPDATE(read_fuel)) {
    attempt *at = c->user;
    CHECK_EQ(tarn_column_mut(it, Fuel)->litres, 11);
    CHECK_EQ(NUMBER(c->access, at->port, Wallet), 20);
    OK(tarn_res(c, Score, &(const Score *){0}));
    OK(PUT(c->commands, at->port, Fuel, 5));
    rower_attempt(c, at);
    return TARN_OK;
}

WORLD_TEST(a_rows_function_reaches_what_it_writes_only_through_its_run) {
    check_attempts(f, S(rower), rower_refusals, LENGTH(rower_refusals));
}

SYSTEM(allowed, TARN_PHASE_UPDATE, TARN_READS(Wallet)) {
    attempt *at = c->user;
    at->kept = *c;
    return tarn_get(c->access, at->ship, Wallet, &(Wallet){0});
}

SYSTEM(follower, TARN_PHASE_UPDATE, TARN_AFTER(allowed)) {
    attempt *at = c->user;
    CHECK_FAILS(tarn_get(at->kept.access, at->ship, Wallet, &(Wallet){0}), TARN_INVALID, "finished");
    CHECK_FAILS(tarn_destroy(at->kept.commands, at->ship), TARN_INVALID, "finished");
    return tarn_get(c->access, at->ship, Wallet, &(Wallet){0});
}

WORLD_TEST(no_shortcut_or_handle_passes_from_one_system_to_the_next) {
    attempt at = prepare(f);
    tarn_runner *runner = START(f, OPTIONS(.user = &at), S(allowed), S(follower));
    CHECK_FAILS(tarn_run_tick(runner, 1), TARN_REFUSED, "the system follower cannot read Wallet");
}

ROWS_SYSTEM(confused, TARN_PHASE_UPDATE, burning) {
    _Static_assert(sizeof(Cargo) == sizeof(Fuel), "only its name tells them apart");
    CHECK(!tarn_column(it, Cargo));
    return TARN_OK;
}

WORLD_TEST(a_column_of_another_type_of_the_same_size_is_an_error) {
    prepare(f);
    CHECK_FAILS(tarn_run_tick(START(f, OPTIONS(0), S(confused)), 1), TARN_INVALID,
                "the system confused failed: the query does not read Cargo");
}

SYSTEM(heedless, TARN_PHASE_UPDATE, burning) {
    for (tarn_iter it = tarn_loop_over(c, burning); tarn_next(&it);) CHECK(!tarn_column(&it, Cargo));
    return TARN_OK;
}

SYSTEM(greedy, TARN_PHASE_UPDATE, burning) {
    for (int i = 0; i <= TARN_MAX_LOOPS; i++) tarn_loop_over(c, burning);
    return TARN_OK;
}

SYSTEM(lost, TARN_PHASE_UPDATE, TARN_WATCHES(Wallet)) {
    tarn_iterate_changes(c->access, c->changes, TARN_ADDED, C(Fuel), NULL, NULL);
    return TARN_OK;
}

WORLD_TEST(a_loop_that_fails_fails_the_run_though_its_status_is_ignored) {
    prepare(f);
    tarn_runner *runner = START(f, OPTIONS(0), S(heedless), S(greedy), S(lost));
    CHECK_FAILS(tarn_run_tick(runner, 1), TARN_INVALID, "heedless failed: the query does not read Cargo");
    OK(tarn_disable_system(runner, "heedless"));
    CHECK_EQ(system_stats(runner, "lost").failures, 1);
    OK(tarn_disable_system(runner, "lost"));
    CHECK_FAILS(tarn_run_tick(runner, 1), TARN_LIMIT, "the system greedy failed");
}

TARN_QUERY(rich_ships, TARN_READS(Wallet), TARN_WITHIN(Ship));
TARN_QUERY(counted, TARN_REQUIRES(Cargo));

SYSTEM(appraiser, TARN_PHASE_UPDATE, rich_ships, counted) {
    Wallet most;
    OK(tarn_field_max(c->commands, c->queries[0], C(Wallet), "gold", &most, NULL));
    CHECK_EQ(most.gold, 10);
    return tarn_field_max(c->commands, c->queries[1], C(Cargo), "tons", &(Cargo){0}, NULL);
}

WORLD_TEST(an_index_takes_no_search_past_what_its_query_declares) {
    prepare(f);
    CHECK_FAILS(tarn_run_tick(START(f, OPTIONS(0), S(appraiser)), 1), TARN_REFUSED,
                "appraiser cannot read the column Cargo");
}

#define CREATE_ATTEMPTS(X)                                                                \
    X("cannot write Fuel while it is created", PUT(c->access, at->ship, Fuel, 1))         \
    X("cannot write Fuel while it is created", tarn_column_mut(FIRST_RUN(burning), Fuel)) \
    X("while it is created", tarn_emit(c, Hail, &(Hail){0}))
ATTEMPTS(eager, CREATE_ATTEMPTS)

static tarn_status create_eagerly(tarn_context *c) {
    CHECK_EQ(NUMBER(c->access, ((attempt *)c->user)->ship, Fuel), 11);
    CHECK(!tarn_access_world(c->commands));
    eager_attempt(c, c->user);
    return TARN_OK;
}

SYSTEM(eager, TARN_PHASE_UPDATE, burning, TARN_WRITES(Fuel), TARN_SENDS(Hail),
       TARN_ON_CREATE(create_eagerly)) {
    return TARN_OK;
}

WORLD_TEST(create_reads_the_world_and_cannot_change_it) {
    attempt at = prepare(f);
    for (tarn_runner *runner; at.number < (int)LENGTH(eager_refusals); at.number++)
        CHECK_FAILS(try_start(f, OPTIONS(.user = &at), SYSTEMS(S(eager)), &runner), TARN_REFUSED,
                    eager_refusals[at.number]);
    tick(START(f, OPTIONS(.user = &at), S(eager)), 1);
}
