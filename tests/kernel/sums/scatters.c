/* Updates in which iterations meet, at subscripts that come from data or that overlap. */
#include "../../support/numbers.h"

/* clang-format off */
WEFT_KERNEL(count_bins, (i), (WEFT_IN(int32_t, bin, i), WEFT_INOUT(int32_t, h, WEFT_ALL)),
{
    h[bin[i]]++;
})

WEFT_COMMON(
typedef struct {
    double weight[2];
    float least;
    int32_t greatest;
    uint64_t product;
    uint16_t all, parity;
    int8_t fewer;
    char name;
} cell;
)

WEFT_KERNEL(update_cells, (i), (WEFT_IN(int32_t, bin, i), WEFT_INOUT(cell, c, WEFT_ALL, WEFT_ALL)),
{
    cell *const own = &c[bin[i] / 2][bin[i] % 2];
    own->weight[i % 2] += (double)(i % 5);
    WEFT_ATOMIC_MIN(own->least, (float)(i % 1001 - 500));
    WEFT_ATOMIC_MAX(own->greatest, (int32_t)(i % 999 - 2000));
    own->product *= (uint64_t)i | 1;
    own->all &= (uint16_t)(i | 0xf0f0);
    own->parity ^= (uint16_t)i;
    own->fewer--;
})

WEFT_KERNEL(add_fluxes, (i), (WEFT_IN(int32_t, flux, i), WEFT_INOUT(int32_t, u, WEFT_ALL)),
{
    u[i] -= flux[i];
    u[i + 1] += flux[i];
})

WEFT_KERNEL(add_round_a_ring, (i), (WEFT_IN(int32_t, flux, i), WEFT_INOUT(int32_t, u, WEFT_ALL)),
{
    u[i] -= flux[i];
    u[(i + 1) % WEFT_EXTENT(u, 0)] += flux[i];
})

WEFT_TEAM_KERNEL(count_by_teams, (t),
                 (WEFT_IN(int32_t, bin, WEFT_SPAN(100 * t, 100 * t + 100)), WEFT_INOUT(int32_t, h, WEFT_ALL)),
{
    WEFT_TEAM_FOR(i, 100 * t, 100 * t + 100)
        h[bin[i]] += 2;
})

WEFT_KERNEL(count_and_sum, (i, j),
            (WEFT_IN(int32_t, bin, 100 * i + j), WEFT_INOUT(int32_t, h, WEFT_ALL), WEFT_SUM(int32_t, count)),
{
    WEFT_ATOMIC_ADD(h[bin[100 * i + j]], 1);
    ++*count;
})
/* clang-format on */

enum { COUNT = 40000 };

static int32_t *random_bins(int32_t bins)
{
    int32_t *const numbers = scratch(COUNT * sizeof *numbers);
    uint64_t state = (uint64_t)bins;
    for (int k = 0; k < COUNT; k++)
        numbers[k] = (int32_t)(next_random(&state) % (uint64_t)bins);
    return numbers;
}

/* The counts start from a ramp. */
static int32_t *counted(const int32_t *numbers, int32_t bins, int32_t each)
{
    int32_t *const counts = ramp_memory(bins);
    for (int k = 0; k < COUNT; k++)
        counts[numbers[k]] += each;
    return counts;
}

/* The sizes lead to tables in a GPU's shared memory, to private copies on the CPU, and to atomics.
 */
static void check_histograms(void)
{
    static const int32_t sizes[] = {1, 64, 5000, 100000};
    for (size_t k = 0; k < COUNT_OF(sizes); k++) {
        int32_t *const numbers = random_bins(sizes[k]);
        const weft_buffer h = ramp(weft_shape(sizes[k]));
        count_bins(q, weft_shape(COUNT), wrap(numbers, weft_shape(COUNT)), h);
        CHECK_ARRAY(h, counted(numbers, sizes[k], 1), sizes[k]);
    }
}

TEST_EVERYWHERE(a_histogram_of_any_size_is_right)
{
    reopen("threads=3");
    check_histograms();
}

TEST_EVERYWHERE(a_histogram_is_right_when_the_launch_is_cut)
{
    reopen("threads=3,chunk=48K");
    check_histograms();
}

TEST_EVERYWHERE(a_long_histogram_is_right_with_its_input_at_any_alignment)
{
    enum { LONG = (1 << 19) + 77, BINS = 10 };
    int32_t *const numbers = scratch((LONG + 1) * sizeof *numbers);
    int32_t wanted[BINS] = {0};
    for (int k = 0; k <= LONG; k++) {
        numbers[k] = k / 3 % BINS;
        wanted[numbers[k]] += (k > 0) + (k < LONG);
    }
    const weft_buffer bin = wrap(numbers, weft_shape(LONG + 1));
    const weft_buffer h = zeros(weft_shape(BINS));
    for (int first = 0; first < 2; first++)
        count_bins(q, weft_shape(LONG), part(bin, first, first + LONG), h);
    CHECK_ARRAY(h, wanted, BINS);
}

TEST_EVERYWHERE(histograms_into_slices_leave_the_rest_alone_and_can_be_replayed)
{
    enum { BINS = 20 };
    reopen("threads=3");
    int32_t *const numbers = random_bins(BINS);
    const weft_buffer bin = wrap(numbers, weft_shape(COUNT));
    const weft_buffer h = ramp(weft_shape(2 * BINS));
    const weft_buffer count = zeros(weft_shape(1));
    CHECK_OK(weft_record_begin(q));
    count_bins(q, weft_shape(COUNT), bin, part(h, 0, BINS));
    count_by_teams(q, weft_shape(COUNT / 100), bin, part(h, 0, BINS));
    count_and_sum(q, weft_shape(COUNT / 100, 100), bin, part(h, 0, BINS), count);
    weft_graph *const graph = weft_record_end(q);
    weft_replay_times(q, graph, 3);
    weft_graph_destroy(graph);
    CHECK_ARRAY(part(h, 0, BINS), counted(numbers, BINS, 12), BINS);
    CHECK_ARRAY(part(h, BINS, 2 * (int64_t)BINS), ramp_memory(2 * (int64_t)BINS) + BINS, BINS);
    CHECK_INTS(count, COUNT);
}

static void update_cell(cell *own, int64_t i)
{
    own->weight[i % 2] += (double)(i % 5);
    own->least = fminf(own->least, (float)(i % 1001 - 500));
    own->greatest = own->greatest > i % 999 - 2000 ? own->greatest : (int32_t)(i % 999 - 2000);
    own->product *= (uint64_t)i | 1;
    own->all &= (uint16_t)(i | 0xf0f0);
    own->parity ^= (uint16_t)i;
    own->fewer = (int8_t)(own->fewer - 1);
}

TEST_EVERYWHERE(every_kind_of_update_is_right_in_the_members_of_a_struct)
{
    static const int32_t sizes[] = {6, 400000};
    reopen("threads=3");
    for (size_t k = 0; k < COUNT_OF(sizes); k++) {
        int32_t *const numbers = random_bins(sizes[k] - 1);
        cell *const wanted = scratch((size_t)sizes[k] * sizeof *wanted);
        for (int32_t n = 0; n < sizes[k]; n++) {
            wanted[n].weight[0] = -0.0;
            wanted[n].greatest = -5000;
            wanted[n].product = 3;
            wanted[n].all = 0xfff0;
            wanted[n].name = (char)('a' + n % 26);
        }
        const weft_buffer c =
            weft_buffer_create(ctx, "c", WEFT_TYPE(cell), weft_shape(sizes[k] / 2, 2));
        CHECK_OK(weft_put(c, wanted));
        update_cells(q, weft_shape(COUNT), wrap(numbers, weft_shape(COUNT)), c);
        for (int64_t i = 0; i < COUNT; i++)
            update_cell(&wanted[numbers[i]], i);
        CHECK_BITS(c, wanted, sizeof *wanted);
    }
}

TEST_EVERYWHERE(neighbours_may_add_to_one_element)
{
    reopen("threads=3");
    int32_t *const flux = random_bins(1000);
    const weft_buffer fluxes = wrap(flux, weft_shape(COUNT));
    for (int is_ring = 0; is_ring < 2; is_ring++) {
        const int64_t cells = is_ring ? COUNT : COUNT + 1;
        const weft_buffer u = ramp(weft_shape(cells));
        (is_ring ? add_round_a_ring : add_fluxes)(q, weft_shape(COUNT), fluxes, u);
        int32_t *const wanted = ramp_memory(cells);
        for (int64_t i = 0; i < COUNT; i++) {
            wanted[i] -= flux[i];
            wanted[(i + 1) % cells] += flux[i];
        }
        CHECK_ARRAY(u, wanted, cells);
    }
}
