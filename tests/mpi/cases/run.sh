#!/bin/sh
# Usage: run.sh FILE
# Runs the cases of one source file of this folder, on 8 ranks.
if [ ! -x tests/mpi/cases/cases ] || [ -z "${MPIEXEC:-}" ]; then
    echo '1..0 # SKIP configure found no MPI, or no mpirun'
    exit 0
fi
exec sh "${top_srcdir:?}/tests/mpi/mpirun.sh" 8 env WEFT_TEST_FILE="${1##*/}" tests/mpi/cases/cases
