// Many threads move gold between accounts. A transfer is on disk when its commit returns, so a kill loses
// none that was acknowledged, and leaves none half made.
#include <pthread.h>
#include <stdatomic.h>
#include <tarn/tarn.h>
#include <unistd.h>

#include "../example.h"

const char program_name[] = "bank";
static const char usage[] =
    "usage: bank DIR [--threads N] [--seconds N] [--backend native|lmdb]\n"
    "       bank DIR --check [--backend native|lmdb]\n"
    "\n"
    "Makes transfers in the world in DIR, which it creates if need be. It prints `acked C`, the\n"
    "transfers acknowledged in that world so far. Kill it at any moment, then check.\n"
    "\n"
    "  --threads N  tellers at work (default 8)\n"
    "  --seconds N  how long they work (default 5)\n"
    "  --backend B  where pages are kept (default native; --check finds out by itself)\n"
    "  --check      change nothing: fail unless the total gold is unchanged, and print `count C`\n";

typedef struct {
    int64_t gold;
} Wallet;

// Each thread has its own. With one for all, every transfer would conflict with every other.
typedef struct {
    uint64_t transfers;
} Tally;

TARN_COMPONENT(Wallet, TARN_VERSIONED, gold);
TARN_COMPONENT(Tally, TARN_VERSIONED, transfers);
TARN_ARCHETYPE(Account, Wallet);
TARN_ARCHETYPE(Teller, Tally);

enum { ACCOUNTS = 1000, OPENING_GOLD = 500, TELLERS = 256, REPORTS_PER_SECOND = 10 };

// ---- The books

typedef struct {
    tarn_id accounts[ACCOUNTS], tellers[TELLERS];
    size_t account_count, teller_count;
    int64_t gold;
    uint64_t transfers;
} books;

// One transaction, so a kill leaves either a whole bank or an empty world.
static tarn_status found_bank(void *context, tarn_access txn) {
    books *b = context;
    TRY(tarn_spawn_batch(txn, Account, ACCOUNTS, b->accounts, TARN_VALUE(Wallet, &(Wallet){OPENING_GOLD})));
    return tarn_spawn_batch(txn, Teller, TELLERS, b->tellers, TARN_DEFAULT(Tally));
}

static books read_books(tarn_world *world) {
    books b = {0};
    tarn_access snapshot;
    tarn_query *query;
    must(tarn_snapshot_open(world, &snapshot));
    must(tarn_query_create(world, &(tarn_filter){.any_of = TARN_TYPES(Wallet, Tally)}, &query));
    tarn_iter it = tarn_iterate(snapshot, query);
    while (tarn_next(&it)) {
        const tarn_id *ids = tarn_ids(&it);
        const Wallet *wallets = tarn_column(&it, Wallet);
        const Tally *tallies = tarn_column(&it, Tally);
        for (size_t i = 0; wallets && i < it.count; i++) {
            if (b.account_count == ACCOUNTS) die("the bank has more than %d accounts", ACCOUNTS);
            b.accounts[b.account_count++] = ids[i];
            b.gold += wallets[i].gold;
        }
        for (size_t i = 0; tallies && i < it.count; i++) {
            if (b.teller_count == TELLERS) die("the bank has more than %d tellers", TELLERS);
            b.tellers[b.teller_count++] = ids[i];
            b.transfers += tallies[i].transfers;
        }
    }
    must(it.status);
    tarn_query_free(query);
    tarn_access_close(snapshot);
    return b;
}

// ---- Transfers

typedef struct {
    tarn_world *world;
    books books;
    atomic_uint_fast64_t acked;
    atomic_bool closing;
} bank;

typedef struct {
    bank *bank;
    pthread_t thread;
    tarn_id id;
    tarn_id from, to; // of the transfer in hand
    int64_t gold;
} teller;

static tarn_status transfer(void *context, tarn_access txn) {
    const teller *t = context;
    Wallet from, to;
    Tally tally;
    TRY(tarn_get(txn, t->from, Wallet, &from));
    TRY(tarn_get(txn, t->id, Tally, &tally));

    int64_t gold = t->gold < from.gold ? t->gold : from.gold;
    TRY(tarn_set(txn, t->from, Wallet, &(Wallet){from.gold - gold}));
    // After the write, so that it would be right for one account too.
    TRY(tarn_get(txn, t->to, Wallet, &to));
    TRY(tarn_set(txn, t->to, Wallet, &(Wallet){to.gold + gold}));
    return tarn_set(txn, t->id, Tally, &(Tally){tally.transfers + 1});
}

static void *serve(void *context) {
    teller *t = context;
    bank *b = t->bank;
    unsigned seed = (unsigned)(tarn_id_key(t->id) + b->books.transfers);
    while (!b->closing) {
        int from = rand_r(&seed) % ACCOUNTS, step = 1 + rand_r(&seed) % (ACCOUNTS - 1);
        t->from = b->books.accounts[from];
        t->to = b->books.accounts[(from + step) % ACCOUNTS];
        t->gold = 1 + rand_r(&seed) % 100;
        // Commits are immediate by default. Those that wait together share one sync.
        must(tarn_transact(b->world, NULL, transfer, t, NULL));
        b->acked++;
    }
    return NULL;
}

static void run(tarn_world *world, uint64_t threads, uint64_t seconds) {
    must(tarn_declare(world, TARN_SCHEMA(Account, Teller)));
    bank b = {.world = world, .books = read_books(world)};
    if (!b.books.account_count) must(tarn_transact(world, NULL, found_bank, &b.books, NULL));
    b.acked = b.books.transfers;

    teller tellers[TELLERS];
    for (uint64_t i = 0; i < threads; i++) {
        tellers[i] = (teller){.bank = &b, .id = b.books.tellers[i]};
        int error = pthread_create(&tellers[i].thread, NULL, serve, &tellers[i]);
        if (error) die("cannot start a thread: %s", strerror(error));
    }
    for (uint64_t i = 0; i < seconds * REPORTS_PER_SECOND; i++) {
        printf("acked %" PRIuFAST64 "\n", b.acked);
        usleep(1000000 / REPORTS_PER_SECOND);
    }
    b.closing = true;
    for (uint64_t i = 0; i < threads; i++) {
        int error = pthread_join(tellers[i].thread, NULL);
        if (error) die("cannot join a thread: %s", strerror(error));
    }
    printf("acked %" PRIuFAST64 "\n", b.acked);
}

static void audit(tarn_world *world, const char *dir) {
    books b = tarn_archetype_at(world, 1) ? read_books(world) : (books){0};
    if (!b.account_count && !b.teller_count) die("there is no bank in %s yet: run without --check", dir);
    if (b.gold != ACCOUNTS * OPENING_GOLD)
        die("the total gold is %" PRId64 ", and should be %d", b.gold, ACCOUNTS * OPENING_GOLD);
    printf("count %" PRIu64 "\n", b.transfers);
}

int main(int argc, char **argv) {
    const char *dir;
    flag threads = {"--threads", .value = 8, .min = 1, .max = TELLERS};
    flag seconds = {"--seconds", .value = 5, .max = 1000000};
    flag backend = {"--backend", .words = {"native", "lmdb"}};
    flag check = {.name = "--check"};
    parse_flags(argc, argv, usage, (flag *[]){&threads, &seconds, &backend, &check, NULL}, &dir);
    if (check.given && (threads.given || seconds.given)) die("--check takes neither --threads nor --seconds");

    tarn_world *world;
    tarn_open_options options = {
        .path = dir,
        .backend = backend.value ? tarn_lmdb() : tarn_native(),
        .read_only = check.given,
    };
    tarn_status status = tarn_open(&options, &world);
    if (status == TARN_UNSUPPORTED && check.given && !backend.given) {
        options.backend = tarn_lmdb();
        status = tarn_open(&options, &world);
    }
    must(status);
    refuse_foreign_world(world, dir, "Teller");

    if (check.given)
        audit(world, dir);
    else
        run(world, threads.value, seconds.value);
    must(tarn_close(world));
}
