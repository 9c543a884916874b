#!/bin/sh
# The CUDA module with the real NVRTC, on a mock of older and newer drivers and GPUs.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

if [ ! -f tests/device/cuda/.libs/mock-driver.so ]; then
    echo '1..0 # SKIP the mock driver needs the headers of a CUDA toolkit'
    exit 0
fi
for driver in mock-driver before-12-3; do
    mkdir "$work/$driver"
    ln -s "$PWD/tests/device/cuda/.libs/$driver.so" "$work/$driver/libcuda.so.1"
done
own_path=${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export LD_LIBRARY_PATH="$work/mock-driver$own_path" MOCK_CUDA_LOG="$work/log" HIP_VISIBLE_DEVICES=-1
unset CUDA_VISIBLE_DEVICES

# chooses DEVICE VARIABLE=VALUE...: both of the program's contexts choose that device.
chooses() {
    wanted=$1
    shift
    : >"$work/log"
    env "$@" tests/device/cuda/default-device >"$work/out" 2>"$work/err"
    status=$?
    cat "$work/out" "$work/err"
    sort -u "$work/log"
    [ "$status" = 0 ] && [ "$(sort -u "$work/out")" = "$wanted" ]
}

silently_chooses() {
    chooses "$@" && [ ! -s "$work/err" ]
}

# says_once PATTERN DEVICE VARIABLE=VALUE...
says_once() {
    pattern=$1
    shift
    chooses "$@" && [ "$(wc -l <"$work/err")" = 1 ] && grep -q "^weft: .*$pattern" "$work/err"
}

logged() {
    grep -qx "$1" "$work/log"
}

too_old='cuda:0 cannot be used: NVRTC .* cannot compile for sm_20'

refuses_a_named_gpu() {
    ! chooses cuda:0 MOCK_CUDA_DEVICES=20 WEFT_DEVICE="$1" && [ "$(wc -l <"$work/err")" = 1 ] &&
        grep -q "$too_old" "$work/err"
}

loads_machine_code() {
    silently_chooses cuda:0 MOCK_CUDA_DEVICES=80 && logged 'load machine code' && ! grep PTX "$work/log"
}

loads_ptx() {
    silently_chooses cuda:0 MOCK_CUDA_DEVICES=990 && logged 'load PTX' &&
        logged 'load PTX unoptimised' && ! grep 'machine code\|nonsense' "$work/log"
}

check 'a GPU that NVRTC knows gets machine code' loads_machine_code
check 'a GPU newer than NVRTC gets PTX' loads_ptx
check 'auto passes over a GPU older than NVRTC, and says why once' \
    says_once "$too_old" cpu MOCK_CUDA_DEVICES=20
check 'it takes the next GPU instead' says_once "$too_old" cuda:1 MOCK_CUDA_DEVICES='20 80'
check 'any leaves the GPU out too' says_once "$too_old" cpu+cuda:1 MOCK_CUDA_DEVICES='20 80' WEFT_DEVICE=any
check 'naming the GPU is an error' refuses_a_named_gpu cuda
check 'so is insisting on a GPU' refuses_a_named_gpu gpu
check 'auto says that the driver is too old' \
    says_once 'driver is for CUDA 10.2' cpu MOCK_CUDA_DEVICES=80 MOCK_CUDA_VERSION=10020
check 'any says so too' \
    says_once 'driver is for CUDA 10.2' cpu MOCK_CUDA_DEVICES=80 MOCK_CUDA_VERSION=10020 WEFT_DEVICE=any
check 'a driver with no GPU causes no message' silently_chooses cpu MOCK_CUDA_DEVICES=
check 'nor does an old one' silently_chooses cpu MOCK_CUDA_DEVICES= MOCK_CUDA_VERSION=10020
check 'nor do hidden GPUs' silently_chooses cpu MOCK_CUDA_DEVICES=20 CUDA_VISIBLE_DEVICES=
check 'nor does a GPU that the program did not ask for' silently_chooses cpu MOCK_CUDA_DEVICES=20 WEFT_DEVICE=cpu

# passes_captures DRIVER
passes_captures() {
    LD_LIBRARY_PATH="$work/$1$own_path" MOCK_CUDA_DEVICES=80 WEFT_TEST_CASE='[cuda:0]' \
        tests/device/cuda/stream-capture >"$work/out" 2>&1
    status=$?
    cat "$work/out"
    [ "$status" = 0 ] && grep '^ok' "$work/out" | grep -qv SKIP
}

# A toolkit from before 12.3 builds no graphs with either driver.
replays_alike_without_the_late_calls() {
    silently_chooses cuda:0 MOCK_CUDA_DEVICES=90 && graphs=$(grep -c 'launch graph' "$work/log")
    silently_chooses cuda:0 MOCK_CUDA_DEVICES=90 LD_LIBRARY_PATH="$work/before-12-3$own_path" &&
        [ "$(grep -c 'launch graph' "$work/log")" = "$graphs" ]
}

check "Weft's captures and the program's leave each other alone" passes_captures mock-driver
check 'a driver from before 12.3 runs the same graphs' replays_alike_without_the_late_calls
check 'and calls capturable bodies' passes_captures before-12-3

checks_without_the_driver() {
    chooses cpu MOCK_CUDA_DEVICES=80 WEFT_DEVICE=cpu WEFT_CHECK=1 WEFT_CACHE="$work/checked" &&
        grep -aq '^// NVRTC' "$work"/checked/*.code && ! logged init
}

check 'check=1 on the CPU compiles with NVRTC, and leaves the driver uninitialised' checks_without_the_driver

# Without its cache and LD_LIBRARY_PATH, the loader knows only the system's own folders.
compiles_off_the_loaders_path() {
    echo 'extern "C" __global__ void k() {}' >"$work/empty.cu"
    LD_LIBRARY_PATH=$PWD/.libs WEFT_CACHE=off "$loader" --inhibit-cache \
        .libs/weft-compile sm_80 "$work/empty.cu"
}

loader=$(ldd .libs/weft-compile 2>/dev/null | awk '$1 ~ /^\/.*\/ld-/ { print $1 }')
if grep -qsE '__[at]san_init' .libs/weft-compile; then
    skip "a toolkit outside the loader's path" 'the sanitizers do not work when the loader is run by hand'
elif [ -n "$loader" ]; then
    check "NVRTC finds its built-in code in a toolkit outside the loader's path" compiles_off_the_loaders_path
else
    skip "a toolkit outside the loader's path" 'weft-compile is not linked dynamically'
fi
finish
