/* What it costs one rank to plan a step of a periodic stencil, as the grid of ranks grows and its
 * block stays the same. The planner runs alone, on real footprints: there is no MPI, and no node is
 * added for what it plans. */
#include "../common/bench.h"
#include "mpi/plan/comm_plan.h"

enum { STEPS = 400, BLOCK = 16 };
#define ROUNDS rounds_or(5)

/* clang-format off */
#define NEXT(i, d) (((i) + 1) % WEFT_EXTENT(u, d))
WEFT_KERNEL(step_1d, (i), (WEFT_IN(double, u, WEFT_PERIODIC(i, 1)), WEFT_OUT(double, v, i)),
            { v[i] = u[NEXT(i, 0)]; })
WEFT_KERNEL(step_2d, (i, j),
            (WEFT_IN(double, u, WEFT_PERIODIC(i, 1), WEFT_PERIODIC(j, 1)), WEFT_OUT(double, v, i, j)),
            { v[i][j] = u[NEXT(i, 0)][NEXT(j, 1)]; })
WEFT_KERNEL(step_3d, (i, j, k),
            (WEFT_IN(double, u, WEFT_PERIODIC(i, 1), WEFT_PERIODIC(j, 1), WEFT_PERIODIC(k, 1)),
             WEFT_OUT(double, v, i, j, k)),
            { v[i][j][k] = u[NEXT(i, 0)][NEXT(j, 1)][NEXT(k, 2)]; })
WEFT_KERNEL(step_4d, (i, j, k, l),
            (WEFT_IN(double, u, WEFT_PERIODIC(i, 1), WEFT_PERIODIC(j, 1), WEFT_PERIODIC(k, 1),
                     WEFT_PERIODIC(l, 1)),
             WEFT_OUT(double, v, i, j, k, l)),
            { v[i][j][k][l] = u[NEXT(i, 0)][NEXT(j, 1)][NEXT(k, 2)][NEXT(l, 3)]; })
/* clang-format on */

static weft_event (*const kernels[])(weft_queue *, weft_box, weft_buffer,
                                     weft_buffer) = {step_1d, step_2d, step_3d, step_4d};

static double planning_time;

/* Before each step the input is marked as written, as the previous step would have done. */
static weft_status plan_only(void *self, weft_call_ *call)
{
    WF_TRY(wf_services()->examine(call));
    wf_distribution *const read = wf_distribution_of(&call->operands[0]);
    const double begun = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    for (int step = 0; step < STEPS; step++) {
        WF_TRY(wf_directory_invalidate(&read->directory, &call->operands[0].slice));
        WF_TRY(wf_comm_plan_make(self, call));
    }
    planning_time = (seconds_on(CLOCK_THREAD_CPUTIME_ID) - begun) / STEPS;
    return WEFT_OK;
}

static void require_whole_halo(const wf_comm_plan *plan, int32_t dims)
{
    int64_t moved[2] = {0, 0};
    for (size_t k = 0; k < plan->before.count; k++)
        moved[plan->before.items[k].is_sent] += wf_box_volume(&plan->before.items[k].box);
    const int64_t halo = (int64_t)(pow(BLOCK + 2, dims) - pow(BLOCK, dims));
    require(moved[0] == halo && moved[1] == halo, "the plan does not move exactly the halo");
}

/* Returns the microseconds for the rank in the middle of a grid with `count` blocks each way. */
static double measure(weft_context *ctx, weft_queue *q, wf_comm_plan *plan, int32_t dims,
                      int32_t count)
{
    const int32_t wanted[] = {count, count, count, count};
    const int64_t middle[] = {count / 2, count / 2, count / 2, count / 2};
    weft_box shape = {.rank = dims};
    for (int32_t d = 0; d < dims; d++)
        shape.dim[d].hi = (int64_t)BLOCK * count;
    wf_distribution spreads[2] = {0};
    weft_buffer u[2];
    plan->ranks = (int32_t)pow(count, dims);
    for (int k = 0; k < 2; k++) {
        succeed(wf_grid_make(&shape, wanted, plan->ranks, &spreads[k].grid));
        plan->rank = wf_grid_rank_at(&spreads[k].grid, middle);
        spreads[k].block = wf_grid_block_of(&spreads[k].grid, plan->rank);
        u[k] = weft_buffer_create(ctx, "u", WEFT_TYPE(double), shape);
        succeed(u[k].status);
        wf_services()->distribute(u[k], &spreads[k]);
    }
    succeed(kernels[dims - 1](q, shape, u[0], u[1]).status);
    require_whole_halo(plan, dims);
    for (int k = 0; k < 2; k++) {
        succeed(wf_services()->release(u[k]));
        wf_directory_free(&spreads[k].directory);
    }
    return 1e6 * planning_time;
}

static void ignore(void *self)
{
    (void)self;
}

static weft_status close_nothing(void *self)
{
    wf_comm_plan_free(self);
    return WEFT_OK;
}

int main(void)
{
    enum { SIZES = 2 };
    static const int32_t counts[][SIZES] = {{8, 4096}, {8, 64}, {4, 16}, {4, 8}};
    static wf_comm_plan plan;
    const weft_extension_ extension = {
        .self = &plan, .submit = plan_only, .poll = ignore, .close = close_nothing, .free = ignore};
    int none = 0;
    weft_context *const ctx = wf_services()->open(&extension, "threads=1,device=cpu", &none, NULL);
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    for (int32_t dims = 1; dims <= 4; dims++) {
        double times[SIZES][MOST_ROUNDS];
        for (int round = 0; round < ROUNDS; round++)
            for (int k = 0; k < SIZES; k++)
                times[k][round] = measure(ctx, q, &plan, dims, counts[dims - 1][k]);
        char work[64], peer[32];
        (void)snprintf(work, sizeof work, "%d-D, 4,096 ranks, %zu messages", dims,
                       plan.before.count);
        (void)snprintf(peer, sizeof peer, "%.0f ranks", pow(counts[dims - 1][0], dims));
        report_cost(work, "µs", median(times[1], ROUNDS), peer, median(times[0], ROUNDS),
                    NO_TARGET);
    }
    succeed(weft_close(ctx));
    return EXIT_SUCCESS;
}
