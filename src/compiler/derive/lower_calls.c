/* Calls of helpers, which are inlined, and of the library. */
#include <string.h>
#include <weft/detail/team.h>

#include "compiler/derive/lower.h"

static bool starts_with(const char *name, const char *start)
{
    return name && strncmp(name, start, strlen(start)) == 0;
}

static wf_atom add(wf_lowerer *l, const wf_type *type, wf_instruction like)
{
    like.kind = WF_DO_COMPUTE;
    like.result = wf_new_object(l->code, WF_TEMPORARY_OBJECT, wf_basic_type(type->kind));
    return wf_atom_of(wf_add_instruction(l->code, like)->result);
}

static wf_atom argument(wf_lowerer *l, const wf_expr *call, uint32_t k)
{
    return wf_lower_expr(l, call->operand[k]).part[0];
}

wf_lowered wf_lower_call(wf_lowerer *l, const wf_expr *call)
{
    const wf_function *const function =
        call->function ? call->function : wf_lower_expr(l, call->before).function;
    if (!function || function->is_recursive)
        wf_refuse_derivative(l->code, "it has recursion, or calls a null pointer");
    if (starts_with(function->name, "weft_scaled_")) {
        const wf_atom seed = argument(l, call, 0);
        return wf_lowered_number(add(l, call->type,
                                     (wf_instruction){.text = "weft_scaled_$f($0, $1)",
                                                      .partials = {"$1", "$0"},
                                                      .operand = {seed, argument(l, call, 1)}}));
    }
    wf_binding **const arguments = WF_NEW(&l->code->workspace, wf_binding *, call->count);
    for (uint32_t k = 0; k < call->count; k++) {
        const wf_variable *const parameter = function->parameters[k];
        const wf_lowered value = wf_lower_expr(l, call->operand[k]);
        arguments[k] = wf_new_binding(l, parameter->type);
        wf_write_binding(l, arguments[k], value);
        arguments[k]->place.object->is_fixed =
            !l->is_assigned[parameter->id] && !parameter->is_address_taken;
    }
    for (const wf_variable *variable = function->variables; variable; variable = variable->next)
        l->bindings[variable->id] = NULL;
    for (uint32_t k = 0; k < call->count; k++)
        l->bindings[function->parameters[k]->id] = arguments[k];
    return wf_lower_function(l, function);
}

/* Bits that the value has loaded are forgotten, so that a later use of them is still refused. */
bool wf_lower_custom_derivative(wf_lowerer *l, const wf_expr *select, wf_lowered *value)
{
    const wf_expr *test = select->operand[0];
    while (test->kind == WF_EXPR_CONVERT)
        test = test->operand[0];
    if (test->kind != WF_EXPR_CALL || !test->function ||
        !starts_with(test->function->name, "weft_never_"))
        return false;
    if (!wf_is_arithmetic(select->type))
        wf_refuse_derivative(l->code, "WEFT_DIFFERENTIATE_AS takes two numbers");
    const bool was_allowed = l->may_take_bits;
    const wf_known *const before = l->known;
    const uint32_t first_own = l->code->object_count;
    const wf_lowered model = wf_lower_expr(l, select->operand[1]);
    for (const wf_known *each = l->known; each != before; each = each->older)
        if (each->is_store && each->object->id < first_own)
            wf_refuse_derivative(l->code, "the model of a WEFT_DIFFERENTIATE_AS has side effects");
    const wf_known *const with_model = l->kept = l->known;
    l->may_take_bits = true;
    *value = wf_lower_expr(l, select->operand[2]);
    l->may_take_bits = was_allowed;
    const wf_known *const learnt = l->known;
    l->known = l->kept = with_model;
    wf_merge_knowledge(l, with_model, learnt);
    for (uint32_t k = 0; k <= wf_is_complex(select->type); k++)
        value->part[k] = add(l, wf_real_type(select->type),
                             (wf_instruction){.text = "weft_never_() ? $1 : $0",
                                              .partials = {NULL, "1"},
                                              .operand = {value->part[k], model.part[k]}});
    return true;
}

static wf_lowered call_by_parts(wf_lowerer *l, const wf_expr *call, const wf_lowered *arguments)
{
    wf_lowered result = {0};
    for (uint32_t part = 0; part <= wf_is_complex(call->type); part++) {
        wf_instruction like = {.takes_bits =
                                   starts_with(call->text, "weft_narrow_") && !l->may_take_bits};
        for (uint32_t k = 0, n = 0; k < call->count; k++)
            for (uint32_t m = 0; m <= wf_is_complex(call->operand[k]->type); m++)
                like.operand[n++] = arguments[k].part[m];
        wf_describe_call(l->code, call, part, &like);
        result.part[part] = add(l, wf_real_type(call->type), like);
    }
    return result;
}

static wf_lowered pure_call(wf_lowerer *l, const wf_expr *call)
{
    wf_lowered arguments[3] = {0};
    for (uint32_t k = 0; k < call->count && k < WF_COUNT(arguments); k++)
        arguments[k] = wf_lower_expr(l, call->operand[k]);
    const wf_atom *const z = arguments[0].part;
    if (strcmp(call->text, "complex") == 0)
        return (wf_lowered){.part = {z[0], arguments[1].part[0]}};
    if (starts_with(call->text, "creal") || starts_with(call->text, "cimag"))
        return wf_lowered_number(z[call->text[1] == 'i']);
    if (starts_with(call->text, "conj"))
        return (wf_lowered){
            .part = {z[0], wf_operate(l->code, WF_NEGATE, z[1].type, z[1], (wf_atom){0})}};
    return call_by_parts(l, call, arguments);
}

/* Gives `name`(x, y) in the call's precision, where the function has `count` arguments. */
static wf_lowered related_call(wf_lowerer *l, const wf_expr *call, const char *name, uint32_t count,
                               wf_atom x, wf_atom y)
{
    const wf_expr related = {
        .type = x.type,
        .text = wf_code_string(l->code, "%s%s", name, x.type->kind == WF_FLOAT ? "f" : ""),
        .count = count,
        .operand = (wf_expr *[]){call->operand[0], call->operand[0]}};
    return call_by_parts(l, &related, (wf_lowered[]){wf_lowered_number(x), wf_lowered_number(y)});
}

static void write_through(wf_lowerer *l, const wf_expr *pointer, wf_lowered value)
{
    wf_write_place(l, wf_dereference(l, wf_lower_expr(l, pointer), pointer->type->base), value);
}

/* sincos, modf, frexp and remquo give a second result through a pointer. */
static wf_lowered call_with_two_results(wf_lowerer *l, const wf_expr *call)
{
    wf_code *const code = l->code;
    const wf_type *const integer = wf_basic_type(WF_INT);
    const wf_atom x = argument(l, call, 0);
    const char *const name = call->text;
    if (starts_with(name, "sincos")) {
        write_through(l, call->operand[1], related_call(l, call, "sin", 1, x, x));
        write_through(l, call->operand[2], related_call(l, call, "cos", 1, x, x));
        return (wf_lowered){0};
    }
    if (starts_with(name, "modf")) {
        const wf_lowered whole = related_call(l, call, "trunc", 1, x, x);
        write_through(l, call->operand[1], whole);
        return wf_lowered_number(wf_operate(code, WF_SUBTRACT, x.type, x, whole.part[0]));
    }
    const bool is_frexp = starts_with(name, "frexp");
    const wf_atom y = is_frexp ? (wf_atom){0} : argument(l, call, 1);
    const wf_atom second =
        wf_add_compute(code, integer,
                       wf_code_string(code, "({ int second; %s($0, %s&second); second; })", name,
                                      is_frexp ? "" : "$1, "),
                       x, y);
    write_through(l, call->operand[call->count - 1], wf_lowered_number(second));
    return is_frexp ? related_call(l, call, "ldexp", 2, x,
                                   wf_operate(code, WF_NEGATE, integer, second, (wf_atom){0}))
                    : related_call(l, call, "remainder", 2, x, y);
}

static wf_place nth_from(wf_lowerer *l, wf_lowered pointer, int64_t k)
{
    const wf_type type = {.kind = WF_POINTER, .base = pointer.place.type};
    return wf_dereference(
        l, wf_move_pointer(l, pointer, &type, WF_ADD, wf_constant_atom(WF_LONG_INT, k)), type.base);
}

static void copy_bits(wf_lowerer *l, wf_place to, wf_place from)
{
    const wf_atom bits = wf_read_place(l, from).part[0];
    const char *const text =
        wf_code_string(l->code, "({ %s from = $0; $T to; memcpy(&to, &from, sizeof to); to; })",
                       wf_basic_type_name(from.type->kind));
    wf_write_place(
        l, to,
        wf_lowered_number(add(
            l, to.type,
            (wf_instruction){.text = text, .operand = {bits}, .takes_bits = !l->may_take_bits})));
}

/* memcpy and memset work on whole objects, whose number is a constant. */
static wf_lowered call_on_bytes(wf_lowerer *l, const wf_expr *call)
{
    const bool clears = strcmp(call->text, "memset") == 0;
    const wf_lowered to = wf_lower_expr(l, call->operand[0]);
    const wf_lowered from = wf_lower_expr(l, call->operand[1]);
    const wf_atom bytes = argument(l, call, 2);
    const wf_type *const type = to.place.type;
    const wf_type *const source = from.place.type;
    const int64_t size = to.place.object ? wf_size_of(type) : 0;
    const bool is_alike = clears ? !from.part[0].object && !from.part[0].integer
                                 : size && source && wf_types_equal(type, source);
    if (!is_alike && size && source && !bytes.object && bytes.integer == size &&
        wf_size_of(source) == size && type->kind <= WF_DOUBLE && source->kind <= WF_DOUBLE) {
        copy_bits(l, to.place, from.place);
        return to;
    }
    if (!size || !is_alike || bytes.object || bytes.integer % size || bytes.integer / size > 4096)
        wf_refuse_derivative(l->code,
                             "its %s is not of a small, constant number of whole objects%s",
                             call->text, clears ? ", with zeros" : " of one type");
    const int64_t count = (int64_t)bytes.integer / size;
    wf_place *const kept = WF_NEW(&l->code->workspace, wf_place, count);
    for (int64_t k = 0; k < count && !clears; k++) {
        kept[k] = wf_new_local(l, type);
        wf_write_place(l, kept[k], wf_read_place(l, nth_from(l, from, k)));
    }
    for (int64_t k = 0; k < count; k++) {
        if (clears)
            wf_clear_place(l, nth_from(l, to, k));
        else
            wf_write_place(l, nth_from(l, to, k), wf_read_place(l, kept[k]));
    }
    return to;
}

static int64_t team_value(const char *name)
{
    static const char *const ones[] = {"weft_team_size_", "weft_team_width_", "weft_team_height_",
                                       "weft_team_warps_"};
    for (size_t k = 0; k < WF_COUNT(ones); k++)
        if (strcmp(name, ones[k]) == 0)
            return 1;
    return strcmp(name, "weft_team_lanes_") == 0 ? WEFT_TEAM_ROOM_ : 0;
}

wf_lowered wf_lower_builtin(wf_lowerer *l, const wf_expr *call)
{
    const char *const name = call->text;
    switch (call->builtin) {
    case WF_BUILTIN_PURE:
        return pure_call(l, call);
    case WF_BUILTIN_MEMORY:
        if (starts_with(name, "str") || strcmp(name, "memcmp") == 0)
            wf_refuse_derivative(l->code, "it calls %s", name);
        return wf_takes_byte_count(call) ? call_on_bytes(l, call) : call_with_two_results(l, call);
    case WF_BUILTIN_FAIL:
        wf_add_instruction(l->code, (wf_instruction){.kind = WF_DO_FAIL, .text = name});
        return (wf_lowered){0};
    case WF_BUILTIN_TEAM_INDEX:
        return wf_lower_expr(l, call->operand[0]);
    case WF_BUILTIN_TEAM:
        return wf_lowered_number(wf_constant_atom(WF_INT, team_value(name)));
    default:
        for (uint32_t k = 0; k < call->count; k++)
            if (call->operand[k]->has_effects)
                wf_lower_expr(l, call->operand[k]);
        return wf_lowered_number(wf_constant_atom(WF_INT, 0));
    }
}
