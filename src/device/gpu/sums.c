/* The shapes of the launches of a kernel with sums. Those of sums in registers depend only on the
 * range and on the size of a block, and so does the rounding. codegen/sums.cuh has the other side.
 */
#include "kernel/sums.h"

#include "device/gpu/state.h"

/* ENOUGH_BLOCKS fill the largest GPUs. A thread should have several iterations, since its partial
 * sum has to be merged. */
enum { ENOUGH_BLOCKS = 1024, FEWEST_BLOCKS = 128, WARP = 32, ITERATIONS_PER_THREAD = 16 };
enum { SLAB_ALIGNMENT = 32, UPDATES_PER_ENTRY = 8, USUAL_TABLE_BYTES = 16 * 1024 };

/* A block has `groups` elements, and `members` threads for each. */
typedef struct {
    int64_t elements, groups, members, slabs;
    bool keeps_last;
} pass_shape;

static int64_t power_of_two_above(int64_t number, int64_t most)
{
    int64_t power = 1;
    while (power < number && power < most)
        power *= 2;
    return power;
}

/* Whichever kind of index is the last gets a warp's width if it can, so that loads coalesce. */
static void shape_block(pass_shape *shape, int64_t summed, int64_t threads)
{
    const int64_t wanted = power_of_two_above(summed / ITERATIONS_PER_THREAD, threads);
    const int64_t members = shape->keeps_last ? wf_min(wanted, threads / WARP)
                                              : wf_max(wanted, power_of_two_above(summed, WARP));
    shape->groups = power_of_two_above(shape->elements, threads / members);
    shape->members = threads / shape->groups;
}

static pass_shape shape_of_pass(const wf_kernel_op *op, uint32_t arrays)
{
    const uint32_t kept = op->kernel->summary->sums[__builtin_ctz(arrays)].kept;
    pass_shape shape = {.elements = 1, .keeps_last = kept >> (op->range.rank - 1) & 1};
    for (int32_t d = 0; d < op->range.rank; d++)
        shape.elements *= kept >> d & 1 ? wf_box_extent(&op->range, d) : 1;
    const int64_t summed = wf_box_volume(&op->range) / shape.elements;
    shape_block(&shape, summed, op->threads);
    shape.slabs = wf_clamp(summed / (shape.members * ITERATIONS_PER_THREAD), 1,
                           wf_max(ENOUGH_BLOCKS / wf_divide_up(shape.elements, shape.groups), 1));
    return shape;
}

size_t wf_gpu_sum_workspace(const wf_kernel_op *op)
{
    const wf_body_summary *const summary = op->kernel->summary;
    int64_t most = 0;
    for (uint32_t left = op->kernel->sums.in_registers, pass = 0; left; left &= ~pass) {
        pass = wf_next_sum_pass(summary, left);
        const pass_shape shape = shape_of_pass(op, pass);
        int64_t bytes = 0;
        for (uint32_t k = 0; k < summary->program->array_count && shape.slabs > 1; k++)
            bytes += pass >> k & 1 ? shape.slabs * shape.elements *
                                             wf_size_of(summary->program->arrays[k].element) +
                                         SLAB_ALIGNMENT
                                   : 0;
        most = wf_max(most, bytes);
    }
    return (size_t)most;
}

static bool shape_pass(const wf_kernel_op *op, uint32_t nth, wf_gpu_launch *launch)
{
    for (uint32_t left = op->kernel->sums.in_registers, pass = 0; left;
         left &= ~pass, launch->sums.pass++) {
        pass = wf_next_sum_pass(op->kernel->summary, left);
        pass_shape shape = shape_of_pass(op, pass);
        const uint32_t launches = shape.slabs > 1 ? 2 : 1;
        if (nth >= launches) {
            nth -= launches;
            continue;
        }
        launch->sums.slabs = shape.slabs;
        launch->sums.is_merge = nth;
        if (nth)
            shape_block(&shape, shape.slabs * (shape.keeps_last ? ITERATIONS_PER_THREAD : 1),
                        op->threads);
        launch->how.grid[0] = (uint32_t)wf_divide_up(shape.elements, shape.groups);
        launch->how.grid[1] = nth ? 1 : (uint32_t)shape.slabs;
        launch->how.block[!shape.keeps_last] = (uint32_t)shape.groups;
        launch->how.block[shape.keeps_last] = (uint32_t)shape.members;
        launch->how.shared_bytes = op->threads * (uint32_t)WF_MAX_REGISTER_SUM;
        return true;
    }
    return false;
}

/* Each block merges its tables into the arrays, so there should be no more blocks than it takes to
 * fill the GPU. The kernel loops over the rest of the range. */
static void shape_tables(const wf_kernel_op *op, wf_gpu_launch *launch)
{
    const wf_program *const program = op->kernel->summary->program;
    int64_t entries = 0;
    int64_t bytes = 0;
    for (uint32_t k = 0; k < program->array_count; k++) {
        const weft_parameter_ *const parameter =
            &op->kernel->parameters[program->arrays[k].parameter];
        int64_t count = op->kernel->sums.in_tables >> k & 1;
        for (uint32_t d = 0; d < parameter->rank && count; d++)
            count *= wf_argument_extents(op->args, parameter)[d];
        entries += count;
        bytes += (int64_t)wf_align((size_t)count * parameter->type.size, WEFT_SCRATCH_GRAIN_);
    }
    launch->sums.copies = 1;
    while (2 * launch->sums.copies * bytes <= USUAL_TABLE_BYTES &&
           launch->sums.copies * WARP < op->threads)
        launch->sums.copies *= 2;
    launch->how.shared_bytes = (uint32_t)(launch->sums.copies * bytes);
    if (op->reduces)
        return;
    const int64_t most = wf_clamp(wf_box_volume(&op->range) / (entries * UPDATES_PER_ENTRY + 1),
                                  FEWEST_BLOCKS, (int64_t)2 * ENOUGH_BLOCKS);
    launch->how.grid[0] = (uint32_t)wf_min(launch->how.grid[0], most);
    launch->how.grid[1] = (uint32_t)wf_min(launch->how.grid[1], most / launch->how.grid[0]);
}

bool wf_gpu_shape_sums(const wf_kernel_op *op, uint32_t nth, wf_gpu_launch *launch)
{
    launch->sums = (wf_sum_launch){.workspace = op->workspace};
    if (op->kernel->sums.in_registers)
        return shape_pass(op, nth, launch);
    shape_tables(op, launch);
    return nth == 0;
}
