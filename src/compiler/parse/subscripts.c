/* The subscripts that a kernel declares, and whether they are affine in its indices.
 *
 * The host evaluates subscripts with the program's own code, so they may name anything. A name that
 * is not in WEFT_COMMON is read as some integer that does not depend on the indices. */
#include <string.h>

#include "compiler/parse/parser.h"

/* How an expression depends on the indices. */
typedef struct {
    uint32_t indices;
    bool is_stepped, is_non_affine;
} dependence;

static void note_index(void *self, const wf_expr *expr)
{
    dependence *const found = self;
    if (expr->variable && expr->variable->storage == WF_RANGE_INDEX)
        found->indices |= 1U << expr->variable->place;
    found->is_non_affine |= (expr->array && expr->kind != WF_EXPR_EXTENT) ||
                            (expr->variable && expr->variable->storage == WF_PARTIAL_RESULT);
}

static dependence either_of(dependence a, dependence b)
{
    return (dependence){a.indices | b.indices, a.is_stepped || b.is_stepped,
                        a.is_non_affine || b.is_non_affine};
}

static dependence dependence_of(const wf_expr *expr);

static dependence dependence_of_binary(const wf_expr *expr)
{
    const dependence a = dependence_of(expr->operand[0]);
    const dependence b = dependence_of(expr->operand[1]);
    dependence result = either_of(a, b);
    if (expr->op <= WF_MULTIPLY) {
        /* A sum of stepped terms need not be monotonic: i - i / 2 * 2 is a remainder. */
        result.is_non_affine |=
            a.indices && b.indices && (expr->op == WF_MULTIPLY || result.is_stepped);
    } else if (expr->op == WF_DIVIDE || expr->op == WF_SHIFT_LEFT || expr->op == WF_SHIFT_RIGHT) {
        result.is_non_affine |= b.indices != 0;
        result.is_stepped |= a.indices && expr->op != WF_SHIFT_LEFT;
    } else {
        result.is_non_affine |= result.indices != 0;
    }
    return result;
}

/* A conversion to a wide type normally keeps an index's value. Where it does not, the launch's
 * check of the range's corners finds that. */
static dependence dependence_of(const wf_expr *expr)
{
    if (expr->kind == WF_EXPR_BINARY)
        return dependence_of_binary(expr);
    if ((expr->kind == WF_EXPR_UNARY && expr->op == WF_NEGATE) ||
        (expr->kind == WF_EXPR_CONVERT && expr->type->kind >= WF_INT))
        return dependence_of(expr->operand[0]);
    dependence found = {0};
    wf_visit_expr(&(wf_visitor){&found, note_index, NULL}, expr);
    found.is_non_affine |= found.indices && expr->kind != WF_EXPR_VARIABLE;
    return found;
}

typedef struct {
    wf_parser *p;
    wf_declared *declared;
} subscript_job;

/* subscript: expression | weft_near_ ( centre , radius ) | weft_all_ ( ) and so on */
static void parse_subscript(void *argument)
{
    static const char *const forms[] = {[WF_NEAR] = "weft_near_",
                                        [WF_PERIODIC] = "weft_periodic_",
                                        [WF_SPAN] = "weft_between_",
                                        [WF_ALL] = "weft_all_"};
    wf_parser *const p = ((const subscript_job *)argument)->p;
    wf_declared *const declared = ((const subscript_job *)argument)->declared;
    const wf_type *const index = wf_basic_type(WF_LONG_INT);
    p->at = wf_tokenize(&p->lexer, declared->text);
    const wf_token *inner = p->at;
    while (wf_token_is(inner, "("))
        inner++;
    for (wf_form form = WF_NEAR; form <= WF_ALL && inner->name; form++)
        declared->form = strcmp(inner->name->text, forms[form]) == 0 ? form : declared->form;
    if (declared->form == WF_ALL)
        return;
    if (declared->form == WF_EXACT) {
        declared->first = wf_convert(p, wf_parse_expression(p), index);
    } else {
        p->at = inner + 1;
        wf_expect(p, "(");
        declared->first = wf_convert(p, wf_parse_assignment(p), index);
        wf_expect(p, ",");
        declared->second = wf_convert(p, wf_parse_assignment(p), index);
        while (wf_accept(p, ")"))
            continue;
    }
    wf_expect_end(p);
}

/* Of a text that could not be parsed, only the names are known. */
static dependence dependence_of_text(wf_parser *p, const char *text)
{
    dependence found = {0};
    for (const wf_token *token = wf_tokenize(&p->lexer, text); token->kind != WF_TOKEN_END;
         token++) {
        const wf_symbol *const symbol = token->name ? wf_look_up(p, token->name->symbol) : NULL;
        if (symbol && symbol->variable && symbol->variable->storage == WF_RANGE_INDEX)
            found.indices |= 1U << symbol->variable->place;
    }
    found.is_non_affine = found.indices != 0;
    return found;
}

static void classify(wf_parser *p, wf_declared *declared)
{
    const dependence first =
        declared->first ? dependence_of(declared->first) : dependence_of_text(p, declared->text);
    const dependence second = declared->second ? dependence_of(declared->second) : (dependence){0};
    const dependence whole = either_of(first, second);
    declared->indices = whole.indices;
    declared->is_stepped = whole.is_stepped;
    declared->is_non_affine =
        whole.is_non_affine ||
        (declared->form != WF_SPAN && whole.is_stepped && first.indices & second.indices);
}

void wf_parse_subscripts(wf_parser *p, wf_array *array)
{
    const weft_parameter_ *const parameter = &p->kernel->parameters[array->parameter];
    for (uint32_t d = 0; d < array->rank; d++) {
        wf_declared *const declared = &array->declared[d];
        declared->text = parameter->subscript[d];
        p->unknown_name = &declared->unreadable;
        if (!wf_try_part(p, parse_subscript, &(subscript_job){p, declared})) {
            /* The failure may have been in a helper, whose instance is then incomplete. */
            p->hides_helpers = true;
            p->unknown_name = &declared->unreadable;
            if (!wf_try_part(p, parse_subscript, &(subscript_job){p, declared})) {
                declared->unreadable = declared->text;
                declared->first = declared->second = NULL;
            }
        }
        p->unknown_name = NULL;
        classify(p, declared);
    }
}
