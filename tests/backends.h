// Running a test on every backend.
#ifndef TARN_TESTS_BACKENDS_H
#define TARN_TESTS_BACKENDS_H

#include <string.h>
#include <tarn/lmdb.h>
#include <tarn/native.h>

#include "tests/harness.h"

#define ON_EACH_BACKEND(name) TEST_VARIANTS(name, "native", "lmdb")

// "native" or "lmdb".
static inline const tarn_backend *backend_named(const char *name) {
    return strcmp(name, "lmdb") ? tarn_native() : tarn_lmdb();
}

#endif
