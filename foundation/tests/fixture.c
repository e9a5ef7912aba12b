#include "foundation/tests/fixture.h"

// Filling new memory shows up code that counts on zeros it never wrote.
static void *counted_allocate(void *context, size_t size, size_t align) {
    fixture *f = context;
    void *memory = f->out_of_memory ? NULL : tarn_system_memory()->allocate(NULL, size, align);
    if (!memory) return NULL;
    FETCH_ADD(f->allocations, 1);
    return memset(memory, 0xa5, size);
}

static void counted_release(void *context, void *memory) {
    FETCH_ADD(((fixture *)context)->allocations, -1);
    tarn_system_memory()->release(NULL, memory);
}

void fixture_init(fixture *f) {
    *f = (fixture){
        .env = {.memory = &f->memory, .files = &f->files, .clock = &f->clock, .threads = &f->threads},
        .memory = *tarn_system_memory(),
        .files = *tarn_system_files(),
        .clock = *tarn_system_clock(),
        .threads = *tarn_system_threads(),
    };
    f->memory.context = f->files.context = f->clock.context = f->threads.context = f;
    f->memory.allocate = counted_allocate;
    f->memory.release = counted_release;
}

void *fixture_start(fixture *f, void (*run)(void *argument), void *argument) {
    void *thread = NULL;
    REQUIRE_EQ(f->threads.start(f, "tarn-foundation-test", run, argument, &thread), 0);
    return thread;
}

void fixture_join(fixture *f, void *thread) {
    f->threads.join(f, thread);
}
