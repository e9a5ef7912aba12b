// From a program's descriptions to the world's own components and archetypes: by name, and then by address.
#include "ecs/src/accessor.h"
#include "ecs/src/schema/schema.h"

#define KNOWN_FLAGS ((uint32_t)(TARN_ARCHETYPE_CLOSED | TARN_ARCHETYPE_TRANSIENT | TARN_ARCHETYPE_HIDDEN))

tarn_status tarn_match_component(const tarn_world *world, const tarn_component *component, tarn_comp **comp) {
    if (!component || !component->name)
        return WORLD_FAIL(world, TARN_INVALID, "the component is null, or has no name");
    if (!(*comp = tarn_comp_named(world, component->name)))
        return WORLD_FAIL(world, TARN_INVALID,
                          "the component %s is not declared in this world: list it in an archetype of the "
                          "schema, or with TARN_EXTRA",
                          component->name);
    tarn_status status =
        component == (*comp)->description ? TARN_OK : tarn_layout_match((*comp)->layout, component);
    return tarn_in_world(world, status);
}

tarn_status tarn_archetype_check(const tarn_archetype *archetype) {
    unsigned depth = 0;
    for (const tarn_archetype *at = archetype; at; at = at->parent) {
        TRY(tarn_name_check("archetype", at->name));
        if (at->was) TRY(tarn_name_check("previous archetype", at->was));
        if (++depth > TARN_MAX_LINEAGE)
            return FAIL(TARN_LIMIT, "the archetype %s is its own ancestor, or has more than %d",
                        archetype->name, TARN_MAX_LINEAGE - 1);
        if (at->component_count > TARN_MAX_LISTED)
            return FAIL(TARN_LIMIT, "the archetype %s has %u components, and the limit is %d", at->name,
                        at->component_count, TARN_MAX_LISTED);
        if (at->flags & ~KNOWN_FLAGS || !all_zero(at->reserved, sizeof at->reserved))
            return FAIL(TARN_UNSUPPORTED,
                        "the archetype %s uses a flag or a member that this library does not know", at->name);
        for (uint32_t i = 0; i < at->component_count; i++)
            if (!at->components || !at->components[i] || !at->components[i]->name)
                return FAIL(TARN_INVALID, "component %u of the archetype %s is null, or has no name", i,
                            at->name);
    }
    return TARN_OK;
}

#define DIFFERS(world, arch, format, ...) \
    WORLD_FAIL(world, TARN_SCHEMA_MISMATCH, "the archetype %s " format, (arch)->name, ##__VA_ARGS__)

static tarn_status match_components(const tarn_world *world, const tarn_archetype *declared,
                                    const tarn_arch *arch) {
    uint32_t inherited = arch->listed - arch->description.component_count;
    bool seen[TARN_MAX_LISTED] = {0};
    for (uint32_t i = 0; i < declared->component_count; i++) {
        const char *name = declared->components[i]->name;
        tarn_comp *comp = tarn_comp_named(world, name);
        const tarn_slot *slot = comp ? tarn_slot_find(arch, comp) : NULL;
        if (!slot || slot->added || slot->index < inherited)
            return DIFFERS(world, arch, "is declared with %s, which it does not list in this world", name);
        if (seen[slot->index])
            return WORLD_FAIL(world, TARN_INVALID, "the archetype %s lists %s twice", arch->name, name);
        seen[slot->index] = true;
        TRY(tarn_match_component(world, declared->components[i], &comp));
    }
    for (uint32_t i = inherited; i < arch->listed; i++)
        if (!seen[i])
            return DIFFERS(world, arch, "is declared without %s, which it lists in this world",
                           arch->slots[i]->comp->name);
    return TARN_OK;
}

static tarn_status match_one(const tarn_world *world, const tarn_archetype *declared, const tarn_arch *arch) {
    const char *parent = declared->parent ? declared->parent->name : "",
               *stored_parent = arch->parent ? arch->parent->name : "";
    if (strcmp(parent, stored_parent))
        return DIFFERS(world, arch, "is declared with %s as its parent, and has %s in this world",
                       parent[0] ? parent : "nothing", stored_parent[0] ? stored_parent : "none");
    uint32_t changed = declared->flags ^ arch->description.flags;
    if (changed) {
        uint32_t flag = changed & -changed;
        return DIFFERS(world, arch, "is %s as %s, but %s in this world",
                       declared->flags & flag ? "declared" : "not declared",
                       flag == TARN_ARCHETYPE_CLOSED   ? "closed"
                       : flag == TARN_ARCHETYPE_HIDDEN ? "hidden"
                                                       : "transient",
                       declared->flags & flag ? "is not" : "is so");
    }
    return match_components(world, declared, arch);
}

static tarn_status match_unnamed(const tarn_world *world, const tarn_archetype *archetype, tarn_arch **arch) {
    tarn_comp *comps[TARN_MAX_LISTED];
    uint32_t count = archetype->components ? archetype->component_count : 0;
    for (uint32_t i = 0; i < count && i < TARN_MAX_LISTED; i++)
        TRY(tarn_match_component(world, archetype->components[i], &comps[i]));
    *arch = count <= TARN_MAX_LISTED ? tarn_arch_unnamed(world, comps, count) : NULL;
    if (*arch && &(*arch)->description == archetype) return TARN_OK;
    return WORLD_FAIL(world, TARN_INVALID,
                      "the archetype has no name, and is not one that this world made from a set");
}

tarn_status tarn_match_archetype(const tarn_world *world, const tarn_archetype *archetype,
                                 tarn_arch **found) {
    if (!archetype) return WORLD_FAIL(world, TARN_INVALID, "the archetype is null");
    if (archetype->name && !archetype->name[0]) return match_unnamed(world, archetype, found);
    tarn_status status = tarn_archetype_check(archetype);
    if (status) return WORLD_FAIL(world, status, "%s", tarn_message());
    if (!(*found = tarn_arch_named(world, archetype->name)))
        return WORLD_FAIL(world, TARN_INVALID,
                          "the archetype %s is not declared in this world: put it in the schema",
                          archetype->name);
    for (const tarn_arch *arch = *found; arch && archetype;
         arch = arch->parent, archetype = archetype->parent)
        TRY(match_one(world, archetype, arch));
    return TARN_OK;
}

tarn_status tarn_remember(tarn_accessor *accessor, const void *description, void *resolved) {
    if (accessor->known_count * 4 > accessor->known_mask) {
        tarn_known *old = accessor->known;
        uint64_t size = accessor->known_mask + 1;
        tarn_known *grown = tarn_allocate(&accessor->world->env, size * 2 * sizeof *grown);
        if (!grown) return TARN_NO_MEMORY;
        accessor->known = grown;
        accessor->known_mask = size * 2 - 1;
        for (uint64_t i = 0; i < size; i++)
            if (old[i].description) *tarn_known_entry(accessor, old[i].description) = old[i];
        tarn_free(&accessor->world->env, old);
    }
    tarn_known *known = tarn_known_entry(accessor, description);
    accessor->known_count += !known->description;
    accessor->grown = true;
    *known = (tarn_known){description, resolved};
    return TARN_OK;
}

tarn_status tarn_resolve_new_component(tarn_accessor *accessor, const tarn_component *component,
                                       tarn_comp **comp) {
    tarn_world *world = accessor->world;
    TRY(tarn_lock_schema(world));
    tarn_status status = tarn_match_component(world, component, comp);
    tarn_unlock(world, &world->schema_latch);
    return status ? status : tarn_remember(accessor, component, *comp);
}

tarn_status tarn_resolve_new_archetype(tarn_accessor *accessor, const tarn_archetype *archetype,
                                       tarn_arch **arch) {
    tarn_world *world = accessor->world;
    TRY(tarn_lock_schema(world));
    tarn_status status = tarn_match_archetype(world, archetype, arch);
    tarn_unlock(world, &world->schema_latch);
    return status ? status : tarn_remember(accessor, archetype, *arch);
}

tarn_status tarn_world_resolve(tarn_world *world, const tarn_archetype *archetype, tarn_arch **arch,
                               const tarn_component *component, tarn_comp **comp) {
    if (!world) return FAIL(TARN_INVALID, "the world is null");
    tarn_accessor *accessor;
    TRY(tarn_accessor_acquire(world, 0, &accessor));
    tarn_status status = arch ? tarn_resolve_archetype(accessor, archetype, arch) : TARN_OK;
    if (!status && comp) status = tarn_resolve_component(accessor, component, comp);
    tarn_accessor_release(accessor);
    return status;
}
