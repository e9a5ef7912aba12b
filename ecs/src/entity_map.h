// From a key to its row. Keys are consecutive, so the map is a paged array that holds row + 1, or zero.
//
// Its size must follow the live entities and not the keys ever issued. So a sweep moves the survivors of a
// nearly empty page into a B+tree, under route and key in big-endian order, and frees the page. A commit only
// ever changes a value in the tree; entries that it zeroes are removed by a later sweep.
//
// An entity is *at home* while it and all with lower keys are alive, each in the row before its key. The map
// holds those too, but finding them costs no cache miss in it.
#ifndef TARN_ECS_ENTITY_MAP_H
#define TARN_ECS_ENTITY_MAP_H

#include "ecs/src/accessor.h"

// A world that never fences sweeps after this many destroys in one archetype.
#define TARN_DEATHS_PER_SWEEP 65536
// A sweep looks at one page for this many.
#define TARN_DEATHS_PER_PAGE (TARN_KEYS_PER_PAGE / 8)

// A destroy saves the entry that it clears, by key.
static inline uint32_t tarn_entity_map_space(const tarn_arch *arch) {
    return tarn_space_of(arch->route, TARN_MAP_COLUMN, 0);
}

ALWAYS_INLINE bool tarn_is_at_home(const tarn_arch *arch, tarn_id id) {
    return tarn_id_key(id) - 1 < LOAD(arch->map->directory.at_home);
}

// These two are for the commit that is being applied, once it has stamped the structure.
ALWAYS_INLINE void tarn_come_home(const tarn_arch *arch, tarn_id first, uint64_t row, uint64_t count) {
    uint64_t *at_home = &arch->map->directory.at_home;
    if (row == *at_home && tarn_id_key(first) == row + 1) STORE(*at_home, row + count);
}

ALWAYS_INLINE void tarn_leave_home(const tarn_arch *arch, uint64_t row) {
    if (UNLIKELY(row < arch->map->directory.at_home)) STORE(arch->map->directory.at_home, row);
}

ALWAYS_INLINE uint32_t *tarn_entity_map_page_entry(tarn_reach *reach, const tarn_arch *arch, tarn_id id,
                                                   bool write) {
    uint64_t page = tarn_id_key(id) / TARN_KEYS_PER_PAGE;
    uint32_t *entries = write ? tarn_reach_write(reach, arch->map, page)
                              : (uint32_t *)tarn_reach_read(reach, arch->map, page);
    return LIKELY(entries) ? entries + tarn_id_key(id) % TARN_KEYS_PER_PAGE : NULL;
}

uint32_t *tarn_entity_map_tree_entry(tarn_world *world, tarn_reach *reach, const tarn_arch *arch, tarn_id id,
                                     bool write);

// Under the commit latch: the entry of a live entity. NULL if it is dead, or on a miss.
ALWAYS_INLINE uint32_t *tarn_entity_map_reach(tarn_world *world, tarn_reach *reach, const tarn_arch *arch,
                                              tarn_id id, bool write, bool *in_tree) {
    uint32_t *entry = tarn_entity_map_page_entry(reach, arch, id, false);
    if (LIKELY(entry && *entry)) return write ? tarn_entity_map_page_entry(reach, arch, id, true) : entry;
    *in_tree = true;
    return entry && arch->in_tree ? tarn_entity_map_tree_entry(world, reach, arch, id, write) : NULL;
}

tarn_status tarn_entity_map_read_tree(tarn_accessor *accessor, const tarn_arch *arch, tarn_id id,
                                      uint32_t *entry);

// The newest entry, with no latch. As tarn_page_get.
ALWAYS_INLINE tarn_status tarn_entity_map_read(tarn_accessor *accessor, const tarn_arch *arch, tarn_id id,
                                               uint32_t *entry) {
    void *entries;
    TRY(tarn_page_get(arch->map, tarn_id_key(id) / TARN_KEYS_PER_PAGE, TARN_FOR_READ, &accessor->epoch,
                      &entries));
    *entry = LOAD(((uint32_t *)entries)[tarn_id_key(id) % TARN_KEYS_PER_PAGE]);
    return LIKELY(*entry) || !LOAD(arch->in_tree) ? TARN_OK
                                                  : tarn_entity_map_read_tree(accessor, arch, id, entry);
}

// Outside the epoch: the newest row of a live entity, unless finding it would take a fault or the tree.
ALWAYS_INLINE bool tarn_entity_map_peek(const tarn_accessor *accessor, const tarn_arch *arch, tarn_id id,
                                        uint32_t *row) {
    *row = (uint32_t)tarn_id_key(id) - 1;
    if (tarn_is_at_home(arch, id)) return true;
    tarn_epoch_enter(&accessor->epoch);
    const uint32_t *entries = tarn_page_peek(arch->map, tarn_id_key(id) / TARN_KEYS_PER_PAGE);
    *row = (entries ? LOAD(entries[tarn_id_key(id) % TARN_KEYS_PER_PAGE]) : 0) - 1;
    tarn_epoch_leave(&accessor->epoch);
    return *row < LOAD_RELAXED(arch->rows);
}

// Looks at the whole map, or at a number of pages in proportion to the deaths since the last sweep. It
// changes nothing that a program can see, and is not logged. Call it with no latch but the fence's, outside
// the epoch.
tarn_status tarn_entity_map_sweep(tarn_accessor *accessor, tarn_arch *arch, bool whole);

// Whether a sweep would look at any page.
static inline bool tarn_entity_map_sweep_is_due(const tarn_arch *arch) {
    return arch->unswept_deaths >= TARN_DEATHS_PER_PAGE;
}

#endif
