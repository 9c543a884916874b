// A single-pass scan. This text follows look_back.cuh.

constexpr int WIDTH = sizeof(word16) / sizeof(number), ROWS = ITEMS / WIDTH;

struct alignas(word16) group {
    number of[WIDTH];
};

// Scans a warp's rows in place, and returns their total.
WEFT_INLINE number scan_rows(group (&rows)[ROWS])
{
    number total = identity();
#pragma unroll
    for (group &row : rows) {
#pragma unroll
        for (int k = 1; k < WIDTH; k++)
            row.of[k] = combine(row.of[k - 1], row.of[k]);
        const number through = scan_lanes(row.of[WIDTH - 1], combine);
        const number below = from_lane_below(through, 1);
        const number before = this_lane() ? combine(total, below) : total;
#pragma unroll
        for (int k = WIDTH - 1; k >= 0; k--)
            row.of[k] = k < IS_EXCLUSIVE ? before : combine(before, row.of[k - IS_EXCLUSIVE]);
        total = combine(total, from_lane(through, LANES - 1));
    }
    return total;
}

WEFT_INLINE bool is_aligned(const number *address) { return word8(address) % sizeof(group) == 0; }

// `work` must start as zeros. It holds the counter of take_tile and a state for each tile, and is
// not needed if there is only one tile. Tiles are counted from the first element whatever its
// alignment, since the alignment must not change the rounding.
extern "C" __global__ void __launch_bounds__(THREADS, WEFT_RESIDENCY)
    weft_scan(number *to, const number *from, long long count, word8 *work)
{
    constexpr int TILE = THREADS * ITEMS, ROW = LANES * WIDTH;
    const long long tile = take_tile(work);
    const int start = this_warp() * LANES * ITEMS + this_lane() * WIDTH;
    const bool is_full = count - tile * TILE >= TILE;
    const int left = (is_full ? TILE : int(count - tile * TILE)) - start;
    from += tile * TILE + start;
    to += tile * TILE + start;

    group rows[ROWS];
    if (is_full && is_aligned(from)) {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            rows[r] = *(const group *)(from + r * ROW);
    } else {
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const int at = k / WIDTH * ROW + k % WIDTH;
            rows[k / WIDTH].of[k % WIDTH] = at < left ? from[at] : identity();
        }
    }

    const number before = before_warp(scan_rows(rows), (tile_state *)(work + 2), tile);
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        rows[k / WIDTH].of[k % WIDTH] = combine(before, rows[k / WIDTH].of[k % WIDTH]);

    if (is_full && is_aligned(to)) {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            *(group *)(to + r * ROW) = rows[r];
    } else {
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const int at = k / WIDTH * ROW + k % WIDTH;
            if (at < left)
                to[at] = rows[k / WIDTH].of[k % WIDTH];
        }
    }
}
