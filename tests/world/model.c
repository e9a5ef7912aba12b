#include "tests/world/model.h"

#include <stdio.h>

const tarn_component *const model_parts[PARTS] = {C(Wallet), C(Fuel),  C(Glow), C(Cargo),
                                                  C(Heat),   C(Chart), C(Wake), C(Cursed)};
const tarn_archetype *const model_kinds[KINDS] = {A(Port), A(Ship), A(Tanker), A(Wisp), A(Liner)};

void model_copy(model *to, const model *from) {
    memcpy(to, from, offsetof(model, entities) + from->count * sizeof(entity));
}

void model_stage(entity *e, size_t part, tarn_state state, int32_t value) {
    e->cells[part] = (cell){state, value, value};
}

void model_capture(model *m) {
    for (entity *e = m->entities; e < m->entities + m->count; e++)
        for (size_t part = 0; part < PARTS; part++) e->cells[part].stored = e->cells[part].value;
}

void model_recover(model *m) {
    size_t kept = 0;
    for (entity *e = m->entities; e < m->entities + m->count; e++) {
        for (size_t part = 0; part < PARTS; part++)
            model_stage(e, part, e->cells[part].state,
                        model_parts[part]->mode == TARN_TRANSIENT ? 0 : e->cells[part].stored);
        if (!(e->kind->flags & TARN_ARCHETYPE_TRANSIENT)) m->entities[kept++] = *e;
    }
    m->count = kept;
}

static char difference[200];
#define DIFFERENCE(...) (snprintf(difference, sizeof difference, __VA_ARGS__), difference)

static const char *cell_differs(const entity *e, size_t part, fixture *f) {
    const tarn_component *component = model_parts[part];
    const cell *c = &e->cells[part];
    if (!tarn_alive(f->direct, e->id)) return DIFFERENCE("%s is dead", named(f, e->id));
    tarn_state state = state_of(f->direct, e->id, component);
    int64_t value = state && component->size ? marked(f->direct, e->id, component) : c->value;
    if (state == c->state && value == c->value) return NULL;
    return DIFFERENCE("%s of %s has state %d and value %" PRId64 ", not %d and %d", component->name,
                      named(f, e->id), state, value, c->state, c->value);
}

// Loops and counts read the masks and the ids, which lookups by id may not.
static const char *query_differs(const model *m, size_t part, fixture *f) {
    uint64_t expected = 0, count = 0;
    for (const entity *e = m->entities; e < m->entities + m->count; e++) {
        if (e->cells[part].state != TARN_STATE_ENABLED) continue;
        expected += test_random(&(uint64_t){e->id});
        count++;
    }
    tarn_query *query = QUERY(f, .with = {model_parts[part]});
    tarn_iter it = tarn_iterate(f->direct, query);
    while (tarn_next(&it)) {
        const tarn_id *ids = tarn_ids(&it);
        for (size_t i = 0; i < it.count; i++) expected -= test_random(&(uint64_t){ids[i]});
    }
    OK(it.status);
    bool same = !expected && count_of(f->direct, query) == count;
    tarn_query_free(query);
    return same ? NULL : DIFFERENCE("a query on %s finds other entities", model_parts[part]->name);
}

const char *model_differs(const model *m, fixture *f) {
    uint64_t count = stats_of(f).entities;
    if (count != m->count) return DIFFERENCE("it has %" PRIu64 " entities, not %zu", count, m->count);
    const char *found = NULL;
    for (size_t part = 0; part < PARTS && !found; part++) {
        for (size_t i = 0; i < m->count && !found; i++) found = cell_differs(&m->entities[i], part, f);
        if (!found) found = query_differs(m, part, f);
    }
    return found;
}
