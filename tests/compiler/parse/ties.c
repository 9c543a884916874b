/* In WEFT_MAX_AT and WEFT_MIN_AT, an element that equals the identity wins over none. */
#include "../../support/harness.h"

enum { COUNT = 3000, SPELLINGS = 4 };

/* clang-format off */
WEFT_COMMON(
    static inline void offer(WEFT_AT(uint32_t) *best, uint32_t value, int64_t index)
    {
        if (value <= best->value)
            return;
        *best = (WEFT_AT(uint32_t)){value, index};
    }
)

WEFT_KERNEL(find_largest, (i),
            (WEFT_VALUE(int64_t, first), WEFT_IN(uint32_t, x, i), WEFT_MAX_AT(uint32_t, a),
             WEFT_MAX_AT(uint32_t, b), WEFT_MAX_AT(uint32_t, c), WEFT_MAX_AT(uint32_t, d)),
{
    if (i < first)
        return;
    if (x[i] > a->value) { a->value = x[i]; a->index = i; }
    const uint32_t so_far = (*b).value;
    if (so_far < x[i]) { b->index = i; b->value = x[i]; }
    if (x[i] > c->value || (x[i] == c->value && i < c->index)) { c->value = x[i]; c->index = i; }
    WEFT_AT(uint32_t) over_one = {1, -1};
    offer(&over_one, x[i], i);
    offer(d, over_one.index < 0 ? x[i] : 0, i);
})

WEFT_KERNEL(find_least, (i),
            (WEFT_VALUE(int64_t, first), WEFT_IN(float, x, i), WEFT_MIN_AT(float, a),
             WEFT_MIN_AT(float, b), WEFT_MIN_AT(float, c), WEFT_MIN_AT(double, d)),
{
    if (i < first)
        return;
    if (x[i] < a->value) { a->value = x[i]; a->index = i; }
    if (isless(x[i], b->value)) { b->value = x[i]; b->index = i; }
    const bool is_better = c[0].value > 1.0 * x[i];
    c->value = is_better ? x[i] : c->value;
    c->index = is_better ? i : c->index;
    const WEFT_AT(double) here = {x[i], i};
    const WEFT_AT(double) so_far = *d;
    *d = here.value < so_far.value ? here : so_far;
})
/* clang-format on */

#define RESULT(T) weft_buffer_create(ctx, "best", WEFT_TYPE(WEFT_AT(T)), weft_shape(1))

/* Every WEFT_AT has its index in the same place. */
static void check_indices(const weft_buffer *results, int64_t wanted)
{
    for (int k = 0; k < SPELLINGS; k++) {
        WEFT_AT(double) got = {0, -2};
        CHECK_OK(weft_get(results[k], &got));
        check_integer(SITE(formatted("the index of spelling %d", k)), got.index, wanted);
    }
}

/* Iterations before `first` take no part. */
static void check_largest(const uint32_t *values, int64_t first, int64_t wanted)
{
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(uint32_t), weft_shape(COUNT));
    const weft_buffer best[] = {RESULT(uint32_t), RESULT(uint32_t), RESULT(uint32_t),
                                RESULT(uint32_t)};
    CHECK_OK(weft_put(x, values));
    find_largest(q, weft_shape(COUNT), first, x, best[0], best[1], best[2], best[3]);
    check_indices(best, wanted);
}

static void check_least(const float *values, int64_t first, int64_t wanted)
{
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(float), weft_shape(COUNT));
    const weft_buffer best[] = {RESULT(float), RESULT(float), RESULT(float), RESULT(double)};
    CHECK_OK(weft_put(x, values));
    find_least(q, weft_shape(COUNT), first, x, best[0], best[1], best[2], best[3]);
    check_indices(best, wanted);
}

TEST_EVERYWHERE(the_largest_of_unsigned_zeros_is_the_first)
{
    uint32_t *const values = scratch(COUNT * sizeof *values);
    check_largest(values, 0, 0);
    check_largest(values, 1777, 1777);
    check_largest(values, COUNT, -1);
    values[2001] = values[2900] = 1;
    check_largest(values, 0, 2001);
}

TEST_EVERYWHERE(the_least_of_infinities_is_the_first)
{
    float *const values = scratch(COUNT * sizeof *values);
    for (int k = 0; k < COUNT; k++)
        values[k] = INFINITY;
    check_least(values, 0, 0);
    check_least(values, 1777, 1777);
    check_least(values, COUNT, -1);
    values[2001] = values[2900] = 1;
    check_least(values, 0, 2001);
}
