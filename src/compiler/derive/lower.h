/* Lowers a kernel's tree to three-address code. It is a partial evaluator: it remembers what each
 * place holds, so constants fold, short loops unroll, and pointers are resolved. A team is lowered
 * as one thread. */
#ifndef WF_COMPILER_DERIVE_LOWER_H
#define WF_COMPILER_DERIVE_LOWER_H

#include "compiler/derive/code.h"

/* Fills in `lowered`, `indices` and `iteration`. */
void wf_lower(wf_code *code);

/* ---- The rest is for the files that lower. */

typedef struct {
    wf_object *object; /* NULL for what a null pointer points to */
    const wf_path *path;
    const wf_type *type;
} wf_place;

/* A number has one part, and a complex number two. A struct is its place, and must be used before
 * that changes. A pointer is the place or the function that it points to. */
typedef struct {
    wf_atom part[2];
    wf_place place;
    const wf_function *function;
} wf_lowered;

/* A variable of the tree. A pointer must keep to one row, and `place` then holds its index. */
typedef struct {
    const wf_type *type;
    wf_place place;
    uint32_t loop_depth; /* where it was made */
    bool is_aimed;
    wf_lowered pointer;
} wf_binding;

/* What is known of the places, newest first. An entry with no object is the start of a loop. */
typedef struct wf_known {
    const struct wf_known *older;
    wf_object *object;
    const wf_path *path;
    wf_atom value; /* it has no type if it is not known */
    bool is_store;
    wf_instruction *store;
    const wf_block *block;
} wf_known;

enum { WF_MAX_JUMP_TARGETS = 64 };

/* Where the jumps of the function that is being lowered lead. The numbers are those of flags. */
typedef struct {
    uint32_t of_return, of_break, of_continue, of_first_label;
    const wf_function *function;
    wf_binding *result;
} wf_jump_targets;

typedef struct {
    wf_code *code;
    const wf_program *program;
    wf_binding **bindings; /* by variable */
    bool *is_assigned;     /* by variable, apart from its initializer */
    wf_object *arrays[WF_MAX_PARAMETERS];
    const wf_known *known;
    const wf_known *kept; /* stores up to this entry are never removed */
    uint32_t loop_depth;  /* of the loops that are not unrolled */
    bool may_take_bits;   /* in the value of a WEFT_DIFFERENTIATE_AS */

    /* A jump sets the flag of its target. Statements are skipped while any flag is set. */
    wf_jump_targets targets;
    uint32_t flag_count;
    wf_object *flags[WF_MAX_JUMP_TARGETS];
    uint64_t pending; /* the flags that may be set here */
    bool has_jumped;  /* one of them certainly is */
} wf_lowerer;

/* ---- lower_places.c */

wf_place wf_new_local(wf_lowerer *l, const wf_type *type);
wf_place wf_element_of(wf_lowerer *l, wf_place array, wf_atom index);
wf_place wf_member_of(wf_lowerer *l, wf_place record, const wf_field *member);

wf_lowered wf_read_place(wf_lowerer *l, wf_place place);
void wf_write_place(wf_lowerer *l, wf_place place, wf_lowered value);
void wf_clear_place(wf_lowerer *l, wf_place place);

/* The place was changed in an unknown way. */
void wf_forget_place(wf_lowerer *l, wf_place place);

/* Drops what was learnt since `before`, and forgets the places that were written since then. */
void wf_merge_knowledge(wf_lowerer *l, const wf_known *before, const wf_known *since);

wf_binding *wf_new_binding(wf_lowerer *l, const wf_type *type);
wf_lowered wf_read_binding(wf_lowerer *l, const wf_binding *binding);
void wf_write_binding(wf_lowerer *l, wf_binding *binding, wf_lowered value);

/* `type` is that of the pointer. */
wf_lowered wf_move_pointer(wf_lowerer *l, wf_lowered pointer, const wf_type *type, wf_operator op,
                           wf_atom by);
wf_place wf_dereference(wf_lowerer *l, wf_lowered pointer, const wf_type *type);

/* ---- lower_expressions.c */

wf_lowered wf_lower_expr(wf_lowerer *l, const wf_expr *expr);
wf_place wf_lower_lvalue(wf_lowerer *l, const wf_expr *expr);

/* Gives the variable new storage, and initializes that. */
void wf_lower_declaration(wf_lowerer *l, const wf_variable *variable, const wf_init *init,
                          bool needs_zeros);

static inline wf_lowered wf_lowered_number(wf_atom atom)
{
    return (wf_lowered){.part = {atom}};
}

/* ---- lower_numbers.c: conversions and operators, for complex numbers too */

wf_lowered wf_convert_number(wf_lowerer *l, wf_lowered value, const wf_type *to);
wf_lowered wf_combine_numbers(wf_lowerer *l, wf_operator op, const wf_type *type, wf_lowered a,
                              wf_lowered b);

/* ---- lower_calls.c */

wf_lowered wf_lower_call(wf_lowerer *l, const wf_expr *call);
wf_lowered wf_lower_builtin(wf_lowerer *l, const wf_expr *call);

/* Lowers a select that WEFT_DIFFERENTIATE_AS has made. Returns false for any other. */
bool wf_lower_custom_derivative(wf_lowerer *l, const wf_expr *select, wf_lowered *value);

/* ---- lower_statements.c */

void wf_lower_statements(wf_lowerer *l, const wf_stmt *first);

/* The parameters must be bound. */
wf_lowered wf_lower_function(wf_lowerer *l, const wf_function *function);

/* Lowers both sides of a branch whose condition is not constant. */
typedef void wf_lower_side(wf_lowerer *l, const void *self, uint32_t side);
void wf_lower_branch(wf_lowerer *l, wf_atom condition, wf_lower_side *lower, const void *self);

#endif
