// All that scan.cuh and sort.cuh know about a warp. Every lane of one calls these together.

#define WEFT_INLINE static __device__ __forceinline__

using word1 = unsigned char;
using word2 = unsigned short;
using word4 = unsigned;
using word8 = unsigned long long;
struct alignas(16) word16 {
    word8 low, high;
};

constexpr int LANES = 32;
using lane_set = word4;

WEFT_INLINE lane_set lanes_where(bool holds) { return __ballot_sync(~0u, holds); }
WEFT_INLINE int lane_count(lane_set lanes) { return __popc(lanes); }
WEFT_INLINE void sync_lanes() { __syncwarp(); }

// LANES for none.
WEFT_INLINE int first_lane(lane_set lanes) { return __clz(__brev(lanes)); }

template <class T> WEFT_INLINE T from_lane(T value, int lane)
{
    return __shfl_sync(~0u, value, lane);
}

// Lanes that have none so far below get their own.
template <class T> WEFT_INLINE T from_lane_below(T value, int distance)
{
    return __shfl_up_sync(~0u, value, distance);
}

WEFT_INLINE int this_lane() { return threadIdx.x % LANES; }
WEFT_INLINE int this_warp() { return threadIdx.x / LANES; }

// Combines the values of this lane and all below it.
template <class T, class Combine> WEFT_INLINE T scan_lanes(T value, Combine combine)
{
#pragma unroll
    for (int distance = 1; distance < LANES; distance *= 2) {
        const T below = from_lane_below(value, distance);
        if (this_lane() >= distance)
            value = combine(below, value);
    }
    return value;
}

// Blocks may start in any order. Numbered by a ticket, one only ever waits for those that run.
WEFT_INLINE long long take_tile(word8 *tickets)
{
    __shared__ word8 tile;
    if (threadIdx.x == 0)
        tile = gridDim.x > 1 ? atomicAdd(tickets, 1ull) : 0;
    __syncthreads();
    return tile;
}
