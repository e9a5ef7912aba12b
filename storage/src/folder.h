// The folder of a world or a store: its lock, and the file that says what it holds.
#ifndef TARN_STORAGE_FOLDER_H
#define TARN_STORAGE_FOLDER_H

#include <tarn/backend.h>

#include "foundation/src/file.h"

#define TARN_FORMAT_VERSION 1
#define TARN_FEATURE_NAME 32

typedef enum tarn_contents { TARN_HOLDS_STORE = 1, TARN_HOLDS_WORLD = 2 } tarn_contents;

typedef struct tarn_folder_request {
    const char *path;
    tarn_contents contents;
    const tarn_backend *backend;
    bool read_only;
    bool must_exist;
} tarn_folder_request;

// The file `format`.
typedef struct tarn_format {
    char magic[8];
    uint32_t version, contents;
    uint64_t features, id;
    char newest_feature[TARN_FEATURE_NAME];
    char backend[32];
    uint64_t checksum;
} tarn_format;

// Zero is closed.
typedef struct tarn_folder {
    const tarn_env *env;
    char *path;
    tarn_fd lock;
    bool locked, read_only;
    bool fresh;           // nothing in it counts yet: create everything, then call tarn_folder_ready
    bool made, was_empty; // how a fresh one was found
    tarn_contents contents;
    const char *backend;
    uint64_t id; // random; every file of the folder carries it or is checksummed with it
} tarn_folder;

// Refuses the file or folder at `path` if it uses a feature that this library lacks. `newest` names one.
tarn_status tarn_features_check(const char *path, uint64_t features, const char *newest);

// Refuses a table that is null, too short or incomplete.
tarn_status tarn_backend_check(const tarn_backend *b);

// Locks the folder and checks what it holds. A missing or empty one, or one whose creation was cut short,
// comes back fresh.
tarn_status tarn_folder_open(const tarn_env *env, const tarn_folder_request *request, tarn_folder *folder);
// The same, but TARN_REFUSED unless it comes back fresh.
tarn_status tarn_folder_create(const tarn_env *env, const tarn_folder_request *request, tarn_folder *folder);
tarn_status tarn_folder_ready(tarn_folder *folder);
void tarn_folder_close(tarn_folder *folder);

// Neither takes the lock. The second refuses, early, what tarn_folder_create would.
tarn_status tarn_folder_peek(const tarn_env *env, const char *path, tarn_contents contents,
                             tarn_format *format);
tarn_status tarn_folder_check_vacant(const tarn_env *env, const tarn_folder_request *request);

// Takes back a creation that failed, whose files are closed, as far as the disk allows. What is left is at
// worst a creation that was cut short. It leaves the thread's message alone.
void tarn_folder_discard(tarn_folder *folder);

// Replaces the small file `name` atomically and durably.
tarn_status tarn_folder_replace(const tarn_folder *folder, const char *name, const void *data, size_t size);

#endif
