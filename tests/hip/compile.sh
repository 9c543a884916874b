#!/bin/sh
# Compiling with no card, by the real compilers: the option `sources`, weft-compile and check=1.
# shellcheck source=tests/hip/common.sh
. "${top_srcdir:?}/tests/hip/common.sh"

sources=$work/new/sources
echo 'extern "C" __global__ void k() {}' >"$work/good.cu"
echo 'int x = not_declared;' >"$work/bad.cu"

saves_each_kind() {
    rehearse "$sources" && ls "$sources" &&
        for name in number take_last fused weft_builtins weft_scan; do
            ls "$sources/$name"-*.cu || return
        done && grep -q 'weft_strided_rows<weft_type_0' "$sources"/number-*.cu
}

saves_the_same_again() {
    before=$(ls "$sources") && rehearse "$sources" && [ "$(ls "$sources")" = "$before" ]
}

saves_kernels_of_the_cpu() {
    WEFT_DEVICE=cpu WEFT_SOURCES=$work/cpu examples/matmul 8 && ls "$work"/cpu/by_tile-*.cu
}

# refuses STATUS PATTERN ARGUMENT...
refuses() {
    wanted=$1 pattern=$2
    shift 2
    ./weft-compile "$@" 2>"$work/err"
    status=$?
    cat "$work/err"
    [ "$status" = "$wanted" ] && grep -q -- "$pattern" "$work/err"
}

check 'a rehearsal on sim saves kernels, layouts, fusions, scans and built-in kernels' saves_each_kind
check 'a second one adds nothing' saves_the_same_again
check 'kernels that ran on the CPU are saved too' saves_kernels_of_the_cpu
check 'weft-compile needs a file' refuses 2 '^Usage: weft-compile' gfx90a
check 'it names a bad -j' refuses 2 '-j takes' -j 0 gfx90a "$work/good.cu"
check 'it names a bad target' refuses 1 "'vega' is no target" vega "$work/good.cu"
check 'it names a missing file' refuses 1 'absent.cu: No such file' gfx90a "$work/absent.cu"
check 'it names a file that is not text' refuses 1 'not text' gfx90a /bin/sh
check 'it names a folder' refuses 1 'Is a directory' gfx90a "$work"

goes_on_after_a_bad_file() (
    # shellcheck disable=SC2031 # Each function has its own.
    export WEFT_CACHE="$work/partly-$1"
    refuses 1 "bad.cu: .* $1" "$1" "$work/bad.cu" "$work/good.cu" >"$work/out"
    cat "$work/out"
    grep -q not_declared "$work/out" && grep -q '^1 of 2 compiled' "$work/out" &&
        ls "$work/partly-$1"/*.code
)

if [ -n "${CUDA_LIBDIR:-}" ]; then
    check 'a bad file fails with the log of NVRTC, and the rest compile' goes_on_after_a_bad_file sm_90
else
    skip 'NVRTC' 'the CUDA module was not built'
fi

target=$(./weft-info | awk -F', ' '$1 ~ /^ +(cuda|hip):0 / { print $(NF - 1); exit }')
case $target in
sm_* | gfx*) check "a job compiles nothing after weft-compile [$target]" job_compiles_nothing "$target" ;;
*) skip 'a job after weft-compile' 'there is no GPU with a target to name' ;;
esac

if [ "${HIP_PLATFORM:-}" != amd ]; then
    skip 'hiprtc' 'the HIP module was not built for ROCm'
    finish
    exit 0
fi

# has_lanes TARGET LANES BYTE: in Weft's code, and in the metadata of what hiprtc made of that.
has_lanes() {
    { cat "$sources"/weft_scan-*.cu && echo "static_assert(LANES == $2);"; } >"$work/lanes.cu" &&
        WEFT_CACHE=$work/$1 ./weft-compile "$1" "$work/lanes.cu" &&
        grep -aqF ".wavefront_size$3" "$work/$1"/*.code
}

check_uses_hiprtc() {
    WEFT_CACHE=$work/checked WEFT_DEVICE=cpu WEFT_CHECK=1 examples/matmul 8 &&
        grep -aq '^// hiprtc .* for gfx90a$' "$work"/checked/*.code
}

# A missing call would show here as another reason.
says_why_there_is_no_card() {
    ./weft-info | grep -E '^ +hip +(available$|missing: .*the HIP runtime finds no GPU)'
}

check 'a bad file fails with the log of hiprtc, and the rest compile' goes_on_after_a_bad_file gfx90a
check 'gfx90a has 64 lanes' has_lanes gfx90a 64 '@'
check 'gfx1030 has 32 lanes' has_lanes gfx1030 32 ' '
check 'check=1 compiles with hiprtc' check_uses_hiprtc
check 'the runtime loads, and finds a card or says that it does not' says_why_there_is_no_card
finish
