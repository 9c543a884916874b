/* Follows statements and branches. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/count/counter.h"

typedef struct {
    wf_flop_counter *counter;
    bool has_flops, has_jump;
    bool forgets;           /* assigned variables become unknown */
    wf_counted_value taint; /* otherwise they take on what this depends on */
} survey;

static void survey_expr(void *self, const wf_expr *expr)
{
    survey *const found = self;
    const bool computes =
        expr->kind == WF_EXPR_BUILTIN || expr->kind == WF_EXPR_CALL ||
        ((expr->kind == WF_EXPR_BINARY || expr->kind == WF_EXPR_UPDATE) && expr->op <= WF_DIVIDE);
    found->counter->budget--;
    found->has_flops |= computes && !wf_is_integer(expr->type) && expr->type->kind != WF_POINTER &&
                        (expr->kind != WF_EXPR_BUILTIN || expr->builtin == WF_BUILTIN_PURE);
    const wf_expr *const root = expr->kind == WF_EXPR_ASSIGN || expr->kind == WF_EXPR_UPDATE
                                    ? wf_lvalue_root(expr->operand[0])
                                    : NULL;
    if (!root || root->kind != WF_EXPR_VARIABLE)
        return;
    wf_counted_value *const value = &found->counter->variables[root->variable->id];
    if (found->forgets)
        *value = WF_VARYING;
    value->varies |= found->taint.varies;
    value->from_launch |= found->taint.from_launch;
}

static void survey_stmt(void *self, const wf_stmt *stmt)
{
    ((survey *)self)->has_jump |= stmt->kind >= WF_STMT_GOTO;
}

static void survey_stmts(survey *found, const wf_stmt *first)
{
    wf_visit_stmts(&(wf_visitor){found, survey_expr, survey_stmt}, first);
}

void wf_count_forget(wf_flop_counter *counter, const wf_stmt *first)
{
    survey_stmts(&(survey){counter, .forgets = true}, first);
}

bool wf_has_flops(wf_flop_counter *counter, const wf_stmt *first)
{
    survey found = {counter, .forgets = false};
    survey_stmts(&found, first);
    return found.has_flops;
}

static bool is_uniform(wf_counted_value condition)
{
    return condition.is_known && !condition.varies;
}

/* Call this once a branch has been counted. What the branches assign depends on the condition. */
static survey end_choice(wf_flop_counter *counter, wf_counted_value condition, const wf_stmt *yes,
                         const wf_stmt *no)
{
    survey found = {counter, .forgets = !condition.is_known, .taint = condition};
    if (is_uniform(condition) && !condition.from_launch)
        return found;
    survey_stmts(&found, yes);
    survey_stmts(&found, no);
    counter->count.depends_on_launch |=
        condition.from_launch && (found.has_flops || found.has_jump);
    counter->varying_jumps += found.has_jump && !is_uniform(condition);
    return found;
}

static double total_of(const wf_flop_count *count)
{
    return count->of[0] + count->of[1];
}

typedef struct {
    wf_flop_count count;
    wf_counted_flow flow;
    wf_counted_value value;
} outcome;

/* Counts a branch, and then puts the counter back as it was. */
static outcome try_branch(wf_flop_counter *counter, const wf_stmt *first)
{
    const wf_flop_count before = counter->count;
    const size_t size = counter->variable_count * sizeof *counter->variables;
    wf_counted_value *const saved = malloc(size);
    if (!saved)
        return (outcome){.count = {.accuracy = WF_NOT_COUNTED, .depends_on_launch = true}};
    memcpy(saved, counter->variables, size);
    counter->budget -= (int32_t)(counter->variable_count / 64);
    counter->returned = (wf_counted_value){0};
    const wf_counted_flow flow = wf_count_stmts(counter, first);
    const outcome tried = {counter->count, flow, counter->returned};
    memcpy(counter->variables, saved, size);
    free(saved);
    counter->count = before;
    return tried;
}

/* Where data decides, a branch that leaves early is taken to be the rare one, as it is at a wall or
 * an obstacle. Of two that go on alike, the one with more operations counts. */
wf_counted_flow wf_count_choice(wf_flop_counter *counter, wf_counted_value condition,
                                const wf_stmt *yes, const wf_stmt *no)
{
    const bool takes_no = condition.is_known && !condition.integer;
    const outcome other = is_uniform(condition) ? (outcome){.flow = WF_GOES_ON}
                                                : try_branch(counter, takes_no ? yes : no);
    wf_counted_flow flow = wf_count_stmts(counter, takes_no ? no : yes);
    const double excess = total_of(&other.count) - total_of(&counter->count);
    if (!is_uniform(condition)) {
        counter->count.depends_on_launch |= other.count.depends_on_launch;
        counter->returned.varies |= other.value.varies;
        if (flow != other.flow || fabs(excess) > 0 || other.count.accuracy)
            wf_count_doubt(counter, WF_COUNTED_ROUGHLY);
    }
    if (!condition.is_known) {
        wf_count_doubt(counter, other.count.accuracy);
        if (flow != other.flow ? other.flow < flow : excess > 0) {
            memcpy(counter->count.of, other.count.of, sizeof other.count.of);
            flow = other.flow;
        }
    }
    end_choice(counter, condition, yes, no);
    return flow;
}

static bool is_case(const wf_stmt *stmt)
{
    return stmt->kind == WF_STMT_LABEL && !stmt->label->name;
}

/* Returns the statement at which the switch starts for a known value, or NULL. */
static const wf_stmt *find_case(const wf_stmt *first, int64_t value)
{
    const wf_stmt *found = NULL;
    for (const wf_stmt *stmt = first; stmt; stmt = stmt->next)
        if (is_case(stmt) && (stmt->label->is_default
                                  ? !found
                                  : stmt->label->lowest <= value && value <= stmt->label->highest))
            found = stmt;
    return found;
}

static wf_counted_flow count_switch(wf_flop_counter *counter, const wf_stmt *stmt)
{
    const wf_counted_value value = wf_count_expr(counter, stmt->expr);
    const wf_stmt *const first =
        stmt->body && stmt->body->kind == WF_STMT_BLOCK ? stmt->body->body : stmt->body;
    const wf_stmt *chosen = value.is_known ? find_case(first, value.integer) : NULL;
    double most = -1;
    for (const wf_stmt *start = first; start && !value.is_known; start = start->next) {
        const outcome tried = is_case(start) ? try_branch(counter, start) : (outcome){.flow = 0};
        if (tried.count.accuracy == WF_NOT_COUNTED)
            wf_count_doubt(counter, WF_NOT_COUNTED);
        if (is_case(start) && total_of(&tried.count) > most) {
            most = total_of(&tried.count);
            chosen = start;
        }
    }
    const wf_counted_flow flow = wf_count_stmts(counter, chosen);
    if (end_choice(counter, value, first, NULL).has_flops && !is_uniform(value))
        wf_count_doubt(counter, WF_COUNTED_ROUGHLY);
    return flow == WF_BREAKS ? WF_GOES_ON : flow;
}

static wf_counted_flow count_stmt(wf_flop_counter *counter, const wf_stmt *stmt)
{
    switch (stmt->kind) {
    case WF_STMT_EXPRESSION:
    case WF_STMT_RETURN:
        counter->returned = wf_count_expr(counter, stmt->expr);
        return stmt->kind == WF_STMT_RETURN ? WF_RETURNS : WF_GOES_ON;
    case WF_STMT_DECLARE:
        wf_count_inits(counter, stmt->variable, stmt->init);
        return WF_GOES_ON;
    case WF_STMT_BLOCK:
        return wf_count_stmts(counter, stmt->body);
    case WF_STMT_IF:
        return wf_count_choice(counter, wf_count_expr(counter, stmt->expr), stmt->body,
                               stmt->otherwise);
    case WF_STMT_LOOP:
        return wf_count_loop(counter, stmt);
    case WF_STMT_SWITCH:
        return count_switch(counter, stmt);
    case WF_STMT_BREAK:
        return WF_BREAKS;
    case WF_STMT_CONTINUE:
        return WF_CONTINUES;
    case WF_STMT_GOTO: /* It jumps forwards, and what it passes over is counted all the same. */
        wf_count_doubt(counter, WF_COUNTED_ROUGHLY);
        return WF_GOES_ON;
    default:
        return WF_GOES_ON;
    }
}

wf_counted_flow wf_count_stmts(wf_flop_counter *counter, const wf_stmt *first)
{
    wf_counted_flow flow = WF_GOES_ON;
    for (const wf_stmt *stmt = first; stmt && !flow && wf_count_descend(counter);
         stmt = stmt->next) {
        flow = count_stmt(counter, stmt);
        counter->depth--;
    }
    return flow;
}

wf_flop_count wf_count_flops(const weft_kernel_ *kernel, const wf_program *program,
                             const void *args, const weft_box *range)
{
    enum { MOST_STEPS = 1 << 20 };
    const wf_function *const body = program->body;
    if (!body || body->is_unstructured || body->depth > WF_DEEPEST_COUNT)
        return (wf_flop_count){.accuracy = WF_NOT_COUNTED};
    wf_flop_counter counter = {.kernel = kernel,
                               .args = args,
                               .range = range,
                               .variables =
                                   calloc(program->variable_count + 1, sizeof(wf_counted_value)),
                               .variable_count = program->variable_count + 1,
                               .repeats = 1,
                               .unrolled = 1,
                               .budget = MOST_STEPS};
    if (!counter.variables)
        return (wf_flop_count){.accuracy = WF_NOT_COUNTED, .depends_on_launch = true};
    wf_count_stmts(&counter, body->body);
    free(counter.variables);
    if (counter.count.accuracy == WF_NOT_COUNTED)
        counter.count.of[0] = counter.count.of[1] = 0;
    return counter.count;
}
