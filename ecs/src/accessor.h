// The one accessor: a snapshot, a batch, what it may do, and an optional observer of its reads. The public
// kinds are settings of it. Accessors are pooled, and last as long as their world.
#ifndef TARN_ECS_ACCESSOR_H
#define TARN_ECS_ACCESSOR_H

#include "ecs/src/commit/batch.h"

enum {
    TARN_FROZEN = 1 << 0,     // it holds one snapshot; otherwise each call reads the newest state
    TARN_IN_PLACE = 1 << 1,   // it may write in place
    TARN_COMMITS = 1 << 2,    // each staged change is committed at once
    TARN_STAGES = 1 << 3,     // staged changes wait in the batch, where its own reads see them
    TARN_RECORDS = 1 << 4,    // every write waits in the batch, unchecked and unseen
    TARN_DISCIPLINE = 1 << 5, // SingleVersion writes are staged too
    TARN_STAGE_ALL = 1 << 6,  // and Transient ones
    TARN_TRANSACTION = 1 << 7,
    TARN_ALONE = 1 << 8, // it commits, in a single-threaded world in memory
    TARN_BATCHES = TARN_COMMITS | TARN_STAGES | TARN_RECORDS,
    TARN_ANY_WRITE = TARN_IN_PLACE | TARN_BATCHES,
};

typedef struct tarn_accessor tarn_accessor;

// Something that an observed accessor has read, and that only its reader knows how to check: a range of an
// index, or all that a predicate accepts. Embed it in a struct that describes the reading.
typedef struct tarn_dependency tarn_dependency;
struct tarn_dependency {
    // TARN_CONFLICT, with a message, if a commit after `since` has changed what was read. It runs in each
    // attempt to commit that follows such a commit: under the latch, in the epoch, before the batch is
    // applied, and with `since` no older than the history's floor. It gets pages through the accessor's
    // reach, and after a miss its result is ignored.
    tarn_status (*check)(tarn_dependency *dependency, tarn_accessor *accessor, uint64_t since);
    void (*free)(tarn_dependency *dependency, tarn_accessor *accessor);
    size_t bytes; // counted against batch_bytes
};

// What the layer above adds to an accessor. It stays with the accessor from use to use.
typedef struct tarn_observer {
    // `comp` is NULL when only the entity's existence was read.
    tarn_status (*read)(tarn_accessor *accessor, tarn_id id, const tarn_comp *comp, bool value);
    tarn_status (*scan)(tarn_accessor *accessor, tarn_query *query);
    // It owns the dependency from here on, even on failure.
    tarn_status (*depend)(tarn_accessor *accessor, tarn_dependency *dependency);
    // Called as an accessor that was observed is finished.
    void (*forget)(tarn_accessor *accessor);
    void (*free)(tarn_accessor *accessor);
} tarn_observer;

// Consecutive rows that a spawn has claimed, from its entity `offset` on.
typedef struct tarn_run {
    uint32_t row, count, offset;
} tarn_run;

#define TARN_STREAK_VALUES 8

// The last spawn, kept prepared. One just like it goes in the next row of the same cluster, whose cells
// follow on.
typedef struct tarn_spawn_streak {
    const tarn_archetype *archetype; // NULL if there is none
    uint64_t attempt;                // it is over once any other commit has been attempted
    const tarn_arch *last; // a streak is prepared only at the second spawn in a row of one archetype
    tarn_change spawn;
    const tarn_component *components[TARN_STREAK_VALUES];
    tarn_init inits[TARN_STREAK_VALUES];
} tarn_spawn_streak;

// The last destroy, add, remove, enable or disable, kept prepared. Another like it, in the same cluster and
// the same page of the entity map, needs the same pages.
typedef struct tarn_change_streak {
    uint64_t attempt; // it is over once any other commit has been attempted
    const tarn_component *component;
    tarn_change change;
} tarn_change_streak;

typedef struct tarn_known {
    const void *description;
    void *resolved;
} tarn_known;

struct tarn_accessor {
    struct tarn_access_head head;
    uint64_t serial; // 0 once finished
    uint64_t uses;
    tarn_world *world;
    uint32_t taken, settings;
    bool observed, borrowing, borrow_writes;
    bool confined, no_shortcuts;      // see permit.h; the second holds only from one loan to the next
    bool pins_rows;                   // see loop_range.h. Compaction reads it.
    const struct tarn_permit *permit; // NULL unless it is lent to a system
    tarn_snapshot snapshot;
    tarn_epoch epoch;
    uint64_t writer;   // see gate.h
    uint64_t passages; // how many times it has come through the gate from outside
    uint32_t writers;  // loops, borrows and calls that are through the gate
    uint32_t open_loops;
    uint32_t open_copies; // loops whose step is writing to a copy
    tarn_known *known;    // descriptions that it has resolved, by address
    uint64_t known_mask, known_count;
    bool grown; // it has got a new description, loop or buffer since this was last cleared

    tarn_batch batch;
    tarn_reach reach;
    VECTOR(tarn_run) runs;
    VECTOR(tarn_id) matches;

    tarn_spawn_streak spawn_streak;
    tarn_change_streak change_streak;
    const tarn_observer *observer;
    void *observer_state;
    struct tarn_loop *loops[TARN_MAX_LOOPS];
    tarn_holder holder;
    void *borrowed_page;
    uint64_t borrowed_at;
    uint64_t borrowed_row; // of its last borrow, with the route above bit 32; a fence reads it
    tarn_accessor *next;
    tarn_failure *refusal; // the borrower's
    tarn_failure doom;     // a write or a read went unrecorded, so the batch must not commit
};

// A read-only world grants none of TARN_ANY_WRITE.
tarn_status tarn_accessor_acquire(tarn_world *world, uint32_t settings, tarn_accessor **acquired);
void tarn_accessor_release(tarn_accessor *accessor);
// Makes it the next that this thread acquires, if it is free then.
void tarn_accessor_prefer(tarn_accessor *accessor);

// Ends its loops, and moves a frozen accessor to the commit that another holds.
void tarn_accessor_follow(tarn_accessor *accessor, const tarn_accessor *leader);

// Gives each whatever working memory the other has grown, so that it does not matter which does what next.
// Running out of memory only leaves that for later.
void tarn_accessors_level(tarn_accessor *a, tarn_accessor *b);

// Ends its loops and its borrow. With `keep_writes`, what the loops wrote to copies is staged first.
void tarn_accessor_quiet(tarn_accessor *accessor, bool keep_writes);

// Empties the batch.
void tarn_accessor_discard(tarn_accessor *accessor);

// Frees the memory of those that are not in use, or with `all` the accessors themselves.
void tarn_accessors_free(tarn_world *world, bool all);

static inline tarn_access tarn_access_of(tarn_accessor *accessor) {
    return (tarn_access){&accessor->head, accessor->serial};
}

// NULL if it is finished.
static inline tarn_accessor *tarn_accessor_of(tarn_access access) {
    tarn_accessor *accessor = (tarn_accessor *)access.head;
    return LIKELY(accessor && access.serial && LOAD_RELAXED(accessor->serial) == access.serial) ? accessor
                                                                                                : NULL;
}

__attribute__((cold)) void tarn_explain_finished(tarn_access access);
__attribute__((cold)) void tarn_explain_refusal(const tarn_accessor *accessor, const tarn_comp *comp);
void tarn_accessor_end_borrow(tarn_accessor *accessor);

// Says why it cannot write `comp`, or with NULL change structure.
static inline tarn_status tarn_refuse_write(const tarn_accessor *accessor, const tarn_comp *comp) {
    tarn_explain_refusal(accessor, comp);
    return TARN_REFUSED;
}

// The start of every call.
ALWAYS_INLINE tarn_status tarn_enter(tarn_access access, tarn_accessor **accessor) {
    if (UNLIKELY(!(*accessor = tarn_accessor_of(access)))) {
        tarn_explain_finished(access);
        return TARN_INVALID;
    }
    if (UNLIKELY((*accessor)->borrowing)) tarn_accessor_end_borrow(*accessor);
    return TARN_OK;
}

// Whether its reads must look in its batch.
static inline bool tarn_sees_batch(const tarn_accessor *accessor) {
    return accessor->batch.changes.count && (accessor->settings & TARN_STAGES);
}

// Inline reads know nothing of batches, observers, borrows, copies or barriers.
static inline void tarn_accessor_allow_inline(tarn_accessor *accessor) {
    bool plain =
        !(accessor->observed | accessor->borrowing | accessor->epoch.fenced | accessor->open_copies) &&
        !tarn_sees_batch(accessor);
    STORE_RELAXED(accessor->head.fast_serial, plain && accessor->serial ? accessor->serial : UINT64_MAX);
}

// Enters its epoch, holding a snapshot, and returns that snapshot's commit.
ALWAYS_INLINE uint64_t tarn_read_begin(tarn_accessor *accessor) {
    uint64_t commit = accessor->settings & TARN_FROZEN
                          ? accessor->snapshot.commit
                          : tarn_snapshot_take(&accessor->world->history, &accessor->snapshot);
    tarn_epoch_enter(&accessor->epoch);
    return commit;
}

ALWAYS_INLINE void tarn_read_end(tarn_accessor *accessor) {
    tarn_epoch_leave(&accessor->epoch);
    if (!(accessor->settings & TARN_FROZEN))
        tarn_snapshot_release(&accessor->world->history, &accessor->snapshot);
}

// A read of the newest state that lost its passing snapshot just takes another.
static inline bool tarn_read_again(const tarn_accessor *accessor, tarn_status status) {
    return UNLIKELY(status == TARN_SNAPSHOT_TOO_OLD) && !(accessor->settings & TARN_FROZEN);
}

static inline tarn_status tarn_check_age(const tarn_accessor *accessor, uint64_t commit) {
    const tarn_history *history = &accessor->world->history;
    return tarn_revisions_check(history, &history->changes, commit);
}

// A row of a column, as tarn_page_get.
ALWAYS_INLINE tarn_status tarn_get_row(const tarn_accessor *accessor, tarn_column *column,
                                       const tarn_geometry *geometry, uint64_t row, tarn_intent intent,
                                       void **cell) {
    uint64_t page = tarn_page_of(geometry, row);
    TRY(tarn_page_get(column, page, intent, &accessor->epoch, cell));
    *cell = (char *)*cell + tarn_offset_of(geometry, row, page);
    return TARN_OK;
}

// Takes the commit latch and enters the epoch.
static inline void tarn_latched_begin(tarn_accessor *accessor) {
    tarn_lock(accessor->world, &accessor->world->commit_latch);
    tarn_epoch_enter(&accessor->epoch);
}

// Lets go of both. After a miss it fetches, and returns whether the step must be taken again.
static inline bool tarn_latched_again(tarn_accessor *accessor, tarn_status *status) {
    tarn_epoch_leave(&accessor->epoch);
    tarn_unlock(accessor->world, &accessor->world->commit_latch);
    if (UNLIKELY(accessor->reach.missed) && !(*status = tarn_reach_fetch(&accessor->reach))) return true;
    tarn_reach_release(&accessor->reach);
    return false;
}

// Claims rows for as long as its oldest loop or its borrow needs them.
void tarn_accessor_claim_rows(tarn_accessor *accessor);

// resolve.c
tarn_status tarn_resolve_new_component(tarn_accessor *accessor, const tarn_component *component,
                                       tarn_comp **comp);
tarn_status tarn_resolve_new_archetype(tarn_accessor *accessor, const tarn_archetype *archetype,
                                       tarn_arch **arch);

static inline tarn_known *tarn_known_entry(const tarn_accessor *accessor, const void *description) {
    for (uint64_t at = (uintptr_t)description * 0x9e3779b97f4a7c15 >> 40;; at++) {
        tarn_known *known = &accessor->known[at & accessor->known_mask];
        if (LIKELY(known->description == description) || !known->description) return known;
    }
}

ALWAYS_INLINE tarn_status tarn_resolve_component(tarn_accessor *accessor, const tarn_component *component,
                                                 tarn_comp **comp) {
    *comp = tarn_known_entry(accessor, component)->resolved;
    return LIKELY(*comp) ? TARN_OK : tarn_resolve_new_component(accessor, component, comp);
}

ALWAYS_INLINE tarn_status tarn_resolve_archetype(tarn_accessor *accessor, const tarn_archetype *archetype,
                                                 tarn_arch **arch) {
    *arch = tarn_known_entry(accessor, archetype)->resolved;
    return LIKELY(*arch) ? TARN_OK : tarn_resolve_new_archetype(accessor, archetype, arch);
}

// The same for calls that have no accessor. Either description may be left out, with its result.
tarn_status tarn_world_resolve(tarn_world *world, const tarn_archetype *archetype, tarn_arch **arch,
                               const tarn_component *component, tarn_comp **comp);

#endif
