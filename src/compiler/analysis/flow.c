/* Interprets statements: branches, jumps and calls. */
#include <string.h>

#include "compiler/analysis/interpreter.h"

enum { DEEPEST_CALLS = 64 };

wf_flow_state wf_copy_state(wf_interpreter *in, const wf_flow_state *state)
{
    wf_flow_state copy = *state;
    wf_spend(in, 1 + in->slot_count / 8);
    copy.values = WF_NEW(in->workspace, const wf_term *, in->slot_count);
    memcpy((void *)copy.values, (const void *)state->values,
           in->slot_count * sizeof(const wf_term *));
    return copy;
}

wf_flow_state wf_branch(wf_interpreter *in, const wf_term *condition)
{
    wf_flow_state other = wf_copy_state(in, &in->now);
    other.path = wf_and(in, other.path, wf_term_operation(&in->terms, WF_NOT, condition, NULL));
    in->now.path = wf_and(in, in->now.path, condition);
    return other;
}

/* What tells one path from another that never holds with it. Two branches of one condition need
 * only that condition, which keeps the terms of their variables small. */
static const wf_term *telling_apart(const wf_term *one, const wf_term *other)
{
    const bool are_siblings = one->kind == WF_TERM_OPERATION && one->op == WF_AND &&
                              other->kind == WF_TERM_OPERATION && other->op == WF_AND &&
                              one->operand[0] == other->operand[0];
    return are_siblings ? one->operand[1] : one;
}

void wf_join(wf_interpreter *in, wf_flow_state *into, const wf_flow_state *other)
{
    if (!other->path || other->path == in->zero)
        return;
    if (!into->path || into->path == in->zero) {
        *into = wf_copy_state(in, other);
        return;
    }
    const wf_term *const is_own = telling_apart(into->path, other->path);
    wf_spend(in, 1 + in->slot_count / 8);
    for (uint32_t k = 0; k < in->slot_count; k++) {
        if (into->values[k] && other->values[k])
            into->values[k] = wf_term_select(&in->terms, is_own, into->values[k], other->values[k]);
        else if (other->values[k])
            into->values[k] = other->values[k];
    }
    into->written = wf_written_on_both(in, into->written, other->written);
    into->path = wf_term_operation(&in->terms, WF_OR, into->path, other->path);
}

static void jump_to(wf_interpreter *in, wf_flow_state *target)
{
    wf_join(in, target, &in->now);
    in->now.path = in->zero;
}

static void interpret_if(wf_interpreter *in, const wf_stmt *stmt)
{
    const wf_flow_state otherwise = wf_branch(in, wf_interpret(in, stmt->expr));
    wf_interpret_stmts(in, stmt->body);
    wf_flow_state then = in->now;
    in->now = otherwise;
    wf_interpret_stmts(in, stmt->otherwise);
    wf_join(in, &then, &in->now);
    in->now = then;
}

static void interpret_switch(wf_interpreter *in, const wf_stmt *stmt)
{
    wf_activation *const activation = in->activation;
    wf_terms *const terms = &in->terms;
    const wf_term *const value = wf_interpret(in, stmt->expr);
    wf_flow_state broken = {0};
    wf_flow_state *const outer = activation->broken;
    const uint32_t cases = activation->cases;
    wf_flow_state *unmatched = &broken;
    for (const wf_label *label = stmt->label; label; label = label->next) {
        if (label->is_default) {
            unmatched = &activation->labels[label->id];
            continue;
        }
        const wf_term *const lowest = wf_term_constant(terms, label->lowest);
        const wf_term *const highest = wf_term_constant(terms, label->highest);
        const wf_flow_state rest = wf_branch(
            in, lowest == highest
                    ? wf_term_operation(terms, WF_EQUAL, value, lowest)
                    : wf_and(in, wf_term_operation(terms, WF_GREATER_EQUAL, value, lowest),
                             wf_term_operation(terms, WF_LESS_EQUAL, value, highest)));
        jump_to(in, &activation->labels[label->id]);
        in->now = rest;
    }
    jump_to(in, unmatched);
    activation->broken = &broken;
    wf_interpret_stmts(in, stmt->body);
    activation->broken = outer;
    activation->cases = cases;
    wf_join(in, &in->now, &broken);
}

/* How often each kind of jump has been made. A part of the body that leaves these as they were ends
 * on the path on which it began, which is a far simpler term than the join of its branches. */
typedef struct {
    const wf_term *path, *broken, *continued;
    uint32_t jumps;
} checkpoint;

static checkpoint checkpoint_of(const wf_interpreter *in)
{
    const wf_activation *const activation = in->activation;
    return (checkpoint){in->now.path, activation->broken ? activation->broken->path : NULL,
                        activation->continued ? activation->continued->path : NULL,
                        activation->exits + activation->cases + in->failures};
}

static void restore_path(wf_interpreter *in, const checkpoint *before)
{
    const checkpoint now = checkpoint_of(in);
    if (now.broken == before->broken && now.continued == before->continued &&
        now.jumps == before->jumps && wf_is_reached(in))
        in->now.path = before->path;
}

void wf_interpret_round(wf_interpreter *in, const wf_stmt *loop, wf_flow_state *broken)
{
    wf_activation *const activation = in->activation;
    wf_flow_state continued = {0};
    wf_flow_state *const outer[] = {activation->broken, activation->continued};
    activation->broken = broken;
    const checkpoint before = checkpoint_of(in);
    activation->continued = &continued;
    wf_interpret_stmts(in, loop->body);
    activation->continued = outer[1];
    wf_join(in, &in->now, &continued);
    restore_path(in, &before);
    activation->broken = outer[0];
}

static void interpret_return(wf_interpreter *in, const wf_stmt *stmt)
{
    wf_activation *const activation = in->activation;
    const wf_term *const value = stmt->expr ? wf_interpret(in, stmt->expr) : NULL;
    if (value && wf_is_reached(in))
        activation->result =
            activation->result && activation->returned.path
                ? wf_term_select(&in->terms, telling_apart(activation->returned.path, in->now.path),
                                 activation->result, value)
                : value;
    activation->exits += wf_is_reached(in);
    jump_to(in, &activation->returned);
}

/* In a function with such jumps no variable is followed, and any statement may be reached. */
static void interpret_unstructured(wf_interpreter *in, const wf_stmt *stmt)
{
    const wf_term *const path = in->now.path;
    const wf_written *const written = in->now.written;
    in->summary->has_loop = in->summary->has_long_loop = true;
    if (stmt->variable)
        wf_interpret_inits(in, stmt->variable, stmt->init, stmt->is_zeroed);
    for (const wf_expr *expr = stmt->expr ? stmt->expr : stmt->step; expr;
         expr = expr == stmt->step ? NULL : stmt->step) {
        (void)wf_interpret(in, expr);
        in->now.path = path;
    }
    in->now.path = path;
    in->now.written = written;
    wf_interpret_stmts(in, stmt->body);
    wf_interpret_stmts(in, stmt->otherwise);
}

static void interpret_stmt(wf_interpreter *in, const wf_stmt *stmt)
{
    wf_activation *const activation = in->activation;
    switch (stmt->kind) {
    case WF_STMT_EXPRESSION:
        (void)wf_interpret(in, stmt->expr);
        break;
    case WF_STMT_DECLARE:
        wf_interpret_inits(in, stmt->variable, stmt->init, stmt->is_zeroed);
        break;
    case WF_STMT_BLOCK:
        wf_interpret_stmts(in, stmt->body);
        break;
    case WF_STMT_IF:
        interpret_if(in, stmt);
        break;
    case WF_STMT_LOOP:
        wf_interpret_loop(in, stmt);
        break;
    case WF_STMT_SWITCH:
        interpret_switch(in, stmt);
        break;
    case WF_STMT_LABEL:
        *(stmt->label->name ? &activation->exits : &activation->cases) += 1;
        wf_join(in, &in->now, &activation->labels[stmt->label->id]);
        activation->labels[stmt->label->id].path = NULL;
        break;
    case WF_STMT_GOTO:
        activation->exits++;
        jump_to(in, &activation->labels[stmt->label->id]);
        break;
    case WF_STMT_BREAK:
    case WF_STMT_CONTINUE:
        jump_to(in, stmt->kind == WF_STMT_BREAK ? activation->broken : activation->continued);
        break;
    case WF_STMT_RETURN:
        interpret_return(in, stmt);
    }
}

void wf_interpret_stmts(wf_interpreter *in, const wf_stmt *first)
{
    for (const wf_stmt *stmt = first; stmt; stmt = stmt->next) {
        const checkpoint before = checkpoint_of(in);
        wf_descend(in);
        if (in->activation->function->is_unstructured)
            interpret_unstructured(in, stmt);
        else
            interpret_stmt(in, stmt);
        in->nesting--;
        if (stmt->kind >= WF_STMT_IF && stmt->kind <= WF_STMT_SWITCH)
            restore_path(in, &before);
    }
}

wf_activation wf_new_activation(wf_interpreter *in, const wf_function *function)
{
    wf_spend(in, 1 + in->program->label_count / 4);
    return (wf_activation){.function = function,
                           .labels =
                               WF_NEW(in->workspace, wf_flow_state, in->program->label_count)};
}

typedef struct {
    wf_interpreter *in;
    int64_t size;
    bool matters;
} inertness;

static int32_t inert_size(wf_interpreter *in, const wf_function *function);

static void weigh_expr(void *self, const wf_expr *expr)
{
    inertness *const found = self;
    const int32_t called = expr->kind == WF_EXPR_CALL && expr->function && !found->matters
                               ? inert_size(found->in, expr->function)
                               : -1;
    found->size += 1 + wf_max(called, 0);
    found->matters |= expr->array || expr->kind == WF_EXPR_DEREF ||
                      (expr->kind == WF_EXPR_INDEX && expr->operand[1]->kind != WF_EXPR_INTEGER) ||
                      (expr->kind == WF_EXPR_BUILTIN && expr->builtin != WF_BUILTIN_PURE) ||
                      (expr->kind == WF_EXPR_CALL && called < 0);
}

static void weigh_stmt(void *self, const wf_stmt *stmt)
{
    ((inertness *)self)->matters |= stmt->kind == WF_STMT_LOOP || stmt->kind == WF_STMT_GOTO;
}

/* A short helper that only computes real numbers, such as a complex product, need not be followed.
 * Returns its number of operations, or -1 for any other function. */
static int32_t inert_size(wf_interpreter *in, const wf_function *function)
{
    enum { LARGEST = 4096 };
    int32_t *const size = &in->inert_sizes[function->id];
    if (*size)
        return *size;
    *size = -1;
    if (wf_has_followed_parts(function->result) || function == in->program->body)
        return -1;
    inertness found = {in, 1, false};
    wf_descend(in);
    wf_visit_stmts(&(wf_visitor){&found, weigh_expr, weigh_stmt}, function->body);
    in->nesting--;
    return *size = found.matters || found.size > LARGEST ? -1 : (int32_t)found.size;
}

/* A recursive call is followed once, with unknown arguments. That stands for all deeper ones. */
const wf_term *wf_interpret_call(wf_interpreter *in, const wf_function *function,
                                 const wf_term *const *arguments)
{
    const uint32_t under_way = in->calls_under_way[function->id];
    const bool is_vague = under_way || !arguments || function->is_unstructured;
    in->summary->has_loop |= under_way > 0;
    in->summary->has_long_loop |= under_way > 0;
    if (under_way > 1 || !wf_is_reached(in))
        return wf_unknown(in, function->result);
    if (!in->described && inert_size(in, function) > 0) {
        in->skipped += inert_size(in, function);
        return in->real;
    }
    if (in->depth++ > DEEPEST_CALLS)
        wf_give_up(in);
    wf_activation activation = wf_new_activation(in, function);
    const uint32_t failures = in->failures;
    wf_activation *const caller = in->activation;
    const wf_flow_state before = in->now;
    in->now = wf_copy_state(in, &before);
    if (is_vague)
        in->now.path = wf_and(in, before.path, wf_perhaps(in));
    for (uint32_t k = 0; k < function->parameter_count; k++)
        wf_set_variable(in, function->parameters[k],
                        is_vague ? wf_unknown(in, function->parameters[k]->type) : arguments[k]);
    in->activation = &activation;
    in->calls_under_way[function->id]++;
    wf_interpret_stmts(in, function->body);
    in->calls_under_way[function->id]--;
    in->activation = caller;
    in->depth--;
    wf_join(in, &in->now, &activation.returned);

    /* A function cannot change its caller's variables that are followed, and it returns unless an
     * assertion fails. */
    const wf_term *const path = in->failures == failures ? before.path
                                : is_vague               ? wf_and(in, before.path, wf_perhaps(in))
                                                         : in->now.path;
    in->now = (wf_flow_state){path, before.values,
                              is_vague || !wf_is_reached(in) ? before.written : in->now.written};
    return activation.result && !is_vague ? activation.result : wf_unknown(in, function->result);
}
