// A pack is a stream of bytes in a compressed, self-checking file. Backups and the archive's files are packs.
#ifndef TARN_DURABILITY_PACK_H
#define TARN_DURABILITY_PACK_H

#include "durability/src/log_format.h"

#define TARN_PACK_CHUNK MIB
#define TARN_PACK_LEVELS 19

typedef enum tarn_pack_kind { TARN_PACK_BACKUP, TARN_PACK_ARCHIVE } tarn_pack_kind;

// Its first 24 bytes keep their meaning in every version.
typedef struct tarn_pack_header {
    char magic[8];
    uint32_t version, zero;
    uint64_t features;
    uint64_t world; // the folder's id
    char newest_feature[TARN_FEATURE_NAME];
    char backend[32];
    uint64_t checksum;
} tarn_pack_header;

// The compressed bytes follow. A chunk with none ends the file.
typedef struct tarn_pack_chunk {
    uint32_t size, packed_size;
    uint64_t checksum;
} tarn_pack_chunk;

// Each checksum is seeded with the one before, so chunks cannot be dropped, repeated or exchanged.
static inline uint64_t tarn_chunk_checksum(const tarn_pack_chunk *chunk, const void *packed,
                                           uint64_t before) {
    return tarn_checksum(packed, chunk->packed_size,
                         before ^ ((uint64_t)chunk->size << 32 | chunk->packed_size));
}

// Zero is closed. It keeps its first failure, which tarn_pack_finish gives.
typedef struct tarn_packer {
    const char *folder, *draft; // the caller's
    tarn_file file;
    tarn_status status;
    int level;
    uint64_t length, synced, checksum;
    size_t filled, mapped;
    char *memory; // the chunk, then what it packs to, then zstd's
    void *zstd;
    void (*rest)(void *context); // if it is set, it is called before each chunk is packed, and each sync
    void *context;
} tarn_packer;

// Starts the file `draft` in `folder`.
tarn_status tarn_pack_start(tarn_packer *packer, const tarn_folder *world, tarn_pack_kind kind,
                            uint32_t level, const char *folder, const char *draft);
void tarn_pack(tarn_packer *packer, const void *data, size_t size);
// A record of type 0 ends a list of them.
void tarn_pack_record(tarn_packer *packer, const tarn_record *record, const void *body);
// Makes it durable under `name`.
tarn_status tarn_pack_finish(tarn_packer *packer, const char *name);
// Removes the draft if it is still there. It leaves the thread's message alone.
void tarn_pack_close(tarn_packer *packer);

// Zero is closed.
typedef struct tarn_unpacker {
    tarn_file file;
    tarn_pack_header header;
    uint64_t length, position, chunk_position, checksum;
    tarn_reader chunk;
    bool ended;
    char *memory;
    void *zstd;
    tarn_writer record;
} tarn_unpacker;

// Reads the header alone. The file is `name` in `folder`.
tarn_status tarn_unpack_open(tarn_unpacker *unpacker, const tarn_env *env, tarn_pack_kind kind,
                             const char *folder, const char *name);
void tarn_unpack_rewind(tarn_unpacker *unpacker);
tarn_status tarn_unpack(tarn_unpacker *unpacker, void *data, size_t size);
// Replaces what `into` holds. Memory grows only with chunks that have passed their checks.
tarn_status tarn_unpack_into(tarn_unpacker *unpacker, tarn_writer *into, uint64_t size);
// As tarn_log_read.
tarn_status tarn_unpack_record(tarn_unpacker *unpacker, tarn_record *record, tarn_reader *body);
// Checks that the stream and the file end here.
tarn_status tarn_unpack_end(tarn_unpacker *unpacker);
// Fails with TARN_CORRUPT, naming the file and the chunk. `what` may be the thread's message.
tarn_status tarn_unpack_damaged(const tarn_unpacker *unpacker, const char *what);
void tarn_unpack_close(tarn_unpacker *unpacker);

#endif
