// What becomes of each component.
#include "durability/src/reshape.h"

static tarn_field_fate fate(const tarn_recipe *recipe, const tarn_scope *field) {
    const tarn_comp_plan *plan = CONTAINER_OF(recipe, tarn_comp_plan, recipe);
    const tarn_migrator *migrator = plan->reshape->migrator;
    tarn_field_fate found = TARN_FIELD_NEEDED;
    for (size_t i = 0; i < migrator->migration.drop_count && found != TARN_FIELD_GOES; i++) {
        const tarn_drop *drop = &migrator->migration.drops[i];
        if (!drop->field || !migrator->drops[i].pending || !tarn_comp_answers_to(plan, drop->component) ||
            !tarn_scope_is(field, drop->field))
            continue;
        // With no version it stays in force for good, and the component's old name may be another's by now.
        bool certain = drop->version || tarn_same_name(plan->declared->name, drop->component);
        found = migrator->drops[i].due && certain ? TARN_FIELD_GOES : TARN_FIELD_MAY_GO;
    }
    return found;
}

static void note(const tarn_recipe *recipe, const char *change) {
    NOTE_CHANGE(CONTAINER_OF(recipe, tarn_comp_plan, recipe)->reshape, "%s", change);
}

// The upgrade that comes last on the way to `later`, or NULL. Revisions fall along the chain, so it ends.
// Once the `stored` name is its own, upgrades under its previous name are past, or are another component's.
static const tarn_upgrade *upgrade_before(const tarn_reshape *reshape, const tarn_component *later,
                                          const char *stored) {
    const char *was = tarn_same_name(stored, later->name) ? NULL : later->was;
    const tarn_migration *migration = &reshape->migrator->migration;
    const tarn_upgrade *found = NULL;
    for (size_t i = 0; i < migration->upgrade_count; i++) {
        const tarn_upgrade *upgrade = &migration->upgrades[i];
        const tarn_component *to = upgrade->to;
        if ((tarn_same_name(to->name, later->name) || tarn_same_name(to->name, was)) &&
            to->revision <= later->revision && (!found || to->revision > found->to->revision))
            found = upgrade;
    }
    return found;
}

// A name from before its last rename is known only to its upgrades.
static tarn_comp *find_by_upgrades(const tarn_reshape *reshape, const tarn_component *declared) {
    for (const tarn_upgrade *upgrade; (upgrade = upgrade_before(reshape, declared, NULL));
         declared = upgrade->from) {
        const char *names[] = {upgrade->to->was, upgrade->from->name, upgrade->from->was};
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            tarn_comp *comp = names[i] ? tarn_comp_named(reshape->world, names[i]) : NULL;
            if (!comp || reshape->comps.items[comp->number].dropped) continue;
            if (comp->description->revision <= upgrade->from->revision) return comp;
        }
    }
    return NULL;
}

// The first drop of one of its fields that has a version and is due, and that `layout` has unless it is NULL.
static const tarn_drop *due_field(const tarn_comp_plan *plan, const tarn_component *layout) {
    const tarn_migrator *migrator = plan->reshape->migrator;
    for (size_t i = 0; i < migrator->migration.drop_count; i++) {
        const tarn_drop *drop = &migrator->migration.drops[i];
        if (drop->field && drop->version && migrator->drops[i].due &&
            tarn_comp_answers_to(plan, drop->component) && (!layout || tarn_has_field(layout, drop->field)))
            return drop;
    }
    return NULL;
}

// A revision that rises by itself says that the values mean something else. Once it is stored, the upgrade
// that was forgotten could never run.
static tarn_status check_gap(const tarn_comp_plan *plan, const tarn_component *from,
                             const tarn_component *to) {
    tarn_component raised = *from;
    raised.revision = to->revision;
    if (from->revision >= to->revision || !from->size || plan->old->description->mode == TARN_TRANSIENT ||
        tarn_print_of_component(&raised) != tarn_print_of_component(to) || due_field(plan, NULL))
        return TARN_OK;
    return FAIL(TARN_SCHEMA_MISMATCH,
                "component %s: its revision rises from %u to %u with the same fields, and no upgrade covers "
                "that: give a tarn_upgrade, with .convert = NULL if the values are to stay as they are",
                to->name, from->revision, to->revision);
}

// Adds the hops that end at `to`. A stored revision that lies within an upgrade has no use for it.
static tarn_status add_hops(tarn_comp_plan *plan, const tarn_component *to, bool last) {
    tarn_recipe *recipe = &plan->recipe;
    const tarn_component *from = plan->old->description;
    const tarn_upgrade *upgrade = upgrade_before(plan->reshape, to, from->name);
    if (upgrade && upgrade->from->revision >= from->revision && from->mode != TARN_TRANSIENT) {
        TRY(add_hops(plan, upgrade->from, false));
        TRY(tarn_recipe_add(recipe, upgrade->from, upgrade->to, upgrade, false));
        from = upgrade->to;
    }
    if (!upgrade || upgrade->to->revision <= from->revision) TRY(check_gap(plan, from, to));
    return tarn_recipe_add(recipe, from, to, NULL, last);
}

// A field whose name is used again is emptied. Upgrades and renames have no versions, so if the world has
// missed one of those too, it cannot be told whether the field holds its old values or its new ones by then.
static tarn_status check_reuse(const tarn_reshape *reshape, const tarn_comp_plan *plan) {
    const tarn_drop *drop = due_field(plan, plan->declared);
    if (!drop) return TARN_OK;
    bool upgraded = plan->recipe.upgrades &&
                    tarn_has_field(plan->recipe.hops.items[plan->recipe.hops.count - 1].from, drop->field);
    if (!upgraded && !tarn_comp_trades(plan, drop->component)) return TARN_OK;
    return WORLD_FAIL(
        reshape->world, TARN_SCHEMA_MISMATCH,
        "component %s, field %s: it is dropped in version %u and declared again, and %s" TARN_ORDER_UNKNOWN,
        drop->component, drop->field, drop->version,
        upgraded ? "an upgrade is due too" : "a rename passes its component's name on");
}

static tarn_status check_change(const tarn_reshape *reshape, const tarn_comp_plan *plan) {
    const tarn_component *old = plan->old->description, *new = plan->declared;
    if (new->revision < old->revision)
        return WORLD_FAIL(
            reshape->world, TARN_SCHEMA_MISMATCH,
            "component %s: the world has revision %u, and the program declares revision %u, so this "
            "program is older than the world: use the newer one",
            new->name, old->revision, new->revision);
    TRY(tarn_refuse_outgrown(reshape->migrator, tarn_print_of_component(new), "component", new->name));
    if (new->mode != TARN_TRANSIENT || old->mode == TARN_TRANSIENT || !old->size ||
        tarn_plan_gives_up(reshape, plan, NULL))
        return TARN_OK;
    return WORLD_FAIL(
        reshape->world, TARN_SCHEMA_MISMATCH,
        "component %s: its storage mode is now Transient, so its stored values would be lost: give "
        "them up with the tarn_drop {.component = \"%s\", .contents = true}",
        new->name, new->name);
}

static tarn_status plan_change(tarn_reshape *reshape, tarn_comp_plan *plan) {
    const tarn_component *old = plan->old->description, *new = plan->declared;
    bool renamed = strcmp(old->name, new->name),
         differs = renamed || tarn_layout_match(plan->old->layout, new);
    if (!differs && !due_field(plan, NULL)) return TARN_OK;
    if (differs) TRY(check_change(reshape, plan));
    uint64_t changes = reshape->migrator->report.changes;
    if (renamed) NOTE_CHANGE(reshape, "component %s: renamed to %s", old->name, new->name);
    if (old->mode != new->mode)
        NOTE_CHANGE(reshape, "component %s: changed from %s to %s", new->name, tarn_mode_name(old->mode),
                    tarn_mode_name(new->mode));
    plan->recipe =
        (tarn_recipe){&reshape->world->env, fate, note, .context = reshape->migrator->migration.context};
    tarn_status status = add_hops(plan, new, true);
    if (status) return WORLD_FAIL(reshape->world, status, "%s", tarn_message());
    TRY(check_reuse(reshape, plan));
    if (differs && changes == reshape->migrator->report.changes && plan->recipe.rewrites)
        NOTE_CHANGE(reshape, "component %s: its fields have moved", new->name);
    if (old->revision != new->revision && !plan->recipe.upgrades)
        NOTE_CHANGE(reshape, "component %s: changed from revision %u to %u", new->name, old->revision,
                    new->revision);
    plan->keys_changed = plan->recipe.upgrades || old->mode != new->mode;
    return TARN_OK;
}

static tarn_status claim(tarn_reshape *reshape, tarn_enrolled *declared, const tarn_comp *old) {
    tarn_comp_plan *plan = &reshape->comps.items[declared->plan = old->number];
    if (plan->declared)
        return WORLD_FAIL(reshape->world, TARN_INVALID, "the components %s and %s both were %s",
                          plan->declared->name, declared->name, old->name);
    plan->declared = declared->description;
    return TARN_OK;
}

static tarn_status add(tarn_reshape *reshape, tarn_enrolled *declared) {
    TRY(tarn_plan_check_new(reshape, false, declared));
    declared->plan = (uint32_t)reshape->comps.count;
    reshape->comps.items[reshape->comps.count++] =
        (tarn_comp_plan){.reshape = reshape, .declared = declared->description};
    NOTE_ADDITION(reshape, "component %s: added", declared->name);
    return TARN_OK;
}

static tarn_status match_names(tarn_reshape *reshape) {
    const tarn_roll *roll = &reshape->roster->components;
    EACH (declared, roll->items) {
        const char *source = tarn_plan_source(reshape, false, declared);
        declared->plan = UINT32_MAX;
        if (source) TRY(claim(reshape, declared, tarn_comp_named(reshape->world, source)));
    }
    EACH (declared, roll->items) {
        if (declared->plan != UINT32_MAX) continue;
        const tarn_comp *old = find_by_upgrades(reshape, declared->description);
        TRY(old ? claim(reshape, declared, old) : add(reshape, declared));
    }
    return TARN_OK;
}

// A field can go only when its component is declared, which a step's schema need not do.
static void put_off_fields(const tarn_reshape *reshape) {
    const tarn_migrator *migrator = reshape->migrator;
    for (size_t i = 0; i < migrator->migration.drop_count; i++) {
        const tarn_drop *drop = &migrator->migration.drops[i];
        bool declared = !drop->field || tarn_roll_find(&reshape->roster->components, drop->component);
        EACH (plan, reshape->comps)
            declared = declared || (plan->declared && tarn_comp_answers_to(plan, drop->component));
        migrator->drops[i].due &= declared;
    }
}

// The world is about to pass the drop's version, and no later open would make it.
static tarn_status check_undeclared(const tarn_reshape *reshape, const tarn_comp_plan *plan) {
    const tarn_migrator *migrator = reshape->migrator;
    for (size_t i = 0; reshape->last && !reshape->world->read_only && i < migrator->migration.drop_count;
         i++) {
        const tarn_drop *drop = &migrator->migration.drops[i];
        if (drop->field && drop->version && migrator->drops[i].pending &&
            tarn_comp_answers_to(plan, drop->component) &&
            tarn_has_field(plan->old->description, drop->field))
            return WORLD_FAIL(
                reshape->world, TARN_SCHEMA_MISMATCH,
                "component %s, field %s: version %u drops it, and the schema leaves the component "
                "out: add that to the schema, or let the program that has it open the world first",
                drop->component, drop->field, drop->version);
    }
    return TARN_OK;
}

static uint64_t count_holders(const tarn_comp *comp) {
    uint64_t count = 0;
    for (const tarn_slot *slot = comp->slots; slot; slot = slot->next_of_comp) count += slot->present;
    return count;
}

static tarn_status check_late_rename(const tarn_reshape *reshape, const tarn_comp_plan *plan) {
    const char *was = plan->declared->was;
    const tarn_comp *left = was ? tarn_comp_named(reshape->world, was) : NULL;
    if (!left || left->number >= plan->old->number) return TARN_OK;
    const tarn_comp_plan *other = &reshape->comps.items[left->number];
    if (other->declared || other->dropped) return TARN_OK;
    return tarn_refuse_late_rename(reshape, false, plan->declared->name, was, count_holders(left));
}

tarn_status tarn_plan_components(tarn_reshape *reshape) {
    tarn_world *world = reshape->world;
    size_t most = world->comp_count + reshape->roster->components.items.count;
    TRY(VECTOR_RESERVE(&world->env, reshape->comps, most));
    TRY(VECTOR_RESERVE(&world->env, reshape->by_number, most));
    for (uint32_t number = 0; number < world->comp_count; number++) {
        tarn_comp *old = world->comps[number];
        bool dropped = tarn_plan_drops(reshape, false, old->name);
        reshape->comps.items[reshape->comps.count++] =
            (tarn_comp_plan){.reshape = reshape, .old = old, .dropped = dropped};
        if (dropped) NOTE_CHANGE(reshape, "component %s: dropped", old->name);
    }
    TRY(match_names(reshape));
    put_off_fields(reshape);
    EACH (plan, reshape->comps) {
        if (plan->dropped) continue;
        if (plan->old && plan->declared) TRY(check_late_rename(reshape, plan));
        if (plan->old) TRY(plan->declared ? plan_change(reshape, plan) : check_undeclared(reshape, plan));
        const tarn_component *new = plan->old && !plan->declared ? plan->old->description : plan->declared;
        plan->staged = new &&tarn_ruled_field(new->fields, new->field_count);
        plan->number = (uint32_t)reshape->by_number.count;
        reshape->by_number.items[reshape->by_number.count++] = plan;
    }
    return TARN_OK;
}
