/* Reverse mode. The forward sweep computes the temporaries again, and writes no array. The backward
 * sweep then takes the instructions in reverse order.
 *
 * A loop is reversed one round at a time: a forward and a backward sweep of the last round, then of
 * the one before, and so on. The variables at the start of a round come from a short stack of
 * checkpoints, which bisect the rounds. So any count works, in about n log n steps. Most loops need
 * none of their carried variables, and pruning then leaves a plain backward loop. */
#include "compiler/derive/log.h"
#include "compiler/derive/loops.h"

/* The checkpoints are on the stack, so a large state gets fewer. */
enum { MOST_CHECKPOINTS = 24, CHECKPOINT_BYTES = 1 << 18 };

typedef struct {
    wf_code *code;
    bool only_reads_seeds;
} reverser;

static wf_atom number(int64_t value)
{
    return wf_constant_atom(WF_LONG_INT, value);
}

static wf_atom get(wf_code *code, wf_object *object)
{
    return wf_add_load(code, object, NULL, object->type);
}

static wf_object *new_counter(wf_code *code, wf_atom value)
{
    wf_object *const counter = wf_new_object(code, WF_LOCAL_OBJECT, wf_basic_type(WF_LONG_INT));
    wf_add_store(code, counter, NULL, value);
    return counter;
}

static void step_counter(wf_code *code, wf_object *counter, int64_t step)
{
    wf_add_store(code, counter, NULL,
                 wf_operate_on_longs(code, WF_ADD, get(code, counter), number(step)));
}

/* Starts `while (counter op bound)`, makes its body current, and returns the block that was. */
static wf_block *begin_while(wf_code *code, wf_object *counter, wf_operator op, wf_atom bound)
{
    wf_instruction *const loop = wf_add_instruction(code, (wf_instruction){.kind = WF_DO_LOOP});
    wf_block *const outer = wf_enter_block(code, &loop->blocks[WF_LOOP_HEAD]);
    loop->operand[0] = wf_operate_on_longs(code, op, get(code, counter), bound);
    loop->operand[1] = wf_constant_atom(WF_INT, 0);
    code->block = &loop->blocks[WF_LOOP_BODY];
    return outer;
}

static wf_block *begin_if(wf_code *code, wf_atom condition, uint32_t side)
{
    wf_instruction *const branch =
        wf_add_instruction(code, (wf_instruction){.kind = WF_DO_IF, .operand = {condition}});
    return wf_enter_block(code, &branch->blocks[side]);
}

/* ---- The forward sweep */

static void sweep_forward(wf_code *code, const wf_block *block, bool is_reversed_later);

static wf_instruction *repeat(wf_code *code, const wf_instruction *instruction,
                              bool is_reversed_later)
{
    wf_instruction like = *instruction;
    like.result = NULL;
    wf_instruction *const copy = wf_add_instruction(code, like);
    copy->result = instruction->result;
    for (uint32_t b = 0; b < WF_MAX_BLOCKS; b++) {
        wf_block *const outer = wf_enter_block(code, &copy->blocks[b]);
        sweep_forward(code, &instruction->blocks[b], is_reversed_later);
        code->block = outer;
    }
    return copy;
}

/* The proofs of the adjoint's accesses can follow a count that is a formula. */
static wf_atom count_in_advance(wf_code *code, const wf_instruction *loop,
                                const wf_instruction *test)
{
    const wf_type *const type = wf_basic_type(WF_LONG_INT);
    wf_block head = {0};
    wf_start_renaming(code);
    for (uint32_t k = 0; k < loop->state->count; k++)
        wf_rename(code, loop->state->variables[k].object, loop->state->variables[k].object, 0);
    wf_block *const outer = wf_enter_block(code, &head);
    wf_add_renamed(code, &loop->blocks[WF_LOOP_HEAD]);
    code->block = outer;
    const wf_atom first = wf_renamed_atom(code, test->operand[0]);
    const wf_atom bound = wf_renamed_atom(code, test->operand[1]);
    sweep_forward(code, &head, false);
    if (!wf_is_signed(first.type))
        return wf_add_compute(code, type,
                              test->op == WF_LESS ? "$0 < $1 ? $1 - $0 : 0"
                                                  : "$0 <= $1 ? $1 - $0 + 1 : 0",
                              first, bound);
    const wf_atom distance = wf_operate_on_longs(code, WF_SUBTRACT, wf_converted(code, bound, type),
                                                 wf_converted(code, first, type));
    return wf_operate_on_longs(code, WF_ADD, distance, number(test->op == WF_LESS_EQUAL));
}

static void run_loop_and_save_state(wf_code *code, wf_instruction *loop)
{
    wf_loop_state *const state = wf_analyse_loop(code, loop);
    loop->state = state;
    for (wf_loop_variable *each = state->variables; each < state->variables + state->count;
         each++) {
        if (each->role == WF_PRIVATE_VARIABLE)
            continue;
        wf_start_renaming(code);
        each->saved = wf_renamed(code, each->object);
        wf_add_store(code, each->saved, NULL, get(code, each->object));
    }
    const wf_instruction *const test = wf_counted_test(code, loop, state);
    if (test) {
        state->rounds = count_in_advance(code, loop, test);
        repeat(code, loop, false);
        return;
    }
    wf_object *const rounds = new_counter(code, number(0));
    wf_block *const outer = wf_enter_block(code, &repeat(code, loop, false)->blocks[WF_LOOP_BODY]);
    step_counter(code, rounds, 1);
    code->block = outer;
    state->rounds = get(code, rounds);
}

static void sweep_forward(wf_code *code, const wf_block *block, bool is_reversed_later)
{
    for (wf_instruction *each = block->first; each; each = each->next) {
        if (each->is_logged)
            wf_add_reading_of_log(code, each);
        else if (each->kind == WF_DO_UPDATE && each->result)
            wf_add_instruction(code, (wf_instruction){.kind = WF_DO_COMPUTE,
                                                      .result = each->result,
                                                      .text = "0",
                                                      .origin = each->origin});
        else if (each->kind == WF_DO_LOOP && is_reversed_later)
            run_loop_and_save_state(code, each);
        else if (each->kind != WF_DO_FAIL &&
                 !(wf_is_write(each) && each->object->kind == WF_ARGUMENT_OBJECT))
            repeat(code, each, is_reversed_later);
    }
}

/* ---- Loops in the backward sweep */

static void sweep_backward(const reverser *r, const wf_block *block);

static bool has_active_work(wf_code *code, const wf_block *blocks, uint32_t count)
{
    const wf_instructions all = wf_list_instructions(code, blocks, count);
    for (uint32_t k = 0; k < all.count; k++)
        if (wf_is_write(all.at[k]) && wf_is_active(all.at[k]->object) &&
            all.at[k]->operand[0].type && wf_has_reals(all.at[k]->operand[0].type))
            return true;
    return false;
}

/* Gives a copy of one round of the loop, whose carried variables are `carried`. The instructions
 * that set its inductions for that round go to the current block. */
static wf_block copy_round(wf_code *code, const wf_instruction *loop, wf_object *const *carried,
                           wf_atom round, bool needs_step)
{
    const wf_loop_state *const state = loop->state;
    wf_start_renaming(code);
    for (uint32_t k = 0; k < state->count; k++) {
        const wf_loop_variable *const each = &state->variables[k];
        const wf_type *const type = each->object->type;
        if (each->role == WF_INVARIANT_VARIABLE || each->role == WF_CARRIED_VARIABLE)
            wf_rename(code, each->object, carried[k] ? carried[k] : each->saved, 0);
        if (each->role != WF_INDUCTION_VARIABLE)
            continue;
        const wf_atom moved = wf_operate(code, WF_MULTIPLY, type, wf_converted(code, round, type),
                                         wf_constant_atom(type->kind, each->step));
        wf_add_store(code, wf_renamed(code, each->object), NULL,
                     wf_operate(code, WF_ADD, type, get(code, each->saved), moved));
    }
    wf_block copy = {0};
    wf_block *const outer = wf_enter_block(code, &copy);
    wf_add_renamed(code, &loop->blocks[WF_LOOP_HEAD]);
    wf_add_renamed(code, &loop->blocks[WF_LOOP_BODY]);
    if (needs_step) {
        begin_if(code, wf_renamed_atom(code, loop->operand[1]), WF_ELSE);
        wf_add_renamed(code, &loop->blocks[WF_LOOP_STEP]);
    }
    code->block = outer;
    return copy;
}

/* For each variable of the loop, or NULL if it is not carried. */
typedef struct {
    wf_object **stacks, **advancing, **reversed;
    wf_object *top, *rounds; /* the newest checkpoint, and the round of each */
    int64_t count;
} checkpoints;

static const wf_path *entry(wf_code *code, const wf_object *stack, wf_atom index)
{
    const wf_field *const all = stack->type->record->members;
    return wf_path_index(code, wf_path_member(code, NULL, all, stack->type), index,
                         wf_size_of(all->type->base));
}

static checkpoints make_checkpoints(wf_code *code, const wf_loop_state *state)
{
    int64_t bytes = 1;
    for (uint32_t k = 0; k < state->count; k++)
        if (state->variables[k].role == WF_CARRIED_VARIABLE)
            bytes += wf_size_of(state->variables[k].object->type);
    const int64_t count = wf_min(CHECKPOINT_BYTES / bytes, MOST_CHECKPOINTS);
    if (count < 2)
        wf_refuse_derivative(
            code,
            "the variables that a loop changes take more than %d bytes: keep them in a buffer",
            CHECKPOINT_BYTES / 2);
    checkpoints made = {WF_NEW(&code->workspace, wf_object *, state->count),
                        WF_NEW(&code->workspace, wf_object *, state->count),
                        WF_NEW(&code->workspace, wf_object *, state->count),
                        new_counter(code, number(0)),
                        wf_new_object(code, WF_LOCAL_OBJECT,
                                      wf_wrapped_array(code, wf_basic_type(WF_LONG_INT), count)),
                        count};
    wf_add_store(code, made.rounds, entry(code, made.rounds, number(0)), number(0));
    for (uint32_t k = 0; k < state->count; k++) {
        const wf_loop_variable *const each = &state->variables[k];
        if (each->role != WF_CARRIED_VARIABLE)
            continue;
        made.stacks[k] =
            wf_new_object(code, WF_LOCAL_OBJECT, wf_wrapped_array(code, each->object->type, count));
        wf_add_store(code, made.stacks[k], entry(code, made.stacks[k], number(0)),
                     get(code, each->saved));
        wf_start_renaming(code);
        made.advancing[k] = wf_renamed(code, each->object);
        wf_start_renaming(code);
        made.reversed[k] = wf_renamed(code, each->object);
    }
    return made;
}

/* Sets the `reversed` variables to what they were at the start of the round. */
static void restore_round(wf_code *code, const wf_instruction *loop, const checkpoints *saved,
                          wf_atom round)
{
    const wf_type *const type = wf_basic_type(WF_LONG_INT);
    const uint32_t count = loop->state->count;
    wf_atom top = get(code, saved->top);
    wf_object *const at =
        new_counter(code, wf_add_load(code, saved->rounds, entry(code, saved->rounds, top), type));
    for (uint32_t k = 0; k < count; k++)
        if (saved->stacks[k])
            wf_add_store(code, saved->advancing[k], NULL,
                         wf_add_load(code, saved->stacks[k], entry(code, saved->stacks[k], top),
                                     saved->advancing[k]->type));
    /* A checkpoint of this very round is used for the last time. */
    wf_add_store(code, saved->top, NULL,
                 wf_add_compute(code, type, "$0 - $1", top,
                                wf_operate_on_longs(code, WF_EQUAL, get(code, at), round)));

    wf_block *const outer = begin_while(code, at, WF_LESS, round);
    const wf_atom left = wf_operate_on_longs(code, WF_SUBTRACT, round, get(code, at));
    const wf_atom room =
        wf_operate_on_longs(code, WF_SUBTRACT, number(saved->count - 1), get(code, saved->top));
    const wf_atom stop = wf_operate_on_longs(
        code, WF_ADD, get(code, at),
        wf_add_compute(code, type, "!$1 ? $0 : $0 <= $1 + 2 ? 1 : ($0 - $1) / 2", left, room));
    wf_block *const pass = begin_while(code, at, WF_LESS, stop);
    const wf_block one = copy_round(code, loop, saved->advancing, get(code, at), true);
    sweep_forward(code, &one, false);
    step_counter(code, at, 1);
    code->block = pass;

    begin_if(code, wf_operate_on_longs(code, WF_LESS, stop, round), WF_THEN);
    step_counter(code, saved->top, 1);
    top = get(code, saved->top);
    wf_add_store(code, saved->rounds, entry(code, saved->rounds, top), stop);
    for (uint32_t k = 0; k < count; k++)
        if (saved->stacks[k])
            wf_add_store(code, saved->stacks[k], entry(code, saved->stacks[k], top),
                         get(code, saved->advancing[k]));
    code->block = outer;
    for (uint32_t k = 0; k < count; k++)
        if (saved->stacks[k])
            wf_add_store(code, saved->reversed[k], NULL, get(code, saved->advancing[k]));
}

static void reverse_loop(const reverser *r, const wf_instruction *loop)
{
    wf_code *const code = r->code;
    if (!has_active_work(code, loop->blocks, WF_MAX_BLOCKS))
        return;
    const checkpoints saved = make_checkpoints(code, loop->state);
    wf_object *const left = new_counter(code, loop->state->rounds);
    wf_block *const outer = begin_while(code, left, WF_GREATER, number(0));
    const wf_atom round = wf_operate_on_longs(code, WF_SUBTRACT, get(code, left), number(1));
    restore_round(code, loop, &saved, round);
    const wf_block one = copy_round(code, loop, saved.reversed, round,
                                    has_active_work(code, &loop->blocks[WF_LOOP_STEP], 1));
    sweep_forward(code, &one, true);
    sweep_backward(r, &one);
    wf_add_store(code, left, NULL, round);
    code->block = outer;
}

/* ---- The backward sweep */

static void accumulate(wf_code *code, wf_object *object, const wf_path *path, wf_atom amount)
{
    wf_add_instruction(code, (wf_instruction){.kind = WF_DO_ADD,
                                              .object = wf_derivative_of(code, object),
                                              .path = path,
                                              .operand = {amount}});
}

static void reverse_write(const reverser *r, const wf_instruction *write)
{
    wf_code *const code = r->code;
    const wf_atom value = write->operand[0];
    wf_object *const adjoint = wf_derivative_of(code, write->object);
    const bool is_argument = adjoint->kind == WF_ARGUMENT_OBJECT;
    const wf_path *path = write->path;
    for (uint32_t d = write->object->rank; d < adjoint->rank; d++)
        path = wf_path_index(code, path, number(0), 0);
    if (wf_is_active(value.object))
        accumulate(code, value.object, NULL, wf_add_load(code, adjoint, path, value.type));
    if (write->kind == WF_DO_STORE &&
        !(is_argument &&
          (r->only_reads_seeds || code->request->dropped >> adjoint->source.parameter & 1)))
        wf_add_store(code, adjoint, path, (wf_atom){.type = value.type});
}

static void reverse_result(wf_code *code, const wf_instruction *instruction)
{
    const wf_atom seed = get(code, instruction->result->derivative);
    if (instruction->term)
        wf_add_instruction(
            code,
            (wf_instruction){.kind = WF_DO_ADD, .object = instruction->term, .operand = {seed}});
    else if (instruction->kind == WF_DO_LOAD)
        accumulate(code, instruction->object, instruction->path, seed);
    for (uint32_t k = 0; k < WF_RESULT_OPERAND; k++)
        if (instruction->partials[k] && wf_is_active(instruction->operand[k].object))
            accumulate(code, instruction->operand[k].object, NULL,
                       wf_times_partial(code, instruction, k, seed, true));
}

static void reverse_branch(const reverser *r, const wf_instruction *branch)
{
    wf_instruction *const reversed = wf_add_instruction(
        r->code, (wf_instruction){.kind = WF_DO_IF, .operand = {branch->operand[0]}});
    for (uint32_t side = WF_THEN; side <= WF_ELSE; side++) {
        wf_block *const outer = wf_enter_block(r->code, &reversed->blocks[side]);
        sweep_backward(r, &branch->blocks[side]);
        r->code->block = outer;
    }
}

static void sweep_backward(const reverser *r, const wf_block *block)
{
    for (const wf_instruction *each = block->last; each; each = each->previous) {
        if (each->kind == WF_DO_IF)
            reverse_branch(r, each);
        else if (each->kind == WF_DO_LOOP)
            reverse_loop(r, each);
        else if (wf_is_active(each->result) && each->result->derivative)
            reverse_result(r->code, each);
        else if ((each->kind == WF_DO_STORE || each->kind == WF_DO_ADD) &&
                 wf_is_active(each->object) && wf_has_reals(each->operand[0].type))
            reverse_write(r, each);
    }
}

void wf_add_adjoint(wf_code *code, const wf_block *block, bool only_reads_seeds)
{
    wf_find_activity(code, block);
    sweep_forward(code, block, true);
    sweep_backward(&(reverser){code, only_reads_seeds}, block);
}
