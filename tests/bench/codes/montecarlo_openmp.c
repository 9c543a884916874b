#include <omp.h>
#include <string.h>

#include "memory.h"
#include "montecarlo.h"

/* The last events have so few particles that waking the other threads would cost more. */
enum { LEAST_PARALLEL = 1024 };

static void emit(int64_t count, int64_t first, particle *restrict bank)
{
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        bank[i] = born(first + i);
}

static void transport(int64_t count, particle *restrict bank, int32_t *restrict alive,
                      double *restrict tally)
{
#pragma omp parallel for reduction(+ : tally[:CELLS]) if (count >= LEAST_PARALLEL)
    for (int64_t i = 0; i < count; i++) {
        particle p = bank[i];
        const int cell = fly(&p);
        if (cell >= 0)
            tally[cell] += p.weight;
        alive[i] = cell >= 0 && survives_collision(&p);
        bank[i] = p;
    }
}

/* Returns the sum of all the flags. */
static int32_t exclusive_scan(int64_t count, const int32_t *restrict alive,
                              int32_t *restrict offsets)
{
    int32_t sums[omp_get_max_threads()], total = 0;
#pragma omp parallel if (count >= LEAST_PARALLEL)
    {
        const int me = omp_get_thread_num(), threads = omp_get_num_threads();
        const int64_t lo = count * me / threads, hi = count * (me + 1) / threads;
        int32_t own = 0, offset = 0;
        for (int64_t i = lo; i < hi; i++)
            own += alive[i];
        sums[me] = own;
#pragma omp barrier
        for (int other = 0; other < me; other++)
            offset += sums[other];
        for (int64_t i = lo; i < hi; i++) {
            offsets[i] = offset;
            offset += alive[i];
        }
        if (me == threads - 1)
            total = offset;
    }
    return total;
}

static void pack(int64_t count, const particle *restrict from, const int32_t *restrict alive,
                 const int32_t *restrict offsets, particle *restrict to)
{
#pragma omp parallel for if (count >= LEAST_PARALLEL)
    for (int64_t i = 0; i < count; i++)
        if (alive[i])
            to[offsets[i]] = from[i];
}

static void *create(int64_t size)
{
    montecarlo_peer *const m = allocate(sizeof *m);
    *m = (montecarlo_peer){size,
                           {allocate(sizeof(particle[size])), allocate(sizeof(particle[size]))},
                           allocate(sizeof(int32_t[size])),
                           allocate(sizeof(int32_t[size])),
                           allocate(sizeof(double[CELLS])),
                           {0, 0}};
    return m;
}

static void start(void *state)
{
    montecarlo_peer *const m = state;
    memset(m->tally, 0, sizeof(double[CELLS]));
    m->total = (census){0, 0};
}

static int32_t run_event(const montecarlo_peer *m, int32_t count, particle *from, particle *to)
{
    transport(count, from, m->alive, m->tally);
    const int32_t survivors = exclusive_scan(count, m->alive, m->offsets);
    pack(count, from, m->alive, m->offsets, to);
    return survivors;
}

static void run(void *state, int steps)
{
    montecarlo_peer *const m = state;
    for (int step = 0; step < steps; step++) {
        emit(m->batch, step * m->batch, m->bank[0]);
        for (int32_t count = (int32_t)m->batch, now = 0; count > 0; now = !now) {
            m->total.events++;
            m->total.flights += count;
            count = run_event(m, count, m->bank[now], m->bank[!now]);
        }
    }
}

const openmp_version montecarlo_openmp = {create, start, run};
