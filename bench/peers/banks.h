// Other databases as banks, each for one thread at a time and holding the wallets that the fleet began with.
#ifndef BENCH_PEERS_BANKS_H
#define BENCH_PEERS_BANKS_H

#include "bench/fixtures/bank.h"

// Integer keys, loaded in order into full pages. With MDB_NOSYNC and MDB_WRITEMAP a commit makes no system
// call, and nothing is ever durable.
bank lmdb_bank(const fleet *ships);

// An integer primary key, prepared statements, WAL and synchronous=FULL. Like Tarn, it locks its file once
// and has all of it in its cache.
bank sqlite_bank(const fleet *ships);

#endif
