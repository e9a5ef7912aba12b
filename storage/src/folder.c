// The file `format` says what a folder holds. It is written once, as the last step of creation, by renaming a
// draft that was made as the first. So no copy of it, however old, can have a folder's contents made afresh.
// Its first 24 bytes keep their meaning in every version. Features take their bits in the order of their
// release, so a library that lacks any lacks the newest, and can name it.
//
//   0   8  "TarnData"
//   8   4  format version
//   12  4  1: a store, 2: a world
//   16  8  a bit for each optional feature that the contents use
//   24  8  the folder's random id
//   32  32 the name of the newest of those features, padded with zeros
//   64  32 the backend's name, padded with zeros
//   96  8  checksum of the bytes before it
#include "storage/src/folder.h"

#include <errno.h>
#include <stdio.h>

#include "foundation/src/checksum.h"

#define FORMAT_FILE "format"
#define DRAFT_SUFFIX ".new"
#define FORMAT_DRAFT "tarn-format" DRAFT_SUFFIX // no other program's folder is likely to hold this
#define KNOWN_FEATURES ((uint64_t)0)

static const char magic[8] = {'T', 'a', 'r', 'n', 'D', 'a', 't', 'a'};

static const char *noun(uint32_t contents) {
    return contents == TARN_HOLDS_WORLD ? "world" : "page store";
}

static tarn_status write_draft(const tarn_folder *folder, const char *draft, const void *data, size_t size) {
    tarn_file file;
    TRY(tarn_file_open(folder->env, folder->path, draft, TARN_FILE_WRITE | TARN_FILE_CREATE, &file));
    tarn_status status = tarn_file_write(&file, data, size, 0);
    if (!status) status = tarn_file_sync(&file);
    tarn_file_close(&file);
    return status;
}

static tarn_status adopt_draft(const tarn_folder *folder, const char *draft, const char *name) {
    TRY(tarn_file_rename(folder->env, folder->path, draft, name));
    return tarn_folder_sync(folder->env, folder->path);
}

tarn_status tarn_folder_replace(const tarn_folder *folder, const char *name, const void *data, size_t size) {
    char draft[64];
    snprintf(draft, sizeof draft, "%s" DRAFT_SUFFIX, name);
    TRY(write_draft(folder, draft, data, size));
    return adopt_draft(folder, draft, name);
}

static uint64_t checksum_of(const tarn_format *stored) {
    return tarn_checksum(stored, offsetof(tarn_format, checksum), 0);
}

static tarn_status draft_format(const tarn_folder *folder) {
    tarn_format stored = {.version = TARN_FORMAT_VERSION, .contents = folder->contents, .id = folder->id};
    memcpy(stored.magic, magic, sizeof magic);
    memcpy(stored.backend, folder->backend, strlen(folder->backend));
    stored.checksum = checksum_of(&stored);
    return write_draft(folder, FORMAT_DRAFT, &stored, sizeof stored);
}

tarn_status tarn_features_check(const char *path, uint64_t features, const char *newest) {
    if (!(features & ~KNOWN_FEATURES)) return TARN_OK;
    return FAIL(TARN_UNSUPPORTED, "%s needs the format feature \"%.*s\", which this library does not have",
                path, TARN_FEATURE_NAME, newest);
}

static tarn_status read_format(const tarn_folder *folder, tarn_format *stored) {
    tarn_file file;
    TRY(tarn_file_open(folder->env, folder->path, FORMAT_FILE, 0, &file));
    uint64_t length;
    *stored = (tarn_format){0};
    tarn_status status = tarn_file_length(&file, &length);
    if (!status) status = tarn_file_read(&file, stored, min_u64(length, sizeof *stored), 0);
    tarn_file_close(&file);
    TRY(status);

    if (memcmp(stored->magic, magic, sizeof magic))
        return FAIL(TARN_CORRUPT, "%s/" FORMAT_FILE " is damaged at byte 0, or the folder is not Tarn's",
                    folder->path);
    bool intact = length == sizeof *stored && !stored->backend[sizeof stored->backend - 1] &&
                  stored->checksum == checksum_of(stored);
    // A checksum that fits this library's version shows that the number is damaged, and not newer.
    tarn_format ours = *stored;
    ours.version = TARN_FORMAT_VERSION;
    if (stored->version > TARN_FORMAT_VERSION && stored->checksum != checksum_of(&ours))
        return FAIL(TARN_UNSUPPORTED,
                    "%s/" FORMAT_FILE " names format version %u, and this library reads up to %d",
                    folder->path, stored->version, TARN_FORMAT_VERSION);
    if (!intact)
        return FAIL(TARN_CORRUPT, "%s/" FORMAT_FILE " is damaged: its checksum at byte 96 fails",
                    folder->path);
    return tarn_features_check(folder->path, stored->features, stored->newest_feature);
}

typedef struct listing {
    bool has_format, has_draft;
    char other[256];
} listing;

static void note_name(void *argument, const char *name) {
    listing *found = argument;
    if (!strcmp(name, FORMAT_FILE))
        found->has_format = true;
    else if (!strcmp(name, FORMAT_DRAFT))
        found->has_draft = true;
    else if (strcmp(name, "lost+found"))
        snprintf(found->other, sizeof found->other, "%s", name);
}

static tarn_status lock(tarn_folder *folder, bool may_create) {
    const tarn_files *files = folder->env->files;
    int error = files->lock_folder(files->context, folder->path, &folder->lock);
    if (error == -ENOENT && may_create) {
        error = files->make_folder(files->context, folder->path);
        folder->made = !error;
        if (error && error != -EEXIST)
            return tarn_fail_file(error, "cannot create the folder %s", folder->path);
        error = files->lock_folder(files->context, folder->path, &folder->lock);
    }
    if (error == -EWOULDBLOCK)
        return FAIL(TARN_BUSY, "the %s in %s is in use: close it, or stop the program that has it open",
                    noun(folder->contents), folder->path);
    if (error == -ENOTDIR) return FAIL(TARN_INVALID, "%s is not a folder", folder->path);
    if (error) return tarn_fail_file(error, "cannot open the folder %s", folder->path);
    folder->locked = true;
    return TARN_OK;
}

static tarn_status begin_creation(tarn_folder *folder) {
    TRY(tarn_folder_sync_parent(folder->env, folder->path, folder->made));
    folder->fresh = true;
    folder->id = folder->env->clock->entropy(folder->env->clock->context);
    TRY(draft_format(folder));
    return tarn_folder_sync(folder->env, folder->path);
}

static tarn_status list(const tarn_folder *folder, listing *found) {
    const tarn_files *files = folder->env->files;
    *found = (listing){0};
    int error = files->list_folder(files->context, folder->path, note_name, found);
    if (error == -ENOTDIR) return FAIL(TARN_INVALID, "%s is not a folder", folder->path);
    return error ? tarn_fail_file(error, "cannot list the folder %s", folder->path) : TARN_OK;
}

static bool holds_something_else(const listing *found) {
    return !found->has_format && !found->has_draft && found->other[0];
}

static tarn_status check_vacant(const tarn_folder *folder, const listing *found) {
    if (!found->has_format && !holds_something_else(found)) return TARN_OK;
    return FAIL(TARN_REFUSED, "%s already holds %s, and is not overwritten: give a new or empty folder",
                folder->path, found->has_format ? "a world" : found->other);
}

static tarn_status load_format(const tarn_folder *folder, const listing *found, tarn_format *stored) {
    if (holds_something_else(found))
        return FAIL(TARN_INVALID, "%s is not a Tarn %s: it holds %s, and no file named " FORMAT_FILE,
                    folder->path, noun(folder->contents), found->other);
    if (!found->has_format)
        return FAIL(TARN_NOT_FOUND, "there is no %s in %s", noun(folder->contents), folder->path);
    TRY(read_format(folder, stored));
    if (stored->contents == folder->contents) return TARN_OK;
    return FAIL(TARN_INVALID, "%s holds a %s, not a %s", folder->path, noun(stored->contents),
                noun(folder->contents));
}

static tarn_status examine(tarn_folder *folder, bool may_create, bool must_be_new) {
    listing found;
    TRY(list(folder, &found));
    if (must_be_new) TRY(check_vacant(folder, &found));
    folder->was_empty = !found.has_format && !found.other[0];
    if (!found.has_format && !holds_something_else(&found) && may_create) return begin_creation(folder);
    tarn_format stored;
    TRY(load_format(folder, &found, &stored));
    if (strcmp(stored.backend, folder->backend))
        return FAIL(TARN_UNSUPPORTED, "the %s in %s needs the %s backend, and was opened with %s",
                    noun(folder->contents), folder->path, stored.backend, folder->backend);
    folder->id = stored.id;
    // A killed process may have left a rename that is visible but not yet durable.
    return folder->read_only ? TARN_OK : tarn_folder_sync(folder->env, folder->path);
}

tarn_status tarn_backend_check(const tarn_backend *b) {
    if (!b) return FAIL(TARN_INVALID, "no backend was given: set it to tarn_native() or tarn_lmdb()");
    if (b->size < sizeof *b || !b->name || !b->name[0] || strlen(b->name) > 31 || !b->create || !b->open ||
        !b->close || !b->read || !b->write || !b->discard || !b->shrink || !b->load_root || !b->switch_root ||
        !b->describe || !b->info)
        return FAIL(TARN_INVALID, "the backend lacks its size, a name of up to 31 bytes, or a function");
    return TARN_OK;
}

static tarn_status check_path(const char *path) {
    if (!path || !path[0]) return FAIL(TARN_INVALID, "no path was given");
    if (strlen(path) <= TARN_LONGEST_PATH) return TARN_OK;
    return FAIL(TARN_LIMIT, "the path %.100s... is longer than %d bytes", path, TARN_LONGEST_PATH);
}

tarn_status tarn_folder_peek(const tarn_env *env, const char *path, tarn_contents contents,
                             tarn_format *format) {
    tarn_folder folder = {.env = env, .path = (char *)path, .contents = contents};
    listing found;
    TRY(check_path(path));
    TRY(list(&folder, &found));
    return load_format(&folder, &found, format);
}

tarn_status tarn_folder_check_vacant(const tarn_env *env, const tarn_folder_request *request) {
    tarn_folder folder = {.env = env, .path = (char *)request->path};
    listing found;
    TRY(check_path(request->path));
    TRY(tarn_backend_check(request->backend));
    tarn_status status = list(&folder, &found);
    return status == TARN_NOT_FOUND ? TARN_OK : status ? status : check_vacant(&folder, &found);
}

// The draft goes last, and marks what is left until then.
static tarn_status remove_contents(const tarn_folder *folder) {
    listing found;
    TRY(list(folder, &found));
    if (found.has_format) TRY(adopt_draft(folder, FORMAT_FILE, FORMAT_DRAFT));
    if (!folder->was_empty) return TARN_REFUSED;
    while (found.other[0]) {
        TRY(tarn_file_remove(folder->env, folder->path, found.other));
        TRY(list(folder, &found));
    }
    TRY(tarn_folder_sync(folder->env, folder->path));
    return tarn_file_remove(folder->env, folder->path, FORMAT_DRAFT);
}

void tarn_folder_discard(tarn_folder *folder) {
    const tarn_files *files = folder->env->files;
    tarn_saved_message earlier;
    tarn_message_save(&earlier);
    if (!remove_contents(folder) && folder->made) files->remove(files->context, folder->path);
    tarn_message_restore(&earlier);
}

static tarn_status open_folder(const tarn_env *env, const tarn_folder_request *request, bool must_be_new,
                               tarn_folder *folder) {
    *folder = (tarn_folder){0};
    TRY(check_path(request->path));
    TRY(tarn_backend_check(request->backend));
    char path[TARN_PATH_SIZE];
    TRY(tarn_path_anchor(env, path, request->path));
    *folder = (tarn_folder){.env = env,
                            .path = tarn_copy_string(env, path),
                            .read_only = request->read_only,
                            .contents = request->contents,
                            .backend = request->backend->name};
    bool may_create = !request->read_only && !request->must_exist;
    tarn_status status = folder->path ? lock(folder, may_create) : TARN_NO_MEMORY;
    if (!status) status = examine(folder, may_create, must_be_new);
    if (status && must_be_new && folder->was_empty) tarn_folder_discard(folder);
    if (status) tarn_folder_close(folder);
    return status;
}

tarn_status tarn_folder_open(const tarn_env *env, const tarn_folder_request *request, tarn_folder *folder) {
    return open_folder(env, request, false, folder);
}

tarn_status tarn_folder_create(const tarn_env *env, const tarn_folder_request *request, tarn_folder *folder) {
    return open_folder(env, request, true, folder);
}

tarn_status tarn_folder_ready(tarn_folder *folder) {
    if (folder->fresh) TRY(adopt_draft(folder, FORMAT_DRAFT, FORMAT_FILE));
    folder->fresh = false;
    return TARN_OK;
}

void tarn_folder_close(tarn_folder *folder) {
    if (folder->locked) folder->env->files->close(folder->env->files->context, folder->lock);
    tarn_free(folder->env, folder->path);
    *folder = (tarn_folder){0};
}
