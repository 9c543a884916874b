/* Pointers into a kernel's arrays.
 *
 * A reference is such a pointer, kept as the array and a list of indices. `a[i]` of a matrix is the
 * reference (a; i, 0), adding j gives (a; i, j), and its target is the element a[i][j]. So the
 * analyses see every access in full, and the array may have any layout.
 *
 * A pointer variable that only ever holds references into one array becomes a variable for each
 * index. Its initializer says which array that is. If a later assignment shows otherwise, the
 * parser notes the deduction and starts again. A reference that has to become an ordinary pointer
 * is said to escape. */
#include "compiler/fold.h"
#include "compiler/parse/parser.h"
#include "util/error.h"

/* A pointer to what is left of the array after `count` indices. */
static const wf_type *reference_type(wf_parser *p, const wf_array *array, uint32_t count)
{
    const wf_type *type = wf_qualified(p, array->element, array->is_input, false);
    for (uint32_t d = count; d < array->rank; d++)
        type = wf_array_of(p, type, WF_VARIABLE_LENGTH);
    return wf_pointer_to(p, type);
}

static wf_expr *new_access(wf_parser *p, wf_expr_kind kind, const wf_expr *like, uint32_t count,
                           wf_expr *const *indices)
{
    const wf_type *const pointer = reference_type(p, like->array, count);
    wf_expr *const made =
        wf_new_expr(p, kind, kind == WF_EXPR_ELEMENT ? pointer->base : pointer, count, indices);
    made->array = like->array;
    made->before = like->before;
    if (like->before) {
        made->has_effects = made->may_write = true;
        wf_deepen(p, made, like->before->depth);
        made->size += like->before->size;
    }
    return made;
}

wf_expr *wf_reference_to(wf_parser *p, wf_array *array)
{
    wf_expr *const zero = wf_integer(p, WF_LONG_INT, 0);
    return new_access(p, WF_EXPR_REFERENCE, &(wf_expr){.array = array}, 1, &zero);
}

wf_expr *wf_extents_of(wf_parser *p, wf_array *array)
{
    wf_expr *const extents =
        wf_new_expr(p, WF_EXPR_EXTENTS, wf_pointer_to(p, wf_basic_type(WF_LONG_INT)), 0, NULL);
    extents->array = array;
    return extents;
}

bool wf_is_reference(const wf_expr *expr)
{
    return expr->kind == WF_EXPR_REFERENCE ||
           (expr->kind == WF_EXPR_SELECT && wf_is_reference(expr->operand[1]));
}

wf_expr *wf_reference_moved(wf_parser *p, wf_expr *reference, wf_operator op, wf_expr *by)
{
    if (reference->kind == WF_EXPR_SELECT) {
        wf_count_repeated(p, by->size);
        return wf_make_select(p, reference->operand[0],
                              wf_reference_moved(p, reference->operand[1], op, by),
                              wf_reference_moved(p, reference->operand[2], op, by));
    }
    const uint32_t last = reference->count - 1;
    wf_expr *indices[WEFT_MAX_RANK];
    for (uint32_t d = 0; d < last; d++)
        indices[d] = reference->operand[d];
    wf_expr *const old = reference->operand[last];
    by = wf_convert(p, by, wf_basic_type(WF_LONG_INT));
    const bool is_at_start = old->kind == WF_EXPR_INTEGER && old->integer == 0;
    indices[last] = is_at_start && op == WF_ADD ? by : wf_make_binary(p, op, old, by);
    return new_access(p, WF_EXPR_REFERENCE, reference, reference->count, indices);
}

wf_expr *wf_reference_deref(wf_parser *p, wf_expr *reference)
{
    if (reference->kind == WF_EXPR_SELECT)
        return wf_make_select(p, reference->operand[0],
                              wf_reference_deref(p, reference->operand[1]),
                              wf_reference_deref(p, reference->operand[2]));
    wf_expr *indices[WEFT_MAX_RANK];
    for (uint32_t d = 0; d < reference->count; d++)
        indices[d] = reference->operand[d];
    if (reference->count == reference->array->rank) {
        wf_expr like = *reference;
        like.before = wf_then(p, like.before, wf_put_in_order(p, like.count, indices, false));
        return new_access(p, WF_EXPR_ELEMENT, &like, like.count, indices);
    }
    indices[reference->count] = wf_integer(p, WF_LONG_INT, 0);
    wf_expr *const row = new_access(p, WF_EXPR_REFERENCE, reference, reference->count + 1, indices);
    row->is_row = true;
    return row;
}

static wf_expr *extent_of(wf_parser *p, wf_array *array, uint32_t d)
{
    wf_wide extent = 0;
    if (array->is_scratch && wf_fold_integer(array->extent[d], &extent))
        return wf_integer(p, WF_LONG_INT, extent);
    return wf_make_index(p, wf_extents_of(p, array), wf_integer(p, WF_LONG_INT, d));
}

/* The size of a buffer's row depends on where the buffer is allocated. */
wf_expr *wf_size_of_row(wf_parser *p, const wf_expr *row)
{
    wf_array *const array = row->array;
    if (!array->is_scratch)
        wf_refuse_mistake(p, "a row of '%s' has no fixed size: use WEFT_EXTENT", array->name);
    wf_expr *size = wf_integer(p, WF_UNSIGNED_LONG, wf_size_of(array->element));
    for (uint32_t d = row->count - 1; d < array->rank; d++)
        size = wf_make_binary(p, WF_MULTIPLY, size, extent_of(p, array, d));
    return size;
}

/* The address of an element, or of a row. */
wf_expr *wf_reference_from(wf_parser *p, const wf_expr *element)
{
    return new_access(p, WF_EXPR_REFERENCE, element,
                      element->count - (element->kind == WF_EXPR_REFERENCE), element->operand);
}

wf_expr *wf_reference_escape(wf_parser *p, wf_expr *reference)
{
    if (reference->kind == WF_EXPR_SELECT || reference->count < reference->array->rank) {
        while (reference->kind == WF_EXPR_SELECT)
            reference = reference->operand[1];
        wf_refuse_text(p,
                       "a pointer to the rows of '%s' is cast, stored or mixed with others, which "
                       "a GPU cannot follow: index it, or pass it as a WEFT_ARRAY",
                       reference->array->name);
    }
    wf_expr *const element = wf_reference_deref(p, reference);
    wf_expr *const address = wf_new_expr(p, WF_EXPR_ADDRESS, reference->type, 1, &element);
    address->is_escape = true;
    return address;
}

wf_expr *wf_reference_after(wf_parser *p, wf_expr *first, const wf_expr *reference)
{
    wf_expr like = *reference;
    like.before = wf_then(p, first, reference->before);
    return new_access(p, WF_EXPR_REFERENCE, &like, reference->count, reference->operand);
}

static bool are_alike(const wf_expr *a, const wf_expr *b)
{
    return a->kind == WF_EXPR_REFERENCE && b->kind == WF_EXPR_REFERENCE && a->array == b->array &&
           a->count == b->count;
}

wf_expr *wf_reference_select(wf_parser *p, wf_expr *condition, wf_expr *yes, wf_expr *no)
{
    if (!wf_is_reference(yes) || !wf_is_reference(no) || !wf_types_equal(yes->type, no->type))
        return NULL;
    if (are_alike(yes, no) && !condition->has_effects && !yes->before && !no->before) {
        wf_expr *indices[WEFT_MAX_RANK];
        wf_count_repeated(p, (uint64_t)(yes->count - 1) * condition->size);
        for (uint32_t d = 0; d < yes->count; d++)
            indices[d] = wf_make_select(p, condition, yes->operand[d], no->operand[d]);
        return new_access(p, WF_EXPR_REFERENCE, yes, yes->count, indices);
    }
    /* Rows have no ordinary pointers, so the choice is put off until they have been indexed. */
    return wf_size_of(yes->type->base) < 0
               ? wf_new_expr(p, WF_EXPR_SELECT, yes->type, 3, (wf_expr *[]){condition, yes, no})
               : NULL;
}

/* Two pointers into different rows are as far apart as in a row-major array of the slice's shape.
 * So the end of one row is the start of the next. */
wf_expr *wf_references_compared(wf_parser *p, wf_operator op, wf_expr *left, wf_expr *right)
{
    if (!are_alike(left, right) || left->before || right->before ||
        (op != WF_SUBTRACT && !wf_is_comparison(op)))
        return NULL;
    const uint32_t last = left->count - 1;
    wf_expr *ahead = NULL; /* how far the start of the right one's row is */
    for (uint32_t d = 0; d < last; d++) {
        if (!wf_exprs_equal(left->operand[d], right->operand[d])) {
            wf_expr *const rows =
                wf_make_binary(p, WF_SUBTRACT, right->operand[d], left->operand[d]);
            ahead = ahead ? wf_make_binary(p, WF_ADD, ahead, rows) : rows;
        }
        if (ahead)
            ahead = wf_make_binary(p, WF_MULTIPLY, ahead, extent_of(p, left->array, d + 1));
    }
    p->program->differs_from_text |= ahead != NULL;
    return wf_make_binary(p, op, left->operand[last],
                          ahead ? wf_make_binary(p, WF_ADD, right->operand[last], ahead)
                                : right->operand[last]);
}

bool wf_reference_fits(const wf_expr *reference, const wf_type *type)
{
    return reference->kind == WF_EXPR_REFERENCE && wf_types_equal(reference->type, type) &&
           !type->base->is_volatile;
}

static const wf_deduction *deduction_for(const wf_parser *p, const wf_token *name)
{
    const wf_deduction *deduction = p->deductions;
    while (deduction &&
           (deduction->place != name->text || deduction->signature != p->frame.signature))
        deduction = deduction->next;
    return deduction;
}

static _Noreturn void start_again(wf_parser *p, const wf_token *name, const wf_expr *reference)
{
    wf_deduction *const deduction = WF_TAKE(p->lasting, wf_deduction, 1);
    if (!deduction)
        wf_workspace_fail(p->workspace, WEFT_ERR_NO_MEMORY);
    *deduction = (wf_deduction){p->deductions, name->text, p->frame.signature,
                                reference ? (int32_t)(reference->array - p->program->arrays) : -1,
                                reference ? reference->count : 0};
    p->deductions = deduction;
    p->needs_another_pass = true;
    wf_workspace_fail(p->workspace,
                      wf_fail(WEFT_ERR_COMPILE, "its pointers could not be followed"));
}

void wf_make_ordinary_pointer(wf_parser *p, const wf_token *name)
{
    start_again(p, name, NULL);
}

wf_symbol *wf_declare_reference(wf_parser *p, const wf_token *name, const wf_type *type,
                                const wf_expr *value)
{
    const wf_deduction *const known = deduction_for(p, name);
    const bool is_rows = wf_size_of(type->base) < 0;
    if ((known && known->array < 0) || (p->gives_up_deducing && !is_rows && !type->is_const) ||
        (value ? !wf_reference_fits(value, type) : !known))
        return NULL;
    wf_array *const array = value ? value->array : &p->program->arrays[known->array];
    const uint32_t count = value ? value->count : known->count;
    wf_expr *indices[WEFT_MAX_RANK];
    for (uint32_t d = 0; d < count; d++)
        indices[d] =
            wf_variable_expr(p, wf_new_variable(p, name->name->text, wf_basic_type(WF_LONG_INT),
                                                WF_AUTOMATIC_STORAGE));
    wf_expr *const reference =
        new_access(p, WF_EXPR_REFERENCE, &(wf_expr){.array = array}, count, indices);
    wf_symbol *const symbol = wf_declare(p, &name->name->symbol, WF_SYMBOL_ALIAS);
    symbol->expr = reference;
    symbol->token = name;
    return symbol;
}

wf_expr *wf_assign_to_pointer(wf_parser *p, const wf_symbol *symbol, wf_expr *value)
{
    if (symbol->kind == WF_SYMBOL_VARIABLE) {
        if (symbol->token && wf_reference_fits(value, symbol->variable->type) &&
            !deduction_for(p, symbol->token) && !p->gives_up_deducing)
            start_again(p, symbol->token, value);
        return NULL;
    }
    const wf_expr *const target = symbol->expr;
    if (!are_alike(target, value))
        wf_make_ordinary_pointer(p, symbol->token);
    /* A later index may read through the pointer, so all are computed before any is stored. */
    wf_expr *computed = value->before ? value->before : wf_integer(p, WF_INT, 0);
    wf_expr *stored = wf_integer(p, WF_INT, 0);
    for (uint32_t d = 0; d < target->count; d++) {
        wf_expr *const index = wf_temporary(p, wf_basic_type(WF_LONG_INT));
        computed =
            wf_make_binary(p, WF_COMMA, computed, wf_make_assign(p, index, value->operand[d]));
        stored = wf_make_binary(p, WF_COMMA, stored, wf_make_assign(p, target->operand[d], index));
    }
    return wf_reference_after(p, wf_discard(p, wf_make_binary(p, WF_COMMA, computed, stored)),
                              target);
}
