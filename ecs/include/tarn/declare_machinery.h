// What the macros of <tarn/declare.h> are made of. Nothing here is for programs to use.
//
// Every item of a list becomes a tuple that starts with its slot: (TARN_SLOT_REVISION, 3). A declaration
// walks its list once for each thing it writes, and each walk picks one slot. So a new option is a new slot,
// a new kind of field is a new shape, and a new property of fields is one more part of a member's tuple.
#ifndef TARN_DECLARE_MACHINERY_H
#define TARN_DECLARE_MACHINERY_H

#include <tarn/schema.h>

// Arguments here are types, members and lists, which cannot be put in parentheses; and what is generic over
// types has equal branches and odd sizeofs for some of them.
// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression, bugprone-branch-clone)

// ---- What differs between the languages

#ifdef __cplusplus
extern "C++" {
#include <type_traits>

namespace tarn_pp {

template <class T> constexpr int kind() {
    if constexpr (std::is_enum_v<T>) return kind<std::underlying_type_t<T>>();
    if (std::is_same_v<T, bool>) return TARN_KIND_BOOL;
    if (std::is_same_v<T, char>) return TARN_KIND_I8;
    if (std::is_same_v<T, float>) return TARN_KIND_F32;
    if (std::is_same_v<T, double>) return TARN_KIND_F64;
    if (!std::is_integral_v<T> || sizeof(T) > 8) return 0;
    return (std::is_signed_v<T> ? TARN_KIND_I8 : TARN_KIND_U8) + __builtin_ctzl(sizeof(T));
}

template <class Wanted, class Given> constexpr const void *in(Given *pointer) {
    static_assert(std::is_same_v<const Given, const Wanted>, "the pointer is not to the named type");
    return pointer;
}

template <class Wanted, class Given> constexpr void *out(Given *pointer) {
    static_assert(std::is_same_v<Given, Wanted>, "the pointer is to const, or not to the named type");
    return pointer;
}

constexpr tarn_schema_item item(const tarn_archetype *archetype) {
    return {archetype, nullptr, nullptr, nullptr};
}

constexpr tarn_schema_item item(const tarn_component *component) {
    return {nullptr, component, nullptr, nullptr};
}

constexpr tarn_schema_item item(const struct tarn_index *index) {
    return {nullptr, nullptr, index, nullptr};
}

// An array literal would die with its expression. The first parameter takes the list's leading comma.
template <int, auto... Descriptions> struct schema {
    static constexpr tarn_schema_item items[] = {item(Descriptions)...};
    static constexpr tarn_schema value() {
        return {items, sizeof...(Descriptions)};
    }
};

} // namespace tarn_pp
}

#define TARN_PP_DATA __attribute__((unused)) static constexpr
#define TARN_PP_ASSERT static_assert
#define TARN_PP_INCOMPLETE(Name) struct Name
#define TARN_PP_IS_PLAIN(Type) (std::is_trivially_copyable_v<Type> && std::is_standard_layout_v<Type>)
#define TARN_PP_SAME(A, B) (std::is_same_v<std::remove_cv_t<A>, B>)
#define TARN_PP_IS_ARRAY(member) (std::is_array_v<__typeof__(member)>)
#define TARN_PP_ELEMENT(member) std::remove_extent_t<__typeof__(member)>
#define TARN_PP_KIND(Type) (tarn_pp::kind<std::remove_cv_t<Type>>())
#define TARN_PP_IN(Type, pointer) (tarn_pp::in<Type> pointer)
#define TARN_PP_OUT(Type, pointer) (tarn_pp::out<Type> pointer)
#define TARN_PP_SCHEMA_ITEM(member, description) , description
#define TARN_PP_SCHEMA_OF(...) (tarn_pp::schema<0 __VA_ARGS__>::value())

// Designated initialisers are an extension in C++17, and the members they leave out are meant to be zero.
#define TARN_PP_PRAGMA(...) _Pragma(#__VA_ARGS__)
#ifdef __clang__
#define TARN_PP_ALLOW_DESIGNATORS TARN_PP_PRAGMA(GCC diagnostic ignored "-Wc99-designator")
#else
#define TARN_PP_ALLOW_DESIGNATORS
#endif
#define TARN_PP_BEGIN_DEFAULTS                                            \
    TARN_PP_PRAGMA(GCC diagnostic push)                                   \
    TARN_PP_PRAGMA(GCC diagnostic ignored "-Wmissing-field-initializers") \
    TARN_PP_ALLOW_DESIGNATORS
#define TARN_PP_END_DEFAULTS TARN_PP_PRAGMA(GCC diagnostic pop)

#else

#define TARN_PP_DATA __attribute__((unused)) static const
#define TARN_PP_ASSERT _Static_assert
#define TARN_PP_INCOMPLETE(Name) typedef struct Name Name __attribute__((unused))
#define TARN_PP_IS_PLAIN(Type) 1
#define TARN_PP_SAME(A, B) __builtin_types_compatible_p(A, B)
// The comma changes the type of an array, to a pointer, and of nothing else.
#define TARN_PP_IS_ARRAY(member) (!TARN_PP_SAME(__typeof__(member), __typeof__((void)0, member)))
#define TARN_PP_ELEMENT(member) __typeof__(*__builtin_choose_expr(TARN_PP_IS_ARRAY(member), member, &member))
// clang-format off
#define TARN_PP_KIND(Type)                                                                     \
    _Generic(*(Type *)0,                                                                       \
             bool: TARN_KIND_BOOL, char: TARN_KIND_I8, float: TARN_KIND_F32, double: TARN_KIND_F64, \
             signed char: TARN_KIND_I8, unsigned char: TARN_KIND_U8,                           \
             short: TARN_KIND_I16,      unsigned short: TARN_KIND_U16,                         \
             int: TARN_KIND_I32,        unsigned: TARN_KIND_U32,                               \
             long: TARN_KIND_I64,       unsigned long: TARN_KIND_U64,                          \
             long long: TARN_KIND_I64,  unsigned long long: TARN_KIND_U64,                     \
             default: 0)
// __typeof__ keeps clang from warning that the pointer's side effects are not evaluated there.
#define TARN_PP_IN(Type, pointer) \
    ((const void *)_Generic((const __typeof__(*pointer) *)0, const Type *: pointer))
#define TARN_PP_OUT(Type, pointer) ((void *)_Generic((__typeof__(*pointer) *)0, Type *: pointer))
// clang-format on
#define TARN_PP_SCHEMA_ITEM(member, description) {.member = description},
#define TARN_PP_SCHEMA_OF(...)                              \
    ((tarn_schema){(const tarn_schema_item[]){__VA_ARGS__}, \
                   sizeof((const tarn_schema_item[]){__VA_ARGS__}) / sizeof(tarn_schema_item)})
#define TARN_PP_BEGIN_DEFAULTS
#define TARN_PP_END_DEFAULTS

#endif

// Tells `tarn gen` of a declaration. It compiles the program's header with a macro of its own here.
#ifndef TARN_GENERATING
#define TARN_PP_RECORD(what, Name, description, detail)
#endif

// ---- Slots

// They are not macros, so they can be pasted; and they are bits, so the compiler can check a list.
enum {
    TARN_SLOT_END = 0,
    TARN_SLOT_MEMBER = 1 << 0,
    TARN_SLOT_NAMED = 1 << 1,
    TARN_SLOT_WAS = 1 << 2,
    TARN_SLOT_REVISION = 1 << 3,
    TARN_SLOT_DEFAULTS = 1 << 4,
    TARN_SLOT_PARENT = 1 << 5,
    TARN_SLOT_CLOSED = 1 << 6,
    TARN_SLOT_NOT_STORED = 1 << 7,
    TARN_SLOT_EXTRA = 1 << 8,
    TARN_SLOT_INDEX = 1 << 9,
};

#define TARN_SLOT_END_IS_TARN_SLOT_END ~,
#define TARN_SLOT_MEMBER_IS_TARN_SLOT_MEMBER ~,
#define TARN_SLOT_NAMED_IS_TARN_SLOT_NAMED ~,
#define TARN_SLOT_WAS_IS_TARN_SLOT_WAS ~,
#define TARN_SLOT_REVISION_IS_TARN_SLOT_REVISION ~,
#define TARN_SLOT_DEFAULTS_IS_TARN_SLOT_DEFAULTS ~,
#define TARN_SLOT_PARENT_IS_TARN_SLOT_PARENT ~,

// `then` if the slots are the same, which puts a comma before it.
#define TARN_PP_IF(wanted, slot, then, otherwise) TARN_PP_SECOND(wanted##_IS_##slot then, otherwise, ~)
#define TARN_PP_WHEN(wanted, slot, macro) TARN_PP_IF(wanted, slot, macro, TARN_PP_NOTHING)

// ---- Items

#define TARN_PP_NOTHING(...)
#define TARN_PP_ALL(...) __VA_ARGS__
#define TARN_PP_TEXT(...) #__VA_ARGS__
#define TARN_PP_FIRST(...) TARN_PP_FIRST_OF(__VA_ARGS__)
#define TARN_PP_FIRST_OF(a, ...) a
#define TARN_PP_SECOND(...) TARN_PP_SECOND_OF(__VA_ARGS__)
#define TARN_PP_SECOND_OF(a, b, ...) b

#define TARN_PP_END (TARN_SLOT_END, ~)

// A member's tuple: its name, its shape, an argument for the shape, and its previous name.
#define TARN_PP_MARK(name, shape, argument) (TARN_SLOT_MEMBER, name, shape, argument, NULL)
#define TARN_PP_RENAMED(was, ...) TARN_PP_RENAMED_OF(was, __VA_ARGS__)
#define TARN_PP_RENAMED_OF(was, slot, name, shape, argument, earlier) (slot, name, shape, argument, was)

// An item's tuple without its parentheses. TARN_PP_MARKED expands only if the item starts with one.
#define TARN_PP_PARTS(item) \
    TARN_PP_OPEN(TARN_PP_SECOND(TARN_PP_MARKED item, TARN_PP_MARK(item, TARN_PP_BARE, ~), ~))
#define TARN_PP_MARKED(...) ~, (__VA_ARGS__)
#define TARN_PP_OPEN(tuple) TARN_PP_ALL tuple

// ---- Lists

// Writes m(x, slot, parts...) for each item. The list is padded with ends, and taken sixteen at a time.
#define TARN_PP_EACH(m, x, ...) \
    TARN_PP_EACH_1(m, x, __VA_ARGS__, TARN_PP_SIX_ENDS, TARN_PP_SIX_ENDS, TARN_PP_SIX_ENDS)
#define TARN_PP_SIX_ENDS TARN_PP_END, TARN_PP_END, TARN_PP_END, TARN_PP_END, TARN_PP_END, TARN_PP_END

#define TARN_PP_ONE(m, x, item) TARN_PP_CALL(m, x, TARN_PP_PARTS(item))
#define TARN_PP_CALL(m, ...) m(__VA_ARGS__)
#define TARN_PP_FOUR(m, x, a, b, c, d) \
    TARN_PP_ONE(m, x, a) TARN_PP_ONE(m, x, b) TARN_PP_ONE(m, x, c) TARN_PP_ONE(m, x, d)

// clang-format off
// Writes sixteen items, and then the name of the macro that takes the rest.
#define TARN_PP_ROW(next, m, x, a, b, c, d, e, f, g, h, i, j, k, l, n, o, p, q, following, ...) \
    TARN_PP_FOUR(m, x, a, b, c, d) TARN_PP_FOUR(m, x, e, f, g, h)                               \
    TARN_PP_FOUR(m, x, i, j, k, l) TARN_PP_FOUR(m, x, n, o, p, q)                               \
    TARN_PP_ONE(TARN_PP_UNLESS_END, TARN_PP_EACH_##next, following)
#define TARN_PP_UNLESS_END(next, slot, ...) TARN_PP_IF(TARN_SLOT_END, slot, TARN_PP_NOTHING, next)
#define TARN_PP_REST(m, x, a, b, c, d, e, f, g, h, i, j, k, l, n, o, p, q, ...) m, x, __VA_ARGS__

// A macro cannot call itself, so each row has its own.
#define TARN_PP_EACH_1(...) TARN_PP_ROW(2, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_2(...) TARN_PP_ROW(3, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_3(...) TARN_PP_ROW(4, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_4(...) TARN_PP_ROW(5, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_5(...) TARN_PP_ROW(6, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_6(...) TARN_PP_ROW(7, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_7(...) TARN_PP_ROW(8, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_8(...) TARN_PP_ROW(9, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_9(...) TARN_PP_ROW(10, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_10(...) TARN_PP_ROW(11, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_11(...) TARN_PP_ROW(12, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_12(...) TARN_PP_ROW(13, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_13(...) TARN_PP_ROW(14, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_14(...) TARN_PP_ROW(15, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_15(...) TARN_PP_ROW(16, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_16(...) TARN_PP_ROW(17, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
#define TARN_PP_EACH_17(...) TARN_PP_ROW(LIST_IS_TOO_LONG, __VA_ARGS__)(TARN_PP_REST(__VA_ARGS__))
// clang-format on

// ---- Options

// The value of the option in slot `wanted`, or `fallback`.
#define TARN_PP_OPTION(wanted, fallback, ...) \
    TARN_PP_FIRST(TARN_PP_EACH(TARN_PP_OPTION_VALUE, wanted, __VA_ARGS__) fallback, ~)
#define TARN_PP_OPTION_VALUE(wanted, slot, ...) TARN_PP_WHEN(wanted, slot, TARN_PP_ALL)(__VA_ARGS__, )

#define TARN_PP_SLOTS(...) (0 TARN_PP_EACH(TARN_PP_SLOT_BIT, ~, __VA_ARGS__))
#define TARN_PP_SLOT_BIT(x, slot, ...) | slot
#define TARN_PP_OPTION_BIT(x, slot, ...) +(slot & ~TARN_SLOT_MEMBER)

// Bits add up to their union only if none is repeated.
#define TARN_PP_CHECK_LIST(Name, allowed, ...)                     \
    TARN_PP_CHECK_SLOTS(Name, allowed, TARN_PP_SLOTS(__VA_ARGS__), \
                        TARN_PP_EACH(TARN_PP_OPTION_BIT, ~, __VA_ARGS__))
#define TARN_PP_CHECK_SLOTS(Name, allowed, slots, sum)                                              \
    TARN_PP_ASSERT((slots & ~(allowed)) == 0, #Name " lists something that does not belong in it"); \
    TARN_PP_ASSERT((slots & ~TARN_SLOT_MEMBER) == (0 sum), #Name " repeats an option")

// ---- Shapes
//
// For a member `m` and its marker's argument, SHAPE_FITS says whether the shape suits the member's type, and
// SHAPE_IS gives its kind, the size of an element, whether it is an array, its target and rule, and its own
// fields.

#define TARN_PP_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TARN_PP_NO_DETAIL NULL, TARN_NO_RULE, NULL, 0
#define TARN_PP_ELEMENT_KIND(m) TARN_PP_KIND(TARN_PP_ELEMENT(m))
#define TARN_PP_ELEMENTS(m) sizeof(TARN_PP_ELEMENT(m)), TARN_PP_IS_ARRAY(m)
#define TARN_PP_IS_STRING(m) TARN_PP_SAME(__typeof__(m), char[sizeof(m)])

#define TARN_PP_BARE_FITS(m, argument) TARN_PP_ELEMENT_KIND(m) != 0
#define TARN_PP_BARE_NEEDS "a marker, since it is not a number, a bool, an array of these or a string"
#define TARN_PP_BARE_IS(m, argument)                                        \
    TARN_PP_IS_STRING(m) ? (int)TARN_KIND_STRING : TARN_PP_ELEMENT_KIND(m), \
        TARN_PP_IS_STRING(m) ? sizeof(m) : sizeof(TARN_PP_ELEMENT(m)),      \
        TARN_PP_IS_ARRAY(m) && !TARN_PP_IS_STRING(m), TARN_PP_NO_DETAIL

// The argument is a tuple: the target, the rule, and whatever followed the rule.
#define TARN_PP_TYPED_LINK(name, Archetype, rule, excess, ...) \
    TARN_PP_MARK(name, TARN_PP_LINK, (#Archetype, rule, excess))
#define TARN_PP_ANY_LINK(name, rule, excess, ...) TARN_PP_MARK(name, TARN_PP_LINK, (NULL, rule, excess))
#define TARN_PP_LINK_DETAIL(target, rule, excess) target, rule, NULL, 0
#define TARN_PP_ONE_RULE(target, rule, excess) (rule <= TARN_CASCADE && excess == TARN_NO_RULE)
#define TARN_PP_LINK_FITS(m, link) TARN_PP_ELEMENT_KIND(m) == TARN_KIND_U64 &&TARN_PP_ONE_RULE link
#define TARN_PP_LINK_NEEDS "to be a tarn_id or an array of them, with at most one rule"
#define TARN_PP_LINK_IS(m, link) TARN_KIND_LINK, TARN_PP_ELEMENTS(m), TARN_PP_LINK_DETAIL link

#define TARN_PP_NESTED_FITS(m, Struct) TARN_PP_SAME(TARN_PP_ELEMENT(m), Struct)
#define TARN_PP_NESTED_NEEDS "to be the struct that its marker names, or an array of them"
#define TARN_PP_NESTED_IS(m, Struct)                                                         \
    TARN_KIND_STRUCT, TARN_PP_ELEMENTS(m), NULL, TARN_NO_RULE, TARN_PP_NAME(struct, Struct), \
        TARN_PP_COUNT(TARN_PP_NAME(struct, Struct))

#define TARN_PP_ENUM_FITS(m, argument) \
    TARN_PP_ELEMENT_KIND(m) >= TARN_KIND_I8 &&TARN_PP_ELEMENT_KIND(m) <= TARN_KIND_U64
#define TARN_PP_ENUM_NEEDS "to be an enum or an array of them"
#define TARN_PP_ENUM_IS(m, argument) TARN_PP_ELEMENT_KIND(m), TARN_PP_ELEMENTS(m), TARN_PP_NO_DETAIL

#define TARN_PP_STRINGS_FITS(m, argument) TARN_PP_IS_ARRAY(m) && TARN_PP_IS_STRING(m[0])
#define TARN_PP_STRINGS_NEEDS "to be an array of arrays of char"
#define TARN_PP_STRINGS_IS(m, argument) TARN_KIND_STRING, sizeof(m[0]), 1, TARN_PP_NO_DETAIL

#define TARN_PP_MATRIX_FITS(m, argument) \
    TARN_PP_IS_ARRAY(m) && TARN_PP_IS_ARRAY(m[0]) && TARN_PP_ELEMENT_KIND(m[0]) != 0
#define TARN_PP_MATRIX_NEEDS "to be an array of arrays of numbers"
#define TARN_PP_MATRIX_IS(m, argument) TARN_PP_ELEMENT_KIND(m[0]), sizeof(m[0][0]), 1, TARN_PP_NO_DETAIL

#define TARN_PP_BYTES_FITS(m, argument) sizeof(m) > 0
#define TARN_PP_BYTES_NEEDS "to have a size"
#define TARN_PP_BYTES_IS(m, argument) TARN_KIND_BYTES, sizeof(m), 0, TARN_PP_NO_DETAIL

// ---- Fields

#define TARN_PP_MEMBER(Type, name) ((Type *)0)->name

// A path as a string, which compiles only if the struct has such a member.
#define TARN_PP_PATH_IN(Type, path) (&TARN_PP_TEXT(path)[0 * sizeof(TARN_PP_MEMBER(Type, path))])

#define TARN_PP_CHECK_FIELD(Type, slot, ...) \
    TARN_PP_WHEN(TARN_SLOT_MEMBER, slot, TARN_PP_CHECK_SHAPE)(Type, __VA_ARGS__)
#define TARN_PP_CHECK_SHAPE(Type, name, shape, argument, was)          \
    TARN_PP_ASSERT(shape##_FITS(TARN_PP_MEMBER(Type, name), argument), \
                   #Type "." #name " needs " shape##_NEEDS);

#define TARN_PP_FIELD(Type, slot, ...) TARN_PP_WHEN(TARN_SLOT_MEMBER, slot, TARN_PP_SHAPED)(Type, __VA_ARGS__)
#define TARN_PP_SHAPED(Type, name, shape, argument, was) \
    TARN_PP_SPREAD_FIELD(Type, name, was, shape##_IS(TARN_PP_MEMBER(Type, name), argument))
#define TARN_PP_SPREAD_FIELD(...) TARN_PP_WRITE_FIELD(__VA_ARGS__)

// clang-format off
#define TARN_PP_WRITE_FIELD(Type, name, was, kind, size, is_array, target, rule, fields, field_count) \
    {#name, (tarn_kind)(kind), offsetof(Type, name), size,                                            \
     (is_array) ? sizeof(TARN_PP_MEMBER(Type, name)) / (size) : 0,                                    \
     target, fields, field_count, __alignof__(TARN_PP_MEMBER(Type, name)), was, rule, {0}},

#define TARN_PP_FIELDS(array, Type, ...)                                                   \
    TARN_PP_ASSERT(TARN_PP_IS_PLAIN(Type), #Type " is not a plain struct");                \
    TARN_PP_ASSERT(TARN_PP_SLOTS(__VA_ARGS__) & TARN_SLOT_MEMBER, #Type " lists no field"); \
    TARN_PP_EACH(TARN_PP_CHECK_FIELD, Type, __VA_ARGS__)                                   \
    TARN_PP_DATA tarn_field array[] = {TARN_PP_EACH(TARN_PP_FIELD, Type, __VA_ARGS__)}

// ---- Declarations

#define TARN_PP_NAME(what, Name) tarn_declared_##what##_##Name

#define TARN_PP_STRUCT(Struct, ...)                                    \
    TARN_PP_FIELDS(TARN_PP_NAME(struct, Struct), Struct, __VA_ARGS__); \
    TARN_PP_CHECK_LIST(Struct, TARN_SLOT_MEMBER, __VA_ARGS__)

#define TARN_PP_DEFAULTS(Type, slot, ...) \
    TARN_PP_WHEN(TARN_SLOT_DEFAULTS, slot, TARN_PP_WRITE_DEFAULTS)(Type, __VA_ARGS__)
#define TARN_PP_WRITE_DEFAULTS(Type, ...) \
    __extension__ TARN_PP_DATA Type TARN_PP_NAME(defaults, Type) = {__VA_ARGS__};
#define TARN_PP_DEFAULTS_ADDRESS(Type, slot, ...) \
    TARN_PP_WHEN(TARN_SLOT_DEFAULTS, slot, TARN_PP_ALL)(&TARN_PP_NAME(defaults, Type),)

#define TARN_PP_WRITE_COMPONENT(Type, allowed, size, align, mode, fields, field_count, ...)                 \
    TARN_PP_DATA tarn_component TARN_PP_NAME(component, Type) = {                                           \
        TARN_PP_OPTION(TARN_SLOT_NAMED, #Type, __VA_ARGS__), size, align, mode,                             \
        TARN_PP_OPTION(TARN_SLOT_REVISION, 0, __VA_ARGS__), fields, field_count,                            \
        TARN_PP_FIRST(TARN_PP_EACH(TARN_PP_DEFAULTS_ADDRESS, Type, __VA_ARGS__) NULL, ~),                   \
        TARN_PP_OPTION(TARN_SLOT_WAS, NULL, __VA_ARGS__), {0}};                                             \
    TARN_PP_RECORD(component, Type, &TARN_PP_NAME(component, Type), NULL)                                   \
    TARN_PP_CHECK_LIST(Type, allowed | TARN_SLOT_NAMED | TARN_SLOT_WAS | TARN_SLOT_REVISION, __VA_ARGS__)

#define TARN_PP_COMPONENT(Type, mode, ...)                                                                  \
    TARN_PP_FIELDS(TARN_PP_NAME(fields, Type), Type, __VA_ARGS__);                                          \
    TARN_PP_BEGIN_DEFAULTS                                                                                  \
    TARN_PP_EACH(TARN_PP_DEFAULTS, Type, __VA_ARGS__)                                                       \
    TARN_PP_END_DEFAULTS                                                                                    \
    TARN_PP_WRITE_COMPONENT(Type, TARN_SLOT_MEMBER | TARN_SLOT_DEFAULTS, sizeof(Type), __alignof__(Type),   \
                            mode, TARN_PP_NAME(fields, Type), TARN_PP_COUNT(TARN_PP_NAME(fields, Type)),    \
                            __VA_ARGS__)

#define TARN_PP_TAG(Name, ...)                        \
    TARN_PP_INCOMPLETE(Name);                         \
    TARN_PP_WRITE_COMPONENT(Name, 0, 0, 1, TARN_VERSIONED, NULL, 0, __VA_ARGS__)

typedef const tarn_component *tarn_pp_listed;

#define TARN_PP_LISTED(x, slot, ...) TARN_PP_WHEN(TARN_SLOT_MEMBER, slot, TARN_PP_WRITE_LISTED)(__VA_ARGS__)
#define TARN_PP_WRITE_LISTED(Type, shape, ...) shape##_IN_ARCHETYPE(Type),
#define TARN_PP_BARE_IN_ARCHETYPE(Type) &TARN_PP_NAME(component, Type)
#define TARN_PP_FLAGS(slots)                                     \
    (slots & TARN_SLOT_CLOSED ? TARN_ARCHETYPE_CLOSED + 0 : 0) | \
    (slots & TARN_SLOT_NOT_STORED ? TARN_ARCHETYPE_TRANSIENT + 0 : 0)

// The list of components ends with a NULL that is not counted, because an array cannot be empty.
#define TARN_PP_ARCHETYPE(Name, ...)                                                                        \
    TARN_PP_DATA tarn_pp_listed TARN_PP_NAME(listed, Name)[] = {                               \
        TARN_PP_EACH(TARN_PP_LISTED, ~, __VA_ARGS__) NULL};                                                 \
    TARN_PP_DATA tarn_archetype TARN_PP_NAME(archetype, Name) = {                                           \
        TARN_PP_OPTION(TARN_SLOT_NAMED, #Name, __VA_ARGS__),                                                \
        TARN_PP_OPTION(TARN_SLOT_PARENT, NULL, __VA_ARGS__),                                                \
        TARN_PP_NAME(listed, Name), TARN_PP_COUNT(TARN_PP_NAME(listed, Name)) - 1,                          \
        TARN_PP_FLAGS(TARN_PP_SLOTS(__VA_ARGS__)), TARN_PP_OPTION(TARN_SLOT_WAS, NULL, __VA_ARGS__), {0}};  \
    TARN_PP_RECORD(archetype, Name, &TARN_PP_NAME(archetype, Name), NULL)                                   \
    TARN_PP_CHECK_LIST(Name, TARN_SLOT_MEMBER | TARN_SLOT_NAMED | TARN_SLOT_WAS | TARN_SLOT_PARENT |        \
                             TARN_SLOT_CLOSED | TARN_SLOT_NOT_STORED, __VA_ARGS__)
// clang-format on

// A slot with no macro here does not compile.
#define TARN_PP_SCHEMA(...) TARN_PP_SCHEMA_OF(TARN_PP_EACH(TARN_PP_IN_SCHEMA, ~, __VA_ARGS__))
#define TARN_PP_IN_SCHEMA(x, slot, ...) slot##_IN_SCHEMA(__VA_ARGS__)
#define TARN_SLOT_MEMBER_IN_SCHEMA(Name, ...) TARN_PP_SCHEMA_ITEM(archetype, &TARN_PP_NAME(archetype, Name))
#define TARN_SLOT_EXTRA_IN_SCHEMA(description) TARN_PP_SCHEMA_ITEM(component, description)
#define TARN_SLOT_INDEX_IN_SCHEMA(description) TARN_PP_SCHEMA_ITEM(index, description)
#define TARN_SLOT_END_IN_SCHEMA(...)

// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression, bugprone-branch-clone)

#endif
