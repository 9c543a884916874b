/* Turns an initializer, with its designators and left-out braces, into a list of assignments. */
#include "compiler/compiler.h"
#include "compiler/parse/parser.h"

/* The place of the next value in one struct, union or array. */
typedef struct level {
    struct level *outer; /* NULL at the innermost pair of braces */
    wf_expr *object;
    const wf_field *member;
    int64_t index;
    int64_t reached; /* one more than the greatest position that has had a value */
} level;

typedef struct {
    wf_parser *p;
    wf_init **last;
    int64_t length;    /* of an array that was declared without one */
    int64_t range_end; /* of the last designator, if it is [first ... last]; else -1 */
    bool leaves_gaps;
} reader;

static const wf_field *skip_padding(const wf_field *member)
{
    while (member && member->is_bit_field && !member->name)
        member = member->next;
    return member;
}

static level *enter(reader *r, level *outer, wf_expr *object)
{
    level *const made = WF_NEW(r->p->workspace, level, 1);
    *made = (level){outer, object, NULL, 0, 0};
    if (object->type->kind == WF_RECORD) {
        made->member = skip_padding(object->type->record->members);
        r->leaves_gaps |= object->type->record->is_union;
    }
    return made;
}

static bool is_full(const level *at)
{
    const wf_type *const type = at->object->type;
    return type->kind == WF_RECORD ? !at->member : type->length >= 0 && at->index >= type->length;
}

static void advance(level *at)
{
    at->index++;
    if (at->member)
        at->member = at->object->type->record->is_union ? NULL : skip_padding(at->member->next);
}

static wf_expr *current(reader *r, const level *at)
{
    if (is_full(at))
        wf_syntax_error(r->p, "no more initializers");
    if (at->member)
        return wf_make_member(r->p, at->object, at->member);
    if (at->object->type->length < 0)
        r->length = wf_max(r->length, at->index + 1);
    return wf_make_index(r->p, at->object, wf_integer(r->p, WF_LONG_INT, at->index));
}

static void add(reader *r, wf_expr *target, wf_expr *value)
{
    wf_init *const init = WF_NEW(r->p->workspace, wf_init, 1);
    *init = (wf_init){NULL, target, wf_convert(r->p, value, target->type)};
    *r->last = init;
    r->last = &init->next;
}

static bool takes_string(const wf_type *type, const wf_expr *value)
{
    return value->kind == WF_EXPR_STRING && type->kind == WF_ARRAY && type->base->kind >= WF_CHAR &&
           type->base->kind <= WF_UNSIGNED_CHAR;
}

static void add_whole(reader *r, wf_expr *target, wf_expr *value)
{
    if (!takes_string(target->type, value)) {
        add(r, target, value);
        return;
    }
    level *const at = enter(r, NULL, target);
    for (; at->index < value->type->length && !is_full(at); advance(at))
        add(r, current(r, at), wf_integer(r->p, WF_CHAR, (wf_wide)value->text[at->index]));
    r->leaves_gaps = true;
}

static int64_t parse_place(wf_parser *p, int64_t least)
{
    const wf_wide index = wf_parse_constant(p);
    if (index < least || index > INT32_MAX)
        wf_syntax_error(p, "an index within the array before this");
    return (int64_t)index;
}

/* designators: { . name | [ constant ] } [ [ constant ... constant ] ] = */
static level *parse_designators(reader *r, level *at)
{
    wf_parser *const p = r->p;
    r->leaves_gaps = true;
    for (bool is_first = true; !wf_accept(p, "="); is_first = false) {
        if (r->range_end >= 0)
            wf_syntax_error(p, "'=' after a range");
        at = is_first ? at : enter(r, at, current(r, at));
        const wf_type *const type = at->object->type;
        if (type->kind == WF_ARRAY) {
            wf_expect(p, "[");
            at->index = parse_place(p, 0);
            r->range_end = wf_accept(p, "...") ? parse_place(p, at->index) : -1;
            wf_expect(p, "]");
            continue;
        }
        if (type->kind != WF_RECORD)
            wf_syntax_error(p, "'='");
        wf_expect(p, ".");
        const char *const name = wf_expect_name(p)->text;
        while ((at->member = wf_find_member(at->object->type->record, name)) && !at->member->name)
            at = enter(r, at, current(r, at));
    }
    return at;
}

/* A value for a struct or an array that is not of its type starts it, without braces. */
static level *add_value(reader *r, level *at, wf_expr *value)
{
    wf_expr *target = current(r, at);
    while (wf_is_aggregate(target->type) && !takes_string(target->type, value) &&
           !(target->type->kind == WF_RECORD && wf_types_equal(target->type, value->type))) {
        at = enter(r, at, target);
        target = current(r, at);
    }
    add_whole(r, target, value);
    return at;
}

static void add_zeros(reader *r, wf_expr *object)
{
    if (!wf_is_aggregate(object->type)) {
        add(r, object, wf_integer(r->p, WF_INT, 0));
        return;
    }
    wf_nest(r->p);
    for (level *const at = enter(r, NULL, object); !is_full(at); advance(at))
        add_zeros(r, current(r, at));
    wf_unnest(r->p);
}

static void parse_braces(reader *r, wf_expr *object);

/* The text is read again for each element of a range. */
static level *parse_item(reader *r, level *at)
{
    wf_parser *const p = r->p;
    const wf_token *const start = p->at;
    const int64_t range_end = r->range_end;
    r->range_end = -1;
    for (level *inner = at;; advance(at), p->at = start) {
        wf_init *const *const added = r->last;
        if (wf_token_is(p->at, "{"))
            parse_braces(r, current(r, at));
        else
            inner = add_value(r, at, wf_parse_assignment(p));
        if (at->index >= range_end)
            return inner;
        wf_count_repeated(p, (uint64_t)(p->at - start));
        for (const wf_init *init = *added; init; init = init->next)
            if (init->value->has_effects)
                wf_refuse_text(p, "the initializer of a range has side effects");
    }
}

/* list: [ designators ] ( assignment | braces ), ... */
static void parse_list(reader *r, wf_expr *object)
{
    wf_parser *const p = r->p;
    level *const first = enter(r, NULL, object);
    level *at = first;
    while (!wf_token_is(p->at, "}")) {
        if (wf_token_is(p->at, ".") || wf_token_is(p->at, "["))
            at = parse_designators(r, first);
        /* Braces replace all that a designator has set in their object before. */
        const int64_t position = first->member ? first->member->place : first->index;
        if (position < first->reached && wf_token_is(p->at, "{"))
            add_zeros(r, current(r, at));
        first->reached = wf_max(first->reached, position + 1);
        at = parse_item(r, at);
        for (advance(at); is_full(at) && at->outer; advance(at))
            at = at->outer;
        if (!wf_accept(p, ","))
            break;
    }
    r->leaves_gaps |= at != first || (object->type->length >= 0 && !is_full(at));
}

/* braces: { list } | { assignment } */
static void parse_braces(reader *r, wf_expr *object)
{
    wf_parser *const p = r->p;
    const wf_type *const type = object->type;
    if (p->lexer.is_cxx && wf_is_complex(type)) {
        add(r, object, wf_parse_complex_constructor(p, type));
        return;
    }
    wf_nest(p);
    wf_expect(p, "{");
    const bool is_string = p->at->kind == WF_TOKEN_STRING && wf_token_is(p->at + 1, "}") &&
                           type->kind == WF_ARRAY && wf_is_integer(type->base);
    if (wf_is_aggregate(type) && !is_string) {
        parse_list(r, object);
    } else {
        add_whole(r, object,
                  wf_token_is(p->at, "}") ? wf_integer(p, WF_INT, 0) : wf_parse_assignment(p));
        (void)wf_accept(p, ",");
    }
    wf_expect(p, "}");
    wf_unnest(p);
}

wf_init *wf_parse_initializer(wf_parser *p, wf_variable *variable, bool *needs_zeros)
{
    wf_init *first = NULL;
    reader r = {p, &first, 0, -1, false};
    wf_expr *const object = wf_variable_expr(p, variable);
    const wf_type *const type = variable->type;
    const bool lacks_length = type->kind == WF_ARRAY && type->length == WF_NO_LENGTH;
    wf_need_size(p, lacks_length ? type->base : type, variable->name);
    if (wf_token_is(p->at, "{"))
        parse_braces(&r, object);
    else
        add_whole(&r, object, wf_parse_assignment(p));
    if (lacks_length)
        object->type = variable->type = wf_array_of(p, type->base, wf_max(r.length, 1));
    wf_need_size(p, variable->type, variable->name);
    *needs_zeros = r.leaves_gaps || !first;
    return first;
}

wf_expr *wf_parse_compound_literal(wf_parser *p, const wf_type *type)
{
    if (!p->frame.function) {
        wf_variable *const constant = wf_new_variable(p, "literal", type, WF_CONSTANT_STORAGE);
        wf_parse_constant_initializer(p, constant);
        return wf_variable_expr(p, constant);
    }
    wf_variable *const variable = wf_temporary(p, type)->variable;
    bool needs_zeros = false;
    const uint32_t mark = wf_start_measuring(p);
    wf_init *const init = wf_parse_initializer(p, variable, &needs_zeros);
    const uint32_t depth = wf_measured_depth(p, mark);
    wf_expr *const literal = wf_new_expr(p, WF_EXPR_LITERAL, variable->type, 0, NULL);
    literal->variable = variable;
    literal->init = init;
    literal->needs_zeros = needs_zeros;
    wf_deepen(p, literal, depth);
    for (const wf_init *one = init; one; one = one->next) {
        literal->size = (uint32_t)wf_min(literal->size + one->value->size + 1, WF_MAX_NODES);
        literal->may_write |= one->value->may_write;
    }
    return literal;
}
