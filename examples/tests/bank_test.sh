#!/usr/bin/env bash
# What bank counts, and what its check accepts.
source examples/tests/common.sh

test_the_count_is_exactly_what_was_acknowledged_over_several_runs() {
    local backend first second
    for backend in native lmdb; do
        "$bank" "$dir-$backend" --threads 16 --seconds 1 --backend $backend >"$scratch/output"
        first=$(last_number acked)
        ((first > 0)) || fail "no transfer was made"
        "$bank" "$dir-$backend" --threads 3 --seconds 0 --backend $backend >"$scratch/output"
        second=$(last_number acked)
        ((second >= first)) || fail "acked fell from $first to $second"
        same "$("$bank" "$dir-$backend" --check)" "count $second"
    done
}

test_the_check_fails_if_gold_has_changed() {
    "$bank" "$dir" --seconds 0 >/dev/null
    "$tamper" "$dir" alter Wallet
    refuses "should be 500000" "$bank" "$dir" --check
}

test_the_check_creates_no_world() {
    refuses "$dir" "$bank" "$dir" --check
    [[ ! -e $dir ]] || fail "the check created $dir"
    mkdir "$dir"
    refuses "there is no world" "$bank" "$dir" --check
    same "$(ls -A "$dir")" ''
}

test_the_check_changes_no_byte_of_a_killed_world() {
    local before
    start "$bank" "$dir" --seconds 1000
    await '^acked [1-9]'
    strike
    before=$(fingerprint "$dir")
    "$bank" "$dir" --check >/dev/null
    same "$(fingerprint "$dir")" "$before"
}

run_tests
