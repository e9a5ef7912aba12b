#include "ecs/src/index/index_key.h"

#include <stdio.h>

static void put_ordinal(unsigned char *to, uint64_t ordinal, uint32_t size) {
    uint64_t big = __builtin_bswap64(ordinal << (64 - 8 * size));
    size == 8 ? memcpy(to, &big, 8) : size == 4 ? memcpy(to, &big, 4) : memcpy(to, &big, size);
}

// `length` is at most the field's size.
static void put_text(const tarn_idx *index, const tarn_place *place, const char *text, size_t length,
                     unsigned char *to) {
    memcpy(to, text, length);
    memset(to + length, 0, place->size - length);
    if (place->kind != TARN_KIND_STRING || !(index->description.flags & TARN_INDEX_IGNORE_CASE)) return;
    for (size_t i = 0; i < length; i++)
        if (to[i] >= 'A' && to[i] <= 'Z') to[i] += 'a' - 'A';
}

// Returns whether any field is other than zero.
static bool put_key(const tarn_idx *index, const char *value, unsigned char *to) {
    bool any = false;
    for (const tarn_place *place = index->places; place != index->places + index->field_count; place++) {
        if (tarn_kind_is_text(place->kind)) {
            tarn_datum text = tarn_datum_at(place, value);
            put_text(index, place, text.text, text.length, to);
            any |= !all_zero(text.text, text.length);
        } else {
            uint64_t ordinal = tarn_ordinal_at(place, value);
            put_ordinal(to, ordinal, place->size);
            any |= ordinal != tarn_ordinal_of_bits(place->kind, place->size, 0);
        }
        to += place->size;
    }
    return any;
}

uint32_t tarn_keys_of(const tarn_idx *index, const void *value, unsigned char *keys) {
    size_t size = index->key_size, count = 0, kept = 1;
    bool sparse = index->description.flags & TARN_INDEX_SPARSE;
    for (uint32_t i = 0; i < index->key_count; i++)
        count += put_key(index, (value ? (const char *)value : tarn_zeros) + index->offsets[i],
                         keys + count * size) ||
                 !sparse;
    if (LIKELY(count < 2)) return (uint32_t)count;
    tarn_sort_records(keys, count, size, keys + count * size);
    for (size_t i = 1; i < count; i++)
        if (memcmp(keys + i * size, keys + (kept - 1) * size, size))
            memmove(keys + kept++ * size, keys + i * size, size);
    return (uint32_t)kept;
}

// The inverse of a field's encoding.
static tarn_datum decode(const tarn_place *place, const unsigned char *field) {
    tarn_place alone = {.kind = place->kind, .size = place->size};
    if (tarn_kind_is_text(place->kind)) return tarn_datum_at(&alone, field);
    uint64_t bits = 0, sign = (uint64_t)1 << (8 * place->size - 1);
    for (uint32_t i = 0; i < place->size; i++) bits = bits << 8 | field[i];
    if (tarn_kind_is_signed(place->kind)) bits ^= sign;
    if (tarn_kind_is_float(place->kind)) bits = bits >= sign ? bits - sign : sign | (sign - bits);
    return tarn_datum_at(&alone, &bits);
}

void tarn_key_print(const tarn_idx *index, const unsigned char *key, char *text, size_t size) {
    size_t length = 0;
    for (uint32_t i = 0; i < index->field_count && length < size; key += index->places[i++].size) {
        char field[80];
        tarn_datum datum = decode(&index->places[i], key);
        tarn_datum_print(&datum, field, sizeof field);
        length += (size_t)snprintf(text + length, size - length, "%s%s", i ? ", " : "", field);
    }
}

// An entry that comes from a false file may name no archetype.
static const char *archetype_name(const tarn_world *world, tarn_id id) {
    const tarn_arch *arch = tarn_arch_of(world, id);
    return arch ? arch->name : "an unknown archetype's";
}

tarn_status tarn_fail_shared_key(const tarn_idx *index, const unsigned char *entry, tarn_id holder) {
    char key[200];
    tarn_id id = tarn_entry_id(index, entry);
    tarn_key_print(index, entry, key, sizeof key);
    return WORLD_FAIL(index->world, TARN_CONSTRAINT,
                      "in the unique index %s, " ENTITY_FORMAT " cannot have the key %s: " ENTITY_FORMAT
                      " holds it",
                      index->description.name, archetype_name(index->world, id), tarn_id_key(id), key,
                      archetype_name(index->world, holder), tarn_id_key(holder));
}

// ---- Bounds

static tarn_status check_datum(const tarn_idx *index, size_t field, const tarn_datum *datum) {
    if (UNLIKELY(field >= index->field_count))
        return WORLD_FAIL(index->world, TARN_INVALID, "the index %s has %u fields, and was given more",
                          index->description.name, index->field_count);
    tarn_status status =
        tarn_datum_check(&index->places[field], datum, index->description.fields[field] ?: "");
    if (LIKELY(!status)) return TARN_OK;
    return WORLD_FAIL(index->world, status, "in the index %s, %s", index->description.name, tarn_message());
}

// Writes the nearest that the field can hold. Returns -1 or 1 if the datum lies just below or above that.
static int put_datum(const tarn_idx *index, const tarn_place *place, const tarn_datum *datum,
                     unsigned char *to) {
    if (!tarn_kind_is_text(place->kind)) {
        uint64_t ordinal;
        int side = tarn_datum_ordinal(place, datum, &ordinal);
        put_ordinal(to, ordinal, place->size);
        return side;
    }
    size_t length = min_u64(datum->length, place->size);
    if (place->kind == TARN_KIND_STRING) length = strnlen(datum->text, length);
    put_text(index, place, datum->text, length, to);
    return length < datum->length ? 1 : -(place->kind == TARN_KIND_BYTES && length < place->size);
}

static void make_empty(const tarn_idx *index, tarn_bounds bounds) {
    memset(bounds.low, 0xff, index->entry_size);
    memset(bounds.high, 0, index->entry_size);
}

static void fill_from(const tarn_idx *index, tarn_bounds bounds, size_t at) {
    // Only the id is left in the commonest case, which so needs no call.
    if (LIKELY(at == index->key_size)) {
        memset(bounds.low + at, 0, sizeof(tarn_id));
        memset(bounds.high + at, 0xff, sizeof(tarn_id));
    } else {
        memset(bounds.low + at, 0, index->entry_size - at);
        memset(bounds.high + at, 0xff, index->entry_size - at);
    }
}

tarn_status tarn_bounds_of_key(const tarn_idx *index, const tarn_datum *key, size_t count,
                               tarn_bounds bounds) {
    size_t at = 0;
    bool possible = true;
    for (size_t i = 0; i < count; at += index->places[i++].size) {
        TRY(check_datum(index, i, &key[i]));
        possible &= !put_datum(index, &index->places[i], &key[i], bounds.low + at);
    }
    at == 8 ? memcpy(bounds.high, bounds.low, 8) : memcpy(bounds.high, bounds.low, at);
    possible ? fill_from(index, bounds, at) : make_empty(index, bounds);
    return TARN_OK;
}

// The field of the bounds at `at` is about to be narrowed, and all before it are equal.
typedef struct narrowing {
    const tarn_idx *index;
    const tarn_place *place;
    tarn_bounds bounds;
    size_t at;
    unsigned char entry[TARN_MAX_ENTRY];
} narrowing;

// Moves one end inwards to the entry's first `size` bytes, followed by `filler`.
static void narrow_to(narrowing *n, size_t size, int filler, bool upper) {
    size_t whole = n->index->entry_size;
    unsigned char *bound = upper ? n->bounds.high : n->bounds.low;
    memset(n->entry + size, filler, whole - size);
    if ((memcmp(n->entry, bound, whole) < 0) == upper) memcpy(bound, n->entry, whole);
}

// No id is all zeros or all ones, so an end with one of those lies between keys.
static void narrow_end(narrowing *n, const tarn_datum *datum, bool excluded, bool upper) {
    int side = put_datum(n->index, n->place, datum, n->entry + n->at);
    bool after = side ? side > 0 : upper != excluded;
    narrow_to(n, n->at + n->place->size, after ? 0xff : 0, upper);
}

static void narrow_prefix(narrowing *n, const tarn_datum *prefix) {
    if (put_datum(n->index, n->place, prefix, n->entry + n->at) > 0) {
        make_empty(n->index, n->bounds);
        return;
    }
    narrow_to(n, n->at + prefix->length, 0, false);
    narrow_to(n, n->at + prefix->length, 0xff, true);
}

static tarn_status check_range(const tarn_idx *index, const tarn_range *range, size_t count) {
    if (!all_zero(range->reserved, sizeof range->reserved))
        return WORLD_FAIL(index->world, TARN_UNSUPPORTED,
                          "the range uses a member that this library does not know");
    for (size_t i = count; i < TARN_MAX_KEY_FIELDS; i++)
        if (range->equal[i].kind)
            return WORLD_FAIL(index->world, TARN_INVALID,
                              "the range of the index %s leaves out its field %zu, and gives a later one",
                              index->description.name, count);
    const tarn_datum *ends[] = {&range->from, &range->to, &range->prefix};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (ends[i]->kind) TRY(check_datum(index, count, ends[i]));
    if (range->prefix.kind && range->prefix.kind != TARN_DATUM_TEXT)
        return WORLD_FAIL(index->world, TARN_INVALID, "a prefix in the index %s must be a text",
                          index->description.name);
    return TARN_OK;
}

tarn_status tarn_bounds_of_range(const tarn_idx *index, const tarn_range *range, tarn_bounds bounds) {
    size_t count = 0;
    if (!range) return tarn_bounds_of_key(index, NULL, 0, bounds);
    while (count < TARN_MAX_KEY_FIELDS && range->equal[count].kind) count++;
    TRY(tarn_bounds_of_key(index, range->equal, count, bounds));
    TRY(check_range(index, range, count));
    if (count == index->field_count) return TARN_OK;
    narrowing n = {index, &index->places[count], bounds, 0, {0}};
    for (size_t i = 0; i < count; i++) n.at += index->places[i].size;
    memcpy(n.entry, bounds.low, n.at);
    if (range->from.kind) narrow_end(&n, &range->from, range->exclude_from, false);
    if (range->to.kind) narrow_end(&n, &range->to, range->exclude_to, true);
    if (range->prefix.kind) narrow_prefix(&n, &range->prefix);
    return TARN_OK;
}

// ---- Sorting

void tarn_sort_records(unsigned char *records, size_t count, size_t size, unsigned char *spare) {
    if (count < 2) return;
    size_t half = count / 2;
    unsigned char *right = records + half * size, *end = records + count * size;
    tarn_sort_records(records, half, size, spare);
    tarn_sort_records(right, count - half, size, spare);
    if (tarn_records_in_order(right - size, right, size)) return;
    const unsigned char *left = memcpy(spare, records, half * size), *left_end = left + half * size;
    for (; left != left_end && right != end; records += size) {
        bool first = tarn_records_in_order(left, right, size);
        const unsigned char *next = first ? left : right;
        size == 16 ? memcpy(records, next, 16) : memcpy(records, next, size);
        left += first ? size : 0;
        right += first ? 0 : size;
    }
    memcpy(records, left, (size_t)(left_end - left));
}
