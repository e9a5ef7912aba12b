// Writing a batch to the log, and replaying one.
#include "ecs/src/commit/apply.h"
#include "ecs/src/commit/prepare.h"
#include "ecs/src/commit/record_format.h"
#include "ecs/src/journal.h"
#include "ecs/src/schema/schema.h"

// Recovery spawns this many at a time, to keep few pages pinned.
#define REPLAY_ROWS 256
#define FORESEEN_CHANGES 16

ALWAYS_INLINE char *emit(char *at, const void *data, size_t size) {
    size == 8 ? memcpy(at, data, 8) : memcpy(at, data, size);
    return at + size;
}

static char *encode_run(char *at, const tarn_batch *batch, const tarn_change *spawn, const tarn_run *run) {
    stored_change head = {TARN_OP_SPAWN, 0, (uint16_t)spawn->init_count, run->row,
                          spawn->id + ((uint64_t)run->offset << 16)};
    at = emit(emit(at, &head, sizeof head), &run->count, TARN_COUNT_BYTES);
    for (uint32_t i = 0; i < spawn->init_count; i++) {
        const tarn_init *init = &batch->inits.items[spawn->first_init + i];
        size_t size = init->slot->geometry.size;
        bool has_value = init->slot->logged && init->value && size, each = has_value && init->each;
        stored_init stored = {(uint16_t)init->slot->comp->number,
                              (uint16_t)(has_value * HAS_VALUE | each * EACH | init->enabled * ENABLED)};
        at = emit(at, &stored, sizeof stored);
        if (has_value)
            at = each ? emit(at, (const char *)init->value + run->offset * size, run->count * size)
                      : emit(at, init->value, size);
    }
    return at;
}

size_t tarn_batch_encode(const tarn_accessor *accessor, void *place) {
    const tarn_batch *batch = &accessor->batch;
    char *at = place;
    for (size_t i = 0; i < batch->changes.count; i++) {
        const tarn_change *change = &batch->changes.items[i];
        const tarn_slot *slot = change->slot;
        if (change->skipped || !change->arch->stored || (change->op == TARN_OP_SET && !slot->logged))
            continue;
        if (change->op == TARN_OP_SPAWN) {
            for (uint32_t run = 0; run < change->run_count; run++)
                at = encode_run(at, batch, change, &accessor->runs.items[change->row + run]);
            continue;
        }
        bool has_value = slot && change->value && slot->logged && slot->values;
        stored_change head = {(uint8_t)change->op, has_value * HAS_VALUE,
                              slot ? (uint16_t)slot->comp->number : 0, change->row, change->id};
        at = emit(at, &head, sizeof head);
        if (has_value) at = emit(at, change->value, slot->geometry.size);
        if (change->op == TARN_OP_MOVE) at = emit(at, &change->count, TARN_COUNT_BYTES);
    }
    return (size_t)(at - (char *)place);
}

static tarn_status malformed(void) {
    return FAIL(TARN_CORRUPT, "a change is malformed, or does not fit the world");
}

static tarn_status decode_slot(tarn_world *world, tarn_arch *arch, uint32_t number, tarn_slot **slot) {
    if (number >= world->comp_count) return malformed();
    *slot = tarn_slot_find(arch, world->comps[number]);
    return *slot ? TARN_OK : tarn_slot_add(world, arch, world->comps[number], slot);
}

static bool row_is_free(tarn_reach *reach, const tarn_arch *arch, uint64_t row) {
    const uint64_t *record =
        row < arch->rows ? tarn_reach_row(reach, arch->masks, &arch->mask_geometry, row / 64, false) : NULL;
    return !record || !(record[0] & bit_of(row));
}

static bool key_is_free(tarn_attempt *attempt, const tarn_arch *arch, tarn_id id) {
    bool in_tree;
    return !tarn_entity_map_reach(attempt->world, &attempt->accessor->reach, arch, id, false, &in_tree);
}

// The log says where each change happened, so a world that has drifted from it is noticed.
static tarn_status check_rows(tarn_attempt *attempt) {
    const tarn_change *change = &attempt->accessor->batch.changes.items[0];
    const tarn_run *logged = attempt->request->context;
    tarn_reach *reach = &attempt->accessor->reach;
    bool fits = change->op == TARN_OP_SPAWN || change->row == logged->row;
    if (change->op == TARN_OP_MOVE) fits = fits && row_is_free(reach, change->arch, change->count);
    for (uint64_t i = 0; change->op == TARN_OP_SPAWN && i < logged->count; i++)
        fits = fits && row_is_free(reach, change->arch, logged->row + i) &&
               key_is_free(attempt, change->arch, change->id + (i << 16));
    return fits ? TARN_OK : malformed();
}

// Each change is committed alone, which is the same as together when nobody is reading.
static tarn_status replay(tarn_accessor *accessor, uint64_t number, const tarn_run *logged) {
    tarn_commit_request request = {.durability = TARN_DEFERRED,
                                   .strict = true,
                                   .placed = logged,
                                   .validate = check_rows,
                                   .context = (void *)logged};
    tarn_commit_result result;
    accessor->world->history.commit = number - 1;
    tarn_status status = tarn_commit_batch(accessor, &request, &result);
    accessor->batch.changes.count = 0;
    return status == TARN_NOT_FOUND || status == TARN_ABSENT ? malformed() : status;
}

static tarn_status decode_inits(tarn_accessor *accessor, tarn_arch *arch, uint32_t init_count, uint32_t count,
                                tarn_reader *reader) {
    tarn_batch *batch = &accessor->batch;
    // The list is never null, even for a spawn with no component.
    TRY(VECTOR_RESERVE(&accessor->world->env, batch->inits, 1));
    for (uint32_t i = 0; i < init_count; i++) {
        stored_init stored;
        tarn_slot *slot;
        if (!tarn_take_into(reader, &stored, sizeof stored)) return malformed();
        TRY(decode_slot(accessor->world, arch, stored.component, &slot));
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (batch->inits.items[earlier].slot == slot) return malformed();
        bool each = stored.flags & HAS_VALUE && stored.flags & EACH;
        const void *value = stored.flags & HAS_VALUE
                                ? tarn_take(reader, (uint64_t)slot->geometry.size * (each ? count : 1))
                                : NULL;
        TRY(VECTOR_RESERVE(&accessor->world->env, batch->inits, 1));
        batch->inits.items[batch->inits.count++] =
            (tarn_init){slot, value, each, stored.flags & ENABLED, NULL};
    }
    return reader->failed ? malformed() : TARN_OK;
}

static tarn_status replay_spawn(tarn_accessor *accessor, uint64_t number, tarn_arch *arch,
                                const stored_change *head, tarn_reader *reader) {
    tarn_batch *batch = &accessor->batch;
    uint32_t count = tarn_take_u32(reader);
    if (!count || head->row > arch->rows || count > TARN_MAX_ROWS - head->row || !tarn_id_key(head->id) ||
        tarn_id_key(head->id) + count > arch->next_key)
        return malformed();
    TRY(decode_inits(accessor, arch, head->component, count, reader));
    for (uint32_t done = 0, part; done < count; done += part) {
        part = (uint32_t)min_u64(count - done, REPLAY_ROWS);
        tarn_change *spawn =
            tarn_batch_push(batch, TARN_OP_SPAWN, head->id + ((uint64_t)done << 16), arch, NULL, NULL);
        spawn->count = part;
        spawn->first_init = 0;
        spawn->complete = false;
        spawn->init_count = head->component;
        TRY(replay(accessor, number, &(tarn_run){head->row + done, part, 0}));
        for (tarn_init *init = batch->inits.items; init != batch->inits.items + head->component; init++)
            if (init->each)
                init->value = (const char *)init->value + (size_t)part * init->slot->geometry.size;
    }
    return TARN_OK;
}

// A set whose pages are at hand, with nobody watching, as direct.h would commit it. False if it needs more.
static bool replay_set_alone(tarn_accessor *accessor, uint64_t number, tarn_change change, uint32_t row) {
    tarn_attempt attempt = {.world = accessor->world, .accessor = accessor, .number = number, .strict = true};
    if (attempt.world->watchers) return false;
    tarn_epoch_enter(&accessor->epoch);
    bool ready = (tarn_prepare_set_at_home(&attempt, &change) ||
                  (!tarn_prepare_target(&attempt, &change) && !change.skipped &&
                   !tarn_prepare_component(&attempt, &change))) &&
                 change.row == row && !accessor->reach.missed;
    if (ready) tarn_apply_value(&attempt, &change);
    tarn_epoch_leave(&accessor->epoch);
    tarn_reach_release(&accessor->reach);
    return ready;
}

static tarn_status replay_change(tarn_accessor *accessor, uint64_t number, tarn_reader *reader) {
    stored_change head;
    tarn_take_into(reader, &head, sizeof head);
    tarn_arch *arch = tarn_arch_of(accessor->world, head.id);
    if (!arch || !arch->stored || head.op < TARN_OP_SPAWN || head.op > TARN_OP_MOVE) return malformed();
    if (head.op == TARN_OP_SPAWN) return replay_spawn(accessor, number, arch, &head, reader);

    tarn_slot *slot = NULL;
    const void *value = NULL;
    if (head.op != TARN_OP_DESTROY && head.op != TARN_OP_MOVE) {
        TRY(decode_slot(accessor->world, arch, head.component, &slot));
        if (head.flags & HAS_VALUE) value = tarn_take(reader, slot->geometry.size);
    }
    uint32_t to = head.op == TARN_OP_MOVE ? tarn_take_u32(reader) : 0;
    if (reader->failed || to >= arch->rows) return malformed();
    if (head.op == TARN_OP_SET &&
        replay_set_alone(accessor, number, (tarn_change){head.id, arch, slot, value, .op = TARN_OP_SET},
                         head.row))
        return TARN_OK;
    tarn_batch_push(&accessor->batch, head.op, head.id, arch, slot, value)->count = to;
    return replay(accessor, number, &(tarn_run){head.row, 1, 0});
}

tarn_status tarn_commit_replay(tarn_accessor *accessor, uint64_t number, tarn_reader *reader) {
    tarn_status status = VECTOR_RESERVE(&accessor->world->env, accessor->batch.changes, 1);
    while (!status && reader->left) {
        status = replay_change(accessor, number, reader);
        tarn_batch_clear(&accessor->batch);
    }
    accessor->world->history.commit = number;
    return status;
}

static void prefetch_row(const tarn_column *column, const tarn_geometry *geometry, uint64_t row) {
    uint64_t page = tarn_page_of(geometry, row);
    const char *data = tarn_page_peek(column, page);
    if (data) __builtin_prefetch(data + tarn_offset_of(geometry, row, page), 1);
}

void tarn_commit_foresee(tarn_accessor *accessor, tarn_reader reader) {
    const tarn_world *world = accessor->world;
    stored_change head;
    tarn_epoch_enter(&accessor->epoch);
    for (int left = FORESEEN_CHANGES; left-- && tarn_take_into(&reader, &head, sizeof head);) {
        const tarn_arch *arch = tarn_arch_of(world, head.id);
        if (!arch || head.op != TARN_OP_SET || head.component >= world->comp_count) break;
        const tarn_slot *slot = tarn_slot_find(arch, world->comps[head.component]);
        if (!slot || !slot->values) break;
        const uint32_t *entries = tarn_page_peek(arch->map, tarn_id_key(head.id) / TARN_KEYS_PER_PAGE);
        if (entries && !tarn_is_at_home(arch, head.id))
            __builtin_prefetch(&entries[tarn_id_key(head.id) % TARN_KEYS_PER_PAGE]);
        prefetch_row(slot->values, &slot->geometry, head.row);
        if (head.flags & HAS_VALUE) tarn_take(&reader, slot->geometry.size);
    }
    tarn_epoch_leave(&accessor->epoch);
}
