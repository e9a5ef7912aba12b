#include "bench/isolate.h"

#include "bench/measure.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool complain(const char *action, const char *object) {
    fprintf(stderr, "bench: cannot %s %s: %s\n", action, object, strerror(errno));
    return false;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

// The end of the child, and each request to stop that this process does not ignore.
static sigset_t awaited_signals(void) {
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < sizeof stops / sizeof *stops; i++) {
        struct sigaction action;
        if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, stops[i]);
    }
    return signals;
}

// A request to stop ends the child, and is left pending until the caller unblocks it.
static bool await_child(pid_t child, const sigset_t *signals) {
    int status = 0, received = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (sigwait(signals, &received) != 0 || received == SIGCHLD) continue;
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        raise(received);
        return false;
    }
    if (WIFSIGNALED(status))
        fprintf(stderr, "bench: %s failed: %s\n", settings.workload, strsignal(WTERMSIG(status)));
    return status == 0;
}

bool run_isolated(const char *parent, void (*body)(const void *context), const void *context) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/tarn-bench-XXXXXX", parent);
    fflush(stdout);
    if (!mkdtemp(folder)) return complain("make a folder in", parent);

    sigset_t signals = awaited_signals(), before;
    // Inherited as ignored, it would never be delivered.
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    pid_t child = fork();
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        REQUIRE(chdir(folder) == 0, "cannot enter %s: %s", folder, strerror(errno));
        body(context);
        REQUIRE(fflush(stdout) == 0, "cannot print the result: %s", strerror(errno));
        exit(EXIT_SUCCESS);
    }
    bool passed = child > 0 ? await_child(child, &signals) : complain("start", settings.workload);
    if (nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0) passed = complain("remove", folder);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return passed;
}
