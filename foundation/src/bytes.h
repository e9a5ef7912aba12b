// Writing and reading stored bytes. Both keep their first failure, so callers check once, at the end.
#ifndef TARN_FOUNDATION_BYTES_H
#define TARN_FOUNDATION_BYTES_H

#include "foundation/src/memory.h"

typedef struct tarn_writer {
    const tarn_env *env;
    VECTOR(unsigned char) bytes; // the owner frees it
    tarn_status status;
} tarn_writer;

// Empties it and forgets its failure, keeping its memory.
static inline void tarn_writer_restart(tarn_writer *writer, const tarn_env *env) {
    writer->env = env;
    writer->bytes.count = 0;
    writer->status = TARN_OK;
}

// Appends `size` bytes; zeros if `data` is NULL.
void tarn_put(tarn_writer *writer, const void *data, size_t size);
// Appends a 16-bit length, the text and its terminator. NULL is written as "". Longer text is TARN_LIMIT.
void tarn_put_string(tarn_writer *writer, const char *text);

static inline void tarn_put_u32(tarn_writer *writer, uint32_t value) {
    tarn_put(writer, &value, sizeof value);
}

static inline void tarn_put_u64(tarn_writer *writer, uint64_t value) {
    tarn_put(writer, &value, sizeof value);
}

typedef struct tarn_reader {
    const unsigned char *at;
    size_t left;
    bool failed; // something was asked for that is not there; from then on, everything reads as zero
} tarn_reader;

// The next `size` bytes, at any alignment, or NULL.
static inline const void *tarn_take(tarn_reader *reader, uint64_t size) {
    if (size > reader->left) *reader = (tarn_reader){.failed = true};
    if (reader->failed) return NULL;
    reader->at += size;
    reader->left -= size;
    return reader->at - size;
}

static inline bool tarn_take_into(tarn_reader *reader, void *out, size_t size) {
    const void *data = tarn_take(reader, size);
    data ? memcpy(out, data, size) : memset(out, 0, size);
    return data != NULL;
}

static inline uint32_t tarn_take_u32(tarn_reader *reader) {
    uint32_t value;
    tarn_take_into(reader, &value, sizeof value);
    return value;
}

static inline uint64_t tarn_take_u64(tarn_reader *reader) {
    uint64_t value;
    tarn_take_into(reader, &value, sizeof value);
    return value;
}

// Points into the reader's bytes, or is "".
const char *tarn_take_string(tarn_reader *reader);

#endif
