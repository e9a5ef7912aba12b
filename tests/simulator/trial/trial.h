// A trial is one world on one simulated machine, through several lives. In each life, actors work on the
// world and on the model together, until it is closed, killed or loses power. Then it must come back at a
// recovery point.
//
// Only one thread runs at a time, and `observe` runs before any other can. So whatever the world's counters
// show to have happened was done by the running actor's current call, and the model follows in the same
// order.
#ifndef TARN_TESTS_SIMULATOR_TRIAL_TRIAL_H
#define TARN_TESTS_SIMULATOR_TRIAL_TRIAL_H

#include "ecs/src/attach.h"
#include "tests/simulator/trial/machine.h"
#include "tests/simulator/trial/points.h"
#include "tests/simulator/trial/tally.h"

enum { MOST_ACTORS = 3, VIEWS = 2, MOST_SPAWNS = 24, ROUTES = KINDS + 4 };

// Each is in only some trials, so that the rest are as dense in commits and fences as they can be.
enum { TRADING = 1, BULKS = 2, MIGRATIONS = 4, BACKUPS = 8 };

// What decides a trial. With a fault, it is short, and that is the only one; without, faults come at random.
typedef struct script {
    uint64_t seed;
    fault fault;
    uint64_t step;
    bool lmdb, trace;
} script;

// Whether the script's fault struck. A failure prints its reason, and ends the process.
bool run_trial(script given, tally *totals);

typedef enum view_kind { DIRECT, TRANSACTION, READ_ONLY, SNAPSHOT, COMMANDS } view_kind;

// An accessor, and what it should see.
typedef struct view {
    view_kind kind;
    tarn_access access; // zero while it is closed
    tarn_txn_options options;
    uint64_t commit;
    model *base, *own; // if it is frozen: at its snapshot, and with its changes
    batch batch;
    uint64_t bytes; // at least what its commit would log
    bool doomed;    // it may have lost a loop's writes, so it must commit them all or fail
} view;

typedef struct actor {
    struct trial *trial;
    sim_thread *thread;
    const char *step;
    view direct, views[VIEWS], brief;
    bool alone, holding_run;
    faults excused; // only later ones can make its calls fail

    // What its current call may do.
    view *committing;
    bool fencing, moving_rows, flushing;
    uint64_t committed; // the number of the commit that it made
    uint64_t skipped, version;
} actor;

typedef struct follower {
    tarn_changes *reader;
    model *seen; // at the reader's cursor
    tarn_view *view;
    filter filter;
    uint64_t members; // as the view's differences have told them
} follower;

typedef struct bulk {
    bool may_capture; // it is beginning, and something is waiting for a capture
    bool open;        // until it is committed
    bool discarded;   // so the life is over
    bool mid_tick;    // the world's, when it began
    uint64_t commit;  // likewise
    uint64_t checkpoint;
} bulk;

// What a backup or the archive must hold.
typedef struct promise {
    moment at;
    uint64_t next_keys[ROUTES];
    uint64_t breaks;
} promise;

typedef struct chain {
    points history; // from the backup on, less what crashes have lost
    promise started, backed_up, archived;
    uint64_t breaks; // how often something has happened that may end a chain
    uint64_t started_tick;
    faults excused;
    bool running, in_call;
    bool exists;                 // a backup has been reported complete
    bool has_archive, archiving; // ever, and ever since the last life began
} chain;

typedef struct trial {
    machine machine;
    script script;
    tally *totals;
    chance luck;
    unsigned life;
    uint64_t steps, last_step;
    uint32_t left_out; // a bit for each kind of step
    int32_t last_number;

    tarn_open_options options;
    tarn_world *world;
    const tarn_component *parts[PARTS]; // NULL for those that the world does not have yet
    const tarn_archetype *kinds[KINDS];
    part_set known_parts, forbidden_parts; // the second are for no change by id
    unsigned generation;                   // of the newest program
    bool exists, closing;
    bool observing; // the model is following the open world
    faults at_open;

    model *now;
    uint64_t version; // grows whenever `now` changes
    moment at;
    uint64_t stored_tick, self_captures, log_syncs;
    bool mid_tick; // it has changed since the last stored fence
    bool barred;   // the log has a barrier whose checkpoint is not done
    bool tick_has_commits, tick_has_writes;
    LIST(batch) submitted;
    bool reserved[MOST_ENTITIES]; // places of spawns that are not committed yet
    uint64_t next_keys[ROUTES];   // by route
    bool ids_pending;             // a direct spawn is running, and its commit is taken in when it returns
    points points;
    uint64_t last_serial;
    chain chain;
    follower follower;
    bulk bulk;

    bool market_changed; // since a fence last saved it
    tarn_event_reader *readers[READERS];
    tarn_attachment before_swap, after_saving;

    actor actors[MOST_ACTORS];
    actor *conductor; // it has a runner, whose workers act for it
    unsigned actor_count, fences_running;
    uint64_t fences_begun;
    uint32_t working, exclusive; // actors in a step; whether one is, or waits to be, alone
    bool growing;
    unsigned features;
    bool ruled;         // it uses links and unique keys
    unsigned favourite; // the kind of half the spawns

    bool settled; // the disk holds nothing unsynced
    bool damaging, swept;
    sim_disk earlier; // a source of stale blocks
} trial;

// ---- verdict.c

__attribute__((noreturn, format(printf, 2, 3))) void trial_fail(const trial *t, const char *format, ...);
#define ENSURE(t, condition, ...) ((condition) ? (void)0 : trial_fail(t, __VA_ARGS__))

__attribute__((format(printf, 2, 3))) void trace(const trial *t, const char *format, ...);

// A call may fail only for a reason that the machine or the options have given it, and must say which.
#define SUCCEEDED(t, call) succeeded(t, (call), #call)
bool succeeded(trial *t, tarn_status status, const char *call);

// At the start of a step.
void forget_old_faults(actor *a);

static inline bool has_met_faults(const trial *t) {
    return memcmp(&t->machine.faults, &t->at_open, sizeof t->at_open);
}

// Archiving reads the log, and the world stops if it falls too far behind.
static inline bool may_have_stopped(const trial *t) {
    const faults *now = &t->machine.faults;
    return now->changes != t->at_open.changes || t->machine.disk.off ||
           (t->options.archive && now->reads != t->at_open.reads);
}

// ---- observe.c

actor *running_actor(const trial *t);
void observe(trial *t);
void take_commit(trial *t);

// A fence calls the newest attachment first. So these go before and after the market's first use.
void observe_saving(trial *t);
void observe_swaps(trial *t);

// Just before tarn_bulk_begin.
void expect_bulk(trial *t);

// The world's present state is a recovery point.
void add_point(trial *t);
void allow_point(trial *t, point allowed);
// It is the only one, and durable.
void settle_points(trial *t, bool mid_tick);
// Until `a->flushing` is cleared, any state may become one.
void begin_flushing(actor *a);

void write_in_place(trial *t, const change *c);

// Forgets a batch, and frees the places that it reserved.
void drop_batch(trial *t, batch *b);

// Forgets the first buffer that waits for a fence, if it breaks a rule. It says whether it did.
bool drop_refused_buffer(trial *t);

// Adds the open world's statistics to the totals.
void tally_life(trial *t);

// ---- survey.c

void resolve_types(trial *t);
// Reads the whole open world, with no faults, into a new model.
tarn_status survey(trial *t, model **found);

// ---- views.c

static inline bool is_frozen(const view *v) {
    return v->kind != DIRECT && v->kind != COMMANDS;
}

static inline const model *sight_of(const trial *t, const view *v) {
    return is_frozen(v) ? v->own : t->now;
}

bool open_view(actor *a, view *v, view_kind kind, tarn_unit *unit);
void close_view(actor *a, view *v);
void each_view(trial *t, void (*visit)(actor *a, view *v));
// Commits, plays back, hands in, renews or closes it.
void finish_view(actor *a, view *v);
void commit_view(actor *a, view *v);
void transact(actor *a);

// Around a call that may commit the view's batch. The second says whether it did.
void expect_commit(actor *a, view *v);
bool conclude_commit(actor *a, view *v, tarn_status status);

// ---- changes.c

int32_t new_number(trial *t, unsigned count);
// False if there is none to be found.
bool draw_entity(trial *t, const view *v, change *c);
bool lands_in_place(const view *v, const change *c);
// Notes a change that the view's accessor has taken.
void stage(trial *t, view *v, const change *c);

void change_something(actor *a, view *v);
void change_one_entity(actor *a, view *v);
void rewrite_charts(actor *a, view *v);

// ---- spawns.c

void spawn_some(actor *a, view *v);
void churn(actor *a, view *v);
void use_up_keys(actor *a);

// ---- reads.c and loops.c

// What the view should give for a cell. False if the contract does not say.
bool expected_value(const trial *t, const view *v, uint32_t place, unsigned part, int32_t *value);
void read_something(actor *a, view *v);

filter draw_filter(trial *t);
// Gives the filter a predicate on the part.
void compare(trial *t, filter *f, unsigned part);
tarn_query *query_for(trial *t, const filter *f);
void read_in_a_loop(actor *a, view *v);
void write_in_a_loop(actor *a, view *v);

// ---- finds.c

void add_or_drop_an_index(actor *a);
void search_an_index(actor *a, view *v);
void search_for_holders(actor *a, view *v);
void draw_target(trial *t, const view *v, change *c);
// Each index must have just the keys of `found`, which is the whole world.
tarn_status check_indexes(trial *t, tarn_access access, const model *found);

// ---- follow.c

void follow_changes(actor *a);

// ---- held.c

void hold_a_loop(actor *a);

// ---- trade.c

extern const char *const reader_names[READERS];

tarn_status open_reader(trial *t, unsigned reader);
tarn_status survey_market(trial *t, market *found);
// The reader has asked for up to `most`.
void check_parcels(trial *t, unsigned reader, const void *parcels, size_t count, size_t most);
void note_parcels_taken(trial *t, unsigned reader, size_t count);
void write_ledger(trial *t, void *ledger);
void note_second(trial *t);
void trade(actor *a);

// ---- systems.c

void run_systems(actor *a);

// ---- migrations.c

// It lasts until the next call.
const struct tarn_migration *migration_to(unsigned generation);
// The open world's.
unsigned generation_of(const trial *t);

// ---- backups.c

void make_backup_folder(trial *t);
void back_up(actor *a);
void flush_archive(actor *a);
// While the world is not open.
void try_restores(trial *t);

// ---- bulk.c

// After a call through a bulk's accessor. False if the model can no longer follow.
bool take_bulk_commits(actor *a, view *v, tarn_status status);
void work_in_bulk(actor *a);

// ---- steps.c

// Waits until the other actors are between steps, and keeps them there until this one's step ends.
void go_alone(actor *a);
void work_on(actor *a, view *v);
void fence(actor *a);
// The same by a call that runs one. It says whether the tick ended.
bool fence_by(actor *a, tarn_status (*call)(void *argument), void *argument);
void checkpoint_or_trim(actor *a);
void declare_more(actor *a);
void live(trial *t, uint64_t count);

// ---- recovery.c

void forget_faults(trial *t);
fault_plan draw_fault_for_open(chance *luck);

// Opens the world with the present options. After a failure nothing may be left open.
tarn_status try_open(trial *t, bool read_only);
tarn_status verify(trial *t);
void abandon(trial *t);
void check_nothing_is_held(const trial *t);

// The point that the open world is at. NULL, with a status, if it cannot be read.
const point *identify(trial *t, const points *allowed, moment earliest, tarn_status *status);

// The world is not open, and its process has gone. Power may go too, and has if the disk is off.
void end_process(trial *t);
void recover(trial *t);

// ---- damage.c

void try_damage(trial *t);

#endif
