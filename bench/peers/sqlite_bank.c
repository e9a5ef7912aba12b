#include "bench/peers/banks.h"

#include "bench/measure.h"

#include <sqlite3.h>
#include <stdlib.h>

enum { BEGIN, COMMIT, INSERT, SELECT, UPDATE, STATEMENTS };

static const char *const statement_texts[STATEMENTS] = {
    [BEGIN] = "BEGIN",
    [COMMIT] = "COMMIT",
    [INSERT] = "INSERT INTO wallets VALUES (?1, ?2)",
    [SELECT] = "SELECT gold FROM wallets WHERE id = ?1",
    [UPDATE] = "UPDATE wallets SET gold = ?2 WHERE id = ?1",
};

static const char setup[] = "PRAGMA locking_mode = EXCLUSIVE;"
                            "PRAGMA journal_mode = WAL;"
                            "PRAGMA synchronous = FULL;"
                            "PRAGMA cache_size = -524288;"
                            "CREATE TABLE wallets (id INTEGER PRIMARY KEY, gold INTEGER NOT NULL);";

typedef struct database {
    sqlite3 *connection;
    sqlite3_stmt *statements[STATEMENTS];
} database;

static void expect(const database *self, int result, int wanted) {
    REQUIRE(result == wanted, "SQLite: %s", sqlite3_errmsg(self->connection));
}

static void execute(const database *self, int statement) {
    expect(self, sqlite3_step(self->statements[statement]), SQLITE_DONE);
    sqlite3_reset(self->statements[statement]);
}

static void write_gold(const database *self, int statement, tarn_id id, int64_t gold) {
    sqlite3_bind_int64(self->statements[statement], 1, (int64_t)id);
    sqlite3_bind_int64(self->statements[statement], 2, gold);
    execute(self, statement);
}

static int64_t read_gold(const database *self, tarn_id id) {
    sqlite3_stmt *statement = self->statements[SELECT];
    sqlite3_bind_int64(statement, 1, (int64_t)id);
    expect(self, sqlite3_step(statement), SQLITE_ROW);
    int64_t gold = sqlite3_column_int64(statement, 0);
    sqlite3_reset(statement);
    return gold;
}

static void transfer(void *self, const payment *order) {
    execute(self, BEGIN);
    int64_t from = read_gold(self, order->from), to = read_gold(self, order->to);
    write_gold(self, UPDATE, order->from, from - order->amount);
    write_gold(self, UPDATE, order->to, to + order->amount);
    execute(self, COMMIT);
}

static int64_t total(void *self, const tarn_id *ids, size_t count) {
    execute(self, BEGIN);
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += read_gold(self, ids[i]);
    execute(self, COMMIT);
    return sum;
}

static void close_database(void *context) {
    database *self = context;
    for (int i = 0; i < STATEMENTS; i++) sqlite3_finalize(self->statements[i]);
    expect(self, sqlite3_close(self->connection), SQLITE_OK);
    free(self);
}

// SQLite keeps its old journal mode, and reports no error, where it cannot use the new one.
static int refuse_other_journals(void *context, int columns, char **values, char **names) {
    (void)context;
    return columns == 1 && strcmp(names[0], "journal_mode") == 0 && strcmp(values[0], "wal") != 0;
}

bank sqlite_bank(const fleet *ships) {
    database *self = allocate(1, sizeof *self);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    expect(self, sqlite3_open_v2("wallets.sqlite", &self->connection, flags, NULL), SQLITE_OK);
    expect(self, sqlite3_exec(self->connection, setup, refuse_other_journals, NULL, NULL), SQLITE_OK);
    for (int i = 0; i < STATEMENTS; i++)
        expect(self, sqlite3_prepare_v2(self->connection, statement_texts[i], -1, &self->statements[i], NULL),
               SQLITE_OK);
    execute(self, BEGIN);
    for (size_t i = 0; i < ships->count; i++) write_gold(self, INSERT, ships->ids[i], gold_of(i));
    execute(self, COMMIT);
    return (bank){self, transfer, total, close_database};
}
