/* Scans and sorts with the program's own functions, and segmented scans and reductions. */
#include <math.h>
#include <stdlib.h>

#include "../support/numbers.h"
#include "../support/recording.h"

/* clang-format off */
WEFT_COMMON(
    /* The map x -> a * x + b. Composition is associative, but not commutative. */
    typedef struct { uint32_t a, b; } affine;
    static inline affine then(affine f, affine g) { return (affine){g.a * f.a, g.a * f.b + g.b}; }
    static inline bool has_larger_a(affine f, affine g) { return f.a > g.a; }
)
#define LESS(a, b) ((a) < (b))
WEFT_COMBINER(compose, affine, ((affine){1, 0}), then)
WEFT_COMPARISON(by_a, affine, has_larger_a)
WEFT_COMPARISON(ascending, double, LESS)
/* clang-format on */

static const int64_t lengths[] = {0, 1, 16, 17, 257, 4099};

static affine *random_maps(int64_t n, uint32_t kinds)
{
    uint64_t state = (uint64_t)n;
    affine *const maps = scratch((size_t)(n + 1) * sizeof *maps);
    for (int64_t k = 0; k < n; k++)
        maps[k] = (affine){(uint32_t)(next_random(&state) % kinds) | 1, (uint32_t)k};
    return maps;
}

static void check_scan(int64_t n, bool is_inclusive, int spacing, bool is_in_place)
{
    uint64_t state = 5;
    const affine *const maps = random_maps(n, 1000);
    affine *const wanted = scratch((size_t)(n + 1) * sizeof *wanted), so_far = {1, 0};
    int32_t *const heads = scratch((size_t)(n + 1) * sizeof *heads);
    for (int64_t k = 0; k < n; k++) {
        heads[k] = spacing && next_random(&state) % (uint64_t)spacing == 0 ? -256 : 0;
        wanted[k] = so_far = heads[k] ? (affine){1, 0} : so_far;
        so_far = (affine){maps[k].a * so_far.a, maps[k].a * so_far.b + maps[k].b};
        wanted[k] = is_inclusive ? so_far : wanted[k];
    }
    const weft_buffer from = holding(WEFT_TYPE(affine), maps, n);
    const weft_buffer to = is_in_place ? from : holding(WEFT_TYPE(affine), maps, n);
    if (spacing)
        (is_inclusive ? weft_segmented_inclusive_scan_with : weft_segmented_exclusive_scan_with)(
            q, to, from, holding(WEFT_TYPE(int32_t), heads, n), &compose);
    else
        (is_inclusive ? weft_inclusive_scan_with : weft_exclusive_scan_with)(q, to, from, &compose);
    if (!CHECK_BITS(to, wanted, sizeof(affine)))
        note("%d elements, inclusive %d, spacing %d", (int)n, is_inclusive, spacing);
}

TEST_EVERYWHERE(a_scan_keeps_the_order_of_its_operands)
{
    for (size_t k = 0; k < COUNT_OF(lengths); k++) {
        check_scan(lengths[k], true, 0, false);
        check_scan(lengths[k], false, 0, true);
    }
}

TEST_EVERYWHERE(a_segmented_scan_starts_again_at_each_head)
{
    for (size_t k = 0; k < COUNT_OF(lengths); k++) {
        check_scan(lengths[k], true, 5, false);
        check_scan(lengths[k], false, 300, false);
    }
}

TEST_EVERYWHERE(segments_have_the_built_in_operators)
{
    const weft_buffer x = HOLDING(int32_t, 3, -1, INT32_MAX, 1, 5),
                      heads = HOLDING(bool, 0, 0, 1, 0, 1);
    const weft_buffer y = zeros(weft_shape(5)), sums = zeros(weft_shape(3));
    weft_segmented_inclusive_scan(q, y, x, heads, WEFT_ADD);
    CHECK_INTS(y, 3, 2, INT32_MAX, INT32_MIN, 5);
    weft_segmented_exclusive_scan(q, y, x, heads, WEFT_MAXIMUM);
    CHECK_INTS(y, INT32_MIN, 3, INT32_MIN, INT32_MAX, INT32_MIN);
    weft_segmented_reduce(q, sums, x, HOLDING(int32_t, 0, 2, 2, 5), WEFT_MINIMUM);
    CHECK_INTS(sums, -1, INT32_MAX, 1);
}

TEST_EVERYWHERE(segments_of_very_different_lengths_are_reduced)
{
    const int64_t offsets[] = {3, 3, 4, 64, 1100, 1101, 67001, 67584, 67584};
    const affine *const maps = random_maps(67584, 1000);
    affine wanted[COUNT_OF(offsets) - 1];
    for (size_t s = 0; s < COUNT_OF(wanted); s++) {
        wanted[s] = (affine){1, 0};
        for (int64_t k = offsets[s]; k < offsets[s + 1]; k++)
            wanted[s] = (affine){maps[k].a * wanted[s].a, maps[k].a * wanted[s].b + maps[k].b};
    }
    const weft_buffer to = holding(WEFT_TYPE(affine), maps, COUNT_OF(wanted));
    weft_segmented_reduce_with(q, to, holding(WEFT_TYPE(affine), maps, 67584),
                               holding(WEFT_TYPE(int64_t), offsets, COUNT_OF(offsets)), &compose);
    CHECK_BITS(to, wanted, sizeof(affine));
}

TEST_EVERYWHERE(offsets_that_decrease_are_a_failure)
{
    weft_segmented_reduce(q, zeros(weft_shape(2)), ramp(weft_shape(5)), HOLDING(int32_t, 0, 3, 2),
                          WEFT_MINIMUM);
    CHECK(weft_wait(q) != WEFT_OK);
    CHECK_ERROR_SAYS("the offsets decrease");
}

static int by_a_then_place(const void *one, const void *other)
{
    const affine *const f = one, *const g = other;
    return f->a != g->a ? (int)g->a - (int)f->a : (int)f->b - (int)g->b;
}

TEST_EVERYWHERE(a_sort_by_a_comparison_is_stable)
{
    for (size_t k = 0; k < COUNT_OF(lengths); k++) {
        affine *const maps = random_maps(lengths[k], 40);
        const weft_buffer keys = holding(WEFT_TYPE(affine), maps, lengths[k]);
        CHECK_OK(weft_sort_with(q, keys, &by_a).status);
        qsort(maps, (size_t)lengths[k], sizeof *maps, by_a_then_place);
        CHECK_BITS(keys, maps, sizeof(affine));
    }
}

TEST(an_inconsistent_comparison_loses_no_key_silently)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        uint64_t state = seed;
        double keys[300], sum = 0;
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            keys[k] = next_random(&state) % (8 + 30 * seed) ? (double)(next_random(&state) % 100000)
                                                            : NAN;
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            sum += isnan(keys[k]) ? 1e9 : keys[k];
        const weft_buffer buffer = holding(WEFT_TYPE(double), keys, COUNT_OF(keys));
        weft_sort_with(q, buffer, &ascending);
        if (weft_wait(q) != WEFT_OK) {
            CHECK_ERROR_SAYS("not a strict weak order");
            continue;
        }
        CHECK_OK(weft_get(buffer, keys));
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            sum -= isnan(keys[k]) ? 1e9 : keys[k];
        CHECK_REAL(sum, 0);
    }
}

TEST_EVERYWHERE(a_sequence_can_be_recorded_and_follows_events)
{
    enum { N = 100 };
    affine *const maps = random_maps(N, 40);
    const weft_buffer keys = holding(WEFT_TYPE(affine), maps, N),
                      sorted = holding(WEFT_TYPE(affine), maps, N);
    CHECK_OK(weft_record_begin(q));
    weft_copy(q, sorted, keys);
    const weft_event recorded = weft_sort_with(q, sorted, &by_a);
    weft_graph *const graph = end_recording();
    CHECK_REFUSED(weft_sort_with(weft_amend(q, graph, recorded), sorted, &by_a));
    CHECK_ERROR_SAYS("cannot amend");
    weft_replay_times(q, graph, 2);
    qsort(maps, N, sizeof *maps, by_a_then_place);
    CHECK_BITS(sorted, maps, sizeof(affine));

    gate *const held = gate_create();
    const weft_event first = task_await(q, held, unrelated());
    CHECK(stays_pending(weft_sort_with(
        weft_with(q, (weft_policy){.after = &first, .after_count = 1}), keys, &by_a)));
    gate_open(held);
    CHECK_BITS(keys, maps, sizeof(affine));
}

TEST(bad_sequences_are_refused_with_their_cause)
{
    const weft_buffer x = ramp(weft_shape(4)), y = zeros(weft_shape(4));
    CHECK_REFUSED(weft_sort_with(q, x, &ascending));
    CHECK_ERROR_SAYS("weft_sort_with was refused: 'ascending' takes double");
    CHECK_REFUSED(weft_inclusive_scan_with(q, y, x, NULL));
    CHECK_ERROR_SAYS("the combiner is NULL");
    CHECK_REFUSED(weft_segmented_inclusive_scan(q, y, x, part(x, 0, 3), WEFT_ADD));
    CHECK_ERROR_SAYS("there must be 4 heads");
    CHECK_REFUSED(weft_segmented_inclusive_scan(q, y, x, y, WEFT_ADD));
    CHECK_ERROR_SAYS("the result and the heads overlap");
    CHECK_REFUSED(weft_segmented_reduce(q, y, x, x, WEFT_ADD));
    CHECK_ERROR_SAYS("there must be 5 offsets");
    CHECK_REFUSED(weft_segmented_reduce(q, part(y, 0, 3), y, x, WEFT_ADD));
    CHECK_ERROR_SAYS("overlap");
    CHECK_REFUSED(weft_segmented_reduce(q, HOLDING(double, 0, 0, 0), y, x, WEFT_ADD));
    CHECK_ERROR_SAYS("but the result is int");
    CHECK_REFUSED(weft_segmented_reduce(q, part(y, 0, 3), zeros(weft_shape(2, 2)), x, WEFT_ADD));
    CHECK_ERROR_SAYS("weft_reshape");
    CHECK_INTS(x, 0, 1, 2, 3);
}

/* The temporaries of one replay are still in use while the next is planned. */
TEST_OFF_CPU(a_replay_does_not_clear_the_temporaries_of_the_one_before)
{
    enum { N = 8 };
    affine *const maps = random_maps(N, 40);
    const weft_buffer keys = holding(WEFT_TYPE(affine), maps, N);
    qsort(maps, N, sizeof *maps, by_a_then_place);
    CHECK_OK(weft_record_begin(q));
    weft_sort_with(q, keys, &by_a);
    weft_graph *const graph = end_recording();
    for (int64_t round = 0; round < rounds_of(1000) && !case_has_failed(); round++) {
        weft_replay(q, graph);
        weft_replay(q, graph);
        CHECK_BITS(keys, maps, sizeof(affine));
    }
}
