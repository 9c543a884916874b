/* Shapes an obstacle for least drag, with the adjoint of a whole lattice Boltzmann simulation. */
#include "lbm_shape.h"
#include "chart.h"
#include "common.h"

static const char usage[] = "Usage: lbm_shape [N [ROUNDS [FILE.png]]]\n"
                            "Puts a square in a channel of N x 2N cells (48), and reshapes it for "
                            "less drag in ROUNDS steps\n"
                            "of gradient descent (20), keeping its area. FILE.png (lbm_shape.png) "
                            "shows the flow before and\n"
                            "after, and the drag in each round.\n";

/* The fluid takes about this many steps for each row of the channel to settle. */
enum { STEPS_PER_ROW = 12, BISECTIONS = 60 };

static double area_of(const double *solid, int64_t cells)
{
    double area = 0;
    for (int64_t k = 0; k < cells; k++)
        area += solid[k];
    return area;
}

/* Moves against the gradient, and then to the nearest field that lies between 0 and 1 and has the
 * wanted area. That field differs by one shift in all cells, which bisection finds. */
static void descend(double *next, const double *solid, const double *gradient, int64_t cells,
                    double rate, double area)
{
    double steepest = 0;
    for (int64_t k = 0; k < cells; k++)
        steepest = fmax(steepest, fabs(gradient[k]));
    double high = 1 + rate * steepest, low = -high;
    for (int round = 0; round < BISECTIONS; round++) {
        const double shift = (low + high) / 2;
        for (int64_t k = 0; k < cells; k++)
            next[k] = fmin(fmax(solid[k] - rate * gradient[k] + shift, 0), 1);
        if (area_of(next, cells) < area)
            low = shift;
        else
            high = shift;
    }
}

/* Colours the flow of the last replay by its speed, and draws the obstacle over it. */
static colour *paint(const channel *c, const double *solid)
{
    const colour slow = {250, 250, 255}, fast = {30, 120, 220}, body = {60, 20, 10};
    const int64_t cells = c->drag.cells;
    colour *const colours = allocate(cells, sizeof *colours);
    double *const speed = allocate(cells, sizeof *speed);
    if (weft_get(c->speed, speed) == WEFT_OK)
        for (int64_t k = 0; k < cells; k++)
            colours[k] = blend(blend(slow, fast, speed[k] / (2 * INFLOW)), body, solid[k]);
    free(speed);
    return colours;
}

int main(int argc, char **argv)
{
    weft_context *const ctx = start(&argc, argv, 3, usage);
    const int64_t n = number(argc, argv, 1, 48, 12, 1024), cells = n * 2 * n;
    const int64_t rounds = number(argc, argv, 2, 20, 1, 10000);
    const channel c = record_channel(ctx, n, 2 * n, STEPS_PER_ROW * n);
    weft_graph *const adjoint = adjoint_of(&c.drag);
    if (!adjoint)
        return give_up(ctx);

    double *const solid = allocate(cells, sizeof *solid);
    double *const next = allocate(cells, sizeof *next);
    double *const gradient = allocate(cells, sizeof *gradient);
    double *const drags = allocate(rounds + 1, sizeof *drags);
    place_square(solid, n, 2 * n);
    const double area = area_of(solid, cells);
    drags[0] = cost_and_gradient(&c.drag, adjoint, solid, gradient);
    colour *const before = paint(&c, solid);
    const double error = gradient_error(&c.drag, solid, gradient);
    printf("On %s, the gradient is within %.1e of a finite difference\n",
           weft_queue_device(c.drag.queue), error);

    /* A cell's gradient is about the drag divided by the area, which sets the scale of a step. */
    const double rate = area / drags[0];
    for (int64_t round = 1; round <= rounds && isfinite(drags[round - 1]); round++) {
        descend(next, solid, gradient, cells, rate, area);
        memcpy(solid, next, (size_t)cells * sizeof *solid);
        drags[round] = cost_and_gradient(&c.drag, adjoint, solid, gradient);
        (void)fprintf(stderr, "round %" PRId64 ": drag %.5f\n", round, drags[round]);
    }
    const double last_area = area_of(solid, cells);
    printf("The drag went from %.5f to %.5f, and the area from %.3f to %.3f cells\n", drags[0],
           drags[rounds], area, last_area);

    const bool is_right =
        error < GRADIENT_TOLERANCE && fabs(last_area / area - 1) < 1e-9 && drags[rounds] < drags[0];
    colour *const after = paint(&c, solid);
    const chart picture = {before, after, n, 2 * n, drags, rounds + 1};
    const bool is_drawn = write_chart(argc > 3 ? argv[3] : "lbm_shape.png", &picture);
    free(after);
    free(before);
    free(drags);
    free(gradient);
    free(next);
    free(solid);
    return finish(ctx, is_right) == EXIT_SUCCESS && is_drawn ? EXIT_SUCCESS : EXIT_FAILURE;
}
