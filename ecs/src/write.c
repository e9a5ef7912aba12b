// Writing a value by id: in place, into the batch, or as a commit of its own. And borrowing one.
#include "ecs/src/commit/commit.h"
#include "ecs/src/commit/stage.h"
#include "ecs/src/dirty.h"
#include "ecs/src/fresh.h"
#include "ecs/src/gate.h"

tarn_status tarn_check_each_link(const tarn_world *world, const tarn_comp *comp, const void *values,
                                 size_t count) {
    const tarn_link_span *links = LOAD(comp->layout)->links;
    for (const char *value = values; count; count--, value += comp->size) {
        for (uint32_t i = 0; i < comp->link_count; i++) {
            for (uint32_t at = 0; at < links[i].count; at++) {
                tarn_id id;
                memcpy(&id, value + links[i].offset + at * sizeof id, sizeof id);
                const tarn_arch *arch = tarn_arch_of(world, id);
                if (id && !tarn_arch_is(arch, comp->link_targets[i]))
                    return WORLD_FAIL(world, TARN_INVALID,
                                      "%s.%s must link to %s, and was given " ENTITY_FORMAT, comp->name,
                                      links[i].field, links[i].target,
                                      arch ? arch->name : "an unknown archetype's", tarn_id_key(id));
            }
        }
    }
    return TARN_OK;
}

ALWAYS_INLINE tarn_status reserve_set(tarn_accessor *accessor, const tarn_slot *slot, uint64_t row) {
    // The commit will want this under its latch.
    __builtin_prefetch(tarn_chain_of(&accessor->world->history.changes, slot->space, row / 64), 1);
    return tarn_stage_reserve(accessor, 1, 1, slot->comp->size + slot->comp->align);
}

// The entity has the component. `kept` gets the batch's copy.
ALWAYS_INLINE tarn_status stage_value(tarn_accessor *accessor, tarn_id id, const tarn_found *found,
                                      const void *value, void **kept) {
    const tarn_comp *comp = found->slot->comp;
    if (found->staged.own_value) {
        *kept = memmove(found->staged.own_value, value, comp->size);
        tarn_batch_rewrite(&accessor->batch, found->latest, found->slot);
        if (UNLIKELY(accessor->open_copies)) tarn_copies_refresh(accessor, id, comp, *kept);
        return TARN_OK;
    }
    TRY(reserve_set(accessor, found->slot, found->row));
    *kept = (void *)tarn_stage(accessor, TARN_OP_SET, id, found->arch, found->slot, value)->value;
    return TARN_OK;
}

// In the epoch, and through the gate if it is for writing.
ALWAYS_INLINE tarn_status find_cell(tarn_accessor *accessor, uint64_t commit, const tarn_found *found,
                                    bool write, void **cell) {
    tarn_slot *slot = found->slot;
    TRY(tarn_get_row(accessor, slot->values, &slot->geometry, found->row,
                     write ? TARN_FOR_WRITE : TARN_FOR_READ, cell));
    // The row of a snapshot that is too old may belong to another entity by now.
    TRY(tarn_check_age(accessor, commit));
    if (write && UNLIKELY(slot->fresh))
        TRY(tarn_fresh_mark(accessor, slot, found->row, bit_of(found->row), !accessor->batch.untracked));
    if (!write || !slot->dirty) return TARN_OK;
    tarn_dirty_page *marks;
    TRY(tarn_dirty_open(accessor, slot, found->row, &marks));
    tarn_dirty_mark(marks, found->row, bit_of(found->row));
    return TARN_OK;
}

// A value that the batch holds, because the component is added or spawned there, is written in the batch.
ALWAYS_INLINE tarn_status write_found(tarn_accessor *accessor, uint64_t commit, tarn_id id,
                                      const tarn_comp *comp, const void *value, tarn_handle *handle,
                                      bool staging) {
    tarn_found found;
    void *cell;
    TRY(tarn_look_up(accessor, commit, id, comp, handle, &found));
    TRY(tarn_require(accessor, id, comp, &found));
    if (!comp->size) return TARN_OK;
    if (staging || found.staged.has_value) return stage_value(accessor, id, &found, value, &cell);
    TRY(find_cell(accessor, commit, &found, true, &cell));
    tarn_store_value(cell, value, comp->size);
    if (UNLIKELY(accessor->open_copies)) tarn_copies_refresh(accessor, id, comp, value);
    return TARN_OK;
}

__attribute__((cold)) static tarn_status advise_add(const tarn_accessor *accessor, tarn_id id) {
    const tarn_arch *arch = tarn_arch_of(accessor->world, id);
    if (arch && !arch->closed) tarn_fail(TARN_ABSENT, "%s to set: give it one with tarn_add", tarn_message());
    return TARN_ABSENT;
}

ALWAYS_INLINE tarn_status set_result(const tarn_accessor *accessor, tarn_id id, tarn_status status) {
    return UNLIKELY(status == TARN_ABSENT) ? advise_add(accessor, id) : status;
}

tarn_status tarn_write_value(tarn_accessor *accessor, tarn_id id, const tarn_comp *comp, const void *value,
                             tarn_handle *handle) {
    bool staging = tarn_stages(accessor, comp);
    if (UNLIKELY(!(accessor->settings & (staging ? TARN_BATCHES : TARN_IN_PLACE))))
        return tarn_refuse_write(accessor, comp);
    if (UNLIKELY(!value && comp->size))
        return WORLD_FAIL(accessor->world, TARN_INVALID, "the new %s is null", comp->name);
    TRY(tarn_check_links(accessor->world, comp, value, 1));
    // A direct accessor or a command buffer leaves the checks to the commit.
    if (staging && !(accessor->settings & TARN_STAGES))
        return set_result(accessor, id, tarn_restructure(accessor, TARN_OP_SET, id, comp, value));

    TRY(tarn_observe(accessor, id, comp, false));
    if (!staging) TRY(tarn_gate_enter(accessor));
    // The component may have got a unique index while this waited at the gate.
    if (!staging && UNLIKELY(LOAD_RELAXED(comp->staged))) {
        tarn_gate_leave(accessor);
        return tarn_write_value(accessor, id, comp, value, handle);
    }
    tarn_status status;
    do {
        status = write_found(accessor, tarn_read_begin(accessor), id, comp, value, handle, staging);
        tarn_read_end(accessor);
    } while (tarn_read_again(accessor, status));
    if (!staging) tarn_gate_leave(accessor);
    return set_result(accessor, id, status);
}

// The commonest write in a transaction: its first to an entity, of a Versioned value that every entity of the
// archetype has. NULL if the write needs more thought, or a page.
ALWAYS_INLINE tarn_slot *plain_update(tarn_accessor *accessor, tarn_id id, const tarn_comp *comp,
                                      uint32_t *row) {
    enum { NEEDED = TARN_STAGES | TARN_FROZEN };
    const tarn_batch *batch = &accessor->batch;
    const tarn_arch *arch = tarn_arch_of(accessor->world, id);
    if ((accessor->settings & (NEEDED | TARN_COMMITS)) != NEEDED || comp->mode != TARN_VERSIONED || !arch ||
        comp->link_count || accessor->observed || batch->indexed || batch->structural)
        return NULL;
    for (size_t i = 0; i < batch->changes.count; i++)
        if (batch->changes.items[i].id == id) return NULL;
    tarn_slot *slot = tarn_slot_find(arch, comp);
    bool plain = slot && slot->values && tarn_entity_map_peek(accessor, arch, id, row) &&
                 LOAD_RELAXED(slot->present) == LOAD_RELAXED(arch->live) &&
                 tarn_structure_stamp(arch) <= accessor->snapshot.commit;
    return plain ? slot : NULL;
}

tarn_status tarn_set_value(tarn_access access, tarn_id id, const tarn_component *component,
                           const void *value) {
    tarn_accessor *accessor;
    tarn_comp *comp;
    TRY(tarn_enter(access, &accessor));
    TRY(tarn_resolve_component(accessor, component, &comp));
    TRY(tarn_may_write(accessor, comp));
    uint32_t row;
    tarn_slot *slot = value ? plain_update(accessor, id, comp, &row) : NULL;
    if (!slot) return tarn_write_value(accessor, id, comp, value, NULL);
    TRY(reserve_set(accessor, slot, row));
    tarn_stage_after(accessor, 0, TARN_OP_SET, id, slot->arch, slot, value);
    return TARN_OK;
}

tarn_status tarn_handle_write(tarn_handle *handle, const tarn_component *component, const void *value) {
    tarn_accessor *accessor;
    tarn_comp *comp;
    if (!handle) return FAIL(TARN_INVALID, "the handle is null");
    TRY(tarn_enter(handle->access, &accessor));
    TRY(tarn_resolve_component(accessor, component, &comp));
    TRY(tarn_may_write(accessor, comp));
    return tarn_write_value(accessor, handle->id, comp, value, handle);
}

// Where the write must be staged, the pointer is to the batch's own copy.
static tarn_status borrow_found(tarn_accessor *accessor, uint64_t commit, tarn_id id, const tarn_comp *comp,
                                bool write, void **pointer) {
    tarn_found found;
    void *cell;
    TRY(tarn_look_up(accessor, commit, id, comp, NULL, &found));
    TRY(tarn_require(accessor, id, comp, &found));
    bool staging = write && (found.staged.has_value || tarn_stages(accessor, comp));
    if (staging && !(accessor->settings & TARN_STAGES)) return tarn_refuse_write(accessor, comp);
    if (found.staged.has_value)
        cell = (void *)(found.staged.value ? found.staged.value : tarn_zeros);
    else
        TRY(find_cell(accessor, commit, &found, write && !staging, &cell));
    if (staging) return stage_value(accessor, id, &found, cell, pointer);
    *pointer = cell;
    if (found.staged.has_value) return TARN_OK;

    uint64_t page = tarn_page_of(&found.slot->geometry, found.row);
    STORE(accessor->borrowed_page, (char *)cell - tarn_offset_of(&found.slot->geometry, found.row, page));
    STORE_RELAXED(accessor->borrowed_row, (uint64_t)found.arch->route << 32 | found.row);
    accessor->borrowing = true;
    accessor->borrow_writes = write;
    accessor->borrowed_at = commit;
    tarn_accessor_claim_rows(accessor);
    tarn_accessor_allow_inline(accessor);
    return TARN_OK;
}

static tarn_status borrow(tarn_access access, tarn_id id, const tarn_component *component, bool write,
                          void **pointer) {
    tarn_accessor *accessor;
    tarn_comp *comp;
    if (pointer) *pointer = NULL;
    TRY(tarn_enter(access, &accessor));
    TRY(tarn_resolve_component(accessor, component, &comp));
    TRY(write ? tarn_may_write(accessor, comp) : tarn_may_read(accessor, comp));
    if (!pointer)
        return WORLD_FAIL(accessor->world, TARN_INVALID, "the place for the pointer to %s is null",
                          comp->name);
    if (comp->mode == TARN_VERSIONED || !comp->size)
        return WORLD_FAIL(accessor->world, TARN_INVALID, "%s has no in-place value to borrow: it is %s",
                          comp->name, comp->size ? "Versioned" : "a tag");
    if (write && !(accessor->settings & TARN_IN_PLACE)) return tarn_refuse_write(accessor, comp);
    TRY(tarn_observe(accessor, id, comp, false));
    TRY(tarn_before_read(accessor, id, comp));
    if (write) TRY(tarn_gate_enter(accessor));
    tarn_status status;
    do {
        status = borrow_found(accessor, tarn_read_begin(accessor), id, comp, write, pointer);
        tarn_read_end(accessor);
    } while (tarn_read_again(accessor, status));
    if (write) accessor->borrow_writes ? tarn_gate_relax(accessor) : tarn_gate_leave(accessor);
    return status;
}

tarn_status tarn_borrow_value(tarn_access access, tarn_id id, const tarn_component *component,
                              const void **pointer) {
    return borrow(access, id, component, false, (void **)pointer);
}

tarn_status tarn_borrow_value_mut(tarn_access access, tarn_id id, const tarn_component *component,
                                  void **pointer) {
    return borrow(access, id, component, true, pointer);
}

void tarn_borrow_end(tarn_access access) {
    tarn_accessor *accessor = tarn_accessor_of(access);
    if (accessor && accessor->borrowing) tarn_accessor_end_borrow(accessor);
    if (accessor) STORE(accessor->borrowed_page, NULL);
}
