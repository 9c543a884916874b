// Sums on a GPU: see kernel/sums.h. A sum along a dimension is kept in registers, and merged in a fixed
// tree. A scatter into a small array goes to tables in shared memory.

namespace weft {

// `count` numbers in an element, and the operator with which values are combined into them.
template <class T, char op, uint64_t identity, int offset, int count> struct weft_field {
    static __forceinline__ T *in(const void *element) { return (T *)((char *)element + offset); }

    static __forceinline__ T combine(T a, T b)
    {
        if constexpr (op == '<' || op == '>')
            return (op == '<' ? b < a : b > a) ? b : a;
        else if constexpr (T(0.5) != 0)
            return op == '+' ? a + b : a * b;
        else
            return T(op == '+' ? (uint64_t)a + b : op == '*' ? (uint64_t)a * b : op == '&' ? a & b : op == '|' ? a | b : a ^ b);
    }

    static __forceinline__ void start(void *element)
    {
        const uint64_t bits = identity;
        T number;
        memcpy(&number, &bits, sizeof number);
        for (int k = 0; k < count; k++)
            in(element)[k] = number;
    }

    static __forceinline__ void merge(void *to, const void *from)
    {
        for (int k = 0; k < count; k++)
            in(to)[k] = combine(in(to)[k], in(from)[k]);
    }

    static __forceinline__ bool is_identity(const void *element)
    {
        bool is_same = true;
        for (int k = 0; k < count; k++) {
            uint64_t bits = 0;
            const T number = in(element)[k];
            memcpy(&bits, &number, sizeof number);
            is_same &= bits == identity;
        }
        return is_same;
    }

    static __forceinline__ void merge_atomically(void *to, const void *from)
    {
        for (int k = 0; k < count; k++) {
            if constexpr (op == '+' && sizeof(T) >= 4) {
                weft_atomic_(weft_add_, in(to) + k, in(from)[k], 0);
            } else {
                T old = *(volatile T *)(in(to) + k);
                while (!weft_swap(in(to) + k, &old, combine(old, in(from)[k])))
                    continue;
            }
        }
    }
};

// The partial sums of one element.
template <class Element, class... Fields> struct weft_partial_sum {
    Element value;

    __forceinline__ void start() { (Fields::start(&value), ...); }
    __forceinline__ void merge_into(void *to) const { (Fields::merge(to, &value), ...); }
    __forceinline__ void merge_atomically_into(void *to) const { (Fields::merge_atomically(to, &value), ...); }
    __forceinline__ bool is_identity() const { return (Fields::is_identity(&value) && ...); }
};

// This is wf_sum_launch in source.h.
struct weft_sum_launch {
    char *workspace;
    int64_t pass, slabs, is_merge, copies;
};

// Which iterations a thread runs. It has one value of the `kept` indices, and shares the values of the
// other indices with the threads of its group, and with the groups of the other slabs. Neighbouring
// threads differ in the last index, so their loads coalesce.
template <unsigned kept, int rank> struct weft_sum_place {
    static constexpr bool keeps_last = kept >> (rank - 1) & 1;
    const weft_range<rank> &range;
    const weft_sum_launch &launch;
    const unsigned member = keeps_last ? threadIdx.y : threadIdx.x, members = keeps_last ? blockDim.y : blockDim.x;
    const int64_t own = keeps_last ? (int64_t)blockIdx.x * blockDim.x + threadIdx.x : (int64_t)blockIdx.x * blockDim.y + threadIdx.y;
    char *partials = launch.workspace;

    __forceinline__ int64_t count(unsigned indices) const
    {
        int64_t product = 1;
#pragma unroll
        for (int d = 0; d < rank; d++)
            product *= indices >> d & 1 ? range.extent[d] : 1;
        return product;
    }

    // Sets these indices from their number in row-major order.
    __forceinline__ void locate(int64_t *at, unsigned indices, int64_t number) const
    {
#pragma unroll
        for (int d = rank - 1; d >= 0; d--) {
            if (!(indices >> d & 1))
                continue;
            const int64_t outer = indices & ((1U << d) - 1) ? weft_divide(number, range.extent[d]) : 0;
            at[d] = range.lo[d] + number;
            number = outer;
        }
    }

    template <int unroll, class Body> __forceinline__ void run(Body &body) const
    {
        if (launch.is_merge || own >= count(kept))
            return;
        int64_t at[rank];
        locate(at, kept, own);
        const int64_t end = count(~kept), stride = (int64_t)members * gridDim.y;
#pragma unroll 1
        for (int64_t first = blockIdx.y * members + member; first < end; first += stride * unroll)
            weft_unrolled<unroll>(first, stride, end, [&](int64_t number) __attribute__((always_inline)) {
                locate(at, ~kept, number);
                body(at);
            });
    }

    // With several slabs, each leaves its sum in the workspace, and a second launch merges those.
    template <class Sum, class Home> __forceinline__ void finish(Sum &sum, char *shared, Home home)
    {
        const int64_t elements = count(kept);
        Sum *const slabs = (Sum *)partials, *const mine = (Sum *)shared + threadIdx.y * blockDim.x + threadIdx.x;
        partials += (launch.slabs * elements * sizeof(Sum) + 31) / 32 * 32;
        for (int64_t slab = member; launch.is_merge && own < elements && slab < launch.slabs; slab += members)
            slabs[slab * elements + own].merge_into(&sum);
        for (unsigned half = members / 2; half; half /= 2) {
            if (member >= half && member < 2 * half)
                *mine = sum;
            __syncthreads();
            if (member < half)
                mine[half * (keeps_last ? blockDim.x : 1)].merge_into(&sum);
        }
        __syncthreads();
        if (member || own >= elements)
            return;
        if (gridDim.y > 1) {
            slabs[blockIdx.y * elements + own] = sum;
            return;
        }
        int64_t at[rank];
        locate(at, kept, own);
        locate(at, ~kept, 0);
        sum.merge_into(home(at));
    }
};

// A block's copies of a small array. Warps take the copies in turn, so fewer atomics collide.
template <class Sum> struct weft_table {
    Sum *const entries;
    const unsigned count, copies, thread = threadIdx.y * blockDim.x + threadIdx.x;

    __forceinline__ weft_table(char *&shared, int64_t elements, const weft_sum_launch &launch)
        : entries((Sum *)shared), count((unsigned)elements), copies((unsigned)launch.copies)
    {
        shared += (count * copies * sizeof(Sum) + 15) / 16 * 16;
        for (unsigned k = thread; k < count * copies; k += WEFT_THREADS)
            entries[k].start();
        __syncthreads();
    }

    __forceinline__ Sum *own() const { return entries + (thread / weft_warp & (copies - 1)) * count; }

    // An entry that nothing has updated may be outside the launch's footprint.
    template <class Home> __forceinline__ void finish(Home home) const
    {
        __syncthreads();
        for (unsigned k = thread; k < count; k += WEFT_THREADS) {
            for (unsigned copy = 1; copy < copies; copy++)
                entries[copy * count + k].merge_into(&entries[k]);
            if (!entries[k].is_identity())
                entries[k].merge_atomically_into(home(k));
        }
    }
};

} // namespace weft
