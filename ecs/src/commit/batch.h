// A batch is a list of changes: a command buffer, a transaction's write set, or one direct call.
#ifndef TARN_ECS_BATCH_H
#define TARN_ECS_BATCH_H

#include "ecs/src/state.h"

// The numbers are part of the log's format.
typedef enum tarn_op {
    TARN_OP_SPAWN = 1,
    TARN_OP_DESTROY = 2,
    TARN_OP_SET = 3,
    TARN_OP_ADD = 4,
    TARN_OP_REMOVE = 5,
    TARN_OP_ENABLE = 6,
    TARN_OP_DISABLE = 7,
    TARN_OP_MOVE = 8,
    TARN_OP_DESTROY_MATCHING = 9, // `value` is the query; playback turns it into destroys
} tarn_op;

// A component that a spawn makes present.
typedef struct tarn_init {
    tarn_slot *slot;
    const void *value; // NULL for zeros
    bool each, enabled;
    void *cell; // as an attempt at a spawn of one entity finds it
} tarn_init;

// Changes refer to each other by position plus one, so that zero is none.
typedef struct tarn_change {
    tarn_id id; // of a spawn: the first
    tarn_arch *arch;
    tarn_slot *slot;
    const void *value; // NULL for zeros
    tarn_op op;
    uint32_t count;    // a spawn's entities, a move's new row, or see tarn_bundle_rest
    uint32_t previous; // the last earlier change to this entity
    uint32_t spawn;    // the change in this batch that spawns it
    uint32_t first_init, init_count;
    bool complete;  // a spawn that enables every listed component
    bool untracked; // a set that wakes no reader of changes

    // What each attempt at the commit finds.
    uint32_t row; // of a spawn: its first in the accessor's list of runs
    union {
        uint32_t run_count;  // of a spawn
        uint32_t slot_count; // the slots that a destroy or a move has looked at
    };
    bool skipped; // the entity is dead, or lacks what the change needs
    bool in_tree;
    bool was_enabled; // before the batch, or as it was spawned there; only the feed of changes keeps it
    uint32_t *entry;  // in the entity map; a batch of sets alone has no use for it
    void *cell;
    uint64_t *masks;
} tarn_change;

// How many of the following changes were recorded by the same call. They are skipped together or not at all.
static inline uint32_t tarn_bundle_rest(const tarn_change *change) {
    return change->op == TARN_OP_ADD || change->op == TARN_OP_REMOVE ? change->count : 0;
}

typedef struct tarn_batch_entry {
    tarn_id id;
    uint32_t change;
} tarn_batch_entry;

// Zero is empty. Its memory is kept for the next use.
typedef struct tarn_batch {
    VECTOR(tarn_change) changes;
    VECTOR(tarn_init) inits;
    uint64_t bytes;          // counted against the budget
    uint64_t routes, valued; // a bit for each archetype that it touches, and each component it has values for
    bool structural;
    bool has_queries;
    bool untracked, has_untracked; // what its accessor is writing now; any of its changes
    struct tarn_value_block *blocks, *block;
    char *at, *end;
    // The latest change to each entity. A short batch is searched instead.
    tarn_batch_entry *index;
    uint64_t index_mask, index_capacity, entities;
    bool indexed;
} tarn_batch;

#define TARN_SHORT_BATCH 8

// What is about to be added.
typedef struct tarn_batch_need {
    uint64_t changes, entities;
    uint64_t bytes; // for tarn_batch_keep: each value's size plus its alignment
} tarn_batch_need;

tarn_status tarn_batch_grow(tarn_world *world, tarn_batch *batch, const tarn_batch_need *need);

// Makes sure that appending this much cannot fail.
ALWAYS_INLINE tarn_status tarn_batch_reserve(tarn_world *world, tarn_batch *batch, tarn_batch_need need) {
    size_t count = batch->changes.count + need.changes;
    if (LIKELY(count <= TARN_SHORT_BATCH && count <= batch->changes.capacity &&
               need.bytes <= (size_t)(batch->end - batch->at) &&
               batch->bytes + need.bytes + need.changes * sizeof(tarn_change) <= world->batch_bytes))
        return TARN_OK;
    return tarn_batch_grow(world, batch, &need);
}

// A copy of `count` values that lasts until the batch is cleared.
ALWAYS_INLINE void *tarn_batch_keep(tarn_batch *batch, const tarn_comp *comp, const void *values,
                                    size_t count) {
    size_t size = comp->size * count;
    char *copy = (char *)round_up((uintptr_t)batch->at, comp->align);
    batch->at = copy + size;
    batch->bytes += size;
    batch->valued |= bit_of(comp->number);
    return size == 8 ? memcpy(copy, values, 8) : memcpy(copy, values, size);
}

uint32_t tarn_batch_look_up(const tarn_batch *batch, tarn_id id);
void tarn_batch_index_last(tarn_batch *batch);

static inline bool tarn_change_names(const tarn_change *change, tarn_id id) {
    if (change->op != TARN_OP_SPAWN) return change->id == id;
    return tarn_id_route(id) == tarn_id_route(change->id) &&
           tarn_id_key(id) - tarn_id_key(change->id) < change->count;
}

// The latest change to the entity.
static inline uint32_t tarn_batch_latest(const tarn_batch *batch, tarn_id id) {
    if (batch->indexed) return tarn_batch_look_up(batch, id);
    size_t at = batch->changes.count;
    while (at && !tarn_change_names(&batch->changes.items[at - 1], id)) at--;
    return (uint32_t)at;
}

// Appends to a batch whose changes never need to find each other.
ALWAYS_INLINE tarn_change *tarn_batch_push(tarn_batch *batch, tarn_op op, tarn_id id, tarn_arch *arch,
                                           tarn_slot *slot, const void *value) {
    tarn_change *change = &batch->changes.items[batch->changes.count++];
    change->id = id;
    change->arch = arch;
    change->slot = slot;
    change->value = value;
    change->op = op;
    change->count = change->previous = change->spawn = 0;
    change->untracked = batch->untracked;
    batch->bytes += sizeof *change;
    batch->structural |= op != TARN_OP_SET;
    return change;
}

// Ties the change that was just pushed to the earlier ones. `previous` is what was the entity's latest.
ALWAYS_INLINE void tarn_batch_link(tarn_batch *batch, tarn_change *change, uint32_t previous) {
    change->previous = previous;
    if (change->op == TARN_OP_SPAWN) change->spawn = (uint32_t)batch->changes.count;
    if (previous) change->spawn = batch->changes.items[previous - 1].spawn;
    batch->routes |= bit_of(change->id);
    if (batch->indexed) tarn_batch_index_last(batch);
}

// Says whether the writes that follow, in place or staged, are untracked.
static inline void tarn_batch_untrack(tarn_batch *batch, bool untracked) {
    batch->untracked = untracked;
    batch->has_untracked |= untracked;
}

void tarn_batch_retrack(tarn_batch *batch, uint32_t latest, const tarn_slot *slot);

// For a write over a value that the batch holds: one tracked write makes the change tracked.
static inline void tarn_batch_rewrite(tarn_batch *batch, uint32_t latest, const tarn_slot *slot) {
    if (UNLIKELY(batch->has_untracked) && !batch->untracked) tarn_batch_retrack(batch, latest, slot);
}

void tarn_batch_clear_slowly(tarn_batch *batch);

static inline void tarn_batch_clear(tarn_batch *batch) {
    if (batch->valued || batch->indexed || batch->has_queries) tarn_batch_clear_slowly(batch);
    batch->changes.count = batch->inits.count = 0;
    batch->bytes = batch->routes = 0;
    batch->structural = false;
}

void tarn_batch_free(const tarn_env *env, tarn_batch *batch);

// What a batch says about one entity, and one of its components.
typedef struct tarn_staged {
    bool born, dead;
    bool has_state, has_value;
    tarn_state state;
    const void *value; // NULL for zeros
    void *own_value;   // the same, if a later set may simply overwrite it
} tarn_staged;

// `latest` is not zero. `slot` may be NULL.
tarn_staged tarn_batch_view(const tarn_batch *batch, uint32_t latest, tarn_id id, const tarn_slot *slot);

#endif
