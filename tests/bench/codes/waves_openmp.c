#include "memory.h"
#include "waves.h"

#define GRID(name) name[restrict n][n][n]

static void lay_rock(int64_t n, float GRID(velocity))
{
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++)
            for (int64_t k = 0; k < n; k++)
                velocity[i][j][k] = velocity_at(i, j);
}

static void shake(int64_t n, float GRID(u))
{
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++)
            for (int64_t k = 0; k < n; k++)
                u[i][j][k] = tremor(i, j, k);
}

static void propagate(int64_t n, float GRID(velocity), float GRID(u), float GRID(next))
{
#pragma omp parallel for
    for (int64_t i = RADIUS; i < n - RADIUS; i++)
        for (int64_t j = RADIUS; j < n - RADIUS; j++)
#pragma omp simd
            for (int64_t k = RADIUS; k < n - RADIUS; k++) {
                float sum = 3 * weights[0] * u[i][j][k];
                for (int r = 1; r <= RADIUS; r++)
                    sum += weights[r] * (u[i - r][j][k] + u[i + r][j][k] + u[i][j - r][k] +
                                         u[i][j + r][k] + u[i][j][k - r] + u[i][j][k + r]);
                next[i][j][k] =
                    2 * u[i][j][k] - next[i][j][k] + velocity[i][j][k] * velocity[i][j][k] * sum;
            }
}

static void *create(int64_t n)
{
    const size_t bytes = sizeof(float[n][n][n]);
    waves_peer *const w = allocate(sizeof *w);
    *w = (waves_peer){n,
                      {allocate(bytes), allocate(bytes)},
                      allocate(bytes),
                      allocate(sizeof(float[TRACE_ROWS][n]))};
    lay_rock(n, w->velocity);
    return w;
}

static void start(void *state)
{
    const waves_peer *const w = state;
    shake(w->n, w->u[0]);
    shake(w->n, w->u[1]);
}

/* The source and the receivers are too little work to share among threads. */
static void run(void *state, int steps)
{
    const waves_peer *const w = state;
    const int64_t n = w->n;
    float(*const trace)[n] = w->trace;
    for (int step = 0; step < steps; step++) {
        float(*const next)[n][n] = w->u[1 - step % 2];
        propagate(n, w->velocity, w->u[step % 2], next);
        next[SOURCE_DEPTH][n / 2][n / 2] += amplitude_at(step);
        for (int64_t k = 0; k < n; k++)
            trace[step % TRACE_ROWS][k] = next[RECEIVER_DEPTH][n / 2][k];
    }
}

const openmp_version waves_openmp = {create, start, run};
