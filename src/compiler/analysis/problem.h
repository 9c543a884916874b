/* Asks whether conditions on terms can hold in one launch.
 *
 * With the launch's arguments, terms become linear sums. A division, a choice or a wrap gets an
 * unknown of its own and a formula that defines it, and anything else that is not linear gets an
 * unknown with only its bounds. So WF_IMPOSSIBLE is a proof, while a solution has to be confirmed
 * by evaluating the terms. */
#ifndef WF_COMPILER_ANALYSIS_PROBLEM_H
#define WF_COMPILER_ANALYSIS_PROBLEM_H

#include "compiler/analysis/linear.h"
#include "compiler/analysis/terms.h"

typedef struct wf_formula wf_formula;
typedef struct wf_problem wf_problem;

/* One iteration, at one moment. A problem about a conflict has two. */
typedef struct {
    wf_problem *problem;
    struct wf_translation *translations[16];
    wf_linear index[];
} wf_iteration;

struct wf_problem {
    wf_workspace *workspace;
    wf_valuation *valuation; /* for the uniform terms */
    const weft_box *range;
    uint32_t unknowns;
    wf_wide least[WF_MAX_UNKNOWNS], greatest[WF_MAX_UNKNOWNS];
    const wf_formula *definitions;
    struct wf_quotient *quotients;
    uint32_t nesting;  /* of the operations that are not linear, around the term in hand */
    bool is_too_large; /* so its sums mean nothing, and it is undecided */
    int64_t *budget;   /* of terms and constraints, for all problems of a launch */
    wf_wide solution[WF_MAX_UNKNOWNS];
};

/* Any iteration of the range, or with `same` that one's indices at another moment. */
wf_iteration *wf_iteration_new(wf_problem *problem, const wf_iteration *same);

wf_linear wf_new_unknown(wf_problem *problem, wf_wide least, wf_wide greatest);
wf_linear wf_linear_of(wf_iteration *iteration, const wf_term *term);

/* Gives a + factor * b + constant. */
wf_linear wf_linear_sum(wf_problem *problem, wf_linear a, const wf_linear *b, wf_wide factor,
                        wf_wide constant);

/* For a positive period: a number from 0 to one less than that. */
wf_linear wf_linear_modulo(wf_problem *problem, const wf_linear *a, wf_wide period);

/* Gives a loop's counter a value, before any term with it is used. */
void wf_bind_counter(wf_iteration *iteration, const wf_term *counter, const wf_linear *value);

/* Formulas. NULL is one that always holds. */
const wf_formula *wf_holds(wf_iteration *iteration, const wf_term *condition, bool is_true);
const wf_formula *wf_compare(wf_problem *problem, const wf_linear *a, wf_operator op,
                             const wf_linear *b);
const wf_formula *wf_both(wf_problem *problem, const wf_formula *a, const wf_formula *b);
const wf_formula *wf_either(wf_problem *problem, const wf_formula *a, const wf_formula *b);
const wf_formula *wf_never(void);

typedef struct {
    wf_wide least, greatest;
} wf_bounds;

/* What the bounds of the unknowns alone say about a sum. The second also looks at the constraints
 * of a formula that holds, one at a time. Both are quick, and may be far too wide. */
wf_bounds wf_bounds_of(const wf_problem *problem, const wf_linear *sum);
wf_bounds wf_bounds_where(const wf_problem *problem, const wf_linear *sum,
                          const wf_formula *formula);

wf_feasibility wf_solve(wf_problem *problem, const wf_formula *goal);

/* After WF_POSSIBLE. The second makes the valuation that of the iteration, whose indices it sets.
 */
wf_wide wf_solved_value(const wf_problem *problem, const wf_linear *sum);
void wf_enter_solution(const wf_iteration *iteration, int64_t *at);

/* ---- For the files of this module. */

typedef enum { WF_NEVER, WF_ATOM, WF_BOTH, WF_EITHER } wf_formula_kind;

struct wf_formula {
    wf_formula_kind kind;
    const wf_formula *first, *second;
    wf_constraint atom;
};

/* No integer of 64 bits lies beyond this, and a wrap takes back what does. */
#define WF_BEYOND_64_BITS ((wf_wide)1 << 66)

wf_linear wf_linear_operation(wf_problem *problem, wf_operator op, const wf_linear *a,
                              const wf_linear *b);
wf_linear wf_linear_wrap(wf_problem *problem, const wf_linear *a, const wf_type *type);

/* One of the two formulas always holds, and neither is wf_never(). */
wf_linear wf_linear_choice(wf_problem *problem, const wf_formula *holds, const wf_linear *yes,
                           const wf_formula *fails, const wf_linear *no);

#endif
