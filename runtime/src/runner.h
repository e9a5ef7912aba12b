// The inside of a runner.
#ifndef TARN_RUNTIME_RUNNER_H
#define TARN_RUNTIME_RUNNER_H

#include <tarn/plan.h>

#include "runtime/src/crew.h"
#include "runtime/src/member.h"
#include "runtime/src/trace.h"

// What one thread lends to the systems that it runs. Between phases its snapshot holds no commit.
typedef struct tarn_desk {
    tarn_accessor *snapshot, *commands;
    uint64_t clock; // when its last task ended
} CACHE_ALIGNED tarn_desk;

// A head if `range` is 0, and otherwise that range, from 1.
typedef struct tarn_job {
    tarn_member *member;
    uint32_t range;
} tarn_job;

struct tarn_runner {
    tarn_world *world;
    const tarn_env *env;
    struct tarn_runner_seat *seat;
    tarn_runner_options options; // with the defaults filled in
    const tarn_time *time;

    VECTOR(tarn_member *) members; // by number
    tarn_schedule_plan *plan;
    uint32_t phase_steps[TARN_PHASE_TEARDOWN + 2]; // where each phase starts in the plan

    tarn_desk *desks;
    uint32_t frozen_desks; // the first so many hold the stage's commit
    VECTOR(tarn_member *) running;
    VECTOR(tarn_job) jobs;
    tarn_crew crew;

    uint32_t busy;     // a call is in progress
    uint32_t stopping; // the loop sleeps on it
    bool begun, in_tick, halted;
    uint32_t fixed_steps_due;
    uint64_t tick_start;
    uint64_t last_due;     // of the last tick that a loop paced, or 0
    tarn_failure failure;  // the first of the call in progress
    tarn_run_options loop; // of the loop in progress, or zero
    tarn_runner_stats stats;
    tarn_trace trace;
};

// runner.c. Every public call that uses the runner is between these two. The second returns `status`, or else
// the failure that was kept meanwhile.
tarn_status tarn_runner_enter(tarn_runner *runner);
tarn_status tarn_runner_leave(tarn_runner *runner, tarn_status status);

// roster.c

// Adds a schedule's systems to those that it has, or on failure none.
tarn_status tarn_roster_add(tarn_runner *runner, const tarn_schedule *schedule);
tarn_status tarn_roster_find(const tarn_runner *runner, const char *name, tarn_member **member);
// Destroys and frees the members from `first` on. A hook's failure is kept in the runner.
void tarn_roster_cut(tarn_runner *runner, size_t first);

// task.c

// Runs it on one thread's desk, and leaves the outcome in its task.
void tarn_job_run(tarn_job job, uint32_t thread);

// Calls a `create` hook, with the first desk frozen, or with `reads` false a `destroy` hook.
tarn_status tarn_member_call(tarn_member *member, tarn_system_hook *hook, bool reads);

static inline tarn_task *tarn_job_task(tarn_job job) {
    return job.range ? job.member->range_tasks.items[job.range - 1] : &job.member->head;
}

// stage.c

tarn_status tarn_desks_open(tarn_runner *runner);
void tarn_desks_close(tarn_runner *runner);
// Gives the first desk the newest commit.
void tarn_desks_freeze(tarn_runner *runner);
void tarn_desks_thaw(tarn_runner *runner);

// It reads the stage's commit, if the desks still hold that.
tarn_status tarn_member_begin_transaction(tarn_member *member);
// Commits it, unless the head has failed. A failure becomes the head's.
void tarn_member_end_transaction(tarn_member *member);

// Runs its stages once. Failures are kept in the runner.
void tarn_phase_run(tarn_runner *runner, tarn_phase phase);

#endif
