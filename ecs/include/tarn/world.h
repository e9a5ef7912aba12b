// A world: its life, its ticks and its statistics. Unless a comment says otherwise, any thread may call
// these. Those that return no status accept NULL.
#ifndef TARN_WORLD_H
#define TARN_WORLD_H

#include <tarn/env.h>
#include <tarn/schema.h>

TARN_BEGIN_DECLS

typedef struct tarn_world tarn_world;

// Zero means the default.
typedef struct tarn_world_options {
    const char *name;        // starts its messages about calls; "world"
    tarn_schema schema;      // more can be declared later
    bool single_threaded;    // the program makes one call at a time, and pays for no latch
    uint32_t timeout_ms;     // the deadline of every wait; 30,000
    uint64_t revision_bytes; // old values kept for snapshots; 256 MiB, and at least 1 MiB
    uint64_t batch_bytes;    // one transaction or command buffer; 256 MiB
    const tarn_env *env;
    uint64_t reserved[8];
} tarn_world_options;

// Makes a world in memory, for tarn_close to free. `options` may be NULL. Of what they point to, only the
// descriptions and the env's tables must outlive the call. It fails as tarn_declare does, and `*world` is
// then NULL.
__attribute__((warn_unused_result)) tarn_status tarn_create(const tarn_world_options *options,
                                                            tarn_world **world);

// Runs a fence if changes are waiting for one, makes everything durable, and frees the world with its
// accessors and queries. Open transactions are rolled back. No other call may be running, and nothing that
// came from the world may be used afterwards. Accepts NULL.
//
// The world is freed even if this fails. If storing it failed, it reopens as after a crash.
tarn_status tarn_close(tarn_world *world);

// Frees the world as a crash would, with no fence and no flush. After a failure in the middle of a tick, use
// this: tarn_close would store the half that was done. The rules of tarn_close apply.
void tarn_abandon(tarn_world *world);

// Ends a tick. It plays back the command buffers that were handed in, swaps events, compacts sparse
// archetypes a little, and captures the in-place writes. It waits for other threads' writable runs, and is
// TARN_BUSY while this thread holds one. It waits for the disk only if too many earlier ticks are not yet
// durable.
//
// On failure the tick has not ended, though buffers may have been played back and events swapped.
//   TARN_TIMEOUT     another thread kept a writable run or borrow, or the disk is behind; try again
//   TARN_LIMIT       a buffer that was handed in passed a limit, and was dropped; try again
//   TARN_CONSTRAINT  the same, for a unique index or a link rule
//   TARN_REFUSED     the world is open read-only
tarn_status tarn_fence(tarn_world *world);

// How many fences have ended a tick.
uint64_t tarn_tick(const tarn_world *world);

// The number of the newest commit.
uint64_t tarn_last_commit(const tarn_world *world);

// It lasts until the world is closed.
const char *tarn_world_name(const tarn_world *world);

// Compacts sparse archetypes fully, and gives back spare memory, except that of open accessors. A stored
// world with no changes waiting for a fence also gives back spare disk, which may rewrite much of it. It
// waits for writable runs, or is TARN_BUSY, as a fence does. After a failure, some of the work may be done.
tarn_status tarn_trim(tarn_world *world);

// When a commit is durable. In memory the modes are all alike.
typedef enum tarn_durability {
    TARN_DURABILITY_DEFAULT = 0, // immediate; deferred in a tick-aligned world
    TARN_IMMEDIATE = 1,          // when the commit returns
    TARN_GROUP = 2,              // within the group interval
    TARN_DEFERRED = 3,           // with the next flush, fence, close, or commit in another mode
} tarn_durability;

typedef struct tarn_stats {
    uint64_t entities; // without those of hidden archetypes
    uint64_t archetypes, components;
    uint64_t structural_version; // grows with every spawn, destroy, add, remove, enable and disable
    uint64_t tick, commit;
    uint64_t conflicts;
    uint64_t rows_moved;      // by compaction
    uint64_t open_accessors;  // transactions included
    uint64_t oldest_snapshot; // the oldest commit that a reader keeps visible
    uint64_t revision_bytes;  // kept for those readers
    uint64_t memory_bytes;    // pages that are never stored: Transient columns, or a whole world in memory
    uint64_t change_bytes;    // kept for readers of changes, and for views
    uint64_t change_budget;   // the sum of their budgets
    uint64_t change_overruns; // times that one fell too far behind, or memory ran out for it

    // The rest is zero in memory. Counts run from the open.
    uint64_t cache_bytes, cache_budget;
    uint64_t stored_bytes; // pages, cached or not
    uint64_t disk_bytes;   // all of the world's files
    uint64_t pages_read, pages_written, evictions;
    uint64_t durable_commit, durable_tick;
    uint64_t log_bytes;         // that recovery would read now
    uint64_t log_bytes_written; // padding included
    uint64_t log_syncs;
    uint64_t checkpoints;
    uint64_t oversized_ticks; // made durable by a checkpoint, because they did not fit the log
    uint64_t self_captures;   // the log filled with no fence in sight
    bool checkpoint_running;
    bool direct_io, async_io; // false where the backend has neither, or the system refused
    bool stopped;             // a write failed: reads go on, and commits are refused
    uint64_t reserved[16];
} tarn_stats;

// It holds up commits while it visits every archetype.
tarn_status tarn_get_stats(tarn_world *world, tarn_stats *stats);

TARN_END_DECLS

#endif
