#!/bin/sh
# How the ranks of a machine divide its GPUs, on the mock for NVIDIA's driver.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

if [ ! -x tests/mpi/gpu-assignment ] || [ -z "${MPIEXEC:-}" ]; then
    echo '1..0 # SKIP configure found no MPI, or no mpirun'
    exit 0
fi
if [ ! -f tests/device/cuda/.libs/mock-driver.so ]; then
    echo '1..0 # SKIP the mock driver needs the headers of a CUDA toolkit'
    exit 0
fi
ln -s "$PWD/tests/device/cuda/.libs/mock-driver.so" "$work/libcuda.so.1"
export LD_LIBRARY_PATH="$work${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export MOCK_CUDA_DEVICES='80 80 80 80' HIP_VISIBLE_DEVICES=-1

# An MPI with CUDA support must not use the mock, which has few of the driver's calls.
export OMPI_MCA_opal_cuda_support=0 OMPI_MCA_accelerator=null MPIR_CVAR_ENABLE_GPU=0

# divides DEVICE WANTED VISIBLE...: with that option `device`, and one rank for each VISIBLE.
divides() {
    device=$1 wanted=$2
    shift 2
    sh "$top_srcdir/tests/mpi/mpirun.sh" $# env WEFT_DEVICE="$device" tests/mpi/gpu-assignment "$@" \
        >"$work/out"
    status=$?
    cat "$work/out"
    [ "$status" = 0 ] && [ "$(cat "$work/out")" = "$wanted" ]
}

both='[cuda:0 cpu+cuda:0+cuda:1]'
check 'ranks keep the GPUs that only they see' divides auto "$both $both" 0,1 2,3
check 'also if the context was opened for the CPU' divides cpu "$both $both" 0,1 2,3
check 'ranks that see the same GPUs take them in turn' \
    divides auto '[cuda:0 cpu+cuda:0+cuda:2] [cuda:1 cpu+cuda:1+cuda:3]' 0,1,2,3 0,1,2,3
check 'a GPU that has two ordinals is still one GPU' \
    divides any '[cuda:0 cpu+cuda:0] [cuda:0 cpu+cuda:0]' 0,1 1,0
check 'a rank leaves a shared GPU to one that has no other' \
    divides auto "[cuda:1 cpu+cuda:1] [cuda:0 cpu+cuda:0] $both" 0,1 0 2,3
finish
