/* weft_inclusive_scan and weft_exclusive_scan. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "../support/numbers.h"

enum { LONG = 200003 }; /* several blocks on the CPU, and many tiles on a GPU */

static weft_event scan(bool exclusive, weft_buffer to, weft_buffer from, weft_operator how)
{
    return (exclusive ? weft_exclusive_scan : weft_inclusive_scan)(q, to, from, how);
}

/* With these elements the results are exact in any order, and keep changing along the scan. */
static int64_t element(weft_operator how, bool is_real, int64_t k, uint64_t *state)
{
    const int64_t random = (int64_t)next_random(state);
    if (how >= WEFT_MINIMUM)
        return random % (k + 2);
    if (how == WEFT_MULTIPLY)
        return is_real ? (random & 2) - 1 : random | 1;
    return is_real ? random % 50 : random;
}

/* `Wide` is the type in which T is added and multiplied. The slices start at the given offsets in
 * their buffers. */
#define DEFINE_CHECK(T, Wide, is_real, lowest, highest)                                            \
    static void check_##T(bool exclusive, weft_operator how, int64_t count, int64_t to_offset,     \
                          int64_t from_offset)                                                     \
    {                                                                                              \
        typedef T number;                                                                          \
        enum { MARGIN = 8 };                                                                       \
        const number identities[] = {0, 1, highest, lowest};                                       \
        number *const input = scratch((size_t)(count + MARGIN) * sizeof(T));                       \
        number *const wanted = scratch((size_t)(count + MARGIN) * sizeof(T));                      \
        number total = identities[how];                                                            \
        uint64_t state = (uint64_t)count;                                                          \
        for (int64_t k = 0; k < count; k++) {                                                      \
            const number x = input[from_offset + k] = (T)element(how, is_real, k, &state);         \
            const number next[] = {(T)((Wide)total + (Wide)x), (T)((Wide)total * (Wide)x),         \
                                   x < total ? x : total, x > total ? x : total};                  \
            wanted[to_offset + k] = exclusive ? total : next[how];                                 \
            total = next[how];                                                                     \
        }                                                                                          \
        const weft_buffer from = holding(WEFT_TYPE(T), input, count + MARGIN);                     \
        const weft_buffer to =                                                                     \
            weft_buffer_create(ctx, "to", WEFT_TYPE(T), weft_shape(count + MARGIN));               \
        scan(exclusive, part(to, to_offset, to_offset + count),                                    \
             part(from, from_offset, from_offset + count), how);                                   \
        if (!CHECK_BITS(to, wanted, sizeof(T)))                                                    \
            note(#T ", operator %d, exclusive %d", how, exclusive);                                \
        CHECK_OK(weft_buffer_release(from));                                                       \
        CHECK_OK(weft_buffer_release(to));                                                         \
    }

DEFINE_CHECK(int32_t, uint32_t, false, INT32_MIN, INT32_MAX)
DEFINE_CHECK(int64_t, uint64_t, false, INT64_MIN, INT64_MAX)
DEFINE_CHECK(uint32_t, uint32_t, false, 0, UINT32_MAX)
DEFINE_CHECK(uint64_t, uint64_t, false, 0, UINT64_MAX)
DEFINE_CHECK(float, float, true, -INFINITY, INFINITY)
DEFINE_CHECK(double, double, true, -HUGE_VAL, HUGE_VAL)

TEST_EVERYWHERE(every_type_and_operator_matches_a_plain_loop)
{
    void (*const checks[])(bool, weft_operator, int64_t, int64_t, int64_t) = {
        check_int32_t, check_int64_t, check_uint32_t, check_uint64_t, check_float, check_double};
    for (size_t type = 0; type < COUNT_OF(checks); type++) {
        name_progress("type", type);
        reopen("threads=3");
        for (int32_t k = 0; k < 8; k++)
            checks[type](k % 2, (weft_operator)(k / 2), LONG, 0, 0);
    }
}

TEST_EVERYWHERE(any_length_and_offset_will_do_and_neighbours_are_left_alone)
{
    const int64_t lengths[] = {0, 1, 2, 33, 6143, 6144, 6145, 12288, 12289, 24576, 65535, 65536};
    for (int64_t k = 0; k < (int64_t)COUNT_OF(lengths); k++) {
        for (int64_t offsets = 0; offsets < 4; offsets++) {
            check_int32_t(k % 2, WEFT_ADD, lengths[k], offsets / 2 * 3, offsets % 2);
            check_double(k % 2, WEFT_ADD, lengths[k], offsets / 2 * 3, offsets % 2);
        }
    }
}

TEST_EVERYWHERE(a_scan_may_be_in_place_or_between_parts_of_one_buffer)
{
    const weft_buffer x = zeros(weft_shape(LONG));
    fill(q, x, 1);
    weft_exclusive_scan(q, x, x, WEFT_ADD);
    CHECK_ARRAY(x, ramp_memory(LONG), LONG);
    const weft_buffer y = ramp(weft_shape(6));
    weft_inclusive_scan(q, part(y, 0, 3), part(y, 3, 6), WEFT_ADD);
    weft_inclusive_scan(q, part(y, 3, 6), part(y, 3, 6), WEFT_MULTIPLY);
    CHECK_INTS(y, 3, 7, 12, 3, 12, 60);
}

TEST_EVERYWHERE(a_nan_survives_minimum_and_maximum)
{
    enum { AT = 70001 };
    double *const values = scratch(LONG * sizeof *values);
    double *const got = scratch(LONG * sizeof *got);
    values[AT] = (double)NAN;
    for (weft_operator how = WEFT_MINIMUM; how <= WEFT_MAXIMUM; how++) {
        const weft_buffer x = holding(WEFT_TYPE(double), values, LONG);
        weft_inclusive_scan(q, x, x, how);
        CHECK_OK(weft_get(x, got));
        int64_t wrong = 0;
        for (int64_t k = 0; k < LONG; k++)
            wrong += (bool)isnan(got[k]) != (k >= AT);
        CHECK_EQ(wrong, 0);
    }
}

TEST_EVERYWHERE(a_sum_of_negative_zeros_is_negative)
{
    const weft_buffer x = HOLDING(double, -0.0, -0.0, 0.0);
    weft_inclusive_scan(q, x, x, WEFT_ADD);
    CHECK_HOLDS(x, double, -0.0, -0.0, 0.0);
}

TEST_EVERYWHERE(rounding_depends_on_neither_run_nor_threads_nor_offset)
{
    enum { COUNT = 3000017 };
    float *const values = scratch(COUNT * sizeof *values);
    float *const first = scratch(COUNT * sizeof *first);
    uint64_t state = 1;
    for (int64_t k = 0; k < COUNT; k++)
        values[k] = (float)(int32_t)next_random(&state) / 3;
    for (int32_t round = 0; round < 4; round++) {
        reopen(formatted("threads=%d", round + 1));
        const weft_buffer whole =
            weft_buffer_create(ctx, "x", WEFT_TYPE(float), weft_shape(COUNT + round));
        const weft_buffer x = part(whole, round, COUNT + round);
        CHECK_OK(weft_put(x, values));
        weft_inclusive_scan(q, x, x, WEFT_ADD);
        if (round == 0)
            CHECK_OK(weft_get(x, first));
        else
            CHECK_BITS(x, first, sizeof(float));
    }
}

TEST_EVERYWHERE(bad_scans_are_refused_and_change_nothing)
{
    const weft_buffer x = ramp(weft_shape(4));
    const weft_buffer square = zeros(weft_shape(2, 2));
    const weft_buffer bytes = HOLDING(uint8_t, 1, 2);
    CHECK_REFUSED(weft_inclusive_scan(q, part(x, 0, 3), part(x, 1, 4), WEFT_ADD));
    CHECK_ERROR_SAYS("weft_inclusive_scan was refused");
    CHECK_ERROR_SAYS("overlap");
    CHECK_REFUSED(weft_exclusive_scan(q, x, zeros(weft_shape(5)), WEFT_ADD));
    CHECK_ERROR_SAYS("differ in shape");
    CHECK_REFUSED(weft_inclusive_scan(q, x, HOLDING(float, 1, 2, 3, 4), WEFT_ADD));
    CHECK_ERROR_SAYS("holds float");
    CHECK_REFUSED(weft_inclusive_scan(q, square, square, WEFT_ADD));
    CHECK_ERROR_SAYS("rank 2");
    CHECK_REFUSED(weft_inclusive_scan(q, bytes, bytes, WEFT_ADD));
    CHECK_ERROR_SAYS("32 or 64 bits");
    CHECK_REFUSED(weft_inclusive_scan(q, x, x, (weft_operator)(WEFT_MAXIMUM + 1)));
    CHECK_ERROR_SAYS("no weft_operator");
    CHECK_REFUSED(weft_inclusive_scan(q, x, (weft_buffer){0}, WEFT_ADD));
    CHECK_INTS(x, 0, 1, 2, 3);
}

TEST_EVERYWHERE(spoiled_input_skips_a_scan_and_a_scan_heals_its_output)
{
    const weft_buffer x = ramp(weft_shape(4));
    const weft_buffer y = zeros(weft_shape(4));
    task_fail(q, "culprit", weft_write(part(x, 3, 4)));
    CHECK_STATUS(weft_event_wait(weft_inclusive_scan(q, y, x, WEFT_ADD)), WEFT_ERR_TASK);
    CHECK_STATUS(read_status(y), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("culprit");
    weft_inclusive_scan(q, y, ramp(weft_shape(4)), WEFT_ADD);
    CHECK_INTS(y, 0, 1, 3, 6);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    fill(q, x, 0);
}

TEST_EVERYWHERE(a_recorded_scan_runs_at_each_replay)
{
    const weft_buffer x = HOLDING(int32_t, 1, 1, 1, 1);
    CHECK_OK(weft_record_begin(q));
    weft_inclusive_scan(q, x, x, WEFT_ADD);
    weft_graph *const graph = weft_record_end(q);
    CHECK_ALL(x, 1);
    weft_replay(q, graph);
    weft_replay(q, graph);
    CHECK_INTS(x, 1, 3, 6, 10);
}

TEST_EVERYWHERE(a_scan_takes_a_policy)
{
    gate *const held = gate_create();
    const weft_buffer x = zeros(weft_shape(LONG));
    fill(q, x, 1);
    const weft_event first = task_await(q, held, unrelated());
    const weft_policy policy = {
        .label = "offsets", .priority = 2, .after = &first, .after_count = 1};
    CHECK(stays_pending(weft_exclusive_scan(weft_with(q, policy), x, x, WEFT_ADD)));
    gate_open(held);
    CHECK_ARRAY(x, ramp_memory(LONG), LONG);
    CHECK_REFUSED(weft_exclusive_scan(weft_with(q, policy), x, part(x, 0, 1), WEFT_ADD));
    CHECK_ERROR_SAYS("offsets was refused");
}

TEST_EVERYWHERE(the_trace_names_a_scan_by_its_function_or_label)
{
    enum { ROOM = 1 << 16 };
    char path[] = "scans-trace-XXXXXX";
    const int file = mkstemp(path);
    if (!CHECK(file >= 0))
        return;
    reopen(formatted("trace=%s", path));
    const weft_buffer x = zeros(weft_shape(LONG));
    weft_inclusive_scan(q, x, x, WEFT_ADD);
    weft_inclusive_scan(weft_with(q, (weft_policy){.label = "running total"}), x, x, WEFT_ADD);
    reopen("");
    char *const text = scratch(ROOM);
    CHECK(read(file, text, ROOM - 1) > 0);
    CHECK(strstr(text, "\"weft_inclusive_scan\"") && strstr(text, "\"running total\""));
    CHECK_EQ(close(file) | unlink(path), 0);
}

/* clang-format off */
WEFT_KERNEL(count_wrong, (i), (WEFT_IN(uint32_t, x, i), WEFT_SUM(int64_t, wrong)),
{
    *wrong += x[i] != (uint32_t)(3 * i);
})
/* clang-format on */

TEST_GPUS(a_scan_goes_beyond_2_to_the_32_elements)
{
    if (skips_largest_case())
        return;
    const weft_box all = weft_shape((INT64_C(1) << 32) + LONG);
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(uint32_t), all);
    const weft_buffer wrong = HOLDING(int64_t, -1);
    if (weft_exclusive_scan(q, x, x, WEFT_ADD).status == WEFT_ERR_NO_MEMORY) {
        CHECK_STATUS(weft_wait(q), WEFT_ERR_NO_MEMORY);
        skip_case("it needs 17 GiB on the device");
        return;
    }
    weft_fill(q, x, &(uint32_t){3});
    weft_exclusive_scan(q, x, x, WEFT_ADD);
    count_wrong(q, all, x, wrong);
    CHECK_HOLDS(wrong, int64_t, 0);
}
