// Calling a system's hooks, and what they can ask of their context.
#include "ecs/src/commit/commands.h"
#include "runtime/src/runner.h"

// ---- Calling

static void fill_context(tarn_task *task) {
    const tarn_member *member = task->member;
    const tarn_runner *runner = member->runner;
    bool fixed = member->system->phase == TARN_PHASE_FIXED_UPDATE;
    task->in_rows = false;
    tarn_context *context = &task->context;
    context->state = member->state;
    context->queries = member->queries;
    context->changes = member->changes;
    context->resync = member->resync;
    context->time = runner->time;
    context->delta = fixed ? runner->time->fixed_delta : runner->time->delta;
    context->world = runner->world;
    context->system = member->system;
    context->user = runner->options.user;
}

// A hook that fails with no message must not be given that of some earlier call.
static tarn_status explain(tarn_status status, uint64_t messages_before) {
    return LIKELY(!status) ? TARN_OK : tarn_explain_callback(status, messages_before, "it");
}

static tarn_status run_update(tarn_task *task) {
    const tarn_member *member = task->member;
    const tarn_schedule_plan *plan = member->runner->plan;
    uint64_t messages = tarn_message_count();
    return explain(plan->call ? plan->call(member->number, &task->context, NULL)
                              : member->system->update(&task->context),
                   messages);
}

static tarn_accessor *accessor_for(const tarn_task *task) {
    const tarn_member *member = task->member;
    return member->transaction ? member->transaction : member->runner->desks[task->thread].snapshot;
}

static tarn_accessor *commands_for(const tarn_task *task) {
    return task->member->runner->desks[task->thread].commands;
}

ALWAYS_INLINE void lend(tarn_task *task) {
    task->context.access = tarn_accessor_lend(accessor_for(task), &task->member->permit, &task->failure);
    task->context.commands = tarn_accessor_lend(commands_for(task), &task->member->permit, &task->failure);
}

ALWAYS_INLINE void reclaim(tarn_task *task, tarn_status status) {
    if (UNLIKELY(status)) tarn_failure_keep(&task->failure, status);
    if (UNLIKELY(status = tarn_accessor_reclaim(accessor_for(task))))
        tarn_failure_keep(&task->failure, status);
    if (UNLIKELY(status = tarn_accessor_reclaim(commands_for(task))))
        tarn_failure_keep(&task->failure, status);
}

// Whether it has left nothing for the barrier, so that the next range cannot tell it from a task of its own.
ALWAYS_INLINE bool is_blank(const tarn_task *task) {
    const tarn_accessor *access = (const tarn_accessor *)task->context.access.head;
    const tarn_accessor *commands = (const tarn_accessor *)task->context.commands.head;
    return !((access->open_loops - 1) | commands->batch.changes.count | commands->open_loops |
             task->has_output);
}

// The serial executor has nobody to share ranges with, so where it can it saves itself starting each afresh.
// Each run flushes the processor's first cache, so this keeps what it needs in registers.
static NOINLINE tarn_status run_each(tarn_task *task, tarn_iter *it, uint32_t range, uint32_t last) {
    tarn_status (*call)(uint32_t, tarn_context *, tarn_iter *) = task->member->runner->plan->call;
    uint32_t number = task->member->number;
    while (tarn_next(it)) {
        tarn_status status =
            call ? call(number, &task->context, it) : task->member->system->rows(&task->context, it);
        if (UNLIKELY(status || tarn_failed(&task->failure))) return status;
        if (range < last && tarn_range_ends(it) && is_blank(task)) {
            tarn_range_extend(it, &task->member->ranges, range++);
            task->covered++;
        }
    }
    return it->status;
}

static tarn_status run_rows(tarn_task *task, uint32_t range) {
    const tarn_member *member = task->member;
    tarn_query *query = member->rows_grant->query;
    tarn_iter it = range ? tarn_iterate_range(task->context.access, query, &member->ranges, range - 1)
                         : tarn_iterate(task->context.access, query);
    tarn_accessor_confine(accessor_for(task));
    tarn_accessor_confine(commands_for(task));
    task->in_rows = true;
    uint64_t messages = tarn_message_count();
    tarn_status status =
        run_each(task, &it, range, range && member->runner->options.threads == 1 ? member->range_count : 0);
    return status == it.status ? status : explain(status, messages);
}

static void run_hooks(tarn_task *task, tarn_job job) {
    const tarn_system *system = job.member->system;
    fill_context(task);
    if (!job.range && system->update) {
        lend(task);
        reclaim(task, run_update(task));
    }
    if (system->rows && (job.range || !job.member->range_count) && !tarn_failed(&job.member->head.failure)) {
        lend(task);
        reclaim(task, run_rows(task, job.range));
    }
}

void tarn_job_run(tarn_job job, uint32_t thread) {
    tarn_member *member = job.member;
    tarn_desk *desk = &member->runner->desks[thread];
    tarn_task *task = tarn_job_task(job);
    task->thread = thread;
    task->covered = 1;
    task->has_output = false;
    task->start = desk->clock;
    // Most systems never record anything, and need not bring a batch.
    bool brings_batch = task->commands.changes.capacity;
    if (brings_batch) tarn_batch_swap(&desk->commands->batch, &task->commands);
    run_hooks(task, job);
    if (UNLIKELY(tarn_failed(&task->failure))) {
        tarn_accessor_discard(desk->commands);
        tarn_accessor_discard(desk->snapshot);
    }
    if (brings_batch || desk->commands->batch.changes.capacity)
        tarn_batch_swap(&desk->commands->batch, &task->commands);
    task->end = desk->clock = tarn_now(member->runner->env);
}

tarn_status tarn_member_call(tarn_member *member, tarn_system_hook *hook, bool reads) {
    tarn_task *task = &member->head;
    tarn_accessor *accessor = member->runner->desks[0].snapshot;
    tarn_permit permit = member->permit;
    permit.read_only = true;
    task->context = (tarn_context){0};
    fill_context(task);
    task->in_life_hook = true;
    if (reads) task->context.access = tarn_accessor_lend(accessor, &permit, &task->failure);
    uint64_t messages = tarn_message_count();
    tarn_failure_keep(&task->failure, explain(hook(&task->context), messages));
    if (reads) tarn_accessor_reclaim(accessor);
    task->in_life_hook = false;
    tarn_status status = tarn_failure_raise(&task->failure);
    tarn_failure_clear(&task->failure);
    return status;
}

// ---- The context

#define REFUSE(task, status, format, ...)                                                        \
    tarn_failure_keep(&(task)->failure,                                                          \
                      WORLD_FAIL((task)->member->runner->world, status, "the system %s " format, \
                                 (task)->member->system->name, ##__VA_ARGS__))

static tarn_task *task_of(tarn_context *context) {
    return context ? CONTAINER_OF(context, tarn_task, context) : NULL;
}

static tarn_status check_given(tarn_task *task, bool given) {
    if (!task) return FAIL(TARN_INVALID, "the context is null");
    if (given) return TARN_OK;
    REFUSE(task, TARN_INVALID, "gave a null description, or no place for a result");
    return TARN_INVALID;
}

// Each source file may have a description of its own. One of another size is not the type that was declared.
static tarn_binding *find_binding(const tarn_task *task, tarn_use use, const char *name, uint32_t size) {
    tarn_binding *first = task->member->bindings.items;
    size_t count = task->member->bindings.count;
    for (size_t i = 0; i < count; i++)
        if (first[i].use.any == use.any && first[i].use.kind == use.kind) return &first[i];
    for (size_t i = 0; i < count; i++)
        if (first[i].use.kind == use.kind && first[i].size == size && !strcmp(first[i].name, name))
            return &first[i];
    return NULL;
}

static const tarn_binding *find_resource(const tarn_task *task, const tarn_resource *resource,
                                         tarn_use_kind kind) {
    return find_binding(task, (tarn_use){kind, .resource = resource}, resource->name, resource->size);
}

tarn_status tarn_context_resource(tarn_context *context, const tarn_resource *resource,
                                  const void **pointer) {
    tarn_task *task = task_of(context);
    if (pointer) *pointer = NULL;
    TRY(check_given(task, pointer && resource && resource->name));
    const tarn_binding *binding = find_resource(task, resource, TARN_USE_READS_RESOURCE);
    if (!binding) binding = find_resource(task, resource, TARN_USE_WRITES_RESOURCE);
    if (!binding && resource != TARN_RESOURCE_OF(tarn_time))
        return REFUSE(task, TARN_REFUSED,
                      "cannot read the resource %s: add it to the system's TARN_READS_RESOURCES",
                      resource->name);
    *pointer = binding ? binding->value : (const void *)task->member->runner->time;
    return TARN_OK;
}

tarn_status tarn_context_resource_mut(tarn_context *context, const tarn_resource *resource, void **pointer) {
    tarn_task *task = task_of(context);
    if (pointer) *pointer = NULL;
    TRY(check_given(task, pointer && resource && resource->name));
    const tarn_binding *binding = find_resource(task, resource, TARN_USE_WRITES_RESOURCE);
    if (!binding || task->in_rows)
        return REFUSE(task, TARN_REFUSED, "cannot write the resource %s%s", resource->name,
                      binding ? " in its rows function: do that in its update function, or send an event"
                              : ": add it to the system's TARN_WRITES_RESOURCES");
    *pointer = binding->value;
    return TARN_OK;
}

static tarn_status find_event(tarn_task *task, const tarn_event *event, tarn_use_kind kind,
                              const tarn_binding **binding) {
    *binding = find_binding(task, (tarn_use){kind, .event = event}, event->name, event->size);
    if (LIKELY(*binding && !task->in_life_hook)) return TARN_OK;
    bool sends = kind == TARN_USE_SENDS;
    REFUSE(task, TARN_REFUSED, "cannot %s the event %s%s", sends ? "send" : "receive", event->name,
           *binding ? " while it is created or destroyed"
           : sends  ? ": add it to the system's TARN_SENDS"
                    : ": add it to the system's TARN_RECEIVES");
    return TARN_REFUSED;
}

tarn_status tarn_context_send(tarn_context *context, const tarn_event *event, const void *events,
                              size_t count, tarn_delivery delivery) {
    tarn_task *task = task_of(context);
    const tarn_binding *binding;
    TRY(check_given(task, event && event->name));
    TRY(find_event(task, event, TARN_USE_SENDS, &binding));
    task->has_output = true;
    tarn_status status = tarn_outbox_put(&task->outboxes[binding->outbox], events, count, delivery);
    return UNLIKELY(status) ? tarn_failure_keep(&task->failure, status) : TARN_OK;
}

tarn_status tarn_context_receive(tarn_context *context, const tarn_event *event, const void **events,
                                 size_t *count) {
    tarn_task *task = task_of(context);
    const tarn_binding *binding;
    if (events) *events = NULL;
    if (count) *count = 0;
    TRY(check_given(task, events && count && event && event->name));
    TRY(find_event(task, event, TARN_USE_RECEIVES, &binding));
    *events = binding->events;
    *count = binding->count;
    return TARN_OK;
}

tarn_iter tarn_context_iterate(tarn_context *context, const tarn_system_query *query) {
    tarn_task *task = task_of(context);
    tarn_status status = check_given(task, query && query->name);
    if (status) return (tarn_iter){.status = status};
    const tarn_member *member = task->member;
    for (uint32_t i = 0; i < member->permit.grant_count; i++)
        if (member->declared[i] == query || !strcmp(member->declared[i]->name, query->name))
            return tarn_iterate(context->access, member->queries[i]);
    return (tarn_iter){.status = REFUSE(task, TARN_REFUSED,
                                        "cannot loop over the query %s: add it to the system's declaration",
                                        query->name)};
}

// An exclusive system is its stage's only job, so this is the runner's caller.
tarn_status tarn_context_commit(tarn_context *context) {
    tarn_task *task = task_of(context);
    TRY(check_given(task, true));
    tarn_member *member = task->member;
    if (!(member->system->flags & TARN_SYSTEM_EXCLUSIVE) || task->in_rows || task->in_life_hook)
        return REFUSE(task, TARN_REFUSED,
                      "cannot commit: only the update function of a TARN_EXCLUSIVE system may");
    TRY(tarn_failure_raise(&task->failure));
    tarn_failure_keep(&task->failure, tarn_accessor_reclaim(member->transaction));
    tarn_member_end_transaction(member);
    TRY(tarn_failure_raise(&task->failure));
    TRY(tarn_failure_keep(&task->failure, tarn_member_begin_transaction(member)));
    context->access = tarn_accessor_lend(member->transaction, &member->permit, &task->failure);
    return TARN_OK;
}

tarn_status tarn_context_enable(tarn_context *context, const char *name, bool enabled) {
    tarn_task *task = task_of(context);
    tarn_member *other;
    TRY(check_given(task, true));
    if (task->in_life_hook)
        return REFUSE(task, TARN_REFUSED,
                      "cannot enable or disable a system while it is created or destroyed");
    TRY(tarn_failure_keep(&task->failure, tarn_roster_find(task->member->runner, name, &other)));
    TRY(tarn_failure_keep(&task->failure, VECTOR_RESERVE(task->member->runner->env, task->switches, 1)));
    task->has_output = true;
    task->switches.items[task->switches.count++] = (tarn_switch){other, enabled};
    return TARN_OK;
}

void tarn_context_stop(tarn_context *context) {
    if (context) tarn_runner_stop(task_of(context)->member->runner);
}
