// Cases that fail on purpose, for harness_failure_test.sh to run one by one.
#include "tests/harness.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(check) {
    if (!CHECK(1 > 2)) puts("went on");
}

TEST(require) {
    REQUIRE(1 > 2);
    puts("went on");
}

TEST(check_eq) {
    CHECK_EQ(-1, UINT64_MAX);
}

TEST(require_eq) {
    REQUIRE_EQ(6 * 7, 41);
    puts("went on");
}

TEST(check_str) {
    CHECK_STR("tarn", "tar");
}

TEST(check_contains) {
    CHECK_CONTAINS("tarn", "lake");
}

TEST(check_mem) {
    CHECK_MEM("tarn", "tart", 4);
}

TEST(notes) {
    test_note("seed %d", 99);
    for (int i = 0; i < 100; i++) test_note("step %d", i);
    CHECK(false);
}

TEST(no_check) {}

TEST_VARIANTS(variants, "good", "bad") {
    CHECK_STR(variant, "good");
}

static void *fail_a_check(void *unused) {
    CHECK(unused != NULL);
    return NULL;
}

TEST(thread) {
    pthread_t thread;
    REQUIRE_EQ(pthread_create(&thread, NULL, fail_a_check, NULL), 0);
    CHECK_EQ(pthread_join(thread, NULL), 0);
}

TEST(child) {
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        CHECK(false);
        _exit(0);
    }
    int status = 0;
    REQUIRE_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(WEXITSTATUS(status), 0);
}

TEST(folder) {
    char path[4096];
    snprintf(path, sizeof path, "%s/file", test_dir());
    FILE *file = fopen(path, "w");
    REQUIRE(file);
    fclose(file);
    REQUIRE(access(path, F_OK) != 0);
}
