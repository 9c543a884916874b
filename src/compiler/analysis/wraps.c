/* Finds the wraps of a body, and proves where they do nothing. A loop without them is one that a
 * compiler can vectorise, and a GPU has no instruction for a remainder. A test for a boundary,
 * which decides whether an access happens, is treated like a wrap. */
#include "compiler/analysis/interpreter.h"
#include "compiler/analysis/prover.h"

/* Generated code repeats the text of a wrap, so that must be short. */
enum { LARGEST_WRAP = 16, MAX_WRAPS = 1024, WIDEST_MARGIN = 8 };

/* A shorter launch does not repay the time that generated code takes to compile. */
enum { FEWEST_ITERATIONS = 8192, FEWEST_FOR_BOUNDARY_TESTS = 1 << 18 };
enum { FEWEST_IN_TEXT_KERNEL = 2048 };

void wf_record_wrap(wf_interpreter *in, wf_index_wrap wrap)
{
    wf_body_summary *const summary = in->summary;
    const wf_expr *const site = wrap.site;
    if ((site->op != WF_REMAINDER && site->op != WF_BIT_AND && !wf_is_comparison(site->op)) ||
        !wf_is_reached(in) || (in->is_dry && !in->described))
        return;
    bool *const is_no_wrap = &summary->sites[site->id].is_no_wrap;
    *is_no_wrap |= in->described || site->has_effects || site->size > LARGEST_WRAP ||
                   summary->wrap_count == MAX_WRAPS || !wf_is_integer(site->operand[0]->type) ||
                   wrap.a->has_unknown || wrap.b->has_unknown ||
                   (!wf_is_comparison(site->op) && !wf_term_is_uniform(wrap.b));
    if (*is_no_wrap)
        return;
    for (const wf_index_wrap *other = summary->wraps; other < summary->wraps + summary->wrap_count;
         other++)
        if (other->site == site && other->a == wrap.a && other->b == wrap.b &&
            other->path == wrap.path)
            return;
    summary->wraps =
        wf_workspace_grow(in->workspace, summary->wraps, summary->wrap_count, sizeof wrap);
    summary->wraps[summary->wrap_count++] = wrap;
}

static void mark(bool *is_marked, const wf_term *term)
{
    if (!term || is_marked[term->id])
        return;
    is_marked[term->id] = true;
    for (size_t k = 0; k < WF_COUNT(term->operand); k++)
        mark(is_marked, term->operand[k]);
}

static bool is_candidate(const wf_body_summary *summary, const wf_index_wrap *wrap,
                         const bool *is_marked)
{
    const wf_site *const site = &summary->sites[wrap->site->id];
    return !site->wrap && !site->is_no_wrap && wrap->value->indices && is_marked[wrap->value->id];
}

/* Numbers the sites of the tests for a boundary, from `sites` on. They matter only if one of them
 * keeps a compiler from vectorising the loop over the last index. */
static void find_boundary_tests(wf_interpreter *in, uint32_t count, uint8_t sites)
{
    wf_body_summary *const summary = in->summary;
    const wf_index_wrap *const end = summary->wraps + count;
    bool *const is_in_path = WF_NEW(in->workspace, bool, in->terms.count);
    for (uint32_t k = 0; k < summary->access_count; k++)
        mark(is_in_path, summary->accesses[k].path);
    uint32_t indices = 0;
    for (const wf_index_wrap *wrap = summary->wraps; wrap < end; wrap++)
        if (wf_is_comparison(wrap->site->op) && is_candidate(summary, wrap, is_in_path))
            indices |= wrap->value->indices;
    if (!(indices >> (in->program->rank - 1)))
        return;
    for (const wf_index_wrap *wrap = summary->wraps; wrap < end && sites < WF_MAX_WRAP_SITES;
         wrap++)
        if (wf_is_comparison(wrap->site->op) && is_candidate(summary, wrap, is_in_path))
            summary->sites[wrap->site->id].wrap = ++sites;
}

void wf_find_wraps(wf_interpreter *in)
{
    wf_body_summary *const summary = in->summary;
    const uint32_t count = summary->is_complete && !in->program->is_team ? summary->wrap_count : 0;
    bool *const is_in_subscript = WF_NEW(in->workspace, bool, in->terms.count);
    for (uint32_t k = 0; k < summary->access_count && count; k++)
        for (uint32_t d = 0; d < WEFT_MAX_RANK; d++)
            mark(is_in_subscript, summary->accesses[k].index[d]);
    uint8_t sites = 0;
    for (uint32_t k = 0; k < count && sites < WF_MAX_WRAP_SITES; k++)
        if (is_candidate(summary, &summary->wraps[k], is_in_subscript))
            summary->sites[summary->wraps[k].site->id].wrap = ++sites;
    summary->subscript_wrap_count = sites;
    if (count && !summary->has_long_loop)
        find_boundary_tests(in, count, sites);
    summary->wrap_count = 0;
    for (uint32_t k = 0; k < count; k++)
        if (summary->sites[summary->wraps[k].site->id].wrap)
            summary->wraps[summary->wrap_count++] = summary->wraps[k];
}

/* The divisor of a remainder, or of a mask that is one less than a power of two. Else 0. */
static wf_wide divisor_of(wf_prover *prover, const wf_index_wrap *wrap)
{
    wf_wide b = 0;
    if (!wf_term_evaluate(&prover->valuation, wrap->b, &b) || b < 1 || b > INT32_MAX / 4)
        return 0;
    return wrap->site->op == WF_REMAINDER ? b : b & (b + 1) ? 0 : b + 1;
}

/* Whether a comparison always has the truth `least`. For another wrap, whether its quotient is
 * always from `least` to `greatest`, where C rounds a small negative one to zero. */
static bool has_outcome(wf_prover *prover, const wf_index_wrap *wrap, int32_t least,
                        int32_t greatest)
{
    wf_problem *const problem = wf_start_problem(prover);
    wf_iteration *const iteration = wf_iteration_new(problem, NULL);
    const wf_formula *differs = NULL;
    if (wf_is_comparison(wrap->site->op)) {
        differs = least < 2 ? wf_holds(iteration, wrap->value, !least) : NULL;
    } else {
        const wf_wide divisor = divisor_of(prover, wrap);
        if (!divisor)
            return false;
        const wf_linear a = wf_linear_of(iteration, wrap->a);
        const wf_linear lo = {.constant = least || wrap->site->op != WF_REMAINDER ? least * divisor
                                                                                  : 1 - divisor};
        differs = wf_either(problem, wf_compare(problem, &a, WF_LESS, &lo),
                            wf_compare(problem, &a, WF_GREATER_EQUAL,
                                       &(wf_linear){.constant = (greatest + 1) * divisor}));
    }
    return differs == wf_never() ||
           wf_solve(problem, wf_both(problem, differs, wf_holds(iteration, wrap->path, true))) ==
               WF_IMPOSSIBLE;
}

static bool all_have_outcome(wf_prover *prover, uint32_t site, int32_t least, int32_t greatest)
{
    const wf_body_summary *const summary = prover->summary;
    for (const wf_index_wrap *wrap = summary->wraps; wrap < summary->wraps + summary->wrap_count;
         wrap++)
        if (summary->sites[wrap->site->id].wrap == site + 1 &&
            !has_outcome(prover, wrap, least, greatest))
            return false;
    return true;
}

static void find_idle_wraps(wf_prover *prover, uint32_t sites)
{
    wf_proof *const proof = prover->proof;
    for (uint32_t site = 0; site < WF_MAX_WRAP_SITES; site++) {
        for (int32_t outcome = 0;
             sites >> site & 1 && !(proof->idle_wraps >> site & 1) && outcome < 3; outcome++) {
            if (!all_have_outcome(prover, site, outcome, outcome))
                continue;
            proof->idle_wraps |= 1U << site;
            proof->outcomes |= (uint64_t)outcome << 2 * site;
        }
    }
}

static bool are_still_idle(wf_prover *prover)
{
    for (uint32_t site = 0; site < WF_MAX_WRAP_SITES; site++) {
        const int32_t outcome = (int32_t)wf_outcome_of(prover->proof, site);
        if (prover->proof->idle_wraps >> site & 1 &&
            !all_have_outcome(prover, site, outcome, outcome))
            return false;
    }
    return true;
}

/* Moves one end of the interior out to that of the range, and then back in until the wraps are
 * idle. */
static void narrow_margin(wf_prover *prover, int64_t *end, int64_t outermost)
{
    const int64_t innermost = *end;
    for (*end = outermost; *end != innermost && !are_still_idle(prover);)
        *end += innermost > outermost ? 1 : -1;
}

/* Starts from the widest margins, and narrows each as far as the same wraps stay idle. */
static void find_interior(wf_prover *prover, uint32_t sites, uint32_t indices)
{
    const weft_box *const whole = prover->range;
    weft_box interior = *whole;
    for (int32_t d = 0; d < whole->rank; d++) {
        const int64_t margin =
            indices >> d & 1 ? wf_min(WIDEST_MARGIN, (whole->dim[d].hi - whole->dim[d].lo) / 4) : 0;
        interior.dim[d].lo += margin;
        interior.dim[d].hi -= margin;
    }
    prover->problem.range = &interior;
    find_idle_wraps(prover, sites);
    for (int32_t d = 0; d < whole->rank && prover->proof->idle_wraps; d++) {
        narrow_margin(prover, &interior.dim[d].lo, whole->dim[d].lo);
        narrow_margin(prover, &interior.dim[d].hi, whole->dim[d].hi);
        prover->interior[d] = interior.dim[d];
    }
    prover->problem.range = whole;
}

void wf_prove_wraps(wf_prover *prover)
{
    const wf_body_summary *const summary = prover->summary;
    double iterations = 1;
    for (int32_t d = 0; d < prover->range->rank; d++)
        iterations *= (double)(prover->range->dim[d].hi - prover->range->dim[d].lo);
    /* A kernel that was made from text is compiled anyway. */
    if (wf_is_from_text(prover->kernel) && iterations >= FEWEST_IN_TEXT_KERNEL)
        iterations = FEWEST_FOR_BOUNDARY_TESTS;
    uint32_t remainders = 0;
    uint32_t in_the_way = 0;
    uint32_t indices = 0;
    for (const wf_index_wrap *wrap = summary->wraps;
         wrap < summary->wraps + summary->wrap_count && iterations >= FEWEST_ITERATIONS; wrap++) {
        const uint32_t number = summary->sites[wrap->site->id].wrap;
        if (number > summary->subscript_wrap_count && iterations < FEWEST_FOR_BOUNDARY_TESTS)
            continue;
        const uint32_t bit = 1U << (number - 1);
        remainders |= wrap->site->op == WF_REMAINDER ? bit : 0;
        /* A compiler moves arithmetic on the other indices out of the loop, but not a branch. */
        if (wrap->value->indices >> (prover->range->rank - 1) || wf_is_comparison(wrap->site->op)) {
            in_the_way |= bit;
            indices |= wrap->value->indices;
        }
    }
    for (uint32_t site = 0; site < WF_MAX_WRAP_SITES; site++)
        if (remainders >> site & 1 && all_have_outcome(prover, site, 0, 2))
            prover->proof->short_remainders |= 1U << site;
    if (in_the_way)
        find_interior(prover, in_the_way, indices);
}
