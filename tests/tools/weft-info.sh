#!/bin/sh
# What weft-info prints, and how it fails.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

# prints ARGUMENT PATTERN...
prints() {
    ./weft-info ${1:+"$1"} >"$work/out" 2>"$work/err" || return
    cat "$work/out" "$work/err"
    shift
    for pattern; do
        grep -Eq -- "$pattern" "$work/out" || return
    done
    [ ! -s "$work/err" ]
}

# refuses ARGUMENT PATTERN
refuses() {
    ! ./weft-info "$1" >"$work/out" 2>"$work/err" && cat "$work/err" &&
        grep -q -- "$2" "$work/err" && [ ! -s "$work/out" ]
}

reads_the_environment() (
    export WEFT_THREADS=5 WEFT_SIM=1
    prints sim=2 '^ +threads +5$' '^ +sim +2$'
)

fails_on_a_full_disk() {
    ! ./weft-info >/dev/full
}

check 'it shows the topology and the CPU' prints '' '^Topology' '[0-9]+ core' '^ +cpu +.+'
check 'it lists simulated devices' prints sim=2 '^ +sim:0 +.+' '^ +sim:1 +.+'
check 'it says of each back end that it is there, or why not' prints '' '^ +cpu +available' \
    '^ +cuda +(available|missing: .+)' '^ +hip +(available|missing: .+)' \
    '^ +openmp +(available|missing: .+)' '^ +serial +available'
check 'it shows the options in effect' prints threads=3,device_memory=64M '^ +threads +3$' \
    '^ +device_memory +64M$' '^ +device ' '^ +sim_bandwidth ' '^ +trace ' '^ +check '
check 'its argument wins over the environment' reads_the_environment
check 'it has --help' prints --help '^Usage: weft-info'
check 'it has -h' prints -h '^Usage: weft-info'
check 'it has --version' prints --version '[0-9]+\.[0-9]+\.[0-9]+'
check 'it names an unknown option' refuses colour=red colour
check 'it names an unknown flag' refuses --colour --colour
check 'it fails when it cannot write' fails_on_a_full_disk
finish
