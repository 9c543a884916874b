/* What the files of the parser share.
 *
 * The host's compiler has accepted the text, so the parser checks only what keeps the tree sound.
 * It works by recursive descent, and types each node as it makes it.
 *
 * WEFT_COMMON may hold things that a kernel cannot use, for the sake of others that are only for
 * the host. So a helper's body and a table's initializer are parsed at their first use, and a
 * declaration that fails is an error only where one of its names is used. */
#ifndef WF_COMPILER_PARSE_PARSER_H
#define WF_COMPILER_PARSE_PARSER_H

#include <string.h>

#include "compiler/ir.h"
#include "compiler/parse/lexer.h"

typedef struct {
    wf_name *name; /* may be NULL */
    const wf_type *type;
    const wf_token *token; /* that names it */
    bool is_const;
} wf_parameter_text;

typedef struct wf_instance wf_instance;

/* A function of WEFT_COMMON. */
typedef struct {
    const wf_type *type;
    const wf_parameter_text *parameters;
    const wf_token *body; /* NULL while it is only declared */
    bool is_variadic;
    wf_instance *instances;
} wf_helper;

typedef enum {
    WF_SYMBOL_VARIABLE,
    WF_SYMBOL_ALIAS, /* it stands for `expr`: an enum constant, an array, or a pointer into one */
    WF_SYMBOL_TABLE, /* a constant `variable` whose initializer, at `token`, is not yet parsed */
    WF_SYMBOL_TYPE,
    WF_SYMBOL_HELPER,
    WF_SYMBOL_REFUSED, /* using it is an error, which `reason` gives */
} wf_symbol_kind;

typedef struct wf_symbol {
    struct wf_symbol *hidden; /* the outer declaration of its name */
    struct wf_symbol *older;  /* in the order of all declarations */
    struct wf_symbol **slot;  /* its name's `symbol` or `tag` */
    const wf_function *owner; /* NULL at file scope */
    uint32_t scope_depth;
    wf_symbol_kind kind;
    wf_variable *variable;
    wf_expr *expr;
    const wf_type *type;
    wf_helper *helper;
    const char *reason;
    const wf_token *token; /* that declares a pointer variable */
    uint32_t attempt;      /* of a table: the one in which its parsing started */
} wf_symbol;

/* What an earlier pass learnt about a pointer variable: see references.c. */
typedef struct wf_deduction {
    struct wf_deduction *next;
    const char *place; /* of the variable's name in the text */
    uint64_t signature;
    int32_t array; /* -1 for an ordinary pointer */
    uint32_t count;
} wf_deduction;

/* The function that is being parsed. */
typedef struct {
    wf_function *function;
    uint64_t signature; /* a hash of the arrays that it was given */
    wf_stmt *current_switch;
    uint32_t loop_depth, switch_loop_depth;
    const char *loop_start; /* of the innermost loop, in the text */
    uint32_t jump_targets;  /* loops and switches that `break` may leave */
    bool is_in_expression;  /* in ({ ... }), which nothing may jump out of */
} wf_function_state;

typedef struct {
    wf_workspace *workspace;
    wf_lexer lexer;
    const weft_kernel_ *kernel;
    wf_program *program;
    const wf_token *at;
    wf_function_state frame;
    wf_symbol *newest;
    uint32_t scope_depth, nesting, record_count;
    uint32_t deepest;  /* the greatest sum so far of the nesting and an expression's depth */
    uint32_t attempt;  /* counts from 1, and grows with each failure that does no harm */
    uint64_t repeated; /* the nodes that stand in a second place */
    int64_t constant_bytes;
    wf_type_kind char_kind; /* the program's char may have another sign than the library's */
    wf_function **last_function;
    wf_struct **last_record;
    wf_variable **last_constant;

    /* While a subscript is read: unknown names are no error, and this gets the first. */
    const char **unknown_name;
    bool hides_helpers; /* from subscripts */

    wf_arena *lasting; /* for deductions, which outlive a pass */
    wf_deduction *deductions;
    bool needs_another_pass, gives_up_deducing;
    int32_t open_casts; /* 1 in the type of a named cast, until its closing bracket is read */
} wf_parser;

/* ---- cursor.c: tokens, errors and scopes */

/* Fails with WEFT_ERR_COMPILE. The first names the helper, and the second quotes the text too. */
WF_PRINTF(2, 3) _Noreturn void wf_refuse_text(wf_parser *p, const char *format, ...);
_Noreturn void wf_syntax_error(wf_parser *p, const char *expected);

/* Likewise, for what would be wrong in a host-only kernel too. */
WF_PRINTF(2, 3) _Noreturn void wf_refuse_mistake(wf_parser *p, const char *format, ...);

/* Refuses a type that has no size. `name` is that of something of this type, or NULL. */
void wf_need_size(wf_parser *p, const wf_type *type, const char *name);

static inline bool wf_token_is(const wf_token *token, const char *punctuator)
{
    return token->kind == WF_TOKEN_PUNCTUATOR && token->text[0] == punctuator[0] &&
           token->length == strlen(punctuator) &&
           memcmp(token->text, punctuator, strlen(punctuator)) == 0;
}

static inline bool wf_accept(wf_parser *p, const char *punctuator)
{
    const bool is_there = wf_token_is(p->at, punctuator);
    p->at += is_there;
    return is_there;
}

void wf_expect(wf_parser *p, const char *punctuator);
void wf_expect_end(wf_parser *p);
bool wf_accept_keyword(wf_parser *p, wf_keyword keyword);
wf_name *wf_expect_name(wf_parser *p);

static inline wf_keyword wf_keyword_of(const wf_token *token)
{
    return token->name ? token->name->keyword : WF_NO_KEYWORD;
}

static inline bool wf_is_identifier(const wf_token *token)
{
    return token->name && !token->name->keyword;
}

/* The first skips one token, or a whole pair of brackets. The second stops at a comma or a closing
 * bracket. */
void wf_skip_balanced(wf_parser *p);
void wf_skip_argument(wf_parser *p);

/* Around each recursion, so that the depth of the stack has a limit. */
void wf_nest(wf_parser *p);
void wf_unnest(wf_parser *p);

/* Around the text of what is no operand of the node that holds it, such as a helper's body. The
 * first gives what the second takes, which gives the depth of that text. */
uint32_t wf_start_measuring(wf_parser *p);
uint32_t wf_measured_depth(wf_parser *p, uint32_t mark);

/* The first gives what the second takes. */
wf_symbol *wf_enter_scope(wf_parser *p);
void wf_leave_scope(wf_parser *p, const wf_symbol *mark);

/* Runs a part that may fail without harm. Returns whether it succeeded. */
bool wf_try_part(wf_parser *p, void (*run)(void *), void *argument);

/* `slot` is a name's `symbol` or `tag`. The lookup gives NULL for a name that is not declared. */
wf_symbol *wf_declare(wf_parser *p, wf_symbol **slot, wf_symbol_kind kind);
wf_symbol *wf_look_up(const wf_parser *p, wf_symbol *innermost);

/* ---- specifiers.c: types */

typedef struct {
    const wf_type *type; /* NULL for `auto` */
    bool is_typedef, is_static, is_extern, is_packed, is_const;
    uint32_t alignment;
} wf_specifiers;

typedef struct {
    const wf_type *type;
    const wf_token *name; /* NULL if there is none */
    const wf_parameter_text *parameters;
    bool is_variadic;
} wf_declarator;

const wf_type *wf_pointer_to(wf_parser *p, const wf_type *base);
const wf_type *wf_array_of(wf_parser *p, const wf_type *element, int64_t length);
const wf_type *wf_qualified(wf_parser *p, const wf_type *type, bool is_const, bool is_volatile);

/* The type of a typedef that asks for this alignment, which may be 0. */
const wf_type *wf_aligned(wf_parser *p, const wf_type *type, uint32_t alignment);

bool wf_starts_type(const wf_parser *p, const wf_token *token);
wf_specifiers wf_parse_specifiers(wf_parser *p);
wf_declarator wf_parse_declarator(wf_parser *p, wf_specifiers *specifiers);
const wf_type *wf_parse_type_name(wf_parser *p);
void wf_parse_attributes(wf_parser *p, wf_specifiers *into);
void wf_parse_alignas(wf_parser *p, wf_specifiers *into);
void wf_name_record(wf_parser *p, const wf_name *name, const wf_type *type, bool is_tag);

/* ---- records.c. The keyword has been read. */

const wf_type *wf_parse_record(wf_parser *p, bool is_union);
const wf_type *wf_parse_enum(wf_parser *p);

/* A type that has only a name, such as the target of a pointer whose typedef is not known. */
const wf_type *wf_unknown_type(wf_parser *p, const char *name);

/* The member that has the name, or the anonymous one that holds it; else NULL. */
const wf_field *wf_find_member(const wf_struct *record, const char *name);

/* ---- nodes.c: making typed expressions */

wf_expr *wf_new_expr(wf_parser *p, wf_expr_kind kind, const wf_type *type, uint32_t count,
                     wf_expr *const *operands);

/* Makes the node deeper than something that it holds, and that is no operand. */
void wf_deepen(wf_parser *p, wf_expr *expr, uint32_t inner_depth);

/* For nodes that are put in one more place, so that the size of the whole tree has a limit. */
void wf_count_repeated(wf_parser *p, uint64_t size);

wf_expr *wf_integer(wf_parser *p, wf_type_kind kind, wf_wide value);
wf_expr *wf_real(wf_parser *p, wf_type_kind kind, long double value);
wf_variable *wf_new_variable(wf_parser *p, const char *name, const wf_type *type,
                             wf_storage storage);
wf_expr *wf_variable_expr(wf_parser *p, wf_variable *variable);
wf_expr *wf_temporary(wf_parser *p, const wf_type *type);

/* Compilers evaluate the arguments of a call in different orders. If several values may write, as
 * calls of a random number generator do, these replace them with temporaries, and give the
 * assignments to those; else NULL. The second takes the order of the program's compiler. */
wf_expr *wf_put_in_order(wf_parser *p, uint32_t count, wf_expr **values, bool starts_with_last);
wf_expr *wf_put_arguments_in_order(wf_parser *p, uint32_t count, wf_expr **arguments);

/* The comma operator, of which either operand may be NULL. */
wf_expr *wf_then(wf_parser *p, wf_expr *first, wf_expr *second);

/* An array becomes a pointer. The second also makes an ordinary pointer of a reference. */
wf_expr *wf_decayed(wf_parser *p, wf_expr *expr);
wf_expr *wf_value(wf_parser *p, wf_expr *expr);
wf_expr *wf_promote(wf_parser *p, wf_expr *expr);
wf_expr *wf_convert(wf_parser *p, wf_expr *expr, const wf_type *type);
wf_expr *wf_condition(wf_parser *p, wf_expr *expr);
wf_expr *wf_discard(wf_parser *p, wf_expr *expr);

wf_expr *wf_make_cast(wf_parser *p, wf_expr *operand, const wf_type *type);
wf_expr *wf_make_unary(wf_parser *p, wf_operator op, wf_expr *operand);
wf_expr *wf_make_binary(wf_parser *p, wf_operator op, wf_expr *left, wf_expr *right);
wf_expr *wf_make_select(wf_parser *p, wf_expr *condition, wf_expr *yes, wf_expr *no);
wf_expr *wf_make_address(wf_parser *p, wf_expr *lvalue);
wf_expr *wf_make_deref(wf_parser *p, wf_expr *pointer);
wf_expr *wf_make_index(wf_parser *p, wf_expr *base, wf_expr *index);
wf_expr *wf_make_member(wf_parser *p, wf_expr *object, const wf_field *member);
wf_expr *wf_make_named_member(wf_parser *p, wf_expr *object, const char *name);

/* ---- updates.c */

wf_expr *wf_make_assign(wf_parser *p, wf_expr *target, wf_expr *value);
wf_expr *wf_make_update(wf_parser *p, wf_operator op, wf_expr *target, wf_expr *value,
                        bool is_postfix);

/* For a comparison. Lets the first element win a WEFT_MIN_AT or WEFT_MAX_AT against the identity.
 */
wf_expr *wf_settle_first_tie(wf_parser *p, wf_expr *comparison);

/* ---- references.c: pointers into a kernel's arrays */

/* A pointer to the array's first row, as the array's name gives it. */
wf_expr *wf_reference_to(wf_parser *p, wf_array *array);
wf_expr *wf_extents_of(wf_parser *p, wf_array *array);

/* Also true for a conditional between pointers to the rows of different arrays. */
bool wf_is_reference(const wf_expr *expr);
wf_expr *wf_reference_moved(wf_parser *p, wf_expr *reference, wf_operator op, wf_expr *by);
wf_expr *wf_reference_deref(wf_parser *p, wf_expr *reference);
wf_expr *wf_reference_from(wf_parser *p, const wf_expr *element);
wf_expr *wf_reference_escape(wf_parser *p, wf_expr *reference);
wf_expr *wf_reference_after(wf_parser *p, wf_expr *first, const wf_expr *reference);

/* Of a reference that C sees as an array. */
wf_expr *wf_size_of_row(wf_parser *p, const wf_expr *row);

/* These give NULL where the operands do not allow it. */
wf_expr *wf_reference_select(wf_parser *p, wf_expr *condition, wf_expr *yes, wf_expr *no);
wf_expr *wf_references_compared(wf_parser *p, wf_operator op, wf_expr *left, wf_expr *right);

/* Whether a variable of this type can hold the reference as indices. */
bool wf_reference_fits(const wf_expr *reference, const wf_type *type);

/* Declares a pointer variable as index variables, if it only ever points into one array, and gives
 * its symbol; else NULL. `value` is NULL if it has no initializer. */
wf_symbol *wf_declare_reference(wf_parser *p, const wf_token *name, const wf_type *type,
                                const wf_expr *value);

/* For a target that names a pointer variable. Either may start another pass of the parser. The
 * first gives NULL if the variable is an ordinary pointer. */
wf_expr *wf_assign_to_pointer(wf_parser *p, const wf_symbol *symbol, wf_expr *value);
_Noreturn void wf_make_ordinary_pointer(wf_parser *p, const wf_token *name);

/* ---- expressions.c */

wf_expr *wf_parse_expression(wf_parser *p);
wf_expr *wf_parse_assignment(wf_parser *p);
wf_expr *wf_parse_conditional(wf_parser *p);
wf_expr *wf_parse_cast(wf_parser *p);
wf_wide wf_parse_constant(wf_parser *p);

/* After the opening parenthesis; it takes the closing one. */
wf_expr **wf_parse_arguments(wf_parser *p, uint32_t *count);

/* ---- primaries.c */

wf_expr *wf_parse_primary(wf_parser *p);

/* ---- literals.c */

wf_expr *wf_parse_number(wf_parser *p);
wf_expr *wf_parse_character(wf_parser *p);
wf_expr *wf_parse_string(wf_parser *p);
wf_expr *wf_string(wf_parser *p, const char *bytes, size_t length);

/* ---- builtins.c: the C library, and what the host's headers expand to */

/* The name has been read. Gives NULL if it is no such thing. */
wf_expr *wf_parse_builtin(wf_parser *p, const wf_name *name);
wf_expr *wf_make_builtin(wf_parser *p, wf_builtin_kind kind, const char *name, const wf_type *type,
                         uint32_t count, wf_expr *const *arguments);

/* ---- library.c: the functions of the C library that a GPU has too */

/* NULL if the name is none of them. */
const wf_type *wf_library_function(wf_parser *p, const char *name);
bool wf_is_only_built_in(const char *name);
wf_expr *wf_call_library(wf_parser *p, const char *name, uint32_t count, wf_expr **arguments);

/* The name of the version that <tgmath.h> picks for these arguments. */
const char *wf_generic_version(wf_parser *p, const char *name, uint32_t count,
                               wf_expr *const *arguments);

/* ---- std_complex.c */

bool wf_starts_std_complex(const wf_parser *p, const wf_token *token);
const wf_type *wf_parse_std_complex(wf_parser *p);
wf_expr *wf_parse_complex_constructor(wf_parser *p, const wf_type *type);

/* After the dot. */
wf_expr *wf_parse_complex_member(wf_parser *p, wf_expr *number);

/* Gives NULL, and reads nothing, if the text is no call of such a function. */
wf_expr *wf_parse_std_function(wf_parser *p);

/* In C++ a variable of such a type may have a constructor, which zeroes its complex numbers. */
bool wf_holds_complex(const wf_type *type);

/* ---- initializers.c */

/* Gives the assignments, and completes the variable's type if it is an array without a length. */
wf_init *wf_parse_initializer(wf_parser *p, wf_variable *variable, bool *needs_zeros);

/* The temporary or the constant that the braces initialize. */
wf_expr *wf_parse_compound_literal(wf_parser *p, const wf_type *type);

/* ---- constants.c */

/* Parses the initializer of a variable of constant storage, and lists the variable. */
void wf_parse_constant_initializer(wf_parser *p, wf_variable *constant);

/* Does that for a WF_SYMBOL_TABLE, which becomes a WF_SYMBOL_VARIABLE. */
void wf_parse_table(wf_parser *p, wf_symbol *table);

/* Gives constant storage to a const array or struct of a function, if its initializer is only
 * numbers. Returns whether it did. */
bool wf_make_table(wf_parser *p, wf_variable *variable, const wf_init *init);

/* Sets the constant's leaves. */
void wf_flatten_constant(wf_parser *p, wf_variable *constant);

/* ---- subscripts.c. Fills in the array's `declared`. */

void wf_parse_subscripts(wf_parser *p, wf_array *array);

/* ---- statements.c */

wf_stmt *wf_new_stmt(wf_parser *p, wf_stmt_kind kind, wf_expr *expr);

/* Up to a closing brace or the end of the text, which it does not take. */
wf_stmt *wf_parse_statements(wf_parser *p);
void wf_check_labels(wf_parser *p);

/* ---- declarations.c */

/* In a function. Gives a list of statements, which may be empty. */
wf_stmt *wf_parse_declaration(wf_parser *p);

/* A text of WEFT_COMMON. */
void wf_parse_file_scope(wf_parser *p, const char *text);

/* ---- functions.c */

/* Starts a function of the program, and a scope for it. The end takes what the start gave. */
typedef struct {
    wf_function_state outer;
    const wf_symbol *scope;
    const wf_token *at;
    uint32_t deepest;
} wf_function_mark;

wf_function_mark wf_begin_function(wf_parser *p, const char *name, const wf_type *result);
wf_function *wf_end_function(wf_parser *p, const wf_function_mark *mark);
wf_variable *wf_add_parameter(wf_parser *p, wf_name *name, const wf_type *type);

wf_expr *wf_call_helper(wf_parser *p, const wf_name *name, wf_helper *helper, uint32_t count,
                        wf_expr **arguments);
wf_expr *wf_call_pointer(wf_parser *p, wf_expr *pointer, uint32_t count, wf_expr **arguments);
wf_expr *wf_helper_address(wf_parser *p, const wf_name *name, wf_helper *helper);
wf_expr *wf_library_address(wf_parser *p, const char *name, const wf_type *type);

/* ---- finish.c. Drops what the kernel does not reach, refuses what no GPU has, and sets flags. */

void wf_finish_program(wf_parser *p);

#endif
