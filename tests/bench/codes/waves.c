#include "waves.h"

#include "agree.h"
#include "memory.h"

/* clang-format off */
WEFT_KERNEL(lay_rock, (i, j, k), (WEFT_OUT(float, velocity, i, j, k)), { velocity[i][j][k] = velocity_at(i, j); })

WEFT_KERNEL(shake, (i, j, k), (WEFT_OUT(float, u, i, j, k)), { u[i][j][k] = tremor(i, j, k); })

WEFT_KERNEL(propagate, (i, j, k),
            (WEFT_IN(float, velocity, i, j, k),
             WEFT_IN(float, u, WEFT_NEAR(i, RADIUS), WEFT_NEAR(j, RADIUS), WEFT_NEAR(k, RADIUS)),
             WEFT_INOUT(float, next, i, j, k)),
{
    float sum = 3 * weights[0] * u[i][j][k];
    for (int r = 1; r <= RADIUS; r++)
        sum += weights[r] * (u[i - r][j][k] + u[i + r][j][k] + u[i][j - r][k] + u[i][j + r][k] +
                             u[i][j][k - r] + u[i][j][k + r]);
    next[i][j][k] = 2 * u[i][j][k] - next[i][j][k] + velocity[i][j][k] * velocity[i][j][k] * sum;
})

WEFT_KERNEL(inject, (i, j, k), (WEFT_VALUE(float, amplitude), WEFT_INOUT(float, u, i, j, k)),
{
    u[i][j][k] += amplitude;
})

WEFT_KERNEL(receive, (k),
            (WEFT_VALUE(int64_t, t), WEFT_VALUE(int64_t, i), WEFT_VALUE(int64_t, j),
             WEFT_IN(float, u, i, j, k), WEFT_OUT(float, trace, t, k)),
{
    trace[t][k] = u[i][j][k];
})
/* clang-format on */

typedef struct {
    int64_t n;
    weft_buffer u[2], velocity, trace;
    weft_event sources[2], receivers[2]; /* of the last two steps, which a replay amends */
} waves;

static void *create(weft_context *ctx, weft_queue *q, int64_t n)
{
    const weft_box all = weft_shape(n, n, n);
    waves *const w = allocate(sizeof *w);
    w->n = n;
    w->u[0] = weft_buffer_create(ctx, "even", WEFT_TYPE(float), all);
    w->u[1] = weft_buffer_create(ctx, "odd", WEFT_TYPE(float), all);
    w->velocity = weft_buffer_create(ctx, "velocity", WEFT_TYPE(float), all);
    w->trace = weft_buffer_create(ctx, "trace", WEFT_TYPE(float), weft_shape(TRACE_ROWS, n));
    lay_rock(q, all, w->velocity);
    return w;
}

static void start(void *state, weft_queue *q)
{
    const waves *const w = state;
    shake(q, weft_buffer_shape(w->u[0]), w->u[0]);
    shake(q, weft_buffer_shape(w->u[1]), w->u[1]);
    weft_fill(q, w->trace, &(float){0});
}

static weft_event add_source(const waves *w, weft_queue *q, int step)
{
    const int64_t mid = w->n / 2;
    return inject(q, weft_span(SOURCE_DEPTH, SOURCE_DEPTH + 1, mid, mid + 1, mid, mid + 1),
                  amplitude_at(step), w->u[1 - step % 2]);
}

static weft_event read_receivers(const waves *w, weft_queue *q, int step)
{
    return receive(q, weft_shape(w->n), step % TRACE_ROWS, RECEIVER_DEPTH, w->n / 2,
                   w->u[1 - step % 2], w->trace);
}

static void run(void *state, weft_queue *q, int steps)
{
    waves *const w = state;
    const int64_t end = w->n - RADIUS;
    const weft_box interior = weft_span(RADIUS, end, RADIUS, end, RADIUS, end);
    for (int step = 0; step < steps; step++) {
        propagate(q, interior, w->velocity, w->u[step % 2], w->u[1 - step % 2]);
        w->sources[step % 2] = add_source(w, q, step);
        w->receivers[step % 2] = read_receivers(w, q, step);
    }
}

static void replay(void *state, weft_queue *q, weft_graph *unit, int steps)
{
    const waves *const w = state;
    for (int step = 0; step < steps; step += 2) {
        for (int odd = 0; odd < 2; odd++) {
            add_source(w, weft_amend(q, unit, w->sources[odd]), step + odd);
            read_receivers(w, weft_amend(q, unit, w->receivers[odd]), step + odd);
        }
        weft_replay(q, unit);
    }
}

static void check(const void *state, const void *state_of_peer)
{
    const waves *const w = state;
    const waves_peer *const peer = state_of_peer;
    for (int odd = 0; odd < 2; odd++)
        require_close_floats("the field of waves", w->u[odd], peer->u[odd], w->n * w->n * w->n,
                             1e-4);
    require_close_floats("the trace of waves", w->trace, peer->trace, TRACE_ROWS * w->n, 1e-4);
}

const code waves_code = {.create = create,
                         .start = start,
                         .run = run,
                         .period = 2,
                         .replay = replay,
                         .peer = &waves_openmp,
                         .check = check};
