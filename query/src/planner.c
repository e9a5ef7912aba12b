#include "query/src/planner.h"

#include <math.h>

#include "ecs/src/permit.h"

// Costs, in candidates from an index.
#define ROWS_PER_CANDIDATE 32 // that a scan passes in the same time
#define RANGE_COST 4
#define TRIFLE 16

// The leaves that must hold for the whole predicate to. `leaf` is NULL to start with, and at the end.
static const tarn_clause *next_required(const tarn_predicate *predicate, const tarn_clause *leaf) {
    if (!predicate) return NULL;
    const tarn_clause *at = leaf ? leaf + 1 : predicate->clauses;
    const tarn_clause *end = predicate->clauses + predicate->clauses->span;
    while (at != end && at->kind <= TARN_CLAUSE_NOT) at += at->kind == TARN_CLAUSE_AND ? 1 : at->span;
    return at == end ? NULL : at;
}

static bool same_place(const tarn_place *a, const tarn_place *b) {
    return a->offset == b->offset && a->kind == b->kind && a->size == b->size;
}

static bool folds_case(const tarn_idx *index, uint32_t field) {
    return index->description.flags & TARN_INDEX_IGNORE_CASE && index->places[field].kind == TARN_KIND_STRING;
}

// Not every ordinal of a float is a value's. One that is not gives a neighbour, which can only widen a range.
static tarn_datum datum_of(const tarn_place *place, uint64_t ordinal) {
    uint64_t sign = (uint64_t)1 << (8 * place->size - 1), bits = ordinal;
    if (tarn_kind_is_signed(place->kind)) bits ^= sign;
    if (tarn_kind_is_float(place->kind)) bits = ordinal < sign ? (sign - ordinal) | sign : ordinal - sign;
    tarn_datum datum = tarn_datum_at(&(tarn_place){.kind = place->kind, .size = place->size}, &bits);
    return datum.kind == TARN_DATUM_FLOAT && ordinal < sign && (!ordinal || isnan(datum.f))
               ? tarn_float(-INFINITY)
               : datum;
}

// What the required leaves say of one field of an index.
typedef struct bounds {
    tarn_datum equal, from, to, prefix;
    bool from_open, to_open;
    uint64_t low, high;
    const tarn_clause *set;
    bool ranged, excludes_zero;
} bounds;

// Texts that are equal are so in any case too. But folding changes which of two comes first.
static void narrow_text(bounds *known, const tarn_clause *leaf, bool folded) {
    if (leaf->from.kind && leaf->to.kind && !tarn_text_compare(&leaf->from, &leaf->to, false))
        known->equal = leaf->from;
    if (folded != leaf->ignore_case) return;
    if (leaf->from.kind && (!known->from.kind || tarn_text_compare(&leaf->from, &known->from, folded) > 0)) {
        known->from = leaf->from;
        known->from_open = leaf->from_open;
    }
    if (leaf->to.kind && (!known->to.kind || tarn_text_compare(&leaf->to, &known->to, folded) < 0)) {
        known->to = leaf->to;
        known->to_open = leaf->to_open;
    }
}

static void narrow(bounds *known, const tarn_clause *leaf, bool folded) {
    known->excludes_zero |= !tarn_leaf_holds(leaf, tarn_zeros);
    if (leaf->ignore_case && !folded) return;
    if (leaf->kind == TARN_CLAUSE_RANGE) {
        known->low = max_u64(known->low, leaf->low);
        known->high = min_u64(known->high, leaf->high);
        known->ranged = true;
    } else if (leaf->kind == TARN_CLAUSE_TEXT_RANGE) {
        narrow_text(known, leaf, folded);
    } else if (leaf->kind == TARN_CLAUSE_TEXT_PREFIX) {
        if (leaf->from.length > known->prefix.length) known->prefix = leaf->from;
    } else if (!known->set || leaf->count < known->set->count) {
        known->set = leaf;
    }
}

static bounds bounds_of(const tarn_search *search, uint32_t term, const tarn_idx *index, uint32_t field) {
    const tarn_place *place = &index->places[field];
    bounds known = {.high = UINT64_MAX};
    for (const tarn_clause *leaf = NULL; (leaf = next_required(search->predicate, leaf));)
        if (leaf->term == term && same_place(&leaf->place, place))
            narrow(&known, leaf, folds_case(index, field));
    if (!known.ranged) return known;
    known.from = datum_of(place, known.low);
    known.to = datum_of(place, known.high);
    if (known.low == known.high) known.equal = known.from;
    return known;
}

// False if the index may lack an entity that matches.
static bool find_range(const tarn_search *search, uint32_t term, tarn_approach *approach) {
    const tarn_idx *index = approach->index;
    tarn_range *range = &approach->range;
    bool complete = !(index->description.flags & TARN_INDEX_SPARSE), leading = true;
    for (uint32_t field = 0; field < index->field_count; field++) {
        bounds known = bounds_of(search, term, index, field);
        complete |= known.excludes_zero;
        if (!leading) continue;
        if (known.equal.kind || (known.set && !approach->set)) {
            range->equal[approach->pinned++] = known.equal;
            if (known.equal.kind) continue;
            approach->set = known.set;
            approach->set_field = field;
            continue;
        }
        leading = false;
        approach->bounded = known.from.kind || known.to.kind || known.prefix.kind;
        range->from = known.from;
        range->to = known.to;
        range->prefix = known.prefix;
        range->exclude_from = known.from_open;
        range->exclude_to = known.to_open;
    }
    return complete;
}

const tarn_range *tarn_approach_range(tarn_approach *approach, size_t which) {
    const tarn_clause *set = approach->set;
    if (set)
        approach->range.equal[approach->set_field] =
            set->texts ? set->texts[which] : datum_of(&set->place, set->ordinals[which]);
    return &approach->range;
}

static void find_order(const tarn_order *order, uint32_t term, tarn_approach *approach) {
    const tarn_idx *index = approach->index;
    uint32_t field = approach->pinned, given = 0;
    bool descending = order->key_count && order->keys[0].descending;
    if (approach->set) return;
    for (; given < order->key_count && field < index->field_count; given++, field++) {
        const tarn_operand *key = &order->keys[given];
        if (key->term != term || key->optional || !same_place(&key->place, &index->places[field]) ||
            key->descending != descending || key->ignore_case != folds_case(index, field))
            break;
    }
    approach->settled = given + (given == order->key_count && field == index->field_count);
    approach->range.descending = approach->settled && descending;
}

// It stops counting once it has passed `most`.
static tarn_status estimate(tarn_accessor *accessor, tarn_approach *approach, uint64_t most) {
    size_t ranges = tarn_approach_ranges(approach);
    approach->estimate = approach->set ? ranges * RANGE_COST : 0;
    for (size_t i = 0; i < ranges && approach->estimate <= most; i++) {
        uint64_t entries;
        TRY(tarn_index_estimate(accessor, approach->index, tarn_approach_range(approach, i), &entries));
        approach->estimate = saturating_add(approach->estimate, entries);
    }
    return TARN_OK;
}

// The fresh rows and staged changes, which come on top of any range, however soon a walk ends.
static tarn_status estimate_overhead(tarn_accessor *accessor, tarn_idx *index, uint64_t *overhead) {
    tarn_datum any = tarn_kind_is_text(index->places[0].kind) ? tarn_text("") : tarn_int(0);
    return tarn_index_estimate(accessor, index, &(tarn_range){.from = any, .to = any, .exclude_to = true},
                               overhead);
}

// With no limit the whole range is walked, which pays only if nothing in it is turned away.
static tarn_status consider_walk(const tarn_search *search, const tarn_approach *approach, uint64_t budget,
                                 tarn_choice *choice) {
    const tarn_approach *best = &choice->walk;
    uint64_t overhead;
    if (!approach->settled || (!search->order->limit && search->predicate)) return TARN_OK;
    if (best->index && approach->pinned + approach->settled + approach->bounded <=
                           best->pinned + best->settled + best->bounded)
        return TARN_OK;
    TRY(estimate_overhead(search->accessor, approach->index, &overhead));
    if (overhead <= budget) choice->walk = *approach;
    return TARN_OK;
}

// The scope must cover archetypes that are yet to come too, or a transaction would miss their phantoms.
static tarn_status consider(const tarn_search *search, uint32_t term, tarn_idx *index, uint64_t budget,
                            tarn_choice *choice) {
    if (index->multiple || index->description.flags & TARN_INDEX_OF_RULES ||
        !tarn_index_covers(index, search->query->root))
        return TARN_OK;
    tarn_approach approach = {.index = index};
    if (!find_range(search, term, &approach)) return TARN_OK;
    if (search->order) find_order(search->order, term, &approach);
    TRY(consider_walk(search, &approach, budget, choice));
    if (!approach.pinned && !approach.bounded) return TARN_OK;

    uint64_t most = choice->lookup.index ? choice->lookup.estimate : budget;
    if (index->description.flags & TARN_INDEX_UNIQUE && approach.pinned == index->field_count &&
        !approach.set)
        approach.estimate = 1;
    else
        TRY(estimate(search->accessor, &approach, most));
    if (approach.estimate <= most)
        choice->lookup = approach;
    else
        choice->too_wide = index;
    return TARN_OK;
}

static uint64_t entities_of(const tarn_query *query) {
    uint64_t entities = 0;
    for (uint32_t route = 0; (route = tarn_query_next_route(query, route));)
        entities += LOAD_RELAXED(query->world->archs[route]->live);
    return entities;
}

// A serializable transaction notes each candidate, and that must not be what takes it past its limit.
static uint64_t budget_of(const tarn_search *search, uint64_t entities) {
    uint64_t bytes = search->accessor->observed ? 256 * (uint64_t)search->query->term_count : 32;
    return min_u64(TRIFLE + entities / ROWS_PER_CANDIDATE,
                   search->query->world->batch_bytes / max_u64(bytes, 1));
}

tarn_status tarn_choose(const tarn_search *search, tarn_choice *choice) {
    const tarn_query *query = search->query;
    const tarn_order *order = search->order;
    choice->walk.index = choice->lookup.index = NULL;
    choice->too_wide = NULL;
    choice->entities = entities_of(query);
    uint64_t budget = budget_of(search, choice->entities);
    // An index reaches past the rows of a query that a system declares, to some that another may be writing.
    uint32_t terms = tarn_grant_for(search->accessor, query) ? 0 : query->readable_count;
    for (uint32_t term = 0; term < terms; term++) {
        for (tarn_idx *index = tarn_first_index(query->terms[term].comp); index;
             index = tarn_next_index(index)) {
            tarn_status status = consider(search, term, index, budget, choice);
            if (status && status != TARN_NOT_FOUND) return status;
        }
    }
    choice->patience = choice->lookup.index ? choice->lookup.estimate : budget;
    if (!choice->walk.index) return TARN_OK;
    uint64_t wanted = order->limit ? saturating_add(order->offset, order->limit) : choice->entities;
    if (choice->lookup.index ? choice->patience <= saturating_add(wanted, TRIFLE)
                             : search->accessor->observed && wanted > budget)
        choice->walk.index = NULL;
    return TARN_OK;
}
