// An env whose tables a test may change, with memory that is counted and can be refused.
#ifndef TARN_FOUNDATION_TESTS_FIXTURE_H
#define TARN_FOUNDATION_TESTS_FIXTURE_H

#include "foundation/src/base.h"
#include "tests/child.h"

// Every table's context is the fixture, so it must not move.
typedef struct fixture {
    tarn_env env;
    tarn_memory memory;
    tarn_files files;
    tarn_clock clock;
    tarn_threads threads;
    int64_t allocations; // not yet released
    bool out_of_memory;
    uint64_t calls; // for a test's replacement functions to count in
    void *extra;    // and whatever else they need
} fixture;

void fixture_init(fixture *f);

// Starts a thread through the seam.
void *fixture_start(fixture *f, void (*run)(void *argument), void *argument);
void fixture_join(fixture *f, void *thread);

#endif
