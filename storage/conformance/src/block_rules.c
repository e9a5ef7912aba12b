// Rules about blocks and the root.
#include "storage/conformance/src/rules.h"

static const tarn_series low = {1, 20, 1}, high = {21, 20, 1};

static tarn_status starts_with_zeros(tarn_trial *trial) {
    TRY(tarn_trial_has_root(trial, 0));
    TRY(tarn_trial_open(trial, TARN_WRITABLE));
    return tarn_trial_has_root(trial, 0);
}

// Alone, consecutive, with gaps, descending, and more than any queue is likely to take at once.
static tarn_status reads_see_writes(tarn_trial *trial) {
    static const tarn_series shapes[] = {{1, 1, 1}, {2, 150, 1}, {153, 140, 2}, {470, 9, -3}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) TRY(tarn_trial_write(trial, shapes[i], i + 1));
    for (size_t i = 0; i < COUNT_OF(shapes); i++) TRY(tarn_trial_read(trial, shapes[i], i + 1));
    TRY(tarn_trial_read(trial, (tarn_series){151, 75, -2}, 2));
    return tarn_trial_read(trial, (tarn_series){155, 1, 1}, 3);
}

static tarn_status rewrites_replace(tarn_trial *trial) {
    TRY(tarn_trial_write(trial, low, 1));
    TRY(tarn_trial_read(trial, low, 1));
    TRY(tarn_trial_write(trial, (tarn_series){2, 10, 2}, 2));
    TRY(tarn_trial_read(trial, (tarn_series){2, 10, 2}, 2));
    return tarn_trial_read(trial, (tarn_series){1, 10, 2}, 1);
}

static tarn_status switches_last(tarn_trial *trial) {
    for (uint64_t version = 1; version <= 5; version++) {
        tarn_series series = version % 2 ? low : high;
        TRY(tarn_trial_commit(trial, series, version));
        TRY(tarn_trial_has_root(trial, version));
        if (version != 3) TRY(tarn_trial_recover(trial, TARN_WRITABLE, series, version));
    }
    return tarn_trial_read(trial, high, 4);
}

static tarn_status later_writes_spare_the_root(tarn_trial *trial) {
    TRY(tarn_trial_commit(trial, low, 1));
    for (uint64_t version = 2; version <= 5; version++) TRY(tarn_trial_write(trial, high, version));
    return tarn_trial_recover(trial, TARN_WRITABLE, low, 1);
}

static tarn_status discards_spare_others(tarn_trial *trial) {
    static const uint64_t numbers[] = {2, 4, 6, 20, 21, 5000};
    TRY(tarn_trial_commit(trial, low, 1));
    TRY(trial->backend->discard(trial->instance, numbers, COUNT_OF(numbers)));
    TRY(trial->backend->discard(trial->instance, numbers, COUNT_OF(numbers)));
    TRY(tarn_trial_recover(trial, TARN_WRITABLE, (tarn_series){1, 10, 2}, 1));
    TRY(tarn_trial_commit(trial, (tarn_series){2, 3, 2}, 2));
    return tarn_trial_recover(trial, TARN_WRITABLE, (tarn_series){2, 3, 2}, 2);
}

static tarn_status shrinks_spare_lower_blocks(tarn_trial *trial) {
    TRY(tarn_trial_write(trial, high, 1));
    TRY(tarn_trial_commit(trial, low, 1));
    TRY(trial->backend->shrink(trial->instance, 5000));
    TRY(tarn_trial_read(trial, high, 1));
    TRY(trial->backend->shrink(trial->instance, high.first));
    TRY(tarn_trial_recover(trial, TARN_WRITABLE, low, 1));
    TRY(tarn_trial_commit(trial, high, 2));
    TRY(tarn_trial_recover(trial, TARN_WRITABLE, high, 2));
    TRY(trial->backend->shrink(trial->instance, 1));
    TRY(tarn_trial_open(trial, TARN_WRITABLE));
    return tarn_trial_has_root(trial, 2);
}

static tarn_status creation_replaces(tarn_trial *trial) {
    TRY(tarn_trial_commit(trial, low, 1));
    TRY(tarn_trial_switch(trial, 2));
    TRY(tarn_trial_open(trial, TARN_CREATING));
    return starts_with_zeros(trial);
}

static tarn_status describes_itself(tarn_trial *trial) {
    char first[512], second[512], tight[16];
    TRY(tarn_trial_commit(trial, low, 1));
    if (!tarn_trial_info(trial).disk_bytes) return FAIL(TARN_INVALID, "disk_bytes is zero");
    memset(tight, '#', sizeof tight);
    trial->backend->describe(trial->instance, 1, tight, 8);
    if (!memchr(tight, 0, 8) || tight[8] != '#')
        return FAIL(TARN_INVALID, "the text does not fit its buffer");
    trial->backend->describe(trial->instance, 1, first, sizeof first);
    trial->backend->describe(trial->instance, 2, second, sizeof second);
    if (!strcmp(first, second)) return FAIL(TARN_INVALID, "two blocks are both \"%s\"", first);
    // The caller also asks about block 0, to report a bad root.
    first[0] = 0;
    trial->backend->describe(trial->instance, 0, first, sizeof first);
    return first[0] ? TARN_OK : FAIL(TARN_INVALID, "a block that was never written has no text");
}

enum { READERS = 3, ROUNDS = 12, ROUND_BLOCKS = 16 };

typedef struct race {
    tarn_trial *trial;
    uint64_t rounds; // whose writes have returned
    bool over;
    tarn_failure failure;
} race;

static tarn_series blocks_of_round(uint64_t round) {
    return (tarn_series){1 + (round - 1) * ROUND_BLOCKS * 2, ROUND_BLOCKS, 2};
}

static void read_until_over(void *argument) {
    race *shared = argument;
    tarn_trial *trial = shared->trial;
    for (uint64_t turn = 0; turn < ROUNDS || !LOAD(shared->over); turn++) {
        char place[512];
        uint64_t newest = LOAD(shared->rounds), round = turn % 2 ? newest : 1 + turn / 2 % newest;
        if (tarn_failure_keep(&shared->failure, tarn_trial_read(trial, blocks_of_round(round), round)))
            return;
        trial->backend->describe(trial->instance, 1, place, sizeof place);
        tarn_trial_info(trial);
        trial->env.threads->yield(NULL);
    }
}

static void write_next_round(void *argument) {
    race *shared = argument;
    uint64_t round = shared->rounds + 1;
    tarn_status status = tarn_trial_write(shared->trial, blocks_of_round(round), round);
    if (!status) STORE(shared->rounds, round);
    if (!status && round % 4 == 0) status = tarn_trial_switch(shared->trial, round);
    tarn_failure_keep(&shared->failure, status);
}

static bool start(race *shared, void (*run)(void *), void **thread) {
    int error = tarn_system_threads()->start(NULL, "tarn-conform", run, shared, thread);
    if (error) tarn_failure_keep(&shared->failure, tarn_fail_system(error, "cannot start a thread"));
    return !error;
}

// Each round is written by a thread of its own.
static tarn_status threads_share_it(tarn_trial *trial) {
    race shared = {.trial = trial};
    void *readers[READERS], *writer;
    size_t started = 0;
    write_next_round(&shared);
    while (started < READERS && !tarn_failed(&shared.failure) &&
           start(&shared, read_until_over, &readers[started]))
        started++;
    while (shared.rounds < ROUNDS && !tarn_failed(&shared.failure) &&
           start(&shared, write_next_round, &writer))
        tarn_system_threads()->join(NULL, writer);
    STORE(shared.over, true);
    while (started) tarn_system_threads()->join(NULL, readers[--started]);
    TRY(tarn_failure_raise(&shared.failure));
    return tarn_trial_recover(trial, TARN_WRITABLE, blocks_of_round(ROUNDS), ROUNDS);
}

const tarn_rule tarn_block_rules[] = {
    {"a new store has a root of zeros", starts_with_zeros},
    {"a read sees every write that has returned", reads_see_writes},
    {"a second write replaces a block", rewrites_replace},
    {"a switched root and its blocks outlast a reopen", switches_last},
    {"writes after a switch leave its root and blocks alone", later_writes_spare_the_root},
    {"discard leaves other blocks alone", discards_spare_others},
    {"shrink leaves the root and lower blocks alone", shrinks_spare_lower_blocks},
    {"create replaces the remains of a store", creation_replaces},
    {"describe and info say where blocks are", describes_itself},
    {"any thread may read while another writes", threads_share_it},
    {0},
};
