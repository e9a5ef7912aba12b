# shellcheck shell=bash
# What the scripts share. They all run from the top of the repository.

say() {
    echo "dev: $*" >&2
}

die() {
    say "$@"
    exit 1
}

refuse() {
    say "$*; see ./dev help"
    exit 2
}

bazel_plain() {
    local startup
    read -ra startup <<<"${TARN_BAZEL_STARTUP:-}"
    bazel "${startup[@]}" "$@"
}

# bazel_do COMMAND ARG..., for the commands that take build flags.
bazel_do() {
    local flags
    read -ra flags <<<"${TARN_BAZEL_FLAGS:-}"
    bazel_plain "$1" "${flags[@]}" "${@:2}"
}

bazel_query() {
    bazel_plain query --noshow_progress --ui_event_filters=-info "$1"
}

# Lists the files under the given paths, leaving out what Git and the builds have made.
project_files() {
    find "$@" \( -name .git -o -name .bazel -o -name .cache -o -path ./out \) -prune -o -type f -print |
        sed 's|^\./||' | sort -u
}

# The last line of a run of checks. Its status is theirs.
print_total() {
    echo "$1 passed, $2 failed"
    (($2 == 0))
}
