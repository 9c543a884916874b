#include "recursions.h"

static int64_t fibonacci(int n)
{
    int64_t a = 0, b = 0;
    if (n < 2)
        return n;
#pragma omp task shared(a)
    a = fibonacci(n - 1);
#pragma omp task shared(b)
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

static int64_t queens(board b)
{
    int64_t counts[BOARD_SIDE] = {0};
    if (is_full(b))
        return 1;
    for (int column = 0; column < BOARD_SIDE; column++) {
        if (is_free(b, column)) {
#pragma omp task shared(counts)
            counts[column] = queens(with_queen(b, column));
        }
    }
#pragma omp taskwait
    return sum_of(counts);
}

int64_t run_fibonacci(int n, int threads)
{
    int64_t result = 0;
#pragma omp parallel num_threads(threads)
#pragma omp single
    result = fibonacci(n);
    return result;
}

int64_t run_queens(int threads)
{
    int64_t result = 0;
#pragma omp parallel num_threads(threads)
#pragma omp single
    result = queens((board){0, 0, 0});
    return result;
}
