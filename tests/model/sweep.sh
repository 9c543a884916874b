#!/bin/sh
# Usage: sweep.sh MODEL DEVICE FIRST COUNT SHARDS
# Runs the brief programs of COUNT seeds from FIRST on DEVICE (cpu, sim, cuda or hip), shared among
# SHARDS processes of the program MODEL. Prints how many passed, and all that a failing shard said.
set -eu
[ $# = 5 ] || { sed -n '2,4s/^# //p' "$0" >&2 && exit 2; }
model=$1 device=$2 first=$3 count=$4 shards=$5
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# Or a queue on `any` would use the machine's GPUs too.
case $device in cpu | sim) export CUDA_VISIBLE_DEVICES='' HIP_VISIBLE_DEVICES='' ;; esac

shard=0
while [ $shard -lt "$shards" ]; do
    from=$((count * shard / shards))
    shard=$((shard + 1))
    WEFT_TEST_CASE="every style match plain loops [$device" WEFT_TEST_SEED=$((first + from)) \
        WEFT_TEST_PROGRAMS=$((count * shard / shards - from)) "$model" >"$logs/$shard" 2>&1 ||
        echo "exit status $?" >>"$logs/$shard" &
done
wait

grep -l '^exit status' "$logs"/* | xargs -r cat
passed=$(cat "$logs"/* | awk '/ programs passed$/ { total += $2 } END { print total + 0 }')
echo "$passed of $count programs passed on $device"
[ "$passed" -ge "$count" ] && ! grep -q '^exit status' "$logs"/*
