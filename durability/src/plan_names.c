// What the names in a schema and in its drops refer to.
#include "durability/src/renames.h"
#include "durability/src/reshape.h"

typedef struct names {
    tarn_renames renames;
    const tarn_reshape *reshape;
    const tarn_roll *roll;
    bool archetype;
} names;

static bool exists(const tarn_world *world, bool archetype, const char *name) {
    return archetype ? tarn_arch_named(world, name) != NULL : tarn_comp_named(world, name) != NULL;
}

static bool is_stored(const tarn_renames *renames, const char *name) {
    const names *n = CONTAINER_OF(renames, names, renames);
    return exists(n->reshape->world, n->archetype, name) && !tarn_plan_drops(n->reshape, n->archetype, name);
}

static const char *heir_of(const tarn_renames *renames, const char *was) {
    const tarn_enrolled *heir = tarn_roll_heir(CONTAINER_OF(renames, names, renames)->roll, was);
    return heir ? heir->name : NULL;
}

const char *tarn_plan_source(const tarn_reshape *reshape, bool archetype, const tarn_enrolled *declared) {
    const tarn_roll *roll = archetype ? &reshape->roster->archetypes : &reshape->roster->components;
    names n = {{is_stored, heir_of, roll->renamed.count}, reshape, roll, archetype};
    return tarn_continued_name(&n.renames, declared->name, declared->was);
}

tarn_status tarn_plan_check_new(const tarn_reshape *reshape, bool archetype, const tarn_enrolled *declared) {
    const char *what = archetype ? "archetype" : "component", *name = declared->name, *was = declared->was;
    if (was && exists(reshape->world, archetype, was))
        return WORLD_FAIL(reshape->world, TARN_SCHEMA_MISMATCH, "%s %s: " TARN_DROPPED_AND_RENAMED, what, was,
                          name);
    if (tarn_roll_heir(archetype ? &reshape->roster->archetypes : &reshape->roster->components, name))
        return TARN_OK;
    return tarn_refuse_outgrown(reshape->migrator, tarn_print_of_name(archetype, name), what, name);
}

tarn_status tarn_refuse_late_rename(const tarn_reshape *reshape, bool archetype, const char *name,
                                    const char *was, uint64_t entities) {
    // A name that the world has renamed once belongs to something else now.
    if (!entities || !reshape->last || tarn_is_outgrown(reshape->world, tarn_print_of_name(archetype, was)))
        return TARN_OK;
    const char *what = archetype ? "archetype" : "component";
    return WORLD_FAIL(
        reshape->world, TARN_SCHEMA_MISMATCH,
        "%s %s: it was %s, but the world has both, and the old one is in use: to rename it, give "
        "up the new one with the tarn_drop {.%s = \"%s\", .version = %u}; or else drop or declare "
        "the old one",
        what, name, was, what, name, reshape->world->program_version + 1);
}

bool tarn_plan_drops(const tarn_reshape *reshape, bool archetype, const char *name) {
    const tarn_migrator *migrator = reshape->migrator;
    for (size_t i = 0; i < migrator->migration.drop_count; i++) {
        const tarn_drop *drop = &migrator->migration.drops[i];
        bool whole = !drop->contents && !drop->field && !(drop->archetype && drop->component);
        if (whole && migrator->drops[i].due &&
            tarn_same_name(archetype ? drop->archetype : drop->component, name))
            return true;
    }
    return false;
}

bool tarn_comp_answers_to(const tarn_comp_plan *plan, const char *name) {
    if (!plan->old) return false;
    if (tarn_same_name(plan->old->name, name) ||
        (plan->declared && tarn_same_name(plan->declared->name, name)))
        return true;
    return plan->declared && tarn_same_name(plan->declared->was, name) &&
           !tarn_roll_find(&plan->reshape->roster->components, name);
}

bool tarn_arch_answers_to(const tarn_arch_plan *plan, const char *name) {
    if (!plan->old) return false;
    return tarn_same_name(plan->old->description.name, name) ||
           (plan->declared && tarn_same_name(plan->declared->name, name));
}

static bool trades(const tarn_reshape *reshape, bool archetype, const char *before, const char *after,
                   const char *name) {
    return strcmp(before, after) && exists(reshape->world, archetype, name) &&
           tarn_roll_find(archetype ? &reshape->roster->archetypes : &reshape->roster->components, name);
}

bool tarn_comp_trades(const tarn_comp_plan *plan, const char *name) {
    return plan->declared && trades(plan->reshape, false, plan->old->name, plan->declared->name, name);
}

bool tarn_arch_trades(const tarn_reshape *reshape, const tarn_arch_plan *plan, const char *name) {
    return plan->declared && trades(reshape, true, plan->old->name, plan->declared->name, name);
}

bool tarn_plan_gives_up(const tarn_reshape *reshape, const tarn_comp_plan *comp, const tarn_arch_plan *arch) {
    const tarn_migrator *migrator = reshape->migrator;
    for (size_t i = 0; i < migrator->migration.drop_count; i++) {
        const tarn_drop *drop = &migrator->migration.drops[i];
        if (drop->contents && migrator->drops[i].pending &&
            (comp ? tarn_comp_answers_to(comp, drop->component)
                  : tarn_arch_answers_to(arch, drop->archetype)))
            return true;
    }
    return false;
}
