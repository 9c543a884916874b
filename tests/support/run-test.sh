#!/bin/sh
# Usage: run-test.sh CACHE COMMAND...
# Runs one TAP test free of the user's Weft and OpenMP options, for at most WEFT_TEST_SECONDS.
set -u

for name in $(env | sed -n '/^WEFT_TEST_/d; s/^\(\(WEFT\|OMP\|GOMP\|KMP\)_[A-Z0-9_]*\)=.*/\1/p'); do
    unset "$name"
done
export WEFT_CACHE="$1" WEFT_SOURCES="${WEFT_TEST_SOURCES:-}"
shift

seconds=${WEFT_TEST_SECONDS:-300}
timeout --kill-after=10 "$seconds" "$@"
status=$?
case $status in
124) printf '\nnot ok - timed out after %s seconds\n' "$seconds" ;;
137) printf '\nnot ok - killed: out of memory, or timed out after %s seconds\n' "$seconds" ;;
esac
exit $status
