// Fingerprints of definitions. They are stored, so they must never change. Each counts what matching by name
// does, and no order of declaration.
#include "durability/src/reshape.h"
#include "foundation/src/checksum.h"

enum { COMPONENT_NAME = 1, ARCHETYPE_NAME, COMPONENT, ARCHETYPE, INDEX };

static uint64_t with_text(uint64_t print, const char *text) {
    return tarn_checksum(text ?: "", text ? strlen(text) : 0, print);
}

#define WITH_NUMBERS(print, ...) \
    tarn_checksum((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), (print))

uint64_t tarn_print_of_name(bool archetype, const char *name) {
    return with_text(archetype ? ARCHETYPE_NAME : COMPONENT_NAME, name);
}

static uint64_t print_of_fields(const tarn_field *fields, uint32_t count) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        const tarn_field *field = &fields[i];
        uint64_t members = print_of_fields(field->fields, field->field_count);
        sum += WITH_NUMBERS(with_text(with_text(members, field->name), field->target), field->kind,
                            field->offset, field->size, field->count, field->rule);
    }
    return sum;
}

uint64_t tarn_print_of_component(const tarn_component *component) {
    uint64_t fields = print_of_fields(component->fields, component->field_count);
    return WITH_NUMBERS(with_text(COMPONENT, component->name), component->size, component->mode,
                        component->revision, fields);
}

uint64_t tarn_print_of_archetype(const tarn_archetype *archetype) {
    uint64_t own = 0, print = with_text(ARCHETYPE, archetype->name);
    for (uint32_t i = 0; i < archetype->component_count; i++)
        own += with_text(0, archetype->components[i]->name);
    return WITH_NUMBERS(with_text(print, archetype->parent ? archetype->parent->name : NULL),
                        archetype->flags, own);
}

uint64_t tarn_print_of_index(const tarn_index *index) {
    uint64_t print = with_text(with_text(INDEX, index->name), index->component->name);
    for (size_t i = 0; i < TARN_MAX_KEY_FIELDS && index->fields[i]; i++)
        print = with_text(print, index->fields[i]);
    return WITH_NUMBERS(with_text(print, index->archetype ? index->archetype->name : NULL), index->flags);
}

bool tarn_is_outgrown(const tarn_world *world, uint64_t print) {
    for (size_t i = 0; i < world->outgrown.count; i++)
        if (world->outgrown.items[i] == print) return true;
    return false;
}

tarn_status tarn_refuse_outgrown(const tarn_migrator *migrator, uint64_t print, const char *what,
                                 const char *name) {
    const tarn_world *world = migrator->world;
    if (migrator->newer || !tarn_is_outgrown(world, print)) return TARN_OK;
    return WORLD_FAIL(
        world, TARN_SCHEMA_MISMATCH,
        "the %s %s is declared as it was before a migration, so this program is older than the world: "
        "use the newer one, or to go back on purpose, give a tarn_migration a version above %u",
        what, name, world->program_version);
}

tarn_status tarn_outgrow(tarn_world *world, uint64_t before, uint64_t after) {
    if (before == after || tarn_is_outgrown(world, before)) return TARN_OK;
    TRY(VECTOR_RESERVE(&world->env, world->outgrown, 1));
    if (world->outgrown.count == TARN_MAX_OUTGROWN)
        memmove(world->outgrown.items, world->outgrown.items + 1, --world->outgrown.count * sizeof before);
    world->outgrown.items[world->outgrown.count++] = before;
    return TARN_OK;
}
