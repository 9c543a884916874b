/* Names that no text declares: what the macros of the host's headers and of Weft's expand to. They
 * differ between gcc and clang, and between C and C++. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <weft/detail/atomic.h>

#include "compiler/fold.h"
#include "compiler/parse/parser.h"

typedef struct {
    wf_parser *p;
    const char *name; /* without __builtin_ */
    uint32_t count;
    wf_expr **arguments;
} call;

static bool is_one_of(const char *name, const char *names)
{
    const size_t length = strlen(name);
    for (const char *at = names; length && (at = strstr(at, name)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool starts_with(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

wf_expr *wf_make_builtin(wf_parser *p, wf_builtin_kind kind, const char *name, const wf_type *type,
                         uint32_t count, wf_expr *const *arguments)
{
    wf_expr *const expr = wf_new_expr(p, WF_EXPR_BUILTIN, type, count, arguments);
    expr->builtin = kind;
    expr->text = name;
    expr->has_effects |= kind != WF_BUILTIN_PURE && kind != WF_BUILTIN_UNKNOWN;
    return expr;
}

static void need_arguments(const call *c, uint32_t count)
{
    if (c->count != count)
        wf_syntax_error(c->p, "other arguments before this");
}

static wf_expr *constant(const call *c)
{
    const char last = c->name[strlen(c->name) - 1];
    const bool is_double = is_one_of(c->name, " inf huge_val nan ");
    return wf_real(c->p,
                   is_double     ? WF_DOUBLE
                   : last == 'f' ? WF_FLOAT
                                 : WF_LONG_DOUBLE,
                   c->name[0] == 'n' ? NAN : INFINITY);
}

/* With -Os or -fsignaling-nans, glibc's macros call functions such as __fpclassifyf. */
static const char *classifier_for(const char *name)
{
    static const char *const names[][2] = {{"fpclassify", "fpclassify"},
                                           {"isnan", "isnan"},
                                           {"isinf", "isinf_sign"},
                                           {"finite", "isfinite"},
                                           {"signbit", "signbit"}};
    for (size_t k = 0; k < WF_COUNT(names); k++) {
        const char *const suffix =
            starts_with(name, names[k][0]) ? name + strlen(names[k][0]) : "-";
        if (!*suffix || is_one_of(suffix, " f l "))
            return names[k][1];
    }
    return NULL;
}

/* isnan and its kin take any real type. */
static wf_expr *classification(const call *c)
{
    wf_parser *const p = c->p;
    const bool is_pair =
        !is_one_of(c->name, " isnan isinf isinf_sign isfinite isnormal signbit fpclassify ");
    const uint32_t first = c->count - 1 - is_pair; /* fpclassify's constants are glibc's */
    if (c->count != 6 || strcmp(c->name, "fpclassify") != 0)
        need_arguments(c, 1 + is_pair);
    wf_expr **const values = c->arguments + first;
    if (!wf_is_arithmetic(values[0]->type) || !wf_is_arithmetic(values[is_pair]->type))
        wf_syntax_error(p, "numbers before this");
    const wf_type *type = wf_real_type(wf_common_type(values[0]->type, values[is_pair]->type));
    type = wf_is_real(type) ? type : wf_basic_type(WF_DOUBLE);
    for (uint32_t k = 0; k <= is_pair; k++)
        values[k] = wf_convert(p, values[k], type);
    if (!is_one_of(c->name, " isgreater isgreaterequal isless islessequal ")) {
        wf_expr *const result = wf_make_builtin(p, WF_BUILTIN_PURE, c->name, wf_basic_type(WF_INT),
                                                1 + is_pair, values);
        /* C allows any value but 0 for true, and C++ and a GPU give 1. */
        return is_one_of(c->name, " signbit isinf ")
                   ? wf_make_binary(p, WF_NOT_EQUAL, result, wf_integer(p, WF_INT, 0))
                   : result;
    }
    /* These differ from the operators only in the exceptions that they raise. */
    const wf_operator strict = c->name[2] == 'g' ? WF_GREATER : WF_LESS;
    return wf_settle_first_tie(
        p, wf_make_binary(p, strict + (strstr(c->name, "equal") != NULL), values[0], values[1]));
}

static wf_expr *complex_number(const call *c)
{
    need_arguments(c, 2);
    const bool is_float = c->arguments[0]->type->kind == WF_FLOAT;
    for (uint32_t k = 0; k < 2; k++)
        c->arguments[k] =
            wf_convert(c->p, c->arguments[k], wf_basic_type(is_float ? WF_FLOAT : WF_DOUBLE));
    return wf_make_builtin(c->p, WF_BUILTIN_PURE, "complex",
                           wf_basic_type(is_float ? WF_COMPLEX_FLOAT : WF_COMPLEX_DOUBLE), 2,
                           c->arguments);
}

static wf_expr *first_argument(const call *c)
{
    if (!c->count)
        need_arguments(c, 1);
    return c->name[0] == 'e' ? wf_convert(c->p, c->arguments[0], wf_basic_type(WF_LONG_INT))
                             : c->arguments[0];
}

/* A prefetch may be for an element past the end, so only the effects of its arguments stay. */
static wf_expr *nothing(const call *c)
{
    wf_expr *effects = wf_integer(c->p, WF_INT, 0);
    for (uint32_t k = 0; k < c->count && c->name[0] == 'p'; k++)
        if (c->arguments[k]->has_effects)
            effects = wf_make_binary(c->p, WF_COMMA, c->arguments[k], effects);
    return wf_convert(c->p, effects, wf_basic_type(WF_VOID));
}

/* Newer versions of glibc use these two in the assertions of C++. */
static wf_expr *place_in_file(const call *c)
{
    const weft_kernel_ *const kernel = c->p->kernel;
    return c->name[0] == 'L' ? wf_integer(c->p, WF_INT, kernel->line)
                             : wf_string(c->p, kernel->file, strlen(kernel->file));
}

static wf_expr *is_constant(const call *c)
{
    long double value = 0;
    need_arguments(c, 1);
    return wf_integer(c->p, WF_INT, wf_fold_real(c->arguments[0], &value));
}

/* __builtin_add_overflow(a, b, &result) computes exactly, and says whether the result fits.
 * __builtin_uaddl_overflow and its kin first convert a and b to the type of the result. */
static wf_expr *checked_arithmetic(const call *c)
{
    wf_parser *const p = c->p;
    need_arguments(c, 3);
    wf_expr *const result = wf_make_deref(p, c->arguments[2]);
    const wf_type *wide = wf_basic_type(WF_INT128);
    const bool is_typed = strchr(c->name, '_') - c->name > 3;
    const char operation = c->name[is_typed];
    for (uint32_t k = 0; k < 3; k++) {
        if (is_typed && k < 2)
            c->arguments[k] = wf_convert(p, c->arguments[k], result->type);
        const wf_type *const type = k < 2 ? c->arguments[k]->type : result->type;
        if (!wf_is_integer(type) || wf_size_of(type) > 8)
            wf_refuse_text(p, "'__builtin_%s' takes integers of up to 64 bits", c->name);
    }
    if (operation == 'm' && !wf_is_signed(c->arguments[0]->type) &&
        !wf_is_signed(c->arguments[1]->type))
        wide = wf_basic_type(WF_UNSIGNED_INT128);
    wf_expr *const exact = wf_temporary(p, wide);
    wf_expr *const computed =
        wf_make_binary(p,
                       operation == 'a'   ? WF_ADD
                       : operation == 's' ? WF_SUBTRACT
                                          : WF_MULTIPLY,
                       wf_convert(p, c->arguments[0], wide), wf_convert(p, c->arguments[1], wide));
    wf_expr *const differs =
        wf_make_binary(p, WF_NOT_EQUAL, wf_make_assign(p, result, exact), exact);
    return wf_make_binary(p, WF_COMMA, wf_make_assign(p, exact, computed),
                          wf_condition(p, differs));
}

static wf_expr *print(const call *c)
{
    enum { MAX_PRINTED = 32 };
    wf_parser *const p = c->p;
    wf_expr *const format = c->count ? c->arguments[0] : NULL;
    if (!format || format->kind != WF_EXPR_STRING)
        wf_refuse_text(p, "on a GPU the first argument of '%s' must be a string literal", c->name);
    wf_expr *const line[] = {wf_value(p, wf_string(p, "%s\n", 3)), wf_value(p, format)};
    if (strcmp(c->name, "puts") == 0)
        return wf_make_builtin(p, WF_BUILTIN_PRINTF, "printf", wf_basic_type(WF_INT), 2, line);
    for (uint32_t k = 0; k < c->count; k++) {
        wf_expr *const value = wf_promote(p, c->arguments[k]);
        if (!wf_is_scalar(value->type) || wf_is_complex(value->type) || k > MAX_PRINTED)
            wf_refuse_text(p, "on a GPU 'printf' takes up to %d real numbers or pointers",
                           MAX_PRINTED);
        c->arguments[k] =
            value->type->kind == WF_FLOAT ? wf_convert(p, value, wf_basic_type(WF_DOUBLE)) : value;
    }
    return wf_make_builtin(p, WF_BUILTIN_PRINTF, "printf", wf_basic_type(WF_INT), c->count,
                           c->arguments);
}

/* With _FORTIFY_SOURCE, clang's printf is __printf_chk(level, format, ...). */
static wf_expr *checked_print(const call *c)
{
    if (!c->count)
        need_arguments(c, 2);
    return print(&(call){c->p, "printf", c->count - 1, c->arguments + 1});
}

/* __assert_fail(text, file, line, function) */
static wf_expr *failure(const call *c)
{
    char text[512];
    int length = snprintf(text, sizeof text, "it called %s", c->name);
    if (c->count == 4 && c->arguments[0]->kind == WF_EXPR_STRING &&
        c->arguments[1]->kind == WF_EXPR_STRING)
        length =
            snprintf(text, sizeof text, "the assertion '%.200s' at %.200s:%d failed",
                     c->arguments[0]->text, c->arguments[1]->text, (int)c->arguments[2]->integer);
    const char *const kept = wf_intern(&c->p->lexer, text, (size_t)length)->text;
    return wf_make_builtin(c->p, WF_BUILTIN_FAIL, kept, wf_basic_type(WF_VOID), 0, NULL);
}

/* weft_fail_(text), which a derived kernel has in place of its original's assertion. */
static wf_expr *failure_with_text(const call *c)
{
    if (c->count != 1 || c->arguments[0]->kind != WF_EXPR_STRING)
        need_arguments(c, UINT32_MAX);
    return wf_make_builtin(c->p, WF_BUILTIN_FAIL, c->arguments[0]->text, wf_basic_type(WF_VOID), 0,
                           NULL);
}

/* weft_atomic_(operation, &element, value, expected) */
static wf_expr *atomic(const call *c)
{
    static const wf_operator operators[] = {
        [weft_add_] = WF_ADD,           [weft_min_] = WF_MINIMUM,
        [weft_max_] = WF_MAXIMUM,       [weft_and_] = WF_BIT_AND,
        [weft_or_] = WF_BIT_OR,         [weft_xor_] = WF_BIT_XOR,
        [weft_exchange_] = WF_EXCHANGE, [weft_swap_if_] = WF_COMPARE_EXCHANGE};
    wf_parser *const p = c->p;
    wf_wide which = 0;
    need_arguments(c, 4);
    wf_expr *const target = wf_make_deref(p, c->arguments[1]);
    if (!wf_fold_integer(c->arguments[0], &which) || which < 0 || which > weft_swap_if_ ||
        target->type->kind < WF_INT || target->type->kind > WF_DOUBLE ||
        wf_size_of(target->type) > 8)
        wf_syntax_error(p, "one of the WEFT_ATOMIC macros before this");
    const wf_type *const type = wf_basic_type(target->type->kind);
    wf_expr *const value = wf_convert(p, c->arguments[2], type);
    (void)wf_make_assign(p, target, value); /* for its checks */
    wf_expr *const update =
        wf_new_expr(p, WF_EXPR_UPDATE, type, which == weft_swap_if_ ? 3 : 2,
                    (wf_expr *[]){target, value, wf_convert(p, c->arguments[3], type)});
    update->op = operators[which];
    update->computed_in = type;
    update->is_postfix = update->is_atomic = true;
    return update;
}

/* No call has the count that an unknown name gets. */
static uint32_t team_argument_count(const char *name)
{
    static const char *const by_count[] = {" rank_ size_ barrier_ lane_barrier_ ",
                                           " width_ height_ row_ column_ publish_ ",
                                           " shuffle_ fetch_ ", " index_ "};
    for (uint32_t count = 0; count < WF_COUNT(by_count); count++)
        if (is_one_of(name + strlen("weft_team_"), by_count[count]))
            return count;
    return UINT32_MAX;
}

static wf_expr *team_function(const call *c)
{
    wf_parser *const p = c->p;
    if (!p->program->is_team)
        wf_refuse_mistake(p, "the constructs of a team need a WEFT_TEAM_KERNEL");
    const bool is_index = strcmp(c->name, "weft_team_index_") == 0;
    const bool exchanges =
        is_one_of(c->name, " weft_team_shuffle_ weft_team_publish_ weft_team_fetch_ ");
    need_arguments(c, team_argument_count(c->name));
    for (uint32_t k = 0; k < c->count; k++)
        c->arguments[k] = exchanges && k == 0
                              ? wf_value(p, c->arguments[k])
                              : wf_convert(p, c->arguments[k], wf_basic_type(WF_LONG_INT));
    return wf_make_builtin(p, is_index ? WF_BUILTIN_TEAM_INDEX : WF_BUILTIN_TEAM, c->name,
                           wf_basic_type(exchanges  ? WF_VOID
                                         : is_index ? WF_LONG_INT
                                                    : WF_INT),
                           c->count, c->arguments);
}

/* clang's <tgmath.h> has __tg_sqrt and so on, and __tg_promote for the types of their arguments. */
static wf_expr *generic_function(const call *c)
{
    const char *const name = c->name + strlen("__tg_");
    if (strcmp(name, "promote") != 0)
        return wf_call_library(c->p, wf_generic_version(c->p, name, c->count, c->arguments),
                               c->count, c->arguments);
    need_arguments(c, 1);
    return wf_is_integer(c->arguments[0]->type)
               ? wf_convert(c->p, c->arguments[0], wf_basic_type(WF_DOUBLE))
               : c->arguments[0];
}

static wf_expr *library_function(const call *c)
{
    return wf_call_library(c->p, c->name, c->count, c->arguments);
}

typedef wf_expr *maker(const call *c);

static maker *maker_for(wf_parser *p, const char *name, bool has_prefix)
{
    static const struct {
        const char *names;
        bool needs_prefix;
        maker *make;
    } table[] = {
        {" inf inff infl huge_val huge_valf huge_vall ", true, constant},
        {" nan nanf nanl ", false, constant},
        {" isnan isinf isinf_sign isfinite isnormal signbit fpclassify isgreater isgreaterequal"
         " isless islessequal islessgreater isunordered ",
         false, classification},
        {" complex ", true, complex_number},
        {" expect expect_with_probability assume_aligned ", true, first_argument},
        {" unreachable prefetch assume ", true, nothing},
        {" constant_p ", true, is_constant},
        {" add_overflow sub_overflow mul_overflow sadd_overflow ssub_overflow smul_overflow"
         " uadd_overflow usub_overflow umul_overflow saddl_overflow ssubl_overflow smull_overflow"
         " uaddl_overflow usubl_overflow umull_overflow saddll_overflow ssubll_overflow"
         " smulll_overflow uaddll_overflow usubll_overflow umulll_overflow ",
         true, checked_arithmetic},
        {" FILE LINE ", true, place_in_file},
        {" __assert_single_arg ", false, first_argument},
        {" printf puts ", false, print},
        {" __printf_chk ", false, checked_print},
        {" __assert_fail abort ", false, failure},
        {" trap ", true, failure},
        {" weft_fail_ ", false, failure_with_text},
    };
    for (size_t k = 0; k < WF_COUNT(table); k++)
        if ((has_prefix || !table[k].needs_prefix) && is_one_of(name, table[k].names))
            return table[k].make;
    if (starts_with(name, "weft_atomic_"))
        return atomic;
    if (starts_with(name, "weft_team_"))
        return team_function;
    if (starts_with(name, "__tg_"))
        return generic_function;
    return (has_prefix || !wf_is_only_built_in(name)) && wf_library_function(p, name)
               ? library_function
               : NULL;
}

/* ( float-version, double-version, other versions..., (argument), ... ) */
static wf_expr *parse_tgmath(wf_parser *p)
{
    const char *name = NULL;
    for (int32_t place = 0; wf_is_identifier(p->at); place++) {
        name = place == 1 ? p->at->name->text : name;
        p->at++;
        wf_expect(p, ",");
    }
    uint32_t count = 0;
    wf_expr **const arguments = wf_parse_arguments(p, &count);
    return wf_call_library(p, wf_generic_version(p, name ? name : "", count, arguments), count,
                           arguments);
}

/* ( type-name , name { . name | [ constant ] } ) */
static wf_expr *parse_offsetof(wf_parser *p)
{
    wf_expr *place = wf_temporary(p, wf_parse_type_name(p));
    wf_expect(p, ",");
    place = wf_make_named_member(p, place, wf_expect_name(p)->text);
    while (!wf_accept(p, ")")) {
        if (wf_accept(p, ".")) {
            place = wf_make_named_member(p, place, wf_expect_name(p)->text);
            continue;
        }
        wf_expect(p, "[");
        place = wf_make_index(p, place, wf_parse_expression(p));
        wf_expect(p, "]");
    }
    int64_t offset = 0;
    if (!wf_fold_offset(place, &offset))
        wf_syntax_error(p, "constant subscripts in offsetof before this");
    return wf_integer(p, WF_UNSIGNED_LONG, offset);
}

/* ( type-name , type-name ) */
static wf_expr *parse_types_compatible(wf_parser *p)
{
    const wf_type *const first = wf_parse_type_name(p);
    wf_expect(p, ",");
    const wf_type *const second = wf_parse_type_name(p);
    wf_expect(p, ")");
    return wf_integer(p, WF_INT, wf_types_compatible(first, second));
}

/* ( constant , expression , expression ) */
static wf_expr *parse_choice(wf_parser *p)
{
    const bool takes_first = wf_parse_constant(p) != 0;
    wf_expr *chosen = NULL;
    for (int32_t place = 0; place < 2; place++) {
        wf_expect(p, ",");
        if (takes_first == (place == 0))
            chosen = wf_parse_assignment(p);
        else
            wf_skip_argument(p);
    }
    wf_expect(p, ")");
    return chosen;
}

/* The names that are no functions. */
static wf_expr *predefined(wf_parser *p, const char *name)
{
    const wf_function *const function = p->frame.function;
    if (function && function->name &&
        is_one_of(name, " __func__ __FUNCTION__ __PRETTY_FUNCTION__ "))
        return wf_string(p, function->name, strlen(function->name));
    if (is_one_of(name, " true false "))
        return wf_integer(p, WF_BOOL, name[0] == 't');
    if (is_one_of(name, " nullptr __null "))
        return wf_convert(p, wf_integer(p, WF_LONG_INT, 0),
                          wf_pointer_to(p, wf_basic_type(WF_VOID)));
    if (p->program->is_team &&
        is_one_of(name, " weft_team_lanes_ weft_team_steps_ weft_team_warps_ "))
        return wf_make_builtin(p, WF_BUILTIN_TEAM, name, wf_basic_type(WF_INT), 0, NULL);
    return NULL;
}

wf_expr *wf_parse_builtin(wf_parser *p, const wf_name *name)
{
    const bool has_prefix = starts_with(name->text, "__builtin_");
    call c = {p, name->text + (has_prefix ? strlen("__builtin_") : 0), 0, NULL};
    wf_expr *const constant_name = predefined(p, name->text);
    if (constant_name)
        return constant_name;
    if (!wf_token_is(p->at, "(")) {
        const wf_type *const type = p->unknown_name ? NULL : wf_library_function(p, c.name);
        return type && !has_prefix && !wf_is_only_built_in(c.name)
                   ? wf_library_address(p, c.name, type)
                   : NULL;
    }
    if (has_prefix && is_one_of(c.name, " tgmath offsetof types_compatible_p choose_expr ")) {
        p->at++;
        return c.name[1] == 'g'   ? parse_tgmath(p)
               : c.name[0] == 'o' ? parse_offsetof(p)
               : c.name[0] == 't' ? parse_types_compatible(p)
                                  : parse_choice(p);
    }
    const char *const classifier = has_prefix                  ? classifier_for(c.name)
                                   : starts_with(c.name, "__") ? classifier_for(c.name + 2)
                                                               : NULL;
    c.name = classifier && strcmp(c.name, "isinf") != 0 ? classifier : c.name;
    maker *const make = maker_for(p, c.name, has_prefix);
    if (!make)
        return NULL;
    p->at++;
    c.arguments = wf_parse_arguments(p, &c.count);
    return make(&c);
}
