// What a stored world should hold, now and after a crash, as plain arrays.
#ifndef TARN_TESTS_WORLD_MODEL_H
#define TARN_TESTS_WORLD_MODEL_H

#include "durability/tests/site.h"

enum { PARTS = 8, KINDS = 5, MOST_ENTITIES = 900 };

extern const tarn_component *const model_parts[PARTS];
extern const tarn_archetype *const model_kinds[KINDS];

// One component of one entity, with values as fill_value makes them.
typedef struct cell {
    tarn_state state;
    int32_t value;
    int32_t stored; // what recovery would give
} cell;

typedef struct entity {
    tarn_id id;
    const tarn_archetype *kind;
    cell cells[PARTS];
} entity;

typedef struct model {
    size_t count;
    entity entities[MOST_ENTITIES];
} model;

void model_copy(model *to, const model *from);

// A write that reaches the log with its commit.
void model_stage(entity *e, size_t part, tarn_state state, int32_t value);

// A stored fence, or a capture.
void model_capture(model *m);

// Leaves what a crash at this recovery point would.
void model_recover(model *m);

// Describes the first difference, in text that lasts until the next call. NULL if there is none.
const char *model_differs(const model *m, fixture *f);

#endif
