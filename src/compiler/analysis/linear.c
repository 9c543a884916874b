#include "compiler/analysis/linear.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ROWS = 192, MAX_SPLINTERS = 16, USUAL_BYTES = 8192 };

#define LARGEST_CONSTANT ((wf_wide)1 << 122)

/* A constraint, with a factor for each column of the system. */
typedef struct {
    wf_wide constant;
    bool is_equation;
    int64_t of[];
} row;

typedef struct {
    char *rows;
    uint32_t count;
} matrix;

typedef enum { ALWAYS, NEVER, DEPENDS } row_truth;

/* Rows come from `room` while that lasts, since most systems are tiny and malloc is not. */
typedef struct {
    uint32_t columns;
    size_t stride;
    int64_t *budget;
    wf_wide values[WF_MAX_UNKNOWNS]; /* by column */
    wf_arena overflow;
    bool lacks_memory;
    size_t used;
    alignas(row) char room[USUAL_BYTES];
} solver;

static bool add_multiple(wf_wide *sum, wf_wide factor, wf_wide value)
{
    wf_wide product = factor == 1 ? value : -value;
    return (factor == 1 || factor == -1 || !__builtin_mul_overflow(factor, value, &product)) &&
           !__builtin_add_overflow(*sum, product, sum) && *sum >= -LARGEST_CONSTANT &&
           *sum <= LARGEST_CONSTANT;
}

static bool add_to_factor(int64_t *sum, int64_t factor, int64_t value)
{
    int64_t product = 0;
    return !__builtin_mul_overflow(factor, value, &product) &&
           !__builtin_add_overflow(*sum, product, sum) && *sum >= -WF_LARGEST_FACTOR &&
           *sum <= WF_LARGEST_FACTOR;
}

bool wf_linear_add(wf_linear *sum, const wf_linear *a, const wf_linear *b, wf_wide factor)
{
    sum->constant = a->constant;
    sum->count = 0;
    if (!add_multiple(&sum->constant, factor, b->constant) ||
        (b->count && factor != (int64_t)factor))
        return false;
    for (uint32_t m = 0, n = 0; m < a->count || n < b->count;) {
        const uint8_t of_a = m < a->count ? a->unknown[m] : UINT8_MAX;
        const uint8_t of_b = n < b->count ? b->unknown[n] : UINT8_MAX;
        int64_t total = of_a <= of_b ? a->factor[m++] : 0;
        if (of_b <= of_a && !add_to_factor(&total, (int64_t)factor, b->factor[n++]))
            return false;
        if (!total)
            continue;
        if (sum->count == WF_MAX_SUMMANDS)
            return false;
        sum->unknown[sum->count] = of_a < of_b ? of_a : of_b;
        sum->factor[sum->count++] = total;
    }
    return true;
}

static row *row_at(const solver *s, matrix m, uint32_t k)
{
    return (row *)(void *)(m.rows + k * s->stride);
}

/* An empty matrix with zeroed room. Its `rows` is NULL if there is no room, or no budget. */
static matrix new_matrix(solver *s, uint32_t capacity)
{
    const size_t bytes = capacity * s->stride;
    *s->budget -= capacity;
    if (capacity > MAX_ROWS || *s->budget < 0)
        return (matrix){0};
    if (s->used + bytes <= sizeof s->room) {
        s->used += bytes;
        return (matrix){memset(s->room + s->used - bytes, 0, bytes), 0};
    }
    char *const rows = wf_arena_take(&s->overflow, bytes, alignof(row));
    s->lacks_memory |= !rows;
    return (matrix){rows, 0};
}

static row *append(const solver *s, matrix *m, const row *like)
{
    return memmove(row_at(s, *m, m->count++), like, s->stride);
}

static bool add_row(const solver *s, row *to, const row *from, int64_t factor)
{
    for (uint32_t k = 0; k < s->columns; k++)
        if (from->of[k] && !add_to_factor(&to->of[k], factor, from->of[k]))
            return false;
    return add_multiple(&to->constant, factor, from->constant);
}

static int64_t common_divisor(const solver *s, const row *r)
{
    int64_t divisor = 0;
    for (uint32_t k = 0; k < s->columns && divisor != 1; k++)
        for (int64_t other = labs(r->of[k]); other;) {
            const int64_t rest = divisor && other > 1 ? divisor % other : 0;
            divisor = other;
            other = rest;
        }
    return divisor;
}

static bool are_parallel(const solver *s, const row *a, const row *b, int64_t sign)
{
    uint32_t k = 0;
    while (k < s->columns && a->of[k] == sign * b->of[k])
        k++;
    return k == s->columns;
}

/* Adds a row, unless a parallel one can say both. Returns false if the two contradict. */
static bool keep(const solver *s, matrix *kept, const row *r)
{
    for (uint32_t k = 0; k < kept->count && !r->is_equation; k++) {
        row *const other = row_at(s, *kept, k);
        if (other->is_equation)
            continue;
        if (are_parallel(s, r, other, 1)) {
            other->constant = r->constant < other->constant ? r->constant : other->constant;
            return true;
        }
        if (r->constant + other->constant <= 0 && are_parallel(s, r, other, -1)) {
            other->is_equation = true;
            return r->constant + other->constant == 0;
        }
    }
    append(s, kept, r);
    return true;
}

/* Divides a row by the common divisor of its factors, which rounds an inequality to the integers.
 * Returns whether the row always holds, never holds, or depends on its unknowns. */
static row_truth normalise(const solver *s, row *r)
{
    const int64_t divisor = common_divisor(s, r);
    if (!divisor)
        return r->constant < 0 || (r->is_equation && r->constant) ? NEVER : ALWAYS;
    if (divisor == 1)
        return DEPENDS;
    const wf_wide quotient = wf_floor_divide(r->constant, divisor);
    if (r->is_equation && quotient * divisor != r->constant)
        return NEVER;
    r->constant = quotient;
    for (uint32_t c = 0; c < s->columns; c++)
        r->of[c] /= divisor;
    return DEPENDS;
}

/* Drops the rows that say nothing new. Returns false if they cannot all hold. */
static bool simplify(const solver *s, matrix *m)
{
    matrix kept = {m->rows, 0};
    for (uint32_t k = 0; k < m->count; k++) {
        row *const r = row_at(s, *m, k);
        const row_truth truth = normalise(s, r);
        if (truth == NEVER || (truth == DEPENDS && !keep(s, &kept, r)))
            return false;
    }
    *m = kept;
    return true;
}

/* The row's value without the term of one column. */
static wf_wide rest_of(const solver *s, const row *r, uint32_t column)
{
    wf_wide value = r->constant;
    for (uint32_t k = 0; k < s->columns; k++)
        value += k == column ? 0 : r->of[k] * s->values[k];
    return value;
}

static wf_feasibility set_value(solver *s, uint32_t column, wf_wide value)
{
    if (value < -WF_LARGEST_VALUE || value > WF_LARGEST_VALUE)
        return WF_UNDECIDED;
    s->values[column] = value;
    return WF_POSSIBLE;
}

static wf_wide nearest_to_zero(wf_wide least, wf_wide greatest)
{
    return least > 0 ? least : greatest < 0 ? greatest : 0;
}

static wf_feasibility solve(solver *s, matrix m);

/* Replaces the unknown with the smallest factor. If that factor is 1 or -1, the equation gives the
 * unknown. If not, a change of unknowns makes the other factors smaller, as in Euclid's algorithm.
 */
static wf_feasibility use_equation(solver *s, matrix m, const row *equation)
{
    uint32_t pivot = 0;
    for (uint32_t k = 0; k < s->columns; k++)
        if (equation->of[k] &&
            (!equation->of[pivot] || labs(equation->of[k]) < labs(equation->of[pivot])))
            pivot = k;
    const int64_t factor = equation->of[pivot];
    const matrix room = new_matrix(s, 1);
    if (!factor || !room.rows)
        return WF_UNDECIDED;
    const bool is_unit = labs(factor) == 1;
    row *const change = row_at(s, room, 0);
    change->constant = is_unit ? -equation->constant * factor : 0;
    for (uint32_t k = 0; k < s->columns; k++)
        change->of[k] = is_unit      ? -equation->of[k] * factor
                        : k == pivot ? 0
                                     : -(equation->of[k] / factor);
    *s->budget -= m.count;
    for (uint32_t k = 0; k < m.count; k++) {
        row *const r = row_at(s, m, k);
        if (r->of[pivot] && !add_row(s, r, change, r->of[pivot]))
            return WF_UNDECIDED;
    }
    const wf_feasibility verdict = solve(s, m);
    return verdict == WF_POSSIBLE
               ? set_value(s, pivot, (is_unit ? 0 : s->values[pivot]) + rest_of(s, change, pivot))
               : verdict;
}

/* The column whose elimination is exact, if there is one, and makes the fewest new rows. */
static uint32_t choose_column(const solver *s, matrix m, uint32_t *made)
{
    uint32_t best = 0;
    int64_t least_cost = INT64_MAX;
    for (uint32_t c = 0; c < s->columns; c++) {
        uint32_t bounds[2] = {0, 0};
        int64_t largest[2] = {1, 1};
        for (uint32_t k = 0; k < m.count; k++) {
            const int64_t factor = row_at(s, m, k)->of[c];
            bounds[factor > 0] += factor != 0;
            largest[factor > 0] = wf_max(largest[factor > 0], labs(factor));
        }
        const uint32_t pairs = bounds[0] * bounds[1];
        const int64_t cost = pairs + ((wf_min(largest[0], largest[1]) - 1) << 16);
        if (bounds[0] + bounds[1] && cost < least_cost) {
            least_cost = cost;
            best = c;
            *made = m.count - bounds[0] - bounds[1] + pairs;
        }
    }
    return best;
}

/* With the other columns fixed, takes the value nearest to zero that the rows allow. Returns
 * WF_IMPOSSIBLE if they allow no integer. */
static wf_feasibility choose_value(solver *s, matrix m, uint32_t column)
{
    wf_wide least = -LARGEST_CONSTANT;
    wf_wide greatest = LARGEST_CONSTANT;
    for (uint32_t k = 0; k < m.count; k++) {
        const row *const r = row_at(s, m, k);
        const int64_t factor = r->of[column];
        const wf_wide bound = factor ? wf_floor_divide(rest_of(s, r, column), labs(factor)) : 0;
        least = factor > 0 && -bound > least ? -bound : least;
        greatest = factor < 0 && bound < greatest ? bound : greatest;
    }
    return least > greatest ? WF_IMPOSSIBLE
                            : set_value(s, column, nearest_to_zero(least, greatest));
}

/* Solves the system without a column. In the real shadow some real number fits between each lower
 * and upper bound of that column, and in the dark shadow some integer is sure to. */
static wf_feasibility solve_shadow(solver *s, matrix m, uint32_t column, uint32_t made,
                                   bool is_dark)
{
    matrix next = new_matrix(s, made + 1);
    if (!next.rows)
        return WF_UNDECIDED;
    for (uint32_t k = 0; k < m.count; k++) {
        const row *const lower = row_at(s, m, k);
        const int64_t a = lower->of[column];
        if (!a)
            append(s, &next, lower);
        for (uint32_t n = 0; a > 0 && n < m.count; n++) {
            const row *const upper = row_at(s, m, n);
            const int64_t b = -upper->of[column];
            if (b <= 0)
                continue;
            row *const sum = row_at(s, next, next.count++);
            sum->constant = is_dark ? -(wf_wide)(a - 1) * (b - 1) : 0;
            if (!add_row(s, sum, lower, b) || !add_row(s, sum, upper, a))
                return WF_UNDECIDED;
        }
    }
    return solve(s, next);
}

/* A solution outside the dark shadow lies close to one of the column's lower bounds. */
static wf_feasibility solve_splinters(solver *s, matrix m, uint32_t column)
{
    int64_t b = 1;
    for (uint32_t k = 0; k < m.count; k++)
        b = wf_max(b, -row_at(s, m, k)->of[column]);
    for (uint32_t k = 0; k < m.count; k++) {
        const int64_t a = row_at(s, m, k)->of[column];
        const wf_wide farthest = a > 0 ? wf_floor_divide((wf_wide)a * b - a - b, b) : -1;
        if (farthest >= MAX_SPLINTERS)
            return WF_UNDECIDED;
        for (int32_t gap = 0; gap <= farthest; gap++) {
            const size_t used = s->used;
            matrix copy = new_matrix(s, m.count);
            if (!copy.rows)
                return WF_UNDECIDED;
            memcpy(copy.rows, m.rows, m.count * s->stride);
            copy.count = m.count;
            row_at(s, copy, k)->constant -= gap;
            row_at(s, copy, k)->is_equation = true;
            const wf_feasibility found = solve(s, copy);
            s->used = used;
            if (found != WF_IMPOSSIBLE)
                return found;
        }
    }
    return WF_IMPOSSIBLE;
}

static wf_feasibility eliminate(solver *s, matrix m)
{
    uint32_t made = 0;
    const uint32_t column = choose_column(s, m, &made);
    const size_t used = s->used;
    wf_feasibility verdict = solve_shadow(s, m, column, made, false);
    s->used = used;
    if (verdict != WF_POSSIBLE)
        return verdict;
    verdict = choose_value(s, m, column);
    if (verdict != WF_IMPOSSIBLE)
        return verdict;
    verdict = solve_shadow(s, m, column, made, true);
    s->used = used;
    return verdict == WF_POSSIBLE     ? choose_value(s, m, column)
           : verdict == WF_IMPOSSIBLE ? solve_splinters(s, m, column)
                                      : verdict;
}

static wf_feasibility solve(solver *s, matrix m)
{
    for (int32_t pass = 0; pass < 2; pass++) {
        /* Most impossible systems fail in their equations, which cost far less than the rest. */
        for (uint32_t k = m.count; k-- > 0;) {
            row *const r = row_at(s, m, k);
            const row_truth truth = r->is_equation ? normalise(s, r) : ALWAYS;
            if (truth != ALWAYS)
                return truth == NEVER ? WF_IMPOSSIBLE : use_equation(s, m, r);
        }
        if (!pass && !simplify(s, &m))
            return WF_IMPOSSIBLE;
    }
    return m.count ? eliminate(s, m) : WF_POSSIBLE;
}

/* For a constraint on one unknown. Returns false if no value is left. */
static bool narrow(const wf_constraint *constraint, wf_wide *least, wf_wide *greatest)
{
    const int64_t factor = constraint->sum.factor[0];
    for (int32_t sign = constraint->is_equation ? -1 : 1; sign <= 1; sign += 2) {
        const wf_wide bound = wf_floor_divide(sign * constraint->sum.constant, labs(factor));
        *least = sign * factor > 0 && -bound > *least ? -bound : *least;
        *greatest = sign * factor < 0 && bound < *greatest ? bound : *greatest;
    }
    return *least <= *greatest;
}

/* Only the unknowns that share a constraint with another need a column. */
typedef struct {
    wf_wide least[WF_MAX_UNKNOWNS], greatest[WF_MAX_UNKNOWNS];
    uint64_t linked;
    uint32_t links;
} presolved;

static bool presolve(const wf_system *system, presolved *p)
{
    memcpy(p->least, system->least, system->unknowns * sizeof *p->least);
    memcpy(p->greatest, system->greatest, system->unknowns * sizeof *p->greatest);
    p->linked = p->links = 0;
    for (uint32_t k = 0; k < system->count; k++) {
        const wf_constraint *const constraint = system->constraints[k];
        const wf_linear *const sum = &constraint->sum;
        if (sum->count == 1 &&
            !narrow(constraint, &p->least[sum->unknown[0]], &p->greatest[sum->unknown[0]]))
            return false;
        p->links += sum->count != 1;
        for (uint32_t n = 0; n < sum->count && sum->count > 1; n++)
            p->linked |= UINT64_C(1) << sum->unknown[n];
    }
    return true;
}

static wf_feasibility solve_linked(solver *s, const wf_system *system, const presolved *p,
                                   wf_wide *solution)
{
    uint8_t column_of[WF_MAX_UNKNOWNS] = {0};
    matrix m = new_matrix(s, p->links + 2 * s->columns);
    if (!m.rows)
        return WF_UNDECIDED;
    for (uint32_t k = 0, column = 0; k < system->unknowns; k++) {
        if (!(p->linked >> k & 1))
            continue;
        const bool is_fixed = p->least[k] == p->greatest[k];
        for (int32_t sign = is_fixed ? 1 : -1; sign <= 1; sign += 2) {
            row *const bound = row_at(s, m, m.count++);
            bound->is_equation = is_fixed;
            bound->constant = sign < 0 ? p->greatest[k] : -p->least[k];
            bound->of[column] = sign;
        }
        s->values[column] = 0;
        column_of[k] = (uint8_t)column++;
    }
    for (uint32_t k = 0; k < system->count; k++) {
        const wf_linear *const sum = &system->constraints[k]->sum;
        if (sum->count == 1)
            continue;
        row *const r = row_at(s, m, m.count++);
        r->constant = sum->constant;
        r->is_equation = system->constraints[k]->is_equation;
        for (uint32_t n = 0; n < sum->count; n++)
            r->of[column_of[sum->unknown[n]]] = sum->factor[n];
    }
    const wf_feasibility verdict = solve(s, m);
    for (uint32_t k = 0; k < system->unknowns; k++)
        solution[k] = p->linked >> k & 1 ? s->values[column_of[k]] : solution[k];
    return verdict;
}

wf_feasibility wf_linear_solve(wf_workspace *workspace, const wf_system *system, int64_t *budget,
                               wf_wide *solution)
{
    presolved p;
    *budget -= system->count + 1;
    if (*budget < 0)
        return WF_UNDECIDED;
    if (!presolve(system, &p))
        return WF_IMPOSSIBLE;
    for (uint32_t k = 0; k < system->unknowns; k++)
        solution[k] = nearest_to_zero(p.least[k], p.greatest[k]);
    if (!p.links)
        return WF_POSSIBLE;
    solver s; /* This is not zeroed: it is large, and most systems use little of it. */
    s.columns = (uint32_t)__builtin_popcountll(p.linked);
    s.stride = wf_align(offsetof(row, of) + s.columns * sizeof(int64_t), alignof(row));
    s.budget = budget;
    s.overflow = (wf_arena){0};
    s.lacks_memory = false;
    s.used = 0;
    const wf_feasibility verdict = solve_linked(&s, system, &p, solution);
    wf_arena_free(&s.overflow);
    if (s.lacks_memory)
        wf_workspace_fail(workspace, WEFT_ERR_NO_MEMORY);
    return verdict;
}
