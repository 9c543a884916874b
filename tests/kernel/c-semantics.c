/* A body means the same on every device as it does in C. */
#include <assert.h>
#include <float.h>
#include <limits.h>

#include "../support/fixtures.h"

/* Each claim is an expression that must hold in a body. `one` is passed at run time, so the
 * compiler cannot fold the expression. The assertion makes the CPU run generated code. */
#define CLAIM_STORE(claim) held[count++] = (claim);
#define CLAIM_TEXT(claim) #claim,
#define TEST_CLAIMS(name, CLAIMS)                                                                  \
    WEFT_KERNEL(claim_##name, (i), (WEFT_VALUE(int, one), WEFT_INOUT(int32_t, held, WEFT_ALL)), {  \
        int count = 0;                                                                             \
        assert(one == 1);                                                                          \
        CLAIMS(CLAIM_STORE)                                                                        \
    })                                                                                             \
                                                                                                   \
    TEST_EVERYWHERE(name)                                                                          \
    {                                                                                              \
        static const char *const texts[] = {CLAIMS(CLAIM_TEXT)};                                   \
        const weft_buffer held = zeros(weft_shape(COUNT_OF(texts)));                               \
        claim_##name(q, weft_shape(1), 1, held);                                                   \
        check_claims(contents(held), texts, COUNT_OF(texts));                                      \
    }

static void check_claims(const int32_t *held, const char *const *texts, size_t count)
{
    for (size_t k = 0; k < count; k++)
        check_integer(SITE(texts[k]), held[k], 1);
}

#define SQUARE(x) ((x) * (x))
#define GAIN 3

/* clang-format off */
WEFT_COMMON(
    typedef struct { char tag; double weight; int16_t counts[3]; } record;
    typedef struct { int32_t entries[2000]; } table;
    enum colour { RED, GREEN = 5, BLUE };
    static const int32_t primes[] = {2, 3, 5, 7};
    static const double half = 0.5;
)

WEFT_COMMON(
    static inline double weigh(record r) { return r.weight * half + r.counts[2]; }
    static inline int max(int a, int b) { return a + b; }
    static inline float min(float a, float b) { return a - b; }
    static inline int clamp(int x) { return x > BLUE ? BLUE : x; }
    static inline void order(int32_t *restrict a, int32_t *restrict b)
    {
        const int32_t least = *a < *b ? *a : *b;
        *b = *a + *b - least;
        *a = least;
    }
)

#define LIMITS(X)                                                                                  \
    X(INFINITY * one > DBL_MAX) X(HUGE_VAL * one > DBL_MAX) X(HUGE_VALF * one > FLT_MAX)           \
    X(!!isnan(NAN * one)) X(!isnan(1.0 * one)) X(!!isinf(-INFINITY * one))                         \
    X(!!isfinite(DBL_MAX * one)) X(!!signbit(-0.0 * one)) X(!!isnormal(FLT_MIN * one))             \
    X(fpclassify(0.0 * one) == FP_ZERO) X(!!isgreater(2.0 * one, 1.0))                             \
    X(!!isunordered(NAN * one, 1.0F)) X(DBL_MAX * one > 1.7e308) X(1.0 * one + DBL_EPSILON > 1.0)  \
    X(DBL_MIN * one / 4 > 0) X(FLT_MIN * (float)one / 4 > 0) X(fabs(M_PI * one - 3.14159) < 1e-5)  \
    X(INT_MAX - one == 2147483646) X(INT64_MIN + one < -INT64_C(9000000000000000000))              \
    X(UINT64_MAX >> (63 * one) == 1) X(UINT8_MAX + one == 256) X(SIZE_MAX - (size_t)one > 0)

#define INTEGERS(X)                                                                                \
    X((bool)(one + 1) == true) X((uint8_t)(255 + one) == 0) X((int8_t)(127 + one) == -128)         \
    X((uint16_t)-one == 65535) X(-7 * one / 2 == -3) X(-7 * one % 2 == -1)                         \
    X((int_fast16_t)(70000 * one) == (int_fast16_t)70000) X((uint_least32_t)-one == UINT32_MAX)    \
    X((uintptr_t)one << 40 == (uintmax_t)1 << 40) X((intptr_t)one == (intmax_t)1)                  \
    X(sizeof i == 8) X(sizeof(record) == 24) X("a\"\\\n"[2] == '[' + one) X('"' + one == '#')

#define C_MEANINGS(X)                                                                              \
    X(abs(-2.5 * one) == 2) X(abs(-3 * one) == 3) X(sizeof sqrt(1.0F) == sizeof(double))           \
    X(sqrt(2.0F * one) == sqrt(2.0 * one)) X(sqrt(2 * one) == sqrt(2.0 * one))                     \
    X(sqrt(i + 4) == 2) X(sizeof sqrtf(1.0) == sizeof(float)) X(fabs(-3 * one) / 2 == 1.5)         \
    X(sizeof pow(2.0F, 2) == sizeof(double)) X(sizeof floor(1.0F) == sizeof(double))               \
    X(fmax(one, 2.5F) == 2.5) X(fmin(NAN, one) == 1) X(fmod(7 * one, 4) == 3)                      \
    X(round(2.5 * one) == 3) X(rint(2.5 * one) == 2) X(lround(-2.5 * one) == -3)                   \
    X(trunc(-2.7 * one) == -2) X(ceilf(0.2F * one) == 1) X(copysign(2, -one) == -2)                \
    X(ldexp(one, 4) == 16) X(ilogb(8 * one) == 3) X(fma(2, one, 3) == 5)                           \
    X(nextafter(one, 2) == 1 + DBL_EPSILON) X(fdim(5, one) == 4) X(llrint(3.2 * one) == 3)

#define CLOSE(a, b) (fabs((a) - (b)) < 1e-5)
#define FUNCTIONS(X)                                                                               \
    X(CLOSE(exp(log(3 * one)), 3)) X(CLOSE(expf(logf(3 * one)), 3)) X(CLOSE(pow(2, 3 * one), 8))   \
    X(CLOSE(asin(sin(one)), 1)) X(CLOSE(acosf(cosf(one)), 1)) X(CLOSE(atan(tan(one)), 1))          \
    X(CLOSE(atan2(one, one), M_PI_4)) X(CLOSE(hypot(3, 4 * one), 5)) X(CLOSE(cbrt(27 * one), 3))   \
    X(CLOSE(asinh(sinh(one)), 1)) X(CLOSE(acosh(cosh(one)), 1)) X(CLOSE(atanh(tanh(one)), 1))      \
    X(CLOSE(log2(exp2(one)), 1)) X(CLOSE(log10(100 * one), 2)) X(CLOSE(log1p(expm1(one)), 1))      \
    X(CLOSE(erf(one) + erfc(one), 1)) X(CLOSE(tgamma(5 * one), 24))                                \
    X(CLOSE(remainder(7 * one, 4), -1))

#define SHARED(X)                                                                                  \
    X(SQUARE(one + GAIN) == 16) X(primes[one + 2] == 7) X(GREEN + one == BLUE)                     \
    X(max(one, 2) == 3) X(max(one, 2.9 * one) == 3) X(min(one, 3) == -2)                           \
    X(clamp(9 * one) == 6) X(late(one) == 8)
/* clang-format on */

TEST_CLAIMS(limits_and_classification_work, LIMITS)
TEST_CLAIMS(integer_types_and_literals_work, INTEGERS)

/* The arguments have the wrong types on purpose. */
#pragma GCC diagnostic ignored "-Wabsolute-value"
/* NOLINTBEGIN(performance-type-promotion-in-math-fn) */
TEST_CLAIMS(the_usual_functions_work, FUNCTIONS)
TEST_CLAIMS(functions_keep_their_c_meaning, C_MEANINGS)
/* NOLINTEND(performance-type-promotion-in-math-fn) */

WEFT_COMMON(static inline int late(int x) { return clamp(x) + primes[3]; })

TEST_CLAIMS(macros_and_common_text_are_seen_and_win_over_the_vendors_names, SHARED)

WEFT_KERNEL(median, (i), (WEFT_IN(int32_t, x, WEFT_SPAN(i, i + 5)), WEFT_OUT(int32_t, y, i)), {
    int32_t window[5];
    for (int k = 0; k < 5; k++)
        window[k] = x[i + k];
    for (int pass = 0; pass < 4; pass++)
        for (int k = 0; k < 4; k++)
            order(&window[k], &window[k + 1]);
    y[i] = window[2];
})

WEFT_KERNEL(collatz, (i), (WEFT_INOUT(int32_t, x, i)), {
    int32_t n = x[i], steps = 0;
    if (n == 0)
        return;
    while (n != 1) {
        switch (n % 2) {
        case 0:
            n /= 2;
            break;
        default:
            n = 3 * n + 1;
        }
        steps++;
    }
    x[i] = steps;
})

WEFT_KERNEL(mixed_values, (i),
            (WEFT_VALUE(char, letter), WEFT_VALUE(double, wide), WEFT_VALUE(bool, flag),
             WEFT_VALUE(record, extra), WEFT_VALUE(uint16_t, small), WEFT_VALUE(enum colour, hue),
             WEFT_INOUT(record, r, i), WEFT_VALUE(float, narrow), WEFT_OUT(uint8_t, bytes, i)),
            {
                r[i].tag = letter;
                r[i].weight = weigh(r[i]) + weigh(extra) + wide + narrow;
                r[i].counts[1] = (int16_t)(flag ? small + hue : 0);
                bytes[i] = (uint8_t)(i + 1);
            })

WEFT_KERNEL(look_up, (i), (WEFT_VALUE(table, t), WEFT_INOUT(int32_t, x, i)),
            { x[i] = t.entries[1999 - x[i]]; })

WEFT_KERNEL(dim3, (x, y),
            (WEFT_VALUE(int, args), WEFT_VALUE(int, range), WEFT_IN(int32_t, index, x, y),
             WEFT_OUT(int32_t, out, x, y)),
            {
                const int64_t threadIdx = WEFT_EXTENT(index, 0), lo = WEFT_EXTENT(index, 1);
                out[x][y] = (int32_t)(index[x][y] * args + range * threadIdx + lo);
            })

TEST_EVERYWHERE(local_arrays_are_private_to_an_iteration)
{
    enum { COUNT = 5000 };
    const weft_buffer y = zeros(weft_shape(COUNT));
    median(q, weft_shape(COUNT), ramp(weft_shape(COUNT + 4)), y);
    CHECK_ARRAY(y, ramp_memory(COUNT + 2) + 2, COUNT);
}

TEST_EVERYWHERE(return_ends_one_iteration)
{
    const weft_buffer x = ramp(weft_shape(8));
    collatz(q, weft_shape(8), x);
    CHECK_INTS(x, 0, 0, 1, 7, 2, 5, 8, 16);
}

TEST_EVERYWHERE(values_and_elements_of_mixed_sizes_keep_their_layout)
{
    record records[3] = {[2] = {.weight = 8, .counts = {1, 2, 3}}};
    uint8_t got[5] = {0};
    const weft_buffer r = weft_buffer_create(ctx, "r", WEFT_TYPE(record), weft_shape(3));
    const weft_buffer bytes = weft_buffer_create(ctx, "bytes", WEFT_TYPE(uint8_t), weft_shape(5));
    CHECK_OK(weft_put(r, records));
    mixed_values(q, weft_shape(3), 'w', 100, true, (record){.weight = 20, .counts = {0, 0, 30}},
                 1000, GREEN, r, 0.25F, part(bytes, 1, 4));
    CHECK_OK(weft_get(r, records));
    CHECK_OK(weft_get(bytes, got));
    CHECK_EQ(records[2].tag, 'w');
    CHECK_REAL(records[2].weight, 147.25);
    CHECK(records[2].counts[0] == 1 && records[2].counts[1] == 1005);
    CHECK(memcmp(got, "\0\1\2\3", 5) == 0);
}

TEST_EVERYWHERE(a_large_value_is_copied_at_the_call)
{
    table *const t = (table *)ramp_memory(2000);
    const weft_buffer x = ramp(weft_shape(3));
    gate *const first = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), first, weft_update(x));
    look_up(q, weft_shape(3), *t, x);
    memset(t, 0, sizeof *t);
    look_up(q, weft_shape(1), *t, x);
    gate_open(first);
    CHECK_INTS(x, 0, 1998, 1997);
}

TEST_EVERYWHERE(names_do_not_clash_with_the_generated_code)
{
    const weft_buffer out = zeros(weft_shape(1, 2));
    dim3(q, weft_shape(1, 2), 100, 10, weft_slice(ramp(weft_shape(4, 5)), weft_shape(2, 3)), out);
    CHECK_INTS(out, 23, 123);
}
