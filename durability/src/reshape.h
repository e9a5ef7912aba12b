// One reshaping of a recovered world to one schema. A migration is one, or one for each step and one more.
//
// It is planned from the catalog alone. Then the world's components and archetypes are made afresh, and take
// over the old ones' columns, or get them rewritten. Nothing else is running and nothing is logged, and no
// root reaches a page that it writes: so after a failure, the world is simply freed.
#ifndef TARN_DURABILITY_RESHAPE_H
#define TARN_DURABILITY_RESHAPE_H

#include "durability/src/recipe.h"
#include "durability/src/roster.h"
#include "ecs/src/index/index_state.h"

// Where one of the program's drops stands.
typedef struct tarn_drop_state {
    bool pending;   // the world is old enough for it, and it has not happened
    bool due;       // it happens in this reshaping
    uint32_t route; // of the archetype that it takes a component from, once it has cause to
} tarn_drop_state;

// What the reshapings of one open share.
typedef struct tarn_migrator {
    tarn_world *world;
    tarn_migration migration;
    tarn_drop_state *drops;
    bool newer; // the program's version shows that it is not going back
    tarn_preview_report report;
    char first_change[TARN_MESSAGE_SIZE]; // that is not an addition
} tarn_migrator;

typedef struct tarn_comp_plan {
    tarn_recipe recipe; // it has no hops unless the declaration differs
    struct tarn_reshape *reshape;
    tarn_comp *old; // NULL if it is new
    const tarn_component *declared;
    tarn_layout *layout; // its new one, until the world has it
    uint32_t number;     // its new one
    bool dropped;
    bool staged;       // it will have a unique index or a link rule
    bool keys_changed; // its indexes no longer describe its holders and their values
} tarn_comp_plan;

typedef struct tarn_arch_plan {
    tarn_arch *old; // NULL if it is new
    const tarn_archetype *declared;
    tarn_outline outline;
    VECTOR(uint32_t) own; // as the outline's numbers
    bool dropped;
    char made_name[32]; // for an unnamed one whose set has come to be another's
} tarn_arch_plan;

typedef struct tarn_index_plan {
    char name[TARN_MAX_NAME + 1], paths[TARN_MAX_KEY_FIELDS][TARN_MAX_INDEX_PATH + 1];
    uint32_t flags, scope;
    tarn_comp_plan *comp;
    uint32_t number; // that of the stored index whose keys are the same, or 0
} tarn_index_plan;

typedef struct tarn_reshape {
    tarn_migrator *migrator;
    tarn_world *world;
    const tarn_roster *roster;
    bool last;          // no step follows
    bool defers_unique; // new unique indexes wait for the last

    // The world's by number and by route less one, and then the new ones.
    VECTOR(tarn_comp_plan) comps;
    VECTOR(tarn_arch_plan) archs;
    VECTOR(tarn_index_plan) indexes;
    VECTOR(tarn_comp_plan *) by_number; // by new number
    bool changes;                       // more than additions
    bool moves_targets;                 // an archetype loses its entities or its parent
    bool renames_targets;               // so a link's type may be another archetype of the same name
    bool detached;                      // the old components and archetypes are its own
    tarn_accessor *accessor;
    char *buffers;
} tarn_reshape;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH(item, vector)                                                                               \
    for (__auto_type item = (vector).items; (vector).count && (item) != (vector).items + (vector).count; \
         (item)++)
// NOLINTEND(bugprone-macro-parentheses)

// migrate.c

// Tells the program of a change. An addition is one that tarn_declare can make.
__attribute__((format(printf, 3, 4))) void tarn_migrator_note(tarn_migrator *migrator, bool addition,
                                                              const char *format, ...);
#define NOTE_CHANGE(reshape, ...) \
    ((reshape)->changes = true, tarn_migrator_note((reshape)->migrator, false, __VA_ARGS__))
#define NOTE_ADDITION(reshape, ...) tarn_migrator_note((reshape)->migrator, true, __VA_ARGS__)

// plan_components.c, plan_archetypes.c and plan_indexes.c, in that order.
tarn_status tarn_plan_components(tarn_reshape *reshape);
tarn_status tarn_plan_archetypes(tarn_reshape *reshape);
tarn_status tarn_plan_indexes(tarn_reshape *reshape);

// plan_names.c

// NULL is no name.
static inline bool tarn_same_name(const char *a, const char *b) {
    return a && b && !strcmp(a, b);
}

// The stored name that a declared component or archetype continues, or NULL.
const char *tarn_plan_source(const tarn_reshape *reshape, bool archetype, const tarn_enrolled *declared);
// For one that continues none: refuses a name that the world has left, or a previous name that is being
// dropped.
tarn_status tarn_plan_check_new(const tarn_reshape *reshape, bool archetype, const tarn_enrolled *declared);
// For one whose name is stored, and so is its previous name, which is older, has `entities`, and is neither
// declared nor dropped: a program ran without the rename, and left the data behind.
tarn_status tarn_refuse_late_rename(const tarn_reshape *reshape, bool archetype, const char *name,
                                    const char *was, uint64_t entities);
// Whether a drop of the whole component or archetype of that stored name is due.
bool tarn_plan_drops(const tarn_reshape *reshape, bool archetype, const char *name);
// A drop may call a renamed component or archetype by either name.
bool tarn_comp_answers_to(const tarn_comp_plan *plan, const char *name);
bool tarn_arch_answers_to(const tarn_arch_plan *plan, const char *name);
// For one that answers to the name: whether a rename has the name mean one thing in the world, and another in
// the schema.
bool tarn_comp_trades(const tarn_comp_plan *plan, const char *name);
bool tarn_arch_trades(const tarn_reshape *reshape, const tarn_arch_plan *plan, const char *name);
#define TARN_ORDER_UNKNOWN \
    ", so which came first cannot be told: put a tarn_step with its own schema between them"
// Whether the program gives up the stored contents of one of the two.
bool tarn_plan_gives_up(const tarn_reshape *reshape, const tarn_comp_plan *comp, const tarn_arch_plan *arch);

// outgrown.c. A world remembers the definitions and names that it has left behind, by their fingerprints, so
// that it knows an older program even if that has no numbers.
uint64_t tarn_print_of_name(bool archetype, const char *name);
uint64_t tarn_print_of_component(const tarn_component *component);
uint64_t tarn_print_of_archetype(const tarn_archetype *archetype);
uint64_t tarn_print_of_index(const tarn_index *index);
bool tarn_is_outgrown(const tarn_world *world, uint64_t print);
// TARN_SCHEMA_MISMATCH if the world has left it behind, unless the program's version is higher.
tarn_status tarn_refuse_outgrown(const tarn_migrator *migrator, uint64_t print, const char *what,
                                 const char *name);
// It does nothing if the two are the same.
tarn_status tarn_outgrow(tarn_world *world, uint64_t before, uint64_t after);

// reshape.c
tarn_status tarn_reshape_apply(tarn_reshape *reshape);
void tarn_reshape_free(tarn_reshape *reshape);

// reshape_rows.c

#define TARN_RESHAPE_BUFFERS (4 * (size_t)TARN_MAX_COMPONENT_SIZE)

// Before the new archetypes open their columns: moves the old one's out of their way.
tarn_status tarn_rows_set_aside(tarn_reshape *reshape, const tarn_arch *old);
// Once they exist: refuses what only the new archetype shows to be a loss.
tarn_status tarn_rows_check(const tarn_reshape *reshape, const tarn_arch_plan *plan);
// Gives the new archetype the old one's entities, and frees the pages that it does not take over.
tarn_status tarn_rows_carry(tarn_reshape *reshape, tarn_arch *old);

// reshape_pages.c

// Accepts NULL.
tarn_status tarn_column_empty(tarn_column *column);
// The present and enabled masks are of occupied rows only, and are empty if `slot` is NULL.
tarn_status tarn_cluster_read(const tarn_reshape *reshape, const tarn_arch *arch, const tarn_slot *slot,
                              uint64_t cluster, uint64_t *occupied, uint64_t masks[2]);
// The rows lie in one page.
tarn_status tarn_cells_read(const tarn_reshape *reshape, tarn_column *column, const tarn_geometry *geometry,
                            uint64_t row, uint64_t count, void *cells);
tarn_status tarn_cells_write(const tarn_reshape *reshape, tarn_column *column, const tarn_geometry *geometry,
                             uint64_t row, size_t offset, const void *bytes, size_t size);
// Reports progress now and then, through a slot's clusters.
tarn_status tarn_cluster_report(const tarn_reshape *reshape, const char *doing, const tarn_arch *arch,
                                const tarn_slot *slot, uint64_t cluster);

// reshape_links.c: once every entity is in place, holds the links that may have been upset to their types and
// rules.
tarn_status tarn_links_mend(tarn_reshape *reshape, tarn_comp_plan *plan);

#endif
