#!/usr/bin/env bash
# lint.sh check|format [PATH...]
#
# It does not use Bazel, so it waits for no build and works on code that is in no target yet.
set -euo pipefail
source scripts/common.sh

# The static analyser explores each function until it has made this many nodes. Nearly all of its time
# goes to the functions that reach the limit, as most tests do.
export SOURCE_NODES=75000 TEST_NODES=15000

tidy_file() {
    local file=$1 nodes=$SOURCE_NODES flags=(-D_GNU_SOURCE -pthread -iquote .) folder output
    for folder in */include */*/include; do
        if [[ -d $folder/tarn ]]; then flags+=(-I "$folder"); fi
    done
    flags+=(-I include)
    if [[ $file == *.c ]]; then flags+=(-std=gnu11); else flags+=(-std=c++17); fi
    if [[ ${ENTT_INCLUDE:-} ]]; then flags+=(-isystem "$ENTT_INCLUDE" -DTARN_HAVE_ENTT); fi
    if [[ /$file == */tests/* ]]; then nodes=$TEST_NODES; fi
    flags+=(-Xclang -analyzer-config -Xclang "max-nodes=$nodes")

    # Printed whole, so that parallel runs do not interleave.
    output=$(clang-tidy --quiet "$file" -- "${flags[@]}" 2>&1) && return
    grep -vE '^[0-9]+ (warning|error)s? .*generated\.$' <<<"$output"
    return 1
}
export -f tidy_file

# clang-tidy sees a header through a source that includes it. Prints one, the nearest if there are several.
source_including() {
    local name=${1##*include/}
    grep -rlsE --include='*.c' --include='*.cc' --include='*.cpp' --exclude-dir=out --exclude-dir='.?*' \
        "^#include [<\"]${name}[>\"]" "${1%.*}.c" "${1%%/*}" . | sed -n '1{s|^\./||;p}'
}

is_script() {
    [[ $1 == *.sh ]] || head -n 1 "$1" | grep -qaE '^#!.*[/ ](ba)?sh$'
}

mode=$1
shift
(($#)) || set -- .
sources=() headers=() scripts=()
while read -r file; do
    case $file in
    *.c | *.cc | *.cpp) sources+=("$file") ;;
    *.h | *.hpp) headers+=("$file") ;;
    *) if is_script "$file"; then scripts+=("$file"); fi ;;
    esac
done < <(project_files "$@")
code=("${sources[@]}" "${headers[@]}")

if [[ $mode == format ]]; then
    if ((${#code[@]})); then clang-format -i "${code[@]}"; fi
    exit
fi

for header in "${headers[@]}"; do
    mapfile -t -O "${#sources[@]}" sources < <(source_including "$header")
done

failed=()
if ((${#code[@]})); then clang-format --dry-run --Werror "${code[@]}" || failed+=(clang-format); fi
if ((${#scripts[@]})); then shellcheck --external-sources "${scripts[@]}" || failed+=(shellcheck); fi
if ((${#sources[@]})); then
    # shellcheck disable=SC2016
    printf '%s\n' "${sources[@]}" | sort -u |
        xargs -d '\n' -n 1 -P "$(nproc)" bash -c 'tidy_file "$1"' tidy || failed+=(clang-tidy)
fi
((${#failed[@]} == 0)) || die "lint failed: ${failed[*]}"
echo "lint is clean: ${#code[@]} C and C++ files, ${#scripts[@]} scripts"
