/* Stencils with so much work that their adjoints write terms, which a second kernel sums. */
#include "compare.h"

/* clang-format off */
/* Whether a population bounces back depends on data, so two cells might read the same one. */
WEFT_KERNEL(bounce, (y, x), (WEFT_IN(int, kind, WEFT_ALL, WEFT_ALL), WEFT_IN(double, f, WEFT_ALL, WEFT_ALL, WEFT_ALL),
                             WEFT_OUT(double, g, WEFT_ALL, y, x)),
{
    double arrived[9], mass = 0, flow = 0;
    for (int d = 0; d < 9; d++) {
        const int64_t row = y + 1 - d / 3, column = x + 1 - d % 3;
        const bool is_outside = row < 0 || column < 0 || row >= WEFT_EXTENT(f, 1) || column >= WEFT_EXTENT(f, 2);
        arrived[d] = is_outside || kind[row][column] == 0 ? f[8 - d][y][x] : f[d][row][column];
        mass += arrived[d];
        flow += (d % 3 - 1) * arrived[d];
    }
    for (int d = 0; d < 9; d++)
        g[d][y][x] = arrived[d] / 2 + flow * flow * (d + 1) / (9 + mass * mass);
})

WEFT_KERNEL(smooth_in_place, (i), (WEFT_VALUE(int, colour), WEFT_INOUT(double, u, WEFT_ALL)),
{
    if (i % 2 != colour)
        return;
    double sum = u[i];
    for (int d = -7; d <= 7; d += 2)
        if (i + d >= 0 && i + d < WEFT_EXTENT(u, 0))
            sum += u[i + d] / (9 + d);
    for (int round = 0; round < 12; round++)
        sum += sum / (5 + sum * sum);
    u[i] = sum / 8;
})
/* clang-format on */

static weft_graph *record_flow(int64_t rows, int64_t columns)
{
    new_subject();
    const weft_box cells = weft_shape(rows, columns), all = weft_shape(9, rows, columns);
    const weft_buffer kind = weft_buffer_create(ctx, "kind", WEFT_TYPE(int), cells);
    int *const kinds = scratch((size_t)(rows * columns) * sizeof *kinds);
    for (int64_t k = 0; k < rows * columns; k++)
        kinds[k] = (int)below(4);
    CHECK_OK(weft_put(kind, kinds));
    const weft_buffer f = in_and_out(doubles_in(all, -1, 1)), g = doubles_in(all, -1, 1);
    return RECORD(bounce(q, cells, kind, f, g), bounce(q, cells, kind, g, f));
}

TEST_EVERYWHERE(the_neighbour_that_a_cell_reads_may_depend_on_data)
{
    CHECK_DERIVATIVES(record_flow(6, 7));
}

TEST_EVERYWHERE(the_adjoint_of_a_long_stencil_has_the_same_bits_in_every_run)
{
    const reals first = gradient_by(adjoint_of(record_flow(6, 7)));
    reopen("threads=3,chunk=64");
    CHECK_SAME(gradient_by(adjoint_of(record_flow(6, 7))), first);
}

TEST_EVERYWHERE(a_long_stencil_may_work_in_place)
{
    enum { N = 3000 };
    new_subject();
    const weft_buffer u = in_and_out(doubles(N));
    CHECK_DERIVATIVES(RECORD(smooth_in_place(q, weft_span(2, N), 0, u),
                             smooth_in_place(q, weft_span(0, N - 3), 1, u)));
}
