#!/bin/sh
# examples/edges gives the reference's lines and pictures on every device.
data=$([ -z "${WEFT_TEST_DATA:-}" ] || { cd "$WEFT_TEST_DATA" 2>/dev/null && pwd; })
# shellcheck source=tests/examples/edges/common.sh
. "$(dirname "$0")/common.sh"

every_kind_gets_its_line() {
    set --
    while read -r name _; do
        set -- "$@" "in/$name"
    done <expected
    edges -o "$WEFT_DEVICE/made/on/demand" "$@"
    succeeded_with "$(cat expected)"
}

photographs_get_their_lines() {
    edges "$data/camera.png" "$data/coffee.png"
    succeeded_with 'camera.png 512x512 peak 770 edges 12227
coffee.png 600x400 peak 788 edges 8786'
}

# The CPU comes first, and the other devices are compared with it.
own_picture_is_the_same_everywhere() {
    edges -o "$WEFT_DEVICE"
    [ -f own-line ] || cp stdout own-line
    grep -Eq '^weave.png [0-9]+x[0-9]+ peak [1-9][0-9]* edges [1-9][0-9]*$' stdout &&
        succeeded_with "$(cat own-line)" && cmp cpu/weave.png "$WEFT_DEVICE/weave.png"
}

for WEFT_DEVICE in $(devices); do
    export WEFT_DEVICE
    check "$WEFT_DEVICE: every kind of PNG gets its line, in order" every_kind_gets_its_line
    check "$WEFT_DEVICE: the edge pictures are the reference's" \
        samples compare "$WEFT_DEVICE/made/on/demand"
    check "$WEFT_DEVICE: with no file it draws a picture" own_picture_is_the_same_everywhere
    if [ -n "$data" ] && [ -f "$data/camera.png" ] && [ -f "$data/coffee.png" ]; then
        check "$WEFT_DEVICE: the photographs get their known lines" photographs_get_their_lines
    else
        skip "$WEFT_DEVICE: the photographs get their known lines" \
            "WEFT_TEST_DATA names no folder with scikit-image's camera.png and coffee.png"
    fi
done

traces_every_step() {
    WEFT_DEVICE=cpu WEFT_TRACE=trace.json "$built/examples/edges" -o traced in/rgb-8.png >stdout ||
        return
    for step in decode to_grey blur_across blur_down sobel threshold encode; do
        grep -q "\"$step\"" trace.json || return
    done
}
check 'a trace shows every step, decoding and encoding too' traces_every_step

done_testing
