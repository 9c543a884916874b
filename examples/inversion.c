/* Full-waveform inversion: recovers the velocity of sound in a body from the waves that cross it.
 */
#include "inversion.h"
#include "chart.h"
#include "common.h"

static const char usage[] =
    "Usage: inversion [N [ROUNDS [FILE.png]]]\n"
    "Sends waves through N x N cells (96) that hide a fast and a slow patch, and recovers the\n"
    "patches from the receivers' traces in ROUNDS steps of gradient descent (30). FILE.png\n"
    "(inversion.png) shows the true and the recovered velocity, and the misfit in each round.\n";

/* The patches change the velocity by this much at their centres. */
#define CONTRAST (0.08 * BACKGROUND)

/* The source goes round the top half of the body, and the receivers lie along the bottom. */
static survey plan_survey(int64_t n)
{
    const int64_t near = n / 8, far = n - 1 - near, middle = n / 2;
    return (survey){
        .n = n,
        .sponge = near,
        .receiver_row = far,
        .steps = 5 * n / 2,
        .shots = 5,
        .period = (double)n / 4,
        .sources = {{middle, near}, {near, near}, {near, middle}, {near, far}, {middle, far}}};
}

static double patch(int64_t n, int64_t cell, double centre_y, double centre_x)
{
    const int64_t y = cell / n, x = cell % n;
    const double distance =
        hypot((double)y / (double)n - centre_y, (double)x / (double)n - centre_x) / 0.08;
    return CONTRAST * exp(-distance * distance);
}

/* The gradient is very large next to the source and the receivers, so those cells are not fitted.
 */
static bool is_fitted(int64_t n, int64_t cell)
{
    const int64_t y = cell / n, x = cell % n, border = n / 5;
    return y >= border && y < n - border && x >= border && x < n - border;
}

/* Gradient descent, at the rate of Barzilai and Borwein. A step that does not lower the misfit is
 * taken back, and the next round tries a shorter one. `misfits[0]` and `gradient` belong to the
 * first velocity. */
static void fit(const objective *o, weft_graph *adjoint, int64_t n, double *velocity,
                double *gradient, double *misfits, int64_t rounds)
{
    double *const trial = allocate(o->cells, sizeof *trial);
    double *const trial_gradient = allocate(o->cells, sizeof *trial_gradient);
    double steepest = 0;
    for (int64_t k = 0; k < o->cells; k++)
        steepest = fmax(steepest, is_fitted(n, k) ? fabs(gradient[k]) : 0);
    double rate = CONTRAST / 8 / steepest;

    for (int64_t round = 1; round <= rounds; round++) {
        for (int64_t k = 0; k < o->cells; k++)
            trial[k] = velocity[k] - (is_fitted(n, k) ? rate * gradient[k] : 0);
        const double misfit = cost_and_gradient(o, adjoint, trial, trial_gradient);
        if (misfit < misfits[round - 1]) {
            double along = 0, squared = 0;
            for (int64_t k = 0; k < o->cells; k++) {
                const double change = is_fitted(n, k) ? trial_gradient[k] - gradient[k] : 0;
                along += (trial[k] - velocity[k]) * change;
                squared += change * change;
                velocity[k] = trial[k];
                gradient[k] = trial_gradient[k];
            }
            rate = along > 0 ? along / squared : rate;
            misfits[round] = misfit;
        } else {
            rate /= 4;
            misfits[round] = misfits[round - 1];
        }
        (void)fprintf(stderr, "round %" PRId64 ": misfit %.3e\n", round, misfits[round]);
    }
    free(trial_gradient);
    free(trial);
}

/* Correlates the two velocities' departures from the background. */
static double correlation(const double *a, const double *b, int64_t cells)
{
    double ab = 0, aa = 0, bb = 0;
    for (int64_t k = 0; k < cells; k++) {
        ab += (a[k] - BACKGROUND) * (b[k] - BACKGROUND);
        aa += (a[k] - BACKGROUND) * (a[k] - BACKGROUND);
        bb += (b[k] - BACKGROUND) * (b[k] - BACKGROUND);
    }
    return ab / sqrt(aa * bb);
}

/* Fast is red and slow is blue. The source's places and the receivers are black. */
static colour *paint(const survey *s, const double *velocity)
{
    const colour plain = {240, 240, 235}, fast = {190, 30, 30}, slow = {30, 70, 180}, black = {0};
    colour *const colours = allocate(s->n * s->n, sizeof *colours);
    for (int64_t k = 0; k < s->n * s->n; k++) {
        const double anomaly = (velocity[k] - BACKGROUND) / CONTRAST;
        colours[k] = blend(plain, anomaly > 0 ? fast : slow, fabs(anomaly));
    }
    for (int64_t shot = 0; shot < s->shots; shot++)
        colours[s->sources[shot].y * s->n + s->sources[shot].x] = black;
    for (int64_t x = s->sponge; x < s->n - s->sponge; x++)
        colours[s->receiver_row * s->n + x] = black;
    return colours;
}

int main(int argc, char **argv)
{
    weft_context *const ctx = start(&argc, argv, 3, usage);
    const int64_t n = number(argc, argv, 1, 96, 24, 2048), cells = n * n;
    const int64_t rounds = number(argc, argv, 2, 30, 5, 10000);
    const survey s = plan_survey(n);
    const experiment e = record_experiment(ctx, &s);
    weft_graph *const adjoint = adjoint_of(&e.misfit);
    if (!adjoint)
        return give_up(ctx);

    double *const truth = allocate(cells, sizeof *truth);
    double *const velocity = allocate(cells, sizeof *velocity);
    double *const gradient = allocate(cells, sizeof *gradient);
    double *const misfits = allocate(rounds + 1, sizeof *misfits);
    for (int64_t k = 0; k < cells; k++) {
        truth[k] = BACKGROUND + patch(n, k, 0.5, 0.4) - patch(n, k, 0.62, 0.62);
        velocity[k] = BACKGROUND;
    }
    /* The traces of the true body stand in for measurements. The fit sees nothing else of it. */
    cost_at(&e.misfit, e.misfit.forward, truth);
    weft_copy(e.misfit.queue, e.observed, e.traces);

    misfits[0] = cost_and_gradient(&e.misfit, adjoint, velocity, gradient);
    const double error = gradient_error(&e.misfit, velocity, gradient);
    printf("On %s, the gradient is within %.1e of a finite difference\n",
           weft_queue_device(e.misfit.queue), error);
    fit(&e.misfit, adjoint, n, velocity, gradient, misfits, rounds);
    const double likeness = correlation(truth, velocity, cells);
    printf("The misfit went from %.3e to %.3e, and the correlation with the truth is %.3f\n",
           misfits[0], misfits[rounds], likeness);

    const bool is_right =
        error < GRADIENT_TOLERANCE && misfits[rounds] < misfits[0] / 2 && likeness > 0.5;
    colour *const hidden = paint(&s, truth), *const found = paint(&s, velocity);
    const chart picture = {hidden, found, n, n, misfits, rounds + 1};
    const bool is_drawn = write_chart(argc > 3 ? argv[3] : "inversion.png", &picture);
    free(found);
    free(hidden);
    free(misfits);
    free(gradient);
    free(velocity);
    free(truth);
    return finish(ctx, is_right) == EXIT_SUCCESS && is_drawn ? EXIT_SUCCESS : EXIT_FAILURE;
}
