// The loops in which the threads of a GPU go over a kernel's range.

namespace weft {

// Keeps a subscript from data inside its dimension, and notes the farthest for a later guard.
template <class T> WEFT_INLINE int64_t weft_clamp_index(T index, int64_t extent, T &farthest)
{
    typedef typename weft_bits<sizeof(T) == 8>::type Bits;
    const uint64_t largest = T(-1) < 0 ? ~(Bits)0 / 2 : ~(Bits)0;
    const Bits last = (Bits)((uint64_t)extent - 1 < largest ? extent - 1 : largest);
    farthest = (Bits)index > (Bits)farthest ? index : farthest;
    return (Bits)index < last ? (Bits)index : last;
}

// `dim` and `step` say how a launch that reduces is cut into blocks: each block has `step` indices
// of dimension `dim`, one index of each earlier dimension, and the whole of each later one.
template <int rank> struct weft_range {
    int64_t dim, step, lo[rank], extent[rank];
};

// All dimensions but the last are flattened into one, whose indices are called rows.
template <int rank> WEFT_INLINE int64_t weft_row_count(const weft_range<rank> &range)
{
    int64_t rows = 1;
    for (int d = 0; d < rank - 1; d++)
        rows *= range.extent[d];
    return rows;
}

template <int rank, class Body>
WEFT_INLINE void weft_visit(const weft_range<rank> &range, int64_t row, int64_t column, Body &body)
{
    int64_t at[rank];
    at[rank - 1] = range.lo[rank - 1] + column;
#pragma unroll
    for (int d = rank - 2; d > 0; d--) {
        const int64_t outer = weft_divide(row, range.extent[d]);
        at[d] = range.lo[d] + row;
        row = outer;
    }
    if constexpr (rank > 1)
        at[0] = range.lo[0] + row;
    body(at);
}

// Runs up to `unroll` iterations that start at `first` and are `stride` apart. If all of them are
// below `end`, there is no test between them, so their loads are in flight together.
template <int unroll, class Visit>
WEFT_INLINE void weft_unrolled(int64_t first, int64_t stride, int64_t end, Visit visit)
{
    if (first + (unroll - 1) * stride < end) {
#pragma unroll
        for (int u = 0; u < unroll; u++)
            visit(first + u * stride);
    } else if constexpr (unroll > 1) {
#pragma unroll 1
        for (; first < end; first += stride)
            visit(first);
    }
}

template <int unroll, int rank, class Body>
WEFT_INLINE void weft_for_all(const weft_range<rank> &range, Body body)
{
    const int64_t columns = range.extent[rank - 1];
    if constexpr (rank == 1) {
        const int64_t tile = unroll * WEFT_THREADS;
#pragma unroll 1
        for (int64_t x = blockIdx.x * tile + threadIdx.x; x < columns; x += gridDim.x * tile)
            weft_unrolled<unroll>(x, WEFT_THREADS, columns,
                                  [&](int64_t column) { weft_visit(range, 0, column, body); });
    } else {
        const int64_t rows = weft_row_count(range);
        const int64_t width = blockDim.x, height = blockDim.y;
#pragma unroll 1
        for (int64_t y = (blockIdx.y * height + threadIdx.y) * unroll; y < rows;
             y += gridDim.y * height * unroll)
#pragma unroll 1
            for (int64_t x = blockIdx.x * width + threadIdx.x; x < columns; x += gridDim.x * width)
                weft_unrolled<unroll>(y, 1, rows,
                                      [&](int64_t row) { weft_visit(range, row, x, body); });
    }
}

enum { weft_pack = 4 };

// An array in which each iteration uses only its own element. A thread can therefore keep several
// elements in registers, and load or store them in one access.
template <class T, int packs, bool reads, bool writes> struct weft_packed {
    struct alignas(weft_pack * sizeof(T)) pack {
        typename weft_plain<T>::type of[weft_pack];
    };
    T *base;
    pack held[packs];

    bool is_aligned(int64_t at) const { return (uintptr_t)(base + at) % sizeof(pack) == 0; }
    __forceinline__ void load(int k, int64_t at)
    {
        if constexpr (reads)
            held[k] = *(const pack *)(base + at);
    }
    __forceinline__ void store(int k, int64_t at) const
    {
        if constexpr (writes)
            *(pack *)(base + at) = held[k];
    }
};

// The loop for packed arrays. It passes the body the address of its element of each such array.
template <int unroll, class Body, class... Packed>
WEFT_INLINE void weft_for_packs(const weft_range<1> &range, Body body, Packed... arrays)
{
    constexpr int packs = unroll / weft_pack, apart = weft_pack * WEFT_THREADS, tile = packs * apart;
    const int64_t end = range.lo[0] + range.extent[0];
    const bool is_aligned = (arrays.is_aligned(range.lo[0]) && ...);
#pragma unroll 1
    for (int64_t start = range.lo[0] + blockIdx.x * (int64_t)tile; start < end;
         start += gridDim.x * (int64_t)tile) {
        if (!is_aligned || start + tile > end) {
            weft_unrolled<unroll>(start + threadIdx.x, WEFT_THREADS, end,
                                  [&](int64_t at) { body(&at, arrays.base + at...); });
            continue;
        }
        const int64_t first = start + threadIdx.x * weft_pack;
#pragma unroll
        for (int k = 0; k < packs; k++)
            (arrays.load(k, first + k * apart), ...);
#pragma unroll
        for (int u = 0; u < unroll; u++) {
            const int64_t at = first + u / weft_pack * apart + u % weft_pack;
            body(&at, &arrays.held[u / weft_pack].of[u % weft_pack]...);
        }
#pragma unroll
        for (int k = 0; k < packs; k++)
            (arrays.store(k, first + k * apart), ...);
    }
}

// Returns the part of the range that this thread block runs.
template <int rank> WEFT_INLINE weft_range<rank> weft_own_block(weft_range<rank> range)
{
    int64_t block = blockIdx.x;
#pragma unroll
    for (int d = rank - 1; d >= 0; d--) {
        if (d > range.dim)
            continue;
        const int64_t step = d == range.dim ? range.step : 1;
        const int64_t outer = weft_divide(block, (range.extent[d] - 1) / step + 1);
        const int64_t left = range.extent[d] - block * step;
        range.lo[d] += block * step;
        range.extent[d] = left < step ? left : step;
        block = outer;
    }
    return range;
}

// The loop of a kernel that reduces. The order of a thread's iterations does not depend on
// `unroll`, so neither does the rounding.
template <int unroll, int rank, class Body>
WEFT_INLINE void weft_for_block(const weft_range<rank> &whole, Body body)
{
    const weft_range<rank> range = weft_own_block(whole);
    const int64_t rows = weft_row_count(range), columns = range.extent[rank - 1];
    const int64_t width = blockDim.x;
#pragma unroll 1
    for (int64_t y = threadIdx.y; y < rows; y += blockDim.y)
#pragma unroll 1
        for (int64_t x = threadIdx.x; x < columns; x += width * unroll)
            weft_unrolled<unroll>(x, width, columns,
                                  [&](int64_t column) { weft_visit(range, y, column, body); });
}

template <bool reduces, int rank, class Body>
WEFT_INLINE void weft_for_teams(const weft_range<rank> &whole, Body body)
{
    const weft_range<rank> range = reduces ? weft_own_block(whole) : whole;
    const int64_t count = weft_row_count(range) * range.extent[rank - 1];
#pragma unroll 1
    for (int64_t team = reduces ? 0 : blockIdx.x; team < count; team += reduces ? 1 : gridDim.x) {
        int64_t column = team;
        const int64_t row = rank > 1 ? weft_divide(column, range.extent[rank - 1]) : 0;
        weft_visit(range, row, column, body);
        __syncthreads();
    }
}

} // namespace weft
