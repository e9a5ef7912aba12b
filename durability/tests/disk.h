// The real disk, with calls that a test can count, fail or act between. One world uses it at a time.
#ifndef TARN_DURABILITY_TESTS_DISK_H
#define TARN_DURABILITY_TESTS_DISK_H

#include <tarn/backend.h>

// Kinds of call. Creating, renaming, shortening and removing a file count as writes.
enum { DISK_READ = 1, DISK_WRITE = 2, DISK_SYNC = 4, DISK_CHANGE = DISK_WRITE | DISK_SYNC };

typedef struct disk_plan {
    unsigned kinds;
    uint64_t step; // the call of those kinds at which it strikes, counted from 1
    int error;     // an errno value for that call, or 0. A write of several blocks is left half done.
    bool lasting;  // later calls of those kinds fail too
    void (*act)(void *argument); // runs before that call
    void *argument;
} disk_plan;

const tarn_files *disk_files(void);

// LMDB does its own I/O, so its calls are intercepted here. Any other backend is returned as it is.
const tarn_backend *disk_backend(const tarn_backend *backend);

// Replaces the plan, and counts from zero. No call may be running.
void disk_follow(disk_plan next);
#define DISK_PLAN(...) disk_follow((disk_plan){__VA_ARGS__})

// Whether the plan's step has come.
bool disk_struck(void);

// Drops the plan, and says whether its step had come.
bool disk_heal(void);

#endif
