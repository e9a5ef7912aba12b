// Changes one component of one entity in a native world, to show that a check or a digest notices.
#include <tarn/tarn.h>

#include "../example.h"

const char program_name[] = "tamper";

// The first entity that has the component enabled.
static tarn_id first_with(tarn_access access, const tarn_component *component) {
    tarn_query *query;
    must(tarn_query_create(tarn_access_world(access), &(tarn_filter){.with = {component}}, &query));
    tarn_iter it = tarn_iterate(access, query);
    const tarn_id *ids = tarn_next(&it) ? tarn_ids(&it) : NULL;
    tarn_id id = ids ? ids[0] : 0;
    must(tarn_iter_end(&it));
    return id;
}

// Flips the low bit of the first field, or for a link moves it to a living neighbour.
static void alter(tarn_access txn, tarn_id id, const tarn_component *component) {
    uint64_t value[TARN_MAX_COMPONENT_SIZE / 8] = {0};
    must(tarn_get_value(txn, id, component, value));
    if (component->fields[0].kind == TARN_KIND_LINK) {
        tarn_id step = tarn_id_make(0, 1);
        value[0] = tarn_alive(txn, value[0] + step) ? value[0] + step : value[0] - step;
    } else {
        value[0] ^= 1;
    }
    must(tarn_set_value(txn, id, component, value));
}

int main(int argc, char **argv) {
    if (argc != 4) die("usage: tamper DIR alter|disable COMPONENT");
    tarn_world *world;
    tarn_access txn;
    const tarn_component *component;
    must(tarn_open(&(tarn_open_options){.path = argv[1], .backend = tarn_native(), .must_exist = true},
                   &world));
    must(tarn_find_component(world, argv[3], &component));
    must(tarn_begin(world, &(tarn_txn_options){.commit_discipline = true}, &txn));
    tarn_id id = first_with(txn, component);
    if (!strcmp(argv[2], "disable"))
        must(tarn_set_enabled(txn, id, component, false));
    else
        alter(txn, id, component);
    must(tarn_commit(txn, NULL));
    must(tarn_close(world));
}
