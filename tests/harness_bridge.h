// What the harness and its Catch2 bridge know of each other. Tests do not include this.
#ifndef TARN_TESTS_HARNESS_BRIDGE_H
#define TARN_TESTS_HARNESS_BRIDGE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct test_case {
    char *name;
    const char *file;
    int line;
    const char *variant;
    void (*body)(const char *variant);
    struct test_case *next;
} test_case;

typedef struct test_failure {
    const char *file;
    int line;
    char message[4096];
} test_failure;

const test_case *test_first_case(void);

// Returns the number of failures. They are reported after the body has returned, because Catch2 is not
// thread-safe and its exceptions must not cross C frames. `*failures` is valid until the next call.
size_t test_run(const test_case *test, const test_failure **failures);

#ifdef __cplusplus
}
#endif

#endif
