#!/bin/sh
# OpenMP's environment variables, with each compiler's runtime, linked in or loaded late.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

if readelf -d .libs/libweft.so | grep -q 'NEEDED.*san'; then
    echo '1..0 # SKIP a sanitized library cannot be loaded by a plain program'
    exit 0
fi

cpus=$(nproc)
cores=$(./weft-info | awk '$1 == "threads" { print $2 }')
allowed=$(awk '$1 == "Cpus_allowed_list:" { print $2 }' /proc/self/status)
first=${allowed%%[-,]*} last=${allowed##*[-,]}

build() {
    set -- "$cc" -D_GNU_SOURCE -I"$top_srcdir/include" "$top_srcdir/tests/workers/openmp-probe.c" \
        -L.libs -Wl,-rpath,"$PWD/.libs" -lweft -ldl
    "$@" -o "$work/late" && "$@" -o "$work/linked" -Wl,--no-as-needed "$work/plugin.so"
}

# probe PROGRAM [VARIABLE=VALUE...] [WRAPPER...]
probe() {
    program=$1
    shift
    env "$@" "$work/$program" "$work/plugin.so" >"$work/out" && cat "$work/out"
}

says() {
    for line; do
        grep -qx -- "$line" "$work/out" || { echo "missing: $line" && return 1; }
    done
}

others_see_one_thread() {
    says 'plain: threads=1 .*' 'after: threads=1 .*' 'sim: threads=1 .*' 'serial: threads=1 .*'
}

uses_all_cores() {
    probe "$@" && others_see_one_thread &&
        says "workers: $cores" "second: $cores" "team: threads=$cores cpus=$cpus crowded=0 .*" \
            "main: threads=$cpus" "weft-sim: cpus=$cpus" "serial: .* cpus=$cpus .*"
}

workers_stay_bound() {
    probe linked OMP_PROC_BIND=true WEFT_THREADS="$cpus" &&
        says 'plain: .* cpus=1 .*' 'after: .* cpus=1 .*'
}

workers_stay_unbound() {
    probe linked OMP_PROC_BIND=true WEFT_BIND=0 &&
        says "plain: .* cpus=$cpus .*" "team: threads=$cores cpus=$cpus .*"
}

follows_num_threads() {
    probe linked OMP_NUM_THREADS=3,2 && others_see_one_thread &&
        says 'workers: 3' 'team: threads=3 .*' 'main: threads=3'
}

keeps_to_one_processor() {
    probe linked "$@" &&
        says 'workers: 1' 'second: 1' 'team: threads=1 cpus=1 .*' 'weft-sim: cpus=1'
}

stays_on_the_last() {
    keeps_to_one_processor "$1" taskset -c "$last" && says "plain: .* first=$last" "team: .* first=$last"
}

links_no_runtime() {
    ! readelf -d .libs/libweft.so | grep 'NEEDED.*omp'
}

check 'libweft links no OpenMP runtime' links_no_runtime
for cc in gcc clang; do
    if ! "$cc" -fopenmp -fPIC -shared -o "$work/plugin.so" \
        "$top_srcdir/tests/workers/openmp-plugin.c" 2>/dev/null; then
        skip "OpenMP's environment [$cc]" "there is no $cc with OpenMP"
        continue
    fi
    check "the probe builds [$cc]" build
    for setting in OMP_PROC_BIND=false OMP_PROC_BIND=true OMP_PROC_BIND=spread OMP_PLACES=cores \
        "GOMP_CPU_AFFINITY=$allowed"; do
        check "all cores are used under $setting [$cc]" uses_all_cores linked "$setting"
    done
    check "a runtime that is loaded late is found [$cc]" uses_all_cores late
    check "one that binds threads is too [$cc]" uses_all_cores late OMP_PROC_BIND=true
    check "workers keep their own binding [$cc]" workers_stay_bound
    check "bind=0 leaves them unbound [$cc]" workers_stay_unbound
    check "OMP_NUM_THREADS sets the workers [$cc]" follows_num_threads
    check "Weft keeps to the places [$cc]" keeps_to_one_processor "OMP_PLACES={$last}"
    if command -v taskset >/dev/null; then
        check "Weft keeps to taskset's mask [$cc]" keeps_to_one_processor OMP_PROC_BIND=true \
            taskset -c "$last"
        for setting in "GOMP_CPU_AFFINITY=$allowed" "OMP_PLACES={$first},{$last}"; do
            check "and does so under $setting [$cc]" keeps_to_one_processor "$setting" \
                taskset -c "$last"
        done
        check "even if no place is inside it [$cc]" stays_on_the_last "GOMP_CPU_AFFINITY=$first"
    else
        skip "Weft keeps to taskset's mask [$cc]" 'there is no taskset'
    fi
done
finish
