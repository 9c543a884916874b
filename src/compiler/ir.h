/* The typed tree of a kernel.
 *
 * It keeps the loops and branches of the text, so that generated code stays readable. Every
 * conversion is a node of its own, so the tree means in any language what the text means in C.
 *
 * The tree has no pointers into a kernel's arrays, except where the parser could not tell which
 * array a pointer is for. All other accesses are WF_EXPR_ELEMENT nodes with one index for each
 * dimension. A helper that takes an array is parsed once for each array that it is given. */
#ifndef WF_COMPILER_IR_H
#define WF_COMPILER_IR_H

#include <weft/detail/launch.h>

#include "compiler/types.h"

typedef struct wf_expr wf_expr;
typedef struct wf_stmt wf_stmt;
typedef struct wf_function wf_function;

/* A kernel has at most this many parameters, and one more array for each scratch parameter. */
enum { WF_MAX_PARAMETERS = 32 };

/* One scalar, bit-field or whole struct that an initializer sets. */
typedef struct wf_init {
    struct wf_init *next;
    wf_expr *target; /* an lvalue in the variable */
    wf_expr *value;
} wf_init;

/* One scalar of a constant. The value is a number, a `complex` of two numbers, or an address. */
typedef struct {
    int64_t offset;
    const wf_field *bit_field; /* NULL for any other scalar */
    wf_expr *value;
    uint32_t order; /* in the initializer's text */
} wf_leaf;

typedef enum {
    WF_AUTOMATIC_STORAGE, /* also a function's parameter, or the storage of a compound literal */
    WF_CONSTANT_STORAGE,  /* static const */
    WF_RANGE_INDEX,       /* of the range; `place` is its dimension */
    WF_VALUE_PARAMETER,   /* `place` is the kernel's parameter, as for the next */
    WF_PARTIAL_RESULT,    /* the private partial result of a reduction */
} wf_storage;

typedef struct wf_variable {
    struct wf_variable *next; /* in its function, or among the program's constants */
    const char *name;
    const wf_type *type;
    wf_storage storage;
    uint32_t id; /* counts from 0 in the program */
    uint32_t place;
    uint32_t alignment;    /* 0 unless the text asks for one */
    bool is_used;          /* the kernel's code refers to it */
    bool is_temporary;     /* no statement declares it, so its function does */
    bool is_address_taken; /* so it may change through a pointer */
    const wf_init *init;   /* of a constant, or of a const scalar with a constant value */
    const wf_expr *copied; /* the lvalue that is its whole initializer, or NULL */
    wf_leaf *leaves;       /* of a constant that needs storage, sorted by place */
    uint32_t leaf_count;
} wf_variable;

/* A plain expression, or one of the macros WEFT_NEAR, WEFT_PERIODIC, WEFT_SPAN and WEFT_ALL. */
typedef enum { WF_EXACT, WF_NEAR, WF_PERIODIC, WF_SPAN, WF_ALL } wf_form;

/* What a kernel declares that one iteration touches along one dimension. */
typedef struct {
    wf_form form;
    const char *text;
    wf_expr *first, *second; /* the index; a centre and a radius; or two bounds */
    const char *unreadable;  /* a name in them that the compiler does not know; else NULL */
    uint32_t indices;        /* a bit for each index that it uses */
    bool is_stepped; /* it divides an index, as i / 2 does, but is monotonic in each index */
    bool is_non_affine;
} wf_declared;

typedef struct {
    const char *name;
    const wf_type *element;
    uint32_t rank;
    uint32_t parameter; /* among the kernel's; unused for scratch */
    bool is_scratch, is_input;
    wf_declared declared[WEFT_MAX_RANK];
    wf_expr *extent[WEFT_MAX_RANK]; /* of scratch */

    bool escapes;       /* an ordinary pointer is made from it */
    bool has_raw_steps; /* and that may be moved, which needs the row-major layout */
} wf_array;

typedef enum {
    /* Values */
    WF_EXPR_INTEGER,
    WF_EXPR_REAL, /* imaginary if its type is complex */
    WF_EXPR_STRING,
    WF_EXPR_FUNCTION, /* the address of `function` */
    WF_EXPR_EXTENT,   /* of `array`, in the dimension operand[0] */

    /* Lvalues. One that stands where a value is needed is read. */
    WF_EXPR_VARIABLE,
    WF_EXPR_ELEMENT, /* of `array`; `before`, if there, is evaluated first */
    WF_EXPR_MEMBER,  /* `member` of operand[0], which may be no lvalue */
    WF_EXPR_INDEX,   /* operand[0] is of an array type, and not a pointer */
    WF_EXPR_DEREF,
    WF_EXPR_LITERAL, /* `variable`, after `init` */

    /* Operations */
    WF_EXPR_ADDRESS, /* of an lvalue; of its first element, if that is of an array type */
    WF_EXPR_CONVERT,
    WF_EXPR_UNARY,
    WF_EXPR_BINARY,
    WF_EXPR_SELECT,
    WF_EXPR_ASSIGN,
    WF_EXPR_UPDATE, /* operand[0] = operand[0] `op` operand[1] */
    WF_EXPR_CALL,   /* of `function`; if that is NULL, of the pointer `before` */
    WF_EXPR_BUILTIN,
    WF_EXPR_BLOCK, /* ({ `statements` operand[0]; }) */

    /* Only while parsing: a pointer into `array`, as indices. The last is the one that moves. */
    WF_EXPR_REFERENCE,
    WF_EXPR_EXTENTS, /* the list of the extents of `array` */
} wf_expr_kind;

typedef enum {
    WF_ADD,
    WF_SUBTRACT,
    WF_MULTIPLY,
    WF_DIVIDE,
    WF_REMAINDER,
    WF_SHIFT_LEFT,
    WF_SHIFT_RIGHT,
    WF_BIT_AND,
    WF_BIT_OR,
    WF_BIT_XOR,
    WF_LESS,
    WF_LESS_EQUAL,
    WF_GREATER,
    WF_GREATER_EQUAL,
    WF_EQUAL,
    WF_NOT_EQUAL,
    WF_AND,
    WF_OR,
    WF_COMMA,
    WF_NEGATE,
    WF_NOT,
    WF_COMPLEMENT,
    /* These four are only for atomic updates. */
    WF_MINIMUM,
    WF_MAXIMUM,
    WF_EXCHANGE,
    WF_COMPARE_EXCHANGE, /* operand[2] is the expected value */
} wf_operator;

typedef enum {
    WF_BUILTIN_PURE,    /* a function of its arguments alone, such as sqrt or popcount */
    WF_BUILTIN_MEMORY,  /* it reads or writes through its pointer arguments */
    WF_BUILTIN_UNKNOWN, /* only in a subscript: it names something outside WEFT_COMMON */
    WF_BUILTIN_PRINTF,
    WF_BUILTIN_FAIL,       /* a failed assertion; operand[0] is its text */
    WF_BUILTIN_TEAM,       /* one of the functions in <weft/detail/team.h> */
    WF_BUILTIN_TEAM_INDEX, /* gives operand[0], which is in [operand[1], operand[2]) */
} wf_builtin_kind;

struct wf_expr {
    wf_expr_kind kind;
    const wf_type *type;
    uint32_t id;          /* counts from 0 in the program */
    uint32_t depth, size; /* of the tree below it; a node may stand in several places */
    uint32_t count;
    wf_expr **operand;

    wf_operator op;
    wf_builtin_kind builtin;
    bool is_postfix;  /* of an update: it gives the old value */
    bool is_atomic;   /* of an update: the text has one of the WEFT_ATOMIC macros */
    bool needs_zeros; /* of a literal whose initializers leave something out */
    bool is_escape;   /* of an address: it may be moved to other elements of a kernel's array */
    bool is_row;      /* of a reference: C has an array here, and not a pointer */
    bool is_unused;   /* nothing takes its value */
    bool has_effects; /* it, or something below it, assigns or calls a helper */
    bool may_write;   /* and that may change a variable or an element */

    wf_wide integer;
    long double real;
    const char *text; /* a string's bytes, or a built-in function's name */
    const wf_field *member;
    wf_variable *variable;
    wf_array *array;
    wf_function *function;
    wf_expr *before;
    wf_init *init;
    wf_stmt *statements;
    const wf_type *computed_in; /* of an update: the type of its arithmetic */
    wf_expr *as_written; /* of an update that the text spells x = x + a + b: the right side */
};

typedef struct wf_label {
    struct wf_label *next; /* in its function, or in its switch */
    const char *name;      /* NULL for a case */
    const wf_function *owner;
    struct wf_label *hidden; /* while parsing: a caller's label of the same name */
    uint32_t id;
    bool is_defined, is_default;
    const char *first_jump;  /* where in the text the first goto to it is; NULL if there is none */
    wf_wide lowest, highest; /* of a case */
    const wf_type *type;     /* of a case */
} wf_label;

typedef enum {
    WF_STMT_EXPRESSION,
    WF_STMT_DECLARE, /* `variable`; with `init`, or `is_zeroed`, or neither */
    WF_STMT_BLOCK,
    WF_STMT_IF,
    WF_STMT_LOOP, /* `expr` and `step` may be NULL */
    WF_STMT_SWITCH,
    WF_STMT_LABEL, /* a case too */
    WF_STMT_GOTO,
    WF_STMT_BREAK,
    WF_STMT_CONTINUE,
    WF_STMT_RETURN,
} wf_stmt_kind;

struct wf_stmt {
    wf_stmt_kind kind;
    wf_stmt *next;
    wf_expr *expr, *step;
    wf_stmt *body, *otherwise;
    wf_variable *variable;
    wf_init *init;
    wf_label *label; /* of a switch: its first case */
    bool is_zeroed;
    bool tests_last; /* a do loop */
    bool is_team;    /* a loop whose iterations the threads of a team share */
    int32_t unroll;  /* from a pragma: 0 for none, and -1 for all */
};

struct wf_function {
    wf_function *next;
    const char *name;
    uint32_t id;
    const wf_type *result;
    uint32_t parameter_count;
    wf_variable **parameters;
    wf_variable *variables; /* all of its own, newest first */
    wf_label *labels;
    wf_stmt *body;
    uint32_t depth; /* of its body, as of an expression */
    bool is_complete;
    bool is_recursive, is_address_taken;
    bool is_unstructured; /* it jumps backwards, or into a loop */
};

/* For a reduction with its own combiner. */
typedef struct {
    wf_function *identity, *combine;
} wf_combiner_ir;

typedef struct {
    wf_arena arena;
    const char *name;
    uint32_t rank, parameter_count, array_count;
    bool is_team;
    wf_variable *indices[WEFT_MAX_RANK];
    const wf_type *parameter_types[WF_MAX_PARAMETERS];
    wf_variable *variables[WF_MAX_PARAMETERS]; /* of each value and reduction */
    wf_array *parameter_arrays[WF_MAX_PARAMETERS];
    wf_combiner_ir combiners[WF_MAX_PARAMETERS];
    wf_array arrays[WF_MAX_PARAMETERS]; /* those that are parameters, and then the scratch */

    wf_function *body;      /* NULL for a kernel that is only for the host */
    wf_function *functions; /* all, with the body; but for recursion, each after its callees */
    wf_variable *constants; /* each after those that it names */
    wf_struct *records;     /* each after those that it contains */
    struct wf_type_name *type_names;
    uint32_t variable_count, expr_count, function_count, label_count;

    bool has_assertion, has_printf, has_atomics, has_complex, has_untracked_pointer;
    bool differs_from_text; /* the loop that the program's compiler built would not do */
    bool suits_the_host;    /* after a refusal: marking the kernel as host-only would help */
} wf_program;

/* A struct or union by one of the names that the kernel's file has for it. */
typedef struct wf_type_name {
    struct wf_type_name *next;
    const char *name;
    bool is_tag;
    const wf_struct *record;
} wf_type_name;

/* Such a kernel has no code of the program's: see kernel/text.h. */
static inline bool wf_is_from_text(const weft_kernel_ *kernel)
{
    return !kernel->reach;
}

/* Goes through a file's blocks of WEFT_COMMON in the order of the file, which is not that of their
 * list. `previous` is NULL at the start, and so is the result at the end. */
const weft_common_ *wf_next_common(const weft_common_ *list, const weft_common_ *previous);

static inline bool wf_is_lvalue(const wf_expr *expr)
{
    while (expr->kind == WF_EXPR_MEMBER || expr->kind == WF_EXPR_INDEX)
        expr = expr->operand[0];
    return expr->kind == WF_EXPR_STRING ||
           (expr->kind >= WF_EXPR_VARIABLE && expr->kind <= WF_EXPR_LITERAL);
}

/* The object of which an lvalue is a member or an element, at any depth. */
static inline const wf_expr *wf_lvalue_root(const wf_expr *expr)
{
    while (expr->kind == WF_EXPR_MEMBER || expr->kind == WF_EXPR_INDEX)
        expr = expr->operand[0];
    return expr;
}

static inline bool wf_is_comparison(wf_operator op)
{
    return op >= WF_LESS && op <= WF_NOT_EQUAL;
}

/* The code has the value of any other constant wherever it is used. */
static inline bool wf_needs_storage(const wf_variable *constant)
{
    return constant->is_used && (wf_is_aggregate(constant->type) || constant->is_address_taken);
}

/* For a pointer argument of memcpy or its kin: the whole element that it is the address of, or
 * NULL. */
const wf_expr *wf_element_addressed(const wf_expr *argument);

/* Whether the last argument of a WF_BUILTIN_MEMORY is its number of bytes. */
bool wf_takes_byte_count(const wf_expr *call);

/* Whether a WF_BUILTIN_TEAM is one of the team's constants, and no function. */
bool wf_is_team_constant(const wf_expr *call);

/* Whether the order of many such updates does not matter, rounding aside, and a processor can make
 * one as a single step. */
bool wf_can_be_atomic(const wf_expr *update);

/* Calls the visitor for an expression and all below it, and likewise for a list of statements.
 * Neither looks into the functions that are called. A visitor's slots may be NULL. */
typedef struct {
    void *self;
    void (*expr)(void *self, const wf_expr *expr);
    void (*stmt)(void *self, const wf_stmt *stmt);
} wf_visitor;

void wf_visit_expr(const wf_visitor *visitor, const wf_expr *expr);
void wf_visit_stmts(const wf_visitor *visitor, const wf_stmt *first);

/* Whether two expressions without effects are sure to give the same value, or name one object. */
bool wf_exprs_equal(const wf_expr *a, const wf_expr *b);

#endif
