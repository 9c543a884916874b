// What the threads of a block do together: the GPU's definitions of the names in
// weft/detail/team.h, and reductions.

namespace weft {

// This is not always the hardware's width: a wavefront of 64 lanes acts as two such warps. So a
// block may have 32 threads on any GPU, and a reduction has the same order on all of them.
enum { weft_warp = 32 };
enum { weft_team_lanes_ = 1, weft_team_steps_ = 5, weft_team_warps_ = WEFT_THREADS / weft_warp };

WEFT_INLINE int weft_team_rank_() { return threadIdx.x; }
WEFT_INLINE int weft_team_size_() { return WEFT_THREADS; }
WEFT_INLINE int weft_team_height_(int64_t width) { return WEFT_THREADS / (unsigned)width; }
WEFT_INLINE int weft_team_row_(int64_t width) { return threadIdx.x / (unsigned)width; }
WEFT_INLINE int weft_team_column_(int64_t width) { return threadIdx.x & ((unsigned)width - 1); }

WEFT_INLINE int weft_team_barrier_()
{
    __syncthreads();
    return 0;
}

WEFT_INLINE int weft_team_lane_barrier_()
{
#ifdef __HIP__
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#else
    __syncwarp();
#endif
    return 0;
}

WEFT_INLINE int weft_team_width_(int64_t columns)
{
    int width = WEFT_THREADS;
#pragma unroll
    for (int half = WEFT_THREADS / 2; half; half /= 2)
        width = half >= columns ? half : width;
    return width;
}

template <class T> WEFT_INLINE void weft_team_shuffle_(T *value, int step)
{
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, value, sizeof(T));
#pragma unroll
    for (unsigned &word : words)
        word = weft_shuffle_xor(word, 1 << step);
    memcpy(value, words, sizeof(T));
}

template <class T> WEFT_INLINE T *weft_warp_values()
{
    alignas(T) __shared__ char values[sizeof(T) * WEFT_MAX_THREADS / weft_warp];
    return (T *)values;
}

template <class T> WEFT_INLINE void weft_team_publish_(T *value)
{
    const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
    if (thread % weft_warp == 0)
        weft_warp_values<T>()[thread / weft_warp] = *value;
    __syncthreads();
}

template <class T> WEFT_INLINE void weft_team_fetch_(T *value, int warp)
{
    *value = weft_warp_values<T>()[warp];
}

WEFT_INLINE char *weft_scratch()
{
    extern __shared__ __align__(256) char weft_scratch_memory[];
    return weft_scratch_memory;
}

// Each reduction is described by a struct with these two functions.
template <class T> struct weft_sum {
    static T identity() { return 0; }
    static T combine(T a, T b) { return T(0.5) != 0 ? a + b : T((uint64_t)a + (uint64_t)b); }
};

// A NaN survives in a minimum and in a maximum.
template <class T, bool is_maximum> struct weft_extreme {
    static T identity()
    {
        const T most = T(-1) > 0 ? T(-1) : T(~0UL >> (65 - 8 * sizeof(T)));
        if (T(0.5) != 0)
            return T(is_maximum ? -__builtin_inf() : __builtin_inf());
        return !is_maximum ? most : T(-1) > 0 ? T(0) : T(-1) - most;
    }
    static T combine(T a, T b) { return (is_maximum ? b > a : b < a) || b != b ? b : a; }
};

template <class T, T (*start)(), T (*join)(T, T)> struct weft_how {
    static T identity() { return start(); }
    static T combine(T a, T b) { return join(a, b); }
};

// Combines the partial results of the block's threads in a fixed tree, and writes the result to
// results[blockIdx.x].
template <class How, class T> WEFT_INLINE void weft_finish(T partial, T *results)
{
#pragma unroll
    for (int step = 0; step < weft_team_steps_; step++) {
        T other = partial;
        weft_team_shuffle_(&other, step);
        partial = How::combine(partial, other);
    }
    __syncthreads();
    weft_team_publish_(&partial);
    if (threadIdx.x || threadIdx.y)
        return;
    for (unsigned warp = 1; warp < blockDim.x * blockDim.y / weft_warp; warp++)
        partial = How::combine(partial, weft_warp_values<T>()[warp]);
    // The struct's padding is written too. Otherwise compute-sanitizer would report that the copy
    // of the result reads uninitialised memory.
    if constexpr (__is_class(T) && alignof(T) >= sizeof(unsigned))
        for (unsigned k = 0; k < sizeof(T) / sizeof(unsigned); k++)
            ((volatile unsigned *)(results + blockIdx.x))[k] = 0;
    results[blockIdx.x] = partial;
}

template <class How, class T> WEFT_INLINE void weft_merge(T *result, const T *partials, int64_t count)
{
    T partial = How::identity();
#pragma unroll 4
    for (int64_t k = threadIdx.x; k < count; k += blockDim.x)
        partial = How::combine(partial, partials[k]);
    weft_finish<How>(partial, result);
}

} // namespace weft
