// A bulk's life: begun, and then committed or discarded.
#include "ecs/src/bulk.h"

#include "ecs/src/attach.h"
#include "ecs/src/commit/commands.h"
#include "ecs/src/fresh.h"
#include "ecs/src/gate.h"
#include "ecs/src/journal.h"
#include "ecs/src/link/link.h"
#include "ecs/src/lookup.h"
#include "ecs/src/schema/schema.h"

#define HOLDERS_PER_REPORT 1024

tarn_status tarn_bulk_refuse(const tarn_world *world) {
    if (tarn_bulk_state_of(world) != TARN_BULK_DISCARDED)
        return WORLD_FAIL(world, TARN_BUSY, "the world is in bulk mode: wait for tarn_bulk_commit");
    return WORLD_FAIL(world, TARN_STOPPED, "a bulk was discarded: %s",
                      world->stored ? "close the world, and reopen it to get it as it was before"
                                    : "a world in memory cannot go back, and can only be closed");
}

static tarn_status make_bulk(tarn_world *world) {
    if (world->bulk) return TARN_OK;
    tarn_bulk *bulk = tarn_allocate(&world->env, sizeof *bulk);
    if (!bulk || tarn_retire(world, bulk)) {
        tarn_free(&world->env, bulk);
        return TARN_NO_MEMORY;
    }
    STORE_ORDERED(world->bulk, bulk);
    return TARN_OK;
}

static tarn_status check_alone(const tarn_accessor *own) {
    const tarn_world *world = own->world;
    for (const tarn_accessor *other = LOAD_ORDERED(world->accessors); other; other = other->next)
        if (other != own && LOAD_ORDERED(other->taken))
            return WORLD_FAIL(world, TARN_BUSY,
                              "a bulk needs the world to itself: close its accessors and transactions, and "
                              "let other threads' calls finish");
    if (!tarn_has_submitted(world)) return TARN_OK;
    return WORLD_FAIL(world, TARN_BUSY, "a bulk cannot begin while command buffers wait: run a fence first");
}

// Looking first spares other threads a refusal by a claim that is bound to fail.
static tarn_status claim(const tarn_accessor *own) {
    tarn_world *world = own->world;
    tarn_bulk_state none = TARN_NO_BULK;
    TRY(check_alone(own));
    TRY(tarn_lock_schema(world));
    tarn_status status = make_bulk(world);
    tarn_unlock(world, &world->schema_latch);
    TRY(status);
    if (!COMPARE_EXCHANGE(world->bulk->state, &none, TARN_BULK_CLAIMED)) return tarn_bulk_refuse(world);
    if ((status = check_alone(own))) STORE(world->bulk->state, TARN_NO_BULK);
    return status;
}

// A dead row's bytes count too, which errs on the safe side.
static bool holds_values(tarn_accessor *accessor, const tarn_slot *slot) {
    bool found = false;
    if (!slot->present || !slot->values) return false;
    tarn_epoch_enter(&accessor->epoch);
    for (uint64_t page = 0; !found && (page = tarn_column_next_page(slot->values, page)) != TARN_NO_PAGE;
         page++) {
        const void *data = tarn_page_again(slot->values, page);
        found = data && !all_zero(data, TARN_PAGE_SIZE);
    }
    tarn_epoch_leave(&accessor->epoch);
    return found;
}

static tarn_status refuse_to_risk(const tarn_world *world, const char *what, const char *name) {
    return WORLD_FAIL(world, TARN_REFUSED,
                      "the %s of %s are only in memory, and a bulk that is discarded would lose them: use "
                      "transactions, or set the option `expendable`",
                      what, name);
}

// The way back from a discard is to reopen the world.
static tarn_status check_all_is_stored(tarn_accessor *accessor) {
    const tarn_world *world = accessor->world;
    for (uint32_t route = 1; route <= LOAD(world->arch_count); route++) {
        const tarn_arch *arch = LOAD(world->archs[route]);
        if (arch->live && !arch->stored) return refuse_to_risk(world, "entities", arch->name);
        for (uint64_t i = 0; i < LOAD(arch->slot_count); i++) {
            const tarn_slot *slot = tarn_slot_at(arch, i);
            if (!slot->logged && holds_values(accessor, slot))
                return refuse_to_risk(world, "values", slot->comp->name);
        }
    }
    return TARN_OK;
}

// A migration that fails keeps nothing of its own anyway.
static tarn_status check_nothing_at_risk(tarn_accessor *accessor, bool expendable) {
    tarn_world *world = accessor->world;
    if (world->in_step) return TARN_OK;
    for (tarn_attachment *at = world->stored ? LOAD(world->attachments) : NULL; at; at = at->next)
        if (at->awaits_fence && at->awaits_fence(at))
            return WORLD_FAIL(
                world, TARN_BUSY,
                "a bulk cannot begin while stored resources or events are unsaved: run a fence first");
    return expendable ? TARN_OK : check_all_is_stored(accessor);
}

static void enter_state(tarn_world *world, tarn_bulk_state state) {
    tarn_bulk *bulk = world->bulk;
    tarn_lock(world, &world->commit_latch);
    if (state == TARN_BULK_OPEN) {
        bulk->old_routes = world->arch_count;
        bulk->old_commit = world->history.commit;
        bulk->changed = false;
    }
    STORE(bulk->state, state);
    tarn_unlock(world, &world->commit_latch);
}

static tarn_status open_claimed(tarn_accessor *accessor) {
    tarn_world *world = accessor->world;
    tarn_deadline deadline = tarn_deadline_in(world->bulk->timeout_ms);
    TRY(tarn_gate_close(world, &deadline));
    tarn_status status = tarn_fresh_settle(accessor);
    if (!status && world->journal) status = world->journal->begin_bulk(world->journal, accessor, &deadline);
    if (!status) enter_state(world, TARN_BULK_OPEN);
    if (!status) STORE(world->progress, &world->bulk->progress);
    tarn_gate_open(world);
    return status;
}

static tarn_status take_over(tarn_accessor *accessor, const tarn_bulk_options *options) {
    tarn_world *world = accessor->world;
    TRY(claim(accessor));
    tarn_bulk *bulk = world->bulk;
    bulk->timeout_ms = (uint32_t)or_default(options->timeout_ms, world->timeout_ms);
    bulk->progress = options->progress;
    memset(bulk->unchecked_links, 0, sizeof bulk->unchecked_links);
    tarn_status status = check_nothing_at_risk(accessor, options->expendable);
    if (!status) status = open_claimed(accessor);
    if (status)
        STORE(bulk->state, TARN_NO_BULK);
    else
        STORE(bulk->accessor, accessor);
    return status;
}

tarn_status tarn_bulk_begin(tarn_world *world, const tarn_bulk_options *options, tarn_access *bulk) {
    static const tarn_bulk_options defaults;
    if (bulk) *bulk = (tarn_access){0};
    if (!world || !bulk) return FAIL(TARN_INVALID, "a bulk needs a world, and a place for its accessor");
    if (!options) options = &defaults;
    if (!all_zero(options->reserved, sizeof options->reserved))
        return FAIL(TARN_UNSUPPORTED, "the options use a member that this library does not know");
    if (world->read_only)
        return WORLD_FAIL(world, TARN_REFUSED, "cannot begin a bulk: the world is open read-only");
    tarn_accessor *accessor;
    TRY(tarn_accessor_admit(world, TARN_IN_PLACE | TARN_COMMITS, &accessor));
    tarn_status status = take_over(accessor, options);
    if (status)
        tarn_accessor_release(accessor);
    else
        *bulk = tarn_access_of(accessor);
    return status;
}

tarn_status tarn_bulk_enter(tarn_access access, tarn_accessor **accessor) {
    TRY(tarn_enter(access, accessor));
    if (tarn_is_bulk_accessor(*accessor)) return TARN_OK;
    return WORLD_FAIL((*accessor)->world, TARN_INVALID, "the accessor is not one from tarn_bulk_begin");
}

// Under the commit latch. Only a journal hears of every declaration and every write in place.
static bool has_changed_world(const tarn_world *world) {
    const tarn_bulk *bulk = world->bulk;
    return !world->journal || bulk->changed || bulk->old_commit != world->history.commit ||
           LOAD(world->dirty);
}

void tarn_bulk_end(tarn_world *world) {
    tarn_bulk *bulk = world->bulk;
    VECTOR_FREE(&world->env, bulk->given);
    STORE(bulk->accessor, NULL);
    STORE(world->progress, NULL);
    tarn_lock(world, &world->commit_latch);
    STORE(bulk->state, tarn_in_bulk(world) && has_changed_world(world) ? TARN_BULK_DISCARDED : TARN_NO_BULK);
    tarn_unlock(world, &world->commit_latch);
}

typedef struct link_check {
    tarn_accessor *accessor;
    const tarn_comp *comp;
    uint64_t holders;
} link_check;

static tarn_status check_holder(void *context, tarn_id holder, const void *value) {
    link_check *check = context;
    const tarn_world *world = check->accessor->world;
    if (check->holders++ % HOLDERS_PER_REPORT == 0)
        TRY(tarn_progress_report(world->progress, "checking links", check->holders - 1, 0));
    EACH_RULED_LINK(link, check->comp, value) {
        tarn_found found;
        TRY(tarn_probe(check->accessor, link.target, NULL, NULL, &found));
        if (!found.alive)
            return WORLD_FAIL(world, TARN_CONSTRAINT,
                              "%s has a rule, and links to %s, which is not alive at the end of the bulk",
                              tarn_name_link(world, holder, check->comp, link.offset).text,
                              tarn_name_entity(world, link.target).text);
    }
    return TARN_OK;
}

static tarn_status check_links(tarn_accessor *accessor) {
    const tarn_world *world = accessor->world;
    for (uint32_t number = 0; number < LOAD(world->comp_count); number++) {
        link_check check = {accessor, world->comps[number], 0};
        if (world->bulk->unchecked_links[number / 64] & bit_of(number))
            TRY(tarn_scan_holders(accessor, check.comp, NULL, check_holder, &check));
    }
    return TARN_OK;
}

// A program waits for a bulk by the last commit's number, so one that made no commit needs a number too.
static tarn_status store(tarn_accessor *accessor, tarn_deadline *deadline) {
    tarn_world *world = accessor->world;
    tarn_lock(world, &world->commit_latch);
    if (world->bulk->old_commit == world->history.commit && has_changed_world(world))
        tarn_history_publish(&world->history);
    tarn_unlock(world, &world->commit_latch);
    return world->journal->commit_bulk(world->journal, accessor, deadline);
}

static tarn_status publish(tarn_accessor *accessor) {
    tarn_world *world = accessor->world;
    tarn_accessor_quiet(accessor, true);
    TRY(tarn_failure_raise(&world->bulk->doom));
    TRY(check_links(accessor));
    tarn_deadline deadline = tarn_deadline_in(world->bulk->timeout_ms);
    TRY(tarn_gate_close(world, &deadline));
    tarn_status status = tarn_fresh_settle(accessor);
    if (!status && world->journal)
        status = store(accessor, &deadline);
    else if (!status)
        enter_state(world, TARN_BULK_CLAIMED);
    tarn_gate_open(world);
    return status;
}

tarn_status tarn_bulk_commit(tarn_access bulk) {
    tarn_accessor *accessor;
    TRY(tarn_bulk_enter(bulk, &accessor));
    tarn_status status = publish(accessor);
    if (!tarn_in_bulk(accessor->world)) tarn_accessor_release(accessor);
    return status;
}
