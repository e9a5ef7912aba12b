// A pack is a header, and then chunks of up to 1 MiB of the stream, each one zstd frame. pack.h has their
// layouts.
//
// Invariants:
//   1. A pack gets its name only once it is complete and synced, and never changes afterwards.
//   2. No byte reaches zstd before it has passed its checksum, and zstd writes only into one chunk's room.
//   3. zstd works in memory from the seam, and allocates none.
//
// zstd's stable API allocates only with malloc, so invariant 3 takes four functions from outside it:
// ZSTD_estimate[CD]CtxSize and ZSTD_initStatic[CD]Ctx. zstd does not promise those to users of its shared
// library. They take only integers and pointers, and the sizes come from the library that is running, so no
// layout of zstd's is compiled in.
#include "durability/src/pack.h"

#include <stdio.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#define PACKED_ROOM (TARN_PACK_CHUNK + 8 * KIB)
#define BUFFER_BYTES (TARN_PACK_CHUNK + PACKED_ROOM)
// Left to pile up, unsynced bytes would all go to the disk at once, ahead of the log's next sync.
#define SYNC_BYTES (2 * MIB)

_Static_assert(sizeof(tarn_pack_chunk) + ZSTD_COMPRESSBOUND(TARN_PACK_CHUNK) <= PACKED_ROOM,
               "any chunk fits");

static const char *const magics[] = {[TARN_PACK_BACKUP] = "TarnBack", [TARN_PACK_ARCHIVE] = "TarnArch"};

static uint64_t header_checksum(const tarn_pack_header *header) {
    return tarn_checksum(header, offsetof(tarn_pack_header, checksum), 0);
}

static tarn_status sync_file(tarn_packer *packer) {
    if (packer->rest) packer->rest(packer->context);
    packer->synced = packer->length;
    return tarn_file_sync(&packer->file);
}

static tarn_status append(tarn_packer *packer, const void *data, size_t size) {
    TRY(tarn_file_write(&packer->file, data, size, packer->length));
    packer->length += size;
    return packer->length - packer->synced < SYNC_BYTES ? TARN_OK : sync_file(packer);
}

tarn_status tarn_pack_start(tarn_packer *packer, const tarn_folder *world, tarn_pack_kind kind,
                            uint32_t level, const char *folder, const char *draft) {
    const tarn_env *env = world->env;
    *packer = (tarn_packer){.folder = folder, .draft = draft, .level = (int)or_default(level, 1)};
    TRY(tarn_file_open(env, folder, draft, TARN_FILE_WRITE | TARN_FILE_CREATE, &packer->file));
    size_t workspace = round_up(ZSTD_estimateCCtxSize(packer->level), 4096);
    packer->mapped = BUFFER_BYTES + workspace;
    if (!(packer->memory = tarn_map(env, packer->mapped, 4096))) return TARN_NO_MEMORY;
    if (!(packer->zstd = ZSTD_initStaticCCtx(packer->memory + BUFFER_BYTES, workspace)))
        return FAIL(TARN_NO_MEMORY, "zstd cannot compress in %zu bytes of memory", workspace);

    tarn_pack_header header = {.version = TARN_FORMAT_VERSION, .world = world->id};
    memcpy(header.magic, magics[kind], sizeof header.magic);
    memcpy(header.backend, world->backend, strlen(world->backend));
    packer->checksum = header.checksum = header_checksum(&header);
    return append(packer, &header, sizeof header);
}

static tarn_status write_chunk(tarn_packer *packer) {
    if (packer->rest) packer->rest(packer->context);
    tarn_pack_chunk chunk = {.size = (uint32_t)packer->filled};
    char *out = packer->memory + TARN_PACK_CHUNK, *packed = out + sizeof chunk;
    size_t size = chunk.size ? ZSTD_compressCCtx(packer->zstd, packed, PACKED_ROOM - sizeof chunk,
                                                 packer->memory, chunk.size, packer->level)
                             : 0;
    if (ZSTD_isError(size))
        return FAIL(TARN_IO, "cannot compress %s: %s", packer->file.path, ZSTD_getErrorName(size));
    chunk.packed_size = (uint32_t)size;
    packer->checksum = chunk.checksum = tarn_chunk_checksum(&chunk, packed, packer->checksum);
    packer->filled = 0;
    return append(packer, memcpy(out, &chunk, sizeof chunk), sizeof chunk + size);
}

static void end_chunk(tarn_packer *packer) {
    if (packer->filled && !packer->status) packer->status = write_chunk(packer);
}

void tarn_pack(tarn_packer *packer, const void *data, size_t size) {
    for (size_t done = 0, part; done < size && !packer->status; done += part) {
        part = min_u64(size - done, TARN_PACK_CHUNK - packer->filled);
        memcpy(packer->memory + packer->filled, (const char *)data + done, part);
        if ((packer->filled += part) == TARN_PACK_CHUNK) end_chunk(packer);
    }
}

void tarn_pack_record(tarn_packer *packer, const tarn_record *record, const void *body) {
    tarn_pack(packer, record, sizeof *record);
    if (record->type) tarn_pack(packer, body, record->size - sizeof *record);
}

tarn_status tarn_pack_finish(tarn_packer *packer, const char *name) {
    end_chunk(packer);
    TRY(packer->status);
    TRY(write_chunk(packer));
    TRY(sync_file(packer));
    TRY(tarn_file_rename(packer->file.env, packer->folder, packer->draft, name));
    packer->draft = NULL;
    return tarn_folder_sync(packer->file.env, packer->folder);
}

void tarn_pack_close(tarn_packer *packer) {
    const tarn_env *env = packer->file.env;
    if (!env) return;
    if (packer->draft) env->files->remove(env->files->context, packer->file.path);
    tarn_file_close(&packer->file);
    tarn_unmap(env, packer->memory, packer->mapped);
    *packer = (tarn_packer){0};
}

tarn_status tarn_unpack_damaged(const tarn_unpacker *unpacker, const char *what) {
    return FAIL(TARN_CORRUPT, "damage in %s at byte %" PRIu64 ": %s", unpacker->file.path,
                unpacker->chunk_position, what);
}

// A checksum that fits once a field is put right shows that the field is damaged, and not foreign or newer.
static tarn_status check_header(const tarn_unpacker *unpacker, tarn_pack_kind kind) {
    const tarn_pack_header *header = &unpacker->header;
    tarn_pack_header ours = *header;
    memcpy(ours.magic, magics[kind], sizeof ours.magic);
    ours.version = TARN_FORMAT_VERSION;
    bool mendable = header->checksum == header_checksum(&ours);
    if (!mendable && memcmp(header->magic, ours.magic, min_u64(unpacker->length, sizeof ours.magic)))
        return FAIL(TARN_INVALID, "%s is not %s", unpacker->file.path,
                    kind == TARN_PACK_BACKUP ? "a Tarn backup" : "a file of a Tarn archive");
    if (!mendable && header->version > TARN_FORMAT_VERSION)
        return FAIL(TARN_UNSUPPORTED, "%s has format version %u, and this library reads up to %d",
                    unpacker->file.path, header->version, TARN_FORMAT_VERSION);
    if (!mendable || memcmp(header, &ours, sizeof ours) || header->backend[sizeof header->backend - 1])
        return tarn_unpack_damaged(unpacker, "the header is cut short, or fails its checksum");
    return tarn_features_check(unpacker->file.path, header->features, header->newest_feature);
}

tarn_status tarn_unpack_open(tarn_unpacker *unpacker, const tarn_env *env, tarn_pack_kind kind,
                             const char *folder, const char *name) {
    *unpacker = (tarn_unpacker){.record.env = env};
    TRY(tarn_file_open(env, folder, name, 0, &unpacker->file));
    TRY(tarn_file_length(&unpacker->file, &unpacker->length));
    TRY(tarn_file_read(&unpacker->file, &unpacker->header, min_u64(unpacker->length, sizeof unpacker->header),
                       0));
    tarn_unpack_rewind(unpacker);
    return check_header(unpacker, kind);
}

void tarn_unpack_rewind(tarn_unpacker *unpacker) {
    unpacker->position = sizeof unpacker->header;
    unpacker->checksum = unpacker->header.checksum;
    unpacker->chunk = (tarn_reader){0};
    unpacker->ended = false;
}

static size_t unpacking_workspace(void) {
    return round_up(ZSTD_estimateDCtxSize(), 4096);
}

static tarn_status prepare_zstd(tarn_unpacker *unpacker) {
    if (unpacker->memory) return TARN_OK;
    if (!(unpacker->memory = tarn_map(unpacker->file.env, BUFFER_BYTES + unpacking_workspace(), 4096)))
        return TARN_NO_MEMORY;
    unpacker->zstd = ZSTD_initStaticDCtx(unpacker->memory + BUFFER_BYTES, unpacking_workspace());
    return unpacker->zstd ? TARN_OK
                          : FAIL(TARN_NO_MEMORY, "zstd cannot work in the memory that it asked for");
}

static tarn_status read_chunk(tarn_unpacker *unpacker) {
    tarn_pack_chunk chunk;
    TRY(prepare_zstd(unpacker));
    char *packed = unpacker->memory + TARN_PACK_CHUNK;
    unpacker->chunk_position = unpacker->position;
    TRY(tarn_file_read(&unpacker->file, &chunk, sizeof chunk, unpacker->position));
    if (chunk.size > TARN_PACK_CHUNK || chunk.packed_size > PACKED_ROOM)
        return tarn_unpack_damaged(unpacker, "a chunk is past the limit of 1 MiB");
    TRY(tarn_file_read(&unpacker->file, packed, chunk.packed_size, unpacker->position + sizeof chunk));
    if (chunk.checksum != tarn_chunk_checksum(&chunk, packed, unpacker->checksum))
        return tarn_unpack_damaged(unpacker, "a chunk fails its checksum");
    unpacker->ended = !chunk.size && !chunk.packed_size;
    if (!unpacker->ended && (!chunk.size || ZSTD_decompressDCtx(unpacker->zstd, unpacker->memory, chunk.size,
                                                                packed, chunk.packed_size) != chunk.size))
        return tarn_unpack_damaged(unpacker, "a chunk does not unpack to the size that it states");
    unpacker->position += sizeof chunk + chunk.packed_size;
    unpacker->checksum = chunk.checksum;
    unpacker->chunk = (tarn_reader){(unsigned char *)unpacker->memory, chunk.size, false};
    return TARN_OK;
}

// Leaves something in the chunk.
static tarn_status refill(tarn_unpacker *unpacker) {
    if (!unpacker->chunk.left && !unpacker->ended) TRY(read_chunk(unpacker));
    return unpacker->ended ? tarn_unpack_damaged(unpacker, "its contents end too soon") : TARN_OK;
}

tarn_status tarn_unpack(tarn_unpacker *unpacker, void *data, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        TRY(refill(unpacker));
        part = min_u64(size - done, unpacker->chunk.left);
        tarn_take_into(&unpacker->chunk, (char *)data + done, part);
    }
    return TARN_OK;
}

tarn_status tarn_unpack_into(tarn_unpacker *unpacker, tarn_writer *into, uint64_t size) {
    tarn_writer_restart(into, unpacker->file.env);
    while (into->bytes.count < size) {
        TRY(refill(unpacker));
        size_t part = min_u64(size - into->bytes.count, unpacker->chunk.left);
        tarn_put(into, tarn_take(&unpacker->chunk, part), part);
        TRY(into->status);
    }
    return TARN_OK;
}

tarn_status tarn_unpack_record(tarn_unpacker *unpacker, tarn_record *record, tarn_reader *body) {
    TRY(tarn_unpack(unpacker, record, sizeof *record));
    if (all_zero(record, sizeof *record)) return TARN_OK;
    if (record->size > TARN_LARGEST_RECORD)
        return tarn_unpack_damaged(unpacker, "a record is past the limit of 1 GiB");
    if (!tarn_record_is_sound(record)) return tarn_unpack_damaged(unpacker, "a record is malformed");
    size_t size = record->size - sizeof *record;
    bool at_hand = size <= unpacker->chunk.left;
    if (!at_hand) TRY(tarn_unpack_into(unpacker, &unpacker->record, size));
    *body = (tarn_reader){at_hand ? tarn_take(&unpacker->chunk, size) : unpacker->record.bytes.items, size,
                          false};
    return TARN_OK;
}

tarn_status tarn_unpack_end(tarn_unpacker *unpacker) {
    if (!unpacker->chunk.left) TRY(read_chunk(unpacker));
    return unpacker->ended && unpacker->position == unpacker->length
               ? TARN_OK
               : tarn_unpack_damaged(unpacker, "more follows the end of its contents");
}

void tarn_unpack_close(tarn_unpacker *unpacker) {
    const tarn_env *env = unpacker->file.env;
    if (!env) return;
    tarn_file_close(&unpacker->file);
    tarn_unmap(env, unpacker->memory, BUFFER_BYTES + unpacking_workspace());
    VECTOR_FREE(env, unpacker->record.bytes);
    *unpacker = (tarn_unpacker){0};
}
