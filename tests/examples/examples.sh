#!/bin/sh
# The examples check their own results. Each runs on every device, and under the checker.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

# says PATTERN COMMAND...: it succeeds, and prints the pattern.
says() {
    pattern=$1
    shift
    "$@" >"$work/out" 2>&1
    status=$?
    cat "$work/out"
    [ "$status" = 0 ] && grep -Eq "$pattern" "$work/out"
}

# refuses STATUS PATTERN COMMAND...
refuses() {
    wanted=$1
    shift
    says "$@"
    [ "$status" = "$wanted" ] && grep -Eq "$pattern" "$work/out"
}

# example NAME TITLE PATTERN ARGUMENT...: skips an example that configure left out.
example() {
    name=$1 title=$2 pattern=$3
    shift 3
    if [ -x "examples/$name" ]; then
        check "$name $title" says "$pattern" "examples/$name" "$@"
    else
        skip "$name $title" 'configure found no library for it'
    fi
}

gpus=$(real_gpus)
for device in cpu sim $gpus; do
    for checks in 0 1; do
        export WEFT_DEVICE="$device" WEFT_CHECK="$checks"
        where="is right [$device, check=$checks]"
        if [ $checks = 0 ] || is_a_full_run; then
            example vector_add "$where" '^1000000 of 1000000 '
        fi
        example matmul "$where" '^by tile' 75
        example cg "$where" '^400 unknowns' 20
        example particles "$where" '^reflected  *1904,' 5000
        example lbm "$where" '^step 40:' 32 40 "$work/early.png"
        example lbm_shape "$where" '^The drag went' 12 2 "$work/shape.png"
        example inversion "$where" '^The misfit went' 24 6 "$work/model.png"
        example cholesky "$where" 'largest error' 300 64
    done
done
unset WEFT_DEVICE WEFT_CHECK
[ -n "$gpus" ] || skip 'the examples on a real GPU' 'there is no GPU'

for device in cpu $gpus; do
    if ! is_a_full_run; then
        skip "lbm is within 0.01 of the table [$device]" 'WEFT_TEST_PERCENT asks for a short run'
        continue
    fi
    example lbm "is within 0.01 of the table [$device]" 'within 0\.00[0-9]+ of the table' \
        "--weft-device=$device" 128 100000 "$work/steady.png"
done
example matmul 'streams through a small device' '^by tile' --weft-device=sim --weft-device-memory=256K 200
example cholesky 'evicts tiles from a small device' 'largest error' --weft-device=sim \
    --weft-device-memory=9M 1200 128
example lbm_shape 'is right with checkpoints' '^The drag went' --weft-tape-memory=400K 12 2 \
    "$work/shape.png"
example inversion 'is right with checkpoints' '^The misfit went' --weft-tape-memory=200K 24 6 \
    "$work/model.png"
example cg 'solves for a single unknown' '^1 unknowns' 1

if [ -x examples/lbm ]; then
    check 'lbm writes a PNG' grep -q PNG "$work/early.png"
    check 'lbm names a picture that it cannot write' refuses 1 'Cannot write .*absent' \
        examples/lbm 32 1 "$work/absent/flow.png"
    check 'lbm_shape writes a PNG' grep -q PNG "$work/shape.png"
    check 'inversion writes a PNG' grep -q PNG "$work/model.png"
    check 'lbm_shape says why it has no adjoint' refuses 1 'tape_memory' \
        examples/lbm_shape --weft-tape-memory=1K 12 2 "$work/shape.png"
fi
check 'an example names a bad number' refuses 2 "'12x' is not a whole number" examples/cg 12x
check 'an example names a bad option' refuses 2 "unknown option 'speed'" examples/cg --weft-speed=9
check 'an example names a device that is not there' refuses 1 'no device sim:7' \
    examples/matmul --weft-device=sim:7 8
finish
