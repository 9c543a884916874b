/* Right programs whose iterations seem to conflict, or to stray. Each declares only WEFT_ALL, and
 * runs whole and cut into chunks, where a footprint that is too small gives a wrong answer. */
#include <glob.h>

#include "../../support/fixtures.h"
#include "../../support/folders.h"

enum { N = 16, CELLS = N * N };

#define LINE(name) WEFT_INOUT(int32_t, name, WEFT_ALL)
#define GRID(name) WEFT_INOUT(int32_t, name, WEFT_ALL, WEFT_ALL)

/* A permutation of the numbers below CELLS. */
static int32_t *shuffled(void)
{
    int32_t *const numbers = scratch(CELLS * sizeof *numbers);
    for (int32_t k = 0; k < CELLS; k++)
        numbers[k] = (k * k * 2 + k * 37 + 11) % CELLS;
    return numbers;
}

#define TEST_WHOLE_AND_CUT(name)                                                                   \
    static void check_##name(void);                                                                \
    TEST_EVERYWHERE(name)                                                                          \
    {                                                                                              \
        check_##name();                                                                            \
        reopen("chunk=3");                                                                         \
        check_##name();                                                                            \
    }                                                                                              \
    static void check_##name(void)

/* clang-format off */
WEFT_KERNEL(sweep_by_test, (i, j), (GRID(u), WEFT_VALUE(int, colour)),
{
    if ((i + j) % 2 == colour)
        u[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 3;
})

WEFT_KERNEL(sweep_by_stride, (i), (GRID(u), WEFT_VALUE(int, colour)),
{
    for (int64_t j = 2 - ((i ^ colour) & 1); j < WEFT_EXTENT(u, 1) - 1; j += 2)
        u[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 3;
})

TEST_WHOLE_AND_CUT(red_and_black_sweeps)
{
    int32_t (*const wanted)[N] = (void *)shuffled();
    const weft_buffer u = wrap(shuffled(), weft_shape(N, N));
    for (int sweep = 0; sweep < 4; sweep++) {
        sweep < 2 ? sweep_by_test(q, weft_span(1, N - 1, 1, N - 1), u, sweep % 2)
                  : sweep_by_stride(q, weft_span(1, N - 1), u, sweep % 2);
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                if ((i + j) % 2 == sweep % 2)
                    wanted[i][j] = (wanted[i - 1][j] + wanted[i + 1][j] + wanted[i][j - 1] + wanted[i][j + 1]) / 3;
    }
    CHECK_ARRAY(u, wanted[0], CELLS);
}

WEFT_KERNEL(scatter, (i), (WEFT_OUT(int32_t, y, WEFT_ALL), WEFT_IN(int32_t, to, WEFT_ALL)), y[to[i]] = (int32_t)i;)

TEST_WHOLE_AND_CUT(a_scatter_by_a_permutation)
{
    int32_t *const to = shuffled();
    int32_t *const wanted = ramp_memory(CELLS);
    const weft_buffer y = ramp(weft_shape(CELLS));
    scatter(q, weft_shape(CELLS - 20), y, wrap(to, weft_shape(CELLS)));
    for (int32_t k = 0; k < CELLS - 20; k++)
        wanted[to[k]] = k;
    CHECK_ARRAY(y, wanted, CELLS);
}

WEFT_COMMON(
    static inline int64_t mirror(int64_t x, int64_t n) { return x < 0 ? -x : x >= n ? 2 * n - 2 - x : x; }
    static const int along[5] = {0, 1, 0, -1, 0}, across[5] = {0, 0, 1, 0, -1};)

WEFT_KERNEL(advect, (i), (WEFT_OUT(int32_t, v, WEFT_ALL), WEFT_IN(int32_t, u, WEFT_ALL), WEFT_VALUE(int, n)),
{
    const int upwind = u[i] % 2 ? -2 : 2;
    v[i] = u[mirror(i + upwind, n)] - (i > 0 ? u[i - 1] : 0);
})

TEST_WHOLE_AND_CUT(upwind_choices_with_mirrored_and_guarded_edges)
{
    int32_t *const u = shuffled();
    int32_t wanted[CELLS];
    const weft_buffer v = zeros(weft_shape(CELLS));
    advect(q, weft_shape(CELLS), v, wrap(u, weft_shape(CELLS)), CELLS);
    for (int i = 0; i < CELLS; i++)
        wanted[i] = u[mirror(i + (u[i] % 2 ? -2 : 2), CELLS)] - (i ? u[i - 1] : 0);
    CHECK_ARRAY(v, wanted, CELLS);
}

WEFT_KERNEL(stream, (y, x), (WEFT_OUT(int32_t, g, WEFT_ALL, WEFT_ALL, WEFT_ALL), WEFT_IN(int32_t, f, WEFT_ALL, WEFT_ALL), WEFT_VALUE(int, n)),
{
    for (int k = 0; k < 5; k++)
        g[k][(y + across[k] + n) % n][(x + along[k] + n) % n] = f[y][x] + k * f[(y + n - 1) % n][x];
})

TEST_WHOLE_AND_CUT(a_periodic_lattice_with_tables_of_offsets)
{
    int32_t (*const f)[N] = (void *)shuffled();
    int32_t wanted[5][N][N];
    const weft_buffer g = ramp(weft_shape(5, N, N));
    stream(q, weft_shape(N, N), g, wrap(f[0], weft_shape(N, N)), N);
    for (int k = 0; k < 5; k++)
        for (int y = 0; y < N; y++)
            for (int x = 0; x < N; x++)
                wanted[k][(y + across[k] + N) % N][(x + along[k] + N) % N] = f[y][x] + k * f[(y + N - 1) % N][x];
    CHECK_ARRAY(g, wanted[0][0], 5 * CELLS);
}

WEFT_KERNEL(coarsen, (i), (WEFT_OUT(int32_t, coarse, WEFT_ALL), WEFT_IN(int32_t, fine, WEFT_ALL)),
            coarse[i] = fine[2 * i] + fine[2 * i + 1];)
WEFT_KERNEL(refine, (k), (GRID(fine), WEFT_IN(int32_t, coarse, WEFT_ALL), WEFT_VALUE(int, n)),
            fine[k / n][k % n] -= coarse[k / 2] + coarse[k / 3];)

TEST_WHOLE_AND_CUT(restriction_and_prolongation_with_flattened_indices)
{
    int32_t *const fine = shuffled();
    int32_t wanted[CELLS];
    const weft_buffer coarse = zeros(weft_shape(CELLS / 2));
    const weft_buffer grid = ramp(weft_shape(N, N));
    coarsen(q, weft_shape(CELLS / 2), coarse, wrap(fine, weft_shape(CELLS)));
    refine(q, weft_shape(CELLS), grid, coarse, N);
    for (int k = 0; k < CELLS; k++)
        wanted[k] = k - fine[k / 2 * 2] - fine[k / 2 * 2 + 1] - fine[k / 3 * 2] - fine[k / 3 * 2 + 1];
    CHECK_ARRAY(grid, wanted, CELLS);
}

WEFT_KERNEL(transpose_in_place, (i), (GRID(a)),
{
    for (int64_t j = 0; j < i; j++) {
        const int32_t below = a[i][j];
        a[i][j] = a[j][i];
        a[j][i] = below;
    }
})

TEST_WHOLE_AND_CUT(a_transpose_in_place_by_a_triangular_loop)
{
    int32_t wanted[CELLS];
    const weft_buffer a = ramp(weft_shape(N, N));
    transpose_in_place(q, weft_shape(N), a);
    for (int k = 0; k < CELLS; k++)
        wanted[k] = k % N * N + k / N;
    CHECK_ARRAY(a, wanted, CELLS);
}

WEFT_KERNEL(bitonic_step, (i), (LINE(x), WEFT_VALUE(int, run), WEFT_VALUE(int, distance)),
{
    const int64_t other = i ^ distance;
    if (other > i && !(i & run) == (x[i] > x[other])) {
        const int32_t own = x[i];
        x[i] = x[other];
        x[other] = own;
    }
})

TEST_WHOLE_AND_CUT(a_bitonic_sort)
{
    const weft_buffer x = wrap(shuffled(), weft_shape(CELLS));
    for (int run = 2; run <= CELLS; run *= 2)
        for (int distance = run / 2; distance; distance /= 2)
            bitonic_step(q, weft_shape(CELLS), x, run, distance);
    CHECK_ARRAY(x, ramp_memory(CELLS), CELLS);
}

WEFT_KERNEL(butterfly, (k), (LINE(x), WEFT_VALUE(int, half)),
{
    const int64_t low = k / half * 2 * half + k % half;
    const int32_t a = x[low], b = x[low + half];
    x[low] = a + b;
    x[low + half] = a - b;
})

TEST_WHOLE_AND_CUT(a_walsh_transform_by_butterflies)
{
    const int32_t *const signal = shuffled();
    int32_t wanted[CELLS] = {0};
    const weft_buffer x = wrap(shuffled(), weft_shape(CELLS));
    for (int half = 1; half < CELLS; half *= 2)
        butterfly(q, weft_shape(CELLS / 2), x, half);
    for (unsigned k = 0; k < CELLS; k++)
        for (unsigned t = 0; t < CELLS; t++)
            wanted[k] += __builtin_parity(k & t) ? -signal[t] : signal[t];
    CHECK_ARRAY(x, wanted, CELLS);
}

WEFT_KERNEL(relax_diagonal, (i), (GRID(a), WEFT_VALUE(int, diagonal)),
{
    const int64_t j = diagonal - i;
    a[i][j] += a[i - 1][j] < a[i][j - 1] ? a[i - 1][j] : a[i][j - 1];
})

TEST_WHOLE_AND_CUT(a_wavefront)
{
    int32_t (*const wanted)[N] = (void *)shuffled();
    const weft_buffer a = wrap(shuffled(), weft_shape(N, N));
    for (int diagonal = 2; diagonal < 2 * N - 1; diagonal++)
        relax_diagonal(q, weft_span(diagonal < N ? 1 : diagonal - N + 1, diagonal < N ? diagonal : N), a, diagonal);
    for (int i = 1; i < N; i++)
        for (int j = 1; j < N; j++)
            wanted[i][j] += wanted[i - 1][j] < wanted[i][j - 1] ? wanted[i - 1][j] : wanted[i][j - 1];
    CHECK_ARRAY(a, wanted[0], CELLS);
}

WEFT_KERNEL(eliminate, (i, j), (GRID(a), WEFT_VALUE(int, k)), a[i][j] = (a[i][j] - a[i][k] * a[k][j]) % 1009;)

TEST_WHOLE_AND_CUT(an_elimination_with_a_shrinking_range)
{
    int32_t (*const wanted)[N] = (void *)shuffled();
    const weft_buffer a = wrap(shuffled(), weft_shape(N, N));
    for (int k = 0; k < N - 1; k++) {
        eliminate(q, weft_span(k + 1, N, k + 1, N), a, k);
        for (int i = k + 1; i < N; i++)
            for (int j = k + 1; j < N; j++)
                wanted[i][j] = (wanted[i][j] - wanted[i][k] * wanted[k][j]) % 1009;
    }
    CHECK_ARRAY(a, wanted[0], CELLS);
}

/* Each specialisation has an explanation of its own, and may cost a GPU a compile. */
TEST(launches_that_all_differ_share_a_few_specialisations)
{
    const char *const folder = folder_create();
    reopen(formatted("sources=%s", folder));
    const weft_buffer a = zeros(weft_shape(CELLS, CELLS));
    const weft_buffer x = zeros(weft_shape(CELLS));
    for (int k = 0; k < CELLS - 1; k++) {
        CHECK_OK(eliminate(q, weft_span(k + 1, CELLS, k + 1, CELLS), a, k).status);
        CHECK_OK(relax_diagonal(q, weft_span(1, k + 2), a, k + 2).status);
        CHECK_OK(butterfly(q, weft_shape(CELLS / 2), x, 1 << k % 8).status);
    }
    CHECK_OK(weft_wait(q));
    static const char *const names[] = {"eliminate", "relax_diagonal", "butterfly"};
    for (size_t k = 0; k < COUNT_OF(names); k++) {
        glob_t found = {0};
        CHECK_EQ(glob(formatted("%s/%s-*.txt", folder, names[k]), 0, NULL, &found), 0);
        if (!CHECK(found.gl_pathc <= 2))
            note("%s has %zu specialisations", names[k], found.gl_pathc);
        globfree(&found);
    }
    folder_remove(folder);
}

WEFT_KERNEL(sum_rows, (i), (WEFT_OUT(int32_t, y, WEFT_ALL), WEFT_IN(int32_t, starts, WEFT_ALL), WEFT_IN(int32_t, x, WEFT_ALL)),
{
    y[i] = 0;
    for (int32_t k = starts[i]; k < starts[i + 1]; k++)
        y[i] += x[x[k]];
})

TEST_WHOLE_AND_CUT(compressed_rows_with_indices_from_data)
{
    int32_t *const x = shuffled();
    int32_t *const starts = scratch((N + 1) * sizeof *starts);
    int32_t wanted[N] = {0};
    for (int32_t i = 0; i < N; i++)
        for (starts[i + 1] = starts[i]; starts[i + 1] < i * i; starts[i + 1]++)
            wanted[i] += x[x[starts[i + 1]]];
    const weft_buffer y = ramp(weft_shape(N));
    sum_rows(q, weft_shape(N), y, wrap(starts, weft_shape(N + 1)), wrap(x, weft_shape(CELLS)));
    CHECK_ARRAY(y, wanted, N);
}

WEFT_TEAM_KERNEL(sum_blocks, (b), (WEFT_OUT(int32_t, y, WEFT_ALL), WEFT_IN(int32_t, x, WEFT_ALL),
                                   WEFT_SCRATCH(int32_t, tile, n), WEFT_VALUE(int, n)),
{
    WEFT_TEAM_FOR(t, 0, n)
        tile[t] = x[b * n + t];
    for (int half = n / 2; half > 0; half /= 2)
        WEFT_TEAM_FOR(t, 0, half)
            tile[t] += tile[t + half];
    WEFT_TEAM_SINGLE y[b] = tile[0];
})

TEST_WHOLE_AND_CUT(a_tree_of_sums_in_scratch_memory)
{
    int32_t *const x = shuffled();
    int32_t wanted[N] = {0};
    const weft_buffer y = ramp(weft_shape(N));
    sum_blocks(q, weft_shape(N), y, wrap(x, weft_shape(CELLS)), N);
    for (int k = 0; k < CELLS; k++)
        wanted[k / N] += x[k];
    CHECK_ARRAY(y, wanted, N);
}
/* clang-format on */
