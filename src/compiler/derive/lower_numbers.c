/* Complex arithmetic, in terms of real arithmetic. A real number has no second part. */
#include "compiler/derive/lower.h"

static bool is_complex(wf_lowered value)
{
    return value.part[1].type != NULL;
}

static wf_atom imaginary_part(wf_lowered value)
{
    return is_complex(value) ? value.part[1] : (wf_atom){.type = value.part[0].type};
}

wf_lowered wf_convert_number(wf_lowerer *l, wf_lowered value, const wf_type *to)
{
    wf_code *const code = l->code;
    const wf_type *const part = wf_real_type(to);
    if (wf_is_complex(to))
        return (wf_lowered){.part = {wf_converted(code, value.part[0], part),
                                     wf_converted(code, imaginary_part(value), part)}};
    if (to->kind == WF_BOOL && is_complex(value))
        return wf_lowered_number(
            wf_add_compute(code, to, "$0 != 0 || $1 != 0", value.part[0], value.part[1]));
    return wf_lowered_number(wf_converted(code, value.part[0], to));
}

static wf_lowered multiply(wf_code *code, const wf_type *real, wf_lowered a, wf_lowered b)
{
    wf_atom products[2][2] = {{{0}}};
    for (uint32_t m = 0; m <= is_complex(a); m++)
        for (uint32_t n = 0; n <= is_complex(b); n++)
            products[m][n] = wf_operate(code, WF_MULTIPLY, real, a.part[m], b.part[n]);
    if (!is_complex(a) || !is_complex(b))
        return (wf_lowered){.part = {products[0][0], products[is_complex(a)][is_complex(b)]}};
    return (wf_lowered){
        .part = {wf_operate(code, WF_SUBTRACT, real, products[0][0], products[1][1]),
                 wf_operate(code, WF_ADD, real, products[0][1], products[1][0])}};
}

static wf_atom divide(wf_code *code, const wf_type *real, wf_lowered a, wf_lowered b, uint32_t part)
{
    if (!is_complex(b))
        return wf_operate(code, WF_DIVIDE, real, a.part[part], b.part[0]);
    wf_instruction quotient = {.kind = WF_DO_COMPUTE,
                               .result = wf_new_object(code, WF_TEMPORARY_OBJECT, real),
                               .operand = {a.part[0], imaginary_part(a), b.part[0], b.part[1]}};
    wf_describe_complex_quotient(code, part, &quotient);
    return wf_atom_of(wf_add_instruction(code, quotient)->result);
}

static wf_atom add_imaginary_parts(wf_code *code, wf_operator op, const wf_type *real, wf_lowered a,
                                   wf_lowered b)
{
    if (is_complex(a))
        return is_complex(b) || op == WF_NEGATE ? wf_operate(code, op, real, a.part[1], b.part[1])
                                                : a.part[1];
    return op == WF_ADD ? b.part[1] : wf_operate(code, WF_NEGATE, real, b.part[1], (wf_atom){0});
}

wf_lowered wf_combine_numbers(wf_lowerer *l, wf_operator op, const wf_type *type, wf_lowered a,
                              wf_lowered b)
{
    wf_code *const code = l->code;
    const wf_type *const real = wf_real_type(type);
    if (is_complex(a) || is_complex(b)) {
        if (op == WF_MULTIPLY)
            return multiply(code, real, a, b);
        if (op == WF_DIVIDE)
            return (wf_lowered){.part = {divide(code, real, a, b, 0), divide(code, real, a, b, 1)}};
    }
    wf_lowered result = wf_lowered_number(wf_operate(code, op, real, a.part[0], b.part[0]));
    if (wf_is_complex(type))
        result.part[1] = add_imaginary_parts(code, op, real, a, b);
    else if (is_complex(a))
        result.part[0] = wf_operate(code, op == WF_EQUAL ? WF_AND : WF_OR, type, result.part[0],
                                    wf_operate(code, op, type, a.part[1], b.part[1]));
    return result;
}
