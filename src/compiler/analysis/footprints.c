/* Derives what one iteration touches along a dimension that is declared as WEFT_ALL.
 *
 * The form of the indices suggests a slope, and the solver then finds how far the accesses lie from
 * that line. So the result is an upper bound, whether the slope was good or not. */
#include <stdlib.h>
#include <string.h>

#include "compiler/analysis/prover.h"

/* No number of a footprint is larger, so that evaluating one cannot overflow. */
#define FARTHEST (INT64_C(1) << 56)

typedef struct {
    wf_prover *prover;
    const wf_array *array;
    uint32_t d;
    int64_t extent;
    int64_t middle[WEFT_MAX_RANK];
} deriver;

/* Whether the access belongs to the array, and asks something that no access before it did. */
static bool is_relevant(const deriver *r, const wf_element_access *access)
{
    return access->array == r->array && !access->twin[r->d];
}

#define FOR_EACH_ACCESS(r, access)                                                                 \
    for (const wf_element_access *access = (r)->prover->summary->accesses;                         \
         access < (r)->prover->summary->accesses + (r)->prover->summary->access_count; access++)   \
        if (is_relevant(r, access))

wf_linear wf_derived_line(wf_iteration *iteration, const wf_derived *derived, int64_t offset)
{
    wf_linear line = {.constant = offset};
    for (int32_t e = 0; e < iteration->problem->range->rank; e++)
        if (derived->slope[e])
            line =
                wf_linear_sum(iteration->problem, line, &iteration->index[e], derived->slope[e], 0);
    return line;
}

static wf_wide moved(const deriver *r, const wf_derived *line, const int64_t *at)
{
    wf_wide sum = 0;
    for (int32_t e = 0; e < r->prover->range->rank; e++)
        sum += (wf_wide)line->slope[e] * at[e];
    return sum;
}

/* Offsets round a ring are counted from half a turn before the first one that the middle iteration
 * is seen to have. */
static wf_wide start_of_ring(const deriver *r, const wf_derived *line)
{
    const int64_t half = r->extent / 2;
    FOR_EACH_ACCESS(r, access)
    {
        wf_wide index = 0;
        wf_wide is_reached = 1;
        if (!wf_sample(r->prover, access->index[r->d], r->middle, &index) ||
            (wf_sample(r->prover, access->path, r->middle, &is_reached) && !is_reached))
            continue;
        const wf_wide offset = index - moved(r, line, r->middle);
        return offset - wf_floor_divide(offset + half, r->extent) * r->extent - half;
    }
    return -half;
}

/* Returns the greatest value of sign * sum where the formula holds, or `known` if that is greater.
 * It is at most `bound`. Most are close to `known`, or else are the bound itself. */
static wf_wide extreme(wf_problem *problem, const wf_linear *sum, int32_t sign,
                       const wf_formula *where, wf_wide known, wf_wide bound)
{
    wf_wide step = 1;
    for (int32_t round = 0; known < bound; round++) {
        const wf_wide tried = round == 2 ? bound : known + wf_lesser(step, (bound - known + 1) / 2);
        const wf_formula *const reaches =
            wf_compare(problem, sum, sign > 0 ? WF_GREATER_EQUAL : WF_LESS_EQUAL,
                       &(wf_linear){.constant = sign * tried});
        const wf_feasibility verdict = wf_solve(problem, wf_both(problem, reaches, where));
        if (verdict == WF_UNDECIDED)
            return bound;
        if (verdict == WF_IMPOSSIBLE)
            bound = tried - 1;
        else
            known = sign * wf_solved_value(problem, sum);
        step = round < 2 ? 1 : wf_lesser(4 * step, FARTHEST);
    }
    return known;
}

/* Widens the hull to the offsets of one access. Guards see to an index outside the slice. */
static bool add_offsets(const deriver *r, const wf_element_access *access, const wf_derived *line,
                        wf_wide ring_start, wf_bounds *hull)
{
    wf_problem *const problem = wf_start_problem(r->prover);
    wf_iteration *const iteration = wf_iteration_new(problem, NULL);
    const wf_linear index = wf_linear_of(iteration, access->index[r->d]);
    const wf_linear along = wf_derived_line(iteration, line, 0);
    wf_linear offset = wf_linear_sum(problem, wf_linear_sum(problem, (wf_linear){0}, &along, -1, 0),
                                     &index, line->divisor, -ring_start);
    if (line->form == WF_PERIODIC)
        offset = wf_linear_modulo(problem, &offset, r->extent);
    offset.constant += ring_start;
    wf_bounds bounds = wf_bounds_of(problem, &offset);
    if (bounds.least >= hull->least && bounds.greatest <= hull->greatest)
        return !problem->is_too_large;
    const wf_formula *const where =
        wf_both(problem, wf_holds(iteration, access->path, true),
                wf_both(problem, wf_compare(problem, &index, WF_GREATER_EQUAL, &(wf_linear){0}),
                        wf_compare(problem, &index, WF_LESS, &(wf_linear){.constant = r->extent})));
    if (problem->is_too_large || where == wf_never())
        return !problem->is_too_large;
    bounds = wf_bounds_where(problem, &offset, where);
    wf_feasibility verdict =
        offset.count && (where || problem->definitions) ? WF_POSSIBLE : WF_UNDECIDED;
    if (verdict == WF_POSSIBLE && hull->least > hull->greatest) {
        verdict = wf_solve(problem, where);
        if (verdict == WF_POSSIBLE)
            hull->least = hull->greatest = wf_solved_value(problem, &offset);
    }
    if (verdict == WF_POSSIBLE)
        *hull = (wf_bounds){-extreme(problem, &offset, -1, where, -hull->least, -bounds.least),
                            extreme(problem, &offset, 1, where, hull->greatest, bounds.greatest)};
    else if (verdict == WF_UNDECIDED)
        *hull = (wf_bounds){wf_lesser(hull->least, bounds.least),
                            wf_greater(hull->greatest, bounds.greatest)};
    return true;
}

/* Sets the line's offsets, and returns how many elements an iteration touches, or else INT64_MAX.
 */
static int64_t find_offsets(const deriver *r, wf_derived *line, wf_form form)
{
    line->form = form;
    const wf_wide ring_start = form == WF_PERIODIC ? start_of_ring(r, line) : 0;
    wf_bounds hull = {WF_UNBOUNDED, -WF_UNBOUNDED};
    FOR_EACH_ACCESS(r, access)
    {
        if (!add_offsets(r, access, line, ring_start, &hull))
            return INT64_MAX;
    }
    /* An array that no iteration touches is given one element near the line. */
    if (hull.least > hull.greatest)
        hull = (wf_bounds){0, line->divisor - 1};
    if (hull.least < -FARTHEST || hull.greatest > FARTHEST)
        return INT64_MAX;
    line->least = (int64_t)hull.least;
    line->greatest = (int64_t)hull.greatest;
    /* A periodic subscript has a centre. */
    if (form == WF_PERIODIC && (line->greatest - line->least) % 2) {
        const bool is_ahead = line->least + line->greatest > 0;
        line->least -= is_ahead;
        line->greatest += !is_ahead;
    }
    return (line->greatest - line->least) / line->divisor + 1;
}

/* What the line alone gives over the range. */
static wf_bounds ends_of(const deriver *r, const wf_derived *line)
{
    int64_t corners[2][WEFT_MAX_RANK] = {{0}};
    for (int32_t e = 0; e < r->prover->range->rank; e++) {
        corners[line->slope[e] < 0][e] = r->prover->range->dim[e].lo;
        corners[line->slope[e] >= 0][e] = r->prover->range->dim[e].hi - 1;
    }
    return (wf_bounds){moved(r, line, corners[0]), moved(r, line, corners[1])};
}

/* An exact subscript must stay in the slice for all of the range, even where the body does not use
 * it. */
static wf_derived exact_if_possible(const deriver *r, wf_derived line)
{
    const wf_bounds ends = ends_of(r, &line);
    if (line.divisor == 1 && line.least == line.greatest && ends.least + line.least >= 0 &&
        ends.greatest + line.least < r->extent)
        line.form = WF_EXACT;
    return line;
}

static bool is_level(const wf_derived *line)
{
    static const int64_t none[WEFT_MAX_RANK] = {0};
    return memcmp(line->slope, none, sizeof none) == 0;
}

/* The slopes of the simplest index that has any. Others may differ, as in a[i][j] -= a[k][j]. */
static wf_derived choose_line(const deriver *r, bool *all_agree, bool *may_wrap)
{
    wf_derived chosen = {.divisor = 1};
    const wf_term *simplest = NULL;
    FOR_EACH_ACCESS(r, access)
    {
        const wf_term *const index = access->index[r->d];
        const wf_derived line = wf_guess_slopes(r->prover, index, r->middle, may_wrap);
        *may_wrap |= access->path->indices != 0;
        *all_agree &= !simplest || (line.divisor == chosen.divisor &&
                                    memcmp(line.slope, chosen.slope, sizeof line.slope) == 0);
        if (!simplest ||
            (!is_level(&line) && (is_level(&chosen) || index->depth < simplest->depth))) {
            chosen = line;
            simplest = index;
        }
    }
    for (int32_t e = 0; e < r->prover->range->rank; e++) {
        const struct weft_interval indices = r->prover->range->dim[e];
        if (labs(chosen.slope[e]) * wf_greater(-(wf_wide)indices.lo, indices.hi) > FARTHEST)
            return (wf_derived){.divisor = 1};
    }
    return chosen;
}

static wf_derived derive(const deriver *r)
{
    bool all_agree = true;
    bool may_wrap = false;
    wf_derived line = choose_line(r, &all_agree, &may_wrap);
    const wf_bounds ends = ends_of(r, &line);
    const int64_t width = is_level(&line) ? INT64_MAX : find_offsets(r, &line, WF_SPAN);
    /* An access that stays behind while the line moves on makes the interval as wide as that move.
     */
    const bool follows = all_agree || width <= (ends.greatest - ends.least) / line.divisor / 2 + 1;
    if (follows && width <= wf_max(r->extent / 2, 1))
        return exact_if_possible(r, line);
    /* An index that wraps round also fits an interval, but only one as wide as the array. */
    wf_derived other = line;
    if (may_wrap && line.divisor == 1 && !is_level(&line) &&
        find_offsets(r, &other, WF_PERIODIC) < wf_min(width, wf_max(r->extent / 2 + 2, 4)))
        return other;
    other = (wf_derived){.divisor = 1};
    const int64_t fixed_width = find_offsets(r, &other, WF_SPAN);
    if (follows && width < wf_min(fixed_width, r->extent))
        return exact_if_possible(r, line);
    return fixed_width < r->extent || fixed_width == 1 ? exact_if_possible(r, other)
                                                       : (wf_derived){.form = WF_ALL};
}

/* An index that is only data may be anywhere, and an array without accesses has nothing to find. */
static bool is_worth_deriving(const deriver *r)
{
    bool has_access = false;
    FOR_EACH_ACCESS(r, access)
    {
        const wf_term *const index = access->index[r->d];
        if (index->kind == WF_TERM_UNKNOWN && index->greatest > INT16_MAX && !index->has_counter &&
            wf_term_is(access->path, 1))
            return false;
        has_access = true;
    }
    return has_access;
}

void wf_derive_footprints(wf_prover *prover)
{
    const wf_body_summary *const summary = prover->summary;
    const wf_program *const program = summary->program;
    deriver r = {.prover = prover};
    for (int32_t e = 0; e < prover->range->rank; e++) {
        const struct weft_interval indices = prover->range->dim[e];
        r.middle[e] = indices.lo + (indices.hi - indices.lo - 1) / 2;
    }
    for (uint32_t k = 0, s = 0; k < program->array_count && !program->arrays[k].is_scratch; k++) {
        r.array = &program->arrays[k];
        for (r.d = 0; r.d < r.array->rank; r.d++, s++) {
            wf_wide extent = 0;
            if (r.array->declared[r.d].form != WF_ALL || !wf_may_derive(summary, r.array) ||
                !is_worth_deriving(&r) ||
                !wf_term_evaluate(&prover->valuation, summary->dimensions[k][r.d].extent,
                                  &extent) ||
                !extent)
                continue;
            r.extent = (int64_t)extent;
            prover->derived[s] = derive(&r);
        }
    }
}
