/* Three-address code: a kernel with all helpers inlined and all short loops unrolled.
 *
 * TERMS
 *
 *   object     A temporary, a local variable, a constant table, an index, or an argument.
 *   atom       An operand: a constant, or an object that never changes plus a constant.
 *   path       The members and indices that lead from an object to one of its numbers.
 *   varied     Said of an object that may depend on an array that has a derivative.
 *   useful     Said of an object on which such an array may depend.
 *   active     Both varied and useful.
 *
 * INVARIANTS
 *
 * 1. One instruction assigns each temporary, and every other object is only loaded and stored. So
 *    an adjoint can use any value of the forward sweep, and restores variables only for loops.
 * 2. Control flow is branches and loops. Jumps have become flags.
 * 3. There are no pointers, and a complex number is a struct of two real ones.
 * 4. A local array is wrapped in a struct, so that every object can be assigned as a whole. */
#ifndef WF_COMPILER_DERIVE_CODE_H
#define WF_COMPILER_DERIVE_CODE_H

#include "compiler/derive/derive.h"

typedef struct wf_instruction wf_instruction;
typedef struct wf_object wf_object;

typedef struct wf_block {
    wf_instruction *first, *last;
} wf_block;

typedef enum {
    WF_TEMPORARY_OBJECT,
    WF_LOCAL_OBJECT,
    WF_TABLE_OBJECT,
    WF_INDEX_OBJECT, /* `source.d` is its dimension */
    WF_SIZE_OBJECT,
    WF_ARGUMENT_OBJECT,
} wf_object_kind;

struct wf_object {
    wf_object *next; /* among the arguments, sizes and tables */
    wf_object_kind kind;
    const wf_type *type; /* of an array's element */
    uint32_t id, rank, role;
    wf_argument_source source;
    const wf_variable *table;
    wf_instruction *definition; /* of a temporary */
    bool is_fixed;              /* only its initializer stores to it */
    bool is_shared;             /* other iterations may update the same elements */
    bool is_sum;                /* the body only combines values into it */
    bool is_accumulator; /* it is the adjoint of a temporary, and lives no longer than that */

    bool is_varied, is_useful;
    wf_object *derivative;

    /* The other fields belong to the pass whose number is in `stamp`. */
    uint32_t stamp;
    wf_object *renamed;
    int64_t shift;
    uint32_t uses;
    const struct wf_scope *scope;
};

/* A constant of a struct type is zero. */
typedef struct {
    wf_object *object; /* NULL for a constant */
    const wf_type *type;
    wf_wide integer;
    double real;
} wf_atom;

/* The last step of a path. An array's dimensions are the first steps. */
typedef struct wf_path {
    const struct wf_path *parent;
    uint32_t length;
    const wf_field *member; /* NULL for an index */
    wf_atom index;
    int64_t stride;                  /* of an index inside an element or a variable; else 0 */
    bool is_in_union, is_over_reals; /* the second if such a union has real numbers */
} wf_path;

typedef enum {
    WF_DO_NOTHING,
    WF_DO_COMPUTE, /* result = text */
    WF_DO_LOAD,    /* result = object.path */
    WF_DO_STORE,   /* object.path = operand[0] */
    WF_DO_ADD,     /* object.path += operand[0] */
    WF_DO_UPDATE,  /* [result =] text, which changes object.path and has no derivative */
    WF_DO_DECLARE, /* the object's value is not needed from here on */
    WF_DO_FAIL,    /* with the message `text` */
    WF_DO_IF,      /* if (operand[0]) blocks[0] else blocks[1] */
    WF_DO_LOOP,    /* while (HEAD, operand[0]) { BODY; if (operand[1]) break; STEP } */
} wf_instruction_kind;

enum { WF_THEN, WF_ELSE };
enum { WF_LOOP_HEAD, WF_LOOP_BODY, WF_LOOP_STEP, WF_MAX_BLOCKS };

/* In a text, $0 to $4 are the operands, $p is the object with its path, $T is the result's type,
 * and $f is the suffix of a function for that type. In a partial derivative, $4 is the result. */
enum { WF_RESULT_OPERAND = 4, WF_MAX_OPERANDS };

struct wf_instruction {
    wf_instruction *next, *previous;
    wf_instruction_kind kind;
    wf_object *result, *object;
    const wf_path *path;
    const char *text;
    const char *partials[WF_RESULT_OPERAND]; /* NULL for zero */
    wf_atom operand[WF_MAX_OPERANDS];        /* one that is not used has no type */
    wf_block blocks[WF_MAX_BLOCKS];

    bool is_operator; /* it applies `op` to integers */
    wf_operator op;
    bool is_passive; /* its result has no derivative */
    bool takes_bits; /* it would lose the derivative of what it reads */

    wf_instruction *origin; /* the lowered instruction of which it is a copy, or itself */
    bool follows_write;     /* it may access an element that its iteration has written */
    bool is_logged, is_gathered;
    wf_object *term; /* NULL, or the variable that takes a load's adjoint in place of its array */
    wf_atom log_position;
    const struct wf_loop_state *state; /* of a loop that an adjoint has run forwards */

    /* wf_list_instructions sets the first two. */
    wf_instruction *parent;
    uint32_t parent_block;
    bool is_live;
};

typedef struct wf_code {
    wf_workspace workspace;
    const weft_kernel_ *written;
    const wf_body_summary *summary;
    const wf_derivation_request *request;
    wf_block lowered;
    wf_block *block; /* to which instructions are added */
    wf_object *globals, *indices[WEFT_MAX_RANK];
    wf_atom iteration; /* counts from 0 in the range */
    uint32_t object_count, instruction_count, stamp;
} wf_code;

typedef struct {
    uint32_t count;
    wf_instruction **at;
} wf_instructions;

/* ---- code.c */

_Noreturn WF_PRINTF(2, 3) void wf_refuse_derivative(wf_code *code, const char *format, ...);
WF_PRINTF(2, 3) const char *wf_code_string(wf_code *code, const char *format, ...);

wf_object *wf_new_object(wf_code *code, wf_object_kind kind, const wf_type *type);

/* Gives the one argument or size with this source. */
wf_object *wf_argument_object(wf_code *code, wf_argument_source source, const wf_type *type);
wf_atom wf_size_atom(wf_code *code, wf_source_kind kind, uint32_t parameter, uint32_t d);

/* A struct whose only member is an array. */
const wf_type *wf_wrapped_array(wf_code *code, const wf_type *element, int64_t length);

static inline wf_atom wf_atom_of(wf_object *object)
{
    return (wf_atom){object, object->type, 0, 0};
}

static inline wf_atom wf_constant_atom(wf_type_kind kind, wf_wide integer)
{
    return (wf_atom){NULL, wf_basic_type(kind), integer, (double)integer};
}

static inline bool wf_is_active(const wf_object *object)
{
    return object && object->is_varied && object->is_useful;
}

static inline bool wf_is_write(const wf_instruction *instruction)
{
    return instruction->kind >= WF_DO_STORE && instruction->kind <= WF_DO_UPDATE;
}

bool wf_atoms_equal(const wf_atom *a, const wf_atom *b);
bool wf_uses_operand(const wf_instruction *instruction, uint32_t k);

const wf_path *wf_path_index(wf_code *code, const wf_path *parent, wf_atom index, int64_t stride);
const wf_path *wf_path_member(wf_code *code, const wf_path *parent, const wf_field *member,
                              const wf_type *whole);

/* The member of a complex number that is its real or its imaginary part. */
const wf_field *wf_complex_part(const wf_type *type, uint32_t part);

/* The place of a path in its variable, or -1 if an index is not constant. */
int64_t wf_path_offset(const wf_path *path);

typedef enum { WF_SAME_PLACE, WF_OTHER_PLACE, WF_ANY_PLACE } wf_aliasing;
wf_aliasing wf_compare_paths(const wf_path *a, const wf_path *b);

/* These add an instruction to the current block. The first sets the definition of its result. */
wf_instruction *wf_add_instruction(wf_code *code, wf_instruction like);
void wf_append_instruction(wf_block *block, wf_instruction *instruction);
wf_atom wf_add_load(wf_code *code, wf_object *object, const wf_path *path, const wf_type *type);
void wf_add_store(wf_code *code, wf_object *object, const wf_path *path, wf_atom value);
wf_atom wf_add_compute(wf_code *code, const wf_type *type, const char *text, wf_atom a, wf_atom b);

/* Makes the block current, and returns the one that was. */
wf_block *wf_enter_block(wf_code *code, wf_block *block);

/* All instructions of the blocks and below them, in the order of the text. */
wf_instructions wf_list_instructions(wf_code *code, const wf_block *blocks, uint32_t count);

/* A copy has new temporaries and new variables, unless wf_rename has named an object for them since
 * the start of the renaming. The adjoints of variables are shared with the original. */
void wf_start_renaming(wf_code *code);
void wf_rename(wf_code *code, wf_object *from, wf_object *to, int64_t shift);
wf_object *wf_renamed(wf_code *code, wf_object *object);
wf_atom wf_renamed_atom(wf_code *code, wf_atom atom);
void wf_add_renamed(wf_code *code, const wf_block *block);

/* ---- arithmetic.c. These fold constants, and add no instruction if they can. */

wf_atom wf_operate(wf_code *code, wf_operator op, const wf_type *type, wf_atom a, wf_atom b);
wf_atom wf_converted(wf_code *code, wf_atom a, const wf_type *type);

static inline wf_atom wf_operate_on_longs(wf_code *code, wf_operator op, wf_atom a, wf_atom b)
{
    return wf_operate(code, op, wf_basic_type(wf_is_comparison(op) ? WF_INT : WF_LONG_INT), a, b);
}

/* ---- partials.c */

/* Sets the text and the partial derivatives of a call to the library. A complex argument is two
 * operands, and `part` says which part of a complex result is wanted. */
void wf_describe_call(wf_code *code, const wf_expr *call, uint32_t part, wf_instruction *into);
void wf_describe_complex_quotient(wf_code *code, uint32_t part, wf_instruction *into);

/* Returns `seed` times the partial derivative of the instruction by operand k. With `is_guarded`, a
 * seed of zero gives zero even if the partial derivative is not finite. */
wf_atom wf_times_partial(wf_code *code, const wf_instruction *instruction, uint32_t k, wf_atom seed,
                         bool is_guarded);

/* The helpers that the texts may call. */
extern const char wf_derivative_helpers[];

/* ---- activity.c */

/* Refuses a block in which a derivative would be lost. */
void wf_find_activity(wf_code *code, const wf_block *block);
wf_object *wf_derivative_of(wf_code *code, wf_object *object);

/* ---- prune.c. Removes what no write to an argument, and no failure, depends on. */

void wf_prune(wf_code *code, wf_block *block);

/* ---- tangent.c */

void wf_add_tangent(wf_code *code, const wf_block *block);

/* ---- adjoint.c */

/* `only_reads_seeds` leaves the derivatives of the written arrays as they are. */
void wf_add_adjoint(wf_code *code, const wf_block *block, bool only_reads_seeds);

/* ---- print.c */

void wf_print_kernel(wf_code *code, const wf_block *block, wf_kernel_text *text);

#endif
