#include "bench/peers/banks.h"

#include "bench/measure.h"

#include <lmdb.h>
#include <stdlib.h>

#define MUST_LMDB(call) check((call), #call)

enum { MAP_BYTES = 1 << 30 };

typedef struct database {
    MDB_env *env;
    MDB_dbi wallets;
    MDB_txn *reader; // reset between uses
} database;

static void check(int error, const char *call) {
    REQUIRE(error == 0, "%s: %s", call, mdb_strerror(error));
}

// LMDB does not align values.
static int64_t gold_in(MDB_val value) {
    int64_t gold;
    memcpy(&gold, value.mv_data, sizeof gold);
    return gold;
}

// A cursor for each wallet lets its write reuse the search that its read made.
static void transfer(void *context, const payment *order) {
    const database *self = context;
    tarn_id ids[2] = {order->from, order->to};
    int64_t gold[2] = {-order->amount, order->amount};
    MDB_cursor *cursors[2];
    MDB_txn *txn;
    MUST_LMDB(mdb_txn_begin(self->env, NULL, 0, &txn));
    for (size_t i = 0; i < 2; i++) {
        MDB_val key = {sizeof ids[i], &ids[i]}, value;
        MUST_LMDB(mdb_cursor_open(txn, self->wallets, &cursors[i]));
        MUST_LMDB(mdb_cursor_get(cursors[i], &key, &value, MDB_SET));
        gold[i] += gold_in(value);
    }
    for (size_t i = 0; i < 2; i++) {
        MDB_val key = {sizeof ids[i], &ids[i]}, value = {sizeof gold[i], &gold[i]};
        MUST_LMDB(mdb_cursor_put(cursors[i], &key, &value, MDB_CURRENT));
    }
    MUST_LMDB(mdb_txn_commit(txn));
}

static int64_t total(void *context, const tarn_id *ids, size_t count) {
    const database *self = context;
    MUST_LMDB(mdb_txn_renew(self->reader));
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        tarn_id id = ids[i];
        MDB_val key = {sizeof id, &id}, value;
        MUST_LMDB(mdb_get(self->reader, self->wallets, &key, &value));
        sum += gold_in(value);
    }
    mdb_txn_reset(self->reader);
    return sum;
}

static void close_database(void *context) {
    database *self = context;
    mdb_txn_abort(self->reader);
    mdb_env_close(self->env);
    free(self);
}

static void load(database *self, const fleet *ships) {
    MDB_txn *txn;
    MUST_LMDB(mdb_txn_begin(self->env, NULL, 0, &txn));
    MUST_LMDB(mdb_dbi_open(txn, NULL, MDB_INTEGERKEY, &self->wallets));
    for (size_t i = 0; i < ships->count; i++) {
        int64_t gold = gold_of(i);
        MDB_val key = {sizeof(tarn_id), &ships->ids[i]}, value = {sizeof gold, &gold};
        MUST_LMDB(mdb_put(txn, self->wallets, &key, &value, MDB_APPEND));
    }
    MUST_LMDB(mdb_txn_commit(txn));
}

bank lmdb_bank(const fleet *ships) {
    database *self = allocate(1, sizeof *self);
    MUST_LMDB(mdb_env_create(&self->env));
    MUST_LMDB(mdb_env_set_mapsize(self->env, MAP_BYTES));
    MUST_LMDB(mdb_env_open(self->env, "wallets.mdb", MDB_NOSUBDIR | MDB_NOSYNC | MDB_WRITEMAP, 0600));
    load(self, ships);
    MUST_LMDB(mdb_txn_begin(self->env, NULL, MDB_RDONLY, &self->reader));
    mdb_txn_reset(self->reader);
    return (bank){self, transfer, total, close_database};
}
