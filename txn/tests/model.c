#include "txn/tests/model.h"

#define BIT(n) (1u << (n))
#define SHIPS (BIT(SHIP) | BIT(TANKER))
#define ALL_KINDS (BIT(KINDS) - 1)

const tarn_archetype *const model_archetypes[KINDS] = {A(Port), A(Ship), A(Tanker), A(Wisp)};
const tarn_component *const model_components[PARTS] = {C(Wallet), C(Fuel), C(Glow),
                                                       C(Cargo),  C(Heat), C(Cursed)};

static const unsigned listed[KINDS] = {
    [PORT] = BIT(WALLET) | BIT(FUEL),
    [SHIP] = BIT(WALLET) | BIT(FUEL) | BIT(GLOW),
    [TANKER] = BIT(WALLET) | BIT(FUEL) | BIT(GLOW) | BIT(CARGO),
    [WISP] = BIT(WALLET) | BIT(GLOW),
};

const model_filter model_filters[FILTERS] = {
    {ALL_KINDS, .optional = BIT(PARTS) - 1},
    {ALL_KINDS, .with = BIT(WALLET)},
    {SHIPS, .with = BIT(WALLET) | BIT(FUEL), .optional = BIT(CARGO)},
    {BIT(SHIP), .without = BIT(CURSED), .optional = BIT(GLOW)},
    {ALL_KINDS, .any_of = BIT(CARGO) | BIT(HEAT), .without = BIT(GLOW)},
    {ALL_KINDS & ~BIT(TANKER), .disabled = BIT(FUEL), .optional = BIT(WALLET)},
    {ALL_KINDS, .with = BIT(HEAT) | BIT(CURSED)},
    {BIT(PORT) | BIT(WISP), .without = BIT(HEAT), .any_of = BIT(WALLET) | BIT(GLOW)},
};

static void list_parts(const tarn_component **list, unsigned parts) {
    for (int part = 0; part < PARTS; part++)
        if (parts & BIT(part)) *list++ = model_components[part];
}

tarn_filter model_real_filter(const model_filter *filter) {
    tarn_filter real = {.archetype = filter->kinds & ~SHIPS ? NULL : A(Ship),
                        .exact = filter->kinds == BIT(SHIP)};
    for (int kind = 0, count = 0; !real.archetype && kind < KINDS; kind++)
        if (!(filter->kinds & BIT(kind))) real.excluded[count++] = model_archetypes[kind];
    list_parts(real.with, filter->with);
    list_parts(real.without, filter->without);
    list_parts(real.any_of, filter->any_of);
    list_parts(real.optional, filter->optional);
    list_parts(real.disabled, filter->disabled);
    return real;
}

bool model_matches(const model_filter *filter, const model_entity *entity) {
    if (!entity->alive || !(filter->kinds & BIT(entity->kind))) return false;
    unsigned enabled = 0, disabled = 0;
    for (int part = 0; part < PARTS; part++) {
        if (entity->states[part] == TARN_STATE_ENABLED) enabled |= BIT(part);
        if (entity->states[part] == TARN_STATE_DISABLED) disabled |= BIT(part);
    }
    return !(filter->with & ~enabled) && !(filter->without & enabled) && !(filter->disabled & ~disabled) &&
           (!filter->any_of || filter->any_of & enabled);
}

static void give(model_entity *entity, int part, tarn_state state, int64_t value) {
    entity->states[part] = state;
    entity->values[part] = value;
    entity->staged[part] = true;
}

static void spawn_entity(model_entity *entity, const command *c) {
    *entity = (model_entity){.alive = true, .kind = (uint8_t)c->which};
    for (int part = 0; part < PARTS; part++) {
        bool is_listed = listed[c->which] & BIT(part);
        if (c->given & BIT(part))
            give(entity, part, TARN_STATE_ENABLED, c->value);
        else if (is_listed && c->which == PORT)
            give(entity, part, TARN_STATE_ENABLED, *(const int64_t *)model_components[part]->defaults);
        else if (is_listed && in_place(part))
            give(entity, part, TARN_STATE_DISABLED, 0);
    }
}

static tarn_status change_entity(model_entity *entity, const command *c) {
    if (!entity->alive) return TARN_NOT_FOUND;
    uint8_t *state = &entity->states[c->which];
    if (c->verb != DESTROY && c->verb != ADD && *state == TARN_STATE_ABSENT) return TARN_ABSENT;
    switch (c->verb) {
    case DESTROY: *entity = (model_entity){0}; break;
    case SET: give(entity, c->which, *state, c->value); break;
    case ADD: give(entity, c->which, TARN_STATE_ENABLED, c->value); break;
    case REMOVE: *state = TARN_STATE_ABSENT; break;
    default: *state = c->verb == ENABLE ? TARN_STATE_ENABLED : TARN_STATE_DISABLED;
    }
    return TARN_OK;
}

tarn_status model_apply(model *m, const command *c) {
    if (c->verb == SPAWN)
        spawn_entity(&m->entities[c->entity], c);
    else if (c->verb != DESTROY_MATCHING)
        return change_entity(&m->entities[c->entity], c);
    for (int e = 0; c->verb == DESTROY_MATCHING && e < MAX_ENTITIES; e++)
        if (model_matches(&model_filters[c->which], &m->entities[e])) m->entities[e] = (model_entity){0};
    return TARN_OK;
}

bool model_differs(const model_entity *a, const model_entity *b, int part) {
    bool has_value = a->states[part] != TARN_STATE_ABSENT && !in_place(part) && part != CURSED;
    return a->states[part] != b->states[part] || (has_value && a->values[part] != b->values[part]);
}
