// Opening a world that the program knows nothing about.
#include "tools/cli/world.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "tools/text/names.h"

tarn_status cli_explain_busy(tarn_status status) {
    if (status != TARN_BUSY) return status;
    return tarn_fail(status,
                     "%s. To look into it while it runs, have that program call tarn_backup and restore the "
                     "backup to another folder, or have it run SQL through <tarn/sql.h>",
                     tarn_message());
}

tarn_status cli_backend_named(const char *name, const tarn_backend **backend) {
    int choice = 0;
    if (name) CLI_TRY(cli_choice("--backend", name, (const char *const[]){"native", "lmdb", NULL}, &choice));
    *backend = choice ? tarn_lmdb() : tarn_native();
    return TARN_OK;
}

tarn_status cli_backend_in(const tarn_identity *identity, const char *path, const tarn_backend **backend) {
    *backend = strcmp(identity->backend, "lmdb") ? tarn_native() : tarn_lmdb();
    if (!strcmp(identity->backend, (*backend)->name)) return TARN_OK;
    return tarn_fail(TARN_UNSUPPORTED, "%s is of the backend '%s', and this program has only native and lmdb",
                     path, identity->backend);
}

tarn_status cli_identify(const char *path, tarn_identity *identity) {
    struct stat about;
    int error = stat(path, &about) ? errno : 0;
    if (error == ENOENT && *path)
        return tarn_fail(TARN_NOT_FOUND, "there is no world at %s: no such folder", path);
    if (!error && S_ISREG(about.st_mode) && !tarn_identify_backup(path, NULL, identity))
        return tarn_fail(TARN_INVALID,
                         "%s is a backup, not a world: 'tarn restore FILE DIR' checks it and makes one",
                         path);
    return tarn_identify(path, NULL, identity);
}

tarn_status cli_refuse_folder(const cli_call *call, const char *file) {
    struct stat about;
    if (stat(file, &about) || !S_ISDIR(about.st_mode)) return TARN_OK;
    return cli_usage("%s is a folder, and FILE must be a file: tarn %s %s", file, call->command->name,
                     call->command->arguments);
}

tarn_status cli_backend_of(const char *path, const tarn_backend **backend) {
    tarn_identity identity;
    CLI_TRY(cli_identify(path, &identity));
    return cli_backend_in(&identity, path, backend);
}

static const tarn_backend *counted;
static const char *_Atomic counted_work;
static _Atomic uint64_t pages;

static void count_pages(size_t count) {
    const char *what = counted_work;
    tarn_progress progress = cli_progress();
    if (what) progress.report(progress.context, what, atomic_fetch_add(&pages, count) + count, 0);
}

static tarn_status read_counted(void *instance, const tarn_block *blocks, size_t count) {
    count_pages(count);
    return counted->read(instance, blocks, count);
}

static tarn_status write_counted(void *instance, const tarn_block *blocks, size_t count) {
    count_pages(count);
    return counted->write(instance, blocks, count);
}

const tarn_backend *cli_counting(const tarn_backend *backend) {
    static tarn_backend counting;
    counting = *(counted = backend);
    counting.read = read_counted;
    counting.write = write_counted;
    return &counting;
}

void cli_count_pages(const char *what) {
    counted_work = what;
    cli_stop_at_once(what);
}

tarn_status cli_open(const cli_call *call, tarn_open_options options, tarn_world **world) {
    *world = NULL;
    const tarn_backend *found = NULL;
    tarn_status status = cli_backend_of(options.path, &found);
    if (status && (status != TARN_NOT_FOUND || !options.backend)) return status;
    if (!status) {
        options.backend = cli_counting(found);
        options.must_exist = true;
    }
    if (call->cache_bytes) options.cache_bytes = call->cache_bytes;
    cli_stop_at_once(options.read_only);
    status = cli_explain_busy(tarn_open(&options, world));
    cli_stop_at_once(false);
    return status;
}

tarn_status cli_close(tarn_world *world, tarn_status status) {
    if (!world) return status;
    if (!status) return tarn_close(world);
    char message[1024];
    snprintf(message, sizeof message, "%s", tarn_message());
    tarn_abandon(world);
    return tarn_fail(status, "%s", message);
}

tarn_status cli_find_archetype(tarn_world *world, const char *name, const tarn_archetype **archetype) {
    tarn_status status = tarn_find_archetype(world, name, archetype);
    if (status != TARN_NOT_FOUND) return status;
    tarn_guess guess = {.typed = name};
    const tarn_archetype *other;
    for (uint32_t route = 1; (other = tarn_archetype_at(world, route)); route++)
        tarn_guess_offer(&guess, other->name);
    if (guess.best) return tarn_fail(status, "%s; did you mean '%s'?", tarn_message(), guess.best);
    return tarn_fail(status, "%s; 'tarn info' lists them", tarn_message());
}
