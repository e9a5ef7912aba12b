#!/bin/sh
# Runs a program without address randomisation, where the system allows that. Older sanitizer runtimes
# crash at start on kernels that randomise more than 28 bits.
if setarch -R true 2>/dev/null; then
    exec setarch -R "$@"
fi
exec "$@"
