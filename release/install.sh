#!/usr/bin/env bash
# install.sh PREFIX: builds Tarn, and copies all that its users need there. No file names the prefix, so it can move.
set -euo pipefail
source scripts/common.sh
source release/libraries.sh
source release/metadata.sh

prefix=$1
mkdir -p "$prefix" || die "cannot make $prefix"
[[ -w $prefix ]] || die "cannot write in $prefix; choose another prefix, or install the .deb of ./dev package"
umask 022
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage"/{bin,include/tarn,lib/{pkgconfig,cmake/tarn},share/{man/man1,doc/tarn}}

read -ra targets <<<"${TARGETS[*]}"
bazel_do build --ui_event_filters=-info --show_result=0 "${targets[@]}" //tools/cli:tarn >&2
built=$(bazel_do info bazel-bin 2>/dev/null)

# The merge script of ar cannot quote a path, so it works on copies.
merge_archives() (
    cd "$stage/lib"
    local target script="create libtarn-$1.a"
    for target in ${TARGETS[$1]}; do
        target=${target#//}
        cp "$built/${target%:*}/lib${target#*:}.a" "part-${target#*:}.a"
        script+=$'\n'"addlib part-${target#*:}.a"
    done
    printf '%s\n' "$script" save end | ar -MD
    rm -f part-*.a
)

link_shared_library() {
    local name system archives=() libraries=()
    for name in "${ENGINE[@]}"; do
        archives+=("$stage/lib/libtarn-$name.a")
        for system in ${SYSTEM[$name]}; do libraries+=("-l$system"); done
    done
    awk 'BEGIN { print "{ global:" } /^(function|variable) / { print $2 ";" } END { print "local: *; };" }' \
        release/interface.txt >"$stage/exports"
    "${CC:-gcc}" -shared -o "$stage/lib/libtarn.so.$VERSION" -Wl,-soname,$SONAME,--version-script="$stage/exports" \
        -Wl,--no-undefined,-Bsymbolic-functions,-z,relro,--as-needed \
        -Wl,--whole-archive "${archives[@]}" -Wl,--no-whole-archive "${libraries[@]}"
    rm "$stage/exports"
    ln -s "libtarn.so.$VERSION" "$stage/lib/$SONAME"
    ln -s $SONAME "$stage/lib/libtarn.so"
}

headers_of "${LIBRARIES[@]}" | xargs install -m 644 -t "$stage/include/tarn" include/tarn/tarn.h
for name in "${LIBRARIES[@]}"; do merge_archives "$name"; done
link_shared_library
write_pkg_config "$stage/lib/pkgconfig"
write_cmake_package "$stage/lib/cmake/tarn"
install "$built/tools/cli/tarn" "$stage/bin"
"$stage/bin/tarn" help --man >"$stage/share/man/man1/tarn.1"
install -m 644 -t "$stage/share/doc/tarn" README.md CONTRIBUTING.md LICENSE
install -D -m 644 -t "$stage/share/doc/tarn/docs" docs/*.{md,svg}
for file in examples/README.md examples/*.h examples/*/*.[ch] release/consumer/*.[ch]; do
    [[ $file == examples/tests/* ]] || install -D -m 644 "$file" "$stage/share/doc/tarn/$file"
done

# A program that is running keeps its old files.
cp -R --remove-destination "$stage"/* "$prefix"
say "installed Tarn $VERSION in $prefix"
