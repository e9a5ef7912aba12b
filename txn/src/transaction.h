// What a transaction adds to its accessor.
#ifndef TARN_TXN_TRANSACTION_H
#define TARN_TXN_TRANSACTION_H

#include <tarn/txn.h>

#include "ecs/src/commit/commit.h"

// One thing that a serializable transaction has read: an entity, with `query` all that matches, or a
// dependency.
typedef struct tarn_reading {
    tarn_id id;
    const tarn_comp *comp;
    tarn_query *query;
    tarn_dependency *dependency;
    bool value;
} tarn_reading;

typedef struct tarn_transaction {
    tarn_txn_options options;
    VECTOR(tarn_reading) readings;
    uint64_t read_bytes;
    uint64_t helped;            // the serial of the last transaction that tarn_transact began here
    VECTOR(uint64_t) merged_at; // for each change: the commit that a handler merged it with, or 0
    uint32_t mergeable;         // the change, plus one, whose conflict a handler may resolve
    char *values;               // room for three values, for a handler
} tarn_transaction;

// The commit's validator.
tarn_status tarn_validate(tarn_attempt *attempt);

// Offers the mergeable conflict to the handler. TARN_OK means: try the commit again.
tarn_status tarn_merge(tarn_accessor *accessor);

static inline uint64_t tarn_based_on(const tarn_accessor *accessor, size_t change) {
    const tarn_transaction *txn = accessor->observer_state;
    return change < txn->merged_at.count && txn->merged_at.items[change] ? txn->merged_at.items[change]
                                                                         : accessor->snapshot.commit;
}

#endif
