/* Calls, and the instances of helpers. A helper has one instance for each combination of arrays
 * that its pointer parameters are given, and of the lengths of other rows that it takes. */
#include "compiler/parse/parser.h"

struct wf_instance {
    wf_instance *next;
    wf_function *function;
    wf_expr **shapes; /* for each parameter: the reference or the extents that it takes, or NULL */
    wf_expr **given;  /* the same, as they were offered; or a pointer to rows of a known length */
    uint32_t attempt; /* an instance of an earlier one may never have been completed */
};

wf_function_mark wf_begin_function(wf_parser *p, const char *name, const wf_type *result)
{
    const wf_function_mark mark = {p->frame, wf_enter_scope(p), p->at, wf_start_measuring(p)};
    wf_function *const function = WF_NEW(p->workspace, wf_function, 1);
    *function = (wf_function){.name = name, .id = p->program->function_count++, .result = result};
    p->frame = (wf_function_state){.function = function};
    wf_nest(p);
    return mark;
}

wf_function *wf_end_function(wf_parser *p, const wf_function_mark *mark)
{
    wf_function *const function = p->frame.function;
    wf_check_labels(p);
    wf_unnest(p);
    wf_leave_scope(p, mark->scope);
    function->depth = wf_measured_depth(p, mark->deepest);
    function->is_complete = true;
    *p->last_function = function;
    p->last_function = &function->next;
    p->frame = mark->outer;
    p->at = mark->at;
    return function;
}

static wf_variable *list_parameter(wf_parser *p, wf_variable *variable)
{
    wf_function *const function = p->frame.function;
    function->parameters = wf_workspace_grow(p->workspace, (void *)function->parameters,
                                             function->parameter_count, sizeof(wf_variable *));
    return function->parameters[function->parameter_count++] = variable;
}

wf_variable *wf_add_parameter(wf_parser *p, wf_name *name, const wf_type *type)
{
    wf_need_size(p, type, name ? name->text : NULL);
    wf_variable *const variable =
        wf_new_variable(p, name ? name->text : "unnamed", type, WF_AUTOMATIC_STORAGE);
    if (name)
        wf_declare(p, &name->symbol, WF_SYMBOL_VARIABLE)->variable = variable;
    return list_parameter(p, variable);
}

/* Returns the argument if the instance takes it as indices, or has no parameter for it. */
static wf_expr *take_parameter(wf_parser *p, const wf_parameter_text *parameter, wf_expr *given)
{
    if (given && given->kind == WF_EXPR_EXTENTS) {
        wf_declare(p, &parameter->name->symbol, WF_SYMBOL_ALIAS)->expr = given;
        return given;
    }
    const bool is_reference = given && given->kind == WF_EXPR_REFERENCE;
    const wf_symbol *const symbol =
        is_reference ? wf_declare_reference(p, parameter->token, parameter->type, given) : NULL;
    if (!symbol) {
        (void)wf_add_parameter(p, parameter->name,
                               given && !is_reference ? given->type : parameter->type);
        return NULL;
    }
    for (uint32_t d = 0; d < given->count; d++)
        list_parameter(p, symbol->expr->operand[d]->variable);
    return given;
}

static uint64_t signature_of(const wf_parser *p, wf_expr *const *given, int64_t count)
{
    uint64_t signature = 0;
    for (int64_t k = 0; k < count; k++) {
        const wf_array *const array = given[k] ? given[k]->array : NULL;
        signature =
            wf_mix(signature + 1 +
                   (array ? 8 * (uint64_t)(array - p->program->arrays + 1) + given[k]->count : 0));
    }
    return signature;
}

static wf_instance *instantiate(wf_parser *p, const wf_name *name, wf_helper *helper,
                                wf_expr **given)
{
    const int64_t count = helper->type->length;
    const wf_type *const result = helper->type->base;
    if (helper->is_variadic)
        wf_refuse_text(p, "'%s' takes a variable number of arguments, which a GPU does not allow",
                       name->text);
    if (result->kind != WF_VOID)
        wf_need_size(p, result, name->text);
    const wf_function_mark mark = wf_begin_function(p, name->text, result);
    wf_instance *const instance = WF_NEW(p->workspace, wf_instance, 1);
    *instance = (wf_instance){helper->instances, p->frame.function,
                              WF_NEW(p->workspace, wf_expr *, count), given, p->attempt};
    helper->instances = instance;
    p->frame.signature = signature_of(p, given, count);
    for (int64_t k = 0; k < count; k++)
        instance->shapes[k] = take_parameter(p, &helper->parameters[k], given[k]);
    p->at = helper->body + 1;
    instance->function->body = wf_parse_statements(p);
    wf_expect(p, "}");
    wf_end_function(p, &mark);
    return instance;
}

static bool serves(const wf_instance *instance, wf_expr *const *given, int64_t count)
{
    for (int64_t k = 0; k < count; k++) {
        const wf_expr *const own = instance->given[k];
        if (!own || !given[k]
                ? own != given[k]
                : own->array != given[k]->array || (own->array && own->count != given[k]->count) ||
                      !wf_types_equal(own->type, given[k]->type))
            return false;
    }
    return true;
}

/* The argument, if the helper needs an instance for it; else NULL. */
static wf_expr *deciding_argument(wf_parser *p, const wf_type *parameter, wf_expr *argument)
{
    if (argument->kind == WF_EXPR_EXTENTS || wf_reference_fits(argument, parameter))
        return argument;
    if (parameter->kind != WF_POINTER || parameter->base->kind != WF_ARRAY ||
        wf_size_of(parameter->base) > 0 || wf_is_reference(argument))
        return NULL;
    argument = wf_decayed(p, argument);
    return wf_types_equal(argument->type, parameter) && wf_size_of(argument->type->base) > 0
               ? argument
               : NULL;
}

static const wf_instance *instance_for(wf_parser *p, const wf_name *name, wf_helper *helper,
                                       wf_expr *const *arguments)
{
    const int64_t count = helper->type->length;
    wf_expr **const given = WF_NEW(p->workspace, wf_expr *, count);
    for (int64_t k = 0; k < count && arguments; k++)
        if (helper->parameters[k].name)
            given[k] = deciding_argument(p, helper->parameters[k].type, arguments[k]);
    if (helper->instances && helper->instances->attempt != p->attempt)
        helper->instances = NULL;
    const wf_instance *instance = helper->instances;
    for (; instance && !serves(instance, given, count); instance = instance->next)
        wf_count_repeated(p, 1);
    if (instance && !instance->function->is_complete)
        instance->function->is_recursive = true;
    return instance ? instance : instantiate(p, name, helper, given);
}

/* A helper sees no variable of its caller, so it writes only through pointers. */
static wf_expr *new_call(wf_parser *p, const wf_type *result, uint32_t count,
                         wf_expr *const *arguments)
{
    wf_expr *const call = wf_new_expr(p, WF_EXPR_CALL, result, count, arguments);
    for (uint32_t k = 0; k < count; k++)
        call->may_write |=
            arguments[k]->type->kind == WF_POINTER && !arguments[k]->type->base->is_const;
    return call;
}

wf_expr *wf_call_helper(wf_parser *p, const wf_name *name, wf_helper *helper, uint32_t count,
                        wf_expr **arguments)
{
    if (count != helper->type->length && !helper->is_variadic)
        wf_syntax_error(p, "other arguments before this");
    const wf_instance *const instance =
        instance_for(p, name, helper, helper->is_variadic ? NULL : arguments);
    wf_expr **const passed = WF_NEW(p->workspace, wf_expr *, count * WEFT_MAX_RANK);
    wf_expr *before = NULL;
    uint32_t passed_count = 0;
    bool may_write = false;
    for (uint32_t k = 0; k < count; k++) {
        const wf_expr *const argument = arguments[k];
        if (!instance->shapes[k]) {
            passed[passed_count] =
                wf_convert(p, arguments[k], instance->function->parameters[passed_count]->type);
            passed_count++;
            continue;
        }
        for (uint32_t d = 0; d < argument->count; d++)
            passed[passed_count++] = argument->operand[d];
        before = wf_then(p, before, argument->before);
        may_write |= argument->count && !helper->parameters[k].type->base->is_const;
        /* Without the extents that WEFT_PASS adds, the text does not know the length of a row. */
        p->program->differs_from_text |= argument->count &&
                                         argument->count < argument->array->rank &&
                                         !(k && arguments[k - 1]->kind == WF_EXPR_EXTENTS);
    }
    before = wf_then(p, before, wf_put_arguments_in_order(p, passed_count, passed));
    wf_expr *const call = new_call(p, helper->type->base, passed_count, passed);
    call->may_write |= may_write;
    call->function = instance->function;
    wf_deepen(p, call, instance->function->depth);
    return wf_then(p, before, call);
}

wf_expr *wf_call_pointer(wf_parser *p, wf_expr *pointer, uint32_t count, wf_expr **arguments)
{
    const wf_type *const type =
        pointer->type->kind == WF_POINTER ? pointer->type->base : pointer->type;
    if (type->kind != WF_FUNCTION || type->length != count)
        wf_syntax_error(p, "a function and its arguments before this");
    if (type->base->kind != WF_VOID)
        wf_need_size(p, type->base, NULL);
    for (uint32_t k = 0; k < count; k++)
        arguments[k] = wf_convert(p, arguments[k], type->parameters[k]);
    wf_expr *const first = wf_put_arguments_in_order(p, count, arguments);
    wf_expr *const call = new_call(p, type->base, count, arguments);
    call->before = pointer;
    wf_deepen(p, call, pointer->depth);
    call->size += pointer->size;
    return wf_then(p, first, call);
}

static wf_expr *address_of(wf_parser *p, wf_function *function, const wf_type *type)
{
    wf_expr *const address = wf_new_expr(p, WF_EXPR_FUNCTION, wf_pointer_to(p, type), 0, NULL);
    address->function = function;
    wf_deepen(p, address, function->depth);
    return address;
}

wf_expr *wf_helper_address(wf_parser *p, const wf_name *name, wf_helper *helper)
{
    return address_of(p, instance_for(p, name, helper, NULL)->function, helper->type);
}

/* A GPU's mathematical functions have no addresses, so the address is that of a wrapper. */
wf_expr *wf_library_address(wf_parser *p, const char *name, const wf_type *type)
{
    const wf_function_mark mark = wf_begin_function(p, name, type->base);
    const uint32_t count = (uint32_t)type->length;
    wf_expr **const arguments = WF_NEW(p->workspace, wf_expr *, count);
    for (uint32_t k = 0; k < count; k++)
        arguments[k] = wf_variable_expr(p, wf_add_parameter(p, NULL, type->parameters[k]));
    p->frame.function->body =
        wf_new_stmt(p, WF_STMT_RETURN, wf_call_library(p, name, count, arguments));
    return address_of(p, wf_end_function(p, &mark), type);
}
