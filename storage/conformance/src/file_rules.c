// Rules that are checked from outside: by damaging the backend's files, or by watching its use of the seam.
#include "storage/conformance/src/rules.h"

static const tarn_series older = {1, 6, 1}, newer = {7, 6, 1};

enum { NEWEST = 2 };

// Runs `check` with an image of a closed store that has had two commits.
static tarn_status with_image(tarn_trial *trial, tarn_status (*check)(tarn_trial *trial, tarn_image *image)) {
    TRY(tarn_trial_commit(trial, older, NEWEST - 1));
    TRY(tarn_trial_commit(trial, newer, NEWEST));
    tarn_trial_close(trial);
    tarn_image image;
    tarn_status status = tarn_image_take(trial->folder, &image);
    if (!status) status = check(trial, &image);
    tarn_image_free(&image);
    return status;
}

static tarn_status read_and_compare(tarn_trial *trial, tarn_image *image) {
    TRY(tarn_trial_recover(trial, TARN_READ_ONLY, newer, NEWEST));
    TRY(tarn_image_compare(image));
    tarn_trial_close(trial);
    return tarn_image_compare(image);
}

static tarn_status read_only_changes_nothing(tarn_trial *trial) {
    return with_image(trial, read_and_compare);
}

// The damage must be harmless, or be reported by the time the root is loaded.
static tarn_status survives(tarn_trial *trial, const tarn_image *image, const char *name,
                            const char *damage) {
    for (tarn_opening opening = TARN_WRITABLE; opening <= TARN_READ_ONLY; opening++) {
        TRY(tarn_image_restore(image));
        tarn_status status = tarn_trial_open(trial, opening);
        if (!status) status = tarn_trial_has_root(trial, NEWEST);
        if (status == TARN_CORRUPT)
            status = TARN_OK;
        else if (!status)
            status = tarn_trial_read(trial, newer, NEWEST);
        tarn_trial_close(trial);
        if (status) return FAIL(status, "with %s %s, %s", name, damage, tarn_message());
    }
    return TARN_OK;
}

static tarn_status shorten_each_file(tarn_trial *trial, tarn_image *image) {
    for (size_t i = 0; i < image->files.count; i++) {
        tarn_image_file *file = &image->files.items[i];
        uint64_t whole = file->size,
                 sizes[] = {0, min_u64(100, whole), whole / 4, whole / 2, whole - !!whole};
        for (size_t s = 0; s < COUNT_OF(sizes); s++) {
            file->size = sizes[s];
            TRY(survives(trial, image, file->name, "shortened"));
        }
        file->size = whole;
        file->missing = true;
        TRY(survives(trial, image, file->name, "missing"));
        file->missing = false;
    }
    TRY(tarn_image_clear(trial->folder));
    if (tarn_trial_open(trial, TARN_WRITABLE) == TARN_CORRUPT) return TARN_OK;
    return FAIL(TARN_INVALID, "opening an empty folder is not TARN_CORRUPT");
}

static tarn_status notices_lost_bytes(tarn_trial *trial) {
    return with_image(trial, shorten_each_file);
}

static tarn_status damage_each_root(tarn_trial *trial, tarn_image *image) {
    uint64_t root[TARN_ROOT_SIZE / 8];
    tarn_pattern(root, sizeof root, 0, NEWEST);
    for (size_t i = 0; i < image->files.count; i++) {
        const tarn_image_file *file = &image->files.items[i];
        unsigned char *at = file->bytes, *end = at + file->size;
        for (; (at = memmem(at, (size_t)(end - at), root, sizeof root)); at++) {
            at[TARN_ROOT_SIZE / 2] ^= 4;
            TRY(survives(trial, image, file->name, "damaged in a copy of the root"));
            at[TARN_ROOT_SIZE / 2] ^= 4;
        }
    }
    return TARN_OK;
}

static tarn_status never_gives_another_root(tarn_trial *trial) {
    return with_image(trial, damage_each_root);
}

enum { WATCHED_FILES = 1024 };

typedef struct watch {
    tarn_files table;
    uint64_t root[TARN_ROOT_SIZE / 8];
    bool unsynced[WATCHED_FILES], root_came_early;
} watch;

static int64_t watch_write(void *context, tarn_fd fd, const void *data, size_t size, uint64_t offset) {
    watch *seen = context;
    if (memmem(data, size, seen->root, sizeof seen->root) && !all_zero(seen->unsynced, sizeof seen->unsynced))
        seen->root_came_early = true;
    seen->unsynced[fd % WATCHED_FILES] = true;
    return tarn_system_files()->write(NULL, fd, data, size, offset);
}

static int watch_sync(void *context, tarn_fd fd) {
    ((watch *)context)->unsynced[fd % WATCHED_FILES] = false;
    return tarn_system_files()->sync(NULL, fd);
}

static tarn_status commit_watched(tarn_trial *trial, watch *seen) {
    TRY(tarn_trial_open(trial, TARN_WRITABLE));
    memset(seen->unsynced, 0, sizeof seen->unsynced);
    TRY(tarn_trial_commit(trial, newer, NEWEST));
    if (seen->root_came_early)
        return FAIL(TARN_INVALID, "the root was written while an earlier write was unsynced");
    if (all_zero(seen->unsynced, sizeof seen->unsynced)) return TARN_OK;
    return FAIL(TARN_INVALID, "a write was still unsynced when the switch returned");
}

// It can see only what goes through the seam.
static tarn_status syncs_in_order(tarn_trial *trial) {
    watch seen = {.table = *tarn_system_files()};
    seen.table.context = &seen;
    seen.table.write = watch_write;
    seen.table.sync = watch_sync;
    tarn_pattern(seen.root, sizeof seen.root, 0, NEWEST);
    tarn_trial_close(trial);
    trial->env.files = &seen.table;
    tarn_status status = commit_watched(trial, &seen);
    tarn_trial_close(trial);
    trial->env.files = tarn_system_files();
    return status;
}

static tarn_status reports_failed_allocations(tarn_trial *trial) {
    for (uint64_t nth = 1;; nth++) {
        trial->meter.failing = trial->meter.requests + nth;
        tarn_status status = tarn_trial_open(trial, TARN_CREATING);
        if (!status) status = tarn_trial_commit(trial, newer, NEWEST);
        if (!status) status = tarn_trial_recover(trial, TARN_WRITABLE, newer, NEWEST);
        if (trial->meter.requests < trial->meter.failing || (status && status != TARN_NO_MEMORY))
            return status;
    }
}

const tarn_rule tarn_file_rules[] = {
    {"a read-only open changes no byte and creates no file", read_only_changes_nothing},
    {"missing or shortened files are TARN_CORRUPT", notices_lost_bytes},
    {"damage never yields a wrong or older root", never_gives_another_root},
    {"a switch syncs the blocks, and then each copy of the root", syncs_in_order},
    {"a failed allocation is TARN_NO_MEMORY", reports_failed_allocations},
    {0},
};
