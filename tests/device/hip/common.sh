# shellcheck shell=sh
# For the tests of the HIP module. HIP_PLATFORM is amd, nvidia or empty.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

# Puts the emulator where the module looks for ROCm.
use_the_emulator() {
    if [ ! -f tests/device/hip/.libs/emulator.so ]; then
        echo "1..0 # SKIP the emulator needs ROCm's headers and a C++17 compiler"
        exit 0
    fi
    for name in libamdhip64 libhiprtc; do
        ln -s "$PWD/tests/device/hip/.libs/emulator.so" "$work/$name.so.${HIP_MAJOR:?}"
    done
    export LD_LIBRARY_PATH="$work${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    export WEFT_CACHE="$work/cache" CUDA_VISIBLE_DEVICES=
}

# passes PROGRAM TEXT: the cases whose titles hold the text pass, and some were not skipped.
passes() {
    WEFT_TEST_CASE=$2 "tests/$1" >"$work/cases" 2>&1
    status=$?
    cat "$work/cases"
    [ "$status" = 0 ] && grep '^ok' "$work/cases" | grep -qv SKIP
}

# save_sources FOLDER: runs the job on sim, which saves its GPU sources in the folder.
save_sources() {
    WEFT_DEVICE=sim WEFT_SOURCES=$1 tests/device/hip/precompiled-job 10
}

# job_compiles_nothing TARGET: after weft-compile, jobs on the first GPU find all their code in the
# cache. That GPU must be a TARGET. One job has long launches, unlike the run that saved the sources.
job_compiles_nothing() (
    # shellcheck disable=SC2030 # It is meant for this function alone.
    export WEFT_CACHE="$work/ahead"
    save_sources "$work/job" && ./weft-compile "$1" "$work/job"/* && before=$(ls -i "$WEFT_CACHE") &&
        tests/device/hip/precompiled-job 1000 && tests/device/hip/precompiled-job 600000 && [ "$(ls -i "$WEFT_CACHE")" = "$before" ]
)
