/* What the files of the emitter share. */
#ifndef WF_CODEGEN_EMIT_EMITTER_H
#define WF_CODEGEN_EMIT_EMITTER_H

#include "codegen/emit/emit.h"

typedef struct {
    wf_text *out;
    const wf_kernel *kernel;
    const wf_body_summary *summary;
    const wf_program *program;
    const wf_emit_options *options;
    const char *prefix;
    bool *needs_state; /* by function */
    int32_t indent;
    bool is_static;           /* in the initializer of a constant */
    const wf_expr *addressed; /* the lvalue whose address is being written, or NULL */
} wf_emitter;

/* How tightly an expression must bind to stand in a place without parentheses. */
typedef enum {
    WF_ANY_EXPRESSION,
    WF_ARGUMENT,
    WF_OPERAND = 3,
    WF_PREFIX = 14,
    WF_POSTFIX
} wf_binding_power;

#define wf_emit(e, ...) wf_text_format((e)->out, __VA_ARGS__)

/* ---- types.c */

/* A type is written around the name that it declares. */
void wf_emit_type_start(wf_emitter *e, const wf_type *type);
void wf_emit_type_end(wf_emitter *e, const wf_type *type);
void wf_emit_type(wf_emitter *e, const wf_type *type);
void wf_emit_cast(wf_emitter *e, const wf_type *type);

/* Any name of the user's, made safe and unique. */
void wf_emit_name(wf_emitter *e, const char *name, uint32_t number);
void wf_emit_variable_name(wf_emitter *e, const wf_variable *variable);
void wf_emit_function_name(wf_emitter *e, const wf_function *function);

/* What the declaration of an object of this type must ask for, or 0. */
uint32_t wf_declared_alignment(const wf_type *type, uint32_t asked);

/* Without the semicolon. */
void wf_emit_declaration(wf_emitter *e, const wf_variable *variable);
void wf_emit_records(wf_emitter *e);

/* ---- constants.c */

void wf_emit_number(wf_emitter *e, const wf_expr *number);
void wf_emit_string(wf_emitter *e, const wf_expr *string, bool is_format);
void wf_emit_constants(wf_emitter *e);

/* ---- expressions.c */

void wf_emit_expr(wf_emitter *e, const wf_expr *expr, int32_t least_power);
void wf_emit_condition(wf_emitter *e, const wf_expr *condition, int32_t least_power);
const char *wf_operator_text(wf_operator op);

/* ---- lvalues.c */

/* An lvalue that is read, or is the target of `change`. It binds as tightly as a postfix
 * expression. */
void wf_emit_access(wf_emitter *e, const wf_expr *lvalue, const wf_expr *change);
void wf_emit_address(wf_emitter *e, const wf_expr *expr);

/* `bytes` is given for the start of a memcpy or one of its kin. */
void wf_emit_element_address(wf_emitter *e, const wf_expr *element, bool is_checked, bool writes,
                             const wf_expr *bytes);

/* The assignments of an initializer, each followed by the separator. */
void wf_emit_inits(wf_emitter *e, const wf_variable *variable, const wf_init *init,
                   bool needs_zeros, const char *separator);

/* ---- calls.c */

void wf_emit_call(wf_emitter *e, const wf_expr *call);
void wf_emit_builtin(wf_emitter *e, const wf_expr *call);

/* The operands from `first` on, and the closing parenthesis. */
void wf_emit_arguments(wf_emitter *e, const wf_expr *call, uint32_t first, bool follows_one);

/* ---- statements.c */

void wf_emit_stmts(wf_emitter *e, const wf_stmt *first);
void wf_emit_indent(wf_emitter *e);

/* ---- accesses.c: the functions through which the code reaches arrays */

bool wf_is_made_atomic(const wf_emitter *e, const wf_expr *update);
bool wf_is_idle_wrap(const wf_emitter *e, const wf_expr *expr);
bool wf_is_paired_halving(const wf_emitter *e, const wf_expr *expr);
void wf_emit_state(wf_emitter *e);
void wf_emit_accessors(wf_emitter *e);
void wf_emit_scratch_layout(wf_emitter *e);

/* The start of a function that takes one index for each dimension, and a call of such a function
 * from another. The last argument is what they take between the state and the indices. */
void wf_emit_accessor_head(wf_emitter *e, const wf_array *array, const char *kind,
                           const char *parameters);
void wf_emit_accessor_call(wf_emitter *e, const wf_array *array, const char *kind,
                           const char *arguments);

/* ---- guards.c */

bool wf_is_guarded(const wf_emitter *e, const wf_expr *site);
void wf_emit_guards(wf_emitter *e);

/* The subscript of a WF_EXPR_INDEX. If only its address is taken, it may be one past the end. */
void wf_emit_inner_index(wf_emitter *e, const wf_expr *index, bool writes, bool is_address);

/* A pointer, as a prefix expression. If `site` has escaped arrays, a guard checks what the pointer
 * points to, or else `bytes` bytes if that is not NULL. */
void wf_emit_checked_pointer(wf_emitter *e, const wf_expr *site, const wf_expr *pointer,
                             bool writes, const wf_expr *bytes);

/* ---- loop_guards.c. Returns a statement that does what the loop does with fewer guards in each
 * round, or NULL. The statement is in the arena. */

const wf_stmt *wf_hoist_guards(const wf_emitter *e, wf_arena *arena, const wf_stmt *loop);

/* ---- races.c. For the arrays that the kernel watches. */

void wf_emit_race_checks(wf_emitter *e);

/* The kind with which an access to the lvalue is noted, or 0 if it is not. `change` is the
 * assignment or the update whose target it is, or NULL. */
uint32_t wf_noted_kind(const wf_emitter *e, const wf_expr *lvalue, const wf_expr *change);

/* ---- atomics.c. Defines P_update_N for each update N that is atomic. */

void wf_emit_atomic_updates(wf_emitter *e);

#endif
