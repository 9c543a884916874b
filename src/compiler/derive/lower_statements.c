/* Branches, loops and jumps. */
#include "compiler/derive/lower.h"

/* A loop is unrolled if it has no more rounds, and all but the last have no more instructions. */
enum { MAX_UNROLLED_ROUNDS = 32, MAX_UNROLLED_INSTRUCTIONS = 8000 };

static wf_place flag_of(const wf_lowerer *l, uint32_t target)
{
    return (wf_place){l->flags[target], NULL, l->flags[target]->type};
}

static void set_flag(wf_lowerer *l, uint32_t target, wf_atom value)
{
    wf_write_place(l, flag_of(l, target), wf_lowered_number(value));
}

static wf_atom truth(bool holds)
{
    return wf_constant_atom(WF_INT, holds);
}

static uint32_t open_target(wf_lowerer *l)
{
    if (l->flag_count == WF_MAX_JUMP_TARGETS)
        wf_refuse_derivative(l->code, "its loops, calls and labels nest too deeply");
    l->flags[l->flag_count] = wf_new_local(l, wf_basic_type(WF_INT)).object;
    set_flag(l, l->flag_count, truth(false));
    return l->flag_count++;
}

static void jump(wf_lowerer *l, uint32_t target)
{
    set_flag(l, target, truth(true));
    l->pending |= UINT64_C(1) << target;
    l->has_jumped = true;
}

static void reach(wf_lowerer *l, uint32_t target)
{
    if (!(l->pending >> target & 1))
        return;
    set_flag(l, target, truth(false));
    l->pending &= ~(UINT64_C(1) << target);
    l->has_jumped = false;
}

/* Targets are closed in the opposite order to that in which they were opened. */
static void close_target(wf_lowerer *l, uint32_t target)
{
    reach(l, target);
    l->flag_count = target;
}

static wf_atom has_jumped(wf_lowerer *l)
{
    wf_atom any = truth(l->has_jumped);
    for (uint32_t k = 0; k < l->flag_count && !l->has_jumped; k++) {
        if (!(l->pending >> k & 1))
            continue;
        const wf_atom flag = wf_read_place(l, flag_of(l, k)).part[0];
        any = any.object || any.integer ? wf_operate(l->code, WF_OR, any.type, any, flag) : flag;
    }
    return any;
}

void wf_lower_branch(wf_lowerer *l, wf_atom condition, wf_lower_side *lower, const void *self)
{
    wf_instruction *const branch =
        wf_add_instruction(l->code, (wf_instruction){.kind = WF_DO_IF, .operand = {condition}});
    const wf_known *const before = l->known;
    const wf_known *learnt[2];
    uint64_t pending = 0;
    bool both_jump = true;
    for (uint32_t side = WF_THEN; side <= WF_ELSE; side++) {
        wf_block *const outer = wf_enter_block(l->code, &branch->blocks[side]);
        lower(l, self, side);
        l->code->block = outer;
        learnt[side] = l->known;
        pending |= l->pending;
        both_jump &= l->has_jumped;
        l->known = before;
        l->pending = 0;
        l->has_jumped = false;
    }
    /* A load in the branch may have read an earlier store, which must therefore stay. */
    l->kept = before;
    wf_merge_knowledge(l, before, learnt[WF_THEN]);
    wf_merge_knowledge(l, before, learnt[WF_ELSE]);
    l->pending = pending;
    l->has_jumped = both_jump;
}

static void lower_statement(wf_lowerer *l, const wf_stmt *stmt);
static const wf_stmt *lower_up_to_label(wf_lowerer *l, const wf_stmt *stmt);

static void lower_rest(wf_lowerer *l, const void *self, uint32_t side)
{
    const wf_stmt **const rest = *(const wf_stmt **const *)self;
    l->has_jumped = side == WF_THEN;
    if (side == WF_ELSE)
        *rest = lower_up_to_label(l, *rest);
}

/* Returns the label's statement, or NULL at the end of the list. */
static const wf_stmt *lower_up_to_label(wf_lowerer *l, const wf_stmt *stmt)
{
    for (; stmt && stmt->kind != WF_STMT_LABEL; stmt = stmt->next) {
        const uint64_t pending = l->pending;
        if (l->has_jumped)
            continue;
        if (!pending) {
            lower_statement(l, stmt);
            continue;
        }
        const wf_atom skips = has_jumped(l);
        const wf_stmt **const rest = &stmt;
        l->pending = 0;
        wf_lower_branch(l, skips, lower_rest, (const void *)&rest);
        l->pending |= pending;
        break;
    }
    return stmt;
}

static uint32_t target_of(const wf_lowerer *l, const wf_label *label)
{
    uint32_t target = l->targets.of_first_label;
    for (const wf_label *each = l->targets.function->labels; each && each != label;
         each = each->next)
        target++;
    return target;
}

void wf_lower_statements(wf_lowerer *l, const wf_stmt *first)
{
    for (; (first = lower_up_to_label(l, first)); first = first->next)
        reach(l, target_of(l, first->label));
}

static void lower_side_of_if(wf_lowerer *l, const void *self, uint32_t side)
{
    const wf_stmt *const stmt = self;
    wf_lower_statements(l, side == WF_THEN ? stmt->body : stmt->otherwise);
}

static wf_atom is_case(wf_lowerer *l, const wf_label *label, wf_atom selector)
{
    const wf_type *const type = wf_basic_type(WF_INT);
    const wf_atom lowest = wf_constant_atom(selector.type->kind, label->lowest);
    const wf_atom highest = wf_constant_atom(selector.type->kind, label->highest);
    if (label->lowest == label->highest)
        return wf_operate(l->code, WF_EQUAL, type, selector, lowest);
    const wf_atom is_above = wf_operate(l->code, WF_GREATER_EQUAL, type, selector, lowest);
    return wf_operate(l->code, WF_AND, type, is_above,
                      wf_operate(l->code, WF_LESS_EQUAL, type, selector, highest));
}

/* A switch jumps to `seek`, and each case that matches clears that flag. */
static void try_case(wf_lowerer *l, const wf_stmt *stmt, const wf_label *label, wf_atom selector,
                     uint32_t seek)
{
    const wf_type *const type = wf_basic_type(WF_INT);
    wf_atom differs = label->is_default ? truth(false)
                                        : wf_operate(l->code, WF_NOT, type,
                                                     is_case(l, label, selector), (wf_atom){0});
    for (const wf_label *other = stmt->label; other && label->is_default; other = other->next)
        if (other != label)
            differs = wf_operate(l->code, WF_OR, type, differs, is_case(l, other, selector));
    if (!differs.object && !differs.integer) {
        reach(l, seek);
    } else if (differs.object && l->pending >> seek & 1) {
        set_flag(
            l, seek,
            wf_operate(l->code, WF_AND, type, wf_read_place(l, flag_of(l, seek)).part[0], differs));
        l->has_jumped = false;
    }
}

static void lower_switch(wf_lowerer *l, const wf_stmt *stmt)
{
    const wf_stmt *list = stmt->body;
    if (list && list->kind == WF_STMT_BLOCK && !list->next)
        list = list->body;
    int64_t nested = 0;
    for (const wf_label *label = stmt->label; label; label = label->next)
        nested++;
    for (const wf_stmt *each = list; each; each = each->next)
        nested -= each->kind == WF_STMT_LABEL && !each->label->name;
    if (nested)
        wf_refuse_derivative(l->code, "a case of a switch is inside a nested block");
    const wf_atom selector = wf_lower_expr(l, stmt->expr).part[0];
    const uint32_t outer = l->targets.of_break;
    l->targets.of_break = open_target(l);
    const uint32_t seek = open_target(l);
    jump(l, seek);
    for (; (list = lower_up_to_label(l, list)); list = list->next) {
        if (list->label->name)
            reach(l, target_of(l, list->label));
        else
            try_case(l, stmt, list->label, selector, seek);
    }
    close_target(l, seek);
    close_target(l, l->targets.of_break);
    l->targets.of_break = outer;
}

static void lower_round(wf_lowerer *l, const wf_stmt *body)
{
    const uint32_t outer = l->targets.of_continue;
    l->targets.of_continue = open_target(l);
    wf_lower_statements(l, body);
    close_target(l, l->targets.of_continue);
    l->targets.of_continue = outer;
}

static bool unroll(wf_lowerer *l, const wf_stmt *loop)
{
    const uint32_t start = l->code->instruction_count;
    for (int32_t round = 0;; round++) {
        const wf_atom goes_on = loop->expr && (round || !loop->tests_last)
                                    ? wf_lower_expr(l, loop->expr).part[0]
                                    : truth(true);
        if (goes_on.object || !goes_on.integer)
            return !goes_on.object;
        if (round == MAX_UNROLLED_ROUNDS ||
            l->code->instruction_count - start > MAX_UNROLLED_INSTRUCTIONS)
            return false;
        lower_round(l, loop->body);
        if (l->pending)
            return l->has_jumped;
        if (loop->step)
            wf_lower_expr(l, loop->step);
    }
}

/* The head must have no effects. So any other test goes into the body, with a break. */
static void lower_rounds(wf_lowerer *l, const wf_stmt *stmt, wf_instruction *loop)
{
    const wf_known *const start = l->known;
    const bool tests_in_head = stmt->expr && !stmt->tests_last && !stmt->expr->has_effects;
    wf_stmt leave = {.kind = WF_STMT_BREAK};
    wf_stmt body = {.kind = WF_STMT_BLOCK, .body = stmt->body};
    wf_stmt test = {.kind = WF_STMT_IF, .expr = stmt->expr, .otherwise = &leave};
    l->code->block = &loop->blocks[WF_LOOP_HEAD];
    loop->operand[0] = tests_in_head ? wf_lower_expr(l, stmt->expr).part[0] : truth(true);
    const wf_instruction *const last = l->code->block->last;
    if (last && last->is_operator && last->op == WF_ADD && last->result->type->kind == WF_BOOL &&
        last->result == loop->operand[0].object && last->previous) {
        loop->operand[0] = last->operand[0];
        l->code->block->last = last->previous;
        last->previous->next = NULL;
    }
    l->known = start;

    /* No flag is set when a round starts, so the rounds do not hand flags on to each other. */
    l->code->block = &loop->blocks[WF_LOOP_BODY];
    for (uint32_t k = 0; k < l->flag_count; k++) {
        wf_add_instruction(l->code, (wf_instruction){.kind = WF_DO_DECLARE, .object = l->flags[k]});
        wf_add_store(l->code, l->flags[k], NULL, truth(false));
    }
    test.next = stmt->tests_last ? NULL : &body;
    lower_round(l, stmt->expr && !stmt->tests_last && !tests_in_head ? &test : &body);
    if (stmt->tests_last)
        wf_lower_statements(l, &test);
    loop->operand[1] = has_jumped(l);

    const uint64_t pending = l->pending;
    l->pending = 0;
    l->has_jumped = false;
    l->code->block = &loop->blocks[WF_LOOP_STEP];
    if (stmt->step)
        wf_lower_expr(l, stmt->step);
    l->pending = pending;
}

static void lower_loop(wf_lowerer *l, const wf_stmt *stmt)
{
    const uint32_t outer = l->targets.of_break;
    l->targets.of_break = open_target(l);
    wf_block *const block = l->code->block;
    const wf_block so_far = *block;
    const wf_known *const before = l->kept = l->known;
    if (!unroll(l, stmt)) {
        *block = so_far;
        block->last->next = NULL;
        l->pending = 0;
        l->has_jumped = false;
        wf_known *const start = WF_NEW(&l->code->workspace, wf_known, 1);
        start->older = before;
        l->known = start;
        l->loop_depth++;
        lower_rounds(l, stmt, wf_add_instruction(l->code, (wf_instruction){.kind = WF_DO_LOOP}));
        l->loop_depth--;
        l->code->block = block;
        const wf_known *const learnt = l->known;
        l->known = l->kept = before;
        wf_merge_knowledge(l, before, learnt);
    }
    close_target(l, l->targets.of_break);
    l->targets.of_break = outer;
}

static void lower_statement(wf_lowerer *l, const wf_stmt *stmt)
{
    const wf_lowered value =
        stmt->expr && stmt->kind != WF_STMT_LOOP && stmt->kind != WF_STMT_SWITCH
            ? wf_lower_expr(l, stmt->expr)
            : (wf_lowered){0};
    switch (stmt->kind) {
    case WF_STMT_DECLARE:
        wf_lower_declaration(l, stmt->variable, stmt->init, stmt->is_zeroed);
        break;
    case WF_STMT_BLOCK:
        wf_lower_statements(l, stmt->body);
        break;
    case WF_STMT_IF:
        if (value.part[0].object)
            wf_lower_branch(l, value.part[0], lower_side_of_if, stmt);
        else
            lower_side_of_if(l, stmt, value.part[0].integer ? WF_THEN : WF_ELSE);
        break;
    case WF_STMT_LOOP:
        lower_loop(l, stmt);
        break;
    case WF_STMT_SWITCH:
        lower_switch(l, stmt);
        break;
    case WF_STMT_GOTO:
        jump(l, target_of(l, stmt->label));
        break;
    case WF_STMT_BREAK:
    case WF_STMT_CONTINUE:
        jump(l, stmt->kind == WF_STMT_BREAK ? l->targets.of_break : l->targets.of_continue);
        break;
    case WF_STMT_RETURN:
        if (stmt->expr)
            wf_write_binding(l, l->targets.result, value);
        jump(l, l->targets.of_return);
        break;
    default:
        break;
    }
}

wf_lowered wf_lower_function(wf_lowerer *l, const wf_function *function)
{
    const wf_jump_targets outer = l->targets;
    wf_binding *const result = wf_new_binding(l, function->result);
    const uint32_t of_return = open_target(l);
    l->targets = (wf_jump_targets){.of_return = of_return,
                                   .of_first_label = l->flag_count,
                                   .function = function,
                                   .result = result};
    for (const wf_label *label = function->labels; label; label = label->next)
        open_target(l);
    wf_lower_statements(l, function->body);
    if (function->is_unstructured || l->pending >> of_return > 1)
        wf_refuse_derivative(l->code, "a goto in '%s' leads backwards or into a block",
                             function->name);
    close_target(l, of_return);
    l->targets = outer;
    return wf_read_binding(l, result);
}
