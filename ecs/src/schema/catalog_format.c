// The stored catalog, which makes a world describe itself.
//
// Definitions, in a checkpoint and in the log alike. Numbers and routes follow on from those before.
//   4  how many components, then the layout of each
//   4  how many archetypes, then for each: its name ("" if unnamed), and 4 bytes each for its parent's route
//      (0 if none), its flags, how many components it lists itself, and the number of each
// A parent may have a higher route than its child. A dropped archetype has no name, and the flags
// TARN_STAND_IN. In the log, 4 bytes alone are the program's version instead.
//
// A checkpoint's catalog: all the definitions; 8 bytes each for the commit number and the structural version;
// 4 for the program's version; 4 for how many definitions migrations have replaced, and 8 for the fingerprint
// of each; then for each archetype
//   8  each: its next key, rows, live entities, entries in the map's tree, dead ones among those, destroys
//      that no sweep of the map has followed yet, the page at which the next sweep starts, and the
//      entities that are at home (entity_map.h)
//   4  how many slots, then for each: its component's number in 4 bytes, and 8 each for how many
//      entities have it present and enabled
// A transient archetype has a next key, and zeros for the rest.
//
// Indexes follow either, as index_format.c describes.
#include "ecs/src/index/index_state.h"
#include "ecs/src/journal.h"
#include "ecs/src/schema/schema.h"

// Over a century of a billion a second, and far from wrapping round.
#define MOST_COMMITS 4000000000000000000u

void tarn_definitions_encode(tarn_comp *const *comps, size_t comp_count, tarn_arch *const *archs,
                             size_t arch_count, tarn_writer *writer) {
    tarn_put_u32(writer, (uint32_t)comp_count);
    for (size_t i = 0; i < comp_count; i++) tarn_layout_encode(LOAD(comps[i]->layout), writer);
    tarn_put_u32(writer, (uint32_t)arch_count);
    for (size_t i = 0; i < arch_count; i++) {
        const tarn_arch *arch = archs[i];
        tarn_put_string(writer, arch->description.name);
        tarn_put_u32(writer, arch->parent ? arch->parent->route : 0);
        tarn_put_u32(writer, arch->description.flags);
        tarn_put_u32(writer, arch->description.component_count);
        for (uint32_t at = arch->listed - arch->description.component_count; at < arch->listed; at++)
            tarn_put_u32(writer, tarn_slot_at(arch, at)->comp->number);
    }
}

static tarn_status malformed(const char *what) {
    return FAIL(TARN_CORRUPT, "%s is malformed", what);
}

tarn_comp *tarn_drafted_comp(const tarn_draft *draft, uint32_t number) {
    uint32_t known = draft->world->comp_count;
    if (number < known) return draft->world->comps[number];
    return number - known < draft->comps.count ? draft->comps.items[number - known] : NULL;
}

tarn_arch *tarn_drafted_arch(const tarn_draft *draft, uint32_t route) {
    uint32_t known = draft->world->arch_count;
    if (route <= known) return draft->world->archs[route];
    size_t at = route - known - 1;
    return at < draft->archs.count ? draft->archs.items[at] : NULL;
}

static tarn_status decode_component(tarn_draft *draft, tarn_reader *reader) {
    tarn_layout *layout;
    tarn_comp *comp;
    TRY(tarn_layout_decode(&draft->world->env, reader, &layout));
    bool repeated = tarn_comp_named(draft->world, layout->component.name);
    TRY(tarn_draft_component(draft, layout, &comp));
    return repeated ? malformed("the list of components") : TARN_OK;
}

static tarn_status decode_archetypes(tarn_draft *draft, tarn_reader *reader) {
    const tarn_env *env = &draft->world->env;
    VECTOR(tarn_outline) outlines = {0};
    tarn_status status = TARN_OK;
    for (uint32_t count = tarn_take_u32(reader); count && !reader->failed; count--) {
        if ((status = VECTOR_RESERVE(env, outlines, 1))) break;
        tarn_outline *outline = &outlines.items[outlines.count++];
        outline->name = tarn_take_string(reader);
        outline->parent = tarn_take_u32(reader);
        outline->flags = tarn_take_u32(reader);
        outline->count = tarn_take_u32(reader);
        outline->numbers = tarn_take(reader, (uint64_t)outline->count * sizeof(uint32_t));
    }
    if (!status)
        status = reader->failed ? malformed("a list of definitions")
                                : tarn_draft_outlines(draft, outlines.items, outlines.count);
    VECTOR_FREE(env, outlines);
    return status;
}

// A build may fail for want of memory or of a page, which says nothing against the definitions.
static tarn_status finish_decoding(tarn_draft *draft, tarn_status status) {
    if (status && status != TARN_NO_MEMORY) status = TARN_CORRUPT;
    status = tarn_draft_finish(draft, status);
    return status == TARN_INVALID ? TARN_CORRUPT : status;
}

static tarn_status decode_definitions(tarn_world *world, tarn_reader *reader, bool with_indexes) {
    tarn_draft draft = {.world = world};
    tarn_status status = TARN_OK;
    for (uint32_t count = tarn_take_u32(reader); count && !status; count--)
        status = decode_component(&draft, reader);
    if (!status) status = decode_archetypes(&draft, reader);
    if (!status && with_indexes) status = tarn_draft_decode_indexes(&draft, reader, false);
    return finish_decoding(&draft, status);
}

tarn_status tarn_definitions_replay(tarn_world *world, tarn_reader *reader) {
    if (reader->left != sizeof world->program_version) return decode_definitions(world, reader, true);
    world->program_version = tarn_take_u32(reader);
    return TARN_OK;
}

static void encode_counters(const tarn_arch *arch, bool closing, tarn_writer *writer) {
    uint64_t next_key = LOAD(arch->next_key), slots = arch->stored ? LOAD(arch->slot_count) : 0;
    uint64_t counters[] = {arch->rows,
                           arch->live,
                           arch->in_tree,
                           arch->tombstones,
                           arch->unswept_deaths,
                           LOAD(arch->sweep_page),
                           arch->map->directory.at_home};
    tarn_put_u64(writer, closing ? next_key : max_u64(next_key, arch->promised_keys));
    tarn_put(writer, arch->stored ? counters : NULL, sizeof counters);
    tarn_put_u32(writer, (uint32_t)slots);
    for (uint64_t i = 0; i < slots; i++) {
        const tarn_slot *slot = tarn_slot_at(arch, i);
        tarn_put_u32(writer, slot->comp->number);
        tarn_put_u64(writer, slot->present);
        tarn_put_u64(writer, slot->enabled);
    }
}

void tarn_catalog_encode(const tarn_world *world, bool closing, tarn_writer *writer) {
    tarn_definitions_encode(world->comps, world->comp_count, world->archs + 1, world->arch_count, writer);
    tarn_put_u64(writer, world->history.commit);
    tarn_put_u64(writer, world->structural_version);
    tarn_put_u32(writer, world->program_version);
    tarn_put_u32(writer, (uint32_t)world->outgrown.count);
    if (world->outgrown.count)
        tarn_put(writer, world->outgrown.items, world->outgrown.count * sizeof(uint64_t));
    for (uint32_t route = 1; route <= world->arch_count; route++)
        encode_counters(world->archs[route], closing, writer);
    tarn_indexes_encode(world, writer);
}

// Rows are given out in order, and each spawn writes its id and its masks. So the pages bound the count,
// which sizes every loop and the set of free rows.
static bool pages_hold_rows(const tarn_arch *arch) {
    return tarn_column_leading_pages(arch->ids) >= tarn_pages_for(&tarn_id_geometry, arch->rows) &&
           tarn_column_leading_pages(arch->masks) >=
               tarn_pages_for(&arch->mask_geometry, (arch->rows + 63) / 64);
}

// Otherwise a key would be issued twice.
static bool keys_were_issued(const tarn_arch *arch) {
    return arch->next_key <= TARN_KEY_LIMIT && arch->live < arch->next_key &&
           arch->in_tree < arch->next_key &&
           tarn_column_next_page(arch->map, (arch->next_key - 1) / TARN_KEYS_PER_PAGE + 1) == TARN_NO_PAGE;
}

static tarn_status decode_counters(tarn_world *world, tarn_arch *arch, tarn_reader *reader) {
    arch->next_key = tarn_take_u64(reader);
    arch->rows = tarn_take_u64(reader);
    arch->live = tarn_take_u64(reader);
    arch->in_tree = tarn_take_u64(reader);
    arch->tombstones = tarn_take_u64(reader);
    arch->unswept_deaths = tarn_take_u64(reader);
    arch->sweep_page = tarn_take_u64(reader);
    arch->map->directory.at_home = tarn_take_u64(reader);
    if (!keys_were_issued(arch) || arch->rows > TARN_MAX_ROWS || !pages_hold_rows(arch) ||
        arch->live > arch->rows || arch->map->directory.at_home > arch->live ||
        arch->tombstones > arch->in_tree)
        return FAIL(TARN_CORRUPT, "the counters of %s are impossible, or do not fit its pages", arch->name);
    for (uint32_t count = tarn_take_u32(reader); count; count--) {
        uint32_t number = tarn_take_u32(reader);
        tarn_slot *slot;
        if (reader->failed || number >= world->comp_count) return malformed("an archetype's list of slots");
        TRY(tarn_slot_add(world, arch, world->comps[number], &slot));
        slot->present = tarn_take_u64(reader);
        slot->enabled = tarn_take_u64(reader);
        if (slot->enabled > slot->present || slot->present > arch->live)
            return malformed("a slot's counters");
    }
    for (uint32_t i = 0; i < arch->listed; i++) tarn_slot_restamp(arch->slots[i]);
    return TARN_OK;
}

static tarn_status decode_past(tarn_world *world, tarn_reader *reader) {
    world->program_version = tarn_take_u32(reader);
    uint32_t count = tarn_take_u32(reader);
    if (count > TARN_MAX_OUTGROWN) return malformed("the list of replaced definitions");
    TRY(VECTOR_RESERVE(&world->env, world->outgrown, count));
    while (world->outgrown.count < count)
        world->outgrown.items[world->outgrown.count++] = tarn_take_u64(reader);
    return TARN_OK;
}

tarn_status tarn_catalog_decode(tarn_world *world, tarn_reader *reader) {
    TRY(decode_definitions(world, reader, false));
    world->history.commit = tarn_take_u64(reader);
    world->structural_version = tarn_take_u64(reader);
    TRY(decode_past(world, reader));
    for (uint32_t route = 1; route <= world->arch_count; route++)
        TRY(decode_counters(world, world->archs[route], reader));
    tarn_draft draft = {.world = world};
    TRY(finish_decoding(&draft, tarn_draft_decode_indexes(&draft, reader, true)));
    return reader->failed || reader->left || world->history.commit > MOST_COMMITS ? malformed("the catalog")
                                                                                  : TARN_OK;
}
