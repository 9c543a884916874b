/* Kernels and loops whose bytes, operations and obstacles are known. costs.py has the figures.
 * Usage: known-costs SCENARIO OPTIONS */
#include <complex.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft.h>

enum { N = 1000, SIDE = 100, LARGE = 1 << 16, STEPS = 8 };

/* clang-format off */
WEFT_COMMON(
    typedef struct { double rate; int32_t rounds; } settings;
    static const int is_used[4] = {1, 0, 1, 1};
    static inline double cube(double x) { return x * x * x; }
    static inline double power(double x, int n) { return n ? x * power(x, n - 1) : 1; }
)

WEFT_KERNEL(axpy, (i), (WEFT_VALUE(float, a), WEFT_IN(float, x, i), WEFT_INOUT(float, y, i)), { y[i] += a * x[i]; })
WEFT_KERNEL(dot, (i), (WEFT_IN(double, x, i), WEFT_IN(double, y, i), WEFT_SUM(double, sum)), { *sum += x[i] * y[i]; })
WEFT_KERNEL(laplace, (i, j), (WEFT_VALUE(double, h), WEFT_IN(double, u, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1)), WEFT_OUT(double, v, i, j)),
    { v[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - 4 * u[i][j]) / (h * h); })
WEFT_KERNEL(product, (i, j), (WEFT_IN(double, a, i, WEFT_ALL), WEFT_IN(double, b, WEFT_ALL, j), WEFT_OUT(double, c, i, j)),
    { double sum = 0; for (int64_t k = 0; k < WEFT_EXTENT(a, 1); k++) sum += a[i][k] * b[k][j]; c[i][j] = sum; })
WEFT_KERNEL(iterate, (i), (WEFT_VALUE(settings, s), WEFT_INOUT(double, x, i)),
    { for (int32_t k = s.rounds; k > 0; k -= 2) x[i] = fma(x[i], s.rate, cube(x[i])); })
WEFT_KERNEL(tabled, (i), (WEFT_INOUT(double, x, i)),
    { for (int k = 0; k < 4; k++) if (is_used[k]) x[i] = sqrt(fabs(-x[i])) + k; })
WEFT_KERNEL(moded, (i), (WEFT_VALUE(int32_t, mode), WEFT_INOUT(double, x, i)),
    { switch (mode) { case 0: x[i] += 1; break; case 1: x[i] = cube(x[i]); break; default: break; } })
WEFT_KERNEL(rotate, (i), (WEFT_IN(double, x, i), WEFT_OUT(double, y, i)),
    { const double _Complex z = x[i]; y[i] = creal(z * z + 2 * z); })
WEFT_KERNEL(either, (i), (WEFT_INOUT(double, x, i)), { x[i] = x[i] > 0 ? x[i] + 1 : x[i] * 2; })
WEFT_KERNEL(masked, (i), (WEFT_INOUT(double, x, i)), { if (x[i] < 0) return; x[i] = cube(x[i]); })
WEFT_KERNEL(triangle, (i), (WEFT_IN(double, x, WEFT_ALL), WEFT_OUT(double, y, i)),
    { double sum = 0; for (int64_t k = 0; k < i; k++) sum += x[k]; y[i] = sum; })
WEFT_KERNEL(halve, (i), (WEFT_INOUT(double, x, i)), { while (x[i] > 1) x[i] /= 2; })
WEFT_KERNEL(recurse, (i), (WEFT_INOUT(double, x, i)), { x[i] = power(x[i], 3); })
WEFT_KERNEL(pick, (i), (WEFT_IN(int32_t, at, i), WEFT_IN(double, x, WEFT_ALL), WEFT_OUT(double, y, i)), { y[i] = x[at[i]]; })
WEFT_TEAM_KERNEL(rows, (i), (WEFT_INOUT(double, u, i, WEFT_ALL)), { WEFT_TEAM_FOR(j, 0, WEFT_EXTENT(u, 1)) u[i][j] *= 2; })

WEFT_KERNEL(relax, (i), (WEFT_IN(double, u, WEFT_NEAR(i, 1)), WEFT_OUT(double, v, i)), { v[i] = 0.5 * (u[i - 1] + u[i + 1]); })
WEFT_KERNEL(square, (i), (WEFT_IN(double, u, i), WEFT_OUT(double, v, i)), { v[i] = u[i] * u[i]; })
WEFT_KERNEL(mirror, (i), (WEFT_IN(double, u, 65535 - i), WEFT_OUT(double, v, i)), { v[i] = u[65535 - i]; })
/* clang-format on */

static weft_context *context;
static weft_queue *q;

static weft_buffer doubles(const char *name, weft_box shape)
{
    return weft_buffer_create(context, name, WEFT_TYPE(double), shape);
}

static weft_queue *labelled(const char *label)
{
    return weft_with(q, (weft_policy){.label = label});
}

static void run_kernels(void)
{
    const weft_box line = weft_shape(N), grid = weft_shape(SIDE, SIDE);
    const weft_buffer x = doubles("x", line), y = doubles("y", line);
    const weft_buffer u = doubles("u", grid), v = doubles("v", grid);
    axpy(q, line, 2, weft_buffer_create(context, "f", WEFT_TYPE(float), line),
         weft_buffer_create(context, "g", WEFT_TYPE(float), line));
    dot(q, line, x, y, doubles("sum", weft_shape(1)));
    laplace(q, weft_span(1, SIDE - 1, 1, SIDE - 1), 0.5, u, v);
    product(q, grid, u, u, v);
    iterate(labelled("iterate 5"), line, (settings){0.5, 5}, x);
    iterate(labelled("iterate 200"), line, (settings){0.5, 200}, x);
    tabled(q, line, x);
    moded(labelled("mode 0"), line, 0, x);
    moded(labelled("mode 1"), line, 1, x);
    rotate(q, line, x, y);
    either(q, line, x);
    masked(q, line, x);
    triangle(q, line, x, y);
    halve(q, line, x);
    recurse(q, line, x);
    pick(q, weft_shape(10), weft_buffer_create(context, "at", WEFT_TYPE(int32_t), line), x, y);
    rows(q, weft_shape(SIDE), u);
}

static void run_fusion(void)
{
    const weft_box inside = weft_span(1, N - 1);
    const weft_buffer u = doubles("u", weft_shape(N)), v = doubles("v", weft_shape(N));
    weft_record_begin(q);
    const weft_buffer between = doubles("between", weft_shape(N));
    square(q, inside, u, between);
    square(labelled("again"), inside, between, v);
    weft_buffer_release(between);
    relax(q, inside, v, u);
    weft_graph *const graph = weft_record_end(q);
    for (int32_t k = 0; k < 3; k++)
        weft_replay(q, graph);
}

static atomic_bool is_submitted;

static int await_submissions(const weft_frame *frame)
{
    (void)frame;
    while (!atomic_load(&is_submitted))
        nanosleep(&(struct timespec){0, 100000}, NULL);
    return 0;
}

static int do_nothing(const weft_frame *frame)
{
    (void)frame;
    return 0;
}

/* After every second step comes the obstacle that the scenario names. */
static void submit_loop(const char *obstacle, weft_buffer u, weft_buffer v)
{
    const weft_box inside = weft_span(1, LARGE - 1);
    const weft_task output = {.name = "output", .cpu = do_nothing};
    for (int32_t step = 0; step < STEPS; step += 2) {
        relax(q, inside, u, v);
        relax(q, inside, v, u);
        if (strstr(obstacle, "task"))
            weft_submit(q, &output, NULL, 0, weft_update(u));
        if (strstr(obstacle, "mirror")) {
            mirror(q, weft_shape(LARGE), u, v);
            weft_copy(q, u, v);
        }
    }
}

/* A live loop starts only when all of it has been submitted, so its tiles do not depend on time. */
static void run_loop(const char *scenario)
{
    const weft_buffer u = doubles("u", weft_shape(LARGE)), v = doubles("v", weft_shape(LARGE));
    const weft_task gate = {.name = "gate", .cpu = await_submissions};
    if (strstr(scenario, "recorded")) {
        weft_record_begin(q);
        submit_loop(scenario, u, v);
        weft_replay(q, weft_record_end(q));
        return;
    }
    weft_submit(q, &gate, NULL, 0, weft_update(u), weft_update(v));
    submit_loop(scenario, u, v);
    atomic_store(&is_submitted, true);
}

static void run_gradient(void)
{
    const weft_box line = weft_shape(N);
    const weft_buffer u = doubles("u", line), v = doubles("v", line);
    weft_record_begin(q);
    for (int32_t step = 0; step < 2 * STEPS; step += 2) {
        square(q, line, u, v);
        square(q, line, v, u);
    }
    const weft_dual input = {u, doubles("du", line)}, output = {v, doubles("dv", line)};
    weft_graph *const adjoint = weft_graph_adjoint(weft_record_end(q), &input, 1, &output, 1);
    for (int32_t k = 0; k < 3; k++)
        weft_replay(q, adjoint);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    context = weft_open(argv[2]);
    q = weft_queue_create(context, NULL, 0);
    if (strcmp(argv[1], "kernels") == 0)
        run_kernels();
    else if (strcmp(argv[1], "fusion") == 0)
        run_fusion();
    else if (strcmp(argv[1], "gradient") == 0)
        run_gradient();
    else
        run_loop(argv[1]);
    if (weft_close(context) == WEFT_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "known-costs: %s\n", weft_error());
    return EXIT_FAILURE;
}
