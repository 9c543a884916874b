#!/bin/sh
# Tries two of the mutants. `make stress-mutants` tries them all.
if ! command -v python3 >/dev/null; then
    echo '1..0 # SKIP python3 is not installed'
    exit 0
fi
exec python3 "${top_srcdir:?}/tests/model/mutants.py" \
    'a fragment that is split forgets its writer' 'a write leaves other copies valid'
