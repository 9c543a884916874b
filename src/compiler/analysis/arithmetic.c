/* C's operators on linear sums. Each definition holds for some value of its new unknowns, whatever
 * the operands are. So one for an operation that an iteration never reaches does no harm. */
#include <string.h>

#include "compiler/analysis/problem.h"

enum { LARGEST_SHIFT = 39, MAX_RUNS_OF_BITS = 3 };

typedef struct wf_quotient {
    struct wf_quotient *next;
    wf_linear dividend, value, remainder;
    wf_wide divisor;
    bool rounds_down;
} quotient;

static wf_linear constant(wf_wide value)
{
    return (wf_linear){.constant = value};
}

static const wf_formula *compare(wf_problem *problem, const wf_linear *sum, wf_operator op,
                                 wf_wide value)
{
    return wf_compare(problem, sum, op, &(wf_linear){.constant = value});
}

static void define(wf_problem *problem, const wf_formula *formula)
{
    problem->definitions = wf_both(problem, problem->definitions, formula);
}

static bool are_equal(const wf_linear *a, const wf_linear *b)
{
    return a->constant == b->constant && a->count == b->count &&
           memcmp(a->unknown, b->unknown, a->count) == 0 &&
           memcmp(a->factor, b->factor, a->count * sizeof *a->factor) == 0;
}

static wf_wide divided(wf_wide a, wf_wide b, bool rounds_down)
{
    return rounds_down || a >= 0 ? wf_floor_divide(a, b) : -wf_floor_divide(-a, b);
}

/* For a positive divisor. C's division rounds towards zero, and a shift or a mask rounds down. */
static const quotient *divide(wf_problem *problem, const wf_linear *a, wf_wide divisor,
                              bool rounds_down)
{
    const wf_bounds of_a = wf_bounds_of(problem, a);
    rounds_down |= of_a.least >= 0;
    for (const quotient *known = problem->quotients; known; known = known->next)
        if (known->divisor == divisor && known->rounds_down == rounds_down &&
            are_equal(&known->dividend, a))
            return known;
    quotient *const made = WF_NEW(problem->workspace, quotient, 1);
    made->next = problem->quotients;
    made->dividend = made->value = *a;
    made->divisor = divisor;
    made->rounds_down = rounds_down;
    problem->quotients = made;
    if (divisor == 1)
        return made;
    made->value = wf_new_unknown(problem, divided(of_a.least, divisor, rounds_down),
                                 divided(of_a.greatest, divisor, rounds_down));
    const wf_linear rest = wf_linear_sum(problem, *a, &made->value, -divisor, 0);
    if (!made->value.count) {
        made->remainder = rest;
        return made;
    }
    made->remainder = wf_new_unknown(problem, rounds_down ? 0 : 1 - divisor, divisor - 1);
    define(problem, wf_compare(problem, &rest, WF_EQUAL, &made->remainder));
    if (!rounds_down)
        define(problem, wf_either(problem,
                                  wf_both(problem, compare(problem, a, WF_GREATER_EQUAL, 0),
                                          compare(problem, &made->remainder, WF_GREATER_EQUAL, 0)),
                                  wf_both(problem, compare(problem, a, WF_LESS, 0),
                                          compare(problem, &made->remainder, WF_LESS_EQUAL, 0))));
    return made;
}

wf_linear wf_linear_modulo(wf_problem *problem, const wf_linear *a, wf_wide period)
{
    return divide(problem, a, period, true)->remainder;
}

wf_linear wf_linear_choice(wf_problem *problem, const wf_formula *holds, const wf_linear *yes,
                           const wf_formula *fails, const wf_linear *no)
{
    const wf_bounds first = wf_bounds_where(problem, yes, holds);
    const wf_bounds second = wf_bounds_where(problem, no, fails);
    const wf_linear value = wf_new_unknown(problem, wf_lesser(first.least, second.least),
                                           wf_greater(first.greatest, second.greatest));
    define(problem,
           wf_either(problem, wf_both(problem, holds, wf_compare(problem, &value, WF_EQUAL, yes)),
                     wf_both(problem, fails, wf_compare(problem, &value, WF_EQUAL, no))));
    return value;
}

/* A value that is at most one period out of range wraps exactly. One further out may give anything.
 */
wf_linear wf_linear_wrap(wf_problem *problem, const wf_linear *a, const wf_type *type)
{
    const wf_wide lowest = wf_least_of(type);
    const wf_wide highest = wf_greatest_of(type);
    const wf_wide period = highest - lowest + 1;
    const wf_bounds of_a = wf_bounds_of(problem, a);
    const wf_wide turns = wf_floor_divide(of_a.least - lowest, period);
    if (of_a.greatest - turns * period <= highest)
        return wf_linear_sum(problem, *a, &(wf_linear){0}, 0, -turns * period);
    const wf_linear value = wf_new_unknown(problem, lowest, highest);
    const wf_formula *cases = wf_either(problem, compare(problem, a, WF_LESS, lowest - period),
                                        compare(problem, a, WF_GREATER, highest + period));
    static const int32_t shifts[] = {1, -1, 0};
    for (size_t k = 0; k < WF_COUNT(shifts); k++) {
        wf_linear moved = *a;
        moved.constant += shifts[k] * period;
        cases = wf_either(problem, wf_compare(problem, &value, WF_EQUAL, &moved), cases);
    }
    define(problem, cases);
    return value;
}

static wf_linear anything(wf_problem *problem)
{
    return wf_new_unknown(problem, -WF_BEYOND_64_BITS, WF_BEYOND_64_BITS);
}

/* Each run of ones in a mask is a remainder of a quotient. Returns false if it has too many. */
static bool mask_bits(wf_problem *problem, const wf_linear *a, wf_wide mask, wf_linear *result)
{
    const wf_bounds of_a = wf_bounds_of(problem, a);
    int32_t edges[2 * MAX_RUNS_OF_BITS];
    int32_t count = 0;
    for (int32_t bit = 0; mask >> bit != -(count % 2); bit++) {
        if (of_a.least >= 0 && !(of_a.greatest >> bit))
            break;
        if ((mask >> bit & 1) == count % 2)
            continue;
        if (count == 2 * MAX_RUNS_OF_BITS || bit > LARGEST_SHIFT)
            return false;
        edges[count++] = bit;
    }
    wf_linear above = *a;
    *result = constant(0);
    for (int32_t k = 0, done = 0; k < count; done = edges[k++]) {
        const quotient *const split =
            divide(problem, &above, (wf_wide)1 << (edges[k] - done), true);
        if (k % 2)
            *result = wf_linear_sum(problem, *result, &split->remainder, (wf_wide)1 << done, 0);
        above = split->value;
    }
    if (count % 2)
        *result = wf_linear_sum(problem, *result, &above, (wf_wide)1 << edges[count - 1], 0);
    return true;
}

/* Whether `high` has only zeros where `low` may have ones. */
static bool are_disjoint(const wf_linear *high, wf_bounds low)
{
    uint64_t bits = (uint64_t)high->constant;
    for (uint32_t k = 0; k < high->count; k++)
        bits |= (uint64_t)high->factor[k];
    return low.least >= 0 && low.greatest < (bits & -bits);
}

/* All three follow from a & b, since a + b is (a | b) + (a & b), and is (a ^ b) + 2 * (a & b). */
static wf_linear bitwise(wf_problem *problem, wf_operator op, const wf_linear *a,
                         const wf_linear *b)
{
    const wf_bounds x = wf_bounds_of(problem, a);
    const wf_bounds y = wf_bounds_of(problem, b);
    const bool is_natural = x.least >= 0 && y.least >= 0;
    if (are_disjoint(a, y) || are_disjoint(b, x))
        return op == WF_BIT_AND ? constant(0) : wf_linear_sum(problem, *a, b, 1, 0);
    wf_linear common;
    const bool is_exact = !b->count && mask_bits(problem, a, b->constant, &common);
    if (!is_exact)
        common = is_natural     ? wf_new_unknown(problem, 0, wf_lesser(x.greatest, y.greatest))
                 : x.least >= 0 ? wf_new_unknown(problem, 0, x.greatest)
                 : y.least >= 0 ? wf_new_unknown(problem, 0, y.greatest)
                                : anything(problem);
    if (!is_exact && is_natural)
        define(problem, wf_both(problem, wf_compare(problem, &common, WF_LESS_EQUAL, a),
                                wf_compare(problem, &common, WF_LESS_EQUAL, b)));
    if (op == WF_BIT_AND)
        return common;
    const wf_linear sum = wf_linear_sum(problem, wf_linear_sum(problem, *a, b, 1, 0), &common,
                                        op == WF_BIT_OR ? -1 : -2, 0);
    if (!is_natural)
        return sum;
    wf_wide ones = 0;
    while (ones < wf_greater(x.greatest, y.greatest))
        ones = 2 * ones + 1;
    const wf_linear value = wf_new_unknown(problem, 0, ones);
    define(problem, wf_compare(problem, &value, WF_EQUAL, &sum));
    return value;
}

static wf_linear product(wf_problem *problem, wf_bounds x, wf_bounds y)
{
    const wf_wide factors[2][2] = {{x.least, x.greatest}, {y.least, y.greatest}};
    wf_bounds hull = {WF_BEYOND_64_BITS, -WF_BEYOND_64_BITS};
    for (size_t corner = 0; corner < 4; corner++) {
        wf_wide value = 0;
        if (__builtin_mul_overflow(factors[0][corner / 2], factors[1][corner % 2], &value) ||
            value < -WF_BEYOND_64_BITS || value > WF_BEYOND_64_BITS)
            return anything(problem);
        hull = (wf_bounds){wf_lesser(hull.least, value), wf_greater(hull.greatest, value)};
    }
    return wf_new_unknown(problem, hull.least, hull.greatest);
}

/* An operation that is not linear has only bounds. */
static wf_linear bounded(wf_problem *problem, wf_operator op, const wf_linear *a,
                         const wf_linear *b)
{
    const wf_bounds x = wf_bounds_of(problem, a);
    const wf_bounds y = wf_bounds_of(problem, b);
    if (op == WF_MULTIPLY)
        return product(problem, x, y);
    if (op == WF_SHIFT_LEFT)
        return y.least < 0 || y.greatest > 64
                   ? anything(problem)
                   : product(problem, x,
                             (wf_bounds){(wf_wide)1 << y.least, (wf_wide)1 << y.greatest});
    if (x.least < 0 || (op == WF_DIVIDE && y.least < 0))
        return anything(problem);
    const wf_linear value = wf_new_unknown(problem, 0, x.greatest);
    define(problem, wf_compare(problem, &value, WF_LESS_EQUAL, a));
    if (op == WF_REMAINDER)
        define(problem, wf_either(problem, wf_compare(problem, &value, WF_LESS, b),
                                  compare(problem, b, WF_LESS_EQUAL, 0)));
    return value;
}

static bool is_small_constant(const wf_linear *a)
{
    return !a->count && a->constant > -WF_LARGEST_FACTOR && a->constant < WF_LARGEST_FACTOR;
}

wf_linear wf_linear_operation(wf_problem *problem, wf_operator op, const wf_linear *a,
                              const wf_linear *b)
{
    const bool is_bitwise = op >= WF_BIT_AND && op <= WF_BIT_XOR;
    if (op == WF_ADD || op == WF_SUBTRACT)
        return wf_linear_sum(problem, *a, b, op == WF_ADD ? 1 : -1, 0);
    if ((op == WF_MULTIPLY || is_bitwise) && !a->count && b->count)
        return wf_linear_operation(problem, op, b, a);
    if (is_bitwise)
        return bitwise(problem, op, a, b);
    const bool is_shift = op == WF_SHIFT_LEFT || op == WF_SHIFT_RIGHT;
    if (op == WF_SHIFT_RIGHT && !b->count && b->constant > LARGEST_SHIFT && b->constant < 64) {
        const wf_linear part = wf_linear_operation(problem, op, a, &(wf_linear){.constant = 32});
        return wf_linear_operation(problem, op, &part, &(wf_linear){.constant = b->constant - 32});
    }
    if (!is_small_constant(b) || (is_shift && (b->constant < 0 || b->constant > LARGEST_SHIFT)))
        return bounded(problem, op, a, b);
    const wf_wide n = is_shift ? (wf_wide)1 << b->constant : b->constant;
    if (op == WF_MULTIPLY || op == WF_SHIFT_LEFT) {
        wf_linear scaled;
        return wf_linear_add(&scaled, &(wf_linear){0}, a, n)
                   ? scaled
                   : product(problem, wf_bounds_of(problem, a), (wf_bounds){n, n});
    }
    if (!n)
        return anything(problem);
    const quotient *const split = divide(problem, a, n < 0 ? -n : n, is_shift);
    return op == WF_REMAINDER
               ? split->remainder
               : wf_linear_sum(problem, constant(0), &split->value, n < 0 ? -1 : 1, 0);
}
