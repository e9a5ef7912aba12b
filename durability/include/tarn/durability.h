// Worlds on disk. Any thread may call these.
//
// After a crash, a world is as it was at one recovery point: a fence, a flush, or a group or immediate
// commit. That point is no earlier than the last one reported durable.
#ifndef TARN_DURABILITY_H
#define TARN_DURABILITY_H

#include <tarn/backend.h>
#include <tarn/txn.h>

TARN_BEGIN_DECLS

// Zero means the default. Only the backend is fixed for the world's life; the rest may differ at each open.
typedef struct tarn_open_options {
    const char *path;                       // a folder. A missing or empty one gets a new world.
    const tarn_backend *backend;            // tarn_native() or tarn_lmdb()
    tarn_schema schema;                     // matched by name. What it leaves out stays intact.
    const struct tarn_migration *migration; // for changes of schema that are not automatic: <tarn/migrate.h>

    bool read_only;  // changes no byte, even of a crashed world, and refuses every write
    bool must_exist; // never creates a world

    // Only fences are recovery points, so the world always comes back on a tick boundary. Commits are
    // deferred by default, and an immediate one or a flush waits for the next fence.
    bool tick_aligned;
    uint32_t fence_interval;    // store only the ticks that are multiples of this; 1
    uint32_t pending_ticks;     // earlier stored ticks that may be short of durable when a fence returns; 1
    uint32_t group_interval_us; // 5,000

    uint64_t cache_bytes; // 512 MiB; at least 1 MiB
    uint64_t log_bytes;   // 256 MiB; at least 256 KiB. One commit or fence may take a quarter of it.

    // A folder, made if need be, that keeps the log for <tarn/backup.h>. A read-only open ignores it.
    const char *archive;
    uint32_t archive_interval_ms; // how long durable log may wait to be archived; 10,000

    // Start no threads. Calls that wait do the work themselves, and tarn_background_step does the rest.
    bool manual_background;

    // As in tarn_world_options. The name is the path by default.
    const char *name;
    bool single_threaded;
    uint32_t timeout_ms;
    uint64_t revision_bytes, batch_bytes;
    const tarn_env *env;
    uint64_t reserved[16];
} tarn_open_options;

// For `pending_ticks`: a fence waits until every earlier tick is durable.
#define TARN_NO_PENDING_TICKS UINT32_MAX

// Opens or creates a world, recovers it if it was not closed, and migrates it to the schema. tarn_close
// closes it. Of what `options` point to, only the descriptions, the backend and the env's tables must outlive
// the call. On failure `*world` is NULL.
//   TARN_BUSY             it is open already, in this process or another
//   TARN_NOT_FOUND        there is no world, and `must_exist` or `read_only` is set
//   TARN_INVALID          the folder holds something else
//   TARN_UNSUPPORTED      it needs another backend, or a newer library
//   TARN_SCHEMA_MISMATCH  the schema would lose data, is older than the world, or needs a writable open
//   TARN_CORRUPT          a file is damaged or missing
// None of these changes a stored value.
__attribute__((warn_unused_result)) tarn_status tarn_open(const tarn_open_options *options,
                                                          tarn_world **world);

// What tarn_open found.
typedef struct tarn_open_report {
    bool created;
    bool recovered; // it had not been closed
    bool mid_tick;  // it came back with changes made after its last stored fence
    bool torn_tail; // the log ended in a write that was cut short, which was dropped
    bool migrated;  // something that it had was changed to fit the schema, or a step ran
    uint64_t tick, commit;
    uint64_t commits_replayed;
    uint64_t reserved[4];
} tarn_open_report;

// All zero for a world in memory.
tarn_open_report tarn_opened(const tarn_world *world);

// Makes every commit, stored fence and declaration so far durable. It does not capture in-place writes; a
// fence does. TARN_NOT_DURABLE at the world's deadline, and TARN_STOPPED after a failed write. In memory,
// this and the waits below return at once.
tarn_status tarn_flush(tarn_world *world);

// The newest that would survive a crash now. They never wait. In memory they are 0.
uint64_t tarn_durable_commit(const tarn_world *world);
uint64_t tarn_durable_tick(const tarn_world *world);

// These wait, for `timeout_ms` or else the world's timeout, and are TARN_NOT_DURABLE after that. They make no
// recovery point: a deferred commit, or a tick that has not been stored, waits for someone else's. A commit
// that has not happened is TARN_INVALID; a tick may be still to come.
tarn_status tarn_wait_commit(tarn_world *world, uint64_t commit, uint32_t timeout_ms);
tarn_status tarn_wait_tick(tarn_world *world, uint64_t tick, uint32_t timeout_ms);

// Checkpoints happen by themselves; this asks for one now. If no changes are waiting for a fence, it flushes
// and returns when the checkpoint is done. Otherwise the next stored fence starts it, and this returns at
// once. It may be TARN_BUSY as a fence is. A read-only world refuses it.
tarn_status tarn_checkpoint(tarn_world *world);

// With `manual_background`: does one piece of waiting work, and says whether there was any. Without, it is
// TARN_INVALID. After a failed write it is TARN_STOPPED.
tarn_status tarn_background_step(tarn_world *world, bool *worked);

TARN_END_DECLS

#endif
