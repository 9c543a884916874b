// Decoupled look-back, by which a scan or a compaction needs only one pass. This text follows
// lanes.cuh and the definitions that patterns.c generates.
//
// Each block works on a tile and publishes the tile's total. It then looks back for the nearest tile
// that has published a prefix, which is the total of everything up to that tile's end. From that it
// computes and publishes its own prefix.

constexpr int WARPS = THREADS / LANES, HALVES = sizeof(number) / sizeof(word4);
constexpr int MAX_LOOK_BACK = 256;

enum : word4 { NOTHING, TOTAL, PREFIX };

// Each word holds 32 bits of the number, with a tag that says whether they belong to a total or to
// a prefix. So no fence is needed.
struct tile_state {
    volatile word8 halves[HALVES];
};

template <class To, class From> WEFT_INLINE To same_bits(From from)
{
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

WEFT_INLINE number identity() { return same_bits<number>(IDENTITY_BITS); }

WEFT_INLINE void publish(tile_state &state, word4 what, number value)
{
    const word8 bits = same_bits<number_bits>(value);
    if (this_lane() < HALVES)
        state.halves[this_lane()] = word8(what) << 32 | word4(bits >> 32 * this_lane());
}

WEFT_INLINE word4 inspect(const tile_state &state, number &value)
{
    const word8 low = state.halves[0], high = HALVES > 1 ? word8(state.halves[HALVES - 1]) : low;
    value = same_bits<number>(number_bits(high << 32 | word4(low)));
    return low >> 32 == high >> 32 ? word4(low >> 32) : NOTHING;
}

// Returns the total of all earlier tiles. The totals are added to the prefix one by one, in the
// order in which every prefix was computed. So the rounding is the same whichever prefix is found.
WEFT_INLINE number look_back(const tile_state *states, long long tile)
{
    __shared__ number passed[MAX_LOOK_BACK]; // nearest first
    int distance = 0;
    for (;;) {
        const long long other = tile - 1 - distance - this_lane();
        number value = identity();
        const word4 what = other < 0 ? PREFIX : inspect(states[other], value);
        const int nearest = first_lane(lanes_where(what == PREFIX));
        if (first_lane(lanes_where(what == NOTHING)) < nearest) {
            let_others_run();
            continue;
        }
        passed[distance + this_lane()] = this_lane() <= nearest ? value : identity();
        if (nearest < LANES)
            break;
        if (distance + LANES < MAX_LOOK_BACK)
            distance += LANES;
        else
            let_others_run();
    }
    sync_lanes();
    number prefix = identity();
    for (; distance >= 0; distance -= LANES) {
#pragma unroll
        for (int k = LANES - 1; k >= 0; k--)
            prefix = combine(prefix, passed[distance + k]);
    }
    return prefix;
}

// Takes the total of this warp, and returns the total of everything before this warp.
WEFT_INLINE number before_warp(number warp_total, tile_state *states, long long tile)
{
    __shared__ number totals[WARPS], before[WARPS];
    if (this_lane() == 0)
        totals[this_warp()] = warp_total;
    __syncthreads();
    if (this_warp() == 0) {
        number total = identity(), within = identity(), prefix = identity();
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++) {
            within = warp == this_lane() ? total : within;
            total = combine(total, totals[warp]);
        }
        if (gridDim.x > 1) {
            publish(states[tile], TOTAL, total);
            prefix = look_back(states, tile);
            publish(states[tile], PREFIX, combine(prefix, total));
        }
        if (this_lane() < WARPS)
            before[this_lane()] = combine(prefix, within);
    }
    __syncthreads();
    return before[this_warp()];
}
