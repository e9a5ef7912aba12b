// Ticks, and the loop that runs them at a fixed rate.
#include "runtime/src/commons.h"
#include "runtime/src/runner.h"

#define DEFAULT_RATE 60
#define SECOND 1e9
#define LEAST_RATE 1e-6
#define MOST_RATE 1e9

static tarn_status check_state(const tarn_runner *runner, bool in_tick) {
    if (runner->halted)
        return WORLD_FAIL(
            runner->world, TARN_REFUSED,
            "the runner halted when a system failed, in the middle of a tick: abandon the world");
    if (runner->in_tick == in_tick) return TARN_OK;
    return WORLD_FAIL(runner->world, TARN_INVALID, "%s",
                      in_tick ? "no tick has begun: call tarn_run_begin first"
                              : "the last tick has not ended: call tarn_run_end first");
}

// Any other fence would store half a tick, and free the events that systems are reading.
static void bar_fences(const tarn_runner *runner) {
    tarn_commons_bar_fences(runner->world, "the runner is in the middle of a tick, which tarn_run_end ends");
}

static tarn_status begin(tarn_runner *runner, double delta) {
    TRY(check_state(runner, false));
    tarn_time_step step = {.delta = delta,
                           .fixed_delta = runner->options.fixed_delta,
                           .max_fixed_steps = runner->options.max_fixed_steps};
    runner->tick_start = tarn_now(runner->env);
    TRY(tarn_time_advance(runner->world, &step, &runner->fixed_steps_due));
    runner->begun = runner->in_tick = true;
    bar_fences(runner);
    return TARN_OK;
}

static void run_phase(tarn_runner *runner, tarn_phase phase) {
    uint32_t once = 1, *due = phase == TARN_PHASE_FIXED_UPDATE ? &runner->fixed_steps_due : &once;
    for (; *due && !runner->halted; --*due) {
        tarn_phase_run(runner, phase);
        tarn_failure_keep(&runner->failure, tarn_events_end_phase(runner->world));
    }
}

static tarn_status end(tarn_runner *runner) {
    TRY(check_state(runner, true));
    tarn_runner_stats *stats = &runner->stats;
    uint64_t start = tarn_now(runner->env), tick = runner->time->tick, before = tarn_tick(runner->world);
    tarn_commons_bar_fences(runner->world, NULL);
    tarn_status status = tarn_fence(runner->world);
    if (status && tarn_tick(runner->world) == before) {
        bar_fences(runner);
        return status;
    }
    uint64_t now = tarn_now(runner->env);
    runner->in_tick = false;
    stats->ticks++;
    stats->total_fence_ns += now - start;
    stats->total_tick_ns += stats->last_tick_ns = now - runner->tick_start;
    stats->longest_tick_ns = max_u64(stats->longest_tick_ns, stats->last_tick_ns);
    tarn_trace_add(&runner->trace, (tarn_span){"fence", start, now, tick, .kind = TARN_SPAN_FENCE});
    tarn_trace_add(&runner->trace,
                   (tarn_span){"tick", runner->tick_start, now, tick, .kind = TARN_SPAN_TICK});
    return status;
}

static tarn_status run_tick(tarn_runner *runner, double delta) {
    TRY(begin(runner, delta));
    for (tarn_phase phase = TARN_PHASE_INITIALIZATION; phase < TARN_PHASE_TEARDOWN; phase++)
        run_phase(runner, phase);
    return runner->halted ? TARN_OK : end(runner);
}

tarn_status tarn_run_tick(tarn_runner *runner, double delta) {
    TRY(tarn_runner_enter(runner));
    return tarn_runner_leave(runner, run_tick(runner, delta));
}

tarn_status tarn_run_begin(tarn_runner *runner, double delta) {
    TRY(tarn_runner_enter(runner));
    return tarn_runner_leave(runner, begin(runner, delta));
}

tarn_status tarn_run_phase(tarn_runner *runner, tarn_phase phase) {
    TRY(tarn_runner_enter(runner));
    tarn_status status = check_state(runner, true);
    if (!status && (phase < TARN_PHASE_INITIALIZATION || phase >= TARN_PHASE_TEARDOWN))
        status = WORLD_FAIL(runner->world, TARN_INVALID, "cannot run phase %d: %s", (int)phase,
                            phase == TARN_PHASE_TEARDOWN ? "Teardown runs when the runner closes"
                                                         : "there is none");
    if (!status) run_phase(runner, phase);
    return tarn_runner_leave(runner, status);
}

tarn_status tarn_run_end(tarn_runner *runner) {
    TRY(tarn_runner_enter(runner));
    return tarn_runner_leave(runner, end(runner));
}

// ---- The loop

// Sleeps until the next tick is due, and returns when that was. Time for too many ticks is given up.
static uint64_t pace(tarn_runner *runner, uint64_t due, uint64_t period) {
    const tarn_threads *threads = runner->env->threads;
    uint64_t now = tarn_now(runner->env);
    if (now > due) {
        runner->stats.late_ticks++;
        uint64_t behind = (now - due) / period + 1;
        return due + (behind - min_u64(behind, runner->options.max_fixed_steps)) * period;
    }
    for (; now < due && !LOAD(runner->stopping); now = tarn_now(runner->env))
        threads->wait(threads->context, &runner->stopping, 0, due);
    return due;
}

static tarn_status run_loop(tarn_runner *runner, const tarn_run_options *options) {
    double rate = options->rate == 0 ? DEFAULT_RATE : options->rate;
    if (!all_zero(options->reserved, sizeof options->reserved))
        return WORLD_FAIL(runner->world, TARN_UNSUPPORTED,
                          "the loop's options use a reserved member that this library does not know");
    if (!(rate >= LEAST_RATE && rate <= MOST_RATE))
        return WORLD_FAIL(runner->world, TARN_INVALID,
                          "a loop's rate (%g) must be from %g to %g ticks a second", rate, LEAST_RATE,
                          MOST_RATE);
    uint64_t period = (uint64_t)(SECOND / rate), due = tarn_now(runner->env);
    // A host that runs a few ticks at a time keeps the rate too.
    if (!options->unpaced && runner->last_due && runner->last_due + period > due)
        due = pace(runner, runner->last_due + period, period);
    for (uint64_t done = 0; !EXCHANGE(runner->stopping, 0);) {
        runner->last_due = options->unpaced ? 0 : due;
        TRY(run_tick(runner, 1 / rate));
        if (tarn_failed(&runner->failure)) break;
        if (++done == options->ticks) {
            STORE(runner->stopping, 0);
            break;
        }
        if (!options->unpaced) due = pace(runner, due + period, period);
    }
    return TARN_OK;
}

tarn_status tarn_run_loop(tarn_runner *runner, const tarn_run_options *options) {
    TRY(tarn_runner_enter(runner));
    if (options) runner->loop = *options;
    tarn_status status = run_loop(runner, &runner->loop);
    runner->loop = (tarn_run_options){0};
    return tarn_runner_leave(runner, status);
}

// Once the store is seen, the loop's thread may close the runner. A wake uses only the word's address.
void tarn_runner_stop(tarn_runner *runner) {
    if (!runner) return;
    void (*wake)(void *, const uint32_t *, bool) = runner->env->threads->wake;
    void *context = runner->env->threads->context;
    STORE_ORDERED(runner->stopping, 1);
    wake(context, &runner->stopping, true);
}
