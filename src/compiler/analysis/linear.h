/* Systems of linear equations and inequalities over the integers, solved by Pugh's Omega test:
 * Fourier-Motzkin elimination, in which equations are eliminated exactly. That is what proves
 * arguments about parity. */
#ifndef WF_COMPILER_ANALYSIS_LINEAR_H
#define WF_COMPILER_ANALYSIS_LINEAR_H

#include "compiler/types.h"
#include "compiler/workspace.h"

enum { WF_MAX_UNKNOWNS = 64, WF_MAX_SUMMANDS = 12 };

/* With these limits on a factor and on an unknown, no sum overflows. */
#define WF_LARGEST_FACTOR (INT64_C(1) << 40)
#define WF_LARGEST_VALUE ((wf_wide)1 << 80)

/* The sum of a constant and of multiples of a few unknowns, in the order of their numbers. */
typedef struct {
    wf_wide constant;
    uint8_t count, unknown[WF_MAX_SUMMANDS];
    int64_t factor[WF_MAX_SUMMANDS]; /* none is zero */
} wf_linear;

/* Says that the sum is zero, or that it is at least zero. */
typedef struct {
    wf_linear sum;
    bool is_equation;
} wf_constraint;

typedef struct {
    const wf_constraint *const *constraints;
    uint32_t count, unknowns;
    const wf_wide *least, *greatest; /* of each unknown */
} wf_system;

typedef enum { WF_IMPOSSIBLE, WF_POSSIBLE, WF_UNDECIDED } wf_feasibility;

/* Sets `sum`, which is neither operand, to a + factor * b. Returns false if it gets too large. */
bool wf_linear_add(wf_linear *sum, const wf_linear *a, const wf_linear *b, wf_wide factor);

/* For b > 0. A division of 128 bits is several times slower than one of 64. */
static inline wf_wide wf_floor_divide(wf_wide a, wf_wide b)
{
    if (b == 1)
        return a;
    if (a == (int64_t)a && b == (int64_t)b)
        return (int64_t)a / (int64_t)b - ((int64_t)a % (int64_t)b < 0);
    return a / b - (a % b < 0);
}

/* For WF_POSSIBLE it sets `solution`, to small values where it has a choice. It takes a unit from
 * the budget for each constraint that it handles, and is undecided when none is left. */
wf_feasibility wf_linear_solve(wf_workspace *workspace, const wf_system *system, int64_t *budget,
                               wf_wide *solution);

#endif
