/* Moves guards out of a counted loop, such as the loop over a row of a sparse matrix.
 *
 * An access that every round makes, at subscripts that are fixed or move steadily with the counter,
 * is checked before the loop for its first and its last round. If that fails, the loop would have
 * failed.
 *
 * A GPU cannot start the loads of one round while a guard of the round before may still end the
 * thread. So there, a subscript from data is clamped in the loop, and the farthest is checked after
 * it. */
#include "codegen/emit/emitter.h"
#include "compiler/workspace.h"

/* In nodes. Guards cost little in a longer loop, and the search would grow with the square. */
enum { LARGEST_LOOP = 1000, NO_DIMENSION = -1 };

typedef struct {
    wf_workspace workspace;
    const wf_emitter *e;
    const wf_stmt *loop;
    const wf_variable *counter;
    wf_expr *last; /* the counter's last value, as a long */
    bool is_short; /* that has at most 32 bits, so a product with it cannot overflow */
    bool has_constant_end;
    bool may_clamp;
    wf_stmt *before, *after;
    uint32_t clamp_count;
    const wf_stmt *result;
} hoister;

/* What a visit to the loop's body finds. */
typedef struct {
    const wf_variable *sought;
    uint32_t size;
    bool is_changed, may_leave, has_continue, has_loop;
} survey;

static void survey_expr(void *self, const wf_expr *expr)
{
    survey *const found = self;
    const bool assigns = expr->kind == WF_EXPR_ASSIGN || expr->kind == WF_EXPR_UPDATE;
    found->size++;
    found->is_changed |= assigns && wf_lvalue_root(expr->operand[0])->variable == found->sought;
    found->may_leave |= expr->kind == WF_EXPR_BUILTIN &&
                        (expr->builtin == WF_BUILTIN_FAIL || expr->builtin == WF_BUILTIN_PRINTF);
}

static void survey_stmt(void *self, const wf_stmt *stmt)
{
    survey *const found = self;
    found->is_changed |= stmt->variable == found->sought;
    found->has_loop |= stmt->kind == WF_STMT_LOOP;
    found->has_continue |= stmt->kind == WF_STMT_CONTINUE;
    found->may_leave |= stmt->kind >= WF_STMT_SWITCH && stmt->kind != WF_STMT_CONTINUE;
}

static survey survey_of(const wf_stmt *first, const wf_variable *sought)
{
    survey found = {.sought = sought};
    wf_visit_stmts(&(wf_visitor){&found, survey_expr, survey_stmt}, first);
    return found;
}

/* An input changes only if a written array is the same slice, which needs the same type. */
static bool is_read_only(const hoister *h, const wf_array *array)
{
    bool is_exact = true;
    for (uint32_t d = 0; d < array->rank; d++)
        is_exact &= array->declared[d].form == WF_EXACT || array->declared[d].form == WF_ALL;
    for (const wf_array *other = h->e->program->arrays;
         other < h->e->program->arrays + h->e->program->array_count && is_exact; other++)
        if (!other->is_input && wf_size_of(other->element) == wf_size_of(array->element) &&
            other->rank == array->rank)
            return false;
    return array->is_input;
}

static bool is_fixed(const hoister *h, const wf_expr *expr)
{
    const wf_variable *const variable = expr->variable;
    if (expr->kind == WF_EXPR_VARIABLE)
        return variable != h->counter && !variable->type->is_volatile &&
               variable->storage != WF_PARTIAL_RESULT &&
               (variable->storage != WF_AUTOMATIC_STORAGE ||
                (!variable->is_address_taken && !survey_of(h->loop->body, variable).is_changed));
    bool is_so = expr->kind == WF_EXPR_INTEGER || expr->kind == WF_EXPR_EXTENT ||
                 expr->kind == WF_EXPR_MEMBER ||
                 (expr->kind >= WF_EXPR_CONVERT && expr->kind <= WF_EXPR_SELECT) ||
                 (expr->kind == WF_EXPR_ELEMENT && !expr->before && is_read_only(h, expr->array));
    for (uint32_t k = 0; k < expr->count && is_so; k++)
        is_so = is_fixed(h, expr->operand[k]);
    return is_so;
}

/* A new node has the id of the loop's step, of which the summary says nothing. */
static wf_expr *new_expr(hoister *h, wf_expr like, uint32_t count, wf_expr *const *operands)
{
    wf_expr *const made = WF_NEW(&h->workspace, wf_expr, 1);
    *made = like;
    made->count = count;
    made->operand = WF_NEW(&h->workspace, wf_expr *, count);
    for (uint32_t k = 0; k < count; k++)
        made->operand[k] = operands[k];
    return made;
}

static wf_expr *new_long(hoister *h, wf_expr like, uint32_t count, wf_expr *const *operands)
{
    like.id = h->loop->step->id;
    like.type = like.type ? like.type : wf_basic_type(WF_LONG_INT);
    return new_expr(h, like, count, operands);
}

static wf_expr *as_long(hoister *h, wf_expr *expr)
{
    return new_long(h, (wf_expr){.kind = WF_EXPR_CONVERT}, 1, &expr);
}

static wf_expr *constant(hoister *h, int64_t value)
{
    return new_long(h, (wf_expr){.kind = WF_EXPR_INTEGER, .integer = value}, 0, NULL);
}

static bool is_widening(const wf_expr *expr)
{
    const wf_type *const from = expr->kind == WF_EXPR_CONVERT ? expr->operand[0]->type : NULL;
    return from && wf_is_integer(from) && wf_is_integer(expr->type) &&
           wf_size_of(expr->type) <= 8 &&
           (wf_size_of(expr->type) == 8 || (wf_least_of(expr->type) <= wf_least_of(from) &&
                                            wf_greatest_of(expr->type) >= wf_greatest_of(from)));
}

static wf_expr *unwidened(wf_expr *expr)
{
    while (is_widening(expr))
        expr = expr->operand[0];
    return expr;
}

/* The index in the last round, or NULL unless it moves steadily. Narrow unsigned sums may wrap. */
static wf_expr *in_last_round(hoister *h, wf_expr *index)
{
    if (is_fixed(h, index))
        return as_long(h, index);
    index = unwidened(index);
    if (index->kind == WF_EXPR_VARIABLE)
        return index->variable == h->counter ? h->last : NULL;
    if (index->kind != WF_EXPR_BINARY || index->op > (h->is_short ? WF_MULTIPLY : WF_SUBTRACT) ||
        !wf_is_integer(index->type) || wf_size_of(index->type) > 8 ||
        (!wf_is_signed(index->type) && wf_size_of(index->type) < 8))
        return NULL;
    const uint32_t moving = is_fixed(h, index->operand[0]);
    const wf_expr *const other = unwidened(index->operand[!moving]);
    if (!is_fixed(h, other) || (index->op == WF_MULTIPLY && wf_size_of(other->type) > 4))
        return NULL;
    wf_expr *operands[2];
    operands[moving] = in_last_round(h, index->operand[moving]);
    operands[!moving] = as_long(h, index->operand[!moving]);
    return operands[moving]
               ? new_long(h, (wf_expr){.kind = WF_EXPR_BINARY, .op = index->op}, 2, operands)
               : NULL;
}

static void add_stmt(hoister *h, wf_stmt **list, wf_stmt like)
{
    while (*list)
        list = &(*list)->next;
    *list = WF_NEW(&h->workspace, wf_stmt, 1);
    **list = like;
    (*list)->next = NULL;
}

/* Taking an element's address runs its guard. */
static void add_check(hoister *h, wf_stmt **list, const wf_expr *element, wf_expr *const *index,
                      bool writes)
{
    wf_type *const types = WF_NEW(&h->workspace, wf_type, 2);
    types[0] = (wf_type){.kind = WF_VOID, .is_const = !writes};
    types[1] = (wf_type){.kind = WF_POINTER, .base = &types[0]};
    wf_expr *const checked = new_expr(h, *element, element->count, index);
    add_stmt(h, list,
             (wf_stmt){.kind = WF_STMT_EXPRESSION,
                       .expr = new_long(h, (wf_expr){.kind = WF_EXPR_ADDRESS, .type = &types[1]}, 1,
                                        &checked)});
}

static const wf_subscript *subscripts_of(const hoister *h, const wf_array *array)
{
    const wf_subscript *first = h->e->kernel->subscripts;
    for (const wf_array *earlier = h->e->program->arrays; earlier < array; earlier++)
        first += earlier->rank;
    return first;
}

/* Returns the clamped index. `index` has the element's subscripts, and all but the dth are fixed.
 */
static wf_expr *clamp(hoister *h, const wf_expr *element, wf_expr **index, uint32_t d,
                      wf_expr *unguarded)
{
    wf_expr *narrow = unguarded;
    if (is_widening(narrow) && wf_size_of(narrow->operand[0]->type) == 4)
        narrow = narrow->operand[0];
    wf_variable *const variable = WF_NEW(&h->workspace, wf_variable, 1);
    *variable = (wf_variable){.name = "farthest",
                              .type = wf_basic_type(narrow->type->kind),
                              .id = h->e->program->variable_count + h->clamp_count++,
                              .is_used = true};
    add_stmt(h, &h->before,
             (wf_stmt){.kind = WF_STMT_DECLARE, .variable = variable, .is_zeroed = true});
    wf_expr *const farthest = new_long(
        h, (wf_expr){.kind = WF_EXPR_VARIABLE, .type = variable->type, .variable = variable}, 0,
        NULL);
    index[d] = as_long(h, farthest);
    add_check(h, &h->before, element, index, false);
    add_check(h, &h->after, element, index, false);
    wf_expr *const extent = new_long(h, (wf_expr){.kind = WF_EXPR_EXTENT, .array = element->array},
                                     1, (wf_expr *[]){constant(h, d)});
    return new_long(
        h,
        (wf_expr){.kind = WF_EXPR_BUILTIN, .builtin = WF_BUILTIN_PURE, .text = "weft_clamp_index"},
        3, (wf_expr *[]){narrow, extent, farthest});
}

/* `copy` is the element with the guards in its subscripts already moved. */
static void hoist_guard(hoister *h, const wf_expr *element, wf_expr *copy, bool writes)
{
    const wf_array *const array = element->array;
    wf_expr *last[WEFT_MAX_RANK];
    int32_t from_data = NO_DIMENSION;
    uint32_t moving = 0;
    for (uint32_t d = 0; d < element->count; d++) {
        const bool moves = !is_fixed(h, element->operand[d]);
        last[d] = moves && array->declared[d].form == WF_PERIODIC
                      ? NULL
                      : in_last_round(h, element->operand[d]);
        from_data = last[d] ? from_data : (int32_t)d;
        moving += moves;
    }
    if (from_data == NO_DIMENSION) {
        add_check(h, &h->before, element, element->operand, writes);
        add_check(h, &h->before, element, last, writes);
    } else if (h->may_clamp && moving == 1 && array->is_input &&
               array->declared[from_data].form == WF_ALL &&
               !subscripts_of(h, array)[from_data].derived_at) {
        copy->operand[from_data] =
            clamp(h, element, last, (uint32_t)from_data, copy->operand[from_data]);
    } else {
        return;
    }
    copy->id = h->loop->step->id;
}

/* Copies the parts of an expression that are always evaluated. */
static wf_expr *hoist_from(hoister *h, wf_expr *expr, bool is_written)
{
    const bool is_logical =
        expr->kind == WF_EXPR_BINARY && (expr->op == WF_AND || expr->op == WF_OR);
    const bool assigns = expr->kind == WF_EXPR_ASSIGN || expr->kind == WF_EXPR_UPDATE;
    const bool is_part = expr->kind == WF_EXPR_MEMBER || expr->kind == WF_EXPR_INDEX;
    if (!expr->count || expr->before || expr->kind == WF_EXPR_BLOCK ||
        expr->kind == WF_EXPR_ADDRESS ||
        (expr->kind == WF_EXPR_BUILTIN && expr->builtin != WF_BUILTIN_PURE))
        return expr;
    wf_expr *const copy = new_expr(h, *expr, expr->count, expr->operand);
    /* The generated text of x = x + e has the sum as written, unless the update is atomic. */
    if (expr->as_written && !wf_is_made_atomic(h->e, expr))
        copy->as_written = hoist_from(h, expr->as_written, false);
    const uint32_t always =
        is_logical || expr->kind == WF_EXPR_SELECT || copy->as_written != expr->as_written
            ? 1
            : expr->count;
    for (uint32_t k = 0; k < always; k++)
        copy->operand[k] =
            hoist_from(h, expr->operand[k], !k && (assigns || (is_part && is_written)));
    if (expr->kind == WF_EXPR_ELEMENT && wf_is_guarded(h->e, expr))
        hoist_guard(h, expr, copy, is_written);
    return copy;
}

/* Copies statements, and stops hoisting at the first that may skip the rest of the round. */
static wf_stmt *hoist_from_list(hoister *h, wf_stmt *first, bool *is_reached)
{
    wf_stmt *copies = NULL;
    wf_stmt **link = &copies;
    for (; first && *is_reached; first = first->next, link = &(*link)->next) {
        add_stmt(h, link, *first);
        wf_stmt *const copy = *link;
        *is_reached = copy->kind == WF_STMT_BLOCK || !survey_of(copy, NULL).has_continue;
        if (copy->kind == WF_STMT_BLOCK)
            copy->body = hoist_from_list(h, copy->body, is_reached);
        if (copy->kind == WF_STMT_EXPRESSION ? *is_reached
                                             : copy->kind == WF_STMT_IF && !copy->expr->has_effects)
            copy->expr = copy->expr ? hoist_from(h, copy->expr, false) : NULL;
        for (wf_init **init = &copy->init; *init && *is_reached; init = &(*init)->next) {
            wf_init *const own = WF_NEW(&h->workspace, wf_init, 1);
            *own = **init;
            own->value = hoist_from(h, own->value, false);
            *init = own;
        }
    }
    *link = first;
    return copies;
}

/* Recognises `counter < end` or `counter <= end` with the step `counter += 1`. */
static bool find_counter(hoister *h)
{
    wf_expr *test = h->loop->expr;
    const wf_expr *const step = h->loop->step;
    while (test->kind == WF_EXPR_CONVERT)
        test = test->operand[0];
    if (test->kind != WF_EXPR_BINARY || (test->op != WF_LESS && test->op != WF_LESS_EQUAL) ||
        step->kind != WF_EXPR_UPDATE || step->op != WF_ADD ||
        step->operand[0]->kind != WF_EXPR_VARIABLE ||
        unwidened(step->operand[1])->kind != WF_EXPR_INTEGER ||
        unwidened(step->operand[1])->integer != 1)
        return false;
    const wf_variable *const counter = h->counter = step->operand[0]->variable;
    const wf_expr *const tested = unwidened(test->operand[0]);
    const wf_type *const type = test->operand[0]->type;
    if (tested->kind != WF_EXPR_VARIABLE || tested->variable != counter ||
        counter->storage != WF_AUTOMATIC_STORAGE || counter->is_address_taken ||
        !wf_is_integer(counter->type) || wf_size_of(counter->type) < 4 || wf_size_of(type) > 8 ||
        survey_of(h->loop->body, counter).is_changed || !is_fixed(h, test->operand[1]))
        return false;
    h->is_short = wf_size_of(unwidened(test->operand[1])->type) <= 4;
    h->has_constant_end = unwidened(test->operand[1])->kind == WF_EXPR_INTEGER;
    h->last =
        new_long(h, (wf_expr){.kind = WF_EXPR_BINARY, .op = WF_SUBTRACT}, 2,
                 (wf_expr *[]){as_long(h, test->operand[1]), constant(h, test->op == WF_LESS)});
    return true;
}

static void hoist(void *self)
{
    hoister *const h = self;
    const survey body = survey_of(h->loop->body, NULL);
    if (body.may_leave || body.size > LARGEST_LOOP || !find_counter(h))
        return;
    h->may_clamp = h->e->options->is_for_gpu && !body.has_loop;
    wf_stmt loop = *h->loop;
    loop.body = hoist_from_list(h, loop.body, &(bool){true});
    if (!h->before)
        return;
    /* NVIDIA's compiler would unroll such a loop four times, which the short rows of a sparse
     * matrix seldom fill. A loop with a constant count is best unrolled in full. */
    if (h->clamp_count && !loop.unroll && !h->has_constant_end && !h->e->options->unrolls)
        loop.unroll = 2;
    add_stmt(h, &h->before, loop);
    for (const wf_stmt *check = h->after; check; check = check->next)
        add_stmt(h, &h->before, *check);
    wf_stmt *whole = NULL;
    add_stmt(h, &whole, (wf_stmt){.kind = WF_STMT_IF, .expr = loop.expr, .body = h->before});
    h->result = whole;
}

const wf_stmt *wf_hoist_guards(const wf_emitter *e, wf_arena *arena, const wf_stmt *loop)
{
    hoister h = {.workspace.arena = arena, .e = e, .loop = loop};
    if (e->kernel->proof.guarded && !e->kernel->watched && loop->expr && loop->step &&
        !loop->tests_last && !loop->is_team)
        e->out->failed |= wf_workspace_run(&h.workspace, hoist, &h) != WEFT_OK;
    return h.result;
}
