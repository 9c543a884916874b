// What the threads of a block do together: the names of weft/detail/team.h, and reductions.

#define WEFT_SCRATCH(name, pointer, ...)                                                           \
    const int64_t weft_extent_##name[] = {__VA_ARGS__};                                            \
    const auto name = weft_scratch_rows(pointer, weft_extent_##name, weft_scratch_used);

namespace weft {

// Not the hardware's width: a wavefront of 64 lanes acts as two of these. So a block may have 32
// threads anywhere, and a reduction's order is the same on every GPU.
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

WEFT_INLINE int weft_team_width_(int64_t columns)
{
    int width = WEFT_THREADS;
#pragma unroll
    for (int half = WEFT_THREADS / 2; half; half /= 2)
        width = half >= columns ? half : width;
    return width;
}

template <class T> WEFT_INLINE void weft_team_trade_(T *value, int step)
{
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, value, sizeof(T));
#pragma unroll
    for (unsigned &word : words)
        word = weft_trade(word, 1 << step);
    memcpy(value, words, sizeof(T));
}

template <class T> WEFT_INLINE T *weft_shown()
{
    alignas(T) __shared__ char values[sizeof(T) * WEFT_MOST_THREADS / weft_warp];
    return (T *)values;
}

template <class T> WEFT_INLINE void weft_team_show_(T *value)
{
    const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
    if (thread % weft_warp == 0)
        weft_shown<T>()[thread / weft_warp] = *value;
    __syncthreads();
}

template <class T> WEFT_INLINE void weft_team_take_(T *value, int warp)
{
    *value = weft_shown<T>()[warp];
}

// As weft_scratch_end_ lays it out.
template <class T, int rank>
WEFT_INLINE weft_rows<T, rank> weft_scratch_rows(T *, const int64_t (&extent)[rank], unsigned &used)
{
    extern __shared__ __align__(256) char weft_scratch_memory[];
    const unsigned grain = alignof(T) > WEFT_SCRATCH_GRAIN ? alignof(T) : WEFT_SCRATCH_GRAIN;
    const unsigned start = (used + grain - 1) / grain * grain;
    unsigned bytes = sizeof(T);
#pragma unroll
    for (int d = 0; d < rank; d++)
        bytes *= (unsigned)extent[d];
    used = start + bytes;
    return {(T *)(weft_scratch_memory + start), extent, 0};
}

// Each reduction is a struct like these.
template <class T> struct weft_sum {
    static T identity() { return 0; }
    static T combine(T a, T b) { return T(0.5) != 0 ? a + b : T((uint64_t)a + (uint64_t)b); }
};

template <class T, T (*start)(), T (*join)(T, T)> struct weft_how {
    static T identity() { return start(); }
    static T combine(T a, T b) { return join(a, b); }
};

// A fixed tree over the thread block's partials, written to results[blockIdx.x].
template <class How, class T> WEFT_INLINE void weft_finish(T partial, T *results)
{
#pragma unroll
    for (int step = 0; step < weft_team_steps_; step++) {
        T other = partial;
        weft_team_trade_(&other, step);
        partial = How::combine(partial, other);
    }
    __syncthreads();
    weft_team_show_(&partial);
    if (threadIdx.x || threadIdx.y)
        return;
    for (unsigned warp = 1; warp < blockDim.x * blockDim.y / weft_warp; warp++)
        partial = How::combine(partial, weft_shown<T>()[warp]);
    // Padding is stored too, or compute-sanitizer would find the result's copy uninitialised.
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
