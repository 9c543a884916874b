#include "compiler/derive/loops.h"

bool wf_is_inside(const wf_instruction *instruction, const wf_instruction *loop)
{
    while (instruction && instruction != loop)
        instruction = instruction->parent;
    return instruction != NULL;
}

/* The parents of the loop's own instructions are set too. */
static wf_instructions list_rounds(wf_code *code, wf_instruction *loop)
{
    for (uint32_t b = 0; b < WF_MAX_BLOCKS; b++) {
        for (wf_instruction *each = loop->blocks[b].first; each; each = each->next) {
            each->parent = loop;
            each->parent_block = b;
        }
    }
    return wf_list_instructions(code, loop->blocks, WF_MAX_BLOCKS);
}

/* An induction's stores are unconditional, and the last adds a constant to a load that comes before
 * the first. */
static wf_loop_variable classify(const wf_instruction *loop, wf_instructions all, wf_object *object)
{
    wf_loop_variable found = {.object = object};
    const wf_instruction *last_store = NULL;
    bool is_loaded = false;
    bool may_be_induction = wf_is_integer(object->type) && object->type->kind >= WF_INT;
    for (uint32_t k = 0; k < all.count; k++) {
        const wf_instruction *const each = all.at[k];
        if (each->object != object)
            continue;
        if (each->kind == WF_DO_DECLARE)
            return found;
        if (each->kind == WF_DO_LOAD && !last_store && each->parent == loop &&
            each->parent_block != WF_LOOP_HEAD && !found.at_start)
            found.at_start = each->result;
        is_loaded |= each->kind == WF_DO_LOAD;
        last_store = wf_is_write(each) ? each : last_store;
        may_be_induction &= !wf_is_write(each) || each->parent == loop;
    }
    if (!is_loaded)
        return found;
    found.role = !last_store ? WF_INVARIANT_VARIABLE : WF_CARRIED_VARIABLE;
    if (last_store && may_be_induction && found.at_start &&
        last_store->operand[0].object == found.at_start) {
        found.role = WF_INDUCTION_VARIABLE;
        found.step = last_store->operand[0].integer;
    }
    return found;
}

wf_loop_state *wf_analyse_loop(wf_code *code, wf_instruction *loop)
{
    const wf_instructions all = list_rounds(code, loop);
    wf_loop_state *const state = WF_NEW(&code->workspace, wf_loop_state, 1);
    code->stamp++;
    for (uint32_t k = 0; k < all.count; k++) {
        wf_object *const object = all.at[k]->object;
        if (!object || object->kind != WF_LOCAL_OBJECT || object->stamp == code->stamp)
            continue;
        object->stamp = code->stamp;
        state->variables = wf_workspace_grow(&code->workspace, state->variables, state->count,
                                             sizeof *state->variables);
        state->variables[state->count++] = classify(loop, all, object);
    }
    return state;
}

static const wf_loop_variable *variable_of(const wf_loop_state *state, const wf_object *object)
{
    for (uint32_t k = 0; k < state->count; k++)
        if (state->variables[k].object == object)
            return &state->variables[k];
    return NULL;
}

/* `all` are the instructions of the head. Only the counter's load may depend on the round. */
static bool has_fixed_bound(wf_instructions all, const wf_loop_state *state,
                            const wf_instruction *test, const wf_object *counter)
{
    for (uint32_t k = 0; k < all.count; k++) {
        const wf_instruction *const each = all.at[k];
        const wf_loop_variable *const variable = variable_of(state, each->object);
        if (each->kind > WF_DO_LOAD || each->follows_write ||
            (variable && variable->role != WF_INVARIANT_VARIABLE && each->result != counter))
            return false;
        for (uint32_t n = each == test; n < WF_MAX_OPERANDS; n++)
            if (each->operand[n].object == counter)
                return false;
        for (const wf_path *step = each->path; step; step = step->parent)
            if (step->index.object == counter)
                return false;
    }
    return true;
}

const wf_instruction *wf_counted_test(wf_code *code, wf_instruction *loop,
                                      const wf_loop_state *state)
{
    const wf_instruction *const test = loop->blocks[WF_LOOP_HEAD].last;
    if (!test || !test->is_operator || test->result != loop->operand[0].object ||
        (test->op != WF_LESS && test->op != WF_LESS_EQUAL) || loop->operand[1].object ||
        loop->operand[1].integer || wf_size_of(test->operand[0].type) > 8)
        return NULL;
    const wf_instructions head = wf_list_instructions(code, &loop->blocks[WF_LOOP_HEAD], 1);
    for (uint32_t k = 0; k < head.count; k++) {
        const wf_loop_variable *const counter = variable_of(state, head.at[k]->object);
        if (counter && head.at[k]->result == test->operand[0].object &&
            counter->role == WF_INDUCTION_VARIABLE && counter->step == 1)
            return has_fixed_bound(head, state, test, head.at[k]->result) ? test : NULL;
    }
    return NULL;
}
