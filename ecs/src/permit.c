#include "ecs/src/permit.h"

#include "ecs/src/loop/query.h"

#define REFUSE(accessor, format, ...)                                                      \
    tarn_failure_keep((accessor)->refusal,                                                 \
                      WORLD_FAIL((accessor)->world, TARN_REFUSED, "the system %s " format, \
                                 (accessor)->permit->holder, ##__VA_ARGS__))

// Handles, bound readers and iterators that were made before are refused from here on.
static void renumber(tarn_accessor *accessor) {
    STORE_RELAXED(accessor->serial, ++accessor->uses);
    STORE_RELAXED(accessor->head.fast_serial, UINT64_MAX);
}

static void forget_shortcuts(tarn_accessor *accessor) {
    for (size_t i = 0; !accessor->no_shortcuts && i < TARN_SHORTCUTS; i++)
        accessor->head.shortcuts[i].route = UINT64_MAX;
    accessor->no_shortcuts = true;
}

tarn_access tarn_accessor_lend(tarn_accessor *accessor, const tarn_permit *permit, tarn_failure *refusal) {
    accessor->permit = permit;
    accessor->refusal = refusal;
    accessor->confined = false;
    accessor->change_streak.change.op = 0;
    forget_shortcuts(accessor);
    renumber(accessor);
    tarn_accessor_allow_inline(accessor);
    return tarn_access_of(accessor);
}

void tarn_accessor_confine(tarn_accessor *accessor) {
    accessor->confined = true;
    forget_shortcuts(accessor);
}

tarn_status tarn_accessor_reclaim(tarn_accessor *accessor) {
    if (accessor->borrowed_page || accessor->open_loops) tarn_accessor_quiet(accessor, true);
    accessor->permit = NULL;
    renumber(accessor);
    return UNLIKELY(tarn_failed(&accessor->doom)) ? tarn_failure_raise(&accessor->doom) : TARN_OK;
}

static unsigned rights_to(const tarn_accessor *accessor, const tarn_comp *comp) {
    const tarn_permit *permit = accessor->permit;
    return comp->number < permit->right_count ? permit->rights[comp->number] : 0;
}

static bool is_barred(const tarn_accessor *accessor, const tarn_comp *comp) {
    return accessor->confined && rights_to(accessor, comp) & TARN_IN_FLUX;
}

static tarn_status refuse_barred(tarn_accessor *accessor, const tarn_comp *comp) {
    return REFUSE(accessor,
                  "writes %s in place, so its rows function may reach that only through the run that it is "
                  "given: do this in its update function",
                  comp->name);
}

static tarn_status refuse_read_only(tarn_accessor *accessor, const tarn_comp *comp) {
    return REFUSE(accessor, "cannot write %s while it is created: do that in a system of Initialization",
                  comp->name);
}

tarn_status tarn_permit_check(tarn_accessor *accessor, const tarn_comp *comp, unsigned right) {
    bool write = right == TARN_MAY_WRITE;
    if (write && accessor->settings & TARN_RECORDS) return TARN_OK;
    if (UNLIKELY(write && accessor->permit->read_only)) return refuse_read_only(accessor, comp);
    if (UNLIKELY(is_barred(accessor, comp))) return refuse_barred(accessor, comp);
    if (UNLIKELY(!(rights_to(accessor, comp) & right)))
        return REFUSE(accessor,
                      "cannot %s %s outside the loops of a query that declares it: add it to the system's %s",
                      write ? "write" : "read", comp->name, write ? "writes" : "reads");
    if (!write) accessor->no_shortcuts = false;
    return TARN_OK;
}

tarn_status tarn_permit_check_change(tarn_accessor *accessor, const tarn_comp *comp) {
    if (accessor->settings & TARN_RECORDS) return TARN_OK;
    if (!comp && !accessor->permit->destroys)
        return REFUSE(accessor, "cannot destroy entities: declare that it does, or use its command buffer");
    if (comp) TRY(tarn_permit_check(accessor, comp, TARN_MAY_WRITE));
    if (accessor->settings & TARN_STAGES) return TARN_OK;
    return REFUSE(accessor, "runs in no transaction, so it cannot %s%s: use its command buffer",
                  comp ? "add, remove, enable or disable " : "destroy entities", comp ? comp->name : "");
}

tarn_status tarn_permit_check_spawn(tarn_accessor *accessor, const tarn_arch *arch) {
    const tarn_permit *permit = accessor->permit;
    if (!arch) return REFUSE(accessor, "cannot spawn from a set: spawn an archetype that it declares");
    for (uint32_t i = 0; i < permit->spawn_count; i++) {
        if (permit->spawns[i] != arch) continue;
        if (accessor->settings & TARN_BATCHES) return TARN_OK;
        return REFUSE(accessor,
                      "runs in no transaction, so it cannot spawn %s at once: use its command buffer",
                      arch->name);
    }
    return REFUSE(accessor, "cannot spawn %s: add it to the system's spawns", arch->name);
}

const tarn_grant *tarn_grant_for(const tarn_accessor *accessor, const tarn_query *query) {
    const tarn_permit *permit = accessor->permit;
    for (uint32_t i = 0; permit && i < permit->grant_count; i++)
        if (permit->grants[i].query == query) return &permit->grants[i];
    return NULL;
}

tarn_status tarn_permit_check_query(tarn_accessor *accessor, tarn_grant *grant) {
    const tarn_query *query = grant->query;
    const tarn_grant *declared = tarn_grant_for(accessor, query);
    *grant = declared ? *declared : (tarn_grant){.query = grant->query};
    for (uint32_t i = 0; query && i < query->term_count; i++) {
        const tarn_comp *comp = query->terms[i].comp;
        unsigned rights = rights_to(accessor, comp);
        uint32_t bit = 1u << i;
        if (!declared && !(rights & TARN_MAY_READ))
            return REFUSE(accessor,
                          "cannot use a query on %s that it has not declared: declare the query, or add %s "
                          "to the system's reads",
                          comp->name, comp->name);
        if (rights & TARN_MAY_READ) grant->readable |= bit;
        if (rights & TARN_MAY_WRITE) grant->writable |= bit;
        if (!is_barred(accessor, comp)) continue;
        // Only a query of the program's own can test values.
        if (!declared) return refuse_barred(accessor, comp);
        grant->readable &= ~bit;
        grant->writable &= ~bit;
    }
    if (accessor->settings & TARN_RECORDS) grant->writable = grant->readable;
    if (accessor->permit->read_only) grant->writable = 0;
    return TARN_OK;
}

tarn_status tarn_permit_refuse_column(tarn_accessor *accessor, const tarn_comp *comp, bool write) {
    if (is_barred(accessor, comp)) return refuse_barred(accessor, comp);
    if (write && accessor->permit->read_only) return refuse_read_only(accessor, comp);
    write &= !(accessor->settings & TARN_RECORDS);
    return REFUSE(accessor, "cannot %s the column %s: add it to what this query %s", write ? "write" : "read",
                  comp->name, write ? "writes" : "reads");
}

tarn_status tarn_permit_refuse_plan(tarn_accessor *accessor) {
    return REFUSE(accessor,
                  "cannot combine a query's change filter with an index, a link, an order or a list "
                  "of changes: use a query without one");
}

tarn_status tarn_permit_refuse_control(tarn_accessor *accessor, const char *what) {
    return REFUSE(accessor, "cannot %s an accessor of its context: the runner does that", what);
}
