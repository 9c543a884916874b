/* Formulas, and the search for a solution. It solves the linear constraints that must hold, and
 * splits an alternative only when that solution fails both of its sides. */
#include "compiler/analysis/problem.h"

enum { MAX_SYSTEMS = 256, MAX_ATOMS = 256, MAX_ALTERNATIVES = 256, MAX_VISITS = 1 << 14 };
enum { MAX_TIGHTENINGS = 16 };

const wf_formula *wf_never(void)
{
    static const wf_formula never = {.kind = WF_NEVER};
    return &never;
}

static const wf_formula *pair(wf_problem *problem, wf_formula_kind kind, const wf_formula *first,
                              const wf_formula *second)
{
    wf_formula *const formula = WF_NEW(problem->workspace, wf_formula, 1);
    formula->kind = kind;
    formula->first = first;
    formula->second = second;
    return formula;
}

const wf_formula *wf_both(wf_problem *problem, const wf_formula *a, const wf_formula *b)
{
    if (!a || b == wf_never())
        return b;
    return !b || a == wf_never() ? a : pair(problem, WF_BOTH, a, b);
}

const wf_formula *wf_either(wf_problem *problem, const wf_formula *a, const wf_formula *b)
{
    if (!a || b == wf_never())
        return a;
    return !b || a == wf_never() ? b : pair(problem, WF_EITHER, a, b);
}

wf_bounds wf_bounds_of(const wf_problem *problem, const wf_linear *sum)
{
    wf_bounds bounds = {sum->constant, sum->constant};
    for (uint32_t k = 0; k < sum->count; k++) {
        const int64_t factor = sum->factor[k];
        const wf_wide least = problem->least[sum->unknown[k]];
        const wf_wide greatest = problem->greatest[sum->unknown[k]];
        bounds.least += factor == 1 ? least : factor * (factor > 0 ? least : greatest);
        bounds.greatest += factor == 1 ? greatest : factor * (factor > 0 ? greatest : least);
    }
    return bounds;
}

/* Where g >= 0, a sum is at least sum - g and at most sum + g, in which unknowns may cancel. */
static void tighten(const wf_problem *problem, const wf_linear *sum, const wf_formula *formula,
                    wf_bounds *bounds, int32_t *visits)
{
    if (!formula || --*visits < 0)
        return;
    if (formula->kind == WF_BOTH) {
        tighten(problem, sum, formula->second, bounds, visits);
        tighten(problem, sum, formula->first, bounds, visits);
    }
    for (int32_t sign = -1; sign <= 1 && formula->kind == WF_ATOM; sign += 2) {
        wf_linear moved;
        if (!wf_linear_add(&moved, sum, &formula->atom.sum, sign))
            continue;
        const wf_bounds found = wf_bounds_of(problem, &moved);
        if (sign < 0 || formula->atom.is_equation)
            bounds->least = wf_greater(bounds->least, found.least);
        if (sign > 0 || formula->atom.is_equation)
            bounds->greatest = wf_lesser(bounds->greatest, found.greatest);
    }
}

wf_bounds wf_bounds_where(const wf_problem *problem, const wf_linear *sum,
                          const wf_formula *formula)
{
    wf_bounds bounds = wf_bounds_of(problem, sum);
    int32_t visits = sum->count ? MAX_TIGHTENINGS : 0;
    tighten(problem, sum, formula, &bounds, &visits);
    return bounds.least <= bounds.greatest ? bounds : wf_bounds_of(problem, sum);
}

const wf_formula *wf_compare(wf_problem *problem, const wf_linear *a, wf_operator op,
                             const wf_linear *b)
{
    if (op == WF_NOT_EQUAL)
        return wf_either(problem, wf_compare(problem, a, WF_LESS, b),
                         wf_compare(problem, a, WF_GREATER, b));
    const bool is_below = op == WF_LESS || op == WF_LESS_EQUAL;
    wf_linear sum;
    problem->is_too_large |= !wf_linear_add(&sum, is_below ? b : a, is_below ? a : b, -1);
    if (problem->is_too_large)
        return NULL;
    sum.constant -= op == WF_LESS || op == WF_GREATER;
    const wf_bounds bounds = wf_bounds_of(problem, &sum);
    if (bounds.greatest < 0 || (op == WF_EQUAL && bounds.least > 0))
        return wf_never();
    if (bounds.least >= 0 && (op != WF_EQUAL || bounds.greatest == 0))
        return NULL;
    wf_formula *const formula = WF_NEW(problem->workspace, wf_formula, 1);
    formula->kind = WF_ATOM;
    formula->atom.sum = sum;
    formula->atom.is_equation = op == WF_EQUAL;
    return formula;
}

typedef struct {
    wf_problem *problem;
    const wf_constraint *atoms[MAX_ATOMS];
    const wf_formula *alternatives[MAX_ALTERNATIVES];
    bool is_split[MAX_ALTERNATIVES];
    uint32_t atom_count, alternative_count;
    int32_t systems, visits;
} search;

/* Returns false if there is no room for it. */
static bool assume(search *s, const wf_formula *formula)
{
    if (!formula)
        return true;
    if (formula->kind == WF_BOTH)
        return ++s->visits < MAX_VISITS && assume(s, formula->first) && assume(s, formula->second);
    if (s->atom_count == WF_COUNT(s->atoms) || s->alternative_count == MAX_ALTERNATIVES)
        return false;
    if (formula->kind == WF_ATOM) {
        s->atoms[s->atom_count++] = &formula->atom;
        return true;
    }
    s->is_split[s->alternative_count] = false;
    s->alternatives[s->alternative_count++] = formula;
    return true;
}

static bool is_satisfied(search *s, const wf_formula *formula)
{
    if (++s->visits > MAX_VISITS)
        return false;
    if (formula->kind == WF_BOTH)
        return is_satisfied(s, formula->first) && is_satisfied(s, formula->second);
    if (formula->kind == WF_EITHER)
        return is_satisfied(s, formula->first) || is_satisfied(s, formula->second);
    const wf_wide value = wf_solved_value(s->problem, &formula->atom.sum);
    return formula->atom.is_equation ? value == 0 : value >= 0;
}

static wf_feasibility explore(search *s, const wf_formula *formula)
{
    wf_problem *const problem = s->problem;
    if (++s->systems > MAX_SYSTEMS || *problem->budget < 0 || !assume(s, formula))
        return WF_UNDECIDED;
    const wf_system system = {s->atoms, s->atom_count, problem->unknowns, problem->least,
                              problem->greatest};
    const wf_feasibility verdict =
        wf_linear_solve(problem->workspace, &system, problem->budget, problem->solution);
    uint32_t next = 0;
    while (
        verdict != WF_IMPOSSIBLE && next < s->alternative_count &&
        (s->is_split[next] || (verdict == WF_POSSIBLE && is_satisfied(s, s->alternatives[next]))))
        next++;
    if (verdict == WF_IMPOSSIBLE || next == s->alternative_count)
        return verdict;
    const uint32_t atom_count = s->atom_count;
    const uint32_t alternative_count = s->alternative_count;
    const wf_formula *const sides[] = {s->alternatives[next]->first, s->alternatives[next]->second};
    wf_feasibility found = WF_IMPOSSIBLE;
    s->is_split[next] = true;
    for (size_t k = 0; k < WF_COUNT(sides) && found != WF_POSSIBLE; k++) {
        const wf_feasibility side = explore(s, sides[k]);
        found = side == WF_IMPOSSIBLE ? found : side;
        s->atom_count = atom_count;
        s->alternative_count = alternative_count;
    }
    s->is_split[next] = false;
    return found;
}

wf_feasibility wf_solve(wf_problem *problem, const wf_formula *goal)
{
    if (problem->is_too_large)
        return WF_UNDECIDED;
    goal = wf_both(problem, goal, problem->definitions);
    if (goal == wf_never())
        return WF_IMPOSSIBLE;
    search s; /* This is not zeroed: it is large, and most searches use little of it. */
    s.problem = problem;
    s.atom_count = s.alternative_count = 0;
    s.systems = s.visits = 0;
    const wf_feasibility verdict = explore(&s, goal);
    *problem->budget -= s.visits / 4;
    return verdict;
}
