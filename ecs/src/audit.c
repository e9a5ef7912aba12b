// The map and the rows must name the same pairs of key and row. Looking each one up in the other would read
// a large world at random, so the first pass reads both in order and compares sums of hashes. Only an
// archetype whose sums differ gets the second pass, which looks up every pair to say which are wrong.
//
// Loops go over the pages that exist, so that a false counter costs no time.
#include "ecs/src/audit.h"

#include "ecs/src/entity_map.h"
#include "ecs/src/index/index_state.h"
#include "ecs/src/link/link.h"
#include "foundation/src/checksum.h"

typedef struct tally {
    uint64_t balance; // the hashes of the map's pairs, less those of the rows'
    uint64_t in_tree, tombstones, at_home;
    bool unreadable;
} tally;

typedef struct census {
    tarn_world *world;
    tarn_accessor *accessor;
    tarn_audit *audit;
    tally *tallies; // by route
    uint32_t *map_page;
    bool looking_up; // the second pass
    uint64_t entities;
} census;

#define BLAME_ROW(c, column, geometry, row, ...) \
    tarn_audit_blame((c)->audit, (column), tarn_page_of((geometry), (row)), __VA_ARGS__)

static tarn_status copy_row(const census *c, tarn_column *column, const tarn_geometry *geometry, uint64_t row,
                            size_t word, void *out, size_t size) {
    uint64_t page = tarn_page_of(geometry, row);
    return tarn_page_copy(column, page, c->looking_up ? TARN_FOR_READ : TARN_FOR_SCAN, &c->accessor->epoch,
                          tarn_offset_of(geometry, row, page) + word * 8, out, size);
}

static tarn_status read_occupancy(const census *c, const tarn_arch *arch, uint64_t cluster, uint64_t *rows) {
    return copy_row(c, arch->masks, &arch->mask_geometry, cluster, 0, rows, sizeof *rows);
}

// The lowest cluster from `cluster` on whose page exists, or one that is past every row.
static uint64_t next_cluster(tarn_column *masks, const tarn_geometry *geometry, uint64_t cluster) {
    if (cluster % geometry->per_page) return cluster;
    uint64_t page = tarn_column_next_page(masks, cluster / geometry->per_page);
    return page == TARN_NO_PAGE ? UINT64_MAX : page * geometry->per_page;
}

#define EACH_CLUSTER(masks, geometry)                                                                    \
    for (uint64_t cluster = 0; (cluster = next_cluster(masks, geometry, cluster)) <= TARN_MAX_ROWS / 64; \
         cluster++)

static uint64_t hash_of(uint64_t key, uint64_t row) {
    return tarn_checksum(&key, sizeof key, row);
}

static void check_count(const census *c, const tarn_arch *arch, const char *what, const char *component,
                        uint64_t counted, uint64_t found) {
    if (counted == found) return;
    tarn_fail(TARN_CORRUPT, "the catalog gives %s %" PRIu64 " %s%s, and there are %" PRIu64, arch->name,
              counted, what, component, found);
    tarn_audit_note(c->audit, tarn_catalog_damaged(c->world->store, tarn_message()));
}

// One entry of the map, which `page` of `column` holds.
static tarn_status check_entry(census *c, const tarn_arch *arch, uint64_t key, uint64_t row,
                               tarn_column *column, uint64_t page) {
    if (!c->looking_up) {
        c->tallies[arch->route].balance += hash_of(key, row);
        if (!key || key >= arch->next_key)
            tarn_audit_blame(c->audit, column, page,
                             "the map holds " ENTITY_FORMAT ", which was never issued", arch->name, key);
        return TARN_OK;
    }
    uint64_t occupied;
    tarn_id id;
    TRY(read_occupancy(c, arch, row / 64, &occupied));
    TRY(copy_row(c, arch->ids, &tarn_id_geometry, row, 0, &id, sizeof id));
    if (!(occupied & bit_of(row)) || id != tarn_id_make((uint16_t)arch->route, key))
        tarn_audit_blame(c->audit, column, page,
                         "the map puts " ENTITY_FORMAT " in row %" PRIu64 ", which %s", arch->name, key, row,
                         occupied & bit_of(row) ? "holds another id" : "is empty");
    return TARN_OK;
}

static bool is_due(const census *c, const tarn_arch *arch) {
    const tally *sums = &c->tallies[arch->route];
    return arch->stored && !sums->unreadable && (!c->looking_up || sums->balance);
}

static tarn_status check_tree_entry(void *context, const void *stored_key, const void *value, uint64_t page) {
    census *c = context;
    tarn_column *column = c->world->trees[true].column;
    uint64_t key;
    uint32_t entry, twin = 0;
    memcpy(&key, stored_key, sizeof key);
    memcpy(&entry, value, sizeof entry);
    key = __builtin_bswap64(key);
    const tarn_arch *arch = c->world->archs[key / TARN_KEY_LIMIT];
    if (!c->looking_up && (!arch || !arch->stored))
        tarn_audit_blame(c->audit, column, page,
                         "the map's tree holds route %" PRIu64 ", which is not stored", key / TARN_KEY_LIMIT);
    if (!arch || !is_due(c, arch)) return TARN_OK;
    key %= TARN_KEY_LIMIT;
    c->tallies[arch->route].in_tree++;
    c->tallies[arch->route].tombstones += !entry;
    if (!entry) return TARN_OK;
    if (c->looking_up)
        TRY(tarn_page_copy(arch->map, key / TARN_KEYS_PER_PAGE, TARN_FOR_READ, &c->accessor->epoch,
                           key % TARN_KEYS_PER_PAGE * sizeof twin, &twin, sizeof twin));
    if (twin)
        tarn_audit_blame(c->audit, column, page, "both the map and its tree hold " ENTITY_FORMAT, arch->name,
                         key);
    return check_entry(c, arch, key, entry - 1, column, page);
}

static tarn_status check_map(census *c, const tarn_arch *arch) {
    for (uint64_t page = tarn_column_next_page(arch->map, 0); page != TARN_NO_PAGE;
         page = tarn_column_next_page(arch->map, page + 1)) {
        TRY(tarn_page_copy(arch->map, page, TARN_FOR_SCAN, &c->accessor->epoch, 0, c->map_page,
                           TARN_PAGE_SIZE));
        for (size_t i = 0; i < TARN_KEYS_PER_PAGE; i++)
            if (c->map_page[i])
                TRY(check_entry(c, arch, page * TARN_KEYS_PER_PAGE + i, c->map_page[i] - 1, arch->map, page));
    }
    return TARN_OK;
}

static tarn_status check_row(census *c, const tarn_arch *arch, uint64_t row, tarn_id id) {
    if (!c->looking_up) {
        c->tallies[arch->route].balance -= hash_of(tarn_id_key(id), row);
        c->tallies[arch->route].at_home += row < arch->map->directory.at_home && tarn_id_key(id) == row + 1;
        if (tarn_id_route(id) != arch->route)
            BLAME_ROW(c, arch->ids, &tarn_id_geometry, row, "row %" PRIu64 " of %s holds an id of route %u",
                      row, arch->name, tarn_id_route(id));
        if (row >= arch->rows)
            BLAME_ROW(c, arch->masks, &arch->mask_geometry, row / 64,
                      "row %" PRIu64 " of %s is occupied, and is past the last", row, arch->name);
        return TARN_OK;
    }
    uint32_t entry = 0;
    tarn_epoch_enter(&c->accessor->epoch);
    tarn_status status = tarn_entity_map_read(c->accessor, arch, id, &entry);
    tarn_epoch_leave(&c->accessor->epoch);
    if (!status && entry != row + 1)
        BLAME_ROW(c, arch->ids, &tarn_id_geometry, row,
                  "row %" PRIu64 " holds " ENTITY_FORMAT ", which the map %s", row, ENTITY_ARGS(arch, id),
                  entry ? "puts elsewhere" : "lacks");
    return status;
}

static tarn_status check_rows(census *c, const tarn_arch *arch, uint64_t *live) {
    EACH_CLUSTER(arch->masks, &arch->mask_geometry) {
        uint64_t occupied;
        tarn_id ids[64];
        TRY(read_occupancy(c, arch, cluster, &occupied));
        if (occupied) TRY(copy_row(c, arch->ids, &tarn_id_geometry, cluster * 64, 0, ids, sizeof ids));
        for (; occupied; occupied &= occupied - 1, ++*live)
            TRY(check_row(c, arch, cluster * 64 + lowest_bit(occupied), ids[lowest_bit(occupied)]));
    }
    return TARN_OK;
}

// The rows among `rows` that have no page for their values.
static uint64_t without_values(const tarn_slot *slot, uint64_t cluster, uint64_t rows) {
    uint64_t lacking = 0, step = min_u64(slot->geometry.per_page, 64);
    for (uint64_t at = 0; rows && slot->logged && slot->values && at < 64; at += step) {
        uint64_t page = tarn_page_of(&slot->geometry, cluster * 64 + at), part = rows & bit_span(at, step);
        if (part && tarn_column_next_page(slot->values, page) != page) lacking |= part;
    }
    return lacking;
}

static void expect_none(const census *c, const tarn_slot *slot, uint64_t cluster, uint64_t rows,
                        const char *problem) {
    for (; rows; rows &= rows - 1)
        BLAME_ROW(c, slot->masks, &slot->mask_geometry, cluster, "in row %" PRIu64 " of %s, %s %s",
                  cluster * 64 + lowest_bit(rows), slot->arch->name, slot->comp->name, problem);
}

static tarn_status check_slot(const census *c, const tarn_slot *slot) {
    const tarn_arch *arch = slot->arch;
    uint64_t present = 0, enabled = 0;
    EACH_CLUSTER(slot->masks, &slot->mask_geometry) {
        uint64_t occupied, masks[2];
        TRY(read_occupancy(c, arch, cluster, &occupied));
        TRY(copy_row(c, slot->masks, &slot->mask_geometry, cluster, slot->mask_word, masks, sizeof masks));
        // A spawn resets only the listed components' bits, so the row's next owner would get these.
        if (slot->added)
            expect_none(c, slot, cluster, (masks[0] | masks[1]) & ~occupied, "is left from a dead entity");
        if (arch->closed && !slot->added)
            expect_none(c, slot, cluster, occupied & ~masks[0], "is absent, though the archetype is closed");
        expect_none(c, slot, cluster, occupied & masks[1] & ~masks[0], "is enabled, and absent");
        expect_none(c, slot, cluster, without_values(slot, cluster, occupied & masks[0]), "has no value");
        present += count_bits(occupied & masks[0]);
        enabled += count_bits(occupied & masks[1]);
    }
    check_count(c, arch, "entities with ", slot->comp->name, slot->present, present);
    check_count(c, arch, "entities with an enabled ", slot->comp->name, slot->enabled, enabled);
    return TARN_OK;
}

static tarn_status check_archetype(census *c, const tarn_arch *arch) {
    uint64_t live = 0;
    TRY(check_rows(c, arch, &live));
    if (c->looking_up) return check_map(c, arch);
    c->entities += live;
    check_count(c, arch, "entities", "", arch->live, live);
    for (uint64_t i = 0; i < arch->slot_count; i++)
        TRY(tarn_audit_skip(c->audit, check_slot(c, tarn_slot_at(arch, i))));
    return check_map(c, arch);
}

static tarn_status run_pass(census *c, bool *tree_is_whole) {
    tarn_world *world = c->world;
    TRY(tarn_btree_audit(&world->trees[true], &c->accessor->epoch, c->audit,
                         &(tarn_btree_visitor){check_tree_entry, c}, tree_is_whole));
    for (uint32_t route = 1; route <= world->arch_count; route++) {
        const tarn_arch *arch = world->archs[route];
        tally *sums = &c->tallies[route];
        if (!is_due(c, arch)) continue;
        tarn_status status = check_archetype(c, arch);
        sums->unreadable = status;
        TRY(tarn_audit_skip(c->audit, status));
        if (c->looking_up || !*tree_is_whole) continue;
        check_count(c, arch, "entries in the map's tree", "", arch->in_tree, sums->in_tree);
        check_count(c, arch, "dead entries in the map's tree", "", arch->tombstones, sums->tombstones);
        if (!sums->balance && !sums->unreadable)
            check_count(c, arch, "entities at home", "", arch->map->directory.at_home, sums->at_home);
    }
    return TARN_OK;
}

// A checkpoint may catch a dropped index before its pages are freed.
static bool is_owned(const tarn_world *world, const tarn_column *column) {
    if (column->id - TARN_FIRST_INDEX_COLUMN < 2 * (uint64_t)UINT32_MAX) return true;
    const tarn_arch *arch = column->id >> 32 ? NULL : world->archs[column->id >> 16];
    if (!arch) return column == world->trees[true].column;
    if (column == arch->map || column == arch->ids || column == arch->masks) return true;
    const tarn_comp *comp = world->comps[column->id % TARN_MAX_COMPONENTS];
    const tarn_slot *slot = comp ? tarn_slot_find(arch, comp) : NULL;
    return slot && (column == slot->values || column == slot->masks);
}

static tarn_status check_owners(const census *c) {
    tarn_store *store = c->world->store;
    for (uint64_t id = tarn_column_next_id(store, 0); id != UINT64_MAX;
         id = tarn_column_next_id(store, id + 1)) {
        tarn_column *column;
        TRY(tarn_column_open(store, id, true, &column));
        uint64_t page = tarn_column_next_page(column, 0);
        if (page != TARN_NO_PAGE && !is_owned(c->world, column))
            tarn_audit_blame(c->audit, column, page, "column %#" PRIx64 " belongs to nothing in the catalog",
                             id);
    }
    return TARN_OK;
}

static tarn_status take_census(census *c) {
    bool tree_is_whole;
    TRY(check_owners(c));
    uint64_t faults = c->audit->faults;
    TRY(run_pass(c, &tree_is_whole));
    // Damage in the rows would only be reported again as damage in their indexes.
    if (c->audit->faults == faults) TRY(tarn_indexes_audit(c->accessor, c->audit));
    if (!c->audit->faults) TRY(tarn_links_audit(c->accessor, c->audit));
    c->looking_up = true;
    for (uint32_t route = 1; tree_is_whole && route <= c->world->arch_count; route++)
        if (is_due(c, c->world->archs[route])) return run_pass(c, &tree_is_whole);
    return TARN_OK;
}

tarn_status tarn_world_audit(tarn_world *world, tarn_audit *audit, uint64_t *entities) {
    census c = {.world = world, .audit = audit};
    TRY(tarn_accessor_acquire(world, 0, &c.accessor));
    c.tallies = tarn_allocate(&world->env, (world->arch_count + 1) * sizeof *c.tallies);
    c.map_page = tarn_allocate(&world->env, TARN_PAGE_SIZE);
    tarn_status status = c.tallies && c.map_page ? take_census(&c) : TARN_NO_MEMORY;
    tarn_free(&world->env, c.tallies);
    tarn_free(&world->env, c.map_page);
    tarn_accessor_release(c.accessor);
    *entities = c.entities;
    return status;
}
