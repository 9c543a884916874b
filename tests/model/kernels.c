/* The model's kernels. They have their own file because they take long to compile. */
#include "kernels.h"

/* clang-format off */
WEFT_COMMON(
    typedef struct { uint32_t salt; int64_t last[3]; } settings;
    static inline int64_t below(int64_t i) { return i > 0 ? i - 1 : 0; }
    static inline int64_t above(int64_t i, int64_t extent) { return i + 1 < extent ? i + 1 : i; }
)

/* LIST_n(f) is f(index, dimension) for n indices, separated by commas. AT_n(f) is the same, with
 * each in brackets. */
#define LIST_1(f) f(i, 0)
#define LIST_2(f) LIST_1(f), f(j, 1)
#define LIST_3(f) LIST_2(f), f(k, 2)
#define LIST_4(f) LIST_3(f), f(l, 3)
#define LIST_5(f) LIST_4(f), f(m, 4)
#define LIST_6(f) LIST_5(f), f(n, 5)
#define AT_1(f) [f(i, 0)]
#define AT_2(f) AT_1(f)[f(j, 1)]
#define AT_3(f) AT_2(f)[f(k, 2)]
#define AT_4(f) AT_3(f)[f(l, 3)]
#define AT_5(f) AT_4(f)[f(m, 4)]
#define AT_6(f) AT_5(f)[f(n, 5)]

#define SAME(i, d) i
#define NEAR(i, d) WEFT_NEAR(i, 1)
#define AROUND(i, d) WEFT_PERIODIC(i, 1)
#define ANY(i, d) WEFT_ALL
#define ODD(i, d) 2 * i + 1
#define MIRRORED(i, d) with.last[d] - i
#define BELOW(i, d) below(i)
#define ABOVE(i, d) above(i, WEFT_EXTENT(from, d))
#define BEFORE(i, d) (i + WEFT_EXTENT(from, d) - 1) % WEFT_EXTENT(from, d)
#define AFTER(i, d) (i + 1) % WEFT_EXTENT(from, d)
#define BIN(i, d) (value >> 8 * d) % WEFT_EXTENT(to, d)

#define KERNEL(name, rank, reach, output, ...)                                                     \
    WEFT_KERNEL(name##_##rank, (LIST_##rank(SAME)),                                                \
                (WEFT_VALUE(settings, with), WEFT_IN(uint32_t, from, LIST_##rank(reach)), output), \
                { const uint32_t value = from AT_##rank(SAME) + with.salt; __VA_ARGS__; })

#define MIX_KERNEL(rank)                                                                           \
    KERNEL(mix, rank, SAME, WEFT_INOUT(uint32_t, to, LIST_##rank(SAME)),                           \
           to AT_##rank(SAME) = 3 * to AT_##rank(SAME) + 2 * value)

#define ALL_KERNELS(rank)                                                                          \
    MIX_KERNEL(rank)                                                                               \
    KERNEL(stencil, rank, NEAR, WEFT_OUT(uint32_t, to, LIST_##rank(SAME)),                         \
           to AT_##rank(SAME) = value + 3 * from AT_##rank(BELOW) + 5 * from AT_##rank(ABOVE))     \
    KERNEL(periodic, rank, AROUND, WEFT_OUT(uint32_t, to, LIST_##rank(SAME)),                      \
           to AT_##rank(SAME) = value + 3 * from AT_##rank(BEFORE) + 5 * from AT_##rank(AFTER))    \
    KERNEL(strided, rank, SAME, WEFT_OUT(uint32_t, to, LIST_##rank(ODD)),                          \
           to AT_##rank(ODD) = value)                                                              \
    KERNEL(reversed, rank, SAME, WEFT_OUT(uint32_t, to, LIST_##rank(MIRRORED)),                    \
           to AT_##rank(MIRRORED) = value)                                                         \
    KERNEL(sum, rank, SAME, WEFT_SUM(uint32_t, to), *to += value)                                  \
    KERNEL(maximum, rank, SAME, WEFT_MAX(uint32_t, to), if (value > *to) *to = value)              \
    KERNEL(histogram, rank, SAME, WEFT_INOUT(uint32_t, to, LIST_##rank(ANY)),                      \
           WEFT_ATOMIC_ADD(to AT_##rank(BIN), value))

#define PLAIN_KERNELS(rank)                                                                        \
    KERNEL(plain_stencil, rank, ANY, WEFT_OUT(uint32_t, to, LIST_##rank(ANY)),                     \
           to AT_##rank(SAME) = value + 3 * from AT_##rank(BELOW) + 5 * from AT_##rank(ABOVE))     \
    KERNEL(plain_periodic, rank, ANY, WEFT_OUT(uint32_t, to, LIST_##rank(ANY)),                    \
           to AT_##rank(SAME) = value + 3 * from AT_##rank(BEFORE) + 5 * from AT_##rank(AFTER))    \
    KERNEL(plain_histogram, rank, ANY, WEFT_INOUT(uint32_t, to, LIST_##rank(ANY)),                 \
           to AT_##rank(BIN) += value)

PLAIN_KERNELS(1)
PLAIN_KERNELS(2)
ALL_KERNELS(1)
ALL_KERNELS(2)
ALL_KERNELS(3)
MIX_KERNEL(4)
MIX_KERNEL(5)
MIX_KERNEL(6)
/* clang-format on */

typedef weft_event kernel(weft_queue *, weft_box, settings, weft_buffer, weft_buffer);

static kernel *const kernels[KERNEL_KINDS][WEFT_MAX_RANK] = {
    [MIX] = {mix_1, mix_2, mix_3, mix_4, mix_5, mix_6},
    [STENCIL] = {stencil_1, stencil_2, stencil_3},
    [PERIODIC] = {periodic_1, periodic_2, periodic_3},
    [STRIDED] = {strided_1, strided_2, strided_3},
    [REVERSED] = {reversed_1, reversed_2, reversed_3},
    [SUM] = {sum_1, sum_2, sum_3},
    [MAXIMUM] = {maximum_1, maximum_2, maximum_3},
    [HISTOGRAM] = {histogram_1, histogram_2, histogram_3},
};

static kernel *const plain_twins[KERNEL_KINDS][WEFT_MAX_RANK] = {
    [STENCIL] = {plain_stencil_1, plain_stencil_2},
    [PERIODIC] = {plain_periodic_1, plain_periodic_2},
    [HISTOGRAM] = {plain_histogram_1, plain_histogram_2},
};

weft_event launch_kernel(weft_queue *queue, step_kind kind, bool prefers_plain, weft_box range,
                         uint32_t salt, weft_box written, weft_buffer from, weft_buffer to)
{
    kernel *const twin = prefers_plain ? plain_twins[kind][range.rank - 1] : NULL;
    settings with = {.salt = salt};
    for (int d = 0; d < FULL_RANK; d++)
        with.last[d] = written.dim[d].hi - written.dim[d].lo - 1;
    return (twin ? twin : kernels[kind][range.rank - 1])(queue, range, with, from, to);
}
