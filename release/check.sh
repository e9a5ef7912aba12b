#!/usr/bin/env bash
# Uses Tarn from outside the checkout in each way that docs/install.md gives, with each compiler and language.
# shellcheck disable=SC2046,SC2317
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh
source scripts/packages.sh
source release/libraries.sh
need "${BUILD_PACKAGES[@]}" clang cmake make pkg-config dpkg-dev git groff-base

tree=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
declare -A CXX_OF=([gcc]=g++ [clang]=clang++)
strict=(-Wall -Wextra -Wpedantic -Werror)

# Each of the three is used from another place than it was made in.
./dev install "$work/first"
mv "$work/first" "$work/installed"
release/package.sh "$work/packages" >/dev/null
mkdir "$work/tarball"
tar -xf "$work"/packages/*.tar.gz -C "$work/tarball" --strip-components=1
dpkg-deb --extract "$work"/packages/*.deb "$work/deb"

# block PAGE LANGUAGE [FIRST_LINE]
block() {
    awk -v start='```'"$2" -v first="${3:-}" '
        $0 == start { getline; showing = first == "" || $0 == first }
        $0 == "```" { showing = 0 }
        showing' "$tree/docs/$1.md"
}

use() {
    export PATH=$work/$1/bin:$PATH PKG_CONFIG_PATH=$work/$1/lib/pkgconfig CMAKE_PREFIX_PATH=$work/$1
    cp "$tree"/release/consumer/*.[ch] .
    cp memory.c memory.cc
    cp game.c game.cc
}

# works PROGRAM...
works() {
    local program expected
    for program; do
        if [[ $program == *memory* ]]; then expected="holds 41"; else expected="paid 64"; fi
        rm -rf native lmdb
        [[ $("$program") == "Tarn $VERSION $expected" ]]
    done
}

# ---- The checks. Each runs in an empty folder.

with_pkg_config() {
    use "$1"
    ln -s "$(command -v "$2")" cc
    PATH=$PWD:$PATH bash -euc "$(block install sh)"
    "$2" -std=c11 "${strict[@]}" -c memory.c game.c game_gen.c $(pkg-config --cflags tarn)
    "${CXX_OF[$2]}" -std=c++17 "${strict[@]}" memory.cc $(pkg-config --cflags --libs tarn-ecs) -o memory++
    "${CXX_OF[$2]}" -std=c++17 "${strict[@]}" game.cc game_gen.o $(pkg-config --cflags --libs tarn) -o game++
    works ./memory ./game ./memory++ ./game++
}

with_the_shared_library() {
    use installed
    tarn gen game.h
    "$1" -std=c11 -c game_gen.c $(pkg-config --cflags tarn-shared)
    "$1" -std=c11 game.c game_gen.o $(pkg-config --cflags --libs tarn-shared) -o game
    "${CXX_OF[$1]}" -std=c++17 game.cc game_gen.o $(pkg-config --cflags --libs tarn-shared) -o game++
    [[ $(readelf -d game) == *"[$SONAME]"* ]]
    LD_LIBRARY_PATH=$work/installed/lib works ./game ./game++
}

with_cmake() {
    use tarball
    block install cmake >CMakeLists.txt
    cat >>CMakeLists.txt <<'END'
add_executable(game++ game.cc)
target_link_libraries(game++ tarn::shared)
target_compile_definitions(game++ PRIVATE ONE=1 TWO)
tarn_gen(game++ game.h)
END
    CC=$1 CXX=${CXX_OF[$1]} cmake -B build -DCMAKE_C_STANDARD=11 -DCMAKE_CXX_STANDARD=17
    cmake --build build
    works build/memory build/game build/game++
}

with_bazel() {
    use installed
    mkdir origin
    (cd "$tree" && project_files . | tar -c -T -) | tar -x -C origin
    git -C origin init --quiet --initial-branch=main
    git -C origin add .
    git -C origin -c user.name=test -c user.email=test commit --quiet --no-gpg-sign --message test
    block install starlark '# WORKSPACE' | sed "s|URL|file://$PWD/origin|" >WORKSPACE
    printf '%s\n' 'load("@tarn//bazel:offline.bzl", "offline_stand_ins")' 'offline_stand_ins()' >>WORKSPACE
    block install starlark '# BUILD.bazel' >BUILD.bazel
    echo 'cc_binary(name = "memory++", srcs = ["memory.cc"], deps = ["@tarn//ecs"], copts = ["-std=c++17"])' >>BUILD.bazel
    TARN_BAZEL_STARTUP+=" --output_base=$work/bazel"
    trap 'bazel_plain shutdown' EXIT
    local compiler flags=(--spawn_strategy=local --dynamic_mode=off)
    for compiler in gcc clang; do
        CC=$compiler bazel_do build "${flags[@]}" //:memory //:memory++
        works bazel-bin/memory bazel-bin/memory++
    done
    # A system library that is not fetched is not even looked for.
    [[ $(cd "$work/bazel/external" && echo @*aio* @*lmdb* @*zstd* @*sqlite* @xxhash*) == "@*aio* @*lmdb* @*zstd* @*sqlite* @xxhash.marker" ]]

    cat >>BUILD.bazel <<'END'
load("@tarn//bazel:gen.bzl", "tarn_gen")
tarn_gen(name = "game_gen", header = "game.h")
cc_binary(name = "game", srcs = ["game.c"], deps = [":game_gen", "@tarn"])
END
    CC=clang bazel_do build "${flags[@]}" //:game
    works bazel-bin/game
}

the_ecs_needs_no_other_library() {
    use installed
    [[ $(pkg-config --libs-only-l tarn-ecs | xargs) == "-ltarn-ecs -ltarn-revision -ltarn-storage -ltarn-foundation -lpthread -lm" ]]
}

each_library_links_whole_into_a_plugin() {
    use installed
    local name
    for name in "${LIBRARIES[@]}"; do
        cc -shared -o plugin.so -Wl,--no-undefined,--whole-archive "$work/installed/lib/libtarn-$name.a" \
            -Wl,--no-whole-archive $(pkg-config --libs "tarn-$name")
    done
    if nm -g --defined-only --format=just-symbols "$work"/installed/lib/*.a | grep -v '^tarn_'; then return 1; fi
}

the_shared_library_has_the_public_symbols_and_no_other() {
    diff <(nm -D --defined-only --format=just-symbols "$work/installed/lib/$SONAME" | sort) \
        <(awk '/^(function|variable) / && $2 !~ /^tarn_(sql|conformance)_/ { print $2 }' "$tree/release/interface.txt" | sort)
}

each_header_stands_alone() {
    local headers=("$work"/installed/include/tarn/*.h)
    gcc -std=c11 "${strict[@]}" -fsyntax-only -I"$work/installed/include" -x c "${headers[@]}"
    clang++ -std=c++17 -Wall -Wextra -Werror -Wno-unused-function -fsyntax-only -I"$work/installed/include" -x c++ "${headers[@]}"
    printf 'extern "C" {\n#include <tarn/tarn.h>\n}\n' | g++ -std=c++17 -fsyntax-only -I"$work/installed/include" -x c++ -
}

the_examples_build() {
    use installed
    cp -R "$work/installed/share/doc/tarn/examples" .
    local folder line
    for folder in examples/*/; do
        folder=$(basename "$folder")
        line=$(awk -F '`' -v name="$folder" '$2 == name { print $4 }' examples/README.md)
        (cd "examples/$folder" && bash -euc "$line" && "./$folder" --help)
    done
}

the_backend_of_the_manual_conforms() {
    use installed
    block backends c >flat.c
    (($(wc -l <flat.c) < 200))
    diff <(block backends text) <(bash -euc "$(block backends sh)")
}

the_tables_of_the_manual_link() {
    use installed
    block sql c >tables.c
    cc tables.c $(pkg-config --cflags --libs tarn) -o tables
    diff <(block sql text) <(./tables)
}

the_manual_has_no_dead_link() {
    local page link
    find "$work"/{installed,tarball,deb/usr}/share/doc/tarn -name '*.md' >pages
    [[ -s pages ]]
    while read -r page; do
        while read -r link; do
            [[ -e ${page%/*}/$link ]]
        done < <(awk '/^```/ { code = !code } !code' "$page" | grep -oP '\]\(\K(?!https?:)[^)#]+')
    done <pages
}

the_man_page_is_whole() {
    [[ -z $(groff -man -ww -z "$work/installed/share/man/man1/tarn.1" 2>&1) ]]
    [[ $(zcat "$work/deb/usr/share/man/man1/tarn.1.gz" | groff -man -Tascii -P-cbou) == *"tarn restore FILE DIR"*"--archive"* ]]
}

the_package_can_be_installed() {
    apt-get install --simulate "$work"/packages/*.deb
}

checks=(with_bazel the_examples_build)
for compiler in gcc clang; do
    checks+=("with_pkg_config "{installed,tarball,deb/usr}" $compiler" "with_the_shared_library $compiler" "with_cmake $compiler")
done
checks+=(the_ecs_needs_no_other_library each_library_links_whole_into_a_plugin each_header_stands_alone
    the_shared_library_has_the_public_symbols_and_no_other the_backend_of_the_manual_conforms
    the_tables_of_the_manual_link the_manual_has_no_dead_link the_man_page_is_whole the_package_can_be_installed)

# In the background, and not in a condition, so that any failed command ends a check.
run_check() {
    local folder
    folder=$(mktemp -d "$work/check.XXXXXX")
    (
        cd "$folder"
        set -x
        "$@"
    ) &>"$folder.log" &
    if wait $!; then
        echo "ok     $*"
    else
        printf 'FAILED %s\n%s\n' "$*" "$(tail -n 30 "$folder.log" | sed 's/^/    /')"
    fi
}

for check in "${checks[@]}"; do
    [[ $check == *"${1:-}"* ]] || continue
    read -ra words <<<"$check"
    while (($(jobs -rp | wc -l) >= $(nproc))); do wait -n; done
    run_check "${words[@]}" >>"$work/results" &
done
wait
cat "$work/results"
print_total "$(grep -c '^ok' "$work/results")" "$(grep -c '^FAILED' "$work/results")"
