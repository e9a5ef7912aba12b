// The ways to ask an index: a lookup, a loop, an estimate, and a commit's search for the holders of a link.
#include <stdio.h>

#include "ecs/src/fresh.h"
#include "ecs/src/index/index_cursor.h"
#include "ecs/src/lookup.h"

// A description whose index was dropped may name a new one by now.
ALWAYS_INLINE tarn_status resolve(tarn_accessor *accessor, const tarn_index *description, tarn_idx **index) {
    *index = tarn_known_entry(accessor, description)->resolved;
    if (UNLIKELY(!*index || LOAD_RELAXED((*index)->dropped)))
        TRY(tarn_resolve_new_index(accessor, description, index));
    return tarn_may_read(accessor, (*index)->comp);
}

tarn_status tarn_index_pick(tarn_accessor *accessor, tarn_idx *index, const tarn_range *range,
                            tarn_picker **picker) {
    unsigned char low[TARN_MAX_ENTRY], high[TARN_MAX_ENTRY];
    *picker = NULL;
    TRY(tarn_bounds_of_range(index, range, (tarn_bounds){low, high}));
    return tarn_cursor_open(accessor, index, (tarn_bounds){low, high}, range && range->descending, picker);
}

tarn_iter tarn_iterate_index(tarn_access access, const tarn_index *index, const tarn_range *range,
                             tarn_query *query) {
    tarn_accessor *accessor;
    tarn_idx *resolved;
    tarn_picker *picker;
    tarn_status status = tarn_enter(access, &accessor);
    if (!status) status = resolve(accessor, index, &resolved);
    if (!status) status = tarn_index_pick(accessor, resolved, range, &picker);
    return status ? tarn_failed_loop(tarn_accessor_of(access), status)
                  : tarn_iterate_picked(accessor, query, NULL, picker);
}

// Under the latch: whether the trees alone say what the accessor sees in these bounds.
ALWAYS_INLINE bool trees_suffice(const tarn_accessor *accessor, const tarn_idx *index, tarn_bounds bounds) {
    uint64_t commit = accessor->settings & TARN_FROZEN ? accessor->snapshot.commit : TARN_NO_COMMIT;
    if (UNLIKELY(index->dropped || commit < index->log.floor)) return false;
    if (tarn_index_has_shadows(index)) return commit >= index->log.commit && !tarn_index_is_behind(index);
    return LIKELY(commit >= index->log.commit) ||
           tarn_index_log_is_quiet(index, tarn_index_log_after(index, commit), bounds);
}

ALWAYS_INLINE tarn_id first_in_trees(const tarn_idx *index, tarn_reach *reach, tarn_bounds bounds) {
    const unsigned char *first = NULL;
    for (int stored = 0; stored < 2; stored++) {
        const tarn_btree *tree = &index->trees[stored];
        const unsigned char *entry =
            tarn_tree_is_used(tree) ? tarn_btree_next_key(tree, reach, bounds.low) : NULL;
        if (entry && tarn_records_in_order(entry, first ?: bounds.high, index->entry_size)) first = entry;
    }
    return first ? tarn_entry_id(index, first) : 0;
}

static NOINLINE tarn_status look_up_by_cursor(tarn_accessor *accessor, tarn_idx *index, tarn_bounds bounds,
                                              tarn_id *id) {
    tarn_picker *picker;
    size_t count;
    TRY(tarn_cursor_open(accessor, index, bounds, false, &picker));
    tarn_status status = picker->next(picker, accessor, id, 1, &count);
    picker->close(picker, accessor);
    return status || !count ? status : tarn_observe(accessor, *id, index->comp, false);
}

ALWAYS_INLINE tarn_status look_up(tarn_accessor *accessor, tarn_idx *index, tarn_bounds bounds, tarn_id *id) {
    tarn_status status = TARN_OK;
    bool quick = !accessor->observed && !accessor->open_copies && !tarn_sees_batch(accessor);
    while (quick) {
        tarn_latched_begin(accessor);
        quick = trees_suffice(accessor, index, bounds);
        *id = quick ? first_in_trees(index, &accessor->reach, bounds) : 0;
        if (!tarn_latched_again(accessor, &status)) break;
    }
    return LIKELY(quick) ? status : look_up_by_cursor(accessor, index, bounds, id);
}

#define SHOWN_TEXT 48

static char *put_datum(char *at, const tarn_datum *datum) {
    if (datum->kind == TARN_DATUM_INT) return at + snprintf(at, SHOWN_TEXT, "%" PRId64, datum->i);
    if (datum->kind == TARN_DATUM_UINT) return at + snprintf(at, SHOWN_TEXT, "%" PRIu64, datum->u);
    if (datum->kind == TARN_DATUM_FLOAT) return at + snprintf(at, SHOWN_TEXT, "%g", datum->f);
    if (datum->kind != TARN_DATUM_TEXT) return at;
    // A key may come from a stranger, and a message may go to a terminal.
    *at++ = '"';
    for (size_t i = 0; i < min_u64(datum->length, SHOWN_TEXT); i++)
        *at++ = (char)(datum->text[i] >= ' ' && datum->text[i] <= '~' ? datum->text[i] : '?');
    return stpcpy(at, datum->length > SHOWN_TEXT ? "...\"" : "\"");
}

static NOINLINE tarn_status fail_no_key(const tarn_world *world, const tarn_index *index,
                                        const tarn_datum *key, size_t count) {
    char text[TARN_MAX_KEY_FIELDS * (SHOWN_TEXT + sizeof ", \"...\"")], *at = text;
    for (size_t i = 0; i < count; i++) at = put_datum(stpcpy(at, i ? ", " : ""), &key[i]);
    return WORLD_FAIL(world, TARN_NOT_FOUND, "no entity has the key %s in the index %s", text, index->name);
}

tarn_status tarn_lookup_key(tarn_access access, const tarn_index *index, const tarn_datum *key, size_t count,
                            tarn_id *id) {
    unsigned char low[TARN_MAX_ENTRY], high[TARN_MAX_ENTRY];
    tarn_accessor *accessor;
    tarn_idx *resolved;
    tarn_id found = 0;
    if (id) *id = 0;
    TRY(tarn_enter(access, &accessor));
    TRY(resolve(accessor, index, &resolved));
    if (UNLIKELY(!id || !key || !count))
        return WORLD_FAIL(accessor->world, TARN_INVALID,
                          "a lookup in the index %s needs a key, and a place for the id", index->name);
    TRY(tarn_bounds_of_key(resolved, key, count, (tarn_bounds){low, high}));
    TRY(look_up(accessor, resolved, (tarn_bounds){low, high}, &found));
    if (LIKELY(*id = found)) return TARN_OK;
    return fail_no_key(accessor->world, index, key, count);
}

static uint64_t count_fresh_rows(const tarn_idx *index) {
    uint64_t count = 0;
    for (const tarn_slot *slot = LOAD(index->comp->slots); slot; slot = slot->next_of_comp)
        for (uint64_t cluster = 0, rows; (rows = tarn_fresh_next(slot, &cluster)); cluster++)
            count += count_bits(rows);
    return count;
}

tarn_status tarn_index_estimate(tarn_accessor *accessor, tarn_idx *index, const tarn_range *range,
                                uint64_t *estimate) {
    unsigned char low[TARN_MAX_ENTRY], high[TARN_MAX_ENTRY];
    tarn_status status = TARN_OK;
    TRY(tarn_bounds_of_range(index, range, (tarn_bounds){low, high}));
    bool empty = memcmp(low, high, index->entry_size) > 0;
    do {
        tarn_latched_begin(accessor);
        // A snapshot from before the index's log would have to look at every row.
        bool too_old = accessor->settings & TARN_FROZEN && accessor->snapshot.commit < index->log.floor;
        *estimate = too_old ? UINT64_MAX : 0;
        if (index->dropped) status = tarn_fail_no_index(index->world, index->description.name);
        for (int stored = 0; stored < 2 && !status && !too_old && !empty; stored++)
            *estimate += tarn_btree_estimate(&index->trees[stored], &accessor->reach, low, high);
    } while (tarn_latched_again(accessor, &status));
    tarn_epoch_enter(&accessor->epoch);
    if (tarn_index_has_shadows(index)) *estimate = saturating_add(*estimate, count_fresh_rows(index));
    tarn_epoch_leave(&accessor->epoch);
    if (tarn_sees_batch(accessor)) *estimate = saturating_add(*estimate, accessor->batch.changes.count);
    return status;
}

// The next holder in one tree after the entry `last`, or UINT64_MAX.
static tarn_id peek_holder(const tarn_btree *tree, tarn_reach *reach, const unsigned char *last,
                           tarn_btree_span *span) {
    bool found = span->count || tarn_index_seek(tree, reach, last, TARN_AFTER, span);
    return found && !memcmp(span->keys, last, sizeof(tarn_id)) ? tarn_get_big(span->keys + sizeof(tarn_id))
                                                               : UINT64_MAX;
}

tarn_status tarn_index_each_holder(const tarn_idx *index, tarn_reach *reach, tarn_id target, tarn_id after,
                                   tarn_status (*visit)(void *context, tarn_id holder), void *context) {
    unsigned char last[2 * sizeof(tarn_id)];
    tarn_btree_span spans[2] = {{0}};
    tarn_id next[2];
    tarn_put_big(last, target);
    tarn_put_big(last + sizeof target, after);
    for (int stored = 0; stored < 2; stored++)
        next[stored] = peek_holder(&index->trees[stored], reach, last, &spans[stored]);
    while (!reach->missed && (next[0] & next[1]) != UINT64_MAX) {
        bool stored = next[true] < next[false];
        if (next[stored] <= after || !tarn_arch_of(index->world, next[stored]))
            return WORLD_FAIL(index->world, TARN_CORRUPT,
                              "the stored index %s has an entry that is out of order, or names no entity",
                              index->description.name);
        tarn_put_big(last + sizeof target, after = next[stored]);
        TRY(visit(context, after));
        spans[stored].keys += sizeof last;
        spans[stored].count--;
        next[stored] = peek_holder(&index->trees[stored], reach, last, &spans[stored]);
    }
    return TARN_OK;
}
