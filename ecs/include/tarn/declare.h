// Macros that write the descriptions of <tarn/schema.h>, in C11 and C++17.
//
//     typedef struct { float x, y, z; } Position;
//     typedef struct { char name[24]; int32_t hp; tarn_id home; } Hull;
//
//     TARN_COMPONENT(Position, TARN_SINGLE_VERSION, x, y, z);
//     TARN_COMPONENT(Hull, TARN_VERSIONED, name, hp, TARN_LINK(home, Port), TARN_DEFAULTS(.hp = 100));
//     TARN_TAG(Cursed);
//
//     TARN_ARCHETYPE(Port, Position, TARN_CLOSED);
//     TARN_ARCHETYPE(Ship, Position, Hull);
//     TARN_ARCHETYPE(Tanker, TARN_PARENT(Ship));
//
//     tarn_schema schema = TARN_SCHEMA(Port, Tanker, TARN_EXTRA(Cursed));
//
// Declarations are static constant data and run no code. Put them in a header: each source file gets its own
// copy, and a world matches the copies by name. A list holds up to 272 items, in any order.
#ifndef TARN_DECLARE_H
#define TARN_DECLARE_H

#include <tarn/declare_machinery.h>

// ---- Components

// Describes the struct that the typedef `Type` names. The list holds its fields, and any of TARN_REVISION,
// TARN_DEFAULTS, TARN_NAMED and TARN_WAS.
//
// List every member. A world rejects a struct with bytes that neither a field nor padding explains, but it
// cannot notice a forgotten member that lies wholly where padding could be.
#define TARN_COMPONENT(Type, mode, ...) TARN_PP_COMPONENT(Type, mode, __VA_ARGS__)

// TARN_TAG(Name, options...) declares an empty Versioned component, and an incomplete type of that name. It
// takes TARN_REVISION, TARN_NAMED and TARN_WAS.
#define TARN_TAG(...) TARN_PP_TAG(__VA_ARGS__, TARN_PP_END)

// Lists the fields of a struct for TARN_NESTED. The same type may also be a component.
#define TARN_STRUCT(Struct, ...) TARN_PP_STRUCT(Struct, __VA_ARGS__)

// ---- Fields
//
// A bare name describes an integer of up to 64 bits, a bool, a float, a double, an array of one of these, or
// a char[N] string. A lone char is stored as signed on every machine. Anything else needs a marker, and a
// marker on a member of the wrong type does not compile.

// TARN_LINK(field, Archetype) is a tarn_id, or an array of them, that accepts an archetype and its
// descendants. `Archetype` is the stored name, such as Game.Port, and need not be declared yet. A tarn_rule
// may follow: TARN_LINK(owner, Player, TARN_CASCADE).
#define TARN_LINK(field, ...) TARN_PP_TYPED_LINK(field, __VA_ARGS__, TARN_NO_RULE, TARN_NO_RULE, ~)

// TARN_ANY_LINK(field) accepts any entity. A tarn_rule may follow.
#define TARN_ANY_LINK(...) TARN_PP_ANY_LINK(__VA_ARGS__, TARN_NO_RULE, TARN_NO_RULE, ~)

// A struct that TARN_STRUCT has described, or an array of them.
#define TARN_NESTED(field, Struct) TARN_PP_MARK(field, TARN_PP_NESTED, Struct)

// An enum, or an array of them, stored as the integer type that the compiler gives it. That type is unsigned
// until the enum has a negative constant.
#define TARN_ENUM(field) TARN_PP_MARK(field, TARN_PP_ENUM, ~)

// An array of strings: char names[4][16].
#define TARN_STRINGS(field) TARN_PP_MARK(field, TARN_PP_STRINGS, ~)

// An array of arrays of numbers, stored as one flat array: float transform[4][4].
#define TARN_MATRIX(field) TARN_PP_MARK(field, TARN_PP_MATRIX, ~)

// A member of any type, as opaque bytes. All of them count in comparisons and digests.
#define TARN_BYTES(field) TARN_PP_MARK(field, TARN_PP_BYTES, ~)

// Gives a bare or marked field's previous name: TARN_RENAMED(TARN_LINK(home, Port), base).
#define TARN_RENAMED(field, old) TARN_PP_RENAMED(TARN_PP_TEXT(old), TARN_PP_PARTS(field))

// ---- Archetypes

// TARN_ARCHETYPE(Name, components and options...) takes TARN_PARENT, TARN_CLOSED, TARN_NOT_STORED, TARN_NAMED
// and TARN_WAS. It may list no component, and may share its name with one.
#define TARN_ARCHETYPE(...) TARN_PP_ARCHETYPE(__VA_ARGS__, TARN_PP_END)

// ---- Options. One that is repeated, or in a list that does not take it, does not compile.

// The stored name, as a string. Without it, that is the name in the source.
#define TARN_NAMED(text) (TARN_SLOT_NAMED, text)

// The previous stored name, as a string.
#define TARN_WAS(text) (TARN_SLOT_WAS, text)

// Without it, the revision is 0.
#define TARN_REVISION(number) (TARN_SLOT_REVISION, number)

// The struct's initialiser: TARN_DEFAULTS(.hp = 100, .speed = 1.5f). What it leaves out is zero. For C++,
// keep to the order of the members, and write `.at = {.x = 1}` in place of `.at.x = 1`.
#define TARN_DEFAULTS(...) (TARN_SLOT_DEFAULTS, __VA_ARGS__)

// An archetype declared earlier. Its components come first.
#define TARN_PARENT(Archetype) (TARN_SLOT_PARENT, TARN_ARCHETYPE_OF(Archetype))

// Refuses add and remove: its entities always have all its components.
#define TARN_CLOSED (TARN_SLOT_CLOSED, ~)

// A transient archetype: its entities are never stored.
#define TARN_NOT_STORED (TARN_SLOT_NOT_STORED, ~)

// ---- Using declarations

// A `const tarn_component *` and a `const tarn_archetype *`. Both are address constants.
#define TARN_COMPONENT_OF(Type) (&TARN_PP_NAME(component, Type))
#define TARN_ARCHETYPE_OF(Name) (&TARN_PP_NAME(archetype, Name))

// A tarn_schema of these archetypes, with their ancestors and components. It is good until the end of the
// enclosing block, so a function cannot return one.
#define TARN_SCHEMA(...) TARN_PP_SCHEMA(__VA_ARGS__)

// In TARN_SCHEMA, a component that no archetype lists.
#define TARN_EXTRA(Type) (TARN_SLOT_EXTRA, TARN_COMPONENT_OF(Type))

// A `const tarn_index *` that a macro of <tarn/index.h> has declared, and the same as an item of TARN_SCHEMA.
#define TARN_INDEX_OF(Name) (&TARN_PP_NAME(index, Name))
#define TARN_WITH_INDEX(Name) (TARN_SLOT_INDEX, TARN_INDEX_OF(Name))

// TARN_IN(Type, pointer) is the pointer as `const void *`, and TARN_OUT(Type, pointer) as `void *`. A pointer
// to another type or to void does not compile, nor does a pointer to const in TARN_OUT. Two typedefs of one
// struct are one type. The pointer is evaluated once; in C, it may be the address of a compound literal.
#define TARN_IN(Type, ...) TARN_PP_IN(Type, (__VA_ARGS__))
#define TARN_OUT(Type, ...) TARN_PP_OUT(Type, (__VA_ARGS__))

#endif
