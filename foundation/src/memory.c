#include "foundation/src/memory.h"

// A shared array starts with a link to the copy that it replaced.
#define SHARED_HEADER 64

void *tarn_allocate_aligned(const tarn_env *env, size_t size, size_t align) {
    void *memory = env->memory->allocate(env->memory->context, size ? size : 1, align);
    if (!memory) tarn_fail(TARN_NO_MEMORY, "out of memory: cannot allocate %zu bytes", size);
    return memory;
}

void *tarn_allocate(const tarn_env *env, size_t size) {
    void *memory = tarn_allocate_aligned(env, size, 64);
    return memory ? memset(memory, 0, size) : NULL;
}

void tarn_free(const tarn_env *env, const void *memory) {
    if (memory) env->memory->release(env->memory->context, (void *)memory);
}

char *tarn_copy_string(const tarn_env *env, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = tarn_allocate_aligned(env, size, 8);
    return copy ? memcpy(copy, text, size) : NULL;
}

void *tarn_map(const tarn_env *env, size_t size, size_t align) {
    void *memory = env->memory->map(env->memory->context, size, align);
    if (!memory) tarn_fail(TARN_NO_MEMORY, "out of memory: cannot map %zu bytes", size);
    return memory;
}

void tarn_unmap(const tarn_env *env, void *memory, size_t size) {
    if (memory) env->memory->unmap(env->memory->context, memory, size);
}

static tarn_status grown_capacity(uint64_t capacity, uint64_t needed, size_t size, uint64_t *grown) {
    *grown = max_u64(max_u64(capacity * 2, needed), 4);
    if (*grown > (UINT64_MAX >> 8) / size)
        return FAIL(TARN_NO_MEMORY, "out of memory: cannot allocate %" PRIu64 " items", needed);
    return TARN_OK;
}

tarn_status tarn_vector_grow(const tarn_env *env, void *items, size_t *capacity, size_t needed, size_t size) {
    uint64_t grown;
    TRY(grown_capacity(*capacity, needed, size, &grown));
    char *fresh = tarn_allocate_aligned(env, grown * size, 64), *old;
    if (!fresh) return TARN_NO_MEMORY;
    memcpy(&old, items, sizeof old);
    if (old) memcpy(fresh, old, *capacity * size);
    memset(fresh + *capacity * size, 0, (grown - *capacity) * size);
    tarn_free(env, old);
    memcpy(items, &fresh, sizeof fresh);
    *capacity = grown;
    return TARN_OK;
}

tarn_status tarn_shared_grow(const tarn_env *env, void *items, uint64_t *capacity, uint64_t needed,
                             size_t size, const void *filler) {
    typedef char *__attribute__((may_alias)) any_pointer;
    if (needed <= *capacity) return TARN_OK;
    uint64_t grown;
    TRY(grown_capacity(*capacity, needed, size, &grown));
    char *fresh = tarn_allocate(env, SHARED_HEADER + grown * size), *old = *(any_pointer *)items;
    if (!fresh) return TARN_NO_MEMORY;
    memcpy(fresh, &old, sizeof old);
    fresh += SHARED_HEADER;
    if (old) memcpy(fresh, old, *capacity * size);
    for (uint64_t i = *capacity; filler && i < grown; i++) memcpy(fresh + i * size, filler, size);
    STORE(*(any_pointer *)items, fresh);
    STORE(*capacity, grown);
    return TARN_OK;
}

void tarn_shared_free(const tarn_env *env, const void *items) {
    while (items) {
        const char *header = (const char *)items - SHARED_HEADER;
        memcpy(&items, header, sizeof items);
        tarn_free(env, header);
    }
}
