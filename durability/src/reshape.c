// Carrying out a plan: the old definitions are taken out of the world, and the new ones put in their place.
#include "durability/src/reshape.h"

#include "ecs/src/commit/commands.h"
#include "ecs/src/fresh.h"
#include "ecs/src/loop/query.h"

// A stored link's type follows its archetype's rename. `fields` are a scratch copy's.
static tarn_status retarget(const tarn_reshape *reshape, const tarn_scope *place, const tarn_field *fields,
                            uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        tarn_field *field = (tarn_field *)&fields[i];
        tarn_scope inner = {place, field->name};
        TRY(retarget(reshape, &inner, field->fields, field->field_count));
        if (!field->target) continue;
        const tarn_arch_plan *target =
            &reshape->archs.items[tarn_arch_named(reshape->world, field->target)->route - 1];
        if (!target->dropped)
            field->target = target->outline.name;
        else if (!tarn_roll_find(&reshape->roster->archetypes, field->target))
            return FAIL_AT(TARN_SCHEMA_MISMATCH, &inner,
                           "it links to %s, which is dropped: declare the component with another type of "
                           "link, or drop it",
                           field->target);
    }
    return TARN_OK;
}

static tarn_status lay_out(const tarn_reshape *reshape, tarn_comp_plan *plan) {
    const tarn_env *env = &reshape->world->env;
    tarn_layout *scratch;
    if (plan->declared) return tarn_layout_copy(env, plan->declared, &plan->layout);
    TRY(tarn_layout_copy(env, &plan->old->layout->component, &scratch));
    const tarn_component *copy = &scratch->component;
    tarn_status status = retarget(reshape, &(tarn_scope){NULL, copy->name}, copy->fields, copy->field_count);
    if (!status) status = tarn_layout_copy(env, copy, &plan->layout);
    tarn_free(env, scratch);
    return tarn_in_world(reshape->world, status);
}

// What is in memory never outlasts a reshaping. The stored trees of one that is not kept go later.
static tarn_status empty_indexes(const tarn_idx *index) {
    for (; index; index = index->later) {
        TRY(tarn_column_empty(index->trees[false].column));
        TRY(tarn_column_empty(index->shadows[false].column));
        TRY(tarn_column_empty(index->log.tree.column));
    }
    return TARN_OK;
}

// Accessors stay with the world, and must forget whatever they have resolved.
static void wipe(tarn_accessor *accessor) {
    memset(accessor->known, 0, (accessor->known_mask + 1) * sizeof *accessor->known);
    accessor->known_count = 0;
    accessor->spawn_streak = (tarn_spawn_streak){0};
    accessor->change_streak = (tarn_change_streak){0};
    for (size_t i = 0; i < TARN_SHORTCUTS; i++)
        accessor->head.shortcuts[i] = (tarn_shortcut){.route = UINT64_MAX};
}

static tarn_status detach(tarn_reshape *reshape) {
    tarn_world *world = reshape->world;
    TRY(tarn_fresh_settle(reshape->accessor));
    TRY(empty_indexes(tarn_live_indexes(world)));
    TRY(tarn_column_empty(world->trees[false].column));
    for (uint32_t route = 1; route <= world->arch_count; route++)
        TRY(tarn_rows_set_aside(reshape, world->archs[route]));
    tarn_accessors_free(world, false);
    for (tarn_accessor *accessor = world->accessors; accessor; accessor = accessor->next) wipe(accessor);
    tarn_queries_free(world);
    tarn_watchers_free(world);
    world->indexes = NULL;
    tarn_schema_detach(world);
    reshape->detached = true;
    return TARN_OK;
}

static tarn_status draft_all(tarn_reshape *reshape, tarn_draft *draft) {
    const tarn_env *env = &reshape->world->env;
    EACH (plan, reshape->by_number) {
        tarn_comp *comp;
        tarn_layout *layout = (*plan)->layout;
        (*plan)->layout = NULL;
        TRY(tarn_draft_component(draft, layout, &comp));
    }
    tarn_outline *outlines = tarn_allocate(env, reshape->archs.count * sizeof *outlines);
    if (!outlines) return TARN_NO_MEMORY;
    for (size_t i = 0; i < reshape->archs.count; i++) outlines[i] = reshape->archs.items[i].outline;
    tarn_status status = tarn_draft_outlines(draft, outlines, reshape->archs.count);
    tarn_free(env, outlines);
    return status;
}

static tarn_status remember_the_old(const tarn_reshape *reshape) {
    tarn_world *world = reshape->world;
    EACH (plan, reshape->comps) {
        if (!plan->old || plan->dropped) continue;
        const tarn_component *old = plan->old->description, *new = world->comps[plan->number]->description;
        TRY(tarn_outgrow(world, tarn_print_of_name(false, old->name), tarn_print_of_name(false, new->name)));
        TRY(tarn_outgrow(world, tarn_print_of_component(old), tarn_print_of_component(new)));
    }
    EACH (plan, reshape->archs) {
        if (!plan->old || plan->dropped || !plan->old->description.name[0]) continue;
        const tarn_archetype *old = &plan->old->description,
                             *new = &world->archs[plan->old->route]->description;
        TRY(tarn_outgrow(world, tarn_print_of_name(true, old->name), tarn_print_of_name(true, new->name)));
        TRY(tarn_outgrow(world, tarn_print_of_archetype(old), tarn_print_of_archetype(new)));
    }
    return TARN_OK;
}

static tarn_status free_stale_trees(tarn_reshape *reshape) {
    tarn_store *store = reshape->world->store;
    EACH (plan, reshape->indexes)
        if (plan->comp->keys_changed) plan->number = 0;
    for (uint64_t id = TARN_FIRST_INDEX_COLUMN; (id = tarn_column_next_id(store, id)) != UINT64_MAX; id++) {
        bool kept = false;
        tarn_column *column;
        EACH (plan, reshape->indexes)
            kept |= plan->number && plan->number == (id - TARN_FIRST_INDEX_COLUMN) / 2;
        TRY(tarn_column_open(store, id, true, &column));
        if (!kept) TRY(tarn_column_empty(column));
    }
    return TARN_OK;
}

static tarn_status restore_index(tarn_reshape *reshape, const tarn_index_plan *plan) {
    tarn_world *world = reshape->world;
    tarn_migrator *migrator = reshape->migrator;
    tarn_comp *comp = world->comps[plan->comp->number];
    tarn_index description = {.name = plan->name, .component = comp->description, .flags = plan->flags};
    for (size_t i = 0; i < TARN_MAX_KEY_FIELDS && plan->paths[i][0]; i++)
        description.fields[i] = plan->paths[i];
    if (!plan->number && plan->comp->old && comp->mode != TARN_TRANSIENT) {
        migrator->report.indexes_built++;
        world->progress = &migrator->migration.progress;
    }
    tarn_draft draft = {.world = world};
    tarn_status status = tarn_draft_finish(
        &draft, plan->flags & TARN_INDEX_OF_RULES
                    ? tarn_draft_index_of_rules(&draft, comp, plan->number)
                    : tarn_draft_index(&draft, &description, comp, world->archs[plan->scope], plan->number));
    world->progress = NULL;
    return status;
}

static tarn_status rebuild(tarn_reshape *reshape) {
    tarn_world *world = reshape->world;
    tarn_draft draft = {.world = world};
    EACH (plan, reshape->by_number) TRY(lay_out(reshape, *plan));
    TRY(detach(reshape));
    TRY(tarn_draft_finish(&draft, draft_all(reshape, &draft)));
    TRY(remember_the_old(reshape));
    EACH (plan, reshape->archs)
        if (plan->old) TRY(tarn_rows_check(reshape, plan));
    EACH (plan, reshape->archs)
        if (plan->old) TRY(tarn_rows_carry(reshape, plan->old));
    tarn_world_ready(world);
    EACH (plan, reshape->by_number) TRY(tarn_links_mend(reshape, *plan));
    TRY(free_stale_trees(reshape));
    EACH (plan, reshape->indexes) TRY(restore_index(reshape, plan));
    world->structural_version++;
    return TARN_OK;
}

tarn_status tarn_reshape_apply(tarn_reshape *reshape) {
    if (!(reshape->buffers = tarn_allocate(&reshape->world->env, TARN_RESHAPE_BUFFERS)))
        return TARN_NO_MEMORY;
    TRY(tarn_accessor_acquire(reshape->world, 0, &reshape->accessor));
    tarn_status status = rebuild(reshape);
    tarn_accessor_release(reshape->accessor);
    return status;
}

void tarn_reshape_free(tarn_reshape *reshape) {
    const tarn_env *env = &reshape->world->env;
    EACH (plan, reshape->archs) {
        if (reshape->detached && plan->old) tarn_arch_free(env, plan->old);
        VECTOR_FREE(env, plan->own);
    }
    EACH (plan, reshape->comps) {
        if (reshape->detached && plan->old) tarn_comp_free(env, plan->old);
        tarn_recipe_free(&plan->recipe);
        tarn_free(env, plan->layout);
    }
    VECTOR_FREE(env, reshape->comps);
    VECTOR_FREE(env, reshape->archs);
    VECTOR_FREE(env, reshape->indexes);
    VECTOR_FREE(env, reshape->by_number);
    tarn_free(env, reshape->buffers);
}
