// Carrying an archetype's entities over to its successor. Rows, ids and the map never change. A column that
// still holds the right bytes is taken over under its new id, and any other is written afresh, a cluster at a
// time.
#include "durability/src/reshape.h"

#define ASIDE tarn_space_of(0, 8, 0) // no kind of column has this bit

// What a listed component is for the entities that lack it: what a spawn that left it out would give them.
typedef enum filling { LEFT_ABSENT, ZEROED_AND_DISABLED, DEFAULT_AND_ENABLED } filling;

// Where one slot of the new archetype comes from.
typedef struct lineage {
    tarn_slot *slot;
    tarn_slot *old; // or NULL
    tarn_comp_plan *plan;
    filling fills;
} lineage;

static tarn_status put_aside(const tarn_reshape *reshape, tarn_column *column) {
    tarn_column *aside;
    if (!column || !column->stored) return TARN_OK;
    TRY(tarn_column_open(reshape->world->store, column->id | ASIDE, true, &aside));
    tarn_column_swap_ids(column, aside);
    return TARN_OK;
}

// An archetype with no rows has nothing to carry, and its successor can have the columns as they are.
tarn_status tarn_rows_set_aside(tarn_reshape *reshape, const tarn_arch *old) {
    bool carries = old->rows && old->stored;
    TRY(carries ? put_aside(reshape, old->masks) : tarn_column_empty(old->masks));
    for (uint64_t i = 0; i < old->slot_count; i++) {
        tarn_slot *slot = old->slots[i];
        TRY(carries && slot->logged ? put_aside(reshape, slot->values) : tarn_column_empty(slot->values));
        if (slot->added) TRY(carries ? put_aside(reshape, slot->masks) : tarn_column_empty(slot->masks));
        TRY(tarn_column_empty(slot->dirty));
        TRY(tarn_column_empty(slot->fresh));
    }
    return TARN_OK;
}

static void take_over(tarn_column **place, tarn_column *old) {
    tarn_column_swap_ids(*place, old);
    *place = old;
}

// Whether the program takes the component from the archetype's entities.
static bool is_given_up(const tarn_reshape *reshape, const tarn_slot *old) {
    const tarn_migrator *migrator = reshape->migrator;
    const tarn_comp_plan *plan = &reshape->comps.items[old->comp->number];
    if (plan->dropped) return true;
    const tarn_slot *slot =
        tarn_slot_find(reshape->world->archs[old->arch->route], reshape->world->comps[plan->number]);
    for (size_t i = 0; i < migrator->migration.drop_count; i++) {
        const tarn_drop *drop = &migrator->migration.drops[i];
        const tarn_drop_state *state = &migrator->drops[i];
        if (state->due && state->route && (drop->version || !slot || slot->added) &&
            tarn_comp_answers_to(plan, drop->component) &&
            tarn_arch_is(old->arch, reshape->archs.items[state->route - 1].old))
            return true;
    }
    return false;
}

static bool survives(const tarn_reshape *reshape, const tarn_slot *old) {
    return old && old->present && !is_given_up(reshape, old);
}

tarn_status tarn_rows_check(const tarn_reshape *reshape, const tarn_arch_plan *plan) {
    const tarn_arch *old = plan->old, *arch = reshape->world->archs[old->route];
    for (uint64_t i = 0; reshape->last && arch->closed && arch->stored && old->stored && i < old->slot_count;
         i++) {
        if (!survives(reshape, old->slots[i])) continue;
        const tarn_comp *comp =
            reshape->world->comps[reshape->comps.items[old->slots[i]->comp->number].number];
        if (!tarn_slot_find(arch, comp))
            return WORLD_FAIL(reshape->world, TARN_SCHEMA_MISMATCH,
                              "archetype %s: it is closed and does not list %s, so %" PRIu64
                              " entities would lose "
                              "that: list it, or give it up with a tarn_drop that names both",
                              arch->name, comp->name, old->slots[i]->present);
    }
    return TARN_OK;
}

static lineage lineage_of(const tarn_reshape *reshape, const tarn_arch *old, tarn_slot *slot) {
    tarn_comp_plan *plan = reshape->by_number.items[slot->comp->number];
    tarn_slot *before = plan->old ? tarn_slot_find(old, plan->old) : NULL;
    lineage l = {slot, survives(reshape, before) ? before : NULL, plan, LEFT_ABSENT};
    if (slot->added || (l.old ? l.old->present : 0) == old->live) return l;
    bool newly_listed = !before || before->added || (before->present && !l.old);
    if (slot->arch->closed)
        l.fills = DEFAULT_AND_ENABLED;
    else if (newly_listed && slot->mode != TARN_VERSIONED && !plan->staged)
        l.fills = ZEROED_AND_DISABLED;
    return l;
}

// The cluster's new masks, and which of its rows are filled in.
static tarn_status masks_for(const tarn_reshape *reshape, const tarn_arch *old, const lineage *l,
                             uint64_t cluster, uint64_t masks[2], uint64_t *filled) {
    TRY(tarn_cluster_read(reshape, old, l->old, cluster, filled, masks));
    *filled &= l->fills ? ~masks[0] : 0;
    masks[0] |= *filled;
    if (l->fills == DEFAULT_AND_ENABLED) masks[1] |= *filled;
    return TARN_OK;
}

static tarn_status write_listed_masks(const tarn_reshape *reshape, const tarn_arch *old, tarn_arch *arch,
                                      const lineage *listed) {
    uint64_t record[1 + 2 * TARN_MAX_LISTED], unused[2];
    for (uint64_t cluster = 0; cluster * 64 < old->rows; cluster++) {
        TRY(tarn_cluster_report(reshape, "rewriting", arch, NULL, cluster));
        TRY(tarn_cluster_read(reshape, old, NULL, cluster, &record[0], unused));
        for (uint32_t i = 0; i < arch->listed; i++)
            TRY(masks_for(reshape, old, &listed[i], cluster, &record[1 + 2 * i], unused));
        TRY(tarn_cells_write(reshape, arch->masks, &arch->mask_geometry, cluster, 0, record,
                             arch->mask_geometry.size));
    }
    return TARN_OK;
}

static tarn_status carry_listed_masks(const tarn_reshape *reshape, const tarn_arch *old, tarn_arch *arch) {
    lineage listed[TARN_MAX_LISTED];
    bool same = old->listed == arch->listed;
    for (uint32_t i = 0; i < arch->listed; i++) {
        const lineage *l = &listed[i];
        listed[i] = lineage_of(reshape, old, arch->slots[i]);
        same =
            same && !l->fills && old->slots[i]->comp == l->plan->old && (l->old || !old->slots[i]->present);
    }
    if (!same) return write_listed_masks(reshape, old, arch, listed);
    take_over(&arch->masks, old->masks);
    for (uint32_t i = 0; i < arch->listed; i++) arch->slots[i]->masks = arch->masks;
    return TARN_OK;
}

static tarn_status carry_added_masks(const tarn_reshape *reshape, const tarn_arch *old, const lineage *l) {
    if (l->old->added) {
        take_over(&l->slot->masks, l->old->masks);
        return TARN_OK;
    }
    for (uint64_t cluster = 0, occupied, masks[2]; cluster * 64 < old->rows; cluster++) {
        TRY(tarn_cluster_report(reshape, "rewriting", l->slot->arch, NULL, cluster));
        TRY(tarn_cluster_read(reshape, old, l->old, cluster, &occupied, masks));
        if (masks[0])
            TRY(tarn_cells_write(reshape, l->slot->masks, &l->slot->mask_geometry, cluster, 0, masks,
                                 sizeof masks));
    }
    return TARN_OK;
}

// Rows of one cluster that lie in one page of the old column, and in one of the new.
typedef struct stretch {
    uint64_t first, count;
    uint64_t converted, filled; // by row in the cluster
    const tarn_id *ids;
} stretch;

static tarn_status write_stretch(const tarn_reshape *reshape, const lineage *l, const stretch *s,
                                 bool taken_over) {
    const tarn_slot *slot = l->slot, *old = l->old;
    char *from = reshape->buffers, *to = from + TARN_MAX_COMPONENT_SIZE,
         *spare = to + TARN_MAX_COMPONENT_SIZE;
    size_t size = slot->comp->size;
    bool was_stored = old && old->logged;
    if (s->converted && was_stored && old->values)
        TRY(tarn_cells_read(reshape, old->values, &old->geometry, s->first, s->count, from));
    if (taken_over)
        TRY(tarn_cells_read(reshape, slot->values, &slot->geometry, s->first, s->count, to));
    else
        memset(to, 0, s->count * size);
    for (uint64_t rows = s->converted | s->filled; rows; rows &= rows - 1) {
        uint64_t row = lowest_bit(rows), at = row - s->first % 64;
        bool carried = s->converted & bit_of(row);
        if (carried && was_stored) {
            tarn_id id = s->ids[row];
            tarn_status status =
                tarn_recipe_run(&l->plan->recipe, id, from + at * old->comp->size, to + at * size, spare);
            if (status)
                return WORLD_FAIL(reshape->world, status, "upgrading %s of " ENTITY_FORMAT ": %s",
                                  slot->comp->name, ENTITY_ARGS(slot->arch, id), tarn_message());
        } else if (carried || l->fills == DEFAULT_AND_ENABLED) {
            memcpy(to + at * size, slot->comp->description->defaults, size);
        } else {
            memset(to + at * size, 0, size);
        }
    }
    reshape->migrator->report.values_rewritten += count_bits(s->converted | s->filled);
    return tarn_cells_write(reshape, slot->values, &slot->geometry, s->first, 0, to, s->count * size);
}

// An upgrade to a tag has nothing to write, and so is not called.
static tarn_status carry_values(const tarn_reshape *reshape, const tarn_arch *old, const lineage *l) {
    tarn_slot *slot = l->slot;
    if (!slot->values || !slot->logged) return TARN_OK;
    bool taken_over = l->old && l->old->logged && !l->plan->recipe.rewrites;
    if (taken_over) take_over(&slot->values, l->old->values);
    if (!l->fills && (taken_over || !l->old)) return TARN_OK;
    uint64_t step = min_u64(min_u64(slot->geometry.per_page, 64), l->old ? l->old->geometry.per_page : 64);
    for (uint64_t cluster = 0, masks[2], filled; cluster * 64 < old->rows; cluster++) {
        tarn_id ids[64] = {0};
        TRY(tarn_cluster_report(reshape, "rewriting", slot->arch, slot, cluster));
        TRY(masks_for(reshape, old, l, cluster, masks, &filled));
        uint64_t converted = taken_over ? 0 : masks[0] & ~filled;
        if (converted && l->plan->recipe.upgrades)
            TRY(tarn_cells_read(reshape, old->ids, &tarn_id_geometry, cluster * 64, 64, ids));
        for (uint64_t at = 0; at < 64; at += step) {
            stretch s = {cluster * 64 + at, step, converted & bit_span(at, step), filled & bit_span(at, step),
                         ids};
            if (s.converted | s.filled) TRY(write_stretch(reshape, l, &s, taken_over));
        }
    }
    return TARN_OK;
}

static tarn_status carry_slot(const tarn_reshape *reshape, const tarn_arch *old, tarn_slot *slot) {
    lineage l = lineage_of(reshape, old, slot);
    uint64_t had = l.old ? l.old->present : 0, filled = l.fills ? old->live - had : 0;
    slot->present = had + filled;
    slot->enabled = (l.old ? l.old->enabled : 0) + (l.fills == DEFAULT_AND_ENABLED ? filled : 0);
    l.plan->keys_changed |= filled != 0;
    if (slot->added && l.old) TRY(carry_added_masks(reshape, old, &l));
    TRY(carry_values(reshape, old, &l));
    tarn_slot_restamp(slot);
    return TARN_OK;
}

static tarn_status carry_entities(const tarn_reshape *reshape, const tarn_arch *old, tarn_arch *arch) {
    tarn_world *world = reshape->world;
    arch->rows = old->rows;
    arch->live = old->live;
    arch->in_tree = old->in_tree;
    arch->tombstones = old->tombstones;
    arch->unswept_deaths = old->unswept_deaths;
    arch->sweep_page = old->sweep_page;
    if (!old->rows) return TARN_OK;
    TRY(carry_listed_masks(reshape, old, arch));
    for (uint64_t i = 0; i < old->slot_count; i++) {
        tarn_slot *slot;
        if (survives(reshape, old->slots[i]))
            TRY(tarn_slot_add(world, arch,
                              world->comps[reshape->comps.items[old->slots[i]->comp->number].number], &slot));
    }
    for (uint64_t i = 0; i < arch->slot_count; i++) TRY(carry_slot(reshape, old, arch->slots[i]));
    return TARN_OK;
}

// Removes the archetype's first entry from the map's tree, and returns whether it had one.
static bool remove_from_tree(const tarn_btree *tree, tarn_reach *reach, uint32_t route) {
    uint64_t key = __builtin_bswap64((uint64_t)route * TARN_KEY_LIMIT);
    tarn_btree_span span;
    if (!tarn_btree_seek(tree, reach, &key, TARN_AT_OR_AFTER, &span)) return false;
    memcpy(&key, span.keys, sizeof key);
    return __builtin_bswap64(key) / TARN_KEY_LIMIT == route && tarn_btree_remove(tree, reach, &key);
}

static tarn_status forget_entities(const tarn_reshape *reshape, const tarn_arch *old) {
    tarn_accessor *accessor = reshape->accessor;
    tarn_status status = TARN_OK;
    for (bool more = old->stored && old->in_tree; more && !status;) {
        tarn_epoch_enter(&accessor->epoch);
        more = remove_from_tree(&reshape->world->trees[true], &accessor->reach, old->route) ||
               accessor->reach.missed;
        tarn_epoch_leave(&accessor->epoch);
        if (!accessor->reach.missed || (status = tarn_reach_fetch(&accessor->reach)))
            tarn_reach_release(&accessor->reach);
    }
    TRY(status);
    if (old->stored) reshape->migrator->report.entities_dropped += old->live;
    old->map->directory.at_home = 0;
    TRY(tarn_column_empty(old->ids));
    return tarn_column_empty(old->map);
}

static tarn_status free_if_aside(tarn_column *column) {
    return column && column->id & ASIDE ? tarn_column_empty(column) : TARN_OK;
}

tarn_status tarn_rows_carry(tarn_reshape *reshape, tarn_arch *old) {
    tarn_arch *arch = reshape->world->archs[old->route];
    bool kept = old->stored && arch->stored;
    arch->next_key = old->next_key;
    TRY(kept ? carry_entities(reshape, old, arch) : forget_entities(reshape, old));
    for (uint64_t i = 0; i < old->slot_count; i++) {
        const tarn_slot *slot = old->slots[i];
        if (old->stored && slot->present && (!kept || is_given_up(reshape, slot)))
            reshape->comps.items[slot->comp->number].keys_changed = true;
        TRY(free_if_aside(slot->values));
        if (slot->added) TRY(free_if_aside(slot->masks));
    }
    return free_if_aside(old->masks);
}
