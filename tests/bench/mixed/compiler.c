/* What the kernel compiler costs and gains on one device, which the argument names: guards,
 * periodic indices, the option check, and the analysis itself. Each peer is Weft with another
 * kernel or option. */
#include <string.h>

#include "../../../examples/lbm.h"
#include "../common/irregular.h"

#define ROUNDS rounds_or(9)
#define LEAST_SECONDS 0.03

/* clang-format off */
WEFT_HOST_KERNEL(multiply_unguarded, (i), MULTIPLY_PARAMETERS, {MULTIPLY_BODY})
WEFT_HOST_KERNEL(find_forces_unguarded, (i), FORCES_PARAMETERS, {FORCES_BODY})

#define SMOOTH(element)                                                                            \
    double sum = 0;                                                                                \
    for (int a = -1; a <= 1; a++)                                                                  \
        for (int b = -1; b <= 1; b++)                                                              \
            for (int c = -1; c <= 1; c++)                                                          \
                sum += (element) / (8 << (a * a + b * b + c * c));                                 \
    v[i][j][k] = sum;

WEFT_KERNEL(smooth_periodic, (i, j, k),
            (WEFT_VALUE(int64_t, n), WEFT_IN(double, u, WEFT_ALL, WEFT_ALL, WEFT_ALL),
             WEFT_OUT(double, v, i, j, k)),
{
    SMOOTH(u[(i + a + n) % n][(j + b + n) % n][(k + c + n) % n])
})

WEFT_KERNEL(smooth_with_ghosts, (i, j, k),
            (WEFT_IN(double, u, WEFT_NEAR(i + 1, 1), WEFT_NEAR(j + 1, 1), WEFT_NEAR(k + 1, 1)),
             WEFT_OUT(double, v, i, j, k)),
{
    SMOOTH(u[i + 1 + a][j + 1 + b][k + 1 + c])
})

WEFT_KERNEL(set_wave, (i, j, k),
            (WEFT_VALUE(int64_t, n), WEFT_VALUE(int64_t, ghosts), WEFT_OUT(double, u, i, j, k)),
{
    u[i][j][k] = (double)(((i - ghosts + n) % n * 5 + (j - ghosts + n) % n * 3 + (k - ghosts + n) % n) % 17);
})

WEFT_KERNEL(set_order, (i), (WEFT_VALUE(int64_t, n), WEFT_OUT(int32_t, order, i), WEFT_OUT(double, x, i)),
{
    order[i] = (int32_t)(i * 1025 % n);
    x[i] = (double)i;
})

WEFT_KERNEL(permute, (i),
            (WEFT_IN(int32_t, order, i), WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    y[order[i]] = x[i];
})
/* clang-format on */

typedef enum {
    MULTIPLY,
    MULTIPLY_UNGUARDED,
    FORCES,
    FORCES_UNGUARDED,
    PERIODIC,
    GHOSTS,
    PERMUTE
} kernel_name;

/* The result is the last buffer. */
typedef struct {
    kernel_name kernel;
    weft_queue *queue;
    weft_box range;
    int count;
    weft_buffer of[5];
} contender;

static const char *device;

static void launch(const contender *one)
{
    const weft_buffer *const of = one->of;
    if (one->kernel <= MULTIPLY_UNGUARDED)
        (one->kernel == MULTIPLY ? multiply : multiply_unguarded)(one->queue, one->range, of[0],
                                                                  of[1], of[2], of[3], of[4]);
    else if (one->kernel <= FORCES_UNGUARDED)
        (one->kernel == FORCES ? find_forces : find_forces_unguarded)(one->queue, one->range, of[0],
                                                                      of[1], of[2], of[3]);
    else if (one->kernel == PERIODIC)
        smooth_periodic(one->queue, one->range, one->range.dim[0].hi, of[0], of[1]);
    else if (one->kernel == GHOSTS)
        smooth_with_ghosts(one->queue, one->range, of[0], of[1]);
    else
        permute(one->queue, one->range, of[0], of[1], of[2]);
}

static double seconds_for_each(const contender *one, int repeats)
{
    const double start = seconds_now();
    for (int k = 0; k < repeats; k++)
        launch(one);
    succeed(weft_wait(one->queue));
    return (seconds_now() - start) / repeats;
}

/* `numbers` is how many doubles each result has. */
static void race(const char *title, const contender *pair, int64_t numbers, const char *peer,
                 double target)
{
    double times[2][MOST_ROUNDS];
    double *results[2];
    for (int k = 0; k < 2; k++)
        (void)seconds_for_each(&pair[k], 2);
    const int repeats = 1 + (int)(LEAST_SECONDS / seconds_for_each(&pair[0], 2));
    for (int round = 0; round < ROUNDS; round++)
        for (int k = 0; k < 2; k++)
            times[k][round] = seconds_for_each(&pair[k], repeats);
    for (int k = 0; k < 2; k++)
        succeed(weft_get(pair[k].of[pair[k].count - 1],
                         results[k] = allocate(numbers, sizeof(double))));
    require_close(results[0], results[1], numbers);
    free(results[0]);
    free(results[1]);
    report_cost(title, "ms", median(times[0], ROUNDS) * 1e3, peer, median(times[1], ROUNDS) * 1e3,
                target);
}

static weft_buffer doubles(weft_context *context, weft_box shape)
{
    return weft_buffer_create(context, "result", WEFT_TYPE(double), shape);
}

static void race_products(weft_context *context, weft_queue *queue)
{
    const sparse_matrix a = make_matrix(1024);
    contender pair[2] = {{MULTIPLY,
                          queue,
                          weft_shape(a.rows),
                          5,
                          {filled(context, WEFT_TYPE(int32_t), weft_shape(a.rows + 1), a.starts),
                           filled(context, WEFT_TYPE(int32_t), weft_shape(a.count), a.columns),
                           filled(context, WEFT_TYPE(double), weft_shape(a.count), a.entries),
                           filled(context, WEFT_TYPE(double), weft_shape(a.rows), a.p),
                           doubles(context, weft_shape(a.rows))}}};
    pair[1] = pair[0];
    pair[1].kernel = MULTIPLY_UNGUARDED;
    pair[1].of[4] = doubles(context, weft_shape(a.rows));
    race("guards in the sparse product of cg, 1024 x 1024", pair, a.rows, "no guards",
         WITHIN(1.05));
    free_matrix(&a);
}

static void race_forces(weft_context *context, weft_queue *queue)
{
    const atoms all = make_atoms(48);
    const weft_box shape = weft_shape(all.count);
    contender pair[2] = {
        {FORCES,
         queue,
         shape,
         4,
         {filled(context, WEFT_TYPE(int32_t), shape, all.counts),
          filled(context, WEFT_TYPE(int32_t), weft_shape(all.count, MOST_NEIGHBOURS), all.lists),
          filled(context, WEFT_TYPE(vector), shape, all.at),
          weft_buffer_create(context, "force", WEFT_TYPE(vector), shape)}}};
    pair[1] = pair[0];
    pair[1].kernel = FORCES_UNGUARDED;
    pair[1].of[3] = weft_buffer_create(context, "force", WEFT_TYPE(vector), shape);
    race("guards in forces from neighbour lists, 110,592 atoms", pair, 3 * all.count, "no guards",
         WITHIN(1.05));
    free_atoms(&all);
}

static void race_stencils(weft_context *context, weft_queue *queue, const char *title, int64_t n)
{
    contender pair[2];
    for (int ghosts = 0; ghosts < 2; ghosts++) {
        const int64_t side = n + 2 * (int64_t)ghosts;
        const weft_buffer u = doubles(context, weft_shape(side, side, side));
        set_wave(queue, weft_shape(side, side, side), n, ghosts, u);
        pair[ghosts] = (contender){ghosts ? GHOSTS : PERIODIC,
                                   queue,
                                   weft_shape(n, n, n),
                                   2,
                                   {u, doubles(context, weft_shape(n, n, n))}};
    }
    race(title, pair, n * n * n, "ghost cells, not refilled", WITHIN(1.1));
}

/* A scatter does nothing but the accesses that the search for races watches, so it is the worst
 * case. */
static void race_check(weft_context *context, weft_queue *queue)
{
    enum { COUNT = 1 << 22 };
    weft_context *const checked = weft_open("check=1");
    contender pair[2];
    for (int k = 0; k < 2; k++) {
        weft_context *const own = k ? context : checked;
        pair[k] =
            (contender){PERMUTE,
                        k ? queue : weft_queue_create(checked, device, 0),
                        weft_shape(COUNT),
                        3,
                        {weft_buffer_create(own, "order", WEFT_TYPE(int32_t), weft_shape(COUNT)),
                         doubles(own, weft_shape(COUNT)), doubles(own, weft_shape(COUNT))}};
        set_order(pair[k].queue, pair[k].range, COUNT, pair[k].of[0], pair[k].of[1]);
    }
    race("check=1 on a scatter by a permutation of 2^22", pair, COUNT, "check=0", WITHIN(10));
    succeed(weft_close(checked));
}

/* A launch that is only recorded is parsed and proved, but neither compiled nor run. */
static void time_analysis(weft_context *context, weft_queue *queue)
{
    enum { SIDE = 512 };
    const weft_buffer from = doubles(context, weft_shape(9, SIDE, SIDE));
    const weft_buffer to = doubles(context, weft_shape(9, SIDE, SIDE));
    succeed(weft_record_begin(queue));
    const double start = seconds_now();
    const weft_event event =
        stream_and_collide(queue, weft_shape(SIDE, SIDE), omega_for(SIDE), from, to);
    const double seconds = seconds_now() - start;
    weft_graph *const graph = weft_record_end(queue);
    require(event.status == WEFT_OK && graph, weft_error());
    weft_graph_destroy(graph);
    report_amount("parsing and proving the kernel of lbm, once", "ms", seconds * 1e3, 2);
}

int main(int argc, char **argv)
{
    require(argc == 2, "give cpu or gpu");
    device = argv[1];
    weft_context *const context = weft_open(NULL);
    weft_queue *const queue = weft_queue_create(context, device, 0);
    require(queue != NULL, weft_error());
    if (strcmp(device, "cpu") == 0) {
        race_products(context, queue);
        race_forces(context, queue);
        race_stencils(context, queue, "a periodic 27-point stencil, 128^3", 128);
    }
    race_stencils(context, queue, "a periodic 27-point stencil, 256^3", 256);
    race_check(context, queue);
    if (strcmp(device, "cpu") == 0)
        time_analysis(context, queue);
    succeed(weft_close(context));
    return EXIT_SUCCESS;
}
