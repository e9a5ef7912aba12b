// The executors. A stage is prepared and settled by the runner's caller, in the order of the plan; only what
// lies between is shared among threads. The serial executor does the very same jobs, one after another.
#include "ecs/src/commit/commands.h"
#include "runtime/src/runner.h"

#define DEFAULT_RANGE_ROWS 1024

// ---- Desks

void tarn_desks_freeze(tarn_runner *runner) {
    tarn_history *history = &runner->world->history;
    tarn_snapshot *snapshot = &runner->desks[0].snapshot->snapshot;
    if (runner->frozen_desks && snapshot->commit == LOAD(history->commit)) return;
    tarn_desks_thaw(runner);
    tarn_snapshot_take(history, snapshot);
    runner->frozen_desks = 1;
}

// A snapshot keeps freed rows from being reused. So no desk holds one across a commit of the runner's, and
// where a spawn lands cannot depend on how many there are.
void tarn_desks_thaw(tarn_runner *runner) {
    while (runner->frozen_desks)
        tarn_snapshot_release(&runner->world->history,
                              &runner->desks[--runner->frozen_desks].snapshot->snapshot);
}

static void freeze_the_rest(tarn_runner *runner) {
    tarn_world *world = runner->world;
    if (runner->frozen_desks == runner->options.threads) return;
    tarn_lock(world, &world->commit_latch);
    while (runner->frozen_desks < runner->options.threads)
        tarn_snapshot_take_at(&world->history, &runner->desks[runner->frozen_desks++].snapshot->snapshot,
                              runner->desks[0].snapshot->snapshot.commit);
    tarn_unlock(world, &world->commit_latch);
}

// Any desk may get any job, so what one has had to allocate, all get now and not in some later tick.
static void level_desks(const tarn_runner *runner) {
    const tarn_desk *desks = runner->desks;
    bool grown = false;
    for (uint32_t i = 0; i < runner->options.threads; i++)
        grown |= desks[i].snapshot->grown | desks[i].commands->grown;
    for (int round = 0; grown && round < 2; round++) {
        for (uint32_t i = 1; i < runner->options.threads; i++) {
            tarn_accessors_level(desks[0].snapshot, desks[i].snapshot);
            tarn_accessors_level(desks[0].commands, desks[i].commands);
        }
    }
    for (uint32_t i = 0; grown && i < runner->options.threads; i++)
        desks[i].snapshot->grown = desks[i].commands->grown = false;
}

static void work(void *context, uint32_t thread, uint32_t number) {
    tarn_runner *runner = context;
    tarn_job job = runner->jobs.items[number];
    if (job.range) tarn_crew_await(&runner->crew, &job.member->head_left);
    runner->desks[thread].clock = tarn_now(runner->env);
    tarn_job_run(job, thread);
    if (!job.range && job.member->range_count) tarn_crew_count_down(&runner->crew, &job.member->head_left);
}

tarn_status tarn_desks_open(tarn_runner *runner) {
    if (!(runner->desks = tarn_allocate(runner->env, runner->options.threads * sizeof *runner->desks)))
        return TARN_NO_MEMORY;
    for (tarn_desk *desk = runner->desks; desk != runner->desks + runner->options.threads; desk++) {
        tarn_access access;
        TRY(tarn_commands_open(runner->world, &access));
        desk->commands = tarn_accessor_of(access);
        TRY(tarn_snapshot_open(runner->world, &access));
        desk->snapshot = tarn_accessor_of(access);
        tarn_snapshot_release(&runner->world->history, &desk->snapshot->snapshot);
    }
    runner->crew = (tarn_crew){.env = runner->env, .work = work, .context = runner};
    return tarn_crew_start(&runner->crew, runner->options.threads);
}

void tarn_desks_close(tarn_runner *runner) {
    tarn_crew_end(&runner->crew);
    for (uint32_t i = 0; runner->desks && i < runner->options.threads; i++) {
        const tarn_desk *desk = &runner->desks[i];
        if (desk->commands) tarn_accessor_release(desk->commands);
        if (!desk->snapshot) continue;
        tarn_snapshot_take(&runner->world->history, &desk->snapshot->snapshot);
        tarn_accessor_release(desk->snapshot);
    }
    tarn_free(runner->env, runner->desks);
}

// ---- Before

tarn_status tarn_member_begin_transaction(tarn_member *member) {
    const tarn_accessor *leader = member->runner->desks[0].snapshot;
    tarn_txn_options options = {.durability = TARN_DEFERRED,
                                .commit_discipline = member->system->flags & TARN_SYSTEM_COMMIT_DISCIPLINE};
    tarn_access txn;
    // That one has grown to fit this system.
    if (member->last_transaction) tarn_accessor_prefer(member->last_transaction);
    TRY(tarn_begin(leader->world, &options, &txn));
    member->transaction = member->last_transaction = tarn_accessor_of(txn);
    if (member->runner->frozen_desks && member->transaction->snapshot.commit != leader->snapshot.commit)
        tarn_accessor_follow(member->transaction, leader);
    return TARN_OK;
}

static tarn_status cut_ranges(tarn_member *member) {
    uint32_t least = (uint32_t)or_default(member->system->range_rows, DEFAULT_RANGE_ROWS);
    TRY(tarn_ranges_cut(member->runner->desks[0].snapshot, member->rows_grant, least, &member->ranges));
    if (member->ranges.count == 1) return TARN_OK;
    TRY(tarn_member_need_tasks(member, member->ranges.count));
    member->range_count = member->ranges.count;
    return TARN_OK;
}

static tarn_status prepare(tarn_member *member) {
    member->range_count = 0;
    for (size_t i = 0; i < member->bindings.count; i++) {
        tarn_binding *binding = &member->bindings.items[i];
        if (binding->reader) tarn_events_peek(binding->reader, &binding->events, &binding->count);
    }
    if (member->changes)
        TRY(tarn_changes_read(tarn_access_of(member->runner->desks[0].snapshot), member->changes,
                              &member->resync));
    if (tarn_member_survey(member)) return tarn_member_begin_transaction(member);
    return member->system->rows && !member->permit.spawn_count ? cut_ranges(member) : TARN_OK;
}

static bool has_head(const tarn_member *member) {
    return member->system->update || !member->range_count;
}

static void list_ranges(tarn_runner *runner, bool after_heads) {
    for (size_t i = 0; i < runner->running.count; i++) {
        tarn_member *member = runner->running.items[i];
        for (uint32_t range = 1; range <= member->range_count && has_head(member) == after_heads; range++)
            runner->jobs.items[runner->jobs.count++] = (tarn_job){member, range};
    }
}

// Heads first, since they cannot be shared, and last the ranges that wait for one.
static void list_jobs(tarn_runner *runner) {
    bool split = false;
    runner->jobs.count = 0;
    for (size_t i = 0; i < runner->running.count; i++) {
        tarn_member *member = runner->running.items[i];
        member->head.start = member->head.end = runner->desks[0].clock;
        tarn_status status = prepare(member);
        if (UNLIKELY(status)) tarn_failure_keep(&member->head.failure, status);
        if (member->changes) {
            uint64_t now = tarn_now(runner->env);
            member->stats.last_ns = now - runner->desks[0].clock;
            runner->desks[0].clock = now;
        }
        split |= member->range_count;
        member->head_left = !status && has_head(member);
        if (member->head_left) runner->jobs.items[runner->jobs.count++] = (tarn_job){member, 0};
    }
    if (!split) return;
    list_ranges(runner, false);
    list_ranges(runner, true);
}

// ---- After

static tarn_task *task_at(tarn_member *member, uint32_t range) {
    return tarn_job_task((tarn_job){member, range});
}

static uint32_t next_task(tarn_member *member, uint32_t range) {
    return range + task_at(member, range)->covered;
}

// From here on, the head's failure is the run's.
static bool gather_failure(tarn_member *member) {
    for (uint32_t range = 1; range <= member->range_count; range = next_task(member, range)) {
        tarn_failure *failure = &task_at(member, range)->failure;
        if (LIKELY(!tarn_failed(failure))) continue;
        tarn_failure_keep(&member->head.failure, tarn_failure_raise(failure));
        tarn_failure_clear(failure);
    }
    return tarn_failed(&member->head.failure);
}

// So that a run whose events cannot be sent commits nothing. No other system of the stage sends these types.
static tarn_status admit_events(tarn_member *member) {
    for (uint32_t i = 0; i < member->outbox_count; i++) {
        size_t counts[2] = {0};
        for (uint32_t range = 0; range <= member->range_count; range = next_task(member, range))
            for (size_t delivery = 0; delivery < COUNT_OF(counts); delivery++)
                counts[delivery] += task_at(member, range)->outboxes[i].buffers[delivery].count;
        TRY(tarn_outbox_admit(&member->head.outboxes[i], counts));
    }
    return TARN_OK;
}

static void record(tarn_runner *runner, const tarn_member *member, tarn_span span) {
    if (LIKELY(!runner->trace.spans)) return;
    span.name = member->system->name;
    if (span.kind != TARN_SPAN_RANGE) span.number = runner->time->tick;
    tarn_trace_add(&runner->trace, span);
}

static void charge_barrier(tarn_member *member) {
    tarn_runner *runner = member->runner;
    uint64_t start = runner->desks[0].clock, end = runner->desks[0].clock = tarn_now(runner->env);
    member->stats.last_ns += end - start;
    record(runner, member, (tarn_span){.start = start, .end = end, .kind = TARN_SPAN_BARRIER});
}

void tarn_member_end_transaction(tarn_member *member) {
    tarn_access txn = tarn_access_of(member->transaction);
    member->transaction = NULL;
    tarn_desks_thaw(member->runner);
    if (tarn_failed(&member->head.failure))
        tarn_rollback(txn);
    else
        tarn_failure_keep(&member->head.failure, tarn_commit(txn, NULL));
}

static bool has_commands(tarn_member *member) {
    for (uint32_t range = 0; range <= member->range_count; range = next_task(member, range))
        if (task_at(member, range)->commands.changes.count) return true;
    return false;
}

static tarn_status play_commands(tarn_member *member) {
    tarn_accessor *player = member->runner->desks[0].commands;
    tarn_playback_result result = {0};
    tarn_status status = TARN_OK;
    tarn_desks_thaw(member->runner);
    tarn_batch_swap(&player->batch, &member->head.commands);
    for (uint32_t range = 1; range <= member->range_count; range = next_task(member, range))
        if (!status) status = tarn_commands_append(player, &task_at(member, range)->commands);
    if (!status) status = tarn_playback(tarn_access_of(player), &result);
    tarn_batch_swap(&player->batch, &member->head.commands);
    member->stats.skipped_commands += result.skipped;
    charge_barrier(member);
    return status;
}

static bool may_have_output(const tarn_member *member) {
    return member->range_count || member->head.has_output || member->head.commands.changes.count;
}

static tarn_status send_output(tarn_member *member) {
    if (has_commands(member)) TRY(play_commands(member));
    for (uint32_t i = 0; i < member->outbox_count; i++)
        for (uint32_t range = 0; range <= member->range_count; range = next_task(member, range))
            TRY(tarn_outbox_post(&task_at(member, range)->outboxes[i]));

    for (uint32_t range = 0; range <= member->range_count; range = next_task(member, range)) {
        const tarn_task *task = task_at(member, range);
        for (size_t i = 0; i < task->switches.count; i++)
            tarn_member_set_enabled(task->switches.items[i].member, task->switches.items[i].enabled);
    }
    return TARN_OK;
}

static tarn_status deliver(tarn_member *member) {
    if (may_have_output(member)) TRY(send_output(member));
    if (member->changes) tarn_changes_advance(member->changes);
    for (size_t i = 0; i < member->bindings.count; i++)
        if (member->bindings.items[i].reader)
            tarn_events_skip(member->bindings.items[i].reader, member->bindings.items[i].count);
    if (member->system->phase != TARN_PHASE_INITIALIZATION) return TARN_OK;
    member->spent = true;
    tarn_member_set_enabled(member, member->enabled);
    return TARN_OK;
}

static void close_tasks(tarn_member *member) {
    if (!may_have_output(member) && !member->runner->trace.spans) {
        member->stats.last_ns += member->head.end - member->head.start;
        return;
    }
    for (uint32_t range = 0; range <= member->range_count; range = next_task(member, range)) {
        tarn_task *task = task_at(member, range);
        if (task->commands.changes.count) tarn_batch_clear(&task->commands);
        task->switches.count = 0;
        for (uint32_t i = 0; i < member->outbox_count; i++) tarn_outbox_clear(&task->outboxes[i]);
        if (!range && !has_head(member)) continue;
        member->stats.last_ns += task->end - task->start;
        record(member->runner, member,
               (tarn_span){.start = task->start,
                           .end = task->end,
                           .number = range - 1,
                           .thread = task->thread,
                           .kind = range ? TARN_SPAN_RANGE : TARN_SPAN_SYSTEM});
    }
}

static NOINLINE void report(const tarn_member *member, tarn_status status) {
    tarn_runner *runner = member->runner;
    tarn_saved_message message;
    tarn_message_save(&message);
    if (runner->loop.on_failure && runner->loop.on_failure(runner->loop.context, member->system, status))
        return;
    tarn_message_restore(&message);
    tarn_failure_keep(&runner->failure, status);
    runner->halted |= runner->options.halt_on_failure;
}

static void settle(tarn_member *member) {
    tarn_system_stats *stats = &member->stats;
    tarn_failure *failure = &member->head.failure;
    tarn_status status = UNLIKELY(tarn_failed(failure)) ? tarn_failure_raise(failure) : deliver(member);
    if (UNLIKELY(status)) {
        report(member, tarn_member_blame(member, status, ""));
        tarn_failure_clear(failure);
        stats->failures++;
    }
    close_tasks(member);
    stats->runs++;
    stats->ranges = member->system->rows ? (uint32_t)or_default(member->range_count, 1) : 0;
    stats->total_ns += stats->last_ns;
    stats->longest_ns = max_u64(stats->longest_ns, stats->last_ns);
}

// ---- The whole

static void run_stage(tarn_runner *runner) {
    tarn_desks_freeze(runner);
    list_jobs(runner);
    if (runner->options.threads > 1 && runner->jobs.count > 1) {
        freeze_the_rest(runner);
        tarn_crew_run(&runner->crew, (uint32_t)runner->jobs.count);
        level_desks(runner);
        runner->desks[0].clock = tarn_now(runner->env);
    } else {
        for (size_t i = 0; i < runner->jobs.count; i += tarn_job_task(runner->jobs.items[i])->covered)
            tarn_job_run(runner->jobs.items[i], 0);
    }
    STORE(runner->desks[0].snapshot->pins_rows, false);
    for (size_t i = 0; i < runner->running.count; i++) {
        tarn_member *member = runner->running.items[i];
        if (!gather_failure(member) && member->outbox_count)
            tarn_failure_keep(&member->head.failure, admit_events(member));
        if (!member->transaction) continue;
        tarn_member_end_transaction(member);
        charge_barrier(member);
    }
    for (size_t i = 0; i < runner->running.count; i++) settle(runner->running.items[i]);
}

void tarn_phase_run(tarn_runner *runner, tarn_phase phase) {
    const tarn_plan_step *steps = runner->plan->steps;
    uint32_t step = runner->phase_steps[phase], end = runner->phase_steps[phase + 1];
    if (step == end) return;
    uint64_t start = runner->desks[0].clock = tarn_now(runner->env);
    while (step < end && !runner->halted) {
        runner->running.count = 0;
        for (uint32_t stage = steps[step].stage; step < end && steps[step].stage == stage; step++) {
            tarn_member *member = runner->members.items[steps[step].system];
            if (!member->enabled || member->spent) continue;
            member->stats.last_ns = 0;
            runner->running.items[runner->running.count++] = member;
        }
        if (runner->running.count) run_stage(runner);
    }
    tarn_desks_thaw(runner);
    if (runner->desks[0].clock != start)
        tarn_trace_add(&runner->trace, (tarn_span){tarn_phase_name(phase), start, runner->desks[0].clock,
                                                   runner->time->tick, .kind = TARN_SPAN_PHASE});
}
