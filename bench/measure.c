#include "bench/measure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { NS_PER_SECOND = 1000000000, QUICK_DIVISOR = 100, QUICK_FLOOR = 4, ALIGNMENT = 4096 };

run_settings settings;

size_t scaled(size_t full) {
    if (!settings.quick) return full;
    return full / QUICK_DIVISOR > QUICK_FLOOR ? full / QUICK_DIVISOR : QUICK_FLOOR;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double percentile(double *samples, size_t count, unsigned percent) {
    qsort(samples, count, sizeof *samples, ascending);
    return samples[(count * percent + 99) / 100 - 1];
}

static double median(double *samples, size_t count) {
    double lower = percentile(samples, count, 50);
    return (lower + samples[count / 2]) / 2;
}

figures compare(side tarn, side baseline) {
    unsigned rounds = settings.rounds;
    double *ours = allocate(rounds + 1, sizeof *ours), *theirs = allocate(rounds + 1, sizeof *theirs);
    for (unsigned i = 0; i <= rounds; i++) {
        theirs[i] = baseline.round(baseline.context);
        ours[i] = tarn.round(tarn.context);
    }
    figures result = {median(ours + 1, rounds), median(theirs + 1, rounds), rounds};
    free(ours);
    free(theirs);
    return result;
}

uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void sleep_until(uint64_t ns) {
    struct timespec until = {(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) continue;
}

double ns_each(uint64_t start, size_t count) {
    return (double)(now_ns() - start) / (double)count;
}

double us_each(uint64_t start, size_t count) {
    return ns_each(start, count) / 1000;
}

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr);
    fprintf(stderr, "bench: %s failed: ", settings.workload);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    // Other threads may still be running, so nothing is torn down.
    _Exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size) {
    size_t bytes = (count * size / ALIGNMENT + 1) * ALIGNMENT;
    void *memory = aligned_alloc(ALIGNMENT, bytes);
    REQUIRE(memory, "cannot allocate %zu bytes", bytes);
    return memset(memory, 0, bytes);
}

uint32_t *shuffled(size_t count, uint64_t seed) {
    uint32_t *order = allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        seed = seed * 6364136223846793005u + 1442695040888963407u;
        size_t other = (size_t)((seed >> 32) * (i + 1) >> 32);
        order[i] = order[other];
        order[other] = (uint32_t)i;
    }
    return order;
}
