// For tests that tell one chosen lie about a sample world.
#ifndef TARN_TESTS_FUZZ_LIE_H
#define TARN_TESTS_FUZZ_LIE_H

#include "ecs/src/state.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/forge.h"
#include "tests/fuzz/samples.h"
#include "tests/harness.h"

// Within an archetype's counters.
enum { NEXT_KEY = 0, ROWS = 8, LIVE = 16, IN_TREE = 24, TOMBSTONES = 32, AT_HOME = 56, SLOTS = 64 };

// A fresh copy, which is good until the next call.
stage *start_lie(sample_kind kind);

unsigned char *page_of(const stage *s, uint32_t route, tarn_column_kind kind, uint64_t page);

size_t ship_counters(const document *catalog);

// Unless `op` is 0, it is a commit that starts with that operation.
size_t first_record(const document *records, int type, int op);

// Seals the pages. In every manner, tarn_verify fails, and the first failure in use is damage that is
// described with `words`.
void check_found_out(stage *s, const char *words);

#endif
