/* Parses a kernel from the description that WEFT_KERNEL makes: WEFT_COMMON, the parameters with
 * their subscripts, and the body. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/detail/atomic.h>
#include <weft/detail/combine.h>
#include <weft/detail/each.h>
#include <weft/random.h>

#include "compiler/compiler.h"
#include "compiler/parse/parser.h"
#include "util/error.h"

enum { MAX_DEDUCING_PASSES = 32 };

#define AS_TEXT(...) WEFT_QUOTE_(__VA_ARGS__),

/* What a body sees of the host's headers, besides their macros and functions. */
static const char *const predeclared[] = {
    "typedef signed char int8_t, int_least8_t, int_fast8_t; typedef short int16_t, int_least16_t;"
    "typedef int int32_t, int_least32_t; typedef unsigned uint32_t, uint_least32_t;"
    "typedef unsigned char uint8_t, uint_least8_t, uint_fast8_t;"
    "typedef unsigned short uint16_t, uint_least16_t; typedef float float_t; typedef double "
    "double_t;"
    "typedef long int64_t, int_least64_t, int_fast16_t, int_fast32_t, int_fast64_t, intptr_t,"
    "    intmax_t, ptrdiff_t, ssize_t;"
    "typedef unsigned long uint64_t, uint_least64_t, uint_fast16_t, uint_fast32_t, uint_fast64_t,"
    "    uintptr_t, uintmax_t, size_t;"
    "typedef __int128 __int128_t; typedef unsigned __int128 __uint128_t;"
    "typedef float _Float32; typedef double _Float64, _Float32x;"
    "enum { FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL };",
    AS_TEXT(WEFT_ATOMIC_OPERATIONS_)};

/* The first is for every kernel, and each of the others is for one WEFT_AT. */
static const char *const combiners[] = {WEFT_COMBINERS_(AS_TEXT)};

static const char *const halves[] = {AS_TEXT(WEFT_HALF_TEXT_)};
static const char *const random_numbers[] = {WEFT_RANDOM_TEXT_(AS_TEXT)};

static bool mentions(const weft_kernel_ *kernel, const char *word)
{
    bool is_there = strstr(kernel->body, word) || strstr(kernel->scratch_text, word);
    for (uint32_t k = 0; k < kernel->parameter_count; k++)
        is_there |= strstr(kernel->parameters[k].type.name, word) != NULL;
    for (const weft_common_ *common = *kernel->common; common; common = common->next)
        is_there |= strstr(common->text, word) != NULL;
    return is_there;
}

static void parse_texts(wf_parser *p, const char *const *texts, size_t count)
{
    for (size_t k = 0; k < count; k++)
        wf_parse_file_scope(p, texts[k]);
}

/* These texts are longer than most kernels, so each is read only for a kernel that may use it. */
static void parse_headers(wf_parser *p)
{
    const weft_kernel_ *const kernel = p->kernel;
    parse_texts(p, predeclared, WF_COUNT(predeclared));
    parse_texts(p, combiners, mentions(kernel, "weft_at_") ? WF_COUNT(combiners) : 1);
    if (mentions(kernel, "_half") || mentions(kernel, "_bfloat16"))
        parse_texts(p, halves, WF_COUNT(halves));
    if (mentions(kernel, "weft_random") || mentions(kernel, "weft_philox"))
        parse_texts(p, random_numbers, WF_COUNT(random_numbers));
}

static void parse_common(wf_parser *p)
{
    for (const weft_common_ *each = NULL; (each = wf_next_common(*p->kernel->common, each));)
        wf_parse_file_scope(p, each->text);
}

static wf_name *name_of(wf_parser *p, const char *text)
{
    return wf_intern(&p->lexer, text, strlen(text));
}

/* The macro tells which number a parameter's type is, so its name needs no WEFT_COMMON. */
static const wf_type *scalar_type(wf_parser *p, const weft_parameter_ *parameter)
{
#define KIND_OF(name, T) [WEFT_BASIC_##name##_] = WF_##name,
    static const wf_type_kind kinds[] = {WEFT_BASIC_TYPES_(KIND_OF)};
    if (parameter->basic == WEFT_BASIC_POINTER_)
        return wf_pointer_to(p, wf_unknown_type(p, parameter->type.name));
    if (parameter->basic == WEFT_BASIC_CHAR_)
        return wf_basic_type(p->char_kind);
    return parameter->basic ? wf_basic_type(kinds[parameter->basic]) : NULL;
}

/* Declares the one name in a parameter's type, such as `real` or `enum colour`, if it is unknown.
 */
static void declare_scalar_name(wf_parser *p, const weft_parameter_ *parameter)
{
    const wf_token *token = wf_tokenize(&p->lexer, parameter->type.name);
    const wf_type *const type = scalar_type(p, parameter);
    token += wf_keyword_of(token) == WF_KEY_CONST;
    const bool is_enum = wf_keyword_of(token) == WF_KEY_ENUM;
    token += is_enum;
    if (!type || !wf_is_identifier(token) ||
        token[1 + (wf_keyword_of(token + 1) == WF_KEY_CONST)].kind != WF_TOKEN_END)
        return;
    wf_symbol **const slot = is_enum ? &token->name->tag : &token->name->symbol;
    if (!*slot)
        wf_declare(p, slot, WF_SYMBOL_TYPE)->type = type;
}

typedef struct {
    wf_parser *p;
    uint32_t k;
} parameter_job;

static void parse_parameter_type(void *argument)
{
    const parameter_job *const job = argument;
    wf_parser *const p = job->p;
    const weft_parameter_ *const parameter = &p->kernel->parameters[job->k];
    p->at = wf_tokenize(&p->lexer, parameter->type.name);
    const wf_type *const type = wf_parse_type_name(p);
    wf_expect_end(p);
    wf_need_size(p, type, parameter->name);
    if ((uint64_t)wf_size_of(type) != parameter->type.size ||
        wf_alignment_of(type) != parameter->type.alignment ||
        (!parameter->rank && wf_is_aligned_by_typedef(type)))
        wf_refuse_text(p,
                       "the type '%s' of '%s' is laid out otherwise than its text says, as by "
                       "a pragma outside WEFT_COMMON, or by the alignment of a typedef",
                       parameter->type.name, parameter->name);
    p->program->parameter_types[job->k] = wf_qualified(p, type, false, false);
}

/* Leaves the type NULL only in a kernel that is for the host alone. */
static void find_parameter_type(wf_parser *p, uint32_t k)
{
    parameter_job job = {p, k};
    if (wf_try_part(p, parse_parameter_type, &job))
        return;
    p->program->parameter_types[k] = scalar_type(p, &p->kernel->parameters[k]);
    if (!p->program->parameter_types[k] && !(p->kernel->flags & WEFT_HOST_ONLY_))
        wf_workspace_fail(p->workspace, WEFT_ERR_COMPILE);
}

static wf_array *declare_array(wf_parser *p, const char *name, const wf_type *element,
                               uint32_t rank, bool is_input)
{
    char extents[256];
    if (p->program->array_count == WF_MAX_PARAMETERS)
        wf_refuse_text(p, "it has more than %d arrays", WF_MAX_PARAMETERS);
    wf_array *const array = &p->program->arrays[p->program->array_count++];
    *array = (wf_array){.name = name, .element = element, .rank = rank, .is_input = is_input};
    (void)snprintf(extents, sizeof extents, "weft_extent_%s", name);
    wf_declare(p, &name_of(p, extents)->symbol, WF_SYMBOL_ALIAS)->expr = wf_extents_of(p, array);
    wf_declare(p, &name_of(p, name)->symbol, WF_SYMBOL_ALIAS)->expr = wf_reference_to(p, array);
    return array;
}

static void declare_parameter(wf_parser *p, uint32_t k)
{
    const weft_parameter_ *const parameter = &p->kernel->parameters[k];
    wf_program *const program = p->program;
    const wf_type *const type = program->parameter_types[k];
    wf_name *const name = name_of(p, parameter->name);
    program->has_untracked_pointer |= parameter->is_untracked;
    if (parameter->rank) {
        program->parameter_arrays[k] =
            declare_array(p, name->text, type ? type : wf_basic_type(WF_CHAR), parameter->rank,
                          parameter->role == WEFT_ROLE_IN_);
        program->parameter_arrays[k]->parameter = k;
        return;
    }
    if (!type) {
        wf_declare(p, &name->symbol, WF_SYMBOL_REFUSED)->reason = "a parameter's type is unknown";
        return;
    }
    const bool is_value = parameter->role == WEFT_ROLE_VALUE_;
    wf_variable *const variable =
        wf_new_variable(p, name->text, wf_qualified(p, type, is_value, false),
                        is_value ? WF_VALUE_PARAMETER : WF_PARTIAL_RESULT);
    variable->place = k;
    program->variables[k] = variable;
    if (is_value)
        wf_declare(p, &name->symbol, WF_SYMBOL_VARIABLE)->variable = variable;
    else
        wf_declare(p, &name->symbol, WF_SYMBOL_ALIAS)->expr =
            wf_make_address(p, wf_variable_expr(p, variable));
}

/* scratch: { type-name ; name { [ extent ] } ; } */
static void parse_scratch(wf_parser *p)
{
    for (p->at = wf_tokenize(&p->lexer, p->kernel->scratch_text); p->at->kind != WF_TOKEN_END;) {
        const wf_type *const element = wf_parse_type_name(p);
        wf_expr *extents[WEFT_MAX_RANK];
        uint32_t rank = 0;
        wf_expect(p, ";");
        const wf_name *const name = wf_expect_name(p);
        for (; rank < WEFT_MAX_RANK && wf_accept(p, "["); wf_expect(p, "]"))
            extents[rank++] = wf_convert(p, wf_parse_expression(p), wf_basic_type(WF_LONG_INT));
        wf_expect(p, ";");
        if (!rank)
            wf_syntax_error(p, "an extent before this");
        wf_need_size(p, element, name->text);
        wf_array *const array = declare_array(p, name->text, element, rank, false);
        array->is_scratch = name->symbol->expr->is_row = true;
        for (uint32_t d = 0; d < rank; d++) {
            array->extent[d] = extents[d];
            array->declared[d] = (wf_declared){.form = WF_ALL, .text = "weft_all_()"};
        }
    }
}

static wf_function *parse_combiner(wf_parser *p, const wf_type *type, const char *text,
                                   bool has_operands)
{
    const wf_function_mark mark = wf_begin_function(p, NULL, type);
    if (has_operands) {
        (void)wf_add_parameter(p, name_of(p, "weft_a_"), type);
        (void)wf_add_parameter(p, name_of(p, "weft_b_"), type);
    }
    p->at = wf_tokenize(&p->lexer, text);
    wf_expr *const value = wf_token_is(p->at, "{") ? wf_parse_compound_literal(p, type)
                                                   : wf_convert(p, wf_parse_expression(p), type);
    wf_expect_end(p);
    p->frame.function->body = wf_new_stmt(p, WF_STMT_RETURN, value);
    return wf_end_function(p, &mark);
}

static void parse_parameter_types(wf_parser *p)
{
    const weft_kernel_ *const kernel = p->kernel;
    wf_program *const program = p->program;
    for (uint32_t k = 0; k < kernel->parameter_count; k++)
        find_parameter_type(p, k);
    for (uint32_t k = 0; k < kernel->parameter_count && !(kernel->flags & WEFT_HOST_ONLY_); k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        const wf_type *const type = program->parameter_types[k];
        if (parameter->role == WEFT_ROLE_REDUCE_)
            program->combiners[k] =
                (wf_combiner_ir){parse_combiner(p, type, parameter->subscript[0], false),
                                 parse_combiner(p, type, parameter->subscript[1], true)};
    }
}

/* The helpers may use the names of the parameters' types too. If WEFT_COMMON fails to define one of
 * those, as an enum with an unknown constant, the parameter tells what it is. */
static void parse_file_scope(wf_parser *p)
{
    if (!p->lexer.is_cxx)
        wf_parse_file_scope(p, "typedef _Bool bool;");
    parse_headers(p);
    for (uint32_t k = 0; k < p->kernel->parameter_count; k++)
        declare_scalar_name(p, &p->kernel->parameters[k]);
    parse_common(p);
}

static void parse_body(wf_parser *p)
{
    const wf_symbol *const scope = wf_enter_scope(p);
    if (p->program->is_team)
        parse_scratch(p);
    p->at = wf_tokenize(&p->lexer, p->kernel->body);
    p->program->body->body = wf_parse_statements(p);
    wf_expect_end(p);
    wf_leave_scope(p, scope);
}

static void parse_kernel(void *parser)
{
    wf_parser *const p = parser;
    const weft_kernel_ *const kernel = p->kernel;
    wf_program *const program = p->program;
    wf_lexer_start(&p->lexer);
    parse_file_scope(p);
    parse_parameter_types(p);
    program->parameter_count = kernel->parameter_count;

    const wf_function_mark mark = wf_begin_function(p, kernel->name, wf_basic_type(WF_VOID));
    program->body = p->frame.function;
    for (uint32_t d = 0; d < kernel->rank; d++) {
        wf_name *const name = name_of(p, kernel->index[d]);
        program->indices[d] =
            wf_new_variable(p, name->text, wf_qualified(p, wf_basic_type(WF_LONG_INT), true, false),
                            WF_RANGE_INDEX);
        program->indices[d]->place = d;
        wf_declare(p, &name->symbol, WF_SYMBOL_VARIABLE)->variable = program->indices[d];
    }
    for (uint32_t k = 0; k < kernel->parameter_count; k++)
        declare_parameter(p, k);
    const uint32_t array_count = program->array_count;
    if (!(kernel->flags & WEFT_HOST_ONLY_))
        parse_body(p);
    for (uint32_t k = 0; k < array_count; k++)
        wf_parse_subscripts(p, &program->arrays[k]);
    wf_end_function(p, &mark);
    if (kernel->flags & WEFT_HOST_ONLY_)
        program->body = NULL;
    else
        wf_finish_program(p);
}

static weft_status check_length(const weft_kernel_ *kernel)
{
    size_t length = strlen(kernel->body);
    for (const weft_common_ *common = *kernel->common; common; common = common->next)
        length += strlen(common->text);
    if (length > WF_MAX_TEXT_BYTES && !(kernel->flags & WEFT_HOST_ONLY_))
        return wf_fail(WEFT_ERR_COMPILE,
                       "its text has %zu bytes with the macros expanded and with "
                       "WEFT_COMMON, and the limit is %d",
                       length, WF_MAX_TEXT_BYTES);
    return WEFT_OK;
}

static wf_type_kind char_kind_of(const weft_kernel_ *kernel)
{
    const bool is_signed = !(kernel->flags & WEFT_UNSIGNED_CHAR_);
    if (is_signed == wf_is_signed(wf_basic_type(WF_CHAR)))
        return WF_CHAR;
    return is_signed ? WF_SIGNED_CHAR : WF_UNSIGNED_CHAR;
}

weft_status wf_parse_kernel(const weft_kernel_ *kernel, wf_program *program)
{
    program->suits_the_host = true;
    WF_TRY(check_length(kernel));
    wf_arena lasting = {0};
    wf_workspace workspace = {.arena = &program->arena};
    wf_parser *const p = WF_TAKE(&lasting, wf_parser, 1);
    weft_status status = wf_check_allocated(p);
    for (int32_t pass = 0;
         p && (pass == 0 || p->needs_another_pass) && pass <= 2 * MAX_DEDUCING_PASSES; pass++) {
        wf_arena_free(&program->arena);
        *program = (wf_program){.name = kernel->name,
                                .rank = kernel->rank,
                                .is_team = kernel->scratch != NULL,
                                .suits_the_host = true};
        *p = (wf_parser){.workspace = &workspace,
                         .lexer = {.workspace = &workspace, .is_cxx = kernel->flags & WEFT_IS_CXX_},
                         .kernel = kernel,
                         .program = program,
                         .attempt = 1,
                         .char_kind = char_kind_of(kernel),
                         .last_function = &program->functions,
                         .last_record = &program->records,
                         .last_constant = &program->constants,
                         .lasting = &lasting,
                         .deductions = p->deductions,
                         .gives_up_deducing = pass >= MAX_DEDUCING_PASSES};
        status = wf_workspace_run(&workspace, parse_kernel, p);
    }
    wf_arena_free(&lasting);
    return status;
}
