#!/bin/sh
# Usage: python.sh SCRIPT
# Runs a TAP test that is written in Python.
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null; then
    echo '1..0 # SKIP there is no Python 3.9 or later'
    exit 0
fi
export PYTHONPATH="${top_srcdir:?}/tests/support/trace"
exec python3 -B "$1"
