// Queries that look at values: predicates, parameters, order, limits and totals.
//
//     tarn_selection richest = {
//         .filter = {.archetype = TARN_ARCHETYPE_OF(Trader)},
//         .where = {TARN_GT(Wallet, gold, 100), TARN_PREFIX(Player, name, TARN_PARAM(0))},
//         .order_by = {TARN_DESC(Wallet, gold)},
//         .limit = 10,
//     };
//     tarn_select(world, &richest, &query);
//     tarn_set_param(query, 0, "A");
//     for (tarn_iter it = tarn_iterate(access, query); tarn_next(&it);) ...
//
// The result is an ordinary query, for every call in <tarn/iterate.h>. It uses an index where one helps, and
// finds the same entities either way. Paths, and the order of values, are those of <tarn/field.h>. In the
// macros, a path that is no member of the struct does not compile.
#ifndef TARN_QUERY_H
#define TARN_QUERY_H

#include <tarn/ecs.h>
#include <tarn/field.h>

TARN_BEGIN_DECLS

#define TARN_MAX_CONDITIONS 63 // entries in `where`
#define TARN_MAX_SORT_KEYS 7
#define TARN_MAX_PARAMS 16

// ---- Predicates

typedef enum tarn_test {
    TARN_TEST_EQ = 1,
    TARN_TEST_NE = 2,
    TARN_TEST_LT = 3,
    TARN_TEST_LE = 4,
    TARN_TEST_GT = 5,
    TARN_TEST_GE = 6,
    TARN_TEST_BETWEEN = 7, // from `value` to `upper`, both included
    TARN_TEST_PREFIX = 8,
    // Each of these opens a group, of the entries up to its TARN_TEST_END.
    TARN_TEST_AND = 9,
    TARN_TEST_OR = 10,
    TARN_TEST_NOT = 11,      // not all of them hold
    TARN_TEST_ANY_CASE = 12, // all hold, with their strings compared as ASCII lower case
    TARN_TEST_ONE_OF = 13,   // the field equals one of them; each is a TARN_TEST_VALUE
    TARN_TEST_VALUE = 14,
    TARN_TEST_END = 15,
} tarn_test;

// One entry of a predicate, which is written out flat. Members that its test does not use are zero.
typedef struct tarn_condition {
    tarn_test test;
    const tarn_component *component;
    const char *path; // one value, not a whole array
    tarn_datum value, upper;
    uint64_t reserved;
} tarn_condition;

// A value is a number, an id, a terminated string, a datum, or a parameter.
#define TARN_EQ(Type, path, value) TARN_PP_COMPARE(EQ, Type, path, value)
#define TARN_NE(Type, path, value) TARN_PP_COMPARE(NE, Type, path, value)
#define TARN_LT(Type, path, value) TARN_PP_COMPARE(LT, Type, path, value)
#define TARN_LE(Type, path, value) TARN_PP_COMPARE(LE, Type, path, value)
#define TARN_GT(Type, path, value) TARN_PP_COMPARE(GT, Type, path, value)
#define TARN_GE(Type, path, value) TARN_PP_COMPARE(GE, Type, path, value)
#define TARN_PREFIX(Type, path, text) TARN_PP_COMPARE(PREFIX, Type, path, text)
#define TARN_BETWEEN(Type, path, low, high)                                                           \
    TARN_PP_CONDITION(BETWEEN, TARN_COMPONENT_OF(Type), TARN_PP_PATH_IN(Type, path), TARN_DATUM(low), \
                      TARN_DATUM(high))

// Takes up to 12 values, each one entry. For a longer list, give one parameter, and bind the list to it.
#define TARN_ONE_OF(Type, path, ...)                                                                  \
    TARN_PP_CONDITION(ONE_OF, TARN_COMPONENT_OF(Type), TARN_PP_PATH_IN(Type, path), TARN_PP_NO_DATUM, \
                      TARN_PP_NO_DATUM),                                                              \
        TARN_PP_VALUES(__VA_ARGS__), TARN_PP_MARKER(END)

// A group takes two entries besides its members.
#define TARN_AND(...) TARN_PP_MARKER(AND), __VA_ARGS__, TARN_PP_MARKER(END)
#define TARN_OR(...) TARN_PP_MARKER(OR), __VA_ARGS__, TARN_PP_MARKER(END)
#define TARN_NOT(...) TARN_PP_MARKER(NOT), __VA_ARGS__, TARN_PP_MARKER(END)
#define TARN_ANY_CASE(...) TARN_PP_MARKER(ANY_CASE), __VA_ARGS__, TARN_PP_MARKER(END)

// Stands for a value that is bound later. Numbers start at 0, and one may be used in several places.
#define TARN_PARAM(number) tarn_param(number)
static inline tarn_datum tarn_param(uint32_t number) {
    tarn_datum datum = {TARN_DATUM_PARAM, 0, {number}};
    return datum;
}

// ---- Order

typedef struct tarn_sort_key {
    const tarn_component *component;
    const char *path;
    bool descending;
    bool ignore_case; // for a string
    uint64_t reserved;
} tarn_sort_key;

// clang-format off
#define TARN_ASC(Type, path) {TARN_COMPONENT_OF(Type), TARN_PP_PATH_IN(Type, path), false, false, 0}
#define TARN_DESC(Type, path) {TARN_COMPONENT_OF(Type), TARN_PP_PATH_IN(Type, path), true, false, 0}
// clang-format on

// ---- Building and binding

// A component that `where` or `order_by` names, and the filter does not, is required as if it were in `with`.
// If the filter has it in `optional` or `any_of`, an entity may lack it or have it disabled. Then every
// comparison of its fields is false, TARN_NE too, and it sorts after those that have it, in either direction.
// If the filter has it in `disabled`, the value that was kept is used.
//
// Each list ends at its first zero entry, and has room for one, so that a list that is too long is noticed.
typedef struct tarn_selection {
    tarn_filter filter;
    tarn_condition where[TARN_MAX_CONDITIONS + 1]; // all must hold
    // Ties go by id, in the direction of the last key. With no key, a limit or an offset orders by id, and
    // otherwise the order is that of the plan.
    tarn_sort_key order_by[TARN_MAX_SORT_KEYS + 1];
    uint64_t offset, limit; // skip so many, and then stop after so many; a limit of 0 is none
    uint64_t reserved[8];
} tarn_selection;

// Builds a query, for tarn_query_free, on any thread. It keeps nothing of `selection` but its descriptions. A
// path that names no field, or a value of the wrong type for its field, is TARN_INVALID.
//
// A loop over an ordered query sorts as it opens, and is TARN_LIMIT if the keys that it must keep, those of
// `offset + limit` entities or else of all, pass batch_bytes. It cannot be split into parts.
tarn_status tarn_select(tarn_world *world, const tarn_selection *selection, tarn_query **query);

// Gives a parameter a copy of `count` values, which must be 1 unless only TARN_ONE_OF uses it. A parameter
// that the query lacks, or a value of the wrong type, is TARN_INVALID, and a failure leaves the old values.
// Using a query with an unbound parameter is TARN_INVALID.
//
// Any thread may bind at any time. An open loop, a recorded command and a transaction's read set keep the
// values that they started with. But a query has only one set of values: threads that need different ones
// each build their own.
#define tarn_set_param(query, param, value) tarn_query_set_param((query), (param), TARN_DATUM(value))
tarn_status tarn_query_set_param(tarn_query *query, uint32_t param, tarn_datum value);
tarn_status tarn_query_set_list(tarn_query *query, uint32_t param, const tarn_datum *values, size_t count);

// Says in a line or two how the accessor would run any query now. A text that does not fit is cut. It is for
// people, and its wording may change.
tarn_status tarn_explain(tarn_access access, tarn_query *query, char *text, size_t size);

// ---- Answers. They take any query, and cover what a loop over it would visit.

// The first entity in the query's order, or with none the lowest id. TARN_NOT_FOUND if nothing matches.
tarn_status tarn_first(tarn_access access, tarn_query *query, tarn_id *id);

// Adds up a number or a bool of a component that the query can read, over the entities that have it. The sum
// is exact, so it does not depend on their order. That of a signed field is a TARN_DATUM_INT and that of an
// unsigned one a TARN_DATUM_UINT, or TARN_LIMIT if it does not fit. That of floats is rounded once, to a
// double; it is NaN if any of them is, or if they include both infinities.
#define tarn_sum(access, query, Type, path, sum) \
    tarn_field_sum((access), (query), TARN_COMPONENT_OF(Type), TARN_PP_PATH_IN(Type, path), (sum))
tarn_status tarn_field_sum(tarn_access access, tarn_query *query, const tarn_component *component,
                           const char *path, tarn_datum *sum);

// Finds the entity whose field is least, or greatest, and copies its whole component. NaN is the greatest
// float. Of equals, the first takes the lowest id and the second the highest. TARN_NOT_FOUND if no entity has
// the component. `id` may be NULL, and so may the functions' `value`.
#define tarn_min(access, query, Type, path, value, id)                                      \
    tarn_field_min((access), (query), TARN_COMPONENT_OF(Type), TARN_PP_PATH_IN(Type, path), \
                   TARN_OUT(Type, value), (id))
#define tarn_max(access, query, Type, path, value, id)                                      \
    tarn_field_max((access), (query), TARN_COMPONENT_OF(Type), TARN_PP_PATH_IN(Type, path), \
                   TARN_OUT(Type, value), (id))
tarn_status tarn_field_min(tarn_access access, tarn_query *query, const tarn_component *component,
                           const char *path, void *value, tarn_id *id);
tarn_status tarn_field_max(tarn_access access, tarn_query *query, const tarn_component *component,
                           const char *path, void *value, tarn_id *id);

// ---- What the macros are made of

// clang-format off
#define TARN_PP_NO_DATUM {TARN_DATUM_NONE, 0, {0}}
#define TARN_PP_CONDITION(test, component, path, value, upper) {TARN_TEST_##test, component, path, value, upper, 0}
#define TARN_PP_MARKER(test) {TARN_TEST_##test, NULL, NULL, TARN_PP_NO_DATUM, TARN_PP_NO_DATUM, 0}
#define TARN_PP_COMPARE(test, Type, path, value) \
    {TARN_TEST_##test, TARN_COMPONENT_OF(Type), TARN_PP_PATH_IN(Type, path), TARN_DATUM(value), TARN_PP_NO_DATUM, 0}
#define TARN_PP_VALUES_1(value) {TARN_TEST_VALUE, NULL, NULL, TARN_DATUM(value), TARN_PP_NO_DATUM, 0}
#define TARN_PP_VALUES_2(value, ...) TARN_PP_VALUES_1(value), TARN_PP_VALUES_1(__VA_ARGS__)
#define TARN_PP_VALUES_3(value, ...) TARN_PP_VALUES_1(value), TARN_PP_VALUES_2(__VA_ARGS__)
#define TARN_PP_VALUES_4(value, ...) TARN_PP_VALUES_1(value), TARN_PP_VALUES_3(__VA_ARGS__)
#define TARN_PP_VALUES_5(value, ...) TARN_PP_VALUES_1(value), TARN_PP_VALUES_4(__VA_ARGS__)
#define TARN_PP_VALUES_6(value, ...) TARN_PP_VALUES_1(value), TARN_PP_VALUES_5(__VA_ARGS__)
#define TARN_PP_VALUES_7(value, ...) TARN_PP_VALUES_1(value), TARN_PP_VALUES_6(__VA_ARGS__)
#define TARN_PP_VALUES_8(value, ...) TARN_PP_VALUES_1(value), TARN_PP_VALUES_7(__VA_ARGS__)
#define TARN_PP_VALUES_9(value, ...) TARN_PP_VALUES_1(value), TARN_PP_VALUES_8(__VA_ARGS__)
#define TARN_PP_VALUES_10(value, ...) TARN_PP_VALUES_1(value), TARN_PP_VALUES_9(__VA_ARGS__)
#define TARN_PP_VALUES_11(value, ...) TARN_PP_VALUES_1(value), TARN_PP_VALUES_10(__VA_ARGS__)
#define TARN_PP_VALUES_12(value, ...) TARN_PP_VALUES_1(value), TARN_PP_VALUES_11(__VA_ARGS__)
#define TARN_PP_VALUES_FOR(a, b, c, d, e, f, g, h, i, j, k, l, count, ...) TARN_PP_VALUES_##count
#define TARN_PP_VALUES(...) TARN_PP_VALUES_FOR(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, ~)(__VA_ARGS__)
// clang-format on

TARN_END_DECLS

#endif
