#!/usr/bin/env bash
# Proves that declarations compile without a warning, and that each mistake is an error while its twin is not.
set -euo pipefail

includes=(-I. -Iecs/_virtual_includes/ecs -Ifoundation/_virtual_includes/foundation
    -Istorage/_virtual_includes/storage -Irevision/_virtual_includes/revision -Itxn/_virtual_includes/txn
    -Idurability/_virtual_includes/durability -Iquery/_virtual_includes/query)
strict=(-Werror -Wall -Wextra -Wshadow -Wconversion -Wpedantic -Wcast-qual -Wundef)
source=$TEST_TMPDIR/case.c
log=$TEST_TMPDIR/log

prelude='#include <tarn/index.h>
#include <tarn/migrate.h>
#include <tarn/query.h>
typedef struct { float x, y; } P;
typedef struct { float x, y; } Q;
typedef struct {
    int n, bits : 3, grid[2][2], *pointer, *pointers[2];
    char text[4], texts[2][4], *chars, *lines[2];
    long double wide;
    enum { ON, OFF } state;
    float real;
    tarn_id id;
    P p, ps[2];
} T;
TARN_STRUCT(P, x, y);
TARN_STRUCT(Q, x, y);
TARN_COMPONENT(P, TARN_VERSIONED, x, y);
TARN_ARCHETYPE(Base, P);
extern P *p, array[2];
extern const P *constant;
extern Q *q;
extern void *untyped;
extern T *whole;
extern tarn_access a;
#define FIELD x
'

templates=() rights=() wrongs=()

# twins TEMPLATE RIGHT WRONG...: a statement with @ in it, and what may and may not stand there.
twins() {
    rights+=("{ ${1/@/$2}; }"$'\n')
    for wrong in "${@:3}"; do
        templates+=("$1") wrongs+=("$wrong")
    done
}

field='TARN_COMPONENT(T, TARN_VERSIONED, @)'
twins "$field" 'n, text' pointer pointers chars wide p ps grid texts bits missing 'TARN_REVISION(1)'
twins "$field" 'TARN_LINK(id, Later)' 'TARN_LINK(n, Later)' 'TARN_ANY_LINK(pointer)'
twins "$field" 'TARN_LINK(id, Later, TARN_CASCADE)' 'TARN_LINK(id, Later, TARN_CLEAR, TARN_CASCADE)'
twins "$field" 'TARN_ANY_LINK(id, TARN_CLEAR)' 'TARN_ANY_LINK(id, Later)'
twins "$field" 'TARN_NESTED(p, P), TARN_NESTED(ps, P)' 'TARN_NESTED(p, Q)'
twins "$field" 'TARN_ENUM(state)' 'TARN_ENUM(real)'
twins "$field" 'TARN_STRINGS(texts)' 'TARN_STRINGS(text)' 'TARN_STRINGS(lines)' 'TARN_STRINGS(grid)'
twins "$field" 'TARN_MATRIX(grid), TARN_BYTES(wide)' 'TARN_MATRIX(pointers)'
twins "$field" 'TARN_RENAMED(n, old)' 'TARN_RENAMED(pointer, old)'
twins "$field" 'n, TARN_REVISION(1)' 'n, TARN_REVISION(1), TARN_REVISION(2)' 'n, TARN_CLOSED'
twins "$field" 'n, TARN_DEFAULTS(.n = 1)' 'n, TARN_DEFAULTS(.missing = 1)'
twins 'TARN_STRUCT(T, n @)' '' ', TARN_WAS("Old")'
twins 'TARN_TAG(Tag, @)' 'TARN_WAS("Old")' n
twins 'TARN_TAG(Tag); (void)sizeof(@)' 'Tag *' Tag
twins 'TARN_ARCHETYPE(A, @)' 'P, TARN_PARENT(Base)' Q 'TARN_PARENT(P)' 'TARN_REVISION(1)' 'TARN_LINK(P, Base)'
twins 'TARN_ARCHETYPE(A, @)' "$(printf 'P, %.0s' {1..271}) P" "$(printf 'P, %.0s' {1..272}) P"
twins 'const tarn_component *list[TARN_FILTER_LIST] = TARN_TYPES(@); (void)list' \
    "$(printf 'P, %.0s' {1..15}) P" "$(printf 'P, %.0s' {1..16}) P"
twins '(void)TARN_SCHEMA(@)' 'Base, TARN_EXTRA(P)' P 'TARN_EXTRA(Base)' 'Base, TARN_CLOSED'
twins '(void)TARN_IN(P, @)' constant q untyped NULL '*p' '&p'
twins '(void)TARN_IN(P, @)' 'p++'
twins '(void)TARN_IN(P, @)' array
twins '(void)TARN_OUT(P, @)' 'p++' constant q untyped NULL
twins '(void)TARN_OUT(P, @)' array
for value in t-\>{n,bits,text,chars,state,real,id} 0.5 true '"text"' 'tarn_int(1)' '(uint8_t)1' '1U'; do
    twins 'extern const T *t; (void)t; (void)TARN_DATUM(@)' "$value"
done
twins '(void)TARN_DATUM(@)' 'p->x' '*p'
twins '(void)TARN_SET_STRING(whole->@, "a")' 'texts[1]' chars 'lines[0]'
twins '(void)TARN_STRING_LENGTH(whole->@)' text chars
value='TARN_VALUE(P, p)'
twins 'tarn_spawn(a, Base, NULL @)' '' ', p' ', untyped' ', p, p' ', p, p, p' ", $value, p" ", p, $value" \
    ", p, $value, $value"
twins 'tarn_spawn_batch(a, Base, 2, NULL, @)' 'TARN_EACH(P, array)' array
twins 'tarn_add(a, 1, @)' "$(printf 'TARN_DEFAULT(P), %.0s' {1..300}) $value" p '(P *)p'
twins 'tarn_add_values(a, 1, TARN_VALUES(@))' '' p
twins 'TARN_INDEX(I, P, @)' 'FIELD, y' z 'x, z'
twins 'TARN_COMPONENT(T, TARN_VERSIONED, TARN_NESTED(ps, P)); TARN_INDEX(I, T, @)' 'TARN_EVERY(ps.x)' 'ps[0].z'
twins 'tarn_sort_key key = TARN_DESC(P, @); (void)key' FIELD z
twins 'tarn_condition list[] = {@}; (void)list' 'TARN_EQ(P, FIELD, 1), TARN_BETWEEN(P, x, 1, 2), TARN_ONE_OF(P, y, 1)' \
    'TARN_EQ(P, z, 1)' 'TARN_BETWEEN(P, z, 1, 2)' 'TARN_ONE_OF(P, z, 1)'
twins 'tarn_sum(a, NULL, P, @, NULL)' FIELD z
twins 'tarn_min(a, NULL, P, @, p, NULL)' FIELD z

# compiles STATEMENTS FLAG...
compiles() {
    printf '%s\nvoid f(void);\nvoid f(void) { %s; }\n' "$prelude" "$1" >"$source"
    "${compiler[@]}" "${includes[@]}" "${@:2}" -fsyntax-only "$source" >"$log" 2>&1
}

fail() {
    printf '%s: %s\n' "${compiler[*]}" "$1"
    cut -c 1-200 "$log" | sed 40q
    exit 1
}

check_clean() {
    compiles "${rights[*]}" "${strict[@]}" || fail "a correct twin does not compile cleanly"
    echo '#include "ecs/tests/declare/fleet.h"' >"$source"
    "${compiler[@]}" "${includes[@]}" "${strict[@]}" -Wunused-const-variable -c "$source" -o "$source.o" \
        >"$log" 2>&1 || fail "unused declarations do not compile cleanly"
    if nm "$source.o" 2>/dev/null | grep -E ' [TtBbDR] ' >"$log"; then
        fail "declarations made code, variables or exported symbols"
    fi
}

check_reads() {
    cat >"$source" <<'END'
#include <tarn/entity.h>
typedef struct { char text[2048]; } Big;
TARN_COMPONENT(Big, TARN_VERSIONED, text);
typedef struct { int64_t gold; } Small;
TARN_COMPONENT(Small, TARN_VERSIONED, gold);
int f(tarn_access access, const tarn_bound *bound, tarn_id id, Big *big, Small *small);
int f(tarn_access access, const tarn_bound *bound, tarn_id id, Big *big, Small *small) {
    return tarn_get(access, id, Big, big) || tarn_bound_get(bound, id, Big, big) ||
           tarn_get(access, id, Small, small) || tarn_bound_get(bound, id, Small, small);
}
END
    for level in -O0 -Og -O1 -Os -O2; do
        "${compiler[@]}" "${includes[@]}" "${strict[@]}" $level -c "$source" -o "$source.o" >"$log" 2>&1 ||
            fail "reading by id does not compile cleanly at $level"
    done
}

# Designated initialisers, which these need, are not C++17.
check_migration_lists() {
    local list statement
    for list in drop upgrade step; do
        statement="extern tarn_$list array_of[2], *pointer_to; (void)pointer_to; (void)array_of;
            (void)(tarn_migration){TARN_${list^^}S(@)}"
        compiles "${statement/@/array_of}" "${strict[@]}" || fail "an array of ${list}s does not compile cleanly"
        if compiles "${statement/@/pointer_to}" -w; then fail "a pointer to ${list}s compiles"; fi
    done
}

check_ignored_results() {
    printf '%s\n' '#include <tarn/durability.h>' 'void f(tarn_access a) {' 'tarn_create(0, 0);' 'tarn_open(0, 0);' \
        'tarn_commit(a, 0);' 'tarn_transact(0, 0, 0, 0, 0); }' >"$source"
    "${compiler[@]}" "${includes[@]}" -c "$source" -o "$source.o" >"$log" 2>&1
    [[ $(grep -c Wunused-result "$log") == 4 ]] || fail "a result can be ignored with no warning"
}

# -w shows that each is an error, and not a warning.
check_mistakes() {
    for i in "${!wrongs[@]}"; do
        local statement=${templates[i]%%@*}${wrongs[i]}${templates[i]#*@}
        if compiles "$statement" -w -Wfatal-errors "$@"; then fail "this compiles: $statement"; fi
    done
    compiles "${field/@/pointer}" "$@" || true
    grep -q 'T.pointer needs a marker' "$log" || fail "the error does not name the field and the cure"
}

# check C_COMPILER CXX_COMPILER FLAG...
check() {
    compiler=("$1" -std=gnu11) && check_clean && check_reads
    check_migration_lists
    check_ignored_results
    compiler=("$1" -std=c11) && check_clean && check_mistakes "${@:3}"
    compiler=("$2" -xc++ -std=c++17) && check_clean && check_mistakes "${@:3}"
    echo "$1 and $2 refuse all ${#wrongs[@]} mistakes"
}

check gcc g++ -ftrack-macro-expansion=0
if command -v clang >/dev/null; then
    check clang clang++
else
    echo "clang is not installed, so only gcc was checked"
fi
