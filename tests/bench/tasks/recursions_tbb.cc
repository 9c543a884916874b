#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "recursions.h"

static int64_t fibonacci(int n)
{
    if (n < 2)
        return n;
    int64_t a = 0, b = 0;
    tbb::task_group children;
    children.run([&a, n] { a = fibonacci(n - 1); });
    children.run([&b, n] { b = fibonacci(n - 2); });
    children.wait();
    return a + b;
}

static int64_t queens(board b)
{
    if (is_full(b))
        return 1;
    int64_t counts[BOARD_SIDE] = {0};
    tbb::task_group children;
    for (int column = 0; column < BOARD_SIDE; column++)
        if (is_free(b, column))
            children.run([&counts, b, column] { counts[column] = queens(with_queen(b, column)); });
    children.wait();
    return sum_of(counts);
}

static tbb::task_arena &arena_of(int threads)
{
    static tbb::task_arena arena(threads);
    return arena;
}

int64_t run_fibonacci(int n, int threads)
{
    return arena_of(threads).execute([n] { return fibonacci(n); });
}

int64_t run_queens(int threads)
{
    return arena_of(threads).execute([] { return queens(board{0, 0, 0}); });
}
