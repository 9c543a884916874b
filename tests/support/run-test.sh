#!/bin/sh
# Usage: run-test.sh CACHE COMMAND...
# Runs one TAP test without the user's Weft and OpenMP options, for at most WEFT_TEST_SECONDS.
set -uf

for name in $(env | sed -n '/^WEFT_TEST_/d; s/^\(\(WEFT\|OMP\|GOMP\|KMP\)_[A-Z0-9_]*\)=.*/\1/p'); do
    unset "$name"
done
export WEFT_CACHE="${WEFT_TEST_CACHE:-$1}" WEFT_SOURCES="${WEFT_TEST_SOURCES:-}"
# Under load a traced test may take a second, and would then measure its devices.
export WEFT_ROOFLINE=0
shift

for test; do :; done
for pattern in ${WEFT_TEST_OMIT:-}; do
    # shellcheck disable=SC2254 # It is a pattern.
    case /$test in
    */tests/$pattern) echo '1..0 # SKIP WEFT_TEST_OMIT names it' && exit 0 ;;
    esac
done

seconds=${WEFT_TEST_SECONDS:-300}
timeout --kill-after=10 "$seconds" "$@"
status=$?
case $status in
124) printf '\nnot ok - timed out after %s seconds\n' "$seconds" ;;
137) printf '\nnot ok - killed: out of memory, or timed out after %s seconds\n' "$seconds" ;;
esac
echo '# Processor time, user and system, of this shell and of the test:'
times
exit $status
