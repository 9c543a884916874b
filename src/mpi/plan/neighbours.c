/* Finds the ranks that need this rank's data, without testing every rank. */
#include "mpi/plan/comm_plan.h"

static bool touches_own_block(const weft_operand_ *operand, const weft_box *footprint)
{
    if (!operand->distributed || wf_operand_reduces(operand))
        return false;
    for (uint32_t nth = 0; nth < wf_wrap_count(footprint, &operand->slice); nth++) {
        const weft_box piece = wf_piece_of(footprint, &operand->slice, nth);
        if (wf_box_overlaps(&piece, &wf_distribution_of(operand)->block))
            return true;
    }
    return false;
}

/* Bisects the run of blocks from `first` to before `end`. A run is dropped as soon as its shares
 * together touch none of this rank's blocks. */
static weft_status search(wf_comm_plan *plan, weft_call_ *call, int32_t d, int64_t first,
                          int64_t end)
{
    weft_box slab = *call->range;
    wf_sharing_narrow(&plan->sharing, d, first, end, &slab);
    if (wf_box_empty(&slab))
        return WEFT_OK;
    bool touches = plan->sharing.grid->count[d] == 1;
    if (!touches)
        WF_TRY(wf_services()->footprints(call, &slab, plan->others.items));
    for (size_t k = 0; k < call->count && !touches; k++)
        touches = touches_own_block(&call->operands[k], &plan->others.items[k]);
    if (!touches)
        return WEFT_OK;
    if (end - first > 1) {
        WF_TRY(search(plan, call, d, first, first + (end - first) / 2));
        return search(plan, call, d, first + (end - first) / 2, end);
    }
    WF_TRY(wf_list_make_room(&plan->near[d]));
    plan->near[d].items[plan->near[d].count++] = (int32_t)first;
    return WEFT_OK;
}

/* The blocks next to this rank's own, and the two ends of the dimension, are tested one by one.
 * For a stencil, a single test then rules out each run of blocks between them. */
weft_status wf_find_neighbours(wf_comm_plan *plan, weft_call_ *call)
{
    const wf_grid *const grid = plan->sharing.grid;
    int64_t own[WEFT_MAX_RANK] = {0};
    wf_grid_place_of(grid, plan->rank, own);
    for (int32_t d = 0; d < grid->dims; d++) {
        const int64_t count = grid->count[d];
        const int64_t cuts[] = {1, own[d] - 1, own[d], own[d] + 1, own[d] + 2, count - 1, count};
        int64_t first = 0;
        plan->near[d].count = 0;
        for (size_t k = 0; k < WF_COUNT(cuts); k++) {
            if (cuts[k] <= first || cuts[k] > count)
                continue;
            WF_TRY(search(plan, call, d, first, cuts[k]));
            first = cuts[k];
        }
    }
    return WEFT_OK;
}
