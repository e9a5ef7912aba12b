// Running systems: the loop, the threads, the order and the fence.
//
//     tarn_runner *runner;
//     tarn_runner_create(world, &schedule, &(tarn_runner_options){.threads = 4}, &runner);
//     tarn_run_loop(runner, &(tarn_run_options){.rate = 60});
//     tarn_close(world);
//
// A phase is a list of stages. The systems of one stage do not conflict, and all read the commit that it
// started at. At the barrier that ends it, their transactions commit, then their command buffers are played
// back and their events sent, each in the order of the plan. So the result, ids included, is the same for any
// number of threads.
//
// One thread uses a runner at a time, and no system may. The exceptions say so. A call that finds it in use
// is TARN_BUSY, and does nothing.
#ifndef TARN_RUNTIME_H
#define TARN_RUNTIME_H

#include <tarn/events.h>
#include <tarn/plan.h>
#include <tarn/txn.h>

TARN_BEGIN_DECLS

// ---- Inside a system

// What a hook is given. It, and whatever the hook gets through it, is good until the hook returns.
//
// Anything that the system has not declared is TARN_REFUSED, and fails the run even if the hook carries on.
// So does a loop that fails.
// When a run fails, its transaction, its commands and its events are dropped, and it will be given its
// changes and its events again. What it wrote in place, to resources or to its state stays.
//
// Several threads may be in a `rows` function at once. There the state and the resources are read-only, and a
// component that the system writes in place can be reached only through the run.
struct tarn_context {
    // A transaction if the system runs in one, and otherwise a snapshot. In `create` it is read-only, and in
    // `destroy` finished.
    tarn_access access;
    tarn_access commands;       // its command buffer; finished in `create` and `destroy`
    void *state;                // its own in this world, zeroed at first; NULL if it declares none
    tarn_query *const *queries; // in the order they are declared
    tarn_changes *changes;      // read already, for tarn_added and the like; NULL if it follows none
    bool resync;                // as from tarn_changes_read; so it is set in the first run after an open
    const tarn_time *time;
    double delta; // the time's fixed_delta in FixedUpdate, and otherwise its delta
    tarn_world *world;
    const tarn_system *system;
    void *user; // from the runner's options
};

// A loop over a query that the system declares, as from tarn_iterate.
#define tarn_loop_over(context, name) tarn_context_iterate((context), TARN_QUERY_OF(name))
tarn_iter tarn_context_iterate(tarn_context *context, const tarn_system_query *query);

// These point at a resource that the system declares.
#define tarn_res(context, Type, pointer)                     \
    tarn_context_resource((context), TARN_RESOURCE_OF(Type), \
                          ((void)sizeof(TARN_IN(Type, *(pointer))), (const void **)(pointer)))
#define tarn_res_mut(context, Type, pointer)                     \
    tarn_context_resource_mut((context), TARN_RESOURCE_OF(Type), \
                              ((void)sizeof(TARN_OUT(Type, *(pointer))), (void **)(pointer)))
tarn_status tarn_context_resource(tarn_context *context, const tarn_resource *resource, const void **pointer);
tarn_status tarn_context_resource_mut(tarn_context *context, const tarn_resource *resource, void **pointer);

// As tarn_send and tarn_send_immediate. The events leave at the barrier, so immediate ones reach every later
// stage. A failure fails the run.
#define tarn_emit(context, Type, ...) \
    tarn_context_send((context), TARN_EVENT_OF(Type), TARN_IN(Type, __VA_ARGS__), 1, TARN_AT_SWAP)
#define tarn_emit_immediate(context, Type, ...) \
    tarn_context_send((context), TARN_EVENT_OF(Type), TARN_IN(Type, __VA_ARGS__), 1, TARN_AT_ONCE)
tarn_status tarn_context_send(tarn_context *context, const tarn_event *event, const void *events,
                              size_t count, tarn_delivery delivery);

// The events that have arrived since the system last ran well. Every call of one run gives the same array.
#define tarn_receive(context, Type, events, count)       \
    tarn_context_receive((context), TARN_EVENT_OF(Type), \
                         ((void)sizeof(TARN_IN(Type, *(events))), (const void **)(events)), (count))
tarn_status tarn_context_receive(tarn_context *context, const tarn_event *event, const void **events,
                                 size_t *count);

// Only in the `update` of an exclusive system: ends the loops of `context->access`, commits what it has
// staged, and replaces it with a new transaction. A later failure drops only what was staged since. It is for
// work that is too large, or too scattered, for one commit. A failure fails the run.
tarn_status tarn_context_commit(tarn_context *context);

// Enables or disables a system at the barrier, if this run succeeds. An unknown name fails the run.
tarn_status tarn_context_enable(tarn_context *context, const char *name, bool enabled);

// Calls tarn_runner_stop on the system's runner.
void tarn_context_stop(tarn_context *context);

// ---- The runner: a schedule, bound to one world

#define TARN_MAX_THREADS 256

typedef struct tarn_runner tarn_runner;

// Zero means the default.
typedef struct tarn_runner_options {
    // The caller's included; 1, which is the serial executor. A single-threaded world allows no more.
    uint32_t threads;
    uint32_t max_fixed_steps; // in one tick; 8. Time for more than these is given up.
    double fixed_delta;       // seconds that each run of FixedUpdate covers; 1/60
    // After a system fails, run no later stage and no fence. The world is then in the middle of a tick, so
    // the runner refuses to go on, and a tick-aligned world runs no more fences, even in tarn_close.
    bool halt_on_failure;
    void *user;
    uint64_t reserved[8];
} tarn_runner_options;

// Declares the schedule's schemas in the world, plans it or checks its generated plan, calls each system's
// `create`, and starts the workers. On failure only the declarations may remain. A world has one runner at a
// time: another is TARN_BUSY, as is a bulk. A read-only world is TARN_REFUSED, and a schedule fails as in
// tarn_schedule_plan_create. The systems must outlive it. `schedule` and `options` may be NULL.
tarn_status tarn_runner_create(tarn_world *world, const tarn_schedule *schedule,
                               const tarn_runner_options *options, tarn_runner **runner);

// Runs Teardown if any tick has begun, calls each system's `destroy`, the newest first, ends the workers and
// frees the runner, even if Teardown fails. tarn_close does this first of all, and tarn_abandon all but
// Teardown. Accepts NULL.
tarn_status tarn_runner_close(tarn_runner *runner);

// ---- Ticks

// Advances the time by `delta` seconds, runs the phases from Initialization to PreRender, and runs a fence. A
// system of Initialization runs only until it has succeeded once in this runner, and FixedUpdate as often as
// is due.
//
// If systems fail, the tick still ends, and this returns the failure that is first in the plan, with the
// system's name. If the fence fails, that is returned instead, and the tick has not ended: call tarn_run_end
// to try again.
tarn_status tarn_run_tick(tarn_runner *runner, double delta);

// The three steps of tarn_run_tick, for a host with its own loop. Between the first and the last it may run
// any phases but Teardown, in any order. The first run of FixedUpdate takes all the steps that are due.
// Meanwhile tarn_fence is TARN_BUSY, and a close ends the tick as far as it has got. A step out of turn is
// TARN_INVALID, and any after a halt TARN_REFUSED.
tarn_status tarn_run_begin(tarn_runner *runner, double delta);
tarn_status tarn_run_phase(tarn_runner *runner, tarn_phase phase);
tarn_status tarn_run_end(tarn_runner *runner);

// Zero means the default.
typedef struct tarn_run_options {
    double rate;    // ticks a second; 60. Every tick's delta is 1 / rate, however late it is.
    uint64_t ticks; // return after this many; no limit
    bool unpaced;   // never sleep
    // Is told of each run of a system that fails, at its barrier, on the loop's thread, with the cause in
    // tarn_message(). If it returns true the loop goes on, even with halt_on_failure. The run is not
    // repeated: tarn_context says what is left of it. Of the runner's calls it may make only
    // tarn_runner_stop.
    bool (*on_failure)(void *context, const tarn_system *system, tarn_status status);
    void *context;
    uint64_t reserved[4];
} tarn_run_options;

// Runs ticks at a fixed rate, until it is asked to stop or one fails. Another thread's commit can fail a
// system with TARN_CONFLICT: see `on_failure`. When it is late it catches up, by at most max_fixed_steps
// ticks. A second loop keeps the pace of the first. `options` may be NULL.
tarn_status tarn_run_loop(tarn_runner *runner, const tarn_run_options *options);

// Makes the loop return TARN_OK after the tick in hand, or the next loop before its first. It is safe from
// any thread, and from a signal handler if the seam's `wake` is, as the system's is. Accepts NULL.
void tarn_runner_stop(tarn_runner *runner);

// ---- Changing the schedule. Between ticks only; otherwise TARN_BUSY. An unknown name is TARN_NOT_FOUND.

// Each plans again, so that a generated plan is no longer used. The systems must outlive the runner.
// A system that another's before or after names cannot be unregistered; one whose `destroy` fails still is.
tarn_status tarn_register_system(tarn_runner *runner, const tarn_system *system);
tarn_status tarn_register_module(tarn_runner *runner, const tarn_module *module);
tarn_status tarn_unregister_system(tarn_runner *runner, const char *name);

// A disabled system keeps its state, its cursors and its place in the plan. These two work between phases
// too.
tarn_status tarn_enable_system(tarn_runner *runner, const char *name);
tarn_status tarn_disable_system(tarn_runner *runner, const char *name);

// ---- Looking at it

// Times are in nanoseconds, summed over the threads that ran the system, and include its work at the barrier.
typedef struct tarn_system_stats {
    const tarn_system *system;
    void *state;
    bool enabled;
    uint32_t ranges; // that its rows were cut into in the last run
    uint64_t runs, failures;
    uint64_t last_ns, longest_ns, total_ns;
    uint64_t skipped_commands; // see tarn_playback_result
    uint64_t missed_events;    // see tarn_events_missed
    uint64_t reserved[8];
} tarn_system_stats;

// TARN_NOT_FOUND for an unknown name. `stats` may be NULL. Its `state` lasts as long as the system is
// registered.
tarn_status tarn_find_system(tarn_runner *runner, const char *name, tarn_system_stats *stats);
// In the order they were registered. TARN_NOT_FOUND past the last.
tarn_status tarn_system_at(tarn_runner *runner, size_t index, tarn_system_stats *stats);

typedef struct tarn_runner_stats {
    uint32_t systems, threads;
    bool generated; // it is running a generated plan
    bool stopping;  // it has been asked to, and no loop has done so
    uint64_t ticks; // that it has ended
    uint64_t last_tick_ns, longest_tick_ns, total_tick_ns;
    uint64_t total_fence_ns;
    uint64_t late_ticks; // after which the loop had no time to sleep
    uint64_t reserved[8];
} tarn_runner_stats;

tarn_status tarn_get_runner_stats(tarn_runner *runner, tarn_runner_stats *stats);

// For tarn_schedule_plan_print. It is the runner's, and lasts until a system is registered or unregistered.
const tarn_schedule_plan *tarn_runner_plan(const tarn_runner *runner);

// ---- Tracing

#define TARN_DEFAULT_TRACE_SPANS 262144
#define TARN_MAX_TRACE_SPANS (1u << 26)

// Starts recording a span for each tick, phase, system, range and fence, and drops any earlier record. It
// allocates room for `spans` now, 40 bytes each, and keeps the newest. 0 is the default.
tarn_status tarn_trace_start(tarn_runner *runner, size_t spans);

// Writes the record as a Chrome trace, which Perfetto opens. Recording goes on. With no record it is
// TARN_INVALID.
tarn_status tarn_trace_save(tarn_runner *runner, const char *path);

// Ends recording, and drops the record.
tarn_status tarn_trace_stop(tarn_runner *runner);

TARN_END_DECLS

#endif
