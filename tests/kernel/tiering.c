/* Kernels that change to a generated loop in a long run, and the loop that takes two iterations at
 * a time. A process keeps each kernel's code, so the cases about compiling run in children. */
#include <assert.h>
#include <math.h>

#include "../support/folders.h"
#include "../support/numbers.h"
#include "../support/recording.h"

enum { N = 37 };

/* clang-format off */
WEFT_COMMON(
    static inline double speed(double a, double b) { return sqrt(0.3 * a + b * b) * 0.7 + a; }
    static inline int64_t half(int64_t a) { return a / 2; }
)
WEFT_KERNEL(roots, (i), (WEFT_OUT(double, y, i), WEFT_IN(double, x, i)),
{
    y[i] = speed(x[i], 0.1 * x[i] + 0.9);
})
WEFT_KERNEL(odd_places, (i), (WEFT_INOUT(double, y, i), WEFT_IN(double, x, i)),
{
    if (i % 2)
        y[i] = 0.1 * x[i] + 0.7 * x[i] * x[i] + 0.3;
})
WEFT_KERNEL(alternating, (i), (WEFT_OUT(double, y, i), WEFT_IN(double, x, i)),
{
    y[i] = i % 2 ? 0.7 * x[i] + x[i] : 0.7 * x[i] - x[i];
})
WEFT_KERNEL(exponentials, (i), (WEFT_OUT(double, y, i), WEFT_IN(double, x, i)),
{
    y[i] = exp(sqrt(x[i]));
})

/* The assertion makes the loop a generated one from the first launch on. `half` has two dividends,
 * and 2 * j steps by two, so neither is a halving. */
#define HALVINGS                                                                                   \
    (int32_t)((i + j + shift) % 2 + 3 * ((j - i) / 2) + 50 * ((j + shift * i) & 1) +               \
              100 * ((shift + j + 1) >> 1) + 7 * half(j) + 11 * half(i - j) + 13 * (2 * j / 2) +   \
              17 * ((i - j) % 2) + (i > 3 ? 19 * (j / 2) : j % 2))
WEFT_KERNEL(halve, (i, j),
    (WEFT_OUT(int32_t, y, i - lo, j - lo), WEFT_VALUE(int64_t, lo), WEFT_VALUE(int16_t, shift),
     WEFT_SUM(int32_t, sum)),
{
    assert(shift != 99);
    y[i - lo][j - lo] = HALVINGS;
    *sum += y[i - lo][j - lo];
})
/* clang-format on */

TEST_EVERYWHERE(halvings_are_right_for_any_start_length_and_sign)
{
    for (int64_t lo = -3; lo < 3; lo++) {
        for (int16_t shift = -5; shift < 6; shift += 3) {
            const int64_t n = 67 + shift;
            const weft_buffer y = zeros(weft_shape(n, n)), sum = zeros(weft_shape(1));
            halve(q, weft_span(lo, lo + n, lo, lo + n), y, lo, shift, sum);
            int32_t *const wanted = scratch((size_t)(n * n) * sizeof *wanted), total = 0;
            for (int64_t i = lo; i < lo + n; i++)
                for (int64_t j = lo; j < lo + n; j++)
                    total += wanted[(i - lo) * n + j - lo] = HALVINGS;
            CHECK_ARRAY(y, wanted, n * n);
            CHECK_INTS(sum, total);
        }
    }
}

typedef weft_event unary_kernel(weft_queue *, weft_box, weft_buffer, weft_buffer);

static const char *folder;
static unary_kernel *tested;
static int64_t launches;
static bool is_recorded;

static int compilations(void)
{
    struct stat about;
    return stat(formatted("%s/calls", folder), &about) == 0 ? (int)about.st_size : -1;
}

static void begin(void)
{
    CHECK_OK(close_context());
    folder = folder_create();
    file_write(formatted("%s/calls", folder), "");
    file_write(formatted("%s/cc", folder),
               formatted("#!/bin/sh\necho >>'%s/calls'\nexec cc \"$@\"\n", folder));
    CHECK_EQ(chmod(formatted("%s/cc", folder), 0700), 0);
}

static const double *results(void)
{
    double *const values = scratch(sizeof(double[N]));
    for (int k = 0; k < N; k++)
        values[k] = 1.0 / (k + 3);
    const weft_buffer x = holding(WEFT_TYPE(double), values, N);
    const weft_buffer y = holding(WEFT_TYPE(double), values, N);
    tested(q, weft_shape(N), y, x);
    CHECK_OK(weft_get(y, values));
    return values;
}

/* Work counts when it is submitted. These launches are cancelled before they start, so they take
 * neither time nor memory. */
static void submit_and_cancel(void)
{
    const weft_box all = weft_shape(INT64_C(1) << 26);
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(double), all);
    const weft_buffer y = weft_buffer_create(ctx, "y", WEFT_TYPE(double), all);
    gate *const closed = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), closed, weft_update(y));
    if (is_recorded)
        CHECK_OK(weft_record_begin(q));
    for (int64_t k = 0; k < (is_recorded ? 2 : launches); k++)
        CHECK_OK(tested(q, all, y, x).status);
    if (is_recorded)
        weft_replay_times(q, end_recording(), launches / 2);
    CHECK_OK(weft_queue_cancel(q));
    gate_open(closed);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_CANCELLED);
}

static int keeps_its_bits(void)
{
    reopen(formatted("threads=1,cache=%s/cache,cc=%s/cc", folder, folder));
    const double *const before = results();
    submit_and_cancel();
    const double *const after = results();
    for (int k = 0; k < N; k++)
        CHECK_REAL(after[k], before[k]);
    return close_context() != WEFT_OK;
}

static void check_compilations(unary_kernel *kernel, int64_t count, int wanted)
{
    tested = kernel;
    launches = count;
    CHECK_EQ(run_in_child(keeps_its_bits), 0);
    CHECK_EQ(compilations(), wanted);
}

TEST(only_a_long_run_compiles_and_the_bits_stay_the_same)
{
    if (!((WEFT_ROUNDING_)&WEFT_EXACT_HELPERS_) || !WEFT_ERRNO_) {
        skip_case("with this processor and these flags, the kernels keep their compiled-in loops");
        return;
    }
    begin();
    check_compilations(roots, 1, 0);
    check_compilations(exponentials, 200, 0);
    check_compilations(roots, 200, 1);
    is_recorded = true;
    check_compilations(odd_places, 200, 2);
    check_compilations(roots, 200, 2);
    check_compilations(alternating, 200, 3);
    folder_remove(folder);
}
