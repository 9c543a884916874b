// All that scan.cuh and sort.cuh know about a warp. Every lane of one calls these together.

#define WEFT_INLINE static __device__ __forceinline__

using word1 = unsigned char;
using word2 = unsigned short;
using word4 = unsigned;
using word8 = unsigned long long;
struct alignas(16) word16 {
    word8 low, high;
};

#ifdef __HIP__

// AMD calls it a wavefront. ROCm 7 has dropped the macro for its size.
#if defined(__AMDGCN_WAVEFRONT_SIZE)
constexpr int LANES = __AMDGCN_WAVEFRONT_SIZE;
#elif defined(__GFX8__) || defined(__GFX9__)
constexpr int LANES = 64;
#else
constexpr int LANES = 32;
#endif
using lane_set = word8;

WEFT_INLINE lane_set lanes_where(bool holds) { return __ballot(holds) & ~0ull >> (64 - LANES); }
WEFT_INLINE int lane_count(lane_set lanes) { return __builtin_popcountll(lanes); }
WEFT_INLINE int first_lane(lane_set lanes) { return lanes ? __builtin_ctzll(lanes) : LANES; }
template <class T> WEFT_INLINE T from_lane(T value, int lane) { return __shfl(value, lane, LANES); }

template <class T> WEFT_INLINE T from_lane_below(T value, int distance)
{
    return __shfl_up(value, distance, LANES);
}

// The lanes run in step, but the compiler must not move their accesses past this.
WEFT_INLINE void sync_lanes()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

WEFT_INLINE void let_others_run() { __builtin_amdgcn_s_sleep(1); }

#else

constexpr int LANES = 32;
using lane_set = word4;

WEFT_INLINE lane_set lanes_where(bool holds) { return __ballot_sync(~0u, holds); }
WEFT_INLINE int lane_count(lane_set lanes) { return __popc(lanes); }
WEFT_INLINE void sync_lanes() { __syncwarp(); }

// For a loop that waits for another block. Any lanes may call it.
WEFT_INLINE void let_others_run() {}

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

#endif

constexpr lane_set ALL_LANES = ~lane_set(0) >> (8 * sizeof(lane_set) - LANES);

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
