#!/usr/bin/env bash
# Runs the programs that the README and the guide show, and compares what they print with what those say.
set -euo pipefail

readme=$(realpath "$1") guide=$(realpath "$2") page=$(realpath "$3")
cd "$(mktemp -d "$TEST_TMPDIR/run.XXXXXX")"

diff <(printf 'tick 1\ntick 2\n') <("$readme" && "$readme" || echo "failed")

fence='```'
sed -n "/^${fence}text\$/,/^${fence}\$/{/^${fence}/!p}" "$page" >expected
[[ -s expected ]]
"$guide" >actual
diff expected actual
