#!/bin/sh
# The disk cache with a real compiler, and under a program on a GPU or an emulated one.
# tests/codegen/cache.c has the details.
# shellcheck source=tests/device/hip/common.sh
. "${top_srcdir:?}/tests/device/hip/common.sh"

cache=$work/new/folder
echo 'extern "C" __global__ void k(int *x) { *x = 1; }' >"$work/k.cu"

entries() {
    find "$cache" -name '*.code' -exec ls -i {} + | sort
}

compile() {
    WEFT_CACHE=$cache ./weft-compile "$target" "$@"
}

# refuses PATTERN
refuses() {
    ! compile "$work/k.cu" 2>"$work/err" && cat "$work/err" && grep -q "$1" "$work/err"
}

sixteen_start_at_once() {
    pids=
    for _ in $(seq 16); do
        compile "$work/k.cu" &
        pids="$pids $!"
    done
    for pid in $pids; do wait "$pid" || return; done
    [ "$(entries | wc -l)" = 1 ] && [ -z "$(find "$cache" -name '*.draft')" ]
}

refuses_an_open_folder() {
    chmod g+w "$cache" && refuses 'others may write' && chmod g-w "$cache"
}

keeps_to_its_size() (
    size=$(cat "$cache"/*.code | wc -c)
    export WEFT_CACHE_SIZE=$((size * 5 / 2))
    for value in 2 3 4; do sed "s/= 1/= $value/" "$work/k.cu" >"$work/k$value.cu"; done
    compile -j 1 "$work"/k?.cu && [ "$(cat "$cache"/*.code | wc -c)" -le "$WEFT_CACHE_SIZE" ] &&
        WEFT_CACHE_SIZE=100 && refuses 'larger than the option cache_size'
)

target=
for one in sm_80 gfx90a; do
    if [ -z "$target" ] && WEFT_CACHE=off ./weft-compile $one "$work/k.cu" >/dev/null 2>&1; then
        target=$one
    fi
done
if [ -n "$target" ]; then
    check "sixteen processes fill a new folder at once [$target]" sixteen_start_at_once
    check 'weft-compile refuses a folder that others can write' refuses_an_open_folder
    check 'cache_size bounds the folder' keeps_to_its_size
else
    skip 'the cache under weft-compile' 'there is no compiler for a GPU'
fi

if [ -z "$(real_gpus)" ] && [ ! -f tests/device/hip/.libs/emulator.so ]; then
    skip 'the cache under a program' 'there is no GPU, real or emulated'
    finish
    exit 0
fi
[ -n "$(real_gpus)" ] || use_the_emulator
cache=$work/another/folder

run() {
    WEFT_DEVICE=gpu WEFT_CACHE=${2:-$cache} "tests/codegen/scaled-by-$1"
}

compiles_only_once() {
    run 2 && before=$(entries) && [ -n "$before" ] && run 2 && [ "$(entries)" = "$before" ]
}

survives_a_changed_macro() {
    run 3 && run 2 && [ "$(entries | wc -l)" -gt "$(echo "$before" | wc -l)" ]
}

survives_truncation_and_damage() {
    before=$(entries)
    for entry in "$cache"/*.code; do
        if grep -aq '\*= 2' "$entry"; then
            truncate -s -100 "$entry"
        else
            printf damage | dd of="$entry" bs=1 seek=$(($(wc -c <"$entry") - 200)) conv=notrunc
        fi
    done
    run 2 && run 3 && [ "$(entries)" != "$before" ]
}

# NVIDIA's driver writes its own folder, .nv, which is ignored here.
writes_nothing_when_off() {
    mkdir "$work/home" && (HOME=$work/home XDG_CACHE_HOME=$work/home && export HOME XDG_CACHE_HOME && run 2 off) &&
        [ -z "$(find "$work/home" -mindepth 1 -name .nv -prune -o -print)" ] && [ ! -e off ]
}

check 'a first run fills the folder, and a second rewrites nothing' compiles_only_once
check 'a changed macro is compiled anew' survives_a_changed_macro
check 'truncated and damaged entries are compiled again' survives_truncation_and_damage
check 'a folder that cannot be made is no error' run 2 /dev/null/cache
check 'cache=off writes nothing' writes_nothing_when_off
finish
