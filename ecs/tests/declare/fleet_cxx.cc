#include "ecs/tests/declare/fleet.h"

static_assert(TARN_ARCHETYPE_OF(Tanker)->parent->components[1]->revision == 7, "descriptions are constants");

// The schema is used after the expression that made it has ended.
void visit_fleet_from_cxx(void (*visit)(tarn_schema)) {
    tarn_schema schema = FLEET;
    visit(schema);
}
