#!/bin/sh
# The disk cache of compiled GPU code.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

if [ -z "$(real_gpus)" ]; then
    echo '1..0 # SKIP there is no GPU to compile for'
    exit 0
fi

cache=$work/new/folder

run_with() {
    tests/support/traced "device=gpu,cache=$1"
}

listing() {
    find "$cache" -type f -exec ls -i {} + | sort
}

fills_the_folder() {
    run_with "$cache" && [ -n "$(listing)" ]
}

rewrites_nothing() {
    before=$(listing)
    run_with "$cache" && [ "$(listing)" = "$before" ]
}

survives_truncation() {
    find "$cache" -type f -exec truncate -s -100 {} + && run_with "$cache"
}

survives_damage() {
    find "$cache" -type f -exec dd if=/dev/zero bs=256 seek=1 count=8 conv=notrunc of={} \; &&
        run_with "$cache"
}

writes_nothing_when_off() {
    mkdir "$work/home" &&
        HOME=$work/home XDG_CACHE_HOME=$work/home tests/support/traced device=gpu,cache=off &&
        [ ! -e "$work/home/weft" ] && [ ! -e off ]
}

check 'a first run makes the folder and fills it' fills_the_folder
check 'a second run rewrites nothing' rewrites_nothing
check 'truncated entries are compiled again' survives_truncation
check 'damaged entries are compiled again' survives_damage
check 'a folder that cannot be made is no error' run_with /dev/null/cache
check 'cache=off writes nothing' writes_nothing_when_off
finish
