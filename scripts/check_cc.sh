#!/usr/bin/env bash
# Builds an example with `./dev cc` from another folder, as the README tells a new user to, and runs it.
set -euo pipefail

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
"$top/dev" cc "$top"/examples/bank/*.c -o bank
./bank world --seconds 1 >/dev/null
./bank world --check
