#!/bin/sh
# The cases of tests/mpi/*.c, on 8 ranks.
if [ ! -x tests/mpi/cases ] || [ -z "${MPIEXEC:-}" ]; then
    echo '1..0 # SKIP configure found no MPI, or no mpirun'
    exit 0
fi
exec sh "${top_srcdir:?}/tests/mpi/mpirun.sh" 8 tests/mpi/cases
