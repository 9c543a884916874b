/* Launches that are refused, and very similar launches that are accepted. */
#include "../support/fixtures.h"

/* clang-format off */
WEFT_COMMON(
    typedef struct pair_tag { int32_t a, b; } pair;
    typedef pair couple;
    typedef struct point_tag { float x, y; } point;
    static inline int64_t same(int64_t i) { return i; }
)

#define READ_AT(name, subscript)                                                                   \
    WEFT_KERNEL(name, (i, j),                                                                      \
                (WEFT_VALUE(int64_t, n), WEFT_IN(int32_t, x, subscript),                           \
                 WEFT_OUT(int32_t, y, i, j)),                                                      \
                { y[i][j] = 1; })

READ_AT(modulo, (i + 1) % n)
READ_AT(called, same(i))
READ_AT(squared, i * i)
READ_AT(product, (i + 1) * (n + j))
READ_AT(masked, i & 1)
READ_AT(chosen, i < 2 ? i : 0)
READ_AT(over_index, n / (i + 1))
READ_AT(sum_of_quotients, i / 2 - j / 2 + n)
READ_AT(narrowed, (uint8_t)i)
READ_AT(near_modulo, WEFT_NEAR(i % n, 1))
READ_AT(span_squared, WEFT_SPAN(0, i * i))
READ_AT(divided, i / n)
READ_AT(rotated, (int)(0.25 * i - 0.25 * j + 5.5))

/* The arithmetic is unsigned, so that C defines the overflow. */
WEFT_KERNEL(scaled, (i, j),
            (WEFT_VALUE(uint64_t, n), WEFT_IN(int32_t, x, n * i), WEFT_OUT(int32_t, y, i, j)),
            { y[i][j] = 1; })
/* clang-format on */

WEFT_KERNEL(indirect, (i),
            (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, x, at[i]), WEFT_OUT(int32_t, y, i)),
            { y[i] = x[at[i]]; })

WEFT_KERNEL(indirect_constant, (i),
            (WEFT_IN(int32_t, at, 0), WEFT_IN(int32_t, x, at[0]), WEFT_OUT(int32_t, y, i)),
            { y[i] = x[at[0]]; })

WEFT_KERNEL(shifted, (i),
            (WEFT_VALUE(int64_t, by), WEFT_IN(int32_t, x, i + by), WEFT_OUT(int32_t, y, i)),
            { y[i] = x[i + by]; })

WEFT_KERNEL(smooth, (i), (WEFT_IN(int32_t, x, WEFT_NEAR(i, 1)), WEFT_OUT(int32_t, y, i)),
            { y[i] = x[i]; })

WEFT_KERNEL(transpose, (i, j), (WEFT_IN(int32_t, x, j, i), WEFT_OUT(int32_t, y, i, j)),
            { y[i][j] = x[j][i]; })

WEFT_KERNEL(add, (i), (WEFT_IN(int32_t, a, i), WEFT_IN(int32_t, b, i), WEFT_OUT(int32_t, c, i)),
            { c[i] = a[i] + b[i]; })

WEFT_KERNEL(two_outputs, (i), (WEFT_OUT(int32_t, a, i), WEFT_OUT(int32_t, b, i)), {
    a[i] = 1;
    b[i] = 2;
})

WEFT_KERNEL(swap_halves, (i), (WEFT_INOUT(pair, p, i)), {
    const pair swapped = {p[i].b, p[i].a};
    p[i] = swapped;
})

static weft_buffer typed(weft_type type)
{
    return weft_buffer_create(ctx, "typed", type, weft_shape(4));
}

TEST_EVERYWHERE(an_exact_subscript_that_leaves_the_slice_is_refused)
{
    const weft_buffer whole = ramp(weft_shape(10)), x = part(whole, 2, 6), y = zeros(weft_shape(4));
    CHECK_REFUSED(shifted(q, weft_shape(4), 1, x, y));
    CHECK_ERROR_SAYS("shifted");
    CHECK_REFUSED(shifted(q, weft_shape(4), -1, x, y));
    CHECK_REFUSED(shifted(q, weft_shape(5), 0, whole, y));
    CHECK_REFUSED(shifted(q, weft_span(-1, 2), 1, whole, y));
    CHECK_REFUSED(shifted(q, weft_shape(1), 0, part(whole, 3, 3), y));
    CHECK_ALL(y, 0);
    shifted(q, weft_shape(3), 1, x, y);
    CHECK_INTS(y, 3, 4, 5, 0);
}

TEST(arithmetic_that_overflows_back_into_the_slice_is_refused)
{
    const weft_buffer x = ramp(weft_shape(8)), y = zeros(weft_shape(8, 1));
    CHECK_REFUSED(scaled(q, weft_shape(5, 1), INT64_C(1) << 62, x, y));
    CHECK_REFUSED(shifted(q, weft_span(INT64_MIN, INT64_MAX), 0, x, zeros(weft_shape(8))));
}

TEST_EVERYWHERE(a_subscript_that_is_not_affine_is_refused_even_where_it_would_fit)
{
    typedef weft_event reader(weft_queue *, weft_box, int64_t, weft_buffer, weft_buffer);
    static const struct {
        reader *launch;
        const char *name;
    } kernels[] = {
        {modulo, "modulo"},
        {called, "called"},
        {squared, "squared"},
        {product, "product"},
        {masked, "masked"},
        {chosen, "chosen"},
        {over_index, "over_index"},
        {sum_of_quotients, "sum_of_quotients"},
        {narrowed, "narrowed"},
        {near_modulo, "near_modulo"},
        {span_squared, "span_squared"},
    };
    const weft_buffer x = ramp(weft_shape(100)), y = zeros(weft_shape(2, 2));
    for (size_t k = 0; k < 2 * COUNT_OF(kernels); k++) {
        if (!CHECK_REFUSED(kernels[k / 2].launch(q, weft_shape(2, 2), 10, x, y)))
            note("kernel %s", kernels[k / 2].name);
        else
            CHECK_ERROR_SAYS(kernels[k / 2].name);
    }
    CHECK_ALL(y, 0);
}

/* The subscript is 5 at the first corner, at one step from there, and at the far corner. */
TEST_EVERYWHERE(fractional_slopes_are_refused_even_where_they_cancel)
{
    CHECK_REFUSED(
        rotated(q, weft_shape(16, 16), 0, ramp(weft_shape(10)), zeros(weft_shape(16, 16))));
    CHECK_ERROR_SAYS("not affine");
}

TEST_EVERYWHERE(a_subscript_that_reads_a_buffer_is_refused)
{
    const weft_buffer x = ramp(weft_shape(4)), y = zeros(weft_shape(4));
    CHECK_REFUSED(indirect(q, weft_shape(4), x, x, y));
    CHECK_REFUSED(indirect_constant(q, weft_shape(4), x, x, y));
}

TEST_EVERYWHERE(a_divisor_must_be_positive)
{
    const weft_buffer x = ramp(weft_shape(4)), y = zeros(weft_shape(2, 2));
    CHECK_REFUSED(divided(q, weft_shape(2, 2), 0, x, y));
    CHECK_REFUSED(divided(q, weft_shape(2, 2), -5, x, y));
    divided(q, weft_shape(2, 2), 5, x, y);
    CHECK_ALL(y, 1);
}

/* clang-format off */
WEFT_KERNEL(divided_twice, (i),
            (WEFT_VALUE(const int, n), WEFT_IN(const int32_t, x, i / (n >> 1)),
             WEFT_IN(int32_t, z, WEFT_ALL), WEFT_OUT(int32_t, y, i / WEFT_EXTENT(z, 0))),
{
    y[i / WEFT_EXTENT(z, 0)] = x[i / (n >> 1)];
})
/* clang-format on */

TEST_EVERYWHERE(a_divisor_made_of_a_shift_or_an_extent_must_be_positive)
{
    const weft_buffer x = ramp(weft_shape(2)), y = zeros(weft_shape(4));
    CHECK_REFUSED(divided_twice(q, weft_shape(4), 1, x, part(x, 0, 1), y));
    CHECK_REFUSED(divided_twice(q, weft_shape(4), 4, x, part(x, 0, 0), y));
    divided_twice(q, weft_shape(4), 4, x, part(x, 0, 1), y);
    CHECK_INTS(y, 0, 0, 1, 1);
}

TEST_EVERYWHERE(a_wrong_rank_is_refused)
{
    const weft_buffer line = zeros(weft_shape(4)), plane = zeros(weft_shape(4, 1));
    const weft_buffer y = zeros(weft_shape(4));
    CHECK_REFUSED(shifted(q, weft_shape(4), 0, plane, y));
    CHECK_REFUSED(shifted(q, weft_shape(4, 1), 0, line, y));
    CHECK_REFUSED(shifted(q, weft_span(0, 4, 0), 0, line, y));
    CHECK_REFUSED(shifted(q, weft_shape(0), 0, plane, y));
    CHECK_REFUSED(transpose(q, weft_shape(1, 1), line, plane));
}

TEST_EVERYWHERE(numbers_match_by_kind_and_size)
{
    const weft_buffer y = zeros(weft_shape(4));
    CHECK_REFUSED(kernel_double(q, y, typed(WEFT_TYPE(float))));
    CHECK_ERROR_SAYS("float");
    CHECK_ERROR_SAYS("int32_t");
    CHECK_REFUSED(kernel_double(q, y, typed(WEFT_TYPE(uint32_t))));
    CHECK_REFUSED(kernel_double(q, y, typed(WEFT_TYPE(int64_t))));
    CHECK_REFUSED(kernel_double(q, y, typed(WEFT_TYPE(struct { int32_t only; }))));
    CHECK_OK(kernel_double(q, y, typed(WEFT_TYPE(signed int))).status);
}

TEST_EVERYWHERE(other_types_match_by_size_and_alignment)
{
    CHECK_REFUSED(swap_halves(q, weft_shape(4), typed(WEFT_TYPE(struct { char bytes[8]; }))));
    CHECK_REFUSED(swap_halves(q, weft_shape(4), typed(WEFT_TYPE(struct { int32_t three[3]; }))));
    CHECK_REFUSED(swap_halves(q, weft_shape(4), typed(WEFT_TYPE(int64_t))));
    CHECK_OK(swap_halves(q, weft_shape(4), typed(WEFT_TYPE(struct { int32_t two[2]; }))).status);
}

TEST_EVERYWHERE(structs_of_the_common_block_match_by_identity)
{
    CHECK_REFUSED(swap_halves(q, weft_shape(4), typed(WEFT_TYPE(point))));
    CHECK_ERROR_SAYS("has the type pair, but buffer 'typed' holds point");
    CHECK_REFUSED(swap_halves(q, weft_shape(4), typed(WEFT_TYPE(struct point_tag))));
    CHECK_OK(swap_halves(q, weft_shape(4), typed(WEFT_TYPE(pair))).status);
    CHECK_OK(swap_halves(q, weft_shape(4), typed(WEFT_TYPE(couple))).status);
    CHECK_OK(swap_halves(q, weft_shape(4), typed(WEFT_TYPE(struct pair_tag))).status);
}

TEST_EVERYWHERE(a_written_footprint_may_not_overlap_another)
{
    const weft_buffer x = ramp(weft_shape(6)), square = ramp(weft_shape(2, 2));
    CHECK_REFUSED(shifted(q, weft_shape(3), 1, x, x));
    CHECK_REFUSED(kernel_double(q, part(x, 0, 3), part(x, 2, 5)));
    CHECK_REFUSED(smooth(q, weft_shape(6), x, x));
    CHECK_REFUSED(smooth(q, weft_shape(2), x, part(x, 2, 6)));
    CHECK_REFUSED(transpose(q, weft_shape(2, 2), square, square));
    CHECK_REFUSED(two_outputs(q, weft_shape(3), x, part(x, 2, 6)));
    CHECK_INTS(x, 0, 1, 2, 3, 4, 5);
}

TEST_EVERYWHERE(one_slice_with_the_same_exact_subscripts_is_updated_in_place)
{
    const weft_buffer x = ramp(weft_shape(4));
    add(q, weft_shape(4), x, ramp(weft_shape(4)), x);
    add(q, weft_shape(2), part(x, 1, 3), part(x, 1, 3), part(x, 1, 3));
    CHECK_INTS(x, 0, 4, 8, 6);
}

TEST_EVERYWHERE(slices_may_overlap_where_footprints_do_not_or_are_only_read)
{
    const weft_buffer x = ramp(weft_shape(6)), y = zeros(weft_shape(3));
    add(q, weft_shape(3), x, part(x, 1, 6), y);
    CHECK_INTS(y, 1, 3, 5);
    shifted(q, weft_shape(3), 3, x, x);
    CHECK_INTS(x, 3, 4, 5, 3, 4, 5);
    smooth(q, weft_shape(2), x, part(x, 3, 6));
    two_outputs(q, weft_shape(1), x, part(x, 1, 6));
    CHECK_INTS(x, 1, 2, 5, 3, 4, 5);

    const weft_buffer square = ramp(weft_shape(2, 2));
    transpose(q, weft_span(0, 1, 1, 2), square, square);
    CHECK_INTS(square, 0, 2, 2, 3);
}
