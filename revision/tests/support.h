// For the tests of the layers in memory: checks on statuses, metered memory, and threads.
#ifndef TARN_REVISION_TESTS_SUPPORT_H
#define TARN_REVISION_TESTS_SUPPORT_H

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <tarn/env.h>

#include "tests/harness.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

// Ends the test, with Tarn's message, unless the call succeeds.
#define OK(...) require_ok(__FILE__, __LINE__, #__VA_ARGS__, (__VA_ARGS__))

// The call gives `status` and a new message that contains `words`.
#define CHECK_FAILS(call, status, words) \
    (tarn_fail(TARN_OK, "%s", ""), check_failure(__FILE__, __LINE__, #call, (call), (status), (words)))

__attribute__((noreturn)) void stop_on_status(const char *file, int line, const char *call,
                                              tarn_status status);
bool check_failure(const char *file, int line, const char *call, tarn_status status, tarn_status expected,
                   const char *words);

static inline void require_ok(const char *file, int line, const char *call, tarn_status status) {
    status ? stop_on_status(file, line, call, status) : test_passed();
}

// The system's memory, counted. Its counters are relaxed, so it hides no race. It must not move.
typedef struct meter {
    tarn_env env;
    tarn_memory memory;
    atomic_uint_fast64_t requests;   // allocations and mappings so far
    atomic_int_fast64_t heap_bytes;  // allocated now
    atomic_int_fast64_t space_bytes; // mapped now
    uint64_t failing;                // the request to refuse, counted from 1
} meter;

void meter_init(meter *m);

// Checks that everything has been given back.
void meter_check_empty(meter *m);

pthread_t start_thread(void *(*run)(void *argument), void *argument);
void join_thread(pthread_t thread);

// Returns once another thread has made `*counter` at least `value`.
void await_count(atomic_int *counter, int value);

#endif
