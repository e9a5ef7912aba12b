#!/usr/bin/env bash
# Proves that a failed check fails its program, says why, and reaches the JUnit report.
set -euo pipefail

program=$1
xml=$TEST_TMPDIR/report.xml
folders=$TEST_TMPDIR/folders
mkdir -p "$folders"
unset TESTBRIDGE_TEST_ONLY

run() {
    name=$1 status=0
    output=$(XML_OUTPUT_FILE=$xml TEST_TMPDIR=$folders "$program" "$name" 2>&1) || status=$?
}

wrong() {
    printf '%s: %s. It printed:\n%s\n' "$name" "$1" "$output"
    exit 1
}

# fails CASE TEXT...
fails() {
    run "$1"
    ((status == 1)) || wrong "the status is $status"
    grep -q '<failure' "$xml" || wrong "the report has no failure"
    for text in "${@:2}"; do
        [[ $output == *"$text"* ]] || wrong "\"$text\" is missing"
    done
}

lacks() {
    [[ $output != *"$1"* ]] || wrong "\"$1\" is there"
}

fails check 'harness_failures.c:' '1 > 2' 'went on'
fails require '1 > 2'
lacks 'went on'
fails check_eq '-1 != 18446744073709551615'
fails require_eq '42 != 41'
lacks 'went on'
fails check_str '"tarn"' '"tar"'
fails check_contains '"lake"'
fails check_mem 'byte 3 of 4: 0x6e != 0x74'
fails notes 'seed 99' 'step 99'
lacks 'step 98'
fails no_check 'made no check'
fails thread 'unused != NULL'
fails child '1 != 0'
fails folder 'access(path'
[[ -z $(ls -A "$folders") ]] || wrong "its folder is still there"
fails variants/bad '"bad"'
run variants/good
[[ $status == 0 && $output == *'ok     variants/good'* ]] || wrong "it did not pass"
