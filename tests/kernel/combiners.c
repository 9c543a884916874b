/* Reductions other than sum, min and max; and the atomic operations. */
#include "../support/fixtures.h"

#define MANY 100003

/* clang-format off */
WEFT_COMMON(
    typedef struct { double sum, squares; int64_t count; } moments;
    static inline moments no_moments(void) { const moments none = {0, 0, 0}; return none; }
    static inline moments add_moments(moments a, moments b)
    {
        const moments both = {a.sum + b.sum, a.squares + b.squares, a.count + b.count};
        return both;
    }

    typedef struct { uint32_t of[64]; } bins;
    static inline bins no_bins(void) { const bins none = {{0}}; return none; }
    static inline bins add_bins(bins a, bins b)
    {
        for (int k = 0; k < 64; k++)
            a.of[k] += b.of[k];
        return a;
    }

    typedef struct { char bytes[257]; } too_large;
    static inline too_large nothing_large(void) { const too_large none = {{0}}; return none; }
)
#define SECOND(a, b) (b)
#define EXCLUSIVE_OR(a, b) ((a) ^ (b))

WEFT_KERNEL(products, (i), (WEFT_PRODUCT(uint64_t, odd), WEFT_PRODUCT(double, power)),
{
    *odd *= 2 * (uint64_t)i + 1;
    *power *= i % 10000 ? 1 : 2;
})

WEFT_KERNEL(logic, (i), (WEFT_IN(int32_t, x, i), WEFT_VALUE(int32_t, limit),
                         WEFT_LOGICAL_AND(int32_t, all), WEFT_LOGICAL_OR(uint8_t, any), WEFT_BIT_AND(uint32_t, common),
                         WEFT_BIT_OR(uint64_t, seen), WEFT_REDUCE(uint32_t, parity, 0, EXCLUSIVE_OR)),
{
    *all = *all && x[i] < limit;
    *any = *any || x[i] >= limit;
    *common &= (uint32_t)x[i] | 0x80000100U;
    *seen |= (uint64_t)1 << x[i] % 61;
    *parity ^= (uint32_t)x[i];
})

WEFT_KERNEL(locate, (i, j), (WEFT_IN(float, x, i, j), WEFT_MIN_AT(float, least), WEFT_MAX_AT(int64_t, most)),
{
    const int64_t at = i * WEFT_EXTENT(x, 1) + j;
    if (x[i][j] < least->value || isnan(x[i][j])) {
        least->value = x[i][j];
        least->index = at;
    }
    if (!isnan(x[i][j]) && (int64_t)x[i][j] > most->value) {
        most->value = (int64_t)x[i][j];
        most->index = at;
    }
})

WEFT_KERNEL(describe, (i), (WEFT_IN(int32_t, x, i), WEFT_VALUE(double, scale),
                            WEFT_REDUCE(moments, m, no_moments(), add_moments),
                            WEFT_REDUCE(bins, counts, no_bins(), add_bins)),
{
    const moments one = {scale * x[i], scale * x[i] * x[i], 1};
    *m = add_moments(*m, one);
    counts->of[x[i] % 64]++;
})

WEFT_KERNEL(negate, (i), (WEFT_IN(int32_t, x, i), WEFT_MAX(int32_t, most)),
{
    *most = -x[i] > *most ? -x[i] : *most;
})

WEFT_KERNEL(oversized, (i), (WEFT_REDUCE(too_large, all, nothing_large(), SECOND)), { all->bytes[0] = 1; })

#define ATOMIC_KERNEL(name, T, ...)                                                                \
    WEFT_KERNEL(name, (i), (WEFT_INOUT(T, x, WEFT_ALL), WEFT_VALUE(T, offset)),                    \
    {                                                                                              \
        const T value = (T)(i * 7919 % MANY) + offset;                                             \
        WEFT_ATOMIC_MIN(x[0], value);                                                              \
        WEFT_ATOMIC_MAX(x[1], value);                                                              \
        WEFT_ATOMIC_ADD(x[3], WEFT_ATOMIC_EXCHANGE(x[2], i % 3));                                  \
        for (T seen = 0, before = 1; i % 64 == 0 && seen != before;) {                             \
            before = seen;                                                                         \
            seen = WEFT_ATOMIC_COMPARE_EXCHANGE(x[4], before, before + 2);                         \
        }                                                                                          \
        __VA_ARGS__                                                                                \
    })
#define BITS(T)                                                                                    \
    WEFT_ATOMIC_AND(x[5], ~((T)1 << i % 20));                                                      \
    WEFT_ATOMIC_OR(x[6], (T)1 << i % 20);                                                          \
    WEFT_ATOMIC_XOR(x[7], (T)i);

ATOMIC_KERNEL(atomic_floats, float, )
ATOMIC_KERNEL(atomic_doubles, double, )
ATOMIC_KERNEL(atomic_ints, int32_t, BITS(int32_t))
ATOMIC_KERNEL(atomic_longs, int64_t, BITS(int64_t))
ATOMIC_KERNEL(atomic_unsigneds, uint32_t, BITS(uint32_t))
ATOMIC_KERNEL(atomic_unsigned_longs, uint64_t, BITS(uint64_t))
/* clang-format on */

#define RESULT(T) weft_buffer_create(ctx, "result", WEFT_TYPE(T), weft_shape(1))
#define VALUE_OF(T, buffer) (*(T *)fetched(buffer, sizeof(T)))

static void *fetched(weft_buffer buffer, size_t size)
{
    void *const value = scratch(size);
    CHECK_OK(weft_get(buffer, value));
    return value;
}

/* Returns the xor of the numbers from 0 to n - 1. */
static uint32_t xor_below(uint32_t n)
{
    uint32_t all = 0;
    for (uint32_t k = 0; k < n; k++)
        all ^= k;
    return all;
}

TEST_EVERYWHERE(products_multiply_and_start_at_one)
{
    const weft_buffer odd = RESULT(uint64_t), power = RESULT(double);
    uint64_t wanted = 1;
    for (uint64_t i = 0; i < MANY; i++)
        wanted *= 2 * i + 1;
    products(q, weft_shape(MANY), odd, power);
    CHECK_EQ(VALUE_OF(uint64_t, odd), wanted);
    CHECK_REAL(VALUE_OF(double, power), 2048);
    products(q, weft_shape(0), odd, power);
    CHECK_EQ(VALUE_OF(uint64_t, odd), 1);
    CHECK_REAL(VALUE_OF(double, power), 1);
}

TEST_EVERYWHERE(logical_and_bitwise_reductions_see_a_single_element)
{
    const weft_buffer x = ramp(weft_shape(MANY));
    const weft_buffer all = RESULT(int32_t), any = RESULT(uint8_t), common = RESULT(uint32_t);
    const weft_buffer seen = RESULT(uint64_t), parity = RESULT(uint32_t);
    for (int32_t limit = MANY - 1; limit <= MANY; limit++) {
        logic(q, weft_shape(MANY), x, limit, all, any, common, seen, parity);
        CHECK_EQ(VALUE_OF(int32_t, all), limit == MANY);
        CHECK_EQ(VALUE_OF(uint8_t, any), limit != MANY);
    }
    CHECK_EQ(VALUE_OF(uint32_t, common), 0x80000100U);
    CHECK_EQ(VALUE_OF(uint64_t, seen), (UINT64_C(1) << 61) - 1);
    CHECK_EQ(VALUE_OF(uint32_t, parity), xor_below(MANY));
    logic(q, weft_shape(0), x, 0, all, any, common, seen, parity);
    CHECK(VALUE_OF(int32_t, all) && !VALUE_OF(uint8_t, any) && !VALUE_OF(uint64_t, seen));
    CHECK_EQ(VALUE_OF(uint32_t, common), UINT32_MAX);
}

TEST_EVERYWHERE(the_lowest_index_wins_a_tie_and_a_nan_wins_all)
{
    enum { ROWS = 300, COLUMNS = 333 };
    float *const values = scratch(sizeof(float) * ROWS * COLUMNS);
    for (int k = 0; k < ROWS * COLUMNS; k++)
        values[k] = (float)((k + 600) % 1000) - 500;
    const weft_box shape = weft_shape(ROWS, COLUMNS);
    const weft_buffer x = weft_buffer_wrap(ctx, "x", WEFT_TYPE(float), shape, values);
    const weft_buffer least = RESULT(WEFT_AT(float)), most = RESULT(WEFT_AT(int64_t));
    locate(q, shape, x, least, most);
    CHECK_REAL(VALUE_OF(WEFT_AT(float), least).value, -500);
    CHECK_EQ(VALUE_OF(WEFT_AT(float), least).index, 400);
    CHECK_EQ(VALUE_OF(WEFT_AT(int64_t), most).value, 499);
    CHECK_EQ(VALUE_OF(WEFT_AT(int64_t), most).index, 399);

    CHECK_OK(weft_put(weft_slice(x, weft_span(200, 201, 7, 8)), &(float){NAN}));
    locate(q, shape, x, least, most);
    CHECK_EQ(VALUE_OF(WEFT_AT(float), least).index, 200 * COLUMNS + 7);

    locate(q, weft_shape(0, COLUMNS), x, least, most);
    CHECK_REAL(VALUE_OF(WEFT_AT(float), least).value, INFINITY);
    CHECK_EQ(VALUE_OF(WEFT_AT(int64_t), most).value, INT64_MIN);
    CHECK_EQ(VALUE_OF(WEFT_AT(int64_t), most).index, -1);
}

static moments described(const char *options, double scale)
{
    reopen(options);
    const weft_buffer m = RESULT(moments), counts = RESULT(bins);
    describe(q, weft_shape(MANY), ramp(weft_shape(MANY)), scale, m, counts);
    const bins got = VALUE_OF(bins, counts);
    for (int k = 0; k < 64; k++)
        CHECK_EQ(got.of[k], MANY / 64 + (k < MANY % 64));
    return VALUE_OF(moments, m);
}

TEST_EVERYWHERE(structs_are_reduced_by_their_own_combiners)
{
    const moments m = described("", 1);
    CHECK_EQ(m.count, MANY);
    CHECK_REAL(m.sum, (double)MANY * (MANY - 1) / 2);
    const int64_t squares = (int64_t)MANY * (MANY - 1) * (2 * MANY - 1) / 6;
    CHECK_REAL(m.squares, (double)squares);
}

TEST_EVERYWHERE(a_struct_keeps_its_bits_however_the_launch_is_cut)
{
    const moments first = described("threads=1", 0.1);
    static const char *const others[] = {"threads=3", "chunk=7000", "device_memory=128K"};
    for (size_t k = 0; k < COUNT_OF(others); k++) {
        const moments again = described(others[k], 0.1);
        CHECK_REAL(again.sum, first.sum);
        CHECK_REAL(again.squares, first.squares);
    }
}

/* NVIDIA's assembler gets this wrong when it optimises. */
TEST_EVERYWHERE(a_maximum_of_negated_integers_keeps_the_sign)
{
    enum { COUNT = 1 << 23 };
    const weft_buffer most = RESULT(int32_t);
    negate(q, weft_span(7, COUNT), ramp(weft_shape(COUNT)), most);
    CHECK_EQ(VALUE_OF(int32_t, most), -7);
}

TEST(a_type_that_is_too_large_to_reduce_is_refused)
{
    CHECK_REFUSED(oversized(q, weft_shape(1), RESULT(too_large)));
    CHECK_ERROR_SAYS("256 bytes");
}

#define CHECK_ATOMICS(kernel, T, offset, has_bits)                                                 \
    do {                                                                                           \
        T values[] = {(offset) + 50, (offset) + 50, 0, 0, 0, 0x3fffff, 0, 0};                      \
        const weft_buffer x = weft_buffer_wrap(ctx, "x", WEFT_TYPE(T), weft_shape(8), values);     \
        kernel(q, weft_shape(MANY), x, offset);                                                    \
        CHECK_OK(weft_buffer_release(x));                                                          \
        CHECK(values[0] == (offset) && values[1] == (offset) + (MANY - 1));                        \
        CHECK_EQ(values[2] + values[3], MANY - 1); /* every exchanged value was handed on once */  \
        CHECK_EQ(values[4], 2 * (MANY / 64 + 1));                                                  \
        CHECK(!(has_bits) ||                                                                       \
              (values[5] == 0x300000 && values[6] == 0xfffff && values[7] == (T)xor_below(MANY))); \
    } while (0)

TEST_EVERYWHERE(atomics_on_real_numbers_lose_no_update)
{
    CHECK_ATOMICS(atomic_floats, float, -1000, false);
    CHECK_ATOMICS(atomic_doubles, double, -1000, false);
}

TEST_EVERYWHERE(atomics_on_integers_lose_no_update_and_respect_the_sign)
{
    CHECK_ATOMICS(atomic_ints, int32_t, -1000, true);
    CHECK_ATOMICS(atomic_longs, int64_t, -1000, true);
    CHECK_ATOMICS(atomic_unsigneds, uint32_t, (uint32_t)INT32_MAX - 1000, true);
    CHECK_ATOMICS(atomic_unsigned_longs, uint64_t, (uint64_t)INT64_MAX - 1000, true);
}
