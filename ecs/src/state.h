// The inside of a world: its components, its archetypes, and the columns that hold their rows.
//
// Latches, in the order they are taken:
//   - `playback_latch` belongs to the fence that is playing back what was handed in;
//   - `fence_latch` belongs to whoever has closed the gate (gate.h);
//   - `schema_latch` guards names, definitions, and the routes of queries. Its holder may wait for the disk;
//   - `commit_latch` orders commits, and guards whatever they change. Its holder never waits for the disk;
//   - `tree_latch` keeps readers out of the entity map's trees while their shape changes.
// Nobody waits for one of these inside an epoch.
#ifndef TARN_ECS_STATE_H
#define TARN_ECS_STATE_H

#include <tarn/ecs.h>
#include <tarn/progress.h>

#include "ecs/src/schema/layout.h"
#include "revision/src/deferred.h"
#include "revision/src/history.h"
#include "storage/src/btree.h"
#include "storage/src/store.h"

#define TARN_MAX_ROWS UINT32_MAX
#define TARN_KEY_LIMIT ((uint64_t)1 << 48)
#define TARN_POOL_HINTS 32

// A column's id, and the space of its revisions: 16 bits of route, 4 of kind, and 12 of component number.
typedef enum tarn_column_kind {
    TARN_VALUES_COLUMN = 0,
    TARN_ADDED_MASKS_COLUMN = 1, // for each cluster: an added component's present and enabled masks
    TARN_MASKS_COLUMN = 2,       // for each cluster: occupancy, then those two for each listed component
    TARN_IDS_COLUMN = 3,
    TARN_MAP_COLUMN = 4, // with route 0: the tree that takes over from nearly empty map pages
    TARN_DIRTY_COLUMN = 5,
    TARN_FRESH_COLUMN = 6,
} tarn_column_kind;

static inline uint32_t tarn_space_of(uint32_t route, tarn_column_kind kind, uint32_t component) {
    return route << 16 | (uint32_t)kind << 12 | component;
}

// What a name table chains.
typedef struct tarn_named {
    struct tarn_named *next;
    uint64_t hash;
} tarn_named;

// Zero is empty. It has at least as many buckets as names.
typedef struct tarn_names {
    tarn_named **buckets;
    uint64_t size, count;
} tarn_names;

typedef struct tarn_comp {
    const tarn_layout *layout; // replaced, atomically, only by one with other defaults
    const tarn_component *description;
    const char *name;
    uint32_t number, size, align, link_count;
    tarn_mode mode;
    bool watched, marked;            // its slots get fresh.h's marks; every one has them
    struct tarn_arch **link_targets; // for each of the layout's typed links
    struct tarn_slot *slots;         // in published archetypes, newest first
    struct tarn_idx *indexes;
    bool building; // under the commit latch: an index is being built, and commits that change it must wait
    bool staged;   // it has a unique index or a link rule, so no write lands in place
    tarn_named named;
} tarn_comp;

// One component in one archetype. The counters change under the commit latch, and are read with none.
typedef struct tarn_slot {
    tarn_comp *comp;
    struct tarn_arch *arch;
    tarn_column *values; // NULL for a tag
    tarn_column *masks;
    tarn_column *dirty; // NULL unless a fence must log its in-place writes
    tarn_column *fresh; // NULL unless watchers must hear of them
    tarn_geometry geometry, mask_geometry;
    uint32_t index;     // among the archetype's slots
    uint32_t mask_word; // of its present mask in a cluster's record; the enabled mask follows
    uint32_t space;
    tarn_mode mode;
    bool added;  // the archetype does not list it
    bool logged; // its values are stored
    uint64_t present, enabled;
    uint64_t value_commit, state_commit; // the last that changed a value, or a mask by add, remove or such
    uint32_t dirty_listed, fresh_listed;
    struct tarn_slot *next_dirty, *next_fresh, *next_of_comp;
} tarn_slot;

// Slots by component number, with linear probing. A larger one replaces it before it is half full.
typedef struct tarn_slot_index {
    uint64_t mask;
    tarn_slot *slots[];
} tarn_slot_index;

// Rows that can be given to new entities. All of it is under the commit latch.
typedef struct tarn_free_rows {
    bool known; // the holes that the world was opened with have been found
    bool compacting, has_pages_to_drop;
    tarn_bitset set;
    uint64_t count;
    uint64_t lowest;       // no free row is below it
    tarn_deferred waiting; // freed, but still visible to some reader
    uint64_t backlog,
        released_early; // how many backlog.c last left waiting; the newest commit of those it freed
    // What the current attempt at a commit has claimed. Nothing needs undoing if it fails.
    uint64_t attempt, next_hole, frees;
    uint64_t next_new; // one more than the next new row, or 0 before the first claim
} tarn_free_rows;

typedef struct tarn_arch {
    tarn_column *map, *ids, *masks;
    tarn_slot_index *index;
    tarn_slot **slots; // the listed ones first; a shared array
    uint64_t slot_count, slot_capacity;
    tarn_geometry mask_geometry;
    uint32_t route, listed;
    bool stored, closed;
    bool fills;  // what a spawn leaves out gets its default
    bool moving; // compaction is at work, and no loop may enter
    struct tarn_arch *parent;
    const char *name; // for messages; an unnamed one lists its components

    uint64_t rows, live;
    uint64_t most_rows;           // that it had before giving any up
    uint64_t population_commit;   // the last spawn or destroy
    uint64_t in_tree, tombstones; // its entries in the map's tree, and how many of those are dead
    uint64_t next_key;
    uint64_t key_gate; // keys below it can be issued without asking the journal
    uint64_t reserved_keys, promised_keys, promised_at; // the journal's
    tarn_free_rows free;
    uint64_t unswept_deaths, sweep_page;
    bool untidy;
    struct tarn_arch *next_untidy;

    tarn_archetype description;
    tarn_named named;
    // Under the schema latch: the version that made it or gave it its last slot, and its neighbours by that.
    uint64_t schema_version;
    struct tarn_arch *older, *newer;
} tarn_arch;

// Stands in for the journal's `reserve_keys` while a migration runs, since there is no journal yet.
typedef struct tarn_key_source {
    tarn_status (*reserve)(struct tarn_key_source *source, tarn_arch *arch, uint64_t end);
} tarn_key_source;

struct tarn_world {
    tarn_history history;
    tarn_latch commit_latch CACHE_ALIGNED;
    uint64_t attempts, structural_version, conflicts, rows_moved;
    tarn_arch *untidy; // those with freed rows or dead keys

    tarn_arch **archs CACHE_ALIGNED; // by route, with room for all; NULL where there is none
    tarn_comp **comps;
    uint32_t arch_count, comp_count;
    uint64_t schema_version; // grows with every new archetype or slot
    uint32_t program_version;
    VECTOR(uint64_t) outgrown; // fingerprints of definitions that migrations have replaced, oldest first
    tarn_store *store;
    struct tarn_journal *journal; // NULL in memory, and while the log is replayed
    struct tarn_watcher *watchers;
    struct tarn_indexes *indexes;
    struct tarn_bulk *bulk; // from the start of a bulk; it stays after that has ended
    // A bulk that was never published may have issued ids of archetypes that were lost with it. Whichever
    // takes a route up to this id's starts after its key.
    tarn_id forfeited;
    bool solitary, stored, read_only, replaying;
    bool in_step;                  // a migration's step is running
    tarn_key_source *key_source;   // during a migration, or NULL
    const tarn_progress *progress; // for building an index in a migration or a bulk, or NULL
    uint32_t gate_closed, timeout_ms;
    uint64_t batch_bytes, revision_bytes;
    tarn_env env;
    char *name;
    tarn_btree trees[2]; // for transient archetypes, and for stored ones
    struct tarn_accessor *accessors;
    struct tarn_accessor *pool_hints[TARN_POOL_HINTS];

    tarn_latch fence_latch CACHE_ALIGNED;
    tarn_signal gate_opened;
    uint64_t gate_crossings;
    uint64_t tick;
    uint64_t fence_commit; // the newest commit when the last tick ended
    bool written;          // a stored value has been written in place since then
    tarn_slot *dirty;      // those with writes that no fence has captured
    tarn_slot *fresh;      // those with writes that the watchers have not heard of
    VECTOR(struct tarn_dirty_group) capture;

    tarn_latch tree_latch, schema_latch;
    tarn_latch playback_latch;
    tarn_latch lists_latch; // guards the lists of queries and of buffers handed in; taken last
    struct tarn_submitted *submitted, *last_submitted, *spare_submitted;
    uint64_t submitted_bytes;
    tarn_names comp_names, arch_names;
    tarn_arch *newest_arch; // by schema version, so that a query looks only at what has changed
    struct tarn_query *queries;
    struct tarn_attachment *attachments; // see attach.h
    VECTOR(const void *) retired;        // replaced while readers might be using it; freed with the world
};

#define WORLD_FAIL(world, status, format, ...) FAIL(status, "%s: " format, (world)->name, ##__VA_ARGS__)

// How messages name an entity: its archetype and its key.
#define ENTITY_FORMAT "%s #%" PRIu64
#define ENTITY_ARGS(arch, id) (arch)->name, tarn_id_key(id)

// A single-threaded world takes no latch.
static inline void tarn_lock(tarn_world *world, tarn_latch *latch) {
    if (!world->solitary) tarn_latch_lock(&world->env, latch);
}

static inline void tarn_unlock(tarn_world *world, tarn_latch *latch) {
    if (!world->solitary) tarn_latch_unlock(&world->env, latch);
}

// Accessors keep their last change prepared until the next attempt at a commit. Call this before freeing
// pages.
static inline void tarn_end_streaks(tarn_world *world) {
    if (world->solitary) world->attempts++;
}

// For a latch whose holder may wait. `what` names that holder in the message.
tarn_status tarn_lock_patiently(tarn_world *world, tarn_latch *latch, const char *what);

static inline tarn_status tarn_lock_schema(tarn_world *world) {
    return tarn_lock_patiently(world, &world->schema_latch, "a declaration");
}

// Puts the world's name before the message of a failure.
static inline tarn_status tarn_in_world(const tarn_world *world, tarn_status status) {
    return status ? WORLD_FAIL(world, status, "%s", tarn_message()) : TARN_OK;
}

static inline tarn_arch *tarn_arch_of(const tarn_world *world, tarn_id id) {
    return LOAD(world->archs[tarn_id_route(id)]);
}

static inline bool tarn_arch_is(const tarn_arch *arch, const tarn_arch *ancestor) {
    while (arch && arch != ancestor) arch = arch->parent;
    return arch != NULL;
}

// NULL if no entity of the archetype has ever been given the component.
static inline tarn_slot *tarn_slot_find(const tarn_arch *arch, const tarn_comp *comp) {
    const tarn_slot_index *index = LOAD(arch->index);
    for (uint64_t at = comp->number;; at++) {
        tarn_slot *slot = LOAD(index->slots[at & index->mask]);
        if (!slot || slot->comp == comp) return slot;
    }
}

// `index` is below a slot count that the caller has loaded.
static inline tarn_slot *tarn_slot_at(const tarn_arch *arch, uint64_t index) {
    return LOAD(arch->slots)[index];
}

// The last commit that changed which rows hold what. It is stored before the change, so a reader that finds
// it no newer than its snapshot, after reading, has read the truth.
static inline uint64_t tarn_structure_stamp(const tarn_arch *arch) {
    ACQUIRE_FENCE();
    return LOAD(arch->map->directory.stamp);
}

// Inline reads do not look at masks, so they are turned away while any entity lacks the component. They
// never come to an added one.
ALWAYS_INLINE void tarn_slot_restamp(const tarn_slot *slot) {
    if (!slot->added && slot->values)
        STORE(slot->values->directory.stamp,
              slot->present == slot->arch->live ? slot->value_commit : TARN_NO_COMMIT);
}

// The revisions of all an archetype's masks are in one space. Each holds the old word and the bits that
// changed.
static inline uint32_t tarn_mask_space(const tarn_arch *arch) {
    return tarn_space_of(arch->route, TARN_MASKS_COLUMN, 0);
}

#define TARN_OCCUPANCY_CELL 0

// The cell of the enabled mask follows it.
static inline uint32_t tarn_present_cell(const tarn_slot *slot) {
    return 1 + 2 * slot->index;
}

static inline uint64_t tarn_mask_before(uint64_t word, const tarn_revision *revision) {
    return (word & ~revision->data[1]) | (revision->data[0] & revision->data[1]);
}

// The rows of a cluster that were spawned after `since`. As tarn_walk_begin.
static inline uint64_t tarn_born_since(const tarn_world *world, const tarn_arch *arch, uint64_t cluster,
                                       uint64_t since) {
    uint64_t born = 0;
    tarn_walk walk = tarn_walk_begin(&world->history.births, tarn_mask_space(arch), cluster, since);
    for (const tarn_revision *birth; (birth = tarn_walk_next(&walk));) born |= birth->data[0];
    return born;
}

// A row of a column, or a cluster's record of masks, through a reach. NULL on a miss.
ALWAYS_INLINE void *tarn_reach_row(tarn_reach *reach, tarn_column *column, const tarn_geometry *geometry,
                                   uint64_t row, bool write) {
    uint64_t page = tarn_page_of(geometry, row);
    char *data = write ? tarn_reach_write(reach, column, page) : (char *)tarn_reach_read(reach, column, page);
    return LIKELY(data) ? data + tarn_offset_of(geometry, row, page) : NULL;
}

// The same, as tarn_page_again.
ALWAYS_INLINE void *tarn_row_again(const tarn_column *column, const tarn_geometry *geometry, uint64_t row) {
    uint64_t page = tarn_page_of(geometry, row);
    char *data = tarn_page_again(column, page);
    return LIKELY(data) ? data + tarn_offset_of(geometry, row, page) : NULL;
}

// A timeout of 0 is the world's.
static inline tarn_deadline tarn_world_deadline(const tarn_world *world, uint32_t timeout_ms) {
    return tarn_deadline_in((uint32_t)or_default(timeout_ms, world->timeout_ms));
}

// The value of any component that was given none.
extern const char tarn_zeros[TARN_MAX_COMPONENT_SIZE];

#define TARN_IDS_PER_PAGE (TARN_PAGE_SIZE / 8)
static const tarn_geometry tarn_id_geometry = {8, TARN_IDS_PER_PAGE, ((uint64_t)1 << 63) / TARN_IDS_PER_PAGE};

// world.c. The first makes a world with no store, so that the caller can start one with the world's `env`.
tarn_status tarn_world_new(const tarn_world_options *options, tarn_world **made);
// The world owns `store` from here on, even on failure.
tarn_status tarn_world_set_store(tarn_world *world, tarn_store *store, bool stored);
// Once it is loaded and recovered.
void tarn_world_ready(tarn_world *world);
void tarn_world_free(tarn_world *world);

#endif
