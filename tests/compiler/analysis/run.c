/* Runs a random kernel's tree by the rules of C. It shares nothing with the library. */
#include <string.h>

#include "bodies.h"

enum { MAX_STEPS = 3000 };

__extension__ typedef __int128 wide;

typedef enum { GOES_ON, BREAKS, CONTINUES, RETURNS, JUMPS } ending;

typedef struct {
    const random_kernel *kernel;
    trace *out;
    uint64_t data;
    int32_t steps;
} machine;

typedef struct {
    wide variables[MAX_VARIABLES], result;
} frame;

static wide converted(number_type type, wide value)
{
    switch (type) {
    case UCHAR:
        return (uint8_t)value;
    case INT:
        return (int32_t)value;
    case UINT:
        return (uint32_t)value;
    case LONG:
        return (int64_t)value;
    default:
        return (uint64_t)value;
    }
}

static bool has_stopped(const machine *m)
{
    return m->out->is_undefined || m->out->aborted;
}

static wide undefined(machine *m)
{
    m->out->is_undefined |= !m->out->aborted;
    return 0;
}

static wide compare(const char *op, wide a, wide b)
{
    if (op[0] == '=' || op[0] == '!')
        return (a == b) == (op[0] == '=');
    return a == b ? op[1] == '=' : (a < b) == (op[0] == '<');
}

static wide exact_result(machine *m, const char *op, wide a, wide b)
{
    switch (op[0]) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return __builtin_mul_overflow(a, b, &a) ? undefined(m) : a;
    case '/':
        return b ? a / b : undefined(m);
    case '%':
        return b ? a % b : undefined(m);
    case '&':
        return a & b;
    case '|':
        return a | b;
    case '^':
        return a ^ b;
    default:
        return op[0] == '>' ? a >> b : a * (1 << b);
    }
}

/* Converts the operands in place. */
static wide apply(machine *m, const char *op, number_type of_a, wide *a, number_type of_b, wide *b)
{
    const bool is_shift = op[0] == op[1] && op[0] != '=';
    number_type type = is_shift || of_a > of_b ? of_a : of_b;
    type = type > INT ? type : INT;
    *a = converted(type, *a);
    *b = converted(type, *b);
    if (!is_shift && strchr("<>=!", op[0]))
        return compare(op, *a, *b);
    const wide exact = exact_result(m, op, *a, *b);
    const wide result = converted(type, exact);
    return result != exact && (type == INT || type == LONG) ? undefined(m) : result;
}

static int32_t tag_of(const machine *m, const node *n)
{
    return FIRST_TAG + (int32_t)(n - m->kernel->nodes);
}

static wide evaluate(machine *m, frame *f, const node *n);
static ending execute(machine *m, frame *f, const node *first);

static wide evaluate_binary(machine *m, frame *f, const node *n)
{
    wide a = evaluate(m, f, n->operand[0]);
    if (!strcmp(n->op, "&&"))
        return a && evaluate(m, f, n->operand[1]);
    if (!strcmp(n->op, "||"))
        return a || evaluate(m, f, n->operand[1]);
    wide b = evaluate(m, f, n->operand[1]);
    const wide value = apply(m, n->op, n->operand[0]->type, &a, n->operand[1]->type, &b);
    if (m->out->operation_count == MAX_EVENTS)
        return undefined(m);
    if (!has_stopped(m))
        m->out->operations[m->out->operation_count++] =
            (operation){tag_of(m, n), (int64_t)a, (int64_t)b, (int64_t)value};
    return value;
}

static wide access_element(machine *m, frame *f, const node *n)
{
    touch made = {tag_of(m, n), (int32_t)n->value, READS, {0, 0}, 0};
    if (n->kind != LOAD) {
        made.kind = n->kind == STORE ? WRITES : ADDS;
        made.stored = (int32_t)evaluate(m, f, n->operand[2]);
    }
    for (int32_t d = 0; d < m->kernel->array_rank[n->value]; d++)
        made.index[d] = (int64_t)evaluate(m, f, n->operand[d]);
    if (m->out->touch_count == MAX_EVENTS)
        return undefined(m);
    if (!has_stopped(m))
        m->out->touches[m->out->touch_count++] = made;
    return between(&m->data, 0, 7) ? between(&m->data, 0, 3) : between(&m->data, -3, 12);
}

static wide call_helper(machine *m, frame *f, const node *n)
{
    frame inner = *f;
    inner.variables[I] = converted(LONG, evaluate(m, f, n->operand[0]));
    inner.variables[J] = converted(LONG, evaluate(m, f, n->operand[1]));
    return execute(m, &inner, m->kernel->helper) == RETURNS ? converted(LONG, inner.result) : 1;
}

static wide evaluate(machine *m, frame *f, const node *n)
{
    switch (n->kind) {
    case CONSTANT:
        return n->value;
    case VARIABLE:
        return f->variables[n->value];
    case BINARY:
        return evaluate_binary(m, f, n);
    case CAST:
        return converted(n->type, evaluate(m, f, n->operand[0]));
    case CHOICE:
        return converted(n->type,
                         evaluate(m, f, n->operand[evaluate(m, f, n->operand[0]) ? 1 : 2]));
    case LOOKUP:
        return m->kernel->table[(uint8_t)evaluate(m, f, n->operand[0]) % TABLE_LENGTH];
    case CALL:
        return call_helper(m, f, n);
    case COUNT_DOWN: {
        wide old = f->variables[n->value];
        f->variables[n->value] = converted(n->type, apply(m, "-", n->type, &old, INT, &(wide){1}));
        return old;
    }
    default:
        return access_element(m, f, n);
    }
}

static ending execute_loop(machine *m, frame *f, const node *loop)
{
    for (bool is_first = true; !has_stopped(m); is_first = false) {
        if (!(is_first && loop->kind == DO) && !evaluate(m, f, loop->operand[0]))
            break;
        const ending how = execute(m, f, loop->operand[2]);
        if (how == BREAKS)
            break;
        if (how > CONTINUES)
            return how;
        (void)execute(m, f, loop->operand[1]);
    }
    return GOES_ON;
}

static ending execute_switch(machine *m, frame *f, const node *n)
{
    const wide value = evaluate(m, f, n->operand[0]);
    ending how = value == 1 || value == 3 ? execute(m, f, n->operand[1]) : GOES_ON;
    how = how == GOES_ON && value ? execute(m, f, n->operand[2]) : how;
    return how == BREAKS ? GOES_ON : how;
}

static ending execute_one(machine *m, frame *f, const node *n)
{
    switch (n->kind) {
    case DECLARE:
    case ASSIGN: {
        wide value = evaluate(m, f, n->operand[0]);
        if (n->op)
            value = apply(m, n->op, n->type, &f->variables[n->value], n->operand[0]->type, &value);
        f->variables[n->value] = converted(n->type, value);
        return GOES_ON;
    }
    case BLOCK:
        return execute(m, f, n->operand[0]);
    case IF:
        return execute(m, f, n->operand[evaluate(m, f, n->operand[0]) ? 1 : 2]);
    case FOR:
    case DO:
        return execute_loop(m, f, n);
    case SWITCH:
        return execute_switch(m, f, n);
    case BREAK:
        return BREAKS;
    case CONTINUE:
        return CONTINUES;
    case RETURN:
        f->result = n->operand[0] ? evaluate(m, f, n->operand[0]) : 0;
        return RETURNS;
    case GOTO_END:
        return JUMPS;
    case ABORT:
        m->out->aborted = true;
        return RETURNS;
    default:
        (void)access_element(m, f, n);
        return GOES_ON;
    }
}

static ending execute(machine *m, frame *f, const node *first)
{
    ending how = GOES_ON;
    for (const node *n = first; n && how == GOES_ON && !has_stopped(m); n = n->next)
        how = ++m->steps > MAX_STEPS ? (ending)undefined(m) : execute_one(m, f, n);
    return how;
}

void run_iteration(const random_kernel *kernel, const launch *with, const int64_t *at,
                   uint64_t data_seed, trace *out)
{
    machine m = {kernel, out, data_seed, 0};
    frame f = {{at[0], at[1], with->n, with->m, with->u}, 0};
    out->is_undefined = out->aborted = false;
    out->touch_count = out->operation_count = 0;
    (void)execute(&m, &f, kernel->body);
}

int64_t subscript_start(const subscript *declared, const int64_t *at)
{
    return (declared->slope[0] * at[0] + declared->slope[1] * at[1]) / declared->divisor +
           declared->offset;
}

bool is_declared(const subscript *declared, const int64_t *at, int64_t index, int64_t extent)
{
    if (index < 0 || index >= extent || declared->kind == ALL)
        return index >= 0 && index < extent;
    const int64_t radius =
        declared->kind == NEAR || declared->kind == PERIODIC ? declared->size : 0;
    const int64_t lo = subscript_start(declared, at) - radius;
    const int64_t width = declared->kind == SPAN ? declared->size : 2 * radius + 1;
    if (declared->kind == PERIODIC)
        return ((index - lo) % extent + extent) % extent < width;
    return index >= lo && index < lo + width;
}
