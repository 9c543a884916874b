/* Derivatives of stencils. */
#include "compare.h"

enum { ROWS = 7, COLUMNS = 10, N = 21 };

/* clang-format off */
WEFT_KERNEL(diffuse, (i, j), (WEFT_IN(double, k, i, j), WEFT_IN(double, u, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1)),
                              WEFT_OUT(double, v, i, j)),
{
    v[i][j] = u[i][j] + 0.1 * k[i][j] * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] * u[i + 1][j + 1] - 4 * u[i][j]);
})

WEFT_KERNEL(guarded, (i, j), (WEFT_IN(double, u, WEFT_ALL, WEFT_ALL), WEFT_OUT(double, v, i, j)),
{
    double sum = i > 0 ? u[i - 1][j] * u[i][j] : 1;
    if (j + 2 < WEFT_EXTENT(u, 1))
        sum += sin(u[i][j + 2]);
    for (int64_t d = -1; d <= 1; d++)
        if (i + d >= 0 && i + d < WEFT_EXTENT(u, 0) && j - d >= 0 && j - d < WEFT_EXTENT(u, 1))
            sum *= 1 + u[i + d][j - d] / 2;
    v[i][j] = sum;
})

WEFT_KERNEL(wrapped, (i), (WEFT_IN(double, u, WEFT_PERIODIC(i, 1)), WEFT_IN(double, w, WEFT_NEAR(i, 1)), WEFT_OUT(double, v, i)),
{
    const int64_t n = WEFT_EXTENT(u, 0);
    v[i] = u[(i + 1) % n] * sin(u[(i + n - 1) % n]) + w[i > 0 ? i - 1 : 0] * u[i];
})

WEFT_KERNEL(relax, (i, j), (WEFT_VALUE(int, colour), WEFT_IN(double, f, i, j),
                            WEFT_INOUT(double, u, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1))),
{
    if ((i + j) % 2 == colour)
        u[i][j] = f[i][j] * u[i][j] + (u[i - 1][j] * u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 4;
})

WEFT_KERNEL(leapfrog, (i), (WEFT_IN(double, c, i), WEFT_IN(double, now, WEFT_NEAR(i, 1)), WEFT_INOUT(double, other, i)),
{
    other[i] = 2 * now[i] - other[i] + c[i] * c[i] * (now[i - 1] - 2 * now[i] + now[i + 1]);
})

/* An iteration writes three planes, and reads each from another neighbour. */
WEFT_KERNEL(stream, (i), (WEFT_IN(double, f, WEFT_ALL, WEFT_NEAR(i, 1)), WEFT_OUT(double, g, WEFT_ALL, i)),
{
    double moved[3], mass = 0;
    for (int d = 0; d < 3; d++) {
        moved[d] = f[d][i + 1 - d];
        mass += moved[d];
    }
    for (int d = 0; d < 3; d++)
        g[d][i] = moved[d] + 0.1 * mass * moved[2 - d];
})
/* clang-format on */

static weft_box interior(void)
{
    return weft_span(1, ROWS - 1, 1, COLUMNS - 1);
}

static weft_graph *record_diffusion(int64_t rows, int64_t columns)
{
    new_subject();
    const weft_box range = weft_span(1, rows - 1, 1, columns - 1);
    const weft_buffer k = input(matrix(rows, columns));
    const weft_buffer u = in_and_out(matrix(rows, columns)), v = input(matrix(rows, columns));
    return RECORD(diffuse(q, range, k, u, v), diffuse(q, range, k, v, u));
}

TEST_EVERYWHERE(a_stencil_reaches_the_edges_around_its_range)
{
    CHECK_DERIVATIVES(record_diffusion(ROWS, COLUMNS));
    CHECK_DERIVATIVES(record_diffusion(3, 3));
}

TEST_EVERYWHERE(derived_stencils_may_be_split_into_chunks)
{
    reopen("chunk=16");
    CHECK_DERIVATIVES(record_diffusion(ROWS, COLUMNS));
}

TEST_EVERYWHERE(the_adjoint_of_a_stencil_has_the_same_bits_in_every_run)
{
    const reals first = gradient_by(adjoint_of(record_diffusion(150, 130)));
    reopen("threads=3");
    weft_graph *const adjoint = adjoint_of(record_diffusion(150, 130));
    for (int round = 0; round < 2; round++)
        CHECK_SAME(gradient_by(adjoint), first);
}

TEST_EVERYWHERE(a_stencil_may_test_for_the_edges)
{
    new_subject();
    const weft_buffer u = input(matrix(ROWS, COLUMNS)), v = output(matrix(ROWS, COLUMNS));
    CHECK_DERIVATIVES(RECORD(guarded(q, weft_shape(ROWS, COLUMNS), u, v)));
}

TEST_EVERYWHERE(indices_may_wrap_or_be_clamped)
{
    static const int64_t lengths[] = {N, 2, 1};
    for (size_t k = 0; k < COUNT_OF(lengths); k++) {
        new_subject();
        const int64_t n = lengths[k];
        const weft_buffer u = input(doubles(n)), w = input(doubles(n)), v = output(doubles(n));
        CHECK_DERIVATIVES(RECORD(wrapped(q, weft_shape(n), u, w, v)));
    }
}

TEST_EVERYWHERE(red_and_black_cells_are_relaxed_in_place)
{
    new_subject();
    const weft_buffer f = input(matrix(ROWS, COLUMNS)), u = in_and_out(matrix(ROWS, COLUMNS));
    weft_record_begin(q);
    for (int sweep = 0; sweep < 4; sweep++)
        relax(q, interior(), sweep % 2, f, u);
    CHECK_DERIVATIVES(end_recording());
}

TEST_EVERYWHERE(a_leapfrog_overwrites_the_older_state)
{
    new_subject();
    const weft_buffer c = input(doubles(N));
    const weft_buffer u[2] = {in_and_out(doubles(N)), in_and_out(doubles(N))};
    weft_record_begin(q);
    for (int step = 0; step < 7; step++)
        leapfrog(q, weft_span(1, N - 1), c, u[step % 2], u[1 - step % 2]);
    CHECK_DERIVATIVES(end_recording());
}

TEST_EVERYWHERE(the_offsets_of_a_stencil_may_come_from_a_loop)
{
    new_subject();
    const weft_buffer f = in_and_out(matrix(3, N)), g = input(matrix(3, N));
    const weft_box range = weft_span(1, N - 1);
    CHECK_DERIVATIVES(RECORD(stream(q, range, f, g), stream(q, range, g, f)));
}
