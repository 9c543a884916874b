#include <weft/detail/atomic.h>

#include "compiler/derive/lower.h"

static wf_atom atom_of(wf_lowerer *l, const wf_expr *expr)
{
    return wf_lower_expr(l, expr).part[0];
}

/* The parser's temporaries have no declaration, and a jump may have skipped that of a variable. */
static wf_binding *binding_of(wf_lowerer *l, const wf_variable *variable)
{
    wf_binding **const binding = &l->bindings[variable->id];
    if (*binding)
        return *binding;
    if (variable->storage == WF_CONSTANT_STORAGE && wf_is_aggregate(variable->type)) {
        wf_object *const table = wf_new_object(l->code, WF_TABLE_OBJECT, variable->type);
        table->table = variable;
        table->is_fixed = true;
        *binding = WF_NEW(&l->code->workspace, wf_binding, 1);
        **binding = (wf_binding){variable->type, .place = {table, NULL, table->type}};
        return *binding;
    }
    wf_binding *const made = wf_new_binding(l, variable->type);
    if (variable->storage != WF_CONSTANT_STORAGE) {
        if (!variable->is_temporary)
            l->code->block->last->kind = WF_DO_NOTHING;
        return *binding = made;
    }
    wf_write_binding(l, made, wf_lower_expr(l, variable->init->value));
    return made;
}

static wf_place element(wf_lowerer *l, const wf_expr *expr)
{
    wf_code *const code = l->code;
    const wf_array *const array = expr->array;
    if (expr->before)
        wf_lower_expr(l, expr->before);
    const wf_path *path = array->is_scratch ? wf_path_index(code, NULL, code->iteration, 0) : NULL;
    wf_atom flat = {0};
    for (uint32_t d = 0; d < expr->count; d++) {
        const wf_atom index = atom_of(l, expr->operand[d]);
        if (!array->is_scratch)
            path = wf_path_index(code, path, index, 0);
        else if (d)
            flat = wf_operate_on_longs(
                code, WF_ADD,
                wf_operate_on_longs(code, WF_MULTIPLY, flat, atom_of(l, array->extent[d])), index);
        else
            flat = index;
    }
    return (wf_place){l->arrays[wf_array_number(l->program, array)],
                      array->is_scratch ? wf_path_index(code, path, flat, 0) : path,
                      array->element};
}

wf_place wf_lower_lvalue(wf_lowerer *l, const wf_expr *expr)
{
    switch (expr->kind) {
    case WF_EXPR_LITERAL:
        wf_lower_declaration(l, expr->variable, expr->init, expr->needs_zeros);
        return binding_of(l, expr->variable)->place;
    case WF_EXPR_VARIABLE:
        if (expr->type->kind == WF_POINTER)
            wf_refuse_derivative(l->code, "it takes the address of a pointer");
        return binding_of(l, expr->variable)->place;
    case WF_EXPR_ELEMENT:
        return element(l, expr);
    case WF_EXPR_MEMBER:
        return wf_member_of(l, wf_lower_expr(l, expr->operand[0]).place, expr->member);
    case WF_EXPR_INDEX: {
        const wf_place array = wf_lower_expr(l, expr->operand[0]).place;
        return wf_element_of(l, array, atom_of(l, expr->operand[1]));
    }
    case WF_EXPR_DEREF:
        return wf_dereference(l, wf_lower_expr(l, expr->operand[0]), expr->type);
    default:
        wf_refuse_derivative(l->code, "it uses a string other than to print it");
    }
}

static bool is_pointer_variable(const wf_expr *expr)
{
    return expr->kind == WF_EXPR_VARIABLE && expr->type->kind == WF_POINTER;
}

static wf_lowered assign(wf_lowerer *l, const wf_expr *target, const wf_expr *source)
{
    const wf_lowered value = wf_lower_expr(l, source);
    if (target->kind == WF_EXPR_VARIABLE && target->variable->is_temporary)
        l->bindings[target->variable->id] = NULL;
    if (is_pointer_variable(target)) {
        wf_write_binding(l, binding_of(l, target->variable), value);
        return value;
    }
    const wf_place place = wf_lower_lvalue(l, target);
    wf_write_place(l, place, value);
    return target->member && target->member->is_bit_field ? wf_read_place(l, place) : value;
}

void wf_lower_declaration(wf_lowerer *l, const wf_variable *variable, const wf_init *init,
                          bool needs_zeros)
{
    wf_binding *const binding = l->bindings[variable->id] = wf_new_binding(l, variable->type);
    if (needs_zeros && variable->type->kind != WF_POINTER)
        wf_clear_place(l, binding->place);
    for (; init; init = init->next) {
        const wf_lowered value = wf_lower_expr(l, init->value);
        if (init->target->kind == WF_EXPR_VARIABLE)
            wf_write_binding(l, binding, value);
        else
            wf_write_place(l, wf_lower_lvalue(l, init->target), value);
    }
    binding->place.object->is_fixed = !l->is_assigned[variable->id] && !variable->is_address_taken;
}

/* The text of an update that stays as it is, because other iterations may make it too. */
static const char *shared_update_text(wf_code *code, const wf_expr *update)
{
    static const int32_t atomics[] = {
        [WF_ADD] = weft_add_,           [WF_MINIMUM] = weft_min_,
        [WF_MAXIMUM] = weft_max_,       [WF_BIT_AND] = weft_and_,
        [WF_BIT_OR] = weft_or_,         [WF_BIT_XOR] = weft_xor_,
        [WF_EXCHANGE] = weft_exchange_, [WF_COMPARE_EXCHANGE] = weft_swap_if_};
    static const char *const operators[] = {"+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"};
    if (update->is_atomic)
        return wf_code_string(code, "weft_atomic_(%d, &$p, $0, %s)", atomics[update->op],
                              update->count > 2 ? "$1" : "0");
    if (update->is_postfix)
        return update->op == WF_ADD ? "$p++" : "$p--";
    return wf_code_string(code, "$p %s= $0", operators[update->op]);
}

static wf_lowered update_in_memory(wf_lowerer *l, const wf_expr *update, wf_place place,
                                   wf_lowered amount)
{
    wf_code *const code = l->code;
    wf_forget_place(l, place);
    if (update->is_unused && update->op <= WF_SUBTRACT && wf_has_reals(place.type)) {
        for (uint32_t k = 0; k <= wf_is_complex(place.type) && amount.part[k].type; k++) {
            const wf_atom part = amount.part[k];
            const wf_place target = wf_is_complex(place.type)
                                        ? wf_member_of(l, place, wf_complex_part(place.type, k))
                                        : place;
            const wf_atom added = update->op == WF_ADD
                                      ? part
                                      : wf_operate(code, WF_NEGATE, part.type, part, (wf_atom){0});
            wf_add_instruction(code, (wf_instruction){.kind = WF_DO_ADD,
                                                      .object = place.object,
                                                      .path = target.path,
                                                      .operand = {added}});
        }
        return amount;
    }
    if (wf_is_complex(place.type))
        wf_refuse_derivative(code, "it uses the value of a sum of complex numbers");
    const wf_atom expected = update->count > 2 ? atom_of(l, update->operand[2]) : (wf_atom){0};
    wf_object *const result =
        update->is_unused ? NULL : wf_new_object(code, WF_TEMPORARY_OBJECT, update->type);
    wf_add_instruction(code, (wf_instruction){.kind = WF_DO_UPDATE,
                                              .result = result,
                                              .object = place.object,
                                              .path = place.path,
                                              .text = shared_update_text(code, update),
                                              .operand = {amount.part[0], expected}});
    return result ? wf_lowered_number(wf_atom_of(result)) : amount;
}

/* What an atomic update stores where no other iteration interferes. */
static wf_lowered chosen_value(wf_lowerer *l, const wf_expr *update, wf_atom old, wf_atom amount)
{
    static const char *const choices[][3] = {{"$1 < $0 ? $1 : $0", "!($1 < $0)", "$1 < $0"},
                                             {"$1 > $0 ? $1 : $0", "!($1 > $0)", "$1 > $0"},
                                             {"$1", NULL, "1"},
                                             {"$0 == $2 ? $1 : $0", "$0 != $2", "$0 == $2"}};
    const char *const *const choice = choices[update->op - WF_MINIMUM];
    const wf_atom expected = update->count > 2 ? atom_of(l, update->operand[2]) : (wf_atom){0};
    wf_object *const result = wf_new_object(l->code, WF_TEMPORARY_OBJECT, update->type);
    wf_add_instruction(l->code, (wf_instruction){.kind = WF_DO_COMPUTE,
                                                 .result = result,
                                                 .text = choice[0],
                                                 .partials = {choice[1], choice[2]},
                                                 .operand = {old, amount, expected}});
    return wf_lowered_number(wf_atom_of(result));
}

static wf_lowered update(wf_lowerer *l, const wf_expr *expr)
{
    const wf_expr *const target = expr->operand[0];
    const wf_expr *const root = wf_lvalue_root(target);
    const wf_object *const array =
        root->kind == WF_EXPR_ELEMENT ? l->arrays[wf_array_number(l->program, root->array)] : NULL;
    if (expr->as_written && !(array && (array->is_shared || array->is_sum)))
        return assign(l, target, expr->as_written);
    const wf_lowered amount = wf_lower_expr(l, expr->operand[1]);
    if (is_pointer_variable(target)) {
        const wf_lowered old = wf_lower_expr(l, target);
        const wf_lowered moved = wf_move_pointer(l, old, target->type, expr->op, amount.part[0]);
        wf_write_binding(l, binding_of(l, target->variable), moved);
        return expr->is_postfix ? old : moved;
    }
    const wf_place place = wf_lower_lvalue(l, target);
    if ((place.object->is_shared && wf_can_be_atomic(expr)) ||
        (place.object->is_sum && expr->op <= WF_SUBTRACT && expr->is_unused &&
         wf_has_reals(place.type)))
        return update_in_memory(l, expr, place, amount);
    const wf_lowered old = wf_read_place(l, place);
    const wf_type *const wide =
        wf_is_complex(place.type) ? expr->computed_in : wf_real_type(expr->computed_in);
    wf_write_place(
        l, place,
        expr->op >= WF_MINIMUM
            ? chosen_value(l, expr, old.part[0], amount.part[0])
            : wf_convert_number(l,
                                wf_combine_numbers(l, expr->op, expr->computed_in,
                                                   wf_convert_number(l, old, wide), amount),
                                place.type));
    return expr->is_postfix || expr->is_unused ? old : wf_read_place(l, place);
}

typedef struct {
    const wf_expr *sides[2]; /* NULL for the value that `&&` or `||` has without its right side */
    wf_binding *result;
} choice;

static wf_lowered side_of(wf_lowerer *l, const choice *c, uint32_t side, const wf_type *type)
{
    const wf_lowered value = c->sides[side]
                                 ? wf_lower_expr(l, c->sides[side])
                                 : wf_lowered_number(wf_constant_atom(WF_INT, side == WF_THEN));
    return c->sides[0] && c->sides[1] ? value : wf_convert_number(l, value, type);
}

static void lower_choice(wf_lowerer *l, const void *self, uint32_t side)
{
    const choice *const c = self;
    wf_write_binding(l, c->result, side_of(l, c, side, c->result->type));
}

static wf_lowered choose(wf_lowerer *l, const wf_expr *expr, const wf_expr *yes, const wf_expr *no)
{
    const wf_atom condition = atom_of(l, expr->operand[0]);
    choice c = {{yes, no}, NULL};
    if (!condition.object)
        return side_of(l, &c, condition.integer ? WF_THEN : WF_ELSE, expr->type);
    c.result = wf_new_binding(l, expr->type);
    wf_lower_branch(l, condition, lower_choice, &c);
    return wf_read_binding(l, c.result);
}

static wf_lowered compare_pointers(wf_lowerer *l, const wf_expr *expr, wf_lowered a, wf_lowered b)
{
    const wf_path *const one = a.place.path;
    const wf_path *const other = b.place.path;
    if (a.place.object != b.place.object || !one || !other || one->member || other->member ||
        wf_compare_paths(one->parent, other->parent) != WF_SAME_PLACE)
        wf_refuse_derivative(l->code, "it compares pointers that are not in one array");
    return wf_lowered_number(wf_operate(l->code, expr->op, expr->type, one->index, other->index));
}

static wf_lowered binary(wf_lowerer *l, const wf_expr *expr)
{
    if (expr->op == WF_AND || expr->op == WF_OR)
        return choose(l, expr, expr->op == WF_AND ? expr->operand[1] : NULL,
                      expr->op == WF_OR ? expr->operand[1] : NULL);
    const wf_lowered a = wf_lower_expr(l, expr->operand[0]);
    const wf_lowered b = wf_lower_expr(l, expr->operand[1]);
    if (expr->op == WF_COMMA)
        return b;
    if (expr->type->kind == WF_POINTER)
        return wf_move_pointer(l, a, expr->type, expr->op, b.part[0]);
    if (expr->operand[0]->type->kind == WF_POINTER)
        return compare_pointers(l, expr, a, b);
    return wf_combine_numbers(l, expr->op, expr->type, a, b);
}

static wf_lowered convert(wf_lowerer *l, const wf_expr *expr)
{
    const wf_type *const from = expr->operand[0]->type;
    const wf_type *const to = expr->type;
    const wf_lowered value = wf_lower_expr(l, expr->operand[0]);
    if (to->kind == WF_VOID || (from->kind == WF_POINTER && to->kind == WF_POINTER))
        return value;
    if (from->kind == WF_POINTER && to->kind == WF_BOOL)
        return wf_lowered_number(wf_constant_atom(WF_BOOL, value.place.object || value.function));
    if (to->kind == WF_POINTER && !value.part[0].object && !value.part[0].integer)
        return (wf_lowered){0};
    if (from->kind == WF_POINTER || to->kind == WF_POINTER)
        wf_refuse_derivative(l->code, "it converts between a pointer and an integer");
    return wf_convert_number(l, value, to);
}

static wf_atom extent(wf_lowerer *l, const wf_expr *expr)
{
    const wf_array *const array = expr->array;
    const wf_atom wanted = atom_of(l, expr->operand[0]);
    wf_atom sum = wf_constant_atom(WF_LONG_INT, 0);
    for (uint32_t d = 0; d < array->rank; d++) {
        if (!wanted.object && wanted.integer != d)
            continue;
        const wf_atom own = array->is_scratch
                                ? atom_of(l, array->extent[d])
                                : wf_size_atom(l->code, WF_SOURCE_EXTENT, array->parameter, d);
        sum = wf_operate_on_longs(
            l->code, WF_ADD, sum,
            wanted.object
                ? wf_add_compute(l->code, own.type, wf_code_string(l->code, "$0 == %u ? $1 : 0", d),
                                 wanted, own)
                : own);
    }
    return sum;
}

static wf_lowered real_constant(const wf_expr *expr)
{
    const wf_atom real = {.type = wf_basic_type(wf_real_type(expr->type)->kind),
                          .real = (double)expr->real};
    return wf_is_complex(expr->type) ? (wf_lowered){.part = {{.type = real.type}, real}}
                                     : wf_lowered_number(real);
}

static wf_lowered address(wf_lowerer *l, const wf_expr *lvalue)
{
    const wf_place place = wf_lower_expr(l, lvalue).place;
    return (wf_lowered){.place = wf_element_of(l, place, wf_constant_atom(WF_LONG_INT, 0))};
}

wf_lowered wf_lower_expr(wf_lowerer *l, const wf_expr *expr)
{
    wf_lowered value = {0};
    switch (expr->kind) {
    case WF_EXPR_INTEGER:
        return wf_lowered_number(wf_constant_atom(expr->type->kind, expr->integer));
    case WF_EXPR_REAL:
        return real_constant(expr);
    case WF_EXPR_FUNCTION:
        return (wf_lowered){.function = expr->function};
    case WF_EXPR_EXTENT:
        return wf_lowered_number(extent(l, expr));
    case WF_EXPR_VARIABLE:
        return wf_read_binding(l, binding_of(l, expr->variable));
    case WF_EXPR_ADDRESS:
        return expr->operand[0]->type->kind == WF_ARRAY
                   ? address(l, expr->operand[0])
                   : (wf_lowered){.place = wf_lower_lvalue(l, expr->operand[0])};
    case WF_EXPR_CONVERT:
        return convert(l, expr);
    case WF_EXPR_UNARY:
        return wf_combine_numbers(l, expr->op, expr->type, wf_lower_expr(l, expr->operand[0]),
                                  value);
    case WF_EXPR_BINARY:
        return binary(l, expr);
    case WF_EXPR_SELECT:
        return wf_lower_custom_derivative(l, expr, &value)
                   ? value
                   : choose(l, expr, expr->operand[1], expr->operand[2]);
    case WF_EXPR_ASSIGN:
        return assign(l, expr->operand[0], expr->operand[1]);
    case WF_EXPR_UPDATE:
        return update(l, expr);
    case WF_EXPR_CALL:
        return wf_lower_call(l, expr);
    case WF_EXPR_BUILTIN:
        return wf_lower_builtin(l, expr);
    case WF_EXPR_BLOCK:
        wf_lower_statements(l, expr->statements);
        return expr->count ? wf_lower_expr(l, expr->operand[0]) : value;
    default:
        return wf_read_place(l, wf_lower_lvalue(l, expr));
    }
}
