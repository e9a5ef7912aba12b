#include "durability/tests/disk.h"

#include <errno.h>
#include <stdatomic.h>
#include <tarn/lmdb.h>

enum { BLOCK = 4096 };

static disk_plan plan;
static atomic_uint_fast64_t calls; // relaxed, so that it hides no race

void disk_follow(disk_plan next) {
    plan = next;
    calls = 0;
}

bool disk_struck(void) {
    return plan.step && atomic_load_explicit(&calls, memory_order_relaxed) >= plan.step;
}

bool disk_heal(void) {
    bool struck = disk_struck();
    disk_follow((disk_plan){0});
    return struck;
}

// Zero, or the negated errno value that this call fails with.
static int verdict(unsigned kind) {
    if (!(plan.kinds & kind)) return 0;
    uint64_t step = atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed) + 1;
    if (step == plan.step && plan.act) plan.act(plan.argument);
    return step == plan.step || (step > plan.step && plan.lasting) ? -plan.error : 0;
}

#define UNLESS_FAILING(kind, function, ...) (verdict(kind) ?: tarn_system_files()->function(__VA_ARGS__))

static int open_file(void *context, const char *path, unsigned flags, tarn_fd *fd) {
    return UNLESS_FAILING(flags & TARN_FILE_CREATE ? DISK_WRITE : DISK_READ, open, context, path, flags, fd);
}

static int64_t read_file(void *context, tarn_fd fd, void *data, size_t size, uint64_t offset) {
    return UNLESS_FAILING(DISK_READ, read, context, fd, data, size, offset);
}

static int64_t write_file(void *context, tarn_fd fd, const void *data, size_t size, uint64_t offset) {
    bool failed_before = disk_struck();
    int error = verdict(DISK_WRITE);
    if (!error) return tarn_system_files()->write(context, fd, data, size, offset);
    if (!failed_before) tarn_system_files()->write(context, fd, data, size / 2 / BLOCK * BLOCK, offset);
    return error;
}

static int sync_file(void *context, tarn_fd fd) {
    return UNLESS_FAILING(DISK_SYNC, sync, context, fd);
}

static int truncate_file(void *context, tarn_fd fd, uint64_t length) {
    return UNLESS_FAILING(DISK_WRITE, truncate, context, fd, length);
}

static int rename_file(void *context, const char *from, const char *to) {
    return UNLESS_FAILING(DISK_WRITE, rename, context, from, to);
}

static int remove_file(void *context, const char *path) {
    return UNLESS_FAILING(DISK_WRITE, remove, context, path);
}

static int sync_folder(void *context, const char *path) {
    return UNLESS_FAILING(DISK_SYNC, sync_folder, context, path);
}

const tarn_files *disk_files(void) {
    static tarn_files files;
    files = *tarn_system_files();
    files.open = open_file;
    files.read = read_file;
    files.write = write_file;
    files.sync = sync_file;
    files.truncate = truncate_file;
    files.rename = rename_file;
    files.remove = remove_file;
    files.sync_folder = sync_folder;
    return &files;
}

static tarn_status lmdb_verdict(unsigned kind) {
    int error = verdict(kind);
    return error ? tarn_fail(error == -ENOSPC ? TARN_DISK_FULL : TARN_IO, "cannot use pages.mdb") : TARN_OK;
}

static tarn_status read_blocks(void *instance, const tarn_block *blocks, size_t count) {
    return lmdb_verdict(DISK_READ) ?: tarn_lmdb()->read(instance, blocks, count);
}

static tarn_status write_blocks(void *instance, const tarn_block *blocks, size_t count) {
    return lmdb_verdict(DISK_WRITE) ?: tarn_lmdb()->write(instance, blocks, count);
}

static tarn_status discard_blocks(void *instance, const uint64_t *numbers, size_t count) {
    return lmdb_verdict(DISK_WRITE) ?: tarn_lmdb()->discard(instance, numbers, count);
}

// It can fail before the switch, or after it.
static tarn_status switch_root(void *instance, const void *root) {
    return lmdb_verdict(DISK_WRITE) ?: tarn_lmdb()->switch_root(instance, root) ?: lmdb_verdict(DISK_SYNC);
}

const tarn_backend *disk_backend(const tarn_backend *backend) {
    static tarn_backend lmdb;
    if (backend != tarn_lmdb()) return backend;
    lmdb = *backend;
    lmdb.read = read_blocks;
    lmdb.write = write_blocks;
    lmdb.discard = discard_blocks;
    lmdb.switch_root = switch_root;
    return &lmdb;
}
