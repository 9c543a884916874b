/* Proves that each access lies in its slice, and in what its iteration declares. */
#include "compiler/analysis/prover.h"
#include "util/error.h"

typedef struct {
    wf_linear index, extent, lo, hi;
    bool is_declared, is_periodic;
} limits;

static const wf_formula *outside(wf_problem *problem, const wf_linear *index, const wf_linear *lo,
                                 const wf_linear *hi)
{
    return wf_either(problem, wf_compare(problem, index, WF_LESS, lo),
                     wf_compare(problem, index, WF_GREATER_EQUAL, hi));
}

/* Holds if the index is not in [lo, hi) after any number of whole turns. */
static const wf_formula *off_ring(wf_problem *problem, const limits *of, wf_wide period)
{
    if (outside(problem, &of->index, &of->lo, &of->hi) == wf_never())
        return wf_never();
    const wf_linear ahead = wf_linear_sum(problem, of->index, &of->lo, -1, 0);
    const wf_linear turned = wf_linear_modulo(problem, &ahead, period);
    const wf_linear width = wf_linear_sum(problem, of->hi, &of->lo, -1, 0);
    return wf_compare(problem, &turned, WF_GREATER_EQUAL, &width);
}

static const wf_formula *stray(wf_problem *problem, const limits *of)
{
    const wf_formula *const off_slice = outside(problem, &of->index, &(wf_linear){0}, &of->extent);
    const wf_wide period = of->extent.constant;
    if (!of->is_declared)
        return off_slice;
    return wf_either(problem, off_slice,
                     of->is_periodic && period > 0
                         ? off_ring(problem, of, period)
                         : outside(problem, &of->index, &of->lo, &of->hi));
}

static const wf_dimension *dimension_of(const wf_prover *prover, const wf_array *array, uint32_t d)
{
    return &prover->summary->dimensions[wf_array_number(prover->summary->program, array)][d];
}

/* Refuses the launch if the access certainly strays in the problem's solution. The solver's values
 * of an index or a bound may be looser than the true ones, so the terms are evaluated. */
static void try_solution(wf_prover *prover, const wf_iteration *iteration,
                         const wf_element_access *access, uint32_t d, const limits *of)
{
    const wf_dimension *const dimension = dimension_of(prover, access->array, d);
    int64_t at[WEFT_MAX_RANK] = {0};
    int64_t index[WEFT_MAX_RANK] = {0};
    wf_wide extent = 0;
    wf_wide lo = of->is_declared ? wf_solved_value(&prover->problem, &of->lo) : 0;
    wf_wide hi = of->is_declared ? wf_solved_value(&prover->problem, &of->hi) : 0;
    if (!wf_confirm(prover, iteration, access, at, index) ||
        !wf_term_evaluate(&prover->valuation, dimension->extent, &extent) ||
        (dimension->lo && (!wf_term_evaluate(&prover->valuation, dimension->lo, &lo) ||
                           !wf_term_evaluate(&prover->valuation, dimension->hi, &hi))))
        return;
    wf_wide place = index[d];
    if (place >= 0 && place < extent) {
        place -= of->is_periodic ? wf_floor_divide(place - lo, extent) * extent : 0;
        if (!of->is_declared || (place >= lo && place < hi))
            return;
    }
    wf_describe_stray_access(prover->summary, prover->kernel, prover->valuation.args, access->array,
                             access->writes, at, index);
    wf_workspace_fail(&prover->workspace, WEFT_ERR_ACCESS);
}

/* The solver knows only the bounds of an index such as i * i, and those are met at the corners. */
static void try_corners(wf_prover *prover, const wf_iteration *iteration,
                        const wf_element_access *access, uint32_t d, const limits *of)
{
    wf_problem *const problem = &prover->problem;
    const int32_t rank = prover->range->rank;
    if (access->index[d]->has_unknown || problem->is_too_large)
        return;
    for (uint32_t corner = 0; corner < 1U << rank && prover->budget > 0; corner++) {
        for (uint32_t k = 0; k < problem->unknowns; k++)
            problem->solution[k] = 0;
        for (int32_t e = 0; e < rank; e++)
            if (iteration->index[e].count)
                problem->solution[iteration->index[e].unknown[0]] =
                    corner >> e & 1 ? prover->range->dim[e].hi - 1 : prover->range->dim[e].lo;
        prover->budget -= access->path->depth + access->index[d]->depth;
        try_solution(prover, iteration, access, d, of);
    }
}

static wf_feasibility solve_on_path(wf_iteration *iteration, const wf_formula *goal,
                                    const wf_term *path)
{
    return wf_solve(iteration->problem,
                    goal == wf_never()
                        ? goal
                        : wf_both(iteration->problem, goal, wf_holds(iteration, path, true)));
}

static bool is_in_bounds(wf_prover *prover, const wf_element_access *access, uint32_t d)
{
    const wf_array *const array = access->array;
    const wf_dimension *const dimension = dimension_of(prover, array, d);
    const wf_form form = array->declared[d].form;
    if (form == WF_EXACT && access->index[d] == dimension->lo)
        return true; /* the launch has been refused if an exact subscript leaves the slice */
    wf_problem *const problem = wf_start_problem(prover);
    wf_iteration *const iteration = wf_iteration_new(problem, NULL);
    limits of = {.index = wf_linear_of(iteration, access->index[d]),
                 .extent = wf_linear_of(iteration, dimension->extent),
                 .is_periodic = form == WF_PERIODIC};
    of.is_declared = wf_declared_bounds(prover, iteration, array, d, &of.lo, &of.hi);
    const wf_feasibility verdict = solve_on_path(iteration, stray(problem, &of), access->path);
    if (verdict == WF_POSSIBLE)
        try_solution(prover, iteration, access, d, &of);
    if (verdict != WF_IMPOSSIBLE)
        try_corners(prover, iteration, access, d, &of);
    return verdict == WF_IMPOSSIBLE && (of.is_declared || form == WF_ALL);
}

/* An index one past the end is right in an address, so a launch is never refused for this. */
static bool is_in_element(wf_prover *prover, const wf_inner_index *inner)
{
    wf_problem *const problem = wf_start_problem(prover);
    wf_iteration *const iteration = wf_iteration_new(problem, NULL);
    const wf_linear index = wf_linear_of(iteration, inner->index);
    const wf_linear length = {.constant = inner->site->operand[0]->type->length};
    return solve_on_path(iteration, outside(problem, &index, &(wf_linear){0}, &length),
                         inner->path) == WF_IMPOSSIBLE;
}

static uint64_t guard_bit(const wf_body_summary *summary, const wf_expr *site)
{
    return UINT64_C(1) << (summary->sites[site->id].guard - 1);
}

void wf_prove_bounds(wf_prover *prover)
{
    const wf_body_summary *const summary = prover->summary;
    wf_proof *const proof = prover->proof;
    for (uint32_t k = 0; k < summary->program->array_count; k++)
        for (uint32_t d = 0; d < summary->program->arrays[k].rank; d++)
            proof->widened |= (uint32_t)(summary->program->arrays[k].escapes &&
                                         wf_is_uncheckable(&summary->program->arrays[k], d))
                              << k;
    for (uint32_t k = 0; k < summary->access_count; k++) {
        const wf_element_access *const access = &summary->accesses[k];
        const wf_array *const array = access->array;
        for (uint32_t d = 0; d < array->rank; d++) {
            const wf_element_access *const twin = access - access->twin[d];
            if ((twin != access && !(proof->guarded & guard_bit(summary, twin->site))) ||
                is_in_bounds(prover, access, d))
                continue;
            proof->widened |= (uint32_t)wf_is_uncheckable(array, d)
                              << wf_array_number(summary->program, array);
            proof->guarded |= guard_bit(summary, access->site);
        }
    }
    for (uint32_t k = 0; k < summary->inner_count; k++) {
        const uint64_t bit = guard_bit(summary, summary->inner[k].site);
        if (!(proof->guarded & bit) && !is_in_element(prover, &summary->inner[k]))
            proof->guarded |= bit;
    }
}
