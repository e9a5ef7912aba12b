// Destroy, add, remove, enable and disable.
//
// A transaction checks each change against what it sees before staging it. A direct accessor and a command
// buffer leave that to the commit, which fails for the one and skips for the other.
#include "ecs/src/commit/direct.h"
#include "ecs/src/commit/stage.h"
#include "ecs/src/schema/schema.h"

tarn_status tarn_slot_for(tarn_accessor *accessor, tarn_arch *arch, const tarn_comp *comp, tarn_slot **slot) {
    if (LIKELY(*slot = tarn_slot_find(arch, comp))) return TARN_OK;
    if (arch->closed)
        return WORLD_FAIL(accessor->world, TARN_REFUSED, "the archetype %s is closed, and does not list %s",
                          arch->name, comp->name);
    return tarn_slot_add(accessor->world, arch, (tarn_comp *)comp, slot);
}

// Everything that can fail for one change, other than room in the batch. `comp` is NULL for a destroy.
ALWAYS_INLINE tarn_status check_change(tarn_accessor *accessor, tarn_op op, tarn_id id, const tarn_comp *comp,
                                       tarn_arch **arch, tarn_slot **slot) {
    tarn_world *world = accessor->world;
    TRY(tarn_may_change(accessor, comp));
    if (UNLIKELY(!(accessor->settings & TARN_BATCHES))) return tarn_refuse_write(accessor, NULL);
    if (UNLIKELY(!(*arch = tarn_arch_of(world, id)))) {
        tarn_fail_not_found(world, id);
        return TARN_NOT_FOUND;
    }
    if (UNLIKELY((*arch)->closed) && (op == TARN_OP_ADD || op == TARN_OP_REMOVE))
        return WORLD_FAIL(world, TARN_REFUSED, "cannot %s %s: " ENTITY_FORMAT " is of a closed archetype",
                          op == TARN_OP_ADD ? "add" : "remove", comp->name, ENTITY_ARGS(*arch, id));
    *slot = comp ? tarn_slot_find(*arch, comp) : NULL;
    bool no_slot = comp && !*slot;
    // A slot is made only for an add that can succeed, or for a command, whose entity may yet get the
    // component.
    if (accessor->settings & TARN_STAGES || (no_slot && !(accessor->settings & TARN_RECORDS))) {
        tarn_found found;
        const tarn_comp *needed = op == TARN_OP_ADD ? NULL : comp;
        TRY(tarn_probe(accessor, id, needed, NULL, &found));
        TRY(tarn_require(accessor, id, needed, &found));
    }
    return UNLIKELY(no_slot) ? tarn_slot_for(accessor, *arch, comp, slot) : TARN_OK;
}

ALWAYS_INLINE tarn_status finish(tarn_accessor *accessor) {
    return accessor->settings & TARN_COMMITS ? tarn_commit_now(accessor) : TARN_OK;
}

ALWAYS_INLINE tarn_status restructure(tarn_accessor *accessor, tarn_op op, tarn_id id, const tarn_comp *comp,
                                      const void *value, const tarn_component *component, bool may_be_alone) {
    tarn_arch *arch;
    tarn_slot *slot;
    TRY(check_change(accessor, op, id, comp, &arch, &slot));
    if (may_be_alone && LIKELY(tarn_is_alone(accessor)))
        return tarn_restructure_alone(
            accessor, (tarn_change){.id = id, .arch = arch, .slot = slot, .value = value, .op = op},
            component);
    TRY(tarn_stage_reserve(accessor, 1, 1, value ? comp->size + comp->align : 0));
    tarn_stage(accessor, op, id, arch, slot, value);
    return finish(accessor);
}

tarn_status tarn_restructure(tarn_accessor *accessor, tarn_op op, tarn_id id, const tarn_comp *comp,
                             const void *value) {
    return restructure(accessor, op, id, comp, value, NULL, false);
}

ALWAYS_INLINE bool follows(tarn_access access, tarn_op op, tarn_id id, const tarn_component *component,
                           const void *value) {
    tarn_accessor *accessor = tarn_accessor_of(access);
    return accessor && !accessor->borrowing &&
           tarn_continue_change_streak(accessor, op, id, component, value);
}

static NOINLINE tarn_status destroy(tarn_access access, tarn_id id) {
    tarn_accessor *accessor;
    TRY(tarn_enter(access, &accessor));
    return restructure(accessor, TARN_OP_DESTROY, id, NULL, NULL, NULL, true);
}

tarn_status tarn_destroy(tarn_access access, tarn_id id) {
    return follows(access, TARN_OP_DESTROY, id, NULL, NULL) ? TARN_OK : destroy(access, id);
}

static NOINLINE tarn_status change_state(tarn_access access, tarn_op op, tarn_id id,
                                         const tarn_component *component) {
    tarn_accessor *accessor;
    tarn_comp *comp;
    TRY(tarn_enter(access, &accessor));
    TRY(tarn_resolve_component(accessor, component, &comp));
    return restructure(accessor, op, id, comp, NULL, component, true);
}

tarn_status tarn_remove_component(tarn_access access, tarn_id id, const tarn_component *component) {
    return follows(access, TARN_OP_REMOVE, id, component, NULL)
               ? TARN_OK
               : change_state(access, TARN_OP_REMOVE, id, component);
}

tarn_status tarn_set_enabled(tarn_access access, tarn_id id, const tarn_component *component, bool enabled) {
    tarn_op op = enabled ? TARN_OP_ENABLE : TARN_OP_DISABLE;
    return follows(access, op, id, component, NULL) ? TARN_OK : change_state(access, op, id, component);
}

// Gives an add its default value if it has none.
ALWAYS_INLINE tarn_status check_given(tarn_accessor *accessor, tarn_op op, tarn_value *given,
                                      tarn_comp **comp) {
    TRY(tarn_resolve_component(accessor, given->component, comp));
    if (UNLIKELY(given->each))
        return WORLD_FAIL(accessor->world, TARN_INVALID, "an array of %s is only for a batch spawn",
                          (*comp)->name);
    if (op != TARN_OP_ADD) return TARN_OK;
    if (!given->data) given->data = LOAD((*comp)->layout)->component.defaults;
    return tarn_check_links(accessor->world, *comp, given->data, 1);
}

// The batch's list of inits serves as scratch space, so that nothing is staged until all has been checked.
static tarn_status check_member(tarn_accessor *accessor, tarn_op op, tarn_id id, tarn_value given, size_t at,
                                uint64_t *bytes) {
    tarn_init *checked = accessor->batch.inits.items + accessor->batch.inits.count;
    tarn_comp *comp;
    tarn_arch *arch;
    TRY(check_given(accessor, op, &given, &comp));
    TRY(check_change(accessor, op, id, comp, &arch, &checked[at].slot));
    for (size_t earlier = 0; earlier < at; earlier++)
        if (checked[earlier].slot == checked[at].slot)
            return WORLD_FAIL(accessor->world, TARN_INVALID, "%s is given twice", comp->name);
    checked[at].value = given.data;
    *bytes += given.data ? comp->size + comp->align : 0;
    return TARN_OK;
}

// One of `values` and `components` is given.
static NOINLINE tarn_status change_bundle(tarn_access access, tarn_op op, tarn_id id,
                                          const tarn_value *values, const tarn_component *const *components,
                                          size_t count) {
    tarn_accessor *accessor;
    TRY(tarn_enter(access, &accessor));
    if (UNLIKELY(!count || count > TARN_MAX_COMPONENTS || (!values && !components)))
        return WORLD_FAIL(accessor->world, TARN_INVALID,
                          "an add or a remove needs a list of 1 to %d components", TARN_MAX_COMPONENTS);
    tarn_batch *batch = &accessor->batch;
    uint64_t bytes = 0;
    TRY(VECTOR_RESERVE(&accessor->world->env, batch->inits, count));
    for (size_t i = 0; i < count; i++)
        TRY(check_member(accessor, op, id, values ? values[i] : (tarn_value){components[i], NULL, false}, i,
                         &bytes));
    TRY(tarn_stage_reserve(accessor, count, 1, bytes));
    const tarn_init *checked = batch->inits.items + batch->inits.count;
    for (size_t i = 0; i < count; i++)
        tarn_stage(accessor, op, id, checked[i].slot->arch, checked[i].slot, checked[i].value);
    if (accessor->settings & TARN_RECORDS)
        batch->changes.items[batch->changes.count - count].count = (uint32_t)count - 1;
    return finish(accessor);
}

static NOINLINE tarn_status add_one(tarn_access access, tarn_id id, const tarn_value *value) {
    tarn_accessor *accessor;
    tarn_comp *comp;
    tarn_value given = *value;
    TRY(tarn_enter(access, &accessor));
    TRY(check_given(accessor, TARN_OP_ADD, &given, &comp));
    return restructure(accessor, TARN_OP_ADD, id, comp, given.data, given.component, true);
}

tarn_status tarn_add_values(tarn_access access, tarn_id id, tarn_values values) {
    const tarn_value *given = values.items;
    if (values.count != 1 || !given) return change_bundle(access, TARN_OP_ADD, id, given, NULL, values.count);
    // Only a tag's value can be left out with no need to look for a default.
    bool whole = !given->each && (given->data || (given->component && !given->component->size));
    return whole && follows(access, TARN_OP_ADD, id, given->component, given->data)
               ? TARN_OK
               : add_one(access, id, given);
}

tarn_status tarn_remove_components(tarn_access access, tarn_id id, const tarn_component *const *components,
                                   size_t count) {
    return change_bundle(access, TARN_OP_REMOVE, id, NULL, components, count);
}
