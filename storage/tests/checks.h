// Checks on statuses that show Tarn's message when they fail, and damage to files.
#ifndef TARN_STORAGE_TESTS_CHECKS_H
#define TARN_STORAGE_TESTS_CHECKS_H

#include "storage/conformance/src/trial.h"
#include "tests/harness.h"

#define REQUIRE_OK(call)                                                              \
    do {                                                                              \
        tarn_status required = (call);                                                \
        required ? test_stop_on(__FILE__, __LINE__, #call, required) : test_passed(); \
    } while (0)

// The call fails with `status`, and a message that contains `words`.
#define CHECK_FAILS(call, status, words) (CHECK_EQ(call, status), CHECK_CONTAINS(tarn_message(), words))

__attribute__((noreturn)) void test_stop_on(const char *file, int line, const char *call, tarn_status status);

void read_bytes(const char *folder, const char *name, uint64_t offset, void *data, size_t size);
void write_bytes(const char *folder, const char *name, uint64_t offset, const void *data, size_t size);
void flip_bits(const char *folder, const char *name, uint64_t offset, unsigned char bits);
uint64_t file_length(const char *folder, const char *name);

// The text lasts until the next call.
__attribute__((format(printf, 1, 2))) const char *words(const char *format, ...);

#endif
