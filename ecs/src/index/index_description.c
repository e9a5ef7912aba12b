// From a description to the world's own index: checking it, finding its fields, and matching it by name.
#include "ecs/src/index/index_state.h"

#define KNOWN_FLAGS ((uint32_t)(TARN_INDEX_UNIQUE | TARN_INDEX_IGNORE_CASE | TARN_INDEX_SPARSE))

#define REFUSE(world, status, description, format, ...) \
    WORLD_FAIL(world, status, "the index %s " format, (description)->name, ##__VA_ARGS__)

static uint32_t count_paths(const tarn_index *description) {
    uint32_t count = 0;
    while (count < TARN_MAX_KEY_FIELDS && description->fields[count]) count++;
    return count;
}

tarn_status tarn_index_check(const tarn_world *world, const tarn_index *description) {
    if (!description) return WORLD_FAIL(world, TARN_INVALID, "the index is null");
    tarn_status status = tarn_name_check("index", description->name);
    if (status) return WORLD_FAIL(world, status, "%s", tarn_message());
    if (description->flags & ~KNOWN_FLAGS || !all_zero(description->reserved, sizeof description->reserved))
        return REFUSE(world, TARN_UNSUPPORTED, description,
                      "uses a flag or a member that this library does not know");
    if (!description->component || !description->fields[0])
        return REFUSE(world, TARN_INVALID, description, "needs a component, and at least one field");
    for (uint32_t i = 0; i < count_paths(description); i++)
        if (strnlen(description->fields[i], TARN_MAX_INDEX_PATH + 1) > TARN_MAX_INDEX_PATH)
            return REFUSE(world, TARN_LIMIT, description, "has a path of more than %d bytes",
                          TARN_MAX_INDEX_PATH);
    return TARN_OK;
}

static tarn_status find_places(tarn_idx *index, tarn_places *places) {
    const tarn_index *description = &index->description;
    bool any_string = false;
    for (uint32_t i = 0; i < index->field_count; i++) {
        tarn_status status = tarn_places_find(index->comp->description, description->fields[i], places);
        if (status) return REFUSE(index->world, status, description, "is wrong: %s", tarn_message());
        if (places->array_count && index->field_count > 1)
            return REFUSE(index->world, TARN_INVALID, description,
                          "has the whole array %s, which must be its only field", description->fields[i]);
        index->places[i] = places->first;
        index->key_size += index->places[i].size;
        any_string |= index->places[i].kind == TARN_KIND_STRING;
    }
    index->key_count = places->count;
    if (index->key_size > TARN_MAX_KEY_SIZE)
        return REFUSE(index->world, TARN_LIMIT, description, "has a key of %u bytes, and the limit is %d",
                      index->key_size, TARN_MAX_KEY_SIZE);
    if (description->flags & TARN_INDEX_IGNORE_CASE && !any_string)
        return REFUSE(index->world, TARN_INVALID, description, "ignores case, and has no string");
    if (description->flags & TARN_INDEX_UNIQUE && index->comp->mode == TARN_TRANSIENT)
        return REFUSE(index->world, TARN_INVALID, description, "cannot be unique: %s is Transient",
                      index->comp->name);
    return TARN_OK;
}

// Returns how many there are. `offsets` may be NULL.
static uint32_t list_ruled_links(const tarn_layout *layout, uint32_t *offsets) {
    uint32_t count = 0;
    for (const tarn_link_span *span = layout->links; span != layout->links + layout->span_count; span++)
        for (uint32_t i = 0; span->rule && i < span->count; i++, count++)
            if (offsets) offsets[count] = span->offset + i * (uint32_t)sizeof(tarn_id);
    return count;
}

static const char *keep_text(char **at, const char *text) {
    const char *kept = *at;
    *at = stpcpy(*at, text) + 1;
    return kept;
}

tarn_status tarn_index_new(tarn_world *world, const tarn_index *description, tarn_comp *comp,
                           tarn_arch *scope, tarn_idx **made) {
    bool of_rules = description->flags & TARN_INDEX_OF_RULES;
    uint32_t paths = count_paths(description);
    tarn_places places = {0};
    tarn_idx draft = {*description, world, comp, scope, .field_count = paths, .key_count = 1};
    if (of_rules) {
        draft.places[0] = (tarn_place){.kind = TARN_KIND_LINK, .size = sizeof(tarn_id)};
        draft.field_count = 1;
        draft.key_size = sizeof(tarn_id);
        draft.key_count = list_ruled_links(comp->layout, NULL);
    } else {
        TRY(find_places(&draft, &places));
    }
    draft.multiple = places.array_count || draft.key_count > 1;
    draft.entry_size = draft.key_size + (uint32_t)sizeof(tarn_id);
    draft.description.component = comp->description;
    draft.description.archetype = scope ? &scope->description : NULL;

    size_t size = sizeof draft + draft.key_count * sizeof(uint32_t) + strlen(description->name) + 1;
    for (uint32_t i = 0; i < paths; i++) size += strlen(description->fields[i]) + 1;
    tarn_idx *index = *made = tarn_allocate(&world->env, size);
    if (!index) return TARN_NO_MEMORY;
    uint32_t *offsets = (uint32_t *)(index + 1);
    char *text = (char *)(offsets + draft.key_count);
    *index = draft;
    index->offsets = offsets;
    if (of_rules) list_ruled_links(comp->layout, offsets);
    for (uint32_t i = 0; !of_rules && i < draft.key_count; i++)
        offsets[i] = tarn_places_offset(&places, i) - places.first.offset;
    index->description.name = keep_text(&text, description->name);
    for (uint32_t i = 0; i < TARN_MAX_KEY_FIELDS; i++)
        index->description.fields[i] = i < paths ? keep_text(&text, description->fields[i]) : NULL;
    return TARN_OK;
}

tarn_idx *tarn_index_named(tarn_idx *list, const char *name) {
    while (list && (list->description.flags & TARN_INDEX_OF_RULES || strcmp(list->description.name, name)))
        list = list->later;
    return list;
}

tarn_status tarn_index_match(const tarn_idx *index, const tarn_index *description) {
    tarn_world *world = index->world;
    const tarn_index *known = &index->description;
    tarn_comp *comp;
    tarn_arch *scope = NULL;
    TRY(tarn_match_component(world, description->component, &comp));
    if (description->archetype) TRY(tarn_match_archetype(world, description->archetype, &scope));
    bool same_fields = count_paths(description) == index->field_count;
    for (uint32_t i = 0; same_fields && i < index->field_count; i++)
        same_fields = !strcmp(description->fields[i], known->fields[i]);
    const char *other = comp != index->comp                  ? "another component"
                        : !same_fields                       ? "other fields"
                        : scope != index->scope              ? "another archetype"
                        : description->flags != known->flags ? "other flags"
                                                             : NULL;
    if (!other) return TARN_OK;
    return REFUSE(world, TARN_SCHEMA_MISMATCH, description,
                  "is declared with %s than it has in this world: drop it first, or use another name", other);
}

tarn_status tarn_fail_no_index(const tarn_world *world, const char *name) {
    return WORLD_FAIL(world, TARN_NOT_FOUND, "there is no index named %s", name);
}

static tarn_status find_and_match(tarn_world *world, const tarn_index *description, tarn_idx **index) {
    TRY(tarn_index_check(world, description));
    if ((*index = tarn_index_named(tarn_live_indexes(world), description->name)))
        return tarn_index_match(*index, description);
    return WORLD_FAIL(world, TARN_INVALID,
                      "the index %s is not declared in this world: put it in the schema with TARN_WITH_INDEX",
                      description->name);
}

tarn_status tarn_resolve_new_index(tarn_accessor *accessor, const tarn_index *description, tarn_idx **index) {
    tarn_world *world = accessor->world;
    TRY(tarn_lock_schema(world));
    tarn_status status = find_and_match(world, description, index);
    tarn_unlock(world, &world->schema_latch);
    return status ? status : tarn_remember(accessor, description, *index);
}
