// Working out a recipe: which stored field each declared one continues, and whether anything would be lost.
#include "durability/src/recipe.h"

#include <stdio.h>

#include "durability/src/renames.h"
#include "ecs/src/schema/field.h"
#include "foundation/src/failure.h"

#define NOTE_AT(c, place, ...)                                                                            \
    ((c)->tells ? (tarn_explain_at((place), __VA_ARGS__), (c)->recipe->note((c)->recipe, tarn_message())) \
                : (void)0)

// The members of one struct, before and after.
typedef struct pairing {
    tarn_renames renames;
    const tarn_recipe *recipe;
    const tarn_scope *place; // of the struct, by its stored names
    const tarn_field *old, *new;
    uint32_t old_count, new_count;
    bool last;
} pairing;

static const tarn_field *named(const tarn_field *fields, uint32_t count, const char *name) {
    for (uint32_t i = 0; name && fields && i < count; i++)
        if (!strcmp(fields[i].name, name)) return &fields[i];
    return NULL;
}

static bool is_stored(const tarn_renames *renames, const char *name) {
    const pairing *p = CONTAINER_OF(renames, pairing, renames);
    return named(p->old, p->old_count, name) &&
           !(p->last && p->recipe->fate(p->recipe, &(tarn_scope){p->place, name}) == TARN_FIELD_GOES);
}

static const char *heir_of(const tarn_renames *renames, const char *was) {
    const pairing *p = CONTAINER_OF(renames, pairing, renames);
    for (uint32_t i = 0; p->new &&i < p->new_count; i++)
        if (p->new[i].was && !strcmp(p->new[i].was, was)) return p->new[i].name;
    return NULL;
}

static pairing pair(const tarn_recipe *recipe, const tarn_scope *place, const tarn_field *old,
                    uint32_t old_count, const tarn_field *new, uint32_t new_count, bool last) {
    return (pairing){{is_stored, heir_of, new_count}, recipe, place, old, new, old_count, new_count, last};
}

static const tarn_field *source_of(const pairing *p, const tarn_field *new) {
    return named(p->old, p->old_count, tarn_continued_name(&p->renames, new->name, new->was));
}

static const tarn_field *successor_of(const pairing *p, const tarn_field *old) {
    const tarn_field *heir = named(p->new, p->new_count, heir_of(&p->renames, old->name));
    const tarn_field *namesake = named(p->new, p->new_count, old->name);
    if (heir && source_of(p, heir) == old) return heir;
    return namesake && source_of(p, namesake) == old ? namesake : NULL;
}

// How many bits of magnitude a kind of number holds exactly, or 0 for anything else.
static uint32_t exact_bits(const tarn_field *field) {
    if (field->kind == TARN_KIND_BOOL) return 1;
    if (tarn_kind_is_float(field->kind)) return field->size == 4 ? 24 : 53;
    return field->kind <= TARN_KIND_U64 ? 8 * field->size - tarn_kind_is_signed(field->kind) : 0;
}

static bool is_lossless(const tarn_field *old, const tarn_field *new) {
    if (field_elements(new) < field_elements(old)) return false;
    if (old->kind == new->kind) return new->kind == TARN_KIND_STRUCT || new->size >= old->size;
    if (!exact_bits(old) || exact_bits(new) < exact_bits(old)) return false;
    if (tarn_kind_is_float(new->kind)) return true;
    return !tarn_kind_is_float(old->kind) &&
           (tarn_kind_is_signed(new->kind) || !tarn_kind_is_signed(old->kind));
}

typedef struct compiler {
    tarn_recipe *recipe;
    tarn_hop *hop;
    bool last;
    bool lenient; // a function makes up for what is lost, or nothing was stored
    bool tells;
} compiler;

static tarn_status add_carry(const compiler *c, tarn_carry carry) {
    tarn_hop *hop = c->hop;
    TRY(VECTOR_RESERVE(c->recipe->env, hop->carries, 1));
    tarn_carry *before = &hop->carries.items[hop->carries.count ? hop->carries.count - 1 : 0];
    if (hop->carries.count && !before->from_kind && !carry.from_kind &&
        before->from_size == before->to_size && before->from + before->from_size == carry.from &&
        before->to + before->to_size == carry.to) {
        before->from_size += carry.from_size;
        before->to_size += carry.to_size;
        return TARN_OK;
    }
    hop->carries.items[hop->carries.count++] = carry;
    return TARN_OK;
}

static bool has_link(const tarn_field *field) {
    bool found = field->kind == TARN_KIND_LINK;
    for (uint32_t i = 0; i < field->field_count && !found; i++) found = has_link(&field->fields[i]);
    return found;
}

// The field comes, goes, or has other elements.
static void upset(tarn_recipe *recipe, const tarn_field *field) {
    recipe->rewrites = true;
    recipe->changes_links |= has_link(field);
    recipe->changes_rules |= tarn_ruled_field(field, 1) != NULL;
}

static void compare(const compiler *c, const tarn_scope *place, const tarn_field *old,
                    const tarn_field *new) {
    tarn_recipe *recipe = c->recipe;
    bool resized = old->size != new->size, retargeted = strcmp(old->target ?: "", new->target ?: "");
    recipe->rewrites |= resized || old->kind != new->kind || old->offset != new->offset;
    recipe->changes_links |= retargeted || old->rule != new->rule;
    recipe->changes_rules |= old->rule != new->rule;
    if (field_elements(old) != field_elements(new)) upset(recipe, new);
    if (strcmp(old->name, new->name)) NOTE_AT(c, place, "renamed to %s", new->name);
    if (old->kind != new->kind || old->count != new->count || retargeted || (resized && !old->fields))
        NOTE_AT(c, place, "changed from %s to %s", tarn_field_type(old).text, tarn_field_type(new).text);
    if (old->rule != new->rule)
        NOTE_AT(c, place, "changed from %s to %s", tarn_rule_name(old->rule), tarn_rule_name(new->rule));
}

static tarn_status compile_struct(const compiler *c, const pairing *p, uint32_t from, uint32_t to);

static tarn_status compile_field(const compiler *c, const tarn_scope *place, const tarn_field *old,
                                 const tarn_field *new, uint32_t from, uint32_t to) {
    if (!is_lossless(old, new)) {
        upset(c->recipe, old);
        upset(c->recipe, new);
        if (c->lenient) return TARN_OK;
        return FAIL_AT(TARN_SCHEMA_MISMATCH, place,
                       "the world has %s, and the program declares %s, which could lose data: raise the "
                       "component's revision, and give a tarn_upgrade that converts it",
                       tarn_field_type(old).text, tarn_field_type(new).text);
    }
    compare(c, place, old, new);
    compiler inner = *c;
    pairing members =
        pair(c->recipe, place, old->fields, old->field_count, new->fields, new->field_count, c->last);
    for (uint32_t i = 0; i < field_elements(old); i++, inner.tells = false) {
        tarn_carry carry = {
            from + element_offset(old, i), to + element_offset(new, i), old->size, new->size, 0, 0};
        if (old->kind != new->kind) carry.from_kind = old->kind, carry.to_kind = new->kind;
        TRY(old->fields ? compile_struct(&inner, &members, carry.from, carry.to) : add_carry(c, carry));
    }
    return TARN_OK;
}

static tarn_status compile_struct(const compiler *c, const pairing *p, uint32_t from, uint32_t to) {
    for (const tarn_field *old = p->old; p->old_count && old != p->old + p->old_count; old++) {
        tarn_scope place = {p->place, old->name};
        if (successor_of(p, old)) continue;
        if (!c->lenient && c->recipe->fate(c->recipe, &place) == TARN_FIELD_NEEDED)
            return FAIL_AT(
                TARN_SCHEMA_MISMATCH, &place,
                "the program does not declare it, so its values would be lost: give its new name with "
                "TARN_RENAMED, give it up with a tarn_drop, or convert it with a tarn_upgrade");
        upset(c->recipe, old);
        NOTE_AT(c, &place, "dropped");
    }
    for (const tarn_field *new = p->new; p->new_count &&new != p->new + p->new_count; new ++) {
        const tarn_field *old = source_of(p, new);
        tarn_scope place = {p->place, old ? old->name : new->name};
        if (old) {
            TRY(compile_field(c, &place, old, new, from, to));
        } else if (!c->lenient && named(p->old, p->old_count, new->was)) {
            place.name = new->was;
            return FAIL_AT(TARN_SCHEMA_MISMATCH, &place, TARN_DROPPED_AND_RENAMED, new->name);
        } else {
            upset(c->recipe, new);
            NOTE_AT(c, &place, "added as %s", tarn_field_type(new).text);
        }
    }
    return TARN_OK;
}

tarn_status tarn_recipe_add(tarn_recipe *recipe, const tarn_component *from, const tarn_component *to,
                            const tarn_upgrade *upgrade, bool last) {
    TRY(VECTOR_RESERVE(recipe->env, recipe->hops, 1));
    tarn_hop *hop = &recipe->hops.items[recipe->hops.count];
    *hop = (tarn_hop){.from = from, .upgrade = upgrade && upgrade->convert ? upgrade : NULL};
    TRY(tarn_layout_copy(recipe->env, to, &hop->to));
    recipe->hops.count++;
    to = &hop->to->component;

    bool unstored = recipe->hops.items[0].from->mode == TARN_TRANSIENT;
    compiler c = {recipe, hop, last, hop->upgrade || unstored, !hop->upgrade};
    tarn_scope place = {NULL, to->name};
    pairing members =
        pair(recipe, &place, from->fields, from->field_count, to->fields, to->field_count, last);
    recipe->rewrites |= from->size != to->size;
    if (hop->upgrade) {
        recipe->rewrites = recipe->upgrades = recipe->changes_links = recipe->changes_rules = true;
        tarn_explain_at(&place, "upgraded from revision %u to %u", from->revision, to->revision);
        recipe->note(recipe, tarn_message());
    }
    return compile_struct(&c, &members, 0, 0);
}

// Appends to `out` what becomes of the path, which starts at one of the pairing's stored fields.
static bool follow_path(const pairing *p, const char *path, char *out, size_t room) {
    char name[TARN_MAX_NAME + 1];
    size_t length = strcspn(path, ".["), end = strcspn(path, ".");
    snprintf(name, sizeof name, "%.*s", (int)length, path);
    const tarn_field *old = named(p->old, p->old_count, name), *new = old ? successor_of(p, old) : NULL;
    if (!new || !old->fields != !new->fields) return false;
    int subscript = new->count ? (int)(end - length) : 0;
    size_t used =
        (size_t)snprintf(out, room, "%s%.*s%s", new->name, subscript, path + length, path[end] ? "." : "");
    if (used >= room || !path[end]) return used < room;
    tarn_scope place = {p->place, old->name};
    pairing members =
        pair(p->recipe, &place, old->fields, old->field_count, new->fields, new->field_count, p->last);
    return follow_path(&members, path + end + 1, out + used, room - used);
}

bool tarn_recipe_follow(const tarn_recipe *recipe, char *path, size_t size) {
    for (size_t i = 0; i < recipe->hops.count; i++) {
        const tarn_component *from = recipe->hops.items[i].from, *to = &recipe->hops.items[i].to->component;
        char before[TARN_MAX_INDEX_PATH + 1];
        tarn_scope place = {NULL, to->name};
        pairing members = pair(recipe, &place, from->fields, from->field_count, to->fields, to->field_count,
                               i + 1 == recipe->hops.count);
        snprintf(before, sizeof before, "%s", path);
        if (!follow_path(&members, before, path, size)) return false;
    }
    return true;
}

static bool has_field(const tarn_field *fields, uint32_t count, const char *path) {
    for (uint32_t i = 0; i < count; i++) {
        size_t length = strlen(fields[i].name);
        if (strncmp(path, fields[i].name, length)) continue;
        if (!path[length] ||
            (path[length] == '.' && has_field(fields[i].fields, fields[i].field_count, path + length + 1)))
            return true;
    }
    return false;
}

bool tarn_has_field(const tarn_component *component, const char *path) {
    return has_field(component->fields, component->field_count, path);
}

bool tarn_scope_is(const tarn_scope *field, const char *path) {
    for (size_t end = strlen(path);; field = field->outer) {
        size_t length = strlen(field->name);
        if (length > end || memcmp(path + end - length, field->name, length)) return false;
        end -= length;
        if (!field->outer->outer) return !end;
        if (!end || path[--end] != '.') return false;
    }
}

// No widening loses anything, so a double or 64 bits can hold the number on its way.
static void widen(const tarn_carry *carry, const char *from, char *to) {
    uint64_t bits = 0;
    float narrow;
    memcpy(&bits, from, carry->from_size);
    memcpy(&narrow, &bits, sizeof narrow);
    uint64_t sign = tarn_kind_is_signed(carry->from_kind) ? (uint64_t)1 << (8 * carry->from_size - 1) : 0;
    bits = carry->from_kind == TARN_KIND_BOOL ? bits != 0 : (bits ^ sign) - sign;
    double wide = carry->from_kind == TARN_KIND_F32 ? narrow : (double)(int64_t)bits;
    narrow = (float)wide;
    memcpy(to,
           carry->to_kind == TARN_KIND_F64   ? (void *)&wide
           : carry->to_kind == TARN_KIND_F32 ? (void *)&narrow
                                             : (void *)&bits,
           carry->to_size);
}

static tarn_status convert(const tarn_recipe *recipe, const tarn_upgrade *upgrade, tarn_id id,
                           const void *from, void *to) {
    uint64_t messages = tarn_message_count();
    tarn_status status = upgrade->convert(recipe->context, id, from, to);
    return status ? tarn_explain_callback(status, messages, "its function") : TARN_OK;
}

tarn_status tarn_recipe_run(const tarn_recipe *recipe, tarn_id id, const void *from, void *to, char *spare) {
    for (size_t i = 0; i < recipe->hops.count; i++) {
        const tarn_hop *hop = &recipe->hops.items[i];
        char *value = i + 1 == recipe->hops.count ? to : spare + i % 2 * TARN_MAX_COMPONENT_SIZE;
        memcpy(value, hop->to->component.defaults, hop->to->component.size);
        for (size_t at = 0; at < hop->carries.count; at++) {
            const tarn_carry *carry = &hop->carries.items[at];
            if (carry->from_kind) {
                widen(carry, (const char *)from + carry->from, value + carry->to);
                continue;
            }
            memcpy(value + carry->to, (const char *)from + carry->from, carry->from_size);
            if (carry->to_size > carry->from_size)
                memset(value + carry->to + carry->from_size, 0, carry->to_size - carry->from_size);
        }
        if (hop->upgrade) TRY(convert(recipe, hop->upgrade, id, from, value));
        from = value;
    }
    return TARN_OK;
}

void tarn_recipe_free(tarn_recipe *recipe) {
    for (size_t i = 0; i < recipe->hops.count; i++) {
        tarn_free(recipe->env, recipe->hops.items[i].to);
        VECTOR_FREE(recipe->env, recipe->hops.items[i].carries);
    }
    if (recipe->env) VECTOR_FREE(recipe->env, recipe->hops);
}
