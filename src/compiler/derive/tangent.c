/* Forward mode: each active instruction is followed by its derivative. */
#include "compiler/derive/code.h"

static wf_atom tangent_of(wf_atom atom)
{
    return wf_is_active(atom.object) ? wf_atom_of(atom.object->derivative)
                                     : (wf_atom){.type = atom.type};
}

/* A product of finite numbers has finite partial derivatives, so it needs no guard. */
static wf_atom differentiate(wf_code *code, const wf_instruction *instruction)
{
    const wf_type *const type = instruction->result->type;
    wf_atom sum = {0};
    for (uint32_t k = 0; k < WF_RESULT_OPERAND; k++) {
        if (!instruction->partials[k] || !wf_is_active(instruction->operand[k].object))
            continue;
        const wf_atom term =
            wf_times_partial(code, instruction, k, tangent_of(instruction->operand[k]),
                             instruction->op != WF_MULTIPLY && instruction->op != WF_DIVIDE);
        sum = sum.type ? wf_operate(code, WF_ADD, type, sum, term) : term;
    }
    return sum;
}

static void add_derivative(wf_code *code, const wf_instruction *instruction)
{
    wf_object *const result = instruction->result;
    const wf_atom value = instruction->operand[0];
    if (instruction->kind == WF_DO_COMPUTE && wf_is_active(result)) {
        result->derivative = differentiate(code, instruction).object;
    } else if (instruction->kind == WF_DO_LOAD && wf_is_active(result)) {
        result->derivative = wf_add_load(code, wf_derivative_of(code, instruction->object),
                                         instruction->path, result->type)
                                 .object;
    } else if (wf_is_active(instruction->object) &&
               (instruction->kind == WF_DO_STORE ||
                (instruction->kind == WF_DO_ADD &&
                 (wf_is_active(value.object) || !instruction->object->rank)))) {
        wf_add_instruction(code,
                           (wf_instruction){.kind = instruction->kind,
                                            .object = wf_derivative_of(code, instruction->object),
                                            .path = instruction->path,
                                            .operand = {tangent_of(value)}});
    }
}

void wf_add_tangent(wf_code *code, const wf_block *block)
{
    for (const wf_instruction *each = block->first; each; each = each->next) {
        wf_instruction *const copy = wf_add_instruction(code, *each);
        for (uint32_t b = 0; b < WF_MAX_BLOCKS; b++) {
            wf_block *const outer = wf_enter_block(code, &copy->blocks[b]);
            wf_add_tangent(code, &each->blocks[b]);
            code->block = outer;
        }
        add_derivative(code, each);
    }
}
