// Gives each workload a process and a folder of its own. No row then depends on the heap that another left
// behind, and the files are removed even after a crash or an interrupt.
#ifndef BENCH_ISOLATE_H
#define BENCH_ISOLATE_H

#include <stdbool.h>

// Runs `body` in a child process, in a new folder under `parent`. If that fails it has printed why.
bool run_isolated(const char *parent, void (*body)(const void *context), const void *context);

#endif
