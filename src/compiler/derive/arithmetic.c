/* C's operators and conversions on atoms of real and integer types. */
#include <string.h>

#include "compiler/derive/code.h"
#include "compiler/fold.h"

/* How far back the same operation on integers is sought. Finding it shows that two subscripts are
 * equal. */
enum { LOOK_BACK = 400 };

static const struct {
    const char *text, *partials[2];
} operators[] = {
    [WF_ADD] = {"$0 + $1", {"1", "1"}},
    [WF_SUBTRACT] = {"$0 - $1", {"1", "-1"}},
    [WF_MULTIPLY] = {"$0 * $1", {"$1", "$0"}},
    [WF_DIVIDE] = {"$0 / $1", {"1 / $1", "-$4 * (1 / $1)"}},
    [WF_REMAINDER] = {.text = "$0 % $1"},
    [WF_SHIFT_LEFT] = {.text = "$0 << $1"},
    [WF_SHIFT_RIGHT] = {.text = "$0 >> $1"},
    [WF_BIT_AND] = {.text = "$0 & $1"},
    [WF_BIT_OR] = {.text = "$0 | $1"},
    [WF_BIT_XOR] = {.text = "$0 ^ $1"},
    [WF_LESS] = {.text = "$0 < $1"},
    [WF_LESS_EQUAL] = {.text = "$0 <= $1"},
    [WF_GREATER] = {.text = "$0 > $1"},
    [WF_GREATER_EQUAL] = {.text = "$0 >= $1"},
    [WF_EQUAL] = {.text = "$0 == $1"},
    [WF_NOT_EQUAL] = {.text = "$0 != $1"},
    [WF_AND] = {.text = "$0 && $1"},
    [WF_OR] = {.text = "$0 || $1"},
    [WF_NEGATE] = {"-$0", {"-1", NULL}},
    [WF_NOT] = {.text = "!$0"},
    [WF_COMPLEMENT] = {.text = "~$0"},
};

static wf_atom real_constant(const wf_type *type, double real)
{
    return (wf_atom){NULL, type, 0, type->kind == WF_FLOAT ? (double)(float)real : real};
}

static wf_atom compute(wf_code *code, const wf_type *from, const wf_type *type, wf_instruction like)
{
    like.kind = WF_DO_COMPUTE;
    like.is_operator = wf_is_integer(type) && wf_is_integer(from);
    const wf_instruction *earlier = like.is_operator ? code->block->last : NULL;
    for (int32_t k = 0; earlier && k < LOOK_BACK; k++, earlier = earlier->previous)
        if (earlier->kind == WF_DO_COMPUTE && earlier->text == like.text &&
            earlier->result->type->kind == type->kind &&
            wf_atoms_equal(&earlier->operand[0], &like.operand[0]) &&
            wf_atoms_equal(&earlier->operand[1], &like.operand[1]))
            return wf_atom_of(earlier->result);
    if (!wf_is_real(type))
        like.partials[0] = like.partials[1] = NULL;
    like.result = wf_new_object(code, WF_TEMPORARY_OBJECT, type);
    return wf_atom_of(wf_add_instruction(code, like)->result);
}

/* Two floats have an exact product, and their sum or quotient rounds the same through a double. */
static bool fold_reals(wf_operator op, double a, double b, double *result)
{
    *result = op == WF_ADD        ? a + b
              : op == WF_SUBTRACT ? a - b
              : op == WF_MULTIPLY ? a * b
              : op == WF_NEGATE   ? -a
                                  : 0;
    return op <= WF_MULTIPLY || op == WF_NEGATE;
}

wf_atom wf_operate(wf_code *code, wf_operator op, const wf_type *type, wf_atom a, wf_atom b)
{
    type = wf_basic_type(type->kind);
    const bool is_narrow = wf_is_integer(a.type) && wf_size_of(a.type) <= 8;
    wf_wide integer = 0;
    double real = 0;
    if (!a.object && !b.object && is_narrow && wf_fold_operator(op, a.integer, b.integer, &integer))
        return wf_constant_atom(type->kind, wf_wrap_to(type, integer));
    if (!a.object && !b.object && wf_is_real(type) && fold_reals(op, a.real, b.real, &real))
        return real_constant(type, real);
    if (is_narrow && op == WF_ADD && !a.object && b.object)
        return wf_operate(code, op, type, b, a);
    if (is_narrow && op <= WF_SUBTRACT && !b.object) {
        a.integer = wf_wrap_to(type, op == WF_ADD ? a.integer + b.integer : a.integer - b.integer);
        return a;
    }
    return compute(
        code, a.type, type,
        (wf_instruction){.text = operators[op].text,
                         .partials = {operators[op].partials[0], operators[op].partials[1]},
                         .operand = {a, b},
                         .op = op});
}

/* A signed sum does not overflow, so it can be widened term by term. An index that is narrowed to
 * an int is taken to fit, since only then can the subscripts of a stencil be recognised. */
static bool keeps_terms(wf_atom a, const wf_type *type)
{
    const bool are_signed = wf_is_integer(a.type) && wf_is_integer(type) && wf_is_signed(a.type) &&
                            wf_is_signed(type) && wf_size_of(type) <= 8 && type->kind >= WF_INT;
    return are_signed &&
           (wf_size_of(type) >= wf_size_of(a.type) || a.object->kind == WF_INDEX_OBJECT);
}

wf_atom wf_converted(wf_code *code, wf_atom a, const wf_type *type)
{
    type = wf_basic_type(type->kind);
    if (a.type->kind == type->kind)
        return a;
    const bool is_narrow = wf_is_integer(a.type) && wf_size_of(a.type) <= 8;
    if (!a.object && is_narrow && wf_is_integer(type) && wf_size_of(type) <= 8)
        return wf_constant_atom(type->kind, wf_wrap_to(type, a.integer));
    if (!a.object && wf_is_real(type) && is_narrow)
        return real_constant(type,
                             type->kind == WF_FLOAT ? (double)(float)a.integer : (double)a.integer);
    if (!a.object && wf_is_real(type) && wf_is_real(a.type))
        return real_constant(type, a.real);
    if (a.object && keeps_terms(a, type))
        return (wf_atom){a.object, type, a.integer, 0};
    return compute(code, a.type, type,
                   (wf_instruction){.text = "$0",
                                    .partials = {"1"},
                                    .operand = {a, wf_constant_atom(WF_INT, 0)},
                                    .op = WF_ADD});
}
