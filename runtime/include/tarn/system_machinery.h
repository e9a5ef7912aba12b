// What the macros of <tarn/system.h> are made of. Nothing here is for programs to use.
//
// A macro such as TARN_READS writes its tarn_use initialisers at once, and its slot only says where they
// are allowed. Every array ends with an element that is not counted, because an array cannot be empty.
#ifndef TARN_SYSTEM_MACHINERY_H
#define TARN_SYSTEM_MACHINERY_H

#include <tarn/events.h>
#include <tarn/index.h>

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression)

enum {
    TARN_SLOT_ANY_USES = 1 << 10,
    TARN_SLOT_QUERY_USES = 1 << 11,
    TARN_SLOT_SYSTEM_USES = 1 << 12,
    TARN_SLOT_SYSTEMS = 1 << 13,
    TARN_SLOT_STATE = 1 << 14,
    TARN_SLOT_ON_CREATE = 1 << 15,
    TARN_SLOT_ON_UPDATE = 1 << 16,
    TARN_SLOT_ON_DESTROY = 1 << 17,
    TARN_SLOT_STARTS_DISABLED = 1 << 18,
    TARN_SLOT_DESTROYS = 1 << 19,
    TARN_SLOT_COMMIT_DISCIPLINE = 1 << 20,
    TARN_SLOT_RANGE_ROWS = 1 << 21,
    TARN_SLOT_EXCLUSIVE = 1 << 22,
};

// USES and HOOK each stand for several slots.
#define TARN_SLOT_USES_IS_TARN_SLOT_ANY_USES ~,
#define TARN_SLOT_USES_IS_TARN_SLOT_QUERY_USES ~,
#define TARN_SLOT_USES_IS_TARN_SLOT_SYSTEM_USES ~,
#define TARN_SLOT_HOOK_IS_TARN_SLOT_ON_CREATE ~,
#define TARN_SLOT_HOOK_IS_TARN_SLOT_ON_UPDATE ~,
#define TARN_SLOT_HOOK_IS_TARN_SLOT_ON_DESTROY ~,
#define TARN_SLOT_SYSTEMS_IS_TARN_SLOT_SYSTEMS ~,
#define TARN_SLOT_STATE_IS_TARN_SLOT_STATE ~,
#define TARN_SLOT_RANGE_ROWS_IS_TARN_SLOT_RANGE_ROWS ~,
#define TARN_SLOT_ON_CREATE_IS_TARN_SLOT_ON_CREATE ~,
#define TARN_SLOT_ON_UPDATE_IS_TARN_SLOT_ON_UPDATE ~,
#define TARN_SLOT_ON_DESTROY_IS_TARN_SLOT_ON_DESTROY ~,

// The generator has the declarations without the program's functions, so another stands in for them all.
#ifdef TARN_GENERATING
#define TARN_PP_FUNCTION(type, function) ((type *)tarn_generating_function)
#else
#define TARN_PP_FUNCTION(type, function) function
#endif

// A generated source file replaces this while it includes the declarations, to notice a system that is new.
#define TARN_PP_PLANNED(name)

// clang-format off
// ---- Lists

#define TARN_PP_USES(where, kind, what, ...) \
    (TARN_SLOT_##where##_USES, TARN_PP_EACH(TARN_PP_##what##_USE, TARN_USE_##kind, __VA_ARGS__))
#define TARN_PP_UNLESS(unwanted, slot, macro) TARN_PP_IF(unwanted, slot, TARN_PP_NOTHING, macro)
#define TARN_PP_NAMED_USE(kind, slot, of, ...) TARN_PP_UNLESS(TARN_SLOT_END, slot, TARN_PP_USE_OF)(kind, of, __VA_ARGS__)
#define TARN_PP_USE_OF(kind, of, Name, ...) {kind, {of(Name)}},
#define TARN_PP_COMPONENT_USE(kind, slot, ...) TARN_PP_NAMED_USE(kind, slot, TARN_COMPONENT_OF, __VA_ARGS__)
#define TARN_PP_RESOURCE_USE(kind, slot, ...) TARN_PP_NAMED_USE(kind, slot, TARN_RESOURCE_OF, __VA_ARGS__)
#define TARN_PP_EVENT_USE(kind, slot, ...) TARN_PP_NAMED_USE(kind, slot, TARN_EVENT_OF, __VA_ARGS__)
#define TARN_PP_ARCHETYPE_USE(kind, slot, ...) TARN_PP_NAMED_USE(kind, slot, TARN_ARCHETYPE_OF, __VA_ARGS__)
#define TARN_PP_SYSTEM_USE(kind, slot, ...) TARN_PP_NAMED_USE(kind, slot, TARN_PP_TEXT, __VA_ARGS__)

// A bare name is a query.
#define TARN_PP_LISTED_USES(x, slot, ...)                        \
    TARN_PP_WHEN(TARN_SLOT_USES, slot, TARN_PP_ALL)(__VA_ARGS__) \
    TARN_PP_WHEN(TARN_SLOT_MEMBER, slot, TARN_PP_USE_OF)(TARN_USE_QUERY, TARN_QUERY_OF, __VA_ARGS__)
#define TARN_PP_USE_ARRAY(array, ...) \
    TARN_PP_DATA tarn_use array[] = {TARN_PP_EACH(TARN_PP_LISTED_USES, ~, __VA_ARGS__){TARN_USE_READS, {NULL}}}
#define TARN_PP_COUNTED(array) array, TARN_PP_COUNT(array) - 1

#define TARN_PP_ADDRESS(what, slot, ...) TARN_PP_UNLESS(TARN_SLOT_END, slot, TARN_PP_ADDRESS_OF)(what, __VA_ARGS__)
#define TARN_PP_ADDRESS_OF(what, Name, ...) &TARN_PP_NAME(what, Name),

// As TARN_PP_CHECK_LIST, where the slots in `many` may be repeated.
#define TARN_PP_CHECK_ITEMS(Name, many, once, ...)                                        \
    TARN_PP_CHECK_SLOTS(Name, once, (TARN_PP_SLOTS(__VA_ARGS__) & ~(many)), \
                        TARN_PP_EACH(TARN_PP_ONCE_BIT, (many), __VA_ARGS__))
#define TARN_PP_ONCE_BIT(many, slot, ...) +(slot & ~many)

// ---- Queries and systems

#define TARN_PP_QUERY(name, ...)                                                                     \
    TARN_PP_USE_ARRAY(TARN_PP_NAME(terms, name), __VA_ARGS__);                                       \
    TARN_PP_DATA tarn_system_query TARN_PP_NAME(query, name) = {                                     \
        TARN_PP_OPTION(TARN_SLOT_NAMED, #name, __VA_ARGS__), TARN_PP_COUNTED(TARN_PP_NAME(terms, name)), \
        TARN_PP_OPTION(TARN_SLOT_WITHIN, NULL, __VA_ARGS__), __FILE__, __LINE__, {0}};               \
    TARN_PP_RECORD(query, name, TARN_QUERY_OF(name), NULL)                                           \
    TARN_PP_CHECK_ITEMS(name, TARN_SLOT_ANY_USES | TARN_SLOT_QUERY_USES,                             \
                        TARN_SLOT_NAMED | (int)TARN_SLOT_WITHIN, __VA_ARGS__)

#define TARN_PP_PROTOTYPE(x, slot, ...) TARN_PP_WHEN(TARN_SLOT_HOOK, slot, TARN_PP_WRITE_PROTOTYPE)(__VA_ARGS__)
#define TARN_PP_WRITE_PROTOTYPE(function) tarn_system_hook function;
#define TARN_PP_HOOK(wanted, ...) TARN_PP_FIRST(TARN_PP_EACH(TARN_PP_HOOK_VALUE, wanted, __VA_ARGS__) NULL, ~)
#define TARN_PP_HOOK_VALUE(wanted, slot, ...) TARN_PP_WHEN(wanted, slot, TARN_PP_WRITE_HOOK)(__VA_ARGS__)
#define TARN_PP_WRITE_HOOK(function) TARN_PP_FUNCTION(tarn_system_hook, function),
#define TARN_PP_UPDATE_NAME(x, slot, ...) TARN_PP_WHEN(TARN_SLOT_ON_UPDATE, slot, TARN_PP_TEXT)(__VA_ARGS__)
#define TARN_PP_FIRST_TWO(...) TARN_PP_FIRST(__VA_ARGS__), TARN_PP_SECOND(__VA_ARGS__)
#define TARN_PP_SYSTEM_FLAGS(slots)                                              \
    (slots & TARN_SLOT_STARTS_DISABLED ? TARN_SYSTEM_STARTS_DISABLED + 0 : 0) | \
    (slots & TARN_SLOT_DESTROYS ? TARN_SYSTEM_DESTROYS + 0 : 0) |               \
    (slots & TARN_SLOT_EXCLUSIVE ? TARN_SYSTEM_EXCLUSIVE + 0 : 0) |             \
    (slots & TARN_SLOT_COMMIT_DISCIPLINE ? TARN_SYSTEM_COMMIT_DISCIPLINE + 0 : 0)

#define TARN_PP_SYSTEM(name, phase, allowed, update, rows, rows_query, ...)                                 \
    TARN_PP_EACH(TARN_PP_PROTOTYPE, ~, __VA_ARGS__)                                                         \
    TARN_PP_PLANNED(name)                                                                                   \
    TARN_PP_USE_ARRAY(TARN_PP_NAME(uses, name), __VA_ARGS__);                                               \
    TARN_PP_DATA tarn_system TARN_PP_NAME(system, name) = {                                                 \
        TARN_PP_OPTION(TARN_SLOT_NAMED, #name, __VA_ARGS__), phase,                                         \
        TARN_PP_SYSTEM_FLAGS(TARN_PP_SLOTS(__VA_ARGS__)), TARN_PP_COUNTED(TARN_PP_NAME(uses, name)),        \
        update, rows, rows_query, TARN_PP_OPTION(TARN_SLOT_RANGE_ROWS, 0, __VA_ARGS__),                     \
        TARN_PP_HOOK(TARN_SLOT_ON_CREATE, __VA_ARGS__), TARN_PP_HOOK(TARN_SLOT_ON_DESTROY, __VA_ARGS__),    \
        TARN_PP_FIRST_TWO(TARN_PP_EACH(TARN_PP_OPTION_VALUE, TARN_SLOT_STATE, __VA_ARGS__) 0, 0, ~),        \
        __FILE__, __LINE__, {0}};                                                                           \
    TARN_PP_RECORD(system, name, TARN_SYSTEM_OF(name), "" TARN_PP_EACH(TARN_PP_UPDATE_NAME, ~, __VA_ARGS__)) \
    TARN_PP_CHECK_ITEMS(name, (int)TARN_SLOT_MEMBER | TARN_SLOT_ANY_USES | TARN_SLOT_SYSTEM_USES,           \
                        allowed | (int)TARN_SLOT_NAMED | TARN_SLOT_STATE | TARN_SLOT_ON_CREATE |            \
                        TARN_SLOT_ON_DESTROY | TARN_SLOT_STARTS_DISABLED | TARN_SLOT_DESTROYS |             \
                        TARN_SLOT_COMMIT_DISCIPLINE | TARN_SLOT_EXCLUSIVE, __VA_ARGS__)

#define TARN_PP_UPDATE_SYSTEM(function, phase, ...) \
    tarn_system_hook function;                      \
    TARN_PP_SYSTEM(function, phase, 0, TARN_PP_FUNCTION(tarn_system_hook, function), NULL, NULL, __VA_ARGS__)

#define TARN_PP_ROWS_SYSTEM(function, phase, query, ...)                                                 \
    tarn_rows_hook function;                                                                             \
    TARN_PP_SYSTEM(function, phase, TARN_SLOT_ON_UPDATE | TARN_SLOT_RANGE_ROWS,                          \
                   TARN_PP_HOOK(TARN_SLOT_ON_UPDATE, __VA_ARGS__),                                       \
                   TARN_PP_FUNCTION(tarn_rows_hook, function), TARN_QUERY_OF(query), query, __VA_ARGS__)

// ---- Bundles, modules and schedules

typedef const struct tarn_system *tarn_pp_system;
typedef const struct tarn_module *tarn_pp_module;

#define TARN_PP_BUNDLE(Name, ...)                                                                           \
    TARN_PP_DATA tarn_pp_listed TARN_PP_NAME(bundled, Name)[] = {                                           \
        TARN_PP_EACH(TARN_PP_LISTED, ~, __VA_ARGS__) NULL};                                                 \
    TARN_PP_DATA tarn_bundle TARN_PP_NAME(bundle, Name) = {                                                 \
        #Name, TARN_PP_COUNTED(TARN_PP_NAME(bundled, Name)), {0}};                                          \
    TARN_PP_RECORD(bundle, Name, TARN_BUNDLE_OF(Name), NULL)                                                \
    TARN_PP_CHECK_LIST(Name, TARN_SLOT_MEMBER, __VA_ARGS__)

// A slot with no macro here does not compile.
#define TARN_PP_IN_MODULE(x, slot, ...) slot##_IN_MODULE(__VA_ARGS__)
#define TARN_SLOT_MEMBER_IN_MODULE(Name, ...) {TARN_ARCHETYPE_OF(Name), NULL, NULL, NULL},
#define TARN_SLOT_EXTRA_IN_MODULE(description) {NULL, description, NULL, NULL},
#define TARN_SLOT_INDEX_IN_MODULE(description) {NULL, NULL, description, NULL},
#define TARN_SLOT_SYSTEMS_IN_MODULE(...)
#define TARN_SLOT_END_IN_MODULE(...)
#define TARN_PP_LISTED_SYSTEMS(x, slot, ...) TARN_PP_WHEN(TARN_SLOT_SYSTEMS, slot, TARN_PP_ALL)(__VA_ARGS__)

#define TARN_PP_MODULE(name, ...)                                                     \
    TARN_PP_DATA tarn_schema_item TARN_PP_NAME(schema, name)[] = {                    \
        TARN_PP_EACH(TARN_PP_IN_MODULE, ~, __VA_ARGS__){NULL, NULL, NULL, NULL}};     \
    TARN_PP_DATA tarn_pp_system TARN_PP_NAME(systems, name)[] = {                     \
        TARN_PP_EACH(TARN_PP_LISTED_SYSTEMS, ~, __VA_ARGS__) NULL};                   \
    TARN_PP_DATA tarn_module TARN_PP_NAME(module, name) = {                           \
        #name, {TARN_PP_COUNTED(TARN_PP_NAME(schema, name))}, TARN_PP_COUNTED(TARN_PP_NAME(systems, name)), {0}}

#define TARN_PP_SCHEDULE(name, ...)                                                   \
    TARN_PP_DATA tarn_pp_module TARN_PP_NAME(modules, name)[] = {                     \
        TARN_PP_EACH(TARN_PP_ADDRESS, module, __VA_ARGS__) NULL};                     \
    TARN_PP_DATA tarn_schedule TARN_PP_NAME(schedule, name) = {                       \
        TARN_PP_COUNTED(TARN_PP_NAME(modules, name)), NULL, {0}}
// clang-format on

// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression)

#endif
