// Compaction and partition by flags. This text follows look_back.cuh.
//
// `work` must start as zeros. It holds the counter of take_tile, the number of flags that are set,
// and a state for each tile. That number is copied out afterwards, since its place may be the limit.

// The number of elements that take part. `limit_kind` is the limit's size, negated if it is signed.
WEFT_INLINE long long limited(long long count, const void *limit, int limit_kind)
{
    if (!limit)
        return count;
    const long long most = limit_kind == 4    ? (long long)*(const word4 *)limit
                           : limit_kind == -4 ? (long long)*(const int *)limit
                                              : *(const long long *)limit;
    return most < count && (most >= 0 || limit_kind < 0) ? most : count;
}

// A partition needs the number of flags first, since the other elements start there.
extern "C" __global__ void __launch_bounds__(THREADS)
    weft_compact_count(const flag *flags, long long count, const void *limit, int limit_kind,
                       word8 *work)
{
    count = limited(count, limit, limit_kind);
    word8 own = 0;
    for (long long k = blockIdx.x * (long long)THREADS + threadIdx.x; k < count;
         k += gridDim.x * (long long)THREADS)
        own += flags[k] != 0;
    own = scan_lanes(own, combine);
    if (this_lane() == LANES - 1 && own)
        atomicAdd(work + 1, own);
}

extern "C" __global__ void __launch_bounds__(THREADS, WEFT_RESIDENCY)
    weft_compact_pass(value_word *to, const value_word *from, const flag *flags, long long count,
                      const void *limit, int limit_kind, word8 *work)
{
    constexpr int TILE = THREADS * ITEMS;
    const long long tile = take_tile(work);
    count = limited(count, limit, limit_kind);
    if (tile * TILE >= count)
        return;
    const long long first = tile * TILE + this_warp() * LANES * ITEMS + this_lane();

    // Small values are loaded before the look-back, so that its wait hides their latency.
    value_word values[ITEMS];
    word4 chosen = 0;
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const long long at = first + k * LANES;
        chosen |= word4(at < count && flags[at] != 0) << k;
        if (VALUE_WORDS == 1 && at < count)
            values[k] = from[at];
    }
    int total = 0;
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        total += lane_count(lanes_where(chosen >> k & 1));

    long long before = before_warp(total, (tile_state *)(work + 2), tile);
    const long long others = KEEPS_OTHERS ? work[1] : 0;
    const lane_set below = (lane_set(1) << this_lane()) - 1;
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const long long at = first + k * LANES;
        const bool is_chosen = chosen >> k & 1;
        const lane_set row = lanes_where(is_chosen);
        const long long rank = before + lane_count(row & below);
        const long long place = is_chosen ? rank : others + at - rank;
        before += lane_count(row);
        if (!is_chosen && !(KEEPS_OTHERS && at < count))
            continue;
        if (VALUE_WORDS == 1)
            to[place] = values[k];
        else
            for (long long word = 0; word < VALUE_WORDS; word++)
                to[place * VALUE_WORDS + word] = from[at * VALUE_WORDS + word];
    }
    if (!KEEPS_OTHERS && threadIdx.x == THREADS - 1 && (tile + 1) * TILE >= count)
        work[1] = before;
}
