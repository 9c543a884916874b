/* Guesses from its form how an index moves with the indices of the range. A poor guess only makes
 * the derived footprint wider. */
#include <stdlib.h>

#include "compiler/analysis/prover.h"

enum { MAX_VISITS = 256, SHORT_PERIOD = 8 };

#define STEEPEST (INT64_C(1) << 36)

typedef struct {
    wf_prover *prover;
    const int64_t *middle;
    int32_t visits;
    bool may_wrap;
} guesser;

static const wf_derived level = {.divisor = 1};

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return labs(a);
}

/* Gives (a + factor * b) / divisor, in its lowest terms. */
static wf_derived combine(const guesser *g, const wf_derived *a, const wf_derived *b,
                          wf_wide factor, wf_wide divisor)
{
    if (factor < -STEEPEST || factor > STEEPEST || divisor < 1 || divisor > STEEPEST ||
        divisor * a->divisor * b->divisor > STEEPEST)
        return level;
    wf_derived sum = {.divisor = (int64_t)divisor * a->divisor * b->divisor};
    int64_t common = sum.divisor;
    for (int32_t e = 0; e < g->prover->range->rank; e++) {
        const wf_wide slope = (wf_wide)a->slope[e] * b->divisor + factor * b->slope[e] * a->divisor;
        if (slope < -STEEPEST || slope > STEEPEST)
            return level;
        sum.slope[e] = (int64_t)slope;
        common = common > 1 ? common_divisor(common, sum.slope[e]) : 1;
    }
    for (int32_t e = 0; e < g->prover->range->rank && common > 1; e++)
        sum.slope[e] /= common;
    sum.divisor /= wf_max(common, 1);
    return sum;
}

/* How far the line moves over the range. */
static wf_wide travel(const guesser *g, const wf_derived *line)
{
    wf_wide sum = 0;
    for (int32_t e = 0; e < g->prover->range->rank; e++) {
        const struct weft_interval indices = g->prover->range->dim[e];
        sum += labs(line->slope[e]) * ((wf_wide)indices.hi - indices.lo - 1);
    }
    return wf_floor_divide(sum, line->divisor);
}

/* A remainder follows its dividend if that goes round about once, and else stays in place. */
static wf_derived remainder_of(guesser *g, const wf_derived *a, wf_wide period)
{
    g->may_wrap = true;
    return 2 * travel(g, a) < 3 * period - 2 ? *a : level;
}

static wf_derived with_uniform(guesser *g, wf_operator op, const wf_derived *a, wf_wide n)
{
    if (op == WF_SHIFT_LEFT || op == WF_SHIFT_RIGHT)
        n = n >= 0 && n < 64 ? (wf_wide)1 << n : 0;
    switch (op) {
    case WF_MULTIPLY:
    case WF_SHIFT_LEFT:
        return combine(g, &level, a, n, 1);
    case WF_DIVIDE:
    case WF_SHIFT_RIGHT:
        return n > SHORT_PERIOD && travel(g, a) < n ? level : combine(g, &level, a, 1, n);
    case WF_REMAINDER:
        return remainder_of(g, a, n);
    case WF_BIT_AND:
        if (n >= 0 && !(n & (n + 1)))
            return remainder_of(g, a, n + 1);
        return n < 0 || n > INT32_MAX / 2 ? *a : level;
    case WF_BIT_OR:
    case WF_BIT_XOR:
        return *a;
    default:
        return level;
    }
}

static wf_derived slopes_of(guesser *g, const wf_term *term);

static wf_derived slopes_of_operation(guesser *g, const wf_term *term)
{
    const wf_operator op = term->op;
    const bool commutes = op == WF_MULTIPLY || (op >= WF_BIT_AND && op <= WF_BIT_XOR);
    const bool swaps = commutes && !term->operand[0]->indices;
    const wf_derived a = slopes_of(g, term->operand[swaps]);
    const wf_term *const other = term->operand[!swaps];
    wf_wide n = 0;
    if (op == WF_NEGATE || op == WF_COMPLEMENT)
        return combine(g, &level, &a, -1, 1);
    if (op <= WF_SUBTRACT && !other->indices)
        return a;
    /* An | of two moving parts usually joins fields of bits. */
    if (op <= WF_SUBTRACT || (op == WF_BIT_OR && other->indices)) {
        const wf_derived b = slopes_of(g, other);
        return combine(g, &a, &b, op == WF_SUBTRACT ? -1 : 1, 1);
    }
    return other && wf_term_is_uniform(other) && wf_term_evaluate(&g->prover->valuation, other, &n)
               ? with_uniform(g, op, &a, n)
               : level;
}

/* A clamp or a wrap follows the side that moves, or else the side that the middle takes. */
static wf_derived slopes_of_choice(guesser *g, const wf_term *term)
{
    wf_wide holds = term->operand[1]->indices != 0;
    wf_wide sampled = 0;
    g->may_wrap = true;
    if (((holds && term->operand[2]->indices) || wf_term_is_uniform(term->operand[0])) &&
        wf_sample(g->prover, term->operand[0], g->middle, &sampled))
        holds = sampled;
    return slopes_of(g, term->operand[holds ? 1 : 2]);
}

static wf_derived slopes_of(guesser *g, const wf_term *term)
{
    wf_derived line = level;
    if (!term->indices || ++g->visits > MAX_VISITS)
        return line;
    if (term->kind == WF_TERM_OPERATION)
        return slopes_of_operation(g, term);
    if (term->kind == WF_TERM_SELECT)
        return slopes_of_choice(g, term);
    if (term->kind == WF_TERM_WRAP)
        return slopes_of(g, term->operand[0]);
    if (term->kind == WF_TERM_INDEX)
        line.slope[term->value] = 1;
    return line;
}

wf_derived wf_guess_slopes(wf_prover *prover, const wf_term *index, const int64_t *middle,
                           bool *may_wrap)
{
    guesser g = {prover, middle, 0, false};
    const wf_derived line = slopes_of(&g, index);
    *may_wrap |= g.may_wrap;
    prover->budget -= g.visits;
    return line;
}
