// An open loop. It visits the matching archetypes by route and their rows in order, and then the entities
// that its accessor had spawned in its batch, whose rows are their places in each spawn.
//
// It claims the commit at which it started: no row is reused while it is open, and rows born since are left
// out.
#ifndef TARN_ECS_LOOP_H
#define TARN_ECS_LOOP_H

#include "ecs/src/dirty.h"
#include "ecs/src/loop/pick.h"
#include "ecs/src/loop/query.h"

#define TARN_MAX_RUN TARN_IDS_PER_PAGE

// Split loops deal out blocks of this many rows in turn, which needs no agreement on any archetype's size.
#define TARN_SHARE_ROWS 2048

// One term of the query, in the current archetype and run.
typedef struct tarn_loop_term {
    tarn_slot *slot;  // NULL if the archetype has none
    uint64_t enabled; // in the evaluated cluster
    void *data;       // what this step has handed out
    tarn_dirty_page *marks;
    char *buffer; // a page for a copy of the run, one for how the copy started, and a bit for each marked row
} tarn_loop_term;

typedef enum tarn_column_use { TARN_TO_READ, TARN_TO_WRITE_ALL, TARN_TO_WRITE_MARKED } tarn_column_use;

// Enough of a term to find its next values in a load or two. See loop_lanes.c.
typedef struct tarn_lane {
    const tarn_component *declared;
    // The page that the loop holds, and how many of its rows are ready for reading and for writing.
    char *data;
    uint64_t first_row;
    uint32_t rows[2];
    tarn_dirty_page *marks; // NULL if the values are not stored
    uint64_t passage;       // its accessor's, when it was opened for writing
    tarn_geometry geometry;
    uint32_t bit;
    bool more; // another lane follows
    bool readable, writable;
    uint8_t extent_pages; // 0 if it has found no extent
    const tarn_extent *extent;
    char *base;
    uint64_t first_page, marks_page;
} CACHE_ALIGNED tarn_lane;

#define TARN_AHEAD_EDGES 512

typedef struct tarn_loop {
    uint64_t serial; // 0 when closed
    tarn_accessor *accessor;
    tarn_world *world;
    uint64_t next_row, rows;
    // The current step. Each mask has a bit for each term.
    uint64_t first, count;
    uint32_t used, written;

    // Each run flushes the processor's first cache, so a step costs mostly the depth of the pointers it
    // follows. While cruising, steps and columns that are like the last ones follow none that they can
    // avoid.
    bool cruising, scattered;
    bool writing; // through the gate
    uint32_t lane_count;
    const uint64_t *structure_stamp;
    uint64_t settled_until; // the newest stamp at which the archetype is still as it was surveyed
    const tarn_id *ids;
    uint32_t copied, marked;
    uint32_t entered_rows; // how many the archetype had when the loop came to it; a fence reads it
    uint64_t to, from;     // its range: see loop_range.h. `to` is 0 if it has none.
    uint32_t step_enabled; // the run has the component
    bool shares_copies;    // it counts in its accessor's open_copies
    uint64_t step_matches, last_found;
    // If it is scattered: the first row and the end of each run that is yet to come before `ahead_end`.
    const uint32_t *next_edge, *last_edge;
    uint64_t ahead_end;
    tarn_lane lanes[TARN_MAX_TERMS];

    const tarn_query *query;
    uint64_t uses, start;
    uint32_t readable, writable; // the terms whose columns its accessor's permit allows
    tarn_loop_options options;
    tarn_loop_plan plan; // its offset and limit count down
    tarn_intent intent;  // whether a miss should load the pages that follow. A sifter may change it.
    bool planned;        // the plan is not empty
    tarn_arch *arch;
    uint32_t route;             // of the archetype whose rows it is in, or 0. Compaction reads it.
    uint32_t last_route;        // the highest that it has entered
    uint32_t spawn, last_spawn; // in the batch, plus one; those past the last came after the start
    bool dense;                 // every row passes the filter, or with a picker every live one; all are alike
    bool siftable;   // it was settled when surveyed, and the rows that pass the filter are all alike
    uint32_t uneven; // if so, the terms that some live rows have enabled and others do not
    bool holes;      // and whether occupancy can rule out a row that those let through
    uint64_t widest; // the most rows that every column has in one page

    // The evaluated cluster, which holds while the archetype's structure and the batch stay as they were.
    uint64_t cluster, stamp, changes;
    uint64_t occupied, filtered;
    uint64_t matches;  // those of the filtered rows that the plan lets through, as of this step
    uint64_t unplaced; // rows with an in-place value that is still in the batch

    tarn_loop_term cursors[TARN_MAX_TERMS];
    void *held[TARN_MAX_TERMS + 2]; // the last page of each term, and two of ids
    tarn_holder holder;
    tarn_id spawned_ids[64];
    uint32_t next_pick, pick_count;
    tarn_id picks[64];
    uint32_t edges[TARN_AHEAD_EDGES];
} tarn_loop;

// Makes one of the accessor's places for a loop.
tarn_status tarn_loop_add(tarn_accessor *accessor, size_t index);

// In the epoch, which it may leave meanwhile. The caller has published what keeps the next compaction out.
tarn_status tarn_await_compaction(tarn_accessor *accessor, const tarn_arch *arch);

// With `keep_writes`, what was written to copies is staged first.
tarn_status tarn_loop_close(tarn_loop *loop, bool keep_writes);

// The iterator's loop, or NULL with `it` failed.
tarn_loop *tarn_loop_lost(tarn_iter *it);

ALWAYS_INLINE tarn_loop *tarn_loop_of(tarn_iter *it) {
    if (UNLIKELY(!it || !it->loop || it->loop->serial != it->serial)) return tarn_loop_lost(it);
    if (UNLIKELY(it->loop->accessor->borrowing)) tarn_accessor_end_borrow(it->loop->accessor);
    return it->loop;
}

// Whether the iterator's loop is cruising, and its accessor has no batch, borrow or copy to consider.
ALWAYS_INLINE bool tarn_loop_cruises(const tarn_iter *it) {
    const tarn_loop *loop = it ? it->loop : NULL;
    return loop && loop->serial == it->serial && loop->cruising &&
           LOAD_RELAXED(loop->accessor->head.fast_serial) != UINT64_MAX;
}

// Ends the loop with `status`, which may be TARN_OK. Returns NULL.
void *tarn_loop_stop(tarn_iter *it, tarn_status status);

void tarn_loop_stop_writing(tarn_loop *loop);

ALWAYS_INLINE void tarn_loop_set_step(tarn_loop *loop, uint64_t first, uint64_t end) {
    loop->first = first;
    loop->count = end - first;
    loop->next_row = end;
}

// The next archetype whose rows it is to visit, or 0.
static inline uint32_t tarn_loop_next_route(const tarn_loop *loop) {
    uint32_t route = loop->spawn ? 0 : tarn_query_next_route(loop->query, loop->last_route);
    return UNLIKELY(loop->to) && route > loop->to >> 32 ? 0 : route;
}

// tarn_next, for any loop.
bool tarn_loop_step(tarn_iter *it);

// loop_cruise.c: lets the steps that follow an ordinary one take the short way, if they can.
void tarn_loop_start_cruising(tarn_loop *loop);

// Finds the next step by going through the rows, or leaves `loop->count` zero at the end.
tarn_status tarn_loop_advance(tarn_loop *loop);
// Sets which slots of a cluster's step match.
void tarn_loop_set_matches(tarn_loop *loop, uint64_t matches);

// These two run between tarn_read_begin, which gave `commit`, and tarn_read_end.

// Goes into the archetype's rows, or into `loop->spawn` if that is set.
tarn_status tarn_loop_enter(tarn_loop *loop, tarn_arch *arch);
// Makes a step of as many as it can of `count` rows in one cluster, unless the first does not match.
tarn_status tarn_loop_gather(tarn_loop *loop, uint64_t commit, uint64_t first, uint64_t count);

// pick.c

// tarn_loop_advance for a loop with a plan.
tarn_status tarn_loop_advance_planned(tarn_loop *loop);
void tarn_loop_plan_close(tarn_loop_plan plan, tarn_accessor *accessor);

// loop_match.c. Between tarn_read_begin, which gave `commit`, and tarn_read_end.

// Sets up the cursors for `loop->arch`.
void tarn_loop_survey(tarn_loop *loop);
// Works out which rows of a cluster pass the filter.
tarn_status tarn_loop_evaluate(tarn_loop *loop, uint64_t commit, uint64_t cluster);
// Moves `next_row` past clusters where nobody has a required added component.
tarn_status tarn_loop_skip_empty(tarn_loop *loop);

// loop_ahead.c, in the same epoch.

// The first three read a mask for each of `count` clusters, up to a share's worth, straight from the pages.
// What they give is right if the loop is settled both before and after, or else for the clusters that the
// batch has not touched and that the last, called afterwards, leaves in `count`.
tarn_status tarn_loop_filter_ahead(tarn_loop *loop, uint64_t first, uint64_t count, uint64_t *masks);
// The same for a siftable loop, reading only the masks that differ. It is right if the loop is still settled.
tarn_status tarn_loop_filter_settled(tarn_loop *loop, uint64_t first, uint64_t count, uint64_t *masks);
// Clears the rows where the term is not enabled.
tarn_status tarn_loop_keep_enabled(tarn_loop *loop, uint32_t term, uint64_t first, uint64_t count,
                                   uint64_t *masks);
tarn_status tarn_loop_trim_revised(const tarn_loop *loop, uint64_t commit, uint64_t first, uint64_t *count);

// loop_columns.c

// Sets `loop->ids`.
tarn_status tarn_loop_find_ids(tarn_loop *loop);
// A column of the step, for any loop.
void *tarn_loop_column(tarn_iter *it, const tarn_component *component, tarn_column_use use);

// loop_lanes.c, while cruising.

// Turns the lanes to `loop->arch`, and closes those that do not suit it.
void tarn_lanes_aim(tarn_loop *loop);
// The term's column has been given in place.
void tarn_lane_open(tarn_loop *loop, uint32_t term, bool write);

// loop_copies.c

// Whether the batch holds any of the step's values of a term.
tarn_status tarn_loop_holds_values(tarn_loop *loop, uint32_t term, bool *holds);
// Makes the term's cursor a copy of the step's values.
tarn_status tarn_loop_copy(tarn_loop *loop, uint32_t term, bool write);
// Takes in what was written to copies. Values that land in place are kept in any case.
tarn_status tarn_loop_end_copies(tarn_loop *loop, bool keep_staged);
tarn_status tarn_loop_need_buffer(tarn_loop *loop, uint32_t term);
void tarn_loop_free_buffers(tarn_loop *loop);

// The pages that a term's runs must stay within. Another system's command may make the slot at any moment, so
// a system's runs are cut as if it were there.
static inline tarn_geometry tarn_term_geometry(const tarn_loop *loop, uint32_t term) {
    const tarn_slot *slot = loop->cursors[term].slot;
    if (LIKELY(slot)) return slot->geometry;
    return tarn_geometry_of(loop->accessor->permit ? loop->query->terms[term].comp->size : 0);
}

static inline uint64_t *tarn_copy_marks(const tarn_loop_term *cursor) {
    return (uint64_t *)(void *)(cursor->buffer + 2 * (size_t)TARN_PAGE_SIZE);
}

static inline tarn_id tarn_loop_spawned_id(const tarn_loop *loop, uint64_t row) {
    return loop->accessor->batch.changes.items[loop->spawn - 1].id + (row << 16);
}

// Whether the accessor's own changes may touch the current archetype.
static inline bool tarn_loop_sees_values(const tarn_loop *loop) {
    return tarn_sees_batch(loop->accessor) && loop->accessor->batch.routes & bit_of(loop->arch->route);
}

// Whether they may include values of the slot. A spawn may leave zeros, which are not kept as values.
static inline bool tarn_loop_may_hold(const tarn_loop *loop, const tarn_slot *slot) {
    return loop->spawn ||
           (loop->accessor->batch.valued & bit_of(slot->comp->number) && tarn_loop_sees_values(loop));
}

// Whether they may change which of its rows match.
static inline bool tarn_loop_sees_structure(const tarn_loop *loop) {
    return loop->accessor->batch.structural && tarn_loop_sees_values(loop);
}

ALWAYS_INLINE bool tarn_loop_still_dense(const tarn_loop *loop) {
    if (!loop->dense || tarn_loop_sees_structure(loop)) return false;
    return loop->accessor->settings & TARN_FROZEN || tarn_structure_stamp(loop->arch) <= loop->start;
}

// Whether the pages' masks are those that the loop must see, or it needs none.
static inline bool tarn_loop_is_settled(tarn_loop *loop) {
    return (loop->dense = tarn_loop_still_dense(loop)) ||
           (!tarn_loop_sees_structure(loop) && tarn_structure_stamp(loop->arch) <= loop->start);
}

// As tarn_read_again, unless the births since the loop's start are lost too.
static inline bool tarn_loop_reads_again(const tarn_loop *loop, tarn_status status) {
    return tarn_read_again(loop->accessor, status) && loop->start >= LOAD(loop->world->history.births.floor);
}

#endif
