#!/usr/bin/env bash
# demo.sh HARBOR: shows that a simulation killed part-way ends exactly as an undisturbed one does.
set -euo pipefail
source scripts/common.sh

TICKS=600
PATIENCE_SECONDS=300

harbor=$1
scratch=$(mktemp -d)
victim=
clean_up() {
    if [[ $victim ]]; then { kill -KILL "$victim" && wait "$victim"; } 2>/dev/null || true; fi
    rm -rf "$scratch"
}
trap clean_up EXIT

# Runs the world of that name to its end. Sets `output` to what it printed, and `ending` to the last line.
run_to_end() {
    output=$(timeout --foreground "$PATIENCE_SECONDS" "$harbor" "$scratch/$1" --ticks "$TICKS") ||
        die "harbor failed with status $?"
    ending=${output##*$'\n'}
    [[ $ending =~ ^tick\ $TICKS\ digest\ [[:xdigit:]]+$ ]] || die "harbor ended with '$ending', not a digest"
}

# Kills the world of that name a third of the way in. Sets `durable` to the last tick it called durable.
run_and_kill() {
    local line killed='' status=0
    mkfifo "$scratch/pipe"
    "$harbor" "$scratch/$1" --ticks "$TICKS" >"$scratch/pipe" &
    victim=$!
    # Reading goes on after the kill, because the pipe may hold later promises. The shell's own notice of
    # the kill is hidden.
    {
        while read -r -t "$PATIENCE_SECONDS" line; do
            [[ $line =~ ^durable\ tick\ ([0-9]+)$ ]] || continue
            durable=${BASH_REMATCH[1]}
            if [[ ! $killed ]] && ((durable >= TICKS / 3)) && kill -KILL "$victim"; then killed=yes; fi
        done <"$scratch/pipe"
        if [[ $killed ]]; then wait "$victim" || status=$?; fi
    } 2>/dev/null
    ((status == 128 + 9)) || die "harbor stopped before it could be killed"
    victim=
}

echo "1. Run a harbor for $TICKS ticks, undisturbed."
run_to_end calm
expected=$ending
echo "     $expected"

echo "2. Run a new one, and kill it with SIGKILL about a third of the way in."
run_and_kill stormy
echo "     durable tick $durable"
echo "     (killed)"

echo "3. Run that one again."
run_to_end stormy
[[ $output =~ resumed\ at\ tick\ ([0-9]+) ]] || die "harbor did not resume"
resumed=${BASH_REMATCH[1]}
echo "     resumed at tick $resumed"
echo "     $ending"

((resumed >= durable)) || die "tick $durable was reported durable, and was lost"
((resumed < TICKS)) || die "the kill came too late to interrupt anything"
[[ $ending == "$expected" ]] || die "the digests differ"
echo "It lost no durable tick, and ended with the same digest as the undisturbed run."
