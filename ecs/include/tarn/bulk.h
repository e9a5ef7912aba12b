// Bulk mode: one change of any size, for imports. It bypasses the log, stays within the cache's budget, and
// is all or nothing, even across a crash.
//
//     tarn_bulk_begin(world, NULL, &bulk);
//     ... tarn_declare(world, ...), tarn_spawn_batch(bulk, ...), tarn_set(bulk, ...) ...
//     if (!status) status = tarn_bulk_commit(bulk);
//     tarn_access_close(bulk);
//
// The accessor reads and writes as a direct one does, on one thread at a time. What is declared or dropped in
// the world meanwhile belongs to the bulk too. Unique indexes and link rules act at each call, except that a
// link with a rule may name an entity that is yet to be spawned.
//
// Closing the accessor or its world before a commit discards the bulk. Old values are not kept in memory, so
// the world then refuses every accessor and fence with TARN_STOPPED, and must be closed. It reopens as it was
// before the bulk, and no id that the bulk issued is issued again. A stored world that the bulk had not yet
// changed just goes on.
#ifndef TARN_BULK_H
#define TARN_BULK_H

#include <tarn/entity.h>
#include <tarn/progress.h>

TARN_BEGIN_DECLS

// Zero means the default.
typedef struct tarn_bulk_options {
    uint32_t timeout_ms; // for the disk, as it begins and as it commits; the world's
    bool expendable;     // begin even if a discard would lose entities or values that are only in memory
    // Of building an index, and of the commit's check of links. It must not call the world.
    tarn_progress progress;
    uint64_t reserved[8];
} tarn_bulk_options;

// Makes the world durable as it is, and takes it over. Until the bulk ends, other accessors, transactions,
// fences, flushes, checkpoints and trims are refused with TARN_BUSY. `options` may be NULL.
//
//   TARN_BUSY     an accessor is open; command buffers, stored resources or stored events wait for a fence;
//                 or the world is tick-aligned and in the middle of a tick
//   TARN_REFUSED  reopening would not bring everything back: the world is in memory and has entities, or has
//                 transient entities or Transient values. Use transactions, or set `expendable`.
//                 Or it is open read-only.
tarn_status tarn_bulk_begin(tarn_world *world, const tarn_bulk_options *options, tarn_access *bulk);

// Publishes everything by one checkpoint, and returns when that is durable. It ends no tick. Success and the
// last two here finish the accessor. Any other failure leaves the bulk open, to be mended or closed.
//   TARN_CONSTRAINT       a link that has a rule names an entity that is not alive
//   TARN_NOT_DURABLE      it is committed, and the checkpoint is still being written: tarn_flush waits for it
//   TARN_OUTCOME_UNKNOWN  a write failed; a reopened world has all of it or none
tarn_status tarn_bulk_commit(tarn_access bulk);

// ---- Making a copy of another world. The accessor must be a bulk's.

// As tarn_declare, but it also takes unnamed and dropped archetypes. Listed with components first, and then
// archetypes in order of route, a world's descriptions give a new world the same numbers and routes. It keeps
// none of them, so they may be freed at once.
tarn_status tarn_bulk_declare(tarn_access bulk, tarn_schema schema);

// Spawns the entity `id`, in the archetype of its route. It has exactly the components given, all enabled; in
// a closed archetype, the rest get their defaults. Ids may come in any order, but must never have been
// issued. After a destroy or an ordinary spawn in the archetype, every key below its next counts as issued.
// One that was issued is TARN_INVALID.
tarn_status tarn_bulk_spawn(tarn_access bulk, tarn_id id, tarn_values values);

// Raises the key that the archetype's next spawn gets, which tarn_archetype_info has. A lower one, or one
// past 2^48, is TARN_INVALID.
tarn_status tarn_bulk_set_next_key(tarn_access bulk, const tarn_archetype *archetype, uint64_t key);

// Raises the world's tick. A lower one, or one past the limit, is TARN_INVALID.
#define TARN_MAX_BULK_TICK ((uint64_t)1 << 62)
tarn_status tarn_bulk_set_tick(tarn_access bulk, uint64_t tick);

// A world keeps fingerprints of the definitions that migrations have replaced, oldest first, and refuses an
// older program by them. The first call gives one, or false past the last. The second adds one to a copy, or
// is TARN_LIMIT.
#define TARN_MAX_OUTGROWN 4096
bool tarn_outgrown_at(tarn_world *world, uint32_t number, uint64_t *fingerprint);
tarn_status tarn_bulk_add_outgrown(tarn_access bulk, uint64_t fingerprint);

TARN_END_DECLS

#endif
