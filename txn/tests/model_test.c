// Random operations through every kind of accessor, with each result compared to the model's.
#include <stdlib.h>

#include "txn/tests/model.h"

enum { STEPS = 1500, SEEDS = 12 };

typedef enum role { DIRECT, COMMANDS, SNAPSHOT, TRANSACTION } role;

static const role roles[] = {DIRECT,   DIRECT,      COMMANDS,    COMMANDS,
                             SNAPSHOT, TRANSACTION, TRANSACTION, TRANSACTION};

typedef struct script {
    command commands[MAX_COMMANDS];
    int count;
} script;

// A loop that stays open while other operations run.
typedef struct open_loop {
    bool open, clusters;
    int filter;
    tarn_iter it;
    bool existed[MAX_ENTITIES], due[MAX_ENTITIES], visited[MAX_ENTITIES];
} open_loop;

typedef struct actor {
    role role;
    tarn_access access;
    tarn_txn_options options;
    model base, view; // its snapshot, and that with its own changes
    script script;    // recorded or staged
    open_loop loop;
    uint64_t began;
    uint8_t read[MAX_ENTITIES]; // parts looked up
    unsigned filters_read;
} actor;

typedef struct trial {
    fixture f;
    uint64_t random, trace; // the trace digests every id issued or visited, in order
    uint64_t clock;         // counts the model's commits
    tarn_query *queries[FILTERS];
    tarn_id ids[MAX_ENTITIES];
    int issued;
    int64_t serial;
    model now;
    uint64_t named_at[MAX_ENTITIES][PARTS]; // the last commit with a command on that part
    script submitted;
    actor actors[LENGTH(roles)];
    uint64_t commits, conflicts;
} trial;

static int roll(trial *t, int sides) {
    return (int)(test_random(&t->random) % (uint64_t)sides);
}

// Values never repeat, and each tells which entity it was written to.
static int64_t fresh_value(trial *t, int entity) {
    return ++t->serial * MAX_ENTITIES + entity;
}

static model *view_of(trial *t, actor *a) {
    return a->role >= SNAPSHOT ? &a->view : &t->now;
}

static int entity_of(trial *t, tarn_id id) {
    int e = t->issued - 1;
    while (e >= 0 && t->ids[e] != id) e--;
    REQUIRE(e >= 0);
    t->trace = test_random(&t->trace) + id;
    return e;
}

// ---- Reads

static void check_value(trial *t, actor *a, int e, int part, int64_t value) {
    const model_entity *seen = &view_of(t, a)->entities[e], *newest = &t->now.entities[e];
    test_note("entity %d, part %d", e, part);
    if (!in_place(part) || (a->role == TRANSACTION && seen->staged[part]))
        CHECK_EQ(value, seen->values[part]);
    else if (newest->states[part] != TARN_STATE_ABSENT)
        CHECK_EQ(value, newest->values[part]);
    else // The newest state has no such value, but an older reader must still get one of this entity's.
        CHECK(value < MAX_ENTITIES || value % MAX_ENTITIES == e);
}

static void check_lookup(trial *t, actor *a, int e, int part) {
    const model_entity *seen = &view_of(t, a)->entities[e];
    test_note("entity %d, part %d", e, part);
    a->read[e] |= 1u << part;
    CHECK_EQ(tarn_alive(a->access, t->ids[e]), seen->alive);
    if (seen->alive) CHECK_EQ(state_of(a->access, t->ids[e], model_components[part]), seen->states[part]);
    if (part == CURSED) return;
    int64_t value = number(a->access, t->ids[e], model_components[part]);
    if (seen->states[part] == TARN_STATE_ABSENT)
        CHECK_EQ(value, seen->alive ? ABSENT : DEAD);
    else
        check_value(t, a, e, part, value);
}

static void check_slot(trial *t, actor *a, open_loop *loop, size_t slot) {
    const model_filter *filter = &model_filters[loop->filter];
    int e = entity_of(t, tarn_ids(&loop->it)[slot]);
    const model_entity *seen = &view_of(t, a)->entities[e];
    test_note("entity %d, filter %d", e, loop->filter);
    CHECK(model_matches(filter, seen) && loop->existed[e] && !loop->visited[e]);
    loop->visited[e] = true;
    for (int part = 0; part < PARTS; part++) {
        if (!((filter->with | filter->any_of | filter->optional | filter->disabled) >> part & 1)) continue;
        uint64_t mask = tarn_iter_enabled(&loop->it, model_components[part]);
        bool enabled = seen->states[part] == TARN_STATE_ENABLED;
        CHECK_EQ(loop->clusters ? mask >> slot & 1 : mask != 0, enabled);
        if (part == CURSED || !(enabled || filter->disabled >> part & 1)) continue;
        const int64_t *column = tarn_iter_column(&loop->it, model_components[part]);
        REQUIRE(column);
        check_value(t, a, e, part, column[slot]);
    }
}

static void begin_loop(trial *t, actor *a, open_loop *loop, int filter) {
    *loop = (open_loop){.open = true, .clusters = roll(t, 2), .filter = filter};
    uint64_t count = 0;
    for (int e = 0; e < t->issued; e++) {
        loop->existed[e] = view_of(t, a)->entities[e].alive;
        count += loop->due[e] = model_matches(&model_filters[filter], &view_of(t, a)->entities[e]);
    }
    a->filters_read |= 1u << filter;
    CHECK_EQ(count_of(a->access, t->queries[filter]), count);
    loop->it =
        tarn_iterate_with(a->access, t->queries[filter], &(tarn_loop_options){.clusters = loop->clusters});
}

// `disturbed`: the world may have changed since the last step.
static bool step_loop(trial *t, actor *a, open_loop *loop, bool disturbed) {
    for (int e = 0; disturbed && e < t->issued; e++)
        loop->due[e] &= model_matches(&model_filters[loop->filter], &view_of(t, a)->entities[e]);
    loop->open = tarn_next(&loop->it);
    OK(loop->it.status);
    for (size_t slot = 0; slot < loop->it.count; slot++)
        if (slot_matches(&loop->it, loop->clusters, slot)) check_slot(t, a, loop, slot);
    for (int e = 0; !loop->open && e < t->issued; e++)
        if (loop->due[e] && !loop->visited[e]) CHECK_EQ(e, -1);
    return loop->open;
}

static void check_scan(trial *t, actor *a, int filter) {
    static open_loop loop;
    begin_loop(t, a, &loop, filter);
    while (step_loop(t, a, &loop, false)) continue;
}

// ---- Writes

static void append(script *s, const command *c) {
    REQUIRE(s->count < MAX_COMMANDS);
    s->commands[s->count++] = *c;
}

static tarn_status commit_command(trial *t, const command *c) {
    tarn_status status = model_apply(&t->now, c);
    t->clock++;
    if (!status && c->verb >= SET && c->verb <= DISABLE) t->named_at[c->entity][c->which] = t->clock;
    return status;
}

static uint64_t commit_script(trial *t, script *s) {
    uint64_t skipped = 0;
    for (int i = 0; i < s->count; i++) skipped += commit_command(t, &s->commands[i]) != TARN_OK;
    s->count = 0;
    return skipped;
}

static bool lands_in_place(actor *a, const command *c) {
    if (c->verb != SET || !in_place(c->which) || a->role == COMMANDS) return false;
    if (a->role != TRANSACTION) return true;
    return !a->view.entities[c->entity].staged[c->which] &&
           !(a->options.commit_discipline && c->which != GLOW);
}

// Does to the model what the command does through this actor, and returns the status to expect.
static tarn_status predict(trial *t, actor *a, const command *c) {
    if (lands_in_place(a, c)) {
        const model_entity *seen = &view_of(t, a)->entities[c->entity];
        if (seen->states[c->which] == TARN_STATE_ABSENT) return seen->alive ? TARN_ABSENT : TARN_NOT_FOUND;
        t->now.entities[c->entity].values[c->which] = c->value;
        return TARN_OK;
    }
    if (a->role == DIRECT) return commit_command(t, c);
    if (a->role == SNAPSHOT) return TARN_REFUSED;
    if (a->role == TRANSACTION && c->verb == DESTROY_MATCHING) {
        a->filters_read |= 1u << c->which;
        for (int e = 0; e < t->issued; e++)
            if (model_matches(&model_filters[c->which], &a->view.entities[e]))
                predict(t, a, &(command){.verb = DESTROY, .entity = e});
        return TARN_OK;
    }
    tarn_status status = a->role == COMMANDS ? TARN_OK : model_apply(&a->view, c);
    if (!status) append(&a->script, c);
    return status;
}

static tarn_status perform(trial *t, tarn_access access, const command *c) {
    if (c->verb == DESTROY_MATCHING) return tarn_destroy_matching(access, t->queries[c->which], NULL);
    tarn_id id = t->ids[c->entity];
    const tarn_component *component = model_components[c->which];
    switch (c->verb) {
    case DESTROY: return tarn_destroy(access, id);
    case SET: return tarn_set_value(access, id, component, &c->value);
    case ADD: return tarn_add_values(access, id, TARN_VALUES({component, &c->value, false}));
    case REMOVE: return tarn_remove_component(access, id, component);
    default: return tarn_set_enabled(access, id, component, c->verb == ENABLE);
    }
}

// Often one of the first few, so that transactions meet; sometimes one that this actor cannot see.
static int pick_entity(trial *t, actor *a) {
    int e = roll(t, 2) ? roll(t, t->issued) : 0, skip = roll(t, 4);
    if (roll(t, 12) == 0) return e;
    for (; e < t->issued - 1; e++)
        if (view_of(t, a)->entities[e].alive && skip-- == 0) break;
    return e;
}

static void change_something(trial *t, actor *a) {
    static const verb verbs[] = {SET, SET, SET, SET, SET, ADD, ADD, ADD, REMOVE, ENABLE, DISABLE, DESTROY};
    int e = pick_entity(t, a);
    command c = {a->role == SNAPSHOT ? SET : verbs[roll(t, LENGTH(verbs))], e, .value = fresh_value(t, e)};
    c.which = roll(t, c.verb == SET ? CURSED : PARTS);
    bool needs_open_archetype = c.verb == ADD || c.verb == REMOVE || (a->role == COMMANDS && c.which > FUEL);
    if (needs_open_archetype && tarn_id_is(t->f.world, t->ids[e], A(Port))) return;
    if (a->role != SNAPSHOT && roll(t, 70) == 0)
        c = (command){.verb = DESTROY_MATCHING, .which = 1 + roll(t, FILTERS - 1)};
    test_note("verb %d on entity %d, part %d", c.verb, c.entity, c.which);
    CHECK_EQ(perform(t, a->access, &c), predict(t, a, &c));
}

static void spawn_some(trial *t, actor *a) {
    int count = roll(t, 12) ? 1 : 1 + roll(t, 300), kind = roll(t, KINDS);
    if (a->role == SNAPSHOT || t->issued + count > MAX_ENTITIES) return;
    unsigned given = (unsigned)roll(t, kind == PORT ? 1 << GLOW : 1 << PARTS);
    int64_t numbers[300];
    tarn_value values[PARTS];
    size_t value_count = 0;
    for (int part = 0; part < PARTS; part++)
        if (given >> part & 1) values[value_count++] = (tarn_value){model_components[part], numbers, true};
    for (int i = 0; i < count; i++) {
        numbers[i] = fresh_value(t, t->issued + i);
        predict(t, a, &(command){SPAWN, t->issued + i, kind, given, numbers[i]});
    }
    OK(tarn_spawn_values(a->access, model_archetypes[kind], (size_t)count, t->ids + t->issued,
                         (tarn_values){values, value_count}));
    CHECK(t->issued == 0 || t->ids[t->issued] != t->ids[t->issued - 1]);
    t->issued += count;
    entity_of(t, t->ids[t->issued - 1]);
}

static void write_column(trial *t, actor *a) {
    static open_loop loop;
    int part = a->role == DIRECT || a->role == SNAPSHOT || roll(t, 2) ? FUEL : WALLET;
    bool marking = roll(t, 3);
    begin_loop(t, a, &loop, 2);
    while (step_loop(t, a, &loop, false)) {
        const tarn_component *component = model_components[part];
        int64_t *column = (marking ? tarn_iter_column_edit : tarn_iter_column_mut)(&loop.it, component);
        for (size_t slot = 0; slot < loop.it.count; slot++) {
            if (!slot_matches(&loop.it, loop.clusters, slot) || (marking && roll(t, 8))) continue;
            int e = entity_of(t, tarn_ids(&loop.it)[slot]);
            column[slot] = fresh_value(t, e);
            if (marking) tarn_iter_mark(&loop.it, component, slot);
            CHECK_EQ(predict(t, a, &(command){SET, e, part, .value = column[slot]}), TARN_OK);
        }
    }
}

// ---- Beginnings and endings

static void take_snapshot(trial *t, actor *a) {
    a->base = t->now;
    for (int e = 0; e < t->issued; e++) memset(a->base.entities[e].staged, 0, PARTS);
    a->view = a->base;
    a->began = t->clock;
    a->filters_read = 0;
    memset(a->read, 0, sizeof a->read);
}

static void begin_transaction(trial *t, actor *a) {
    a->options = (tarn_txn_options){.isolation = roll(t, 4) == 0};
    a->options.commit_discipline = roll(t, 2);
    a->access = begin_with(&t->f, &a->options);
    take_snapshot(t, a);
}

// Between the two lie commands that change nothing, and SingleVersion values set beside structure.
typedef struct verdict {
    bool must_fail, may_fail;
} verdict;

static void judge_command(trial *t, actor *a, const command *c, verdict *v) {
    const model_entity *base = &a->base.entities[c->entity], *now = &t->now.entities[c->entity];
    if (!base->alive) return;
    v->must_fail |= !now->alive;
    for (int part = 0; part < PARTS; part++) {
        if (c->verb != DESTROY && part != c->which) continue;
        v->may_fail |= t->named_at[c->entity][part] > a->began;
        v->must_fail |= model_differs(base, now, part) &&
                        (c->verb == DESTROY || model_differs(base, &a->view.entities[c->entity], part));
    }
}

static void judge_reads(trial *t, actor *a, verdict *v) {
    v->may_fail |= t->clock > a->began;
    for (int e = 0; e < t->issued; e++) {
        const model_entity *base = &a->base.entities[e], *now = &t->now.entities[e];
        for (int part = 0; part < PARTS; part++)
            v->must_fail |= a->read[e] >> part & 1 && model_differs(base, now, part);
        for (int i = 0; i < FILTERS; i++)
            v->must_fail |= a->filters_read >> i & 1 &&
                            model_matches(&model_filters[i], base) != model_matches(&model_filters[i], now);
    }
}

static void commit_transaction(trial *t, actor *a) {
    verdict v = {false, false};
    for (int i = 0; i < a->script.count; i++) judge_command(t, a, &a->script.commands[i], &v);
    if (a->script.count && a->options.isolation == TARN_SERIALIZABLE) judge_reads(t, a, &v);
    tarn_status status = tarn_commit(a->access, NULL);
    if (status == TARN_CONFLICT) {
        CHECK(v.must_fail || v.may_fail);
        t->conflicts++;
        return;
    }
    OK(status);
    CHECK(!v.must_fail);
    t->commits += a->script.count > 0;
    commit_script(t, &a->script);
}

static void finish(trial *t, actor *a) {
    int choice = roll(t, 8);
    if (a->loop.open) OK(tarn_iter_end(&a->loop.it));
    a->loop.open = false;
    if (a->role == SNAPSHOT) {
        OK(tarn_snapshot_renew(a->access));
        take_snapshot(t, a);
    } else if (a->role == TRANSACTION) {
        choice ? commit_transaction(t, a) : OK(tarn_rollback(a->access));
        begin_transaction(t, a);
    } else if (a->role == COMMANDS && choice > 2) {
        CHECK_EQ(play(a->access).skipped, commit_script(t, &a->script));
    } else if (a->role == COMMANDS) {
        OK(choice ? tarn_commands_submit(a->access) : tarn_commands_clear(a->access));
        for (int i = 0; choice && i < a->script.count; i++) append(&t->submitted, &a->script.commands[i]);
    }
    a->script.count = 0;
}

// Sometimes every actor lets go first, so that rows are reused and moved.
static void fence(trial *t) {
    for (int pass = roll(t, 3) ? 0 : 2; pass > 0; pass--)
        for (size_t i = 0; i < LENGTH(roles); i++) finish(t, &t->actors[i]);
    OK(tarn_fence(t->f.world));
    commit_script(t, &t->submitted);
    check_scan(t, &t->actors[0], 0);
}

static void take_step(trial *t) {
    int who = roll(t, LENGTH(roles)), dice = roll(t, 100);
    actor *a = &t->actors[who];
    test_note("actor %d, dice %d", who, dice);
    if (dice < 42) {
        change_something(t, a);
    } else if (dice < 51) {
        spawn_some(t, a);
    } else if (dice < 68) {
        int e = pick_entity(t, a);
        for (int part = roll(t, PARTS); part < PARTS; part++) check_lookup(t, a, e, part);
    } else if (dice < 81) {
        if (!a->loop.open) begin_loop(t, a, &a->loop, roll(t, FILTERS));
        step_loop(t, a, &a->loop, true);
    } else if (dice < 86) {
        check_scan(t, a, roll(t, FILTERS));
    } else if (dice < 88) {
        write_column(t, a);
    } else if (dice < 98) {
        finish(t, a);
    } else {
        fence(t);
    }
}

static void start_trial(trial *t, const char *variant, uint64_t seed) {
    memset(t, 0, sizeof *t);
    t->random = seed;
    fixture_open(&t->f, variant, (tarn_world_options){0});
    for (int i = 0; i < FILTERS; i++) {
        tarn_filter filter = model_real_filter(&model_filters[i]);
        t->queries[i] = make_query(&t->f, &filter);
    }
    tarn_access (*const open[])(fixture *) = {open_direct, open_commands, open_snapshot};
    for (size_t i = 0; i < LENGTH(roles); i++) {
        actor *a = &t->actors[i];
        if ((a->role = roles[i]) == TRANSACTION)
            begin_transaction(t, a);
        else
            a->access = open[a->role](&t->f);
    }
    spawn_some(t, &t->actors[0]);
}

// TARN_TEST_SEEDS asks for a longer search.
TEST(random_operations_match_the_model_with_the_same_ids_and_order_threaded_or_not) {
    static trial t;
    const char *asked = getenv("TARN_TEST_SEEDS");
    uint64_t seeds = asked ? strtoull(asked, NULL, 10) : SEEDS, commits = 0, conflicts = 0, moved = 0;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        uint64_t traces[2];
        for (int single = 0; single < 2; single++) {
            start_trial(&t, single ? "single" : "threaded", seed);
            for (int step = 0; step < STEPS; step++) {
                test_note("seed %" PRIu64 ", single-threaded %d, step %d", seed, single, step);
                take_step(&t);
            }
            fence(&t);
            CHECK_EQ(stats_of(&t.f).conflicts, t.conflicts);
            commits += t.commits, conflicts += t.conflicts, moved += stats_of(&t.f).rows_moved;
            traces[single] = t.trace;
            fixture_close(&t.f);
        }
        CHECK_EQ(traces[0], traces[1]);
    }
    CHECK(commits > 20 * seeds && conflicts > 5 * seeds && moved > 0);
}
