/* Removes dead code. What is left of an adjoint decides which arrays need a tape, and which
 * variables of a loop need checkpoints. */
#include "compiler/derive/code.h"

static void need(const wf_code *code, wf_object *object)
{
    if (object)
        object->stamp = code->stamp;
}

static bool is_needed(const wf_code *code, const wf_instruction *instruction)
{
    if (wf_is_write(instruction))
        return instruction->object->kind == WF_ARGUMENT_OBJECT ||
               instruction->object->stamp == code->stamp;
    return instruction->kind == WF_DO_FAIL ||
           (instruction->result && instruction->result->stamp == code->stamp);
}

static void make_live(wf_code *code, wf_instruction *instruction)
{
    for (; instruction && !instruction->is_live; instruction = instruction->parent) {
        instruction->is_live = true;
        for (uint32_t k = 0; k < WF_MAX_OPERANDS; k++)
            if (wf_uses_operand(instruction, k))
                need(code, instruction->operand[k].object);
        for (const wf_path *step = instruction->path; step; step = step->parent)
            need(code, step->index.object);
        if (instruction->kind == WF_DO_LOAD)
            need(code, instruction->object);
    }
}

static void sweep(wf_block *block)
{
    wf_instruction *next = block->first;
    *block = (wf_block){0};
    for (wf_instruction *each; (each = next);) {
        next = each->next;
        if (!each->is_live || each->kind == WF_DO_NOTHING)
            continue;
        wf_append_instruction(block, each);
        for (uint32_t b = 0; b < WF_MAX_BLOCKS; b++)
            sweep(&each->blocks[b]);
    }
}

void wf_prune(wf_code *code, wf_block *block)
{
    for (wf_instruction *each = block->first; each; each = each->next)
        each->parent = NULL;
    const wf_instructions all = wf_list_instructions(code, block, 1);
    code->stamp++;
    for (uint32_t k = 0; k < all.count; k++)
        all.at[k]->is_live = false;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (uint32_t k = all.count; k--;) {
            if (all.at[k]->is_live || !is_needed(code, all.at[k]))
                continue;
            make_live(code, all.at[k]);
            has_changed = true;
        }
    }
    sweep(block);
}
