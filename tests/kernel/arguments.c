/* What a body may do with its arguments: take addresses in arrays, and receive large values. */
#include "../support/fixtures.h"
#include "library.h"

enum { LONG = (1 << 20) + 3 };

/* clang-format off */
WEFT_COMMON(
    static inline void add_at(int32_t *array, int64_t at, int32_t more) { array[at] += more; }
)

WEFT_KERNEL(number, (i), (WEFT_OUT(int32_t, x, i)), { x[i] = (int32_t)i; })
WEFT_KERNEL(add_to_own, (i), (WEFT_INOUT(int32_t, x, i)), { add_at(&x[i], 0, 1); })
WEFT_KERNEL(add_from_start, (i), (WEFT_INOUT(int32_t, x, i)), { add_at(&x[0], i, 10); })

WEFT_KERNEL(add_by_bytes, (i), (WEFT_INOUT(int32_t, x, i)),
{
    *(int32_t *)(void *)((char *)&x[0] + 4 * i) += 100;
})
/* clang-format on */

static void check_numbered_from(weft_buffer x, int32_t first)
{
    int32_t *const values = scratch(LONG * sizeof *values);
    CHECK_OK(weft_get(x, values));
    int64_t wrong = 0;
    for (int32_t k = 0; k < LONG; k++)
        wrong += values[k] != first + k;
    CHECK_EQ(wrong, 0);
}

static void number_and_add(weft_buffer x)
{
    number(q, weft_shape(LONG), x);
    add_to_own(q, weft_shape(LONG), x);
    add_from_start(q, weft_shape(LONG), x);
    add_by_bytes(q, weft_shape(LONG), x);
}

TEST_EVERYWHERE(a_helper_reaches_an_element_through_a_pointer_in_a_long_launch)
{
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(int32_t), weft_shape(LONG));
    number_and_add(x);
    check_numbered_from(x, 111);
}

TEST_EVERYWHERE(kernels_with_pointers_fuse_unless_they_cast_them)
{
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(int32_t), weft_shape(LONG));
    CHECK_OK(weft_record_begin(q));
    number_and_add(x);
    weft_graph *const graph = weft_record_end(q);
    CHECK_OK(weft_event_wait(weft_replay(q, graph)));
    CHECK_EQ(weft_counter(ctx, "launches"), strcmp(device, "cpu") ? 2 : 0);
    check_numbered_from(x, 111);
}

/* Together with the range and an array of rank 1, the first type makes the arguments 32,760 bytes
 * long, and the second 32,768. */
/* clang-format off */
WEFT_COMMON(
    typedef struct { char bytes[32696]; } fits;
    typedef struct { char bytes[32697]; } too_large;
)

WEFT_KERNEL(largest, (i), (WEFT_VALUE(fits, v), WEFT_OUT(char, x, i)), { x[i] = v.bytes[32695]; })
WEFT_KERNEL(larger, (i), (WEFT_VALUE(too_large, v), WEFT_OUT(char, x, i)), { x[i] = v.bytes[32696]; })
/* clang-format on */

static void check_holds(weft_buffer x, char wanted)
{
    char got = 0;
    CHECK_OK(weft_get(x, &got));
    CHECK_EQ(got, wanted);
}

TEST_ON(ON_CPU | ON_SIM | ON_CUDA, the_largest_arguments_arrive)
{
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(char), weft_shape(1));
    fits *const value = scratch(sizeof *value);
    value->bytes[32695] = 7;
    largest(q, weft_shape(1), *value, x);
    check_holds(x, 7);
}

TEST(the_cpu_has_no_limit_on_arguments)
{
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(char), weft_shape(1));
    too_large *const value = scratch(sizeof *value);
    value->bytes[32696] = 7;
    larger(q, weft_shape(1), *value, x);
    check_holds(x, 7);
}

TEST_OFF_CPU(larger_arguments_are_refused)
{
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(char), weft_shape(1));
    CHECK_REFUSED(larger(q, weft_shape(1), (too_large){{0}}, x));
    CHECK_ERROR_SAYS("take 32768 bytes on a GPU, and the limit is 32764");
}

TEST_OFF_CPU(larger_arguments_are_refused_in_a_replay)
{
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(char), weft_shape(1));
    CHECK_OK(weft_record_begin(q));
    larger(q, weft_shape(1), (too_large){{0}}, x);
    weft_graph *const graph = weft_record_end(q);
    CHECK_REFUSED(weft_replay(q, graph));
    CHECK_ERROR_SAYS("the limit is 32764");
}

TEST_EVERYWHERE(kernels_come_from_a_shared_library)
{
    double reals[] = {1, 2};
    const weft_buffer y = weft_buffer_wrap(ctx, "y", WEFT_TYPE(double), weft_shape(2), reals);
    const weft_buffer sums = zeros(weft_shape(2));
    row_sums(q, weft_shape(2), ramp(weft_shape(2, 3)), sums);
    axpy_int(q, weft_shape(2), 10, ramp(weft_shape(2)), sums);
    axpy_double(q, weft_shape(2), 0.5, y, y);
    CHECK_INTS(sums, 3, 22);
    CHECK(weft_buffer_holds(y, WEFT_TYPE(double)) && !weft_buffer_holds(y, WEFT_TYPE(int64_t)));
    CHECK_OK(weft_buffer_release(y));
    CHECK_REAL(reals[1], 3);
}
