// Random work on a world with a tiny cache and a tiny log, under options that change at every open. It is
// abandoned, closed, or loses its disk in the middle of a call, and must come back at a recovery point.
//
// TARN_SEEDS=FIRST-LAST in the environment runs other seeds.
#include <stdlib.h>

#include "tests/world/model.h"

enum { SEEDS = 3, LIVES = 14, MOST_POINTS = 400, CHURN = 1500 };

typedef struct point {
    uint64_t commit, last_commit; // they differ where moves of rows, which are commits, cannot be counted
    uint64_t tick;
    bool at_fence, changed; // it is a stored fence; there have been commits since one
    model *state;
} point;

typedef struct coverage {
    uint64_t self_captures, oversized_ticks, checkpoints, evictions, rows_moved;
    uint64_t replays, losses, disk_failures;
} coverage;

typedef struct trial {
    site site;
    fixture *f;
    uint64_t random;
    model now, draft;
    point points[MOST_POINTS];
    size_t point_count;
    uint64_t stored_tick, self_captures;
    bool changed;          // by a commit since the last stored fence
    bool unstored;         // the same, but since the open too
    bool uncaptured;       // a stored value has been written in place since the last capture
    bool tick_has_commits; // since the last fence
    bool tick_has_writes;  // the same, for stored values in place
    bool growing, failed;
    tarn_access snapshot;
    uint64_t next_keys[KINDS + 1]; // by route
    coverage *seen;
} trial;

static uint32_t below(trial *t, uint64_t limit) {
    return (uint32_t)(test_random(&t->random) % limit);
}

static int32_t any_number(trial *t) {
    return 1 + (int32_t)below(t, 1000000);
}

// A call may fail only once the disk has, and that ends this life of the world.
static bool succeeded(trial *t, tarn_status status) {
    if (status && !disk_struck()) OK(status);
    t->failed |= status != TARN_OK;
    return !status;
}

// ---- Recovery points

static point *add_point(trial *t, uint64_t commit) {
    REQUIRE(t->point_count < MOST_POINTS);
    point *p = &t->points[t->point_count++];
    *p = (point){commit, commit, t->stored_tick, false, t->changed, malloc(sizeof(model))};
    REQUIRE(p->state);
    model_copy(p->state, &t->now);
    return p;
}

static void drop_points_before(trial *t, uint64_t commit, uint64_t tick) {
    size_t kept = 0;
    for (point *p = t->points; p < t->points + t->point_count; p++) {
        if (p->last_commit >= commit && p->tick >= tick)
            t->points[kept++] = *p;
        else
            free(p->state);
    }
    t->point_count = kept;
}

static void capture(trial *t) {
    model_capture(&t->now);
    t->uncaptured = false;
}

static point *store_tick(trial *t, uint64_t tick, uint64_t commit) {
    capture(t);
    t->stored_tick = tick;
    t->changed = t->unstored = false;
    point *p = add_point(t, commit);
    p->at_fence = true;
    return p;
}

// Takes in the draft if it was committed. A capture that made room in the log came before it.
static void conclude(trial *t, tarn_status status, uint64_t before, tarn_durability mode) {
    tarn_stats stats = stats_of(t->f);
    if (stats.self_captures != t->self_captures) {
        CHECK(!t->site.options.tick_aligned);
        t->self_captures = stats.self_captures;
        capture(t);
        model_capture(&t->draft);
        add_point(t, before);
    }
    if (status == TARN_LIMIT)
        CHECK_EQ(stats.commit, before);
    else
        succeeded(t, status);
    if (stats.commit == before) return;
    model_copy(&t->now, &t->draft);
    t->changed = t->unstored = t->tick_has_commits = true;
    if (mode != TARN_DEFERRED && !t->site.options.tick_aligned) add_point(t, stats.commit);
    if (mode == TARN_IMMEDIATE && !status) CHECK_EQ(stats.durable_commit, stats.commit);
}

// ---- Staged changes, each made to the accessor and to the draft

static void note_keys(trial *t, tarn_id first, uint64_t count) {
    REQUIRE(tarn_id_route(first) <= KINDS);
    REQUIRE(tarn_id_key(first) >= t->next_keys[tarn_id_route(first)]);
    t->next_keys[tarn_id_route(first)] = tarn_id_key(first) + count;
}

static bool lists(const tarn_archetype *kind, const tarn_component *component) {
    for (; kind; kind = kind->parent)
        for (uint32_t i = 0; i < kind->component_count; i++)
            if (!strcmp(kind->components[i]->name, component->name)) return true;
    return false;
}

static tarn_status spawn_some(trial *t, tarn_access access) {
    static Chart data[PARTS];
    entity e = {.kind = below(t, 3) ? model_kinds[below(t, KINDS)] : A(Liner)};
    tarn_value values[PARTS];
    size_t given = 0, count = min_u64(1 + below(t, t->growing ? 40 : 2), MOST_ENTITIES - t->draft.count);
    for (size_t part = 0; part < PARTS; part++) {
        const tarn_component *component = model_parts[part];
        bool listed = lists(e.kind, component), closed = e.kind->flags & TARN_ARCHETYPE_CLOSED;
        if (closed ? listed : below(t, 16) < (listed ? 14 : 1)) {
            model_stage(&e, part, TARN_STATE_ENABLED, any_number(t));
            fill_value(component, &data[part], e.cells[part].value);
            values[given++] = (tarn_value){component, component->size ? &data[part] : NULL, false};
        } else if (listed && component->mode != TARN_VERSIONED) {
            model_stage(&e, part, TARN_STATE_DISABLED, 0);
        }
    }
    tarn_id ids[40];
    if (!count) return TARN_OK;
    TRY(tarn_spawn_values(access, e.kind, count, ids, (tarn_values){values, given}));
    note_keys(t, ids[0], count);
    for (size_t i = 0; i < count; i++) {
        e.id = ids[i];
        t->draft.entities[t->draft.count++] = e;
    }
    return TARN_OK;
}

static tarn_status destroy_some(trial *t, tarn_access access) {
    for (uint32_t left = 1 + below(t, t->growing ? 2 : 24); left && t->draft.count; left--) {
        entity *e = &t->draft.entities[below(t, t->draft.count)];
        TRY(tarn_destroy(access, e->id));
        *e = t->draft.entities[--t->draft.count];
    }
    return TARN_OK;
}

// Leaves holes, and pages of the entity map that are nearly empty.
static tarn_status churn(trial *t, tarn_access access) {
    static tarn_id ids[CHURN];
    TRY(tarn_spawn_values(access, A(Port), CHURN, ids, (tarn_values){0}));
    note_keys(t, ids[0], CHURN);
    for (size_t i = 0; i < CHURN; i++) TRY(tarn_destroy(access, ids[i]));
    return TARN_OK;
}

static tarn_status change_component(trial *t, tarn_access access) {
    if (!t->draft.count) return TARN_OK;
    entity *e = &t->draft.entities[below(t, t->draft.count)];
    size_t part = below(t, PARTS);
    const tarn_component *component = model_parts[part];
    cell *c = &e->cells[part];
    uint32_t choice = below(t, 8);
    if (c->state && choice < 4 && component->size && component->mode != TARN_TRANSIENT) {
        model_stage(e, part, c->state, any_number(t));
        return mark(access, e->id, component, c->value);
    }
    if (c->state && choice < 6) {
        c->state = c->state == TARN_STATE_ENABLED ? TARN_STATE_DISABLED : TARN_STATE_ENABLED;
        return tarn_set_enabled(access, e->id, component, c->state == TARN_STATE_ENABLED);
    }
    if (e->kind->flags & TARN_ARCHETYPE_CLOSED) return TARN_OK;
    if (c->state && choice == 6) {
        model_stage(e, part, TARN_STATE_ABSENT, 0);
        return tarn_remove_component(access, e->id, component);
    }
    Chart data;
    model_stage(e, part, TARN_STATE_ENABLED, any_number(t));
    fill_value(component, &data, c->value);
    return tarn_add_values(access, e->id, TARN_VALUES({component, component->size ? &data : NULL, false}));
}

static tarn_status stage_changes(trial *t, tarn_access access) {
    model_copy(&t->draft, &t->now);
    for (uint32_t left = 1 + below(t, 10); left; left--) {
        uint32_t choice = below(t, 100);
        TRY(choice < 12   ? spawn_some(t, access)
            : choice < 24 ? destroy_some(t, access)
            : choice < 26 ? churn(t, access)
                          : change_component(t, access));
    }
    return TARN_OK;
}

// ---- Steps

static void transact(trial *t) {
    static const tarn_durability modes[] = {TARN_DEFERRED, TARN_DEFERRED, TARN_DEFERRED,
                                            TARN_GROUP,    TARN_GROUP,    TARN_IMMEDIATE};
    // With one thread, nobody could run the fence that a tick-aligned immediate commit waits for.
    tarn_durability mode = modes[below(t, LENGTH(modes) - t->site.options.tick_aligned)];
    uint64_t before = tarn_last_commit(t->f->world);
    tarn_access txn = begin_as(t->f, mode);
    if (succeeded(t, stage_changes(t, txn)) && below(t, 12))
        conclude(t, tarn_commit(txn, NULL), before, mode);
    tarn_access_close(txn);
}

static void play_commands(trial *t) {
    uint64_t before = tarn_last_commit(t->f->world);
    tarn_access commands = open_commands(t->f);
    if (succeeded(t, stage_changes(t, commands)))
        conclude(t, tarn_playback(commands, NULL), before, TARN_DEFERRED);
    tarn_access_close(commands);
}

static size_t in_place_part(trial *t) {
    size_t part;
    do part = below(t, PARTS);
    while (model_parts[part]->mode == TARN_VERSIONED);
    return part;
}

static void note_write(trial *t, entity *e, size_t part, int32_t value) {
    e->cells[part].value = value;
    if (model_parts[part]->mode == TARN_SINGLE_VERSION && !(e->kind->flags & TARN_ARCHETYPE_TRANSIENT))
        t->uncaptured = t->tick_has_writes = true;
}

static void write_in_place(trial *t) {
    for (uint32_t left = below(t, 20); left && t->now.count && !t->failed; left--) {
        entity *e = &t->now.entities[below(t, t->now.count)];
        size_t part = in_place_part(t);
        int32_t value = any_number(t);
        if (e->cells[part].state && succeeded(t, mark(t->f->direct, e->id, model_parts[part], value)))
            note_write(t, e, part, value);
    }
}

static void sweep_in_place(trial *t) {
    size_t part = in_place_part(t);
    int32_t value = any_number(t);
    tarn_query *query = QUERY(t->f, .with = {model_parts[part]});
    succeeded(t, sweep(t->f->direct, query, model_parts[part], value));
    tarn_query_free(query);
    for (entity *e = t->now.entities; e < t->now.entities + t->now.count; e++)
        if (e->cells[part].state == TARN_STATE_ENABLED) note_write(t, e, part, value);
}

static void fence(trial *t) {
    const tarn_open_options *options = &t->site.options;
    uint64_t tick = tarn_tick(t->f->world) + 1;
    bool ended = succeeded(t, tarn_fence(t->f->world));
    REQUIRE_EQ(tarn_tick(t->f->world), tick - !ended);
    if (!ended) return;
    t->tick_has_commits = t->tick_has_writes = false;
    if (tick % options->fence_interval) return;
    uint64_t pending = options->pending_ticks == TARN_NO_PENDING_TICKS ? 0 : options->pending_ticks;
    CHECK(tarn_durable_tick(t->f->world) + (pending + 1) * options->fence_interval >= tick);
    store_tick(t, tick, tarn_last_commit(t->f->world));
}

static void flush(trial *t) {
    if (t->site.options.tick_aligned) {
        succeeded(t, tarn_wait_tick(t->f->world, t->stored_tick, 0));
        return;
    }
    uint64_t commit = add_point(t, tarn_last_commit(t->f->world))->commit;
    if (succeeded(t, tarn_flush(t->f->world))) CHECK_EQ(tarn_durable_commit(t->f->world), commit);
}

static void checkpoint_or_trim(trial *t) {
    succeeded(t, below(t, 3) ? tarn_checkpoint(t->f->world) : tarn_trim(t->f->world));
    if (!t->uncaptured && !(t->site.options.tick_aligned && t->unstored))
        add_point(t, tarn_last_commit(t->f->world));
}

static void step_background(trial *t) {
    bool worked;
    succeeded(t, tarn_background_step(t->f->world, &worked));
}

// An open snapshot keeps rows from being reused or moved.
static void toggle_snapshot(trial *t) {
    bool open = tarn_access_world(t->snapshot);
    tarn_access_close(t->snapshot);
    if (!open && below(t, 2)) t->snapshot = open_snapshot(t->f);
}

// ---- Lives

typedef struct step {
    void (*run)(trial *t);
    uint32_t weight;
} step;

// Each life leaves some steps out, so that there are long stretches with no fence or no background work.
static void live(trial *t) {
    step steps[] = {{transact, 40},      {play_commands, 6}, {write_in_place, 12},  {sweep_in_place, 6},
                    {fence, 12},         {flush, 3},         {step_background, 10}, {checkpoint_or_trim, 2},
                    {toggle_snapshot, 2}};
    uint32_t total = steps[0].weight;
    for (size_t i = 1; i < LENGTH(steps); i++) total += steps[i].weight *= below(t, 4) != 0;
    for (uint32_t number = 0, count = below(t, 200); number < count && !t->failed; number++) {
        const step *chosen = steps;
        for (uint32_t left = below(t, total); left >= chosen->weight; chosen++) left -= chosen->weight;
        test_note("step %u, of kind %d", number, (int)(chosen - steps));
        if (t->now.count < 200 || t->now.count > MOST_ENTITIES - 50) t->growing = t->now.count < 200;
        chosen->run(t);
    }
}

static void plan_failure(trial *t, uint32_t most_steps) {
    disk_plan plan = {.kinds = DISK_CHANGE, .step = 1 + below(t, most_steps)};
    plan.error = below(t, 2) ? EIO : ENOSPC;
    plan.lasting = below(t, 2);
    disk_follow(plan);
}

static void close_world(trial *t) {
    bool aligned = t->site.options.tick_aligned;
    uint64_t commit = tarn_last_commit(t->f->world),
             tick = tarn_tick(t->f->world) + (t->tick_has_writes || (aligned && t->tick_has_commits));
    if (!aligned) add_point(t, commit);
    bool on_boundary = tick > tarn_tick(t->f->world) || (tick > t->stored_tick && !t->tick_has_commits);
    capture(t);
    t->stored_tick = tick;
    (on_boundary ? store_tick(t, tick, commit) : add_point(t, commit))->last_commit = UINT64_MAX;
    if (succeeded(t, try_close(&t->site))) drop_points_before(t, UINT64_MAX, tick);
}

static void end_life(trial *t) {
    tarn_stats stats = stats_of(t->f);
    t->seen->self_captures += stats.self_captures;
    t->seen->oversized_ticks += stats.oversized_ticks;
    t->seen->checkpoints += stats.checkpoints;
    t->seen->evictions += stats.evictions;
    t->seen->rows_moved += stats.rows_moved;
    drop_points_before(t, stats.durable_commit, stats.durable_tick);
    if (!t->failed && !below(t, 3)) CHECK_STR(model_differs(&t->now, t->f), NULL);
    if (!t->failed && !below(t, 4)) close_world(t);
    site_abandon(&t->site);
    t->seen->disk_failures += disk_heal();
}

static void choose_options(trial *t) {
    static const uint32_t pending[] = {TARN_NO_PENDING_TICKS, 1, 1, 3};
    tarn_open_options *options = &t->site.options;
    options->tick_aligned = below(t, 2);
    options->single_threaded = below(t, 2);
    options->fence_interval = below(t, 3) ? 1 : 3;
    options->pending_ticks = pending[below(t, LENGTH(pending))];
    options->log_bytes = (below(t, 4) ? 256 : 1024) * KIB;
    options->cache_bytes = (below(t, 4) ? 1 : 16) * MIB;
    test_note("aligned %d, interval %u, pending %u, log %" PRIu64 ", cache %" PRIu64, options->tick_aligned,
              options->fence_interval, options->pending_ticks, options->log_bytes, options->cache_bytes);
}

// Several points can have one commit and one tick, when a capture comes between them.
static const point *matching_point(trial *t) {
    const tarn_open_report *report = &t->site.report;
    const char *difference = "no such recovery point";
    for (const point *p = t->points + t->point_count; p-- != t->points;) {
        if (p->tick != report->tick || report->commit < p->commit || report->commit > p->last_commit)
            continue;
        model_copy(&t->now, p->state);
        model_recover(&t->now);
        if (!(difference = model_differs(&t->now, t->f))) return p;
    }
    test_note("it came back at commit %" PRIu64 " and tick %" PRIu64, report->commit, report->tick);
    test_fail_and_stop(__FILE__, __LINE__, difference);
}

static void begin_life(trial *t) {
    choose_options(t);
    if (!below(t, 4)) {
        plan_failure(t, 20);
        succeeded(t, try_open(&t->site));
        site_abandon(&t->site);
        disk_heal();
    }
    site_open(&t->site);
    const tarn_open_report *report = &t->site.report;
    const point *p = matching_point(t);
    if (p->changed) CHECK(report->mid_tick);
    if (p->at_fence) CHECK(!report->mid_tick);
    t->seen->replays += report->commits_replayed > 0;
    t->seen->losses += p != &t->points[t->point_count - 1];
    t->changed = p->changed;
    t->stored_tick = report->tick;
    t->unstored = t->uncaptured = t->tick_has_commits = t->tick_has_writes = t->failed = false;
    t->self_captures = 0;
    t->snapshot = (tarn_access){0};
    drop_points_before(t, UINT64_MAX, UINT64_MAX);
    add_point(t, report->commit);
}

static void run_trial(const char *backend, uint64_t seed, coverage *seen) {
    static trial t;
    memset(&t, 0, sizeof t);
    t.f = &t.site.f;
    t.random = seed;
    t.seen = seen;
    site_init(&t.site, backend, (tarn_open_options){0});
    site_use_disk(&t.site);
    add_point(&t, 0);
    for (int life = 0;; life++) {
        test_note("seed %" PRIu64 ", life %d", seed, life);
        begin_life(&t);
        if (life == LIVES) break;
        if (!below(&t, 3)) plan_failure(&t, 300);
        live(&t);
        end_life(&t);
    }
    drop_points_before(&t, UINT64_MAX, UINT64_MAX);
    site_abandon(&t.site);
    OK(tarn_image_clear(t.site.options.path));
}

ON_EACH_BACKEND(a_world_comes_back_at_a_recovery_point_no_earlier_than_the_last_reported_durable) {
    coverage seen = {0};
    uint64_t first = strcmp(variant, "native") ? 1 + SEEDS : 1, last = first + SEEDS - 1;
    char *range = getenv("TARN_SEEDS");
    if (range) {
        first = strtoull(range, &range, 10);
        last = *range ? strtoull(range + 1, NULL, 10) : first;
    }
    for (uint64_t seed = first; seed <= last; seed++) run_trial(variant, seed, &seen);
    if (range) return;
    CHECK(seen.self_captures && seen.oversized_ticks && seen.checkpoints && seen.evictions &&
          seen.rows_moved);
    CHECK(seen.replays && seen.losses && seen.disk_failures);
}
