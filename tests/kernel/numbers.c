/* Complex numbers, 16-bit numbers and random numbers. */
#include <complex.h>
#include <math.h>

#include "../support/numbers.h"

/* clang-format off */
WEFT_KERNEL(rotate, (i), (WEFT_VALUE(double complex, by), WEFT_IN(float complex, x, i), WEFT_OUT(double complex, y, i),
                          WEFT_SUM(double complex, sum), WEFT_SUM(float complex, squares)),
{
    y[i] = by * conj(x[i]);
    *sum += y[i];
    *squares += x[i] * x[i];
})

WEFT_KERNEL(bin, (i), (WEFT_IN(float complex, x, i), WEFT_INOUT(double complex, bins, WEFT_ALL)),
{
    bins[(int64_t)crealf(x[i]) % 3] += x[i] * I;
})

WEFT_KERNEL(narrow, (i), (WEFT_IN(float, x, i), WEFT_OUT(weft_half, h, i), WEFT_OUT(weft_bfloat16, b, i)),
{
    h[i] = weft_float_to_half(x[i]);
    b[i] = weft_float_to_bfloat16(x[i]);
})

WEFT_KERNEL(widen, (i), (WEFT_IN(weft_half, h, i), WEFT_OUT(float, x, i)), { x[i] = weft_half_to_float(h[i]); })

WEFT_KERNEL(encrypt, (i), (WEFT_IN(uint32_t, given, i, WEFT_ALL), WEFT_OUT(uint32_t, words, i, WEFT_ALL)),
{
    const uint32_t counter[4] = {given[i][0], given[i][1], given[i][2], given[i][3]}, key[2] = {given[i][4], given[i][5]};
    uint32_t out[4];
    weft_philox(counter, key, out);
    for (int k = 0; k < 4; k++)
        words[i][k] = out[k];
})

WEFT_COMMON(
    typedef struct { double uniform, normals[3], narrow; uint64_t die; } draws;

    static inline draws draw_all(uint64_t seed, int64_t index)
    {
        weft_random generator = weft_random_start(seed, (uint64_t)index);
        draws made;
        made.uniform = weft_random_uniform(&generator);
        made.narrow = weft_random_uniform_float(&generator);
        made.die = weft_random_below(&generator, 6);
        for (int k = 0; k < 3; k++)
            made.normals[k] = weft_random_normal(&generator);
        return made;
    }
)

WEFT_KERNEL(draw, (i), (WEFT_VALUE(uint64_t, seed), WEFT_OUT(draws, x, i)), { x[i] = draw_all(seed, i); })
/* clang-format on */

TEST_EVERYWHERE(complex_numbers_are_elements_values_and_sums)
{
    enum { N = 3000 };
    float complex *const x = scratch(N * sizeof *x);
    double *const y = scratch(2 * N * sizeof *y), sum[2] = {0}, bins[6] = {0};
    float squares[2] = {0};
    for (int k = 0; k < N; k++) {
        const int re = 1 + k % 7, im = 1 + k % 5;
        x[k] = (float)re + (float)im * I;
        sum[0] += y[2 * k] = 2 * re + 7 * im;
        sum[1] += y[2 * k + 1] = 7 * re - 2 * im;
        squares[0] += (float)(re * re - im * im);
        squares[1] += (float)(2 * re * im);
        bins[re % 3 * 2] -= im;
        bins[re % 3 * 2 + 1] += re;
    }
    const weft_buffer from = holding(WEFT_TYPE(float complex), x, N),
                      to = weft_buffer_create(ctx, "to", WEFT_TYPE(double complex), weft_shape(N));
    const weft_buffer total = HOLDING(double complex, 9), others = HOLDING(float complex, 9),
                      tally = HOLDING(double complex, 0, 0, 0);
    rotate(q, weft_shape(N), 2 + 7 * I, from, to, total, others);
    bin(q, weft_shape(N), from, tally);
    CHECK_BITS(to, y, sizeof(double complex));
    CHECK_BITS(total, sum, sizeof sum);
    CHECK_BITS(others, squares, sizeof squares);
    CHECK_BITS(tally, bins, sizeof(double complex));
}

TEST(numbers_of_one_size_but_different_kinds_do_not_match)
{
    const weft_buffer x = HOLDING(float, 1), half = HOLDING(weft_half, {0}),
                      brain = HOLDING(weft_bfloat16, {0});
    CHECK_REFUSED(narrow(q, weft_shape(1), x, brain, half));
    CHECK_ERROR_SAYS("weft_bfloat16");
    CHECK_REFUSED(bin(q, weft_shape(1), HOLDING(double, 1), HOLDING(double complex, 0, 0, 0)));
    CHECK(weft_buffer_holds(half, WEFT_TYPE(weft_half)) &&
          !weft_buffer_holds(half, WEFT_TYPE(uint16_t)));
}

/* The value of a half, from the standard's formula. */
static float value_of(uint32_t bits)
{
    const int exponent = (int)(bits >> 10 & 31);
    const float size = exponent == 31 ? INFINITY
                                      : ldexpf((float)((bits & 1023) + (exponent ? 1024 : 0)),
                                               (exponent ? exponent : 1) - 25);
    return bits >> 15 ? -size : size;
}

TEST_EVERYWHERE(every_half_is_widened_exactly_and_ties_round_to_even)
{
    enum { FINITE = 0x7c00, N = 4 * FINITE };
    float *const x = scratch(N * sizeof *x), *const back = scratch(N * sizeof *back);
    uint16_t *const halves = scratch(N * sizeof *halves);
    for (uint32_t k = 0; k < FINITE; k++) {
        const uint32_t bits = k | (k % 3 ? 0 : 0x8000);
        const float own = value_of(bits),
                    next = k + 1 < FINITE ? value_of(bits + 1) : copysignf(65536, own),
                    tie = (own + next) / 2;
        const float tried[] = {own, nextafterf(tie, own), tie, nextafterf(tie, next)};
        const uint32_t nearest[] = {bits, bits, bits + bits % 2, bits + 1};
        for (uint32_t n = 0; n < 4; n++) {
            x[4 * k + n] = tried[n];
            back[4 * k + n] = value_of(halves[4 * k + n] = (uint16_t)nearest[n]);
        }
    }
    const weft_buffer wide = holding(WEFT_TYPE(float), x, N),
                      half = weft_buffer_create(ctx, "half", WEFT_TYPE(weft_half), weft_shape(N));
    narrow(q, weft_shape(N), wide, half,
           weft_buffer_create(ctx, "b", WEFT_TYPE(weft_bfloat16), weft_shape(N)));
    widen(q, weft_shape(N), half, wide);
    CHECK_BITS(half, halves, sizeof *halves);
    CHECK_BITS(wide, back, sizeof *back);
}

TEST_EVERYWHERE(bfloats_round_to_even_and_both_kinds_keep_a_nan)
{
    const uint32_t bits[] = {0x3f808000, 0x3f818000, 0x3f808001,
                             0x7f7fffff, 0x80000001, 0x7f800001};
    const weft_buffer half = weft_buffer_create(ctx, "half", WEFT_TYPE(weft_half), weft_shape(6));
    const weft_buffer brain = weft_buffer_create(ctx, "b", WEFT_TYPE(weft_bfloat16), weft_shape(6));
    narrow(q, weft_shape(6), holding(WEFT_TYPE(float), bits, 6), half, brain);
    CHECK_HOLDS(part(brain, 0, 5), uint16_t, 0x3f80, 0x3f82, 0x3f81, 0x7f80, 0x8000);
    weft_half one;
    weft_bfloat16 other;
    CHECK_OK(weft_get(part(half, 5, 6), &one));
    CHECK_OK(weft_get(part(brain, 5, 6), &other));
    CHECK(isnan(weft_half_to_float(one)) && isnan(weft_bfloat16_to_float(other)));
    CHECK_REAL(weft_bfloat16_to_float((weft_bfloat16){0xc0a0}), -5);
}

/* These are the known answers that D. E. Shaw Research publishes with Random123. */
TEST_EVERYWHERE(philox_gives_the_published_vectors)
{
    static const uint32_t given[3][6] = {
        {0},
        {~0U, ~0U, ~0U, ~0U, ~0U, ~0U},
        {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0}};
    static const uint32_t wanted[3][4] = {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
                                          {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
                                          {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}};
    const weft_buffer words =
        weft_buffer_create(ctx, "words", WEFT_TYPE(uint32_t), weft_shape(3, 4));
    encrypt(
        q, weft_shape(3),
        weft_buffer_wrap_const(ctx, "given", WEFT_TYPE(uint32_t), weft_shape(3, 6), given, NULL),
        words);
    CHECK_BITS(words, wanted, sizeof(uint32_t));
    for (int k = 0; k < 3; k++) {
        uint32_t block[4];
        memcpy(block, given[k], sizeof block);
        weft_philox(block, &given[k][4], block);
        CHECK(memcmp(block, wanted[k], sizeof block) == 0);
    }
}

TEST_EVERYWHERE(draws_have_the_hosts_bits_however_the_launch_is_cut)
{
    enum { N = 2000 };
    reopen("chunk=4096");
    draws *const wanted = scratch(N * sizeof *wanted);
    for (int64_t k = 0; k < N; k++)
        wanted[k] = draw_all(UINT64_C(0x123456789abc), k);
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(draws), weft_shape(N));
    draw(q, weft_shape(N), UINT64_C(0x123456789abc), x);
    CHECK_BITS(x, wanted, sizeof *wanted);
}

/* Each statistic is allowed five standard deviations. */
TEST(draws_have_their_distributions)
{
    enum { N = 60000 };
    double below[5] = {0}, faces[6] = {0}, product = 0;
    for (int64_t k = 0; k < N; k++) {
        const draws made = draw_all(7, k);
        CHECK(made.uniform > 0 && made.uniform < 1 && made.narrow > 0 && made.narrow < 1 &&
              made.die < 6);
        const bool holds[] = {made.uniform < 0.3, made.narrow < 0.8, made.normals[0] < 1,
                              made.normals[1] < -2, made.normals[2] < 0.25};
        for (size_t n = 0; n < COUNT_OF(holds); n++)
            below[n] += holds[n];
        faces[made.die % 6]++;
        product += made.normals[0] * made.normals[1];
    }
    const double chances[] = {0.3, 0.8, erfc(-1 / sqrt(2)) / 2, erfc(2 / sqrt(2)) / 2,
                              erfc(-0.25 / sqrt(2)) / 2};
    for (size_t n = 0; n < COUNT_OF(chances); n++)
        CHECK(fabs(below[n] - N * chances[n]) < 5 * sqrt(N * chances[n] * (1 - chances[n])));
    for (size_t n = 0; n < COUNT_OF(faces); n++)
        CHECK(fabs(faces[n] - N / 6.0) < 5 * sqrt(N * 5 / 36.0));
    CHECK(fabs(product) < 5 * sqrt(N));
}

TEST(the_series_of_normal_numbers_agree_with_the_c_library)
{
    uint64_t state = 3;
    for (int k = 0; k < 2000; k++) {
        const uint64_t bits = next_random(&state) >> (1 + k % 60) | 1;
        const double angle = (k - 1000) * (M_PI / 4000),
                     radius = sqrt(-2 * log(ldexp((double)bits, -64)));
        CHECK(fabs(weft_random_radius_(bits) - radius) < 1e-15 * radius);
        CHECK(fabs(weft_random_sine_(angle) - sin(angle)) < 3e-16 &&
              fabs(weft_random_cosine_(angle) - cos(angle)) < 3e-16);
    }
}
