// The runtime's own kernels, which copy and fill boxes. This text follows prelude.cuh.

namespace weft {

// This must match wf_device_move. If `from` is null, each row is filled by repeating the first
// `period` words of `pattern`.
struct weft_move {
    char *to;
    const char *from;
    int64_t rank, words, period;
    int64_t extent[WEFT_MOVE_RANK], to_stride[WEFT_MOVE_RANK], from_stride[WEFT_MOVE_RANK];
    alignas(16) char pattern[WEFT_PATTERN_BYTES];
};

template <class Word> WEFT_INLINE void weft_move_words(const weft_move &move)
{
    __shared__ Word pattern[WEFT_PATTERN_BYTES / sizeof(Word)];
    if (!move.from) {
        if (threadIdx.x < move.period)
            pattern[threadIdx.x] = ((const Word *)move.pattern)[threadIdx.x];
        __syncthreads();
    }
    for (int64_t k = blockIdx.x * (int64_t)WEFT_THREADS + threadIdx.x; k < move.words;
         k += gridDim.x * (int64_t)WEFT_THREADS) {
        int64_t to = 0, from = 0, rest = k, column = 0;
#pragma unroll
        for (int d = WEFT_MOVE_RANK - 1; d >= 0; d--) {
            if (d >= move.rank)
                continue;
            int64_t index = rest;
            if (d > 0)
                rest = weft_divide(index, move.extent[d]);
            to += index * move.to_stride[d];
            from += index * move.from_stride[d];
            column = d == move.rank - 1 ? index : column;
        }
        if (!move.from)
            weft_divide(column, move.period);
        *(Word *)(move.to + to) = move.from ? *(const Word *)(move.from + from) : pattern[column];
    }
}

extern "C" __global__ void weft_move_1(const weft_move move) { weft_move_words<uint8_t>(move); }
extern "C" __global__ void weft_move_4(const weft_move move) { weft_move_words<uint32_t>(move); }
extern "C" __global__ void weft_move_16(const weft_move move) { weft_move_words<uint4>(move); }

} // namespace weft
