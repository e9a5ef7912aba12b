// Running part of a test in a forked child, where a failed check ends the process with status 1.
#ifndef TARN_TESTS_CHILD_H
#define TARN_TESTS_CHILD_H

#include <sys/wait.h>
#include <unistd.h>

#include "tests/harness.h"

static inline pid_t start_child(void (*body)(const void *argument), const void *argument) {
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        body(argument);
        _exit(0);
    }
    return child;
}

// Waits for it to end. The status is 0 if its checks passed, and the signal's number if one killed it.
static inline int child_status(pid_t child) {
    int status = -1;
    REQUIRE_EQ(waitpid(child, &status, 0), child);
    return status;
}

// Runs `body` to its end, and checks that its checks passed.
static inline void in_child(void (*body)(const void *argument), const void *argument) {
    CHECK_EQ(child_status(start_child(body, argument)), 0);
}

#endif
