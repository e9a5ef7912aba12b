// Indexes: finding entities by the value of a field, and visiting them in its order.
//
//     TARN_UNIQUE_INDEX(ByName, Player, name, TARN_IGNORE_CASE);
//     TARN_INDEX(ByGold, Wallet, gold);
//
//     tarn_declare(world, TARN_SCHEMA(Ship, TARN_WITH_INDEX(ByName), TARN_WITH_INDEX(ByGold)));
//
//     tarn_lookup(access, ByName, &id, "Ann");
//
//     tarn_range rich = {.from = tarn_int(1000), .descending = true};
//     for (tarn_iter it = tarn_iterate_index(access, TARN_INDEX_OF(ByGold), &rich, wallets); tarn_next(&it);)
//
// Every answer is what that accessor would find by looping. Keys are in the order of <tarn/field.h>, and
// equal keys in order of id. An entity has a key while it has the component, enabled or disabled.
//
// An index is part of its world, which keeps it up whether or not a later program declares it.
#ifndef TARN_INDEX_H
#define TARN_INDEX_H

#include <tarn/field.h>
#include <tarn/iterate.h>

TARN_BEGIN_DECLS

#define TARN_MAX_INDEXES 4096   // in one world
#define TARN_MAX_KEY_FIELDS 8   // in one index
#define TARN_MAX_KEY_SIZE 1000  // bytes in those fields together
#define TARN_MAX_INDEX_PATH 255 // bytes in the path of one

enum {
    // A commit that would leave two entities with one key fails whole, with TARN_CONSTRAINT. The component
    // cannot be Transient, its writes are always staged, and it is absent when left out at spawn.
    TARN_INDEX_UNIQUE = 1 << 0,
    TARN_INDEX_IGNORE_CASE = 1 << 1, // in string fields, ASCII letters count as lower case
    TARN_INDEX_SPARSE = 1 << 2,      // leaves out a key whose fields are all zero, null or empty
};

// A world matches it by name, and then remembers it by address, as it does a component's description.
typedef struct tarn_index {
    const char *name;
    const tarn_component *component;
    // Paths, up to the first NULL. A path that leaves out an array's subscript, such as "escorts" or
    // "slots.item", gives the entity a key for each element, and must be the only one.
    const char *fields[TARN_MAX_KEY_FIELDS];
    const tarn_archetype *archetype; // only this one and its descendants; NULL for any entity
    uint32_t flags;
    uint64_t reserved[4];
} tarn_index;

// ---- Declaring

// TARN_INDEX(Name, Type, fields and options...) describes an index for TARN_WITH_INDEX. It takes
// TARN_WITHIN, TARN_IGNORE_CASE, TARN_SPARSE and TARN_NAMED. A field that the struct lacks does not compile.
//
// Declaring one in a world that has entities builds it, all or nothing. Meanwhile fences, in-place writes and
// commits that change its component wait, and the caller must hold no writable run or borrow.
#define TARN_INDEX(Name, Type, ...) TARN_PP_INDEX(Name, Type, 0, __VA_ARGS__)
#define TARN_UNIQUE_INDEX(Name, Type, ...) TARN_PP_INDEX(Name, Type, TARN_INDEX_UNIQUE, __VA_ARGS__)

// For a path that goes through an array of structs with no subscript, which C cannot check:
// TARN_EVERY(slots.item). The world checks it.
#define TARN_EVERY(path) TARN_PP_MARK(path, TARN_PP_EVERY, ~)

#define TARN_WITHIN(Archetype) (TARN_SLOT_WITHIN, TARN_ARCHETYPE_OF(Archetype))
#define TARN_IGNORE_CASE (TARN_SLOT_IGNORE_CASE, ~)
#define TARN_SPARSE (TARN_SLOT_SPARSE, ~)

// Any thread may call these three. An unknown name is TARN_NOT_FOUND. The descriptions that a world hands out
// last until it is closed.

// Removes the index and frees its pages. A loop that is open on it fails with TARN_NOT_FOUND.
tarn_status tarn_drop_index(tarn_world *world, const char *name);

tarn_status tarn_find_index(tarn_world *world, const char *name, const tarn_index **index);

// For listing, from 0 and with no gaps. NULL past the end. A drop renumbers those that follow.
const tarn_index *tarn_index_at(tarn_world *world, uint32_t number);

// ---- Finding

// The first entity whose key starts with these values, which are numbers, ids, strings or datums. If there is
// none, the id is 0 and the status TARN_NOT_FOUND. An index that the world lacks, or more values than it has
// fields, is TARN_INVALID.
#define tarn_lookup(access, Name, id, ...) TARN_PP_LOOKUP(access, TARN_INDEX_OF(Name), id, __VA_ARGS__)
tarn_status tarn_lookup_key(tarn_access access, const tarn_index *index, const tarn_datum *key, size_t count,
                            tarn_id *id);

// Zero is the whole index, in ascending order.
typedef struct tarn_range {
    tarn_datum equal[TARN_MAX_KEY_FIELDS]; // the leading fields, up to the first that is left out
    // Any of these three narrow the field that follows those. The prefix is for a string or bytes.
    tarn_datum from, to, prefix;
    bool exclude_from, exclude_to;
    bool descending; // starts at `to`
    uint64_t reserved[4];
} tarn_range;

// Fills `equal`: `.equal = TARN_KEY(guild, "Ann")`.
// clang-format off
#define TARN_KEY(...) {TARN_PP_DATUMS(__VA_ARGS__)}
// clang-format on

// A loop over the entities in the range, in the order of their keys as it opens. Each is visited once, if its
// key is still in the range by then. The range is copied, and NULL is the whole index. `query` gives the loop
// a filter and columns; with NULL it has only ids. A failure is in the loop's status.
tarn_iter tarn_iterate_index(tarn_access access, const tarn_index *index, const tarn_range *range,
                             tarn_query *query);

TARN_END_DECLS

// ---- Machinery. Nothing below is for programs to use.

enum { TARN_SLOT_WITHIN = 1 << 24, TARN_SLOT_IGNORE_CASE = 1 << 25, TARN_SLOT_SPARSE = 1 << 26 };
#define TARN_SLOT_WITHIN_IS_TARN_SLOT_WITHIN ~,

// clang-format off
#define TARN_PP_INDEX(Name, Type, flags, ...)                                                                \
    TARN_PP_DATA tarn_index TARN_PP_NAME(index, Name) = {                                                    \
        TARN_PP_OPTION(TARN_SLOT_NAMED, #Name, __VA_ARGS__), TARN_COMPONENT_OF(Type),                        \
        {TARN_PP_EACH(TARN_PP_PATH, Type, __VA_ARGS__)}, TARN_PP_OPTION(TARN_SLOT_WITHIN, NULL, __VA_ARGS__),\
        (flags) | TARN_PP_INDEX_FLAGS(TARN_PP_SLOTS(__VA_ARGS__)), {0}};                                     \
    TARN_PP_RECORD(index, Name, TARN_INDEX_OF(Name), NULL)                                                   \
    TARN_PP_ASSERT((0 TARN_PP_EACH(TARN_PP_PATH_COUNT, ~, __VA_ARGS__)) <= TARN_MAX_KEY_FIELDS,              \
                   #Name " has too many fields");                                                            \
    TARN_PP_CHECK_LIST(Name, TARN_SLOT_MEMBER | TARN_SLOT_NAMED | (int)TARN_SLOT_WITHIN |                    \
                             TARN_SLOT_IGNORE_CASE | TARN_SLOT_SPARSE, __VA_ARGS__)
// clang-format on
#define TARN_PP_INDEX_FLAGS(slots)                                  \
    (((slots)&TARN_SLOT_IGNORE_CASE ? TARN_INDEX_IGNORE_CASE : 0) | \
     ((slots)&TARN_SLOT_SPARSE ? TARN_INDEX_SPARSE : 0))
#define TARN_PP_PATH(Type, slot, ...) TARN_PP_WHEN(TARN_SLOT_MEMBER, slot, TARN_PP_PATH_OF)(Type, __VA_ARGS__)
#define TARN_PP_PATH_OF(Type, path, shape, ...) shape##_PATH(Type, path),
#define TARN_PP_BARE_PATH(Type, path) TARN_PP_PATH_IN(Type, path)
#define TARN_PP_EVERY_PATH(Type, path) #path
#define TARN_PP_PATH_COUNT(x, slot, ...) +((slot)&TARN_SLOT_MEMBER) // NOLINT(bugprone-macro-parentheses)

// A value may start with a parenthesis, which TARN_PP_EACH would take for an option.
#define TARN_PP_DATUMS(...) TARN_PP_NINTH(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, ~)(__VA_ARGS__)
#define TARN_PP_NINTH(a, b, c, d, e, f, g, h, count, ...) TARN_PP_DATUMS_##count
#define TARN_PP_DATUMS_1(value) TARN_DATUM(value)
#define TARN_PP_DATUMS_2(value, ...) TARN_DATUM(value), TARN_PP_DATUMS_1(__VA_ARGS__)
#define TARN_PP_DATUMS_3(value, ...) TARN_DATUM(value), TARN_PP_DATUMS_2(__VA_ARGS__)
#define TARN_PP_DATUMS_4(value, ...) TARN_DATUM(value), TARN_PP_DATUMS_3(__VA_ARGS__)
#define TARN_PP_DATUMS_5(value, ...) TARN_DATUM(value), TARN_PP_DATUMS_4(__VA_ARGS__)
#define TARN_PP_DATUMS_6(value, ...) TARN_DATUM(value), TARN_PP_DATUMS_5(__VA_ARGS__)
#define TARN_PP_DATUMS_7(value, ...) TARN_DATUM(value), TARN_PP_DATUMS_6(__VA_ARGS__)
#define TARN_PP_DATUMS_8(value, ...) TARN_DATUM(value), TARN_PP_DATUMS_7(__VA_ARGS__)

#ifdef __cplusplus
extern "C++" template <size_t count>
inline tarn_status tarn_pp_lookup(tarn_access access, const tarn_index *index, tarn_id *id,
                                  const tarn_datum (&key)[count]) {
    return tarn_lookup_key(access, index, key, count, id);
}
#define TARN_PP_LOOKUP(access, index, id, ...) tarn_pp_lookup((access), (index), (id), TARN_KEY(__VA_ARGS__))
#else
#define TARN_PP_LOOKUP(access, index, id, ...)                                    \
    tarn_lookup_key((access), (index), (const tarn_datum[])TARN_KEY(__VA_ARGS__), \
                    sizeof((const tarn_datum[])TARN_KEY(__VA_ARGS__)) / sizeof(tarn_datum), (id))
#endif

#endif
