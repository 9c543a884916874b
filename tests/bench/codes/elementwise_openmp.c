#include "../cpu/kernels_openmp.h"
#include "elementwise.h"
#include "memory.h"

static void *create(int64_t count)
{
    elementwise_peer *const e = allocate(sizeof *e);
    *e = (elementwise_peer){count, allocate(sizeof(double[count]))};
    return e;
}

static void start(void *state)
{
    const elementwise_peer *const e = state;
    openmp_start(e->x, e->count);
}

static void run(void *state, int steps)
{
    const elementwise_peer *const e = state;
    for (int k = 0; k < steps * STAGES; k++)
        openmp_stage(e->x, e->count, FACTOR, k % STAGES);
}

const openmp_version elementwise_openmp = {create, start, run};
