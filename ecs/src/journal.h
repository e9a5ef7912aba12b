// How a world reaches the layer that makes it durable. A world in memory has no journal.
#ifndef TARN_ECS_JOURNAL_H
#define TARN_ECS_JOURNAL_H

#include "ecs/src/state.h"

struct tarn_accessor;

typedef struct tarn_journal_commit {
    uint64_t number, tag;
    tarn_durability durability;
    bool physical; // it only moves rows
} tarn_journal_commit;

typedef struct tarn_journal tarn_journal;

// Unless a comment says otherwise, each is called with no latch, outside any epoch.
struct tarn_journal {
    tarn_durability default_durability;

    // Under the commit latch: finds room for a commit of up to `size` bytes. It leaves `place` NULL if the
    // commit needs no logging. TARN_BUSY, with no message, means: call make_room, and try again.
    tarn_status (*admit)(tarn_journal *journal, size_t size, bool physical, void **place);
    tarn_status (*make_room)(tarn_journal *journal, size_t size, bool physical, tarn_deadline *deadline);
    // Under the same hold of the latch, once the commit is visible: logs the `size` bytes that were placed.
    void (*append)(tarn_journal *journal, size_t size, const tarn_journal_commit *commit);
    // Afterwards: waits for as long as the commit's mode asks.
    tarn_status (*settle)(tarn_journal *journal, const tarn_journal_commit *commit, tarn_deadline *deadline);

    // TARN_STOPPED once any write has failed.
    tarn_status (*check)(tarn_journal *journal);

    // Raises the archetype's key_gate to `end` or beyond.
    tarn_status (*reserve_keys)(tarn_journal *journal, tarn_arch *arch, uint64_t end);
    // With the schema latch: logs new definitions, and calls `publish` under the same hold of the commit
    // latch.
    tarn_status (*define)(tarn_journal *journal, const void *bytes, size_t size,
                          void (*publish)(void *argument), void *argument);

    // Before a fence closes the gate: waits while too many earlier ticks are not durable.
    tarn_status (*admit_fence)(tarn_journal *journal, tarn_deadline *deadline);
    // With the gate closed: captures, and calls tarn_tick_end under the same hold of the commit latch.
    tarn_status (*fence)(tarn_journal *journal, struct tarn_accessor *accessor, tarn_deadline *deadline);

    // With the gate closed: makes the world durable as it is, in-place writes included.
    tarn_status (*begin_bulk)(tarn_journal *journal, struct tarn_accessor *accessor, tarn_deadline *deadline);
    // The same: cuts the checkpoint that publishes the bulk, which leaves it TARN_BULK_CLAIMED, and waits.
    tarn_status (*commit_bulk)(tarn_journal *journal, struct tarn_accessor *accessor,
                               tarn_deadline *deadline);

    // Makes a recovery point if need be, and waits until `commit` is durable, with every stored fence and
    // definition so far. A timeout of 0 is the world's.
    tarn_status (*flush)(tarn_journal *journal, uint64_t commit, uint32_t timeout_ms);
    // As tarn_checkpoint.
    tarn_status (*checkpoint)(tarn_journal *journal);
    tarn_status (*trim)(tarn_journal *journal);
    void (*measure)(tarn_journal *journal, tarn_stats *stats);
    // Frees the world too.
    tarn_status (*close)(tarn_journal *journal, bool abandon);
};

static inline tarn_durability tarn_journal_mode(const tarn_journal *journal, tarn_durability asked) {
    return asked ? asked : journal->default_durability;
}

// Under the commit latch, with the gate closed.
static inline void tarn_tick_end(tarn_world *world) {
    STORE(world->tick, world->tick + 1);
    STORE_RELAXED(world->written, false);
    world->fence_commit = world->history.commit;
}

// catalog_format.c

// Under the commit latch: the definitions and counters that a checkpoint needs. Unless `closing`, it counts
// every promised key as issued.
void tarn_catalog_encode(const tarn_world *world, bool closing, tarn_writer *writer);
// Into a world that has none.
tarn_status tarn_catalog_decode(tarn_world *world, tarn_reader *reader);
// What `define` was given.
tarn_status tarn_definitions_replay(tarn_world *world, tarn_reader *reader);

// record.c: applies what `append` logged, as the commit `number`. The accessor is a direct one.
tarn_status tarn_commit_replay(struct tarn_accessor *accessor, uint64_t number, tarn_reader *reader);
// Starts the cache misses of one that will be replayed soon. The bytes may be anything.
void tarn_commit_foresee(struct tarn_accessor *accessor, tarn_reader reader);

#endif
