/* Compaction, partition, and launches whose range ends at a count. */
#include "../support/numbers.h"
#include "../support/recording.h"

typedef struct {
    int32_t of[3];
} triple;

static void check_selection(weft_type type, weft_type flag_type, int64_t n, int64_t limit,
                            int percent, bool partitions)
{
    uint64_t state = (uint64_t)n;
    char *const from = scratch((size_t)n * type.size + 1), *const wanted =
                                                               scratch((size_t)n * type.size + 1);
    char *const flags = scratch((size_t)n * flag_type.size + 1);
    for (size_t k = 0; k < (size_t)n * type.size; k++)
        from[k] = (char)next_random(&state);
    for (size_t k = 0; k < (size_t)n; k++) /* Only the highest byte is set. */
        flags[(k + 1) * flag_type.size - 1] = (int)(next_random(&state) % 100) < percent;
    int64_t chosen = 0, placed = 0;
    for (int wants = 1; wants >= !partitions; wants--) {
        for (size_t k = 0; (int64_t)k < n && (int64_t)k < limit; k++)
            if (flags[(k + 1) * flag_type.size - 1] == wants)
                memcpy(wanted + (size_t)placed++ * type.size, from + k * type.size, type.size);
        chosen = wants ? placed : chosen;
    }
    const weft_buffer to = weft_buffer_create(ctx, "to", type, weft_shape(n));
    const weft_buffer count = HOLDING(int64_t, limit);
    const weft_buffer elements = holding(type, from, n), marks = holding(flag_type, flags, n);
    CHECK_OK((partitions ? weft_partition : weft_compact)(limit == n ? q : weft_up_to(q, count), to,
                                                          count, elements, marks)
                 .status);
    if (!CHECK_HOLDS(count, int64_t, chosen) || !CHECK_BITS(to, wanted, type.size))
        note("%d of %d elements, %d%% set, partition %d", (int)limit, (int)n, percent, partitions);
}

TEST_EVERYWHERE(flagged_elements_keep_their_order)
{
    const int64_t lengths[] = {0, 1, 63, 4096, 4097, 70001};
    for (size_t k = 0; k < COUNT_OF(lengths); k++)
        for (int percent = 0; percent <= 100; percent += lengths[k] > 5000 ? 70 : 50)
            for (int partitions = 0; partitions < 2; partitions++)
                check_selection(WEFT_TYPE(float), WEFT_TYPE(bool), lengths[k], lengths[k], percent,
                                partitions);
}

TEST_EVERYWHERE(elements_and_flags_may_have_any_size)
{
    check_selection(WEFT_TYPE(triple), WEFT_TYPE(int32_t), 9000, 9000, 30, false);
    check_selection(WEFT_TYPE(double), WEFT_TYPE(int64_t), 9000, 9000, 30, true);
    check_selection(WEFT_TYPE(char), WEFT_TYPE(int16_t), 9000, 9000, 30, true);
}

TEST_EVERYWHERE(the_count_may_replace_the_limit)
{
    const int64_t limits[] = {-3, 0, 100, 4096, 66000, 1 << 20};
    for (size_t k = 0; k < COUNT_OF(limits); k++)
        for (int partitions = 0; partitions < 2; partitions++)
            check_selection(WEFT_TYPE(float), WEFT_TYPE(bool), limits[k] > 5000 ? 66666 : 9000,
                            limits[k], 60, partitions);
}

TEST(bad_compactions_are_refused_with_their_cause)
{
    const weft_buffer x = ramp(weft_shape(8)), y = zeros(weft_shape(8)),
                      count = zeros(weft_shape(1));
    const weft_buffer reals = weft_buffer_create(ctx, "reals", WEFT_TYPE(float), weft_shape(8));
    CHECK_REFUSED(weft_compact(q, x, count, x, y));
    CHECK_ERROR_SAYS("overlap");
    CHECK_REFUSED(weft_compact(q, y, count, x, y));
    CHECK_ERROR_SAYS("the result and the flags overlap");
    CHECK_REFUSED(weft_partition(q, y, part(x, 0, 1), x, x));
    CHECK_ERROR_SAYS("the count and the elements overlap");
    CHECK_REFUSED(weft_compact(q, y, count, x, reals));
    CHECK_ERROR_SAYS("the flags must be of an integer type");
    CHECK_REFUSED(weft_compact(q, y, count, x, part(x, 0, 7)));
    CHECK_ERROR_SAYS("but 7 flags");
    CHECK_REFUSED(weft_compact(q, y, zeros(weft_shape(2)), x, x));
    CHECK_ERROR_SAYS("the count must be one element");
    CHECK_REFUSED(weft_compact(q, y, HOLDING(int16_t, 0), x, x));
    CHECK_ERROR_SAYS("32 or 64 bits");
    CHECK_INTS(x, 0, 1, 2, 3, 4, 5, 6, 7);
}

/* clang-format off */
WEFT_KERNEL(number, (i), (WEFT_OUT(int32_t, x, i), WEFT_SUM(int32_t, visits)), { x[i] = (int32_t)i + 10; *visits += 1; })
WEFT_KERNEL(age, (i), (WEFT_IN(int32_t, x, i), WEFT_OUT(int32_t, y, i), WEFT_OUT(bool, lives, i)),
{
    y[i] = x[i] - 1;
    lives[i] = x[i] > 1;
})
WEFT_KERNEL(gather, (i), (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, x, WEFT_ALL), WEFT_OUT(int32_t, y, i)), { y[i] = x[at[i]]; })
WEFT_TEAM_KERNEL(sum_rows, (i), (WEFT_IN(int32_t, x, i, WEFT_ALL), WEFT_OUT(int32_t, y, i)),
{
    WEFT_TEAM_SUM(int32_t, sum, j, 0, WEFT_EXTENT(x, 1), x[i][j]);
    WEFT_TEAM_SINGLE
        y[i] = sum;
})
/* clang-format on */

TEST_EVERYWHERE(a_launch_ends_at_its_count_and_leaves_the_rest)
{
    const int32_t counts[] = {-1, 0, 3, 5, 9};
    for (size_t k = 0; k < COUNT_OF(counts); k++) {
        const weft_buffer x = ramp(weft_shape(6)), visits = ramp(weft_shape(1));
        int32_t *const wanted = ramp_memory(6), ran = 0;
        for (int32_t i = 1; i < 6 && i < counts[k]; i++, ran++)
            wanted[i] += 10;
        number(weft_up_to(q, HOLDING(int32_t, counts[k])), weft_span(1, 6), x, visits);
        CHECK_ARRAY(x, wanted, 6);
        CHECK_INTS(visits, ran);
    }
}

TEST_EVERYWHERE(iterations_past_the_count_do_not_fault)
{
    const weft_buffer y = zeros(weft_shape(3)), two = HOLDING(uint64_t, 2);
    gather(weft_up_to(q, two), weft_shape(3), HOLDING(int32_t, 3, 1, 1 << 30), ramp(weft_shape(4)),
           y);
    CHECK_INTS(y, 3, 1, 0);
    sum_rows(weft_with(weft_up_to(q, two), (weft_policy){.threads = 32}), weft_shape(3),
             ramp(weft_shape(3, 2)), y);
    CHECK_INTS(y, 1, 5, 0);
}

TEST_EVERYWHERE(the_largest_unsigned_count_limits_nothing)
{
    const weft_buffer y = zeros(weft_shape(3)), huge = HOLDING(uint64_t, UINT64_MAX);
    gather(weft_up_to(q, huge), weft_shape(3), HOLDING(int32_t, 3, 0, 2), ramp(weft_shape(4)), y);
    weft_compact(weft_up_to(q, huge), zeros(weft_shape(3)), huge, y, y);
    CHECK_HOLDS(huge, uint64_t, 2);
}

TEST_EVERYWHERE(a_recorded_step_shrinks_its_own_population)
{
    enum { N = 5000 };
    const weft_buffer x = ramp(weft_shape(N)), y = zeros(weft_shape(N)),
                      alive = HOLDING(int32_t, N);
    const weft_buffer lives = weft_buffer_create(ctx, "lives", WEFT_TYPE(bool), weft_shape(N));
    CHECK_OK(weft_record_begin(q));
    age(weft_up_to(q, alive), weft_shape(N), x, y, lives);
    weft_compact(weft_up_to(q, alive), x, alive, y, lives);
    CHECK_OK(weft_replay_times(q, end_recording(), 7).status);
    CHECK_INTS(alive, N - 8);
    CHECK_ARRAY(part(x, 0, N - 8), ramp_memory(N) + 1, N - 8);
}

TEST(a_misplaced_count_is_refused)
{
    const weft_buffer x = ramp(weft_shape(4)), count = zeros(weft_shape(1)),
                      visits = zeros(weft_shape(1));
    CHECK_REFUSED(fill(weft_up_to(q, count), x, 1));
    CHECK_ERROR_SAYS("can follow weft_up_to");
    CHECK_REFUSED(number(weft_up_to(weft_up_to(q, count), count), weft_shape(4), x, visits));
    CHECK_ERROR_SAYS("twice");
    CHECK_REFUSED(number(weft_up_to(q, HOLDING(double, 1)), weft_shape(4), x, visits));
    CHECK_ERROR_SAYS("integer type");
    CHECK_REFUSED(number(weft_up_to(q, count), weft_shape(5), x, visits));
    CHECK_REFUSED(number(weft_up_to(q, count), weft_shape(4), x, count));
    CHECK_ERROR_SAYS("overlap");
    number(q, weft_shape(4), x, visits);
    CHECK_INTS(visits, 4);
}
