// What becomes of each archetype. Routes never change.
#include <stdio.h>

#include "durability/src/reshape.h"

static bool is_among(const uint32_t *numbers, size_t count, uint32_t number) {
    while (count && numbers[count - 1] != number) count--;
    return count;
}

static bool has(const tarn_arch_plan *plan, uint32_t number) {
    return is_among(plan->own.items, plan->own.count, number);
}

static tarn_comp_plan *plan_of(const tarn_reshape *reshape, const tarn_component *declared) {
    return &reshape->comps.items[tarn_roll_find(&reshape->roster->components, declared->name)->plan];
}

static tarn_comp_plan *old_own(const tarn_reshape *reshape, const tarn_arch *old, uint32_t index) {
    return &reshape->comps
                .items[old->slots[old->listed - old->description.component_count + index]->comp->number];
}

static tarn_status check_flags(tarn_reshape *reshape, const tarn_arch_plan *plan) {
    const char *name = plan->declared->name;
    uint32_t flags = plan->declared->flags, changed = flags ^ plan->old->description.flags;
    if (changed & TARN_ARCHETYPE_HIDDEN)
        return WORLD_FAIL(
            reshape->world, TARN_SCHEMA_MISMATCH,
            "archetype %s: it is hidden in only one of the world and the program: use another name, or "
            "give it up with a tarn_drop that has a version",
            name);
    if (changed & flags & TARN_ARCHETYPE_TRANSIENT && !tarn_plan_gives_up(reshape, NULL, plan))
        return WORLD_FAIL(
            reshape->world, TARN_SCHEMA_MISMATCH,
            "archetype %s: it is now transient, so its stored entities would be lost: give them up "
            "with the tarn_drop {.archetype = \"%s\", .contents = true}",
            name, name);
    if (changed & TARN_ARCHETYPE_TRANSIENT)
        NOTE_CHANGE(reshape, "archetype %s: now %s", name,
                    flags & TARN_ARCHETYPE_TRANSIENT ? "transient" : "stored");
    if (changed & TARN_ARCHETYPE_CLOSED)
        NOTE_CHANGE(reshape, "archetype %s: now %s", name, flags & TARN_ARCHETYPE_CLOSED ? "closed" : "open");
    reshape->moves_targets |= changed & flags & TARN_ARCHETYPE_TRANSIENT;
    return TARN_OK;
}

// The components that it keeps stay in their order, so that a list which is only reordered changes nothing.
static tarn_status plan_declared(tarn_reshape *reshape, tarn_arch_plan *plan) {
    const tarn_archetype *declared = plan->declared;
    const tarn_arch *old = plan->old;
    const char *name = declared->name;
    uint32_t parent =
        declared->parent ? tarn_roll_find(&reshape->roster->archetypes, declared->parent->name)->plan + 1 : 0;
    plan->outline = (tarn_outline){name, parent, declared->flags, 0, NULL};
    TRY(VECTOR_RESERVE(&reshape->world->env, plan->own, declared->component_count));
    uint64_t print = tarn_print_of_archetype(declared);
    if (old && print != tarn_print_of_archetype(&old->description))
        TRY(tarn_refuse_outgrown(reshape->migrator, print, "archetype", name));
    if (old && strcmp(old->name, name)) {
        NOTE_CHANGE(reshape, "archetype %s: renamed to %s", old->name, name);
        reshape->renames_targets = true;
    }
    if (old) TRY(check_flags(reshape, plan));
    if (old && parent != (old->parent ? old->parent->route : 0)) {
        NOTE_CHANGE(reshape, "archetype %s: its parent is now %s", name,
                    parent ? declared->parent->name : "none");
        reshape->moves_targets = true;
    }
    uint32_t numbers[TARN_MAX_LISTED];
    for (uint32_t i = 0; i < declared->component_count; i++)
        numbers[i] = plan_of(reshape, declared->components[i])->number;
    for (uint32_t i = 0; old && i < old->description.component_count; i++) {
        const tarn_comp_plan *comp = old_own(reshape, old, i);
        if (!comp->dropped && is_among(numbers, declared->component_count, comp->number))
            plan->own.items[plan->own.count++] = comp->number;
        else if (!comp->dropped)
            NOTE_CHANGE(reshape, "archetype %s: no longer lists %s", name, comp->old->name);
    }
    for (uint32_t i = 0; i < declared->component_count; i++) {
        if (has(plan, numbers[i])) continue;
        plan->own.items[plan->own.count++] = numbers[i];
        if (old) NOTE_CHANGE(reshape, "archetype %s: now lists %s", name, declared->components[i]->name);
    }
    return TARN_OK;
}

// A declared archetype's ancestors are all declared, and only those can have come to list something.
static bool inherits(const tarn_reshape *reshape, const tarn_arch *old, uint32_t number) {
    while (old->parent && !reshape->archs.items[old->parent->route - 1].declared) old = old->parent;
    for (uint32_t route = old->parent ? old->parent->route : 0; route;
         route = reshape->archs.items[route - 1].outline.parent)
        if (has(&reshape->archs.items[route - 1], number)) return true;
    return false;
}

static tarn_status plan_undeclared(tarn_reshape *reshape, tarn_arch_plan *plan) {
    const tarn_arch *old = plan->old;
    if (plan->dropped) {
        plan->outline = (tarn_outline){"", 0, TARN_STAND_IN, 0, NULL};
        return TARN_OK;
    }
    if (old->parent && reshape->archs.items[old->parent->route - 1].dropped)
        return WORLD_FAIL(
            reshape->world, TARN_SCHEMA_MISMATCH,
            "archetype %s: it is dropped, and is the parent of %s: drop that too, or declare it with "
            "another parent",
            old->parent->name, old->name);
    plan->outline = (tarn_outline){old->description.name, old->parent ? old->parent->route : 0,
                                   old->description.flags, 0, NULL};
    TRY(VECTOR_RESERVE(&reshape->world->env, plan->own, old->description.component_count));
    for (uint32_t i = 0; i < old->description.component_count; i++) {
        const tarn_comp_plan *comp = old_own(reshape, old, i);
        if (!comp->dropped && !inherits(reshape, old, comp->number))
            plan->own.items[plan->own.count++] = comp->number;
    }
    return TARN_OK;
}

static bool is_set(const tarn_arch_plan *plan) {
    return !plan->outline.name[0] && !plan->outline.flags;
}

static bool has_shrunk(const tarn_arch_plan *plan) {
    return plan->own.count < plan->old->listed;
}

// A set has one archetype, and entities keep theirs. So one whose set a drop has made into another's gets a
// name.
static void name_if_twin(tarn_reshape *reshape, tarn_arch_plan *plan) {
    EACH (other, reshape->archs) {
        if (other == plan || !is_set(other) || other->own.count != plan->own.count ||
            (other > plan && has_shrunk(other)) ||
            (plan->own.count &&
             memcmp(other->own.items, plan->own.items, plan->own.count * sizeof(uint32_t))))
            continue;
        snprintf(plan->made_name, sizeof plan->made_name, "Unnamed_%u", plan->old->route);
        plan->outline.name = plan->made_name;
        NOTE_CHANGE(reshape, "archetype %s: named %s, since another has its set now", plan->old->name,
                    plan->made_name);
        return;
    }
}

static tarn_status match_name(tarn_reshape *reshape, tarn_enrolled *declared) {
    const char *source = tarn_plan_source(reshape, true, declared);
    declared->plan =
        source ? tarn_arch_named(reshape->world, source)->route - 1 : (uint32_t)reshape->archs.count++;
    tarn_arch_plan *plan = &reshape->archs.items[declared->plan];
    if (plan->declared)
        return WORLD_FAIL(reshape->world, TARN_INVALID, "the archetypes %s and %s both were %s",
                          plan->declared->name, declared->name, source);
    plan->declared = declared->description;
    if (source) return TARN_OK;
    TRY(tarn_plan_check_new(reshape, true, declared));
    NOTE_ADDITION(reshape, "archetype %s: added", declared->name);
    return TARN_OK;
}

static tarn_status check_late_rename(const tarn_reshape *reshape, const tarn_arch_plan *plan) {
    const char *was = plan->declared->was;
    const tarn_arch *left = was ? tarn_arch_named(reshape->world, was) : NULL;
    if (!left || left->route >= plan->old->route) return TARN_OK;
    const tarn_arch_plan *other = &reshape->archs.items[left->route - 1];
    if (other->declared || other->dropped) return TARN_OK;
    return tarn_refuse_late_rename(reshape, true, plan->declared->name, was, left->live);
}

// Without a version, such a drop must not take what is added to entities later. So it waits for a change of
// list.
static tarn_status aim_drop(tarn_reshape *reshape, const tarn_drop *drop, tarn_drop_state *state) {
    const tarn_comp_plan *comp = NULL;
    EACH (plan, reshape->comps)
        if (!plan->dropped && tarn_comp_answers_to(plan, drop->component)) comp = plan;
    EACH (plan, reshape->archs) {
        if (!comp || plan->dropped || !tarn_arch_answers_to(plan, drop->archetype)) continue;
        const tarn_slot *slot = tarn_slot_find(plan->old, comp->old);
        // A step's own schema says that its renames come first.
        if (drop->version && (state->due || reshape->defers_unique) &&
            (tarn_arch_trades(reshape, plan, drop->archetype) || tarn_comp_trades(comp, drop->component)))
            return WORLD_FAIL(reshape->world, TARN_SCHEMA_MISMATCH,
                              "archetype %s: version %u drops %s from it, and a rename passes one of the two "
                              "names on" TARN_ORDER_UNKNOWN,
                              drop->archetype, drop->version, drop->component);
        bool closing = plan->outline.flags & TARN_ARCHETYPE_CLOSED && !plan->old->closed;
        if (drop->version || (slot && !slot->added) || closing) state->route = plan->old->route;
        if (drop->version && state->due)
            NOTE_CHANGE(reshape, "archetype %s: its entities lose %s", plan->outline.name, comp->old->name);
    }
    return TARN_OK;
}

tarn_status tarn_plan_archetypes(tarn_reshape *reshape) {
    tarn_world *world = reshape->world;
    tarn_migrator *migrator = reshape->migrator;
    TRY(VECTOR_RESERVE(&world->env, reshape->archs,
                       world->arch_count + reshape->roster->archetypes.items.count));
    for (uint32_t route = 1; route <= world->arch_count; route++) {
        tarn_arch *old = world->archs[route];
        bool dropped = old->description.name[0] && tarn_plan_drops(reshape, true, old->name);
        reshape->archs.items[reshape->archs.count++] = (tarn_arch_plan){.old = old, .dropped = dropped};
        reshape->moves_targets |= dropped;
        if (dropped)
            NOTE_CHANGE(reshape, "archetype %s: dropped, with %" PRIu64 " entities", old->name, old->live);
    }
    EACH (declared, reshape->roster->archetypes.items) TRY(match_name(reshape, declared));
    EACH (plan, reshape->archs)
        if (plan->old && plan->declared) TRY(check_late_rename(reshape, plan));
    EACH (plan, reshape->archs)
        if (plan->declared) TRY(plan_declared(reshape, plan));
    EACH (plan, reshape->archs)
        if (!plan->declared) TRY(plan_undeclared(reshape, plan));
    EACH (plan, reshape->archs) {
        if (is_set(plan) && has_shrunk(plan)) name_if_twin(reshape, plan);
        plan->outline.count = (uint32_t)plan->own.count;
        plan->outline.numbers = plan->own.items;
    }
    for (size_t i = 0; i < migrator->migration.drop_count; i++) {
        const tarn_drop *drop = &migrator->migration.drops[i];
        if (drop->archetype && drop->component && migrator->drops[i].pending)
            TRY(aim_drop(reshape, drop, &migrator->drops[i]));
    }
    return TARN_OK;
}
