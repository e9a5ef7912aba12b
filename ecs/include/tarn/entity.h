// Spawning, reading and changing entities by id, through any accessor.
//
// Each macro takes a declared type, checks its pointers against it at compile time, and calls the function
// that follows it. Values are copied in and out. An id that is null or dead gives TARN_NOT_FOUND, and a
// component that the entity lacks TARN_ABSENT; a command buffer finds out only at playback, unless the id or
// the archetype rules it out. A write that the accessor does not allow is TARN_REFUSED. A typed link must be
// null or of its archetype, or it is TARN_INVALID. The thread rule is the accessor's. Any call may also be:
//   TARN_INVALID           the world has no component or archetype of that name: see tarn_declare
//   TARN_SCHEMA_MISMATCH   it has one, which differs from this description
//   TARN_SNAPSHOT_TOO_OLD  renew the snapshot, or run the transaction again
//   TARN_LIMIT             what is staged or recorded would pass batch_bytes
//   TARN_CONSTRAINT        a unique index or a link rule forbids a direct accessor's write
#ifndef TARN_ENTITY_H
#define TARN_ENTITY_H

#include <tarn/catalog.h>
#include <tarn/declare.h>
#include <tarn/fast.h>

// A component and its value, for a spawn or an add.
typedef struct tarn_value {
    const tarn_component *component;
    const void *data; // NULL for its default
    bool each;        // in a batch spawn: `data` is an array with a value for each entity
} tarn_value;

typedef struct tarn_values {
    const tarn_value *items;
    size_t count;
} tarn_values;

// clang-format off
#define TARN_VALUE(Type, ...) {TARN_COMPONENT_OF(Type), TARN_IN(Type, __VA_ARGS__), false}
#define TARN_EACH(Type, ...) {TARN_COMPONENT_OF(Type), TARN_IN(Type, __VA_ARGS__), true}
#define TARN_DEFAULT(Type) {TARN_COMPONENT_OF(Type), NULL, false} // also how a tag is given
// clang-format on

// A list of the three above, or of initialisers in braces, which lasts through the call that it is an
// argument of. A bare pointer does not compile. Nor, in C, does a variable: put those in an array.
#ifdef __cplusplus
extern "C++" {
#include <initializer_list>
inline tarn_values tarn_values_of(std::initializer_list<tarn_value> list) {
    return {list.begin(), list.size()};
}
}
#define TARN_VALUES(...) tarn_values_of({__VA_ARGS__})
#define TARN_PP_VALUE_LIST(...) tarn_values_of({__VA_ARGS__})
#else
// C would take a bare pointer for a member of a value whose braces are left out, with only a warning. So the
// list is counted as this twin, where a pointer cannot be the last member, nor the closing item any.
typedef struct tarn_pp_use_TARN_VALUE {
    const tarn_component *component;
    const void *data;
    double each;
} tarn_pp_use_TARN_VALUE;
// clang-format off
#define TARN_VALUES(...) TARN_PP_VALUE_LIST(__VA_ARGS__ TARN_PP_COMMA_AFTER(TARN_PP_FIRST(__VA_ARGS__, ~))())
#define TARN_PP_COMMA_AFTER(item) TARN_PP_SECOND(TARN_PP_IF_EMPTY item(), TARN_PP_COMMA, ~)
#define TARN_PP_IF_EMPTY(...) ~, TARN_PP_NOTHING
#define TARN_PP_COMMA() ,
// A comma follows each item.
#define TARN_PP_VALUE_LIST(...)                                                                       \
    ((tarn_values){(const tarn_value[]){{NULL, NULL, false}, __VA_ARGS__} + 1,                        \
                   sizeof((const tarn_pp_use_TARN_VALUE[]){__VA_ARGS__(tarn_pp_use_TARN_VALUE){NULL, NULL, 0}}) / \
                       sizeof(tarn_pp_use_TARN_VALUE) - 1})
// clang-format on
#endif

TARN_BEGIN_DECLS

// ---- Spawn and destroy

// Spawns `count` entities with consecutive keys, and stores their ids, which are final at once. `ids` may be
// NULL. Components that are given start enabled, listed or not. A listed one that is left out is absent if
// Versioned, and otherwise zeroed and disabled; in a closed or unnamed archetype it gets its default. One
// that is given twice is TARN_INVALID.
//     tarn_spawn(access, Archetype, &id, values...)
//     tarn_spawn_batch(access, Archetype, count, ids, values...)
#define tarn_spawn(access, Archetype, ...) \
    TARN_PP_SPAWN(access, TARN_ARCHETYPE_OF(Archetype), 1, __VA_ARGS__, )
#define tarn_spawn_batch(access, Archetype, count, ...) \
    TARN_PP_SPAWN(access, TARN_ARCHETYPE_OF(Archetype), count, __VA_ARGS__, )
#define TARN_PP_SPAWN(access, archetype, count, ids, ...) \
    tarn_spawn_values((access), archetype, (count), ids, TARN_PP_VALUE_LIST(__VA_ARGS__))
tarn_status tarn_spawn_values(tarn_access access, const tarn_archetype *archetype, size_t count, tarn_id *ids,
                              tarn_values values);

// Spawns one entity of the set's unnamed archetype, with every component at its default.
tarn_status tarn_spawn_from(tarn_access access, const tarn_components *set, tarn_id *id);

// The id is never issued again. <tarn/links.h> says what becomes of the entities that link to it.
tarn_status tarn_destroy(tarn_access access, tarn_id id);

// ---- Values

// Works on a disabled component too. On failure `*value` is untouched.
#define tarn_get(access, id, Type, value) \
    tarn_get_sized((access), (id), TARN_COMPONENT_OF(Type), TARN_OUT(Type, value), sizeof(Type))
tarn_status tarn_get_value(tarn_access access, tarn_id id, const tarn_component *component, void *value);

TARN_INLINE tarn_status tarn_get_sized(tarn_access access, tarn_id id, const tarn_component *component,
                                       void *value, size_t size) {
    if (size > TARN_FAST_MAX_SIZE || !value) return tarn_get_value(access, id, component, value);
    if (__builtin_expect(tarn_fast_allowed(access), 1) &&
        tarn_fast_read(access.head, &access.head->shortcuts[tarn_shortcut_index(component, id)], id,
                       component, value, size))
        return TARN_OK;
    tarn_fast_value copy;
    return tarn_fast_deliver(tarn_get_value(access, id, component, &copy), value, &copy, size);
}

// Reads one component of many entities into an array. With `statuses`, a miss is reported there and its value
// is zeroed; without, the first miss ends the call. Any other failure always does, with the earlier values
// filled in.
#define tarn_get_many(access, ids, count, Type, values, statuses) \
    tarn_get_values((access), (ids), (count), TARN_COMPONENT_OF(Type), TARN_OUT(Type, values), (statuses))
tarn_status tarn_get_values(tarn_access access, const tarn_id *ids, size_t count,
                            const tarn_component *component, void *values, tarn_status *statuses);

// Replaces the value of a component that is enabled or disabled, and leaves it so.
#define tarn_set(access, id, Type, ...) \
    tarn_set_value((access), (id), TARN_COMPONENT_OF(Type), TARN_IN(Type, __VA_ARGS__))
tarn_status tarn_set_value(tarn_access access, tarn_id id, const tarn_component *component,
                           const void *value);

// Points at an in-place value, with no copy. The pointer is good until the accessor's next call returns, or
// until this thread runs a fence. A writable one holds up other threads' fences until then. A Versioned
// component or a tag is TARN_INVALID. On failure the pointer is NULL.
#define tarn_borrow(access, id, Type, pointer)                 \
    tarn_borrow_value((access), (id), TARN_COMPONENT_OF(Type), \
                      ((void)sizeof(TARN_IN(Type, *(pointer))), (const void **)(pointer)))
#define tarn_borrow_mut(access, id, Type, pointer)                 \
    tarn_borrow_value_mut((access), (id), TARN_COMPONENT_OF(Type), \
                          ((void)sizeof(TARN_OUT(Type, *(pointer))), (void **)(pointer)))
tarn_status tarn_borrow_value(tarn_access access, tarn_id id, const tarn_component *component,
                              const void **pointer);
tarn_status tarn_borrow_value_mut(tarn_access access, tarn_id id, const tarn_component *component,
                                  void **pointer);

// A call that does nothing but end a borrow.
void tarn_borrow_end(tarn_access access);

// ---- Probes. Each is false on any failure, and builds no message for a plain "no".

bool tarn_alive(tarn_access access, tarn_id id);

// Whether the component is enabled, as queries see it.
#define tarn_has(access, id, Type) tarn_has_component((access), (id), TARN_COMPONENT_OF(Type))
bool tarn_has_component(tarn_access access, tarn_id id, const tarn_component *component);

typedef enum tarn_state { TARN_STATE_ABSENT = 0, TARN_STATE_DISABLED = 1, TARN_STATE_ENABLED = 2 } tarn_state;

// Unlike those two, it says why it fails. An absent component is no failure.
#define tarn_state_of(access, id, Type, state) \
    tarn_component_state((access), (id), TARN_COMPONENT_OF(Type), (state))
tarn_status tarn_component_state(tarn_access access, tarn_id id, const tarn_component *component,
                                 tarn_state *state);

// ---- Structure. An entity keeps its archetype and its row through all of these.

// Gives each component its value and enables it, whether or not the entity had it. A closed archetype refuses
// this and a remove, with TARN_REFUSED.
#define tarn_add(access, id, ...) tarn_add_values((access), (id), TARN_VALUES(__VA_ARGS__))
tarn_status tarn_add_values(tarn_access access, tarn_id id, tarn_values values);

// Removes all of the components, or none.
#define tarn_remove(access, id, Type) tarn_remove_component((access), (id), TARN_COMPONENT_OF(Type))
tarn_status tarn_remove_component(tarn_access access, tarn_id id, const tarn_component *component);
tarn_status tarn_remove_components(tarn_access access, tarn_id id, const tarn_component *const *components,
                                   size_t count);

// A disabled component keeps its value, and is hidden from queries. An absent one needs tarn_add.
#define tarn_enable(access, id, Type) tarn_set_enabled((access), (id), TARN_COMPONENT_OF(Type), true)
#define tarn_disable(access, id, Type) tarn_set_enabled((access), (id), TARN_COMPONENT_OF(Type), false)
tarn_status tarn_set_enabled(tarn_access access, tarn_id id, const tarn_component *component, bool enabled);

// ---- Handles: an entity that is looked up once. They need no closing, and last as long as the accessor.

typedef struct tarn_handle {
    tarn_access access;
    tarn_id id;
    uint64_t row, stamp; // private
} tarn_handle;

typedef struct tarn_entity {
    tarn_handle handle;
} tarn_entity;

typedef union tarn_entity_mut {
    tarn_handle handle, writable;
} tarn_entity_mut;

// A handle does not keep its entity alive: once the accessor sees it dead, every use is TARN_NOT_FOUND. In a
// read-only transaction or world, opening a writable one is TARN_REFUSED.
tarn_status tarn_entity_open(tarn_access access, tarn_id id, tarn_entity *entity);
tarn_status tarn_entity_open_mut(tarn_access access, tarn_id id, tarn_entity_mut *entity);

// As tarn_get and tarn_set. Both kinds of handle read; a write to a tarn_entity does not compile.
#define tarn_read(entity, Type, value) \
    tarn_handle_read(&(entity)->handle, TARN_COMPONENT_OF(Type), TARN_OUT(Type, value))
#define tarn_write(entity, Type, ...) \
    tarn_handle_write(&(entity)->writable, TARN_COMPONENT_OF(Type), TARN_IN(Type, __VA_ARGS__))
tarn_status tarn_handle_read(tarn_handle *handle, const tarn_component *component, void *value);
tarn_status tarn_handle_write(tarn_handle *handle, const tarn_component *component, const void *value);

// ---- The quickest read by id: bound to one listed component of exactly one archetype, for the accessor's
// life.

typedef struct tarn_bound {
    tarn_access access;
    tarn_shortcut shortcut; // private
} tarn_bound;

// It needs no closing. A tag, or a component that the archetype does not list, is TARN_INVALID.
#define tarn_bind(access, Archetype, Type, bound) \
    tarn_bind_component((access), TARN_ARCHETYPE_OF(Archetype), TARN_COMPONENT_OF(Type), (bound))
tarn_status tarn_bind_component(tarn_access access, const tarn_archetype *archetype,
                                const tarn_component *component, tarn_bound *bound);

// As tarn_get, but an id of another archetype, or another component, is TARN_INVALID.
#define tarn_bound_get(bound, id, Type, value) \
    tarn_bound_get_sized((bound), (id), TARN_COMPONENT_OF(Type), TARN_OUT(Type, value), sizeof(Type))
tarn_status tarn_bound_get_value(const tarn_bound *bound, tarn_id id, const tarn_component *component,
                                 void *value);

TARN_INLINE tarn_status tarn_bound_get_sized(const tarn_bound *bound, tarn_id id,
                                             const tarn_component *component, void *value, size_t size) {
    if (size > TARN_FAST_MAX_SIZE || !value || !bound)
        return tarn_bound_get_value(bound, id, component, value);
    if (__builtin_expect(tarn_fast_allowed(bound->access), 1) &&
        tarn_fast_read(bound->access.head, &bound->shortcut, id, component, value, size))
        return TARN_OK;
    tarn_fast_value copy;
    tarn_bound same = *bound;
    return tarn_fast_deliver(tarn_bound_get_value(&same, id, component, &copy), value, &copy, size);
}

TARN_END_DECLS

#endif
