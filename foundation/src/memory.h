// Allocation through the seam. Whatever returns NULL here has set the message for TARN_NO_MEMORY.
#ifndef TARN_FOUNDATION_MEMORY_H
#define TARN_FOUNDATION_MEMORY_H

#include "foundation/src/failure.h"

// Zeroed, and aligned to 64.
void *tarn_allocate(const tarn_env *env, size_t size);
// Not zeroed.
void *tarn_allocate_aligned(const tarn_env *env, size_t size, size_t align);
// Accepts NULL.
void tarn_free(const tarn_env *env, const void *memory);
char *tarn_copy_string(const tarn_env *env, const char *text);

void *tarn_map(const tarn_env *env, size_t size, size_t align);
// Accepts NULL.
void tarn_unmap(const tarn_env *env, void *memory, size_t size);

static inline void tarn_advise(const tarn_env *env, void *memory, size_t size, tarn_advice advice) {
    env->memory->advise(env->memory->context, memory, size, advice);
}

// A growable array. Zero is empty.
#define VECTOR(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

// Makes room for `extra` more items, which start zeroed.
#define VECTOR_RESERVE(env, vector, extra)                              \
    (LIKELY((size_t)(extra) <= (vector).capacity - (vector).count)      \
         ? TARN_OK                                                      \
         : tarn_vector_grow((env), &(vector).items, &(vector).capacity, \
                            saturating_add((vector).count, (extra)), sizeof(__typeof__(*(vector).items))))

#define VECTOR_FREE(env, vector) \
    (tarn_free((env), (vector).items), (vector).items = NULL, (vector).count = (vector).capacity = 0)

// `items` is the address of the array's pointer.
tarn_status tarn_vector_grow(const tarn_env *env, void *items, size_t *capacity, size_t needed, size_t size);

// An array that readers follow with no latch while one writer grows it. Outgrown copies are kept until
// tarn_shared_free, which at most doubles its memory. Readers load the count first, and then the pointer.
// New items are copies of `*filler`, or zero.
tarn_status tarn_shared_grow(const tarn_env *env, void *items, uint64_t *capacity, uint64_t needed,
                             size_t size, const void *filler);
void tarn_shared_free(const tarn_env *env, const void *items);

#endif
