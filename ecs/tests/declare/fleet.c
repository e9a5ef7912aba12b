#include "ecs/tests/declare/fleet.h"

void visit_fleet_from_c(void (*visit)(tarn_schema)) {
    struct {
        tarn_schema schema;
    } options = {.schema = FLEET};
    visit(options.schema);
}
