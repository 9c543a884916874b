/* Monte Carlo transport through a rod, with random numbers, tallies and compaction.
 *
 * Particles enter at one end and move along the rod. At a collision they are absorbed, or scattered
 * to either direction with equal chances. Each step moves the particles that are alive, and packs
 * the survivors together. Their number stays on the device, so the host looks at it only after a
 * round of steps. Each particle has its own stream of random numbers, and the flights use only
 * integers. So the counts are the same on every device. */
#include "common.h"

static const char usage[] =
    "Usage: particles [COUNT [SEED]]\n"
    "Follows COUNT (1000000) particles through a rod, and compares their fates with the exact\n"
    "probabilities.\n";

enum { STEPS_PER_ROUND = 8 };

/* clang-format off */
WEFT_COMMON(
    /* A particle collides in each cell that it enters with a chance of 1 in FREE_PATH. */
    enum { CELLS = 40, FREE_PATH = 10, ABSORBED_PERCENT = 20 };

    /* The tallies are the absorptions in each cell, followed by these two. */
    enum { REFLECTED = CELLS, TRANSMITTED, FATES };

    typedef struct {
        weft_random random;
        int32_t cell, direction;
    } particle;
)

WEFT_KERNEL(emit, (i), (WEFT_VALUE(uint64_t, seed), WEFT_OUT(particle, particles, i)),
{
    particles[i] = (particle){weft_random_start(seed, (uint64_t)i), -1, 1};
})

WEFT_KERNEL(fly, (i), (WEFT_IN(particle, particles, i), WEFT_OUT(particle, moved, i),
                       WEFT_OUT(bool, survives, i), WEFT_INOUT(int64_t, tallies, WEFT_ALL)),
{
    particle p = particles[i];
    do
        p.cell += p.direction;
    while (p.cell >= 0 && p.cell < CELLS && weft_random_below(&p.random, FREE_PATH) != 0);
    const bool has_left = p.cell < 0 || p.cell >= CELLS;
    const bool ends = has_left || weft_random_below(&p.random, 100) < ABSORBED_PERCENT;
    if (ends)
        tallies[!has_left ? p.cell : p.cell < 0 ? REFLECTED : TRANSMITTED] += 1;
    p.direction = weft_random_u32(&p.random) % 2 ? 1 : -1;
    moved[i] = p;
    survives[i] = !ends;
})
/* clang-format on */

/* One cell passes a particle on with the chance t, and turns it back with the chance r. The flows
 * through a row of n such cells are sums of the modes exp(+-k n), which gives closed forms. */
static void find_exact(double *reflected, double *transmitted)
{
    const double r = (1 - ABSORBED_PERCENT / 100.0) / FREE_PATH / 2, t = 1 - 1.0 / FREE_PATH + r;
    const double k = acosh((1 + t * t - r * r) / (2 * t));
    const double denominator = sinh(CELLS * k) - t * sinh((CELLS - 1) * k);
    *reflected = r * sinh(CELLS * k) / denominator;
    *transmitted = t * sinh(k) / denominator;
}

static bool report(const char *fate, int64_t tally, int64_t count, double chance)
{
    const double expected = (double)count * chance;
    const double deviations = ((double)tally - expected) / sqrt(expected * (1 - chance));
    printf("%-11s %10" PRId64 ", expected %12.1f: %+.2f standard deviations\n", fate, tally,
           expected, deviations);
    return fabs(deviations) < 5;
}

int main(int argc, char **argv)
{
    weft_context *const ctx = start(&argc, argv, 2, usage);
    const int64_t count = number(argc, argv, 1, 1000000, 1, INT32_MAX);
    const int64_t seed = number(argc, argv, 2, 1, 0, INT64_MAX);
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    const weft_box all = weft_shape(count);
    const weft_buffer particles = weft_buffer_create(ctx, "particles", WEFT_TYPE(particle), all);
    const weft_buffer moved = weft_buffer_create(ctx, "moved", WEFT_TYPE(particle), all);
    const weft_buffer survives = weft_buffer_create(ctx, "survives", WEFT_TYPE(bool), all);
    const weft_buffer alive = weft_buffer_create(ctx, "alive", WEFT_TYPE(int64_t), weft_shape(1));
    const weft_buffer tallies =
        weft_buffer_create(ctx, "tallies", WEFT_TYPE(int64_t), weft_shape(FATES));
    emit(q, all, (uint64_t)seed, particles);
    weft_fill(q, alive, &count);

    weft_record_begin(q);
    fly(weft_up_to(q, alive), all, particles, moved, survives, tallies);
    weft_compact(weft_up_to(q, alive), particles, alive, moved, survives);
    weft_graph *const step = weft_record_end(q);

    const double begun = seconds_now();
    int64_t steps = 0, fates[FATES];
    for (int64_t left = count; left > 0; steps += STEPS_PER_ROUND)
        if (weft_replay_times(q, step, STEPS_PER_ROUND).status != WEFT_OK ||
            weft_get(alive, &left) != WEFT_OK)
            return give_up(ctx);
    if (weft_get(tallies, fates) != WEFT_OK)
        return give_up(ctx);
    printf("%" PRId64 " particles on %s: %" PRId64 " steps in %.3g s\n", count,
           weft_queue_device(q), steps, seconds_now() - begun);

    int64_t absorbed = 0;
    for (int cell = 0; cell < CELLS; cell++)
        absorbed += fates[cell];
    double reflected = 0, transmitted = 0;
    find_exact(&reflected, &transmitted);
    bool is_right = absorbed + fates[REFLECTED] + fates[TRANSMITTED] == count;
    is_right &= report("reflected", fates[REFLECTED], count, reflected);
    is_right &= report("transmitted", fates[TRANSMITTED], count, transmitted);
    is_right &= report("absorbed", absorbed, count, 1 - reflected - transmitted);
    return finish(ctx, is_right);
}
