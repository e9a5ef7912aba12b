// Phases, time, the loop, and the life of systems and runners.
#include "runtime/tests/runner/rig.h"

#include <math.h>
#include <stdio.h>

// Systems write their names here, as they are called.
typedef struct diary {
    char text[512];
    const char *failing; // the entry that fails
    tarn_runner *runner;
} diary;

static tarn_status write_down(tarn_context *c, const char *mark) {
    diary *d = c->user;
    char *entry = d->text + strlen(d->text);
    snprintf(entry, (size_t)(d->text + sizeof d->text - entry), "%s%s ", mark, c->system->name);
    return d->failing && !strcmp(entry, d->failing) ? tarn_fail(TARN_IO, "the mast broke") : TARN_OK;
}

static tarn_status ran(tarn_context *c) {
    return write_down(c, "");
}

static tarn_status created(tarn_context *c) {
    return write_down(c, "+");
}

static tarn_status destroyed(tarn_context *c) {
    return write_down(c, "-");
}

#define CHECK_DIARY(d, expected) (CHECK_STR((d).text, expected), (d).text[0] = 0)
#define PLAIN(name_, phase_, ...) \
    static const tarn_system name_ = {#name_, TARN_PHASE_##phase_, .update = ran, __VA_ARGS__}

PLAIN(init, INITIALIZATION);
PLAIN(pre, PRE_UPDATE);
PLAIN(update, UPDATE);
PLAIN(post, POST_UPDATE);
PLAIN(fixed, FIXED_UPDATE);
PLAIN(late, LATE_UPDATE);
PLAIN(render, PRE_RENDER);
PLAIN(down, TEARDOWN);
PLAIN(asleep, UPDATE, .flags = TARN_SYSTEM_STARTS_DISABLED);
PLAIN(a, UPDATE, .create = created, .destroy = destroyed);
PLAIN(b, UPDATE, .create = created, .destroy = destroyed);
PLAIN(early, UPDATE, .uses = &(const tarn_use){TARN_USE_BEFORE, .system = "a"}, .use_count = 1);

WORLD_TEST(phases_run_in_order_and_a_fence_ends_the_tick) {
    diary d = {0};
    tarn_runner *runner =
        START(f, OPTIONS(.user = &d), &down, &render, &late, &fixed, &post, &update, &pre, &init);
    tick(runner, 1);
    CHECK_DIARY(d, "init pre update post fixed late render ");
    tick(runner, 1);
    CHECK_DIARY(d, "pre update post fixed late render ");
    CHECK_EQ(tarn_tick(f->world), 2);
    OK(tarn_runner_close(runner));
    CHECK_DIARY(d, "down ");
    OK(tarn_runner_close(START(f, OPTIONS(.user = &d), &down)));
    CHECK_DIARY(d, "");
}

WORLD_TEST(initialization_runs_until_it_has_succeeded) {
    diary d = {.failing = "init "};
    tarn_runner *runner = START(f, OPTIONS(.user = &d), &init);
    CHECK_FAILS(tarn_run_tick(runner, 0), TARN_IO, "harbor: the system init failed: the mast broke");
    d.failing = NULL;
    tick(runner, 3);
    CHECK_DIARY(d, "init init ");
}

SYSTEM(stepper, TARN_PHASE_FIXED_UPDATE, TARN_STATE(double)) {
    *(double *)c->state += c->delta;
    return TARN_OK;
}

SYSTEM(framer, TARN_PHASE_UPDATE, TARN_STATE(double)) {
    *(double *)c->state += c->delta;
    CHECK(c->time->elapsed == *(double *)c->state);
    CHECK_EQ(c->time->tick, tarn_tick(c->world) + 1);
    return TARN_OK;
}

WORLD_TEST(fixed_update_follows_an_accumulator_with_a_cap) {
    tarn_runner *runner = START(f, OPTIONS(.fixed_delta = 0.25, .max_fixed_steps = 3), S(stepper), S(framer));
    const double deltas[] = {0.125, 0.125, 0.625, 0.125, 100, 0};
    const uint64_t runs[] = {0, 1, 3, 4, 7, 7};
    for (size_t i = 0; i < LENGTH(deltas); i++) {
        OK(tarn_run_tick(runner, deltas[i]));
        CHECK_EQ(system_stats(runner, "stepper").runs, runs[i]);
    }
    CHECK(*(double *)system_stats(runner, "stepper").state == 1.75);
    CHECK(*(double *)system_stats(runner, "framer").state == 101);
    CHECK_FAILS(tarn_run_tick(runner, -1), TARN_INVALID, "delta");
    CHECK_FAILS(tarn_run_tick(runner, NAN), TARN_INVALID, "delta");
    CHECK_EQ(tarn_tick(f->world), LENGTH(deltas));
    tick(runner, 1);
}

WORLD_TEST(a_host_runs_single_phases) {
    diary d = {0};
    tarn_runner *runner = START(f, OPTIONS(.user = &d, .fixed_delta = 0.5), &update, &fixed, &render);
    CHECK_FAILS(tarn_run_phase(runner, TARN_PHASE_UPDATE), TARN_INVALID, "tarn_run_begin");
    CHECK_FAILS(tarn_run_end(runner), TARN_INVALID, "tarn_run_begin");
    OK(tarn_run_begin(runner, 1));
    const tarn_phase order[] = {TARN_PHASE_PRE_RENDER, TARN_PHASE_FIXED_UPDATE, TARN_PHASE_UPDATE,
                                TARN_PHASE_FIXED_UPDATE, TARN_PHASE_PRE_RENDER};
    for (size_t i = 0; i < LENGTH(order); i++) OK(tarn_run_phase(runner, order[i]));
    CHECK_DIARY(d, "render fixed fixed update render ");
    CHECK_FAILS(tarn_run_phase(runner, TARN_PHASE_TEARDOWN), TARN_INVALID, "when the runner closes");
    CHECK_FAILS(tarn_run_phase(runner, 0), TARN_INVALID, "there is none");
    CHECK_FAILS(tarn_run_tick(runner, 1), TARN_INVALID, "tarn_run_end");
    CHECK_FAILS(tarn_register_system(runner, &pre), TARN_BUSY, "between ticks");
    CHECK_FAILS(tarn_unregister_system(runner, "update"), TARN_BUSY, "between ticks");
    CHECK_EQ(tarn_tick(f->world), 0);
    OK(tarn_run_end(runner));
    CHECK_EQ(tarn_tick(f->world), 1);
}

WORLD_TEST(a_tick_whose_fence_failed_can_be_ended_later) {
    diary d = {0};
    tarn_runner *runner = START(f, OPTIONS(.user = &d), &update);
    spawn(f->direct, A(Ship), 4);
    tarn_iter it = tarn_iterate(f->direct, QUERY(f, .with = TARN_TYPES(Fuel)));
    REQUIRE(tarn_next(&it) && tarn_column_mut(&it, Fuel));
    CHECK_FAILS(tarn_run_tick(runner, 1), TARN_BUSY, "writable run");
    OK(tarn_iter_end(&it));
    OK(tarn_run_end(runner));
    CHECK_DIARY(d, "update ");
    CHECK_EQ(runner_stats(runner).ticks, 1);
}

WORLD_TEST(systems_are_enabled_found_registered_and_unregistered) {
    diary d = {0};
    tarn_runner *runner = START(f, OPTIONS(.user = &d), &a, &asleep);
    tick(runner, 1);
    CHECK_DIARY(d, "+a a ");
    CHECK(!system_stats(runner, "asleep").enabled && system_stats(runner, "asleep").system == &asleep);
    OK(tarn_enable_system(runner, "asleep"));
    OK(tarn_disable_system(runner, "a"));
    tick(runner, 1);
    CHECK_DIARY(d, "asleep ");

    OK(tarn_enable_system(runner, "a"));
    OK(tarn_register_system(runner, &b));
    OK(tarn_register_system(runner, &early));
    OK(tarn_unregister_system(runner, "asleep"));
    tick(runner, 1);
    CHECK_DIARY(d, "+b b early a ");
    CHECK_FAILS(tarn_register_system(runner, &b), TARN_INVALID, "b");
    CHECK_FAILS(tarn_register_system(runner, NULL), TARN_INVALID, "null");
    CHECK_FAILS(tarn_unregister_system(runner, "a"), TARN_INVALID, "early");
    CHECK_FAILS(tarn_enable_system(runner, "asleep"), TARN_NOT_FOUND, "no system called asleep");
    CHECK_FAILS(tarn_find_system(runner, NULL, NULL), TARN_INVALID, "null");
    tarn_system_stats stats;
    OK(tarn_system_at(runner, 1, &stats));
    CHECK(stats.system == &b);
    CHECK_FAILS(tarn_system_at(runner, 3, &stats), TARN_NOT_FOUND, "3 systems");
    CHECK_EQ(system_stats(runner, "a").runs, 2);

    OK(tarn_unregister_system(runner, "b"));
    tick(runner, 1);
    OK(tarn_runner_close(runner));
    CHECK_DIARY(d, "-b early a -a ");
}

SYSTEM(relay, TARN_PHASE_PRE_UPDATE) {
    OK(tarn_context_enable(c, "asleep", true));
    OK(tarn_context_enable(c, "relay", false));
    if (c->time->tick == 1) tarn_context_enable(c, "nobody", true);
    return TARN_OK;
}

WORLD_TEST(a_run_that_succeeds_enables_and_disables_systems_at_its_barrier) {
    diary d = {0};
    tarn_runner *runner = START(f, OPTIONS(.user = &d), S(relay), &asleep);
    CHECK_FAILS(tarn_run_tick(runner, 1), TARN_NOT_FOUND,
                "relay failed: the runner has no system called nobody");
    CHECK_DIARY(d, "");
    tick(runner, 2);
    CHECK_DIARY(d, "asleep asleep ");
    CHECK_EQ(system_stats(runner, "relay").runs, 2);
}

WORLD_TEST(a_failed_create_undoes_the_registration) {
    diary d = {.failing = "+b "};
    tarn_runner *runner;
    CHECK_FAILS(try_start(f, OPTIONS(.user = &d), SYSTEMS(&a, &b), &runner), TARN_IO,
                "the system b failed to be created: the mast broke");
    CHECK(!runner);
    runner = START(f, OPTIONS(.user = &d), &a);
    CHECK_FAILS(tarn_register_system(runner, &b), TARN_IO, "the system b");
    tick(runner, 1);
    d.failing = "-a ";
    CHECK_FAILS(tarn_runner_close(runner), TARN_IO, "the system a failed to be destroyed");
    CHECK_DIARY(d, "+a +b -a +a +b a -a ");
}

TEST(closing_a_world_closes_its_runner_and_abandoning_it_skips_teardown) {
    for (int abandon = 0; abandon < 2; abandon++) {
        diary d = {0};
        fixture f;
        OK(tarn_create(NULL, &f.world));
        tick(START(&f, OPTIONS(.user = &d), &a, &b, &down), 1);
        abandon ? tarn_abandon(f.world) : OK(tarn_close(f.world));
        CHECK_DIARY(d, abandon ? "+a +b a b -b -a " : "+a +b a b down -b -a ");
    }
}

WORLD_TEST(a_failure_lets_the_tick_finish_unless_asked_to_halt) {
    diary d = {.failing = "update "};
    tarn_runner *runner = START(f, OPTIONS(.user = &d), &update, &late);
    CHECK_FAILS(tarn_run_loop(runner, NULL), TARN_IO, "the system update failed");
    CHECK_DIARY(d, "update late ");
    CHECK_EQ(tarn_tick(f->world), 1);
    CHECK_EQ(system_stats(runner, "update").failures, 1);
    OK(tarn_runner_close(runner));

    runner = START(f, OPTIONS(.user = &d, .halt_on_failure = true), &update, &late, &down);
    CHECK_FAILS(tarn_run_tick(runner, 1), TARN_IO, "the system update failed");
    CHECK_FAILS(tarn_run_end(runner), TARN_REFUSED, "abandon");
    CHECK_FAILS(tarn_run_tick(runner, 1), TARN_REFUSED, "abandon");
    OK(tarn_runner_close(runner));
    CHECK_DIARY(d, "update ");
    CHECK_EQ(tarn_tick(f->world), 1);
}

SYSTEM(curt, TARN_PHASE_UPDATE) {
    return TARN_ABSENT;
}

typedef struct payroll {
    fixture *f;
    tarn_id id;
    int runs, heard;
} payroll;

// Every other run, a rival commits first.
SYSTEM(wages, TARN_PHASE_UPDATE, TARN_WRITES(Wallet)) {
    payroll *p = c->user;
    if (p->runs++ % 2) OK(PUT(p->f->direct, p->id, Wallet, NUMBER(p->f->direct, p->id, Wallet) + 100));
    return PUT(c->access, p->id, Wallet, NUMBER(c->access, p->id, Wallet) + 1);
}

static bool bear_conflicts(void *context, const tarn_system *system, tarn_status status) {
    ((payroll *)context)->heard++;
    CHECK_CONTAINS(tarn_message(), system->name);
    tarn_fail(TARN_IO, "a message of its own");
    return status == TARN_CONFLICT;
}

WORLD_TEST(the_loop_goes_on_through_the_failures_that_its_program_accepts) {
    payroll p = {f, .id = spawn(f->direct, A(Ship), 10)};
    tarn_run_options options = {.ticks = 5, .unpaced = true, .on_failure = bear_conflicts, .context = &p};
    tarn_runner *runner = START(f, OPTIONS(.user = &p, .halt_on_failure = true), S(wages));
    OK(tarn_run_loop(runner, &options));
    CHECK(tarn_tick(f->world) == 5 && p.heard == 2 && system_stats(runner, "wages").failures == 2);
    CHECK_EQ(NUMBER(f->direct, p.id, Wallet), 10 + 3 + 200);
    OK(tarn_runner_close(runner));

    runner = START(f, OPTIONS(.user = &p), S(wages), S(curt));
    CHECK_FAILS(tarn_run_loop(runner, &options), TARN_ABSENT, "the system curt failed");
    CHECK_FAILS(tarn_run_tick(runner, 1), TARN_ABSENT, "curt");
    CHECK_EQ(p.heard, 4);
}

SYSTEM(meddler, TARN_PHASE_UPDATE) {
    tarn_runner *runner = ((diary *)c->user)->runner;
    CHECK_FAILS(tarn_run_tick(runner, 1), TARN_BUSY, "middle of a call");
    CHECK_FAILS(tarn_unregister_system(runner, "meddler"), TARN_BUSY, "middle of a call");
    CHECK_FAILS(tarn_runner_close(runner), TARN_BUSY, "middle of a call");
    return TARN_OK;
}

WORLD_TEST(a_system_cannot_use_its_runner_and_is_given_no_stale_message) {
    diary d = {0};
    d.runner = START(f, OPTIONS(.user = &d), S(meddler), S(curt));
    CHECK_FAILS(tarn_run_tick(d.runner, 1), TARN_ABSENT, "the system curt failed: it returned TARN_ABSENT");
}

TARN_QUERY(strangers, TARN_READS(Stranger));
ROWS_SYSTEM(greet, TARN_PHASE_UPDATE, strangers, TARN_STATE(int64_t), TARN_RANGE_ROWS(1000)) {
    return tarn_column(it, Stranger) ? TARN_OK : it->status;
}

SYSTEM(launch_rafts, TARN_PHASE_UPDATE, TARN_SPAWNS(Raft), TARN_STATE(int64_t)) {
    return tarn_spawn(c->commands, Raft, NULL, VALUE(Stranger, ++*(int64_t *)c->state));
}

SYSTEM(time_traveller, TARN_PHASE_UPDATE, TARN_WRITES_RESOURCES(tarn_time)) {
    return TARN_OK;
}

TARN_MODULE(rafting, Raft, TARN_SYSTEMS(launch_rafts, greet));
TARN_SCHEDULE(regatta, rafting);

WORLD_TEST(a_module_brings_its_schema_and_each_world_has_its_own_state) {
    tarn_world *other;
    tarn_runner *here, *there;
    OK(tarn_runner_create(f->world, NULL, NULL, &here));
    CHECK_FAILS(tarn_register_system(here, S(greet)), TARN_INVALID,
                "the system greet failed to be bound: the component Stranger is not declared");
    CHECK_FAILS(tarn_register_system(here, S(time_traveller)), TARN_INVALID, "only the runner");
    OK(tarn_register_module(here, TARN_MODULE_OF(rafting)));
    OK(tarn_create(NULL, &other));
    OK(tarn_runner_create(other, TARN_SCHEDULE_OF(regatta), NULL, &there));
    tick(here, 3);
    tick(there, 2);
    CHECK_EQ(*(int64_t *)system_stats(here, "launch_rafts").state, 3);
    CHECK_EQ(*(int64_t *)system_stats(there, "launch_rafts").state, 2);
    CHECK_EQ(sum_of(f->direct, QUERY(f, .with = TARN_TYPES(Stranger)), C(Stranger)), 1 + 2 + 3);
    OK(tarn_close(other));
}

static tarn_status call_directly(uint32_t system, tarn_context *c, tarn_iter *it) {
    ++*(int *)c->user;
    return system ? greet(c, it) : launch_rafts(c);
}

WORLD_TEST(a_generated_plan_is_called_until_the_systems_change_and_refused_if_stale) {
    tarn_schedule_plan *made;
    tarn_runner *runner;
    int calls = 0;
    OK(tarn_schedule_plan_create(TARN_SCHEDULE_OF(regatta), NULL, &made));
    tarn_schedule_plan generated = *made;
    tarn_schedule schedule = *TARN_SCHEDULE_OF(regatta);
    generated.call = call_directly;
    generated.fingerprint++;
    schedule.plan = &generated;
    CHECK_FAILS(tarn_runner_create(f->world, &schedule, NULL, &runner), TARN_SCHEMA_MISMATCH, "tarn gen");
    generated.fingerprint--;
    OK(tarn_runner_create(f->world, &schedule, &OPTIONS(.user = &calls), &runner));
    tick(runner, 1);
    calls = 0;
    tick(runner, 1);
    CHECK(calls == 2 && runner_stats(runner).generated);
    CHECK_EQ(tarn_runner_plan(runner)->fingerprint, made->fingerprint);
    OK(tarn_unregister_system(runner, "launch_rafts"));
    tick(runner, 1);
    CHECK(calls == 2 && !runner_stats(runner).generated);
    CHECK_EQ(system_stats(runner, "greet").runs, 3);
    tarn_schedule_plan_free(made);
}

FIXTURE_TEST(bad_options_are_refused, (), "single") {
    tarn_runner *runner;
    CHECK_FAILS(tarn_runner_create(NULL, NULL, NULL, &runner), TARN_INVALID, "null");
    CHECK_FAILS(tarn_runner_create(f->world, NULL, &OPTIONS(.threads = 2), &runner), TARN_INVALID,
                "single-threaded");
    CHECK_FAILS(tarn_runner_create(f->world, NULL, &OPTIONS(.threads = 257), &runner), TARN_LIMIT, "256");
    CHECK_FAILS(tarn_runner_create(f->world, NULL, &OPTIONS(.fixed_delta = NAN), &runner), TARN_INVALID,
                "fixed_delta");
    CHECK_FAILS(tarn_runner_create(f->world, NULL, &OPTIONS(.reserved = {1}), &runner), TARN_UNSUPPORTED,
                "reserved");
    OK(tarn_runner_create(f->world, NULL, NULL, &runner));
    CHECK_FAILS(tarn_runner_create(f->world, NULL, NULL, &(tarn_runner *){0}), TARN_BUSY, "has a runner");
    CHECK_FAILS(tarn_run_loop(runner, &(tarn_run_options){.rate = -1}), TARN_INVALID, "rate");
    CHECK_FAILS(tarn_run_loop(runner, &(tarn_run_options){.rate = INFINITY}), TARN_INVALID, "rate");
    CHECK_FAILS(tarn_run_tick(NULL, 1), TARN_INVALID, "null");
    tick(runner, 1);
}

// ---- The loop, on a clock that moves only while a system works or the loop sleeps

typedef struct sundial {
    uint64_t now, ticks, starts[10], costs[10];
} sundial;

static uint64_t read_sundial(void *context) {
    return ((sundial *)context)->now;
}

static void wait_on_sundial(void *context, const uint32_t *word, uint32_t expected, uint64_t deadline) {
    sundial *dial = context;
    // As a wait that returns early.
    if (*word == expected) dial->now += (deadline - dial->now + 1) / 2;
}

SYSTEM(labour, TARN_PHASE_UPDATE) {
    sundial *dial = c->user;
    CHECK(c->delta == 0.001);
    dial->starts[dial->ticks] = dial->now / 1000;
    dial->now += dial->costs[dial->ticks] * 1000;
    if (++dial->ticks == 9) tarn_context_stop(c);
    return TARN_OK;
}

TEST(the_loop_keeps_its_rate_and_catches_up_within_the_cap) {
    sundial dial = {.costs = {100, 1500, 100, 10000, 100, 100, 100, 100, 100, 100}};
    tarn_clock clock = *tarn_system_clock();
    tarn_threads threads = *tarn_system_threads();
    clock.context = threads.context = &dial;
    clock.now = read_sundial;
    threads.wait = wait_on_sundial;
    fixture f;
    OK(tarn_create(&(tarn_world_options){.env = &(tarn_env){.clock = &clock, .threads = &threads}},
                   &f.world));
    tarn_runner *runner = START(&f, OPTIONS(.user = &dial, .max_fixed_steps = 3), S(labour));
    OK(tarn_run_loop(runner, &(tarn_run_options){.rate = 1000}));
    CHECK_MEM(dial.starts, ((uint64_t[]){0, 1000, 2500, 3000, 13000, 13100, 13200, 14000, 15000}),
              9 * sizeof(uint64_t));
    tarn_system_stats stats = system_stats(runner, "labour");
    CHECK(stats.runs == 9 && stats.last_ns == 100000 && stats.longest_ns == 10000000 &&
          stats.total_ns == 12200000);
    CHECK_EQ(runner_stats(runner).late_ticks, 4);
    CHECK_EQ(runner_stats(runner).total_tick_ns, 12200000);

    tarn_runner_stop(runner);
    CHECK(runner_stats(runner).stopping);
    OK(tarn_run_loop(runner, &(tarn_run_options){.rate = 1000}));
    CHECK_EQ(dial.ticks, 9);
    dial = (sundial){.now = dial.now};
    OK(tarn_run_loop(runner, &(tarn_run_options){.rate = 1000, .ticks = 3, .unpaced = true}));
    CHECK(dial.ticks == 3 && dial.starts[2] == dial.starts[0]);
    for (int i = 0; i < 3; i++) OK(tarn_run_loop(runner, &(tarn_run_options){.rate = 1000, .ticks = 1}));
    CHECK_EQ(dial.starts[5] - dial.starts[3], 2000);
    OK(tarn_close(f.world));
}
