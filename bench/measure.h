// How every workload is measured, and how it fails.
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <tarn/status.h>

// Fixed before a workload starts.
typedef struct run_settings {
    const char *workload;
    unsigned rounds;
    bool quick;
} run_settings;

extern run_settings settings;

// A size or a number of repeats: itself, or a hundredth of it in a quick run.
size_t scaled(size_t full);

typedef struct figures {
    double tarn, baseline;
    unsigned rounds;
} figures;

// `round` times its own work, so that it can prepare and check outside the clock, and returns the cost.
typedef struct side {
    double (*round)(void *context);
    void *context;
} side;

// Runs the baseline and then Tarn, once to warm up and then for each round, and gives each side's median.
figures compare(side tarn, side baseline);

uint64_t now_ns(void);
void sleep_until(uint64_t ns);

// The time since `start`, divided by `count`.
double ns_each(uint64_t start, size_t count);
double us_each(uint64_t start, size_t count);

// By nearest rank. Sorts the samples.
double percentile(double *samples, size_t count, unsigned percent);

// The compiler must assume that the memory is read and changed here, so it cannot merge or drop passes.
static inline void clobber(const void *memory) {
    __asm__ volatile("" : : "r"(memory) : "memory");
}

// Prints one line and ends the workload's process. Any thread may call it.
__attribute__((format(printf, 1, 2), cold, noreturn)) void fail(const char *format, ...);

#define REQUIRE(condition, ...) (__builtin_expect(!(condition), 0) ? fail(__VA_ARGS__) : (void)0)

// For Tarn's calls. Timed loops check every status, as a program would.
#define MUST(call) REQUIRE((call) == TARN_OK, "%s: %s", #call, tarn_message())

// Zeroed, touched and aligned to 4096, so that no timed loop pays for a page fault in it. Release with free.
void *allocate(size_t count, size_t size);

// The numbers below `count` in a random order that depends only on the seed. Release with free.
uint32_t *shuffled(size_t count, uint64_t seed);

#endif
