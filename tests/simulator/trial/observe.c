// Keeping the model in step with the world. This is the only file that looks inside Tarn, and only at
// counters.
#include "durability/src/keeper.h"
#include "ecs/src/bulk.h"
#include "tests/simulator/trial/trial.h"

actor *running_actor(const trial *t) {
    for (unsigned i = 0; i < MOST_ACTORS; i++)
        if (t->actors[i].thread == t->machine.scheduler.running) return (actor *)&t->actors[i];
    return t->conductor;
}

void allow_point(trial *t, point allowed) {
    allowed.serial = ++t->last_serial;
    allowed.time = t->machine.scheduler.now;
    points_add(&t->points, allowed);
    if (t->features & BACKUPS) points_add(&t->chain.history, allowed);
}

static point present_point(const trial *t) {
    return (point){{t->at.commit, t->stored_tick}, .mid_tick = t->mid_tick, .state = t->now};
}

void add_point(trial *t) {
    if (!t->bulk.open) allow_point(t, present_point(t));
}

void settle_points(trial *t, bool mid_tick) {
    allow_point(t, (point){t->at, .mid_tick = mid_tick, .state = t->now});
    points_settle(&t->points);
}

void begin_flushing(actor *a) {
    if ((a->flushing = !a->trial->options.tick_aligned)) add_point(a->trial);
}

void write_in_place(trial *t, const change *c) {
    if (model_refusal(t->now, c)) return;
    entity *e = &t->now->entities[c->place];
    EACH_PART (part, c->parts) {
        e->cells[part].value = change_value(c, part);
        t->tick_has_writes |= !is_transient(part) && e->kind != WISP;
    }
    t->version++;
}

void drop_batch(trial *t, batch *b) {
    EACH (c, *b)
        if (c->op == SPAWN) t->reserved[c->place] = false;
    b->count = 0;
}

static void apply(trial *t, actor *a, batch *b, bool may_skip) {
    EACH (c, *b) {
        tarn_status refusal = model_refusal(t->now, c);
        ENSURE(t, may_skip || !refusal, "a change to %#" PRIx64 " was committed, though it is %s", c->id,
               tarn_status_name(refusal));
        a->skipped += refusal != TARN_OK;
        if (!refusal) model_apply(t->now, c, t->at.commit);
    }
    size_t count = t->now->count;
    ENSURE(t, !t->ruled || model_enforce(t->now, t->at.commit), "a commit broke a link rule or a unique key");
    t->totals->cascades += t->now->count < count;
    drop_batch(t, b);
    t->version++;
    t->mid_tick = true;
    t->tick_has_commits = true;
    t->totals->commits++;
}

static bool is_recovery_point(const trial *t, const view *v) {
    if (t->options.tick_aligned) return false;
    for (unsigned i = 0; i < MOST_ACTORS; i++)
        if (t->actors[i].flushing) return true;
    return v && v->kind == TRANSACTION && v->options.durability != TARN_DEFERRED;
}

static void remove_first_buffer(trial *t) {
    batch *first = t->submitted.items;
    drop_batch(t, first);
    free(first->items);
    memmove(first, first + 1, --t->submitted.count * sizeof *first);
}

bool drop_refused_buffer(trial *t) {
    if (!t->submitted.count || !t->ruled || model_allows(t->now, t->submitted.items)) return false;
    remove_first_buffer(t);
    return true;
}

// A fence spawns these after its playbacks, and before it moves rows.
static bool is_hidden_spawn(const tarn_world *world, uint64_t commit) {
    for (uint32_t route = 1; route <= world->arch_count; route++) {
        const tarn_arch *arch = world->archs[route];
        if (arch->description.flags & TARN_ARCHETYPE_HIDDEN && arch->population_commit >= commit) return true;
    }
    return false;
}

void take_commit(trial *t) {
    actor *a = running_actor(t);
    t->at.commit++;
    ENSURE(t, a && (a->committing || a->fencing || a->moving_rows),
           "a commit was made that nobody asked for");
    view *v = a->committing;
    while (t->closing && drop_refused_buffer(t)) continue;
    if (v) {
        EACH (c, v->batch)
            ENSURE(t, v->kind != TRANSACTION || !model_forbids(t->now, v->base, c),
                   "a transaction committed over a conflict on %#" PRIx64 " (operation %d)", c->id, c->op);
        apply(t, a, &v->batch, v->kind == COMMANDS);
        a->committing = NULL;
        a->committed = t->at.commit;
    } else if (a->fencing && t->submitted.count) {
        apply(t, a, t->submitted.items, true);
        remove_first_buffer(t);
    } else if (a->fencing && is_hidden_spawn(t->world, t->at.commit)) {
        t->mid_tick = t->tick_has_commits = true;
    } else {
        points_extend(&t->points, t->at.commit);
        points_extend(&t->chain.history, t->at.commit);
        return;
    }
    if (is_recovery_point(t, v)) add_point(t);
}

static void take_tick(trial *t) {
    const actor *a = running_actor(t);
    t->at.tick++;
    while (t->closing && drop_refused_buffer(t)) continue;
    ENSURE(t, a && a->fencing && !t->submitted.count,
           "a tick ended with no fence, or with commands still waiting");
    t->tick_has_commits = t->tick_has_writes = false;
    t->totals->ticks++;
    if (t->at.tick % t->options.fence_interval && !t->closing) return;
    model_capture(t->now);
    t->stored_tick = t->at.tick;
    t->mid_tick = false;
    point fenced = present_point(t);
    fenced.certain = true;
    allow_point(t, fenced);
}

// An attachment is known by its `free`.
static void forget_swaps(tarn_attachment *attachment) {
    attachment->before_fence = NULL;
}

static void forget_readers(tarn_attachment *attachment) {
    trial *t = CONTAINER_OF(attachment, trial, after_saving);
    memset(t->readers, 0, sizeof t->readers);
}

static tarn_status swap_market(tarn_attachment *attachment) {
    trial *t = CONTAINER_OF(attachment, trial, before_swap);
    market_swap(&t->now->market, tarn_tick(t->world) + 1, t->closing);
    return TARN_OK;
}

static tarn_status save_market(tarn_attachment *attachment) {
    trial *t = CONTAINER_OF(attachment, trial, after_saving);
    observe(t);
    t->now->saved = t->now->market;
    t->tick_has_writes |= t->market_changed;
    t->market_changed = false;
    return TARN_OK;
}

void observe_saving(trial *t) {
    t->after_saving = (tarn_attachment){.before_fence = save_market, .free = forget_readers};
    tarn_attach(t->world, &t->after_saving);
}

void observe_swaps(trial *t) {
    t->before_swap = (tarn_attachment){.before_fence = swap_market, .free = forget_swaps};
    tarn_attach(t->world, &t->before_swap);
}

void expect_bulk(trial *t) {
    t->bulk.may_capture = t->world->dirty || t->at.tick != t->stored_tick;
}

static void take_bulk(trial *t, const tarn_keeper *keeper) {
    const tarn_world *world = t->world;
    if (t->bulk.may_capture && !world->dirty && keeper->point.tick == world->tick) {
        ENSURE(t, keeper->mid_tick || !(t->tick_has_commits || t->tick_has_writes),
               "a bulk has ended a tick");
        t->mid_tick = keeper->mid_tick;
    } else if (world->bulk && world->bulk->checkpoint != t->bulk.checkpoint) {
        t->bulk.checkpoint = world->bulk->checkpoint;
        t->mid_tick = t->bulk.mid_tick;
        // One that has made no commit may take a number as it ends.
        if (t->at.commit == t->bulk.commit && tarn_last_commit(t->world) > t->at.commit) t->at.commit++;
        t->tick_has_commits = t->tick_has_writes = false;
    } else {
        return;
    }
    t->bulk.may_capture = t->bulk.open = false;
    t->stored_tick = t->at.tick;
    model_capture(t->now);
    add_point(t);
}

// Between two observations, a capture can only have come before the commits, and a tick only after them.
void observe(trial *t) {
    if (!t->observing) return;
    const tarn_keeper *keeper = tarn_keeper_of(t->world->journal);
    if (keeper->self_captures != t->self_captures) {
        ENSURE(t, !t->options.tick_aligned, "a tick-aligned world captured by itself");
        t->self_captures = keeper->self_captures;
        model_capture(t->now);
        t->mid_tick = true;
        add_point(t);
    }
    take_bulk(t, keeper);
    while (t->at.commit < tarn_last_commit(t->world) && !t->ids_pending && !t->bulk.open) take_commit(t);
    while (t->at.tick < tarn_tick(t->world)) take_tick(t);
    // The stretch from a barrier to its checkpoint is short, so faults are aimed at it.
    bool barred = keeper->cap.commit != UINT64_MAX;
    if (barred && !t->barred && !t->script.fault && !has_met_faults(t) && one_in(&t->luck, 2))
        machine_plan(&t->machine, (fault_plan){POWER_LOSS, SIM_SYNC, 1 + below(&t->luck, 6), 0});
    t->chain.breaks += barred && !t->barred;
    t->barred = barred;
    if (keeper->log.syncs != t->log_syncs) points_note_flush(&t->points);
    t->log_syncs = keeper->log.syncs;
    points_raise(&t->points, (moment){tarn_durable_commit(t->world), tarn_durable_tick(t->world)});
}

void tally_life(trial *t) {
    const tarn_segments *segments = &tarn_keeper_of(t->world->journal)->log.segments;
    tarn_stats stats;
    if (!SUCCEEDED(t, tarn_get_stats(t->world, &stats))) return;
    ENSURE(t, stats.entities == t->now->count || t->bulk.discarded,
           "the statistics count %" PRIu64 " entities, not %zu", stats.entities, t->now->count);
    t->totals->oversized_ticks += stats.oversized_ticks;
    t->totals->self_captures += stats.self_captures;
    t->totals->checkpoints += stats.checkpoints;
    t->totals->evictions += stats.evictions;
    t->totals->rows_moved += stats.rows_moved;
    bool released = false;
    for (uint32_t route = 1; route <= t->world->arch_count; route++)
        released |= t->world->archs[route]->free.released_early != 0;
    t->totals->early_releases += released;
    t->totals->reusing_lives += stats.log_bytes_written > segments->next_number * segments->largest;
}
