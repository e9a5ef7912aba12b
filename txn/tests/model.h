// What a world should hold, in plain arrays that are copied whole for each snapshot.
#ifndef TARN_TXN_TESTS_MODEL_H
#define TARN_TXN_TESTS_MODEL_H

#include "txn/tests/fixture.h"

enum { MAX_ENTITIES = 2048, MAX_COMMANDS = 8192, FILTERS = 8 };
enum { PORT, SHIP, TANKER, WISP, KINDS };
enum { WALLET, FUEL, GLOW, CARGO, HEAT, CURSED, PARTS };

extern const tarn_archetype *const model_archetypes[KINDS];
extern const tarn_component *const model_components[PARTS];

static inline bool in_place(int part) {
    return model_components[part]->mode != TARN_VERSIONED;
}

typedef struct model_entity {
    bool alive;
    uint8_t kind;
    uint8_t states[PARTS];
    bool staged[PARTS]; // the value came from a command applied to this copy
    int64_t values[PARTS];
} model_entity;

// Entities are numbered in the order that their ids were issued.
typedef struct model {
    model_entity entities[MAX_ENTITIES];
} model;

// Bit sets of kinds and of parts.
typedef struct model_filter {
    unsigned kinds, with, without, any_of, optional, disabled;
} model_filter;

extern const model_filter model_filters[FILTERS];

tarn_filter model_real_filter(const model_filter *filter);
bool model_matches(const model_filter *filter, const model_entity *entity);

typedef enum verb { SPAWN, DESTROY, SET, ADD, REMOVE, ENABLE, DISABLE, DESTROY_MATCHING } verb;

typedef struct command {
    verb verb;
    int entity;
    int which;      // a part; the kind of a spawn; the filter of DESTROY_MATCHING
    unsigned given; // the parts that a spawn gives
    int64_t value;
} command;

// Returns what a direct accessor would.
tarn_status model_apply(model *m, const command *c);

// Whether a part differs in a way that conflicts: in its state, or in a Versioned value.
bool model_differs(const model_entity *a, const model_entity *b, int part);

#endif
