// The keeper is a stored world's journal: it logs commits and captures, decides when to checkpoint, and
// knows what is durable.
//
// Its background threads never take the world's latches, so a single-threaded world needs none. Whoever waits
// for work that nobody is doing does it, so a world with no background threads makes progress too.
#ifndef TARN_DURABILITY_KEEPER_H
#define TARN_DURABILITY_KEEPER_H

#include <tarn/durability.h>

#include "durability/src/archive.h"
#include "durability/src/backup.h"
#include "durability/src/log.h"
#include "durability/src/tempo.h"
#include "ecs/src/accessor.h"
#include "ecs/src/journal.h"

// Keys are reserved this far ahead, and a crash skips up to this many in each archetype.
#define TARN_KEY_RESERVE ((uint64_t)1 << 18)

// A recovery point, or a bound on them.
typedef struct tarn_point {
    uint64_t commit, tick;
} tarn_point;

// What recovery found, before the open changed anything.
typedef struct tarn_found_log {
    tarn_log_start start;
    bool replayed;         // there was a log to read, and its segments are open
    uint64_t length, kept; // the offsets after its last record, and after the last that counts
    uint64_t tick, commit;
} tarn_found_log;

typedef struct tarn_keeper {
    tarn_journal journal;
    tarn_world *world;
    const tarn_env *env;
    bool tick_aligned, manual;
    bool closing, closed; // its last fence is always stored; its last checkpoint needs no log
    uint64_t fence_interval, pending_ticks, group_interval_ns;
    uint64_t log_limit, largest_record;
    const tarn_failure *store_failure;
    tarn_folder folder;
    tarn_open_report report;
    tarn_found_log found;

    // Changed under the commit latch.
    tarn_point point CACHE_ALIGNED; // the newest. It is stored after its record is appended.
    uint64_t wanted;                // someone needs the log synced this far
    uint64_t defined;               // where the newest record of definitions ends
    char *placed;                   // the commit that has been admitted
    uint64_t next_nudge;            // the offset at which a backlog wakes the flusher
    bool
        overflowing; // this tick has outgrown the log: its commits go unlogged, and its fence is a checkpoint
    bool mid_tick;   // for another reason than a commit since the last fence
    bool checkpoint_asked;
    uint64_t oversized_ticks, self_captures;
    tarn_chain_end bypass; // why the next barrier, or this open, ends the archive's chain
    tarn_writer catalog;
    tarn_log log;

    tarn_point durable CACHE_ALIGNED;
    tarn_point cap;   // behind a barrier, syncing the log makes nothing later than this durable
    uint64_t awaited; // as `wanted`, for those who hold no latch
    uint32_t polling; // the flusher wakes by itself, for group commits
    tarn_latch flushing, finishing;
    tarn_tempo tempo;     // noted with `flushing` held
    tarn_signal progress; // something became durable, finished or failed

    // The checkpoint in progress: `cuts` is one ahead of `checkpoints` from its cut until it is durable.
    uint64_t cuts CACHE_ALIGNED, checkpoints;
    tarn_point cut_point;
    uint64_t cut_position, cut_offset;

    tarn_signal wake_flusher, wake_checkpointer;
    uint32_t stopping;
    void *threads[3];
    size_t thread_count;
    tarn_failure failure;

    tarn_archive archive;
    tarn_backup_slot backup;
} tarn_keeper;

static inline tarn_keeper *tarn_keeper_of(const tarn_journal *journal) {
    return CONTAINER_OF(journal, tarn_keeper, journal);
}

static inline bool tarn_checkpoint_running(const tarn_keeper *keeper) {
    uint64_t finished = LOAD(keeper->checkpoints);
    return LOAD(keeper->cuts) != finished;
}

static inline bool tarn_checkpoint_is_due(const tarn_keeper *keeper) {
    return (tarn_log_used(&keeper->log) > keeper->log_limit / 2 || LOAD_RELAXED(keeper->checkpoint_asked)) &&
           !tarn_checkpoint_running(keeper);
}

// Under the commit latch, after the record that makes it one.
static inline void tarn_mark_point(tarn_keeper *keeper, uint64_t tick) {
    STORE(keeper->wanted, keeper->log.appended);
    STORE(keeper->point.commit, keeper->world->history.commit);
    STORE(keeper->point.tick, tick);
}

// Under the commit latch: writes a record's stamp, and returns where its body goes.
static inline char *tarn_stamp(const tarn_keeper *keeper, void *place, uint64_t commit, uint64_t detail) {
    tarn_record_stamp stamp = {commit, keeper->env->clock->wall(keeper->env->clock->context), detail};
    return (char *)memcpy((char *)place + sizeof(tarn_record), &stamp, sizeof stamp) + sizeof stamp;
}

// Whatever changes the world behind the log's back says why: under the commit latch before its cut and its
// barrier, or during an open, before the new generation begins.
static inline void tarn_end_chain(tarn_keeper *keeper, tarn_chain_end why) {
    keeper->bypass = why;
}

// progress.c

// TARN_STOPPED, or `as` in its place, once any write has failed.
tarn_status tarn_explain_stop(const tarn_keeper *keeper, tarn_status as);

static inline bool tarn_is_stopped(const tarn_keeper *keeper) {
    return tarn_failed(&keeper->failure) || tarn_failed(keeper->store_failure);
}

static inline tarn_status tarn_check_running(const tarn_keeper *keeper) {
    return UNLIKELY(tarn_is_stopped(keeper)) ? tarn_explain_stop(keeper, TARN_STOPPED) : TARN_OK;
}

// Waits until `*counter`, which is one of the keeper's or its log's, reaches `target`. It gives TARN_STOPPED
// after a failure, and TARN_TIMEOUT at the deadline, with a message that says it was waiting for `what`.
tarn_status tarn_await(tarn_keeper *keeper, const uint64_t *counter, uint64_t target, tarn_deadline *deadline,
                       const char *what);

// Waits until the log is synced up to `offset`, which is no recovery point.
tarn_status tarn_await_sync(tarn_keeper *keeper, uint64_t offset, tarn_deadline *deadline);

static inline tarn_status tarn_await_checkpoint(tarn_keeper *keeper, tarn_deadline *deadline) {
    return tarn_await(keeper, &keeper->checkpoints, LOAD(keeper->cuts), deadline, "a checkpoint");
}

// Makes the newest commit a recovery point where a flush would, and gives the end of the log. It waits for
// the disk only if the log's buffer is full.
tarn_status tarn_mark_present(tarn_keeper *keeper, uint64_t *offset);

// Has the flusher flush now.
void tarn_nudge(tarn_keeper *keeper);

tarn_status tarn_background_start(tarn_keeper *keeper);
void tarn_background_stop(tarn_keeper *keeper);

// logging.c

// Takes the commit latch, and returns holding it with room for a small record, or fails without it.
tarn_status tarn_lock_with_room(tarn_keeper *keeper, size_t size, tarn_deadline *deadline, void **place);
// Under the commit latch, with room for it.
void tarn_append_barrier(tarn_keeper *keeper);
// The same: makes the newest commit a recovery point, unless it is one or the world is tick-aligned.
void tarn_append_flush(tarn_keeper *keeper);
// Fills in the journal's functions that have to do with commits, keys and definitions.
void tarn_install_logging(tarn_journal *journal);

// checkpoints.c

// With the gate closed, under the commit latch, while none is running: freezes a checkpoint at the tick
// `tick`, to be followed by the log from `offset`. It is written once it has been handed over.
tarn_status tarn_cut(tarn_keeper *keeper, uint64_t tick, bool mid_tick, uint64_t offset);
void tarn_hand_over(tarn_keeper *keeper);
// Both, at the newest recovery point, which is where the world is.
tarn_status tarn_cut_here(tarn_keeper *keeper);
// Whether the world has changed since the last stored fence. Under the commit latch.
bool tarn_is_mid_tick(const tarn_keeper *keeper);
// Cuts one if it is due and the world happens to be at a recovery point. It never waits.
void tarn_cut_if_easy(tarn_keeper *keeper);
// tarn_checkpoint; `done` says whether it could run now.
tarn_status tarn_checkpoint_now(tarn_keeper *keeper, bool *done);
tarn_status tarn_keeper_checkpoint(tarn_journal *journal);
tarn_status tarn_keeper_trim(tarn_journal *journal);

// fences.c
tarn_status tarn_keeper_admit_fence(tarn_journal *journal, tarn_deadline *deadline);
tarn_status tarn_keeper_fence(tarn_journal *journal, tarn_accessor *accessor, tarn_deadline *deadline);
// The log is full with no fence in sight: captures, and cuts a checkpoint there.
tarn_status tarn_capture_by_itself(tarn_keeper *keeper, tarn_deadline *deadline);

// open.c: the first steps of an open, in order. The keeper owns its world.
tarn_status tarn_keeper_new(const tarn_open_options *options, tarn_keeper **made);
tarn_status tarn_keeper_open_folder(tarn_keeper *keeper, const tarn_open_options *options);
tarn_status tarn_keeper_open_store(tarn_keeper *keeper, const tarn_open_options *options);
void tarn_keeper_free(tarn_keeper *keeper);

// close.c: the journal's hook. It frees the keeper, whatever it returns.
tarn_status tarn_keeper_close(tarn_journal *journal, bool abandon);

// recovery.c

// Loads the world from its store and its log, and fills in the report. The others are its steps.
tarn_status tarn_recover(tarn_keeper *keeper);
tarn_status tarn_load_checkpoint(tarn_keeper *keeper, tarn_log_start *start);
// Once the manifest is loaded: checks that it goes with the checkpoint, and says whether there is a log to
// read.
tarn_status tarn_match_log(tarn_keeper *keeper, const tarn_log_start *start, bool *needed);
tarn_status tarn_replay_log(tarn_keeper *keeper, const tarn_log_start *start);

// What those steps share with a restore. A failure's message names no file.
tarn_status tarn_load_catalog(tarn_keeper *keeper, tarn_reader catalog, tarn_log_start *start);

typedef struct tarn_replayer {
    tarn_keeper *keeper;
    tarn_accessor *accessor;
    uint64_t spare_pages;
} tarn_replayer;

tarn_status tarn_replayer_start(tarn_replayer *replayer, tarn_keeper *keeper);
// Definitions and reservations are always honoured, and a commit or a capture only if it `counts`.
tarn_status tarn_replay_record(tarn_replayer *replayer, const tarn_record *record, tarn_reader *body,
                               bool counts);
void tarn_replayer_stop(tarn_replayer *replayer);

#endif
