#!/usr/bin/env bash
# arm.sh [BAZEL_ARG...]: compiles every library for 64-bit Arm, and runs the layers' tests under qemu-user.
set -euo pipefail
source scripts/common.sh
source scripts/packages.sh
source release/libraries.sh

need "${TEST_PACKAGES[@]}" g++-aarch64-linux-gnu lld qemu-user lib{stdc++6,{aio,lmdb,zstd,sqlite3,jansson}-dev}:arm64
read -ra libraries <<<"${TARGETS[*]}"
(($#)) || set -- //{foundation,storage,revision,ecs,txn,durability,query,runtime,backends}/... //tests/released/...
exec scripts/test.sh --config=arm --test_lang_filters=cc "${libraries[@]}" "$@"
