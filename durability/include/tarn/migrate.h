// Schema change: what tarn_open does when the program's declarations differ from the world's.
//
// Most changes need nothing from here. A tarn_migration is for those that would lose data, and for those that
// only the program can work out:
//
//     static const tarn_drop drops[] = {{.component = "Hull", .field = "paint"}, {.archetype = "Raft"}};
//     static const tarn_upgrade upgrades[] = {
//         {TARN_COMPONENT_OF(Wallet0), TARN_COMPONENT_OF(Wallet), .convert = to_cents}};
//     tarn_migration migration = {TARN_DROPS(drops), TARN_UPGRADES(upgrades)};
//     options.migration = &migration;
//
// A migration is part of the open: it follows recovery, and is stored whole or not at all. Its functions run
// on the thread that opens, and the pointers that they are given last for the call.
#ifndef TARN_MIGRATE_H
#define TARN_MIGRATE_H

#include <tarn/durability.h>
#include <tarn/progress.h>

TARN_BEGIN_DECLS

// Something that the program gives up, by the name that it has in the world. One that is not there is
// ignored.
//
//   {.component = "Hull", .field = "crew.name"}   a field, which the declaration no longer has
//   {.component = "Hull"}                         a component, from every entity
//   {.archetype = "Raft"}                         an archetype, with its entities and its routing id
//   {.archetype = "Ship", .component = "Hull"}    one that it no longer lists, from it and its descendants
typedef struct tarn_drop {
    const char *archetype, *component, *field;
    // The program's version that drops it: it happens only to an older world, after the step of that version.
    // With one, the name can be declared again, and starts empty. With 0, it happens whenever the name is
    // found.
    uint32_t version;
    bool contents; // only what is stored of a component or an archetype, which is now declared as transient
    uint64_t reserved[2];
} tarn_drop;

// Takes a component from one revision to a higher one. An old revision is declared under another C name, with
// TARN_NAMED and TARN_REVISION. Upgrades chain, in any order, and automatic changes fill the gaps between
// them. A revision that rises while nothing else changes needs one, if only with no `convert`.
typedef struct tarn_upgrade {
    const tarn_component *from, *to;
    // Called for each entity that has the component. `to` starts with the fields that could be carried over
    // without loss, and defaults in the others. It must not call the world. NULL allows only automatic
    // changes.
    tarn_status (*convert)(void *context, tarn_id id, const void *from, void *to);
    uint64_t reserved[2];
} tarn_upgrade;

// A change that spans components or entities. It runs once, when a world passes `version`.
typedef struct tarn_step {
    uint32_t version;
    // `access` is a direct accessor. Nothing is logged, and a failure takes back the whole migration.
    // Whatever it opens, such as a query or a transaction, ends when it returns. It may be NULL if there is a
    // `schema`, which older worlds then only pass through.
    tarn_status (*run)(void *context, tarn_access access);
    // What the world is changed to first. By default that is the program's schema, less its new unique
    // indexes. The components and archetypes that this version or a later one drops are still there.
    // Once a step has one, every earlier step needs one too.
    tarn_schema schema;
    // `access` is a bulk's instead, as in <tarn/bulk.h>: a spawn or a destroy may be of any size, and no
    // other accessor can be opened.
    bool bulk;
    uint64_t reserved[2];
} tarn_step;

// Zero means none. It is not used once the open has returned.
typedef struct tarn_migration {
    // The program's own number for its schema, which a new world takes with no step run. A world of a higher
    // version is refused. A program that gives none can open such a world, but changes nothing that it has.
    uint32_t version;
    const tarn_drop *drops;
    size_t drop_count;
    const tarn_upgrade *upgrades;
    size_t upgrade_count;
    const tarn_step *steps; // in order of version
    size_t step_count;
    void (*on_change)(void *context, const char *change); // is told of each change, in one line for people
    void *context;                                        // for that, the upgrades and the steps
    tarn_progress progress;
    uint64_t reserved[8];
} tarn_migration;

// For the initialiser of a tarn_migration, from arrays. A pointer does not compile.
#define TARN_DROPS(array) .drops = (array), .drop_count = TARN_PP_ARRAY_SIZE(array) / sizeof(tarn_drop)
#define TARN_UPGRADES(array) \
    .upgrades = (array), .upgrade_count = TARN_PP_ARRAY_SIZE(array) / sizeof(tarn_upgrade)
#define TARN_STEPS(array) .steps = (array), .step_count = TARN_PP_ARRAY_SIZE(array) / sizeof(tarn_step)

typedef struct tarn_preview_report {
    bool needed;      // the open would migrate. Additions alone do not count.
    uint32_t version; // the world's, before
    uint64_t changes; // as `on_change` heard of them
    uint64_t steps, values_rewritten, indexes_built, entities_dropped;
    uint64_t links_cleared; // they named dead entities, which their types or rules no longer allow
    uint64_t reserved[8];
} tarn_preview_report;

// Says what tarn_open would do with these options, or why it would refuse, and changes no byte. It rehearses
// the migration, upgrades and steps included, in the cache and a temporary file. The ids that its
// steps spawn are provisional. `report` may be NULL.
tarn_status tarn_preview(const tarn_open_options *options, tarn_preview_report *report);

TARN_END_DECLS

#endif
