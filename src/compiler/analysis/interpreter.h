/* What the files that make a summary share. */
#ifndef WF_COMPILER_ANALYSIS_INTERPRETER_H
#define WF_COMPILER_ANALYSIS_INTERPRETER_H

#include "compiler/analysis/summary.h"

/* Parts of an element that this iteration has certainly written. */
typedef struct wf_written {
    const struct wf_written *next;
    uint32_t length; /* of the list from here on */
    const wf_array *array;
    const wf_term *index[WEFT_MAX_RANK];
    uint64_t parts; /* a bit for each of up to 64 equal parts */
} wf_written;

/* One point of the body. A `path` of the constant 0 means that it is never reached. */
typedef struct {
    const wf_term *path;
    const wf_term **values; /* by slot; NULL where a variable has no value */
    const wf_written *written;
} wf_flow_state;

/* Where the jumps of one call of a function go. A target's `path` is NULL until something jumps. */
typedef struct {
    const wf_function *function;
    wf_flow_state returned;
    const wf_term *result;
    wf_flow_state *broken, *continued;
    wf_flow_state *labels; /* by the label's id */
    uint32_t exits, cases; /* how many returns or gotos, and how many cases, have been reached */
} wf_activation;

typedef struct {
    wf_workspace *workspace;
    wf_terms terms;
    const weft_kernel_ *kernel;
    const wf_program *program;
    wf_body_summary *summary;
    const wf_term *zero, *one, *indices[WEFT_MAX_RANK];
    const wf_term *real; /* stands for every value without integers or pointers */

    int32_t *slots; /* by variable; -1 for one that is not followed */
    uint32_t slot_count;
    const wf_variable **variables;         /* by slot */
    uint64_t all_parts[WF_MAX_PARAMETERS]; /* of each array's element, without its padding */
    uint32_t targets_of_all_pointers;
    wf_flow_state now;
    wf_activation *activation;
    uint32_t *calls_under_way; /* by function */
    int32_t *inert_sizes;      /* by function: see inert_size in flow.c */
    const wf_term *team_counters[WF_MAX_TEAM_LOOPS];
    uint32_t shared_counter_count;
    const wf_term *const *shared_counters;

    int64_t budget;   /* of steps; when it is spent the interpreter gives up */
    int64_t unrolled; /* the product of the counts of the unrolled loops around this point */
    int64_t skipped;  /* operations of the helpers that were not followed */
    int64_t most_unrolled;
    uint32_t most_terms;
    uint32_t most_accesses; /* while a loop is unrolled */
    bool has_unrolled;
    uint32_t depth, guard_count;
    uint32_t nesting;          /* of expressions and statements, through all calls */
    uint32_t failures;         /* how many failing assertions have been reached */
    const wf_array *described; /* the array whose subscript or extent is being read, else NULL */
    uint32_t described_dimension;
    bool is_dry; /* nothing is recorded */
} wf_interpreter;

static inline bool wf_is_reached(const wf_interpreter *in)
{
    return in->now.path != in->zero;
}

static inline const wf_term *wf_and(wf_interpreter *in, const wf_term *a, const wf_term *b)
{
    return wf_term_operation(&in->terms, WF_AND, a, b);
}

/* A new condition that may go either way. A path with one is never certain. */
static inline const wf_term *wf_perhaps(wf_interpreter *in)
{
    return wf_term_between(&in->terms, 0, 1);
}

/* Whether the type or one of its parts passes the test, or it has too many parts to tell. */
typedef bool wf_type_test(const wf_type *type, const wf_type *like);
bool wf_may_hold(const wf_type *type, wf_type_test *is_sought, const wf_type *like);

/* Whether it has an integer or a pointer in it. */
bool wf_has_followed_parts(const wf_type *type);

static inline const wf_term *wf_unknown(wf_interpreter *in, const wf_type *type)
{
    return type && !wf_has_followed_parts(type) ? in->real : wf_term_unknown(&in->terms, type);
}

/* ---- summary.c. All three may leave the interpreter for good. */

void wf_spend(wf_interpreter *in, int64_t steps);
_Noreturn void wf_give_up(wf_interpreter *in);

/* To be undone by lowering `nesting`. Calls are followed, so the parser's limits do not bound the
 * stack. */
void wf_descend(wf_interpreter *in);

/* ---- accesses.c */

/* Sets the access's path, and adds it unless it is never reached. */
void wf_record_access(wf_interpreter *in, wf_element_access access, bool is_exact);

/* For a WF_EXPR_INDEX whose index may lie outside its array. */
void wf_record_inner_index(wf_interpreter *in, const wf_expr *site, const wf_term *index,
                           bool is_in_buffer);

void wf_record_division(wf_interpreter *in, const wf_term *dividend, const wf_term *divisor);

/* The accesses of a body that could not be interpreted: any element, at any time. */
void wf_assume_worst(wf_interpreter *in);

uint64_t wf_parts_of(const wf_type *element);
bool wf_has_written(wf_interpreter *in, const wf_array *array, const wf_term *const *index);
const wf_written *wf_written_on_both(wf_interpreter *in, const wf_written *a, const wf_written *b);

/* ---- pointers.c */

const wf_term *wf_pointer_term(wf_interpreter *in, wf_term_kind kind, uint32_t arrays);

/* The pointer after some bytes have been added to it. `bytes` is NULL if they are not known. */
const wf_term *wf_moved_pointer(wf_interpreter *in, const wf_term *pointer, const wf_term *bytes);

/* The arrays that escape, if the body has no pointer to anything else; else 0. Even a pointer that
 * the interpreter has lost track of is then guarded. */
uint32_t wf_find_targets_of_all_pointers(const wf_program *program);

/* The pointer that a cast makes of an integer. */
const wf_term *wf_pointer_from(wf_interpreter *in, const wf_term *integer, const wf_type *type);

/* For a read or a write through an ordinary pointer that has this value. `site` may be NULL. */
void wf_record_dereference(wf_interpreter *in, const wf_expr *site, const wf_type *type,
                           const wf_term *pointer, bool is_update);

/* ---- sums.c, wraps.c and inputs.c. All but the first are for a summary with all its accesses. */

/* For each evaluation of a binary operator on integers. */
void wf_record_wrap(wf_interpreter *in, wf_index_wrap wrap);

void wf_find_sums(wf_body_summary *summary);
void wf_find_wraps(wf_interpreter *in);

/* ---- halvings.c. These work like the two above. */

void wf_record_halving(wf_interpreter *in, const wf_expr *site, const wf_term *a, const wf_term *b);
void wf_find_halvings(wf_interpreter *in);

/* This numbers the terms again, so it comes last. */
void wf_find_inputs(wf_interpreter *in);

/* ---- places.c: lvalues */

/* An lvalue whose operands have been evaluated. */
typedef struct {
    const wf_expr *root;
    const wf_term *whole; /* the root's value if it is no object; for a dereference, the pointer */
    const wf_term *index[WEFT_MAX_RANK];
    int64_t offset;
    bool is_exact; /* else it is somewhere in the `size` bytes from `offset` */
    int64_t size;
    bool is_bit_field;
} wf_place;

wf_place wf_locate(wf_interpreter *in, const wf_expr *lvalue);

/* Records the access, if the place is in one of the kernel's arrays or behind a pointer. */
void wf_touch(wf_interpreter *in, const wf_place *at, wf_element_access access);

/* The address of a place in a struct or an array that never changes; else NULL. */
const wf_term *wf_fixed_address(wf_interpreter *in, const wf_place *at);

const wf_term *wf_value_at(wf_interpreter *in, const wf_place *at, const wf_expr *lvalue);
void wf_store_at(wf_interpreter *in, const wf_place *at, const wf_expr *lvalue,
                 const wf_term *value);
const wf_term *wf_argument_term(wf_interpreter *in, int64_t offset, const wf_type *type);
void wf_interpret_inits(wf_interpreter *in, const wf_variable *variable, const wf_init *init,
                        bool is_zeroed);
const wf_term *wf_value_of_variable(wf_interpreter *in, const wf_variable *variable);
void wf_set_variable(wf_interpreter *in, const wf_variable *variable, const wf_term *value);

/* ---- values.c: expressions. A value that is no integer, pointer or aggregate is `real`. */

const wf_term *wf_interpret(wf_interpreter *in, const wf_expr *expr);

/* ---- flow.c: statements and calls */

void wf_interpret_stmts(wf_interpreter *in, const wf_stmt *first);
const wf_term *wf_interpret_call(wf_interpreter *in, const wf_function *function,
                                 const wf_term *const *arguments);
wf_activation wf_new_activation(wf_interpreter *in, const wf_function *function);

/* The loop's body, without its step. Each `break` joins `broken`. */
void wf_interpret_round(wf_interpreter *in, const wf_stmt *loop, wf_flow_state *broken);

wf_flow_state wf_copy_state(wf_interpreter *in, const wf_flow_state *state);

/* The first narrows the present path to where the condition holds, and gives the other side. The
 * second joins a state to another whose path never holds with its own. */
wf_flow_state wf_branch(wf_interpreter *in, const wf_term *condition);
void wf_join(wf_interpreter *in, wf_flow_state *into, const wf_flow_state *other);

/* ---- loops.c */

/* What a part of a loop may do to the variables. */
typedef struct {
    wf_interpreter *in;
    struct wf_change {
        bool is_changed;
        bool is_reassigned; /* by something other than an update */
        bool is_declared;
    } * slots;
    bool returns, jumps, may_fail;
} wf_loop_effects;

void wf_interpret_loop(wf_interpreter *in, const wf_stmt *loop);

/* The loop's condition in the present state, which stays as it is. */
const wf_term *wf_peek_condition(wf_interpreter *in, const wf_stmt *loop, bool is_dry);

/* Makes unknown all that is changed. */
void wf_forget(wf_interpreter *in, const wf_loop_effects *effects);

/* ---- inductions.c: the values of a loop's variables in any round */

typedef struct wf_inductions wf_inductions;

/* The present state is that before the first round. */
const wf_inductions *wf_find_inductions(wf_interpreter *in, const wf_stmt *loop,
                                        const wf_loop_effects *of_loop,
                                        const wf_loop_effects *of_body);

/* Sets the variables to their values at the start of a round. Returns a condition that holds in
 * each round that the loop gets to, and that the loop's own condition does not imply. */
const wf_term *wf_enter_round(wf_interpreter *in, const wf_inductions *found,
                              const wf_term *rounds);

/* Sets the variables to their values after the loop. */
void wf_leave_loop(wf_interpreter *in, const wf_inductions *found);

#endif
