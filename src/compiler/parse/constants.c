/* Variables of constant storage. The initializer of each is turned into its leaves: the scalars
 * that it sets, in the order of their places. The analyses look values up in that list, and the
 * emitter writes it. */
#include <complex.h>
#include <stdlib.h>

#include "compiler/compiler.h"
#include "compiler/fold.h"
#include "compiler/parse/parser.h"

typedef struct {
    wf_parser *p;
    wf_variable *constant;
} flattener;

static bool fold_complex(const wf_expr *expr, double complex *value)
{
    long double real = 0;
    if (!wf_is_complex(expr->type)) {
        const bool is_constant = wf_fold_real(expr, &real);
        *value = (double)real;
        return is_constant;
    }
    if (expr->kind == WF_EXPR_VARIABLE)
        return expr->variable->init && fold_complex(expr->variable->init->value, value);
    double complex of[2] = {0, 0};
    for (uint32_t k = 0; k < expr->count; k++)
        if (k == WF_COUNT(of) || !fold_complex(expr->operand[k], &of[k]))
            return false;
    if (expr->kind == WF_EXPR_REAL)
        *value = __builtin_complex(0.0, (double)expr->real);
    else if (expr->kind == WF_EXPR_BUILTIN && wf_is_real(expr->operand[0]->type))
        *value = __builtin_complex(creal(of[0]), creal(of[1]));
    else if (expr->kind == WF_EXPR_CONVERT || expr->kind == WF_EXPR_UNARY)
        *value = expr->kind == WF_EXPR_UNARY ? -of[0] : of[0];
    else if (expr->kind == WF_EXPR_BINARY && expr->op <= WF_SUBTRACT)
        *value = expr->op == WF_ADD ? of[0] + of[1] : of[0] - of[1];
    else if (expr->kind == WF_EXPR_BINARY && expr->op <= WF_DIVIDE)
        *value = expr->op == WF_MULTIPLY ? of[0] * of[1] : of[0] / of[1];
    else
        return false;
    if (expr->type->kind == WF_COMPLEX_FLOAT)
        *value = (float complex) * value;
    return true;
}

static void find_what_varies(void *found, const wf_expr *expr)
{
    *(bool *)found |= expr->array || expr->kind == WF_EXPR_BLOCK ||
                      (expr->variable && expr->variable->storage != WF_CONSTANT_STORAGE);
}

/* Returns NULL unless a GPU's compiler would accept the value in a static initializer. */
static wf_expr *folded(wf_parser *p, wf_expr *value)
{
    const wf_type *const type = value->type;
    wf_wide integer = 0;
    long double real = 0;
    double complex number = 0;
    bool varies = false;
    if (wf_fold_integer(value, &integer))
        return wf_integer(p, type->kind, integer);
    if (wf_is_real(type) && wf_fold_real(value, &real))
        return wf_real(p, type->kind, real);
    if (wf_is_complex(type) && fold_complex(value, &number)) {
        const wf_type_kind part = wf_real_type(type)->kind;
        return wf_make_builtin(
            p, WF_BUILTIN_PURE, "complex", type, 2,
            (wf_expr *[]){wf_real(p, part, creal(number)), wf_real(p, part, cimag(number))});
    }
    wf_visit_expr(&(wf_visitor){&varies, find_what_varies, NULL}, value);
    return type->kind == WF_POINTER && !varies && !value->has_effects ? value : NULL;
}

static void list_constant(wf_parser *p, wf_variable *constant)
{
    constant->next = NULL;
    *p->last_constant = constant;
    p->last_constant = &constant->next;
}

/* C++ lets a scalar's initializer call a helper, or name a variable of the function. */
void wf_parse_constant_initializer(wf_parser *p, wf_variable *constant)
{
    bool needs_zeros = false;
    bool varies = false;
    wf_init *const init = wf_parse_initializer(p, constant, &needs_zeros);
    if (wf_is_scalar(constant->type)) {
        wf_expr *const number = folded(p, init->value);
        init->value = number ? number : init->value;
        wf_visit_expr(&(wf_visitor){&varies, find_what_varies, NULL}, init->value);
    }
    if (varies)
        wf_refuse_text(p, "the initializer of '%s' is not constant, as a GPU needs it to be",
                       constant->name);
    constant->init = init;
    list_constant(p, constant);
}

void wf_parse_table(wf_parser *p, wf_symbol *table)
{
    const wf_token *const at = p->at;
    const wf_function_state frame = p->frame;
    const char **const unknown_name = p->unknown_name;
    if (table->attempt == p->attempt)
        wf_refuse_text(p, "the initializer of '%s' names it, which a GPU does not allow",
                       table->variable->name);
    table->attempt = p->attempt;
    p->at = table->token;
    p->frame = (wf_function_state){0};
    p->unknown_name = NULL;
    const uint32_t deepest = wf_start_measuring(p);
    wf_parse_constant_initializer(p, table->variable);
    (void)wf_measured_depth(p, deepest);
    table->kind = WF_SYMBOL_VARIABLE;
    table->token = NULL;
    p->at = at;
    p->frame = frame;
    p->unknown_name = unknown_name;
}

/* The analyses then know its values, and no thread of a GPU needs a copy of its own. */
bool wf_make_table(wf_parser *p, wf_variable *variable, const wf_init *init)
{
    const wf_type *const type = variable->type;
    if (!wf_is_aggregate(type) || !type->is_const || type->is_volatile)
        return false;
    for (const wf_init *one = init; one; one = one->next)
        if (!wf_is_arithmetic(one->value->type) || !folded(p, one->value))
            return false;
    wf_variable **link = &p->frame.function->variables;
    while (*link != variable)
        link = &(*link)->next;
    *link = variable->next;
    variable->storage = WF_CONSTANT_STORAGE;
    variable->init = init;
    list_constant(p, variable);
    return true;
}

static bool is_in_union(const wf_expr *lvalue)
{
    for (; lvalue != wf_lvalue_root(lvalue); lvalue = lvalue->operand[0])
        if (lvalue->member && lvalue->operand[0]->type->record->is_union)
            return true;
    return false;
}

/* A union is written as bytes, which an address cannot be. */
static void add_leaves(const flattener *f, const wf_init *init, int64_t start, bool as_bytes)
{
    wf_variable *const constant = f->constant;
    wf_nest(f->p);
    for (; init; init = init->next) {
        const bool is_bytes = as_bytes || is_in_union(init->target);
        wf_count_repeated(f->p, 1);
        int64_t offset = 0;
        const bool has_place =
            wf_fold_offset(init->target, &offset) || init->target->kind == WF_EXPR_VARIABLE;
        const wf_expr *const whole = wf_is_aggregate(init->value->type) ? init->value : NULL;
        if (has_place && whole && whole->variable &&
            (whole->kind == WF_EXPR_LITERAL || whole->variable->storage == WF_CONSTANT_STORAGE)) {
            add_leaves(f, whole->kind == WF_EXPR_LITERAL ? whole->init : whole->variable->init,
                       start + offset, is_bytes);
            continue;
        }
        wf_expr *const value = has_place && !whole ? folded(f->p, init->value) : NULL;
        if (!value || (is_bytes && value->type->kind == WF_POINTER))
            wf_refuse_text(f->p,
                           "the initializer of '%s' is not made of numbers and addresses of "
                           "constants, as a GPU needs it to be",
                           constant->name);
        const wf_field *const member = init->target->member;
        constant->leaves = wf_workspace_grow(f->p->workspace, constant->leaves,
                                             constant->leaf_count, sizeof(wf_leaf));
        constant->leaves[constant->leaf_count] =
            (wf_leaf){start + offset, member && member->is_bit_field ? member : NULL, value,
                      constant->leaf_count};
        constant->leaf_count++;
    }
    wf_unnest(f->p);
}

static int64_t first_bit_of(const wf_leaf *leaf)
{
    return 8 * leaf->offset + (leaf->bit_field ? leaf->bit_field->first_bit : 0);
}

static int compare_leaves(const void *one, const void *other)
{
    const wf_leaf *const a = one;
    const wf_leaf *const b = other;
    const int64_t apart = first_bit_of(a) - first_bit_of(b);
    return apart ? (apart > 0) - (apart < 0) : (a->order > b->order) - (a->order < b->order);
}

void wf_flatten_constant(wf_parser *p, wf_variable *constant)
{
    p->constant_bytes += wf_size_of(constant->type);
    if (p->constant_bytes > WF_MAX_CONSTANT_BYTES)
        wf_refuse_text(p, "with '%s' its tables are too large: the limit is %d bytes",
                       constant->name, WF_MAX_CONSTANT_BYTES);
    add_leaves(&(flattener){p, constant}, constant->init, 0, false);
    if (!constant->leaf_count)
        return;
    wf_leaf *const leaves = constant->leaves;
    qsort(leaves, constant->leaf_count, sizeof *leaves, compare_leaves);
    /* Of two initializers for one place, the later one counts. */
    uint32_t kept = 0;
    for (uint32_t k = 0; k < constant->leaf_count; k++)
        if (k + 1 == constant->leaf_count ||
            first_bit_of(&leaves[k]) != first_bit_of(&leaves[k + 1]))
            leaves[kept++] = leaves[k];
    constant->leaf_count = kept;
}
