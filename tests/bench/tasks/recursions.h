/* Recursions with no cut-off, in which every call is a task. Each runtime supplies the two
 * functions, and recursions.c times one of them. */
#ifndef BENCH_RECURSIONS_H
#define BENCH_RECURSIONS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { BOARD_SIDE = 12 };

/* The squares of the next row that the queens so far attack, in each of three directions. */
typedef struct {
    uint32_t down, left, right;
} board;

static inline bool is_full(board b)
{
    return b.down == (1U << BOARD_SIDE) - 1;
}

static inline bool is_free(board b, int column)
{
    return !((b.down | b.left | b.right) >> column & 1);
}

static inline board with_queen(board b, int column)
{
    const board next = {b.down | 1U << column, (b.left | 1U << column) << 1,
                        (b.right | 1U << column) >> 1};
    return next;
}

static inline int64_t sum_of(const int64_t counts[BOARD_SIDE])
{
    int64_t sum = 0;
    for (int column = 0; column < BOARD_SIDE; column++)
        sum += counts[column];
    return sum;
}

int64_t run_fibonacci(int n, int threads);
int64_t run_queens(int threads);

#ifdef __cplusplus
}
#endif

#endif
