#!/bin/sh
# Compiling on a machine with no GPU, with the real compilers:
# the option `sources`, weft-compile and check=1.
# shellcheck source=tests/device/hip/common.sh
. "${top_srcdir:?}/tests/device/hip/common.sh"

sources=$work/new/sources
echo 'extern "C" __global__ void k() {}' >"$work/good.cu"
echo 'int x = not_declared;' >"$work/bad.cu"

saves_each_kind() {
    save_sources "$sources" && ls "$sources" &&
        for name in number take_last fused weft_builtins weft_scan; do
            ls "$sources/$name"-*.cu || return
        done && grep -q 'i0 + i1 \* weft->args->p0.pitch\[1\]' "$sources"/number-*.cu
}

saves_the_same_again() {
    before=$(ls "$sources") && save_sources "$sources" && [ "$(ls "$sources")" = "$before" ]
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

check 'a first run on sim saves kernels, layouts, fusions, scans and built-in kernels' saves_each_kind
check 'a second one adds nothing' saves_the_same_again
check 'kernels that ran on the CPU are saved too' saves_kernels_of_the_cpu
check 'weft-compile needs a file' refuses 2 '^Usage: weft-compile' gfx90a
check 'it names a bad -j' refuses 2 '-j takes' -j 0 gfx90a "$work/good.cu"
check 'it names a bad target' refuses 1 "'vega' is no target" vega "$work/good.cu"
check 'it names a missing file' refuses 1 'absent.cu: No such file' gfx90a "$work/absent.cu"
check 'it names a file that is not text' refuses 1 'not text' gfx90a /bin/sh
check 'it names a folder' refuses 1 'Is a directory' gfx90a "$work"

guarded_job=tests/kernel/guarded-job

# has_guards_after TARGETS: a job with no compiler finds its guards in the cache.
has_guards_after() (
    # shellcheck disable=SC2030,SC2031 # Each function has its own.
    export WEFT_CACHE="$work/for-$1" WEFT_DEVICE=cpu
    WEFT_CC=off WEFT_SOURCES=$work/guarded $guarded_job right &&
        ./weft-compile "$1" "$work/guarded"/* && WEFT_CC=off $guarded_job stray
)

# compiles COUNT TARGETS FILE...
compiles() {
    count=$1
    shift
    ./weft-compile "$@" | tee "$work/out" && grep -qx "$count of $count compiled" "$work/out"
}

# explains ARGUMENT...
explains() {
    ./weft-compile --explain "$@" >"$work/out" && cat "$work/out" &&
        grep -q "^Kernel 'gather' at .*guarded-job.c:[0-9]*, over \[0, " "$work/out" &&
        grep -q 'reads  *at\[i\]: proved' "$work/out" &&
        grep -q 'reads  *x\[<data>\]: guarded' "$work/out" &&
        grep -q 'Iterations may meet in its updates' "$work/out" &&
        grep -q 'weft_k_guarded_x' "$work/out"
}

explains_a_program() (
    export TMPDIR="$work/a b"
    mkdir "$TMPDIR" && explains sh -c "echo chatter && $guarded_job right" --help &&
        ! grep chatter "$work/out" && rmdir "$TMPDIR"
)

explains_a_program_that_fails() {
    refuses 1 'ended with the status 3' --explain sh -c "$guarded_job right; exit 3" >"$work/out" &&
        grep -q "^Kernel 'gather'" "$work/out"
}

check 'a job with no compiler has guards after weft-compile host' has_guards_after host
if [ "$(uname -m)" = x86_64 ]; then
    check 'or after all the levels of x86-64' has_guards_after x86-64,x86-64-v3,x86-64-v4
else
    skip 'the levels of x86-64' 'this is another processor'
fi
check 'a GPU passes over the files for the host' compiles 0 gfx90a "$work/guarded"/*.c "$work/guarded"/*.txt
check 'it names a bad target for the host' refuses 1 "'x86-64-v9' is no target" x86-64-v9 "$work/guarded"/*
check '--explain shows a folder' explains "$work/guarded"
check 'or its files' explains "$work/guarded"/*
check 'or runs a program, and leaves nothing behind' explains_a_program
check 'even a program that fails' explains_a_program_that_fails
check 'it names a missing program' refuses 1 'absent: No such file' --explain "$work/absent"
check 'it names a missing explanation' refuses 1 'absent.txt: No such' --explain "$work/absent.txt"
check 'it says if no kernel was launched' refuses 1 'launched no kernel' --explain true
check 'or if none was saved' refuses 1 'no explanation here' --explain "$work/good.cu"
check 'it needs something to explain' refuses 2 '--explain takes' --explain

goes_on_after_a_bad_file() (
    # shellcheck disable=SC2031 # Each function has its own.
    export WEFT_CACHE="$work/partly-$1"
    refuses 1 "bad.cu: .* $1" "$1" "$work/bad.cu" "$work/good.cu" >"$work/out"
    cat "$work/out"
    grep -q not_declared "$work/out" && grep -q '^1 of 2 compiled' "$work/out" &&
        ls "$work/partly-$1"/*.code
)

if [ -n "${CUDA_LIBDIR:-}" ]; then
    check 'one command serves a GPU and the host' has_guards_after sm_90,host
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

# has_lanes TARGET LANES BYTE: checks the width of a wavefront, both in Weft's source and in the
# metadata of the code that hiprtc made from it. BYTE is the width as the metadata encodes it.
has_lanes() {
    { cat "$sources"/weft_scan-*.cu && echo "static_assert(LANES == $2);"; } >"$work/lanes.cu" &&
        WEFT_CACHE=$work/$1 ./weft-compile "$1" "$work/lanes.cu" &&
        grep -aqF ".wavefront_size$3" "$work/$1"/*.code
}

# has_residency TARGET NUMBER: checks the launch bounds of a kernel that asks for 6 blocks of 128
# threads.
has_residency() {
    # The kernel is saved both with and without its policy, under names that are hashes.
    file=$(grep -l '__launch_bounds__(WEFT_THREADS, WEFT_RESIDENCY)' "$sources"/take_last-*.cu | head -n 1)
    [ -n "$file" ] &&
        { cat "$file" && echo "static_assert(WEFT_RESIDENCY == $2);"; } >"$work/resident.cu" &&
        WEFT_CACHE=off ./weft-compile "$1" "$work/resident.cu"
}

check_uses_hiprtc() {
    WEFT_CACHE=$work/checked WEFT_DEVICE=cpu WEFT_CHECK=1 examples/matmul 8 &&
        grep -aq '^// hiprtc .* for gfx90a$' "$work"/checked/*.code
}

# If the runtime lacked a function that the module needs, weft-info would give another reason.
says_why_there_is_no_gpu() {
    ./weft-info | grep -E '^ +hip +(available$|missing: .*the HIP runtime finds no GPU)'
}

check 'a bad file fails with the log of hiprtc, and the rest compile' goes_on_after_a_bad_file gfx90a
check 'gfx90a has 64 lanes' has_lanes gfx90a 64 '@'
check 'gfx1030 has 32 lanes' has_lanes gfx1030 32 ' '
check 'min_blocks becomes 12 wavefronts of 64 on four execution units' has_residency gfx90a 3
check 'or 24 wavefronts of 32' has_residency gfx1030 6
check 'check=1 compiles with hiprtc' check_uses_hiprtc
check 'the runtime loads, and finds a GPU or says that it does not' says_why_there_is_no_gpu
finish
