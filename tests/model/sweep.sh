#!/bin/sh
# Usage: sweep.sh MODEL DEVICE FIRST COUNT SHARDS
# Runs the small programs of COUNT seeds from FIRST on DEVICE (cpu, sim, cuda or hip), shared among
# SHARDS processes of the program MODEL, for at most WEFT_TEST_SECONDS if that is set. Prints how
# many passed, and the end of what a failing shard said.
set -eu
[ $# = 5 ] || { sed -n '2,5s/^# //p' "$0" >&2 && exit 2; }
model=$1 device=$2 first=$3 count=$4 shards=$5
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

processors=''
if [ "$device" = sim ] && command -v taskset >/dev/null && command -v chrt >/dev/null; then
    processors=$(taskset -cp $$ | sed 's/.*: //' | tr , '\n' | awk -F- '{ for (k = $1; k <= $NF; k++) print k }')
fi

shard=0 pinned=0
while [ $shard -lt "$shards" ]; do
    from=$((count * shard / shards))
    shard=$((shard + 1))
    # A program is fastest on one processor, but every fourth shard gets all, to find real races.
    place=''
    if [ -n "$processors" ] && [ $((shard % 4)) != 0 ]; then
        place="taskset -c $(echo "$processors" | sed -n "$((pinned % $(nproc) + 1))p") chrt -b 0"
        pinned=$((pinned + 1))
    fi
    # shellcheck disable=SC2086
    WEFT_TEST_CASE="every style match plain loops [$device" WEFT_TEST_SEED=$((first + from)) \
        WEFT_TEST_PROGRAMS=$((count * shard / shards - from)) timeout "${WEFT_TEST_SECONDS:-0}" $place "$model" >"$logs/$shard" 2>&1 ||
        echo "exit status $?" >>"$logs/$shard" &
done
wait

grep -l '^exit status' "$logs"/* | xargs -r tail -n 8
passed=$(awk '/ programs passed$/ { of[FILENAME] = $2 } END { for (f in of) n += of[f]; print n + 0 }' "$logs"/*)
echo "$passed of $count programs passed on $device"
[ "$passed" -ge "$count" ] && ! grep -q '^exit status' "$logs"/*
