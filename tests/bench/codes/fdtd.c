#include "fdtd.h"

#include "agree.h"
#include "memory.h"

/* clang-format off */
WEFT_KERNEL(excite, (i, j, k), (WEFT_VALUE(int, component), WEFT_OUT(double, field, i, j, k)),
{
    field[i][j][k] = noise(6 * i + component, j, k) / 16;
})

WEFT_KERNEL(update_hx, (i, j, k),
            (WEFT_IN(double, ey, i, j, WEFT_SPAN(k, k + 2)), WEFT_IN(double, ez, i, WEFT_SPAN(j, j + 2), k),
             WEFT_INOUT(double, hx, i, j, k)),
{
    hx[i][j][k] -= COURANT * (ez[i][j + 1][k] - ez[i][j][k] - ey[i][j][k + 1] + ey[i][j][k]);
})

WEFT_KERNEL(update_hy, (i, j, k),
            (WEFT_IN(double, ez, WEFT_SPAN(i, i + 2), j, k), WEFT_IN(double, ex, i, j, WEFT_SPAN(k, k + 2)),
             WEFT_INOUT(double, hy, i, j, k)),
{
    hy[i][j][k] -= COURANT * (ex[i][j][k + 1] - ex[i][j][k] - ez[i + 1][j][k] + ez[i][j][k]);
})

WEFT_KERNEL(update_hz, (i, j, k),
            (WEFT_IN(double, ex, i, WEFT_SPAN(j, j + 2), k), WEFT_IN(double, ey, WEFT_SPAN(i, i + 2), j, k),
             WEFT_INOUT(double, hz, i, j, k)),
{
    hz[i][j][k] -= COURANT * (ey[i + 1][j][k] - ey[i][j][k] - ex[i][j + 1][k] + ex[i][j][k]);
})

WEFT_KERNEL(update_ex, (i, j, k),
            (WEFT_IN(double, hy, i, j, WEFT_SPAN(k - 1, k + 1)), WEFT_IN(double, hz, i, WEFT_SPAN(j - 1, j + 1), k),
             WEFT_INOUT(double, ex, i, j, k)),
{
    ex[i][j][k] += COURANT * (hz[i][j][k] - hz[i][j - 1][k] - hy[i][j][k] + hy[i][j][k - 1]);
})

WEFT_KERNEL(update_ey, (i, j, k),
            (WEFT_IN(double, hz, WEFT_SPAN(i - 1, i + 1), j, k), WEFT_IN(double, hx, i, j, WEFT_SPAN(k - 1, k + 1)),
             WEFT_INOUT(double, ey, i, j, k)),
{
    ey[i][j][k] += COURANT * (hx[i][j][k] - hx[i][j][k - 1] - hz[i][j][k] + hz[i - 1][j][k]);
})

WEFT_KERNEL(update_ez, (i, j, k),
            (WEFT_IN(double, hx, i, WEFT_SPAN(j - 1, j + 1), k), WEFT_IN(double, hy, WEFT_SPAN(i - 1, i + 1), j, k),
             WEFT_INOUT(double, ez, i, j, k)),
{
    ez[i][j][k] += COURANT * (hy[i][j][k] - hy[i - 1][j][k] - hx[i][j][k] + hx[i][j - 1][k]);
})

WEFT_KERNEL(drive, (i, j, k), (WEFT_VALUE(double, current), WEFT_INOUT(double, ez, i, j, k)),
{
    ez[i][j][k] += current;
})
/* clang-format on */

typedef struct {
    int64_t n;
    weft_buffer field[COMPONENTS];
    weft_event source; /* of the last step, which a replay amends */
} fdtd;

static const char *const names[COMPONENTS] = {"ex", "ey", "ez", "hx", "hy", "hz"};

static void *create(weft_context *ctx, weft_queue *q, int64_t n)
{
    (void)q;
    fdtd *const box = allocate(sizeof *box);
    box->n = n;
    for (int c = 0; c < COMPONENTS; c++)
        box->field[c] =
            weft_buffer_create(ctx, names[c], WEFT_TYPE(double), weft_shape(n + 1, n + 1, n + 1));
    return box;
}

/* The fields start as noise, so that the check can see an error anywhere in the box. */
static void start(void *state, weft_queue *q)
{
    const fdtd *const box = state;
    for (int c = 0; c < COMPONENTS; c++)
        excite(q, weft_buffer_shape(box->field[c]), c, box->field[c]);
}

static weft_event add_source(const fdtd *box, weft_queue *q, int step)
{
    const int64_t mid = box->n / 2;
    return drive(q, weft_span(mid, mid + 1, mid, mid + 1, mid, mid + 1), current_at(step),
                 box->field[EZ]);
}

static void run(void *state, weft_queue *q, int steps)
{
    fdtd *const box = state;
    const int64_t n = box->n;
    const weft_buffer *const f = box->field;
    for (int step = 0; step < steps; step++) {
        update_hx(q, weft_span(0, n + 1, 0, n, 0, n), f[EY], f[EZ], f[HX]);
        update_hy(q, weft_span(0, n, 0, n + 1, 0, n), f[EZ], f[EX], f[HY]);
        update_hz(q, weft_span(0, n, 0, n, 0, n + 1), f[EX], f[EY], f[HZ]);
        update_ex(q, weft_span(0, n, 1, n, 1, n), f[HY], f[HZ], f[EX]);
        update_ey(q, weft_span(1, n, 0, n, 1, n), f[HZ], f[HX], f[EY]);
        update_ez(q, weft_span(1, n, 1, n, 0, n), f[HX], f[HY], f[EZ]);
        box->source = add_source(box, q, step);
    }
}

static void replay(void *state, weft_queue *q, weft_graph *unit, int steps)
{
    const fdtd *const box = state;
    for (int step = 0; step < steps; step++) {
        add_source(box, weft_amend(q, unit, box->source), step);
        weft_replay(q, unit);
    }
}

static void check(const void *state, const void *state_of_peer)
{
    const fdtd *const box = state;
    const fdtd_peer *const peer = state_of_peer;
    const int64_t side = box->n + 1;
    for (int c = 0; c < COMPONENTS; c++)
        require_close_doubles("a field of fdtd", box->field[c], peer->field[c], side * side * side,
                              1e-12);
}

const code fdtd_code = {.create = create,
                        .start = start,
                        .run = run,
                        .period = 1,
                        .replay = replay,
                        .peer = &fdtd_openmp,
                        .check = check};
