/* Reductions and atomic additions. */
#include "../support/fixtures.h"

static weft_buffer scalar(weft_type type)
{
    return weft_buffer_create(ctx, "scalar", type, weft_shape(1));
}

/* The elements are `base` plus a permutation of 0 to count - 1, so every result is exact. */
#define TEST_REDUCTIONS_OF(T, count, base, lowest, highest)                                        \
    WEFT_KERNEL(reduce_##T, (i),                                                                   \
                (WEFT_IN(T, x, i), WEFT_SUM(T, sum), WEFT_MIN(T, least), WEFT_MAX(T, most),        \
                 WEFT_INOUT(T, total, WEFT_ALL)),                                                  \
                {                                                                                  \
                    *sum += x[i];                                                                  \
                    if (x[i] < *least)                                                             \
                        *least = x[i];                                                             \
                    if (x[i] > *most)                                                              \
                        *most = x[i];                                                              \
                    WEFT_ATOMIC_ADD(total[0], x[i]);                                               \
                })                                                                                 \
                                                                                                   \
    TEST_EVERYWHERE(T##_has_sum_min_max_atomic_add_and_identities)                                 \
    {                                                                                              \
        T values[count], got[4] = {9, 9, 9, 0}, sum = 0;                                           \
        for (int k = 0; k < (count); k++)                                                          \
            sum += values[k] = (base) + (T)((k * 7 + 100) % (count));                              \
        const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(T), weft_shape(count));       \
        const weft_buffer out = weft_buffer_create(ctx, "out", WEFT_TYPE(T), weft_shape(4));       \
        CHECK_OK(weft_put(x, values));                                                             \
        CHECK_OK(weft_put(out, got));                                                              \
        reduce_##T(q, weft_shape(count), x, part(out, 0, 1), part(out, 1, 2), part(out, 2, 3),     \
                   part(out, 3, 4));                                                               \
        CHECK_OK(weft_get(out, got));                                                              \
        CHECK(got[0] == sum);                                                                      \
        CHECK(got[1] == (base));                                                                   \
        CHECK(got[2] == (base) + (count)-1);                                                       \
        CHECK(got[3] == sum);                                                                      \
        reduce_##T(q, weft_shape(0), x, part(out, 0, 1), part(out, 1, 2), part(out, 2, 3),         \
                   part(out, 3, 4));                                                               \
        CHECK_OK(weft_get(out, got));                                                              \
        CHECK(got[0] == 0);                                                                        \
        CHECK(got[1] == (highest));                                                                \
        CHECK(got[2] == (lowest));                                                                 \
    }

/* Signed values lie on both sides of zero, and unsigned ones on both sides of the top bit. */
TEST_REDUCTIONS_OF(float, 3001, -2000.0F, -INFINITY, INFINITY)
TEST_REDUCTIONS_OF(double, 30011, -1e10, -INFINITY, INFINITY)
TEST_REDUCTIONS_OF(int32_t, 30011, -20000, INT32_MIN, INT32_MAX)
TEST_REDUCTIONS_OF(uint32_t, 30011, UINT32_MAX / 2 - 100, 0, UINT32_MAX)
TEST_REDUCTIONS_OF(int64_t, 30011, -(INT64_C(1) << 40), INT64_MIN, INT64_MAX)
TEST_REDUCTIONS_OF(uint64_t, 30011, UINT64_MAX / 2 - 100, 0, UINT64_MAX)

WEFT_KERNEL(plant_nan, (i),
            (WEFT_VALUE(int64_t, at), WEFT_SUM(double, sum), WEFT_MIN(double, least),
             WEFT_MAX(float, most)),
            {
                const float x = i == at ? NAN : (float)i;
                *sum += x;
                if (x < *least || isnan(x))
                    *least = x;
                if (x > *most || isnan(x))
                    *most = x;
            })

WEFT_KERNEL(rough_sum, (i, j), (WEFT_SUM(float, narrow), WEFT_SUM(double, wide)), {
    const double x = ((i + j) % 2 ? -1e4 : 1e4) / (double)(1 + (i * 7919 + j * 31) % 1009);
    *narrow += (float)x;
    *wide += x;
})

WEFT_KERNEL(count_odd, (i, j, k), (WEFT_SUM(int32_t, count)), {
    if ((i + j + k) % 2 == 0)
        return;
    *count += 1;
})

WEFT_KERNEL(total, (i), (WEFT_IN(int32_t, x, i), WEFT_SUM(int32_t, sum)), { *sum += x[i]; })

WEFT_KERNEL(subtract, (i), (WEFT_IN(int32_t, amount, 0), WEFT_INOUT(int32_t, x, i)),
            { x[i] -= amount[0]; })

WEFT_KERNEL(short_sum, (i), (WEFT_SUM(int16_t, sum)), { *sum += 1; })

WEFT_KERNEL(histogram, (i), (WEFT_INOUT(int32_t, bins, WEFT_ALL, WEFT_ALL)),
            { WEFT_ATOMIC_ADD(bins[i % 2][i % 3], 1); })

WEFT_KERNEL(take_ticket, (i), (WEFT_INOUT(int32_t, next, 0), WEFT_INOUT(int32_t, taken, WEFT_ALL)),
            { taken[WEFT_ATOMIC_ADD(next[0], 1)] += 1; })

WEFT_KERNEL(row_sums, (i, j), (WEFT_IN(int32_t, x, i, j), WEFT_INOUT(int32_t, sums, i)),
            { WEFT_ATOMIC_ADD(sums[i], x[i][j]); })

TEST_EVERYWHERE(a_nan_partial_survives_the_merge_from_any_place)
{
    enum { COUNT = 300000 };
    const int64_t places[] = {0, 1, 63, 64, COUNT / 2, COUNT - 1};
    for (size_t k = 0; k < 2 * COUNT_OF(places); k++) {
        if (k == COUNT_OF(places))
            reopen("chunk=50000");
        const weft_buffer wide = weft_buffer_create(ctx, "wide", WEFT_TYPE(double), weft_shape(2));
        const weft_buffer narrow = scalar(WEFT_TYPE(float));
        double sum_and_least[2] = {0};
        float most = 0;
        plant_nan(q, weft_shape(COUNT), places[k % COUNT_OF(places)], part(wide, 0, 1),
                  part(wide, 1, 2), narrow);
        CHECK_OK(weft_get(wide, sum_and_least));
        CHECK_OK(weft_get(narrow, &most));
        CHECK_REAL(sum_and_least[0], NAN);
        CHECK_REAL(sum_and_least[1], NAN);
        CHECK_REAL(most, NAN);
    }
}

TEST_EVERYWHERE(the_bits_do_not_depend_on_threads_or_chunks)
{
    const weft_box ranges[] = {weft_shape(1, 400009), weft_span(3, 704, 5, 616),
                               weft_shape(50021, 3), weft_shape(3, 41)};
    const char *const options[] = {"threads=1",
                                   "threads=2",
                                   "threads=7",
                                   "threads=1,chunk=1000",
                                   "threads=3,chunk=7777",
                                   "threads=4,chunk=100000"};
    float first_narrow[COUNT_OF(ranges)];
    double first_wide[COUNT_OF(ranges)];
    for (size_t option = 0; option < COUNT_OF(options); option++) {
        reopen(options[option]);
        const weft_buffer narrow = scalar(WEFT_TYPE(float)), wide = scalar(WEFT_TYPE(double));
        for (size_t k = 0; k < COUNT_OF(ranges); k++) {
            float got_narrow = NAN;
            double got_wide = NAN;
            rough_sum(q, ranges[k], narrow, wide);
            CHECK_OK(weft_get(narrow, &got_narrow));
            CHECK_OK(weft_get(wide, &got_wide));
            if (option == 0) {
                first_narrow[k] = got_narrow;
                first_wide[k] = got_wide;
                CHECK(isfinite(got_wide) && got_wide != 0);
            }
            if (!CHECK_REAL(got_narrow, first_narrow[k]) || !CHECK_REAL(got_wide, first_wide[k]))
                note("range %zu with %s", k, options[option]);
        }
    }
}

TEST_EVERYWHERE(every_iteration_counts_once_and_may_return_early)
{
    const weft_box ranges[] = {weft_shape(1, 1, 2),       weft_shape(2, 63, 65),
                               weft_shape(70001, 2, 1),   weft_span(-3, 3, -50, 51, 7, 1000),
                               weft_shape(1, 1, 3000000), weft_shape(4, 0, 4)};
    const weft_buffer count = zeros(weft_shape(1));
    for (size_t k = 0; k < COUNT_OF(ranges); k++) {
        count_odd(q, ranges[k], count);
        CHECK_INTS(count, (int32_t)(volume(ranges[k]) / 2));
    }
}

TEST_EVERYWHERE(reductions_in_flight_together_keep_their_own_partials)
{
    enum { COUNT = 100 };
    const weft_buffer x = ramp(weft_shape(COUNT * INT64_C(400))), sums = ramp(weft_shape(COUNT));
    int32_t wanted[COUNT];
    for (int32_t k = 0; k < COUNT; k++) {
        total(q, weft_shape(k * INT64_C(400)), x, part(sums, k, k + 1));
        wanted[k] = k * 200 * (k * 400 - 1);
    }
    CHECK_ARRAY(sums, wanted, COUNT);
}

TEST_EVERYWHERE(a_result_feeds_the_next_kernel_and_heals_its_element)
{
    const weft_buffer x = ramp(weft_shape(4)), sum = zeros(weft_shape(1));
    task_fail(q, "spoiler", weft_write(sum));
    total(q, weft_shape(4), x, sum);
    subtract(q, weft_shape(4), sum, x);
    CHECK_INTS(x, -6, -5, -4, -3);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

TEST_EVERYWHERE(the_result_must_be_one_element_of_a_supported_type_outside_the_inputs)
{
    const weft_buffer x = ramp(weft_shape(4));
    CHECK_REFUSED(total(q, weft_shape(4), x, zeros(weft_shape(2))));
    CHECK_REFUSED(total(q, weft_shape(4), x, zeros(weft_shape(0))));
    CHECK_REFUSED(total(q, weft_shape(4), x, scalar(WEFT_TYPE(float))));
    CHECK_REFUSED(total(q, weft_shape(4), x, part(x, 3, 4)));
    CHECK_REFUSED(short_sum(q, weft_shape(4), scalar(WEFT_TYPE(int16_t))));
    total(q, weft_span(1, 4), x, part(x, 0, 1));
    CHECK_INTS(x, 6, 1, 2, 3);
}

TEST_EVERYWHERE(atomic_adds_lose_nothing_whole_or_in_chunks)
{
    for (int chunked = 0; chunked < 2; chunked++) {
        reopen(chunked ? "chunk=7000" : "");
        const weft_buffer bins = ramp(weft_shape(2, 3)), sums = ramp(weft_shape(2));
        histogram(q, weft_shape(600000), bins);
        CHECK_INTS(bins, 100000, 100001, 100002, 100003, 100004, 100005);
        row_sums(q, weft_shape(2, 20000), ramp(weft_shape(2, 20000)), sums);
        CHECK_INTS(sums, 199990000, 599990001);
    }
}

TEST_EVERYWHERE(an_atomic_add_gives_the_old_value)
{
    const weft_buffer next = zeros(weft_shape(1)), taken = zeros(weft_shape(100000));
    take_ticket(q, weft_shape(100000), next, taken);
    CHECK_INTS(next, 100000);
    CHECK_ALL(taken, 1);
}
