/* A lid-driven cavity at Reynolds number 100, by the lattice Boltzmann method (D2Q9, BGK). */
#include <unistd.h>

#include "common.h"
#include "lbm.h"
#include "picture.h"

static const char usage[] =
    "Usage: lbm [N [STEPS [FILE.png]]]\n"
    "Runs a lid-driven cavity of N x N cells (128) until it is steady, or for at most STEPS, and\n"
    "draws the flow in FILE.png (lbm.png). A steady flow of 128 cells or more must agree with the\n"
    "table of Ghia, Ghia and Shin, J. Comput. Phys. 48 (1982).\n";

enum { STEPS_PER_CHECK = 1000, PIXELS = 512, TABLE_SIDE = 128 };
/* The threshold for a steady flow: the change of a velocity between two checks, as a fraction of
 * the lid's speed. */
#define STEADY 1e-3

/* clang-format off */
WEFT_KERNEL(measure, (y, x), (WEFT_IN(double, f, WEFT_ALL, y, x), WEFT_INOUT(flow, flows, y, x),
                              WEFT_MAX(double, change), WEFT_SUM(double, mass)),
{
    double own[9];
    for (int d = 0; d < 9; d++)
        own[d] = f[d][y][x];
    const flow u = flow_of(own);
    *change = fmax(*change, hypot(u.x - flows[y][x].x, u.y - flows[y][x].y) / LID);
    *mass += u.density;
    flows[y][x] = u;
})

/* Brightness shows the speed. The stripes follow the stream function, which is the flux through the
 * cells below. */
WEFT_KERNEL(paint, (row, column), (WEFT_IN(flow, flows, WEFT_ALL, WEFT_ALL), WEFT_OUT(colour, picture, row, column)),
{
    const int64_t n = WEFT_EXTENT(flows, 0), pixels = WEFT_EXTENT(picture, 0);
    const int64_t x = column * n / pixels, y = (pixels - 1 - row) * n / pixels;
    double flux = 0;
    for (int64_t below = 0; below < y; below++)
        flux += flows[below][x].x / (LID * (double)n);
    const double speed = fmin(sqrt(hypot(flows[y][x].x, flows[y][x].y) / LID), 1);
    const double stripe = 0.8 + 0.2 * cos(200 * sqrt(fabs(flux)));
    const colour own = {(uint8_t)(255 * stripe * speed), (uint8_t)(230 * stripe * speed * speed),
                        (uint8_t)(stripe * (140 - 100 * speed))};
    picture[row][column] = own;
})
/* clang-format on */

/* The largest difference from the table's horizontal velocity on the vertical centre line. */
static double distance_from_table(weft_buffer flows, int64_t n)
{
    static const double table[][2] = {
        {.9766, .84123},  {.9688, .78871},  {.9609, .73722},  {.9531, .68717},  {.8516, .23151},
        {.7344, .00332},  {.6172, -.13641}, {.5, -.20581},    {.4531, -.21090}, {.2813, -.15662},
        {.1719, -.10150}, {.1016, -.06434}, {.0703, -.04775}, {.0625, -.04192}, {.0547, -.03717}};
    double largest = 0;
    for (size_t k = 0; k < sizeof table / sizeof *table; k++) {
        const double y = table[k][0] * (double)n - 0.5; /* the walls lie between cells */
        const int64_t below = (int64_t)y;
        flow cells[2][2];
        const int64_t left = (n - 1) / 2;
        if (weft_get(weft_slice(flows, weft_span(below, below + 2, left, left + 2)), cells) !=
            WEFT_OK)
            return NAN;
        const double lower = (cells[0][0].x + cells[0][1 - n % 2].x) / 2;
        const double upper = (cells[1][0].x + cells[1][1 - n % 2].x) / 2;
        largest = fmax(largest,
                       fabs((lower + (upper - lower) * (y - (double)below)) / LID - table[k][1]));
    }
    return largest;
}

static bool draw(weft_context *ctx, weft_queue *q, weft_buffer flows, const char *path)
{
    static colour pixels[PIXELS][PIXELS];
    const weft_buffer picture =
        weft_buffer_wrap(ctx, "picture", WEFT_TYPE(colour), weft_shape(PIXELS, PIXELS), pixels);
    paint(q, weft_shape(PIXELS, PIXELS), flows, picture);
    if (weft_buffer_release(picture) != WEFT_OK)
        return true; /* weft_close will report the cause */
    return write_picture(path, pixels, PIXELS, PIXELS);
}

int main(int argc, char **argv)
{
    weft_context *const ctx = start(&argc, argv, 3, usage);
    const int64_t n = number(argc, argv, 1, TABLE_SIDE, 32, 65536);
    const int64_t max_steps = number(argc, argv, 2, INT64_MAX, 1, INT64_MAX);
    const double omega = omega_for(n);
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    const weft_box cells = weft_shape(n, n);
    const weft_buffer f[] = {
        weft_buffer_create(ctx, "even", WEFT_TYPE(double), weft_shape(9, n, n)),
        weft_buffer_create(ctx, "odd", WEFT_TYPE(double), weft_shape(9, n, n))};
    const weft_buffer flows = weft_buffer_create(ctx, "flows", WEFT_TYPE(flow), cells);
    const weft_buffer change = weft_buffer_create(ctx, "change", WEFT_TYPE(double), weft_shape(1));
    const weft_buffer mass = weft_buffer_create(ctx, "mass", WEFT_TYPE(double), weft_shape(1));
    rest(q, weft_shape(9, n, n), f[0]);

    /* A finer grid changes less in each step, so its threshold is lower. */
    const double steady = STEADY * TABLE_SIDE / (double)n / 4;
    const bool is_terminal = isatty(STDERR_FILENO);
    double last_change = 1;
    for (int64_t step = 0; step < max_steps && last_change > steady;) {
        const double began = seconds_now();
        const int64_t first = step;
        for (; step < max_steps && step < first + STEPS_PER_CHECK; step++)
            stream_and_collide(q, cells, omega, f[step % 2], f[1 - step % 2]);
        measure(q, cells, f[step % 2], flows, change, mass);
        last_change = value_of(change) * STEPS_PER_CHECK / (double)(step - first);
        (void)fprintf(
            stderr, "step %" PRId64 ": change %.1e, steady at %.1e; %.0f million cells a second%s",
            step, last_change, steady,
            (double)(n * n * (step - first)) / 1e6 / (seconds_now() - began),
            is_terminal && step < max_steps && last_change > steady ? "  \r" : "\n");
    }

    bool is_right = fabs(value_of(mass) / (double)(n * n) - 1) < 1e-9;
    if (is_right && last_change <= steady) {
        const double distance = distance_from_table(flows, n);
        printf("Steady on %s, and within %.4f of the table\n", weft_queue_device(q), distance);
        is_right = n < TABLE_SIDE || distance < 0.01;
    }
    const bool is_drawn = draw(ctx, q, flows, argc > 3 ? argv[3] : "lbm.png");
    return finish(ctx, is_right) == EXIT_SUCCESS && is_drawn ? EXIT_SUCCESS : EXIT_FAILURE;
}
