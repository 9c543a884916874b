#include "montecarlo.h"

#include "../common/bench.h"
#include "agree.h"
#include "memory.h"

/* clang-format off */
WEFT_KERNEL(emit, (i), (WEFT_VALUE(int64_t, first), WEFT_OUT(particle, bank, i)), { bank[i] = born(first + i); })

WEFT_KERNEL(transport, (i),
            (WEFT_INOUT(particle, bank, i), WEFT_OUT(int32_t, alive, i), WEFT_INOUT(double, tally, WEFT_ALL)),
{
    particle p = bank[i];
    const int cell = fly(&p);
    if (cell >= 0)
        tally[cell] += p.weight;
    alive[i] = cell >= 0 && survives_collision(&p);
    bank[i] = p;
})

WEFT_KERNEL(pack, (i),
            (WEFT_IN(particle, from, i), WEFT_IN(int32_t, alive, i), WEFT_IN(int32_t, offsets, i),
             WEFT_OUT(particle, to, WEFT_ALL)),
{
    if (alive[i])
        to[offsets[i]] = from[i];
})
/* clang-format on */

typedef struct {
    int64_t batch;
    weft_buffer bank[2], alive, offsets, tally;
    census total;
} montecarlo;

static void *create(weft_context *ctx, weft_queue *q, int64_t size)
{
    (void)q;
    montecarlo *const m = allocate(sizeof *m);
    *m = (montecarlo){size,
                      {weft_buffer_create(ctx, "even", WEFT_TYPE(particle), weft_shape(size)),
                       weft_buffer_create(ctx, "odd", WEFT_TYPE(particle), weft_shape(size))},
                      weft_buffer_create(ctx, "alive", WEFT_TYPE(int32_t), weft_shape(size + 1)),
                      weft_buffer_create(ctx, "offsets", WEFT_TYPE(int32_t), weft_shape(size + 1)),
                      weft_buffer_create(ctx, "tally", WEFT_TYPE(double), weft_shape(CELLS)),
                      {0, 0}};
    return m;
}

static void start(void *state, weft_queue *q)
{
    montecarlo *const m = state;
    weft_fill(q, m->tally, &(double){0});
    m->total = (census){0, 0};
}

/* The scan covers one more element, so that its last offset is the number of survivors. */
static int32_t run_event(const montecarlo *m, weft_queue *q, int32_t count, weft_buffer from,
                         weft_buffer to)
{
    const weft_box live = weft_shape(count), scanned = weft_shape(count + 1);
    transport(q, live, from, m->alive, m->tally);
    weft_exclusive_scan(q, weft_slice(m->offsets, scanned), weft_slice(m->alive, scanned),
                        WEFT_ADD);
    pack(q, live, from, m->alive, m->offsets, to);
    int32_t survivors = 0;
    succeed(weft_get(weft_slice(m->offsets, weft_span(count, count + 1)), &survivors));
    return survivors;
}

static void run(void *state, weft_queue *q, int steps)
{
    montecarlo *const m = state;
    for (int step = 0; step < steps; step++) {
        emit(q, weft_shape(m->batch), step * m->batch, m->bank[0]);
        for (int32_t count = (int32_t)m->batch, now = 0; count > 0; now = !now) {
            m->total.events++;
            m->total.flights += count;
            count = run_event(m, q, count, m->bank[now], m->bank[!now]);
        }
    }
}

static void check(const void *state, const void *state_of_peer)
{
    const montecarlo *const m = state;
    const montecarlo_peer *const peer = state_of_peer;
    require(m->total.events == peer->total.events && m->total.flights == peer->total.flights,
            "montecarlo's numbers of survivors differ");
    require_close_doubles("montecarlo's tally", m->tally, peer->tally, CELLS, 1e-11);
}

/* The host sizes each event from the one before, so there is no unit to record. */
const code montecarlo_code = {
    .create = create, .start = start, .run = run, .peer = &montecarlo_openmp, .check = check};
