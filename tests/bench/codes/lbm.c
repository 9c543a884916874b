#include "lbm.h"

#include "agree.h"
#include "memory.h"

/* clang-format off */
WEFT_KERNEL(stir, (d, y, x), (WEFT_OUT(double, f, d, y, x)), { f[d][y][x] = stirred(d, y, x); })
/* clang-format on */

typedef struct {
    int64_t n;
    weft_buffer f[2];
} cavity;

static void *create(weft_context *ctx, weft_queue *q, int64_t n)
{
    (void)q;
    cavity *const c = allocate(sizeof *c);
    *c = (cavity){n,
                  {weft_buffer_create(ctx, "even", WEFT_TYPE(double), weft_shape(9, n, n)),
                   weft_buffer_create(ctx, "odd", WEFT_TYPE(double), weft_shape(9, n, n))}};
    return c;
}

static void start(void *state, weft_queue *q)
{
    const cavity *const c = state;
    stir(q, weft_buffer_shape(c->f[0]), c->f[0]);
}

static void run(void *state, weft_queue *q, int steps)
{
    const cavity *const c = state;
    for (int step = 0; step < steps; step++)
        stream_and_collide(q, weft_shape(c->n, c->n), omega_for(c->n), c->f[step % 2],
                           c->f[1 - step % 2]);
}

static void check(const void *state, const void *state_of_peer)
{
    const cavity *const c = state;
    const lbm_peer *const peer = state_of_peer;
    require_close_doubles("lbm's flow", c->f[0], peer->f[0], 9 * c->n * c->n, 1e-12);
}

const code lbm_code = {
    .create = create, .start = start, .run = run, .period = 2, .peer = &lbm_openmp, .check = check};
