#include "../common/bench.h"
#include "recursions.h"

typedef struct {
    int n;
    int64_t *result;
} number_call;

typedef struct {
    board b;
    int64_t *result;
} board_call;

static weft_body fibonacci, queens;
static const weft_task fibonacci_task = {.name = "fibonacci", .cpu = fibonacci};
static const weft_task queens_task = {.name = "queens", .cpu = queens};
static weft_queue *queue;

static int fibonacci(const weft_frame *frame)
{
    const number_call *const own = frame->args;
    int64_t a = own->n, b = 0;
    if (own->n > 1) {
        weft_submit(queue, &fibonacci_task, (&(number_call){own->n - 1, &a}), sizeof *own);
        weft_submit(queue, &fibonacci_task, (&(number_call){own->n - 2, &b}), sizeof *own);
        succeed(weft_wait(queue));
    }
    *own->result = a + b;
    return 0;
}

static int queens(const weft_frame *frame)
{
    const board_call *const own = frame->args;
    int64_t counts[BOARD_SIDE] = {is_full(own->b)};
    for (int column = 0; column < BOARD_SIDE; column++)
        if (is_free(own->b, column))
            weft_submit(queue, &queens_task,
                        (&(board_call){with_queen(own->b, column), &counts[column]}), sizeof *own);
    succeed(weft_wait(queue));
    *own->result = sum_of(counts);
    return 0;
}

static void run(const weft_task *task, const void *args, size_t size, int threads)
{
    char options[32];
    (void)snprintf(options, sizeof options, "threads=%d", threads);
    queue = queue ? queue : weft_queue_create(weft_open(options), "cpu", 0);
    weft_submit(queue, task, args, size);
    succeed(weft_wait(queue));
}

int64_t run_fibonacci(int n, int threads)
{
    int64_t result = 0;
    run(&fibonacci_task, &(number_call){n, &result}, sizeof(number_call), threads);
    return result;
}

int64_t run_queens(int threads)
{
    int64_t result = 0;
    run(&queens_task, &(board_call){{0, 0, 0}, &result}, sizeof(board_call), threads);
    return result;
}
