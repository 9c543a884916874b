/* The kinds of kernel that a time loop has. Their bodies are macros, so that a test can run the
 * same text as a plain loop. Every update mixes in the old value, so an iteration that runs twice,
 * too early or not at all changes the result. */
#ifndef TESTS_TIMETILE_KERNELS_H
#define TESTS_TIMETILE_KERNELS_H

#include <assert.h>
#include <weft.h>

#define MIX(into, value) ((into) = ((into) ^ (into) >> 13) * 2654435761U + (uint32_t)(value))

#define STENCIL                                                                                    \
    MIX(to[i][j], from[i - up][j] + 3 * from[i + down][j + wide] + 5 * from[i][j - wide])
#define RING MIX(to[i][j], from[(i + n - 1) % n][j] + 3 * from[(i + 1) % n][(j + 1) % m])
#define RED_BLACK                                                                                  \
    if ((i + j) % 2 == colour)                                                                     \
    MIX(u[i][j], u[i - 1][j] + 3 * u[i + 1][j] + 5 * u[i][j - 1] + 7 * u[i][j + 1])
#define TRANSPOSE MIX(to[i][j], from[j][i])
#define COARSEN MIX(to[i][j], from[2 * i][2 * j] + 3 * from[2 * i + 1][2 * j + 1])
#define REFINE MIX(to[2 * i][2 * j], from[i][j]), MIX(to[2 * i + 1][2 * j + 1], from[i][j])
#define INTERPOLATE MIX(to[i][j], from[i / 2][j / 2])
#define MIRROR MIX(to[i][j], from[last - i][j])
#define ROW MIX(u[row][j], u[other][j])
#define COLUMN MIX(u[i][column], u[i][other])
#define BOTH_ROWS MIX(u[0][j], u[n - 2][j]), MIX(u[n - 1][j], u[1][j])
#define SOURCE MIX(u[row][column], amount + (uint32_t)once)
#define RECEIVE MIX(to[row][j], from[depth][j])
#define GATHER MIX(to[i][j], from[from[i][j] % (uint32_t)n][j])
#define FLAT MIX(to[i * m + j], from[(i - 1) * m + j] + 3 * from[(i + 1) * m + j + 1])
#define LINE MIX(to[i], from[i - up] + 3 * from[i + down])
#define CUBE                                                                                       \
    MIX(to[i][j][k],                                                                               \
        from[i - 1][j + wide][k] + 3 * from[i + 1][j - wide][k + 1] + from[i][j][k - 1])
#define FACE MIX(u[i][row][k], u[i][other][k])

/* clang-format off */
WEFT_KERNEL(stencil, (i, j),
    (WEFT_INOUT(uint32_t, to, i, j), WEFT_IN(uint32_t, from, WEFT_ALL, WEFT_ALL),
     WEFT_VALUE(int64_t, up), WEFT_VALUE(int64_t, down), WEFT_VALUE(int64_t, wide)), { STENCIL; })
WEFT_KERNEL(ring, (i, j),
    (WEFT_INOUT(uint32_t, to, i, j),
     WEFT_IN(uint32_t, from, WEFT_PERIODIC(i, 1), WEFT_PERIODIC(j, 1)),
     WEFT_VALUE(int64_t, n), WEFT_VALUE(int64_t, m)), { RING; })
WEFT_KERNEL(red_black, (i, j),
    (WEFT_INOUT(uint32_t, u, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1)), WEFT_VALUE(int64_t, colour)),
    { RED_BLACK; })
WEFT_KERNEL(transpose, (i, j),
    (WEFT_INOUT(uint32_t, to, i, j), WEFT_IN(uint32_t, from, j, i)), { TRANSPOSE; })
WEFT_KERNEL(coarsen, (i, j),
    (WEFT_INOUT(uint32_t, to, i, j), WEFT_IN(uint32_t, from, WEFT_ALL, WEFT_ALL)), { COARSEN; })
WEFT_KERNEL(refine, (i, j),
    (WEFT_INOUT(uint32_t, to, WEFT_ALL, WEFT_ALL), WEFT_IN(uint32_t, from, i, j)), { REFINE; })
WEFT_KERNEL(interpolate, (i, j),
    (WEFT_INOUT(uint32_t, to, i, j), WEFT_IN(uint32_t, from, i / 2, j / 2)), { INTERPOLATE; })
WEFT_KERNEL(mirror, (i, j),
    (WEFT_INOUT(uint32_t, to, i, j), WEFT_IN(uint32_t, from, last - i, j),
     WEFT_VALUE(int64_t, last)), { MIRROR; })
WEFT_KERNEL(set_row, (j),
    (WEFT_INOUT(uint32_t, u, WEFT_ALL, j), WEFT_VALUE(int64_t, row), WEFT_VALUE(int64_t, other)),
    { ROW; })
WEFT_KERNEL(set_column, (i),
    (WEFT_INOUT(uint32_t, u, i, WEFT_ALL), WEFT_VALUE(int64_t, column), WEFT_VALUE(int64_t, other)),
    { COLUMN; })
WEFT_KERNEL(set_both_rows, (j),
    (WEFT_INOUT(uint32_t, u, WEFT_ALL, j), WEFT_VALUE(int64_t, n)), { BOTH_ROWS; })
WEFT_KERNEL(source, (once),
    (WEFT_INOUT(uint32_t, u, row, column), WEFT_VALUE(int64_t, row), WEFT_VALUE(int64_t, column),
     WEFT_VALUE(uint32_t, amount)), { SOURCE; })
WEFT_KERNEL(receive, (j),
    (WEFT_INOUT(uint32_t, to, row, j), WEFT_IN(uint32_t, from, depth, j), WEFT_VALUE(int64_t, row),
     WEFT_VALUE(int64_t, depth)), { RECEIVE; })
WEFT_KERNEL(gather, (i, j),
    (WEFT_INOUT(uint32_t, to, i, j), WEFT_IN(uint32_t, from, WEFT_ALL, j), WEFT_VALUE(int64_t, n)),
    { GATHER; })
WEFT_KERNEL(flat, (i, j),
    (WEFT_INOUT(uint32_t, to, i * m + j), WEFT_IN(uint32_t, from, WEFT_ALL), WEFT_VALUE(int64_t, m)),
    { FLAT; })
WEFT_KERNEL(line, (i),
    (WEFT_INOUT(uint32_t, to, i), WEFT_IN(uint32_t, from, WEFT_ALL), WEFT_VALUE(int64_t, up),
     WEFT_VALUE(int64_t, down)), { LINE; })
WEFT_KERNEL(cube, (i, j, k),
    (WEFT_INOUT(uint32_t, to, i, j, k), WEFT_IN(uint32_t, from, WEFT_ALL, WEFT_ALL, WEFT_ALL),
     WEFT_VALUE(int64_t, wide)), { CUBE; })
WEFT_KERNEL(set_face, (i, k),
    (WEFT_INOUT(uint32_t, u, i, WEFT_ALL, k), WEFT_VALUE(int64_t, row), WEFT_VALUE(int64_t, other)),
    { FACE; })

/* The second sum rounds differently in any other order. */
WEFT_KERNEL(total, (i, j),
    (WEFT_IN(uint32_t, u, i, j), WEFT_SUM(uint32_t, exact), WEFT_SUM(float, rounded)),
{
    *exact += u[i][j];
    *rounded += (float)u[i][j];
})
WEFT_KERNEL(add_total, (i, j),
    (WEFT_INOUT(uint32_t, u, i, j), WEFT_IN(uint32_t, sum, 0)), { MIX(u[i][j], sum[0]); })

/* It overwrites its output, and fails when it comes to the row `bad`. */
WEFT_KERNEL(copy_or_fail, (i, j),
    (WEFT_OUT(uint32_t, to, i, j), WEFT_IN(uint32_t, from, i, j), WEFT_VALUE(int64_t, bad)),
{
    assert(i != bad);
    to[i][j] = from[i][j];
})
/* clang-format on */

#endif
