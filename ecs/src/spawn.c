// Spawning: working out what each component starts as, and issuing keys.
#include "ecs/src/bulk.h"
#include "ecs/src/commit/direct.h"
#include "ecs/src/commit/stage.h"
#include "ecs/src/journal.h"

#define FEW_VALUES 8 // up to here, searching them is quicker than keeping a bit for each

static NOINLINE tarn_status pass_key_gate(tarn_world *world, tarn_arch *arch, uint64_t key, uint64_t count) {
    if (key + count > TARN_KEY_LIMIT || (!world->journal && !world->key_source))
        return WORLD_FAIL(world, TARN_LIMIT,
                          "the archetype %s has %" PRIu64
                          " of its 2^48 - 1 keys left, and this needs %" PRIu64,
                          arch->name, TARN_KEY_LIMIT - key, count);
    if (!world->journal) return world->key_source->reserve(world->key_source, arch, key + count);
    return world->journal->reserve_keys(world->journal, arch, key + count);
}

// A key is issued only once the journal has made sure that no crash can bring it round again.
ALWAYS_INLINE tarn_status issue_keys(tarn_world *world, tarn_arch *arch, uint64_t count, tarn_id *first) {
    uint64_t key = LOAD_RELAXED(arch->next_key);
    for (;;) {
        if (UNLIKELY(key + count > LOAD(arch->key_gate))) TRY(pass_key_gate(world, arch, key, count));
        if (world->solitary) arch->next_key = key + count;
        if (world->solitary || COMPARE_EXCHANGE(arch->next_key, &key, key + count)) break;
    }
    *first = tarn_id_make((uint16_t)arch->route, key);
    return TARN_OK;
}

// A spawn that is being put together. Its inits lie past the end of the batch's, and point to the caller's
// data.
typedef struct plan {
    tarn_arch *arch;
    tarn_init *inits;
    uint32_t count, init_count, listed_given;
    uint32_t marked_slots; // those below it have a bit in `given`; the inits are searched for the rest
    uint64_t given[TARN_MAX_LISTED / 64];
} plan;

// Among the first `count` inits, which are all that were given.
ALWAYS_INLINE bool is_given(const plan *spawn, uint32_t count, const tarn_slot *slot) {
    if (slot->index < spawn->marked_slots) return spawn->given[slot->index / 64] & bit_of(slot->index);
    for (uint32_t i = 0; i < count; i++)
        if (spawn->inits[i].slot == slot) return true;
    return false;
}

ALWAYS_INLINE tarn_status plan_given(tarn_accessor *accessor, plan *spawn, const tarn_value *given,
                                     bool copying) {
    tarn_comp *comp;
    TRY(tarn_resolve_component(accessor, given->component, &comp));
    bool each = given->each && given->data;
    const void *value = given->data ? given->data : LOAD(comp->layout)->component.defaults;
    // Links that are written in place through a pointer are not checked, so the original may hold any.
    if (!copying || tarn_stages(accessor, comp))
        TRY(tarn_check_links(accessor->world, comp, value, each ? spawn->count : 1));
    tarn_slot *slot = tarn_slot_find(spawn->arch, comp);
    if (UNLIKELY(!slot)) TRY(tarn_slot_for(accessor, spawn->arch, comp, &slot));
    if (UNLIKELY(is_given(spawn, spawn->init_count, slot)))
        return WORLD_FAIL(accessor->world, TARN_INVALID, "%s is given twice", comp->name);
    spawn->inits[spawn->init_count++] =
        (tarn_init){slot, comp->size ? value : NULL, each && comp->size, true, NULL};
    spawn->listed_given += !slot->added;
    if (slot->index < spawn->marked_slots) spawn->given[slot->index / 64] |= bit_of(slot->index);
    return TARN_OK;
}

ALWAYS_INLINE void plan_left_out(plan *spawn) {
    const tarn_arch *arch = spawn->arch;
    for (uint32_t i = 0, given = spawn->init_count; i < arch->listed; i++) {
        tarn_slot *slot = tarn_slot_at(arch, i);
        bool absent = !arch->fills && (slot->mode == TARN_VERSIONED || LOAD_RELAXED(slot->comp->staged));
        if (absent || is_given(spawn, given, slot)) continue;
        const void *value = arch->fills && slot->values ? LOAD(slot->comp->layout)->component.defaults : NULL;
        spawn->inits[spawn->init_count++] = (tarn_init){slot, value, false, arch->fills, NULL};
    }
}

ALWAYS_INLINE tarn_status reserve_copies(tarn_accessor *accessor, const plan *spawn) {
    uint64_t bytes = spawn->init_count * sizeof(tarn_init);
    for (const tarn_init *init = spawn->inits; init != spawn->inits + spawn->init_count; init++)
        if (init->value)
            bytes +=
                (uint64_t)init->slot->comp->size * (init->each ? spawn->count : 1) + init->slot->comp->align;
    return tarn_stage_reserve(accessor, 1, spawn->count, bytes);
}

// A commit holds all its pages at once. Left to find that it cannot, it would first fill the cache with them.
static tarn_status check_pages(const tarn_accessor *accessor, const plan *spawn) {
    const tarn_world *world = accessor->world;
    uint64_t row_bytes = sizeof(tarn_id) + sizeof(uint32_t);
    for (uint32_t i = 0; i < spawn->init_count; i++)
        if (spawn->inits[i].slot->logged) row_bytes += spawn->inits[i].slot->comp->size;
    uint64_t pages = round_up(row_bytes * spawn->count, TARN_PAGE_SIZE) / TARN_PAGE_SIZE;
    uint64_t most = tarn_store_budget(world->store) + accessor->reach.spare_pages;
    if (pages <= most) return TARN_OK;
    return WORLD_FAIL(world, TARN_LIMIT,
                      "spawning %u of %s needs %" PRIu64 " pages in memory at once, and cache_bytes and "
                      "batch_bytes allow %" PRIu64 ": split it",
                      spawn->count, spawn->arch->name, pages, most);
}

ALWAYS_INLINE bool is_complete(const plan *spawn) {
    return spawn->listed_given == spawn->arch->listed || spawn->arch->fills;
}

ALWAYS_INLINE void stage_spawn(tarn_accessor *accessor, const plan *spawn, tarn_id first) {
    tarn_batch *batch = &accessor->batch;
    tarn_change *change = tarn_stage(accessor, TARN_OP_SPAWN, first, spawn->arch, NULL, NULL);
    change->count = spawn->count;
    change->first_init = (uint32_t)batch->inits.count;
    change->init_count = spawn->init_count;
    change->complete = is_complete(spawn);
    batch->inits.count += spawn->init_count;
    if (accessor->settings & TARN_COMMITS) return;
    batch->bytes += spawn->init_count * sizeof(tarn_init);
    for (tarn_init *init = spawn->inits; init != spawn->inits + spawn->init_count; init++)
        if (init->value)
            init->value =
                tarn_batch_keep(batch, init->slot->comp, init->value, init->each ? spawn->count : 1);
    tarn_batch_link(batch, change, 0);
}

// Room for an init more than it needs, so that the list is never null.
ALWAYS_INLINE tarn_status begin_plan(tarn_accessor *accessor, tarn_arch *arch, size_t count,
                                     size_t most_inits, plan *spawn) {
    TRY(VECTOR_RESERVE(&accessor->world->env, accessor->batch.inits, most_inits + 1));
    *spawn =
        (plan){arch, accessor->batch.inits.items + accessor->batch.inits.count, .count = (uint32_t)count};
    return TARN_OK;
}

// A streak needs no row to be free, every listed component to be given, and values that need no checking. It
// runs to the end of its cluster, so it keeps out of the last, which is a row short.
static NOINLINE void start_streak(tarn_accessor *accessor, const tarn_archetype *archetype,
                                  tarn_values values, tarn_change spawn, const tarn_init *inits) {
    tarn_spawn_streak *streak = &accessor->spawn_streak;
    const tarn_free_rows *rows = &spawn.arch->free;
    streak->archetype = NULL;
    if (rows->count || tarn_deferred_count(&rows->waiting) || !spawn.complete ||
        values.count != spawn.init_count || values.count > TARN_STREAK_VALUES ||
        spawn.row / 64 == TARN_MAX_ROWS / 64)
        return;
    for (size_t i = 0; i < values.count; i++) {
        if (inits[i].slot->comp->link_count || inits[i].slot->geometry.per_page < 64) return;
        streak->components[i] = values.items[i].component;
        streak->inits[i] = inits[i];
    }
    streak->archetype = archetype;
    streak->attempt = accessor->world->attempts;
    streak->spawn = spawn;
}

ALWAYS_INLINE bool continue_streak(tarn_accessor *accessor, const tarn_archetype *archetype,
                                   tarn_values values, tarn_id *id) {
    tarn_spawn_streak *streak = &accessor->spawn_streak;
    if (streak->archetype != archetype || !archetype || streak->attempt != accessor->world->attempts ||
        !tarn_is_alone(accessor))
        return false;
    tarn_change *last = &streak->spawn;
    uint64_t key = tarn_id_key(last->id) + 1;
    if (values.count != last->init_count || !values.items || last->row % 64 == 63 ||
        key % TARN_KEYS_PER_PAGE == 0 || key != last->arch->next_key)
        return false;
    for (size_t i = 0; i < values.count; i++) {
        tarn_init *init = &streak->inits[i];
        init->value = values.items[i].data;
        if (UNLIKELY(values.items[i].component != streak->components[i] ||
                     (!init->value && init->slot->values))) {
            streak->archetype = NULL;
            return false;
        }
        if (init->cell) init->cell = (char *)init->cell + init->slot->geometry.size;
    }
    last->arch->next_key++;
    last->id += 1 << 16;
    last->cell = (tarn_id *)last->cell + 1;
    tarn_change spawn = {last->id,           last->arch,          .init_count = last->init_count,
                         .complete = true,   .row = ++last->row,  .entry = ++last->entry,
                         .cell = last->cell, .masks = last->masks};
    tarn_attempt attempt = tarn_attempt_in_streak(accessor);
    tarn_finish_spawn_alone(&attempt, &spawn, streak->inits);
    if (id) *id = spawn.id;
    return true;
}

// A bulk's spawn may need more pages than there are.
static NOINLINE tarn_status spawn_in_parts(tarn_accessor *accessor, plan spawn, tarn_id *first) {
    tarn_world *world = accessor->world;
    uint64_t count = spawn.count, part = tarn_bulk_part(world, spawn.arch, false);
    TRY(tarn_stage_reserve(accessor, 1, 0, 0));
    TRY(issue_keys(world, spawn.arch, count, first));
    for (uint64_t done = 0; done < count; done += part) {
        spawn.count = (uint32_t)min_u64(part, count - done);
        stage_spawn(accessor, &spawn, *first + (done << 16));
        tarn_status status = tarn_commit_now(accessor);
        if (status) return done ? tarn_bulk_take_back(accessor, spawn.arch, *first, done, status) : status;
        for (tarn_init *init = spawn.inits; init != spawn.inits + spawn.init_count; init++)
            if (init->each)
                init->value = (const char *)init->value + (size_t)spawn.count * init->slot->comp->size;
    }
    return TARN_OK;
}

ALWAYS_INLINE tarn_status check_spawn(const tarn_world *world, const tarn_arch *arch, size_t count,
                                      tarn_values values) {
    if (UNLIKELY(count > TARN_MAX_ROWS - LOAD_RELAXED(arch->live)))
        return WORLD_FAIL(world, TARN_LIMIT, "the archetype %s cannot hold more than %u entities", arch->name,
                          TARN_MAX_ROWS);
    if (UNLIKELY((values.count && !values.items) || values.count > TARN_MAX_COMPONENTS))
        return WORLD_FAIL(world, TARN_INVALID,
                          "the list of values for a spawn of %s is null, or longer than %d", arch->name,
                          TARN_MAX_COMPONENTS);
    return TARN_OK;
}

ALWAYS_INLINE tarn_status spawn_all(tarn_accessor *accessor, const tarn_archetype *archetype, size_t count,
                                    tarn_values values, bool few, tarn_id *first) {
    tarn_world *world = accessor->world;
    tarn_arch *arch;
    plan spawn;
    TRY(tarn_resolve_archetype(accessor, archetype, &arch));
    TRY(tarn_may_spawn(accessor, arch));
    if (UNLIKELY(!(accessor->settings & TARN_BATCHES))) return tarn_refuse_write(accessor, NULL);
    TRY(check_spawn(world, arch, count, values));
    TRY(begin_plan(accessor, arch, count, values.count + arch->listed, &spawn));
    spawn.marked_slots = few ? 0 : TARN_MAX_LISTED;
    for (size_t i = 0; i < values.count; i++) TRY(plan_given(accessor, &spawn, &values.items[i], false));
    if (spawn.listed_given < arch->listed) plan_left_out(&spawn);
    if (UNLIKELY(!count)) return TARN_OK;

    if (count == 1 && LIKELY(tarn_is_alone(accessor))) {
        TRY(issue_keys(world, arch, 1, first));
        tarn_change change = {.id = *first,
                              .arch = arch,
                              .count = 1,
                              .init_count = spawn.init_count,
                              .complete = is_complete(&spawn)};
        TRY(tarn_spawn_alone(accessor, &change, spawn.inits));
        if (change.row + 1 == arch->rows && accessor->spawn_streak.last == arch)
            start_streak(accessor, archetype, values, change, spawn.inits);
        accessor->spawn_streak.last = arch;
        return TARN_OK;
    }
    if (count > 1 && tarn_is_bulk_accessor(accessor)) return spawn_in_parts(accessor, spawn, first);
    if (count > 1 && arch->stored) TRY(tarn_within_budget(accessor, check_pages(accessor, &spawn)));
    bool at_once = accessor->settings & TARN_COMMITS;
    TRY(at_once ? tarn_stage_reserve(accessor, 1, 0, 0) : reserve_copies(accessor, &spawn));
    TRY(issue_keys(world, arch, count, first));
    stage_spawn(accessor, &spawn, *first);
    return at_once ? tarn_commit_now(accessor) : TARN_OK;
}

static NOINLINE tarn_status spawn_one(tarn_accessor *accessor, const tarn_archetype *archetype,
                                      tarn_values values, tarn_id *id) {
    return spawn_all(accessor, archetype, 1, values, true, id);
}

static NOINLINE tarn_status spawn_many(tarn_accessor *accessor, const tarn_archetype *archetype, size_t count,
                                       tarn_values values, tarn_id *first) {
    return spawn_all(accessor, archetype, count, values, false, first);
}

static NOINLINE tarn_status spawn_anew(tarn_access access, const tarn_archetype *archetype, size_t count,
                                       tarn_id *ids, const tarn_values *values) {
    tarn_accessor *accessor;
    tarn_id first = 0;
    TRY(tarn_enter(access, &accessor));
    TRY(count == 1 && values->count <= FEW_VALUES ? spawn_one(accessor, archetype, *values, &first)
                                                  : spawn_many(accessor, archetype, count, *values, &first));
    for (size_t i = 0; ids && i < count; i++) ids[i] = first + (i << 16);
    return TARN_OK;
}

tarn_status tarn_spawn_values(tarn_access access, const tarn_archetype *archetype, size_t count, tarn_id *ids,
                              tarn_values values) {
    tarn_accessor *accessor = tarn_accessor_of(access);
    return accessor && !accessor->borrowing && count == 1 && continue_streak(accessor, archetype, values, ids)
               ? TARN_OK
               : spawn_anew(access, archetype, count, ids, &values);
}

tarn_status tarn_spawn_from(tarn_access access, const tarn_components *set, tarn_id *id) {
    tarn_accessor *accessor;
    const tarn_archetype *archetype;
    TRY(tarn_enter(access, &accessor));
    TRY(tarn_may_spawn(accessor, NULL));
    if (!(accessor->settings & TARN_BATCHES)) return tarn_refuse_write(accessor, NULL);
    TRY(tarn_archetype_for(accessor->world, set, &archetype));
    return tarn_spawn_values(access, archetype, 1, id, (tarn_values){0});
}

tarn_status tarn_spawn_given(tarn_accessor *accessor, tarn_arch *arch, tarn_id id, tarn_values values) {
    tarn_world *world = accessor->world;
    uint64_t key = tarn_id_key(id);
    plan spawn;
    TRY(check_spawn(world, arch, 1, values));
    TRY(begin_plan(accessor, arch, 1, values.count + arch->listed, &spawn));
    spawn.marked_slots = TARN_MAX_LISTED;
    for (size_t i = 0; i < values.count; i++) TRY(plan_given(accessor, &spawn, &values.items[i], true));
    if (arch->closed) plan_left_out(&spawn);
    TRY(tarn_stage_reserve(accessor, 1, 0, 0));
    // One reservation covers every key below a next key that was set beforehand.
    uint64_t next_key = max_u64(arch->next_key, key + 1);
    if (key >= arch->key_gate) TRY(pass_key_gate(world, arch, key, next_key - key));
    STORE(arch->next_key, next_key);
    stage_spawn(accessor, &spawn, id);
    accessor->batch.changes.items->complete = arch->closed || spawn.listed_given == arch->listed;
    return tarn_commit_now(accessor);
}

tarn_status tarn_restage_spawn(tarn_accessor *accessor, const tarn_batch *from, const tarn_change *change) {
    plan spawn;
    TRY(begin_plan(accessor, change->arch, change->count, change->init_count, &spawn));
    spawn.init_count = change->init_count;
    memcpy(spawn.inits, from->inits.items + change->first_init, change->init_count * sizeof(tarn_init));
    TRY(reserve_copies(accessor, &spawn));
    stage_spawn(accessor, &spawn, change->id);
    return TARN_OK;
}
