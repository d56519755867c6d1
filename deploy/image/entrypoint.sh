#!/bin/sh
# Runs `panemine` on the kernels that the image holds.
set -eu
home=$(dirname "$0")
. "$home/cpu.sh"

# numba won't read a cache that it can't write to, and the root file system may be read-only.
export NUMBA_CACHE_DIR="${TMPDIR:-/tmp}/panemine-kernels"
mkdir -p "$NUMBA_CACHE_DIR"
cp -R "$home/kernels/." "$NUMBA_CACHE_DIR"

exec "$home/bin/panemine" "$@"
