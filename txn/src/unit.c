// Units of work.
#include <tarn/txn.h>

#include "ecs/src/journal.h"

tarn_status tarn_unit_begin(tarn_world *world, tarn_durability durability, tarn_unit *unit) {
    if (unit) *unit = (tarn_unit){0};
    if (!world || !unit) return FAIL(TARN_INVALID, "the world, or the place for the unit of work, is null");
    if ((unsigned)durability > TARN_DEFERRED)
        return WORLD_FAIL(world, TARN_INVALID, "%u is not a durability mode", durability);
    *unit = (tarn_unit){.world = world, .durability = durability};
    return TARN_OK;
}

tarn_status tarn_unit_end(tarn_unit *unit) {
    if (!unit || !unit->world) return FAIL(TARN_INVALID, "the unit of work is not open");
    tarn_journal *journal = unit->world->journal;
    uint64_t needed = max_u64(unit->last_commit, unit->relied_on);
    if (journal && needed) TRY(journal->flush(journal, needed, 0));
    unit->world = NULL;
    return TARN_OK;
}
