// Transactions, for worlds in memory and on disk.
//
// A transaction is an accessor. It reads one snapshot and its own changes, in lookups and queries alike.
// Versioned values and structure are staged until the commit. In-place values are written at once and are
// not rolled back, unless the commit discipline stages the SingleVersion ones too.
//
// Conflicts are per entity and component, and a destroy conflicts with any staged write to its entity. The
// first commit wins. Readers never wait for a transaction, and never make one fail. One that has passed
// batch_bytes is refused whole: its commit fails too.
#ifndef TARN_TXN_H
#define TARN_TXN_H

#include <tarn/ecs.h>

TARN_BEGIN_DECLS

typedef enum tarn_isolation {
    TARN_SNAPSHOT_ISOLATION = 0,
    // The commit also fails if anything that was read has changed. A query counts as reading its components
    // in every archetype that it could match.
    TARN_SERIALIZABLE = 1,
} tarn_isolation;

// Two transactions set the same Versioned value.
typedef struct tarn_conflict {
    tarn_id id;
    const tarn_component *component; // the world's own description: compare names, not addresses
    const void *read;                // the value that `proposed` was based on
    const void *committed;           // the value now
    void *proposed;                  // change it to merge
    uint64_t reserved[2];
} tarn_conflict;

// Returns true to commit `proposed`, or false to give up with TARN_CONFLICT. It runs inside tarn_commit, with
// no latch held, and must not use the transaction. If yet another commit gets in first, it runs again. A
// serializable transaction that read the value is not offered the merge.
typedef bool (*tarn_conflict_handler)(void *context, const tarn_conflict *conflict);

// Groups transactions under one durability mode. Any number of threads may share one.
typedef struct tarn_unit {
    tarn_world *world;
    tarn_durability durability;
    uint64_t commits, last_commit; // of its transactions so far; read them while none is committing
    uint64_t relied_on;            // private
    uint64_t reserved[2];
} tarn_unit;

// Fills in the caller's struct, which must not move while a transaction uses it. It holds nothing to free.
tarn_status tarn_unit_begin(tarn_world *world, tarn_durability durability, tarn_unit *unit);

// Makes every commit of the unit durable, and the commits seen by those that staged nothing, and finishes it.
// None may be committing. It fails as tarn_flush does, and can then be called again.
tarn_status tarn_unit_end(tarn_unit *unit);

// Zero means the default.
typedef struct tarn_txn_options {
    tarn_isolation isolation;
    tarn_durability durability; // leave it zero in a unit
    tarn_unit *unit;            // must outlive the transaction
    bool read_only;             // refuses every write, in-place ones too
    bool commit_discipline;     // stages SingleVersion writes: they commit or roll back with the rest
    uint32_t timeout_ms;        // for the commit's waits; the world's
    uint64_t tag;               // goes into the commit's log record
    tarn_conflict_handler on_conflict;
    void *conflict_context;
    uint64_t reserved[4];
} tarn_txn_options;

// Any thread. `options` may be NULL, and are copied. tarn_commit, tarn_rollback or tarn_access_close must
// finish the transaction: until then it keeps old values in memory. On failure, such as TARN_BUSY during a
// bulk, the handle is zeroed.
tarn_status tarn_begin(tarn_world *world, const tarn_txn_options *options, tarn_access *txn);

// Ends its loops, applies all its changes or none, and finishes the transaction, whatever the result.
// `commit`, which may be NULL, gets the commit's number: that of the snapshot if nothing was staged, or 0 if
// nothing was applied. In immediate mode that commit is durable on return, unless the transaction is
// read-only. After TARN_CONFLICT or TARN_SNAPSHOT_TOO_OLD, run the transaction again. TARN_CONSTRAINT means
// that a unique index or a link rule forbids it, and TARN_LIMIT that it is too large for batch_bytes or the
// log. Two failures do apply it:
//   TARN_NOT_DURABLE      the deadline passed while waiting for the disk, or for the next fence;
//   TARN_OUTCOME_UNKNOWN  its write failed. Do not retry: reopen the world and look.
__attribute__((warn_unused_result)) tarn_status tarn_commit(tarn_access txn, uint64_t *commit);

// Drops what is staged, and finishes the transaction. A finished one is TARN_INVALID, which replaces the
// thread's message: to clean up after any outcome, use tarn_access_close.
tarn_status tarn_rollback(tarn_access txn);

// Runs `body` in a transaction under the commit discipline, and commits it. If either meets TARN_CONFLICT or
// TARN_SNAPSHOT_TOO_OLD it starts again, until the timeout, and then returns that status. Any other failure
// of `body` rolls back and is returned. `body` must not finish the transaction: its tarn_commit is
// TARN_INVALID, and does nothing. It should have no other effects. Any thread. `options` and `commit` may be
// NULL.
__attribute__((warn_unused_result)) tarn_status
tarn_transact(tarn_world *world, const tarn_txn_options *options,
              tarn_status (*body)(void *context, tarn_access txn), void *context, uint64_t *commit);

TARN_END_DECLS

#endif
