#include "elementwise.h"

#include "agree.h"
#include "memory.h"

/* clang-format off */
WEFT_KERNEL(number, (i), (WEFT_OUT(double, x, i)), { x[i] = (double)(i % 1021); })

WEFT_KERNEL(stage, (i), (WEFT_VALUE(double, a), WEFT_VALUE(double, b), WEFT_INOUT(double, x, i)),
{
    x[i] = a * x[i] + b;
})
/* clang-format on */

static void *create(weft_context *ctx, weft_queue *q, int64_t count)
{
    (void)q;
    weft_buffer *const x = allocate(sizeof *x);
    *x = weft_buffer_create(ctx, "x", WEFT_TYPE(double), weft_shape(count));
    return x;
}

static void start(void *state, weft_queue *q)
{
    const weft_buffer *const x = state;
    number(q, weft_buffer_shape(*x), *x);
}

static void run(void *state, weft_queue *q, int steps)
{
    const weft_buffer *const x = state;
    const weft_box all = weft_buffer_shape(*x);
    for (int k = 0; k < steps * STAGES; k++)
        stage(q, all, FACTOR, k % STAGES, *x);
}

static void check(const void *state, const void *state_of_peer)
{
    const weft_buffer *const x = state;
    const elementwise_peer *const peer = state_of_peer;
    require_close_doubles("elementwise's array", *x, peer->x, peer->count, 1e-14);
}

const code elementwise_code = {.create = create,
                               .start = start,
                               .run = run,
                               .period = 1,
                               .peer = &elementwise_openmp,
                               .check = check};
