/* Makes random kernels. Most indices are near what the kernel declares, so that many launches are
 * right, or only just wrong. */
#include <stdlib.h>
#include <string.h>

#include "bodies.h"

typedef struct {
    uint64_t *state;
    random_kernel *kernel;
    number_type types[MAX_VARIABLES];
    int32_t variables, loops;
    bool is_in_helper, may_break, has_data;
} generator;

int64_t between(uint64_t *state, int64_t least, int64_t greatest)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return least + (int64_t)((value ^ value >> 32) % (uint64_t)(greatest - least + 1));
}

static int64_t pick(generator *g, int64_t least, int64_t greatest)
{
    return between(g->state, least, greatest);
}

static bool one_in(generator *g, int64_t count)
{
    return pick(g, 1, count) == 1;
}

static node *make(generator *g, node like)
{
    if (g->kernel->node_count == MAX_NODES)
        abort();
    node *const made = &g->kernel->nodes[g->kernel->node_count++];
    *made = like;
    return made;
}

static node *constant(generator *g, int64_t value)
{
    return make(g, (node){.kind = CONSTANT, .type = INT, .value = value});
}

static node *variable(generator *g, int64_t number)
{
    return make(g, (node){.kind = VARIABLE, .type = g->types[number], .value = number});
}

static number_type common_type(const node *a, const node *b)
{
    const number_type greater = a->type > b->type ? a->type : b->type;
    return greater > INT ? greater : INT;
}

static node *binary(generator *g, node *a, const char *op, node *b)
{
    const bool is_shift = !strcmp(op, "<<") || !strcmp(op, ">>");
    const bool is_truth = !is_shift && (strchr("<>=!", op[0]) || op[1]);
    const number_type type = is_truth ? INT : common_type(a, is_shift ? a : b);
    return make(g, (node){.kind = BINARY, .type = type, .op = op, .operand = {a, b}});
}

static node *plus(generator *g, node *a, int64_t value)
{
    return value ? binary(g, a, value < 0 ? "-" : "+", constant(g, labs(value))) : a;
}

static node *cast(generator *g, number_type type, node *a)
{
    return make(g, (node){.kind = CAST, .type = type, .operand = {a}});
}

static node *choice(generator *g, node *condition, node *yes, node *no)
{
    return make(
        g, (node){.kind = CHOICE, .type = common_type(yes, no), .operand = {condition, yes, no}});
}

static number_type any_type(generator *g)
{
    static const number_type types[] = {LONG, LONG, LONG, INT, INT, INT, UINT, ULONG, UCHAR};
    return types[pick(g, 0, 8)];
}

static node *any_variable(generator *g)
{
    if (g->variables > FIRST_LOCAL && !one_in(g, 3))
        return variable(g,
                        one_in(g, 2) ? g->variables - 1 : pick(g, FIRST_LOCAL, g->variables - 1));
    return variable(g, one_in(g, 3) ? pick(g, N, U) : pick(g, I, g->kernel->rank - 1));
}

static node *expression(generator *g, int32_t depth);
static node *access_to(generator *g, int32_t array, int32_t depth);

static node *condition(generator *g, int32_t depth)
{
    static const char *const comparisons[] = {"<", "<=", ">", ">=", "==", "!="};
    if (depth > 0 && one_in(g, 4)) {
        node *const first = condition(g, depth - 1);
        return binary(g, first, one_in(g, 2) ? "&&" : "||", condition(g, depth - 1));
    }
    if (g->has_data && one_in(g, 4))
        return binary(g, access_to(g, DATA, 0), ">", constant(g, 1));
    node *const left = one_in(g, 2) ? any_variable(g) : expression(g, depth);
    const char *const op = comparisons[pick(g, 0, 5)];
    return binary(g, left, op, one_in(g, 2) ? constant(g, pick(g, 0, 3)) : expression(g, 0));
}

static node *arithmetic(generator *g, int32_t depth)
{
    static const char *const operators[] = {"+", "+", "-", "*", "&",  "|",
                                            "^", "/", "%", "%", "<<", ">>"};
    const int64_t which = pick(g, 0, 11);
    node *const a = expression(g, depth - 1);
    node *const b = which >= 10                 ? constant(g, pick(g, 0, 2))
                    : which < 3 || one_in(g, 6) ? expression(g, depth - 1)
                    : one_in(g, 3)              ? variable(g, N)
                                                : constant(g, pick(g, which < 7 ? -3 : 1, 7));
    return binary(g, a, operators[which], b);
}

/* Each place in the text needs a node of its own, for its tag. */
static node *copy(generator *g, const node *original)
{
    node *const made = original ? make(g, *original) : NULL;
    for (size_t k = 0; made && k < 3; k++)
        made->operand[k] = copy(g, original->operand[k]);
    return made;
}

static node *clamped(generator *g, node *a, const char *op, node *limit)
{
    return choice(g, binary(g, a, op, limit), copy(g, limit), copy(g, a));
}

static node *expression(generator *g, int32_t depth)
{
    const int64_t which = pick(g, 0, depth > 0 ? 15 : 3);
    if (which < 4) {
        node *const first = which ? any_variable(g) : constant(g, 2);
        return plus(g, first, one_in(g, 2) ? 0 : pick(g, -2, 2));
    }
    if (which < 10)
        return arithmetic(g, depth);
    node *const a = expression(g, depth - 1);
    if (which == 10)
        return cast(g, any_type(g), a);
    if (which == 11) {
        node *const b = expression(g, depth - 1);
        return one_in(g, 2) ? clamped(g, a, "<", b) : choice(g, condition(g, depth - 1), a, b);
    }
    if (which == 12)
        return make(g, (node){.kind = LOOKUP, .type = INT, .operand = {a}});
    if (which == 13 && !g->is_in_helper)
        return make(g, (node){.kind = CALL, .type = LONG, .operand = {a, expression(g, 0)}});
    return which == 14 && g->has_data ? access_to(g, DATA, 0) : condition(g, depth - 1);
}

static node *start_of(generator *g, const subscript *declared)
{
    node *sum = NULL;
    for (int32_t d = 0; d < g->kernel->rank; d++) {
        if (!declared->slope[d])
            continue;
        node *part = variable(g, d);
        part =
            declared->slope[d] == 1 ? part : binary(g, part, "*", constant(g, declared->slope[d]));
        sum = sum ? binary(g, sum, "+", part) : part;
    }
    sum = sum ? sum : constant(g, 0);
    sum = declared->divisor == 1 ? sum : binary(g, sum, "/", constant(g, declared->divisor));
    return plus(g, sum, declared->offset);
}

/* Each launch makes n the extent of most dimensions. */
static node *index_for(generator *g, const subscript *declared, int32_t depth)
{
    if (depth > 0 && declared->kind != EXACT && one_in(g, 5))
        return expression(g, depth);
    node *index = start_of(g, declared);
    if (one_in(g, declared->kind == EXACT ? 12 : 2))
        index = g->variables > FIRST_LOCAL && one_in(g, 2) ? binary(g, index, "+", any_variable(g))
                                                           : plus(g, index, pick(g, -1, 1));
    else if (depth > 0 && declared->kind != EXACT && one_in(g, 4))
        index = binary(g, index, "+", expression(g, depth - 1));
    const int64_t edge = declared->kind == PERIODIC ? pick(g, 0, 1) : pick(g, 0, 7);
    if (edge == 0 && declared->kind != EXACT)
        return binary(g, binary(g, index, "+", variable(g, N)), "%", variable(g, N));
    if (edge == 1 && declared->kind == PERIODIC)
        return choice(g, binary(g, index, "<", constant(g, 0)), plus(g, variable(g, N), -1),
                      choice(g, binary(g, copy(g, index), "==", variable(g, N)), constant(g, 0),
                             copy(g, index)));
    if (edge == 1 || edge == 2)
        return clamped(g, clamped(g, index, "<", constant(g, 0)), ">", plus(g, variable(g, N), -1));
    return index;
}

static node *access_to(generator *g, int32_t array, int32_t depth)
{
    node *const made = make(g, (node){.kind = LOAD, .type = INT, .value = array});
    for (int32_t d = 0; d < g->kernel->array_rank[array]; d++)
        made->operand[d] = index_for(g, &g->kernel->subscripts[array][d], depth);
    return made;
}

static node *statements(generator *g, int32_t depth, int64_t count);

static node *declaration(generator *g, number_type type, node *value)
{
    g->types[g->variables] = type;
    return make(g,
                (node){.kind = DECLARE, .type = type, .value = g->variables++, .operand = {value}});
}

static node *assignment(generator *g, int64_t number, const char *op, node *value)
{
    if (op && one_in(g, 4))
        return assignment(g, number, NULL, binary(g, variable(g, number), op, value));
    return make(g, (node){.kind = ASSIGN,
                          .type = g->types[number],
                          .op = op,
                          .value = number,
                          .operand = {value}});
}

static node *change(generator *g)
{
    const int64_t number = pick(g, FIRST_LOCAL, g->variables - 1);
    if (one_in(g, 2))
        return assignment(g, number, NULL, one_in(g, 2) ? any_variable(g) : expression(g, 1));
    node *const amount = one_in(g, 4) ? expression(g, 1) : constant(g, pick(g, 1, 2));
    return assignment(g, number, one_in(g, 3) ? "-" : "+", amount);
}

static node *bound(generator *g)
{
    return one_in(g, 3) ? constant(g, pick(g, 1, 4)) : expression(g, pick(g, 0, 3) == 0);
}

/* Sets the start, the condition and the step of a loop over the variable k. */
static void choose_header(generator *g, int64_t k, node *start, node *loop)
{
    const int64_t which = pick(g, 0, 9);
    node *const end = bound(g);
    node *const first =
        one_in(g, 2) ? constant(g, pick(g, -1, 1) * one_in(g, 2)) : expression(g, 0);
    node *const by = one_in(g, 6) ? variable(g, N) : constant(g, 1 + one_in(g, 4));
    g->types[k] = start->type;
    start->operand[0] = which == 9 ? constant(g, 1) : which < 6 ? first : end;
    node *const counter = variable(g, k);
    if (which < 6) {
        loop->operand[0] = binary(g, counter, which < 4 ? "<" : which == 4 ? "<=" : "!=", end);
        loop->operand[1] = assignment(g, k, "+", by);
    } else if (which == 6) {
        loop->operand[0] = binary(g, counter, one_in(g, 2) ? ">" : ">=", first);
        loop->operand[1] = assignment(g, k, "-", by);
    } else if (which == 7) {
        loop->operand[0] = make(g, (node){.kind = COUNT_DOWN, .type = start->type, .value = k});
    } else {
        loop->operand[0] =
            which == 8 ? binary(g, counter, ">", constant(g, 0)) : binary(g, counter, "<", end);
        loop->operand[1] = one_in(g, 2)
                               ? assignment(g, k, which == 8 ? "/" : "*", constant(g, 2))
                               : assignment(g, k, which == 8 ? ">>" : "<<", constant(g, 1));
    }
}

/* Starts a loop's body with a jump in one round, and with an access that depends on the round. */
static node *after_a_jump(generator *g, int64_t counter, node *rest)
{
    node *const holds =
        binary(g, variable(g, counter), one_in(g, 2) ? "==" : ">", constant(g, pick(g, 0, 3)));
    node *const leave = make(g, (node){.kind = g->loops && one_in(g, 2) ? CONTINUE : BREAK});
    node *const first = make(g, (node){.kind = IF, .operand = {holds, leave}});
    node *const load = make(g, (node){.kind = LOAD, .type = INT, .value = DATA});
    load->operand[0] = plus(g, variable(g, counter), pick(g, -1, 3));
    first->next = make(g, (node){.kind = SWITCH, .operand = {load}});
    first->next->next = rest;
    return make(g, (node){.kind = BLOCK, .operand = {first}});
}

static node *loop_statement(generator *g, int32_t depth)
{
    const generator outer = *g;
    node *const start =
        make(g, (node){.kind = DECLARE, .type = any_type(g), .value = g->variables});
    node *const loop = start->next = make(g, (node){.kind = FOR});
    choose_header(g, g->variables, start, loop);
    g->variables++;
    const bool steps_in_body = loop->operand[1] && one_in(g, 3);
    g->loops = steps_in_body ? 0 : 1;
    g->may_break = true;
    loop->operand[2] = statements(g, depth - 1, pick(g, 1, 2));
    if (one_in(g, 2))
        loop->operand[2] = after_a_jump(g, start->value, loop->operand[2]);
    if (steps_in_body) {
        loop->kind = one_in(g, 3) ? DO : FOR;
        loop->operand[2]->next = loop->operand[1];
        loop->operand[1] = NULL;
    }
    *g = outer;
    /* A counter that stays in scope is used after its loop. */
    if (one_in(g, 3)) {
        g->types[g->variables++] = start->type;
        return start;
    }
    return make(g, (node){.kind = BLOCK, .operand = {start}});
}

static node *jump(generator *g)
{
    node_kind kind = one_in(g, 6) ? ABORT : one_in(g, 3) ? GOTO_END : RETURN;
    if (g->may_break && !one_in(g, 3))
        kind = g->loops && one_in(g, 2) ? CONTINUE : BREAK;
    node *const result = kind == RETURN && g->is_in_helper ? expression(g, 0) : NULL;
    node *const leave = make(g, (node){.kind = kind, .operand = {result}});
    return make(g, (node){.kind = IF, .operand = {condition(g, 1), leave}});
}

static node *store(generator *g)
{
    node *const target = access_to(g, OUTPUT, 2);
    target->kind = one_in(g, 5) ? ADD_TO : STORE;
    target->operand[2] = one_in(g, 8)   ? constant(g, 1)
                         : one_in(g, 2) ? access_to(g, one_in(g, 6) ? OUTPUT : INPUT, 2)
                                        : variable(g, I);
    return target;
}

static node *branch(generator *g, int32_t depth)
{
    const bool could_break = g->may_break;
    const bool is_switch = one_in(g, 5);
    node *const made = make(g, (node){.kind = is_switch ? SWITCH : IF});
    made->operand[0] = is_switch ? expression(g, 1) : condition(g, 1);
    g->may_break |= is_switch;
    made->operand[1] = statements(g, depth - 1, pick(g, 1, 2));
    made->operand[2] = is_switch || one_in(g, 2) ? statements(g, depth - 1, 1) : NULL;
    g->may_break = could_break;
    return made;
}

static node *statement(generator *g, int32_t depth)
{
    const bool has_room =
        g->variables < MAX_VARIABLES - 1 && g->kernel->node_count < MAX_NODES / 16;
    const int64_t which = pick(g, 0, depth > 0 && has_room ? 11 : 6);
    if (which == 0 && has_room) {
        node *const value = one_in(g, 2) ? constant(g, 0) : expression(g, 2);
        return declaration(g, any_type(g), value);
    }
    if (which <= 2 && g->variables > FIRST_LOCAL)
        return change(g);
    if (which == 3 || (which <= 6 && g->is_in_helper))
        return jump(g);
    return which <= 6 ? store(g) : which <= 8 ? branch(g, depth) : loop_statement(g, depth);
}

static node *statements(generator *g, int32_t depth, int64_t count)
{
    const int32_t variables = g->variables;
    node *const block = make(g, (node){.kind = BLOCK});
    node **last = &block->operand[0];
    for (int64_t k = 0; k < count; k++)
        for (*last = statement(g, depth); *last;)
            last = &(*last)->next;
    /* The last statement shows what the others have made of the variables. */
    if (depth == 2)
        *last = g->is_in_helper ? make(g, (node){.kind = RETURN, .operand = {expression(g, 1)}})
                                : store(g);
    g->variables = variables;
    return block;
}

static subscript any_subscript(generator *g, int32_t own)
{
    static const form forms[] = {EXACT, NEAR, NEAR, PERIODIC, SPAN, ALL, ALL, ALL};
    subscript made = {forms[pick(g, 0, 7)], {0, 0}, 1, 0, 1};
    made.size = pick(g, 1, 3);
    made.slope[own] = one_in(g, 8) ? pick(g, -1, 2) : 1;
    made.slope[!own] = g->kernel->rank == 2 && one_in(g, 12);
    if (made.slope[!own] == 0 && made.slope[own] == 1 && one_in(g, 10))
        made.divisor = pick(g, 2, 3);
    made.offset = made.slope[own] < 0 ? 5 : one_in(g, 6);
    return made;
}

void generate_kernel(uint64_t *state, random_kernel *kernel)
{
    generator g = {state, kernel, {LONG, LONG, LONG, INT, UINT}, FIRST_LOCAL, 0, true,
                   false, false};
    kernel->node_count = 0;
    kernel->rank = (int32_t)pick(&g, 1, 2);
    g.has_data = one_in(&g, 2);
    for (int32_t k = 0; k < ARRAYS; k++) {
        kernel->array_rank[k] = k == DATA       ? 1
                                : one_in(&g, 8) ? (int32_t)pick(&g, 1, 2)
                                                : kernel->rank;
        for (int32_t d = 0; d < kernel->array_rank[k]; d++)
            kernel->subscripts[k][d] = any_subscript(&g, d % kernel->rank);
    }
    kernel->subscripts[DATA][0] = (subscript){ALL, {1, 0}, 1, 0, 1};
    for (int32_t k = 0; k < TABLE_LENGTH; k++)
        kernel->table[k] = pick(&g, -1, 2);
    kernel->helper = statements(&g, 2, pick(&g, 0, 2));
    g.is_in_helper = false;
    kernel->body = statements(&g, 2, pick(&g, 0, 3));
    /* Under a condition on data nothing is certain, so every launch gets a proof. */
    if (one_in(&g, 3)) {
        node *const holds = binary(&g, access_to(&g, DATA, 0), ">", constant(&g, -9));
        kernel->body = make(&g, (node){.kind = IF, .operand = {holds, kernel->body}});
    }
}
