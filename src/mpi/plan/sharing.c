#include "mpi/plan/sharing.h"

__extension__ typedef __int128 wide;

#define ENDLESS ((wide)1 << 100)

typedef enum { CENTRE, FIRST_TOUCHED, LAST_TOUCHED } measure;

/* A subscript that uses at most one loop index, seen as a function of that index. The function
 * is monotonic. */
typedef struct {
    const wf_sharing *sharing;
    uint32_t subscript;
    measure what;
    int32_t index;  /* -1 if the subscript uses no index, or several */
    int64_t origin; /* of the slice */
} curve;

static curve curve_of(const wf_sharing *sharing, uint32_t operand, int32_t d, measure what)
{
    const uint32_t s = sharing->first_subscript[operand] + (uint32_t)d;
    const uint32_t indices = sharing->call->subscripts[s].indices;
    return (curve){sharing, s, what,
                   indices && !(indices & (indices - 1)) ? __builtin_ctz(indices) : -1,
                   sharing->call->operands[operand].slice.dim[d].lo};
}

static const weft_subscript_ *form_of(const curve *line)
{
    return &line->sharing->call->subscripts[line->subscript];
}

/* Returns the subscript's value as an index of the buffer. */
static wide value_in(const curve *line, const weft_reach_ *reaches)
{
    const weft_reach_ reach = reaches[line->subscript];
    const wide first = (wide)line->origin + reach.first;
    if (form_of(line)->is_span)
        return line->what == LAST_TOUCHED ? (wide)line->origin + reach.second - 1 : first;
    return line->what == CENTRE          ? first
           : line->what == FIRST_TOUCHED ? first - reach.second
                                         : first + reach.second;
}

static wide value_at(const curve *line, int64_t index)
{
    const weft_call_ *const call = line->sharing->call;
    weft_reach_ reaches[WF_MAX_REACHES];
    int64_t at[WEFT_MAX_RANK];
    wf_point_first(at, call->range);
    at[line->index] = index;
    wf_services()->reach(call, at, reaches);
    return value_in(line, reaches);
}

static wide rise_of(const curve *line)
{
    return value_in(line, line->sharing->last) - value_in(line, line->sharing->first);
}

/* Returns the first index of the range at which the value has crossed `border`. From there on, a
 * rising curve is not below the border, and a falling curve is below it. */
static int64_t crossing(const curve *line, wide border)
{
    const struct weft_interval all = line->sharing->call->range->dim[line->index];
    const wide rise = rise_of(line);
    const wide start = value_in(line, line->sharing->first);
    const wide ahead = rise >= 0 ? border - start : start - border + 1;
    const wide reached = rise >= 0 ? rise : -rise;
    if (ahead <= 0 || ahead > reached)
        return ahead <= 0 ? all.lo : all.hi;
    if (!form_of(line)->is_stepped) {
        const wide slope = reached / (all.hi - all.lo - 1);
        return all.lo + (int64_t)((ahead + slope - 1) / slope);
    }
    int64_t before = all.lo;
    int64_t after = all.hi - 1;
    while (after - before > 1) {
        const int64_t middle = before + (after - before) / 2;
        *((value_at(line, middle) >= border) == (rise >= 0) ? &after : &before) = middle;
    }
    return after;
}

/* Keeps the iterations whose value is in [lo, hi). */
static void keep_between(const curve *line, wide lo, wide hi, weft_box *range)
{
    const bool rises = rise_of(line) >= 0;
    struct weft_interval *const kept = &range->dim[line->index];
    kept->lo = wf_max(kept->lo, crossing(line, rises ? lo : hi));
    kept->hi = wf_min(kept->hi, crossing(line, rises ? hi : lo));
}

/* The outermost blocks also take what lies beyond the shape. */
static wide open_border(const wf_grid *grid, int32_t d, int64_t block)
{
    const int64_t border = wf_grid_border(grid, d, block);
    return !block ? -ENDLESS : border < grid->extent[d] ? border : ENDLESS;
}

void wf_sharing_narrow(const wf_sharing *sharing, int32_t d, int64_t first, int64_t end,
                       weft_box *range)
{
    if (sharing->grid->count[d] == 1)
        return;
    const curve line = curve_of(sharing, sharing->leader, d, CENTRE);
    const wide lo = open_border(sharing->grid, d, first);
    const wide hi = open_border(sharing->grid, d, end);
    const wide start = value_in(&line, sharing->first);
    if (line.index >= 0)
        keep_between(&line, lo, hi, range);
    else if (start < lo || start >= hi)
        range->dim[0].hi = range->dim[0].lo;
}

weft_box wf_sharing_at(const wf_sharing *sharing, const int64_t *place)
{
    weft_box share = *sharing->call->range;
    for (int32_t d = 0; d < sharing->grid->dims; d++)
        wf_sharing_narrow(sharing, d, place[d], place[d] + 1, &share);
    return share;
}

void wf_sharing_keep_inside(const wf_sharing *sharing, uint32_t operand, weft_box *range)
{
    const weft_operand_ *const array = &sharing->call->operands[operand];
    const weft_box own = wf_own_part(array);
    for (int32_t d = 0; d < own.rank; d++) {
        const curve first = curve_of(sharing, operand, d, FIRST_TOUCHED);
        const curve last = curve_of(sharing, operand, d, LAST_TOUCHED);
        const bool has_start = own.dim[d].lo == array->slice.dim[d].lo;
        const bool has_end = own.dim[d].hi == array->slice.dim[d].hi;
        const bool wraps = form_of(&first)->is_periodic;
        if (first.index < 0 || (has_start && has_end))
            continue;
        if (wraps || !has_start)
            keep_between(&first, own.dim[d].lo, ENDLESS, range);
        if (wraps || !has_end)
            keep_between(&last, -ENDLESS, own.dim[d].hi, range);
    }
}

static bool is_array_of(const weft_operand_ *operand, weft_mode mode)
{
    return !wf_operand_reduces(operand) && operand->mode & mode;
}

/* Returns how many ranks would share the range if this operand were the leader. */
static int64_t reach_as_leader(const wf_sharing *sharing, uint32_t operand)
{
    const wf_grid *const grid = &wf_distribution_of(&sharing->call->operands[operand])->grid;
    int64_t ranks = 1;
    for (int32_t d = 0; d < grid->dims; d++)
        ranks *= curve_of(sharing, operand, d, CENTRE).index >= 0 ? grid->count[d] : 1;
    return ranks;
}

static bool choose_leader(wf_sharing *sharing, const weft_box *footprints, weft_mode mode)
{
    int64_t best = 0;
    for (uint32_t k = 0; k < sharing->call->count; k++) {
        const weft_operand_ *const operand = &sharing->call->operands[k];
        if (!operand->distributed || !is_array_of(operand, mode) || wf_box_empty(&footprints[k]) ||
            reach_as_leader(sharing, k) <= best)
            continue;
        best = reach_as_leader(sharing, k);
        sharing->leader = k;
        sharing->grid = &wf_distribution_of(operand)->grid;
    }
    return best > 0;
}

/* Whether some subscript of the operand makes different values of the loop index touch disjoint
 * boxes. */
static bool keeps_apart(const wf_sharing *sharing, uint32_t operand, int32_t index)
{
    const int64_t steps = wf_box_extent(sharing->call->range, index) - 1;
    for (int32_t d = 0; d < sharing->call->operands[operand].slice.rank && steps; d++) {
        const curve first = curve_of(sharing, operand, d, FIRST_TOUCHED);
        const curve last = curve_of(sharing, operand, d, LAST_TOUCHED);
        const wide rise = rise_of(&first);
        if (first.index != index || form_of(&first)->is_stepped || form_of(&first)->is_periodic ||
            rise != rise_of(&last))
            continue;
        const wide width = value_in(&last, sharing->first) - value_in(&first, sharing->first) + 1;
        if (width <= (rise < 0 ? -rise : rise) / steps)
            return true;
    }
    return !steps;
}

/* Iterations that all name one element of the leader go to the same rank, however many they are. */
static bool names_one_element(const curve *line)
{
    return !form_of(line)->is_span && !form_of(line)->is_periodic &&
           !line->sharing->first[line->subscript].second &&
           !line->sharing->last[line->subscript].second;
}

static bool shares_write_apart(const wf_sharing *sharing, uint32_t operand)
{
    for (int32_t d = 0; d < sharing->grid->dims; d++) {
        const curve line = curve_of(sharing, sharing->leader, d, CENTRE);
        if (sharing->grid->count[d] > 1 && line.index >= 0 &&
            !(operand == sharing->leader && names_one_element(&line)) &&
            !keeps_apart(sharing, operand, line.index))
            return false;
    }
    return true;
}

bool wf_sharing_find(wf_sharing *sharing, const weft_call_ *call, const weft_box *footprints)
{
    if (wf_box_empty(call->range))
        return false;
    sharing->call = call;
    for (uint32_t k = 0, s = 0; k < call->count; s += call->operands[k++].parameter->rank)
        sharing->first_subscript[k] = s;
    int64_t at[WEFT_MAX_RANK];
    wf_point_first(at, call->range);
    wf_services()->reach(call, at, sharing->first);
    for (int32_t d = 0; d < call->range->rank; d++)
        at[d] = call->range->dim[d].hi - 1;
    wf_services()->reach(call, at, sharing->last);

    if (!choose_leader(sharing, footprints, WEFT_WRITE) &&
        !choose_leader(sharing, footprints, WEFT_READ))
        return false;
    for (uint32_t k = 0; k < call->count; k++)
        if (is_array_of(&call->operands[k], WEFT_WRITE) && !wf_box_empty(&footprints[k]) &&
            (!call->operands[k].distributed || !shares_write_apart(sharing, k)))
            return false;
    return true;
}
