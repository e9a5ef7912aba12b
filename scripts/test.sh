#!/usr/bin/env bash
# Runs `bazel test` with the arguments, and ends with a count of test cases.
set -euo pipefail
source scripts/common.sh

events=$(mktemp)
trap 'rm -f "$events"' EXIT

# Prints "STATUS REPORT" for each test program that ran, and "UNBUILT" for each target that did not build.
outcomes() {
    jq -r '
        if .testResult then
            [.testResult.status, (.testResult.testActionOutput[]? | select(.name == "test.xml") | .uri)]
            | join(" ")
        elif .id.targetCompleted and (.completed.success | not) and .aborted.reason != "SKIPPED" then
            "UNBUILT"
        else empty end' "$events"
}

# Prints how many cases of a JUnit report passed and failed. CDATA holds a program's own output.
count_cases() {
    awk '
        /<!\[CDATA\[/ { quoting = 1 }
        !quoting && /^ *<testcase / { cases++; counted = 0 }
        !quoting && /<(failure|error)[ >]/ && !counted { failed++; counted = 1 }
        /\]\]>/ { quoting = 0 }
        END { print cases - failed, failed + 0 }' "$1"
}

status=0
bazel_do test --keep_going --build_event_json_file="$events" "$@" || status=$?
# Bazel has refused the command line, and said why.
((status != 2)) || exit 2

passed=0 failed=0
while read -r outcome uri; do
    path=${uri#file://} good=0 bad=0
    printf -v report %b "${path//%/\\x}"
    if [[ -f $report ]]; then read -r good bad < <(count_cases "$report"); fi
    # A crash or a timeout leaves no report, and a leak is found after the report is written.
    if [[ $outcome != PASSED ]] && ((bad == 0)); then bad=1; fi
    passed=$((passed + good)) failed=$((failed + bad))
done < <(outcomes)

# A broken BUILD file, for one, fails no particular target.
if ((status != 0 && failed == 0)); then failed=1; fi
if ((passed + failed == 0)); then
    say "no test case ran"
    failed=1
fi
print_total "$passed" "$failed"
