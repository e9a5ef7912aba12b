// Descriptions of components and archetypes. <tarn/declare.h> writes them from a struct and a list of names.
//
// A world matches descriptions by name, and then remembers them by address: one that has been passed to a
// world must stay in place, unchanged, until that world is closed. So must all that it points to. Any number
// of worlds may share one. A tarn_schema's own list is needed only during the call.
//
// The functions here need no world, and any thread may call them.
#ifndef TARN_SCHEMA_H
#define TARN_SCHEMA_H

#include <tarn/status.h>

TARN_BEGIN_DECLS

#define TARN_MAX_NAME 127 // bytes in the name of a component, archetype or field
#define TARN_MAX_COMPONENT_SIZE 16384
#define TARN_MAX_COMPONENT_ALIGN 64
#define TARN_MAX_FIELDS 1024 // in one component, counting those of nested structs once each
#define TARN_MAX_NESTING 8
#define TARN_MAX_COMPONENTS 4096  // in one world
#define TARN_MAX_ARCHETYPES 65535 // in one world
#define TARN_MAX_LISTED 256       // components of one archetype, inherited ones included

// Names an entity in one world, for life. Zero is the null entity.
typedef uint64_t tarn_id;

// The low 16 bits: the routing id of the entity's archetype.
static inline uint16_t tarn_id_route(tarn_id id) {
    return (uint16_t)id;
}

// The high 48 bits, which only grow within an archetype.
static inline uint64_t tarn_id_key(tarn_id id) {
    return id >> 16;
}

static inline tarn_id tarn_id_make(uint16_t route, uint64_t key) {
    return key << 16 | route;
}

typedef enum tarn_mode {
    TARN_VERSIONED = 0,      // writes are staged, isolated, and logged with their commit
    TARN_SINGLE_VERSION = 1, // writes land in place, and are logged by the next fence
    TARN_TRANSIENT = 2,      // writes land in place and are never stored; zero at open
} tarn_mode;

typedef enum tarn_kind {
    TARN_KIND_BOOL = 1,
    TARN_KIND_I8 = 2,
    TARN_KIND_I16 = 3,
    TARN_KIND_I32 = 4,
    TARN_KIND_I64 = 5,
    TARN_KIND_U8 = 6,
    TARN_KIND_U16 = 7,
    TARN_KIND_U32 = 8,
    TARN_KIND_U64 = 9,
    TARN_KIND_F32 = 10,
    TARN_KIND_F64 = 11,
    TARN_KIND_STRING = 12, // chars that end at a terminator or at the end of the field
    TARN_KIND_BYTES = 13,
    TARN_KIND_LINK = 14, // a tarn_id
    TARN_KIND_STRUCT = 15,
} tarn_kind;

// What destroying a link's target does to the entity that holds the link. See <tarn/links.h>.
typedef enum tarn_rule {
    TARN_NO_RULE = 0,  // nothing: the link is left naming a dead entity
    TARN_CLEAR = 1,    // the link becomes null
    TARN_RESTRICT = 2, // the commit is refused, unless it destroys the holder too
    TARN_CASCADE = 3,  // the holder is destroyed
} tarn_rule;

// Reserved members must be zero.
typedef struct tarn_field {
    const char *name;
    tarn_kind kind;
    uint32_t offset;
    uint32_t size;                   // of one element
    uint32_t count;                  // elements of an array; 0 for a single value
    const char *target;              // a link: the stored name of the archetype it accepts, or NULL for any
    const struct tarn_field *fields; // a struct: its members, with offsets from its own start
    uint32_t field_count;
    uint32_t align;  // of the member, _Alignas included; 0 for its kind's natural alignment
    const char *was; // its previous name, or NULL
    tarn_rule rule;  // a link's
    uint32_t reserved[5];
} tarn_field;

typedef struct tarn_component {
    const char *name; // as stored, such as "Position" or "Game.Placement"
    uint32_t size;    // 0 for a tag
    uint32_t align;
    tarn_mode mode;
    uint32_t revision;
    const tarn_field *fields; // in any order; with padding, they must explain every byte
    uint32_t field_count;
    const void *defaults; // a whole value, or NULL for zeros
    const char *was;      // its previous name, or NULL
    uint64_t reserved[4];
} tarn_component;

enum {
    TARN_ARCHETYPE_CLOSED = 1 << 0,    // refuses add and remove; its entities have all its components
    TARN_ARCHETYPE_TRANSIENT = 1 << 1, // its entities are never stored
    // Its entities are bookkeeping, such as a stored resource. Only a filter whose `archetype` is this one
    // matches them, and a world's statistics do not count them.
    TARN_ARCHETYPE_HIDDEN = 1 << 2,
    // Stands in for one that a migration dropped, so that its routing id is not used again. Its name is "".
    TARN_ARCHETYPE_DROPPED = 1 << 3,
};

typedef struct tarn_archetype {
    const char *name;
    const struct tarn_archetype *parent;     // or NULL. Its components come first, in the same slots.
    const tarn_component *const *components; // its own, without the inherited ones
    uint32_t component_count;
    uint32_t flags;  // not inherited
    const char *was; // its previous name, or NULL
    uint64_t reserved[4];
} tarn_archetype;

struct tarn_index; // see <tarn/index.h>

// One of the three is set. An archetype brings its components and its ancestors with it.
typedef struct tarn_schema_item {
    const tarn_archetype *archetype;
    const tarn_component *component;
    const struct tarn_index *index;
    const void *reserved;
} tarn_schema_item;

typedef struct tarn_schema {
    const tarn_schema_item *items;
    size_t count;
} tarn_schema;

// Checks a description as a world would, and says what is wrong with it.
tarn_status tarn_component_check(const tarn_component *component);

// These two look at fields only, bit for bit: never at padding, or at what follows a string's terminator.
// They check nothing: the component must be one that tarn_component_check accepts, and the values whole. A
// digest is the same on every machine.
bool tarn_value_equal(const tarn_component *component, const void *a, const void *b);
uint64_t tarn_value_digest(const tarn_component *component, const void *value, uint64_t seed);

// Fills a string field of `size` bytes, with zeros after the text. The text may fill it, with no terminator;
// a longer one is TARN_LIMIT. The two macros take the array itself: a pointer does not compile.
tarn_status tarn_string_set(char *field, size_t size, const char *text);
#define TARN_SET_STRING(field, text) tarn_string_set((field), TARN_PP_ARRAY_SIZE(field), (text))

// The length of a string field's text, for "%.*s".
int tarn_string_length(const char *field, size_t size);
#define TARN_STRING_LENGTH(field) tarn_string_length((field), TARN_PP_ARRAY_SIZE(field))

TARN_END_DECLS

// Not for programs to use: the bytes in an array, where sizeof would take a pointer too.
// clang-format off
// NOLINTBEGIN(bugprone-sizeof-expression)
#define TARN_PP_NOT_AN_ARRAY "this macro needs an array, since a pointer does not tell its size"
#ifdef __cplusplus
extern "C++" {
#include <type_traits>
template <class T> constexpr size_t tarn_pp_array_size() {
    static_assert(std::is_array_v<T>, TARN_PP_NOT_AN_ARRAY);
    return sizeof(T);
}
}
#define TARN_PP_ARRAY_SIZE(array) (tarn_pp_array_size<__typeof__(array)>())
#else
#define TARN_PP_ARRAY_SIZE(array)                                                                         \
    (sizeof(array) * sizeof(struct {                                                                      \
         _Static_assert(__builtin_types_compatible_p(__typeof__(array), __typeof__(*(array))[]),          \
                        TARN_PP_NOT_AN_ARRAY);                                                            \
         char one;                                                                                        \
     }))
#endif
// NOLINTEND(bugprone-sizeof-expression)
// clang-format on

#endif
