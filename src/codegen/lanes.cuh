// The warp operations of scans, sorts and compactions, for both vendors. All lanes of a warp must call
// each function together, unless its comment says otherwise.

#define WEFT_INLINE static __device__ __forceinline__

using word1 = unsigned char;
using word2 = unsigned short;
using word4 = unsigned;
using word8 = unsigned long long;
struct alignas(16) word16 {
    word8 low, high;
};

#ifdef __HIP__

// AMD calls a warp a wavefront. ROCm 7 has dropped the macro for its size.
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

// The lanes run in lockstep, but the compiler must not move their accesses across this call.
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

// Call this in a loop that waits for another block. Any subset of the lanes may call it.
WEFT_INLINE void let_others_run() {}

// Returns LANES if the set is empty.
WEFT_INLINE int first_lane(lane_set lanes) { return __clz(__brev(lanes)); }

template <class T> WEFT_INLINE T from_lane(T value, int lane)
{
    return __shfl_sync(~0u, value, lane);
}

// A lane whose number is below `distance` gets its own value.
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

// Blocks may start in any order, so each takes its tile's number from a counter. Then a block only
// ever waits for blocks that have already started.
WEFT_INLINE long long take_tile(word8 *tickets)
{
    __shared__ word8 tile;
    if (threadIdx.x == 0)
        tile = gridDim.x > 1 ? atomicAdd(tickets, 1ull) : 0;
    __syncthreads();
    return tile;
}
