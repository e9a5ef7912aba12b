// Bulks, which are committed or discarded.
#include <tarn/bulk.h>

#include "tests/simulator/trial/trial.h"

// One call may make several commits. If it fails half way the model cannot follow, so the bulk is discarded.
bool take_bulk_commits(actor *a, view *v, tarn_status status) {
    trial *t = a->trial;
    uint64_t last = tarn_last_commit(t->world);
    if (last == t->at.commit) return true;
    t->at.commit = last - !status;
    if (!status) take_commit(t);
    v->doomed = status != TARN_OK;
    return !status;
}

static bool begin(actor *a, view *v) {
    trial *t = a->trial;
    bool busy =
        t->submitted.count || (t->options.tick_aligned && (t->tick_has_commits || t->tick_has_writes));
    *v = (view){DIRECT, .base = v->base, .own = v->own, .batch = v->batch};
    begin_flushing(a);
    expect_bulk(t);
    tarn_status status = tarn_bulk_begin(t->world, &(tarn_bulk_options){.expendable = true}, &v->access);
    observe(t);
    a->flushing = t->bulk.may_capture = false;
    ENSURE(t, status || !busy, "a bulk began with changes waiting for a fence");
    // A write that the model never heard of, because it failed or marked no row, begins a tick too.
    if (status == TARN_BUSY && (busy || t->options.tick_aligned || t->features & TRADING)) return false;
    if (!succeeded(t, status, "tarn_bulk_begin")) return false;
    points_raise(&t->points, t->at);
    t->bulk.open = true;
    t->bulk.mid_tick = t->mid_tick;
    t->bulk.commit = t->at.commit;
    return true;
}

static void work(actor *a, view *v) {
    trial *t = a->trial;
    tarn_access other;
    for (uint64_t left = below(&t->luck, 12); left && !v->doomed && !t->machine.disk.off; left--) {
        uint64_t choice = below(&t->luck, 16);
        if (choice == 0)
            declare_more(a);
        else if (choice == 1)
            add_or_drop_an_index(a);
        else if (choice < 4)
            rewrite_charts(a, v);
        else if (choice < 8)
            spawn_some(a, v);
        else
            work_on(a, v);
    }
    ENSURE(t, tarn_direct_open(t->world, &other) && tarn_fence(t->world) && tarn_flush(t->world),
           "a bulk does not have the world to itself");
}

static void commit(trial *t, view *v) {
    tarn_status status = tarn_bulk_commit(v->access);
    observe(t);
    ENSURE(t, !t->bulk.open == (!status || status == TARN_NOT_DURABLE || status == TARN_OUTCOME_UNKNOWN),
           "a bulk's commit gave %s, which does not fit what it did", tarn_status_name(status));
    if (succeeded(t, status, "tarn_bulk_commit")) points_raise(&t->points, t->at);
}

void work_in_bulk(actor *a) {
    trial *t = a->trial;
    view *v = &a->brief;
    tarn_access after = {0};
    go_alone(a);
    // Another that waits to be alone is in the middle of a step, with its accessors in use.
    for (const actor *other = t->actors; other < t->actors + MOST_ACTORS; other++)
        if (other != a && other->step) return;
    if (!one_in(&t->luck, 4)) fence(a);
    each_view(t, close_view);
    if (!begin(a, v)) return;
    uint64_t version = t->version;
    work(a, v);
    if (!one_in(&t->luck, 4) && !v->doomed) commit(t, v);
    close_view(a, v);
    *(t->bulk.open ? &t->totals->discarded_bulks : &t->totals->bulks) += 1;
    if (!t->bulk.open) return;
    t->machine.calm++;
    tarn_status status = tarn_direct_open(t->world, &after);
    t->machine.calm--;
    tarn_access_close(after);
    ENSURE(t, status == TARN_STOPPED || (!status && t->version == version), "a discarded bulk can be seen");
    t->bulk.discarded = t->bulk.open = status;
}
