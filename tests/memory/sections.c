/* Reshaped, selected and strided slices. The reference for a slice is the list of the numbers of
 * its elements, which is derived here element by element. */
#include <stdlib.h>

#include "../support/numbers.h"
#include "../support/recording.h"

/* clang-format off */
WEFT_KERNEL(axpy_1, (i), (WEFT_VALUE(int32_t, a), WEFT_IN(int32_t, x, i), WEFT_INOUT(int32_t, y, i)), { y[i] = (y[i] + a * x[i]) % 10007; })
WEFT_KERNEL(axpy_2, (i, j), (WEFT_VALUE(int32_t, a), WEFT_IN(int32_t, x, i, j), WEFT_INOUT(int32_t, y, i, j)),
            { y[i][j] = (y[i][j] + a * x[i][j]) % 10007; })
WEFT_KERNEL(total, (i), (WEFT_IN(int32_t, x, i), WEFT_SUM(int32_t, sum)), { *sum += x[i]; })
WEFT_KERNEL(number, (i), (WEFT_OUT(int32_t, x, i)), { x[i] = (int32_t)i + 100; })
WEFT_KERNEL(difference, (i), (WEFT_IN(int32_t, x, WEFT_PERIODIC(i, 1)), WEFT_OUT(int32_t, y, i)), { y[i] = x[(i + 1) % 4] - x[(i + 3) % 4]; })
/* clang-format on */

TEST_EVERYWHERE(a_kernel_of_rank_1_takes_a_matrix_a_row_and_a_column)
{
    const weft_buffer matrix = ramp(weft_shape(3, 4)), sum = zeros(weft_shape(1));
    total(q, weft_shape(12), weft_reshape(matrix, weft_shape(12)), sum);
    CHECK_INTS(sum, 66);
    total(q, weft_shape(4), weft_select(matrix, 0, 2), sum);
    CHECK_INTS(sum, 38);
    total(q, weft_shape(3), weft_select(matrix, 1, 1), sum);
    CHECK_INTS(sum, 15);
    number(q, weft_shape(3), weft_select(matrix, 1, 3));
    CHECK_INTS(matrix, 0, 1, 2, 100, 4, 5, 6, 101, 8, 9, 10, 102);
}

TEST_EVERYWHERE(rows_and_columns_are_copied_to_vectors_and_back)
{
    const weft_buffer matrix = ramp(weft_shape(3, 3)), vector = zeros(weft_shape(3));
    weft_copy(q, vector, weft_select(matrix, 0, 2));
    weft_copy(q, weft_select(matrix, 1, 0), vector);
    weft_copy(q, weft_select(matrix, 1, 1), weft_select(matrix, 1, 2));
    CHECK_INTS(vector, 6, 7, 8);
    CHECK_INTS(matrix, 6, 2, 2, 7, 5, 5, 8, 8, 8);
    CHECK_INTS(weft_stride(weft_reshape(matrix, weft_shape(9)), 0, 4), 6, 5, 8);
}

TEST_EVERYWHERE(odd_elements_are_computed_from_even_ones)
{
    const weft_buffer x = ramp(weft_shape(8));
    CHECK_OK(difference(q, weft_shape(4), weft_stride(x, 0, 2), weft_stride(part(x, 1, 8), 0, 2))
                 .status);
    CHECK_INTS(x, 0, -4, 2, 4, 4, 4, 6, -4);
}

TEST_EVERYWHERE(a_large_padded_buffer_can_be_reshaped)
{
    enum { SIDE = 512 };
    const weft_buffer matrix = zeros(weft_shape(3, SIDE, 2 * SIDE));
    fill(q, matrix, 1);
    kernel_add(q, weft_select(matrix, 0, 1), 1);
    const weft_buffer flat = weft_reshape(matrix, weft_shape(6 * SIDE * SIDE));
    kernel_add(q, flat, 2);
    CHECK_ALL(weft_select(matrix, 0, 1), 4);
    CHECK_ALL(weft_select(matrix, 0, 2), 3);
}

TEST(work_on_different_rows_and_columns_is_independent)
{
    reopen("threads=2");
    const weft_buffer x = zeros(weft_shape(4, 4));
    const weft_buffer flat = weft_reshape(x, weft_shape(16));
    const weft_buffer pairs[][2] = {{weft_select(x, 0, 0), weft_select(x, 0, 1)},
                                    {part(flat, 0, 8), part(flat, 8, 10)}};
    for (size_t k = 0; k < COUNT_OF(pairs); k++) {
        gate *const opened = gate_create();
        task_await(q, opened, weft_update(pairs[k][0]));
        task_open(q, opened, weft_update(pairs[k][1]));
        CHECK_OK(weft_wait(q));
    }
    gate *const held = gate_create();
    task_await(q, held, weft_update(weft_select(x, 1, 0)));
    CHECK(finishes(fill(q, weft_select(x, 1, 1), 1)));
    const weft_event crossing = fill(q, weft_select(x, 0, 3), 2);
    CHECK(stays_pending(crossing));
    gate_open(held);
}

TEST_EVERYWHERE(a_map_shows_the_strides_of_a_column)
{
    const weft_buffer matrix = ramp(weft_shape(3, 4)), column = weft_select(matrix, 1, 2);
    kernel_add(q, matrix, 10);
    weft_view view;
    CHECK_OK(weft_map(column, WEFT_UPDATE, &view));
    CHECK(view.rank == 1 && view.extent[0] == 3 && view.stride[0] == 4);
    CHECK_EQ(((int32_t *)view.ptr)[8]++, 20);
    CHECK_OK(weft_unmap(column));
    CHECK_INTS(column, 12, 16, 21);
}

TEST(bad_slices_are_refused_with_their_cause)
{
    const weft_buffer x = zeros(weft_shape(4, 6));
    int32_t *const padded = scratch(4 * 8 * sizeof *padded);
    const weft_buffer pitched = weft_buffer_wrap_pitched(
        ctx, "pitched", WEFT_TYPE(int32_t), weft_shape(4, 6), padded, (const int64_t[]){8, 1});
    const struct {
        weft_buffer slice;
        const char *cause;
    } bad[] = {{weft_reshape(x, weft_shape(25)), "has 25 elements"},
               {weft_reshape(weft_slice(x, weft_span(0, 4, 0, 3)), weft_shape(12)), "is not dense"},
               {weft_reshape(pitched, weft_shape(24)), "is not dense"},
               {weft_select(x, 2, 0), "no dimension 2"},
               {weft_select(x, 1, 6), "the index 6 is outside"},
               {weft_select(weft_select(x, 0, 0), 0, 0), "no dimension"},
               {weft_stride(x, 0, 0), "at least 1"},
               {part(weft_select(x, 0, 0), 0, 7), "outside its parent"}};
    for (size_t k = 0; k < COUNT_OF(bad); k++) {
        CHECK_REFUSED(fill(q, bad[k].slice, 1));
        CHECK_ERROR_SAYS(bad[k].cause);
    }
    CHECK_REFUSED(weft_copy(q, weft_select(weft_slice(x, weft_span(0, 4, 0, 4)), 0, 1),
                            weft_select(x, 1, 1)));
    CHECK_ERROR_SAYS("overlap");
    CHECK_REFUSED(
        axpy_1(q, weft_shape(4), 1, part(weft_select(x, 0, 1), 0, 4), weft_select(x, 1, 3)));
    CHECK_ERROR_SAYS("overlap");
    CHECK_INVALID(weft_buffer_release(weft_reshape(x, weft_shape(24))));
}

enum { SIZE = 6 * 4 * 10 };

typedef struct {
    weft_buffer handle;
    int32_t rank;
    int64_t extent[3], count;
    int32_t numbers[SIZE];
} slice;

static uint64_t state;

static int64_t below(int64_t limit)
{
    return (int64_t)(next_random(&state) % (uint64_t)limit);
}

static void keep(slice *s, int32_t d, int64_t lo, int64_t hi, int64_t step)
{
    int64_t inner = 1, count = 0;
    for (int32_t k = d + 1; k < s->rank; k++)
        inner *= s->extent[k];
    for (int64_t k = 0; k < s->count; k++) {
        const int64_t index = k / inner % s->extent[d];
        if (index >= lo && index < hi && (index - lo) % step == 0)
            s->numbers[count++] = s->numbers[k];
    }
    s->count = count;
    s->extent[d] = (hi - lo + step - 1) / step;
}

static void drop_dimension(slice *s, int32_t d)
{
    const int64_t index = below(s->extent[d]);
    s->handle = weft_select(s->handle, d, index);
    keep(s, d, index, index + 1, 1);
    for (s->rank--; d < s->rank; d++)
        s->extent[d] = s->extent[d + 1];
}

static void change(slice *s)
{
    const int32_t d = (int32_t)below(s->rank);
    const int64_t choice = below(4), lo = below(s->extent[d]), step = 1 + below(3);
    if (choice == 0 && s->rank > 1) {
        drop_dimension(s, d);
    } else if (choice == 1) {
        s->handle = weft_stride(s->handle, d, step);
        keep(s, d, 0, s->extent[d], step);
    } else if (choice == 2 && s->numbers[s->count - 1] - s->numbers[0] == s->count - 1) {
        int64_t rows = 1 + below(8);
        while (s->count % rows)
            rows--;
        *s = (slice){weft_reshape(s->handle, weft_shape(rows, s->count / rows)),
                     2,
                     {rows, s->count / rows},
                     s->count,
                     {s->numbers[0]}};
        for (int32_t k = 1; k < s->count; k++)
            s->numbers[k] = s->numbers[0] + k;
    } else {
        weft_box box = weft_buffer_shape(s->handle);
        box.dim[d].lo = lo / 2;
        box.dim[d].hi = s->extent[d] - below(s->extent[d] - lo) / 2;
        s->handle = weft_slice(s->handle, box);
        keep(s, d, box.dim[d].lo, box.dim[d].hi, 1);
    }
}

static slice random_slice(weft_buffer whole, int32_t most_rank)
{
    slice s = {whole, 3, {6, 4, 10}, SIZE, {0}};
    for (int32_t k = 0; k < SIZE; k++)
        s.numbers[k] = k;
    if (below(3) == 0) {
        s.handle = weft_reshape(whole, weft_shape(SIZE));
        s.rank = 1;
        s.extent[0] = SIZE;
    }
    for (int64_t left = 1 + below(3); left; left--)
        change(&s);
    while (s.rank > most_rank)
        drop_dimension(&s, (int32_t)below(s.rank));
    return s;
}

/* Cuts both to the same shape. */
static void match(slice *a, slice *b)
{
    while (a->rank != b->rank)
        drop_dimension(a->rank > b->rank ? a : b, (int32_t)below(2));
    weft_box box = {.rank = a->rank};
    for (int32_t d = 0; d < a->rank; d++) {
        box.dim[d].hi = a->extent[d] < b->extent[d] ? a->extent[d] : b->extent[d];
        keep(a, d, 0, box.dim[d].hi, 1);
        keep(b, d, 0, box.dim[d].hi, 1);
    }
    a->handle = weft_slice(a->handle, box);
    b->handle = weft_slice(b->handle, box);
}

static int ascending(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* Submits one operation on slices of both buffers, and does the same to `x` and `y`. */
static void random_step(const weft_buffer buffers[2], int32_t *const values[2])
{
    const int64_t side = below(2), choice = below(6);
    slice to = random_slice(buffers[side], choice > 3 ? 1 : choice > 1 ? 2 : 3);
    slice from = random_slice(buffers[!side], to.rank < 3 ? to.rank : 3);
    int32_t *const y = values[side], *const x = values[!side], sorted[SIZE];
    const int32_t amount = (int32_t)below(9);
    if (choice % 2 || choice == 2)
        match(&to, &from);
    const weft_box range = weft_buffer_shape(to.handle);
    const weft_event event =
        choice == 0   ? fill(q, to.handle, amount)
        : choice == 1 ? weft_copy(q, to.handle, from.handle)
        : choice == 2 ? (to.rank == 1 ? axpy_1 : axpy_2)(q, range, amount, from.handle, to.handle)
        : choice == 3 ? task_add(q, to.handle, amount)
        : choice == 4 ? weft_sort(q, to.handle)
                      : weft_inclusive_scan(q, to.handle, from.handle, WEFT_MAXIMUM);
    CHECK_OK(event.status);
    for (int64_t k = 0; k < to.count; k++)
        sorted[k] = y[to.numbers[k]];
    qsort(sorted, (size_t)to.count, sizeof *sorted, ascending);
    for (int32_t k = 0, most = 0; k < to.count; k++) {
        const int32_t old = y[to.numbers[k]], other = k < from.count ? x[from.numbers[k]] : 0;
        most = other > most ? other : most;
        y[to.numbers[k]] = (int32_t[]){amount,       other,     (old + amount * other) % 10007,
                                       old + amount, sorted[k], most}[choice];
    }
}

TEST_EVERYWHERE(random_slices_name_the_right_elements_live_and_recorded)
{
    static const char *const options[] = {"", "chunk=64", "check=1"};
    for (int64_t round = 0; round < rounds_of(60) && !case_has_failed(); round++) {
        if (round % 20 == 0)
            reopen(options[round / 20 % 3]);
        name_progress("seed", state = (uint64_t)round);
        const weft_buffer buffers[] = {ramp(weft_shape(6, 4, 10)), zeros(weft_shape(6, 4, 10))};
        int32_t *const values[] = {ramp_memory(SIZE), scratch(SIZE * sizeof(int32_t))};
        if (round % 3 == 0)
            CHECK_OK(weft_buffer_set_layout(buffers[1], NULL, (const int32_t[]){2, 0, 1}));
        if (round % 2)
            CHECK_OK(weft_record_begin(q));
        for (int step = 0; step < 12; step++)
            random_step(buffers, values);
        if (round % 2)
            CHECK_OK(weft_replay(q, end_recording()).status);
        for (int side = 0; side < 2; side++) {
            const slice s = random_slice(buffers[side], 3);
            int32_t *const got = contents(s.handle);
            for (int64_t k = 0; k < s.count; k++)
                CHECK_EQ(got[k]++, values[side][s.numbers[k]]++);
            CHECK_OK(weft_put(s.handle, got));
            CHECK_ARRAY(buffers[side], values[side], SIZE);
        }
    }
}
